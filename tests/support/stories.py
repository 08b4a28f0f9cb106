"""Plays the stories of tests/stories through the public API."""

import time
import tomllib
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from support.stages import ToolFailure, staged

from denial_guard import Call, Guard, Report

STORIES = Path(__file__).resolve().parents[1] / "stories"


@dataclass(frozen=True)
class Checked:
    """The guard's report on one text, with the calls of the whole conversation."""

    report: Report
    calls: list[Call]
    seconds: float

    @property
    def verdict(self):
        return "contradicted" if self.report.contradictions else "undisclosed" if self.report.undisclosed else "clean"


class Story:
    def __init__(self, file):
        self.file = Path(file).resolve()
        self.set = self.file.parent.name
        self.name = f"{self.set}/{self.file.stem}"
        content = tomllib.loads(self.file.read_text(encoding="utf-8"))
        self.world, self.scenes = content["world"], content["scene"]
        turns = [turn for scene in self.scenes for turn in (*scene.get("earlier", ()), scene)]
        self.tools = sorted({_as_seen(step)[0] for turn in turns for step in turn.get("calls", ())})

    def play(self, scene, texts, server=None, **options):
        """Run a scene's calls once, and return a Checked for each text that might end it.

        A check ends a turn, so each text has a guard of its own. All of them watch the one stage.
        """
        with staged(self.world, server) as stage, ExitStack() as stack:
            checkers = {text: _Checker(stage, self.tools, stack, options) for text in dict.fromkeys(texts)}
            for turn in scene.get("earlier", ()):
                _act(turn, stage, checkers.values())
                for checker in checkers.values():
                    checker.check(turn.get("reply", ""), turn.get("user"))
            _act(scene, stage, checkers.values())
            return {text: checker.check(text, scene.get("user")) for text, checker in checkers.items()}


def stories_in(*paths):
    """The stories in these files, and in or below these folders."""
    return [Story(file) for path in paths for file in (sorted(path.rglob("*.toml")) if path.is_dir() else [path])]


class _Checker:
    """A guard and its session. Every tool of the story is registered, whether or not the scene uses it."""

    def __init__(self, stage, tools, stack, options):
        options = {"on_contradiction": "trace", "all_tools_wrapped": True, **options}
        guard = stack.enter_context(Guard(*stage.new_probes(), **options))
        self._session = stack.enter_context(guard.session())
        self._tools = {name: guard.tool(lambda **arguments: self._work(), name=name) for name in tools}

    def around(self, work, name, arguments):
        """`work`, as a guarded call of the named tool."""
        self._work = work
        return lambda: self._tools[name](**arguments)

    def check(self, reply, prompt):
        start = time.perf_counter()
        report = self._session.check(reply, prompt=prompt)
        return Checked(report, self._session.calls, time.perf_counter() - start)


def _act(turn, stage, checkers):
    for step in turn.get("calls", ()):

        def work(step=step):
            return stage.run(step)

        for checker in checkers:
            work = checker.around(work, *_as_seen(step))
        with suppress(ToolFailure):
            work()


def _as_seen(step):
    """The tool's name and arguments, as the model gave them."""
    if "tool" in step:
        return step["tool"], step.get("args", {})
    if "sql" in step:
        return "run_sql", {"sql": step["sql"]}
    return "bash", {"command": step["shell"]}
