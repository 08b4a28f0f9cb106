"""Telling the server which calls a statement belongs to, so that the journal's triggers can record it."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from denial_guard.model._errors import UsageTypeError
from denial_guard.model._unflushed import running_calls
from denial_guard.probes._postgres._tagging._tags import SETTING, tag_of

#: Each has a module here, named after it, whose `tag` returns None for an object that it does not take.
_LIBRARIES = ("sqlalchemy", "django", "asyncpg", "psycopg2", "psycopg")


def tag(target: Any) -> Any:
    """Make a connection, pool or engine tag its statements from now on; or return a tagged copy of an environment."""
    if isinstance(target, Mapping):
        options = f"{target.get('PGOPTIONS', '')} -c {SETTING}={tag_of(running_calls())}"
        return {**target, "PGOPTIONS": options.strip()}
    kinds = (target if isinstance(target, type) else type(target)).__mro__
    packages = {kind.__module__.partition(".")[0] for kind in kinds}
    if packages & {"psycopg_pool", "psycopg2"} and hasattr(target, "getconn"):
        return _tag_pool(target)
    library = next((library for library in _LIBRARIES if library in packages), None)
    if library and (tagged := import_module(f"{__name__}._{library}").tag(target)) is not None:
        return tagged
    raise UsageTypeError(
        "tag() takes a SQLAlchemy engine, Django's connections, a connection or pool of psycopg, psycopg2 or asyncpg, "
        f"or a subprocess's environment, not {type(target).__name__}."
    )


def _tag_pool(pool: Any) -> Any:
    getconn = pool.getconn

    def tagging_getconn(*args: Any, **kwargs: Any) -> Any:
        return tag(getconn(*args, **kwargs))

    async def tagging_agetconn(*args: Any, **kwargs: Any) -> Any:
        return tag(await getconn(*args, **kwargs))

    if getattr(getconn, "__module__", None) != __name__:
        pool.getconn = tagging_agetconn if inspect.iscoroutinefunction(getconn) else tagging_getconn
    return pool
