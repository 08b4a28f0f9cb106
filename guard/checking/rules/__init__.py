"""Compares claims with evidence. Internal."""
