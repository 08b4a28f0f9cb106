"""The object that users hold: probes, settings, decorators and sessions."""

from __future__ import annotations

import os
import threading
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self, TypeVar, overload

from denial_guard._calls import Call, new_id
from denial_guard._context import open_sessions
from denial_guard._observers import Observers
from denial_guard._probe import Probe
from denial_guard._recorder import Recorder
from denial_guard._session import Mode, Session, check_mode
from denial_guard._tools import wrap_tool

if TYPE_CHECKING:
    from denial_guard.claims._claim import Reader
    from denial_guard.ledger._config import LedgerConfig
    from denial_guard.ledger._ledger import Ledger

F = TypeVar("F", bound=Callable[..., Any])

MAX_NAMED_SESSIONS = 1_000


class Guard:
    """Watches stores through probes, records what each tool call changes, and checks replies against that."""

    def __init__(
        self,
        *probes: Probe,
        on_contradiction: Mode = "raise",
        on_undisclosed: Mode = "trace",
        all_tools_wrapped: bool = False,
        capture_content: bool = False,
        ledger: str | os.PathLike[str] | LedgerConfig | None = None,
        reader: Reader | None = None,
        observers: Iterable[object] = (),
        telemetry: bool = True,
        aliases: Mapping[str, str | Iterable[str]] | None = None,
        verbs: Mapping[str, str] | None = None,
        approve: Callable[[Call], bool | Awaitable[bool]] | None = None,
    ) -> None:
        check_mode("on_contradiction", on_contradiction)
        check_mode("on_undisclosed", on_undisclosed)
        self._on_contradiction = on_contradiction
        self._on_undisclosed = on_undisclosed
        self._all_tools_wrapped = all_tools_wrapped
        self._capture_content = capture_content
        self._reader = reader
        self._aliases = aliases or {}
        self._verbs = verbs or {}
        self._approve = approve
        self._recorder = Recorder(probes)
        self._observers = Observers(observers, telemetry=telemetry)
        self._ledger: Ledger | None = None
        if ledger is not None:
            from denial_guard.ledger._ledger import open_ledger

            self._ledger = open_ledger(ledger, self._recorder)
        #: Each registered tool's name, and whether it is read-only.
        self._tools: dict[str, bool] = {}
        self._named: OrderedDict[str, Session] = OrderedDict()
        self._lock = threading.Lock()

    @overload
    def tool(self, function: F, /, *, name: str | None = None, read_only: bool = False) -> F: ...
    @overload
    def tool(self, /, *, name: str | None = None, read_only: bool = False) -> Callable[[F], F]: ...
    def tool(self, function: Any = None, /, *, name: str | None = None, read_only: bool = False) -> Any:
        """Record every call of a function. Its signature, result and exceptions stay its own."""
        if function is None:
            return lambda function: wrap_tool(self, function, name, read_only)
        return wrap_tool(self, function, name, read_only)

    def session(self, id: str | None = None) -> Session:
        """A new conversation; or, with `id`, the one of that name, which is begun if need be."""
        if id is None:
            return Session(self, new_id())
        id = str(id)
        with self._lock:
            session = self._named.pop(id, None) or Session(self, id)
            self._named[id] = session
            if len(self._named) > MAX_NAMED_SESSIONS:
                self._named.popitem(last=False)
            return session

    def close(self) -> None:
        """Close the probes and the ledger."""
        with self._recorder.lock:
            for source in self._recorder.sources:
                source.probe.close()
        if self._ledger:
            self._ledger.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _current_session(self) -> Session | None:
        return next((session for session in reversed(open_sessions.get()) if session.guard is self), None)

    def _register_tool(self, name: str, *, read_only: bool = False) -> None:
        self._tools[name] = read_only

    def __repr__(self) -> str:
        return f"Guard({', '.join(source.name for source in self._recorder.sources)})"
