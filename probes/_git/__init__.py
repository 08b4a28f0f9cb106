"""Watches a git repository."""
