"""Reads what the SQL in the arguments of a call sets out to do. Internal."""
