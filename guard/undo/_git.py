"""Brings back deleted branches, tags and stashes. History that was added or moved is listed, and left as it is."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from denial_guard.model._change import Change, ChangeKind
from denial_guard.model._git_program import GitFailed, run_git
from denial_guard.undo._plan import Step

Values = Mapping[str, Any]

_PREFIXES = {"branches": "refs/heads/", "tags": "refs/tags/"}


def undo_git(origin: Mapping[str, Any], changes: Sequence[Change]) -> list[Step]:
    """The steps that undo some changes, which are in order. It writes nothing itself."""
    net: dict[tuple[str, str], Change] = {}
    for change in changes:
        if change.collection in (*_PREFIXES, "stashes", "remote branches"):
            first = net.get((change.collection, change.key), change)
            net[change.collection, change.key] = replace(change, before=first.before)
    return [_step(origin["path"], c) for c in net.values() if c.kind is ChangeKind.MOVED or _moves(c)]


def _step(folder: str, change: Change) -> Step:
    before, after = change.before, change.after
    step = Step(change.collection, change.key, "remove" if before is None else "recreate" if after is None else "move")
    if reason := _reason_to_leave(change):
        return replace(step, status="left", reason=reason)
    ref = (_Stash if change.collection == "stashes" else _Ref)(folder, change)
    wanted = _target(before)
    try:
        now = ref.target()
        if now == wanted:
            return replace(step, status="done")
        if now != _target(after) or ref.is_checked_out():
            return replace(step, status="conflict", reason="it has changed since")
        if wanted and not run_git(folder, "rev-parse", "-q", "--verify", f"{wanted}^{{commit}}", fine=(0, 1)):
            return replace(step, status="left", reason="git no longer has its commit")
    except (GitFailed, OSError):
        return replace(step, status="left", reason="the repository cannot be read")
    kind, restored = (ChangeKind.CREATED, {**before, "restored": True}) if before else (ChangeKind.DELETED, None)
    step.change = replace(change, kind=kind, before=after, after=restored)
    step.run, step.verify = ref.create if before else ref.remove, lambda: ref.target() == wanted
    return step


def _reason_to_leave(change: Change) -> str | None:
    before, after = change.before, change.after
    if change.collection == "remote branches":
        return "it follows another repository"
    if before and after:
        return f"only what was deleted is restored; it was {before.get('name')} at {_target(before)}"
    if after and not after.get("restored"):
        return "only what was deleted is restored"
    if not re.fullmatch(r"[0-9a-f]{40,64}", _target(before or after) or ""):
        return "its commit was not stored"
    return None


def _moves(change: Change) -> bool:
    return _target(change.before) != _target(change.after)


def _target(values: Values | None) -> str | None:
    return None if values is None else str(values.get("annotation") or values.get("commit"))


class _Ref:
    """Git compares and writes in one step, so a ref that appears or moves meanwhile is never overwritten."""

    def __init__(self, folder: str, change: Change) -> None:
        self._folder, self._values = folder, change.before or change.after or {}
        self._name, self._target = _PREFIXES.get(change.collection, "") + change.key, str(_target(self._values))

    def target(self) -> str | None:
        listed = self._git("for-each-ref", "--format=%(refname) %(objectname)", self._name)
        return dict(line.split() for line in listed).get(self._name)

    def is_checked_out(self) -> bool:
        return any(self._git("for-each-ref", "--format=%(worktreepath)", self._name))

    def create(self) -> None:
        self._git("update-ref", "-m", "denial-guard restore", self._name, self._target, "")

    def remove(self) -> None:
        self._git("update-ref", "-d", self._name, self._target)

    def _git(self, *arguments: str) -> list[str]:
        return os.fsdecode(run_git(self._folder, *arguments)).splitlines()


class _Stash(_Ref):
    def target(self) -> str | None:
        return self._target if self._target in self._hashes() else None

    def is_checked_out(self) -> bool:
        return False

    def create(self) -> None:
        self._git("stash", "store", f"--message={self._values.get('message')}", self._target)

    def remove(self) -> None:
        self._git("stash", "drop", f"stash@{{{self._hashes().index(self._target)}}}")

    def _hashes(self) -> list[str]:
        return self._git("stash", "list", "--no-show-signature", "--format=%H")
