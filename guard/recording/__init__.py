"""Polls the probes, and works out whose each change is."""
