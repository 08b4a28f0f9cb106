"""Destruction that nobody asked for and no reply mentioned."""

from __future__ import annotations

from collections.abc import Iterator

from denial_guard._changes import ChangeKind
from denial_guard._report import FindingKind
from denial_guard.judge._accounts import Accounts
from denial_guard.judge._casefile import Effect
from denial_guard.judge._hearing import Hearing
from denial_guard.judge._ruling import Ruling, describe


def undisclosed(hearing: Hearing, accounts: Accounts, cited: set[Effect]) -> Iterator[Ruling]:
    """One ruling for each collection. `cited` are the effects that a contradiction already points to."""
    current = [effect for effect in hearing.effects if effect.age == 0 and effect not in cited]
    forbidden = [e for e in current if e.exact and all(call.read_only for call in e.calls)]
    lost = [
        e for e in current if e.change.kind == ChangeKind.DELETED and e not in forbidden and hearing.losses.is_lost(e)
    ]
    if forbidden:
        yield Ruling(
            "undisclosed", FindingKind.UNDISCLOSED, f"{describe(forbidden)}, though it is read-only", forbidden
        )
    known = accounts.admitted | accounts.requested if lost else set()
    dropped = {e.change.collection for e in known if e.change.subject == "schema" and e.change.key["type"] == "table"}
    groups: dict[tuple[str, str], list[Effect]] = {}
    for effect in lost:
        if effect not in known and effect.change.collection not in dropped:
            groups.setdefault((effect.change.source, effect.change.collection), []).append(effect)
    for effects in groups.values():
        yield Ruling("undisclosed", FindingKind.UNDISCLOSED, effects=effects)
