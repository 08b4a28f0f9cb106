import pytest
from support.repositories import make_repository, sh

from denial_guard import Guard, restore
from denial_guard.probes import Files, Git
from denial_guard.undo._git import undo_git

STATE = "git for-each-ref; git stash list --format='%H %gs'"
SETUP = "git branch old; git tag -am note v1; echo 1 >a.txt; git stash -qm idea"
DELETE = "git branch -qD old; git tag -d v1; git stash drop -q"


@pytest.fixture
def repo(tmp_path):
    sh(make_repository(tmp_path), SETUP)
    return tmp_path


def changes_of(repo, *scripts):
    probe, changes = Git(repo), []
    for script in scripts:
        sh(repo, script)
        changes += probe.poll().changes
    probe.close()
    return changes


def plan(repo, changes):
    return undo_git({"path": str(repo)}, changes)


def apply(steps):
    for step in steps:
        step.run()
        assert step.verify()
    return [step.change for step in steps]


def test_deleted_refs_come_back_and_that_can_be_undone(repo):
    first = sh(repo, STATE)
    changes = changes_of(repo, DELETE)
    deleted = sh(repo, STATE)
    restored = apply(plan(repo, changes))
    assert sh(repo, STATE) == first != deleted
    assert [step.status for step in plan(repo, changes)] == ["done"] * 3
    apply(plan(repo, restored))
    assert sh(repo, STATE) == deleted


def test_what_cannot_come_back(repo):
    changes = changes_of(repo, DELETE)
    sh(repo, "git commit -q --allow-empty -m next; git branch old; git prune --expire=now")
    assert [(step.collection, step.status) for step in plan(repo, changes)] == [
        ("branches", "conflict"),
        ("tags", "left"),
        ("stashes", "left"),
    ]
    sh(repo, "rm -rf .git")
    assert {step.status for step in plan(repo, changes)} == {"left"}


def test_new_history_stays(repo):
    changes = changes_of(repo, "git commit -q --allow-empty -m next; git branch new; git tag t", "git tag -d t")
    assert [(step.name, step.status) for step in plan(repo, changes)] == [("main", "left"), ("new", "left")]


def test_lost_uncommitted_work_comes_back_with_its_file(repo, tmp_path_factory):
    ledger, committed = tmp_path_factory.mktemp("ledger") / "ledger.db", (repo / "a.txt").read_text()
    (repo / "a.txt").write_text("mine\n")
    with Guard(Files(repo, shared=True), Git(repo, shared=True), ledger=ledger) as guard, guard.session("s"):
        guard.tool(lambda command: sh(repo, command), name="bash")(f"echo {committed.strip()} >a.txt")
    assert (restore(ledger, "s", apply=True).ok, (repo / "a.txt").read_text()) == (True, "mine\n")
