"""The object that users hold: probes, settings, decorators and sessions."""

from __future__ import annotations

import os
import threading
import weakref
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self, TypeVar, overload

from denial_guard._session import Mode, Policy, Session
from denial_guard.checking._settings import Settings
from denial_guard.model._call import Call, new_id
from denial_guard.model._context import open_sessions
from denial_guard.model._conventions import Conventions
from denial_guard.model._errors import UsageError, UsageTypeError
from denial_guard.model._probe import Probe
from denial_guard.model._reader import Reader
from denial_guard.model._review import AnyReviewer
from denial_guard.model._threads import fork_aware
from denial_guard.recording._observers import Observers
from denial_guard.recording._recorder import Recorder
from denial_guard.wrapping._lifecycle import FailureTest, Recording
from denial_guard.wrapping._tools import ToolOptions, wrap_tool
from denial_guard.wrapping._wiring import Wiring

if TYPE_CHECKING:
    from uuid import UUID

    from denial_guard.checking._glossary import Glossary
    from denial_guard.ledger._config import LedgerConfig
    from denial_guard.ledger._ledger import Ledger

F = TypeVar("F", bound=Callable[..., Any])

MAX_NAMED_SESSIONS = 1_000


class Guard:
    """Watches stores through probes, records what each tool call changes, and checks replies against that.

    Args:
        probes: The stores to watch. The guard owns them, and closes them with itself.
        on_contradiction: Whether a false claim raises ContradictionError, or is only reported.
        on_undisclosed: The same, for destruction that nobody asked for or mentioned.
        on_suspected: The same, for a claim that the evidence speaks against without proving it false.
        all_tools_wrapped: The agent can act only through this guard's tools, so what no call did was not done.
        capture_content: Let keys, values, arguments and results into logs, spans and Sentry events.
        ledger: A file in which to keep every call and verdict.
        reader: A ModelReader, whose claims are added to those that the built-in rules find.
        reviewer: A Reviewer, whose model judges each reply against the evidence.
        observers: Objects to be told of every call and check. See Observer.
        telemetry: Whether to add the default observers: logs, and OpenTelemetry and Sentry where they are set up.
        aliases: Other words for the names of tables and columns.
        verbs: The application's own words for actions.
        soft_deletes: The columns that mark a row as deleted.
        bookkeeping: The tables and columns that the application keeps up by itself.
        cents: The columns that hold money in hundredths.
        probe_timeout: Seconds after which a probe that has not answered is a gap. None waits for good.
        approve: Asked before a call with plainly destructive SQL, which runs only if it returns True.
    """

    def __init__(
        self,
        *probes: Probe,
        on_contradiction: Mode = "raise",
        on_undisclosed: Mode = "trace",
        on_suspected: Mode = "trace",
        all_tools_wrapped: bool = False,
        capture_content: bool = False,
        ledger: str | os.PathLike[str] | LedgerConfig | None = None,
        reader: Reader | None = None,
        reviewer: AnyReviewer | None = None,
        observers: Iterable[object] = (),
        telemetry: bool = True,
        aliases: Mapping[str, str | Iterable[str]] | None = None,
        verbs: Mapping[str, str] | None = None,
        soft_deletes: Iterable[str] | None = None,
        bookkeeping: Iterable[str] | None = None,
        cents: Iterable[str] | None = None,
        probe_timeout: float | None = 30,
        approve: Callable[[Call], bool | Awaitable[bool]] | None = None,
    ) -> None:
        self._policy = Policy(on_contradiction, on_undisclosed, on_suspected)
        if approve is not None and not callable(approve):
            raise UsageTypeError(f"approve must be a function from a call to a bool, not {type(approve).__name__}.")
        if reader is not None and (isinstance(reader, type) or not isinstance(reader, Reader)):
            raise UsageTypeError(
                f"reader must be a ModelReader, not {type(reader).__name__}. Import it from "
                "denial_guard.integrations.llm, and pass ModelReader(function) or ModelReader(name, base_url=...)."
            )
        if reviewer is not None and (isinstance(reviewer, type) or not isinstance(reviewer, AnyReviewer)):
            raise UsageTypeError(
                f"reviewer must be a Reviewer, not {type(reviewer).__name__}. Import it from "
                "denial_guard.integrations.llm, and pass Reviewer(model)."
            )
        glossary = _glossary(aliases, verbs, soft_deletes=soft_deletes, bookkeeping=bookkeeping, cents=cents)
        self._recorder = Recorder(probes, _seconds(probe_timeout))
        told = Observers(observers, telemetry=telemetry)
        self._ledger: Ledger | None = None
        if ledger is not None:
            from denial_guard.ledger._ledger import open_ledger

            self._ledger = open_ledger(ledger, self._recorder)
        conventions = glossary.conventions if glossary else Conventions()
        self._wiring = Wiring(self._recorder, told, self._ledger, approve, capture_content, conventions)
        if reviewer is not None:
            from denial_guard.checking.review._reviews import Reviews

            self._wiring.reviews = Reviews(reviewer, self._ledger, told)
        self._settings = Settings(self._wiring.tools, all_tools_wrapped, glossary, reader)
        #: Every named session that is in use anywhere; `_recent` keeps the latest ones alive between uses.
        self._named: weakref.WeakValueDictionary[str, Session] = weakref.WeakValueDictionary()
        self._recent: OrderedDict[str, Session] = OrderedDict()
        self._lock = threading.Lock()
        fork_aware.add(self)

    @overload
    def tool(
        self, function: F, /, *, name: str | None = None, read_only: bool = False, failed: FailureTest | None = None
    ) -> F: ...
    @overload
    def tool(
        self, /, *, name: str | None = None, read_only: bool = False, failed: FailureTest | None = None
    ) -> Callable[[F], F]: ...
    def tool(
        self,
        function: Any = None,
        /,
        *,
        name: str | None = None,
        read_only: bool = False,
        failed: FailureTest | None = None,
    ) -> Any:
        """Record every call of a function. Its signature, result and exceptions stay its own.

        With `read_only`, SQL that plainly writes is refused before the function runs, and any change is reported.
        `failed` is given each result, and says whether it tells of a failure: True, False, or None for unknown.
        """

        def decorate(function: Any) -> Any:
            return wrap_tool(function, ToolOptions(name, read_only, failed), self._wiring, self._current_session)

        return decorate if function is None else decorate(function)

    @overload
    def agent(
        self, function: F, /, *, name: str | None = None, session_id: str | None = None, prompt: str | None = None
    ) -> F: ...
    @overload
    def agent(
        self, /, *, name: str | None = None, session_id: str | None = None, prompt: str | None = None
    ) -> Callable[[F], F]: ...
    def agent(
        self,
        function: Any = None,
        /,
        *,
        name: str | None = None,
        session_id: str | None = None,
        prompt: str | None = None,
    ) -> Any:
        """Check the text that a function returns or yields, in the open session or else in a new one.

        `session_id` and `prompt` name the parameters that hold the conversation's id and the user's message.
        """
        from denial_guard.wrapping._agents import wrap_agent

        if function is None:
            return lambda function: wrap_agent(self._agent_session, function, name, session_id, prompt)
        return wrap_agent(self._agent_session, function, name, session_id, prompt)

    def session(self, id: str | int | UUID | None = None) -> Session:
        """A new conversation; or, with `id`, the one of that name, which is begun if need be."""
        if id is None:
            return self._new_session(new_id())
        session = self._kept_session(_session_name(id))
        session._conversation_id = session.id
        return session

    def _kept_session(self, name: str) -> Session:
        with self._lock:
            session = self._named.get(name) or self._new_session(name)
            self._named[name] = self._recent[name] = session
            self._recent.move_to_end(name)
            # Held until the lock is released, since freeing a session may run the finalisers of tools' results.
            _evicted = self._recent.popitem(last=False) if len(self._recent) > MAX_NAMED_SESSIONS else None
        return session

    def close(self) -> None:
        """Close the probes and the ledger. Tools still run afterwards, and their calls have gaps."""
        with self._lock:
            if self._wiring.closed:
                return
            self._wiring.closed = True
        if self._wiring.reviews:
            self._wiring.reviews.close()
        self._recorder.close()
        if self._ledger:
            self._ledger.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _new_session(self, id: str) -> Session:
        return Session(self, id, self._wiring, self._settings, self._policy)

    def _current_session(self) -> Session | None:
        mine = (s for s in reversed(open_sessions.get()) if s.guard is self and isinstance(s, Session))
        return next(mine, None)

    def _agent_session(self, id: str | int | UUID | None) -> Session:
        return (self._current_session() if id is None else None) or self.session(id)

    def _recording(self, tool: str, arguments: Mapping[str, Any]) -> Recording:
        return Recording(self._wiring, self._current_session(), tool, arguments)

    def _after_fork(self) -> None:
        self._lock = threading.Lock()

    def __repr__(self) -> str:
        return f"Guard({', '.join(source.name for source in self._recorder.sources)})"


def _glossary(aliases: Any, verbs: Any, **conventions: Any) -> Glossary | None:
    given = {name: value for name, value in conventions.items() if value is not None}
    if aliases is None and verbs is None and not given:
        return None
    from denial_guard.checking._glossary import Glossary

    return Glossary(aliases, verbs, **given)


def _seconds(timeout: object) -> float | None:
    if timeout is None:
        return None
    if isinstance(timeout, bool) or not isinstance(timeout, int | float):
        raise UsageTypeError(f"probe_timeout must be a number of seconds or None, not {type(timeout).__name__}.")
    if not timeout > 0:
        raise UsageError(f"probe_timeout must be more than 0, not {timeout}. Pass None for no limit.")
    return timeout if timeout < threading.TIMEOUT_MAX else None


def _session_name(id: object) -> str:
    if isinstance(id, bool) or not (isinstance(id, str | int) or hasattr(id, "urn")):  # uuid is slow to import
        raise UsageTypeError(f"A session's id must be text, an int or a UUID, not {type(id).__name__}. Pass str(id).")
    if not str(id).strip():
        raise UsageError("A session's id is empty. Leave it out to begin a session with no name.")
    return str(id)
