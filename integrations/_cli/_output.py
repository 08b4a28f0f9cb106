"""What the commands share in printing. Data goes to stdout and progress to stderr; stored text drives neither."""

from __future__ import annotations

import json
import sys
import time
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import click

from denial_guard.rendering._masking import printable

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
flagged_option = click.option(
    "--flagged", is_flag=True, help="Only sessions with a contradicted, undisclosed or suspected finding."
)


def echo_json(data: Mapping[str, Any], **streamed: Iterable[Any]) -> None:
    """Print an object. A keyword adds one more member, a list, which is never held in memory whole."""
    if not streamed:
        click.echo(json.dumps(data, indent=2))
        return
    ((name, items),) = streamed.items()
    sys.stdout.write(json.dumps({**data, name: []}).removesuffix("]}"))
    for index, item in enumerate(items):
        sys.stdout.write(f"{',' if index else ''}\n{json.dumps(item)}")
    click.echo("\n]}")


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def table(headings: Sequence[str], rows: Sequence[Sequence[object]], *, text_columns: int = 1) -> str:
    """Rows under headings: first the columns of text, then figures."""
    cells = [list(headings), *([f"{c:,}" if isinstance(c, int) else one_line(str(c)) for c in row] for row in rows)]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]

    def pad(cell: str, column: int) -> str:
        space = " " * (widths[column] - _width(cell))
        return cell + space if column < text_columns else space + cell

    lines = ["  ".join(pad(cell, column) for column, cell in enumerate(row)).rstrip() for row in cells]
    return "\n".join([click.style(lines[0], bold=True), *lines[1:]])


def utc(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(seconds))


def counted(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal; nothing in a pipe. Yields the function that advances it."""
    hidden, step = not sys.stderr.isatty() or not total, max(total // 200, 1)
    with click.progressbar(length=total, label=label, file=sys.stderr, hidden=hidden, update_min_steps=step) as bar:
        yield bar.update


@contextmanager
def status(message: str) -> Iterator[None]:
    """A line on a terminal that stands while work of unknown length goes on."""
    shown = sys.stderr.isatty()
    click.echo(message if shown else "", nl=False, err=True)
    try:
        yield
    finally:
        click.echo(f"\r{' ' * len(message)}\r" if shown else "", nl=False, err=True)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
