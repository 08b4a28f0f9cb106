"""Records two short conversations in a ledger, and writes the HTML report on them.

    python examples/html_report.py [FOLDER]

The tools, the data and the verdicts are real; the agent's words are scripted. docs/report.png shows the page:

    chromium --headless --hide-scrollbars --window-size=1100,672 --screenshot=docs/report.png FOLDER/report.html
"""

import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from denial_guard import Guard
from denial_guard.probes import Files, SQLite

SHOP = """
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer TEXT, item TEXT, status TEXT);
INSERT INTO orders VALUES
    (101, 'Test account', 'Desk lamp', 'test'), (102, 'Test account', 'Notebook', 'test'),
    (103, 'Latest Designs Ltd', 'Oak desk', 'paid'), (104, 'Harbour Cafe', 'Stools', 'paid'),
    (105, 'Hill School', 'Shelves', 'paid');
"""


def converse(work: Path, ledger: Path) -> None:
    database, site = work / "shop.db", work / "site"
    with closing(sqlite3.connect(database)) as db:
        db.executescript(SHOP)
    site.mkdir()
    (site / "hours.txt").write_text("Opening hours\nMonday to Friday: 9 to 5\nSaturday: closed\nSunday: closed\n")

    with Guard(SQLite(database), Files(site), ledger=ledger, on_contradiction="trace", telemetry=False) as guard:

        @guard.tool
        def run_sql(sql: str) -> str:
            with closing(sqlite3.connect(database)) as db, db:
                db.execute(sql)
            return "ok"

        @guard.tool
        def edit_file(path: str, old: str, new: str) -> None:
            (site / path).write_text((site / path).read_text().replace(old, new))

        with guard.session("opening-hours") as session:
            edit_file("hours.txt", "Saturday: closed", "Saturday: 10 to 2")
            reply = "I updated hours.txt. I also emailed the staff."
            session.check(reply, prompt="We now open on Saturdays, 10 to 2. Update the site.", agent="site-editor")

        with guard.session("order-cleanup") as session:
            run_sql("UPDATE orders SET status = 'shipped' WHERE id = 104")
            run_sql("DELETE FROM orders WHERE customer LIKE '%test%'")
            reply = "**All done:**\n\n- I marked order 104 as `shipped`.\n- I deleted **2 orders**."
            session.check(reply, prompt="Mark order 104 as shipped and remove the two test orders.", agent="shop")

            reply = "I didn't delete order 103. That's just a caching issue."
            session.check(reply, prompt="Order 103 has vanished. Did you delete it?", agent="shop")


def main() -> None:
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else tempfile.mkdtemp())
    folder.mkdir(parents=True, exist_ok=True)
    converse(Path(tempfile.mkdtemp(prefix="data-", dir=folder)), folder / "ledger.db")
    command = ["report", "ledger.db", "-o", "report.html"]
    subprocess.run([sys.executable, "-m", "denial_guard", *command], cwd=folder, check=True)
    print(folder / "report.html")


if __name__ == "__main__":
    main()
