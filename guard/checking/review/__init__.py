"""Shows the evidence to a model as numbered lines, and verifies what it cites."""
