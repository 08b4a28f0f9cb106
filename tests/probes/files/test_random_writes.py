"""After any writes, the reported changes turn the last full read into the next."""

import os
import random
import shutil
from contextlib import suppress
from hashlib import sha256

import pytest

from denial_guard.model._backup import Backup


def full_read(root):
    def describe(path):
        if path.is_symlink():
            return sha256(os.fsencode(os.readlink(path))).hexdigest()
        return None if path.is_dir() else sha256(path.read_bytes()).hexdigest()

    return {path.relative_to(root).as_posix(): describe(path) for path in root.rglob("*")}


def random_write(rng, root):
    def fresh():
        return root.joinpath(*rng.choices("abcd", k=rng.randint(1, 3)))

    old, new = rng.choice([*sorted(root.rglob("*")), fresh()]), fresh()
    text = "".join(rng.choices(["x\n", "y\n", "z\n"], k=rng.randint(0, 4)))
    operations = [
        lambda: new.mkdir(parents=True),
        lambda: new.write_text(text),
        lambda: new.write_text(text),
        lambda: old.write_text(text),
        lambda: old.unlink(),
        lambda: shutil.rmtree(old),
        lambda: old.rename(new),
        lambda: old.rename(new),
        lambda: shutil.copyfile(old, new),
        lambda: old.touch(),
        lambda: new.symlink_to("/nowhere/" + rng.choice("ab")),
    ]
    with suppress(OSError):
        rng.choice(operations)()


def replay(state, changes):
    state = dict(state)
    for change in changes:
        if change.before and change.kind != "updated":
            assert state.pop(change.before["path"]) == change.before["digest"]
    overwritten = {change.key for change in changes if change.kind == "updated"}
    for change in changes:
        if change.kind == "updated":
            assert change.before != change.after
        elif change.after and change.key in state and change.key not in overwritten:
            assert (change.kind, state[change.key]) == ("moved", change.after["digest"])
    return state | {change.key: change.after["digest"] for change in changes if change.after}


@pytest.mark.parametrize("seed", range(int(os.environ.get("DENIAL_GUARD_TEST_SEEDS", 5))))
def test_agrees_with_a_full_read(watch, tmp_path, seed):
    rng, probe, before = random.Random(seed), watch(), {}
    for _ in range(80):
        for _ in range(rng.randint(0, 8)):
            random_write(rng, tmp_path)
        delta, after = probe.poll(), full_read(tmp_path)
        assert delta.gaps == []
        assert replay(before, delta.changes) == after
        files = {path: digest for path, digest in after.items() if digest}
        assert {record.key: record.values["digest"] for record in probe.records("files", limit=999)} == files
        assert probe.collections()[0].count == len(files)
        before = after


@pytest.mark.parametrize("seed", range(int(os.environ.get("DENIAL_GUARD_TEST_SEEDS", 2))))
def test_a_pruned_backup_holds_exactly_what_the_folder_does(watch, tmp_path, tmp_path_factory, seed):
    rng, backup = random.Random(seed), Backup(tmp_path_factory.mktemp("backup"))
    probe = watch(backup=backup.folder)
    for _ in range(50):
        for _ in range(rng.randint(0, 8)):
            random_write(rng, tmp_path)
        probe.poll()
        backup.prune(())
        files = [path for path in tmp_path.rglob("*") if path.is_file()]
        assert {path.read_bytes() for path in backup.contents.iterdir()} == {path.read_bytes() for path in files}
