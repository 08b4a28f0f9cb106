"""How every command fails: in one line, with exit code 2."""

from __future__ import annotations

import io
import sys
from typing import Any

import click

from denial_guard.model._errors import GuardError


class Group(click.Group):
    def invoke(self, context: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # for terminals that lack a character
        try:
            return super().invoke(context)
        except GuardError as error:
            click.echo(f"Error: {_safe(' '.join(str(error).splitlines()))}", err=True)
            context.exit(2)
        except click.UsageError as error:
            message = error.format_message()  # it may quote a URL that was typed in the wrong place
            if _safe(message) != message:
                raise click.UsageError(_safe(message), error.ctx) from None
            raise


def _safe(message: str) -> str:
    from denial_guard.rendering._masking import printable
    from denial_guard.rendering._passwords import without_passwords

    return printable(without_passwords(message))
