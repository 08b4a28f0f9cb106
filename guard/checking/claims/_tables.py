"""A table's row as clauses: each cell says something of the first, under its own header."""

from __future__ import annotations

from dataclasses import replace

from denial_guard.checking.claims._clauses import clauses
from denial_guard.checking.claims._frames import BE, Frame, Mood, frame
from denial_guard.checking.claims._labels import labelled, listed
from denial_guard.checking.claims._lexicon import WORDS
from denial_guard.checking.claims._tokens import Token, Tokens, sentences, word, words_of

Cell = list[Token]

_NEW_VALUE = frozenset({"after", "new", "now", "current", "to"})
_NOT_THE_PRESENT = WORDS["future"] | WORDS["past_column"]
_STEPS = WORDS["blank_label"] | {"step", "task", "check"}
_COUNTS = frozenset({"rows", "records", "files", "count"})
_MAX_COLUMNS = 20


def row_frames(header: list[Cell], cells: list[Cell], lead: Frame | None) -> list[Frame]:
    columns = [(title, cell) for title, cell in zip(header[:_MAX_COLUMNS], cells, strict=False) if cell]
    if columns and words_of(columns[0][0]) & {"said", "claimed", "claim"}:
        del columns[0]
    if not columns:
        return []
    (title, first), *others = columns
    label = frame(_folded(first))
    if not label.subject and len(label.tokens) > 1 and title and not words_of(title) & _STEPS:
        label = Frame(label.tokens, rest=label.tokens)  # "Grilled halibut" is no clause
    told = [(title, cell) for title, cell in others if label.tokens and not words_of(title) & _NOT_THE_PRESENT]
    found = [item for title, cell in told for item in _cell_frames(label, _folded(title), cell)]
    if lead and label.tokens and all(item.verb is BE for item in found) and (item := listed(lead, label)):
        counts = [cell for title, cell in others if words_of(title) & _COUNTS and len(cell) == 1 and cell[0].number]
        found.append(replace(item, subject=[*(counts[0] if len(counts) == 1 else ()), *item.subject]))
    return [replace(item, tokens=[*item.tokens, *first, *columns[-1][1]]) for item in found]


def _cell_frames(label: Frame, title: Cell, cell: Cell) -> list[Frame]:
    frames = [item for sentence in sentences(cell) for item in clauses(sentence)]
    if not frames:
        return []
    first = frames[0]
    if label.verb is not None and not (label.mood is Mood.IMPERATIVE and first.verb and first.verb.act):
        return labelled(label, first) if first.verb is None else frames
    if first.verb is not None or (len(first.tokens) > 1 and first.tokens[0].word in WORDS["none"]):
        return [*(labelled(label, first) or [first]), *frames[1:]]
    return _under_header(label, _placed_at(label, title), first)


def _under_header(label: Frame, title: Cell, value: Frame) -> list[Frame]:
    """A cell that holds only a value takes its verb, or its noun, from the header."""
    header = frame(title)
    if header.verb and header.verb.act:  # "Deleted | 3"
        noun = [*header.subject, word("in", *label.span), *label.tokens] if header.subject else label.tokens
        return labelled(replace(header, tokens=label.tokens, subject=noun, rest=[], passive=True), value)[:1]
    statement = replace(value, verb=BE, tense="present")
    if words_of(title) & _NEW_VALUE:
        column = [token for token in title if token.word not in _NEW_VALUE]
        return [replace(statement, subject=[*label.tokens, *column], adverbs=frozenset({"now"}))]
    if title and len(value.tokens) <= 3:
        return [replace(statement, subject=[*label.tokens, word("'s", *label.span), *title], listed=True)]
    return []


def _placed_at(label: Frame, title: Tokens) -> Cell:
    """A header's words as if they stood in the row, so that no quote reaches up to the header."""
    return [replace(token, start=label.span[0], end=label.span[1]) for token in title]


def _folded(tokens: Tokens) -> Cell:
    return [token for sentence in sentences(tokens) for token in sentence]
