"""The `denial-guard` command. Only the command that runs is imported, so that all of them start quickly."""

import click

from denial_guard.integrations._cli._group import Group

#: In the order of --help. The command NAME is the function NAME of the module _NAME beside this one.
COMMANDS = (
    "demo",
    "hook",
    "watch",
    "show",
    "report",
    "stats",
    "find",
    "restore",
    "review",
    "eval",
    "verify",
    "prune",
    "journal",
    "doctor",
)


@click.group(cls=Group, names=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="denial-guard", prog_name="denial-guard")
def main() -> None:
    """Catch an AI agent whose reply contradicts what its tools really changed.

    Exit codes: 0 clean, 1 a finding, 2 bad usage or a store that cannot be opened.
    """
