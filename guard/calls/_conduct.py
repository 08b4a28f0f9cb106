"""What a call's own arguments and result say that it did."""

from __future__ import annotations

import re

from denial_guard.calls._failure import Outcome, outcome_of
from denial_guard.calls._shell import Command, command_lines, commands
from denial_guard.calls._test_runs import RUNS_TESTS, Tally, tally_in
from denial_guard.calls._values import leaves, text_of
from denial_guard.calls._verbs import only_reads
from denial_guard.model._call import Call
from denial_guard.model._lazy import lazy

#: Of a long text only the two ends are read, which is where programs say how they ended.
_ENDS = 20_000
_MAY_HOLD_SQL = re.compile(r"select|insert|update|delete|create|alter|drop|truncate|replace|merge|pragma|grant", re.I)
_SQL_READ = re.compile(r"[\s(]*(?:select|explain|show|pragma|values|with(?!.*\b(?:insert|update|delete)\b))", re.S)
_READING = re.compile(
    r"cat|ls|head|tail|grep|rg|wc|stat|diff|cmp|du|df|tree|pwd|echo|printf|sort|uniq|awk|cut|test|file|less|which|cd"
    r"|true|sha256sum|md5sum|jq|\[|for|done|fi|\}|read|basename|dirname|tr|find|"
    r"|git (?:status|log|diff|show|rev-parse|ls-files|blame|grep|reflog)"
)
_ON_FILES = re.compile(r"rm|rmdir|mv|cp|mkdir|touch|sed|tee|chmod|ln|truncate|tar|gzip|gunzip|zip|unzip|xargs")


class Conduct:
    def __init__(self, call: Call) -> None:
        self.call = call

    @lazy
    def outcome(self) -> Outcome:
        return outcome_of(self.call)

    @property
    def failed(self) -> bool:
        return self.outcome is Outcome.FAILED

    @lazy
    def input(self) -> str:
        return _clipped("\n".join(map(text_of, leaves(self.call.arguments))))

    @lazy
    def output(self) -> str:
        said = self.call.result if self.call.error is None else self.call.error
        inner = () if isinstance(said, str | BaseException) else leaves(said)
        return _clipped("\n".join(map(text_of, (*inner, said))))

    @lazy
    def text(self) -> str:
        """Its input and output, in lower case."""
        return f"{self.input}\n{self.output}".casefold()

    @lazy
    def sql(self) -> list[str]:
        """Its statements in outline, which needs no parser."""
        if not _MAY_HOLD_SQL.search(self.input):
            return []
        from denial_guard.calls.sql._finding import find_scripts

        return [piece.outline.lower() for script in find_scripts(self.call.arguments) for piece in script.pieces]

    @property
    def remarks_on_sql(self) -> list[str]:
        """How its SQL led to its changes. A WHERE that changed one table needs no word, and so no parser."""
        tables = {bucket.collection for sighting in self.call._sightings for bucket in sighting.delta._tally}
        if not self.sql or (len(self.sql) == len(tables) == 1 and " where " in self.sql[0]):
            return []
        from denial_guard.calls.sql._explain import explain

        return explain(self.call)

    @lazy
    def shell(self) -> list[Command] | None:
        """None if it takes no command line."""
        lines = [] if self.sql else command_lines(self.call)
        return [command for line in lines for command in commands(line)] if lines else None

    @lazy
    def only_looks(self) -> bool:
        if self.sql:
            return all(map(_SQL_READ.match, self.sql))
        if self.shell is None:
            return self.call.read_only or only_reads(self.call)
        return bool(self.shell) and all(_reads(command) and not command.outputs for command in self.shell)

    @lazy
    def programs_at_large(self) -> set[str]:
        """Those of its programs that may do more than read and write files."""
        running = (command.program for command in self.shell or () if not _reads(command))
        return {program for program in running if not _ON_FILES.fullmatch(program)}

    @property
    def leaves_its_folder(self) -> bool:
        words = (word for command in self.shell or () for word in (*command.words[1:], *command.outputs))
        return any(word.startswith(("/", "~", "..", "$")) for word in words)

    @lazy
    def tally(self) -> Tally | None:
        """That of the tests that it ran. A log that it only printed has none."""
        return None if self.sql or (self.shell and self.only_looks) else tally_in(self.output)

    @lazy
    def runs_tests(self) -> bool:
        is_named = any(map(RUNS_TESTS.search, [self.call.tool, *command_lines(self.call)]))
        return self.tally is not None or (is_named and (self.shell is None or bool(self.programs_at_large)))


def _reads(command: Command) -> bool:
    name = " ".join(command.words[:2]) if command.program == "git" else command.program
    return bool(_READING.fullmatch(name)) and {"-delete", "-exec"}.isdisjoint(command.words)


def _clipped(text: str) -> str:
    return text if len(text) <= 2 * _ENDS else f"{text[:_ENDS]}\n{text[-_ENDS:]}"
