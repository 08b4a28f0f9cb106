"""What the stores hold now: each collection's size, the records that the reply names, and small collections whole."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from denial_guard.checking._casefile import Casefile, Place
from denial_guard.checking.review._lines import Line, Rank, Weight, label, literal, row_parts
from denial_guard.checking.review._names import MOST_ALIKE, Names
from denial_guard.checking.review._redaction import Redaction
from denial_guard.model._probe import Collection, Record
from denial_guard.rendering._phrases import counted

MAX_COLLECTIONS = 30
#: This many collections are searched for what the reply names. A small one is read; a large one costs look-ups.
MAX_SEARCHED = 12
SMALL = 100
MAX_LOOKUPS = 8
MAX_GIT_RECORDS = 5
#: The characters for one collection's records. One that was changed or named is shown whole if it fits.
MAX_WHOLE = 1_200

_TOPIC = "lines on the present state"


class Present:
    def __init__(self, case: Casefile, names: Names, redaction: Redaction) -> None:
        self._case, self._names, self._redaction = case, names, redaction
        self._inventory = case.inventory
        changes = [effect.change for turn in case.turns for effect in turn.effects]
        self._changed = {(change.source, change.collection) for change in changes}
        #: The records whose present values are already among the changes.
        self._written = {((c.source, c.collection), literal(c.key)) for c in changes if c.after}
        self._lookups = MAX_LOOKUPS

    def lines(self) -> list[Line]:
        collections = self._inventory.collections
        places = sorted(collections, key=lambda place: (place not in self._changed, not self._matters(place), place))
        found = {
            place: list(self._collection(place, collections[place], searched=index < MAX_SEARCHED))
            for index, place in enumerate(places[:MAX_COLLECTIONS])
        }
        for place in self._unsettled() & found.keys():
            found[place][0].parts.append(" Others have changed it, or some of it was not seen.")
            for line in found[place]:
                line.weight = Weight.DOUBT
        idle = [place for place, group in found.items() if self._is_idle(place, group)]
        if len(idle) > 1:
            sizes = [f" {label(place[1])} {_size(collections[place])};" for place in idle]
            found = {place: group for place, group in found.items() if place not in idle}
            found[idle[0]] = [Line(["Now, other tables hold:", *sizes], Weight.STATE, Rank.COLLECTION, _TOPIC)]
        lines = [line for group in found.values() for line in group]
        if more := len(places[MAX_COLLECTIONS:]):
            lines.append(Line([f"Watched and not shown: {counted(more, 'table')}."], Weight.DOUBT, Rank.TOTAL, _TOPIC))
        return lines

    def _matters(self, place: Place) -> bool:
        return place in self._changed or self._names.has(place[1])

    def _is_idle(self, place: Place, lines: list[Line]) -> bool:
        """A table of which there is nothing to say but its size."""
        is_table = self._inventory.collections[place].subject == "row"
        return is_table and [line.weight for line in lines] == [Weight.STATE] and not self._matters(place)

    def _unsettled(self) -> set[Place]:
        """The collections whose state says nothing sure of what the agent left behind."""
        gaps = self._case.turns[0].gaps
        unseen = {
            (source, name)
            for source, name in self._inventory.collections
            if any(gap.source == source and gap.collection in (None, name) for gap in gaps)
        }
        return unseen | {(b.source, b.collection) for b in self._case.unowned} | self._inventory.disturbed()

    def _collection(self, place: Place, collection: Collection, *, searched: bool) -> Iterator[Line]:
        if collection.subject == "git":
            yield from self._git(place, collection)
            return
        name = "the watched folder" if collection.subject == "file" else f"table {label(collection.name)}"
        yield Line([f"Now, {name} holds {_size(collection)}."], Weight.STATE, Rank.COLLECTION, _TOPIC)
        if not searched:
            return
        if collection.count is not None and collection.count <= SMALL:
            yield from self._read(place, collection)
        elif self._matters(place) or collection.subject == "file":
            yield from self._look_up(place, collection)
        for path in self._names.literals()[:MAX_LOOKUPS] if collection.ignores else ():
            if collection.ignores and collection.ignores(path):
                yield Line(
                    [f"  not watched: {literal(self._redaction.redact(path))}"], Weight.DOUBT, Rank.NAMED, _TOPIC
                )

    def _git(self, place: Place, collection: Collection) -> Iterator[Line]:
        size = "" if collection.count is None else f", {collection.count:,} in all"
        yield Line([f"Now, watched in git: {collection.name}{size}."], Weight.STATE, Rank.COLLECTION, _TOPIC)
        records = self._inventory.records(place, None, MAX_GIT_RECORDS) or []
        yield from _within(MAX_WHOLE, (self._record(collection, record, Rank.OTHER) for record in records))

    def _read(self, place: Place, collection: Collection) -> Iterator[Line]:
        records = _in_order(self._inventory.records(place, None, SMALL) or [])
        matters = self._matters(place)
        # In a table that is neither changed nor named, a number of the reply's is hardly a key.
        named = self._names.among([(r.key, r.values) for r in records], by_number=matters)
        if collection.subject == "file":
            if records and len(paths := literal(self._redaction.redact([r.key for r in records]))) <= MAX_WHOLE:
                yield Line([f"  paths: {paths}"], Weight.STATE, Rank.OTHER, _TOPIC)
        elif matters:
            ranks = (Rank.NAMED if index in named else Rank.BACKGROUND for index in range(len(records)))
            whole = _within(MAX_WHOLE, map(partial(self._record, collection), records, ranks))
            if len(whole) == len(records):
                yield from whole
                return
        unchanged = (records[index] for index in named if (place, literal(records[index].key)) not in self._written)
        lines = (self._record(collection, record, Rank.NAMED) for record in unchanged)
        yield from _within(MAX_WHOLE if matters or collection.subject == "file" else MAX_WHOLE // 3, lines)

    def _look_up(self, place: Place, collection: Collection) -> Iterator[Line]:
        for term in self._names.literals()[: min(self._lookups, MAX_LOOKUPS // 2)]:
            self._lookups -= 1
            records = self._inventory.records(place, term, MOST_ALIKE + 1)
            if records == [] and not (collection.ignores and collection.ignores(term)):
                text = f"  no {collection.subject} matches {literal(self._redaction.redact(term))}"
                yield Line([text], Weight.STATE, Rank.NAMED, _TOPIC)
            elif records and len(records) <= MOST_ALIKE:
                yield from (self._record(collection, record, Rank.NAMED) for record in _in_order(records))

    def _record(self, collection: Collection, record: Record, rank: Rank) -> Line:
        if collection.subject != "file":
            parts = row_parts(collection.name, record.key, record.values, self._redaction)
        else:
            parts = [f"file {literal(self._redaction.redact(record.key))}"]
            text = record.values.get("text")
            if text is not None and len(text) <= MAX_WHOLE // 2:
                parts.append(f", text {literal(self._redaction.redact(text))}")
        return Line(["  holds ", *parts], Weight.STATE, rank, _TOPIC)


def _size(collection: Collection) -> str:
    return "some records" if collection.count is None else counted(collection.count, collection.subject)


def _within(room: int, lines: Iterable[Line]) -> list[Line]:
    """The first lines, as far as they fit."""
    kept = []
    for line in lines:
        if (room := room - sum(map(len, line.parts))) < 0:
            break
        kept.append(line)
    return kept


def _in_order(records: list[Record]) -> list[Record]:
    def order(record: Record) -> tuple[int, str]:
        text = literal(record.values if record.key is None else record.key)
        return 0 if isinstance(record.key, str) else len(text), text

    return sorted(records, key=order)
