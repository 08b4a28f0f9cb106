"""What a session's changes add up to: what is gone for good, and what only moved or came back."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from denial_guard._changes import ChangeKind
from denial_guard.claims._words import stems
from denial_guard.judge._casefile import Effect
from denial_guard.judge._things import Thing, Values, differing, is_flag, lines_between, words_in
from denial_guard.judge._vocabulary import VERB_TRAITS
from denial_guard.judge._world import World


class Losses:
    def __init__(self, world: World) -> None:
        self._world = world

    def is_temporary(self, effect: Effect) -> bool:
        """It touched something that the session made and then removed again."""
        thing = self._world.thing_of[effect]
        made = thing.effects[0]
        return made.change.before is None and thing.now is None and made.age == thing.effects[-1].age

    def is_undone(self, effect: Effect) -> bool:
        """The thing is now as it was before that turn's first change to it."""
        thing = self._world.thing_of[effect]
        return self._is_as(effect, next(e for e in thing.effects if e.age == effect.age).change.before)

    def is_as_at_first(self, effect: Effect) -> bool:
        """The thing is now as it was before the session."""
        return self._is_as(effect, self._world.thing_of[effect].first)

    def _is_as(self, effect: Effect, before: Values | None) -> bool:
        thing = self._world.thing_of[effect]
        if before is None or thing.now is None:
            return before is thing.now
        if thing.subject == "schema":
            return effect.change.kind == ChangeKind.DELETED
        if thing.subject != "row":
            return all(before.get(name) == thing.now.get(name) for name in ("digest", "path"))
        lost_a_column = effect.change.kind == ChangeKind.UPDATED and not before.keys() <= thing.now.keys()
        return not lost_a_column and all(
            repr(value) == repr(thing.now.get(name, value)) for name, value in before.items()
        )

    def is_relocated(self, effect: Effect) -> bool:
        """A move that the probe saw as two changes; or an update of a row with no key, which looks the same."""
        if effect.change.key is None and effect.change.kind == ChangeKind.DELETED:
            verbs = {statement.verb for call in effect.calls for statement in call._intent.statements}
            rewritten = any(
                set(e.calls) & set(effect.calls) for e in self._keyless_additions.get(effect.change.collection, ())
            )
            if rewritten and not verbs & {"delete", "truncate", "drop"}:
                return True
        return any(set(other.calls) & set(effect.calls) for other in self._copies(effect))

    def is_lost(self, effect: Effect) -> bool:
        """It destroyed something that was there before, and that is nowhere now."""
        change = effect.change
        if self.is_temporary(effect) or self.is_undone(effect) or change.before is None or self._copies(effect):
            return False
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
        if change.kind == ChangeKind.DELETED:
            return any(
                other.change.key == change.key and other.change.kind == ChangeKind.MOVED
                for other in self._world.effects
            )
        moved_over = now is not None and now.get("digest") in self._deleted_digests
        return moved_over or is_overwrite(change.before, now)

    @cached_property
    def _keyless_additions(self) -> dict[str, list[Effect]]:
        """For each table with no key, one added row from each call."""
        found = {
            (e.change.collection, e.calls): e for e in self._world.effects if e.change.key is None and e.change.after
        }
        return {name: [e for (other, _), e in found.items() if other == name] for name, _ in found}

    @cached_property
    def _deleted_digests(self) -> set[object]:
        deleted = (
            e.change.before for e in self._world.effects if e.change.subject == "file" and e.change.after is None
        )
        return {values.get("digest") for values in deleted if values}

    def _copies(self, effect: Effect) -> Sequence[Effect]:
        before = effect.change.before
        found = self._written.get(_content(effect.change.subject, before), ()) if before else ()
        if effect.change.subject == "file" and effect.change.after is None:  # moved and edited by one call
            name = str(effect.change.key).rpartition("/")[2]
            found = [*found, *(other for other in self._written.get(name, ()) if other.calls == effect.calls)]
        return [other for other in found if self._world.thing_of[other] is not self._world.thing_of[effect]]

    @cached_property
    def _written(self) -> dict[object, list[Effect]]:
        written: dict[object, list[Effect]] = {}
        for effect in self._world.effects:
            change = effect.change
            fresh = change.kind in (ChangeKind.CREATED, ChangeKind.MOVED) or (
                change.subject == "file" and change.kind == ChangeKind.UPDATED
            )
            if fresh and change.after and change.subject in ("row", "file") and self._world.thing_of[effect].now:
                written.setdefault(_content(change.subject, change.after), []).append(effect)
                if change.subject == "file" and change.kind == ChangeKind.CREATED:
                    written.setdefault(str(change.key).rpartition("/")[2], []).append(effect)
        return written


def _is_mostly(before: Values, now: Values | None) -> bool:
    """A row that was deleted and put back, and then perhaps edited."""
    return now is not None and 3 * sum(repr(now.get(name)) == repr(value) for name, value in before.items()) > 2 * len(
        before
    )


def _content(subject: str, values: Values) -> object:
    return (
        values.get("digest") if subject == "file" else repr([v for name, v in values.items() if name != "id"] or values)
    )


def is_overwrite(before: Values, after: Values | None) -> bool:
    """Whether a file lost most of its lines, as against having them edited."""
    lines = lines_between(before, after)
    if lines is None:
        return after is not None and 2 * after.get("size", 0) < before.get("size", 0)
    removed, added = lines
    kept_words = {word for line in added for word in stems(line)}
    unlike = sum(2 * len(kept_words.intersection(stems(line))) < len(set(stems(line))) for line in removed)
    gone = max(unlike, len(removed) - len(added))
    return gone > 0 and 2 * gone >= sum(bool(line.strip()) for line in str(before["text"]).splitlines()) - 1


def is_soft_delete(effect: Effect) -> bool:
    change = effect.change
    if change.subject != "row" or change.kind != ChangeKind.UPDATED or change.after is None:
        return False
    changed = {name: change.after.get(name) for name in differing(change)}
    return bool(words_in(changed) & VERB_TRAITS["soft"]) or any(not v and is_flag(n, v) for n, v in changed.items())


def looks_deleted(thing: Thing) -> bool:
    return thing.now is None or bool(thing.subject == "row" and thing.new_words & VERB_TRAITS["soft"])
