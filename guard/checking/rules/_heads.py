"""Linking the core of a noun phrase, without its owner and prepositional phrases."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from denial_guard.checking._casefile import Place
from denial_guard.checking.claims._claim import Mention, Term
from denial_guard.checking.claims._words import stem, stems
from denial_guard.checking.rules._link import Link, link_to
from denial_guard.checking.rules._matching import best_matches, holds
from denial_guard.checking.rules._naming import Naming
from denial_guard.checking.rules._paths import link_folder, link_path
from denial_guard.checking.rules._texts import lines_with, needles, text_of_file
from denial_guard.checking.rules._things import Thing, is_file_edit, words_in
from denial_guard.checking.rules._vocabulary import GENERIC, KINDS, Glossary
from denial_guard.checking.rules._world import World
from denial_guard.model._change import Change

Terms = Sequence[Term]
_ADJECTIVE_ENDINGS = ("ed", "ing", "ive", "al", "able", "ible", "ous", "ic", "ful", "less", "ly")
_SEARCHED_FILES = 20


class Heads:
    def __init__(self, world: World, glossary: Glossary) -> None:
        self._world = world
        self.naming = Naming(world, glossary)

    def link(self, mention: Mention, as_it_was: bool) -> Link:
        terms = self.naming.unaliased(mention.terms)
        if not terms:
            return Link() if _points_back(mention) else self.naming.everything()
        if path := self._by_path(terms):
            may_be_text = path.missing and "/" not in path.missing and mention.attached  # "`a.js` in index.html"
            return (self.in_text(terms) or path) if may_be_text else path
        kind, rest = self.naming.kind_of(terms)
        typed = self._filtered(kind, rest, as_it_was) if kind.found else Link()
        folder = link_folder(self._world, terms[0].text) if len(terms) == 1 and terms[0].kind != "name" else None
        if typed.found and not typed.loose and not (folder and stem(terms[0].text) in KINDS["document"]):
            return typed
        if folder:
            return folder
        by_name = Link() if stem(terms[-1].text) in KINDS["lines"] else self._by_name(terms, as_it_was)
        if by_name.certain:
            return by_name
        if typed.found and not typed.general:
            return typed
        return self.in_text(terms) or (typed if typed.found else by_name)

    def pool(self, link: Link) -> Sequence[Thing]:
        """The things among which further words may choose."""
        if link.named or link.is_schema:
            return link.things if link.named else link.members
        places = [place for place in self._world.browsable() if place in link.places] if link.general else link.places
        return [thing for place in places for thing in self._world.members(place)]

    def _by_path(self, terms: Terms) -> Link | None:
        for index, term in enumerate(terms):
            path = link_path(self._world, term.text) if term.kind in ("name", "quoted") else None
            if path and (not path.container or "/" in term.text):  # a bare name may be a folder's and much else's
                return replace(path, inner=tuple(t for t in terms[index + 1 :] if stem(t.text) not in GENERIC))
        return None

    def _filtered(self, link: Link, terms: Terms, as_it_was: bool) -> Link:
        """Narrow a kind of thing by the words around its noun."""
        is_new = any(term.text == "new" for term in terms) and not link.columns
        terms = [term for term in terms if term.text not in ("id", "no", "number", "new")]
        created = [thing for thing in link.things if thing.effects and thing.first is None]
        if not terms:
            return replace(link, things=created) if is_new and created else link
        complete = self._search(link.places, terms)
        best, unmatched = best_matches(self._world, self.pool(link), terms, as_it_was=as_it_was)
        telling = [term for term in unmatched if self._is_telling(term, link)]
        link = replace(link, loose=bool(telling), adorned=any(stem(t.text) not in GENERIC for t in unmatched))
        if link.is_schema and telling and telling[0].kind == "name":
            return replace(link, things=(), named=True, loose=False, missing=telling[0].text) if complete else link
        if len(unmatched) == len(terms):
            return link
        columns = frozenset() if _is_named_by(best[0], link.columns, terms) else link.columns
        return replace(link, things=best, named=True, general=False, columns=columns)

    def _is_telling(self, term: Term, link: Link) -> bool:
        """Whether a word that the data does not show could still be picking some things out from the rest."""
        word, world = stem(term.text), self._world
        if word in GENERIC and word not in KINDS["selective"]:
            return False
        if term.kind != "word" or word in KINDS["selective"] or link.general or link.unit != "row":
            return True
        columns = (str(column) for place in link.places for column in world.collections[place].columns)
        if self.naming.collections([term])[0] or any(word in stems(column) for column in columns):
            return False
        return term.text.endswith(_ADJECTIVE_ENDINGS) or term.text.startswith(("un", "non")) or world.has_word(word)

    def _by_name(self, terms: Terms, as_it_was: bool) -> Link:
        """Find things with no noun to say what they are: "Omar", "the drafts", "the logs"."""
        terms = [term for term in terms if stem(term.text) not in KINDS["vacuous"] | KINDS["member"] | KINDS["aspect"]]
        if all(term.kind in ("number", "money") and not term.text.startswith("#") for term in terms):
            return Link()
        world = self._world
        self._search(world.changed_places, terms)
        things = [thing for place in world.browsable() for thing in world.members(place)]
        things += [thing for thing in dict.fromkeys(world.thing_of.values()) if thing.subject == "schema"]
        best, unmatched = best_matches(world, things, terms, as_it_was=as_it_was, relatives=False)
        if len(unmatched) == len(terms):
            return Link()
        by_synonym = not any(holds(best[0].words, term) for term in terms) and not any(thing.effects for thing in best)
        inner = tuple(unmatched) if terms[-1] in unmatched else ()
        return replace(link_to(best), loose=bool(unmatched) or by_synonym, inner=inner)

    def in_text(self, terms: Terms) -> Link | None:
        """Find what is written inside the files that the session edited: "the timeout setting"."""
        wanted = needles(terms)
        if not wanted and stem(terms[-1].text) not in KINDS["lines"]:
            return None
        edits = [effect for effect in self._world.effects if is_file_edit(effect.change)][-_SEARCHED_FILES:]
        files = [self._world.thing_of[edit] for edit in edits if not wanted or _has_or_had(edit.change, wanted)]
        return replace(link_to(list(dict.fromkeys(files))), inner=tuple(terms), named=False) if files else None

    def _search(self, places: Sequence[Place], terms: Terms) -> bool:
        """Look the terms up in collections too large to list. False if some match may still be unknown."""
        texts = [term.text.lstrip("#") for term in terms if term.kind != "word"] or [" ".join(t.text for t in terms)]
        return self._world.search_all(places, texts)


def _points_back(mention: Mention) -> bool:
    """ "It" and "both" stand for something said before; "the others" and "all five" may be anything."""
    if not mention.pronoun or mention.other:
        return False
    return not mention.quantity or (mention.determiner in ("the", "all") and mention.quantity.low <= 2)


def _is_named_by(row: Thing, columns: frozenset[str], terms: Terms) -> bool:
    """In "lot A-17" the column only says by what the row is named."""
    if any(term.kind == "word" for term in terms):
        return False
    values = row.first or row.now or {}
    return any(holds(words_in({name: values.get(name)}), terms[-1]) for name in columns)


def _has_or_had(edit: Change, terms: Terms) -> bool:
    return any(lines_with(text_of_file(values) or "", terms) for values in (edit.before, edit.after))
