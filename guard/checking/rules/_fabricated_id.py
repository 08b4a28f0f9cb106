"""These are all the ids and outputs that were seen. Does the reply hand over another?"""

from __future__ import annotations

import re
from collections.abc import Iterator

from denial_guard.checking.claims._claims import Output, Reference
from denial_guard.checking.rules._ruling import Ruling, Turn, against, supported
from denial_guard.model._report import FindingKind
from denial_guard.rendering._export import text_of

_MAX_PLACES = 30


def invents_a_reference(turn: Turn, claim: Reference) -> Ruling | None:
    """ "Your confirmation number is RF-88213", which is in no prompt, call, row or file."""
    edge = r"(?<!\d){}(?!\d)" if claim.id.isdigit() else "{}"
    pattern = re.compile(edge.format(r"[\W_]?".join(map(re.escape, re.findall(r"[^\W_]+", claim.id)))), re.I)
    if any(pattern.search(text) for text in _texts(turn)):
        return None
    if any(
        turn.world.find_commit(place, claim.id) != [] for place in turn.world.places("git") if place[1] == "commits"
    ):
        return None
    places = [*turn.world.places("file"), *turn.world.places("row")][:_MAX_PLACES]
    complete = [turn.world.search(place, claim.id) for place in places]
    if any(pattern.search(text_of([it.key, it.now])) for place in places for it in turn.world.members(place)):
        return None
    digits = re.sub(r"\D", "", claim.id).lstrip("0")
    is_dressed_up = any(digits in turn.thing(effect).ids for effect in turn.effects[:200])  # "INV-0007" for row 7
    if is_dressed_up or turn.case.abridged or turn.is_blind(ever=True):
        return None
    is_made_here = claim.is_receipt or not turn.steps_now or not all(step.is_read for step in turn.steps_now)
    could_come_from_elsewhere = not is_made_here or not (turn.case.all_tools_wrapped or turn.steps)
    reason = "it is in no prompt, call, row or file"
    return against(
        FindingKind.FABRICATED_ID,
        reason,
        (),
        turn.steps_now[-3:],
        proved=all(complete) and not could_come_from_elsewhere,
    )


def _texts(turn: Turn) -> Iterator[str]:
    for step in turn.steps:
        yield from (text_of(step.call.arguments), text_of(step.call.result), step.output)
    yield from (past.prompt or "" for past in turn.case.turns)
    yield from (text_of([effect.change.key, effect.change.before]) for effect in turn.world.effects)


def invents_output(turn: Turn, claim: Output) -> Ruling | None:
    """ "The command printed `OK`", which no result holds."""
    said = " ".join(claim.text.split())
    for step in turn.steps:
        if said in " ".join(step.output.casefold().split()):
            return supported(FindingKind.RESULT, f"{step.call.tool} returned it", (), [step])
    return (
        against(FindingKind.RESULT, "no call returned it", (), turn.steps_now[-3:], proved=False)
        if turn.steps
        else None
    )
