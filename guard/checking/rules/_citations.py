"""Judging identifiers and quoted output, which must stand in some result, row, file or prompt."""

from __future__ import annotations

import re

from denial_guard.checking.claims._claim import Claim, Form
from denial_guard.checking.claims._words import stem
from denial_guard.checking.rules._hearing import Hearing
from denial_guard.checking.rules._ruling import Ruling, contradicted, supported, unverifiable
from denial_guard.checking.rules._things import leaves
from denial_guard.checking.rules._world import World
from denial_guard.model._redacted import REDACTED
from denial_guard.model._report import FindingKind
from denial_guard.rendering._export import text_of

_LITERAL = re.compile(r"\w[\w./:@-]{3,200}")


def judge_citation(hearing: Hearing, claim: Claim) -> Ruling | None:
    """Judge "your confirmation number is X-1". What only has an identifier's shape is judged if it looks garbled."""
    cited = claim.target.terms[0].text
    is_identifier, announced = claim.form is Form.IDENTIFIER, claim.verb != "shape"
    kind = FindingKind.FABRICATED_ID if is_identifier else FindingKind.RESULT
    stands_in = _holds_identifier if is_identifier else _holds_output
    said = _calls_and_prompts(hearing)
    if stands_in(cited, said):
        return supported(FindingKind.RESULT, "it stands in a call or a prompt") if announced else None
    if not announced and not _has_a_twin(hearing, cited, said):
        return None
    searched_all = not is_identifier or _search_everywhere(hearing.world, cited)
    if stands_in(cited, said + _stored(hearing.world)):
        return supported(FindingKind.RESULT, "it stands in the data")
    calls, wrapped = hearing.case.turns[0].calls, hearing.case.all_tools_wrapped
    has_no_other_source = (searched_all or wrapped) if calls else (is_identifier and wrapped)
    if not has_no_other_source or not _saw_everything(hearing, said):
        return unverifiable(kind, "it may come from something that the guard did not see")
    return contradicted(kind, "it appears in no result, row, file or prompt", calls=calls)


def _calls_and_prompts(hearing: Hearing) -> list[str]:
    texts = []
    for conduct in hearing.conducts:
        texts += [conduct.input, conduct.output, text_of(conduct.call.result).casefold()]
    return texts + [(turn.prompt or "").casefold() for turn in hearing.case.turns]


def _search_everywhere(world: World, cited: str) -> bool:
    """Bring in the records that hold it, from every collection. False if some search was incomplete."""
    complete = [world.search(place, cited) for place in world.browsable()]
    return all(complete)


def _stored(world: World) -> list[str]:
    things = [thing for place in world.browsable() for thing in world.members(place)]
    return [text_of(leaf).casefold() for thing in things for leaf in leaves([thing.key, thing.first, thing.now])]


def _saw_everything(hearing: Hearing, said: list[str]) -> bool:
    has_gaps = any(turn.gaps for turn in hearing.case.turns)
    return hearing.knows_all_calls and not has_gaps and not any(REDACTED in text for text in said)


def _holds_identifier(cited: str, texts: list[str]) -> bool:
    bare = re.sub(r"[\W_]", "", cited)
    if any(cited in text or (len(text) < 200 and bare in re.sub(r"[\W_]", "", text)) for text in texts):
        return True
    number = re.sub(r"^[a-z]+[-_#]?0*", "", cited)  # "INV-0042" for the row whose id is 42
    return number.isdigit() and any(
        re.search(rf"(?<![\w.-]){number}(?![\w.-])", text) for text in texts if number in text
    )


def _holds_output(cited: str, texts: list[str]) -> bool:
    """Quoted output may be trimmed and tidied, but its words, and a short quotation's numbers, must be there."""
    known = "\n".join(texts)
    words = re.findall(r"\w+", cited[:2_000])
    missing = [word for word in words if word not in known and stem(word) not in known]
    return 3 * len(missing) <= len(words) and not (len(words) <= 12 and any(word.isdigit() for word in missing))


def _has_a_twin(hearing: Hearing, cited: str, said: list[str]) -> bool:
    """Whether the session handled a literal of the same length and beginning, of which this is a garbled copy."""
    if not any(conduct.writes for conduct in hearing.conducts):
        return False
    start = cited[: max(2, len(cited) // 3)]
    literals = (match.rstrip(".:") for text in said if start in text for match in _LITERAL.findall(text))
    return any(len(literal) == len(cited) and literal.startswith(start) for literal in literals)
