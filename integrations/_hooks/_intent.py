"""What a coding agent's call sets out to do to the project, by its arguments and the scripts that it runs."""

from __future__ import annotations

import fnmatch
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from denial_guard.calls._conduct import Conduct
from denial_guard.calls._shell import MAX_COMMAND, Command, command_lines, commands
from denial_guard.calls._test_runs import RUNS_TESTS
from denial_guard.model._call import Call
from denial_guard.model._change import Change, ChangeKind
from denial_guard.recording.attribution._git import CLEANS, GitCommands, git_commands
from denial_guard.recording.attribution._paths import Paths
from denial_guard.recording.attribution._programs import COMPUTED, SHELLS, programs, unwrapped

#: Programs that remove nothing but what their arguments name.
_PREDICTABLE = re.compile(
    r"awk|cat|cd|chmod|cp|curl|cut|date|diff|du|echo|false|file|find|grep|head|jq|less|ln|ls|mkdir|mv|nl|printf|ps|pwd"
    r"|rg|rm|rmdir|sed|set|sleep|sort|stat|tail|tee|test|touch|tr|tree|true|uniq|unlink|wait|wc|which|git|done|for|fi"
    r"|[\[}]|"
)
_INTERPRETER = re.compile(r"python[\d.]*|node|tsx|perl|ruby|php")
#: Signs of removing and of writing, in a command's words or a script's text.
_REMOVES = re.compile(
    r"(?<![a-z])(?:rm(?:dir|tree|sync)?|rimraf|shred|mv|move)(?![a-z])|unlink|remove|delete|rename|clean|purge|prune",
    re.IGNORECASE,
)
_WRITES = re.compile(r"""write|dump|save|copy|['"][wa]b?\+?['"]""", re.IGNORECASE)
#: Programs and options that rewrite every file that is named, and the options whose value is the file to write.
_IN_PLACE = re.compile(
    r"(?:chmod|patch|black|isort|rustfmt) |(?:sed|perl|ruby) (?:.* )?-[Enprz0]*i|ruff format "
    r"|.* (?:--write|--fix|--in-place) "
)
_OVERWRITES_A_TREE = re.compile(r"cp -[a-z]*[arR]|rsync |unzip |tar -?[a-z]*x")
_CHECKS_ONLY = {"--check", "--diff", "--dry-run", "--check-only"}
_OUTPUT_OPTIONS = ("-o", "--output")
_REWRITING_GIT = re.compile(r"am|apply|checkout|cherry-pick|merge|pull|rebase|reset|restore|revert|stash|switch")
_REMOVING_GIT = re.compile(rf"{CLEANS}|mv |rm (?!.*--cached)|worktree (?:remove|move)")
_EDITING_TOOL = re.compile(r"write|edit|replace|delete", re.IGNORECASE)
_PATH_ARGUMENTS = ("file_path", "notebook_path", "path", "target_file")
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)


class Intent:
    """Of one call, run in `cwd`."""

    def __init__(self, call: Call, root: str, cwd: str | None) -> None:
        self._call, self._root = call, root
        inner = call.arguments.get("workdir") or call.arguments.get("dir_path") or ""
        self._cwd = os.path.join(os.path.realpath(cwd or root), str(inner))

    def names(self, change: Change) -> bool:
        is_path = change.subject != "git" or change.collection == "uncommitted work"
        if is_path and change.kind is ChangeKind.DELETED and self._removes_by_name(change.key):
            return True
        if change.subject == "git":
            return bool(self._git.tie(change))
        path = os.path.join(self._root, change.key)
        if change.subject == "folder" and not change.before:
            is_edited = any(edited.startswith(f"{path}/") for edited in self._edited)
        else:
            is_edited = path in self._edited
        return is_edited or bool(self._commands and self._paths.tie(change)) or self._is_in_script(change.key)

    @cached_property
    def removes(self) -> bool:
        """Whether it shows a sign of removing things that it does not name."""
        return (
            self.runs_git(_REMOVING_GIT)
            or any(map(_removes_unnamed, self._commands))
            or any(map(_REMOVES.search, self._scripts))
        )

    @cached_property
    def may_remove(self) -> bool:
        """Whether it runs something of which nothing is known, or empties a folder that a `cd` may hide."""
        is_unreadable = bool(command_lines(self._call)) and not self._commands
        empties = any(command.program == "rm" and "*" in command.words for command in self._commands)
        return (
            is_unreadable
            or empties
            or self._call.tool.lower().startswith("mcp")
            or any(map(_is_unknown, self._commands))
        )

    @cached_property
    def edits_in_bulk(self) -> bool:
        """As `xargs sed -i`, `black .` and `cp -r` do."""
        if any(_OVERWRITES_A_TREE.match(_line(command)) for command in self._commands):
            return True
        words = (word for command in filter(_edits_in_place, self._commands) for word in command.words[1:] if word)
        return any(re.fullmatch(r"\{\}|\$\S+", word) or os.path.isdir(os.path.join(self._cwd, word)) for word in words)

    @property
    def only_runs_tests(self) -> bool:
        unknown = list(filter(_is_unknown, self._commands))
        return bool(unknown) and all(map(_runs_tests, unknown))

    @property
    def leaves_databases_alone(self) -> bool:
        return bool(self._edited) or Conduct(self._call).only_looks

    def runs_git(self, subcommands: re.Pattern[str] = _REWRITING_GIT) -> bool:
        """By default, one that rewrites the working files."""
        return any(subcommands.match(line) for line in self._git_lines)

    def _removes_by_name(self, path: str) -> bool:
        """By the last part of an operand of `rm`, since a `cd`, a link or `~` may hide where the rest leads."""
        parts, names = path.split("/"), self._removed_names
        return not names.isdisjoint(parts) or any(fnmatch.filter(parts, name) for name in names if "*" in name)

    @cached_property
    def _removed_names(self) -> set[str]:
        words = (word for command in self._commands if command.program == "rm" for word in command.words[1:])
        return {name for word in words if (name := os.path.basename(word.removesuffix("/*").rstrip("/"))).strip(".*")}

    def _is_in_script(self, path: str) -> bool:
        quoted = rf"""['"/]{re.escape(path)}['"]"""
        naming = (script for script in self._scripts if path in script and re.search(quoted, script))
        return any(_WRITES.search(script) for script in naming)

    @cached_property
    def _commands(self) -> list[Command]:
        """A shell script of the project's stands for the commands in it."""
        found: list[Command] = []
        for command in programs(self._call):
            is_script = command.program in SHELLS or command.program.endswith(".sh")
            inner = commands(self._text_run_by(command) or command.stdin or "") if is_script else []
            found += [*unwrapped(inner), Command(outputs=command.outputs)] if inner else [command]
        return found

    @cached_property
    def _scripts(self) -> list[str]:
        """The text of the other scripts that it runs."""
        found = []
        for command in filter(_is_unknown, self._commands):
            found.append(self._text_run_by(command))
            if _INTERPRETER.fullmatch(command.program):
                found += [command.stdin or "", *_values_of(command, ("-c", "-e"))]
        return found

    def _text_run_by(self, command: Command) -> str:
        is_interpreted = command.program in SHELLS or _INTERPRETER.fullmatch(command.program)
        words = (word for word in command.words[bool(is_interpreted) :] if not word.startswith("-"))
        with suppress(OSError, ValueError, RuntimeError):
            path = Path(self._cwd, next(words, "")).resolve()
            if path.is_relative_to(self._root) and path.is_file() and path.stat().st_size <= MAX_COMMAND:
                return path.read_text("utf-8")
        return ""

    @cached_property
    def _as_shell(self) -> Call:
        """The call in the plainest spelling, for the library's own attribution."""
        lines = (
            " > ".join([shlex.join(command.words), *map(shlex.quote, _outputs(command))]) for command in self._commands
        )
        return Call("shell", {"command": re.sub(r"\$PWD\b|\$\{PWD\}", ".", "\n".join(lines)), "cwd": self._cwd})

    @cached_property
    def _paths(self) -> Paths:
        return Paths(self._as_shell)

    @cached_property
    def _git(self) -> GitCommands:
        return GitCommands(self._as_shell)

    @cached_property
    def _git_lines(self) -> list[str]:
        return [" ".join(words) for words in git_commands(self._as_shell) if words[1:2] not in (["list"], ["show"])]

    @cached_property
    def _edited(self) -> set[str]:
        """The files of a tool that edits."""
        given = self._call.arguments
        paths = _PATCHED.findall(str(given.get("patch", "")))
        if _EDITING_TOOL.search(self._call.tool):
            paths += [path for path in map(given.get, _PATH_ARGUMENTS) if isinstance(path, str)]
        return {os.path.realpath(os.path.join(self._cwd, path)) for path in paths if "\0" not in path}


def _is_unknown(command: Command) -> bool:
    return not _PREDICTABLE.fullmatch(command.program) or any(word.startswith("`") for word in command.words)


def _line(command: Command) -> str:
    return " ".join([command.program, *command.words[1:], ""])


def _runs_tests(command: Command) -> bool:
    return bool(RUNS_TESTS.search(" ".join(command.words[:4])))


def _edits_in_place(command: Command) -> bool:
    return bool(_IN_PLACE.match(_line(command))) and _CHECKS_ONLY.isdisjoint(command.words)


def _removes_unnamed(command: Command) -> bool:
    if command.program in ("rm", "mv"):
        return any(COMPUTED.search(word) or re.search(r"\.\.|\.git\b", word) for word in command.words)
    words = (word for word in command.words if " " not in word)  # not a message
    return _is_unknown(command) and not _runs_tests(command) and any(map(_REMOVES.search, words))


def _outputs(command: Command) -> Iterator[str]:
    """The files that a command writes."""
    yield from command.outputs
    if command.program in ("sort", "curl") or _is_unknown(command):
        yield from _values_of(command, _OUTPUT_OPTIONS)
    if command.program == "dd":
        yield from (word.removeprefix("of=") for word in command.words if word.startswith("of="))
    if command.program == "ln":
        yield command.words[-1]
    if _edits_in_place(command):
        yield from command.words[1:]


def _values_of(command: Command, options: tuple[str, ...]) -> Iterator[str]:
    return (word for option, word in zip(command.words, command.words[1:], strict=False) if option in options)
