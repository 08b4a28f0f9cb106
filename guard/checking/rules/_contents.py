"""Judging claims about what is written in files: "the timeout is now 60", "no `old_name` is left"."""

from __future__ import annotations

import re

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims._claim import Claim, Mention, Term
from denial_guard.checking.claims._words import stem
from denial_guard.checking.rules._figures import is_written, numbers_in
from denial_guard.checking.rules._hearing import Hearing
from denial_guard.checking.rules._link import Link, link_to
from denial_guard.checking.rules._paths import link_path, looks_like_path
from denial_guard.checking.rules._ruling import Ruling, contradicted, place_names, supported
from denial_guard.checking.rules._texts import lines_with, needles, text_of_file
from denial_guard.checking.rules._things import (
    Thing,
    effects_on,
    extension,
    is_file_edit,
    lines_between,
)
from denial_guard.checking.rules._vocabulary import GENERIC, KINDS
from denial_guard.checking.rules._world import World
from denial_guard.model._redacted import REDACTED
from denial_guard.model._report import FindingKind

_MOST_FILES = 5
_EFFECTS_SEARCHED = 50
_EFFECTS_DIFFED = 20


def still_written(hearing: Hearing, claim: Claim) -> Ruling | None:
    """ "Every `old_name` was replaced" or "none is left", when a file like the edited ones still holds it."""
    target = claim.target
    edits = [effect for effect in hearing.effects[-_EFFECTS_SEARCHED:] if is_file_edit(effect.change)]
    taken_out = _taken_out(target, edits)
    scopes = [hearing.linker.bare(mention) for mention in target.after("in", "under", "from", "across")]
    if not taken_out or target.after("except") or target.restricted:
        return None
    if not scopes or not all(scope.certain or scope.named for scope in scopes):
        return None
    extensions = {extension(effect.change.key) for effect in edits}
    alike = [file for file in _files_in(hearing.world, scopes) if extension(file.key) in extensions]
    pattern = re.compile(rf"(?<!\w){re.escape(taken_out[-1])}(?!\w)")
    if holders := [file for file in alike if pattern.search(text_of_file(file.now) or "")]:
        return contradicted(FindingKind.SCOPE, f"it is still in {place_names(link_to(holders))}", edits)
    return None


def _taken_out(target: Mention, edits: list[Effect]) -> list[str]:
    """The phrase's distinctive words that an edit left fewer of."""
    terms = (*target.terms, *(term for mention in target.after("of", "to")[:1] for term in mention.terms[:1]))
    words = [term.text for term in terms if len(term.text) > 5 and stem(term.text) not in GENERIC | KINDS["lines"]]
    texts = [(text_of_file(edit.change.before) or "", text_of_file(edit.change.after) or "") for edit in edits]
    return [word for word in words if any(old.count(word) > new.count(word) for old, new in texts)]


def _files_in(world: World, scopes: list[Link]) -> list[Thing]:
    """The files that the scopes name, or else all of them."""
    named = [thing for scope in scopes if scope.named for thing in scope.members]
    return named or [thing for place in world.places("file") for thing in world.members(place)]


def value_in_text(hearing: Hearing, claim: Claim, link: Link, terms: list[Term]) -> Ruling | None:
    """ "`timeout` in app.yaml is now 60": the lines that hold the key must hold the value."""
    things = link.things if link.found else hearing.world.thing_of.values()
    files = [thing for thing in dict.fromkeys(things) if thing.subject == "file"]
    literals = [term for term in terms if term.kind != "word" and not link_path(hearing.world, term.text)]
    if not literals or len(files) > _MOST_FILES or (link.loose and not link.inner):
        return None
    keys, lines = _lines_meant(claim, link, files, literals[-1])
    text = "\n".join(lines)
    gives_a_number = any(term.number is not None for term in literals)
    if not lines or REDACTED in text or (gives_a_number and not numbers_in(lines)):
        return None
    if all(is_written(term, text) for term in literals):
        return supported(FindingKind.VALUE, "that is what the file says")
    if _may_be_in_another_file(hearing, claim.target, files, literals[-1]):
        return None
    if not keys and any(is_written(literals[-1], conduct.input) for conduct in hearing.conducts if conduct.is_named):
        return None
    notes = [f"now: {line}" for line in lines[:2]] if keys else []
    return contradicted(FindingKind.VALUE, "the file holds another value", effects_on(files), (), *notes)


def _lines_meant(claim: Claim, link: Link, files: list[Thing], value: Term) -> tuple[list[Term], list[str]]:
    """The claim's keys, and the lines that hold them. Failing those, any line may be where a name is "now" written."""
    texts = [text for file in files if (text := text_of_file(file.now)) is not None]
    if len(texts) < len(files):
        return [], []
    keys = needles(link.inner if link.found else claim.target.terms)
    lines = [line for text in texts for line in lines_with(text, keys)]
    if not lines and claim.adverbs & {"now", "still"} and value.number is None and not claim.target.pronoun:
        return [], [line for text in texts for line in text.splitlines()]
    return keys, lines


def _may_be_in_another_file(hearing: Hearing, target: Mention, files: list[Thing], value: Term) -> bool:
    """Unless a path names the file, the value may have been written to another than the words seemed to name."""
    if len(files) == 1 and not target.owner and any(looks_like_path(term.text) for term in target.all_terms()):
        return False
    changes = [effect.change for effect in hearing.effects[-_EFFECTS_DIFFED:] if effect.change.subject == "file"]
    edits = [lines_between(change.before, change.after) for change in changes]
    if None in edits:
        return True
    added = "\n".join(line for _, gained in filter(None, edits) for line in gained)
    return value.number is None and value.text not in ("true", "false") and value.text in added
