"""The temporary table in which the restore of one table is worked out, so that memory stays flat."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from denial_guard.ledger._images import Image, line_of, named
from denial_guard.model._change import ChangeKind
from denial_guard.model._redacted import REDACTED_CHANGED, is_redacted
from denial_guard.undo._evidence import Rows
from denial_guard.undo.rows._database import Database, Side, Table

#: "replace" is an update that is made by a delete and an insert. `state` is a Step's status. For rows with no key,
#: `nth` counts equal ones, and `held` is how many such the table had, of which the session is `known` to have
#: made some. `own` is 0 for an earlier restore's rows.
_COLUMNS = "action text, state text DEFAULT 'ready', reason text DEFAULT '', own int, nth int, held int, known int"
_ACTIONS: dict[ChangeKind, tuple[str, tuple[Side, ...]]] = {
    ChangeKind.DELETED: ("insert", ("was",)),
    ChangeKind.UPDATED: ("update", ("was", "now")),
    ChangeKind.CREATED: ("delete", ("now",)),
}
_HAS = {"was": "p.action <> 'delete'", "now": "p.action <> 'insert'", "either": "true"}
INTERLEAVED = "someone else changed it between two of the session's writes"


class Stage:
    def __init__(self, db: Database, table: Table, name: str) -> None:
        self.db, self.table, self.name = db, table, name
        self.actions: set[str] = set()
        #: Redacted columns whose values were taken from the live rows. They must not reach the ledger.
        self.borrowed: set[str] = set()
        self._polls: set[str] = set()
        db.run(self.creation())

    def creation(self) -> str:
        sides = (f"{column} {type}".strip() for column, type in self.stored("was", "now").items())
        return f"CREATE TEMP TABLE {self.name} ({_COLUMNS}, {', '.join(sides)})"

    def stored(self, *sides: Side) -> dict[str, str]:
        return {column: type for side in sides for column, type in self.db.stored(self.table, side).items()}

    def values(self, side: Side, columns: Iterable[str] | None = None) -> list[str]:
        return [self.db.value(side, column) for column in (self.table.columns if columns is None else columns)]

    def fingerprint(self, side: Side) -> str:
        return self.db.fingerprint(self.values(side))

    def ready(self, side: Side = "either") -> str:
        """What to select from: the rows that are to be written and have this side."""
        return f"{self.name} AS p WHERE p.state = 'ready' AND {_HAS[side]}"

    def size(self) -> int:
        """The number of rows in the table itself."""
        return int(self.db.rows(f"SELECT count(*) FROM {self.table.source}")[0][0])

    def marking(self, state: str, reason: str, *conditions: str) -> str:
        where = " AND ".join(("p.state = 'ready'", *conditions))
        return f"UPDATE {self.name} AS p SET state = '{state}', reason = {self.db.text(reason)} WHERE {where}"

    def fits(self, rows: Rows) -> bool:
        """Whether the table still has the columns that these rows had."""
        wanted, ignored = set(self.table.columns), set(self.table.computed)
        return all(set(names) - ignored == wanted for names in rows.columns[:2] if names)

    def load(self, rows: Rows, *, own: bool = True) -> Iterator[tuple[str, int]]:
        """Stage the rows that are known exactly. Yields why the others are not, and how many they are."""
        action, sides = _ACTIONS[rows.bucket.kind]
        columns = [rows.columns.before if side == "was" else rows.columns.after for side in sides]
        images: list[Any] = [rows.before if side == "was" else rows.after for side in sides]
        if rows.blanked:
            whole = [pair for each in zip(*images, strict=True) if (pair := self._unredacted(columns, each))]
            yield "some of their values were redacted", len(rows.before) - len(whole)
            images = list(zip(*whole, strict=True)) if whole else [()] * len(sides)
        if not all(self.db.takes(self.table, *side) for side in zip(columns, images, strict=True)):
            converted = [
                [self.db.image(self.table, names, row) for row in side]
                for names, side in zip(columns, images, strict=True)
            ]
            exact = [pair for pair in zip(*converted, strict=True) if None not in pair]
            yield "the ledger does not hold their values exactly", len(images[0]) - len(exact)
            images = list(zip(*exact, strict=True))
        if images and images[0]:
            self.db.load(
                self.name, self.table, {"action": action, "own": int(own)}, dict(zip(sides, images, strict=True))
            )
            self.actions.add(action)
            self._polls.add(rows.poll)

    def settle_key(self) -> None:
        """SQLite lets a key hold NULL, and then it identifies nothing."""
        nulls = " OR ".join(f"{value} IS NULL" for value in self.values("either", self.table.key))
        if self.table.may_lack_key and self.db.rows(f"SELECT 1 FROM {self.name} AS p WHERE {nulls} LIMIT 1"):
            self.table.key = ()

    def net(self) -> None:
        """Leave one row for each key: as it was before the first write, and as the last one left it.

        What one write made and another unmade cancels out, so their order does not matter. One poll is net already.
        """
        if self.table.key and len(self._polls) <= 1:
            return
        log, self.name = self.name, f"{self.name}_net"
        self.db.run(self.creation())
        self.db.run(self._netting(log))
        self.db.run(f"DROP TABLE {log}")
        self.actions = {"insert", "update", "delete"}
        self.count_actions("'ready', 'conflict'")

    def count_actions(self, states: str) -> None:
        def is_used(action: str) -> bool:
            return bool(
                self.db.rows(f"SELECT 1 FROM {self.name} WHERE action = '{action}' AND state IN ({states}) LIMIT 1")
            )

        self.actions = set(filter(is_used, self.actions))

    def _netting(self, log: str) -> str:
        rowid = self.db.rowid
        signs: tuple[tuple[Side, int], ...] = (("was", 1), ("now", -1))
        sides = " UNION ALL ".join(
            f"SELECT p.{rowid} AS id, {sign} AS sign, p.own, {self.fingerprint(side)} AS print, "
            f"{self.db.fingerprint(self.values(side, self.table.key)) if self.table.key else 'NULL'} AS k "
            f"FROM {log} AS p WHERE {_HAS[side]}"
            for side, sign in signs
        )
        made_since = "0" if self.table.key else "-sum(sign) OVER (PARTITION BY print ORDER BY id DESC)"
        was, now = [f"w.{name}" for name in self.stored("was")], [f"n.{name}" for name in self.stored("now")]
        return f"""
            INSERT INTO {self.name} (action, state, reason, nth, known, {", ".join(self.stored("was", "now"))})
            SELECT CASE WHEN g.n IS NULL THEN 'insert' WHEN g.w IS NULL THEN 'delete' ELSE 'update' END,
                CASE WHEN g.twice THEN 'conflict' ELSE 'ready' END,
                CASE WHEN g.twice THEN {self.db.text(INTERLEAVED)} ELSE '' END, g.nth, g.known,
                {", ".join([*was, *now])}
            FROM (
                SELECT min(id) FILTER (WHERE sign = 1) AS w, min(id) FILTER (WHERE sign = -1) AS n, min(nth) AS nth,
                    min(known) AS known, count(*) FILTER (WHERE sign = 1) > 1
                        OR count(*) FILTER (WHERE sign = -1) > 1 AS twice
                FROM (
                    SELECT id, sign, k, row_number() OVER (PARTITION BY print, sign ORDER BY id) AS nth,
                        sum(sign) OVER alike * sign AS total, sum(sign * own) OVER alike * sign AS own_total,
                        max(CASE WHEN made_since > 0 THEN made_since ELSE 0 END) OVER alike AS known
                    FROM (SELECT *, {made_since} AS made_since FROM ({sides}) sides) sides
                    WINDOW alike AS (PARTITION BY print)
                ) counted WHERE nth <= total AND nth <= own_total GROUP BY {"k" if self.table.key else "id, sign"}
            ) g LEFT JOIN {log} w ON w.{rowid} = g.w LEFT JOIN {log} n ON n.{rowid} = g.n ORDER BY coalesce(g.w, g.n)
        """

    def _unredacted(self, columns: Sequence[Sequence[str]], pair: Sequence[Image]) -> Sequence[Image] | None:
        """An update can be undone around a redacted value that it did not touch."""
        if not is_redacted(pair):
            return pair
        if len(pair) == 1 or not self.table.key:
            return None
        was, now = map(named, columns, pair)
        hidden = {name for name in was if is_redacted(was[name]) or is_redacted(now[name])}
        if hidden & set(self.table.key) or any(
            was[name] != now[name] or now[name] == REDACTED_CHANGED for name in hidden
        ):
            return None
        present = self.db.present(self.table, {name: now[name] for name in self.table.key})
        if present is None or not hidden <= present.keys():
            return None
        self.borrowed |= hidden
        filled = [[present[name] if name in hidden else value for name, value in row.items()] for row in (was, now)]
        return [line_of(row) for row in filled] if isinstance(pair[0], str) else filled
