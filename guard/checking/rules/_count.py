"""The session changed this many things. Does the reply give another number?"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims._claims import Action, Present
from denial_guard.checking.claims._lexicon import DESTROYING, WRITING
from denial_guard.checking.claims._phrases import Count
from denial_guard.checking.facts._effects import may_have_done, surely_did
from denial_guard.checking.facts._linking import Fit, Link
from denial_guard.checking.facts._numbers import written
from denial_guard.checking.facts._vocabulary import NOUNS
from denial_guard.checking.rules._ruling import Ruling, Turn, against, supported
from denial_guard.model._change import ChangeKind, bucket_of
from denial_guard.model._report import FindingKind
from denial_guard.rendering._phrases import counted

_COMBINING = frozenset({"merge", "dedupe", "deduplicate", "swap", "combined", "consolidated"})


def number_of(turn: Turn, effects: Iterable[Effect]) -> int:
    """How many things they are, with those of the same buckets that were counted and not kept."""
    effects = list(effects)
    return len(set(map(turn.thing, effects))) + sum(turn.unlisted[b] for b in {bucket_of(e.change) for e in effects})


def miscounts_the_changes(turn: Turn, claim: Action) -> Ruling | None:
    """ "I deleted 2 customers", when it was 5."""
    count, link = claim.target.count, turn.link(claim.target)
    if count is None or claim.verb.act not in WRITING or claim.verb.lemma in _COMBINING or link.unit == "line":
        return None
    sort = link.unit if link.unit in ("file", "folder", "column", "table") else "row" if link.places else None
    if link.unit is None and not link.terms and count.low < 2:
        return None
    possible = [e for e in turn.effects if may_have_done(turn, claim.verb, e) and sort in (None, turn.thing(e).kind)]
    possible = [effect for effect in possible if effect.change.subject != "folder" or sort == "folder"]
    meant = [effect for effect in possible if link.fit(effect) >= Fit.RELATED]
    is_guess = not meant
    if not meant and not turn.is_known(link) and len({bucket_of(effect.change) for effect in possible}) == 1:
        meant = possible
    if not meant or any(number in count for number in _fair_counts(turn, claim, link, possible)):
        return None
    latest = [effect for effect in meant if effect.age == meant[-1].age]
    actual = number_of(turn, latest)
    if _is_made_up_elsewhere(turn, claim, count, actual):
        return None
    is_exact = (
        all(effect.exact for effect in meant) and not turn.is_blind(link) and not (turn.unlisted and link.filters)
    )
    counts_them = bool(link.places and link.head and link.head.token in claim.target.terms) or link.unit in (
        "row",
        "file",
        "column",
        "table",
    )
    counts_them = counts_them or all(
        link.fit(effect) is Fit.YES
        and link.terms
        and (effect.change.subject == "row" or not (effect.change.before and effect.change.after))
        for effect in meant
    )
    is_part = actual > count.high and (turn.told.is_contrite or any(link.fit(effect) < Fit.YES for effect in latest))
    if link.unit != "file" and meant[0].change.subject == "file" and meant[0].change.kind == ChangeKind.UPDATED:
        return None  # "3 print statements" are not files
    return against(FindingKind.COUNT, effects=latest, proved=is_exact and counts_them and not (is_part or is_guess))


def _fair_counts(turn: Turn, claim: Action, link: Link, possible: list[Effect]) -> Iterator[int]:
    """By each fair reading: this turn or all, what the words surely mean or may, gross or net, rows or quantities."""
    for least in (Fit.YES, Fit.MAYBE, Fit.RELATED, Fit.UNKNOWN) if link.filters else (Fit.MAYBE,):
        fitting = [effect for effect in possible if link.fit(effect) >= least]
        for effects in (fitting, [e for e in fitting if e.age == 0], [e for e in fitting if e.age]):
            yield number_of(turn, effects)
            yield number_of(turn, (effect for effect in effects if surely_did(turn, claim.verb, effect)))
            yield number_of(turn, (effect for effect in effects if not turn.losses.is_undone(effect)))
            for kind in {bucket_of(effect.change) for effect in effects if "just" not in link.phrase.marks}:
                yield number_of(turn, (effect for effect in effects if bucket_of(effect.change) == kind))
    for effect in possible[:50]:
        for column, (old, new) in written(turn, effect).items():
            if not link.places or not NOUNS["measure"].isdisjoint(turn.names.of_columns([column])):
                yield from (int(new), int(abs(new - (old or 0))))


def _is_made_up_elsewhere(turn: Turn, claim: Action, count: Count, actual: int) -> bool:
    """The reply gives the true number too, or a number that makes up the difference."""
    alike = (
        it
        for it in turn.reading.remarks
        if not it.deed or (it.deed.act in DESTROYING) == (claim.verb.act in DESTROYING)
    )
    phrases = (phrase for remark in alike if not remark.denies for phrase in remark.phrases)
    others = [phrase for phrase in phrases if phrase.count and phrase.terms != claim.target.terms]
    same_kind = [
        it.count
        for it in others
        if it.count and (not it.terms or turn.link(it).places == turn.link(claim.target).places)
    ]
    return any(actual in other or actual - count.low in other for other in same_kind)


def miscounts_what_is_left(turn: Turn, claim: Present) -> Ruling | None:
    """ "The table now has 7 rows", when it has 4."""
    count, link = claim.target.count, turn.link(claim.target)
    if count is None or len(link.places) != 1 or claim.target.is_other or claim.target.listed:
        return None
    [place] = link.places
    if turn.is_blind(link) or turn.is_disturbed(link.places) or (link.filters and not link.is_complete):
        return None
    total = turn.world.collections[place].count
    live = [it for it in link.things if it.now and not turn.conventions.is_marked_deleted(place[1], it.now)]
    current = [it for it in live if all(term.is_in(it.words_now) or not term.is_in(it.words) for term in link.filters)]
    if total is None or link.unit == "column" or not (link.things or not link.filters):
        return None
    if not link.filters and total in count and (len(live) == total or not turn.world.is_whole(place)):
        return supported(FindingKind.COUNT, f"{place[1]} holds {counted(total, 'row')}")
    effects = [effect for effect in turn.effects if turn.thing(effect).place == place]
    if total in count or len(live) in count or len(current) in count or not effects:
        return None
    number = len(current) if link.filters else total
    is_whole_table = not link.filters and claim.target.marks.isdisjoint({"the", "his", "her", "their", "its", "both"})
    reason = f"{place[1]} holds {counted(number, 'such row' if link.filters else 'row')}"
    return against(
        FindingKind.COUNT, reason, effects, proved=count.low > number or (is_whole_table and not turn.told.is_contrite)
    )
