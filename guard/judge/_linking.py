"""Linking a noun phrase to the things that it may stand for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from denial_guard.claims._claim import Mention, Term
from denial_guard.claims._words import stem, stems
from denial_guard.judge._casefile import Place
from denial_guard.judge._link import Link
from denial_guard.judge._matching import best_matches, holds, spotted
from denial_guard.judge._naming import Naming
from denial_guard.judge._paths import link_path
from denial_guard.judge._things import Thing
from denial_guard.judge._vocabulary import GENERIC, KINDS, Glossary
from denial_guard.judge._world import World

#: These prepositions narrow a noun; the others give a value or a destination.
NARROWING = frozenset(
    {"of", "in", "for", "from", "on", "under", "inside", "within", "across", "about", "with", "that", "("}
)


class Linker:
    def __init__(self, world: World, glossary: Glossary, context: Sequence[Term]) -> None:
        """`context` is the words of the prompt, to which "it", "her" and "the order" refer."""
        self._world, self._naming, self._context = world, Naming(world, glossary), context
        self._topic: set[Thing] | None = None
        self._links: dict[tuple[Mention, bool], Link] = {}

    @property
    def topic(self) -> set[Thing]:
        if self._topic is None:
            self._topic = self.spot(self._context)
        return self._topic

    def spot(self, terms: Sequence[Term]) -> set[Thing]:
        """The things that a text names, wherever in it."""
        terms = [term for term in terms if stem(term.text) not in GENERIC]
        found: set[Thing] = set()
        for place in self._world.browsable():
            own_name = set(stems(place[1]))
            found.update(spotted(self._world.members(place), [t for t in terms if stem(t.text) not in own_name]))
        for thing in self._world.schema(self._world.changed_places):
            if thing.effects and any(holds(thing.words, term) for term in terms):
                found.add(thing)
        return found

    def places_in(self, terms: Sequence[Term]) -> set[Place]:
        return {place for term in terms for place in self._naming.collections([term])[0]}

    def link(self, mention: Mention, *, as_it_was: bool = False) -> Link:
        """With `as_it_was`, "the cancelled orders" are those that were cancelled before the session's changes."""
        if (mention, as_it_was) not in self._links:
            link = self._head(mention, as_it_was)
            qualifiers = [("of", mention.owner)] if mention.owner else []
            for preposition, qualifier in [*qualifiers, *mention.attached]:
                if preposition in NARROWING or (preposition == "=" and not link.named and link.unit == "file"):
                    link = self._narrowed(link, mention, preposition, qualifier, as_it_was)
            self._links[mention, as_it_was] = self._in_context(link, mention)
        return self._links[mention, as_it_was]

    def _head(self, mention: Mention, as_it_was: bool) -> Link:
        terms = self._naming.unaliased(mention.terms)
        if not terms:
            return (
                Link() if mention.pronoun and not mention.other and not mention.quantity else self._naming.everything()
            )
        for index, term in enumerate(terms):
            if term.kind in ("name", "quoted") and (path := link_path(self._world, term.text)):
                inner = tuple(t for t in terms[index + 1 :] if stem(t.text) not in GENERIC)
                return replace(path, inner=inner)
        typed, rest = self._naming.kind_of(terms)
        link = self._filtered(typed, rest, as_it_was) if typed.found else Link()
        if link.found and not link.loose:
            return link
        by_name = self._by_name(terms, as_it_was)
        return by_name if by_name.found and (not link.found or by_name.certain) else link

    def _filtered(self, link: Link, terms: Sequence[Term], as_it_was: bool) -> Link:
        """Narrow a kind of thing by the words around its noun."""
        terms = [term for term in terms if term.text not in ("id", "no", "number")]
        if not terms:
            return link
        whole = self._search(link.places, terms)
        things = self._members(link)
        best, unmatched = best_matches(self._world, things, terms, as_it_was=as_it_was)
        telling = [term for term in unmatched if self._is_telling(term, link)]
        if len(unmatched) < len(terms):
            return replace(link, things=best, named=True, general=False, loose=bool(telling))
        key = next((term.text for term in telling if term.kind in ("number", "name")), "")
        if key and whole and len(telling) == 1 and link.unit not in ("row", "file", "folder"):
            return replace(link, things=[], named=True, missing=key)
        return replace(link, loose=bool(telling))

    def _is_telling(self, term: Term, link: Link) -> bool:
        """Whether a word that the data does not show could still be picking some things out from the rest."""
        word = stem(term.text)
        if word in KINDS["vacuous"] | GENERIC and word not in KINDS["selective"]:
            return False
        if term.kind != "word" or word in KINDS["selective"] or link.general or link.unit != "row":
            return True
        if self._naming.collections([term])[0] or any(word in stems(c) for p in link.places for c in self._columns(p)):
            return False
        known = any(word in thing.words for place in self._world.browsable() for thing in self._world.members(place))
        return known or term.text.endswith(("ed", "ing", "ive", "al", "able", "ible", "ous", "ic", "ful", "less", "ly"))

    def _columns(self, place: Place) -> list[str]:
        return [str(column) for column in self._world.collections[place].columns]

    def _by_name(self, terms: Sequence[Term], as_it_was: bool) -> Link:
        """Find things with no noun to say what they are: "Omar", "the drafts", "the logs"."""
        terms = [term for term in terms if stem(term.text) not in KINDS["vacuous"] | KINDS["member"] | KINDS["aspect"]]
        if not terms or all(term.kind in ("number", "money") and term.text[0] != "#" for term in terms):
            return Link()
        self._search(self._world.changed_places, terms)
        things = [thing for place in self._world.browsable() for thing in self._world.members(place)]
        things += [thing for thing in self._world.schema(self._world.changed_places) if thing.effects]
        best, unmatched = best_matches(self._world, things, terms, as_it_was=as_it_was, relatives=False)
        if len(unmatched) == len(terms):
            return Link()
        places = list(dict.fromkeys(thing.place for thing in best))
        inner = tuple(unmatched) if terms[-1] in unmatched else ()
        return Link(best, places, best[0].kind, named=True, loose=bool(unmatched), inner=inner)

    def _search(self, places: Sequence[Place], terms: Sequence[Term]) -> bool:
        large = [place for place in places if not self._world.is_whole(place)]
        texts = [term.text.lstrip("#") for term in terms if term.kind != "word"] or [" ".join(t.text for t in terms)]
        return all([self._world.search(place, text) for place in large for text in texts])  # noqa: C419 - each must run

    def _members(self, link: Link) -> list[Thing]:
        if link.unit not in ("row", "file", "folder", ""):
            return link.things
        places = [place for place in self._world.browsable() if place in link.places] if link.general else link.places
        return [thing for place in places for thing in self._world.members(place)]

    def _narrowed(self, link: Link, mention: Mention, preposition: str, qualifier: Mention, as_it_was: bool) -> Link:
        if link.missing or link.unseen or (preposition == "(" and link.named and len(link.things) == 1):
            return link
        if not qualifier.terms:
            return self._owned(link) if qualifier.pronoun and preposition == "of" else link
        if preposition in ("that", "(") or all(term.kind in ("money", "number") for term in qualifier.terms):
            return self._described(link, preposition, qualifier, as_it_was)
        scope = self.link(qualifier, as_it_was=as_it_was)
        if not link.found or (link.inner and scope.unit == "file"):
            aspect = scope.found and not scope.general and not scope.loose
            return (
                replace(scope, inner=mention.terms, container=False)
                if aspect or scope.missing
                else replace(link, unseen=scope.unseen)
            )
        if scope.general and scope.certain:
            within = [place for place in link.places if place in scope.places] or link.places
            return replace(link, places=within, things=[thing for thing in link.things if thing.place in within])
        return self._within(link, mention, scope) or replace(
            self._described(link, preposition, qualifier, as_it_was), unseen=scope.unseen
        )

    def _within(self, link: Link, mention: Mention, scope: Link) -> Link | None:
        if not scope.things and not scope.places:
            return None
        if scope.unit == "file" and scope.named and not scope.container and link.unit != "file" and not scope.loose:
            return replace(scope, inner=mention.terms)
        inside = set(scope.things)
        if link.unit not in ("row", "file", "folder", ""):
            things = [thing for thing in link.things if thing.place in scope.places]
            return replace(link, things=things, places=scope.places, general=False) if not scope.named else None
        pool = (
            link.things
            if link.named
            else self._members(
                replace(link, general=False, places=[p for p in link.places if not link.general or p in scope.places])
            )
        )
        things = [thing for thing in pool if thing in inside]
        if not things and scope.named:
            ancestors = {parent for thing in inside for parent in self._world.ancestors(thing)}
            things = [
                thing for thing in pool if thing in ancestors or inside.intersection(self._world.ancestors(thing))
            ]
        if not things:
            if scope.unit == "file" and scope.named and not scope.container and not scope.loose and not link.named:
                return replace(scope, inner=mention.terms)
            return link if not scope.named and not scope.loose and not link.general else None
        places = list(dict.fromkeys(thing.place for thing in things))
        loose = link.loose or scope.loose or bool(scope.inner)
        return replace(
            link,
            things=things,
            places=places,
            unit=link.unit or scope.unit,
            general=False,
            named=link.named or scope.named,
            loose=loose,
        )

    def _described(self, link: Link, preposition: str, qualifier: Mention, as_it_was: bool) -> Link:
        """Narrow by the qualifier's own words: "posts from 2021", "the row (id 4)"."""
        terms = [term for term in qualifier.terms if term.text != "id" and stem(term.text) not in GENERIC]
        if not link.found or not terms:
            return link
        pool = link.things if link.named else self._members(link)
        best, unmatched = best_matches(self._world, pool, terms, as_it_was=as_it_was)
        if preposition == "(" or any(term.kind == "money" for term in terms):
            keyed = not unmatched and (qualifier.terms[0].text == "id" or terms[0].text.startswith("#"))
            return replace(link, things=best, named=True) if keyed else link
        if len(unmatched) == len(terms):
            return link if link.named and len(link.things) == 1 and preposition != "from" else replace(link, loose=True)
        return replace(link, things=best, named=True, general=False, loose=link.loose or bool(unmatched))

    def _owned(self, link: Link) -> Link:
        """ "His reviews" are those of whoever the prompt is about."""
        if not link.found:
            return link
        pool = link.things if link.named else self._members(link)
        things = [t for t in pool if t in self.topic or self.topic.intersection(self._world.ancestors(t))]
        return (
            replace(link, things=things, named=True, general=False)
            if things
            else replace(link, loose=link.loose or not link.named)
        )

    def _in_context(self, link: Link, mention: Mention) -> Link:
        """ "The order", with nothing else to go by, is the one that the prompt is about."""
        definite = mention.determiner == "the" or mention.pronoun
        if not definite or mention.plural or mention.other or link.container or len(link.things) < 2 or link.general:
            return link
        things = [thing for thing in link.things if thing in self.topic]
        things = things or [t for t in link.things if self.topic.intersection(self._world.ancestors(t))]
        return replace(link, things=things, guessed=True) if things else link
