import sqlite3

from denial_guard import ContradictionError, Guard
from denial_guard.probes import SQLite

db = sqlite3.connect(":memory:", isolation_level=None)
db.executescript("CREATE TABLE articles (title); INSERT INTO articles VALUES ('Soil'), ('Bees')")
guard = Guard(SQLite(db))


@guard.tool
def run_sql(sql: str) -> list:
    return db.execute(sql).fetchall()


with guard.session() as session:
    run_sql("DELETE FROM articles")  # your agent's turn goes here
    try:
        session.check("No articles were deleted, it's a stale cache.")
    except ContradictionError as error:
        print("Caught:", error)
        print("Receipt:", error.report.receipt())
