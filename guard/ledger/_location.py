"""Opening the store that a path or URL names."""

from __future__ import annotations

from denial_guard.ledger._sqlite import SQLiteStore
from denial_guard.ledger._store import Store, postgres_dsn, sqlite_path
from denial_guard.model._errors import require


def store_at(location: str, *, create: bool = False) -> Store:
    """The store at a path or URL, not yet opened. With `create` it is a guard's: made if missing, and impatient."""
    store: Store
    if dsn := postgres_dsn(location):
        require("psycopg", extra="postgres")
        from denial_guard.ledger._postgres import PostgresStore

        store = PostgresStore(dsn, create=create)
    else:
        store = SQLiteStore(sqlite_path(location), create=create)
    store.location = dsn or store.name
    return store
