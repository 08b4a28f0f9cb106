"""Turns a reply into typed claims, without seeing what changed. Internal."""
