"""Ties changes in a repository to a call, by the git commands in it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from denial_guard.model._call import Call
from denial_guard.model._change import Change, ChangeKind
from denial_guard.recording.attribution._programs import COMPUTED, programs
from denial_guard.recording.attribution._tie import Tie, best

_MOVE_HEAD = "commit merge pull rebase reset revert cherry-pick am"
_SWITCH = "checkout switch"
#: The commands that can make each sort of change.
_CAUSES = {
    ("commits", ChangeKind.CREATED): _MOVE_HEAD,
    ("commits", ChangeKind.DELETED): f"commit rebase reset branch tag update-ref {_SWITCH}",
    ("branches", ChangeKind.CREATED): f"branch worktree {_SWITCH}",
    ("branches", ChangeKind.UPDATED): f"{_MOVE_HEAD} branch update-ref",
    ("branches", None): "branch update-ref",
    ("tags", None): "tag update-ref",
    ("remote branches", None): "push fetch pull",
    ("stashes", None): "stash",
    ("uncommitted work", None): f"reset restore clean stash {_SWITCH}",
    ("checkout", None): f"{_MOVE_HEAD} {_SWITCH} stash",
}
#: `git clean`, unless it is a dry run.
CLEANS = r"clean(?!.* (?:-[a-z]*n|--dry-run))"
_NAMING = ("branch", "tag", "update-ref")
_FORCING = {"-d", "-D", "--delete", "-f", "--force"}
#: The forms that throw away work in any file, and those that do so only in tracked files.
_DISCARDS = re.compile(rf"{CLEANS}|stash (?:drop|clear)|(?:reset|checkout|switch).* (?:--hard|--force|-[a-z]*f)\b")
_DISCARDS_TRACKED = re.compile(r"restore|checkout(?!.* -[a-z]*[bB]\b)|.* (?:--merge|--discard-changes)\b")
_OPTIONS_WITH_A_VALUE = ("-C", "-c", "--git-dir", "--work-tree")


class GitCommands:
    def __init__(self, call: Call) -> None:
        self._commands = list(git_commands(call))

    def tie(self, change: Change) -> Tie:
        causes = _CAUSES.get((change.collection, change.kind)) or _CAUSES.get((change.collection, None), "")
        return best(_tie(command, words, change) for command, *words in self._commands if command in causes.split())


def _tie(command: str, words: list[str], change: Change) -> Tie:
    if command in _NAMING:
        return _tie_by_name(words, change)
    if command == "stash" and words[:1] in (["list"], ["show"]):
        return Tie.NONE
    if change.collection == "uncommitted work" and not _discards(" ".join([command, *words]), change):
        return Tie.NONE
    values = change.after or {}
    if change.collection == "remote branches" and values.get("by"):
        return Tie.EXACT if (values["by"] == "push") == (command == "push") else Tie.NONE
    subject = values.get("subject")
    is_named = change.key in words or (subject and any(subject in word for word in words))
    return Tie.EXACT if is_named else Tie.LOOSE


def _tie_by_name(words: list[str], change: Change) -> Tie:
    """For the commands that alter only the refs that they name."""
    if change.key in (re.sub(r"^refs/(?:heads|tags)/", "", word) for word in words):
        return Tie.EXACT
    is_unnamed = change.collection == "commits" or any(map(COMPUTED.search, words))
    return Tie.LOOSE if is_unnamed and _FORCING.intersection(words) else Tie.NONE


def _discards(line: str, change: Change) -> bool:
    return bool(_DISCARDS.match(line) or ((change.before or {}).get("tracked", True) and _DISCARDS_TRACKED.match(line)))


def git_commands(call: Call) -> Iterator[list[str]]:
    """The words of each, from the subcommand on."""
    for command in programs(call):
        if command.program == "git":
            words = command.words[1:]
            while words and words[0].startswith("-"):
                words = words[2 if words[0] in _OPTIONS_WITH_A_VALUE else 1 :]
            if words:
                yield words
