"""Ties changed files to a call, by the paths in its arguments or in its shell command."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from os import PathLike
from typing import NamedTuple

from denial_guard.calls._shell import command_lines, commands
from denial_guard.calls._values import words_of
from denial_guard.calls._verbs import CREATED, DELETED, MOVED, UPDATED, verb_of
from denial_guard.model._call import Call
from denial_guard.model._change import Change, ChangeKind
from denial_guard.recording.attribution._tie import Tie

_PATH_WORD = re.compile(r"(?:file)?(?:path|name)s?|files?|dirs?|directory|folders?|src|source|target|pattern|old|from")
_DESTINATION_WORD = re.compile(r"dst|dest|destination|to|new|target|output")
_WRITTEN = frozenset({CREATED, UPDATED})
_PROGRAMS = {
    **dict.fromkeys(("rm", "rmdir", "unlink"), frozenset({DELETED})),
    **dict.fromkeys(("touch", "mkdir"), frozenset({CREATED})),
    **dict.fromkeys(("tee", "truncate"), _WRITTEN),
}


class _Target(NamedTuple):
    path: str
    kinds: frozenset[ChangeKind]


class Paths:
    def __init__(self, call: Call) -> None:
        self._targets = [*_in_commands(call), *_in_arguments(call)]

    def tie(self, change: Change) -> Tie:
        if change.subject not in ("file", "folder"):
            return Tie.NONE
        # A move is known by where it came from.
        path = str((change.before or {}).get("path", change.key) if change.kind is MOVED else change.key)
        root = change.source.partition(":")[2].partition("#")[0]
        for target in self._targets:
            if change.kind in target.kinds and any(
                _covers(name, path, change) for name in _relative(target.path, root)
            ):
                return Tie.EXACT
        return Tie.NONE


def _relative(path: str, root: str) -> Iterator[list[str]]:
    """The path from the watched folder, of which only the name is known. It may be given from outside that."""
    parts = posixpath.normpath(path.replace("\\", "/")).split("/")
    if parts[0] not in ("", "..", "~"):
        yield [] if parts == ["."] else parts
    yield from (parts[index + 1 :] for index, part in enumerate(parts) if part == root)


def _covers(named: list[str], path: str, change: Change) -> bool:
    parts = path.split("/")
    if not all(part == name or fnmatchcase(part, name) for part, name in zip(parts, named, strict=False)):
        return False
    if len(parts) < len(named):  # a folder that was made on the way
        return change.subject == "folder" and change.kind is CREATED
    # Naming a folder takes in its contents when it goes, but not whatever anyone writes into it.
    return len(parts) == len(named) or change.kind in (DELETED, MOVED)


def _in_arguments(call: Call) -> Iterator[_Target]:
    verb, kinds = verb_of(call)
    sources: list[str] = []
    destinations: list[str] = []
    for name, value in call.arguments.items():
        words = words_of(str(name))
        items = value if isinstance(value, list | tuple) else [value]
        paths = [str(item) for item in items if isinstance(item, str | PathLike) and item]
        if verb in ("copy", "move", "mv", "rename") and any(map(_DESTINATION_WORD.fullmatch, words)):
            destinations += paths
        elif any(map(_PATH_WORD.fullmatch, words)):
            sources += paths
    if MOVED in kinds or verb == "copy":
        yield from _transfer(sources, destinations[0] if destinations else None, moves=MOVED in kinds)
        return
    folder = next((path for name, path in call.arguments.items() if name in ("dir", "directory", "folder")), None)
    if len(sources) > 1 and str(folder) in sources:  # it says where the others are, and is not itself the target
        sources = [posixpath.join(str(folder), path) for path in sources if path != str(folder)]
    yield from (_Target(path, kinds - {UPDATED} if DELETED in kinds else kinds) for path in sources)


def _in_commands(call: Call) -> Iterator[_Target]:
    folder = str(call.arguments.get("cwd") or call.arguments.get("workdir") or "")
    for line in command_lines(call):
        for command in commands(line):
            paths = [posixpath.join(folder, word) for word in command.words[1:] if word and word[0] != "-"]
            yield from (_Target(posixpath.join(folder, output), _WRITTEN) for output in command.outputs)
            if command.program == "cd":
                folder = paths[0] if paths else "~"
            elif command.program in ("mv", "cp") and paths:
                yield from _transfer(paths[:-1], paths[-1], moves=command.program == "mv")
            elif command.program == "sed" and any(word.startswith(("-i", "--in-place")) for word in command.words):
                yield from (_Target(path, frozenset({UPDATED})) for path in paths[1:])
            elif kinds := _PROGRAMS.get(command.program):
                yield from (_Target(path, kinds) for path in paths)


def _transfer(sources: Sequence[str], destination: str | None, *, moves: bool) -> Iterator[_Target]:
    for source in sources:
        if moves:
            yield _Target(source, frozenset({MOVED, DELETED}))
        if destination:
            yield _Target(destination, _WRITTEN)
            yield _Target(posixpath.join(destination, posixpath.basename(source)), _WRITTEN)
