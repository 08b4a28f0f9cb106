"""Files and refs, restored together."""

import shutil

import pytest
from support.repositories import make_repository, sh

from denial_guard import Guard, restore
from denial_guard.probes import Files, Git


@pytest.fixture
def repo(tmp_path):
    (folder := tmp_path / "repo").mkdir()
    sh(
        make_repository(folder),
        "git branch old; git checkout -qb other; echo 2 >new.txt; git add .; git commit -qm new",
    )
    return folder


def agent(repo, script):
    ledger = repo.parent / "ledger.db"
    with Guard(Files(repo), Git(repo), ledger=ledger, telemetry=False) as guard, guard.session("s"):
        guard.tool(sh)(repo, script)
    return ledger


def test_a_trial_on_a_copy_leaves_the_real_branches_alone(repo, tmp_path):
    ledger = agent(repo, "git branch -qD old; rm new.txt")
    copy = shutil.copytree(repo, tmp_path / "copy")
    assert restore(ledger, "s", files=copy, trust_target=True, apply=True).restored == 1
    assert not sh(repo, "git branch --list old")
    result = restore(ledger, "s", files=repo, apply=True)
    assert (result.restored, "old" in sh(repo, "git branch")) == (2, True)
    assert result.undo(apply=True).restored == 2


def test_files_that_git_swapped_for_another_branchs_are_left(repo):
    result = restore(agent(repo, "git checkout -q old"), "s", apply=True)
    assert [(step.name, step.status) for step in result.steps] == [("new.txt", "left")]
    assert not sh(repo, "git status --porcelain")
