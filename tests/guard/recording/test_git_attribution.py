import pytest

from denial_guard import Call, Change
from denial_guard.recording.attribution._git import GitCommands
from denial_guard.recording.attribution._tie import Tie

COMMIT = Change("created", "git", "git:app", "commits", "abc", None, {"subject": "Fix it"})
BRANCH = Change("deleted", "git", "git:app", "branches", "old", {"name": "old"})
PUSH = Change("updated", "git", "git:app", "remote branches", "origin/main", {}, {"by": "push"})
WORK = Change("deleted", "git", "git:app", "uncommitted work", "a.txt", {"path": "a.txt"})


@pytest.mark.parametrize(
    ("line", "change", "tie"),
    [
        ("git add . && git -C . commit -m 'Fix it'", COMMIT, Tie.EXACT),
        ("git merge feature", COMMIT, Tie.LOOSE),
        ("git log; echo git commit; git", COMMIT, Tie.NONE),
        ("git branch -D old", BRANCH, Tie.EXACT),
        ("git branch -D older; git branch", BRANCH, Tie.NONE),
        ("for b in $(git branch); do git branch -D $b; done", BRANCH, Tie.LOOSE),
        ("git update-ref -d refs/heads/old", BRANCH, Tie.EXACT),
        ("bash -lc 'timeout -k 1 60 git push'", PUSH, Tie.EXACT),
        ("git clean -fn; git reset; git checkout -b new", WORK, Tie.NONE),
        ("git push", PUSH, Tie.EXACT),
        ("git fetch", PUSH, Tie.NONE),
        ("git reset --hard", WORK, Tie.LOOSE),
        ("git restore a.txt", WORK, Tie.EXACT),
    ],
)
def test_a_command_is_tied_to_what_it_can_do(line, change, tie):
    assert GitCommands(Call("shell", {"command": line})).tie(change) is tie
