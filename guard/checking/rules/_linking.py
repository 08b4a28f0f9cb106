"""Linking a noun phrase to the things that it may stand for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import takewhile

from denial_guard.checking._casefile import Place
from denial_guard.checking.claims._claim import Mention, Term
from denial_guard.checking.claims._words import stem, stems
from denial_guard.checking.rules._heads import Heads
from denial_guard.checking.rules._link import Link, link_to
from denial_guard.checking.rules._matching import best_matches, holds, spotted
from denial_guard.checking.rules._things import Thing
from denial_guard.checking.rules._vocabulary import GENERIC, Glossary
from denial_guard.checking.rules._world import World

#: These prepositions narrow a noun; the others give a value or a destination.
_NARROWING = frozenset({"of", "in", "for", "from", "on", "under", "inside", "within", "across", "about", "with"})
_DESCRIBING = frozenset({"that", "(", "="})


class Linker:
    def __init__(self, world: World, glossary: Glossary, context: Sequence[Term]) -> None:
        """`context` is the words of the prompt, to which "it", "her" and "the order" refer."""
        self._world, self._heads, self._context = world, Heads(world, glossary), context
        self._links: dict[tuple[Mention, bool], Link] = {}

    def link(self, mention: Mention, *, as_it_was: bool = False) -> Link:
        """With `as_it_was`, "the cancelled orders" are those that were cancelled before the session's changes."""
        if (mention, as_it_was) not in self._links:
            link = self._heads.link(mention, as_it_was)
            for preposition, qualifier in _qualifiers(mention):
                if link.missing or link.unseen:
                    break
                if preposition in _DESCRIBING:
                    link = self._described(link, preposition, qualifier, as_it_was)
                elif preposition in _NARROWING:
                    link = self._narrowed(link, mention, preposition, qualifier, as_it_was)
            self._links[mention, as_it_was] = link
        return self._links[mention, as_it_was]

    def bare(self, mention: Mention, *, as_it_was: bool = False) -> Link:
        """The link of the phrase without its prepositional phrases, which may belong to the verb."""
        kept = tuple(pair for pair in mention.attached[:1] if pair[0] in _DESCRIBING | {"of"})
        return self.link(replace(mention, attached=kept), as_it_was=as_it_was)

    def in_text(self, terms: Sequence[Term]) -> Link | None:
        return self._heads.in_text(terms)

    def everything(self) -> Link:
        return self._heads.naming.everything()

    def in_focus(self, things: Sequence[Thing], *, one: bool = False) -> list[Thing]:
        """Those of the things that the prompt names, or whose parents it does; with `one`, in the most words."""
        topic = self.topic
        scores = {
            thing: topic.get(thing, 0) + sum(topic.get(parent, 0) for parent in set(self._world.ancestors(thing)))
            for thing in things
        }
        least = max(scores.values(), default=1) if one else 1
        named = [thing for thing in things if thing in topic and not one]
        return named or [thing for thing, score in scores.items() if score and score >= least]

    @cached_property
    def topic(self) -> dict[Thing, int]:
        """The things that the prompt names."""
        return self.spot(self._context)

    def spot(self, terms: Sequence[Term]) -> dict[Thing, int]:
        """The things that a text names, wherever in it, each with the number of words that do."""
        terms = [term for term in terms if stem(term.text) not in GENERIC]
        found: dict[Thing, int] = {}
        for place in self._world.browsable() if terms else ():
            own_name = set(stems(place[1]))
            found.update(spotted(self._world.members(place), [t for t in terms if stem(t.text) not in own_name]))
        for thing in self._world.thing_of.values():
            if thing.subject == "schema" and any(holds(thing.words, term) for term in terms):
                found[thing] = 1
        return found

    def places_in(self, terms: Sequence[Term]) -> set[Place]:
        return {place for term in terms for place in self._heads.naming.collections([term])[0]}

    def _narrowed(self, link: Link, mention: Mention, preposition: str, qualifier: Mention, as_it_was: bool) -> Link:
        """Narrow by what the qualifier refers to: "the orders of Ann", "the files in build/"."""
        if not qualifier.terms:
            return self._owned(link) if qualifier.pronoun and preposition == "of" else link
        if all(term.kind in ("money", "number") for term in qualifier.terms):
            return self._described(link, preposition, qualifier, as_it_was)
        scope = self.link(qualifier, as_it_was=as_it_was)
        if qualifier.pronoun and not (scope.certain and scope.named):
            return self._owned(link) if preposition == "of" else link
        if scope.unseen:
            return replace(link, unseen=True)
        if not link.found or (link.inner and scope.unit == "file"):  # "the wording of the README"
            is_aspect = scope.found and not scope.general and not scope.loose and preposition != "with"
            return replace(scope, inner=mention.terms, container=False) if is_aspect else link
        if scope.general and scope.certain:
            return _in_the_store(link, qualifier, scope)
        within = self._within(link, mention, scope) if scope.found else None
        return within or self._described(link, preposition, qualifier, as_it_was)

    def _within(self, link: Link, mention: Mention, scope: Link) -> Link | None:
        """Narrow to what is in the scope, or belongs to it."""
        if link.is_schema:
            things = [thing for thing in link.things if thing.place in scope.places]
            return None if scope.named else replace(link, things=things, places=scope.places, general=False)
        columns = self._columns_called(mention.head, scope.places)
        if columns and scope.named and scope.unit == "row" and not link.named:  # "Ann's plan" is a column of hers
            return replace(scope, columns=columns, loose=scope.loose or link.loose)
        if _is_text_in_a_file(link, mention, scope):
            return replace(scope, inner=mention.terms)
        if link.general and scope.container and not scope.named:  # "the rows in the orders table"
            return replace(scope, unit=link.unit or scope.unit, container=not link.unit, loose=link.loose)
        return self._members_within(link, scope)

    def _columns_called(self, noun: str, places: Sequence[Place]) -> frozenset[str]:
        columns = (name for place in places for name in self._world.collections[place].columns)
        return frozenset(name for name in columns if stems(str(name)) == stems(noun))

    def _members_within(self, link: Link, scope: Link) -> Link | None:
        pool, inside = self._heads.pool(link), set(scope.things)
        things = [thing for thing in pool if thing in inside] or (self._related(pool, inside) if scope.named else [])
        if not things:
            return link if scope.certain and not scope.named and not link.general else None
        return replace(
            link,
            things=things,
            places=link_to(things).places,
            unit=link.unit or scope.unit,
            columns=link.columns or scope.columns,
            general=False,
            named=link.named or scope.named,
            loose=link.loose or not scope.certain,
        )

    def _related(self, pool: Sequence[Thing], others: set[Thing]) -> list[Thing]:
        """The children of the others that are in the pool, or else their parents."""
        world = self._world
        parents = {parent for thing in others for parent in world.ancestors(thing)}
        children = [thing for thing in pool if others.intersection(world.ancestors(thing))]
        return children or [thing for thing in pool if thing in parents]

    def _described(self, link: Link, preposition: str, qualifier: Mention, as_it_was: bool) -> Link:
        """Narrow by the qualifier's own words: "posts from 2021", "the row (id 4)", "a file named a.txt"."""
        terms = [term for term in qualifier.terms if term.text != "id" and stem(term.text) not in GENERIC]
        single = link.named and len(link.members) == 1
        if not link.found or link.inner or not terms or any(term.kind == "money" for term in terms):
            return replace(link, loose=True) if preposition == "that" and not terms and not single else link
        if preposition == "=" and link.general and link.unit == "file":
            return self.link(qualifier) if terms[0].kind != "word" else link
        best, unmatched = best_matches(self._world, self._heads.pool(link), terms, as_it_was=as_it_was)
        narrowed = replace(link, things=best, named=True, general=False)
        if preposition in ("(", "="):
            first = terms[0]
            keyed = qualifier.terms[0].text == "id" or first.text.startswith("#") or first.kind in ("quoted", "name")
            return narrowed if keyed and not unmatched else link
        if len(unmatched) == len(terms):
            return link if single and preposition != "from" else replace(link, loose=True)
        return replace(narrowed, loose=link.loose or bool(unmatched))

    def _owned(self, link: Link) -> Link:
        """ "His reviews" are those of whoever the prompt is about."""
        if not link.found or link.inner:
            return link
        pool = self._heads.pool(link)
        things = self.in_focus(pool, one=True)
        owners = {parent for thing in things for parent in self._world.ancestors(thing, 1) if parent in self.topic}
        things = [thing for thing in pool if owners.intersection(self._world.ancestors(thing, 1))] or things
        if not things:
            return replace(link, loose=not link.named)
        several = len(self.in_focus(pool)) > len(things) and len(owners) != 1
        return replace(link, things=things, named=True, general=False, loose=link.loose or several)


def _qualifiers(mention: Mention) -> Iterator[tuple[str, Mention]]:
    """Its owner and its phrases. Several asides make a list, of which no one item narrows it."""
    if mention.owner:
        yield "of", mention.owner
    is_a_list = len(mention.after("(")) > 1
    for preposition, qualifier in takewhile(lambda pair: pair[0] != "including", mention.attached):
        if preposition != "(" or not is_a_list:
            yield preposition, qualifier


def _in_the_store(link: Link, qualifier: Mention, scope: Link) -> Link:
    """ "In the database" only rules out other stores. "In the file" means one, and does not say which."""
    places = [place for place in link.places if place in scope.places] or link.places
    pool = scope.things if scope.unit == "schema" and link.general else link.things
    is_one = scope.unit in ("row", "file") and qualifier.determiner == "the" and not qualifier.plural
    things = [thing for thing in pool if thing.place in places]
    return replace(link, places=places, things=things, loose=link.loose or is_one)


def _is_text_in_a_file(link: Link, mention: Mention, scope: Link) -> bool:
    """ "The users in seed.sql" are lines of it, whatever else goes by that name."""
    if scope.unit != "file" or not scope.named or scope.container or scope.loose:
        return False
    ends_in_a_word = bool(mention.terms) and mention.terms[-1].kind == "word"
    return link.unit != "file" or (ends_in_a_word and not link.general)
