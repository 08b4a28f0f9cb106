"""Logs, traces, test runners, agent frameworks and the command line."""
