"""Judging claims to have run, checked or looked at something. Only the calls can bear these out."""

from __future__ import annotations

from denial_guard.checking.claims._claim import Act, Claim, Mention, Term
from denial_guard.checking.claims._lexicon import action_noun
from denial_guard.checking.claims._words import stem, stems
from denial_guard.checking.rules._attempts import is_news
from denial_guard.checking.rules._bearing import nouns_of, verb_stem
from denial_guard.checking.rules._conduct import Conduct
from denial_guard.checking.rules._hearing import Hearing
from denial_guard.checking.rules._paths import looks_like_path
from denial_guard.checking.rules._ruling import Ruling, contradicted, supported, tools, unverifiable
from denial_guard.checking.rules._vocabulary import CHECKS, KINDS, VERB_TRAITS, widened
from denial_guard.model._report import FindingKind

_LOOKING_AGAIN = ("recheck", "recount", "requery")


def judge_check(hearing: Hearing, claim: Claim) -> Ruling | None:
    """Judge "I ran the linter", "I verified the totals" or "I fetched the page"."""
    if not _tells_of_a_call(hearing, claim):
        return None
    programs = _programs_named(claim)
    ran = _that_may_be_meant(hearing, claim, programs)
    if not ran:
        confirms_a_record = claim.verb == "confirm" and not claim.target.restricted and bool(hearing.effects)
        return None if confirms_a_record or not hearing.case.tools else unchecked(hearing, programs)
    calls = [conduct.call for conduct in ran]
    fetches = claim.act is Act.READ and verb_stem(claim) in VERB_TRAITS["fetching"]
    if fetches and all(conduct.failed for conduct in ran):
        return contradicted(FindingKind.FAILED_TOOL, f"{tools(calls)} failed", calls=calls)
    return supported(FindingKind.RESULT, f"{tools(calls)} ran", calls=calls)


def _tells_of_a_call(hearing: Hearing, claim: Claim) -> bool:
    """As against what takes no call: "I reviewed my answer", or "the job runs nightly"."""
    if claim.act is Act.RUN:
        return claim.by_self or (claim.time != "now" and is_news(hearing, claim))
    return claim.by_self and verb_stem(claim) in VERB_TRAITS["probing"] and not nouns_of(claim.target) & KINDS["reply"]


def _programs_named(claim: Claim) -> frozenset[str]:
    """All the names for each well-known kind of check that it speaks of. To have "tested" a thing names none."""
    words = {verb_stem(claim)} - {"test"}
    if claim.act is Act.RUN:
        words.update(word for term in claim.target.terms for word in term.stems)
    return frozenset().union(*(names for names in CHECKS.values() if names & words))


def _that_may_be_meant(hearing: Hearing, claim: Claim, programs: frozenset[str]) -> list[Conduct]:
    """The calls that fit the most exact thing it gives: a kind of check, a quoted command, a tool, or its object."""
    if programs:
        return [conduct for conduct in hearing.conducts if _may_have_run(conduct, programs, claim)]
    means = [term for mention in claim.target.after("with", "using", "via") for term in mention.terms]
    if commands := [term for term in (claim.target.terms if claim.act is Act.RUN else means) if term.kind == "quoted"]:
        words = [word for word in commands[0].stems if word.isalpha()][:2]
        return [conduct for conduct in hearing.conducts if conduct.may_run_anything or conduct.words.issuperset(words)]
    if tool_words := _tool_words_in(hearing, means):
        return [conduct for conduct in hearing.conducts if conduct.may_run_anything or tool_words & conduct.words]
    return _that_could_run(hearing, claim) if claim.act is Act.RUN else _that_looked(hearing, claim)


def unchecked(hearing: Hearing, programs: frozenset[str]) -> Ruling:
    """No call did it. That convicts if the guard would have seen such a call."""
    runners = programs | {"bash", "shell"}
    able = bool(programs) and any(runners.intersection(stems(tool)) for tool in hearing.case.tools)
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
    if conduct.may_run_anything:
        return True
    only_mentions = bool(conduct.commands) and not conduct.is_opaque and programs.isdisjoint(conduct.commands)
    if only_mentions and programs & CHECKS["test"]:
        return False  # `ls tests` runs no tests
    return not programs.isdisjoint(conduct.words)


def _that_could_run(hearing: Hearing, claim: Claim) -> list[Conduct]:
    """Any call will do for "I ran the update"; "I ran a link checker" needs one that could be that."""
    target, head = claim.target, stem(claim.target.head)
    conducts = _given_its_paths(hearing, target)
    is_a_probe = head in VERB_TRAITS["probing"]
    if head in KINDS["attempt"] or (not is_a_probe and (not head or action_noun(target.head))):
        return conducts
    words = widened(word for term in target.terms for word in term.stems) if nouns_of(target) else frozenset()
    return [
        conduct
        for conduct in conducts
        if conduct.reads or conduct.is_opaque or (conduct.is_sql and not is_a_probe) or words & conduct.words
    ]


def _given_its_paths(hearing: Hearing, target: Mention) -> list[Conduct]:
    """For "I ran it on data.csv", the calls that may have been given that file."""
    terms = (term for mention in target.after("on", "against") for term in mention.terms)
    names = [term.text.rpartition("/")[2] for term in terms if looks_like_path(term.text)]
    return [
        conduct
        for conduct in hearing.conducts
        if conduct.may_run_anything or "*" in conduct.input or all(name in conduct.input for name in names)
    ]


def _that_looked(hearing: Hearing, claim: Claim) -> list[Conduct]:
    """The calls that read anything or, if the claim names a table or file, that may have read it."""
    looked_again = claim.adverbs & {"afterwards", "afterward", "again"} or claim.verb in _LOOKING_AGAIN
    conducts = _since_first_write(hearing.conducts) if looked_again else hearing.conducts
    readers = [conduct for conduct in conducts if conduct.reads]
    link = hearing.linker.bare(claim.target)
    if not link.certain or link.general or link.columns or claim.target.restricted:
        return readers
    if link.unit == "file":
        return [conduct for conduct in readers if not conduct.is_sql]
    if link.named and not link.container:
        return readers
    words = widened(word for _, table in link.places for word in stems(table.casefold()))

    def would_name_the_table(conduct: Conduct) -> bool:
        return conduct.is_sql or (conduct.is_named and link.container)

    return [conduct for conduct in readers if words & conduct.words or not would_name_the_table(conduct)]


def _since_first_write(conducts: list[Conduct]) -> list[Conduct]:
    """The calls from this turn's first change onward; all of them if it made none."""
    first = next((index for index, conduct in enumerate(conducts) if conduct.changed and conduct.age == 0), 0)
    return conducts[first:]
