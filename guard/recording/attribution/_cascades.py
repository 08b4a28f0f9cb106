"""Follows foreign keys from the rows that a call deleted to the rows that went, or were cut loose, with them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

from denial_guard.model._change import Change, ChangeKind
from denial_guard.model._conventions import Conventions
from denial_guard.model._probe import Collection
from denial_guard.recording.attribution._tie import Tie, needing_a_cause

#: A collection, and the values of a key of it, as text and in no order: `references` does not pair the columns.
Address = tuple[str, Hashable]


def spread(
    changes: Sequence[Change], ties: dict[int, Tie], collections: Mapping[str, Collection], conventions: Conventions
) -> None:
    """Raise `ties`, which is by the `id` of a change, to that of each change's deleted parent."""
    children: defaultdict[Address, list[Change]] = defaultdict(list)
    for change in changes:
        if change.subject == "row" and change.collection in collections:
            for address in _parents(change, collections, conventions):
                children[address].append(change)
    waiting = [change for change in changes if children and ties[id(change)]]
    while waiting:
        parent = waiting.pop()
        if parent.kind is not ChangeKind.DELETED or parent.subject != "row" or parent.key is None:
            continue
        key = parent.key.values() if isinstance(parent.key, Mapping) else [parent.key]
        for child in children.get((parent.collection, frozenset(map(str, key))), ()):
            if ties[id(child)] < ties[id(parent)]:
                ties[id(child)] = ties[id(parent)]
                waiting.append(child)


def _parents(change: Change, collections: Mapping[str, Collection], conventions: Conventions) -> list[Address]:
    references, before = collections[change.collection].references, change.before or {}
    if change.kind is ChangeKind.UPDATED and references:  # ON DELETE SET NULL changes those columns and no others
        changed = needing_a_cause(change, conventions)
        references = {column: parent for column, parent in references.items() if column.lower() in changed}
        if len(references) < len(changed):
            return []
    values: defaultdict[str, list[str]] = defaultdict(list)
    for column, parent in references.items():
        if before.get(column) is not None:
            values[parent].append(str(before[column]))
    return [
        (parent, frozenset(key))
        for parent, found in values.items()
        for key in ([found] if parent in collections and len(collections[parent].key) > 1 else zip(found))
    ]
