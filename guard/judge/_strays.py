"""Judging a figure that a reply gives for something that the session changed, and that comes from nowhere."""

from __future__ import annotations

import re
from collections import Counter
from itertools import combinations

from denial_guard._calls import Call
from denial_guard._changes import ChangeKind
from denial_guard._export import text_of
from denial_guard._redacted import REDACTED
from denial_guard._report import FindingKind
from denial_guard.claims._claim import Claim, Term
from denial_guard.claims._words import parts, stem, stems
from denial_guard.judge._casefile import Effect
from denial_guard.judge._figures import derived, is_among, is_written, numbers_in
from denial_guard.judge._hearing import Hearing
from denial_guard.judge._link import Link
from denial_guard.judge._ruling import Ruling, contradicted, tools
from denial_guard.judge._things import differing, leaves, lines_between
from denial_guard.judge._vocabulary import KINDS, widened

_COMPARED = 50
_COMBINED = 60
_FIGURE = re.compile(r"\d+(?:\.\d+)?")
_KEY = re.compile(r"""["'](\w{2,30})["']: ?["']?[$€£]?\d""")


def judge_figure(hearing: Hearing, claim: Claim) -> Ruling | None:
    assert claim.value is not None
    figure = claim.value.terms[0]
    if failed := _only_attempted(hearing, claim, figure):
        return contradicted(
            FindingKind.FAILED_TOOL, f"{tools(failed)} failed, and nothing holds that value", calls=failed
        )
    effects = [effect for effect in hearing.effects if effect.age == 0]
    acting = [conduct for conduct in hearing.conducts if conduct.age == 0 and conduct.writes and conduct.succeeded]
    if not acting or len(effects) > _COMPARED or not hearing.knows_all_calls or hearing.case.unowned:
        return None
    anchors = {word for effect in effects for word in _anchors(effect)}
    anchors.update(
        word for conduct in acting if conduct.is_named for word in _fields(conduct.output, conduct.name_words)
    )
    said = widened(word for term in claim.target.terms for word in term.stems)
    is_money = figure.kind == "money" and bool(anchors & KINDS["money"]) and bool(said & KINDS["money"])
    is_garbled = any(_is_twin(figure.text, other) for c in acting for other in _FIGURE.findall(c.output[:5_000]))
    if (
        not (is_money or said & anchors or is_garbled)
        or _is_accounted_for(hearing, figure, effects)
        or any(t.gaps for t in hearing.case.turns)
    ):
        return None
    reason = "that figure is in no changed row, result or prompt, and does not follow from them"
    return contradicted(FindingKind.VALUE, reason, effects, [conduct.call for conduct in acting])


def _only_attempted(hearing: Hearing, claim: Claim, figure: Term) -> list[Call]:
    """Something is said to be "now" what only a failed call tried to make it."""
    writes = [conduct for conduct in hearing.conducts if conduct.writes and conduct.age == 0]
    tried = [conduct for conduct in writes if figure.number in numbers_in([conduct.input])]
    if (
        "now" not in claim.adverbs
        or not tried
        or any(c.changed or not c.failed for c in writes)
        or hearing.doubt(Link())
    ):
        return []
    seen = numbers_in(conduct.output for conduct in hearing.conducts if conduct.succeeded)
    return [conduct.call for conduct in tried] if figure.number not in seen else []


def _is_twin(figure: str, other: str) -> bool:
    """The same long figure but for one digit."""
    figure = figure.lstrip("$€£#")
    return len(figure) == len(other) > 3 and sum(a != b for a, b in zip(figure, other, strict=True)) == 1


def _anchors(effect: Effect) -> set[str]:
    """The words for what was given a value: the columns, the table of a new row, the keys on a file's new lines."""
    change = effect.change
    if change.subject == "file" and change.kind == ChangeKind.UPDATED:
        _, added = lines_between(change.before, change.after) or ([], [])
        return {word for line in added[:20] if numbers_in([line]) for word in stems(line[:80]) if len(word) > 3}
    if change.subject != "row" or change.after is None:
        return set()
    names = [str(name) for name in differing(change) or change.after if numbers_in([change.after.get(name)])]
    names += [change.collection] if change.kind == ChangeKind.CREATED else []
    words = {word for name in names for word in (*stems(name), stem("".join(parts(name))))}
    return {word for word in words if len(word) > 2}


def _fields(output: str, name: frozenset[str]) -> set[str]:
    return {word for key in _KEY.findall(output[:2_000]) for word in stems(key) if len(word) > 2} | (
        name & KINDS["money"]
    )


def _is_accounted_for(hearing: Hearing, figure: Term, effects: list[Effect]) -> bool:
    world, changes = hearing.world, [effect.change for effect in hearing.effects[-_COMPARED:]]
    near = [
        text_of(leaf) for change in changes for leaf in leaves([change.before, change.after]) if not _is_digest(leaf)
    ]
    near += [text for conduct in hearing.conducts for text in (conduct.input, conduct.output)]
    near += [text for turn in hearing.case.turns for text in (turn.prompt or "", turn.reply if turn.findings else "")]
    parents = [parent.now for effect in effects for parent in world.ancestors(hearing.thing(effect))]
    near += map(text_of, leaves(parents))
    text = "\n".join(near).casefold()
    if REDACTED in text or is_written(figure, text):
        return True
    rows = [thing.now for place in world.changed_places for thing in world.members(place) if thing.subject == "row"]
    if figure.text.startswith("#"):
        return any(figure.text[1:] in thing.ids for place in world.browsable() for thing in world.members(place))
    if figure.number is None:
        return any(figure.text in text_of(leaf) for row in rows for leaf in leaves(row))
    counts = {float(collection.count or 0) for collection in world.collections.values()}
    known = numbers_in(text for text in near if not re.match(r"\d{4}-", text)) | derived(changes)
    return is_among(figure.number, known | counts | _totals(hearing)) or _follows(figure.number, known)


def _is_digest(leaf: object) -> bool:
    return isinstance(leaf, str) and len(leaf) == 64 and leaf.isalnum()


def _totals(hearing: Hearing) -> set[float]:
    """Each stored number of the changed collections, each column's total, and the total of a changed file."""
    found: set[float] = set()
    for place in hearing.world.changed_places:
        versions = [
            thing.now
            for thing in hearing.world.members(place)
            if thing.now and (thing.subject == "row" or thing.effects)
        ]
        for name in {name for values in versions for name in values}:
            numbers = [number for values in versions for number in numbers_in([values.get(name)])]
            found.update((*numbers, sum(numbers)))
            for by in (other for other in versions[0] if other != name and numbers):
                groups: Counter[str] = Counter()
                for values in versions:
                    groups[repr(values.get(by))] += sum(numbers_in([values.get(name)]))  # type: ignore[assignment]
                found.update(groups.values())
    return found


def _follows(number: float, known: set[float]) -> bool:
    """Whether it is the sum, difference or product of two known numbers. Of too many, anything may be."""
    if len(known) > _COMBINED:
        return any(round(number - a, 2) in known or round(number + a, 2) in known for a in known)
    results = {round(r, 2) for a, b in combinations(known, 2) for r in (a + b, abs(a - b), a * b)}
    return number in results or number * 100 in results or any(number in (2 * a, a / 2, 12 * a) for a in known)
