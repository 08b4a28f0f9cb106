"""Tagging asyncpg, which has no hook before a statement, with subclasses that override its public methods."""

from __future__ import annotations

from collections.abc import Callable, Generator
from functools import cache, partial, wraps
from typing import Any

import asyncpg  # type: ignore[import-untyped]

from denial_guard.model._errors import UsageError
from denial_guard.model._unflushed import running_calls
from denial_guard.probes._postgres._tagging._tags import tagger_of

_QUERIES = ("execute", "executemany", "fetch", "fetchrow", "fetchval", "fetchmany")
_COPIES = ("copy_to_table", "copy_records_to_table")


def tag(target: Any) -> Any:
    if isinstance(target, type):
        return _connection_class(target) if issubclass(target, asyncpg.Connection) else None
    if isinstance(target, asyncpg.Pool):
        target.__class__ = _pool_class(target.__class__)
    elif isinstance(target, asyncpg.Connection):
        connection = _behind(target) if isinstance(target, asyncpg.pool.PoolConnectionProxy) else target
        connection.__class__ = _connection_class(connection.__class__)
    else:
        return None
    return target


def _behind(proxy: Any) -> Any:
    """The one use of a private name: a pool that exists already has no public way to its connections."""
    try:
        return proxy._con
    except AttributeError:
        raise UsageError(
            f"tag() cannot reach the connections of a pool of asyncpg {asyncpg.__version__}. "
            "Pass connection_class=postgres.tag(asyncpg.Connection) to create_pool instead."
        ) from None


def _subclass(base: Any, methods: dict[str, Any]) -> Any:
    if getattr(base, "_tags", False):
        return base
    return type(base)(
        base.__name__, (base,), {"__slots__": (), "__module__": base.__module__, "_tags": True, **methods}
    )


@cache
def _connection_class(base: Any) -> Any:
    return _subclass(base, {name: _tagging(base, name) for name in (*_QUERIES, *_COPIES) if hasattr(base, name)})


@cache
def _pool_class(base: Any) -> Any:
    return _subclass(base, {"acquire": lambda pool, **options: _Acquiring(base.acquire(pool, **options))})


def _tagging(base: Any, name: str) -> Callable[..., Any]:
    method = getattr(base, name)

    @wraps(method)
    async def tagging(connection: Any, *args: Any, **kwargs: Any) -> Any:
        tagger, calls = tagger_of(connection), running_calls()
        statement = partial(method, connection, *args, **kwargs)
        if not tagger.is_needed(calls):
            return await statement()

        def send(sql: str) -> Any:
            return (base.fetchval if sql.startswith("SELECT") else base.execute)(connection, sql)

        return await tagger.arun(statement, args[0] if args and name in _QUERIES else None, calls, send)

    return tagging


class _Acquiring:
    """What `pool.acquire()` returns, which may be awaited or entered."""

    def __init__(self, acquiring: Any) -> None:
        self._acquiring = acquiring

    def __await__(self) -> Generator[Any, None, Any]:
        return tag((yield from self._acquiring.__await__()))

    async def __aenter__(self) -> Any:
        return tag(await self._acquiring.__aenter__())

    async def __aexit__(self, *exception: object) -> None:
        await self._acquiring.__aexit__(*exception)
