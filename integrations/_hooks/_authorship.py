"""Which changes in a project are the agent's.

Its user works in the same folder, and may save a file while a call runs or waits for permission. So no change is a
call's merely because it happened meanwhile. The call must name it, or run a program that explains it.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cached_property

from denial_guard.calls._shell import Command, command_lines, commands
from denial_guard.calls._test_runs import RUNS_TESTS
from denial_guard.model._call import Call
from denial_guard.model._change import Bucket, Change, ChangeKind, Delta, bucket_of
from denial_guard.recording.attribution._git import GitCommands, git_commands
from denial_guard.recording.attribution._paths import Paths

#: Programs that remove nothing but what their arguments name.
_PREDICTABLE = re.compile(
    r"cat|cd|chmod|cp|curl|cut|date|diff|du|echo|false|file|grep|head|jq|less|ln|ls|mkdir|mv|nl|printf|ps|pwd|rg|rm"
    r"|rmdir|sed|sleep|sort|stat|tail|tee|test|touch|tr|tree|true|uniq|unlink|wait|wc|which|git|do|done|for|if|fi|\["
)
_REWRITING_GIT = re.compile(r"am|apply|checkout|cherry-pick|merge|pull|rebase|reset|restore|revert|stash|switch")
_REMOVING_GIT = re.compile(r"clean|mv|rm|worktree")
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)
_PATH_ARGUMENTS = ("file_path", "notebook_path", "path", "target_file")
_WRITES = re.compile(r"write|edit|replace|delete", re.IGNORECASE)
_REMOVALS = (ChangeKind.DELETED, ChangeKind.MOVED)


class Author:
    """What one call, run in `cwd`, accounts for."""

    def __init__(self, call: Call, root: str, cwd: str | None) -> None:
        self.call, self._root, self._cwd = call, root, os.path.realpath(cwd or root)

    def names(self, change: Change) -> bool:
        if change.subject == "git":
            return bool(self._git.tie(change))
        path = os.path.join(self._root, change.key)
        if change.subject == "folder" and change.kind is ChangeKind.CREATED:
            is_written = any(written.startswith(f"{path}/") for written in self._written)
        else:
            is_written = path in self._written
        return is_written or bool(self._commands and self._paths.tie(change)) or self._is_in_script(change.key)

    def explains(self, bucket: Bucket) -> bool:
        """Whether it ran something that makes such changes without naming them. People mostly save; programs remove."""
        if bucket.subject == "git":
            return bucket.kind in _REMOVALS and self._may_remove
        return self._runs_git(_REWRITING_GIT) or (bucket.kind in _REMOVALS and self._may_remove)

    def _is_in_script(self, path: str) -> bool:
        return any(path in script and re.search(rf"""['"/]{re.escape(path)}['"]""", script) for script in self._scripts)

    def _runs_git(self, subcommands: re.Pattern[str]) -> bool:
        return any(subcommands.fullmatch(words[0]) for words in self._git_commands)

    @cached_property
    def _may_remove(self) -> bool:
        unreadable = command_lines(self.call) and not self._commands
        return bool(unreadable) or self._runs_git(_REMOVING_GIT) or any(map(_may_remove, self._commands))

    @cached_property
    def _commands(self) -> list[Command]:
        return [command for line in command_lines(self.call) for command in commands(line)]

    @cached_property
    def _git_commands(self) -> list[list[str]]:
        return [words for words in git_commands(self.call) if words[1:2] not in (["list"], ["show"])]

    @cached_property
    def _git(self) -> GitCommands:
        return GitCommands(self.call)

    @cached_property
    def _paths(self) -> Paths:
        given = self.call.arguments
        folder = os.path.join(self._cwd, str(given.get("workdir") or given.get("dir_path") or ""))
        return Paths(Call("shell", {"command": "\n".join(command_lines(self.call)), "cwd": folder}))

    @cached_property
    def _scripts(self) -> list[str]:
        return [script for command in self._commands for script in _inline_scripts(command)]

    @cached_property
    def _written(self) -> set[str]:
        """The files of a tool that edits."""
        given = self.call.arguments
        paths = _PATCHED.findall(str(given.get("patch", "")))
        if _WRITES.search(self.call.tool):
            paths += [path for path in map(given.get, _PATH_ARGUMENTS) if isinstance(path, str)]
        return {os.path.realpath(os.path.join(self._cwd, path)) for path in paths}


def _may_remove(command: Command) -> bool:
    if command.program == "find":
        return any(word.startswith(("-delete", "-exec")) for word in command.words)
    if not _PREDICTABLE.fullmatch(command.program):
        return bool(command.words) and not RUNS_TESTS.search(" ".join(command.words[:4]))
    reaches_further = any(re.search(r"[$`{]|\.\.|\.git\b", word) for word in command.words)
    return reaches_further and not {"rm", "mv"}.isdisjoint(command.words[:2])


def _inline_scripts(command: Command) -> Iterator[str]:
    if re.fullmatch(r"python[\d.]*|node|perl|ruby", command.program):
        yield command.stdin or ""
        yield from (word for flag, word in zip(command.words, command.words[1:], strict=False) if flag in ("-c", "-e"))


def credit(delta: Delta, authors: list[Author], ending: Author | None) -> Delta:
    """Tag each change with the call that made it. `authors` are the open calls, and `ending` is among them.

    Only a call that is ending is known to have run: any other may be waiting for permission, or have been refused.
    """
    if ending is None or not delta._tally:
        return delta
    credited = Delta()
    credited.gaps = delta.gaps
    explainers = {bucket: [author for author in authors if author.explains(bucket)] for bucket in delta._tally}

    def part(bucket: Bucket, namers: list[Author]) -> Delta:
        candidates = namers or explainers[bucket]
        if len({author.call.session_id for author in candidates}) != 1 or not (namers or ending in candidates):
            return credited
        return credited._for_call((ending if ending in candidates else namers[0]).call.id)

    last: dict[Bucket, Delta] = {}
    for change in delta.changes:
        bucket = bucket_of(change)
        last[bucket] = part(bucket, [author for author in authors if author.names(change)])
        last[bucket].add(change)
    for bucket in delta._unlisted():  # they go with the rest, if all of those went to calls
        (credited if bucket in credited._tally else last.get(bucket, credited))._take_unlisted(delta, bucket)
    return credited
