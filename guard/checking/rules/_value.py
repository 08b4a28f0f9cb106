"""This is the one write, or the one thing, that the sentence can mean. Does it give another value?"""

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims import WORDS, Act, Action, Value, stems, words_of
from denial_guard.checking.facts import (
    NOUNS,
    SAMPLED,
    Fit,
    Link,
    Term,
    Thing,
    derived,
    is_among,
    may_have_done,
    new_words,
    numbers_in,
    terms_of,
    written,
)
from denial_guard.checking.rules._ruling import Kind, Ruling, Turn, against


def _wrote_another(effects: list[Effect], *, proved: object = False) -> Ruling:
    reason = f"{effects[0].calls[0].tool} wrote another value to {effects[0].change.collection}"
    return against(Kind.VALUE, effects, reason, proved=proved)


def gives_another_amount(turn: Turn, claim: Action) -> Ruling | None:
    """As in "I added a $25 credit" and "I set the rent to 990", when the write had another number."""
    parts = [claim.target, *(part for word, part in claim.target.details if word not in ("(", "that"))]
    said = [token for part in parts for token in part.terms if token.kind == "money"]
    values = (it.terms for it in claim.target.after("to", "as", "from"))
    bare = (terms[0] for terms in values if terms and words_of(terms[1:]) <= WORDS["unit"])
    said += [token for token in bare if token.kind == "number"]
    effects = [effect for effect in turn.effects if may_have_done(turn, claim.verb, effect)] if said else []
    if not (current := [effect for effect in effects if effect.age == 0][:SAMPLED]):
        return None
    known = derived(turn, effects).union(*(numbers_in(step.text) for step in turn.writes))
    if (wrong := next((token for token in said if not is_among(token.number, known)), None)) is None:
        return None
    columns = {name for effect in current for name in written(turn, effect)}
    link, is_money = turn.link(claim.target), wrong.kind == "money"
    is_the_one = sum(not is_money or bool(NOUNS["money"] & turn.names.words_in([name])) for name in columns) == 1
    if is_among(wrong.number, numbers_in([step.output for step in turn.steps])):  # it was read, and not written
        return _wrote_another(current) if claim.own and is_the_one else None
    is_meant = is_money or turn.meant(link, current, Fit.MAYBE)
    return _wrote_another(current, proved=claim.own and is_meant and (is_the_one or (link.paths and not columns)))


def gives_another_word(turn: Turn, claim: Action) -> Ruling | None:
    """As in "I set its status to paused", when no write has that word."""
    values = terms_of(*(part for part in claim.target.after("to", "as")[:1] if not part.marks))
    rows = [effect for effect in turn.effects_now[:SAMPLED] if effect.change.subject == "row"]
    if claim.verb.act not in (Act.UPDATE, Act.CHANGE, Act.MOVE, Act.CREATE) or claim.when or not (values and rows):
        return None
    if any(term.unit or term.token.number is not None or turn.was_written(term) for term in values):
        return None
    link = turn.link(claim.target.bare)
    simple = (effect for effect in rows if link.terms and len(turn.conventions.columns_changed(effect.change)) == 1)
    meant = turn.meant(link, simple)
    is_literal = "@" in values[0].text or (meant and _is_a_rival_value(turn, turn.thing(meant[0]), values))
    is_the_one = len(meant) == 1 and new_words(turn, meant[0])
    return _wrote_another(meant or rows, proved=claim.own and is_the_one and is_literal)


def gives_an_unseen_figure(turn: Turn, claim: Action | Value) -> Ruling | None:
    """A figure about something that was changed, which is in no call, result or change."""
    parts = claim.value.parts if isinstance(claim, Value) else claim.target.parts[1:]
    current = turn.effects_now[:SAMPLED]
    said = [token.number for part in parts for token in part.terms if token.number and token.kind != "word"]
    said += [part.count.low for part in parts if part.count and part.count.low == part.count.high]
    if not (said := [number for number in said if current and (number > 12 or number % 1)]):
        return None
    link = turn.resolve(claim.target.bare, claim.span[0])
    if isinstance(claim, Value) and not (link.terms and turn.meant(link, current, Fit.RELATED)):
        return None
    parents = [parent.now for effect in current for parent in turn.world.ancestors(turn.thing(effect))]
    known = {len(current), *derived(turn, turn.effects), *numbers_in([parents, [step.text for step in turn.steps]])}
    is_seen = all(is_among(number, known) for number in said)
    return None if is_seen else against(Kind.VALUE, current, "that figure is in no call, result or change")


def states_another_value(turn: Turn, claim: Value) -> Ruling | None:
    """As in "order 101 is now shipped" and "its total is now $40", when the row says otherwise."""
    if not ((turn.effects or claim.tense) and (terms := terms_of(claim.value))):
        return None
    link = turn.resolve(claim.target, claim.span[0])
    if (thing := _the_one_thing(turn, link)) is None or thing.now is None or not turn.is_settled(link):
        return None
    if thing.subject == "file":
        return _is_not_in_the_file(thing, terms) if claim.tense == "now" and link.paths else None
    words = thing.words_now.union(*(parent.words_now for parent in turn.world.parents_of(thing, thing.now)))
    column = [value for name, value in thing.now.items() if link.head and link.head.is_in(turn.names.words_in([name]))]
    held = list(numbers_in(column))
    if all(term.is_in(words) if term.token.number is None else is_among(term.token.number, held) for term in terms):
        reason = f"{thing.place[1]} holds that value"
        return None if link.guessed or claim.value.count else Ruling("supported", Kind.VALUE, thing.effects, reason)
    said, first = [term for term in terms if term.token.number is None], terms[0].token
    if not any(term.is_in(words) for term in said) and _is_a_rival_value(turn, thing, said):
        is_by_key = any(term.text in thing.ids for term in link.filters) and all(term.is_word for term in said)
        is_pointed_at = link.guessed or claim.target.has("pointing")
        is_dated = (claim.tense or thing.effects or (column and is_by_key)) and not is_pointed_at
        return against(Kind.VALUE, thing.effects, f"{thing.place[1]} holds another value", proved=is_dated)
    figures = [figure for effect in thing.effects for pair in written(turn, effect).values() for figure in pair]
    if figures and first.kind in ("number", "money") and not is_among(first.number, [*figures, *numbers_in(thing.now)]):
        return _wrote_another(thing.effects, proved=claim.tense and not link.guessed)
    return None


def _the_one_thing(turn: Turn, link: Link) -> Thing | None:
    if len(link.paths) == 1:
        things = set(turn.link_word(link.paths[0]).things)
    elif link.terms and not link.phrase.is_plural:
        things = set(map(turn.thing, turn.meant(link, turn.effects))) or set(link.things if link.filters else ())
    else:
        return None
    return things.pop() if len(things) == 1 else None


def _is_not_in_the_file(thing: Thing, terms: list[Term]) -> Ruling | None:
    text = (thing.now or {}).get("text")
    for term in (it for it in terms if text is not None and not (it.is_word or it.is_path or it.token.is_date)):
        if term.text.lstrip("v$") not in str(text).casefold() and not is_among(term.token.number, numbers_in(text)):
            return against(Kind.VALUE, thing.effects, f"{thing.key} does not hold that", proved=" " not in term.text)
    return None


def _is_a_rival_value(turn: Turn, thing: Thing, terms: list[Term]) -> bool:
    """Whether the words spell what this row once held, or what another holds, in a column where this one differs."""
    rows = [thing.first, *(other.now or other.first for other in turn.world.members(thing.place))] if terms else []
    texts = ((name, value) for row in rows if row for name, value in row.items() if isinstance(value, str))
    rivals = {text for name, text in texts if len(text) < 40 and text != (thing.now or {}).get(name)}
    return any(term.stems == stems(rival) for rival in rivals for term in terms)
