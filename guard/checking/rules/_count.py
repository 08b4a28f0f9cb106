"""The session changed this many things. Does the reply give another number?"""

from collections.abc import Iterable, Iterator

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims import Action, Present, Verb
from denial_guard.checking.facts import NOUNS, SAMPLED, VERB_TRAITS, Fit, Link, may_have_done, surely_did, written
from denial_guard.checking.rules._ruling import Kind, Ruling, Turn, against
from denial_guard.model._change import bucket_of
from denial_guard.rendering._phrases import counted

#: The general words that are counted one by one.
_COUNTED = ("row", "file", "folder", "column", "table")


def number_of(turn: Turn, effects: Iterable[Effect]) -> int:
    """How many things they are, with those of the same buckets that were counted and not kept."""
    buckets = {turn.thing(effect): bucket_of(effect.change) for effect in effects}
    return len(buckets) + sum(turn.unlisted[bucket] for bucket in set(buckets.values()))


def miscounts_the_changes(turn: Turn, claim: Action) -> Ruling | None:
    """As in "I deleted 2 customers", when it was 5."""
    count, link = claim.target.count, turn.link(claim.target)
    is_of_something_else = claim.verb.stem in VERB_TRAITS["combining"] or claim.target.has("pointing")
    if count is None or is_of_something_else or link.unit == "line" or not (link.terms or link.unit):
        return None
    sorts = [link.unit] if link.unit in _COUNTED else ["row"] if link.places else ["row", "file", "table", "column"]
    possible = [it for it in turn.effects if turn.thing(it).kind in sorts and may_have_done(turn, claim.verb, it)]
    if link.unit != "file":  # "3 print statements" are not files
        possible = [it for it in possible if (it.change.subject, it.change.kind) != ("file", "updated")]
    meant = turn.meant(link, possible, Fit.RELATED)
    is_the_one_sort = len({bucket_of(it.change) for it in possible}) == 1 and link.terms
    guessed = possible if not meant and is_the_one_sort and not turn.is_known(link) else []
    if not (meant or guessed) or any(number in count for number in _fair_counts(turn, link, claim.verb, possible)):
        return None
    latest = [effect for effect in meant or guessed if effect.age == (meant or guessed)[-1].age]
    actual = number_of(turn, latest)
    is_sure = len(turn.meant(link, latest)) == len(latest)
    may_be_a_part = actual > count.high and not is_sure
    names_the_table = link.places and link.head in link.terms[: len(claim.target.terms)]
    counts_them = link.unit in _COUNTED or (link.terms and is_sure) or names_the_table
    is_a_sum = count.high > 1 and not claim.target.is_plural  # "the 6,000 hold", "1,000 gold"
    is_exact = all(it.exact for it in meant) and not (turn.is_blind(link) or (turn.unlisted and link.filters))
    return against(Kind.COUNT, latest, proved=meant and counts_them and is_exact and not (may_be_a_part or is_a_sum))


def _fair_counts(turn: Turn, link: Link, verb: Verb, possible: list[Effect]) -> Iterator[float]:
    """By each fair reading: this turn or all, what the words surely mean or may, gross or net, rows or quantities."""
    for least in list(Fit)[1:] if link.filters else [Fit.MAYBE]:
        fitting = turn.meant(link, possible, least)
        for effects in (fitting, [it for it in fitting if not it.age], [it for it in fitting if it.age]):
            buckets = {bucket_of(effect.change) for effect in effects} if not link.phrase.has("only") else set()
            readings = [effects, *([it for it in effects if bucket_of(it.change) == bucket] for bucket in buckets)]
            readings.append([effect for effect in effects if surely_did(turn, verb, effect)])
            readings.append([effect for effect in effects if not turn.losses.is_undone(effect)])
            yield from (number_of(turn, reading) for reading in readings if reading)
    for column, figures in (item for effect in possible[:SAMPLED] for item in written(turn, effect).items()):
        yield from figures if not link.places or NOUNS["measure"] & turn.names.words_in([column]) else ()


def miscounts_what_is_left(turn: Turn, claim: Present) -> Ruling | None:
    """As in "the table now has 7 rows", when it has 4."""
    count, link = claim.target.count, turn.link(claim.target)
    if count is None or len(link.places) != 1 or link.filters or link.unit == "column" or claim.target.has("other"):
        return None
    [place] = link.places
    if (total := turn.world.collections[place].count) is None or not turn.is_settled(link):
        return None
    marked = sum(turn.conventions.is_marked_deleted(place[1], thing.now) for thing in link.things)
    reason = f"{place[1]} holds {counted(total, 'row')}"
    effects = [effect for effect in turn.effects if turn.thing(effect).place == place]
    if total in count or total - marked in count:
        were_replaced = {"created", "deleted"} <= {effect.change.kind for effect in effects}
        return None if marked or were_replaced else Ruling("supported", Kind.COUNT, (), reason)
    may_be_a_part = claim.target.marks & {"the", "both"} or claim.target.has("possessive")
    places = (turn.link(part) for part in claim.target.parts[1:])
    is_part = may_be_a_part or len(claim.target.terms) > 1 or not all(it.places or it.unit for it in places)
    return against(Kind.COUNT, effects, reason, proved=count.low > total or not is_part) if effects else None
