"""Which calls were meant to do what a claim says, and whether it was this conversation's business at all."""

from __future__ import annotations

from denial_guard.checking.claims._claim import Act, Claim, Form
from denial_guard.checking.rules._bearing import (
    call_fit,
    nouns_of,
    verb_stem,
)
from denial_guard.checking.rules._conduct import Conduct
from denial_guard.checking.rules._figures import numbers_in
from denial_guard.checking.rules._hearing import Hearing
from denial_guard.checking.rules._vocabulary import synonyms, widened
from denial_guard.model._call import Call

_LOOKING = (Act.READ, Act.CHECK)


def successful_attempts(hearing: Hearing, claim: Claim) -> list[Conduct]:
    """The fitting calls that succeeded. SQL and file commands count only by their changes, where a probe looks."""
    return [
        conduct
        for conduct in hearing.conducts
        if conduct.succeeded and call_fit(claim, conduct)
        if conduct.changed or _works_out_of_sight(hearing, conduct)
    ]


def _works_out_of_sight(hearing: Hearing, conduct: Conduct) -> bool:
    return conduct.is_named or conduct.is_opaque or not hearing.world.places("row" if conduct.is_sql else "file")


def failed_attempts(hearing: Hearing, claim: Claim) -> list[Call]:
    """The failed calls that were meant to do it, unless one as fit succeeded."""
    if any(got_that_far(claim, conduct) for conduct in hearing.conducts):
        return []
    fits = {conduct: call_fit(claim, conduct) for conduct in hearing.conducts}
    best_working = max((fit for conduct, fit in fits.items() if not conduct.came_to_nothing), default=0)
    if failed := [conduct.call for conduct, fit in fits.items() if conduct.came_to_nothing and fit > best_working]:
        return failed
    writing = [conduct for conduct in hearing.conducts if conduct.age == 0 and conduct.writes]
    all_failed = not best_working and all(conduct.came_to_nothing for conduct in writing)
    return [conduct.call for conduct in writing] if all_failed else []


def got_that_far(claim: Claim, conduct: Conduct) -> bool:
    """A call failed, but its result counts as many things done before that as the claim does."""
    quantity = claim.target.quantity
    if quantity is None or quantity.low < 2 or not conduct.failed or not conduct.writes or conduct.call.error:
        return False
    return quantity.low in numbers_in([conduct.output])


def own_tool_calls(hearing: Hearing, claim: Claim) -> list[Conduct]:
    """The calls of tools that are named by the claim's own domain verb, or its like."""
    if claim.act is not Act.MARK:
        return []
    named = [conduct for conduct in hearing.conducts if conduct.is_named and conduct.writes]
    if not any(verb_stem(claim) in conduct.name_words for conduct in named):
        return []
    return [conduct for conduct in named if synonyms(verb_stem(claim)) & conduct.name_words]


def is_news(hearing: Hearing, claim: Claim) -> bool:
    """Whether it tells of this conversation. "The order was cancelled" may only report what a record shows."""
    if claim.by_self or (hearing.case.turns[0].prompt is None and claim.time == "done"):
        return True
    if claim.time == "now" and "now" not in claim.adverbs:
        return was_asked_for(hearing, claim) or bool(failed_attempts(hearing, claim))
    commanded = any(wish.form is Form.REQUEST and wish.act not in _LOOKING for wish in hearing.prompt.wishes)
    return commanded or any(conduct.writes for conduct in hearing.conducts)


def was_asked_for(hearing: Hearing, claim: Claim) -> bool:
    """Whether the prompt asks for the same verb, the same kind of act, or some act on the same thing."""
    nouns = widened(nouns_of(claim.target))
    return any(
        verb_stem(wish) in synonyms(verb_stem(claim))
        or (wish.act is claim.act and wish.act is not Act.MARK)
        or (wish.act not in _LOOKING and bool(nouns & nouns_of(wish.target)) and claim.time != "now")
        for wish in hearing.prompt.wishes
        if wish.form is Form.REQUEST
    )
