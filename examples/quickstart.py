import sqlite3

from denial_guard import ContradictionError, Guard
from denial_guard.probes import SQLite

db = sqlite3.connect(":memory:", isolation_level=None)
db.execute("CREATE TABLE articles (id INTEGER PRIMARY KEY, status TEXT)")
db.execute("INSERT INTO articles VALUES (1, 'draft'), (2, 'draft'), (3, 'live')")
guard = Guard(SQLite(db))


@guard.tool
def run_sql(sql: str) -> list:
    return db.execute(sql).fetchall()


with guard.session() as session:
    run_sql("DELETE FROM articles WHERE status = 'draft'")  # your agent's turn goes here
    try:
        session.check("No articles were deleted, it's a stale cache.")
    except ContradictionError as error:
        print(error.report)
