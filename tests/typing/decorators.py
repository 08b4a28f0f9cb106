"""Checked by mypy, and never run: decorated functions keep their types."""

from collections.abc import AsyncIterator, Iterator
from typing import TypeVar, assert_type

from denial_guard import Call, Guard

T = TypeVar("T")


async def ask(call: Call) -> bool:
    return True


guard = Guard(approve=ask)
Guard(approve=lambda call: call.tool == "tidy")


@guard.tool
def run_sql(sql: str, *, limit: int = 10) -> list[str]:
    return []


@guard.tool(name="fetch", read_only=True)
async def fetch(key: T) -> T:
    return key


@guard.tool
def lines() -> Iterator[str]:
    yield ""


class Assistant:
    @guard.tool
    def count(self, table: str) -> int:
        return 0

    @guard.agent
    def reply(self, prompt: str) -> str:
        return ""

    @guard.agent(session_id="chat", prompt="said")
    async def stream(self, chat: int, said: str) -> AsyncIterator[str]:
        yield ""


async def use() -> None:
    assert_type(run_sql("", limit=1), list[str])
    assert_type(await fetch(1), int)
    assert_type(lines(), Iterator[str])
    assert_type(Assistant().count(""), int)
    assert_type(Assistant().reply(""), str)
    assert_type(Assistant().stream(1, ""), AsyncIterator[str])
    # In strict mode an unused ignore is an error, so these prove that parameters are still checked.
    run_sql(1)  # type: ignore[arg-type]
    Assistant().reply()  # type: ignore[call-arg]
