"""How a command is found, and how every command fails: in one line, with exit code 2."""

from __future__ import annotations

import importlib
import io
import sys
from collections.abc import Sequence
from typing import Any

import click

from denial_guard.model._errors import GuardError


class Group(click.Group):
    def __init__(self, *, names: Sequence[str], **options: Any) -> None:
        super().__init__(**options)
        self._names = names

    def list_commands(self, context: click.Context) -> list[str]:
        return list(self._names)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        if name not in self._names:
            return None
        command: click.Command = getattr(importlib.import_module(f"{__package__}._{name}"), name)
        return command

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
