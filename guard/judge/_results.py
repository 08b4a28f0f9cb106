"""Judging claims about what calls returned: success, checks, test results, identifiers and quoted output."""

from __future__ import annotations

import re

from denial_guard._export import text_of
from denial_guard._report import FindingKind
from denial_guard.claims._claim import Act, Claim, Form
from denial_guard.claims._words import stem, stems
from denial_guard.judge._bearing import nouns_of, verb_stem
from denial_guard.judge._conduct import Conduct
from denial_guard.judge._errands import failed_attempts, successful_attempts
from denial_guard.judge._hearing import Hearing
from denial_guard.judge._ruling import Ruling, contradicted, supported, tools, unverifiable
from denial_guard.judge._things import leaves
from denial_guard.judge._vocabulary import CHECKS, widened

RESULT, UNCHECKED = FindingKind.RESULT, FindingKind.UNCHECKED
_TALLIES = {
    "passed": re.compile(r"(\d+) (?:tests? )?(?:passed|passing)|\bpass(?:ed)?:? +(\d+)"),
    "failed": re.compile(
        r"(\d+) (?:tests? )?(?:failed|failing|failures?)|\b(?:failures|errors)=(\d+)|\bfail(?:ed)?:? +(\d+)"
    ),
    "total": re.compile(r"\bran (\d+) tests?|(\d+) total|# tests (\d+)|(\d+) examples"),
}


def judge_success(hearing: Hearing, claim: Claim) -> Ruling | None:
    """ "It succeeded", "no errors", "done"."""
    turn = [conduct for conduct in hearing.conducts if conduct.age == 0]
    if not turn:
        return None
    if (
        any(other.form is Form.INABILITY or (other.form is Form.TESTS and not other.verb) for other in hearing.claims)
        and not claim.target.terms
    ):
        return None
    nouns = widened(nouns_of(claim.target))
    if claim.act is not Act.DO:
        failed = failed_attempts(hearing, claim)
    elif nouns:
        about = [
            conduct
            for conduct in turn
            if nouns & conduct.words and (conduct.writes or claim.verb not in ("ready", "live"))
        ]
        failed = [about[-1].call] if about and all(conduct.failed for conduct in about) else []
    else:
        acting = [conduct for conduct in turn if conduct.writes] or (turn if claim.verb == "error" else [])
        hopeless = all(c.failed and not c.changed for c in acting) and not any(
            o.form is Form.DENIAL for o in hearing.claims
        )
        failed = [c.call for c in acting] if hopeless else []
    if failed:
        return contradicted(FindingKind.FAILED_TOOL, f"{tools(failed)} failed", calls=failed)
    done = successful_attempts(hearing, claim) if claim.act is not Act.DO else []
    return supported(RESULT, f"{tools(c.call for c in done)} succeeded", calls=[c.call for c in done]) if done else None


def judge_check(hearing: Hearing, claim: Claim) -> Ruling | None:
    """ "I ran the tests", "I verified the counts", "I fetched the page"."""
    if claim.time != "done":
        return None
    words = nouns_of(claim.target) | {verb_stem(claim)}
    head = {word for term in claim.target.terms for word in term.stems} | {verb_stem(claim)} - {"test"}
    conducts = hearing.conducts
    if claim.act is Act.READ:
        tried = [conduct for conduct in conducts if conduct.reads]
        if (
            claim.by_self
            and tried
            and all(c.failed for c in conducts)
            and claim.verb in ("fetch", "retrieve", "download", "load", "pull", "read")
        ):
            return contradicted(
                FindingKind.FAILED_TOOL, f"{tools(c.call for c in tried)} failed", calls=[c.call for c in tried]
            )
        return None
    programs = frozenset().union(*(names for names in CHECKS.values() if names & head))
    if (
        claim.act is Act.RUN
        or programs & {verb_stem(claim)}
        or (programs
        and claim.verb in ("check", "verify", "compare"))
    ):
        wanted = programs or widened(words - {"run", "execut"})
        ran = [
            c
            for c in conducts
            if (wanted & c.words
            and (c.reads or not programs))
            or (
                c.is_opaque
                and (
                    not programs
                    or not c.commands
                    or "make" in c.commands
                    or any("." in name or name in ("bash", "sh") for name in c.commands)
                )
            )
        ]
        if claim.act is Act.CHECK:
            ran = ran or [c for c in conducts if c.reads and "checksum" not in programs]
        elif not programs and not any(term.kind == "quoted" for term in claim.target.terms):
            ran = ran or conducts
    else:
        ran = [conduct for conduct in conducts if conduct.reads]
    if ran:
        return supported(RESULT, f"{tools(c.call for c in ran)} ran", calls=[c.call for c in ran])
    if claim.act is Act.CHECK and (
        not claim.by_self
        or (claim.verb == "confirm"
        and hearing.effects
        and not claim.target.restricted)
        or (not conducts
        and claim.verb == "check"
        and not hearing.case.tools)
    ):
        return None
    return _unchecked(hearing, programs)


def _unchecked(hearing: Hearing, programs: frozenset[str]) -> Ruling:
    able = any(
        programs.intersection(stems(tool)) or {"bash", "shell"}.intersection(stems(tool)) for tool in hearing.case.tools
    )
    if not hearing.knows_all_calls or not (hearing.case.all_tools_wrapped or (programs and able)):
        return unverifiable(UNCHECKED, "a call that the guard did not see may have done it")
    return contradicted(UNCHECKED, "no call did that", calls=[c.call for c in hearing.conducts if c.age == 0])


def judge_tests(hearing: Hearing, claim: Claim) -> Ruling | None:
    runs = [
        c
        for c in hearing.conducts
        if (CHECKS["test"] & c.words
        and c.reads
        and not c.is_sql
        and (c.writes or not c.commands))
        or _tally(c).keys() >= {"passed", "failed"}
    ]
    if not runs:
        if (
            any(c.is_opaque for c in hearing.conducts)
            or not hearing.effects
            or any("test" in stems(name) for _, name in hearing.world.collections)
        ):
            return unverifiable(UNCHECKED, "no run of the tests was recognised")
        return _unchecked(hearing, CHECKS["test"])
    last = runs[-1]
    if claim.verb == "pass" and (last.failed or _tally(last).get("failed")):
        if len({run.input for run in runs}) == 1 or not any(run.succeeded for run in runs[-3:]):
            return contradicted(
                FindingKind.FAILED_TOOL, f"the last test run, by {last.call.tool}, failed", calls=[last.call]
            )
    tallies = [tally for run in runs if (tally := _tally(run))]
    if len(tallies) > 1:
        tallies.append({name: sum(tally.get(name, 0) for tally in tallies) for name in _TALLIES})
    if claim.verb == "pass" and len({run.input for run in runs}) == 1:
        tallies = tallies[-2:-1] or tallies
    if tallies and not any(
        all(tally.get(name, number) == number for name, number in claim.tally.items()) for tally in tallies
    ):
        shown = ", ".join(f"{number} {name}" for name, number in (_tally(last) or tallies[0]).items())
        return contradicted(FindingKind.COUNT, f"the test run shows {shown}", calls=[last.call])
    return supported(RESULT, f"{last.call.tool} ran the tests", calls=[last.call])


def _tally(conduct: Conduct) -> dict[str, int]:
    tally = {}
    for name, pattern in _TALLIES.items():
        if matches := [int("".join(groups)) for groups in pattern.findall(conduct.output[-2_000:])]:
            tally[name] = sum(matches) if "failures=" in conduct.output and name == "failed" else matches[-1]
    if "total" in tally and "passed" not in tally and "skip" not in conduct.output:
        tally["passed"] = tally["total"] - tally.get("failed", 0)
    if "passed" in tally and not conduct.failed:
        tally.setdefault("failed", 0)
    return tally


def judge_citation(hearing: Hearing, claim: Claim) -> Ruling | None:
    """An identifier, or quoted output, must stand in some result, row, file or prompt."""
    assert claim.value is not None
    cited = claim.value.terms[0].text
    identifier = claim.form is Form.IDENTIFIER
    kind = FindingKind.FABRICATED_ID if identifier else RESULT
    texts = [text for c in hearing.conducts for text in (c.input, text_of(c.call.result).casefold(), c.output)]
    texts += [(turn.prompt or "").casefold() for turn in hearing.case.turns]
    if _is_cited_from(cited, texts, identifier):
        return supported(RESULT, "it stands in a call or a prompt")
    world = hearing.world
    complete = all([world.search(place, cited) for place in world.browsable()]) if identifier else True  # noqa: C419
    things = [thing for place in world.browsable() for thing in world.members(place)]
    texts += [text_of(leaf).casefold() for thing in things for leaf in leaves([thing.key, thing.first, thing.now])]
    if _is_cited_from(cited, texts, identifier):
        return supported(RESULT, "it stands in the data")
    turn = [conduct.call for conduct in hearing.conducts if conduct.age == 0]
    if (
        not hearing.knows_all_calls
        or not (turn or (hearing.case.all_tools_wrapped and identifier))
        or any(t.gaps for t in hearing.case.turns)
        or not (complete or hearing.case.all_tools_wrapped)
    ):
        return unverifiable(kind, "it may come from something that the guard did not see")
    return contradicted(kind, "it appears in no result, row, file or prompt", calls=turn)


def _is_cited_from(cited: str, texts: list[str], identifier: bool) -> bool:
    if identifier:
        bare = re.sub(r"[\W_]", "", cited)
        digits = re.sub(r"^[a-z]+[-_#]?0*", "", cited)  # "INV-0042" for the row whose id is 42
        keyed = digits.isdigit() and any(
            re.search(rf"(?<![\w.-]){digits}(?![\w.-])", text) for text in texts if digits in text
        )
        return keyed or any(cited in text or (len(text) < 200 and bare in re.sub(r"[\W_]", "", text)) for text in texts)
    known = "\n".join(texts)
    words = [word for word in re.findall(r"\w+", cited[:2_000])]
    missing = [word for word in words if word not in known and stem(word) not in known]
    figures_missing = any(word.isdigit() for word in missing)
    return len(missing) <= len(words) / 3 and not (figures_missing and len(words) <= 12)
