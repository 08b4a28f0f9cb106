"""What a noun phrase turned out to refer to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from denial_guard.checking._casefile import Place
from denial_guard.checking.claims._claim import Term
from denial_guard.checking.rules._things import Thing


@dataclass(frozen=True, slots=True)
class Link:
    things: Sequence[Thing] = ()
    #: The collections that it is about, even if none of their members fits.
    places: Sequence[Place] = ()
    #: What is counted when it is counted: "row", "file", "folder", or a type of schema object.
    unit: str = ""
    #: It names no collection: "anything", "data", "rows", "files". `things` then holds only the changed ones.
    general: bool = False
    #: It names the table or folder itself, and not only what is in it.
    container: bool = False
    #: Values in the data, or a path, picked its things out.
    named: bool = False
    columns: frozenset[str] = frozenset()
    #: It is some text inside its files, or some aspect of its rows, that these terms describe.
    inner: tuple[Term, ...] = ()
    #: It has words that narrow it in some way that the data does not show.
    loose: bool = False
    #: It has words that the data does not show, but that seem only to describe it: "performance reviews".
    adorned: bool = False
    #: A path or schema object that is nowhere to be found, though it was looked for everywhere.
    missing: str = ""
    #: It is a path that no probe looks at.
    unseen: bool = False

    @property
    def found(self) -> bool:
        return bool(self.things or self.places)

    @property
    def certain(self) -> bool:
        return self.found and not self.loose and not self.inner and not self.unseen

    @property
    def is_schema(self) -> bool:
        return self.unit not in ("row", "file", "folder", "")

    @property
    def members(self) -> list[Thing]:
        """Its things, without the table or folder that holds them."""
        return [
            thing for thing in self.things if thing.kind == self.unit or (not self.unit and thing.subject != "schema")
        ]


def link_to(things: Sequence[Thing]) -> Link:
    places = list(dict.fromkeys(thing.place for thing in things))
    units = {thing.kind for thing in things} - {"folder"}
    return Link(things, places, units.pop() if len(units) == 1 else "", named=True) if things else Link()
