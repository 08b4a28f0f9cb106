"""Kills 200 writers at random moments, then runs 8 at once, on each store. Exits with 1 if anything is lost."""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.ledger_stress import kill_writers, write_together
from support.postgres_server import fresh_database, postgres_server

TRIALS = {
    "200 kills": lambda location, folder: kill_writers(location, folder, kills=200),
    "8 writers of 500 calls": lambda location, folder: write_together(location, folder, writers=8, calls=500),
}


def main():
    faults = 0
    with postgres_server() as server:
        for name, trial in TRIALS.items():
            for store in ("SQLite", "PostgreSQL"):
                with tempfile.TemporaryDirectory() as folder, fresh_database(server) as dsn:
                    outcome = trial(f"{folder}/ledger.db" if store == "SQLite" else dsn, folder)
                print(f"{store}, {name}:", ", ".join(f"{number:,} {what}" for what, number in outcome.items()))
                faults += outcome["lost"] + outcome["doubled"] + outcome["broken chains"]
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
