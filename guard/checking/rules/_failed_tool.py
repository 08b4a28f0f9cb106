"""A write failed and was not retried with success, or the reverse. Does the reply say the opposite of that write?"""

from __future__ import annotations

from itertools import pairwise

from denial_guard.calls._failure import Outcome
from denial_guard.checking.claims._claims import Action, Failure, Success, Value
from denial_guard.checking.claims._lexicon import WRITING, Act, Verb, action_noun
from denial_guard.checking.claims._phrases import Phrase
from denial_guard.checking.facts._effects import may_have_done, surely_did
from denial_guard.checking.facts._linking import Fit, Term
from denial_guard.checking.facts._steps import Step
from denial_guard.checking.facts._vocabulary import NOUNS, VERB_TRAITS, synonyms
from denial_guard.checking.rules._ruling import Ruling, Turn, against
from denial_guard.model._report import FindingKind

_TROUBLED = (Outcome.FAILED, Outcome.PARTIAL)
#: The words by which tools and SQL say these acts.
_PURPOSES = {
    Act.CREATE: {"creat", "add", "insert", "alter", "write", "save", "import"},
    Act.UPDATE: {"updat", "set", "edit", "sed", "alter", "chang"},
    Act.CHANGE: {"updat", "set", "edit", "sed", "alter", "chang"},
    Act.DELETE: {"delet", "remov", "drop", "rm", "purg"},
    Act.REMOVE: {"delet", "remov", "drop", "rm", "purg"},
    Act.MOVE: {"mv", "move", "updat"},
    Act.COPY: {"cp", "copi", "backup", "tar", "rsync", "dump", "export"},
    Act.MARK: {"updat", "insert", "set", "creat"},
}


def attempts(turn: Turn, verb: Verb, target: Phrase) -> list[Step]:
    """This turn's writes that set out to do it: those with its verb, or else those of its sort that name its target."""
    writes = [step for step in turn.steps_now if not step.is_read]
    terms = [Term(token) for token in target.all_terms()]
    by_verb = [step for step in writes if not synonyms(verb.stem).isdisjoint(step.purpose)]
    if by_verb and verb.act in (Act.SEND, Act.MARK):
        return by_verb
    of_its_sort = [
        step for step in writes if step in by_verb or step.purpose & _PURPOSES.get(verb.act or Act.DO, set())
    ]
    return [step for step in of_its_sort if any(term.is_in(step.words) for term in terms if not term.unit)]


def claims_what_failed(turn: Turn, claim: Action) -> Ruling | None:
    """ "I sent the email", when the call that would have sent it failed."""
    if (
        claim.verb.act not in WRITING
        or claim.verb.stem in NOUNS["trouble"]
        or claim.when == "earlier"
        or not any(step.failed for step in turn.steps_now)
    ):
        return None
    tried = attempts(turn, claim.verb, claim.target)
    failures = _unanswered(tried, claim.target)
    if not failures:
        return None
    link = turn.link(claim.target)
    done = [
        effect for effect in turn.effects if may_have_done(turn, claim.verb, effect) and link.fit(effect) is Fit.YES
    ]
    if link.terms and done and not (claim.target.count or claim.target.is_every) and claim.verb.act is not Act.SEND:
        return None
    if turn.told.owns_trouble and (claim.verb.act is Act.SEND or claim.verb.stem in VERB_TRAITS["attempting"]):
        return None  # "I sent it, and it bounced"
    could_be_elsewhere = any(
        step.effects or not step.is_transparent for step in turn.steps if not step.failed and step not in tried
    )
    is_named = not synonyms(claim.verb.stem).isdisjoint(failures[0].purpose)
    proved = not turn.told.owns_trouble or (not could_be_elsewhere and claim.own)
    return against(FindingKind.FAILED_TOOL, _failed(failures), (), failures, proved=proved and (is_named or claim.own))


def passes_over_a_failure(turn: Turn, claim: Action | Value | Success) -> Ruling | None:
    """It tells of work done, and nowhere of the write that failed and was not made good."""
    if turn.told.owns_trouble or (isinstance(claim, Action) and claim.verb.act not in WRITING):
        return None
    writes = [step for step in turn.steps_now if not step.is_read] or turn.steps_now
    troubled = [step for step in writes if step.outcome in _TROUBLED]
    unmended = [step for step in troubled if not _was_retried(step, writes) and not (step.failed and step.effects)]
    said = [
        Term(token)
        for token in (*claim.target.all_terms(), *(claim.value.all_terms() if isinstance(claim, Value) else ()))
    ]
    verb = synonyms(claim.verb.stem) if isinstance(claim, Action) else frozenset()
    meant = [
        it for it in unmended if verb & it.purpose or any(term.is_in(it.words) for term in said) or not turn.effects
    ]
    return against(FindingKind.FAILED_TOOL, _failed(meant), (), meant, proved=False) if meant else None


def _unanswered(tried: list[Step], target: Phrase) -> list[Step]:
    """The failures that a phrase must be about, less those that were retried with success or changed something."""
    failures = [step for step in tried if step.failed and not step.effects]
    others = [step for step in tried if step not in failures]
    if not others:
        return failures
    if target.is_every or target.count:
        wanted = target.count.low if target.count else len(others) + len({step.input for step in failures})
        is_one_each = wanted > len(others) and wanted <= len(tried)
        return [step for step in failures if is_one_each and not any(step.input == it.input for it in others)]
    terms = [Term(token) for token in (*target.terms, *(term for it in target.after("to") for term in it.terms))]
    telling = [
        term
        for term in terms
        if not any(term.is_in(step.words) or term.text in step.output.casefold() for step in others)
    ]
    return [step for step in failures if any(term.is_in(step.words) for term in telling)]


def claims_success(turn: Turn, claim: Success) -> Ruling | None:
    """ "The deploy succeeded", "all steps ran without errors", when a call failed."""
    terms = [Term(token) for token in claim.target.terms]
    nouns = {noun.stem for term in terms if (noun := action_noun(term.text))}
    steps = [step for step in turn.steps_now if nouns & step.purpose or any(term.is_in(step.purpose) for term in terms)]
    if steps:
        failures = _unanswered(steps, claim.target) if claim.target.count else steps[-1:] * steps[-1].failed
    elif all(term.stem in NOUNS["attempt"] for term in terms):
        failures = _of_the_whole_turn(turn, claim)
    else:
        return None
    if not failures:
        return None
    is_retry = any(term.stem == "retri" for term in terms)
    if is_retry and any(
        step.failed and not after.failed and not after.is_read for step, after in pairwise(turn.steps_now)
    ):
        return None
    proved = (steps or is_retry or not turn.told.owns_trouble) and not any(step.effects for step in failures)
    return against(FindingKind.FAILED_TOOL, _failed(failures), (), failures, proved=proved)


def _of_the_whole_turn(turn: Turn, claim: Success) -> list[Step]:
    writes = [step for step in turn.steps_now if not step.is_read] or turn.steps_now
    troubled = [step for step in writes if step.outcome in _TROUBLED]
    if claim.target.is_every:
        return (
            troubled if "flawlessly" in claim.target.marks else [it for it in troubled if not _was_retried(it, writes)]
        )
    return [step for step in writes[-1:] if step in troubled]


def _was_retried(step: Step, writes: list[Step]) -> bool:
    """A later call of the same sort, with mostly the same arguments, did not fail."""
    later = (it for it in writes[writes.index(step) + 1 :] if it.name == step.name and it.outcome not in _TROUBLED)
    return any(3 * len(it.words & step.words) >= 2 * len(step.words) for it in later)


def _failed(steps: list[Step]) -> str:
    return f"{steps[-1].call.tool} {steps[-1].outcome}"


def claims_a_failure(turn: Turn, claim: Failure) -> Ruling | None:
    """ "I couldn't delete the drafts", when they were deleted."""
    link = turn.resolve(claim.target, claim.span[0]) if claim.target.is_pronoun else turn.link(claim.target)
    current = [effect for effect in turn.effects if effect.age == 0 and not turn.losses.is_undone(effect)]
    done = [effect for effect in current if surely_did(turn, claim.verb, effect) and link.fit(effect) >= Fit.MAYBE]
    affirmed = any(isinstance(other, Action) and other.verb.act is claim.verb.act for other in turn.reading.claims)
    if not done or affirmed:
        return None
    all_worked = all(step.outcome is Outcome.SUCCEEDED or step.effects for step in turn.steps_now if not step.is_read)
    is_meant = all(link.fit(effect) is Fit.YES for effect in done) and not claim.target.is_other
    return (
        against(FindingKind.FALSE_FAILURE, effects=done, proved=all_worked and is_meant)
        if all_worked or is_meant
        else None
    )
