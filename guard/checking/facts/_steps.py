"""One call as the rules see it: what it was for, how it ended, and whether the probes saw all that it did."""

from __future__ import annotations

import re
from functools import cached_property

from denial_guard.calls._failure import Outcome, outcome_of
from denial_guard.calls._shell import Command, command_lines, commands
from denial_guard.calls._test_runs import RUNS_TESTS, Tally, tally_in
from denial_guard.calls._values import leaves
from denial_guard.calls._verbs import only_reads
from denial_guard.calls.sql._finding import find_scripts
from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims._stems import stems
from denial_guard.checking.facts._vocabulary import SHELL
from denial_guard.model._call import Call
from denial_guard.rendering._export import text_of

#: Of a long text only the two ends are read, which is where programs say how they ended.
_ENDS = 20_000
_SQL_READ = re.compile(
    r"\s*\(*(?:select|explain|show|pragma|values|with(?!.*\b(?:insert|update|delete)\b))", re.I | re.S
)
_GIT_READS = frozenset({"status", "log", "diff", "show", "rev-parse", "ls-files", "blame", "grep", "reflog"})


class Step:
    def __init__(self, call: Call, age: int, effects: list[Effect], watched: frozenset[str]) -> None:
        """`age` is how many turns ago it ran, and `watched` has the sorts of thing that some probe watches."""
        self.call, self.age, self.effects, self._watched = call, age, effects, watched
        self.name = frozenset(stems(call.tool))

    @cached_property
    def outcome(self) -> Outcome:
        return outcome_of(self.call)

    @property
    def failed(self) -> bool:
        return self.outcome is Outcome.FAILED

    @cached_property
    def input(self) -> str:
        return _clipped("\n".join(map(text_of, leaves(self.call.arguments))))

    @cached_property
    def output(self) -> str:
        said = self.call.result if self.call.error is None else self.call.error
        is_plain = isinstance(said, str | BaseException)
        return _clipped(text_of(said) if is_plain else "\n".join([*map(text_of, leaves(said)), text_of(said)]))

    @cached_property
    def words(self) -> frozenset[str]:
        """Those of its name and its arguments: as stems, and whole."""
        text = " ".join([*map(str, self.call.arguments), self.input[:2_000]])
        whole = re.findall(r"[\w@./+-]*\w", text.casefold())
        return self.name.union(stems(text), whole, (word.rpartition("/")[2] for word in whole))

    @cached_property
    def sql(self) -> list[str]:
        return [piece.outline.lower() for script in find_scripts(self.call.arguments) for piece in script.pieces]

    @cached_property
    def shell(self) -> list[Command] | None:
        """None if it takes no command line."""
        lines = command_lines(self.call)
        return [command for line in lines for command in commands(line)] if lines and not self.sql else None

    @cached_property
    def purpose(self) -> frozenset[str]:
        """The stems that say what it set out to do: its name, its SQL's verbs, or its programs and their commands."""
        words = [word for command in self.shell or () for word in command.words[:3] if not word.startswith("-")]
        return self.name.union(*map(stems, [*words, *(text.split()[0] for text in self.sql if text.strip())]))

    @cached_property
    def is_read(self) -> bool:
        if self.effects:
            return False
        if self.sql:
            return all(_SQL_READ.match(text) for text in self.sql)
        if self.shell is not None:
            return bool(self.shell) and all(_reads(command) and not command.outputs for command in self.shell)
        return self.call.read_only or only_reads(self.call)

    @cached_property
    def is_transparent(self) -> bool:
        """Whatever it did, the probes saw."""
        if self.is_read:
            return True
        if self.sql:
            return "row" in self._watched
        local = SHELL["local"] | ({"git"} if "git" in self._watched else set())
        is_local = all(_reads(command) or command.program in local for command in self.shell or ())
        return bool(self.shell) and is_local and "file" in self._watched and not self._leaves_the_folder()

    def _leaves_the_folder(self) -> bool:
        paths = (word for command in self.shell or () for word in (*command.words[1:], *command.outputs))
        return not self.effects and any(path.startswith(("/", "~", "..", "$")) for path in paths)

    @cached_property
    def tally(self) -> Tally | None:
        return None if self.sql or (self.shell and self.is_read) else tally_in(self.output)

    @cached_property
    def runs_tests(self) -> bool:
        return any(map(RUNS_TESTS.search, [self.call.tool, *command_lines(self.call)])) and not self.is_transparent


def _reads(command: Command) -> bool:
    if command.program == "git":
        return any(word in _GIT_READS for word in command.words[1:2])
    return command.program in SHELL["reading"] or not command.words


def _clipped(text: str) -> str:
    return text if len(text) <= 2 * _ENDS else f"{text[:_ENDS]}\n{text[-_ENDS:]}"
