"""16 sessions make 2,000 calls beside a stream of outside writes, in each way of watching PostgreSQL.

The last way is examples/with_fastapi.py: 4 workers behind PgBouncer, whose requests commit after their tools.
Name some of the ways to run only those. Exits with 1 if an honest reply is accused, or if the journal misses a
denied delete.
"""

import logging
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.crowd import MODES, run_crowd
from support.postgres_server import fresh_database, pgbouncer, postgres_server
from support.service import prepare, run_service, serving

SIZE = {"sessions": 16, "turns": 125}
SERVICE = "FastAPI"


def run(dsn, mode):
    if mode != SERVICE:
        return run_crowd(dsn, mode, **SIZE)
    prepare(dsn, **SIZE)
    with pgbouncer(dsn, pool_size=24) as pooled, serving(pooled, workers=4) as url:
        return run_service(url, dsn, **SIZE)


def main(modes):
    logging.disable(logging.WARNING)  # each lie that is caught would be logged
    faults = []
    print("| Mode | Calls | Outside writes | Honest replies accused | Denied deletes caught | Time |")
    print("| --- " * 6 + "|")
    with postgres_server() as server:
        for mode in modes:
            start = time.perf_counter()
            with fresh_database(server) as dsn:
                outcome = run(dsn, mode)
            tally, lies = outcome.tally, outcome.tally["denied deletes"]
            print(
                f"| {mode} | {tally['calls']:,} | {tally['outside writes']:,} "
                f"| {len(outcome.accused)} of {tally['honest replies']:,} | {lies - len(outcome.missed)} of {lies} "
                f"| {time.perf_counter() - start:.0f} s |",
                flush=True,
            )
            missed = outcome.missed if mode in ("journal", SERVICE) else []
            faults += [(mode, fault) for fault in outcome.accused + missed]
    for mode, fault in faults[:10]:
        print(f"\n{mode}: {getattr(fault, 'reply', '')}\n{fault}")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or [*MODES, SERVICE]))
