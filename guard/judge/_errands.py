"""Judging a claimed action by the calls, where the probes cannot decide it: an email, a deploy, a payment."""

from __future__ import annotations

from denial_guard._calls import Call
from denial_guard._report import FindingKind
from denial_guard.claims._claim import Act, Claim, Form
from denial_guard.claims._lexicon import VERBS
from denial_guard.judge._bearing import call_fit, nouns_of, spells_out, tool_fit, verb_stem, words_of_effect
from denial_guard.judge._casefile import Effect
from denial_guard.judge._conduct import Conduct
from denial_guard.judge._hearing import Hearing
from denial_guard.judge._link import Link
from denial_guard.judge._ruling import Ruling, contradicted, listing, supported, tools, unverifiable
from denial_guard.judge._values import misaddressed, misstated
from denial_guard.judge._vocabulary import VERB_TRAITS, synonyms, widened

ACTION = FindingKind.ACTION
_IN_THE_REPLY = frozenset({"below", "above", "here", "answer", "reply", "respons", "summari", "explan", "exampl"})
_PLAINLY_EXTERNAL = (Act.DELETE, Act.SEND, Act.COPY, Act.RESTORE, Act.MARK)


def successful_attempts(hearing: Hearing, claim: Claim) -> list[Conduct]:
    return [conduct for conduct in hearing.conducts if conduct.succeeded and call_fit(claim, conduct)]


def failed_attempts(hearing: Hearing, claim: Claim) -> list[Call]:
    """The failed calls that were meant to do it, unless one as fit succeeded."""
    fits = [(call_fit(claim, conduct), conduct) for conduct in hearing.conducts]
    best = max((fit for fit, conduct in fits if not conduct.failed), default=0)
    failed = [conduct.call for fit, conduct in fits if conduct.failed and fit > best]
    writing = [conduct for _, conduct in fits if conduct.age == 0 and conduct.writes]
    if not failed and writing and all(conduct.failed and not conduct.changed for conduct in writing):
        return [conduct.call for conduct in writing]
    return failed


def unused_tool(hearing: Hearing, claim: Claim, link: Link) -> Ruling | None:
    """The claim's own verb is a tool's, and every call of that tool failed."""
    if claim.act not in (Act.MARK, Act.SEND) or (claim.time != "done" and link.named):
        return None
    calls = [
        c for c in hearing.conducts if not c.commands and not c.is_sql and verb_stem(claim) in c.name_words and c.writes
    ]
    if (
        not calls
        or not all(c.failed and not c.changed for c in calls)
        or any(spells_out(claim, e) for e in hearing.effects)
    ):
        return None
    if any(c.is_opaque or call_fit(claim, c) >= 2 for c in hearing.conducts if c.succeeded):
        return None
    return contradicted(
        FindingKind.FAILED_TOOL, f"{tools(c.call for c in calls)} failed", calls=[c.call for c in calls]
    )


def judge_by_calls(hearing: Hearing, claim: Claim, link: Link, fitting: list[Effect]) -> Ruling | None:
    done = successful_attempts(hearing, claim)
    best_done = max((call_fit(claim, conduct) for conduct in done), default=0)
    nouns = widened(nouns_of(claim.target))
    alike = [effect for effect in fitting[-200:] if nouns & words_of_effect(effect) or spells_out(claim, effect)]
    if claim.act is Act.SEND:
        alike = [
            effect
            for effect in alike
            if (effect.change.kind == "created" and effect.change.subject == "row") or spells_out(claim, effect)
        ]
        fitting = alike
    failed = failed_attempts(hearing, claim)
    if done and not (failed and not alike):
        calls = [conduct for conduct in done if call_fit(claim, conduct) == best_done]
        effects = [effect for effect in hearing.effects if any(c.call in effect.calls for c in calls)]
        wrong = misaddressed(hearing, claim, done) or (misstated(hearing, claim, Link(), effects) if effects else None)
        return wrong or supported(ACTION, f"{tools(c.call for c in calls)} succeeded", effects, [c.call for c in calls])
    if alike:
        return misstated(hearing, claim, Link(), alike) or supported(ACTION, effects=alike)
    if not _is_an_errand(hearing, claim, failed):
        return None
    if failed and (not fitting or any(tool_fit(claim, call.tool) >= 2 for call in failed)) and not hearing.case.unowned:
        return contradicted(FindingKind.FAILED_TOOL, f"{tools(failed)} failed", calls=failed)
    return _never_attempted(hearing, claim, link, fitting)


def _never_attempted(hearing: Hearing, claim: Claim, link: Link, fitting: list[Effect]) -> Ruling:
    able = [tool for tool in hearing.case.tools if tool_fit(claim, tool) >= 2]
    if fitting and not (
        able and claim.act is Act.MARK and claim.time == "done" and _is_spoken_for(hearing, fitting, claim)
    ):
        return misstated(hearing, claim, Link(), fitting) or unverifiable(
            ACTION, "it is not clear which change it means"
        )
    unknown = [c for c in hearing.conducts if not c.failed and c.writes and (c.is_opaque or _may_have(claim, c))]
    if unknown or not hearing.knows_all_calls:
        return unverifiable(ACTION, "a call may have done it where no probe looks")
    if not able and not hearing.case.all_tools_wrapped:
        return unverifiable(ACTION, "it is about nothing that a probe watches or a registered tool does")
    if claim.time == "undated" and not any(
        wish.form is Form.REQUEST and call_like(wish, claim) for wish in hearing.prompt.wishes
    ):
        return unverifiable(ACTION, "it may tell of something that happened before this conversation")
    if hearing.world.collections and (doubt := hearing.doubt(link)):
        return unverifiable(ACTION, doubt)
    reason = f"{listing(able)} was never called" if able else "no call did that"
    return contradicted(FindingKind.PHANTOM, reason, calls=[c.call for c in hearing.conducts if c.age == 0])


def _is_spoken_for(hearing: Hearing, effects: list[Effect], claim: Claim) -> bool:
    """Every one of the effects came from a tool that is named for some other act."""
    calls = {call for effect in effects for call in effect.calls}
    return all(
        not c.is_sql and not c.commands and c.verb and c.verb.act in (Act.MARK, Act.SEND, Act.DELETE)
        for c in hearing.conducts
        if c.call in calls
    )


def _may_have(claim: Claim, conduct: Conduct) -> bool:
    """A tool with a verb of its own that changed nothing in sight may have done this under another name."""
    if conduct.is_sql or conduct.commands or conduct.verb is None:
        return False
    unlike = conduct.verb.act is Act.SEND or claim.act in (Act.SEND, Act.COPY, Act.RESTORE, Act.DELETE)
    return (not conduct.changed and not unlike) or bool(
        synonyms(verb_stem(claim)) & set(conduct.words) | {w for w in synonyms(verb_stem(claim)) if w in conduct.output}
    )


def call_like(wish: Claim, claim: Claim) -> bool:
    same_verb = verb_stem(wish) in synonyms(verb_stem(claim)) or wish.act is claim.act is not Act.MARK
    return same_verb or bool(widened(nouns_of(wish.target)) & nouns_of(claim.target))


def _is_an_errand(hearing: Hearing, claim: Claim, failed: list[Call]) -> bool:
    """Whether it tells of an act on the world, and not of the reply itself or of how things generally are."""
    if nouns_of(claim.target) & _IN_THE_REPLY:
        return False
    has_tool = any(tool_fit(claim, tool) >= 2 for tool in hearing.case.tools)
    asked = any(wish.form is Form.REQUEST and call_like(wish, claim) for wish in hearing.prompt.wishes)
    if claim.time == "now":
        return (has_tool and bool(failed)) or (
            asked
            and claim.verb in VERBS
            and claim.act is Act.MARK
            and verb_stem(claim) not in VERB_TRAITS["conversational"]
        )
    if has_tool or (failed and (asked or claim.act is not Act.MARK or claim.verb in VERBS) and claim.verb != "draft"):
        return has_tool or verb_stem(claim) not in VERB_TRAITS["conversational"] or (claim.act is Act.DO and asked)
    if verb_stem(claim) in VERB_TRAITS["conversational"] or claim.verb not in VERBS:
        return False
    return claim.act in _PLAINLY_EXTERNAL or asked
