"""Ties changed rows to a call that takes no SQL, by the keys and values in its arguments."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any

from denial_guard.calls._values import fields_of, words_of
from denial_guard.calls._verbs import verb_of
from denial_guard.model._call import Call
from denial_guard.model._change import Change, ChangeKind
from denial_guard.model._probe import Collection
from denial_guard.model._redacted import is_redacted
from denial_guard.recording.attribution._tie import Row, Tie, lowered, needing_a_cause
from denial_guard.recording.attribution._values import stored_as

_MAX_DEPTH = 3
_MAX_VALUES = 10_000
_STATE = re.compile(r"status|state|stage|active|enabled|visible|hidden|deleted|archived")
_TABLE_ARGUMENTS = ("table", "table_name", "collection", "entity", "resource", "model")


class Keys:
    def __init__(self, call: Call, collections: Mapping[str, Collection]) -> None:
        self._conventions = call._conventions
        verb, self._kinds = verb_of(call)
        self._implied = (verb.removesuffix("e"), *(word for word in words_of(call.tool) if len(word) > 3))
        self._values: dict[str, list[Any]] = {}
        for name, value in islice(_leaves(call.arguments, "", 0), _MAX_VALUES):
            self._values.setdefault(name, []).append(value)
        self._texts = {name: {str(value) for value in values} for name, values in self._values.items()}
        named = [value for name in _TABLE_ARGUMENTS for value in self._values.get(name, ())]
        self._subjects = {_stem(str(name)) for name in named} or {_stem(call.tool)}
        self._tables = {_stem(name) for name in collections}
        self._ancestors = {name: collection.ancestors for name, collection in collections.items()}
        # delete(5) and delete_row(5) can only mean the one collection that there is.
        generic = self._subjects <= {verb, *(f"{verb}_{noun}" for noun in ("row", "record", "item"))}
        self._sole = generic and len(collections) == 1

    def tie(self, change: Change) -> Tie:
        if change.subject != "row" or change.kind not in self._kinds:
            return Tie.NONE
        names = (change.collection, *self._ancestors.get(change.collection, ()))
        table = next(filter(self._is_about, map(_stem, names)), None) or self._model_of(_stem(change.collection))
        if table is None:  # in remove_tag(article_id=5), the key is an article's, but the verb is not
            return Tie.NONE
        keyed = self._names_key(change, table)
        if change.kind is ChangeKind.CREATED:
            given = self._given(lowered(change.after))
            telling = keyed or any(isinstance(self._values[column][0], str) for column in given)
            return Tie.EXACT if telling and all(given.values()) else Tie.NONE
        if change.kind is ChangeKind.DELETED:
            given = self._given(lowered(change.before))
            return Tie.EXACT if keyed else Tie.LOOSE if given and all(given.values()) else Tie.NONE
        return Tie.EXACT if keyed and self._accounts_for(change) else Tie.NONE

    def _is_about(self, table: str) -> bool:
        """Whether the tool's name, or an argument, has the table's: delete_order_item is not about orders."""
        mentioned = [name for name in (table, *self._tables) if any(f"_{name}_" in f"_{s}_" for s in self._subjects)]
        return self._sole or (
            table in mentioned and not any(table != name and f"_{table}_" in f"_{name}_" for name in mentioned)
        )

    def _model_of(self, table: str) -> str | None:
        """Django keeps OrderItem in shop_orderitem. A tool's name has that table if it ends so, and fits no other."""
        for words in (subject.partition("_by_")[0].split("_") for subject in self._subjects):
            for start in range(len(words)):
                model = "_".join(words[start:])
                if fitting := {name for name in self._tables if _is_named_after(name, model)}:
                    return model if fitting == {table} else None
        return None

    def _names_key(self, change: Change, table: str) -> bool:
        key = lowered(change.key) if isinstance(change.key, Mapping) else {"id": change.key}
        if change.key is None or not key:
            return False
        if len(key) > 1:
            return all(str(key[name]) in self._texts.get(_stem(name), ()) for name in key)
        [(column, value)] = key.items()
        names = (_stem(column), "id", "key", "pk", table, f"{table}_id", f"{table}_{_stem(column)}")
        return any(str(value) in self._texts.get(name, ()) for name in names)

    def _given(self, row: Row) -> dict[str, bool]:
        """For each argument that is named like a column, whether the row has that value."""
        return {
            name: str(value) in self._texts[name]
            or any(stored_as(given, value) is True for given in self._values[name][:50])
            for column, value in row.items()
            if (name := _stem(column)) in self._values
        }

    def _accounts_for(self, change: Change) -> bool:
        """An outsider may have written the same row. Only the columns that the call names, or implies, may differ."""
        key = {_stem(name) for name in change.key} if isinstance(change.key, Mapping) else {"id"}
        given = {name: same for name, same in self._given(lowered(change.after)).items() if name not in key}
        return all(
            given.get(_stem(column), self._implies(column)) for column in needing_a_cause(change, self._conventions)
        )

    def _implies(self, column: str) -> bool:
        """As publish_article implies `published_at` or `status`, and reset_user_password `password_hash`."""
        return any(_STATE.fullmatch(word) or word.startswith(self._implied) for word in words_of(column))


def _is_named_after(table: str, model: str) -> bool:
    return f"_{table}".endswith((f"_{model}", f"_{model.replace('_', '')}"))


def _leaves(value: Any, name: str, depth: int) -> Iterator[tuple[str, Any]]:
    """Each plain value, under the stem of the nearest name above it."""
    if isinstance(value, list | tuple | set | frozenset):
        for item in value if depth <= _MAX_DEPTH else ():
            yield from _leaves(item, name, depth + 1)
    elif (fields := fields_of(value)) is not None:
        for inner, item in fields.items() if depth <= _MAX_DEPTH else ():
            yield from _leaves(item, _stem(str(inner)), depth + 1)
    elif value is not None and not is_redacted(value):
        yield name, value


@lru_cache(maxsize=1024)
def _stem(name: str) -> str:
    """One spelling for `orderItems`, `order_items` and `order_item`."""
    return "_".join(map(_singular, words_of(name.rpartition(".")[2])))


def _singular(word: str) -> str:
    if word.endswith("ies"):
        return f"{word[:-3]}y"
    if word.endswith(("sses", "xes", "ches", "shes")):
        return word[:-2]
    return word if word.endswith("ss") else word.removesuffix("s")
