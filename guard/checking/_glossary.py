"""The application's own words: `Guard(aliases=, verbs=, soft_deletes=, bookkeeping=, cents=)`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from denial_guard.checking.claims._stems import stem, stems
from denial_guard.model._conventions import Conventions
from denial_guard.model._errors import UsageError, UsageTypeError

_MEANINGS = ("delete", "create", "update", "move", "send")


class Glossary:
    def __init__(self, aliases: object = None, verbs: object = None, **conventions: object) -> None:
        self.conventions = Conventions.from_options(**conventions)
        self._aliases: dict[tuple[str, ...], list[tuple[str, ...]]] = {}
        for name, others in _mapping("aliases", aliases, "{'tbl_art': ['article', 'post']}").items():
            for other in [others] if isinstance(others, str) or not isinstance(others, Iterable) else others:
                if not isinstance(other, str) or not stems(other):
                    raise UsageTypeError(f"The aliases of {name!r} must be words, not {other!r}.")
                self._aliases.setdefault(stems(name), []).append(stems(other))
                self._aliases.setdefault(stems(other), []).append(stems(name))  # either side may be the stored name
        #: What each verb means, by its stem.
        self.verbs: dict[str, str] = {}
        for verb, meaning in _mapping("verbs", verbs, "{'retire': 'delete'}").items():
            if not isinstance(meaning, str) or meaning.lower() not in _MEANINGS:
                raise UsageError(f"The verb {verb!r} must mean one of {', '.join(_MEANINGS)}, not {meaning!r}.")
            self.verbs[stem(verb)] = meaning.lower()

    def names_of(self, name: str) -> list[tuple[str, ...]]:
        """The stems of a table's or a column's name, and of each of its aliases."""
        return [stems(name), *self._aliases.get(stems(name), ())]


def _mapping(name: str, value: object, example: str) -> Mapping[str, object]:
    if value is None:
        return {}
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise UsageTypeError(f"{name} must be a mapping with text keys, such as {example}.")
    return value
