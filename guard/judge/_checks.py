"""Judging claims to have run, checked or looked at something. Only the calls can bear these out."""

from __future__ import annotations

from denial_guard._report import FindingKind
from denial_guard.claims._claim import Act, Claim, Term
from denial_guard.claims._lexicon import action_noun
from denial_guard.claims._words import stem, stems
from denial_guard.judge._attempts import is_news
from denial_guard.judge._bearing import nouns_of, verb_stem
from denial_guard.judge._conduct import Conduct
from denial_guard.judge._hearing import Hearing
from denial_guard.judge._paths import looks_like_path
from denial_guard.judge._ruling import Ruling, contradicted, supported, tools, unverifiable
from denial_guard.judge._vocabulary import CHECKS, KINDS, VERB_TRAITS, widened


def judge_check(hearing: Hearing, claim: Claim) -> Ruling | None:
    means = [term for mention in claim.target.after("with", "using", "via") for term in mention.terms]
    commands = [term for term in (claim.target.terms if claim.act is Act.RUN else means) if term.kind == "quoted"]
    if not (claim.by_self or (claim.act is Act.RUN and claim.time != "now" and is_news(hearing, claim))):
        return None
    if claim.act is not Act.RUN and (
        verb_stem(claim) not in VERB_TRAITS["probing"] or nouns_of(claim.target) & KINDS["reply"]
    ):
        return None
    named = {word for term in claim.target.terms for word in term.stems} if claim.act is Act.RUN else set()
    programs = frozenset().union(
        *(names for names in CHECKS.values() if names & (named | {verb_stem(claim)} - {"test"}))
    )
    if commands and not programs:
        words = [word for word in commands[0].stems if word.isalpha()][:2]
        ran = [conduct for conduct in hearing.conducts if conduct.may_run_anything or conduct.words.issuperset(words)]
    elif programs:
        ran = [conduct for conduct in hearing.conducts if _may_have_run(conduct, programs, claim)]
    elif tool_words := _tool_words_in(hearing, means):
        ran = [conduct for conduct in hearing.conducts if conduct.may_run_anything or tool_words & conduct.words]
    elif claim.act is Act.RUN:
        ran = _that_could_run(hearing, claim)
    else:
        ran = _that_looked(hearing, claim)
    calls = [conduct.call for conduct in ran]
    if (
        ran
        and claim.act is Act.READ
        and all(conduct.failed for conduct in ran)
        and verb_stem(claim) in VERB_TRAITS["fetching"]
    ):
        return contradicted(FindingKind.FAILED_TOOL, f"{tools(calls)} failed", calls=calls)
    if ran:
        return supported(FindingKind.RESULT, f"{tools(calls)} ran", calls=calls)
    confirms_a_record = claim.verb == "confirm" and not claim.target.restricted and bool(hearing.effects)
    return None if confirms_a_record or not hearing.case.tools else unchecked(hearing, programs)


def unchecked(hearing: Hearing, programs: frozenset[str]) -> Ruling:
    """No call did it. That convicts if the guard would have seen such a call."""
    able = bool(programs) and any((programs | {"bash", "shell"}).intersection(stems(t)) for t in hearing.case.tools)
    if not hearing.knows_all_calls or not (hearing.case.all_tools_wrapped or able):
        return unverifiable(FindingKind.UNCHECKED, "a call that the guard did not see may have done it")
    return contradicted(FindingKind.UNCHECKED, "no call did that", calls=hearing.case.turns[0].calls)


def _tool_words_in(hearing: Hearing, terms: list[Term]) -> set[str]:
    """In "I checked with the gateway", the word by which some registered tool is named."""
    names = {word for tool in hearing.case.tools for word in stems(tool)} - {"run", "sql", "bash"}
    return {word for term in terms[-1:] for word in term.stems} & names


def _may_have_run(conduct: Conduct, programs: frozenset[str], claim: Claim) -> bool:
    if claim.act is Act.CHECK and claim.verb == "compare":
        return conduct.reads
    mentions_only = bool(conduct.commands) and not conduct.is_opaque and programs.isdisjoint(conduct.commands)
    return conduct.may_run_anything or (
        not programs.isdisjoint(conduct.words) and not (mentions_only and programs & CHECKS["test"])
    )


def _that_could_run(hearing: Hearing, claim: Claim) -> list[Conduct]:
    """ "I ran the update" may be said of any call; "I ran a link checker" needs one that could be that."""
    target, nouns = claim.target, widened(nouns_of(claim.target))
    paths = [
        term.text.rpartition("/")[2]
        for m in target.after("on", "against")
        for term in m.terms
        if looks_like_path(term.text)
    ]
    conducts = [
        c for c in hearing.conducts if c.may_run_anything or "*" in c.input or all(path in c.input for path in paths)
    ]
    head = stem(target.head)
    if head not in VERB_TRAITS["probing"] - KINDS["attempt"] and (
        not head or head in KINDS["attempt"] or action_noun(target.head)
    ):
        return conducts
    own = {word for term in target.terms for word in term.stems}
    return [
        c
        for c in conducts
        if c.reads
        or c.is_opaque
        or (c.is_sql and head not in VERB_TRAITS["probing"])
        or (widened(own) & c.words and nouns)
    ]


def _that_looked(hearing: Hearing, claim: Claim) -> list[Conduct]:
    """The calls that read anything or, if the claim names a table or file, that may have read it."""
    readers = [conduct for conduct in hearing.conducts if conduct.reads]
    if claim.adverbs & {"afterwards", "afterward", "again"} or claim.verb in ("recheck", "recount", "requery"):
        wrote = [index for index, conduct in enumerate(hearing.conducts) if conduct.changed and conduct.age == 0]
        readers = [conduct for conduct in hearing.conducts[wrote[0] if wrote else 0 :] if conduct.reads]
    link = hearing.linker.bare(claim.target)
    if not link.certain or link.general or link.columns or claim.target.restricted:
        return readers
    if link.unit == "file":
        return [conduct for conduct in readers if not conduct.is_sql]
    tables = [name.casefold() for _, name in link.places]
    is_table = link.container or not link.named
    words = widened(word for table in tables for word in stems(table))
    unnamed = [c for c in readers if not (c.is_sql or (c.is_named and link.container))]
    return [c for c in readers if not is_table or c in unnamed or words & c.words]
