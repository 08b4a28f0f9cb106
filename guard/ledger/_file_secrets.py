"""What files such as .env hold, to be found where it passes through a call, a reply or another file."""

from __future__ import annotations

import ntpath
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import filterfalse

from denial_guard.ledger._secrets import Secrets
from denial_guard.model._secret_files import is_secret_name, is_template

_SETTING = re.compile(r"""(?<![\w.-])([\w.-]++)["']?[ \t]*+[=:][ \t]*+(?:"([^"\n]*+)"|'([^'\n]*+)'|([^\s"']++))""")
_SECRET_SETTING = re.compile("key|secret|token|pass|pwd|credential|auth|salt", re.I)
_TOKEN = re.compile(r"[\w+/~-]{20,}")
_WORD = re.compile(r"""[^\s"'`;|&<>()=,]+""")
#: Without a path around it, `process.env` or `row.key` is code, and `secrets` a table.
_CODE = re.compile(r"(?!id_)\w+(?:\.(?:env|key))?")
_SHORTEST = 6
_MAX_TEXT = 1 << 16


class FileSecrets:
    def __init__(self, queues: Iterable[deque[str]] = ()) -> None:
        """Probes put the text of each secret file that they read in one of `queues`."""
        self._queues = list(queues)
        #: Passwords and keys alone, which may be blanked in another file's text. A line such as PORT=80 may not.
        self.values = Secrets()
        self.everything = Secrets()

    def catch_up(self) -> None:
        """A text leaves its queue only once it is learned, so that no other thread goes ahead without it."""
        for queue in self._queues:
            for text in queue.copy():
                self._learn_file(text)
                with suppress(ValueError, IndexError):  # another thread has taken it
                    queue.remove(text)

    def _learn_file(self, text: str) -> None:
        for value in _values_in(text):
            self.values.add(value)
            self.everything.add(value)
        for line in map(str.strip, text.splitlines()):
            if len(line) >= _SHORTEST:
                self.everything.add(line)

    def learn(self, text: str) -> None:
        """From what went into or came out of a call that names a secret file, which no probe may have read."""
        text = text[:_MAX_TEXT]
        for secret in (*_values_in(text), *re.findall(r"\b[A-Z][A-Z0-9_]+=[^\s'\"]+", text)):
            self.everything.add(secret)


def names_a_secret_file(text: str) -> bool:
    """Whether an argument is such a path, or a command that has one among its words."""
    words = _WORD.findall(text[:_MAX_TEXT])
    paths = words if len(words) == 1 else filterfalse(_CODE.fullmatch, set(words))
    return any(is_secret_name(name) and not is_template(name) for name in map(ntpath.basename, paths))


def _values_in(text: str) -> Iterator[str]:
    for name, *spellings in _SETTING.findall(text):
        value = "".join(spellings)
        is_a_word = value.isalpha() and value.islower() and len(value) < 2 * _SHORTEST
        if _SECRET_SETTING.search(name) and len(value) >= _SHORTEST and not is_a_word:
            yield value
    yield from (token for token in _TOKEN.findall(text) if re.search("[0-9]", token) and re.search("[A-Za-z]", token))
