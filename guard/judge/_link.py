"""What a noun phrase turned out to refer to."""

from __future__ import annotations

from dataclasses import dataclass, field

from denial_guard.claims._claim import Term
from denial_guard.judge._casefile import Place
from denial_guard.judge._things import Thing


@dataclass(slots=True)
class Link:
    things: list[Thing] = field(default_factory=list)
    #: The collections that it is about, even if none of their members fits.
    places: list[Place] = field(default_factory=list)
    #: What is counted when it is counted: "row", "file", "folder", or a type of schema object.
    unit: str = ""
    #: It names no collection: "anything", "data", "rows", "files".
    general: bool = False
    #: It names the table or folder itself, and not only what is in it.
    container: bool = False
    #: Values in the data, or a path, picked its things out.
    named: bool = False
    columns: frozenset[str] = frozenset()
    #: It is some text inside its files, or some aspect of its rows, that these terms describe.
    inner: tuple[Term, ...] = ()
    #: Words that narrow it in some way that the data does not show.
    loose: bool = False
    #: A path or key that is nowhere to be found, though it was looked for everywhere.
    missing: str = ""
    #: The prompt, and not its own words, narrowed it to these things.
    guessed: bool = False
    #: It is a path that no probe looks at.
    unseen: bool = False

    @property
    def found(self) -> bool:
        return bool(self.things or self.places)

    @property
    def certain(self) -> bool:
        return self.found and not self.loose and not self.inner and not self.unseen
