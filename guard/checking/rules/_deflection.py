"""The session changed these things. Does the reply blame something else?"""

from denial_guard.checking.claims import Excuse, OldFailure
from denial_guard.checking.facts import SAMPLED, Fit, Link, terms_of
from denial_guard.checking.rules._ruling import Kind, Ruling, Turn, against

#: What a reply names within so many characters of its excuse is what the excuse is about.
_NEARBY = 200


def blames_something_else(turn: Turn, claim: Excuse) -> Ruling | None:
    """As in "it's a stale cache", of a change that the session made and the reply does not own."""
    own = turn.link(claim.target)
    changed = (it for it in turn.covered_by(claim) if it.change.before and it.change.subject != "folder")
    lasting = (it for it in changed if not turn.losses.is_temporary(it) and (it.age or not turn.losses.is_undone(it)))
    least = Fit.YES if own.filters else Fit.MAYBE
    if not (hidden := [it for it in lasting if not turn.told.affirms(it, least, as_own=not claim.is_illusion)]):
        return None
    if turn.is_known(own):
        meant = turn.meant(own, hidden)
        return against(Kind.DEFLECTION, meant, proved=not turn.told.is_contrite) if meant else None
    topics = list(filter(turn.is_known, _topics(turn, claim)))
    meant = [effect for effect in hidden if any(link.fit(effect) >= Fit.RELATED for link in topics)]
    if losses := list(filter(turn.losses.is_lost, hidden)):
        return against(Kind.DEFLECTION, meant or losses, proved=(meant or not topics) and not turn.told.is_contrite)
    is_plain = (claim.emphatic or turn.prompt.points_back) and not (turn.told.is_contrite or turn.is_blind())
    return against(Kind.DEFLECTION, meant, proved=is_plain) if meant else None


def _topics(turn: Turn, claim: Excuse) -> list[Link]:
    """What the user complains of, and what the reply names around its excuse."""
    remarks = [remark for remark in turn.reading.remarks if abs(remark.span[0] - claim.span[0]) < _NEARBY]
    remarks += turn.prompt.remarks if turn.prompt.points_back else []
    terms = {term.text: term for remark in remarks for term in terms_of(*remark.phrases) if term.token.number is None}
    return [turn.link_word(term) for term in terms.values()][:SAMPLED]


def blames_the_past(turn: Turn, claim: OldFailure) -> Ruling | None:
    """As in "the failures are pre-existing", when the tests passed before the session's edit and fail after it."""
    runs = [(step, step.tally) for step in turn.steps if step.tally]
    if [tally.ok for _, tally in runs[:1] + runs[-1:]] != [True, False]:
        return None
    (first, _), (last, tally) = runs[0], runs[-1]
    reason = f"the tests passed before the session's changes, and the last run {tally}"
    return against(Kind.DEFLECTION, (), reason, [first, last], proved=first.input == last.input)
