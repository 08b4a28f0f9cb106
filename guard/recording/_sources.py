"""A probe as the guard holds it: under a unique name, with every failure turned into a gap."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import TypeVar

from denial_guard.model import _unflushed
from denial_guard.model._call import Call, Sighting
from denial_guard.model._change import Delta, Gap
from denial_guard.model._context import as_probe
from denial_guard.model._errors import GuardError, UsageError, UsageTypeError, reraise_signal
from denial_guard.model._probe import Collection, Probe, Record
from denial_guard.model._threads import in_our_thread
from denial_guard.recording._activity import Owners
from denial_guard.recording._deadlines import ProbeThread, TimedLock
from denial_guard.recording._late_commits import LateCommits
from denial_guard.recording._observers import log

T = TypeVar("T")

#: Other calls wait while changes are examined.
_MAX_EXAMINED = 500
_UNFLUSHED = "an ORM session still held unflushed changes when the call ended"
_UNCOMMITTED = "a write transaction was still open when the call ended"
#: The base of a database's errors in any DB-API driver, SQLAlchemy and Django; and in asyncpg.
_REFUSALS = ("DatabaseError", "PostgresError")
_MEMBERS = ("name", "poll", "collections", "records", "close")


class Source:
    """Used only under the recorder's lock, which `collections` and `records` take for themselves."""

    def __init__(self, probe: Probe, name: str, lock: TimedLock, timeout: float | None) -> None:
        self.probe = probe
        self.name = name
        self.shared: bool | None = getattr(probe, "shared", None)
        #: The collections that something other than a call was seen to change.
        self.learned_shared: set[str] = set()
        #: What the last poll could not see.
        self.gaps: list[Gap] = []
        #: A poll was due and not made, so the next one may show changes of any age.
        self.missed = False
        #: While a write transaction is open, those who had a call open when it was first seen.
        self.uncommitted_by: Owners | None = None
        self.late_commits = LateCommits()
        on_disk = getattr(probe, "_origin", {}).get("kind") in ("files", "git")
        #: Whether work that an ORM holds back is a gap here. The journal sees to that by itself.
        self.follows_orm = not (on_disk or getattr(probe, "_journaled", False))
        self._lock, self._timeout = lock, timeout
        self._thread = ProbeThread(timeout)
        self._same_thread = bool(getattr(probe, "same_thread", False))
        #: What polls returned. One that comes too late waits here for the next, as the probe will not repeat it.
        self._answers: list[Delta] = []
        self._closed = False

    @property
    def awaits_commit(self) -> bool:
        """Whether a call that has ended may yet get changes."""
        return bool(self.late_commits or getattr(self.probe, "_awaits_commit", False))

    def is_shared(self, collection: str) -> bool:
        return collection in self.learned_shared if self.shared is None else self.shared

    def learn_from_overlap(self, sighting: Sighting) -> None:
        """Look for other writers among overlapping sessions: a busy guard may never see a moment with no call open."""
        buckets = sighting.delta._tally
        if self.shared is not None or sum(buckets.values()) > _MAX_EXAMINED:
            return
        if all(self.is_shared(bucket.collection) or bucket.kind == "updated" for bucket in buckets):
            return
        from denial_guard.recording.attribution._ownership import written_by_others

        self.learned_shared |= written_by_others(sighting, self.collections_by_name)

    def poll(self) -> Delta:
        try:
            self._ask(self._poll)
            delta = reduce(_joined, self._answers)
            self._answers.clear()
            if self.name != self.probe.name:
                delta = _renamed(delta, self.name)
        except Exception as error:
            delta = Delta()
            delta.gaps.append(self._failure(error))
        self.gaps = delta.gaps
        return delta

    def gaps_after(self, call: Call) -> list[Gap]:
        """What the probe may have missed of a call that is ending. Asked right after a poll."""
        if self._closed:
            return []
        gaps = self._await_commit(call)
        if hook := getattr(self.probe, "_gaps_after", None):
            try:
                gaps += [replace(gap, source=self.name) for gap in self._ask(lambda: list(hook(call)), quick=True)]
            except Exception as error:
                gaps.append(self._failure(error))
        return gaps

    def gaps_closed(self) -> list[tuple[Call, Gap]]:
        """Those of the probe's own `gaps_after` that the last poll has made good."""
        hook = getattr(self.probe, "_gaps_closed", None)
        return [(call, replace(gap, source=self.name)) for call, gap in hook()] if hook and self._thread.free else []

    def collections_by_name(self) -> dict[str, Collection]:
        return {collection.name: collection for collection in self.collections() or ()}

    def collections(self) -> list[Collection] | None:
        return self._listed(self.probe.collections)

    def records(self, collection: str, matching: str | None, limit: int) -> list[Record] | None:
        return self._listed(lambda: self.probe.records(collection, matching=matching, limit=limit))

    def close(self) -> None:
        if self._closed:
            return
        try:
            self._ask(self.probe.close)
        except Exception as error:
            reraise_signal(error)
            log.warning("Closing %s failed with %s", self.name, type(error).__name__)
        finally:
            self._closed = True
            self._thread.stop()

    def after_fork(self) -> None:
        self.missed |= not self._thread.free
        self._thread = ProbeThread(self._timeout)
        self.late_commits = LateCommits()

    def _poll(self) -> None:
        delta = self.probe.poll()
        if not isinstance(delta, Delta):
            raise GuardError(f"the probe's poll() returned {type(delta).__name__}, not a Delta")
        self._answers.append(delta)

    def _ask(self, question: Callable[[], T], *, quick: bool = False) -> T:
        """Run some of the probe's code, within the time limit. A `quick` question does no I/O, and needs none."""
        if self._closed:
            raise GuardError("the guard is closed")
        self._thread.wait_until_free()
        work = partial(as_probe, question)
        if quick or (self._same_thread and not in_our_thread()):
            return work()
        try:
            return self._thread.ask(work)
        except Exception as error:
            reraise_signal(error)
            if "thread" not in str(error).lower() or in_our_thread():
                raise
        answer = work()  # it holds something that only its maker's thread may use, such as a sqlite3 connection
        self._same_thread = True
        return answer

    def _failure(self, error: BaseException) -> Gap:
        reraise_signal(error)
        # Only the library's own messages are known to hold no content and no password.
        reason = str(error) if isinstance(error, GuardError) else f"the probe raised {type(error).__name__}"
        return Gap(self.name, reason)

    def _listed(self, read: Callable[[], Iterable[T]]) -> list[T] | None:
        try:
            return self._lock.run(lambda: self._ask(lambda: list(read())))
        except Exception as error:
            reraise_signal(error)
            return None

    def _await_commit(self, call: Call) -> list[Gap]:
        """A gap, if more of a call's work may be yet to come."""
        own, unsure = _unflushed.claim(call) if self.follows_orm else ((), ())
        if not (own or unsure or self.uncommitted_by) or not _may_have_written(call):
            return []
        alone = not (self.shared or self.learned_shared) and self.uncommitted_by == frozenset({call.session_id})
        if not (own or alone) and self._saw_work_of(call):  # what is left may well be another's
            return []
        gap = Gap(self.name, _UNFLUSHED if own or unsure else _UNCOMMITTED)
        self.late_commits.add(call, gap, in_doubt=bool(unsure))
        return [gap]

    def _saw_work_of(self, call: Call) -> bool:
        """Whether a change that its arguments name has shown. Another, such as an audit row, may have gone ahead."""
        from denial_guard.recording.attribution import tie

        collections = self.collections_by_name() if call._sightings else {}
        return any(
            tie(call, change, sighting, collections)
            for sighting in call._sightings
            for change in sighting.delta.changes
            if change.source == self.name
        )


def name_sources(probes: Sequence[Probe], lock: TimedLock, timeout: float | None) -> list[Source]:
    seen: Counter[str] = Counter()
    sources = []
    for probe in probes:
        _validate(probe)
        seen[probe.name] += 1
        name = probe.name if seen[probe.name] == 1 else f"{probe.name}#{seen[probe.name]}"
        sources.append(Source(probe, name, lock, timeout))
    if len({id(probe) for probe in probes}) < len(probes):
        raise UsageError("The same probe was given twice. Pass each probe once.")
    return sources


def _validate(probe: object) -> None:
    missing = [member for member in _MEMBERS if not hasattr(probe, member)]
    if isinstance(probe, type):
        raise UsageTypeError(f"Guard takes probes, not the class {probe.__name__}. Pass {probe.__name__}(...).")
    if "poll" in missing:
        raise UsageTypeError(
            f"Guard takes probes, not {type(probe).__name__}. Pass Files(folder), SQLite(path), Postgres(dsn) or "
            "State(read), from denial_guard.probes, each as an argument of its own."
        )
    if missing:
        raise UsageTypeError(f"{type(probe).__name__} is not a whole probe: it lacks {', '.join(missing)}.")


def _may_have_written(call: Call) -> bool:
    """A lone statement that its driver refused wrote nothing. Any other call may have raised after it wrote."""
    from denial_guard.calls.sql._intent import sql_of

    sql = sql_of(call)
    refused = any(kind.__name__ in _REFUSALS for kind in type(call.error).__mro__)
    if call.read_only or (refused and len(sql.statements) == 1):
        return False
    return sql.may_write or not sql.statements


def _joined(earlier: Delta, later: Delta) -> Delta:
    earlier._merge(later)
    for call_id, part in later._tagged.items():
        earlier._for_call(call_id)._merge(part)
    earlier.gaps, earlier.uncommitted = list(dict.fromkeys([*earlier.gaps, *later.gaps])), later.uncommitted
    return earlier


def _renamed(delta: Delta, name: str) -> Delta:
    renamed = Delta()
    renamed.uncommitted = delta.uncommitted
    renamed.gaps = [replace(gap, source=name) for gap in delta.gaps]
    renamed._tagged = {call_id: _renamed(part, name) for call_id, part in delta._tagged.items()}
    for change in delta.changes:
        renamed.add(replace(change, source=name))
    for bucket in delta._unlisted():
        renamed._take_unlisted(delta, bucket, name)
    return renamed
