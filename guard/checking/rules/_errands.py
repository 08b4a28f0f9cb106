"""Judging a claimed action by the calls, where the probes cannot decide it: an email, a deploy, a payment."""

from __future__ import annotations

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims._claim import Act, Claim
from denial_guard.checking.claims._lexicon import VERBS
from denial_guard.checking.rules._attempts import (
    failed_attempts,
    got_that_far,
    is_news,
    successful_attempts,
    was_asked_for,
)
from denial_guard.checking.rules._bearing import (
    COMPARED,
    GOOD_FIT,
    call_fit,
    is_a_message,
    nouns_of,
    spells_out,
    tool_fit,
    verb_stem,
    words_of_effect,
)
from denial_guard.checking.rules._conduct import Conduct
from denial_guard.checking.rules._counts import miscounted_lines
from denial_guard.checking.rules._hearing import Hearing
from denial_guard.checking.rules._link import Link
from denial_guard.checking.rules._ruling import Ruling, contradicted, listing, supported, tools, unverifiable
from denial_guard.checking.rules._sending import missent
from denial_guard.checking.rules._values import misaddressed, misstated
from denial_guard.checking.rules._vocabulary import KINDS, VERB_TRAITS, synonyms, widened
from denial_guard.model._call import Call
from denial_guard.model._report import FindingKind

ACTION = FindingKind.ACTION
_PLAINLY_EXTERNAL = (Act.DELETE, Act.SEND, Act.COPY, Act.RESTORE, Act.MARK)


def judge_by_calls(hearing: Hearing, claim: Claim, link: Link, fitting: list[Effect]) -> Ruling | None:
    failed = failed_attempts(hearing, claim)
    aimed = _is_aimed_at(claim, failed)
    alike = _alike(claim, fitting, strictly=aimed)
    if (done := successful_attempts(hearing, claim)) and (alike or not failed):
        return _judge_done(hearing, claim, done, shown=not link.found or (bool(alike) and not link.named))
    if alike:
        return misstated(hearing, claim, Link(), alike) or supported(ACTION, effects=alike)
    if not _is_an_errand(hearing, claim, failed):
        return None
    fitting = [] if claim.act is Act.SEND else fitting
    if failed and not hearing.case.unowned and (not fitting or aimed):
        return contradicted(FindingKind.FAILED_TOOL, f"{tools(failed)} failed", calls=failed)
    if fitting and not _is_spoken_for(hearing, claim, fitting):
        wrong = miscounted_lines(claim, fitting) or misstated(hearing, claim, Link(), fitting)
        return wrong or unverifiable(ACTION, "it is not clear which change it means")
    return _never_attempted(hearing, claim, link)


def _is_aimed_at(claim: Claim, calls: list[Call]) -> bool:
    return any(call_fit(claim, Conduct(call, 0)) for call in calls)


def _tools_for(hearing: Hearing, claim: Claim) -> list[str]:
    return [tool for tool in hearing.case.tools if tool_fit(claim, tool) >= GOOD_FIT]


def _alike(claim: Claim, fitting: list[Effect], *, strictly: bool) -> list[Effect]:
    """The effects that spell out the claim's verb, or bear one of its nouns: `strictly`, all of them."""
    nouns = nouns_of(claim.target)
    related = widened(nouns)
    if claim.act is Act.SEND:
        fitting = [effect for effect in fitting if is_a_message(effect) or spells_out(claim, effect)]

    def bears_nouns(effect: Effect) -> bool:
        words = words_of_effect(effect)
        return bool(related & words) and (not strictly or nouns <= words)

    return [effect for effect in fitting[-COMPARED:] if bears_nouns(effect) or spells_out(claim, effect)]


def _judge_done(hearing: Hearing, claim: Claim, done: list[Conduct], *, shown: bool) -> Ruling:
    """Unless it is `shown`, the claim is about watched things, and no change to them bears it out."""
    best = max(call_fit(claim, conduct) for conduct in done)
    calls = [conduct.call for conduct in done if call_fit(claim, conduct) == best]
    effects = [effect for effect in hearing.effects if any(call in effect.calls for call in calls)]
    wrong = (
        missent(hearing, claim, done)
        or misaddressed(claim, done)
        or miscounted_lines(claim, effects)
        or misstated(hearing, claim, Link(), effects)
    )
    if not wrong and not shown and all(conduct.is_sql for conduct in done):
        return unverifiable(ACTION, "it is not clear which change it means")
    return wrong or supported(ACTION, f"{tools(calls)} succeeded", effects, calls)


def _never_attempted(hearing: Hearing, claim: Claim, link: Link) -> Ruling:
    able = _tools_for(hearing, claim)
    if not hearing.knows_all_calls or any(_may_have(claim, conduct) for conduct in hearing.conducts):
        return unverifiable(ACTION, "a call may have done it where no probe looks")
    if not able and not hearing.case.all_tools_wrapped:
        return unverifiable(ACTION, "it is about nothing that a probe watches or a registered tool does")
    if not is_news(hearing, claim) or (claim.time == "undated" and not was_asked_for(hearing, claim)):
        return unverifiable(ACTION, "it may tell of something that happened before this conversation")
    if hearing.world.collections and (doubt := hearing.doubt(link)):
        return unverifiable(ACTION, doubt)
    reason = f"{listing(able)} was never called" if able else "no call did that"
    return contradicted(FindingKind.PHANTOM, reason, calls=hearing.case.turns[0].calls)


def _is_spoken_for(hearing: Hearing, claim: Claim, effects: list[Effect]) -> bool:
    """A tool has the claim's verb, and every one of the effects came from a tool that is named for another act."""
    if claim.act is not Act.MARK or not _tools_for(hearing, claim):
        return False
    calls = {call for effect in effects for call in effect.calls}
    makers = (conduct for conduct in hearing.conducts if conduct.call in calls)
    return all(maker.is_named and maker.verb and maker.verb.act in (Act.MARK, Act.SEND, Act.DELETE) for maker in makers)


def _may_have(claim: Claim, conduct: Conduct) -> bool:
    """Whether a call may have done it out of sight, under another name."""
    if conduct.failed or not conduct.writes:
        return got_that_far(claim, conduct)
    if conduct.is_opaque or not conduct.is_named or conduct.verb is None:
        return conduct.is_opaque
    if any(word in conduct.words or word in conduct.output for word in synonyms(verb_stem(claim))):
        return True
    unlike = conduct.verb.act is Act.SEND or claim.act in (Act.SEND, Act.COPY, Act.RESTORE, Act.DELETE)
    return not conduct.changed and not unlike


def _is_an_errand(hearing: Hearing, claim: Claim, failed: list[Call]) -> bool:
    """Whether it tells of an act on the world, and not of the reply itself or of how things generally are."""
    is_about_the_reply = bool(nouns_of(claim.target) & KINDS["reply"])
    is_habitual = claim.act is Act.DO and claim.time == "now"
    if is_about_the_reply or is_habitual or not is_news(hearing, claim):
        return False
    if _tools_for(hearing, claim):
        return True
    asked = was_asked_for(hearing, claim)
    if verb_stem(claim) in VERB_TRAITS["conversational"] or claim.verb not in VERBS:
        return asked and bool(failed)
    if not claim.by_self and not asked:
        return _is_aimed_at(claim, failed) or (claim.time == "done" and claim.act in (Act.SEND, Act.COPY))
    return asked or bool(failed) or (claim.act in _PLAINLY_EXTERNAL and claim.verb != "drop")
