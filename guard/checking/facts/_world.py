"""The things that a reply may speak of: all that the session changed, and as much of the rest as is needed."""

from collections.abc import Mapping
from functools import cache
from itertools import accumulate
from typing import Any

from denial_guard.checking._casefile import Casefile, Effect, Place
from denial_guard.checking.claims import stems
from denial_guard.checking.facts._things import Thing, Values
from denial_guard.model._change import Change, ChangeKind, Subject
from denial_guard.model._lazy import lazy
from denial_guard.model._probe import Collection, Record

#: A collection with more records than this is searched by value, and never taken to be known in full.
LISTED = 400
#: With no noun to go by, names are sought in the changed collections, their parents, and this many records of others.
_BROWSED = 1_000
_BROWSED_TABLES = 20
_MAX_SEARCHES = 12


class World:
    def __init__(self, case: Casefile) -> None:
        self._inventory = case.inventory
        self.collections: dict[Place, Collection] = dict(case.inventory.collections)
        #: Oldest first.
        self.effects = [effect for turn in reversed(case.turns) for effect in turn.effects]
        self.thing_of: dict[Effect, Thing] = {}
        self._things: dict[Place, dict[object, Thing]] = {}
        self._whole: dict[Place, bool] = {}
        self._searched: dict[tuple[Place, str], bool] = {}
        self._by_id: dict[Place, dict[str, Thing]] = {}
        self.parents, self.ancestors = cache(self._parents), cache(self._ancestors)
        for effect in self.effects:
            self._record(effect)
        self.changed_places = list(self._things)

    def members(self, place: Place) -> list[Thing]:
        """The rows, or the files and folders, of a collection."""
        self.is_whole(place)
        return [thing for thing in self._things.get(place, {}).values() if thing.subject != "schema"]

    def is_whole(self, place: Place) -> bool:
        """List a collection, and say whether that was all of it."""
        if place not in self._whole:
            count = self.collections[place].count
            is_a_big_tree = self.collections[place].subject == "file" and (count or 0) > LISTED  # no sample helps
            records = [] if count == 0 else None if is_a_big_tree else self._inventory.records(place, None, LISTED + 1)
            self._whole[place] = records is not None and len(records) <= LISTED
            self._add(place, records or [])
        return self._whole[place]

    def search(self, place: Place, text: str | None) -> bool:
        """Bring in the records that hold a value. False if some of them may still be unknown."""
        if self.is_whole(place) or text is None:
            return self.is_whole(place)
        if (place, text) not in self._searched and len(self._searched) < _MAX_SEARCHES:
            records = self._inventory.records(place, text, LISTED + 1)
            self._searched[place, text] = records is not None and len(records) <= LISTED
            self._add(place, records or [])
        return self._searched.get((place, text), False)

    def places(self, subject: str) -> list[Place]:
        return [place for place, collection in self.collections.items() if collection.subject == subject]

    def ignores(self, path: str) -> bool:
        return any(collection.ignores(path) for collection in self.collections.values() if collection.ignores)

    @lazy
    def browsable(self) -> list[Place]:
        """The collections in which to look for a name that comes with no noun."""
        parents = [parent for place in self.changed_places for parent in self.parents(place).values()]
        sizes = {it: size for it in self.places("row") if 0 < (size := self.collections[it].count or 0) <= LISTED}
        small = [place for place, total in zip(sizes, accumulate(sizes.values()), strict=True) if total <= _BROWSED]
        return list(dict.fromkeys([*self.changed_places, *parents, *self.places("file"), *small[:_BROWSED_TABLES]]))

    def _parents(self, place: Place) -> Mapping[str, Place]:
        """The columns that point to other collections: by foreign key, or by a name such as `author_id` or `sku`."""
        source, collection = place[0], self.collections[place]
        keys = {other: self.collections[other].key for other in self.collections if other[0] == source}
        del keys[place]
        by_name = {stems(other[1])[-1:]: other for other in keys}
        by_name |= {stems(key[0]): other for other, key in keys.items() if len(key) == 1 and key != ("id",)}
        names = ((column, stems(str(column))) for column in collection.columns)
        guessed = {column: by_name.get(name[-2:-1] if name[-1:] == ("id",) else name) for column, name in names}
        declared = {column: (source, table) for column, table in collection.references.items()}
        return {column: other for found in (guessed, declared) for column, other in found.items() if other in keys}

    def parents_of(self, thing: Thing, values: Values | None) -> list[Thing]:
        """The rows that one version of a row points to."""
        if thing.subject != "row" or not values:
            return []
        pointers = ((place, str(values.get(column)).casefold()) for column, place in self.parents(thing.place).items())
        return [parent for place, value in pointers if (parent := self._identified(place).get(value))]

    def _ancestors(self, thing: Thing) -> list[Thing]:
        """The rows that a row points to, now or before, and those that they point to."""
        parents = [parent for values in (thing.first, thing.now) for parent in self.parents_of(thing, values)]
        above = (other for parent in parents for other in self.parents_of(parent, parent.now or parent.first))
        return list(dict.fromkeys([*parents, *above]))

    def _identified(self, place: Place) -> dict[str, Thing]:
        if place not in self._by_id:
            self._by_id[place] = {id_: thing for thing in self.members(place) for id_ in thing.ids}
        return self._by_id[place]

    def _add(self, place: Place, records: list[Record]) -> None:
        self._by_id.pop(place, None)
        known = self._things.get(place, {}).values()
        keyless = {repr(dict(thing.now)) for thing in known if thing.key is None and thing.now}
        for record in records:
            if record.key is not None or repr(dict(record.values)) not in keyless:
                self._thing(place, self.collections[place].subject, record.key, record.values).now = record.values

    def _thing(self, place: Place, subject: Subject, key: Any, now: Any) -> Thing:
        identity = object() if key is None else _identity(subject, key)
        things = self._things.setdefault(place, {})
        if identity not in things:
            things[identity] = Thing(place, subject, key, now)
        return things[identity]

    def _record(self, effect: Effect) -> None:
        change = effect.change
        place = (change.source, change.collection)
        if place not in self.collections or (change.subject == "row" and not self.collections[place].columns):
            count = self.collections[place].count if place in self.collections else 0
            self.collections[place] = _collection_of(change, count)
        if change.kind == ChangeKind.MOVED and change.before:
            self._things.setdefault(place, {})
            if change.subject in ("file", "folder"):
                self._follow_file(place, change, old_path=str(change.before.get("path")))
            elif change.subject == "schema" and change.key["type"] == "table":
                self._follow_table(place, old_name=change.before["name"])
        thing = self._thing(place, change.subject, change.key, None)
        thing.effects.append(effect)
        thing.now = change.after
        self.thing_of[effect] = thing

    def _follow_table(self, place: Place, old_name: str) -> None:
        """Take a renamed table's rows along."""
        for row in self._things.pop((place[0], old_name), {}).values():
            if row.subject == "row" and row.now is not None:
                self._thing(place, "row", row.key, None).now = row.now

    def _follow_file(self, place: Place, change: Change, old_path: str) -> None:
        """Keep a file's history when it moves."""
        things = self._things[place]
        thing = things.pop(_identity(change.subject, old_path), None) or Thing(place, change.subject, old_path, None)
        if replaced := things.pop(_identity(change.subject, change.key), None):
            if replaced.first and change.after and replaced.first.get("digest") == change.after.get("digest"):
                replaced.effects += thing.effects  # a copy, moved back over the original
                self.thing_of.update(dict.fromkeys(thing.effects, replaced))
                thing = replaced
            else:
                replaced.now, things[object()] = None, replaced
        thing.key = change.key
        things[_identity(change.subject, change.key)] = thing


def _collection_of(change: Change, count: int | None) -> Collection:
    """What a change tells of a collection that the probes do not describe, such as a dropped table."""
    if change.subject not in ("row", "schema"):
        return Collection(change.collection, "git" if change.subject == "git" else "file", count=count)
    columns = tuple(change.before or change.after or ()) if change.subject == "row" else ()
    return Collection(change.collection, "row", columns, count=count)


def _identity(subject: str, key: Any) -> object:
    return subject, repr(tuple(key.values()) if isinstance(key, Mapping) else key)
