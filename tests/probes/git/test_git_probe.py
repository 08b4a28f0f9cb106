import pytest
from support.repositories import make_repository, sh

from denial_guard.model._errors import UsageError
from denial_guard.probes import Git

REMOTE = "git init -q --bare -b main ../remote; git remote add origin ../remote; git push -qu origin main"
FEATURE = (
    "git checkout -qb feature; echo c >c.txt; git rm -q b.txt; git add .; git commit -qm feature; git checkout -q main"
)


@pytest.fixture
def repo(tmp_path):
    return make_repository(tmp_path / "repo")


@pytest.fixture
def watch(repo):
    """Run `setup`, then `script` under a probe, and return its changes by collection and kind."""
    probes = []

    def run(setup, script, folder=repo):
        sh(repo, setup)
        probes.append(Git(folder))
        sh(folder, script)
        found = {}
        for change in probes[-1].poll().changes:
            found.setdefault(f"{change.collection} {change.kind}", []).append(change)
        assert not probes[-1].poll().changes
        return found

    yield run
    for probe in probes:
        probe.close()


def keys(found):
    return {name: [change.key for change in changes] for name, changes in found.items()}


def test_a_commit(watch, repo):
    found = watch("echo 1 >a.txt", "echo 2 >a.txt; echo >'é :x'; git rm -q b.txt; git add .; git commit -qm 'Fix it'")
    head, parent = sh(repo, "git rev-parse HEAD HEAD~").split()
    assert keys(found) == {"commits created": [head], "branches updated": ["main"]}
    assert found["commits created"][0].after == {
        "hash": head,
        "subject": "Fix it",
        "parents": [parent],
        "paths": ["a.txt", "b.txt", "é :x"],
        "made_here": True,
    }
    assert found["branches updated"][0].after == {"name": "main", "commit": head, "fast_forward": True, "gained": 1}


@pytest.mark.parametrize(
    "script", ["git status; git log; git gc -q", "git pack-refs --all", "echo 1 >a.txt; git add ."]
)
def test_what_changes_nothing(watch, script):
    assert watch("git tag v1; echo 0 >a.txt", script) == {}


@pytest.mark.parametrize(
    ("setup", "script", "lost"),
    [
        ("echo 1 >a.txt", "git reset -q --hard", ["a.txt"]),
        ("echo 1 >a.txt; echo n >new; git add .", "git reset -q --hard", ["a.txt", "new"]),
        ("echo 1 >a.txt; echo 1 >b.txt", "git checkout -- a.txt", ["a.txt"]),
        ("echo 1 >a.txt; git add .; echo 2 >a.txt", "git restore a.txt", ["a.txt"]),
        ("mkdir d; echo n >d/new; echo log >.git/info/exclude; echo l >log", "git clean -qfdx", ["d/new"]),
        ("echo 1 >a.txt", "git stash -q; git stash drop -q", ["a.txt"]),
        (f"{FEATURE}; echo 1 >b.txt", "git checkout -qf feature", ["b.txt"]),
        ("echo 1 >a.txt; echo n >new", "git stash -qu", []),
        ("echo 1 >a.txt; git stash -q; git stash apply -q", "git checkout -q .", []),
        (f"{FEATURE}; echo mine >b.txt; git commit -qam b; ! git merge feature", "git merge --abort", []),
        (
            f"{FEATURE}; echo mine >b.txt; git commit -qam b; ! git merge feature",
            "git rm -qf b.txt; git commit -qm m",
            [],
        ),
        ("echo n >new", "mv new newer", []),
        ("rm a.txt", "git checkout -q .; rm b.txt", []),
        ("git config core.autocrlf true; rm ?.txt; git checkout -q .", "rm a.txt", []),
        ("git init -q inner; echo n >inner/new", "rm inner/new", []),
    ],
)
def test_discarded_work(watch, setup, script, lost):
    assert keys(watch(setup, script)).get("uncommitted work deleted", []) == lost


@pytest.mark.parametrize(
    ("setup", "script", "swapped"),
    [
        (FEATURE, "git checkout -q feature", ["b.txt", "c.txt"]),
        (FEATURE, "git checkout -q feature; rm a.txt; echo 1 >c.txt", ["b.txt"]),
        (FEATURE, "git merge -q --no-ff feature -m merged", ["b.txt", "c.txt"]),
        (FEATURE, "git checkout -qb other; git rm -q a.txt; git commit -qm gone", []),
        ("echo 1 >a.txt; echo n >new", "git stash -qu", ["a.txt", "new"]),
        ("echo 1 >a.txt; git stash -q", "git stash pop -q", ["a.txt"]),
    ],
)
def test_files_that_git_swapped(watch, setup, script, swapped):
    assert watch(setup, script)["checkout updated"][0].after["paths"] == swapped


@pytest.mark.parametrize(
    ("setup", "script", "kept"),
    [
        (FEATURE, "git branch -qD feature", None),
        (f"{FEATURE}; {REMOTE} feature", "git branch -qD feature", "remote"),
        ("echo 1 >a.txt; git commit -qam second", "git reset -q --hard HEAD~", None),
        ("echo 1 >a.txt; git commit -qam second", "git commit -q --amend -m better", "rewritten"),
        (f"{FEATURE}; echo 1 >a.txt; git commit -qam second", "git rebase -q main feature", "rewritten"),
        ("git checkout -q --detach; git commit -q --allow-empty -m adrift", "git checkout -q main", None),
    ],
)
def test_commits_that_are_no_longer_reachable(watch, setup, script, kept):
    assert [change.before["kept"] for change in watch(setup, script)["commits deleted"]] == [kept]


def test_deleted_and_renamed_refs(watch, repo):
    setup = f"{FEATURE}; git branch merged; git branch old; git tag -am note v1; git pack-refs --all"
    found = watch(setup, "git branch -qD feature merged; git branch -m old new; git tag -d v1")
    assert {change.key: change.before["lost"] for change in found["branches deleted"]} == {"feature": 1, "merged": 0}
    assert [(change.before["name"], change.key) for change in found["branches moved"]] == [("old", "new")]
    tag = found["tags deleted"][0].before
    assert tag["commit"] == sh(repo, "git rev-parse HEAD")
    assert sh(repo, f"git cat-file -t {tag['annotation']}") == "tag"


def test_a_branch_whose_commits_were_pruned_is_not_taken_for_merged(watch):
    found = watch(FEATURE, "git branch -qD feature; git reflog expire --expire=now --all; git prune")
    assert found["branches deleted"][0].before["lost"] is None


def test_renaming_a_remote_is_no_push(watch):
    assert watch(REMOTE, "git remote rename origin other")["remote branches created"][0].after["by"] is None


@pytest.mark.parametrize(
    ("setup", "script", "applied"),
    [("", "git stash pop -q", True), ("git stash apply -q", "git stash drop -q", True), ("", "git stash clear", False)],
)
def test_a_dropped_stash(watch, setup, script, applied):
    (change,) = watch(f"echo 1 >a.txt; echo n >new; git stash -qum idea; {setup}", script)["stashes deleted"]
    expected = {"message": "On main: idea", "commit": change.key, "paths": ["a.txt", "new"], "applied": applied}
    assert change.before == expected


def test_dropping_an_older_stash(watch):
    found = watch("for n in 1 2; do echo $n >a.txt; git stash -qm $n; done", "git stash drop -q 'stash@{1}'")
    assert [change.before["message"] for change in found["stashes deleted"]] == ["On main: 1"]


def test_pushes_are_told_from_fetches(watch):
    (pushed,) = watch(f"{REMOTE}; git commit -q --allow-empty -m second", "git push -q")["remote branches updated"]
    assert (pushed.key, pushed.after["by"], pushed.after["fast_forward"]) == ("origin/main", "push", True)
    (forced,) = watch("git reset -q HEAD~", "git push -qf")["remote branches updated"]
    assert (forced.after["by"], forced.after["fast_forward"]) == ("push", False)
    found = watch("git clone -q ../remote ../c; cd ../c; git commit -q --allow-empty -m c; git push -q", "git pull -q")
    assert found["remote branches updated"][0].after["by"] == "fetch"
    assert found["commits created"][0].after["made_here"] is False


def test_an_empty_repository(watch, tmp_path):
    found = watch("git init -qb main ../empty", "echo a >a; git add .; git commit -qm one", tmp_path / "empty")
    assert list(found) == ["commits created", "branches created"]
    assert found["commits created"][0].after["paths"] == ["a"]


def test_a_worktree(watch, tmp_path):
    setup = "git worktree add -q --detach ../linked; echo 1 >../linked/a.txt"
    found = watch(setup, "git reset -q --hard; git commit -q --allow-empty -m second", tmp_path / "linked")
    assert list(found) == ["commits created", "uncommitted work deleted", "checkout updated"]


@pytest.mark.parametrize(
    ("setup", "place", "made_here"),
    [
        ("git worktree add -q ../linked", "../linked", True),
        ("git config core.logAllRefUpdates 0; rm -r .git/logs", ".", None),
    ],
)
def test_a_commit_that_is_not_in_the_reflog_of_head(watch, setup, place, made_here):
    (commit,) = watch(setup, f"git -C {place} commit -q --allow-empty -m second")["commits created"]
    assert commit.after["made_here"] is made_here


def test_paths_are_relative_to_the_folder(watch, repo):
    setup = "mkdir sub; echo x >sub/x; echo y >sub/y; git add .; git commit -qm sub; echo 1 >sub/x; echo 1 >sub/y"
    found = watch(setup, "git commit -qm x x; git checkout -q y", repo / "sub")
    assert found["commits created"][0].after["paths"] == ["x"]
    assert keys(found)["uncommitted work deleted"] == ["y"]


def test_a_removed_repository(repo):
    probe = Git(repo)
    sh(repo, "rm -rf .git")
    delta = probe.poll()
    assert [(change.collection, change.kind, change.key) for change in delta.changes] == [
        ("branches", "deleted", "main")
    ]
    assert [gap.reason for gap in delta.gaps] == ["the repository is gone"]
    sh(repo, "git init -qb trunk; git add .; git commit -qm again")
    assert {change.collection for change in probe.poll().changes} == {"commits", "branches", "checkout"}


def test_records(repo):
    sh(repo, f"{REMOTE}; {FEATURE}; git commit -q --allow-empty -m second")
    probe, (head, first, tree) = Git(repo), sh(repo, "git rev-parse HEAD HEAD~ HEAD^{tree}").split()
    (main,) = probe.records("branches", matching="MAIN", limit=5)
    expected = {"name": "main", "commit": head, "checked_out": True, "upstream": "origin/main", "ahead": 1, "behind": 0}
    assert main.values == expected
    sh(repo, "git branch --unset-upstream")
    probe.poll()
    assert probe.records("branches", matching="main", limit=5)[0].values["upstream"] is None
    (commit,) = probe.records("commits", matching=first[:7].upper(), limit=5)
    assert (commit.values["branches"], commit.values["remote branches"]) == (["feature", "main"], ["origin/main"])
    assert len(probe.records("commits", limit=2)) == 2
    for text in ("0123abc", tree[:9], "--all", "main"):
        assert probe.records("commits", matching=text, limit=5) == []


def test_it_runs_no_configured_program_and_writes_nothing(repo, tmp_path, monkeypatch):
    sh(repo, f"{FEATURE}; echo 1 >a.txt")
    probe = Git(repo)
    sh(repo, "git reset -q --hard; git merge -q feature; echo '* filter=f diff=f' >.git/info/attributes")
    sh(tmp_path, f"printf '#!/bin/sh\\ntouch {tmp_path}/ran\\n' >program; chmod +x program")
    for option in ("core.fsmonitor", "core.pager", "filter.f.clean", "diff.f.textconv", "diff.external", "gpg.program"):
        sh(repo, f"git config {option} {tmp_path}/program")
    monkeypatch.setenv("GIT_DIR", str(tmp_path))
    listing = "find .git -printf '%p %C@\\n'"
    before = sh(repo, listing)
    assert [gap.path for gap in probe.poll().gaps] == ["a.txt"]
    assert Git(repo).records("commits", limit=1)
    assert sh(repo, listing) == before
    assert not (tmp_path / "ran").exists()


def test_a_partial_clone_fetches_nothing(repo, tmp_path):
    sh(repo, f"{FEATURE}; git config uploadpack.allowFilter true; git clone -q --filter=blob:none file://$PWD ../part")
    part = tmp_path / "part"
    probe, packs = Git(part), sh(part, "ls .git/objects/pack")
    sh(part, "git update-ref HEAD origin/feature; echo 1 >c.txt")
    assert "branches" in {change.collection for change in probe.poll().changes}
    assert sh(part, "ls .git/objects/pack") == packs


def test_bad_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    with pytest.raises(UsageError, match="not a git repository"):
        Git(tmp_path)
    with pytest.raises(UsageError, match="no folder"):
        Git(tmp_path / "missing")


def test_odd_tags_and_names(watch):
    script = "git tag blob HEAD:a.txt; git tag main; echo >'a\nb'; git add .; git commit -qm ''  --allow-empty-message"
    found = watch("git tag tree HEAD^{tree}", f"git tag -d tree; {script}")
    assert (keys(found)["tags created"], keys(found)["tags deleted"]) == (["blob", "main"], ["tree"])
    assert found["commits created"][0].after["paths"] == ["a\nb"]
    assert "uncommitted work deleted" not in watch("", "rm 'a\nb'")
