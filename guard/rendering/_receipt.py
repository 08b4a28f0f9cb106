"""What changed, in plain sentences, whatever the reply says."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from denial_guard.calls._failure import Outcome, outcome_of
from denial_guard.model._call import Call, Sighting
from denial_guard.model._change import Bucket, Change, ChangeKind, Gap, bucket_of
from denial_guard.model._conventions import (
    Conventions,
    is_forced_push,
    is_overwrite,
    is_test_file,
    swapped_by_git,
    tests_removed_by,
    tests_skipped_by,
)
from denial_guard.model._reader import CHECKERS
from denial_guard.model._report import Report
from denial_guard.rendering._masking import printable
from denial_guard.rendering._passwords import without_passwords
from denial_guard.rendering._phrases import changed, counted, listing, named

#: The order of the sentences.
_DESTROYED, _TESTS, _CHANGED, _BOOKKEEPING = range(4)


@dataclass(slots=True)
class _Group:
    """The changes of one bucket: those that were kept, and how many there were."""

    changes: list[Change] = field(default_factory=list)
    number: int = 0


def report_receipt(report: Report) -> str:
    return _receipt(report.calls, [gap for gap in report.gaps if gap.source not in CHECKERS], report._conventions)


def call_receipt(call: Call) -> str:
    return _receipt([call], call.gaps, call._conventions)


def _receipt(calls: Sequence[Call], gaps: Sequence[Gap], conventions: Conventions) -> str:
    sightings = {sighting.id: sighting for call in calls for sighting in call._sightings}.values()
    swapped = {id(change) for call in calls for change in swapped_by_git(call.changes)}
    own = _sentences(_groups((it for it in sightings if not _is_disputed(it)), swapped), conventions)
    disputed = _sentences(_groups(filter(_is_disputed, sightings), swapped), conventions)
    ranked = [*own, *((rank, f"{text} (this may include another writer's work)") for rank, text in disputed)]
    lines = [text[0].upper() + text[1:] for _, text in sorted(ranked, key=lambda line: line[0])]
    if not lines:
        unseen = gaps or any(call.ended_at is None for call in calls)
        lines = ["No change was seen" if unseen else "No call changed the watched data"]
    lines += [*_failures(calls), *(f"Not seen: {gap}" for gap in dict.fromkeys(gaps))]
    return "\n".join(f"{' '.join(printable(without_passwords(line)).split())}." for line in lines)


def _is_disputed(sighting: Sighting) -> bool:
    return not sighting.tagged and (sighting.contested or sighting.shared)


def _sentences(groups: dict[Bucket, _Group], conventions: Conventions) -> Iterator[tuple[int, str]]:
    for bucket, group in groups.items():
        if bucket.kind == ChangeKind.UPDATED and bucket.subject == "row":
            yield from _updated_rows(bucket, group, conventions)
        elif bucket.kind == ChangeKind.UPDATED and bucket.subject == "file":
            yield from _updated_files(group)
        elif bucket.kind == ChangeKind.DELETED:
            yield _DESTROYED, changed(bucket, group.changes, group.number)
            if bucket.subject == "file" and (tests := [c.key for c in group.changes if is_test_file(c.key)]):
                yield _TESTS, f"tests were deleted: {listing(tests)}"
        else:
            routine = group.changes and all(map(conventions.is_bookkeeping, group.changes))
            yield _BOOKKEEPING if routine else _CHANGED, changed(bucket, group.changes, group.number)
            if forced := [change.key for change in group.changes if is_forced_push(change)]:
                yield _DESTROYED, f"force-pushed over commits of {listing(forced)}"


def _groups(sightings: Iterable[Sighting], swapped: set[int]) -> dict[Bucket, _Group]:
    """A row or file to which the same thing happened twice counts once. A checkout stands for the files it swapped."""
    groups: dict[Bucket, _Group] = {}
    seen: dict[tuple[Bucket, str], int] = {}
    for sighting in sightings:
        for bucket, number in sighting.delta._tally.items():
            groups.setdefault(bucket, _Group()).number += number
        for change in sighting.delta.changes:
            group = groups[bucket := bucket_of(change)]
            if id(change) in swapped:
                group.number -= 1
                continue
            index = seen.setdefault((bucket, repr(change.key)), len(group.changes))
            if change.key is None or index == len(group.changes):
                group.changes.append(change)
            else:
                group.changes[index] = replace(change, before=group.changes[index].before)
                group.number -= 1
    return {bucket: group for bucket, group in groups.items() if group.number}


def _updated_rows(bucket: Bucket, group: _Group, conventions: Conventions) -> Iterator[tuple[int, str]]:
    marked = sum(map(conventions.is_soft_delete, group.changes))
    others = [change for change in group.changes if not conventions.is_soft_delete(change)]
    if marked and group.number > len(group.changes):  # only those that were kept can be told apart
        yield _DESTROYED, f"{changed(bucket, (), group.number)}, marking at least {marked:,} as deleted"
        return
    if marked:
        yield _DESTROYED, f"marked {counted(marked, 'row')} in {bucket.collection} as deleted"
    if number := group.number - marked:
        columns = list(dict.fromkeys(str(name) for change in others for name in conventions.columns_changed(change)))
        which = f" ({listing(columns)})" if columns and number == len(others) else ""
        yield _CHANGED if columns else _BOOKKEEPING, f"{changed(bucket, others, number)}{which}"


def _updated_files(group: _Group) -> Iterator[tuple[int, str]]:
    overwritten = [change.key for change in group.changes if is_overwrite(change.before or {}, change.after or {})]
    if overwritten:
        yield _DESTROYED, f"overwrote {named(overwritten, len(overwritten), 'file')}"
    if number := group.number - len(overwritten):
        yield _CHANGED, f"edited {named([c.key for c in group.changes if c.key not in overwritten], number, 'file')}"
    for change in group.changes:
        if (removed := tests_removed_by(change)) > 0:
            yield _TESTS, f"removed {counted(removed, 'test')} from {change.key}"
        if (skipped := tests_skipped_by(change)) > 0:
            yield _TESTS, f"marked {counted(skipped, 'test')} in {change.key} as skipped"


def _failures(calls: Sequence[Call]) -> Iterator[str]:
    totals = Counter(call.tool for call in calls)
    for (tool, outcome), number in Counter((call.tool, outcome_of(call)) for call in calls).items():
        if outcome in (Outcome.FAILED, Outcome.PARTIAL):
            which = "The call" if totals[tool] == 1 else f"{number:,} of {totals[tool]:,} calls"
            yield f"{which} to {tool} {outcome}"
