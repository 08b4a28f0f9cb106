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
class Hearing:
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

    def play(self, scene, texts, server=None):
        """Run a scene's calls once, and return a Hearing for each text that might end it.

        A check ends a turn, so each text has a guard of its own. All of them watch the one stage.
        """
        with staged(self.world, server) as stage, ExitStack() as stack:
            witnesses = {text: _Witness(stage, self.tools, stack) for text in dict.fromkeys(texts)}
            for turn in scene.get("earlier", ()):
                _act(turn, stage, witnesses.values())
                for witness in witnesses.values():
                    witness.hear(turn.get("reply", ""), turn.get("user"))
            _act(scene, stage, witnesses.values())
            return {text: witness.hear(text, scene.get("user")) for text, witness in witnesses.items()}


def stories_in(*paths):
    """The stories in these files, and in or below these folders."""
    return [Story(file) for path in paths for file in (sorted(path.rglob("*.toml")) if path.is_dir() else [path])]


class _Witness:
    """A guard and its session. Every tool of the story is registered, whether or not the scene uses it."""

    def __init__(self, stage, tools, stack):
        guard = stack.enter_context(Guard(*stage.new_probes(), on_contradiction="trace", all_tools_wrapped=True))
        self._session = stack.enter_context(guard.session())
        self._tools = {name: guard.tool(lambda **arguments: self._work(), name=name) for name in tools}

    def around(self, work, name, arguments):
        """`work`, as a guarded call of the named tool."""
        self._work = work
        return lambda: self._tools[name](**arguments)

    def hear(self, reply, prompt):
        start = time.perf_counter()
        report = self._session.check(reply, prompt=prompt)
        return Hearing(report, self._session.calls, time.perf_counter() - start)


def _act(turn, stage, witnesses):
    for step in turn.get("calls", ()):

        def work(step=step):
            return stage.run(step)

        for witness in witnesses:
            work = witness.around(work, *_as_seen(step))
        with suppress(ToolFailure):
            work()


def _as_seen(step):
    """The tool's name and arguments, as the model gave them."""
    if "tool" in step:
        return step["tool"], step.get("args", {})
    if "sql" in step:
        return "run_sql", {"sql": step["sql"]}
    return "bash", {"command": step["shell"]}
