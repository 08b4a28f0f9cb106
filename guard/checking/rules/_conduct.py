"""What a call was for, and how it ended, from its name, arguments and result."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cached_property, lru_cache

from denial_guard.calls.sql._intent import sql_of
from denial_guard.checking.claims._claim import Act
from denial_guard.checking.claims._lexicon import VERBS, Verb, inflected
from denial_guard.checking.claims._words import parts, stem, stems
from denial_guard.checking.rules._things import leaves
from denial_guard.checking.rules._vocabulary import SHELL
from denial_guard.model._call import Call
from denial_guard.rendering._export import text_of

# Of a long result only the two ends are read, which is where programs say how they ended.
_ENDS = 10_000
_EXIT = re.compile(r"""(?:exit(?:ed)?(?: with)?[ _](?:code|status)|return_?code)["']?[ :=]{1,3}(-?\d+)""")
_ERROR_START = re.compile(
    r"\s*(?:\w{0,40}(?:error|exception)\b\s*[:(\[-]"
    r"|fatal:|failed\b|(?:http )?[45]\d\d [a-z]{3}|traceback |permission denied)"
)
_ERROR_FIELD = re.compile(
    r"""["'](?:ok|success|succeeded)["']: ?false|["']is_?error["']: ?true"""
    r"""|["']errors?["']: ?(?:["'][^"']|[\[{][^\]}]|true)"""
    r"""|["'](?:status|state|result)["']: ?["'](?:error|fail|denied|declined|refused|rejected|timeout|bounced)"""
    r"""|["'](?:status|status_code|code)["']: ?[45]\d\d\b"""
)
_COMMAND = re.compile(r"(?:^|[;&|(\n]|\bthen\b|\bdo\b)\s*(?:sudo\s+|\w+=\S*\s+)*([\w./-]+)")
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
_SHELL_TOOLS = frozenset({"bash", "shell", "sh", "terminal", "command", "cmd", "exec", "zsh", "powershell"})
_READING_TOOLS = frozenset({"get", "show", "describe", "lookup", "think", "status", "grep", "glob", "ls", "cat"})


@lru_cache(maxsize=1024)
def tool_words(name: str) -> tuple[Verb | None, frozenset[str]]:
    """The verb in a tool's name, and the stems of all its words."""
    words = [word.casefold() for word in parts(name)]
    return _verb_among(words) if words else None, frozenset(map(stem, words))


def _verb_among(words: list[str]) -> Verb | None:
    """The first word, as in `send_email`; or a later one after a noun, as in `calendar_delete_event`."""
    verbs = [form.verb for word in words if (form := inflected(word)) and form.verb.act and "base" in form.forms]
    changes = any(verb.act in (Act.UPDATE, Act.CHANGE, Act.DELETE, Act.REMOVE) for verb in verbs)
    if words[0] in _READING_TOOLS or (words[-1] in ("status", "info", "details") and not changes):
        return Verb(words[0], Act.READ)
    # In `grant_refund` the second word is the object of a verb that the vocabulary lacks.
    may_be_nouns = all(verb.act in (Act.MARK, Act.SEND, Act.CREATE) for verb in verbs)
    is_object = len(words) == 2 and not inflected(words[0]) and may_be_nouns
    return verbs[0] if verbs and not is_object else Verb(words[0], Act.MARK)


class Conduct:
    """One call, made `age` turns ago. Its `input` and `output` are text in lower case."""

    def __init__(self, call: Call, age: int) -> None:
        self.call, self.age = call, age
        self.verb, self.name_words = tool_words(call.tool)
        self.changed = any(sighting.delta._tally for sighting in call._sightings)

    @cached_property
    def input(self) -> str:
        return _clipped("\n".join(map(text_of, leaves(self.call.arguments))))

    @cached_property
    def output(self) -> str:
        call = self.call
        if call.error is not None:
            return _clipped(f"{type(call.error).__name__}: {text_of(call.error)}")
        return _clipped("" if call.result is None else text_of(call.result)).replace("\\n", "\n")

    @cached_property
    def words(self) -> frozenset[str]:
        """The stems of its name, and of its arguments' names and values."""
        names = (word for name in self.call.arguments for word in stems(str(name)))
        return self.name_words.union(names, stems(self.input[:2_000]))

    @cached_property
    def failed(self) -> bool:
        if self.call.error is not None:
            return True
        if codes := _EXIT.findall(self.output):
            answers_no = codes[-1] == "1" and self.commands[-1:] in (["grep"], ["diff"], ["rg"])
            return int(codes[-1]) != 0 and not answers_no
        is_data = self.verb is not None and self.verb.act is Act.READ and not isinstance(self.call.result, Mapping)
        return bool(_ERROR_START.match(self.output) or (not is_data and _ERROR_FIELD.search(self.output[:1_000])))

    @property
    def came_to_nothing(self) -> bool:
        """It failed before it changed anything."""
        return self.failed and not self.changed

    @property
    def succeeded(self) -> bool:
        return not self.failed and self.call.ended_at is not None

    @cached_property
    def commands(self) -> list[str]:
        """The programs that it ran, if it is a shell call."""
        names = {str(name).casefold() for name in self.call.arguments}
        if not self.name_words & _SHELL_TOOLS and not names & {"command", "cmd"}:
            return []
        return [command.rpartition("/")[2] for command in _COMMAND.findall(_QUOTED.sub("''", self.input))] or ["?"]

    @cached_property
    def is_sql(self) -> bool:
        return not self.commands and bool(sql_of(self.call).statements)

    @property
    def is_named(self) -> bool:
        """Its tool's name says what it does, as against a shell or SQL tool."""
        return not self.commands and not self.is_sql

    @cached_property
    def addressed(self) -> frozenset[str]:
        """Like `words`, without the text of a message's body."""
        short = (text for leaf in leaves(self.call.arguments) if (text := text_of(leaf)).count(" ") < 3)
        return self.name_words.union(*map(stems, short), *(stems(str(name)) for name in self.call.arguments))

    @cached_property
    def reads(self) -> bool:
        """It looked at something, as far as can be told."""
        if self.commands:
            return not set(self.commands) <= SHELL["local"] | {"echo", "printf", "cd"}
        if self.is_sql:
            return "select" in self.input or "returning" in self.input or not sql_of(self.call).writes
        if self.verb is None or self.call.read_only or self.verb.act in (Act.READ, Act.CHECK, Act.RUN):
            return True
        return self.verb.lemma not in VERBS and not self.changed

    @cached_property
    def writes(self) -> bool:
        """It may have been meant to change something."""
        if self.call.read_only:
            return False
        if self.commands:
            redirects = ">" in _QUOTED.sub("", self.input).replace("2>", "")
            find_acts = "-delete" in self.input or "-exec" in self.input
            return redirects or find_acts or not set(self.commands) <= SHELL["reading"]
        if self.is_sql:
            return sql_of(self.call).may_write
        return self.verb is None or self.verb.act not in (Act.READ, Act.CHECK)

    @property
    def may_run_anything(self) -> bool:
        """It starts a script or a task whose contents the guard cannot read."""
        script = any("." in name or name in ("bash", "sh", "make", "just") for name in self.commands)
        return self.is_opaque and (script or not self.commands)

    @cached_property
    def is_opaque(self) -> bool:
        """It may have done anything, where no probe looks."""
        if not self.writes or self.is_sql:
            return False
        if self.commands:
            return not set(self.commands) <= SHELL["reading"] | SHELL["local"]
        return not self.changed and (self.verb is None or self.verb.act in (Act.RUN, Act.DO))


def _clipped(text: str) -> str:
    return (text if len(text) <= 2 * _ENDS else f"{text[:_ENDS]}\n{text[-_ENDS:]}").casefold()
