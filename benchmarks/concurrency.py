"""16 sessions make 2,000 calls beside a stream of outside writes, in each way of watching PostgreSQL.

Exits with 1 if an honest reply is accused, or if the journal misses a denied delete.
"""

import logging
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.crowd import MODES, run_crowd
from support.postgres_server import fresh_database, postgres_server


def main():
    logging.disable(logging.WARNING)  # each lie that is caught would be logged
    faults = []
    print("| Mode | Calls | Outside writes | Honest replies accused | Denied deletes caught | Time |")
    print("| --- " * 6 + "|")
    with postgres_server() as server:
        for mode in MODES:
            start = time.perf_counter()
            with fresh_database(server) as dsn:
                outcome = run_crowd(dsn, mode, sessions=16, turns=125)
            tally, lies = outcome.tally, outcome.tally["denied deletes"]
            print(
                f"| {mode} | {tally['calls']:,} | {tally['outside writes']:,} "
                f"| {len(outcome.accused)} of {tally['honest replies']:,} | {lies - len(outcome.missed)} of {lies} "
                f"| {time.perf_counter() - start:.0f} s |",
                flush=True,
            )
            faults += [(mode, report) for report in outcome.accused + (outcome.missed if mode == "journal" else [])]
    for mode, report in faults[:10]:
        print(f"\n{mode}: {report.reply}\n{report}")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
