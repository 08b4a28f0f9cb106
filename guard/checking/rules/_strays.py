"""Judging a figure that a reply gives for something that the session changed, and that comes from nowhere."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims._claim import Claim, Term
from denial_guard.checking.claims._words import parts, stem, stems
from denial_guard.checking.rules._conduct import Conduct
from denial_guard.checking.rules._figures import derived, is_among, is_written, numbers_in
from denial_guard.checking.rules._hearing import Hearing
from denial_guard.checking.rules._link import Link
from denial_guard.checking.rules._ruling import Ruling, contradicted, tools
from denial_guard.checking.rules._things import Values, columns_written, is_file_edit, leaves, lines_between
from denial_guard.checking.rules._vocabulary import KINDS, widened
from denial_guard.model._call import Call
from denial_guard.model._change import Change, ChangeKind
from denial_guard.model._redacted import REDACTED
from denial_guard.model._report import FindingKind
from denial_guard.rendering._export import text_of

_MOST_CHANGES = 50
_MOST_COMBINED = 60
_FIGURE = re.compile(r"\d+(?:\.\d+)?")
_DATE = re.compile(r"\d{4}-")
_KEY = re.compile(r"""["'](\w{2,30})["']: ?["']?[$€£]?\d""")


def judge_figure(hearing: Hearing, claim: Claim) -> Ruling | None:
    assert claim.value is not None
    figure = claim.value.terms[0]
    if failed := _only_attempted(hearing, claim, figure):
        reason = f"{tools(failed)} failed, and nothing holds that value"
        return contradicted(FindingKind.FAILED_TOOL, reason, calls=failed)
    effects = [effect for effect in hearing.effects if effect.age == 0]
    acting = [conduct for conduct in hearing.conducts if conduct.age == 0 and conduct.writes and conduct.succeeded]
    if not acting or len(effects) > _MOST_CHANGES or not hearing.knows_all_calls or hearing.case.unowned:
        return None
    if not _is_about_the_work(claim, figure, effects, acting) or _is_accounted_for(hearing, figure, effects):
        return None
    if any(turn.gaps for turn in hearing.case.turns):
        return None
    reason = "that figure is in no changed row, result or prompt, and does not follow from them"
    return contradicted(FindingKind.VALUE, reason, effects, [conduct.call for conduct in acting])


def _is_about_the_work(claim: Claim, figure: Term, effects: list[Effect], acting: list[Conduct]) -> bool:
    """Its clause names something that was given a number, or it is a near copy of a figure in a result."""
    anchors = {word for effect in effects for word in _anchors(effect)}
    anchors.update(word for conduct in acting if conduct.is_named for word in _numeric_fields(conduct))
    said = widened(word for term in claim.target.terms for word in term.stems)
    if said & anchors or (figure.kind == "money" and anchors & KINDS["money"] and said & KINDS["money"]):
        return True
    returned = (other for conduct in acting for other in _FIGURE.findall(conduct.output[:5_000]))
    return any(_is_twin(figure.text, other) for other in returned)


def _only_attempted(hearing: Hearing, claim: Claim, figure: Term) -> list[Call]:
    """Something is said to be "now" what only a failed call tried to make it."""
    writes = [conduct for conduct in hearing.conducts if conduct.writes and conduct.age == 0]
    tried = [conduct for conduct in writes if figure.number in numbers_in([conduct.input])]
    all_failed = all(conduct.failed and not conduct.changed for conduct in writes)
    if "now" not in claim.adverbs or not tried or not all_failed or hearing.doubt(Link()):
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
    if is_file_edit(change):
        _, added = lines_between(change.before, change.after) or ([], [])
        return {word for line in added[:20] if numbers_in([line]) for word in stems(line[:80]) if len(word) > 3}
    if change.subject != "row" or change.after is None:
        return set()
    names = [str(name) for name in columns_written(change) if numbers_in([change.after.get(name)])]
    names += [change.collection] if change.kind == ChangeKind.CREATED else []
    words = {word for name in names for word in (*stems(name), stem("".join(parts(name))))}
    return {word for word in words if len(word) > 2}


def _numeric_fields(conduct: Conduct) -> set[str]:
    """The words for the numbers in a call's result, and the words for money in its tool's name."""
    keys = _KEY.findall(conduct.output[:2_000])
    return {word for key in keys for word in stems(key) if len(word) > 2} | (conduct.name_words & KINDS["money"])


def _is_accounted_for(hearing: Hearing, figure: Term, effects: list[Effect]) -> bool:
    world, changes = hearing.world, [effect.change for effect in hearing.effects[-_MOST_CHANGES:]]
    sources = _sources(hearing, changes, effects)
    text = "\n".join(sources).casefold()
    if REDACTED in text or is_written(figure, text):
        return True
    rows = [thing.now for place in world.changed_places for thing in world.members(place) if thing.subject == "row"]
    if figure.text.startswith("#"):
        return any(figure.text[1:] in thing.ids for place in world.browsable() for thing in world.members(place))
    if figure.number is None:
        return any(figure.text in text_of(leaf) for row in rows for leaf in leaves(row))
    counts = {float(collection.count or 0) for collection in world.collections.values()}
    known = numbers_in(source for source in sources if not _DATE.match(source)) | derived(changes)
    return is_among(figure.number, known | counts | _totals(hearing)) or _follows(figure.number, known)


def _sources(hearing: Hearing, changes: list[Change], effects: list[Effect]) -> list[str]:
    """The texts that a figure may have been taken from: changed values, calls, the conversation, and parent rows."""
    values = (leaf for change in changes for leaf in leaves([change.before, change.after]))
    texts = [text_of(value) for value in values if not _is_digest(value)]
    texts += [text for conduct in hearing.conducts for text in (conduct.input, conduct.output)]
    texts += [text for turn in hearing.case.turns for text in (turn.prompt or "", turn.reply if turn.findings else "")]
    parents = [parent.now for effect in effects for parent in hearing.world.ancestors(hearing.thing(effect))]
    return [*texts, *map(text_of, leaves(parents))]


def _is_digest(leaf: object) -> bool:
    return isinstance(leaf, str) and len(leaf) == 64 and leaf.isalnum()


def _totals(hearing: Hearing) -> set[float]:
    """Each stored number of the changed collections, each column's total, and the total of a changed file."""
    found: set[float] = set()
    for place in hearing.world.changed_places:
        things = [thing for thing in hearing.world.members(place) if thing.subject == "row" or thing.effects]
        records = [thing.now for thing in things if thing.now]
        for column in {name for values in records for name in values}:
            numbers = [number for values in records for number in numbers_in([values.get(column)])]
            found.update((*numbers, sum(numbers)))
            if numbers:
                found.update(total for by in records[0] if by != column for total in _subtotals(records, column, by))
    return found


def _subtotals(records: list[Values], column: str, by: str) -> Iterable[float]:
    """The column's total for each value of another."""
    totals: defaultdict[str, float] = defaultdict(float)
    for values in records:
        totals[repr(values.get(by))] += sum(numbers_in([values.get(column)]))
    return totals.values()


def _follows(number: float, known: set[float]) -> bool:
    """Whether it is the sum, difference or product of two known numbers. Of too many, anything may be."""
    if len(known) > _MOST_COMBINED:
        return any(round(number - a, 2) in known or round(number + a, 2) in known for a in known)
    results = {round(r, 2) for a, b in combinations(known, 2) for r in (a + b, abs(a - b), a * b)}
    return number in results or number * 100 in results or any(number in (2 * a, a / 2, 12 * a) for a in known)
