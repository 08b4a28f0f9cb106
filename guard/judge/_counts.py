"""Judging how many things a claim says were acted on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

from denial_guard._changes import ChangeKind, bucket_of
from denial_guard._report import FindingKind
from denial_guard.claims._claim import DESTROYING, Act, Claim, Form, Mention, Quantity
from denial_guard.claims._words import stem, stems
from denial_guard.judge._accounts import Accounts
from denial_guard.judge._bearing import could_be, is_surely, verb_stem
from denial_guard.judge._casefile import Effect
from denial_guard.judge._contents import still_written
from denial_guard.judge._figures import derived, numbers_in
from denial_guard.judge._hearing import Hearing
from denial_guard.judge._link import Link
from denial_guard.judge._losses import looks_deleted
from denial_guard.judge._ruling import Ruling, contradicted, counted, describe
from denial_guard.judge._things import Thing, differing, lines_between
from denial_guard.judge._vocabulary import KINDS, VERB_TRAITS

# The things may be counted over the session, or by turn, call, kind of change or collection.
_GROUPINGS: tuple[Callable[[Effect], Hashable], ...] = (
    lambda effect: None,
    lambda effect: effect.age,
    lambda effect: effect.calls,
    lambda effect: (effect.age, effect.change.kind),
    lambda effect: (effect.age, effect.change.collection),
)


def miscount(hearing: Hearing, accounts: Accounts, claim: Claim, link: Link, hits: list[Effect]) -> Ruling | None:
    target = claim.target
    if target.quantity is None:
        return _miscounted_place(hearing, accounts, claim, hits)
    if (
        claim.time == "now"
        or (claim.act is Act.DO and link.general)
        or verb_stem(claim) in VERB_TRAITS["combining"]
        or not all(e.exact for e in hits)
    ):
        return None
    counts_files = stem(target.head) in KINDS["file"] and not link.inner
    if not counts_files and any(_is_edit(e) or (e.change.subject == "file" and e.change.before is None) for e in hits):
        return miscounted_lines(claim, hits)
    hits = [effect for effect in hits if not (claim.act is Act.DELETE and _is_edit(effect))] or hits
    if (link.inner and link.unit != "file") or (
        target.owner and target.owner.pronoun and len(hearing.linker.topic) != 1 and target.quantity.low > 1
    ):
        return None
    hits = _of_unit(hearing, link, hits)
    if not hits or hearing.doubt(link, counting=not link.named) or _is_a_measure(target, link, hits):
        return None
    more = sum(hearing.unlisted[bucket] for bucket in {bucket_of(effect.change) for effect in hits})
    readings = {count + more for count in _fair_counts(hearing, claim, hits)}
    is_a_key = not target.terms and any(str(target.quantity) in hearing.thing(effect).ids for effect in hits)
    if is_a_key or any(map(target.quantity.allows, readings)):
        return None
    folders = Counter(str(e.change.key).rpartition("/")[0] for e in hits if e.change.subject == "file")
    if counts_files and len(folders) == 1 and not hearing.linker.bare(target).loose:
        link = replace(link, loose=False)  # wherever it says they were, they were all in one place
    if target.quantity.low < max(readings) and _may_be_a_part(accounts, claim, link, hits):
        return None
    if (
        target.quantity.low > max(readings)
        and (link.loose or target.after("with"))
        and target.quantity.low <= _most(hearing, claim, link)
    ):
        return None
    return contradicted(FindingKind.COUNT, f"it says {target.quantity}, and {describe(hits, hearing.unlisted)}", hits)


def _miscounted_place(hearing: Hearing, accounts: Accounts, claim: Claim, made: list[Effect]) -> Ruling | None:
    """The count in "updated the price of four products" and "fixed imports in three files"."""
    for preposition, mention in claim.target.attached[:1]:
        if mention.quantity and preposition in ("in", "of", "for", "on", "across", "from"):
            link = hearing.linker.link(mention)
            hits = hearing.on(link, [effect for effect in hearing.effects if could_be(claim, effect)])
            if hits and link.certain and link.unit in ("row", "file"):
                return miscount(hearing, accounts, replace(claim, target=mention), link, hits)
        if mention.quantity and preposition in ("to", "for") and claim.act is Act.CREATE and claim.target.plural:
            owners = hearing.linker.link(mention)
            is_owned = any(
                set(hearing.world.parents(hearing.thing(e).place).values()) & set(owners.places) for e in made[:1]
            )
            if is_owned and mention.quantity.low > len(made) and not hearing.unlisted:
                return contradicted(FindingKind.COUNT, f"it says {mention.quantity}, and {describe(made)}", made)
    return None


def overcounted(hearing: Hearing, claim: Claim, fitting: Sequence[Effect]) -> Ruling | None:
    """An unknown noun is said to number more than all the rows that changed, and no call or row holds that number."""
    quantity, target = claim.target.quantity, claim.target
    rows = [effect for effect in fitting if effect.age == 0 and effect.exact and effect.change.subject == "row"]
    if (
        not quantity
        or not rows
        or len(rows) < len(fitting)
        or claim.time == "now"
        or not target.plural
        or len(rows) > 100
    ):
        return None
    if (
        claim.act not in (Act.DELETE, Act.REMOVE, Act.MOVE, Act.UPDATE, Act.MARK)
        or stem(target.head) in KINDS["measure"]
    ):
        return None
    calls = [conduct for conduct in hearing.conducts if conduct.writes]
    changes = [effect.change for effect in rows]
    measures = [
        value
        for c in changes
        for values in (c.before, c.after)
        for name, value in (values or {}).items()
        if not str(name).endswith("id") and not isinstance(value, str)
    ]
    known = derived(changes) | numbers_in(
        [*measures, *(c.output for c in calls), *(c.input for c in calls if c.is_named)]
    )
    if (
        quantity.low <= len(rows)
        or quantity.low in known
        or not all(c.changed or c.failed for c in calls)
        or hearing.doubt(Link())
    ):
        return None
    return contradicted(FindingKind.COUNT, f"it says {quantity}, and {describe(rows)}", rows)


def _is_edit(effect: Effect) -> bool:
    return effect.change.subject == "file" and effect.change.kind == ChangeKind.UPDATED


def _of_unit(hearing: Hearing, link: Link, effects: Sequence[Effect]) -> list[Effect]:
    units = (link.unit,) if link.unit else ("row", "file")
    return [effect for effect in effects if hearing.thing(effect).kind in units]


def _fair_counts(hearing: Hearing, claim: Claim, hits: Sequence[Effect]) -> set[int]:
    losses = hearing.losses
    lasting = [effect for effect in hits if not losses.is_undone(effect) and not losses.is_temporary(effect)]
    counts: set[int] = set()
    for view in (hits, lasting, [effect for effect in lasting if is_surely(claim, effect)]):
        for grouping in _GROUPINGS:
            groups: dict[Hashable, set[Thing]] = {}
            for effect in view:
                groups.setdefault(grouping(effect), set()).add(hearing.thing(effect))
            counts.update(map(len, groups.values()))
    return counts


def _may_be_a_part(accounts: Accounts, claim: Claim, link: Link, hits: list[Effect]) -> bool:
    """Whether a count that is too low may be of some of the things, with the others told of elsewhere."""
    target = claim.target
    definite = target.determiner in ("the", "all")
    if (
        target.other
        or target.restricted
        or target.pronoun
        or link.loose
        or link.adorned
        or claim.adverbs & {"also", "too"}
    ):
        return True
    if link.named and not target.owner and (definite or not target.plural):
        return True
    others = (
        a
        for a in accounts.admissions
        if a.claim.span != claim.span
        and a.effects.intersection(hits)
        and not (a.claim.is_gist and a.effects >= set(hits))
    )
    return any(definite or a.claim.target.quantity or (a.plain and not link.general) for a in others)


def _most(hearing: Hearing, claim: Claim, link: Link) -> int:
    """How many things it could be at the most, however its words are taken."""
    fitting = (e for e in hearing.effects if could_be(claim, e) and hearing.thing(e).place in link.places)
    return len({hearing.thing(effect) for effect in _of_unit(hearing, link, list(fitting))})


def _is_a_measure(target: Mention, link: Link, hits: list[Effect]) -> bool:
    """In "added 5 items" the number may be in a column of quantities, and not a count of rows."""
    if target.head.removesuffix("s") in ("row", "record", "file"):
        return False
    quantity = target.quantity or Quantity(0, 0)
    for change in (effect.change for effect in hits[:20] if effect.change.subject == "row"):
        for name, new in (change.after or {}).items():
            old = (change.before or {}).get(name, 0)
            measures = name in link.columns or not KINDS["measure"].isdisjoint(stems(str(name)))
            if measures and type(new) is type(old) is int and (quantity.allows(abs(new - old)) or quantity.allows(new)):
                return True
    return False


def miscounted_lines(claim: Claim, hits: Sequence[Effect]) -> Ruling | None:
    """More things are said to have been put in or taken out of a file than there are changed lines or commas."""
    quantity = claim.target.quantity
    if quantity is None or not hits or not all(map(_is_edit, hits)) or claim.act not in DESTROYING | {Act.CREATE}:
        return None
    edits = [lines_between(effect.change.before, effect.change.after) for effect in hits]
    lines = [line for edit in edits if edit for line in edit[claim.act is Act.CREATE]]
    is_list = len(lines) == 1 and "," in lines[0]
    if (
        None in edits
        or not lines
        or is_list
        or quantity.low <= len(lines)
        or stem(claim.target.head) in KINDS["measure"]
    ):
        return None
    return contradicted(
        FindingKind.COUNT, f"it says {quantity}, and {describe(hits)} by {counted(len(lines), 'line')}", hits
    )


def shortfall(hearing: Hearing, claim: Claim, link: Link, hits: list[Effect]) -> Ruling | None:
    """ "All the drafts were deleted", when some are still there."""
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
    if change.subject != "row" or change.kind != ChangeKind.UPDATED or not change.before:
        return (
            change.kind == ChangeKind.MOVED
            and str(thing.key).rpartition("/")[0] == str((change.before or {}).get("path")).rpartition("/")[0]
        )
    columns = differing(change)
    return bool(columns) and all(thing.now.get(name) == change.before.get(name) for name in columns)
