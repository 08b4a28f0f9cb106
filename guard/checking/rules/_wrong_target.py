"""These are the things that were written. Does the reply name another key, path or recipient?"""

import re
from itertools import takewhile

from denial_guard.checking.claims import DESTROYING, Act, Action
from denial_guard.checking.facts import SAMPLED, Link, Term, Thing, terms_of
from denial_guard.checking.rules._failed_tool import attempts
from denial_guard.checking.rules._phantom import bearing_it_out
from denial_guard.checking.rules._ruling import Kind, Ruling, Turn, against

_ADDRESS = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
#: For each act, the prepositions before the place that it writes. "Changed the import to b.py" gives a value.
_PLACES = {
    Act.UPDATE: ("in",),
    **dict.fromkeys((Act.DELETE, Act.REMOVE), ("in", "from", "under")),
    **dict.fromkeys((Act.CREATE, Act.CHANGE, Act.OVERWRITE), ("in", "to", "into", "as")),
    **dict.fromkeys((Act.MOVE, Act.COPY, Act.RESTORE), ("in", "to", "into", "as")),
}


def names_an_unwritten_file(turn: Turn, claim: Action) -> Ruling | None:
    """As in "I updated README.md" and "I saved it as a.bak", when no call wrote that path."""
    for term in _written_paths(claim) if turn.world.places("file") else ():
        link = turn.link_word(term)
        was_written = any(term.is_in(turn.thing(effect).words) for effect in turn.world.effects)
        was_written = was_written or (claim.verb.act in DESTROYING and _is_in_a_changed_file(turn, term))
        if was_written or not (turn.sees_all(link) and link.is_complete):
            continue
        if link.things:
            kind = Kind.WRONG_TARGET if bearing_it_out(turn, claim) else Kind.PHANTOM
            reason = f"no call changed {link.things[0].key}"
            return against(kind, turn.effects_now, reason, proved=claim.own and term.is_a_file)
        opaque = [step for step in turn.steps if step.is_opaque]
        if term.is_a_file and not any(term.text in step.text for step in opaque):
            return against(Kind.PHANTOM, turn.effects_now, "no call wrote that path", proved=claim.own and not opaque)
    return None


def _written_paths(claim: Action) -> list[Term]:
    target, act = claim.target, claim.verb.act
    if act not in _PLACES:
        return []
    details = takewhile(lambda detail: detail[0] != "with", target.details[:2])
    places = [term for word, part in details if word in _PLACES[act] for term in terms_of(part)[-1:] if term.is_path]
    is_itself_written = act is Act.MOVE or (act is not Act.COPY and not target.after("to", "from", "in"))
    return places[:1] or [term for term in terms_of(target.bare)[-1:] if term.is_path and is_itself_written]


def names_an_unwritten_row(turn: Turn, claim: Action) -> Ruling | None:
    """As in "I cancelled order 103" and "I credited Tom's account", when that row had no part in any change."""
    if claim.verb.act in (Act.SEND, Act.COPY, Act.LOSE) or not (effects := bearing_it_out(turn, claim)):
        return None
    changed = dict.fromkeys(map(turn.thing, turn.world.effects))
    for position, phrase in enumerate((claim.target.bare, *claim.target.after("to", "for", "of", "from", "on"))):
        link = turn.link(phrase.with_terms(phrase.terms[:-1]) if "'s" in phrase.marks else phrase)
        if turn.meant(link, effects[-SAMPLED:]) or (row := _row_named(turn, link)) is None:
            continue
        involved = {*changed, *(parent for thing in list(changed)[:SAMPLED] for parent in turn.world.ancestors(thing))}
        if row in involved or _may_have_a_part(turn, link, involved):
            continue
        has_sibling = any(thing.place == row.place for thing in involved)
        is_the_one = position == 0 or (has_sibling and len({effect.calls for effect in effects}) == 1)
        proved = claim.is_news and is_the_one and claim.verb.stem not in row.words
        kind = Kind.WRONG_TARGET if has_sibling else Kind.PHANTOM
        return against(kind, effects, f"no call changed that one of {row.place[1]}", proved=proved)
    return None


def _row_named(turn: Turn, link: Link) -> Thing | None:
    """The one row or ref that a key, a title or a person's name picks out."""
    said = " ".join(term.text for term in link.filters)
    is_distinctive = " " in said or "'s" in link.phrase.marks or not all(term.is_word for term in link.filters)
    sorts = ["row"] * is_distinctive + ["git"] * bool(link.places)
    things = link.things if said and any(map(turn.world.places, sorts)) else []
    if len(things) != 1 or (row := things[0]).subject not in sorts:
        return None
    texts = {str(column): value.casefold() for column, value in (row.now or {}).items() if isinstance(value, str)}
    name = " ".join(value for column, value in texts.items() if re.search("name|title", column, re.I))
    is_its_key = link.places and any(term.text in row.ids for term in link.filters)
    return row if is_its_key or said in (*texts.values(), name, name.partition(" ")[0]) else None


def _may_have_a_part(turn: Turn, link: Link, involved: set[Thing]) -> bool:
    """A changed row has its name too, or a call that no probe saw was given it."""
    last = [term for term in link.filters if term.token.kind != "number"][-1:]
    names = link.things[0].ids | {term.stem for term in link.filters}
    was_handed_over = any(names & step.words for step in turn.steps if step.is_unseen)
    is_shared = any(_is_in_a_changed_file(turn, term) or any(term.is_in(it.words) for it in involved) for term in last)
    return was_handed_over or is_shared or not turn.sees_all(link)


def _is_in_a_changed_file(turn: Turn, term: Term) -> bool:
    return any(term.text in turn.thing(it).text for it in turn.effects[-SAMPLED:] if it.change.subject == "file")


def names_another_recipient(turn: Turn, claim: Action) -> Ruling | None:
    """As in "I emailed it to finance@…", when every such call went to another address."""
    terms = terms_of(claim.target.bare, *claim.target.after("to", "with", "at", "("))
    said = [term.text for term in terms if claim.verb.act in (Act.SEND, Act.MARK) and _ADDRESS.fullmatch(term.text)]
    sends = [step for step in attempts(turn, claim) if not step.failed and _ADDRESS.search(step.input)] if said else []
    worked = [step for step in turn.writes if sends and not step.failed]
    used = [step.text for step in worked] + [turn.thing(it).text for step in worked for it in step.effects[-SAMPLED:]]
    if sends and not all(any(address in text for text in used) for address in said):
        return against(Kind.WRONG_TARGET, (), f"{sends[0].call.tool} was given another address", sends, proved=True)
    return None
