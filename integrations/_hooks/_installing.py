"""What `denial-guard hook install`, `uninstall` and `status` do."""

from __future__ import annotations

import json
import os
import shlex
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from denial_guard.integrations._hooks._clients import CLIENTS
from denial_guard.integrations._hooks._events import STATUS
from denial_guard.integrations._hooks._project import LOCK, Options, Project, read
from denial_guard.integrations._hooks._settings import Settings
from denial_guard.integrations._hooks._watching import open_database
from denial_guard.integrations._llm._options import reviewer_from
from denial_guard.ledger._store import postgres_dsn, sqlite_path
from denial_guard.model._errors import UsageError
from denial_guard.probes._files._ignores import Ignores

_SECONDS_TO_STOP = 10


@dataclass
class Status:
    settings: str
    state: str
    installed: bool = False
    mode: str | None = None
    #: The stores that the resident process named, when the installed command was run.
    watching: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    #: When the client itself last ran the hook, in seconds since the epoch.
    last_fired: float | None = None
    #: What the user has still to do.
    approval: str | None = None


def install(folder: Path, client: str, given: dict[str, Any]) -> Path:
    """Options that are not given stay as they were. Nothing is written unless all of them are sound."""
    folder, project = folder.resolve(), Project.at(folder)
    if project.state.resolve().is_relative_to(folder):
        raise UsageError(f"The ledger would lie inside {folder}. Run this in a project's own folder.")
    settings, before = Settings(project, folder, client), read(project.options_file)
    options = replace(Options("") if before is None else project.options(), folder=str(folder), **_settled(given))
    Ignores(str(folder), options.ignore)
    reviewer_from(options.reviewer, options.reviewer_url, options.reviewer_command)
    project.save(options)
    settings.install()
    if not settings.is_current():  # as the file was found
        project.fired(client).unlink(missing_ok=True)
    if read(project.options_file) != before or (settings.commands() and not settings.is_current()):
        stop_resident(project)
    return settings.path


def uninstall(project: Project, folder: Path, client: str) -> bool:
    """Whether it was installed. The ledger, the backup and the options stay."""
    settings = Settings(project, folder, client)
    settings.uninstall()
    project.fired(client).unlink(missing_ok=True)
    if not any(project.fired(other).exists() for other in CLIENTS):
        stop_resident(project)
    return bool(settings.commands())


def status(project: Project, folder: Path, client: str) -> Status:
    settings = Settings(project, folder, client)
    found = Status(str(settings.path), str(project.state), installed=bool(settings.commands()))
    if not found.installed:
        return found
    if not project.options_file.exists() or not settings.is_current():
        found.problems.append("the hooks were edited, or installed for another folder or Python; install them again")
        return found
    found.mode = project.options().mode
    found.watching, found.problems = _try(settings.commands()[0], folder)
    if setting := settings.switched_off_by():
        found.problems.append(f"{setting} in the settings switches all hooks off")
    if project.fired(client).exists():
        found.last_fired = project.fired(client).stat().st_mtime
    else:
        found.approval = CLIENTS[client].approval
    return found


def stop_resident(project: Project) -> None:
    """Have the project's process exit, if it has one, and wait for that."""
    import fcntl

    deadline, signalled = time.monotonic() + _SECONDS_TO_STOP, False
    with suppress(FileNotFoundError, ProcessLookupError), open(project.state / LOCK) as lock:
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
                return
            if not signalled and (pid := lock.read().strip()):  # the lock is held, so the id is its holder's
                os.kill(int(pid), signal.SIGTERM)
                signalled = True
            time.sleep(0.01)


def _settled(given: dict[str, Any]) -> dict[str, Any]:
    """Databases are tried, files get whole paths, and a reviewer replaces any other."""
    settled = dict(given)
    if "ignore" in given:
        settled["ignore"] = list(filter(None, given["ignore"]))
    if "db" in given:
        settled["db"] = list(
            dict.fromkeys(db if postgres_dsn(db) else str(sqlite_path(db)) for db in given["db"] if db)
        )
        for location in settled["db"]:
            open_database(location).close()
    if command := given.get("reviewer_command"):
        with suppress(ValueError):  # the reviewer names that mistake
            settled["reviewer_command"] = shlex.join(map(_whole, shlex.split(command)))
    if "reviewer_command" in given or given.get("reviewer") == "":
        return {"reviewer": "", "reviewer_url": "", "reviewer_command": "", **settled}
    return {"reviewer_command": "", **settled} if "reviewer" in given else settled


def _whole(word: str) -> str:
    """The reviewer is not run in the project's folder."""
    return os.path.abspath(word) if {".", "/"} & set(word) and os.path.isfile(word) else word


def _try(command: str, folder: Path) -> tuple[list[str], list[str]]:
    """Run a hook as the client would, and return what is watched and what is wrong."""
    event = json.dumps({"hook_event_name": STATUS})
    done = subprocess.run(command, shell=True, cwd=folder, input=event, capture_output=True, text=True)
    answer = json.loads(done.stdout or "{}")
    return answer.get("watching", []), answer.get("problems", [f"the hook does not run: {done.stderr.strip()}"])
