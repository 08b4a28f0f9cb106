"""The decorators: what happens around one call of a tool or an agent."""
