"""Random writes, then a restore, give exactly the first state, and another writer's files survive."""

import os
import random
import shutil
from contextlib import suppress

import pytest
from support.undo import tree

from denial_guard import Guard
from denial_guard.probes import Files
from denial_guard.undo._restore import restore

ROUNDS = int(os.environ.get("UNDO_ROUNDS", 12))


def write(chance, root, contents):
    def place():
        return root.joinpath(*chance.choices("abc", k=chance.randint(1, 3)))

    def through_a_link(path):
        return any(parent.is_symlink() for parent in path.parents)

    def remove(path):
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()

    path, other, data = place(), place(), chance.choice(contents)
    if through_a_link(path) or through_a_link(other):
        return
    actions = [
        lambda: path.is_symlink() or path.write_bytes(data),
        lambda: path.is_symlink() or (path.parent.mkdir(parents=True, exist_ok=True), path.write_bytes(data)),
        lambda: path.mkdir(parents=True),
        lambda: path.symlink_to(chance.choice(["a", "b/c", "nowhere"])),
        lambda: path.is_symlink() or path.chmod(chance.choice([0o700, 0o755, 0o750])),
        lambda: path.replace(other),
        lambda: remove(path),
    ]
    with suppress(OSError):
        chance.choice(actions)()


@pytest.mark.parametrize("backup", [True, False])
def test_a_restore_undoes_random_writes_and_nothing_else(tmp_path, backup):
    chance, root, ledger = random.Random(backup), tmp_path / "project", tmp_path / "ledger.db"
    contents = [b"", b"one\n", b"one\r\ntwo\n", "\ufeffünï".encode(), *[b"\0\xff", bytes(range(256))] * backup]
    for folder in ("ours", "theirs"):
        (root / folder).mkdir(parents=True)
    for _ in range(40):
        write(chance, root / "ours", contents)
    probe = Files(root, backup=tmp_path / "backup" if backup else None, shared=False)
    with Guard(probe, ledger=ledger, telemetry=False) as guard:

        @guard.tool
        def work():
            for _ in range(chance.randint(1, 8)):
                write(chance, root / "ours", contents)

        for number in range(ROUNDS):
            first = tree(root / "ours")
            with guard.session(number):
                for _ in range(4):
                    work()
                    write(chance, root / "theirs", contents)
            damaged, theirs = tree(root / "ours"), tree(root / "theirs")
            result = restore(ledger, number, apply=True)
            assert result.ok, str(result)
            assert tree(root / "ours") == first, str(result)
            assert tree(root / "theirs") == theirs
            assert restore(ledger, number, apply=True).restored == 0
            if result.restored:
                undone = result.undo(apply=True)
                assert undone.ok, str(undone)
                assert tree(root / "ours") == damaged
