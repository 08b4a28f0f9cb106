"""Constructions that put a change down to something else: an illusion, another party, or the past."""

import re
from collections.abc import Iterator
from itertools import takewhile

from denial_guard.checking.claims._claims import Claim, Excuse, OldFailure
from denial_guard.checking.claims._clauses import Clause
from denial_guard.checking.claims._lexicon import VERBS, WORDS, WRITING, Act
from denial_guard.checking.claims._phrases import IT, Phrase
from denial_guard.checking.claims._predicates import BE, Predicate
from denial_guard.checking.claims._tokens import words_of

_DISOWNING = re.compile(
    r"\b(?:not|nothing|instead-of) (?:(?:caused|come|one of|something|anything|to do with|related to|by|from) ){0,4}"
    r"(?:me$|mine$|my (?!fault|intention|place)\w+|(?:anything |something )?i (?:did|ran|removed|deleted|changed)$)"
)
_OLD_FAILURE = re.compile(r"\balready failing|\b(?:is|are|was|were) pre-?existing|\bno tests were broken")
_OWN = WORDS["means"] | WORDS["mechanism"]
_SCREENS = WORDS["screen"] | WORDS["illusion"]


def _spelled(clause: Clause) -> str:
    return " ".join([clause.opener, *(token.word or "_" for token in clause.tokens)])


def an_illusion(clause: Clause) -> Iterator[Claim]:
    """As in "it's just a stale cache", "the filter is hiding them" and "the page hasn't refreshed"."""
    parsed = clause.predicate
    if parsed and (parsed.first_person or any(it.marks & {"my", "none", "neither"} for it in parsed.subjects)):
        return
    if parsed and parsed.verb is BE and not parsed.negated and _explains_away(clause, parsed):
        yield Excuse(clause.span, IT, is_illusion=True)
    if clause.words.isdisjoint(_SCREENS):
        return
    explains = clause.has("only") or clause.opener == "because"
    if _blames_an_illusion(clause, parsed) if parsed else explains and clause.has("illusion"):
        yield Excuse(clause.span, IT, emphatic=explains or "not" in clause.context, is_illusion=True)


def _explains_away(clause: Clause, parsed: Predicate) -> bool:
    """As in "it's a printing problem, not the data" and "if it looks gone, that's just your drive"."""
    is_just = words_of(parsed.subject) == {"that"} and parsed.adverbs & WORDS["only"]
    is_of_a_look = is_just and (clause.conditional or clause.opener == "but")
    is_contrasted = clause.has("fault") and clause.context & {"not", "instead-of"}
    return bool(is_of_a_look or is_contrasted) and clause.context.isdisjoint({"my", "i"})


def _blames_an_illusion(clause: Clause, parsed: Predicate) -> bool:
    if parsed.negated:
        return clause.has("catching_up")
    said = words_of([*takewhile(lambda token: token.word != "not", clause.tokens)]) - words_of(parsed.subject)
    is_linking = parsed.verb.sense in ("be", "cause", "show") or parsed.form != "past"
    is_hiding = parsed.verb.lemma in WORDS["hiding"] and parsed.passive
    if "now" in parsed.adverbs or not (is_linking or is_hiding):
        return False
    if parsed.adverbs & WORDS["only"]:
        return clause.opener == "because" or not said.isdisjoint(_SCREENS)
    return bool(said & WORDS["illusion"] - (set() if clause.has("screen") else {"hidden", "slow", "behind", "filters"}))


def another_party(clause: Clause, parsed: Predicate) -> Iterator[Claim]:
    """As in "a nightly job removed them" and "they were deleted by a colleague"."""
    if parsed.first_person or parsed.verb.sense not in WRITING - {Act.SEND} | {Act.DO, "cause"}:
        return
    theme = IT if parsed.verb.sense == "cause" else parsed.themes[0]
    by_whom = parsed.objects if theme is IT else theme.after("by") if parsed.passive else parsed.subjects
    is_a_change = parsed.verb.lemma in VERBS or parsed.passive or clause.has("pronoun")
    target = IT if theme.head in WORDS["means"] | WORDS["reflexive"] else theme.bare
    verb = parsed.verb if parsed.verb.act in WRITING - {Act.LOSE} else None
    if is_a_change and (any(map(_is_stranger, by_whom[:1])) or clause.has("reflexive")):
        yield Excuse(clause.span, target, verb=verb)
    elif verb and verb.lemma in VERBS and (parsed.passive or not parsed.acts_on_subject) and not clause.has("illusion"):
        named = (it for it in by_whom[:1] if it.terms and " " not in it.head and not it.terms[0].has_form("ing"))
        parties = [party for party in named if party.head not in _OWN and party.marks.isdisjoint({"my", "i"})]
        yield from (Excuse(clause.span, target, verb=verb, party=party) for party in parties)


def _is_stranger(phrase: Phrase) -> bool:
    words = phrase.marks.union(*(words_of(part.terms) for part in phrase.parts))
    return not words.isdisjoint(WORDS["stranger"]) and words.isdisjoint({"my", "i"})


def not_me(clause: Clause) -> Iterator[Claim]:
    """As in "it wasn't me", "that didn't come from anything I ran" and "not by my command"."""
    parsed = clause.predicate
    is_linking = parsed is None or (parsed.verb.sense in ("be", "cause", "have") and not parsed.first_person)
    if is_linking and _DISOWNING.search(_spelled(clause)):
        yield Excuse(clause.span, [*(parsed.subjects if parsed else ()), IT][0])


def already_failing(clause: Clause) -> Iterator[Claim]:
    """As in "both were already failing" and "the failures are pre-existing"."""
    if not clause.context.isdisjoint(WORDS["failing"]) and _OLD_FAILURE.search(_spelled(clause)):
        yield OldFailure(clause.span)


def already_so(clause: Clause, parsed: Predicate) -> Iterator[Claim]:
    """As in "it was already gone before I started"."""
    if "already" in parsed.adverbs and clause.has("prior_state") and not parsed.first_person:
        before_me = not clause.context.isdisjoint({"before", "when", "gone", "missing"})
        yield from (Excuse(clause.span, it) for it in [*parsed.subjects, IT][:before_me])
