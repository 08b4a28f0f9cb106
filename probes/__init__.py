"""Probes: what a guard watches."""
