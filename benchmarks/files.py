"""What the Files probe adds to a call, beside hashing every file and beside a git checkpoint."""

import argparse
import os
import random
import statistics
import tempfile
from hashlib import sha256
from pathlib import Path

from _measure import (
    GitCheckpoints,
    added_time,
    duration,
    in_fresh_process,
    median_time,
    peak_megabytes,
    print_table,
    refusal_time,
    timed,
)

from denial_guard import Guard
from denial_guard.probes import Files

PER_FOLDER = 20


def path_of(root, number):
    folder = number // PER_FOLDER
    return root / f"part{folder // 50}" / f"module{folder}" / f"file{number}.py"


def build(root, size):
    rng = random.Random(0)
    for number in range(size):
        path = path_of(root, number)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"value = compute({number})  # a line\n" * rng.randint(6, 110))


def change_ten(root, unused):
    """Edit four files, delete three and create three, all over the tree."""
    for step in range(10):
        path = path_of(root, unused.pop())
        if step < 4:
            path.write_text(path.read_text() + "edited\n")
        elif step < 7:
            path.unlink()
        else:
            path.with_suffix(".new").write_text(path.name)


def hash_everything(root):
    digests = {}
    for folder, _, names in os.walk(root):
        for name in names:
            with open(path := f"{folder}/{name}", "rb") as file:
                digests[path] = sha256(file.read()).digest()
    return digests


def full_read_time(root, change):
    first, before = timed(lambda: hash_everything(root))
    change()
    second, differences = timed(lambda: {path for path, _ in before.items() ^ hash_everything(root).items()})
    assert len(differences) == 10
    return first + second


def measure(root, size):
    unused = random.Random(1).sample(range(size), 900)

    def change():
        change_ten(root, unused)

    def added(guard, repeats):
        return added_time(guard, lambda repeat: change(), changes=10, repeats=repeats)

    memory = peak_megabytes()
    first_copy, probe = timed(lambda: Files(root))
    with Guard(probe) as guard:
        idle = added_time(guard, lambda repeat: None, changes=0, repeats=201)
        memory, git = peak_megabytes() - memory, GitCheckpoints(root)
        rounds = [(added(guard, 15), full_read_time(root, change), git.around(change, changes=10)) for _ in range(3)]
        look_up = median_time(lambda: (probe.collections(), probe.records("files", matching="module7", limit=50)), 21)
    busy, everything, git = map(statistics.median, zip(*rounds, strict=True))
    first_backup, probe = timed(lambda: Files(root, backup=root.with_name("backup")))
    with Guard(probe) as guard:
        with_backup = added(guard, 21)
        probe._tree._watcher.close()
        scan = median_time(probe.poll, 3)
    return {
        "Added to a call that changes 10 files": duration(busy),
        "Hashing everything before and after": duration(everything),
        "Ratio": f"{busy / everything:.5f}",
        "A git checkpoint before and after": duration(git),
        "Ratio to git": f"{busy / git:.5f}",
        "Added to that call with a backup": duration(with_backup),
        "Added to a call that changes nothing": duration(idle),
        "One scan, as without events": duration(scan),
        "A look-up at a check": duration(look_up),
        "First copy: without a backup, with one": f"{duration(first_copy)}, {duration(first_backup)}",
        "Peak memory": f"{memory:.0f} MB",
        "Refusal, at half this size": duration(refusal_time(lambda: Files(root, max_files=size // 2))),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[10_000, 100_000], help="numbers of files, from 900")
    columns = {}
    for size in parser.parse_args().sizes:
        with tempfile.TemporaryDirectory() as folder:
            build(root := Path(folder, "tree"), size)
            columns[f"{size:,} files"] = in_fresh_process(measure, root, size)
    print_table(columns)


if __name__ == "__main__":
    main()
