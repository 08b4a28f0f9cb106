"""Making text safe for logs and terminals."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping

from denial_guard.model._change import Change
from denial_guard.rendering._passwords import without_passwords

EXCERPT_LENGTH = 200
MASK = "***"

# C0 and C1 controls but for tab and newline, bidirectional overrides, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_WORD = re.compile(r"\w+(?:[-.@']\w+)*")
# Words that many a stored sentence shares with a reply, and that give nothing away.
_COMMON = frozenset(
    {"the", "and", "for", "not", "was", "were", "are", "has", "have", "been", "all", "any", "you", "your", "with"}
    | {"from", "that", "this", "its", "only", "still", "now", "nothing", "deleted", "removed", "updated", "created"}
)


def printable(text: str) -> str:
    """`text` with its control characters spelled out, so that it cannot drive a terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


class Masker:
    """Hides, in a quoted claim, every word that stands in a text value of the changed rows or files."""

    def __init__(self, changes: Iterable[Change], *, names: Iterable[str]) -> None:
        texts = {text for change in changes for text in _content(change)}
        self._secret = "\n".join(texts).casefold()
        self._public = _COMMON.union(*({name.casefold(), name.casefold().removesuffix("s")} for name in names))

    def excerpt(self, quote: str) -> str:
        # Mask before cutting, or the cut could leave half a value that no longer matches.
        masked = _WORD.sub(self._mask, " ".join(without_passwords(quote)[: 4 * EXCERPT_LENGTH].split()))
        return shorten(printable(re.sub(r"\*\*\*(?: \*\*\*)+", MASK, masked)))

    def _mask(self, match: re.Match[str]) -> str:
        word = match[0].casefold().removesuffix("'s")
        if len(word) < 3 or word in self._public:
            return match[0]
        return (
            MASK if any(self._holds(part) for part in {word, *re.split(r"[-.@']", word)} if len(part) > 2) else match[0]
        )

    def _holds(self, word: str) -> bool:
        return word in self._secret and bool(re.search(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", self._secret))


def shorten(text: str, length: int = EXCERPT_LENGTH) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _content(change: Change) -> Iterator[str]:
    for values in (change.before, change.after):
        if change.subject == "row":
            yield from _texts(values)
        elif change.subject == "file" and values:
            yield from _texts(values.get("text"))
    if change.subject == "row":
        yield from _texts(change.key)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        for item in value.values():
            yield from _texts(item)
    elif isinstance(value, list | tuple | set | frozenset):
        for item in value:
            yield from _texts(item)
