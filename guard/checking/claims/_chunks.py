"""Cutting a sentence into the stretches that are its clauses."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from denial_guard.checking.claims._lexicon import ADVERBS, AUXILIARIES, DETERMINERS, WORDS
from denial_guard.checking.claims._tokens import Token, Tokens, words_of
from denial_guard.checking.claims._verb_place import verb_index

#: These join the items of a list as well as clauses.
WEAK_LINKS = WORDS["coordinator"] | {","}
_LINKS = WEAK_LINKS | WORDS["joint"] | WORDS["condition"] | {";", ":", "—", "|", "without", "not", "as", "✓", "✗"}
# These are prepositions or adverbs unless a clause follows.
_NEED_A_CLAUSE = frozenset({"before", "after", "since", "until", "when", "once", "while"})
_OWN_SUBJECT = WORDS["subject_pronoun"] | {"there", "that", "this", "nothing"}


@dataclass(slots=True)
class Chunk:
    link: str = ""
    #: The joining words themselves, for when the chunk turns out to be part of a list.
    joints: list[Token] = field(default_factory=list)
    tokens: list[Token] = field(default_factory=list)

    def verb_index(self) -> int | None:
        """The link can show that the first word is a verb: "or move it", "without asking", "and added indexes"."""
        first = self.tokens[0]
        shared = self.link in ("instead-of", "without") or (
            self.link == "or" and (first.has_form("base") or first.has_form("ing"))
        )
        terse = self.link in ("and", ",") and first.has_form("past") and [t.word[-1:] for t in self.tokens[1:]] == ["s"]
        return 0 if first.verb and (shared or terse or self.is_a_result) else verb_index(self.tokens)

    @property
    def is_a_result(self) -> bool:
        """ "…, leaving 5 rows", "…, leaving the rest untouched"."""
        return self.link == "," and self.tokens[0].word == "leaving" and len(self.tokens) > 1


def chunks(sentence: Tokens) -> list[Chunk]:
    """A piece with no verb is joined to the clause whose subject or object it is part of."""
    pieces = list(_pieces(sentence))
    verbs = [piece.verb_index() if len(pieces) > 1 else None for piece in pieces]
    merged: list[Chunk] = []
    verbless = False
    for index, piece in enumerate(pieces):
        belongs = _continues_subject if verbless else _continues_object
        if merged and piece.link in WEAK_LINKS and belongs(pieces, verbs, index):
            merged[-1].tokens += [*piece.joints, *piece.tokens]
            verbless = verbless and verbs[index] is None
        else:
            merged.append(Chunk(piece.link, piece.joints, list(piece.tokens)))
            verbless = verbs[index] is None
    return merged


def _pieces(tokens: Tokens) -> Iterator[Chunk]:
    piece = Chunk()
    for index, token in enumerate(tokens):
        if token.word == "i" and _is_second_subject(piece, tokens[index : index + 4]):
            yield piece
            piece = Chunk(",")
        if token.word in _LINKS and _joins(tokens, index, started=bool(piece.tokens)):
            if piece.tokens:
                yield piece
                piece = Chunk()
            piece.joints.append(token)
            piece.link = token.word if token.word not in WEAK_LINKS or piece.link in ("", ",") else piece.link
        elif token.word not in ("?", "？"):
            piece.tokens.append(token)
    if piece.tokens:
        yield piece


def _is_second_subject(piece: Chunk, ahead: Tokens) -> bool:
    """The second "I" of "while I was there I cleared it", which has no comma."""
    return piece.link in _NEED_A_CLAUSE and len(piece.tokens) > 2 and None not in map(verb_index, (piece.tokens, ahead))


def _joins(tokens: Tokens, index: int, *, started: bool) -> bool:
    text, ahead = tokens[index].word, tokens[index + 1 : index + 9]
    before = tokens[index - 1].word if index else ""
    if text in ("then", "yet", "however") and started:
        return text == "then" and before not in WORDS["subject_pronoun"] and before not in AUXILIARIES
    if text in ("✓", "✗"):
        return started and len(ahead) > 1
    if text == "not":  # "archived, not deleted"
        return not started and before in (",", "and", "but", "—")
    if text == "as":
        return bool(words_of(ahead[:1]) & _OWN_SUBJECT - {"that", "this"}) and verb_index(ahead) is not None
    gerund = bool(ahead) and ahead[0].has_form("ing")
    if text == "without":
        return gerund
    return gerund or verb_index(ahead) is not None if text == "once" or (started and text in _NEED_A_CLAUSE) else True


def _continues_subject(pieces: list[Chunk], verbs: list[int | None], index: int) -> bool:
    """True in "rows, files and tables are intact" and "the backup, a.sql, is intact"; not in "Done, it is intact"."""
    piece, first = pieces[index], pieces[index].tokens[0].word
    if verbs[index] is None or first in AUXILIARIES:
        return True
    opener = pieces[index - 1].tokens[0].word
    after_opening = opener in WORDS["preposition"] or opener in ADVERBS
    return piece.link != "," and not after_opening and first not in _OWN_SUBJECT and verbs[index] != 0


def _continues_object(pieces: list[Chunk], verbs: list[int | None], index: int) -> bool:
    piece, first = pieces[index], pieces[index].tokens[0].word
    if verbs[index] is not None or (piece.link == "," and first in WORDS["only"]):  # "…, just Rita"
        return False
    if first in WORDS["none"] and not words_of(pieces[index - 1].tokens) & WORDS["none"]:  # "and nothing else"
        return False
    if len(piece.joints) < 2:
        return True
    if verbs[index - 1] is not None and len(piece.tokens) > 3 and (first in DETERMINERS or piece.tokens[0].number):
        return False  # a clause whose verb is not in the vocabulary
    for later, verb in zip(pieces[index + 1 : index + 6], verbs[index + 1 : index + 6], strict=True):
        if later.link not in WEAK_LINKS or len(later.joints) > 1:
            break
        if verb is not None:  # ", and names and dates are intact"
            return verb == 0 or later.tokens[0].word in WORDS["subject_pronoun"]
    return True
