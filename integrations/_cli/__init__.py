"""The `denial-guard` command."""

import click


@click.group()
def main() -> None:
    """Catch an AI agent whose reply contradicts what its tools really changed."""
