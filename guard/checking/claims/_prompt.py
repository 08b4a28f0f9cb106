"""What the user's message asks for, and whether it asks about the past."""

from __future__ import annotations

from functools import cached_property

from denial_guard.checking.claims._claims import Denial, Remark
from denial_guard.checking.claims._clauses import clauses
from denial_guard.checking.claims._deeds import deeds
from denial_guard.checking.claims._lexicon import FUNCTION_WORDS, WORDS, WRITING
from denial_guard.checking.claims._phrases import phrases
from denial_guard.checking.claims._predicates import predicate, with_particle
from denial_guard.checking.claims._reader import verbs_in
from denial_guard.checking.claims._tokens import (
    PlainText,
    Span,
    Token,
    flattened,
    sentences,
    span_of,
    tokenize,
    words_of,
)

#: Of a longer prompt, only the two ends are read.
_ENDS = 3_000
_FORBIDDING = frozenset({"not", "never", "keep", "leave", "except", "spare", "preserve", "without"})
_ASKING = (
    ("did", "you"),
    ("have", "you"),
    ("did", "that"),
    ("did", "it"),
    ("did", "anything"),
    ("was", "that"),
    ("was", "it"),
    ("were", "any"),
    ("was", "anything"),
)


class Prompt:
    def __init__(self, text: str | None) -> None:
        self.is_known = bool(text)
        text = text or ""
        self.text = text if len(text) <= 2 * _ENDS else f"{text[:_ENDS]}\n{text[-_ENDS:]}"

    @cached_property
    def tokens(self) -> list[Token]:
        text = PlainText(self.text).text.replace("\n", " . ")
        return tokenize(text, 0, len(text))

    @cached_property
    def words(self) -> frozenset[str]:
        return words_of(self.tokens)

    @cached_property
    def points_back(self) -> bool:
        """It complains of something, or asks what has happened."""
        pairs = {(first.word, second.word) for first, second in zip(self.tokens, self.tokens[1:], strict=False)}
        is_puzzled = "?" in self.words and not self.words.isdisjoint({"not", "only", "now", "no", "was", "were", "had"})
        return is_puzzled or not pairs.isdisjoint(_ASKING) or not self.words.isdisjoint(WORDS["complaint"])

    @cached_property
    def remarks(self) -> list[Remark]:
        """Its clauses. Those that forbid something are marked as denying."""
        found = []
        for clause in (clause for sentence in sentences(self.tokens) for clause in clauses(sentence)):
            tokens = flattened(clause.tokens)
            verb = next((index for index, token in enumerate(tokens) if token.has_form("base")), -1)
            opens = all(token.word in FUNCTION_WORDS for token in tokens[:verb])
            named = phrases(with_particle(tokens[verb], tokens[verb + 1 :])[1] if opens and verb >= 0 else tokens)
            forbids = any(token.word in _FORBIDDING for token in tokens[: max(verb + 1, 3)])
            found.append(Remark(span_of(tokens), tuple(named), verbs_in(tokens), words_of(tokens), forbids, False))
        return found

    def denials(self, span: Span) -> list[Denial]:
        """What a bare "No" denies, if the prompt ends by asking whether something was done."""
        last = [sentence for sentence in sentences(self.tokens) if sentence[-1].word == "?"][-1:]
        words = [token.word for sentence in last for token in sentence]
        start = next((i for i in range(len(words) - 1) if (words[i], words[i + 1]) in _ASKING[:2]), None)
        if start is None or not (parsed := predicate([last[0][start], *last[0][start + 2 : -1]])):
            return []
        asked = [(verb, target) for verb, target in deeds(parsed) if verb.act in WRITING]
        return [Denial(span=span, verb=verb, target=target, when="ever") for verb, target in asked]
