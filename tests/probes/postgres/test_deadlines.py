"""A backend that has hung, and signals that arrive while the probe waits for one."""

import os
import signal
from contextlib import closing, contextmanager

import psycopg
import pytest
from support.postgres_changes import gaps, row_counts

from denial_guard.model._errors import reraise_signal
from denial_guard.model._postgres import Dsn
from denial_guard.probes._postgres import _connection

pytestmark = pytest.mark.skipif("DENIAL_GUARD_TEST_DSN" in os.environ, reason="the server's processes are not ours")


@contextmanager
def hung(pid, seconds=0.1):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_connection, "ANSWER_SECONDS", seconds)
        patch.setattr(_connection, "READ_SECONDS", seconds - 1)
        os.kill(pid, signal.SIGSTOP)
        try:
            yield patch
        finally:
            os.kill(pid, signal.SIGCONT)


def test_a_hung_backend_is_a_gap_and_the_next_poll_uses_another(db, watch):
    probe = watch()
    (pid,) = db.execute(
        "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
        " AND backend_type = 'client backend'"
    ).fetchone()
    db.execute("DELETE FROM articles WHERE id = 1")
    with hung(pid) as patch:
        assert "did not answer in 0.1 s" in gaps(probe.poll())[None]
        patch.undo()
        assert row_counts(probe.poll()) == {("articles", "deleted"): 1}


@pytest.mark.parametrize("autocommit", [False, True])
def test_the_tools_own_connection_is_handed_back_whole_after_a_hang(db, watch, connect, autocommit):
    tool = connect(autocommit=autocommit)
    probe = watch(tool)
    tool.execute("DELETE FROM articles WHERE id = 1")
    with hung(tool.info.backend_pid):
        assert "did not answer" in gaps(probe.poll())[None]
        assert "busy" in gaps(probe.poll())[None]
    assert tool.execute("SELECT count(*), current_setting('lock_timeout') FROM articles").fetchone() == (19, "0")
    assert row_counts(probe.poll()) == {("articles", "deleted"): 1}


def test_an_alarm_during_a_poll_is_raised_and_spares_the_tools_transaction(db, watch, connect):
    def ring(*_):
        raise TimeoutError

    tool = connect()
    probe = watch(tool)
    tool.execute("DELETE FROM articles WHERE id = 1")
    previous = signal.signal(signal.SIGALRM, ring)
    try:
        with hung(tool.info.backend_pid, seconds=30), pytest.raises(TimeoutError):
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            probe.poll()
    finally:
        signal.signal(signal.SIGALRM, previous)
    tool.commit()
    assert db.execute("SELECT count(*) FROM articles").fetchone() == (19,)


def test_a_commands_connection_gives_up_too(postgres_dsn):
    connection = Dsn(postgres_dsn).connect(patience=0.1)
    with hung(connection.info.backend_pid), pytest.raises(psycopg.OperationalError, match="does not answer"):
        connection.execute("SELECT 1")
    assert connection.closed


def test_an_alarm_that_lands_in_the_drivers_c_code_is_known_for_one(postgres_dsn):
    def ring(*_):
        raise TimeoutError

    previous = signal.signal(signal.SIGALRM, ring)
    try:
        with closing(Dsn(postgres_dsn).connect()) as connection, pytest.raises(TimeoutError) as caught:
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            connection.execute("SELECT pg_sleep(5)")
    finally:
        signal.signal(signal.SIGALRM, previous)
    with pytest.raises(TimeoutError):
        reraise_signal(caught.value)
