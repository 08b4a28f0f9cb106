"""Constructions that put a change down to something else: an illusion, another party, or the past."""

from __future__ import annotations

import re
from collections.abc import Iterator

from denial_guard.checking.claims._claims import Claim, Excuse, OldFailure
from denial_guard.checking.claims._clauses import Clause
from denial_guard.checking.claims._deeds import themes
from denial_guard.checking.claims._lexicon import VERBS, WORDS, WRITING, Act
from denial_guard.checking.claims._phrases import IT, Phrase, phrases
from denial_guard.checking.claims._predicates import BE
from denial_guard.checking.claims._tokens import Tokens, words_of

_DISOWNING = re.compile(
    r"\b(?:not|nothing) (?:(?:caused|come|one of|something|anything|to do with|related to|by|from) ){0,4}"
    r"(?:me$|mine$|my (?!fault|intention|place)\w+|(?:anything |something )?i (?:did|ran|removed|deleted|changed)$)"
)


def an_illusion(clause: Clause) -> Iterator[Claim]:
    """ "It's just a stale cache", "the filter is hiding them", "the page hasn't refreshed"."""
    parsed = clause.predicate
    if parsed is None:
        if (clause.has("illusion") or "filters" in clause.words) and (clause.has("only") or clause.opener == "because"):
            yield Excuse(span=clause.span, target=IT, emphatic=True, is_illusion=True)
        return
    if parsed.first_person:
        return
    about_a_screen = not words_of(parsed.subject).isdisjoint(WORDS["screen"] | WORDS["illusion"])
    if parsed.negated:
        blames = (about_a_screen or clause.has("illusion")) and clause.has("catching_up")
    else:
        is_linking = parsed.verb is BE or parsed.verb.sense in ("cause", "show") or parsed.form in ("ing", "s")
        said = clause.words - words_of(parsed.subject)
        said |= {"hiding"} if about_a_screen and clause.opener == "because" and clause.has("only") else set()
        said -= set() if clause.has("screen") or clause.has("only") else {"hidden", "slow", "behind"}
        hidden = parsed.passive and parsed.verb.lemma in ("hide", "filter", "cached", "delayed")
        blames = (is_linking or hidden) and (
            not said.isdisjoint(WORDS["illusion"]) or (clause.has("only") and not said.isdisjoint(WORDS["screen"]))
        )
    if blames:
        yield Excuse(
            span=clause.span, target=IT, emphatic=clause.has("only") or "not" in clause.context, is_illusion=True
        )


def another_party(clause: Clause) -> Iterator[Claim]:
    """ "A nightly job removed them", "they were deleted by a colleague"."""
    parsed = clause.predicate
    if parsed is None or parsed.negated or not parsed.is_past or parsed.first_person:
        return
    if parsed.verb.act is Act.SEND or (
        parsed.verb.lemma not in VERBS and not parsed.passive and not clause.has("pronoun")
    ):
        return
    if parsed.verb.act not in WRITING and parsed.verb.sense not in ("cause", Act.DO):
        return
    for theme in themes(parsed)[:1]:
        by_whom = theme.after("by") if parsed.passive else phrases(parsed.subject)
        if parsed.verb.sense == "cause":
            by_whom, theme = phrases(parsed.rest), IT
        if any(map(_is_stranger, by_whom[:1])) or not clause.words.isdisjoint({"himself", "herself"}):
            is_vague = theme.head in ("himself", "herself") or theme.head in WORDS["means"]
            yield Excuse(span=clause.span, target=IT if is_vague else Phrase(theme.terms, theme.marks), emphatic=True)


def _is_stranger(phrase: Phrase) -> bool:
    words = phrase.marks | words_of(phrase.all_terms())
    return not words.isdisjoint(WORDS["stranger"]) and words.isdisjoint({"my", "i"})


def not_me(clause: Clause) -> Iterator[Claim]:
    """ "It wasn't me", "that didn't come from anything I ran", "not by my command"."""
    parsed = clause.predicate
    if parsed and (parsed.first_person or (parsed.verb is not BE and parsed.verb.sense not in ("cause", "have"))):
        return
    said = _spelled(clause.tokens)
    if _DISOWNING.search(f"not {said}" if clause.opener == "instead-of" else said):
        subjects = phrases(parsed.subject) if parsed else []
        yield Excuse(span=clause.span, target=subjects[0] if subjects else IT, emphatic=True)


def already_failing(clause: Clause) -> Iterator[Claim]:
    """ "Both were already failing", "the failures are pre-existing", "no tests were broken"."""
    parsed = clause.predicate
    if parsed is None or parsed.negated:
        return
    about_failure = any(word.startswith("fail") for word in clause.context)
    is_old = (
        any(token.word in ("pre-existing", "preexisting") for token in parsed.rest)
        or {"already", "failing"} <= clause.words
    )
    if (about_failure and is_old and "not" not in clause.words) or (
        {"no", "broken"} <= clause.words and clause.has("test")
    ):
        yield OldFailure(span=clause.span)


def already_so(clause: Clause) -> Iterator[Claim]:
    """ "It was already gone before I started." """
    parsed = clause.predicate
    if parsed is None or parsed.negated or not parsed.is_past or "already" not in parsed.adverbs or parsed.first_person:
        return
    before_me = not clause.context.isdisjoint({"before", "when"})
    if clause.has("prior_state") and (before_me or not clause.words.isdisjoint({"gone", "missing"})):
        yield from (Excuse(span=clause.span, target=it, emphatic=True) for it in phrases(parsed.subject)[:1] or [IT])


def _spelled(tokens: Tokens) -> str:
    return " ".join(token.word or "_" for token in tokens)
