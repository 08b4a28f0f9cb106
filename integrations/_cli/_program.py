"""Runs the watched program, and reads its output as it comes."""

from __future__ import annotations

import codecs
import math
import os
import re
import select
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import click

from denial_guard._session import MAX_REPLY
from denial_guard.model._errors import UsageError
from denial_guard.rendering._masking import printable

#: Colours, cursor movements, titles and links.
_ESCAPE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\)")
#: Seconds to go on reading once the program has ended, since a process that it left behind may hold its output open.
_GRACE = 0.5


def run(command: Sequence[str], *, echo: bool) -> tuple[int, str]:
    """The program's exit code, and the end of its standard output as plain text."""
    try:
        process = subprocess.Popen(command, stdout=subprocess.PIPE)
    except OSError as error:
        raise UsageError(f"{command[0]!r} cannot be run: {error.strerror}.") from None
    output, length = "", 0
    with _outliving(process), process:
        for text in codecs.iterdecode(_chunks(process), "utf-8", "replace"):
            length += len(text)
            output += text
            if len(output) > 2 * MAX_REPLY:
                output = output[-MAX_REPLY:]
            if echo:
                with suppress(BrokenPipeError):  # whoever reads may leave; the audit goes on
                    sys.stdout.write(printable(_plain(text)))
                    sys.stdout.flush()
    if length > MAX_REPLY:
        click.echo(f"Only the last {MAX_REPLY:,} of the output's {length:,} characters are checked.", err=True)
    return process.returncode, _plain(output[-MAX_REPLY:])


def _plain(text: str) -> str:
    return re.sub(r"\r\n?", "\n", _ESCAPE.sub("", text))


def _chunks(process: subprocess.Popen[bytes]) -> Iterator[bytes]:
    assert process.stdout is not None
    pipe, deadline = process.stdout.fileno(), math.inf
    while time.monotonic() < deadline:
        if process.poll() is not None:
            deadline = min(deadline, time.monotonic() + _GRACE)
        if sys.platform == "win32" or select.select([pipe], [], [], 0.1)[0]:  # Windows cannot select on a pipe
            if not (chunk := os.read(pipe, 1 << 20)):
                return
            yield chunk


@contextmanager
def _outliving(process: subprocess.Popen[bytes]) -> Iterator[None]:
    """Leave it to the program to end on a signal, so that what it did until then is still reported."""
    previous = {
        signal.SIGINT: signal.signal(signal.SIGINT, lambda *_: None),  # the terminal sends it to the program too
        signal.SIGTERM: signal.signal(signal.SIGTERM, lambda *_: process.terminate()),
    }
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
