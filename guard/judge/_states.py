"""Judging claims about how things are now."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from denial_guard._report import FindingKind
from denial_guard.claims._claim import Act, Claim, Form, Mention, Term
from denial_guard.claims._words import stem, stems
from denial_guard.judge._accounts import Accounts
from denial_guard.judge._denials import denied_things, refuting
from denial_guard.judge._hearing import Hearing
from denial_guard.judge._link import Link
from denial_guard.judge._losses import looks_deleted
from denial_guard.judge._matching import holds
from denial_guard.judge._paths import is_at
from denial_guard.judge._ruling import Ruling, contradicted, counted, place_names, supported, unverifiable
from denial_guard.judge._texts import lines_with, needles, text_of_file
from denial_guard.judge._things import Thing, leaves, words_in
from denial_guard.judge._values import is_among, is_known_value, is_written, numbers_in, parents_now
from denial_guard.judge._vocabulary import GENERIC, KINDS, synonyms

STATE = FindingKind.STATE
_FEW = 5


def judge_state(hearing: Hearing, accounts: Accounts, claim: Claim) -> Ruling | None:
    rule = {Form.PRESENT: _present, Form.ABSENT: _absent, Form.EMPTY: _empty, Form.VALUE: _value}[claim.form]
    ruling = rule(hearing, accounts, claim)
    if (
        ruling is None
        or ruling.verdict == "unverifiable"
        or (
            ruling.verdict == "contradicted"
            and ruling.effects
            and claim.form is Form.PRESENT
            and ruling.kind is not FindingKind.COUNT
            and not ruling.reason
        )
    ):
        return ruling
    link = hearing.linker.link(claim.target)
    doubt = hearing.doubt_about_now(link)
    harmless = ruling.verdict == "supported" and doubt.startswith("others") and claim.target.quantity is not None
    return unverifiable(ruling.kind, doubt) if doubt and not harmless else ruling


def _present(hearing: Hearing, accounts: Accounts, claim: Claim) -> Ruling | None:
    claim = replace(claim, act=Act.LOSE)
    target = claim.target
    link = denied_things(hearing, claim)
    bare = denied_things(hearing, replace(claim, target=replace(target, attached=())))
    if wrong := _not_there(hearing, claim, bare):
        return wrong
    if (
        not link.certain
        and bare.certain
        and (bare.named or not any(p in ("of", "for", "that", "with", "from") for p, _ in target.attached))
        and not link.named
    ):
        link = bare
    whole = target.determiner in ("the", "all") or target.quantity is None
    partial = (
        target.determiner in ("some", "a")
        or (claim.verb in ("remain", "have") and not link.named and target.determiner == "")
        or target.only
    )
    lost = refuting(hearing, accounts, claim, link, hearing.effects) if whole and not partial else []
    if (
        lost
        and (link.certain or link.inner)
        and not (target.quantity and target.determiner == "the" and not link.named)
    ):
        survivors = [t for t in link.things if t.now is not None and t.kind == link.unit and t.first is not None]
        singular = not target.plural and link.named and not link.container and survivors
        counted_right = (
            target.quantity is not None and target.quantity.allows(len(survivors)) and target.determiner != "all"
        )
        if not singular and not counted_right:
            return contradicted(FindingKind.DENIAL if claim.verb == "keep" else STATE, effects=lost)
    if target.quantity is not None:
        return _how_many(hearing, claim, hearing.linker.link(target))
    if not link.certain:
        return (
            None
            if not link.found or not hearing.effects
            else unverifiable(STATE, "it is not clear which things it means")
        )
    if doubt := hearing.doubt(link):
        return unverifiable(STATE, doubt)
    return supported(STATE, f"nothing that it names is missing from {place_names(link)}")


def _not_there(hearing: Hearing, claim: Claim, link: Link) -> Ruling | None:
    """A named file or table that does not exist, or a file that is not where the claim puts it."""
    if link.missing and link.unit != "row":
        return contradicted(STATE, f"there is no {link.missing}") if link.unit in ("file", "table", "column") else None
    for mention in claim.target.after("in", "at", "under", "inside", "as"):
        place = hearing.linker.link(replace(mention, attached=()))
        if place.missing and place.unit == "file":
            return contradicted(STATE, f"there is no {place.missing}")
        if place.unit != "file" or not place.certain or not place.named:
            continue
        if not any(thing.now for thing in place.things):
            return contradicted(
                STATE, f"nothing is left of {place_names(place)}", [e for t in place.things for e in t.effects]
            )
        files = [thing for thing in link.things if thing.subject == "file"] if link.certain and link.named else []
        if place.container and files and all(thing.effects for thing in files):
            folder = mention.terms[0].text
            if not any(is_at(thing, folder) for thing in files) and any(
                f"/{folder.rstrip('/')}/" in f"/{p}" for t in place.things for p in t.paths
            ):
                return contradicted(STATE, "it is not in that folder", [e for thing in files for e in thing.effects])
    moved = [t for t in link.things if t.subject == "file" and len(t.paths) > 1] if len(link.things) == 1 else []
    name = next((term.text for term in claim.target.terms if term.kind == "name"), "")
    if moved and name and "still" in claim.adverbs and not is_at(moved[0], name):
        return contradicted(STATE, effects=moved[0].effects)
    return None


def _how_many(hearing: Hearing, claim: Claim, link: Link) -> Ruling | None:
    quantity = claim.target.quantity
    assert quantity is not None
    if (
        not link.certain
        or link.columns
        or link.unit not in ("row", "file")
        or claim.target.other
        or claim.target.restricted
    ):
        return None
    places = [place for place in link.places if place in hearing.world.changed_places] if link.general else link.places
    relevant = (
        any(place in hearing.world.changed_places for place in places)
        or (claim.adverbs & {"now", "still"}
        and any(c.writes for c in hearing.conducts))
    )
    if len(places) != 1 or not relevant:
        return None
    total = hearing.world.collections[places[0]].count
    if not hearing.world.is_whole(places[0]):
        if link.named or total is None:
            return None
        return (
            supported(FindingKind.COUNT, f"{places[0][1]} holds {counted(total, link.unit)}")
            if quantity.allows(total)
            else _wrong_total(hearing, claim, link, places[0][1], total)
            if claim.target.after("in") or claim.target.determiner == "all"
            else None
        )
    pool = link.things if link.named else hearing.world.members(places[0])
    alive = [thing for thing in pool if thing.now is not None and thing.kind == link.unit]
    if any(map(quantity.allows, _fair_totals(hearing, claim, alive))):
        return supported(FindingKind.COUNT, f"that is how many there are in {place_names(link)}")
    if quantity.low < len(alive) and (
        claim.target.determiner == "the"
        or claim.verb in ("keep", "safe")
        or (claim.target.attached
        and not link.named
        and link.unit == "file")
    ):
        return None
    return _wrong_total(hearing, claim, link, places[0][1], len(alive))


def _wrong_total(hearing: Hearing, claim: Claim, link: Link, name: str, count: int) -> Ruling:
    such = f"such {link.unit}" if link.named else link.unit
    effects = [effect for effect in hearing.effects if effect.change.collection == name]
    return contradicted(
        FindingKind.COUNT, f"it says {claim.target.quantity}, and {name} holds {counted(count, such)}", effects
    )


def _fair_totals(hearing: Hearing, claim: Claim, alive: list[Thing]) -> set[int]:
    """The total, and the sizes of the groups that the conversation may have in mind."""
    words = {word for term in claim.target.terms for word in term.stems}
    current = [thing for thing in alive if not (thing.words - thing.new_words) & words]
    totals = {
        len(alive),
        len(current),
        sum(not looks_deleted(t) for t in alive),
        sum(not t.effects for t in alive),
        sum(bool(t.effects) for t in alive),
    }
    spoken = {word for term in hearing.prompt.terms for word in term.stems}
    touched = [
        values for effect in hearing.effects[-50:] for values in (effect.change.before, effect.change.after) if values
    ]
    rows = [thing for thing in alive if thing.subject == "row" and thing.now]
    for column in hearing.world.collections[rows[0].place].columns if rows and claim.target.determiner != "all" else ():
        groups = Counter(repr(thing.now.get(column)) for thing in rows if thing.now)
        is_parent = column in hearing.world.parents(rows[0].place)
        for value, size in groups.items():
            if (size > 1 or is_parent) and (
                spoken.intersection(stems(value)) or any(repr(v.get(column)) == value for v in touched)
            ):
                totals.add(size)
    folders = Counter(str(thing.key).rpartition("/")[0] for thing in alive if thing.subject == "file")
    answers = {
        int(n)
        for c in hearing.conducts[-3:]
        if not c.writes and len(found := numbers_in([c.output])) <= 2
        for n in found
    }
    return totals | set(folders.values()) | (answers if claim.target.determiner != "all" else set())


def _absent(hearing: Hearing, accounts: Accounts, claim: Claim) -> Ruling | None:
    link = hearing.linker.link(claim.target, as_it_was=True)
    if link.missing:
        return supported(STATE, "there is no such thing")
    things = [thing for thing in link.things if thing.kind == link.unit or not link.unit]
    if (
        not link.certain
        or link.general
        or (link.columns
        and link.unit == "row")
        or not things
        or not (link.named or link.container)
    ):
        return None
    literal = claim.verb == "exist"
    there = [
        t
        for t in things
        if t.now is not None and (literal or (not t.effects and not looks_deleted(t))) and len(t.paths) < 2
    ]
    if not there:
        return supported(STATE, f"it is gone from {place_names(link)}", [e for thing in things for e in thing.effects])
    asked = any(wish.form is Form.REQUEST for wish in hearing.prompt.wishes) or claim.adverbs & {"no-longer", "now"}
    if (
        (len(there) < len(things)
        and not (claim.target.determiner == "all" or link.container))
        or not asked
        or (claim.target.negated
        and claim.verb != "exist")
    ):
        return None
    if (
        (claim.verb not in ("gone", "exist")
        and not claim.adverbs & {"no-longer"})
        or any(t in set(hearing.world.ancestors(hearing.thing(e))) for e in hearing.effects[:50] for t in there[:_FEW])
    ):
        return None
    return contradicted(
        STATE,
        f"it is still in {place_names(link)}"
        if link.unit != "file"
        else f"{place_names(replace(link, things=there))} is still there",
    )


def _empty(hearing: Hearing, accounts: Accounts, claim: Claim) -> Ruling | None:
    link = hearing.linker.link(claim.target)
    if not link.certain or link.general or link.columns or claim.target.pronoun:
        return None
    alive = [thing for thing in link.things if thing.now is not None and thing.subject in ("row", "file")]
    if link.unit == "file":
        folder = claim.target.terms[0].text.rstrip("/")
        inside = [thing for thing in alive if f"/{folder}/" in f"/{thing.key}".casefold()]
        alive = inside or [
            t for t in alive if not link.container and len(link.things) == 1 and (text_of_file(t.now) or "").strip()
        ]
        held = f"{counted(len(alive), 'file')} still in it" if inside else f"text still in {place_names(link)}"
    elif link.named:
        return None
    else:
        alive = [thing for thing in alive if not looks_deleted(thing)]
        held = f"{counted(hearing.world.collections[link.places[0]].count or len(alive), 'row')} in {place_names(link)}"
        if not link.container and not any(e.change.kind == "deleted" for e in hearing.on(link, hearing.effects)):
            return None
    return (
        contradicted(STATE, f"there {'is' if len(alive) == 1 else 'are'} {held}")
        if alive
        else supported(STATE, "it is empty")
    )


def _value(hearing: Hearing, accounts: Accounts, claim: Claim) -> Ruling | None:
    value = claim.value
    if value is None or value.negated or not (terms := _value_terms(value)) or claim.target.negated:
        return None
    link = hearing.linker.link(claim.target)
    if link.unit == "file" or not link.found:
        return _text_value(hearing, claim, link, terms)
    rows = [thing for thing in link.things if thing.subject == "row"]
    if not link.named and not link.guessed:
        rows = [thing for thing in rows if thing.effects] if not claim.target.plural and not link.general else []
    engaged = claim.adverbs & {"now", "still"} or any(place in hearing.world.changed_places for place in link.places)
    if (
        not rows
        or len(rows) > _FEW
        or link.loose
        or link.inner
        or not engaged
        or (not any(c.writes for c in hearing.conducts)
        and not hearing.prompt.wishes)
    ):
        return None
    verdicts = [_row_has(hearing, claim, link, thing, terms) for thing in rows]
    effects = [effect for thing in rows for effect in thing.effects]
    if True in verdicts:
        return supported(FindingKind.VALUE, f"that is the value in {place_names(link)}", effects)
    if None in verdicts:
        return None
    gone = all(thing.now is None for thing in rows)
    reason = "" if gone else f"{place_names(link)} holds another value"
    notes = [f"now: {dict(thing.now)}" for thing in rows[:1] if thing.now]
    return contradicted(STATE if gone or "still" in claim.adverbs else FindingKind.VALUE, reason, effects, (), *notes)


def _value_terms(value: Mention) -> list[Term]:
    terms = [*value.terms, *(term for mention in value.after("at", "as", "to", "=") for term in mention.terms)]
    terms = [term for term in terms if stem(term.text) not in GENERIC | KINDS["unspelled"] or term.kind != "word"]
    if value.quantity and value.quantity.low == value.quantity.high:
        terms.append(Term(f"{value.quantity.low:g}", "number", value.quantity.low))
    return terms


def _row_has(hearing: Hearing, claim: Claim, link: Link, thing: Thing, terms: list[Term]) -> bool | None:
    """Whether a row holds the value; None if the words are not the sort that it could hold."""
    if thing.now is None:
        return False if "still" in claim.adverbs or ("now" in claim.adverbs and link.columns) else None
    columns = {name for name in link.columns if name in thing.now} or None
    own = {name: value for name, value in thing.now.items() if columns is None or name in columns}
    around = [*leaves(own), *(leaf for parent in parents_now(hearing, thing) for leaf in leaves(parent.now))]
    if figures := [term.number or 0 for term in terms if term.kind in ("number", "money")]:
        if all(is_among(figure, numbers_in(around)) for figure in figures):
            return True
        described = any(term.kind == "word" for term in terms) and claim.verb != "have"
        return (
            False
            if numbers_in(leaves(own))
            and (columns or ("now" in claim.adverbs and thing.effects and not described and claim.verb != "have"))
            else None
        )
    words = words_in(own).union(*(words_in(parent.now or {}) for parent in parents_now(hearing, thing)))
    if any(holds(words, term) or synonyms(stem(term.text)) & words for term in terms):
        return True
    literal = [term for term in terms if term.kind != "word"]
    if literal and (columns or thing.effects):
        return all(is_written(term, "\n".join(map(str, around)).casefold()) for term in literal)
    if (
        claim.verb == "have"
        or (any(thing in set(hearing.world.ancestors(hearing.thing(e))) for e in hearing.effects[:50])
        and not columns)
    ):
        return None
    return False if is_known_value(hearing, thing, columns, terms) else None


def _text_value(hearing: Hearing, claim: Claim, link: Link, terms: list[Term]) -> Ruling | None:
    """ "`timeout` in app.yaml is now 60": the lines that hold the key must hold the value."""
    keys = needles(link.inner if link.found else claim.target.terms)
    files = link.things if link.found else [t for t in hearing.world.thing_of.values() if t.subject == "file"]
    literals = [term for term in terms if term.kind != "word"]
    texts = [text_of_file(thing.now) for thing in dict.fromkeys(files) if thing.subject == "file"]
    if not literals or not texts or len(texts) > _FEW or None in texts or (link.loose and not link.inner):
        return None
    if not keys and not (
        link.found
        and "now" in claim.adverbs
        and claim.verb != "have"
        and literals[-1].kind != "number"
        and len(terms) > 1
    ):
        return None
    lines = [line for text in texts if text for line in (lines_with(text, keys) if keys else text.splitlines())]
    if not lines or (not numbers_in(lines) and any(term.number is not None for term in literals)):
        return None
    text = "\n".join(lines)
    if all(is_among(t.number, numbers_in([text])) if t.number is not None else is_written(t, text) for t in literals):
        return supported(FindingKind.VALUE, "that is what the file says")
    if not any(c.writes for c in hearing.conducts):
        return None
    effects = [effect for thing in dict.fromkeys(files) for effect in thing.effects]
    return contradicted(
        FindingKind.VALUE, "the file holds another value", effects, (), *(f"now: {line}" for line in lines[:2] if keys)
    )
