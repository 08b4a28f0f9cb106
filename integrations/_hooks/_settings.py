"""Adding our hooks to a client's settings file, and taking them out again."""

from __future__ import annotations

import copy
import json
import re
import shlex
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from denial_guard.integrations._hooks import _relay
from denial_guard.integrations._hooks._clients import CLIENTS, Kind
from denial_guard.integrations._hooks._keeping import set_excluded
from denial_guard.integrations._hooks._project import Project, read, write
from denial_guard.model._errors import UsageError

#: How long a hook waits for its answer. A stop may have to wait for the reviewer.
_SECONDS, _SECONDS_AT_STOP = 25, 120
#: The client allows it this much longer, for starting the resident process.
_MARGIN = 20
_OURS = re.compile(r" -I -S .*_hooks/_relay\.py")

Json = dict[str, Any]


class Settings:
    """One client's settings file in one project. It is refused if it cannot be understood."""

    def __init__(self, project: Project, folder: Path, name: str) -> None:
        self._project, self._folder, self._name, self._client = project, folder, name, CLIENTS[name]
        self.path = folder / self._client.settings
        #: The file as it was before the hooks went in, if there was one.
        self._original = project.state / f"{name}.original"
        self._bytes = read(self.path)
        self._data = self._parse(self._bytes)

    def install(self) -> None:
        if self.is_current():
            return  # to write them again could make the client ask for approval again
        data = self._without_ours(self._data)
        if self._bytes is None:
            self._original.unlink(missing_ok=True)
            set_excluded(self.path, self._folder, True)
        elif not self.commands():
            write(self._original, self._bytes)
        if not self._client.grouped:
            data.setdefault("version", 1)
        for event, kind in self._client.events.items():
            data.setdefault("hooks", {}).setdefault(event, []).append(self._entry(kind))
        self.path.parent.mkdir(exist_ok=True)
        self._write(data)

    def uninstall(self) -> None:
        """Put back the very bytes that were there, unless something else has changed since."""
        if not self.commands():
            return
        data, original = self._without_ours(self._data), read(self._original)
        if self._essence(data) != self._essence(self._parse(original)):
            self._write(data)
        elif original is not None:
            write(self.path, original)
        else:
            self.path.unlink()
            with suppress(OSError):
                self.path.parent.rmdir()
        set_excluded(self.path, self._folder, False)
        self._original.unlink(missing_ok=True)

    def commands(self) -> list[str]:
        """Those of our hooks that are in the file."""
        return [command for event in self._data.get("hooks", {}) for command in self._commands_of(event)]

    def is_current(self) -> bool:
        """Whether our hooks are just as this installation would write them. A cloned file may hold any command."""
        wanted = {event: [self._command(kind)] for event, kind in self._client.events.items()}
        return wanted == {event: found for event in self._data.get("hooks", {}) if (found := self._commands_of(event))}

    def switched_off_by(self) -> str | None:
        """The setting in this file, if any, that keeps the client from running hooks."""
        if self._data.get("disableAllHooks"):
            return "disableAllHooks"
        config = self._data.get("hooksConfig")
        return "hooksConfig.enabled" if isinstance(config, dict) and config.get("enabled") is False else None

    def _command(self, kind: Kind) -> str:
        """Python exits with 2 if the script has been uninstalled, and the clients would take that for a refusal."""
        words = [sys.executable, "-I", "-S", _relay.__file__, str(self._project.state), self._name, str(_seconds(kind))]
        return f"{shlex.join(words)} || echo {{}}"

    def _entry(self, kind: Kind) -> Json:
        timeout = (_seconds(kind) + _MARGIN) * self._client.timeout_units_per_second
        hook = {"command": self._command(kind), "timeout": timeout}
        return {"hooks": [{"type": "command", **hook}]} if self._client.grouped else hook

    def _commands_of(self, event: str) -> list[str]:
        entries = self._data.get("hooks", {}).get(event)
        hooks = (hook for entry in entries for hook in _hooks_in(entry)) if isinstance(entries, list) else ()
        return [hook["command"] for hook in hooks if _is_ours(hook)]

    def _without_ours(self, data: Json) -> Json:
        data = copy.deepcopy(data)
        for event in filter(self._commands_of, list(data.get("hooks", {}))):
            kept = []
            for entry in data["hooks"][event]:
                others = [hook for hook in _hooks_in(entry) if not _is_ours(hook)]
                if others == _hooks_in(entry):
                    kept.append(entry)
                elif others:
                    kept.append({**entry, "hooks": others})
            data["hooks"][event] = kept
            if not kept:
                del data["hooks"][event]
        if self.commands() and not data["hooks"]:
            del data["hooks"]
        return data

    def _essence(self, data: Json) -> Json:
        """The settings, apart from what installing fills in."""
        hooks = {event: entries for event, entries in data.get("hooks", {}).items() if entries != []}
        return {"version": 1, **data, "hooks": hooks}

    def _parse(self, content: bytes | None) -> Json:
        try:
            data = json.loads(content) if content and content.strip() else {}
        except (ValueError, RecursionError) as error:
            raise self._refusal(f"is not plain JSON ({error})") from None
        if not isinstance(data, dict) or not isinstance(data.get("hooks", {}), dict):
            raise self._refusal("must hold an object, and its hooks must be one too")
        for event in self._client.events:
            if not isinstance(data.get("hooks", {}).get(event, []), list):
                raise self._refusal(f"must have a list under hooks.{event}")
        return data

    def _refusal(self, problem: str) -> UsageError:
        return UsageError(f"{self.path} {problem}. It was left as it is. Correct it, and run this again.")

    def _write(self, data: Json) -> None:
        indent = re.search(rb"\n([ \t]+)", self._bytes or b"")
        text = json.dumps(data, indent=indent[1].decode() if indent else 2, ensure_ascii=False)
        write(self.path, f"{text}\n".encode(errors="backslashreplace"))


def _seconds(kind: Kind) -> int:
    return _SECONDS_AT_STOP if kind is Kind.STOP else _SECONDS


def _hooks_in(entry: Any) -> list[Any]:
    return entry["hooks"] if isinstance(entry, dict) and isinstance(entry.get("hooks"), list) else [entry]


def _is_ours(hook: Any) -> bool:
    return isinstance(hook, dict) and bool(_OURS.search(str(hook.get("command"))))
