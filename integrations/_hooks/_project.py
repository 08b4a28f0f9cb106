"""What is kept for a guarded project. It lies outside the project, where no `git clean` or `rm -rf` reaches it."""

from __future__ import annotations

import hashlib
import json
import os
import re
import tempfile
import tomllib
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from denial_guard.model._errors import UsageError

MODES = ("correct", "record")
#: In the state folder: the file that the resident process keeps locked, with its id in it.
LOCK = "lock"

#: A location that means the same in every folder: a whole path, or a server's.
_WHOLE = re.compile(r"^[/~]|=|://(?!/[^/])|^postgres")
_LOCATION = re.compile(r"[/=]|\.(db|sqlite3?)$")


@dataclass(frozen=True)
class Options:
    folder: str
    mode: str = "correct"
    db: list[str] = field(default_factory=list)
    ignore: list[str] = field(default_factory=list)
    reviewer: str = ""
    reviewer_url: str = ""
    reviewer_command: str = ""


@dataclass(frozen=True)
class Project:
    """`state` is the folder that holds the options, the ledger and the backup."""

    state: Path

    @classmethod
    def at(cls, folder: Path) -> Project:
        home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state").absolute()
        real = folder.resolve()
        return cls(home / "denial-guard" / f"{real.name[:40]}-{hashlib.sha256(bytes(real)).hexdigest()[:12]}")

    @property
    def options_file(self) -> Path:
        return self.state / "options.toml"

    @property
    def ledger(self) -> Path:
        return self.state / "ledger.db"

    @property
    def backup(self) -> Path:
        return self.state / "backup"

    def fired(self, client: str) -> Path:
        """An empty file, touched whenever the client runs the hook."""
        return self.state / f"{client}.fired"

    def options(self) -> Options:
        try:
            given = tomllib.loads(self.options_file.read_text("utf-8-sig"))
            _check(given)
        except (OSError, ValueError) as error:
            raise UsageError(f"{self.options_file} cannot be used: {error}. Correct it, or delete it.") from None
        return Options(**given)

    def save(self, options: Options) -> None:
        lines = {name: f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in asdict(options).items()}
        for name, line in lines.items():
            if re.search(r"[\x7f\ud800-\udfff]", line):
                raise UsageError(f"The option {name} holds a byte that is no text in UTF-8, so it cannot be kept.")
        self.state.mkdir(0o700, parents=True, exist_ok=True)
        self.state.chmod(0o700)
        if (data := "".join(lines.values()).encode()) != read(self.options_file):
            write(self.options_file, data)


def current_folder() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:
        raise UsageError('The current folder is gone. Make it again: mkdir -p "$PWD" && cd "$PWD"') from None


def find_project(folder: Path | None = None) -> Project | None:
    """The guarded project that holds a folder, by default the current one."""
    start = (folder or current_folder()).resolve()
    return next(
        (project for project in map(Project.at, (start, *start.parents)) if project.options_file.exists()), None
    )


def ledger_and_session(first: str | None, second: str | None = None) -> tuple[str, str | None]:
    """A command's `[LEDGER] [SESSION]`. In a guarded project the ledger may be left out, so one word may be either."""
    if first is not None and (second is not None or os.path.isfile(first) or _LOCATION.search(first)):
        return first, second
    if project := find_project():
        if not project.ledger.exists():
            raise UsageError("Nothing has been recorded in this project yet. Try: denial-guard hook status CLIENT")
        return str(project.ledger), first
    if first is None:
        raise UsageError("Name the ledger, or run this in a project where `denial-guard hook install` was run.")
    return first, None


def read(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def write(path: Path, data: bytes) -> None:
    """Replace a file whole or not at all, through any link, and with the permissions that it had."""
    path = path.resolve()
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(data)
        draft.chmod(path.stat().st_mode if path.exists() else 0o600)
        draft.replace(path)


def _check(given: dict[str, Any]) -> None:
    known = {option.name: option.type == "str" for option in fields(Options)}
    for name, value in given.items():
        if name not in known:
            raise ValueError(f"there is no option {name!r}")
        if known[name] and not isinstance(value, str):
            raise ValueError(f"{name} must be a string")
        if not known[name] and not (isinstance(value, list) and all(isinstance(item, str) for item in value)):
            raise ValueError(f"{name} must be a list of strings")
    if "folder" not in given:
        raise ValueError("folder is missing")
    for path in [given["folder"], *given.get("db", ())]:
        if not _WHOLE.search(path):
            raise ValueError(f"{path!r} must be a whole path")
    if given.get("mode", MODES[0]) not in MODES:
        raise ValueError(f"mode must be {' or '.join(MODES)}")
