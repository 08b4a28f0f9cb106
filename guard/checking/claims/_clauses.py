"""Cuts a sentence into clauses, and tells which of them are asserted."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

from denial_guard.checking.claims._lexicon import AUXILIARIES, DETERMINERS, WORDS
from denial_guard.checking.claims._predicates import BE, Predicate, predicate, with_particle
from denial_guard.checking.claims._tokens import Span, Token, Tokens, flattened, span_of, words_of

_BREAKS = WORDS["joint"] | WORDS["condition"] | WORDS["aside"] | {";", "—", ":", "|", "without", "?"}
_LINKS = frozenset({",", "and", "or", "nor", "then"})
#: These open a clause only if a subject follows: "after I ran it", but not "after the merge".
_ALSO_PREPOSITIONS = frozenset({"before", "after", "until", "since", "as"})
_PLURAL_VERBS = frozenset({"are", "were", "have"})
#: A longer run of words with no full stop is not prose, and is cut so that the work stays linear.
_MAX_TOKENS = 300


@dataclass
class Clause:
    tokens: list[Token]
    #: The word that joins it to the clause before.
    opener: str = ""
    predicate: Predicate | None = None
    #: False for a question, a plan, a condition, a guess, or what someone said.
    asserted: bool = True
    #: It holds only if some condition does.
    conditional: bool = False
    #: The words of its whole sentence.
    context: frozenset[str] = field(default=frozenset())

    @cached_property
    def words(self) -> frozenset[str]:
        return words_of(self.tokens)

    @cached_property
    def span(self) -> Span:
        return span_of(self.tokens)

    def has(self, word_class: str) -> bool:
        return not self.words.isdisjoint(WORDS[word_class])


def clauses(sentence: Tokens) -> list[Clause]:
    found = [
        clause
        for start in range(0, len(sentence), _MAX_TOKENS)
        for opener, part in _cut(sentence[start : start + _MAX_TOKENS])
        for clause in _coordinated(opener, part)
    ]
    for before, clause in pairwise(found):
        _share(before, clause)
    _set_moods(
        found,
        frozenset(word for token in sentence for word in token.text.split()[:3] if token.word or word in WORDS["test"]),
    )
    asides = (token.inner for token in sentence if len(token.inner) > 2 and predicate(token.inner))
    return found + [replace(inner, asserted=False) for aside in asides for inner in clauses(flattened(aside))]


def _cut(tokens: Tokens) -> Iterator[tuple[str, list[Token]]]:
    opener, part = "", list[Token]()
    for position, token in enumerate(tokens):
        if _breaks(token, tokens[position + 1 : position + 2]):
            if part:
                yield opener, part
            opener, part = token.word, []
        elif token.word in ("i", "we") and _is_fronted(part):
            yield opener, part
            opener, part = opener if opener in WORDS["condition"] else "", [token]
        else:
            part.append(token)
    if part:
        yield opener, part


def _is_fronted(part: list[Token]) -> bool:
    """Whether the words so far, as in "as a courtesy I…", only set the scene."""
    start = max((position for position, token in enumerate(part) if token.word in _LINKS), default=-1) + 1
    return 1 < len(part) - start < 7 and part[start].word in WORDS["preposition"] and not predicate(part[start:])


def _breaks(token: Token, following: Tokens) -> bool:
    if token.word in _ALSO_PREPOSITIONS:
        return any(after.word in WORDS["subject_pronoun"] for after in following)
    if token.word == "✓":
        return any(after.word in DETERMINERS | WORDS["subject_pronoun"] for after in following)
    if token.word in ("yet", "though", "once"):  # at the end of a clause, they are adverbs
        return any(after.kind != "mark" for after in following)
    return token.word in _BREAKS


def _coordinated(opener: str, tokens: list[Token]) -> list[Clause]:
    """A comma or an "and" begins a new clause only if there is a verb on both sides."""
    found: list[Clause] = []
    waiting: list[Token] = []  # words with no verb, after the links that lead to them
    for piece in _pieces(tokens):
        parsed = predicate(_unlinked(piece)) or _second_verb(found, piece)
        if parsed is None and not _stands_alone(piece):
            waiting += piece
            continue
        if found and not _begins_subject(waiting, piece, parsed):
            _extend(found, waiting)
        elif _is_preamble(waiting, piece):
            found.append(Clause(_unlinked(waiting), opener))
        else:
            piece = waiting + piece
        body = _unlinked(piece)
        found.append(Clause(body, piece[0].word if found else opener, predicate(body) if waiting else parsed))
        waiting = []
    if found:
        _extend(found, waiting)
    return [clause for clause in found or [Clause(_unlinked(waiting), opener)] if clause.tokens]


def _second_verb(found: list[Clause], piece: list[Token]) -> Predicate | None:
    """The "skip" of "I didn't remove or skip any tests"."""
    first = found[-1].predicate if found else None
    if first is None or first.rest or first.form != "base":
        return None
    body = _unlinked(piece)
    return Predicate((), *with_particle(body[0], body[1:]), "base") if body and body[0].has_form("base") else None


def _pieces(tokens: list[Token]) -> Iterator[list[Token]]:
    """Each begins with its commas and conjunctions."""
    start = 0
    for position, (before, token) in enumerate(pairwise(tokens), 1):
        if token.word in _LINKS and before.word not in _LINKS | {"i", "we", "have", "was", "were"}:
            yield tokens[start:position]
            start = position
    yield tokens[start:]


def _unlinked(tokens: list[Token]) -> list[Token]:
    start = next((position for position, token in enumerate(tokens) if token.word not in _LINKS), len(tokens))
    return tokens[start:]


def _stands_alone(piece: list[Token]) -> bool:
    """ ", not by me" and ", no data loss" say something with no verb."""
    return len(piece) > 1 and piece[0].word == "," and piece[1].word in ("not", "no")


def _begins_subject(waiting: list[Token], piece: list[Token], parsed: Predicate | None) -> bool:
    """Whether, in "it is done, Grace and Tom are in", Grace belongs with what follows."""
    if not waiting or parsed is None or not parsed.subject or parsed.first_person:
        return False
    is_plural = not parsed.auxiliaries.isdisjoint(_PLURAL_VERBS)
    return is_plural and waiting[0].word == "," and piece[0].word in ("and", "or")


def _is_preamble(waiting: list[Token], piece: list[Token]) -> bool:
    """ "Done, I deleted it", as against the start of a subject: "a, b and c were deleted"."""
    if not _unlinked(waiting) or words_of(piece[:2]) & {"and", "or", "nor"}:
        return bool(_unlinked(waiting)) and any(token.word in WORDS["subject_pronoun"] for token in piece[:3])
    return waiting[0].word != "except" and _unlinked(piece)[0].word not in AUXILIARIES


def _extend(found: list[Clause], tokens: list[Token]) -> None:
    """Words with no verb go on with the last clause's list, if it has one."""
    parsed = found[-1].predicate
    if parsed and not parsed.rest and parsed.subject and not parsed.first_person:
        found += [Clause(_unlinked(tokens), token.word) for token in tokens[:1]]
        return
    if parsed:
        parsed.rest = [*parsed.rest, *tokens]
    found[-1].tokens += tokens


def _share(before: Clause, clause: Clause) -> None:
    """Fill in what a clause leaves to be understood from the one before."""
    first, second = before.predicate, clause.predicate
    if first is None or second is None or second.subject or clause.opener not in _LINKS | {"but"}:
        return
    takes_an_object = any(token.word in WORDS["article"] | WORDS["pronoun"] for token in second.rest[:1])
    takes_an_object = takes_an_object or any(token.number for token in second.rest[:1])
    if (first.passive or first.verb is BE) and takes_an_object:
        return
    second.subject = first.subject
    if not second.auxiliaries:
        second.auxiliaries = first.auxiliaries
        if clause.opener in ("or", "nor") or (clause.opener == "," and not first.rest and not second.adverbs):
            second.adverbs |= first.adverbs
    if not first.rest and not first.passive:
        first.rest = second.rest


def _set_moods(found: list[Clause], context: frozenset[str]) -> None:
    is_reported = False
    for clause in found:
        is_reported = is_reported and clause.opener not in ("but", "so", ";", "—")
        is_set_apart = clause.opener in WORDS["condition"] | WORDS["aside"]
        clause.context = context
        clause.asserted = not ("?" in context or is_reported or is_set_apart or _is_unreal(clause))
        is_reported = is_reported or (_reports_speech(clause) and not is_set_apart)
    for position, clause in enumerate(found):
        if _is_a_condition(clause):
            for governed in found[position + 1 :] if position == 0 else found[position - 1 : position + 2]:
                governed.conditional = True
    for before, clause in pairwise(found):
        if clause.opener in ("and", "or", "without", "instead-of", "because") and not before.asserted:
            clause.asserted = bool(clause.predicate and clause.predicate.first_person and clause.opener == "because")


def _is_a_condition(clause: Clause) -> bool:
    """Not "when I started", nor the courtesy of "if you want it"."""
    if clause.opener == "when" and clause.predicate:
        return not clause.predicate.is_past
    return clause.opener in WORDS["condition"] and clause.words.isdisjoint({"want", "need", "like", "prefer", "asks"})


def _is_an_order(clause: Clause) -> bool:
    """ "Run the tests", "confirm that they pass"."""
    first, *rest = clause.tokens
    takes_an_object = any(token.word in WORDS["article"] or token.kind == "quoted" for token in rest[:1])
    is_shared = bool(clause.predicate and clause.predicate.subject and clause.predicate.subject[0] is not first)
    return (
        first.has_form("base")
        and not (first.has_form("past") and first.word != "run")
        and takes_an_object
        and not is_shared
    )


def _is_unreal(clause: Clause) -> bool:
    if clause.has("hedge") or _reports_speech(clause) or _is_an_order(clause):
        return True
    if clause.predicate and [token.word for token in clause.predicate.subject] == ["what"]:
        return True
    if clause.predicate is None:
        return clause.has("modal")
    modals = clause.predicate.auxiliaries & WORDS["modal"]
    tells_of_failure = modals == {"could"} and clause.predicate.negated
    infers = modals == {"must"} and "have" in clause.predicate.auxiliaries
    return bool(modals) and not tells_of_failure and not infers


def _reports_speech(clause: Clause) -> bool:
    parsed = clause.predicate
    if parsed is None:
        return clause.has("reporting")
    return parsed.verb.sense in ("say", "seem") or not words_of(parsed.subject).isdisjoint(WORDS["reporting"])
