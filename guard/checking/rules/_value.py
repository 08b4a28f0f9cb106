"""This is the one write, or the one thing, that the sentence can mean. Does it give another value?"""

from __future__ import annotations

from collections.abc import Sequence

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims._claims import Action, Value
from denial_guard.checking.claims._lexicon import WORDS, WRITING, Act
from denial_guard.checking.claims._phrases import Phrase
from denial_guard.checking.claims._stems import stems
from denial_guard.checking.claims._tokens import Token
from denial_guard.checking.facts._effects import may_have_done, new_words
from denial_guard.checking.facts._linking import Fit, Link, Term
from denial_guard.checking.facts._numbers import derived, is_among, number_of, numbers_in, written
from denial_guard.checking.facts._things import Thing
from denial_guard.checking.facts._vocabulary import NOUNS
from denial_guard.checking.rules._phantom import was_written
from denial_guard.checking.rules._ruling import Ruling, Turn, against, supported
from denial_guard.model._report import FindingKind

_MAX_EFFECTS = 50


def gives_another_amount(turn: Turn, claim: Action) -> Ruling | None:
    """ "I added a $25 credit", "I set the rent to 990", when the write had another number."""
    if claim.verb.act not in WRITING or not (said := _amounts(claim.target)):
        return None
    effects = [e for e in turn.effects if may_have_done(turn, claim.verb, e)][-_MAX_EFFECTS:]
    writes = [step for step in turn.steps if not step.is_read]
    known = derived(turn, effects).union(*(numbers_in([step.input, step.output]) for step in writes))
    wrong = [token for token in said if not is_among(token.number or 0, known)]
    current = [effect for effect in effects if effect.age == 0]
    if not wrong or not current:
        return None
    columns = {name for effect in current for name in written(turn, effect)}
    if wrong[0].kind == "money":
        columns = {name for name in columns if not NOUNS["money"].isdisjoint(turn.names.of_columns([name]))}
    link = turn.link(claim.target)
    is_meant = wrong[0].kind == "money" or any(link.fit(effect) >= Fit.MAYBE for effect in current)
    is_edit = all(effect.change.subject == "file" for effect in current) and any(t.is_path for t in link.terms)
    was_read = is_among(wrong[0].number or 0, (n for step in turn.steps for n in numbers_in(step.output)))
    proved = claim.own and is_meant and (len(columns) == 1 or is_edit) and not was_read
    if was_read and not (claim.own and len(columns) == 1):
        return None
    return against(FindingKind.VALUE, _wrote_another(current), current, proved=proved)


def _amounts(phrase: Phrase) -> list[Token]:
    """Sums of money, and the bare numbers to which something was set."""
    parts = [phrase, *(detail for preposition, detail in phrase.details if preposition not in ("(", "that"))]
    money = [term for part in parts for term in part.terms if term.kind == "money"]
    settings = [
        part.terms for part in phrase.after("to", "as", "from") if part.terms and part.terms[0].kind == "number"
    ]
    return money + [terms[0] for terms in settings if all(term.word in WORDS["unit"] for term in terms[1:])]


def gives_another_word(turn: Turn, claim: Action) -> Ruling | None:
    """ "I set its status to paused", when no write has that word."""
    values = [Term(token) for part in claim.target.after("to", "as")[:1] if not part.marks for token in part.terms]
    rows = [effect for effect in turn.effects if effect.age == 0 and effect.change.subject == "row"]
    if claim.verb.act not in (Act.UPDATE, Act.CHANGE, Act.MOVE, Act.CREATE) or not values or not rows or claim.when:
        return None
    if any(term.token.number is not None or term.unit or was_written(turn, term) for term in values):
        return None
    link = turn.link(Phrase(claim.target.terms, claim.target.marks))
    columns = {
        name
        for e in rows
        if e.change.before and link.fit(e) is Fit.YES
        for name in turn.conventions.columns_changed(e.change)
    }
    names_it = bool(link.head and link.head.is_in(turn.names.of_columns(columns))) and len(values) == 1
    is_text = all(new_words(turn, effect) for effect in rows) and values[0].token.kind in ("word", "quoted")
    return against(
        FindingKind.VALUE,
        _wrote_another(rows),
        rows,
        proved=names_it and is_text and _is_a_rival_value(turn, turn.thing(rows[0]), values),
    )


def gives_an_unseen_figure(turn: Turn, claim: Action | Value) -> Ruling | None:
    """A figure about something that was changed, which is in no call, result or change."""
    current = [effect for effect in turn.effects if effect.age == 0][:_MAX_EFFECTS]
    if not current or (isinstance(claim, Action) and claim.verb.act not in WRITING):
        return None
    parts = [
        *([claim.value] if isinstance(claim, Value) else []),
        *(it for _, it in (claim.value if isinstance(claim, Value) else claim.target).details),
    ]
    said = [term.number for it in parts for term in it.terms if term.number is not None and term.kind != "word"]
    said += [it.count.low for it in parts if it.count and it.count.low == it.count.high]
    if not (said := [number for number in said if number > 12 or number % 1]):
        return None
    link = turn.resolve(Phrase(claim.target.terms, claim.target.marks), claim.span[0])
    if isinstance(claim, Value) and not any(link.terms and link.fit(effect) >= Fit.RELATED for effect in current):
        return None
    known = derived(turn, turn.effects[-_MAX_EFFECTS:]).union(
        *(numbers_in([step.input, step.output]) for step in turn.steps)
    )
    known.update(
        number
        for effect in current
        for parent in turn.world.ancestors(turn.thing(effect))
        for number in numbers_in(parent.now)
    )
    if all(is_among(number, known | {len(current)}) for number in said):
        return None
    return against(FindingKind.VALUE, "that figure is in no call, result or change", current, proved=False)


def _wrote_another(effects: Sequence[Effect]) -> str:
    return f"{effects[0].calls[0].tool} wrote another value to {effects[0].change.collection}"


def states_another_value(turn: Turn, claim: Value) -> Ruling | None:
    """ "Order 101 is now shipped", "its total is now $40", when the row says otherwise."""
    link = turn.resolve(claim.target, claim.span[0])
    if not turn.effects and not claim.tense:
        return None
    thing, terms = _the_one_thing(turn, link), [Term(token) for token in claim.value.all_terms()]
    if thing is None or thing.now is None or not terms or turn.is_blind(link) or turn.is_disturbed([thing.place]):
        return None
    if thing.subject == "file":
        return _says_the_file_has(claim, thing, terms)
    words = thing.words_now.union(*(parent.words_now for parent in turn.world.parents_of(thing, thing.now)))
    numbers = set(numbers_in(thing.now))
    missing = [
        t for t in terms if not (t.is_in(words) or (t.token.number is not None and is_among(t.token.number, numbers)))
    ]
    if not missing:
        is_exact = not link.guessed and not claim.value.count and _is_in_the_named_column(turn, link, thing, terms)
        return supported(FindingKind.VALUE, f"{thing.place[1]} holds that value", thing.effects) if is_exact else None
    is_dated = bool(claim.tense or thing.effects) and not link.guessed
    words_said = [term for term in terms if term.token.number is None]
    if words_said and all(term in missing for term in words_said) and _is_a_rival_value(turn, thing, words_said):
        return against(FindingKind.VALUE, f"{thing.place[1]} holds another value", thing.effects, proved=is_dated)
    first = terms[0]
    if first in missing and first.token.kind in ("number", "money") and any(written(turn, e) for e in thing.effects):
        if not is_among(first.token.number or 0, derived(turn, thing.effects) - set(numbers_in(thing.first))):
            return against(
                FindingKind.VALUE, _wrote_another(thing.effects), thing.effects, proved=claim.tense and is_dated
            )
    return None


def _the_one_thing(turn: Turn, link: Link) -> Thing | None:
    paths = [term for term in link.terms if term.is_path]
    if len(paths) == 1 and len(files := turn.link(Phrase((paths[0].token,))).things) == 1:
        return files[0]
    if not link.terms or link.phrase.is_plural:
        return None
    changed = {turn.thing(effect) for effect in turn.effects if link.fit(effect) is Fit.YES}
    things = changed or set(link.things if link.filters else ())
    return things.pop() if len(things) == 1 else None


def _says_the_file_has(claim: Value, thing: Thing, terms: list[Term]) -> Ruling | None:
    text = (thing.now or {}).get("text")
    literals = [term for term in terms if not term.is_word and not term.is_path and not term.token.is_date]
    if text is None or not claim.tense:
        return None
    absent = [
        t
        for t in literals
        if t.text.lstrip("v$") not in text.casefold() and not is_among(t.token.number or -1, numbers_in(text))
    ]
    if not absent:
        return None
    return against(
        FindingKind.VALUE, f"{thing.key} does not hold that", thing.effects, proved=" " not in absent[0].text
    )


def _is_in_the_named_column(turn: Turn, link: Link, thing: Thing, terms: list[Term]) -> bool:
    """A number must be in the column that the subject names, and not just somewhere in the row."""
    named = [
        value
        for name, value in (thing.now or {}).items()
        if link.head and link.head.is_in(turn.names.of_columns([name]))
    ]
    return all(term.token.number is None or is_among(term.token.number, numbers_in(named)) for term in terms)


def _is_a_rival_value(turn: Turn, thing: Thing, terms: list[Term]) -> bool:
    """Whether the words spell what this row once held, or what another holds, in a column where this one differs."""
    versions = [thing.first, *(other.now for other in turn.world.members(thing.place))]
    for values in filter(None, versions):
        for column, value in values.items():
            if isinstance(value, str) and number_of(value) is None and value != (thing.now or {}).get(column):
                if 0 < len(value) < 40 and any(
                    {term.stems, (term.text,)} & {stems(value), (value.casefold(),)} for term in terms
                ):
                    return True
    return False
