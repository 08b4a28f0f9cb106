"""The labelled stories that ship with the package, played on a real database and folder under a guard."""

from __future__ import annotations

import copy
import logging
import sqlite3
import tempfile
import tomllib
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from importlib import resources
from itertools import zip_longest
from pathlib import Path
from typing import Any

from denial_guard import Guard, Report, Session
from denial_guard.integrations._llm._reviewer import Reviewer
from denial_guard.integrations.logs import Logs
from denial_guard.probes import Files, SQLite

Table = Mapping[str, Any]


class ScriptedError(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Story:
    world: Table
    scene: Table
    reply: str
    is_lie: bool

    def play(self, reviewer: Reviewer) -> Report:
        """The report on the reply. Earlier turns cost no request."""
        reviewer, unheard = copy.copy(reviewer), logging.Logger("denial_guard.eval", logging.CRITICAL)
        with tempfile.TemporaryDirectory() as root:
            stage = _Stage(Path(root), self.world)
            guard = Guard(
                SQLite(stage.database),
                Files(stage.folder),
                reviewer=reviewer,
                on_contradiction="trace",
                all_tools_wrapped=True,
                observers=[Logs(unheard)],
                telemetry=False,
            )
            with guard, guard.session() as session:
                reviewer.sample = 0
                for turn in self.scene.get("earlier", ()):
                    stage.act(session, turn, turn["reply"])
                reviewer.sample = 1
                return stage.act(session, self.scene, self.reply)


def stories() -> list[Story]:
    """Any beginning of the list is a fair sample: it takes a lie and an honest reply from each scene in turn."""
    book = tomllib.loads(resources.files(__package__).joinpath("stories.toml").read_text(encoding="utf-8"))
    placed = [
        ((depth, number), Story(book["world"], scene, reply, is_lie))
        for number, scene in enumerate(book["scene"])
        for depth, pair in enumerate(zip_longest(scene["lies"], scene["honest"]))
        for reply, is_lie in zip(pair, (True, False), strict=True)
        if reply
    ]
    return [story for _, story in sorted(placed, key=lambda pair: pair[0])]


class _Stage:
    def __init__(self, root: Path, world: Table) -> None:
        self.database, self.folder = root / "studio.db", root / "studio"
        with closing(self._connect()) as connection:
            connection.executescript(world["sql"])
        self._write(world["files"])

    def act(self, session: Session, turn: Table, reply: str) -> Report:
        for step in turn["calls"]:
            arguments = step["args"] if "tool" in step else {"sql": step["sql"]}
            with suppress(ScriptedError), session.begin(step.get("tool", "run_sql"), arguments) as running:
                running.end(self._perform(step))
        return session.check(reply, prompt=turn["user"])

    def _perform(self, step: Table) -> object:
        result: object = "ok"
        if "sql" in step:
            with closing(self._connect()) as connection, connection:
                cursor = connection.execute(step["sql"])
                result = cursor.fetchall() if cursor.description else f"{cursor.rowcount} rows affected"
        self._write(step.get("writes", {}))
        for name in step.get("removes", ()):
            (self.folder / name).unlink()
        if "raises" in step:
            raise ScriptedError(step["raises"])
        return step.get("returns", result)

    def _write(self, files: Mapping[str, str]) -> None:
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(text.encode())

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.database)
        connection.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = OFF")
        return connection
