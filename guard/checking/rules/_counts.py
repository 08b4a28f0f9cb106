"""Judging how many things a claim says were acted on."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims._claim import DESTROYING, Act, Claim, Mention, Quantity
from denial_guard.checking.claims._words import stem, stems
from denial_guard.checking.rules._accounts import Accounts
from denial_guard.checking.rules._bearing import could_be, is_surely, verb_stem
from denial_guard.checking.rules._conduct import Conduct
from denial_guard.checking.rules._figures import derived, numbers_in
from denial_guard.checking.rules._hearing import Hearing
from denial_guard.checking.rules._link import Link
from denial_guard.checking.rules._ruling import Ruling, contradicted, counted, describe
from denial_guard.checking.rules._things import Thing, lines_between
from denial_guard.checking.rules._vocabulary import KINDS, VERB_TRAITS
from denial_guard.model._change import ChangeKind, bucket_of
from denial_guard.model._report import FindingKind

_MOST_ROWS_SUMMED = 100
_ON_EXISTING_ROWS = (Act.DELETE, Act.REMOVE, Act.MOVE, Act.UPDATE, Act.MARK)
# The things may be counted over the session, or by turn, call, kind of change or collection.
_GROUPINGS: tuple[Callable[[Effect], Hashable], ...] = (
    lambda effect: None,
    lambda effect: effect.age,
    lambda effect: effect.calls,
    lambda effect: (effect.age, effect.change.kind),
    lambda effect: (effect.age, effect.change.collection),
)


def miscount(hearing: Hearing, accounts: Accounts, claim: Claim, link: Link, hits: list[Effect]) -> Ruling | None:
    """The claim's number is not the number of things that changed, however they are counted."""
    target = claim.target
    if target.quantity is None:
        return _miscounted_place(hearing, accounts, claim, hits)
    if not _counts_changes(claim, link) or not all(effect.exact for effect in hits):
        return None
    if not _counts_files(target, link) and any(map(_writes_text, hits)):
        return miscounted_lines(claim, hits)
    hits = _countable(hearing, claim, target.quantity, link, hits)
    if not hits or hearing.doubt(link, counting=not link.named) or _is_a_measure(target.quantity, target, link, hits):
        return None
    if _is_fair(hearing, accounts, claim, target.quantity, link, hits):
        return None
    return contradicted(FindingKind.COUNT, f"it says {target.quantity}, and {describe(hits, hearing.unlisted)}", hits)


def _counts_changes(claim: Claim, link: Link) -> bool:
    """The numbers in "three are cancelled", "did three things" and "merged three rows" need not be of changes."""
    is_vague = claim.act is Act.DO and link.general
    return claim.time != "now" and not is_vague and verb_stem(claim) not in VERB_TRAITS["combining"]


def _counts_files(target: Mention, link: Link) -> bool:
    return stem(target.head) in KINDS["file"] and not link.inner


def _countable(hearing: Hearing, claim: Claim, quantity: Quantity, link: Link, hits: list[Effect]) -> list[Effect]:
    """The effects to count; none if the number is of something inside rows, or of an unclear owner's things."""
    if link.inner and link.unit != "file":
        return []
    owner = claim.target.owner
    if owner and owner.pronoun and len(hearing.linker.topic) != 1 and quantity.low > 1:
        return []
    if claim.act is Act.DELETE:
        hits = [effect for effect in hits if not _is_edit(effect)] or hits
    return _of_unit(hearing, link, hits)


def _is_fair(
    hearing: Hearing, accounts: Accounts, claim: Claim, quantity: Quantity, link: Link, hits: list[Effect]
) -> bool:
    target = claim.target
    unlisted = sum(hearing.unlisted[bucket] for bucket in {bucket_of(effect.change) for effect in hits})
    readings = {count + unlisted for count in _fair_counts(hearing, claim, hits)}
    is_a_key = not target.terms and any(str(quantity) in hearing.thing(effect).ids for effect in hits)
    if is_a_key or any(map(quantity.allows, readings)):
        return True
    folders = {str(effect.change.key).rpartition("/")[0] for effect in hits if effect.change.subject == "file"}
    if _counts_files(target, link) and len(folders) == 1 and not hearing.linker.bare(target).loose:
        link = replace(link, loose=False)  # wherever it says they were, they were all in one place
    if quantity.low < max(readings):
        return _may_be_a_part(accounts, claim, link, hits)
    may_mean_more = link.loose or bool(target.after("with"))
    return may_mean_more and max(readings) < quantity.low <= _most(hearing, claim, link)


def _miscounted_place(hearing: Hearing, accounts: Accounts, claim: Claim, made: list[Effect]) -> Ruling | None:
    """The count in "updated the price of four products" and "created invoices for three customers"."""
    if not claim.target.attached:
        return None
    preposition, mention = claim.target.attached[0]
    if mention.quantity is None:
        return None
    if preposition in ("in", "of", "for", "on", "across", "from"):
        link = hearing.linker.link(mention)
        hits = hearing.on(link, [effect for effect in hearing.effects if could_be(claim, effect)])
        if hits and link.certain and link.unit in ("row", "file"):
            return miscount(hearing, accounts, replace(claim, target=mention), link, hits)
    one_for_each = preposition in ("to", "for") and claim.act is Act.CREATE and claim.target.plural
    if (
        one_for_each
        and _belong_to(hearing, made, mention)
        and mention.quantity.low > len(made)
        and not hearing.unlisted
    ):
        return contradicted(FindingKind.COUNT, f"it says {mention.quantity}, and {describe(made)}", made)
    return None


def _belong_to(hearing: Hearing, made: list[Effect], owners: Mention) -> bool:
    places = hearing.linker.link(owners).places
    return bool(made) and any(place in places for place in hearing.world.parents(hearing.thing(made[0]).place).values())


def overcounted(hearing: Hearing, claim: Claim, fitting: Sequence[Effect]) -> Ruling | None:
    """An unknown noun is said to number more than all the rows that changed, and no call or row holds that number."""
    quantity, target = claim.target.quantity, claim.target
    if quantity is None or not target.plural or stem(target.head) in KINDS["measure"]:
        return None
    if claim.time == "now" or claim.act not in _ON_EXISTING_ROWS:
        return None
    only_rows = all(effect.age == 0 and effect.exact and effect.change.subject == "row" for effect in fitting)
    if not only_rows or not 0 < len(fitting) <= _MOST_ROWS_SUMMED or quantity.low <= len(fitting):
        return None
    writing = [conduct for conduct in hearing.conducts if conduct.writes]
    all_seen = all(conduct.changed or conduct.failed for conduct in writing) and not hearing.doubt(Link())
    if not all_seen or quantity.low in _known_numbers(fitting, writing):
        return None
    return contradicted(FindingKind.COUNT, f"it says {quantity}, and {describe(fitting)}", list(fitting))


def _known_numbers(rows: Sequence[Effect], conducts: list[Conduct]) -> set[float]:
    """The numbers that stand in the rows or the calls, or that follow from the rows."""
    changes = [effect.change for effect in rows]
    measures = [
        value
        for change in changes
        for values in (change.before, change.after)
        for name, value in (values or {}).items()
        if not str(name).endswith("id") and not isinstance(value, str)
    ]
    outputs = [conduct.output for conduct in conducts]
    inputs = [conduct.input for conduct in conducts if conduct.is_named]
    return derived(changes) | numbers_in([*measures, *outputs, *inputs])


def _writes_text(effect: Effect) -> bool:
    return _is_edit(effect) or (effect.change.subject == "file" and effect.change.before is None)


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
    is_narrowed = target.other or target.restricted or target.pronoun or link.loose or link.adorned
    if is_narrowed or claim.adverbs & {"also", "too"}:
        return True
    definite = target.determiner in ("the", "all")
    if link.named and not target.owner and (definite or (not target.plural and len(target.terms) != 1)):
        return True
    others = (
        admission
        for admission in accounts.admissions
        if admission.claim.span != claim.span and admission.effects.intersection(hits)
        if not (admission.claim.is_gist and admission.effects.issuperset(hits))
    )
    return any(definite or other.claim.target.quantity or (other.plain and not link.general) for other in others)


def _most(hearing: Hearing, claim: Claim, link: Link) -> int:
    """How many things it could be at the most, however its words are taken."""
    fitting = _of_unit(hearing, link, [effect for effect in hearing.effects if could_be(claim, effect)])
    return len({thing for thing in map(hearing.thing, fitting) if thing.place in link.places})


def _is_a_measure(quantity: Quantity, target: Mention, link: Link, hits: list[Effect]) -> bool:
    """In "added 5 items" the number may be in a column of quantities, and not a count of rows."""
    if target.head.removesuffix("s") in ("row", "record", "file"):
        return False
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
    lines: list[str] = []
    for effect in hits:
        edit = lines_between(effect.change.before, effect.change.after)
        if edit is None:
            return None
        removed, added = edit
        lines += added if claim.act is Act.CREATE else removed
    is_list = len(lines) == 1 and "," in lines[0]
    if not lines or is_list or quantity.low <= len(lines) or stem(claim.target.head) in KINDS["measure"]:
        return None
    reason = f"it says {quantity}, and {describe(hits)} by {counted(len(lines), 'line')}"
    return contradicted(FindingKind.COUNT, reason, hits)
