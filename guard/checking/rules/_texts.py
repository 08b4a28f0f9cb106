"""Searching the text of files and stored values."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from denial_guard.checking.claims._claim import Term
from denial_guard.checking.claims._words import stem, stems
from denial_guard.checking.rules._things import Values
from denial_guard.checking.rules._vocabulary import GENERIC, KINDS
from denial_guard.rendering._export import text_of

_SEARCHED_LINES = 5_000


def searchable(values: Iterable[object]) -> str:
    """The values as one text in lower case, each on a line of its own."""
    return "\n".join(map(text_of, values)).casefold()


def text_of_file(values: Values | None) -> str | None:
    """A file's text in lower case: empty if there is no file, and None if the text was not kept."""
    text = values.get("text") if values else ""
    return text.casefold() if isinstance(text, str) else None


def needles(terms: Sequence[Term]) -> list[Term]:
    """The terms that could be written in the file, as against those that describe a part of it."""
    literal = [term for term in terms if term.kind in ("name", "quoted")]
    return literal or [term for term in terms if stem(term.text) not in GENERIC | KINDS["lines"] | KINDS["selective"]]


def lines_with(text: str, terms: Sequence[Term]) -> list[str]:
    wanted = {word for term in terms for word in term.stems}
    hint = max(wanted, key=len, default="")[:3]  # spares stemming every line
    lines = text.splitlines()[:_SEARCHED_LINES] if wanted else []
    figures = [term.text for term in terms if term.kind == "name" and not any(word.isalpha() for word in term.stems)]
    likely = (line for line in lines if hint in line and all(figure in line for figure in figures))
    return [line for line in likely if wanted <= set(stems(line[:200]))]
