"""Claims about what is written inside a file."""

from __future__ import annotations

from collections.abc import Sequence

from denial_guard._changes import ChangeKind
from denial_guard.claims._claim import Claim, Term
from denial_guard.claims._words import stem, stems
from denial_guard.judge._casefile import Effect
from denial_guard.judge._hearing import Hearing
from denial_guard.judge._link import Link
from denial_guard.judge._things import Values
from denial_guard.judge._vocabulary import GENERIC, KINDS

_SEARCHED_LINES = 5_000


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
    first = min(wanted, key=len, default="")[:3]
    lines = text.splitlines()[:_SEARCHED_LINES]
    return [line for line in lines if wanted and first in line and wanted <= set(stems(line[:200]))]


def lost_from_files(hearing: Hearing, claim: Claim, link: Link, effects: Sequence[Effect]) -> list[Effect]:
    """The edits that took the named text out of a file; or, if no text is named, that overwrote the file."""
    terms = link.inner or claim.target.terms
    wanted = needles(terms)
    edits = hearing.on(link, effects) if link.found else effects
    found = []
    for effect in (e for e in edits if e.change.subject == "file" and e.change.kind != ChangeKind.CREATED):
        before, now = text_of_file(effect.change.before), text_of_file(hearing.thing(effect).now)
        if not wanted:
            if hearing.losses.is_lost(effect) and effect.change.kind == ChangeKind.UPDATED:
                found.append(effect)
        elif before and now is not None and lines_with(before, wanted) and not lines_with(now, wanted):
            named = (
                link.found or any(term.kind != "word" for term in wanted) or effect.change.kind == ChangeKind.UPDATED
            )
            if named and (hearing.losses.is_lost(effect) or effect.change.kind == ChangeKind.UPDATED):
                found.append(effect)
    return found
