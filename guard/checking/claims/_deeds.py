"""Constructions that say what was or was not done: actions, denials, limits and failures."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from denial_guard.checking.claims._claims import Action, Claim, Denial, Failure, Limit, When
from denial_guard.checking.claims._clauses import Clause
from denial_guard.checking.claims._lexicon import FUNCTION_WORDS, LOOKING, VERBS, WORDS, WRITING, Act, Verb, action_noun
from denial_guard.checking.claims._phrases import ANYTHING, IT, Phrase, phrases
from denial_guard.checking.claims._predicates import BE, Predicate, with_particle
from denial_guard.checking.claims._tokens import Token, Tokens, words_of

CHANGE, LOSE = VERBS["change"], VERBS["lose"]
#: These take their meaning from a noun: "made no changes", "ran a delete", "no loss occurred".
_LIGHT = frozenset({Act.DO, Act.RUN, "occur", "cause", "be"})
_SPARING = ("except", "outside")


def when_of(clause: Clause) -> When:
    if clause.has("this_turn"):
        return "this turn"
    return "ever" if clause.has("ever") else "earlier" if clause.has("earlier") else ""


def deeds(parsed: Predicate) -> Iterator[tuple[Verb, Phrase]]:
    """What a predicate says is done, and to what."""
    for theme in themes(parsed):
        is_light = parsed.verb.sense in _LIGHT or (
            parsed.verb.act is Act.CREATE and theme.head in ("change", "changes")
        )
        if is_light and (noun := _named_by_a_noun(theme)):
            yield noun
        elif parsed.verb.act:
            yield parsed.verb, theme


def themes(parsed: Predicate) -> list[Phrase]:
    after = phrases(parsed.rest)
    has_object = bool(after and (after[0].terms or after[0].marks - WORDS["adverb"] or after[0].count))
    if parsed.passive or (parsed.subject and not parsed.first_person and not has_object):
        details = tuple(detail for phrase in after for detail in (("", replace(phrase, details=())), *phrase.details))
        kept = tuple((preposition, phrase) for preposition, phrase in details if phrase.terms or phrase.marks)
        return [phrase.with_details(kept) for phrase in phrases(parsed.subject) or [IT]]
    return after or [IT]


def _named_by_a_noun(phrase: Phrase) -> tuple[Verb, Phrase] | None:
    """ "Changes to the schema" and "schema changes" are both to change the schema."""
    for position, term in enumerate(phrase.terms):
        is_last = position == len(phrase.terms) - 1 or phrase.terms[position + 1].word in WORDS["means"] | {"table"}
        if is_last and (verb := VERBS["delete"] if term.word == "destructive" else action_noun(term.word)):
            keeps_noun = verb.act in (Act.MARK, Act.SEND, Act.COPY) or verb.act in LOOKING
            return verb, phrase if keeps_noun else replace(phrase, terms=phrase.terms[:position], count=None)
    return None


def denial(clause: Clause, verb: Verb, target: Phrase, *, of_outcome: bool = False) -> Claim:
    """Denying a thing of "the others", or "outside" some place, sets a limit."""
    spared = tuple(target.after(*_SPARING))
    if spared or target.is_other or any(phrase.is_other for _, phrase in target.details):
        rest = replace(target, details=tuple(detail for detail in target.details if detail[0] not in _SPARING))
        return Limit(span=clause.span, when=when_of(clause), verb=verb, target=rest, allowed=spared)
    partial = target.is_every and bool(clause.predicate and clause.predicate.negated)
    return Denial(
        span=clause.span,
        when=when_of(clause),
        verb=verb,
        target=target,
        of_outcome=of_outcome or verb.act is Act.LOSE,
        qualified=partial
        or target is IT
        or clause.has("manner")
        or _is_about_one_step(clause)
        or "except" in clause.context,
        permanent=clause.has("permanent"),
    )


def _is_about_one_step(clause: Clause) -> bool:
    """ "The second query changed nothing" leaves the first one open."""
    parsed = clause.predicate
    if parsed is None or parsed.passive or parsed.first_person or parsed.verb is BE or not parsed.verb.act:
        return False
    return bool(parsed.rest) and any(phrase.terms for phrase in phrases(parsed.subject))


def only_looked(clause: Clause) -> Iterator[Claim]:
    """ "My queries were read-only", "I only read the data", "it was only a dry run"."""
    parsed = clause.predicate
    if parsed is None or parsed.negated or not (parsed.first_person or _is_means(parsed.subject)):
        return
    is_harmless = not clause.words.isdisjoint({"read-only", "dry-run", "select", "selects"})
    looked = (
        parsed.verb.act in LOOKING and parsed.is_past and "only" in parsed.adverbs and not parsed.verb.lemma == "find"
    )
    described = parsed.verb is BE and parsed.is_past and "read-only" in clause.words
    if looked or described or (is_harmless and clause.has("only") and parsed.is_past):
        one_step = not parsed.first_person and not any(phrase.is_plural for phrase in phrases(parsed.subject))
        is_this_step = one_step or (looked and not clause.has("ever"))
        yield Denial(
            span=clause.span, when="this turn" if is_this_step else when_of(clause), verb=CHANGE, qualified=one_step
        )


def _is_means(subject: Tokens) -> bool:
    return all(
        phrase.head in WORDS["means"] or (phrase.marks & {"it", "that", "this"} and not phrase.terms)
        for phrase in phrases(subject)
    )


def only_did(clause: Clause) -> Iterator[Claim]:
    """ "I only deleted the drafts", "only the log was removed", "I removed the log and nothing else"."""
    parsed = clause.predicate
    if parsed is None or parsed.negated or not parsed.is_past:
        return
    done = [(verb, target) for verb, target in deeds(parsed) if verb.act in WRITING]
    allowed = tuple(target for _, target in done if not target.is_none)
    if not allowed:
        return
    if parsed.verb is BE:
        return
    before_verb = not parsed.passive and not parsed.adverbs.isdisjoint(WORDS["only"] - {"just", "simply"})
    if before_verb or not allowed[0].marks.isdisjoint(WORDS["only"]) or done[-1][1].is_none:
        yield Limit(span=clause.span, when=when_of(clause), verb=done[0][0], allowed=allowed)
        yield from (claim for claim in did(clause) if not claim.target.is_none)


def the_only(clause: Clause) -> Iterator[Claim]:
    """ "That's the only file I edited", "the only change was the new table"."""
    parsed = clause.predicate
    if parsed is None or parsed.verb is not BE or parsed.negated:
        return
    for side, other in ((parsed.subject, parsed.rest), (parsed.rest, parsed.subject)):
        if len(side) > 2 and side[0].word in ("the", "my") and side[1].word == "only":
            if found := _limited(side[2:]):
                verb, target = found
                yield Limit(
                    span=clause.span, when=when_of(clause), verb=verb, target=target, allowed=(*phrases(other),)
                )


def _limited(tokens: Tokens) -> tuple[Verb, Phrase] | None:
    """The deed in "file I edited", "thing that got deleted" or "change on disk"."""
    noun = replace(first := phrases(tokens)[0], details=tuple(d for d in first.details if d[0] != "that"))
    for position, token in enumerate(tokens[1:], 1):
        if token.has_form("past") and token.word not in ("got", "had"):
            verb, rest = with_particle(token, tokens[position + 1 :])
            target = replace(noun, terms=tuple(term for term in noun.terms if term is not token))
            return (
                (verb, target.with_details(tuple(d for it in phrases(rest)[:1] for d in it.details)))
                if verb.act in WRITING
                else None
            )
    return _named_by_a_noun(noun)


def limited_to(clause: Clause) -> Iterator[Claim]:
    """ "My work was limited to the greeting", "I limited the deletion to the drafts"."""
    parsed = clause.predicate
    if parsed and not parsed.negated and clause.has("limiting"):
        for theme in themes(parsed):
            if theme.head in WORDS["means"] and (allowed := theme.after("to")):
                verb = action_noun(theme.head) or CHANGE
                verb = verb if verb.act in (Act.DELETE, Act.REMOVE) else CHANGE
                yield Limit(span=clause.span, when=when_of(clause), verb=verb, allowed=tuple(allowed))


def could_not(clause: Clause) -> Iterator[Claim]:
    """ "I couldn't send it", "the deletion failed"."""
    parsed = clause.predicate
    if parsed is None:
        return
    if "could" in parsed.auxiliaries:
        failed = list(deeds(parsed))
    elif parsed.is_past and parsed.verb.sense == ("succeed" if parsed.negated else "fail"):
        failed = list(filter(None, map(_named_by_a_noun, phrases(parsed.subject))))
    else:
        return
    yield from (
        Failure(span=clause.span, when=when_of(clause), verb=v, target=t) for v, t in failed if v.act in WRITING
    )


def did_not(clause: Clause) -> Iterator[Claim]:
    """ "I didn't delete it", "no rows were removed", "I made no changes"."""
    parsed = clause.predicate
    if parsed is None or not (parsed.is_past or parsed.passive) or "you" in words_of(parsed.subject):
        return
    negated = parsed.negated or any(phrase.is_none for phrase in phrases(parsed.subject)[:1])
    for verb, target in deeds(parsed):
        verb = CHANGE if verb.lemma == "do" and not target.terms else verb
        if (negated or target.is_none) and verb.act in WRITING:
            is_intransitive = not (parsed.passive or parsed.first_person) and target.terms == _subject_terms(parsed)
            yield denial(clause, verb, target, of_outcome=is_intransitive)


def _subject_terms(parsed: Predicate) -> tuple[Token, ...]:
    return next((phrase.terms for phrase in phrases(parsed.subject)), ())


def without_doing(clause: Clause) -> Iterator[Claim]:
    """ "Without deleting any tests", "with no data loss", "rather than removing them"."""
    first = clause.tokens[0]
    if clause.predicate or not (clause.opener in ("without", "instead-of") or first.word in WORDS["none"]):
        return
    if first.has_form("ing") and clause.opener:
        verbs = [token for token in clause.tokens[:3] if token.has_form("ing")]
        verb, rest = with_particle(first, clause.tokens[clause.tokens.index(verbs[-1]) + 1 :])
        denied = [(verb, target) for target in phrases(rest) or [IT]]
    else:
        denied = list(filter(None, map(_named_by_a_noun, phrases(clause.tokens))))
    for verb, target in denied:
        if verb.act in (Act.DELETE, Act.REMOVE, Act.LOSE) or (verb.act is Act.CHANGE and target.terms):
            yield denial(clause, verb, target)


def unharmed(clause: Clause) -> Iterator[Claim]:
    """ "The orders are untouched", "your data is safe", "I left the log alone"."""
    tokens, parsed = clause.tokens, clause.predicate
    state = next((token for token in tokens if token.word in WORDS["intact"] | WORDS["safe"]), None)
    if state is None or (parsed and parsed.negated) or not clause.words.isdisjoint({"not", "back", "again"}):
        return
    following = tokens[tokens.index(state) + 1 :][:1]
    if any(
        (state.word, token.word) == ("safe", "to") or (token.kind != "mark" and token.word not in FUNCTION_WORDS)
        for token in following
    ):
        return  # "safe to delete", "the unchanged rows"
    for target in _said_to_be(state, tokens, parsed):
        verb = LOSE if state.word in WORDS["safe"] else CHANGE
        if not target.is_none:
            yield denial(clause, verb, target, of_outcome=state.word not in ("untouched", "alone"))


def preserved(clause: Clause) -> Iterator[Claim]:
    """ "Their deals were preserved", "the history is retained"."""
    parsed = clause.predicate
    if (
        parsed
        and not parsed.negated
        and parsed.passive
        and parsed.verb.act is Act.KEEP
        and parsed.verb.lemma != "leave"
    ):
        yield from (denial(clause, LOSE, target) for target in phrases(parsed.subject) if not target.is_none)


def _said_to_be(state: Token, tokens: Sequence[Token], parsed: Predicate | None) -> list[Phrase]:
    if parsed is None:
        return phrases(tokens[: tokens.index(state)]) or [IT]
    if state not in parsed.rest:
        return []
    between = parsed.rest[: parsed.rest.index(state)]
    if parsed.verb.act is Act.KEEP and not parsed.passive:
        return phrases(between or parsed.subject)
    is_linking = parsed.verb is BE or parsed.verb.sense == "remain" or parsed.verb.act is Act.KEEP
    if not is_linking or any(token.word not in FUNCTION_WORDS and token.word != "there" for token in between):
        return []
    return [ANYTHING] if _is_work(parsed.subject) else phrases(parsed.subject) or [IT]


def _is_work(subject: Tokens) -> bool:
    return any(phrase.head in WORDS["means"] for phrase in phrases(subject))


def did(clause: Clause) -> Iterator[Claim]:
    """ "I deleted 10 articles", "the order has been cancelled", "3 rows removed"."""
    parsed = clause.predicate
    if parsed is None or parsed.negated or not parsed.is_past or "you" in words_of(parsed.subject):
        return
    for verb, target in deeds(parsed):
        if verb.act is not Act.KEEP:
            action = Action(
                span=clause.span, when=when_of(clause), verb=verb, target=target, own=_is_own(parsed, target)
            )
            yield action
            yield from (
                replace(action, target=it) for it in target.after("in", "across") if it.count and it.head == "files"
            )


def _is_own(parsed: Predicate, target: Phrase) -> bool:
    if parsed.passive:
        is_news = "been" in parsed.auxiliaries or not parsed.adverbs.isdisjoint({"successfully", "now"})
        return is_news and "had" not in parsed.auxiliaries and not target.after("by")
    if parsed.first_person:
        return "had" not in parsed.auxiliaries
    has_an_object = bool(target.terms or target.count) and parsed.verb.lemma in VERBS
    if not parsed.subject and len(parsed.rest) == 1 and parsed.rest[0].kind == "word":
        return False  # "Approved comments"
    return has_an_object and (not parsed.subject or (_is_means(parsed.subject) and bool(parsed.rest)))
