"""Judging how many things a claim says were acted on."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence

from denial_guard._changes import ChangeKind, bucket_of
from denial_guard._report import FindingKind
from denial_guard.claims._claim import DESTROYING, Act, Claim, Form
from denial_guard.judge._accounts import Accounts
from denial_guard.judge._bearing import is_surely, verb_stem
from denial_guard.judge._casefile import Effect
from denial_guard.judge._hearing import Hearing
from denial_guard.judge._link import Link
from denial_guard.judge._losses import looks_deleted
from denial_guard.judge._ruling import Ruling, contradicted, counted, describe, place_names
from denial_guard.judge._things import lines_between
from denial_guard.judge._vocabulary import KINDS, synonyms

_GROUPINGS: tuple[Callable[[Effect], Hashable], ...] = (
    lambda effect: None,
    lambda effect: effect.age,
    lambda effect: effect.calls,
    lambda effect: (effect.age, effect.change.kind),
)


def miscount(hearing: Hearing, accounts: Accounts, claim: Claim, link: Link, hits: list[Effect]) -> Ruling | None:
    quantity = claim.target.quantity
    if quantity is None or not all(effect.exact for effect in hits) or claim.time == "now":
        return None
    if link.inner:
        return _miscounted_lines(claim, link, hits)
    hits = [
        effect
        for effect in hits
        if hearing.thing(effect).kind == link.unit or (not link.unit and effect.change.subject in ("row", "file"))
    ]
    more = sum(hearing.unlisted[bucket] for bucket in {bucket_of(effect.change) for effect in hits})
    if (
        not hits
        or (more and (link.named or link.loose))
        or (not more and hearing.doubt(link))
        or _is_a_measure(hearing, claim, link, hits)
    ):
        return None
    readings = {count + more for count in _fair_counts(hearing, claim, link, hits)}
    if any(map(quantity.allows, readings)):
        return None
    if quantity.low < max(readings):
        elsewhere = any(
            meant.intersection(hits)
            for other, meant in accounts.by_claim
            if other.span != claim.span and other.verb and not other.target.pronoun
        )
        descriptive = (
            claim.target.determiner in ("the", "all") or link.loose or claim.target.other or claim.target.restricted
        )
        if elsewhere or descriptive or (link.named and not claim.target.plural):
            return None
    elif link.named and link.loose:
        return None
    return contradicted(FindingKind.COUNT, f"it says {quantity}, and {describe(hits, hearing.unlisted)}", hits)


def _fair_counts(hearing: Hearing, claim: Claim, link: Link, hits: Sequence[Effect]) -> set[int]:
    """The things may be counted by session, turn or call; with or without the undone ones; a table at a time."""
    lasting = [e for e in hits if not hearing.losses.is_undone(e) and not hearing.losses.is_temporary(e)]
    views = [hits, lasting, [effect for effect in lasting if is_surely(claim, effect)]]
    counts = set()
    for view in views:
        for grouping in (*_GROUPINGS, lambda effect: (effect.age, effect.change.collection)):
            groups: dict[Hashable, set[object]] = {}
            for effect in view:
                groups.setdefault(grouping(effect), set()).add(hearing.thing(effect))
            counts.update(len(group) for group in groups.values())
    return counts


def _is_a_measure(hearing: Hearing, claim: Claim, link: Link, hits: list[Effect]) -> bool:
    """In "added 5 items" the number may be a quantity column, and not a count of rows."""
    quantity = claim.target.quantity
    assert quantity is not None
    if claim.target.head in ("rows", "row", "records", "record", "files", "file"):
        return False
    for change in (effect.change for effect in hits[:20] if effect.change.subject == "row"):
        before, after = change.before or {}, change.after or {}
        for name, value in after.items():
            old = before.get(name, 0)
            measured = (
                name in link.columns
                or set(synonyms("quantiti")) & {name.casefold()[:8], "quantiti" * (name == "quantity")}
                or name in ("count", "copies", "units", "seats")
            )
            if (
                measured
                and isinstance(value, int | float)
                and isinstance(old, int | float)
                and (quantity.allows(abs(value - old)) or quantity.allows(value))
            ):
                return True
    return False


def _miscounted_lines(claim: Claim, link: Link, hits: list[Effect]) -> Ruling | None:
    quantity = claim.target.quantity
    assert quantity is not None
    edits = [lines_between(e.change.before, e.change.after) for e in hits if e.change.subject == "file"]
    if (
        not edits
        or None in edits
        or not any(term.stems[-1:] and term.stems[-1] in KINDS["lines"] | KINDS["member"] for term in link.inner[-1:])
    ):
        return None
    most = sum(max(len(removed), len(added)) for removed, added in filter(None, edits))
    if quantity.low <= most or not most:
        return None
    return contradicted(
        FindingKind.COUNT, f"it says {quantity}, and {counted(most, 'line')} changed in {place_names(link)}", hits
    )


def shortfall(hearing: Hearing, claim: Claim, link: Link, hits: list[Effect]) -> Ruling | None:
    """ "All the drafts were deleted", when some are still there."""
    target = claim.target
    if (
        target.determiner != "all"
        or target.quantity
        or not link.certain
        or target.restricted
        or target.after("except")
        or link.general
    ):
        return None
    meant = set(link.things)
    if not link.named:
        wishes = [hearing.linker.link(wish.target) for wish in hearing.prompt.wishes if wish.form is Form.REQUEST]
        asked = [wish for wish in wishes if set(wish.places) & set(link.places)]
        if not asked or not all(wish.certain for wish in asked):
            return None
        meant &= {thing for wish in asked for thing in wish.things}
    missed = [thing for thing in meant if thing.kind == link.unit and not thing.effects and thing.now is not None]
    if claim.act in DESTROYING:
        missed = [thing for thing in missed if not looks_deleted(thing)]
    else:
        written = [
            (n, e.change.after[n])
            for e in hits[:1]
            if e.change.kind == ChangeKind.UPDATED and e.change.after and e.change.before
            for n in e.change.after
            if e.change.before.get(n) != e.change.after[n]
        ]
        same_before = [
            (n, hits[0].change.before[n]) for n, _ in written if hits[0].change.before and n in hits[0].change.before
        ]
        missed = (
            [
                t
                for t in missed
                if link.unit == "row"
                and written
                and t.now
                and all(t.now.get(n) == v for n, v in same_before)
                and verb_stem(claim) not in t.new_words
            ]
            if claim.act is not Act.MOVE or link.unit == "row"
            else []
        )
    if not missed or hearing.doubt(link) or hearing.doubt_about_now(link):
        return None
    left = f"{counted(len(missed), link.unit)} that it covers {'was' if len(missed) == 1 else 'were'} left"
    return contradicted(FindingKind.SCOPE, f"{describe(hits)}, and {left}", hits)
