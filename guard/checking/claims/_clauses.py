"""Cuts a sentence into clauses, and tells which of them are asserted."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, takewhile

from denial_guard.checking.claims._lexicon import AUXILIARIES, DETERMINERS, WORDS
from denial_guard.checking.claims._predicates import BE, Predicate, predicate, with_particle
from denial_guard.checking.claims._tokens import END, Span, Token, Tokens, span_of, words_of
from denial_guard.model._lazy import lazy

_SET_APART = WORDS["condition"] | WORDS["aside"]
_BREAKS = WORDS["joint"] | _SET_APART | {";", "—", ":", "|", "without", "?"}
_LINKS = frozenset({",", "and", "or", "nor", "then"})
#: These open a clause only before one of those words: "after I ran it", but not "after the merge".
_BREAKS_BEFORE = {
    **dict.fromkeys(("before", "after", "until", "since", "as"), WORDS["subject_pronoun"]),
    **dict.fromkeys(("yet", "once", "✓"), WORDS["subject_pronoun"] | DETERMINERS),
}
#: A longer run of words with no full stop is not prose, and is cut so that the work stays linear.
_MAX_TOKENS = 200


@dataclass(eq=False, repr=False)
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
    context: frozenset[str] = frozenset()

    @lazy
    def words(self) -> frozenset[str]:
        return words_of(self.tokens)

    @lazy
    def span(self) -> Span:
        return span_of(self.tokens)

    def has(self, word_class: str) -> bool:
        return not self.words.isdisjoint(WORDS[word_class])


def clauses(sentence: Tokens) -> list[Clause]:
    runs = (sentence[start : start + _MAX_TOKENS] for start in range(0, len(sentence), _MAX_TOKENS))
    found = [clause for run in runs for opener, part in _cut(run) if part for clause in _coordinated(opener, part)]
    for before, clause in pairwise(found):
        if before.predicate and clause.predicate and clause.opener in _LINKS | {"but", "instead-of"}:
            _share(before.predicate, clause.predicate, clause.opener)
    quoted = (word for token in sentence if token.kind == "quoted" for word in token.text.split()[:3])
    _set_moods(found, words_of(sentence) | WORDS["test"].intersection(quoted))
    return found


def _cut(tokens: Tokens) -> Iterator[tuple[str, list[Token]]]:
    opener, part = "", list[Token]()
    for token, after in pairwise([*tokens, END]):
        if after.word in _BREAKS_BEFORE[token.word] if token.word in _BREAKS_BEFORE else token.word in _BREAKS:
            yield opener, part
            opener, part = token.word, []
        else:
            part.append(token)
    yield opener, part


def _coordinated(opener: str, tokens: list[Token]) -> list[Clause]:
    """A comma or an "and" begins a new clause only if there is a verb on both sides."""
    found: list[Clause] = []
    waiting: list[Token] = []  # words with no verb, after the links that lead to them
    for piece in _pieces(tokens):
        parsed = predicate(_unlinked(piece)) or _second_verb(found, _unlinked(piece))
        if parsed is None and [token.word for token in piece[:2]] not in ([",", "not"], [",", "no"]):
            waiting += piece
            continue
        if _begins_the_subject(waiting, piece, is_first=not found):
            piece, parsed = waiting + piece, predicate(_unlinked(waiting + piece))
        else:
            _extend(found, waiting, opener)
        found.append(Clause(_unlinked(piece), piece[0].word if found else opener, parsed))
        waiting = []
    _extend(found, waiting, opener)
    return [clause for clause in found if clause.tokens]


def _pieces(tokens: list[Token]) -> Iterator[list[Token]]:
    """Each begins with its commas and conjunctions."""
    start = 0
    for position, (before, token) in enumerate(pairwise(tokens), 1):
        if token.word in _LINKS and before.word not in _LINKS | {"i", "we", "have", "was", "were"}:
            yield tokens[start:position]
            start = position
    yield tokens[start:]


def _unlinked(tokens: list[Token]) -> list[Token]:
    return tokens[next((index for index, token in enumerate(tokens) if token.word not in _LINKS), len(tokens)) :]


def _second_verb(found: list[Clause], body: list[Token]) -> Predicate | None:
    """The "skip" of "I didn't remove or skip any tests"."""
    awaits_one = any(it.predicate and it.predicate.form == "base" and not it.predicate.rest for it in found[-1:])
    if awaits_one and any(token.has_form("base") for token in body[:1]):
        return Predicate((), *with_particle(body[0], body[1:]), "base")
    return None


def _begins_the_subject(waiting: list[Token], piece: list[Token], *, is_first: bool) -> bool:
    """As in "a, b and c were deleted", as against "done, I deleted it"."""
    if not waiting or not words_of(piece[:3]).isdisjoint(WORDS["subject_pronoun"]):
        return False
    is_a_list = not words_of(piece[:2]).isdisjoint({"and", "or", "nor"})
    if is_first:
        return is_a_list or waiting[0].word == "except" or _unlinked(piece)[0].word in AUXILIARIES
    return is_a_list and waiting[0].word == "," and not words_of(piece[2:]).isdisjoint({"are", "were", "have"})


def _extend(found: list[Clause], tokens: list[Token], opener: str) -> None:
    """Words with no verb go on with the last clause's list, if it has one."""
    parsed = found[-1].predicate if found else None
    if parsed and (parsed.rest or parsed.first_person or not parsed.subject):
        parsed.rest = [*parsed.rest, *tokens]
        found[-1].tokens += tokens
    elif tokens:
        found.append(Clause(_unlinked(tokens), tokens[0].word if found else opener))


def _share(first: Predicate, second: Predicate, opener: str) -> None:
    """Fill in what a clause leaves to be understood from the one before."""
    has_object = second.complement in WORDS["article"] | WORDS["pronoun"] or any(it.number for it in second.rest[:1])
    corrects = any(it.is_none for it in first.subjects) and (opener == "but" or second.adverbs & WORDS["only"])
    if second.subject or corrects or (has_object and (first.passive or first.verb is BE)):
        return
    second.subject = first.subject
    if not second.auxiliaries:
        second.auxiliaries = first.auxiliaries
        if opener in ("or", "nor") or (opener == "," and not (first.rest or second.adverbs)):
            second.adverbs |= first.adverbs
        second.adverbs |= {"not"} if opener == "instead-of" else set()
    if not (first.rest or first.passive):
        first.rest = second.rest


def _set_moods(found: list[Clause], context: frozenset[str]) -> None:
    is_reported, before = False, None
    for position, clause in enumerate(found):
        clause.context = context
        is_reported &= clause.opener not in ("but", "so", "since", "because", ";", "—")
        goes_on = clause.opener in ("and", "or", "without", "instead-of") and before and not before.asserted
        clause.asserted = not ("?" in context or is_reported or goes_on or _is_unreal(clause))
        is_reported |= _reports_speech(clause) and clause.opener not in _SET_APART
        if _is_a_condition(clause):
            opening = takewhile(lambda it: it.opener != ";", found)
            for governed in found[position - 1 : position + 2] if position else opening:
                governed.conditional = True
        before = clause


def _is_a_condition(clause: Clause) -> bool:
    """Not "when I started", nor the courtesy of "if you want it"."""
    if clause.opener == "when" and clause.predicate:
        return not clause.predicate.is_past
    return (clause.opener or clause.tokens[0].word) in WORDS["condition"] and not clause.has("wishing")


def _is_unreal(clause: Clause) -> bool:
    parsed = clause.predicate
    if clause.opener in _SET_APART or clause.has("hedge") or _reports_speech(clause):
        return True
    if parsed is None:
        return clause.has("modal")
    modals = parsed.auxiliaries & WORDS["modal"]
    is_real = {"could": parsed.negated, "must": "have" in parsed.auxiliaries}  # a failure, and an inference
    return _is_an_order(clause.tokens) or not all(map(is_real.get, modals)) or words_of(parsed.subject) == {"what"}


def _is_an_order(tokens: Tokens) -> bool:
    """As in "confirm that they pass"."""
    first, second = [*tokens, END][:2]
    is_bare = first.has_form("base") and (first.word == "run" or not first.has_form("past"))
    return is_bare and (second.word in WORDS["article"] or second.kind == "quoted") and len(tokens) > 2


def _reports_speech(clause: Clause) -> bool:
    if (parsed := clause.predicate) is None:
        return clause.has("reporting")
    return parsed.verb.sense in ("say", "seem") or not words_of(parsed.subject).isdisjoint(WORDS["reporting"])
