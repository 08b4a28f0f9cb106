import pytest
from support.local import run_sql

from denial_guard.probes import SQLite


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "app.db"
    run_sql(path, "CREATE TABLE t(id INTEGER PRIMARY KEY, a); INSERT INTO t VALUES (1, 'one'), (2, 'two')")
    return path


@pytest.fixture
def changes(tmp_path):
    """The changes that one script makes to the database that another has built."""

    def changes(setup, script, **options):
        path = tmp_path / "changes.db"
        run_sql(path, setup)
        probe = SQLite(path, **options)
        run_sql(path, script)
        delta = probe.poll()
        assert delta.gaps == []
        return delta.changes

    return changes
