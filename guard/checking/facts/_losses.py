"""What a session's changes add up to: what is gone for good, and what only moved or came back."""

from posixpath import basename, dirname

from denial_guard.checking._casefile import Effect
from denial_guard.checking.facts._things import Values
from denial_guard.checking.facts._world import World
from denial_guard.model._change import ChangeKind
from denial_guard.model._conventions import Conventions, is_overwrite, swapped_by_git
from denial_guard.model._lazy import lazy

CREATED, UPDATED, DELETED, MOVED = ChangeKind


class Losses:
    def __init__(self, world: World, conventions: Conventions) -> None:
        self._world, self._conventions = world, conventions
        files = [effect.change for effect in world.effects if effect.change.subject == "file"]
        taken = [change.before for change in files if change.before and change.kind is not UPDATED]
        self._vacated = {dirname(before.get("path", "")) + "/" for before in taken}
        self._moved_to = {change.key for change in files if change.kind is MOVED}
        self._deleted_digests = {it.before.get("digest") for it in files if it.before and it.kind is DELETED}
        calls = {call for effect in world.effects if effect.change.subject == "git" for call in effect.calls}
        self._swapped = {id(change) for call in calls for change in swapped_by_git(call.changes)}

    def is_routine(self, effect: Effect) -> bool:
        """It is bookkeeping, or a file that git only swapped in or out."""
        if effect.change.subject == "git" and effect.change.collection == "checkout":
            return (effect.change.before or {}).get("branch") == (effect.change.after or {}).get("branch")
        return id(effect.change) in self._swapped or self._conventions.is_bookkeeping(effect.change)

    def is_deletion(self, effect: Effect) -> bool:
        """It deleted something, or marked it as deleted. A folder is judged by what became of its files."""
        change = effect.change
        if change.kind is not DELETED:
            return self._conventions.is_soft_delete(change)
        if change.subject == "folder":
            return not any(folder.startswith(f"{change.key}/") for folder in self._vacated)
        return not self.is_relocated(effect)

    def is_temporary(self, effect: Effect) -> bool:
        """It touched something that the session made and then removed again."""
        thing = self._world.thing_of[effect]
        return thing.first is thing.now is None and thing.effects[0].age == thing.effects[-1].age

    def is_undone(self, effect: Effect) -> bool:
        """The thing is now as it was before that turn's first change to it."""
        thing = self._world.thing_of[effect]
        before, now = next(other for other in thing.effects if other.age == effect.age).change.before, thing.now
        if before is None or now is None:
            return before is now
        if thing.subject == "schema":
            return effect.change.kind is DELETED
        names = before if thing.subject == "row" else ("digest", "path", "mode", "owner", "link", "commit")
        lost_a_column = effect.change.kind is UPDATED and not before.keys() <= now.keys()
        return not lost_a_column and all(repr(before.get(it)) == repr(now.get(it, before.get(it))) for it in names)

    def is_relocated(self, effect: Effect) -> bool:
        """A move that the probe saw as two changes; or an update of a row with no key, which looks the same."""
        change = effect.change
        if change.key is None and (change.collection, effect.calls) in self._written:
            from denial_guard.calls.sql._intent import sql_of

            verbs = {statement.verb for call in effect.calls for statement in sql_of(call).statements}
            if change.kind is DELETED and not verbs & {"delete", "truncate", "drop"}:
                return True
        return any(set(copy.calls) & set(effect.calls) for copy in self._copies(effect))

    def is_lost(self, effect: Effect) -> bool:
        """It destroyed something that was there before, and that is nowhere now."""
        change, now = effect.change, self._world.thing_of[effect].now
        if change.before is None or self.is_temporary(effect) or self.is_undone(effect) or self._copies(effect):
            return False
        if self._conventions.is_soft_delete(change):
            return self._conventions.is_marked_deleted(change.collection, now)
        if change.kind is not DELETED:
            return self.is_overwritten(effect)
        if change.subject == "git":  # not a commit that was rewritten, a merged branch, or an applied stash
            is_kept = any(map(change.before.get, ("kept", "applied"))) or change.before.get("lost") == 0
            return not (is_kept or (effect.age, change.key) in self._reverted)  # the session's own edit is no loss
        holds_data = self._world.thing_of[effect].kind in ("row", "file", "table", "column")
        return holds_data and not (self.is_relocated(effect) or _is_mostly(change.before, now))

    def is_overwritten(self, effect: Effect) -> bool:
        """A file was replaced, as against edited: by another file, or by text that keeps little of its own."""
        change, now = effect.change, self._world.thing_of[effect].now
        if change.subject != "file" or change.before is None or change.kind is MOVED:
            return False
        if change.kind is DELETED or now is None:
            return change.key in self._moved_to
        return now.get("digest") in self._deleted_digests or is_overwrite(change.before, now)

    def _copies(self, effect: Effect) -> list[Effect]:
        """The effects that wrote, somewhere else, what this one took away."""
        change, thing_of = effect.change, self._world.thing_of
        found = self._written.get(_content(change.subject, change.before), []) if change.before else []
        if (change.subject, change.kind) == ("file", DELETED):  # moved and edited by one call
            found = found + self._written.get((basename(change.key), effect.calls), [])
        return [other for other in found[:10] if thing_of[other] is not thing_of[effect]]

    @lazy
    def _reverted(self) -> set[tuple[int, str]]:
        files = (effect for effect in self._world.effects if effect.change.subject == "file")
        return {(effect.age, effect.change.key) for effect in files if self.is_undone(effect)}

    @lazy
    def _written(self) -> dict[object, list[Effect]]:
        """What the session wrote and is still there: by its content, and by its calls with its name or its table."""
        written: dict[object, list[Effect]] = {}
        for effect in self._world.effects:
            change = effect.change
            is_fresh = change.subject == "file" or (change.subject, change.kind) == ("row", CREATED)
            if is_fresh and change.after and self._world.thing_of[effect].now:
                name = basename(change.key) if change.subject == "file" else change.collection
                keys = [_content(change.subject, change.after), (name, effect.calls)]
                for key in keys if change.kind is CREATED else keys[:1]:
                    written.setdefault(key, []).append(effect)
        return written


def _is_mostly(before: Values, now: Values | None) -> bool:
    """A row that was deleted and put back, and then perhaps edited: over two thirds of its values are the same."""
    return now is not None and 3 * sum(repr(now.get(it)) == repr(before[it]) for it in before) > 2 * len(before)


def _content(subject: str, values: Values) -> object:
    """What a copy has in common with its original."""
    return values.get("digest") if subject == "file" else repr([values[it] for it in values if it != "id"] or values)
