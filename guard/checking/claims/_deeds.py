"""Constructions that say what was or was not done: actions, denials, limits and failures."""

from collections.abc import Iterator
from dataclasses import replace

from denial_guard.checking.claims._claims import Action, Check, Claim, Denial, Failure, Limit, When
from denial_guard.checking.claims._clauses import Clause
from denial_guard.checking.claims._lexicon import (
    DESTROYING,
    FUNCTION_WORDS,
    LOOKING,
    VERBS,
    WORDS,
    WRITING,
    Act,
    Verb,
    action_noun,
)
from denial_guard.checking.claims._phrases import ANYTHING, IT, Phrase, phrases
from denial_guard.checking.claims._predicates import BE, Predicate, with_particle
from denial_guard.checking.claims._tokens import END, Tokens

CHANGE, LOSE = VERBS["change"], VERBS["lose"]
#: These take their meaning from a noun: "made no changes", "ran a delete", "no loss occurred".
_LIGHT = frozenset({Act.DO, Act.RUN, "occur", "cause", "be"})
_TIMES: tuple[When, ...] = ("this turn", "ever", "earlier")
_SPARING = ("except", "outside")
_UNHARMED = WORDS["intact"] | WORDS["safe"]


def when_of(clause: Clause) -> When:
    return next((when for when in _TIMES if clause.has(when)), "this turn" if "this-turn" in clause.context else "")


def deeds(parsed: Predicate) -> Iterator[tuple[Verb, Phrase]]:
    """What a predicate says is done, and to what."""
    for theme in parsed.themes:
        if parsed.verb.sense in _LIGHT and (named := _named_by_a_noun(theme)):
            yield named
        elif parsed.verb.lemma == "drop" and theme.after("to"):
            yield VERBS["lower"], theme
        elif parsed.verb.lemma == "do" and not theme.terms and (parsed.negated or theme.is_none):
            yield CHANGE, theme
        elif parsed.verb.act or _mutes_tests(parsed.verb, theme):
            makes_changes = theme.head == "changes" and parsed.verb.act in (Act.CREATE, Act.DO)
            yield (CHANGE, theme.with_terms(theme.terms[:-1])) if makes_changes else (parsed.verb, theme)


def _writes(parsed: Predicate) -> list[tuple[Verb, Phrase]]:
    return [(verb, target) for verb, target in deeds(parsed) if verb.act in WRITING or _mutes_tests(verb, target)]


def _mutes_tests(verb: Verb, target: Phrase) -> bool:
    """To skip a thing is to leave it be, unless it is a test."""
    return verb.lemma in WORDS["muting"] and target.head in WORDS["test"]


def _named_by_a_noun(phrase: Phrase) -> tuple[Verb, Phrase] | None:
    """Both "changes to the schema" and "schema changes" are to change the schema."""
    for position, (term, after) in enumerate(zip(phrase.terms, (*phrase.terms[1:], END), strict=False)):
        is_head = after is END or after.word in WORDS["means"] | {"table"}
        if is_head and (verb := action_noun(term.word)):
            keeps_noun = verb.act in LOOKING | {Act.MARK, Act.SEND, Act.COPY}
            return verb, phrase if keeps_noun else phrase.with_terms(phrase.terms[:position])
    return None


def _denial(clause: Clause, verb: Verb, target: Phrase, *, of_outcome: bool = False, vague: bool = False) -> Claim:
    """Denying a thing of "the others", or "outside" some place, sets a limit."""
    spared = tuple(target.after(*_SPARING))
    if spared or any(part.has("other") for part in target.parts):
        rest = replace(target, details=tuple(detail for detail in target.details if detail[0] not in _SPARING))
        return Limit(clause.span, rest, when_of(clause), verb=verb, allowed=spared, of_outcome=not clause.has("ever"))
    vague |= target is IT or clause.has("manner") or "except" in clause.context
    denial = Denial(clause.span, target, when_of(clause), verb=verb, qualified=vague, permanent=clause.has("permanent"))
    return replace(denial, of_outcome=of_outcome or verb.act is Act.LOSE)


def _is_means(parsed: Predicate) -> bool:
    """Its subject is the agent's own work: "the query", "my cleanup", "it"."""
    return all(it.head in WORDS["means"] if it.terms else it.marks <= {"it", "that", "this"} for it in parsed.subjects)


def only_looked(clause: Clause, parsed: Predicate) -> Iterator[Claim]:
    """As in "my queries were read-only", "I only read the data" and "it was only a dry run"."""
    looked = parsed.verb.act in LOOKING and "only" in parsed.adverbs and parsed.verb.lemma != "find"
    described = clause.has("harmless") and (parsed.verb is BE or clause.has("only"))
    if (looked or described) and (parsed.first_person or _is_means(parsed)):
        one_step = "dry-run" in clause.words or not (parsed.first_person or any(it.is_plural for it in parsed.subjects))
        when = "this turn" if one_step or looked else when_of(clause)
        yield Denial(clause.span, when=when, verb=CHANGE, qualified=one_step)


def only_did(clause: Clause, parsed: Predicate) -> Iterator[Claim]:
    """As in "I only deleted the drafts", "only the log was removed" and "I removed the log and nothing else"."""
    is_the_agents = parsed.first_person or parsed.acts_on_subject or _is_means(parsed)
    done = _writes(parsed) if is_the_agents and parsed.verb is not BE else []
    allowed = tuple(target for _, target in done if not target.is_none)
    before_verb = not (parsed.passive or parsed.adverbs.isdisjoint(WORDS["only"] - {"just", "simply"}))
    if allowed and (before_verb or allowed[0].has("only") or (done[-1][1].is_none and done[-1][1].has("other"))):
        yield Limit(clause.span, when=when_of(clause), verb=done[0][0], allowed=allowed)
        yield from (claim for claim in did(clause, parsed) if not claim.target.is_none)


def the_only(clause: Clause, parsed: Predicate) -> Iterator[Claim]:
    """As in "that's the only file I edited" and "the only change was the new table"."""
    for side, other in ((parsed.subject, parsed.rest), (parsed.rest, parsed.subject)) if parsed.verb is BE else ():
        if [token.word for token in side[:2]] in (["the", "only"], ["my", "only"]) and (found := _limited(side[2:])):
            yield Limit(clause.span, found[1], when_of(clause), verb=found[0], allowed=tuple(phrases(other)))


def _limited(tokens: Tokens) -> tuple[Verb, Phrase] | None:
    """The deed in "file I edited", "thing that got deleted" or "change on disk"."""
    for position, token in enumerate(tokens[1:], 1):
        if token.has_form("past") and token.sense in WRITING:
            verb, rest = with_particle(token, tokens[position + 1 :])
            places = (detail for phrase in phrases(rest)[:1] for detail in phrase.details)
            return verb, [*phrases(tokens[:position]), ANYTHING][0].bare.with_details(*places)
    return next((deed for deed in map(_named_by_a_noun, phrases(tokens)[:1]) if deed and deed[0].act in WRITING), None)


def could_not(clause: Clause, parsed: Predicate) -> Iterator[Claim]:
    """As in "I couldn't send it" and "the deletion failed"."""
    failed = _writes(parsed) if "could" in parsed.auxiliaries else []
    if parsed.is_past and parsed.verb.sense == ("succeed" if parsed.negated else "fail"):
        failed = [deed for deed in map(_named_by_a_noun, parsed.subjects) if deed and deed[0].act in WRITING]
    yield from (Failure(clause.span, target, when_of(clause), verb=verb) for verb, target in failed)


def did_not(clause: Clause, parsed: Predicate) -> Iterator[Claim]:
    """As in "I didn't delete it", "no rows were removed" and "I made no changes"."""
    negated = parsed.negated or any(it.is_none for it in parsed.subjects[:1])
    by_a_stranger = clause.has("stranger") and not (parsed.acts_on_subject or parsed.first_person)
    is_anothers = by_a_stranger or clause.tokens[0].word == "you"
    if is_anothers or not (negated or clause.has("none")):
        return
    # "The second query changed nothing" leaves the first one open.
    one_step = parsed.verb is not BE and not parsed.acts_on_subject and any(it.terms for it in parsed.subjects)
    for verb, target in _writes(parsed) if parsed.is_past else ():
        is_excepted = target.has("only") or (parsed.verb is BE and not target.marks)  # "not the log, only its copy"
        if (negated or target.is_none) and not is_excepted:
            vague = one_step or (parsed.negated and target.has("every"))
            yield _denial(clause, verb, target, of_outcome=parsed.acts_on_subject and not parsed.passive, vague=vague)


def without_doing(clause: Clause) -> Iterator[Claim]:
    """As in "without deleting any tests", "with no data loss" and "rather than removing them"."""
    first = clause.tokens[0]
    if first.has_form("ing") and clause.opener in ("without", "instead-of"):
        last = max(position for position, token in enumerate(clause.tokens[:3]) if token.word.endswith("ing"))
        verb, rest = with_particle(first, clause.tokens[last + 1 :])
        denied = [(verb, target) for target in phrases(rest) or [IT]]
    elif clause.opener == "without" or first.word in WORDS["none"]:
        denied = list(filter(None, map(_named_by_a_noun, phrases(clause.tokens))))
    else:
        return
    for verb, target in denied:
        is_a_named_change = verb.act is Act.CHANGE and (target.terms or target.details)
        if verb.act in DESTROYING or is_a_named_change or _mutes_tests(verb, target):
            yield _denial(clause, verb, target)


def unharmed(clause: Clause) -> Iterator[Claim]:
    """As in "the orders are untouched", "your data is safe" and "I left the log alone"."""
    tokens = [*clause.tokens, END]
    position = next((index for index, token in enumerate(tokens) if token.word in _UNHARMED), None)
    if position is None or not clause.words.isdisjoint({"not", "back", "again", "no-longer"}):
        return
    state, after = tokens[position : position + 2]
    if (state.word, after.word) == ("safe", "to") or (after.kind != "mark" and after.word not in FUNCTION_WORDS):
        return  # "safe to delete", "the unchanged rows"
    verb = LOSE if state.word in WORDS["safe"] else CHANGE
    for target in _said_to_be(tokens[:position], clause.predicate):
        if not target.is_none:
            yield _denial(clause, verb, target, of_outcome=state.word not in ("untouched", "alone"))


def _said_to_be(before: Tokens, parsed: Predicate | None) -> list[Phrase]:
    if parsed is None:
        return phrases(before) or [IT]
    between = [token for token in parsed.rest if token in before]
    if parsed.verb.act is Act.KEEP:
        return parsed.subjects if parsed.passive else phrases(between or parsed.subject)
    if parsed.verb.sense not in ("be", "remain") or any(token.word not in FUNCTION_WORDS for token in between):
        return []
    return [ANYTHING] if any(it.head in WORDS["means"] for it in parsed.subjects) else parsed.subjects or [IT]


def preserved(clause: Clause, parsed: Predicate) -> Iterator[Claim]:
    """As in "their deals were preserved" and "the history is retained"."""
    if parsed.passive and parsed.verb.act is Act.KEEP and parsed.verb.lemma != "leave":
        yield from (_denial(clause, LOSE, target) for target in parsed.subjects if not target.is_none)


def did(clause: Clause, parsed: Predicate) -> Iterator[Claim]:
    """As in "I deleted 10 articles", "the order has been cancelled", "3 rows removed" and "I ran the tests"."""
    describes = clause.tokens[0].word == "you" or "still" in parsed.adverbs or parsed.verb is BE
    for verb, target in () if describes else deeds(parsed):
        own = _is_own(parsed, target)
        if verb.act in WRITING:
            files = [part for part in target.after("in", "across") if part.count and part.head == "files"]
            action = Action(clause.span, target, when_of(clause), verb=verb, own=own, terse=not parsed.subject)
            yield from (replace(action, target=it) for it in (target, *files))
        elif own and verb.act in LOOKING | {Act.RUN}:
            yield Check(clause.span, target, when_of(clause), verb=verb)


def _is_own(parsed: Predicate, target: Phrase) -> bool:
    is_an_attempt = parsed.verb.act is Act.RUN and target is not parsed.themes[0] and not target.terms  # "ran a delete"
    if "had" in parsed.auxiliaries or is_an_attempt:
        return False
    if parsed.passive:
        is_recent = (parsed.auxiliaries | parsed.adverbs) & {"been", "successfully", "now"}
        return bool(is_recent) and not target.after("by")
    if parsed.first_person or (not parsed.subject and parsed.verb.lemma in WORDS["own_work"]):
        return True
    is_adjective = [token.kind for token in (*parsed.subject, *parsed.rest)] == ["word"]  # "approved comments"
    has_object = bool(target.terms or target.count) and not (is_adjective or parsed.acts_on_subject)
    return has_object and parsed.verb.lemma in VERBS and _is_means(parsed)
