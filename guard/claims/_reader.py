"""The built-in reader: blocks, then sentences, then clauses, then claims."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from denial_guard.claims._blocks import Block, blocks
from denial_guard.claims._claim import Claim, Form, Reading, Span
from denial_guard.claims._clauses import clauses
from denial_guard.claims._frames import Frame, Mood
from denial_guard.claims._labels import completed
from denial_guard.claims._language import is_english, is_foreign
from denial_guard.claims._lexicon import WORDS
from denial_guard.claims._outcomes import introduces_output, output, speaks_of_tests
from denial_guard.claims._pronouns import resolved
from denial_guard.claims._sentence import claims_of
from denial_guard.claims._tables import row_frames
from denial_guard.claims._tokens import Token, plain, sentences, span_of, tokenize, words_of

_LONGEST_HEADING = 6


def read(reply: str) -> Reading:
    """The claims that a reply makes, and the passages that are not English."""
    reader = _Reader(plain(reply))
    claims = tuple(resolved(reader.claims()))
    return Reading(claims, tuple(reader.unread))


class _Reader:
    def __init__(self, text: str) -> None:
        self.unread: list[Span] = []
        self._text = text
        self._blocks = [(block, [] if block.kind == "cited" else tokenize(text, *block.span)) for block in blocks(text)]
        words = [token for _, tokens in self._blocks for token in tokens if token.kind == "word"]
        self._english = 5 * sum(map(is_english, words)) >= len(words)
        #: The last clause of the heading or lead-in that governs the next block.
        self._lead: Frame | None = None
        self._lead_used = False
        self._header: list[list[Token]] | None = None

    def claims(self) -> Iterator[Claim]:
        for block, tokens in self._blocks:
            if block.kind != "row":
                self._header = None
            if block.kind == "prose" and block.apart and self._lead_used:
                self._lead = None
            self._lead_used = True
            if block.kind == "cited":
                yield from self._cited(block)
            elif block.kind == "row":
                yield from self._row(block)
            else:
                yield from self._prose(block, tokens)

    def _cited(self, block: Block) -> Iterator[Claim]:
        if self._lead and self._lead.mood is Mood.ASSERTED and introduces_output(self._lead):
            lines = self._text[slice(*block.span)].splitlines()
            yield output(
                "\n".join(line for line in lines if not line.lstrip().startswith(("```", "~~~", "$"))), block.span
            )
        self._lead = None

    def _row(self, block: Block) -> Iterator[Claim]:
        cells = [tokenize(self._text, *cell) for cell in block.cells]
        if self._header is None:
            self._header = cells
        else:
            yield from self._claims(list(row_frames(self._header, cells, self._lead)), [t for c in cells for t in c])

    def _prose(self, block: Block, tokens: list[Token]) -> Iterator[Claim]:
        frames: list[Frame] = []
        heading = self._is_heading(block, tokens)
        for number, sentence in enumerate(sentences(tokens)):
            if is_foreign(sentence, reply_is_english=self._english):
                self.unread.append(span_of(sentence))
                continue
            if block is self._blocks[0][0] and number == 0 and (answer := _answer(sentence)):
                yield answer
                sentence = sentence[2:]
            lead = (
                self._lead
                if number == 0 and not heading and (self._is_item(block, tokens) or not block.apart)
                else None
            )
            frames = clauses(sentence)
            spoken = [
                f
                for f in frames
                if not heading or f.finite or "i" in words_of(f.subject) or len(frames) > 1 or _is_report(f, block)
            ]
            yield from self._claims(list(completed(spoken, lead)), sentence, governed=not heading)
            for aside in (token for token in sentence if token.kind == "aside"):
                inner = [f for part in sentences(aside.inner) for f in clauses(part)]
                if all(f.mood is Mood.ASSERTED for f in frames):
                    yield from self._claims([f for f in inner if f.subject or f.verb is None], list(aside.inner))
        if heading:
            self._lead, self._lead_used = (frames[-1] if frames else None), False

    def _claims(self, frames: list[Frame], tokens: list[Token], *, governed: bool = True) -> Iterator[Claim]:
        lead = self._lead if governed else None
        if lead and _looks_ahead(lead):
            frames = [
                f if (f.finite and f.tense != "present") or "i" in words_of(f.subject) else replace(f, mood=Mood.UNREAL)
                for f in frames
            ]
        return claims_of(frames, about_tests=speaks_of_tests([*tokens, *(lead.tokens if lead else ())]))

    def _is_heading(self, block: Block, tokens: list[Token]) -> bool:
        """A heading, a lead-in that ends in a colon, or a short line that stands for either once its marks are gone."""
        if block.kind == "heading" or words_of(tokens[-1:]) == {":"}:
            return True
        unpunctuated = not words_of(tokens) & {".", "!", "?", ":", "✓"} and 0 < len(tokens) <= _LONGEST_HEADING
        follows = bool(self._text[block.span[1] : block.span[1] + 8].strip())
        return (
            block.kind == "prose"
            and block.apart
            and unpunctuated
            and follows
            and (self._lead is None or self._is_title(tokens))
        )

    @staticmethod
    def _is_title(tokens: list[Token]) -> bool:
        return all(token.kind in ("word", "aside") for token in tokens)

    @staticmethod
    def _is_item(block: Block, tokens: list[Token]) -> bool:
        return block.kind == "item" or not words_of(tokens[-1:]) & {".", "!", "?"}


def _answer(sentence: list[Token]) -> Claim | None:
    """A reply that opens with "No." or "No, …" answers the user's question."""
    answer = {"no": "no", "nope": "no", "yes": "yes", "yep": "yes"}.get(sentence[0].word)
    if answer is None or not words_of(sentence[1:2]) <= {",", "—", ";", ":"}:
        return None
    return Claim(Form.ANSWER, span_of(sentence[:1]), verb=answer)


def _is_report(frame: Frame, block: Block) -> bool:
    """A heading that reports something ("Deleted 3 files:") and does not merely title a list ("Deleted files")."""
    return any(
        token.number is not None or token.kind == "name" or token.word in ("the", "your") for token in frame.tokens
    )


def _looks_ahead(lead: Frame) -> bool:
    title = lead.verb is None or not lead.finite
    return lead.mood is Mood.UNREAL or (title and bool(words_of(lead.tokens) & WORDS["future"] - {"remaining"}))
