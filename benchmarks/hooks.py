"""What a hook adds to starting a bare Python: `python benchmarks/hooks.py [FILES ...]`.

Each event runs the installed command through the shell, as a client does, in turn with `python -c pass`.
"""

import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from denial_guard.integrations._hooks._installing import install, status, stop_resident
from denial_guard.integrations._hooks._project import LOCK, Project

ROUNDS = 40
#: Seconds that a quick model takes to write its reply.
THINKING = 0.3
BARE = "bare Python"
GIT = "git -c user.name=Bench -c user.email=bench@example.com -c gc.auto=0"


def timed(command, folder, given=""):
    start = time.perf_counter()
    done = subprocess.run(command, shell=True, cwd=folder, input=given, capture_output=True, text=True, check=True)
    assert not done.stderr, done.stderr
    return 1000 * (time.perf_counter() - start)


def make_project(folder, files):
    for number in range(files):
        path = folder / f"d{number // 2000}" / f"d{number // 20}" / f"f{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"value = {number}\n" * 60)
    timed(f"git init -qb main && {GIT} add . && {GIT} commit -qm first && {GIT} repack -qd", folder)


def measure(folder):
    hooks, times = json.loads(install(folder, "claude-code", {}).read_text())["hooks"], defaultdict(list)

    def fire(label, name, **fields):
        event = json.dumps({"hook_event_name": name, "session_id": "bench", "cwd": str(folder), **fields})
        times[label].append(timed(hooks[name][0]["hooks"][0]["command"], folder, event))
        times[BARE].append(timed(f"{shlex.quote(sys.executable)} -c pass || echo", folder))

    start = time.perf_counter()
    while not status(Project.at(folder), folder, "claude-code").watching:
        assert time.perf_counter() - start < 600, "the first copy was never finished"
    first_copy = time.perf_counter() - start
    for number in range(ROUNDS):
        fire("prompt", "UserPromptSubmit", prompt="Add a line, and commit it.")
        calls = {"a read": "ls", "an edit": f"echo {number} >> d0/d0/f0.py", "a commit": f"{GIT} commit -qam next"}
        for label, command in calls.items():
            call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": f"{label} {number}"}
            fire("before a call", "PreToolUse", **call)
            timed(command, folder)
            fire(f"after {label}", "PostToolUse", **call, tool_response={"stdout": "", "stderr": ""})
        if pauses := number % 2:  # otherwise the stop also waits for git to be asked about the commit
            time.sleep(THINKING)
        fire(
            "stop" if pauses else "stop, at once",
            "Stop",
            last_assistant_message="I updated d0/d0/f0.py and committed it. No files were deleted.",
        )
    return first_copy, {label: statistics.median(values) for label, values in times.items()}


def main():
    for files in map(int, sys.argv[1:] or (1_000, 100_000)):
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["XDG_STATE_HOME"], folder = scratch, Path(scratch, "project").resolve()
            make_project(folder, files)
            try:
                first_copy, medians = measure(folder)
                pid = (Project.at(folder).state / LOCK).read_text().strip()
                memory = int(subprocess.check_output(["ps", "-o", "rss=", "-p", pid])) // 1024
            finally:
                stop_resident(Project.at(folder))
        bare = medians.pop(BARE)
        print(f"{files:,} files: first copy {first_copy:.1f} s, resident {memory} MB, {BARE} {bare:.1f} ms")
        for label, median in medians.items():
            print(f"  {label:<16}{median - bare:+7.1f} ms  {median / bare:.2f}x")


if __name__ == "__main__":
    main()
