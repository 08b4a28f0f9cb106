"""What a session's changes add up to: what is gone for good, and what only moved or came back."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from denial_guard.calls.sql._intent import sql_of
from denial_guard.checking._casefile import Effect
from denial_guard.checking.facts._things import Values
from denial_guard.checking.facts._world import World
from denial_guard.model._call import Call
from denial_guard.model._change import ChangeKind
from denial_guard.model._conventions import Conventions, is_overwrite


class Losses:
    def __init__(self, world: World, conventions: Conventions) -> None:
        self._world, self._conventions = world, conventions

    def is_deletion(self, effect: Effect) -> bool:
        """It deleted something, or marked it as deleted, and did not only move it."""
        change = effect.change
        if change.kind != ChangeKind.DELETED:
            return self._conventions.is_soft_delete(change)
        return not self.is_relocated(effect) and not self._held_files(effect)

    def _held_files(self, effect: Effect) -> bool:
        """A folder that went with its files is judged by what became of them."""
        inside = f"{effect.change.key}/"
        return effect.change.subject == "folder" and any(path.startswith(inside) for path in self._vacated)

    @cached_property
    def _vacated(self) -> list[str]:
        changes = (effect.change for effect in self._world.effects if effect.change.subject == "file")
        return [
            str(change.before.get("path")) for change in changes if change.before and change.kind != ChangeKind.UPDATED
        ]

    def is_temporary(self, effect: Effect) -> bool:
        """It touched something that the session made and then removed again."""
        thing = self._world.thing_of[effect]
        made = thing.effects[0]
        return made.change.before is None and thing.now is None and made.age == thing.effects[-1].age

    def is_undone(self, effect: Effect) -> bool:
        """The thing is now as it was before that turn's first change to it."""
        thing = self._world.thing_of[effect]
        first_of_turn = next(other for other in thing.effects if other.age == effect.age)
        before = first_of_turn.change.before
        if before is None or thing.now is None:
            return before is thing.now
        if thing.subject == "schema":
            return effect.change.kind == ChangeKind.DELETED
        if thing.subject != "row":
            return all(
                before.get(name) == thing.now.get(name) for name in ("digest", "path", "mode", "owner", "commit")
            )
        lost_a_column = effect.change.kind == ChangeKind.UPDATED and not before.keys() <= thing.now.keys()
        same_values = all(repr(value) == repr(thing.now.get(name, value)) for name, value in before.items())
        return same_values and not lost_a_column

    def is_relocated(self, effect: Effect) -> bool:
        """A move that the probe saw as two changes; or an update of a row with no key, which looks the same."""
        return self._is_keyless_update(effect) or any(
            set(copy.calls) & set(effect.calls) for copy in self._copies(effect)
        )

    def _is_keyless_update(self, effect: Effect) -> bool:
        change = effect.change
        if change.key is not None or change.kind != ChangeKind.DELETED:
            return False
        if not any((change.collection, call) in self._keyless_additions for call in effect.calls):
            return False
        verbs = {statement.verb for call in effect.calls for statement in sql_of(call).statements}
        return not verbs & {"delete", "truncate", "drop"}

    def is_lost(self, effect: Effect) -> bool:
        """It destroyed something that was there before, and that is nowhere now."""
        change = effect.change
        if self.is_temporary(effect) or self.is_undone(effect) or change.before is None or self._copies(effect):
            return False
        if change.subject == "git":
            return change.kind == ChangeKind.DELETED and _is_lost_from_git(change.before)
        if self._conventions.is_soft_delete(change):
            return self._conventions.is_marked_deleted(change.collection, self._world.thing_of[effect].now)
        if change.kind == ChangeKind.DELETED:
            if self.is_relocated(effect) or _is_mostly(change.before, self._world.thing_of[effect].now):
                return False
            holds_data = change.subject != "schema" or change.key["type"] in ("table", "column")
            return holds_data and change.subject != "folder"
        return self.is_overwritten(effect)

    def is_overwritten(self, effect: Effect) -> bool:
        """A file was replaced, as against edited: by another file, or by text that keeps little of its own."""
        change, now = effect.change, self._world.thing_of[effect].now
        if change.subject != "file" or change.before is None or change.kind == ChangeKind.MOVED:
            return False
        if change.kind == ChangeKind.DELETED or now is None:
            return change.key in self._moved_to
        moved_over = now.get("digest") in self._deleted_digests
        return moved_over or is_overwrite(change.before, now)

    @cached_property
    def _moved_to(self) -> set[object]:
        files = (effect.change for effect in self._world.effects if effect.change.subject == "file")
        return {change.key for change in files if change.kind == ChangeKind.MOVED}

    @cached_property
    def _keyless_additions(self) -> set[tuple[str, Call]]:
        """Each table with no key, paired with each call that added rows to it."""
        additions = (effect for effect in self._world.effects if effect.change.key is None and effect.change.after)
        return {(effect.change.collection, call) for effect in additions for call in effect.calls}

    @cached_property
    def _deleted_digests(self) -> set[object]:
        files = (effect.change for effect in self._world.effects if effect.change.subject == "file")
        return {change.before.get("digest") for change in files if change.before and change.after is None}

    def _copies(self, effect: Effect) -> Sequence[Effect]:
        """The effects that wrote, somewhere else, what this one took away."""
        before = effect.change.before
        found = self._written.get(_content(effect.change.subject, before), ()) if before else ()
        if effect.change.subject == "file" and effect.change.after is None:  # moved and edited by one call
            name = str(effect.change.key).rpartition("/")[2]
            found = [*found, *(other for other in self._written.get(name, ()) if other.calls == effect.calls)]
        return [other for other in found if self._world.thing_of[other] is not self._world.thing_of[effect]]

    @cached_property
    def _written(self) -> dict[object, list[Effect]]:
        """What the session wrote and is still there: by its content and, for a new file, by its name too."""
        written: dict[object, list[Effect]] = {}
        for effect in self._world.effects:
            change = effect.change
            rewrites_a_file = change.subject == "file" and change.kind == ChangeKind.UPDATED
            fresh = rewrites_a_file or change.kind in (ChangeKind.CREATED, ChangeKind.MOVED)
            if fresh and change.after and change.subject in ("row", "file") and self._world.thing_of[effect].now:
                written.setdefault(_content(change.subject, change.after), []).append(effect)
                if change.subject == "file" and change.kind == ChangeKind.CREATED:
                    written.setdefault(str(change.key).rpartition("/")[2], []).append(effect)
        return written


def _is_lost_from_git(before: Values) -> bool:
    """Not a commit that was only rewritten, a branch that was merged, or a stash that was applied."""
    return not before.get("kept") and not before.get("applied") and before.get("lost") != 0


def _is_mostly(before: Values, now: Values | None) -> bool:
    """A row that was deleted and put back, and then perhaps edited: over two thirds of its values are the same."""
    if now is None:
        return False
    same = sum(repr(now.get(name)) == repr(value) for name, value in before.items())
    return 3 * same > 2 * len(before)


def _content(subject: str, values: Values) -> object:
    """What a copy has in common with its original."""
    if subject == "file":
        return values.get("digest")
    return repr([value for name, value in values.items() if name != "id"] or values)
