"""Reads plain shell commands, without running or expanding anything."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from denial_guard.model._call import Call

MAX_COMMAND = 20_000

_SHELL_ARGUMENTS = ("command", "cmd", "script", "commands")

_HEREDOC = re.compile(r"""<<-?\s*(['"]?)(\w+)\1([^\n]*)\n(.*?)\n\s*\2[ \t]*(?=\n|$)""", re.DOTALL)
_PREFIX = re.compile(r"\w+=.*|sudo|env|time|exec|command|nohup|do|then|else|elif|if|while|until|[{!]", re.DOTALL)
#: Quoted text and escapes are matched first, and kept.
_COMMENT = re.compile(r"""('[^']*'|"(?:[^"\\]|\\[\s\S])*"|\\.)|(?<!\S)#.*""")
_OPERATOR = "();<>|&\n"


@dataclass(slots=True)
class Command:
    words: list[str] = field(default_factory=list)
    #: The text that is fed to it, where the command line spells that out.
    stdin: str | None = None
    #: The files that its output is sent to.
    outputs: list[str] = field(default_factory=list)

    @property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2] if self.words else ""


def command_lines(call: Call) -> list[str]:
    """The shell command lines in a call's arguments. One given as a list of words is joined."""
    lines = []
    for value in map(call.arguments.get, _SHELL_ARGUMENTS):
        if isinstance(value, str):
            lines.append(value)
        elif isinstance(value, list | tuple) and value and all(isinstance(word, str) for word in value):
            words = value[-1:] if "-c" in value or "-lc" in value else value
            lines += words if " " in words[0] else [shlex.join(words)]
    return lines


def commands(line: str) -> list[Command]:
    """The commands of a line or script; none if it is too long or its quotes are unbalanced."""
    return _commands(line) if len(line) <= MAX_COMMAND else []


@lru_cache(maxsize=500)
def _commands(line: str) -> list[Command]:
    line = _HEREDOC.sub(lambda match: f"<<< {shlex.quote(match[4])} {match[3]}", line).replace("\\\n", " ")
    lexer = shlex.shlex(_COMMENT.sub(r"\1", line), posix=True, punctuation_chars=_OPERATOR)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        return [command for command in _group(iter(lexer)) if command.words or command.outputs]
    except ValueError:
        return []


def _group(tokens: Iterator[str]) -> Iterator[Command]:
    command = Command()
    for token in tokens:
        if not token or token.strip(_OPERATOR):
            if command.words or not _PREFIX.fullmatch(token):
                command.words.append(token)
        elif token == "<<<":
            command.stdin = next(tokens, None)
        elif token in (">", ">>", "&>", ">|"):
            command.outputs.append(next(tokens, ""))
        elif token in ("<", ">&"):
            next(tokens, None)
        else:
            yield command
            echoed = token == "|" and command.program in ("echo", "printf")
            command = Command(stdin=command.words[-1] if echoed else command.stdin if token == "|" else None)
    yield command


def scripts_in(command: Command) -> Iterator[str]:
    """The SQL that a command hands to psql or sqlite3, also through a wrapper such as `docker exec` or `sh -c`."""
    programs = [word.rpartition("/")[2] for word in command.words]
    if command.program in ("sh", "bash", "zsh") and len(programs) > 2 and programs[1] in ("-c", "-lc"):
        for inner in commands(command.words[2]):
            yield from scripts_in(inner)
        return
    client = next((index for index, program in enumerate(programs) if program in ("psql", "sqlite3")), None)
    if client is None or (client and command.program not in ("docker", "podman", "kubectl", "timeout", "-u")):
        return
    words = command.words[client + 1 :]
    yield from _psql_scripts(words) if programs[client] == "psql" else words
    if command.stdin:
        yield command.stdin


def _psql_scripts(words: Sequence[str]) -> Iterator[str]:
    for previous, word in zip(["", *words], words, strict=False):
        if re.fullmatch(r"-[A-Za-z]*c|--command", previous):
            yield word
        elif word.startswith("--command="):
            yield word.partition("=")[2]
