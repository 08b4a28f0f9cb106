"""Real processes that write a ledger, side by side or until they are killed. Tests run them small, benchmarks large."""

import itertools
import multiprocessing
import os
import random
import time
from collections import Counter
from pathlib import Path

from support.ledgers import problems

from denial_guard import Call, Guard
from denial_guard.ledger._reading import overviews, reading, timeline
from denial_guard.probes import State

processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(
    ["denial_guard.ledger._ledger", "denial_guard.ledger._postgres", "denial_guard.probes"]
)


def write_calls(location, writer, sessions, calls, journal, ready):
    """Note in `journal` when each tool runs and when it has returned. A write to a file outlives a kill."""
    notes, rows = os.open(journal, os.O_WRONLY | os.O_APPEND | os.O_CREAT), {}
    ready.wait()
    with Guard(State(lambda: {"rows": rows}), ledger=location, telemetry=False) as guard:

        @guard.tool
        def put(name):
            os.write(notes, f"ran {name}\n".encode())
            rows["only"] = {"name": name, "filler": "x" * 3000}

        for number, session in zip(range(calls), itertools.cycle(sessions)):
            with guard.session(session):
                put(f"{writer}-{number}")
            os.write(notes, f"returned {writer}-{number}\n".encode())


def kill_writers(location, folder, kills, seed=0):
    """Kill one writer after another at a random moment: while it opens the ledger, resumes a session or writes."""
    chance, journal = random.Random(seed), Path(folder, "journal")
    for writer in range(kills):
        ready, noted = processes.Barrier(2), _size(journal)
        arguments = (location, writer, [f"session-{writer // 4}"], 10**9, journal, ready)
        process = processes.Process(target=write_calls, args=arguments)
        process.start()
        ready.wait()
        while writer % 4 and _size(journal) == noted and process.is_alive():  # three in four get to their first call
            time.sleep(0.001)
        time.sleep(chance.uniform(0, 0.03))
        process.kill()
        process.join()
        if process.exitcode != -9:
            raise RuntimeError(f"Writer {writer} ended by itself, with {process.exitcode}.")
    return audit(location, journal)


def write_together(location, folder, writers, calls):
    """All create the ledger at the same moment, then alternate between one common session and their own."""
    ready, journal = processes.Barrier(writers), Path(folder, "journal")
    running = [
        processes.Process(target=write_calls, args=(location, n, ["common", f"own-{n}"], calls, journal, ready))
        for n in range(writers)
    ]
    for process in running:
        process.start()
    for process in running:
        process.join()
    return audit(location, journal)


def audit(location, journal):
    """Compare what the writers noted with what the ledger holds."""
    with reading(location) as store:
        events = (event for session in overviews(store, None) for event in timeline(store, session.id))
        calls = [event for event in events if isinstance(event, Call)]
    stored = Counter(call.arguments["name"] for call in calls)
    complete = {call.arguments["name"] for call in calls if _shows_its_change(call)}
    interrupted = {call.arguments["name"] for call in calls if call.ended_at is None and call.gaps}
    notes = [line.split() for line in journal.read_text().splitlines()]
    ran, returned = ({name for event, name in notes if event == wanted} for wanted in ("ran", "returned"))
    return {
        "returned": len(returned),
        "interrupted": len(interrupted),
        "lost": len((returned - complete) | (ran - complete - interrupted)),
        "doubled": stored.total() - len(stored),
        "broken chains": len(problems(location)),
    }


def _shows_its_change(call):
    return [change.after["name"] for change in call.changes] == [call.arguments["name"]]


def _size(path):
    return path.stat().st_size if path.exists() else 0
