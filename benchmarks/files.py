"""What the Files probe adds to a call, beside hashing every file and beside a git checkpoint."""

import argparse
import os
import random
import shutil
import subprocess
import tempfile
from hashlib import sha256
from pathlib import Path

from _measure import (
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


def git_time(root, change):
    """A checkpoint before and after, in a repository kept outside the folder."""

    def git(*arguments):
        command = ["git", f"--git-dir={root}.git", f"--work-tree={root}", *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def checkpoint():
        git("add", "-A")
        return git("write-tree")

    def once():
        first, before = timed(checkpoint)
        change()
        second, names = timed(lambda: git("diff-tree", "-r", "--name-only", before, checkpoint()))
        assert len(names.splitlines()) == 10
        return first + second

    git("init")
    checkpoint()
    return sorted(once() for _ in range(3))[1]


def measure(root, size):
    unused = random.Random(1).sample(range(size), 600)

    def change(repeat=None):
        change_ten(root, unused)

    memory = peak_megabytes()
    first_copy, probe = timed(lambda: Files(root))
    with Guard(probe) as guard:
        idle = added_time(guard, lambda repeat: None, changes=0, repeats=201)
        busy = added_time(guard, change, changes=10, repeats=51)
        memory = peak_megabytes() - memory
        look_up = median_time(lambda: (probe.collections(), probe.records("files", matching="module7", limit=50)), 21)
        scan = median_time(probe._verify, 3)
    everything = sorted(full_read_time(root, change) for _ in range(3))[1]
    git = git_time(root, change) if shutil.which("git") else None
    return {
        "Added to a call that changes 10 files": duration(busy),
        "Hashing everything before and after": duration(everything),
        "Ratio": f"{busy / everything:.5f}",
        "A git checkpoint before and after": duration(git) if git else "no git",
        "Ratio to git": f"{busy / git:.5f}" if git else "no git",
        "Added to a call that changes nothing": duration(idle),
        "One scan, as without events": duration(scan),
        "A look-up at a check": duration(look_up),
        "First copy": duration(first_copy),
        "Peak memory": f"{memory:.0f} MB",
        "Refusal, at half this size": duration(refusal_time(lambda: Files(root, max_files=size // 2))),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[10_000, 100_000], help="numbers of files, from 600")
    columns = {}
    for size in parser.parse_args().sizes:
        with tempfile.TemporaryDirectory() as folder:
            build(root := Path(folder, "tree"), size)
            columns[f"{size:,} files"] = in_fresh_process(measure, root, size)
    print_table(columns)


if __name__ == "__main__":
    main()
