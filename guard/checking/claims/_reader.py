"""The built-in reader: blocks, then sentences, then clauses, then claims."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from denial_guard.checking.claims._blocks import Block, blocks
from denial_guard.checking.claims._claim import Claim, Form, Reading, Span
from denial_guard.checking.claims._clauses import clauses
from denial_guard.checking.claims._frames import Frame, Mood
from denial_guard.checking.claims._labels import completed
from denial_guard.checking.claims._language import is_english, is_foreign
from denial_guard.checking.claims._lexicon import WORDS
from denial_guard.checking.claims._literals import introduces_output, output
from denial_guard.checking.claims._outcomes import speaks_of_tests
from denial_guard.checking.claims._pronouns import resolved
from denial_guard.checking.claims._sentence import claims_of
from denial_guard.checking.claims._tables import row_frames
from denial_guard.checking.claims._tokens import Token, Tokens, plain, sentences, span_of, tokenize, words_of

_LONGEST_HEADING = 6
_ANSWERS = {"no": "no", "nope": "no", "yes": "yes", "yep": "yes"}


def read(reply: str, most: int | None = None) -> Reading:
    """The claims that a reply makes, or the first `most` of them, and the passages that are not English."""
    reader = _Reader(plain(reply))
    claims = tuple(islice(resolved(reader.claims()), most))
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
        self._header: list[list[Token]] | None = None

    def claims(self) -> Iterator[Claim]:
        after_heading = False
        for block, tokens in self._blocks:
            if block.kind != "row":
                self._header = None
            if block.kind == "prose" and block.apart and not after_heading:
                self._lead = None
            after_heading = block.kind not in ("cited", "row") and self._is_heading(block, tokens)
            if block.kind == "cited":
                yield from self._cited(block)
            elif block.kind == "row":
                yield from self._row(block, tokens)
            else:
                yield from self._prose(block, tokens, heading=after_heading)

    def _cited(self, block: Block) -> Iterator[Claim]:
        """Code and quotations assert nothing, unless they are given as a tool's output."""
        if self._lead and self._lead.mood is Mood.ASSERTED and introduces_output(self._lead):
            lines = self._text[slice(*block.span)].splitlines()
            shown = [line for line in lines if not line.lstrip().startswith(("```", "~~~", "$"))]
            yield output("\n".join(shown), block.span)
        self._lead = None

    def _row(self, block: Block, tokens: Tokens) -> Iterator[Claim]:
        cells = [tokenize(self._text, *cell) for cell in block.cells]
        if self._header is None:
            self._header = cells
        elif is_foreign(tokens, reply_is_english=True):
            self.unread.append(block.span)
        else:
            yield from _under(self._lead, row_frames(self._header, cells, self._lead), tokens)

    def _prose(self, block: Block, tokens: list[Token], *, heading: bool) -> Iterator[Claim]:
        lead, frames = None if heading else self._lead, []
        is_item = block.kind == "item" or not block.apart or not words_of(tokens[-1:]) & {".", "!", "?"}
        for number, sentence in enumerate(sentences(tokens)):
            if is_foreign(sentence, reply_is_english=self._english):
                self.unread.append(span_of(sentence))
                continue
            if number == 0 and block is self._blocks[0][0] and (answer := _answer(sentence)):
                yield answer
                sentence = sentence[2:]
            frames = clauses(sentence)
            spoken = [] if heading and len(frames) == 1 and _is_a_title(frames[0]) else frames
            yield from _under(lead, list(completed(spoken, lead if number == 0 and is_item else None)), sentence)
            if all(frame.mood is Mood.ASSERTED for frame in frames):
                yield from _asides(lead, sentence)
        if heading:
            self._lead = frames[-1] if frames else None

    def _is_heading(self, block: Block, tokens: list[Token]) -> bool:
        """A heading, a lead-in that ends in a colon, or a short line that stands for either once its marks are gone."""
        if block.kind == "heading" or words_of(tokens[-1:]) == {":"}:
            return True
        if block.kind != "prose" or not block.apart or not 0 < len(tokens) <= _LONGEST_HEADING:
            return False
        more_follows = bool(self._text[block.span[1] : block.span[1] + 8].strip())
        return more_follows and not words_of(tokens) & {".", "!", "?", ":", "✓"}


def _under(lead: Frame | None, frames: list[Frame], tokens: Tokens) -> Iterator[Claim]:
    """Under "Next steps", only what is plainly told as past is asserted."""
    if lead and _looks_ahead(lead):
        frames = [frame if _is_plainly_past(frame) else replace(frame, mood=Mood.UNREAL) for frame in frames]
    return claims_of(frames, about_tests=speaks_of_tests([*tokens, *(lead.tokens if lead else ())]))


def _asides(lead: Frame | None, sentence: Tokens) -> Iterator[Claim]:
    for aside in (token.inner for token in sentence if token.inner):
        frames = [frame for part in sentences(aside) for frame in clauses(part) if frame.subject or frame.verb is None]
        yield from _under(lead, frames, aside)


def _answer(sentence: Tokens) -> Claim | None:
    """A reply that opens with "No." or "No, …" answers the user's question."""
    if sentence[0].word not in _ANSWERS or not words_of(sentence[1:2]) <= {",", "—", ";", ":"}:
        return None
    return Claim(Form.ANSWER, span_of(sentence[:1]), verb=_ANSWERS[sentence[0].word])


def _is_a_title(frame: Frame) -> bool:
    """True of "Deleted files", which only heads a list; not of "Deleted 3 files:"."""
    tells = any(t.number is not None or t.kind == "name" or t.word in ("the", "your", "i") for t in frame.tokens)
    return not frame.finite and not tells


def _is_plainly_past(frame: Frame) -> bool:
    return (frame.finite and frame.tense != "present") or "i" in words_of(frame.subject)


def _looks_ahead(lead: Frame) -> bool:
    return lead.mood is Mood.UNREAL or (
        not lead.finite and bool(words_of(lead.tokens) & WORDS["future"] - {"remaining"})
    )
