"""A table's row as clauses: each cell says something of the first, under its own header."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from denial_guard.claims._clauses import clauses
from denial_guard.claims._frames import BE, Frame, Mood, frame
from denial_guard.claims._labels import labelled, listed
from denial_guard.claims._lexicon import WORDS
from denial_guard.claims._tokens import Token, sentences, word, words_of

_NEW_VALUE = frozenset({"after", "new", "now", "current", "to"})


def row_frames(header: list[list[Token]], cells: list[list[Token]], lead: Frame | None) -> Iterator[Frame]:
    columns = [
        (title, cell)
        for title, cell in zip(header, cells, strict=False)
        if cell and (cell is cells[0] or not _is_moot(title))
    ]
    if header and words_of(header[0]) & {"said", "claimed", "claim"}:
        columns = columns[1:]
    if not columns:
        return
    label = frame(_folded(columns[0][1]))
    if (
        not label.subject
        and len(label.tokens) > 1
        and columns[0][0]
        and not words_of(columns[0][0]) & (WORDS["blank_label"] | {"step", "task", "check"})
    ):
        label = Frame(label.tokens, rest=label.tokens)  # "Grilled halibut" is no clause
    found = [item for title, cell in columns[1:] for item in _cell_frames(label, title, cell)]
    if all(item.verb is BE for item in found) and lead and (item := listed(lead, label)):
        found.append(item)
    for item in found:
        yield replace(item, tokens=[*item.tokens, *columns[0][1], *columns[-1][1]])


def _is_moot(title: list[Token]) -> bool:
    return bool(words_of(title) & (WORDS["future"] | WORDS["past_column"]))


def _cell_frames(label: Frame, title: list[Token], cell: list[Token]) -> Iterator[Frame]:
    frames = [item for sentence in sentences(cell) for item in clauses(sentence)]
    if not frames:
        return
    first, heading = frames[0], frame(_folded(title))
    if label.verb is not None and not (first.verb and first.verb.act and label.mood is Mood.IMPERATIVE):
        yield from (labelled(label, first, None) if first.verb is None else frames)
    elif first.verb is not None or (words_of(first.tokens[:1]) & WORDS["none"] and len(first.tokens) > 1):
        yield from labelled(label, first, None) or [first]
        yield from frames[1:]
    elif heading.verb is not None and heading.verb.act:
        noun = [*heading.subject, word("in", *label.span), *label.tokens] if heading.subject else label.tokens
        noun = [replace(token, start=label.span[0], end=label.span[1]) for token in noun]
        yield from labelled(replace(heading, tokens=label.tokens, subject=noun, rest=[], passive=True), first, None)[:1]
    elif title and len(first.tokens) <= 3 and first.verb is None and not words_of(title) & _NEW_VALUE:
        owner = [
            *label.tokens,
            word("'s", *label.span),
            *(replace(t, start=label.span[0], end=label.span[1]) for t in title),
        ]
        yield replace(first, subject=owner, verb=BE, tense="present", listed=True)
    elif words_of(title) & _NEW_VALUE:
        column = [
            replace(token, start=label.span[0], end=label.span[1]) for token in title if token.word not in _NEW_VALUE
        ]
        yield replace(first, subject=[*label.tokens, *column], verb=BE, tense="present", adverbs=frozenset({"now"}))


def _folded(tokens: list[Token]) -> list[Token]:
    return [token for sentence in sentences(tokens) for token in sentence]
