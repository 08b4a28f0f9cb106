"""The `denial-guard` command. Each command imports what it needs when it runs, so that all of them start quickly."""

import click

from denial_guard.integrations._cli._demo import demo
from denial_guard.integrations._cli._group import Group
from denial_guard.integrations._cli._journal import journal
from denial_guard.integrations._cli._prune import prune
from denial_guard.integrations._cli._report import report
from denial_guard.integrations._cli._show import show
from denial_guard.integrations._cli._stats import stats
from denial_guard.integrations._cli._verify import verify
from denial_guard.integrations._cli._watch import watch


@click.group(cls=Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="denial-guard", prog_name="denial-guard")
def main() -> None:
    """Catch an AI agent whose reply contradicts what its tools really changed.

    Exit codes: 0 clean, 1 a finding, 2 bad usage or a store that cannot be opened.
    """


main.add_command(demo)
main.add_command(watch)
main.add_command(show)
main.add_command(verify)
main.add_command(stats)
main.add_command(report)
main.add_command(prune)
main.add_command(journal)
