from __future__ import annotations

import asyncio
import functools
import gc
import inspect
import threading
import typing
from decimal import Decimal

import pytest
from support.stores import Finished, guarded_dict, keys

from denial_guard import Guard, GuardError
from denial_guard.probes import State


@pytest.fixture
def calls():
    return Finished()


@pytest.fixture
def world(calls):
    guard, articles = guarded_dict(observers=[calls])
    with guard:
        yield guard, articles


def test_a_call_is_recorded_with_its_arguments_result_and_changes(world):
    guard, articles = world

    @guard.tool
    def delete(key, *more, reason="none", **extra):
        return articles.pop(key)

    with guard.session() as session:
        assert delete(1, 2, by="me") == {"title": "Article 1"}
    [call] = session.calls
    assert (call.tool, call.result, keys(call)) == ("delete", {"title": "Article 1"}, [1])
    assert call.arguments == {"key": 1, "more": (2,), "by": "me"}


def plain(amount: Decimal, note: str = "") -> str:
    """Refund an order."""


async def coroutine(amount: Decimal, note: str = "") -> str:
    """Refund an order."""


def generator(amount: Decimal, note: str = "") -> str:
    """Refund an order."""
    yield


async def async_generator(amount: Decimal, note: str = "") -> str:
    """Refund an order."""
    yield


@pytest.mark.parametrize("decorator", ["tool", "agent"])
@pytest.mark.parametrize("function", [plain, coroutine, generator, async_generator])
def test_a_wrapper_passes_for_the_function(function, decorator):
    wrapped = getattr(Guard(), decorator)(function)
    for look in (
        *(inspect.signature, inspect.getdoc, typing.get_type_hints, lambda f: f.__name__),
        *(inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction),
    ):
        assert look(wrapped) == look(function)


async def test_partials_and_callable_objects(world, calls):
    guard, articles = world

    def remove(store: dict, key: Decimal):
        """Remove one."""
        del store[key]

    class Remover:
        """Remove one."""

        async def __call__(self, key: Decimal):
            del articles[key]

    bound, instance = guard.tool(functools.partial(remove, articles)), guard.tool(Remover())
    bound(1)
    await instance(2)
    assert [(c.tool, c.arguments, keys(c)) for c in calls] == [
        ("remove", {"key": 1}, [1]),
        ("Remover", {"key": 2}, [2]),
    ]
    assert inspect.iscoroutinefunction(instance)
    for tool in (bound, instance):
        assert (list(inspect.signature(tool).parameters), tool.__doc__) == (["key"], "Remove one.")
        assert typing.get_type_hints(tool) == {"key": Decimal}


def test_methods_of_every_sort_leave_their_receiver_out(world, calls):
    guard, _ = world

    class Tools:
        @guard.tool
        def method(self, key):
            return self

        @guard.tool
        @classmethod
        def outside(cls, key):
            return cls

        @classmethod
        @guard.tool
        def inside(cls, key):
            return cls

        @guard.tool
        @staticmethod
        def static(key):
            return key

        def later(self, key):
            return self

    tools = Tools()
    results = [tools.method(1), tools.outside(1), Tools.inside(1), tools.static(1), guard.tool(tools.later)(1)]
    assert results == [tools, Tools, Tools, 1, tools]
    assert [call.arguments for call in calls] == [{"key": 1}] * 5


def test_a_frameworks_context_is_left_out_and_its_tool_object_rejected(world, calls):
    from langchain_core.runnables import RunnableConfig
    from langchain_core.tools import tool
    from langgraph.runtime import Runtime

    guard, _ = world

    @guard.tool
    def look(key: int, runtime, config: RunnableConfig):
        """Look."""

    look(1, Runtime(), {"configurable": {"token": "secret"}})
    assert calls[0].arguments == {"key": 1}
    with pytest.raises(TypeError, match="below the framework's decorator"):
        guard.tool(tool(plain))


@pytest.mark.parametrize(
    ("thing", "message"), [("run_sql", r"name=\.\.\."), (dict, "Decorate its methods"), (3, "not int")]
)
def test_what_is_not_a_function_is_rejected(thing, message):
    with pytest.raises(GuardError, match=message):
        Guard().tool(thing)


def test_a_bad_call_raises_the_tools_own_error(world, calls):
    guard, _ = world
    with pytest.raises(TypeError, match=r"plain\(\) missing 1 required positional argument: 'amount'"):
        guard.tool(plain)(note="x")
    assert isinstance(calls[0].error, TypeError)


def test_wrapping_twice_records_once_but_keeps_a_decorator_in_between(world, calls):
    guard, _ = world
    once = guard.tool(lambda: 1, name="one")
    assert guard.tool(once)() == 1
    assert [call.tool for call in calls] == ["one"]
    assert guard.tool(functools.wraps(once)(lambda: once() + 1))() == 2


@pytest.mark.parametrize("error", [ValueError("halfway"), KeyboardInterrupt()])
def test_a_failed_tool_keeps_its_exception_and_its_changes(world, calls, error):
    guard, articles = world

    @guard.tool
    def fail():
        del articles[1]
        raise error

    with pytest.raises(type(error)) as caught:
        fail()
    assert caught.value is error
    assert (type(calls[0].error), calls[0].error.args) == (type(error), error.args)
    assert keys(calls[0]) == [1]


async def test_a_cancelled_tool_keeps_its_changes(world, calls):
    guard, articles = world
    halfway = asyncio.Event()

    @guard.tool
    async def slow():
        del articles[1]
        halfway.set()
        await asyncio.Event().wait()

    task = asyncio.create_task(slow())
    await halfway.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert (type(calls[0].error), keys(calls[0])) == (asyncio.CancelledError, [1])


async def test_cancelling_during_a_poll_leaves_no_call_open_and_the_loop_free(calls):
    polling, release, ran = threading.Event(), threading.Event(), []
    release.set()
    guard = Guard(State(lambda: polling.set() or (release.wait(5) and {})), observers=[calls])

    @guard.tool
    async def tool():
        ran.append(True)

    polling.clear()
    release.clear()
    task = asyncio.create_task(tool())
    await asyncio.to_thread(polling.wait)
    task.cancel()
    release.set()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert (ran, calls[0].gaps, guard._recorder._open) == ([], [], {})


def test_later_mutation_does_not_rewrite_the_record(world, calls):
    guard, _ = world
    given, returned = {"ids": [1, 2]}, [{"id": 1}]
    assert guard.tool(lambda options: options["ids"].clear() or returned)(given) is returned
    returned[0]["id"] = 9
    assert (calls[0].arguments, calls[0].result) == ({"options": {"ids": [1, 2]}}, [{"id": 1}])


def test_an_argument_that_holds_itself_is_harmless(world):
    guard, _ = world
    loop = []
    loop += [loop, loop]
    assert guard.tool(lambda value: value, read_only=True)(loop) is loop


def test_a_generator_owns_only_what_happens_while_it_runs(world, calls):
    guard, articles = world

    @guard.tool
    def stream():
        del articles[1]
        key = yield "first"
        del articles[key]
        try:
            yield "second"
        except KeyError:
            return "done"

    items = stream()
    assert next(items) == "first"
    del articles[2]
    assert items.send(3) == "second"
    assert not calls
    with pytest.raises(StopIteration, match="done"):
        items.throw(KeyError())
    assert (keys(calls[0]), calls[0].result, calls[0].error) == ([1, 3], ["first", "second", "done"], None)


def test_an_abandoned_generator_ends_with_its_clean_up_recorded(world, calls):
    guard, articles = world

    @guard.tool
    def stream():
        try:
            yield from range(9)
        finally:
            del articles[1]

    next(stream())
    gc.collect()
    assert (keys(calls[0]), calls[0].error) == ([1], None)


@pytest.mark.parametrize("ending", ["exhausted", "closed", "left to the loop"])
def test_an_async_generator(world, calls, ending):
    guard, articles = world

    @guard.tool
    async def stream():
        try:
            del articles[(yield "first")]
            yield "second"
        finally:
            await asyncio.sleep(0)
            del articles[5]

    items = stream()

    async def consume():
        await anext(items)
        del articles[2]
        await items.asend(3)
        if ending != "left to the loop":
            await (anext(items, None) if ending == "exhausted" else items.aclose())

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        runner.run(consume())
    assert (keys(calls[0]), calls[0].result, calls[0].error) == ([3, 5], ["first", "second"], None)


async def test_a_plain_function_that_returns_its_work_is_followed(world, calls):
    guard, articles = world

    async def delete(key):
        await asyncio.sleep(0)
        return articles.pop(key)["title"]

    assert await guard.tool(lambda: delete(1))() == "Article 1"
    task = guard.tool(lambda: asyncio.create_task(delete(2)))()
    assert isinstance(task, asyncio.Task)
    await task
    assert len(list(guard.tool(lambda: (articles.pop(key) for key in (3, 4)))())) == 2
    assert [keys(call) for call in calls] == [[1], [2], [3, 4]]
    assert [call.result for call in calls[:2]] == ["Article 1", "Article 2"]
