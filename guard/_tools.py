"""The wrappers behind `@guard.tool`."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from denial_guard._recording import Recording

if TYPE_CHECKING:
    from denial_guard._guard import Guard


def wrap_tool(guard: Guard, function: Callable[..., Any], name: str | None, read_only: bool) -> Callable[..., Any]:
    tool = name or function.__name__
    signature = inspect.signature(function)
    guard._register_tool(tool, read_only=read_only)

    def recording(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Recording:
        arguments = dict(signature.bind(*args, **kwargs).arguments)
        for parameter in signature.parameters.values():
            if parameter.kind is parameter.VAR_KEYWORD:
                arguments.update(arguments.pop(parameter.name, {}))
        return Recording(guard, tool, arguments, read_only=read_only)

    @functools.wraps(function)
    def sync_tool(*args: Any, **kwargs: Any) -> Any:
        with recording(args, kwargs) as call:
            call.result = function(*args, **kwargs)
        return call.result

    @functools.wraps(function)
    async def async_tool(*args: Any, **kwargs: Any) -> Any:
        async with recording(args, kwargs) as call:
            call.result = await function(*args, **kwargs)
        return call.result

    return async_tool if inspect.iscoroutinefunction(function) else sync_tool
