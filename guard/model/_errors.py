"""The errors that the library raises."""

from __future__ import annotations

import importlib
from types import FrameType, ModuleType


class GuardError(Exception):
    """The base of every error that the library raises."""


class CallRefused(GuardError):
    """A tool was not run, because of `read_only` or `approve`."""


class ToolError(Exception):
    """The `error` of a call whose failure was reported as text, and not raised here."""


class UsageError(GuardError, ValueError):
    """An argument has a value that cannot work."""


class UsageTypeError(GuardError, TypeError):
    """An argument has a type that cannot work."""


class MissingExtra(GuardError, ImportError):
    """An optional dependency is not installed."""


def reraise_signal(error: BaseException) -> None:
    """Raise again what a signal handler raised, such as the application's time-out, if `error` is or comes of that.

    Such an exception lands in whatever code is running. So this comes first in any `except` clause that would
    swallow it: one for Exception, or for OSError, of which TimeoutError is a kind.
    """
    for suspect in filter(None, (error, error.__cause__)):
        entry, outer = suspect.__traceback__, set[int]()
        while entry:
            if outer and _is_handler(entry.tb_frame, outer):
                raise suspect
            outer.add(id(entry.tb_frame))
            entry = entry.tb_next


def _is_handler(frame: FrameType, outer: set[int]) -> bool:
    """A handler is called with a number and the frame that it interrupts, perhaps as `*args`.

    That need not be the frame just above it in a traceback, to which Cython adds frames of its own making.
    """
    given = [item for value in frame.f_locals.values() for item in (value[:3] if type(value) is tuple else [value])]
    return any(id(item) in outer for item in given) and any(type(item) is int for item in given)


def require(module: str, *, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtra(
            f"{module} cannot be imported ({error}). Install denial-guard with its '{extra}' extra: "
            f"in a clone, pip install '.[{extra}]'"
        ) from error
