"""What the two decorators share: looking into a callable, and making a wrapper that passes for it."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, Literal

from denial_guard.model._errors import UsageError, UsageTypeError

Function = Callable[..., Any]
Kind = Literal["function", "coroutine", "generator", "async generator"]

#: One of these is on the tool objects of OpenAI Agents, LangChain, Pydantic AI, MCP and LlamaIndex.
_TOOL_OBJECT_MARKS = ("on_invoke_tool", "args_schema", "function_schema", "fn_metadata", "to_langchain_tool")


def check_function(function: object, decorator: str) -> None:
    kind = type(function).__name__
    if isinstance(function, str):
        raise UsageTypeError(f"{decorator} takes a function, not str. To give it a name, write {decorator}(name=...).")
    if isinstance(function, type):
        raise UsageTypeError(f"{decorator} takes a function, not the class {function.__name__}. Decorate its methods.")
    if not inspect.isroutine(function) and any(mark in dir(function) for mark in _TOOL_OBJECT_MARKS):
        raise UsageTypeError(
            f"{decorator} takes a function, not a framework's {kind} object. "
            f"Put {decorator} below the framework's decorator, directly above the def."
        )
    if not callable(function):
        raise UsageTypeError(f"{decorator} takes a function, not {kind}. Put it directly above the def.")


def name_of(function: Function, given: str | None) -> str:
    if given is not None:
        if not isinstance(given, str):
            raise UsageTypeError(f"name must be text, not {type(given).__name__}.")
        if not given.strip():
            raise UsageError("name is empty. Leave it out to use the function's own.")
        return given
    while isinstance(function, functools.partial) and not hasattr(function, "__name__"):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__))


def kind_of(function: Function) -> Kind:
    for candidate in (function, _body(function)):
        if inspect.iscoroutinefunction(candidate):
            return "coroutine"
        if inspect.isasyncgenfunction(candidate):
            return "async generator"
        if inspect.isgeneratorfunction(candidate):
            return "generator"
    return "function"


def disguise(wrapper: Function, function: Function) -> Function:
    """Give `wrapper` the name, docstring, signature and type hints from which frameworks build a tool's schema."""
    body = _body(function)
    if body is function:
        return functools.update_wrapper(wrapper, function)
    # Type hints are resolved in the globals of `__wrapped__`, which a partial or an object does not have.
    functools.update_wrapper(wrapper, body, updated=())
    wrapper.__name__ = wrapper.__qualname__ = name_of(function, None)
    if not isinstance(function, functools.partial) or "__doc__" in vars(function):
        wrapper.__doc__ = function.__doc__ or wrapper.__doc__
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return wrapper
    hints = getattr(body, "__annotations__", {})
    wrapper.__annotations__ = {name: hints[name] for name in (*signature.parameters, "return") if name in hints}
    wrapper.__signature__ = signature  # type: ignore[attr-defined]
    return wrapper


def _body(function: Function) -> Function:
    """The function that does the work of a partial or a callable object."""
    while isinstance(function, functools.partial):
        function = function.func
    return function if inspect.isroutine(function) or hasattr(function, "__wrapped__") else type(function).__call__
