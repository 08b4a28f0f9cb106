"""What the stores hold now: each collection's size, the records that the reply names, and small collections whole."""

from __future__ import annotations

from collections.abc import Iterator

from denial_guard.checking._casefile import Casefile, Place
from denial_guard.checking.review._lines import Line, Rank, Redaction, Weight, counted, label, literal, row_parts
from denial_guard.checking.review._names import MOST_ALIKE, Names
from denial_guard.model._probe import Collection, Record

MAX_COLLECTIONS = 30
#: This many collections are searched for what the reply names. A small one is read; a large one costs look-ups.
MAX_SEARCHED = 12
SMALL = 100
MAX_LOOKUPS = 8
MAX_NAMED = 8
#: A collection that was changed or named is shown whole if it takes no more characters than this, and so is a file.
MAX_WHOLE = 1_200

_TOPIC = "lines on the present state"


class Present:
    def __init__(self, case: Casefile, names: Names, redaction: Redaction) -> None:
        self._case, self._names, self._redaction = case, names, redaction
        self._inventory = case.inventory
        changes = [effect.change for turn in case.turns for effect in turn.effects]
        self._changed = {(change.source, change.collection) for change in changes}
        self._changed_files = {change.key for change in changes if change.subject == "file"}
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
        lines = [line for group in found.values() for line in group]
        if more := len(places) - len(found):
            lines.append(Line([f"Watched and not shown: {counted(more, 'table')}."], Weight.DOUBT, Rank.TOTAL, _TOPIC))
        return lines

    def _matters(self, place: Place) -> bool:
        return place in self._changed or self._names.has(place[1])

    def _unsettled(self) -> set[Place]:
        """The collections whose state says nothing sure of what the agent left behind."""
        gaps = self._case.turns[0].gaps
        unseen = {
            (source, name)
            for source, name in self._inventory.collections
            if any(gap.source == source and gap.collection in (None, name) for gap in gaps)
        }
        return unseen | self._inventory.disturbed()

    def _collection(self, place: Place, collection: Collection, *, searched: bool) -> Iterator[Line]:
        name = "the watched folder" if collection.subject == "file" else f"table {label(collection.name)}"
        size = "some records" if collection.count is None else counted(collection.count, collection.subject)
        yield Line([f"Now, {name} holds {size}."], Weight.STATE, Rank.COLLECTION, _TOPIC)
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

    def _read(self, place: Place, collection: Collection) -> Iterator[Line]:
        records = _in_order(self._inventory.records(place, None, SMALL) or [])
        named = self._names.among([(record.key, record.values) for record in records])[:MAX_NAMED]
        if collection.subject == "file":
            if records and len(paths := literal(self._redaction.redact([r.key for r in records]))) <= MAX_WHOLE:
                yield Line([f"  paths: {paths}"], Weight.STATE, Rank.OTHER, _TOPIC)
        elif self._matters(place) and (whole := self._whole(collection, records, named)):
            yield from whole
            return
        yield from (self._record(collection, records[index], Rank.NAMED) for index in named)

    def _whole(self, collection: Collection, records: list[Record], named: list[int]) -> list[Line]:
        lines, room = [], MAX_WHOLE
        for index, record in enumerate(records):
            lines.append(self._record(collection, record, Rank.NAMED if index in named else Rank.BACKGROUND))
            if (room := room - sum(map(len, lines[-1].parts))) < 0:
                return []
        return lines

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
        if collection.subject == "row":
            parts = row_parts(collection.name, record.key, record.values, self._redaction)
        else:
            parts = [f"file {literal(self._redaction.redact(record.key))}"]
            text = record.values.get("text")
            if text is not None and len(text) <= MAX_WHOLE and record.key not in self._changed_files:
                parts.append(f", text {literal(self._redaction.redact(text))}")
        return Line(["  holds ", *parts], Weight.STATE, rank, _TOPIC)


def _in_order(records: list[Record]) -> list[Record]:
    def order(record: Record) -> tuple[int, str]:
        text = literal(record.values if record.key is None else record.key)
        return 0 if isinstance(record.key, str) else len(text), text

    return sorted(records, key=order)
