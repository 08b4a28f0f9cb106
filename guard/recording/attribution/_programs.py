"""The programs that a call's shell commands come down to, without the wrappers that only start them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import dropwhile, takewhile

from denial_guard.calls._shell import Command, command_lines, commands
from denial_guard.model._call import Call

#: A word that the shell, `xargs` or `find` fills in, so that it may stand for anything.
COMPUTED = re.compile(r"[$`{]")
SHELLS = ("sh", "bash", "zsh", "dash")

_WRAPPER = re.compile(r"timeout|nice|stdbuf|xargs|npx|bunx|uvx")
_RUNNER = re.compile(r"(?:uv|poetry|pipenv|pdm) run|(?:pnpm|yarn|bundle) exec")
_WRAPPER_OPTION = re.compile(r"[-\d{%].*|\w+=.*", re.DOTALL)
_MAX_DEPTH = 10


def programs(call: Call) -> list[Command]:
    return list(unwrapped(command for line in command_lines(call) for command in commands(line)))


def unwrapped(given: Iterable[Command], depth: int = 0) -> Iterator[Command]:
    for command in given:
        if depth < _MAX_DEPTH and (inner := _inside(command)) is not None:
            yield from unwrapped(inner, depth + 1)
            if command.outputs:
                yield Command(outputs=command.outputs)
        else:
            yield command


def _inside(command: Command) -> list[Command] | None:
    """What a wrapper runs; None if it is no wrapper."""
    program, words = command.program, command.words
    if program in SHELLS and len(words) > 2 and re.fullmatch(r"-[a-z]*c", words[1]):
        return commands(words[2]) or None
    if program == "find" and "-delete" in words:
        return [Command(["rm", "{}"])]
    if program == "find" and (action := list(dropwhile(lambda word: not word.startswith("-exec"), words))):
        return [Command(list(takewhile(lambda word: word != "+", action[1:])))]
    if skipped := 2 if _RUNNER.fullmatch(" ".join(words[:2])) else bool(_WRAPPER.fullmatch(program)):
        rest = list(dropwhile(_WRAPPER_OPTION.fullmatch, words[skipped:]))
        return [replace(command, words=rest + ["{}"] * (program == "xargs"), outputs=[])]
    return None
