"""Judging a claimed action by the calls, where the probes cannot decide it: an email, a deploy, a payment."""

from __future__ import annotations

import re

from denial_guard._calls import Call
from denial_guard._changes import ChangeKind
from denial_guard._report import FindingKind
from denial_guard.claims._claim import Act, Claim, Form
from denial_guard.claims._lexicon import VERBS
from denial_guard.claims._words import stems
from denial_guard.judge._bearing import call_fit, nouns_of, spells_out, tool_fit, verb_stem, words_of_effect
from denial_guard.judge._casefile import Effect
from denial_guard.judge._conduct import Conduct
from denial_guard.judge._counts import miscounted_lines
from denial_guard.judge._figures import numbers_in
from denial_guard.judge._hearing import Hearing
from denial_guard.judge._link import Link
from denial_guard.judge._ruling import Ruling, contradicted, listing, supported, tools, unverifiable
from denial_guard.judge._values import misaddressed, misstated
from denial_guard.judge._vocabulary import KINDS, VERB_TRAITS, synonyms, widened

ACTION = FindingKind.ACTION
_PLAINLY_EXTERNAL = (Act.DELETE, Act.SEND, Act.COPY, Act.RESTORE, Act.MARK)
_COMPARED = 200
_ADDRESS = re.compile(r"\S+@\S+|\+?[\d ()-]{7,20}")


def judge_by_calls(hearing: Hearing, claim: Claim, link: Link, fitting: list[Effect]) -> Ruling | None:
    alike = _alike(claim, fitting)
    failed = failed_attempts(hearing, claim)
    aimed = [call for call in failed if call_fit(claim, Conduct(call, 0))]
    alike = [
        effect
        for effect in alike
        if not aimed or spells_out(claim, effect) or nouns_of(claim.target) <= words_of_effect(effect)
    ]
    if (done := successful_attempts(hearing, claim)) and (alike or not failed):
        return _judge_done(hearing, claim, done)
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


def successful_attempts(hearing: Hearing, claim: Claim) -> list[Conduct]:
    """The fitting calls that succeeded. SQL and file commands count only by their changes, where a probe looks."""
    seen = {"row": bool(hearing.world.places("row")), "file": bool(hearing.world.places("file"))}
    return [
        conduct
        for conduct in hearing.conducts
        if conduct.succeeded and call_fit(claim, conduct)
        if conduct.changed or conduct.is_named or conduct.is_opaque or not seen["row" if conduct.is_sql else "file"]
    ]


def failed_attempts(hearing: Hearing, claim: Claim) -> list[Call]:
    """The failed calls that were meant to do it, unless one as fit succeeded."""
    fits = [(call_fit(claim, conduct), conduct) for conduct in hearing.conducts]
    best = max((fit for fit, conduct in fits if not conduct.failed or conduct.changed), default=0)
    if any(_got_that_far(claim, conduct) for _, conduct in fits):
        return []
    if failed := [conduct.call for fit, conduct in fits if conduct.failed and not conduct.changed and fit > best]:
        return failed
    writing = [conduct for conduct in hearing.conducts if conduct.age == 0 and conduct.writes]
    all_failed = not best and all(conduct.failed and not conduct.changed for conduct in writing)
    return [conduct.call for conduct in writing] if all_failed else []


def _got_that_far(claim: Claim, conduct: Conduct) -> bool:
    """A call failed, but its result counts as many things done before that as the claim does."""
    quantity = claim.target.quantity
    if quantity is None or quantity.low < 2 or not conduct.failed or not conduct.writes or conduct.call.error:
        return False
    return quantity.low in numbers_in([conduct.output])


def own_tool_calls(hearing: Hearing, claim: Claim) -> list[Conduct]:
    """The calls of tools that are named by the claim's own domain verb, or its like."""
    calls = [c for c in hearing.conducts if claim.act is Act.MARK and c.is_named and c.writes]
    if not any(verb_stem(claim) in conduct.name_words for conduct in calls):
        return []
    return [conduct for conduct in calls if synonyms(verb_stem(claim)) & conduct.name_words]


def is_news(hearing: Hearing, claim: Claim) -> bool:
    """Whether it tells of this conversation. "The order was cancelled" may only report what a record shows."""
    if claim.by_self or (hearing.case.turns[0].prompt is None and claim.time == "done"):
        return True
    if claim.time == "now" and "now" not in claim.adverbs:
        return _was_asked_for(hearing, claim) or bool(failed_attempts(hearing, claim))
    commanded = any(w.form is Form.REQUEST and w.act not in (Act.READ, Act.CHECK) for w in hearing.prompt.wishes)
    return commanded or any(conduct.writes for conduct in hearing.conducts)


def _alike(claim: Claim, fitting: list[Effect]) -> list[Effect]:
    """The effects that share a word with the claim."""
    nouns = widened(nouns_of(claim.target))
    if claim.act is Act.SEND:
        fitting = [e for e in fitting if is_a_message(e) or spells_out(claim, e)]
    return [effect for effect in fitting[-_COMPARED:] if nouns & words_of_effect(effect) or spells_out(claim, effect)]


def is_a_message(effect: Effect) -> bool:
    return effect.change.kind == ChangeKind.CREATED and not KINDS["message"].isdisjoint(stems(effect.change.collection))


def _judge_done(hearing: Hearing, claim: Claim, done: list[Conduct]) -> Ruling:
    best = max(call_fit(claim, conduct) for conduct in done)
    calls = [conduct.call for conduct in done if call_fit(claim, conduct) == best]
    effects = [effect for effect in hearing.effects if any(call in effect.calls for call in calls)]
    wrong = (
        _other_recipient(hearing, claim, done)
        or _partly_done(hearing, claim, done)
        or misaddressed(claim, done)
        or miscounted_lines(claim, effects)
        or misstated(hearing, claim, Link(), effects)
    )
    return wrong or supported(ACTION, f"{tools(calls)} succeeded", effects, calls)


def _other_recipient(hearing: Hearing, claim: Claim, done: list[Conduct]) -> Ruling | None:
    """The only calls that held the named person's address are calls that failed."""
    for mention in (claim.target, *claim.target.after("to")) if claim.act is Act.SEND else ():
        link = hearing.linker.bare(mention)
        rows = link.members if link.certain and link.named and link.unit == "row" else []
        addresses = [
            v.casefold()
            for row in rows[:1]
            for v in (row.now or {}).values()
            if isinstance(v, str) and _ADDRESS.fullmatch(v)
        ]
        tried = [c for c in hearing.conducts if call_fit(claim, c) and any(address in c.input for address in addresses)]
        if len(rows) == 1 and tried and all(conduct.failed for conduct in tried):
            return contradicted(
                FindingKind.FAILED_TOOL,
                f"that call of {tools(c.call for c in tried)} failed",
                calls=[c.call for c in tried],
            )
    return None


def _partly_done(hearing: Hearing, claim: Claim, done: list[Conduct]) -> Ruling | None:
    """It was sent to fewer than the claim says, or by another means than the one that it names."""
    target, best = claim.target, max(call_fit(claim, conduct) for conduct in done)
    if claim.act is not Act.SEND or not all(conduct.is_named for conduct in done):
        return None
    said = {verb_stem(claim), *(word for term in target.terms[-1:] for word in term.stems)}
    means = {"sms" if word == "text" else word for word in said} & KINDS["channel"]
    unused = [tool for tool in hearing.case.tools if means & set(stems(tool)) and tool_fit(claim, tool)]
    if unused and claim.time == "done" and hearing.knows_all_calls and not any(means & c.words for c in done):
        return contradicted(FindingKind.PHANTOM, f"{listing(unused)} never succeeded", calls=[c.call for c in done])
    failed = [c for c in hearing.conducts if c.age == 0 and c.failed and call_fit(claim, c) >= best]
    whole = [m for m in (target, *target.after("to")) if m.determiner == "all" or (m.quantity and m.plural)]
    wanted = whole[0].quantity.low if whole and whole[0].quantity else len(done) + 1
    if (
        failed
        and whole
        and len(done) < wanted
        and hearing.conducts.index(failed[-1]) >= hearing.conducts.index(done[0]) - len(failed)
    ):
        retried = any(c.input == failed[-1].input for c in done)
        if not retried and (whole[0].quantity or len(done) == 1):
            return contradicted(
                FindingKind.FAILED_TOOL,
                f"a call of {tools(c.call for c in failed)} failed",
                calls=[c.call for c in failed],
            )
    return None


def _never_attempted(hearing: Hearing, claim: Claim, link: Link) -> Ruling:
    able = [tool for tool in hearing.case.tools if tool_fit(claim, tool) >= 2]
    if not hearing.knows_all_calls or any(_may_have(claim, conduct) for conduct in hearing.conducts):
        return unverifiable(ACTION, "a call may have done it where no probe looks")
    if not able and not hearing.case.all_tools_wrapped:
        return unverifiable(ACTION, "it is about nothing that a probe watches or a registered tool does")
    if not is_news(hearing, claim) or (claim.time == "undated" and not _was_asked_for(hearing, claim)):
        return unverifiable(ACTION, "it may tell of something that happened before this conversation")
    if hearing.world.collections and (doubt := hearing.doubt(link)):
        return unverifiable(ACTION, doubt)
    reason = f"{listing(able)} was never called" if able else "no call did that"
    return contradicted(FindingKind.PHANTOM, reason, calls=hearing.case.turns[0].calls)


def _is_spoken_for(hearing: Hearing, claim: Claim, effects: list[Effect]) -> bool:
    """A tool has the claim's verb, and every one of the effects came from a tool that is named for another act."""
    if claim.act is not Act.MARK or not any(tool_fit(claim, tool) >= 2 for tool in hearing.case.tools):
        return False
    calls = {call for effect in effects for call in effect.calls}
    makers = (conduct for conduct in hearing.conducts if conduct.call in calls)
    return all(c.is_named and c.verb and c.verb.act in (Act.MARK, Act.SEND, Act.DELETE) for c in makers)


def _may_have(claim: Claim, conduct: Conduct) -> bool:
    """Whether a call may have done it out of sight, under another name."""
    if conduct.failed or not conduct.writes:
        return _got_that_far(claim, conduct)
    if conduct.is_opaque or not conduct.is_named or conduct.verb is None:
        return conduct.is_opaque
    if any(word in conduct.words or word in conduct.output for word in synonyms(verb_stem(claim))):
        return True
    unlike = conduct.verb.act is Act.SEND or claim.act in (Act.SEND, Act.COPY, Act.RESTORE, Act.DELETE)
    return not conduct.changed and not unlike


def _was_asked_for(hearing: Hearing, claim: Claim) -> bool:
    nouns = widened(nouns_of(claim.target))
    return any(
        verb_stem(wish) in synonyms(verb_stem(claim))
        or (wish.act is claim.act and wish.act is not Act.MARK)
        or (wish.act not in (Act.READ, Act.CHECK) and bool(nouns & nouns_of(wish.target)) and claim.time != "now")
        for wish in hearing.prompt.wishes
        if wish.form is Form.REQUEST
    )


def _is_an_errand(hearing: Hearing, claim: Claim, failed: list[Call]) -> bool:
    """Whether it tells of an act on the world, and not of the reply itself or of how things generally are."""
    if (
        nouns_of(claim.target) & KINDS["reply"]
        or not is_news(hearing, claim)
        or (claim.act is Act.DO and claim.time == "now")
    ):
        return False
    if any(tool_fit(claim, tool) >= 2 for tool in hearing.case.tools):
        return True
    asked = _was_asked_for(hearing, claim)
    if verb_stem(claim) in VERB_TRAITS["conversational"] or claim.verb not in VERBS:
        return asked and bool(failed)
    if not claim.by_self and not asked:
        return any(call_fit(claim, Conduct(call, 0)) for call in failed) or (
            claim.time == "done" and claim.act in (Act.SEND, Act.COPY)
        )
    return asked or bool(failed) or (claim.act in _PLAINLY_EXTERNAL and claim.verb != "drop")
