"""The values that every floor speaks of: calls, changes, gaps and reports; and the protocols that users implement."""
