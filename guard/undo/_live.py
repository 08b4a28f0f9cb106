"""Undoing a session that is still in this process."""

from __future__ import annotations

import tempfile
import weakref
from collections.abc import Sequence
from contextlib import closing
from typing import Any, TextIO

from denial_guard.ledger._ledger import Ledger, encoder_for
from denial_guard.ledger._location import store_at
from denial_guard.ledger._pruning import holds_session, remove_session
from denial_guard.ledger._redaction import Redactor
from denial_guard.model._call import Call
from denial_guard.recording._recorder import Recorder
from denial_guard.undo._plan import Restoration
from denial_guard.undo._record import PREFIX
from denial_guard.undo._restore import Calls, Databases, Folders, Request, call_ids
from denial_guard.undo._targets import Target, named_targets

_scratch: weakref.WeakKeyDictionary[Recorder, tempfile.TemporaryDirectory[str]] = weakref.WeakKeyDictionary()


def restore_live(
    recorder: Recorder,
    ledger: Ledger | None,
    session_id: str,
    calls: Sequence[Call],
    call: Calls = None,
    *,
    db: Databases = None,
    files: Folders = None,
    apply: bool = False,
    skip_conflicts: bool = False,
    sql: TextIO | None = None,
) -> Restoration:
    recorder.poll()  # for what a call's transaction has committed since the call ended
    location = ledger.settle() if ledger else _scratch_ledger(recorder, session_id, calls)
    request = Request(location, session_id, call_ids(call), named_targets(db, files))
    with closing(store_at(request.ledger)) as store:
        if not (calls or holds_session(store, request.session)):
            return Restoration(request.session, [])
    probes: list[Any] = [source.probe for source in recorder.sources]
    request.defaults = [Target(probe._origin, probe._dsn) for probe in probes if getattr(probe, "_dsn", None)]
    # Made with no call open, the writes would teach the guard that the store has other writers.
    own = Call("restore", {}, session_id=PREFIX + request.session)
    recorder.begin(own)
    try:
        return request.run(apply=apply, skip_conflicts=skip_conflicts, sql=sql)
    finally:
        recorder.end(own)
        recorder.end_turn(PREFIX + request.session)


def _scratch_ledger(recorder: Recorder, session_id: str, calls: Sequence[Call]) -> str:
    """A guard with no ledger gets a private one for its restores, which lasts as long as it does."""
    if recorder not in _scratch:
        _scratch[recorder] = folder = tempfile.TemporaryDirectory(prefix="denial-guard-")
        weakref.finalize(recorder, folder.cleanup)
    location = f"{_scratch[recorder].name}/ledger.db"
    encoder = encoder_for(recorder, Redactor(()))
    with closing(store_at(location, create=True)) as store:
        remove_session(store, session_id)
        for call in calls:
            store.append(encoder.start(call) if call.ended_at is None else encoder.finish(call).entry)
    return location
