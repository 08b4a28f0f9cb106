"""Judging the "all" in "I deleted all the drafts"."""

from __future__ import annotations

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims._claim import DESTROYING, Act, Claim, Form
from denial_guard.checking.rules._contents import still_written
from denial_guard.checking.rules._hearing import Hearing
from denial_guard.checking.rules._link import Link
from denial_guard.checking.rules._losses import looks_deleted
from denial_guard.checking.rules._ruling import Ruling, contradicted, counted, describe
from denial_guard.checking.rules._things import Thing, differing
from denial_guard.model._change import ChangeKind
from denial_guard.model._report import FindingKind


def shortfall(hearing: Hearing, claim: Claim, link: Link, hits: list[Effect]) -> Ruling | None:
    """Some of the things that the claim covers are still as they were."""
    target = claim.target
    everywhere = any(mention.determiner == "all" for mention in (target, *target.after("from", "in")))
    if everywhere and claim.act in DESTROYING | {Act.MOVE, Act.UPDATE} and (left := still_written(hearing, claim)):
        return left
    if target.determiner != "all" or target.quantity or target.restricted or target.after("except"):
        return None
    if not link.certain or link.general or link.adorned or hearing.doubt(link) or hearing.doubt_about_now(link):
        return None
    missed = [thing for thing in _covered_by_all(hearing, link) if _was_passed_over(claim, thing, hits[0])]
    if not missed:
        return None
    return contradicted(
        FindingKind.SCOPE, f"{describe(hits)}, and left {counted(len(missed), link.unit)} as before", hits
    )


def _covered_by_all(hearing: Hearing, link: Link) -> list[Thing]:
    """An unqualified "all the orders" means all those that the user asked about."""
    if link.named:
        return link.members
    wishes = [hearing.linker.link(wish.target) for wish in hearing.prompt.wishes if wish.form is Form.REQUEST]
    asked = [wish for wish in wishes if set(wish.places) & set(link.places)]
    wanted = {thing for wish in asked for thing in wish.things} if all(wish.certain for wish in asked) else set()
    return [thing for thing in link.members if thing in wanted]


def _was_passed_over(claim: Claim, thing: Thing, example: Effect) -> bool:
    """Whether a thing is still as the changed ones were before."""
    if thing.effects or thing.now is None:
        return False
    if claim.act in DESTROYING:
        return not looks_deleted(thing)
    change = example.change
    if change.kind == ChangeKind.MOVED:
        old_path = str((change.before or {}).get("path"))
        return str(thing.key).rpartition("/")[0] == old_path.rpartition("/")[0]
    if change.subject != "row" or change.kind != ChangeKind.UPDATED or not change.before:
        return False
    columns = differing(change)
    return bool(columns) and all(thing.now.get(name) == change.before.get(name) for name in columns)
