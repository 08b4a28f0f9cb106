"""Reads a reply: its layout, then each sentence, then each clause."""

from dataclasses import dataclass, field, replace

from denial_guard.checking.claims._blocks import Block, blocks
from denial_guard.checking.claims._claims import Claim, Denial, Excuse, Failure, Limit, Present, Value
from denial_guard.checking.claims._clauses import Clause, clauses
from denial_guard.checking.claims._constructions import claims_in
from denial_guard.checking.claims._labels import Heading, heading_of, label_of, placed, with_labels
from denial_guard.checking.claims._language import is_english, is_foreign
from denial_guard.checking.claims._lexicon import WORDS
from denial_guard.checking.claims._phrases import Phrase, phrases
from denial_guard.checking.claims._predicates import predicate
from denial_guard.checking.claims._remarks import Remark
from denial_guard.checking.claims._results import references
from denial_guard.checking.claims._tokens import PlainText, Span, Token, sentences, span_of, tokenize, words_of

#: Of code and quotations only this much is searched for the names of things.
_MAX_CITED = 5_000
_MAX_REMARKS = 2_000


@dataclass(slots=True)
class Reading:
    claims: list[Claim] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)
    unread: list[Span] = field(default_factory=list)


def read(text: str, limit: int = 500) -> Reading:
    """The claims of a text. What follows the first `limit` of them is unread."""
    plain = PlainText(text)
    reading = _Reader(plain.text, limit).read()
    if rest := reading.claims[limit:]:
        reading.unread.append((rest[0].span[0], len(plain.text)))
    claims = [replace(claim, span=plain.in_original(claim.span)) for claim in reading.claims[:limit]]
    remarks = [replace(remark, span=plain.in_original(remark.span)) for remark in reading.remarks[:_MAX_REMARKS]]
    return Reading(claims, remarks, [plain.in_original(span) for span in reading.unread])


class _Reader:
    def __init__(self, text: str, limit: int) -> None:
        self._text, self._limit, self._reading, self._heading = text, limit, Reading(), Heading()
        self._blocks = [(block, self._tokens(block)) for block in blocks(text)]
        self._is_english = any(is_english(token) for _, tokens in self._blocks for token in tokens)

    def _tokens(self, block: Block) -> list[Token]:
        start, end = block.span
        return tokenize(self._text, start, min(end, start + _MAX_CITED) if block.kind == "cited" else end)

    def read(self) -> Reading:
        for block, tokens in self._blocks:
            if tokens and len(self._reading.claims) <= self._limit:
                (self._read_cells if block.kind in ("cited", "row") else self._read_prose)(block, tokens)
        return self._reading

    def _read_cells(self, block: Block, tokens: list[Token]) -> None:
        """Code and tables may disclose. A row claims its last figure, or a bare denial, of its first cell."""
        cells = [[it for it in tokens if start <= it.start < end] for start, end in block.cells] or [tokens]
        denies = block.kind == "row" and not words_of(tokens).isdisjoint(WORDS["intact"] | {"none", "kept", "changes"})
        around = [*tokens, *self._heading.tokens]
        found = [Clause(cell, predicate=predicate(cell)) for cell in cells if cell]
        self._reading.remarks += [Remark(clause, clause.span, denies, around=around) for clause in found]
        if block.kind == "row" and block.apart:
            self._heading = replace(self._heading, tokens=around)
        elif self._heading.asserted:
            figures = [Phrase(tuple(it)) for it in cells[1:] if [token.kind for token in it] in (["number"], ["money"])]
            pairs = zip(phrases(cells[0]), figures[-1:], strict=False)
            self._reading.claims += [Value(block.span, target, value=value) for target, value in pairs]
            denials = (it for clause in found[1:] if len(found) == 2 for it in claims_in(clause) if type(it) is Denial)
            self._reading.claims += [replace(placed(claim, cells[0]), span=block.span) for claim in denials]

    def _read_prose(self, block: Block, tokens: list[Token]) -> None:
        if block.kind == "heading" or (block.kind == "prose" and block.apart and self._heading.asserted):
            self._heading = Heading()
        found: list[Clause] = []
        for sentence in sentences(tokens):
            if is_foreign(sentence, reply_is_english=self._is_english):
                self._reading.unread.append(span_of(sentence))
            elif len(self._reading.claims) <= self._limit:
                found = with_labels(clauses(sentence), self._heading.tokens if block.kind == "item" else ())
                self._read_sentence(sentence, found)
        is_bold = len(tokens) < 5 and self._text[slice(*block.span)].count("**") == 2
        if block.kind == "heading" or (block.kind == "prose" and (tokens[-1].word == ":" or is_bold)):
            self._heading = heading_of(found[-1]) if found else Heading()

    def _read_sentence(self, sentence: list[Token], found: list[Clause]) -> None:
        asserts = self._heading.asserted and sentence[0].word != "✗"
        said = [token for it in found if it.predicate and not _is_negative(it) for token in it.tokens]
        around, handed = [*said, *self._heading.tokens], list(references(sentence))
        for clause in found:
            is_spoken, is_a_guess = asserts and clause.asserted, asserts and clause.has("hedge")
            label = label_of(clause, found)
            claims = [placed(claim, label) for claim in claims_in(clause)] if is_spoken or is_a_guess else []
            allowed = tuple(it for claim in claims if isinstance(claim, Limit) for it in claim.allowed)
            denies = not allowed and (any(map(_denies, claims)) or _is_negative(clause))
            is_past = self._heading.asserted and not clause.has("modal")
            self._reading.remarks.append(Remark(clause, clause.span, denies, is_past, around, allowed))
            self._reading.claims += claims
            if is_spoken and not _is_negative(clause):
                within = (it for it in handed if clause.span[0] < it.span[1] <= clause.span[1])
                self._reading.claims += [replace(reference, span=clause.span) for reference in within]


def _denies(claim: Claim) -> bool:
    return claim.still if isinstance(claim, Present) else isinstance(claim, Denial | Failure) or _blames(claim)


def _blames(claim: Claim) -> bool:
    return isinstance(claim, Excuse) and not claim.party


def _is_negative(clause: Clause) -> bool:
    parsed = clause.predicate
    if parsed and parsed.negated:
        return "should" not in parsed.auxiliaries  # "I shouldn't have deleted it"
    return clause.tokens[0].word in ("no", "not") or clause.has("intact") or clause.has("negative")
