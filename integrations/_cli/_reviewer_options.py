"""The flags by which a command is given a reviewer."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import click

from denial_guard.integrations._llm._options import KEY_VARIABLE, reviewer_from

NO_REVIEWER = "Name the reviewer, with --reviewer MODEL --reviewer-url URL or with --reviewer-command COMMAND."

concurrency_option = click.option(
    "--concurrency", type=click.IntRange(1, 64), default=4, show_default=True, help="How many requests to make at once."
)


def reviewer_options(function: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags, and passes the command one argument for them all: `reviewer`, a Reviewer or None."""

    @click.option("--reviewer", metavar="MODEL", help=f"Review with this model. Its key is read from ${KEY_VARIABLE}.")
    @click.option("--reviewer-url", metavar="URL", help="The model's OpenAI-compatible endpoint.")
    @click.option("--reviewer-command", metavar="COMMAND", help="Review with a program that reads standard input.")
    @click.option("--reviewer-timeout", metavar="SECONDS", default=60.0, help="How long to wait for each answer.")
    @functools.wraps(function)
    def command(
        reviewer: str | None,
        reviewer_url: str | None,
        reviewer_command: str | None,
        reviewer_timeout: float,
        **others: Any,
    ) -> None:
        function(reviewer=reviewer_from(reviewer, reviewer_url, reviewer_command, timeout=reviewer_timeout), **others)

    return command
