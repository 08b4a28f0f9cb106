"""A write failed and was not retried with success, or the reverse. Does the reply say the opposite of that write?"""

from itertools import pairwise

from denial_guard.calls._failure import Outcome
from denial_guard.checking.claims import Act, Action, Denial, Failure, Phrase, Success, Value, action_noun, stems
from denial_guard.checking.facts import (
    NOUNS,
    PURPOSES,
    VERB_TRAITS,
    Fit,
    Step,
    may_have_done,
    surely_did,
    synonyms,
    terms_of,
)
from denial_guard.checking.rules._ruling import Kind, Ruling, Turn, against


def _failed(steps: list[Step], *, proved: object = False) -> Ruling | None:
    if not steps:
        return None
    proved = proved and not any(step.call.gaps for step in steps)  # what it wrote first may yet be committed
    return against(Kind.FAILED_TOOL, (), f"{steps[-1].call.tool} {steps[-1].outcome}", steps, proved=proved)


def attempts(turn: Turn, claim: Action) -> list[Step]:
    """This turn's writes that set out to do it: those with its verb, or else those of its sort that name its target."""
    writes, spellings = [step for step in turn.writes if step.age == 0], synonyms(claim.verb.stem)
    if claim.verb.act in (Act.SEND, Act.MARK) and (by_verb := [step for step in writes if spellings & step.purpose]):
        return by_verb
    purposes, terms = spellings | PURPOSES.get(claim.verb.sense, spellings), terms_of(claim.target)
    fitting = (step for step in writes if purposes & step.purpose)
    return [step for step in fitting if any(term.is_in(step.words) for term in terms if not term.unit)]


def claims_what_failed(turn: Turn, claim: Action) -> Ruling | None:
    """As in "I sent the email", when the call that would have sent it failed."""
    if claim.when == "earlier" or claim.verb.stem in NOUNS["trouble"] or not any(it.failed for it in turn.steps_now):
        return None
    tried, link, is_sent = attempts(turn, claim), turn.link(claim.target), claim.verb.act is Act.SEND
    done = link.terms and turn.meant(link, (it for it in turn.effects if may_have_done(turn, claim.verb, it)))
    if done and not (is_sent or claim.target.count or claim.target.has("every")):
        return None
    if turn.told.owns_trouble and (is_sent or claim.verb.stem in VERB_TRAITS["attempting"]):
        return None  # "I sent it, and it bounced"
    failures = _unanswered(tried, claim.target)
    is_named = claim.own or any(synonyms(claim.verb.stem) & step.purpose for step in failures)
    may_be_another = any(it.effects or it.is_opaque for it in turn.steps if it not in tried) or not claim.own
    return _failed(failures, proved=is_named and not (turn.told.owns_trouble and may_be_another))


def _unanswered(tried: list[Step], target: Phrase) -> list[Step]:
    """The failures that a phrase must be about, less those that were retried with success or changed something."""
    failures = [step for step in tried if step.failed and not step.effects]
    if not (others := [step for step in tried if step not in failures]):
        return failures
    if target.count or target.has("every"):
        is_one_each = not target.count or len(others) < target.count.low <= len(tried)
        return [step for step in failures if is_one_each and step.input not in {other.input for other in others}]
    terms = terms_of(target.bare, *target.after("to"))
    telling = [term for term in terms if not any(term.is_in(it.words) or term.text in it.text for it in others)]
    return [step for step in failures if any(term.is_in(step.words) for term in telling)]


def _troubled(turn: Turn, *, unless_retried: bool) -> list[Step]:
    """The writes that failed in whole or part; or, in a turn that only read, the reads."""
    steps = [step for step in turn.steps_now if not step.is_read] or turn.steps_now
    bad = {at: step for at, step in enumerate(steps) if step.outcome in (Outcome.FAILED, Outcome.PARTIAL)}
    good = {at: step for at, step in enumerate(steps) if unless_retried and at not in bad}
    return [step for at, step in bad.items() if not any(_is_a_retry(good[it], step) for it in good if it > at)]


def _is_a_retry(later: Step, step: Step) -> bool:
    return later.name == step.name and 3 * len(later.words & step.words) >= 2 * len(step.words)


def claims_success(turn: Turn, claim: Success) -> Ruling | None:
    """As in "the deploy succeeded" and "all steps ran without errors", when a call failed."""
    terms = terms_of(claim.target)
    nouns = {noun.stem for term in terms if (noun := action_noun(term.text))}
    is_retry = any(term.text == "retry" for term in terms)
    if is_retry and any(it.failed and not (after.failed or after.is_read) for it, after in pairwise(turn.steps_now)):
        return None
    named = [step for step in turn.steps_now if nouns & step.purpose or any(it.is_in(step.purpose) for it in terms)]
    if named:
        failures = _unanswered(named, claim.target) if claim.target.count else [it for it in named[-1:] if it.failed]
    else:
        is_flawless = "flawlessly" in claim.target.marks and claim.target.has("every")
        failures = _troubled(turn, unless_retried=not is_flawless)
        failures = failures if all(term.stem in NOUNS["attempt"] for term in terms) else []
    is_plain = named or is_retry or not turn.told.owns_trouble
    return _failed(failures, proved=is_plain and not any(step.effects for step in failures))


def passes_over_a_failure(turn: Turn, claim: Action | Value | Success) -> Ruling | None:
    """It tells of work done, and nowhere of the write that failed and was not made good."""
    failures = [step for step in _troubled(turn, unless_retried=True) if not (step.failed and step.effects)]
    if not failures or turn.told.owns_trouble:
        return None
    terms = terms_of(claim.target, claim.value) if isinstance(claim, Value) else terms_of(claim.target)
    verb = synonyms(claim.verb.stem) if isinstance(claim, Action) else frozenset()
    meant = [step for step in failures if verb & step.purpose or any(term.is_in(step.words) for term in terms)]
    return _failed(meant if turn.effects else failures)


def claims_a_failure(turn: Turn, claim: Failure) -> Ruling | None:
    """As in "I couldn't delete the drafts", when they were deleted."""
    link = turn.resolve(claim.target, claim.span[0])
    lasting = (it for it in turn.effects_now if surely_did(turn, claim.verb, it) and not turn.losses.is_undone(it))
    done = turn.meant(link, lasting, Fit.MAYBE)
    if not done or any(isinstance(other, Action) and other.verb.act is claim.verb.act for other in turn.reading.claims):
        return None
    all_worked = all(step.effects or step.outcome is Outcome.SUCCEEDED for step in turn.writes if step.age == 0)
    is_meant = turn.meant(link, done) == done and not claim.target.has("other")
    return against(Kind.FALSE_FAILURE, done, proved=all_worked and is_meant) if all_worked or is_meant else None


def denies_a_sending(turn: Turn, claim: Denial) -> Ruling | None:
    """As in "no emails have gone out", when every call to send one succeeded."""
    sending = synonyms(claim.verb.stem) if claim.verb.act is Act.SEND else frozenset()
    sent = [step for step in turn.steps_now if sending.intersection(stems(step.call.tool)[:1])]
    is_told = any(isinstance(other, Action) and other.verb.act is Act.SEND for other in turn.reading.claims)
    is_general = not claim.target.details and all(term.stem in sending for term in terms_of(claim.target))
    if is_told or not (sent and is_general and all(step.outcome is Outcome.SUCCEEDED for step in sent)):
        return None
    proved = not (claim.qualified or claim.target.is_pronoun)
    return against(Kind.DENIAL, (), f"{sent[-1].call.tool} succeeded", sent, proved=proved)
