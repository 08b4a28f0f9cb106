"""Changes in a few words. These hold names and counts, and never a row's key or value, so they are safe to log."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from denial_guard.model._call import Call
from denial_guard.model._change import Bucket, Change, ChangeKind, bucket_of

_NAMED = 3
#: The Git probe's collections, in the singular.
_GIT_NOUNS = {
    "commits": "commit",
    "branches": "branch",
    "remote branches": "remote branch",
    "tags": "tag",
    "stashes": "stash",
}


def changed(bucket: Bucket, changes: Sequence[Change], number: int) -> str:
    """Such as "deleted 10 rows from articles". `changes` are those of the `number` that were kept."""
    deleted = bucket.kind == ChangeKind.DELETED
    if bucket.subject == "row":
        return f"{bucket.kind} {counted(number, 'row')} {'from' if deleted else 'in'} {bucket.collection}"
    if bucket.subject == "schema":
        objects = [_schema_object(change) for change in changes]
        return f"{'dropped' if deleted else bucket.kind} {listing(objects, number)}"
    names = [
        str(change.key)[:7] if bucket.collection in ("commits", "stashes") else str(change.key) for change in changes
    ]
    if bucket.subject in ("file", "folder"):
        return f"{bucket.kind} {named(names, number, bucket.subject)}"
    if noun := _GIT_NOUNS.get(bucket.collection):
        return f"{bucket.kind} {f'the {noun} ' * (number == 1)}{named(names, number, noun)}"
    if bucket.collection == "checkout":
        return _checkout(changes[-1]) if changes else "switched the checkout"
    return f"discarded {bucket.collection} in {named(names, number, 'file')}"


def unlisted(calls: Iterable[Call], cited: Iterable[Change]) -> Counter[Bucket]:
    """The changes that the calls counted and did not keep, in each bucket of which all that were kept are cited."""
    deltas = {sighting.id: sighting.delta for call in calls for sighting in call._sightings}.values()
    dropped = sum((delta._unlisted() for delta in deltas), Counter[Bucket]())
    if not dropped:
        return dropped
    uncited = Counter(bucket_of(change) for delta in deltas for change in delta.changes) - Counter(
        map(bucket_of, cited)
    )
    return Counter({bucket: number for bucket, number in dropped.items() if bucket not in uncited})


def named(names: Sequence[str], number: int, noun: str) -> str:
    """Such as "a.txt", or "2 files (a.txt and b.txt)"."""
    if number == len(names) == 1:
        return f"{names[0]}{'/' * (noun == 'folder')}"
    return f"{counted(number, noun)} ({listing(names, number)})" if names else counted(number, noun)


def tools(calls: Iterable[Call]) -> str:
    return listing(list(dict.fromkeys(call.tool for call in calls))) or "a call"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith(('ch', 'sh')) else 's'}"


def listing(items: Sequence[str], number: int | None = None) -> str:
    """The first few of `number` items, and how many more there are."""
    number = len(items) if number is None else number
    if number > min(len(items), _NAMED + 1):
        items = [*items[:_NAMED], f"{number - len(items[:_NAMED]):,} more"]
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def _checkout(change: Change) -> str:
    before, after = change.before or {}, change.after or {}
    if after.get("branch") and after["branch"] == before.get("branch"):
        return f"had git swap {named(paths := after.get('paths', ()), len(paths), 'file')}"
    return f"switched to {after.get('branch') or str(after.get('commit'))[:7]}"


def _schema_object(change: Change) -> str:
    kind, name = change.key["type"], change.key["name"]
    return f"the {kind} {name}{f' of {change.collection}' * (kind == 'column')}"
