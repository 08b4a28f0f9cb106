"""Ties changes in a repository to a call, by the git commands in it."""

from __future__ import annotations

from collections.abc import Iterator

from denial_guard.calls._shell import command_lines, commands
from denial_guard.model._call import Call
from denial_guard.model._change import Change, ChangeKind
from denial_guard.recording.attribution._tie import Tie, best

_MOVE_HEAD = "commit merge pull rebase reset revert cherry-pick am"
_SWITCH = "checkout switch"
#: The commands that can make each sort of change.
_CAUSES = {
    ("commits", ChangeKind.CREATED): _MOVE_HEAD,
    ("commits", ChangeKind.DELETED): f"commit rebase reset branch tag {_SWITCH}",
    ("branches", ChangeKind.CREATED): f"branch worktree {_SWITCH}",
    ("branches", ChangeKind.UPDATED): _MOVE_HEAD,
    ("branches", None): "branch",
    ("tags", None): "tag",
    ("remote branches", None): "push fetch pull",
    ("stashes", None): "stash",
    ("uncommitted work", None): f"reset restore clean {_SWITCH}",
    ("checkout", None): f"{_MOVE_HEAD} {_SWITCH} stash",
}
_OPTIONS_WITH_A_VALUE = ("-C", "-c", "--git-dir", "--work-tree")


class GitCommands:
    def __init__(self, call: Call) -> None:
        self._commands = list(git_commands(call))

    def tie(self, change: Change) -> Tie:
        causes = _CAUSES.get((change.collection, change.kind)) or _CAUSES.get((change.collection, None), "")
        return best(_tie(command, words, change) for command, *words in self._commands if command in causes.split())


def _tie(command: str, words: list[str], change: Change) -> Tie:
    if command in ("branch", "tag") and change.collection != "commits":  # they alter only what they name
        return Tie.EXACT if change.key in words else Tie.NONE
    if command in ("branch", "tag") and not {"-d", "-D", "--delete", "-f", "--force"}.intersection(words):
        return Tie.NONE
    if command == "stash" and words[:1] in (["list"], ["show"]):
        return Tie.NONE
    values = change.after or {}
    if change.collection == "remote branches" and values.get("by"):
        return Tie.EXACT if (values["by"] == "push") == (command == "push") else Tie.NONE
    subject = values.get("subject")
    is_named = change.key in words or (subject and any(subject in word for word in words))
    return Tie.EXACT if is_named else Tie.LOOSE


def git_commands(call: Call) -> Iterator[list[str]]:
    """The words of each, from the subcommand on."""
    for command in (command for line in command_lines(call) for command in commands(line)):
        if command.program == "git":
            words = command.words[1:]
            while words and words[0].startswith("-"):
                words = words[2 if words[0] in _OPTIONS_WITH_A_VALUE else 1 :]
            if words:
                yield words
