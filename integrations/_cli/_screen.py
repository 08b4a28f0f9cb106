"""How the demo looks. Colour only repeats what signs and words already say."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.text import Text

from denial_guard.model._call import Call
from denial_guard.model._report import Report
from denial_guard.rendering._text import MARKS, call_to_text

_MAX_WIDTH = 100
_MARGIN = 2
_DIFF_STYLES = {"-": "red", "+": "green", "~": "yellow", "@": "dim"}
_VERDICT_STYLES = {"contradicted": "bold red", "supported": "green"}


class Screen:
    def __init__(self) -> None:
        self._console = Console(highlight=False)
        self._console.width = min(self._console.width, _MAX_WIDTH)
        self._steps = itertools.count(1)

    def step(self, title: str) -> None:
        self._console.print()
        self._console.rule(Text(f"{next(self._steps)}. {title}", "bold"), align="left", style="dim")

    def say(self, text: str, style: str = "", indent: int = 0) -> None:
        """Lines that wrap keep their indentation."""
        for line in text.split("\n"):
            self._print(Text(line.lstrip(), style), indent + len(line) - len(line.lstrip()))

    def calls(self, calls: Sequence[Call]) -> None:
        for call in calls:
            self.say(call_to_text(call), "bold")
            for line in (line for change in call.changes for line in change.diff().splitlines()):
                self.say(line, _DIFF_STYLES.get(line[:1], ""), indent=2)

    def verdicts(self, report: Report) -> None:
        """The reply, with carets under its false words, and then each finding."""
        reply, false = Text(report.reply), _VERDICT_STYLES["contradicted"]
        for finding in report.contradictions:
            reply.stylize(false, *finding.span)
        for line in self._wrap(reply, 0):
            self._print(line)
            marked = {column for span in line.spans for column in range(span.start, span.end)}
            if marked:
                self.say("".join("^" if column in marked else " " for column in range(max(marked) + 1)), false)
        self._console.print()
        for finding in report.findings:
            style = _VERDICT_STYLES.get(finding.verdict, "yellow")
            self.say(f'{MARKS[finding.verdict]} {finding.verdict}: "{finding.quote}"', style)
            self.say(finding.reason, indent=2)

    def _print(self, text: Text, indent: int = 0) -> None:
        for line in self._wrap(text, indent):
            self._console.print(Text(" " * (_MARGIN + indent)) + line if line else "")

    def _wrap(self, text: Text, indent: int) -> Iterator[Text]:
        for line in text.wrap(self._console, max(self._console.width - _MARGIN - indent, 1)):
            line.rstrip()
            yield line
