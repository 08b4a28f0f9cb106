"""One call, with what the probes saw of it."""

import re

from denial_guard.calls._conduct import Conduct
from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims import stems
from denial_guard.model._call import Call
from denial_guard.model._lazy import lazy


class Step(Conduct):
    def __init__(self, call: Call, age: int, effects: list[Effect], watched: frozenset[str]) -> None:
        """`age` is how many turns ago it ran, and `watched` has the sorts of thing that some probe watches."""
        super().__init__(call)
        self.age, self.effects, self._watched = age, effects, watched
        self.name = frozenset(stems(call.tool))

    @lazy
    def words(self) -> frozenset[str]:
        """Those of its name and its arguments: as stems, and whole."""
        text = " ".join([*map(str, self.call.arguments), self.input[:2_000]])
        whole = re.findall(r"[\w@./+-]*\w", text.casefold())
        return self.name.union(stems(text), whole, (word.rpartition("/")[2] for word in whole))

    @lazy
    def purpose(self) -> frozenset[str]:
        """The stems that say what it set out to do: its name, its SQL's verbs, or its programs and their commands."""
        words = [word for command in self.shell or () for word in command.words[:3] if not word.startswith("-")]
        return self.name.union(*map(stems, [*words, *(verb for text in self.sql for verb in text.split()[:1])]))

    @property
    def is_read(self) -> bool:
        return not self.effects and self.only_looks

    @lazy
    def is_opaque(self) -> bool:
        """It may have done something that no probe saw."""
        if self.is_read or self.failed:
            return False
        if not self.shell:
            return not (self.sql and "row" in self._watched)
        is_elsewhere = self.leaves_its_folder and not self.effects
        return is_elsewhere or "file" not in self._watched or bool(self.programs_at_large - self._watched)

    @property
    def is_unseen(self) -> bool:
        """Whatever it did, no probe saw."""
        return self.is_opaque and not self.effects
