"""Stores sessions so that they outlive the process. Internal."""
