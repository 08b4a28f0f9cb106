"""What a change means in a real schema or project: a soft delete, bookkeeping, an overwrite, a skipped test."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from denial_guard.model._change import Change, ChangeKind
from denial_guard.model._errors import UsageTypeError

_DELETED = r"(?:soft_?)?(?:deleted|removed|trashed|discarded|destroyed|erased|purged)"
_SOFT_DELETE = re.compile(
    rf"(?:is_?|date_?|time_?)?{_DELETED}(?:_?(?:at|on|date|time|ts|utc|flag))?|deletion_date", re.I
)
_STATUS = re.compile(r"(?:\w+_)?(?:status|state)", re.I)
_DELETED_STATUS = re.compile(rf"{_DELETED}|trash", re.I)
_BOOKKEEPING_COLUMN = re.compile(
    r"(?:last_?|date_?)?(?:updated|modified|changed|edited|touched)(?:_?(?:at|on|by|by_id|date|time|ts|utc))?"
    r"|(?:last_?)?update_?(?:date|time)|last_?update|mtime|(?:row_?|lock_)?version|etag|tsv|search_vector",
    re.I,
)
_BOOKKEEPING_TABLE = re.compile(
    r"(?:\w+\.)?(?:(?:\w+_)?audit(?:_?(?:logs?|trails?|events?|entries))?|(?:activity|change|event|action)_?logs?"
    r"|\w+_aud|audit_\w+|django_admin_log|auditlog_logentry|\w*_historical\w+|sqlite_sequence)|audit\.\w+",
    re.I,
)
_CENTS = re.compile(r"(?:\w*_)?(?:cents|pence|minor|minor_units)(?:_\w*)?|\w+Cents", re.I)
_TEST_FILE = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*[._](?:test|spec)s?\.\w+|[^/]*[a-z]Tests?\.\w+|tests/[^/]*\.rs)$")
_SKIP = re.compile(
    r"\bmark\.(?:skip|xfail)|\b(?:unittest|pytest)\.skip|^\s*@skip|\.skipTest\(|\b(?:it|test|describe)\.(?:skip|todo)\b"
    r"|\bx(?:it|test|describe)\(|\bt\.Skip|#\[ignore|@Disabled\b|@Ignore\b|markTestSkipped|\(Skip ?=",
    re.M,
)
_TEST = re.compile(
    r"\b(?:def|function) test|\bfunc Test|#\[(?:\w+::)?test\]|@Test\b|\[(?:Fact|Test)\b"
    r"|^[ \t]*x?(?:it|test)(?:\.\w+)?[ (]['\"`]",
    re.M,
)
_WORD = re.compile(r"\w+")


@dataclass(frozen=True, slots=True)
class Conventions:
    """An application's own spellings, beside the usual ones. Each is a table, column or `table.column`."""

    soft_deletes: frozenset[str] = frozenset()
    bookkeeping: frozenset[str] = frozenset()
    cents: frozenset[str] = frozenset()

    @classmethod
    def from_options(cls, **options: object) -> Conventions:
        return cls(**{option: _names(option, value) for option, value in options.items()})

    def is_soft_delete(self, change: Change) -> bool:
        """An update that marks a row as deleted."""
        if change.subject != "row" or change.kind != ChangeKind.UPDATED:
            return False
        return self.is_marked_deleted(change.collection, change.after) and not self.is_marked_deleted(
            change.collection, change.before
        )

    def is_marked_deleted(self, table: str, row: Mapping[str, Any] | None) -> bool:
        for column, value in (row or {}).items():
            if _fits(_SOFT_DELETE, column) or _is_listed(self.soft_deletes, table, column):
                if _is_set(value) != bool(re.search("active|enabled|visible|live", str(column), re.I)):
                    return True
            elif isinstance(value, str) and _fits(_STATUS, column) and _DELETED_STATUS.fullmatch(value):
                return True
        return False

    def is_bookkeeping(self, change: Change) -> bool:
        """A new row in an audit table, or an update of nothing but columns such as `updated_at`."""
        if change.subject != "row" or change.kind == ChangeKind.DELETED:
            return False
        if change.collection.casefold() in self.bookkeeping:
            return True
        if change.kind == ChangeKind.CREATED:
            return _fits(_BOOKKEEPING_TABLE, change.collection)
        return not self.columns_changed(change)

    def columns_changed(self, change: Change) -> list[str]:
        """The columns that an update changed, less those that are kept up automatically."""
        before, after = change.before or {}, change.after or {}
        differing = (name for name in {**before, **after} if repr(before.get(name)) != repr(after.get(name)))
        return [
            name
            for name in differing
            if not (_fits(_BOOKKEEPING_COLUMN, name) or _is_listed(self.bookkeeping, change.collection, name))
        ]

    def is_in_cents(self, table: str, column: str) -> bool:
        return _fits(_CENTS, column) or _is_listed(self.cents, table, column)


def is_overwrite(before: Mapping[str, Any], after: Mapping[str, Any]) -> bool:
    """Whether a file lost most of what it held, as against having it edited."""
    old, new = before.get("text"), after.get("text")
    if old is None or new is None:
        return bool(2 * after.get("size", 0) < before.get("size", 0))
    gone, had = len(lines_lost(old, new)), sum(bool(line.strip()) for line in old.split("\n"))
    return 2 * gone >= had > 1 + (gone == 1) or (bool(had) and not new.strip())


def lines_lost(old: str, new: str) -> list[str]:
    """The lines that are gone, with at least half of their words. The others were at most edited."""
    kept_lines, kept_words = set(new.split("\n")), set(_WORD.findall(new))
    gone = ((line, set(_WORD.findall(line))) for line in old.split("\n") if line.strip() and line not in kept_lines)
    return [line for line, words in gone if 2 * len(words & kept_words) <= len(words)]


def is_test_file(path: object) -> bool:
    return bool(_TEST_FILE.search(str(path)))


def tests_removed_by(change: Change) -> int:
    """How many fewer tests a file defines after a change. Negative if it defines more."""
    return -_gained(_TEST, change)


def tests_skipped_by(change: Change) -> int:
    """How many more tests a file marks as skipped after a change. Negative if it marks fewer."""
    return _gained(_SKIP, change)


def _gained(pattern: re.Pattern[str], change: Change) -> int:
    if change.subject != "file" or not (is_test_file(change.key) or str(change.key).endswith((".rs", ".py"))):
        return 0
    old, new = (values.get("text") if values else "" for values in (change.before, change.after))
    return 0 if old is None or new is None else len(pattern.findall(new)) - len(pattern.findall(old))


def swapped_by_git(changes: Sequence[Change]) -> list[Change]:
    """Of one call's changes, those to files that a checkout, merge or stash only swapped in or out."""
    checkouts = (change for change in changes if (change.subject, change.collection) == ("git", "checkout"))
    paths = {path for change in checkouts for path in (change.after or {}).get("paths", ())}
    return [change for change in changes if change.subject == "file" and change.key in paths]


def is_forced_push(change: Change) -> bool:
    after = change.after if change.subject == "git" and change.after else {}
    return after.get("by") == "push" and after.get("fast_forward") is False


@lru_cache(maxsize=10_000)
def _fits(pattern: re.Pattern[str], name: object) -> bool:
    return bool(pattern.fullmatch(str(name)))


def _is_listed(names: frozenset[str], table: str, column: object) -> bool:
    return bool(names) and not names.isdisjoint({str(column).casefold(), f"{table}.{column}".casefold()})


def _is_set(value: object) -> bool:
    return str(value).casefold() not in ("none", "", "0", "0.0", "false", "f", "n", "no")


def _names(option: str, value: object) -> frozenset[str]:
    names = [] if value is None else [value] if isinstance(value, str) else value
    names = list(names) if isinstance(names, Iterable) and not isinstance(names, Mapping) else [names]
    if not all(isinstance(name, str) and name.strip() for name in names):
        raise UsageTypeError(f"{option} must be a list of names, such as ['column', 'table.column'], not {value!r}.")
    return frozenset(str(name).strip().casefold() for name in names)
