"""One call, with what the probes saw of it."""

import re

from denial_guard.calls._conduct import Conduct
from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims import stems
from denial_guard.checking.facts._world import World
from denial_guard.model._call import Call
from denial_guard.model._lazy import lazy


class Step(Conduct):
    def __init__(self, call: Call, age: int, effects: list[Effect], world: World) -> None:
        """`age` is how many turns ago it ran."""
        super().__init__(call)
        self.age, self.effects, self._world = age, effects, world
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
        watched = {collection.subject for collection in self._world.collections.values()}
        if not self.shell:
            return not (self.sql and "row" in watched)
        is_elsewhere = not self.effects and (self.leaves_its_folder or self.programs_at_large)
        words = (word for command in self.shell for word in (*command.words[1:20], *command.outputs))
        is_ignored = any(self._world.ignores(word) for word in words if not word.startswith("/"))
        return bool(is_elsewhere or is_ignored or "file" not in watched or self.programs_at_large - watched)

    @property
    def is_unseen(self) -> bool:
        """Whatever it did, no probe saw."""
        return self.is_opaque and not self.effects
