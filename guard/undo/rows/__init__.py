"""Restoring rows and tables. The same SQL is run by `--apply` and printed by `--sql`. Internal."""
