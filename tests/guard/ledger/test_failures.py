import select
import socket
import threading
from contextlib import suppress

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from support.ledgers import execute, problems

from denial_guard.ledger import _encoding, _ledger, _postgres


class Relay:
    """Stands between a guard and the tests' own server, and can refuse connections or keep the answers back."""

    def __init__(self, dsn):
        settings = conninfo_to_dict(dsn)
        if settings.get("host", "/").startswith("/"):
            pytest.skip("the server is not reached over TCP")
        self.server = (settings["host"], int(settings.get("port", 5432)))
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.dsn = make_conninfo(dsn, host="127.0.0.1", port=self.listener.getsockname()[1])
        self.down = self.mute = False
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self.listener.accept()[0]], daemon=True).start()

    def _serve(self, client):
        with client, socket.create_connection(self.server) as server, suppress(OSError):
            while not self.down:
                for end in select.select([client, server], [], [])[0]:
                    if self.down or not (data := end.recv(65536)):
                        return
                    if end is client or not self.mute:
                        (server if end is client else client).sendall(data)


@pytest.fixture
def relay(postgres_dsn):
    relay = Relay(postgres_dsn)
    with relay.listener:
        yield relay
        with suppress(OSError):
            relay.listener.shutdown(socket.SHUT_RDWR)


def reasons(call):
    return " ".join(gap.reason for gap in call.gaps)


def test_a_lost_server_harms_no_tool_and_gets_the_records_later(relay, postgres_dsn, worker, caplog):
    first = worker(relay.dsn)
    with first.guard.session("s") as session:
        relay.down = True
        assert first.delete_user(1) == "Ada"
        assert "cannot be used" in reasons(session.calls[0])
        assert any(gap.source == "state" for gap in session.check("Hello.").gaps)
        relay.down = False
        first.delete_user(2)
    resumed = worker(postgres_dsn).resume()
    assert ([call.result for call in resumed.calls], len(resumed.reports)) == (["Ada", "Grace"], 1)
    assert "records wait in memory" in caplog.text
    assert "works again" in caplog.text
    assert conninfo_to_dict(postgres_dsn).get("password", "\0") not in caplog.text
    assert not problems(postgres_dsn)


def test_a_record_whose_answer_never_came_is_stored_once(relay, postgres_dsn, worker, monkeypatch):
    first = worker(relay.dsn)
    with first.guard.session("s") as session:
        with monkeypatch.context() as patch:
            patch.setattr(_postgres, "PATIENCE", 0)
            relay.mute = True
            assert first.delete_user(1) == "Ada"
        assert "does not answer" in reasons(session.calls[0])
        assert execute(postgres_dsn, "SELECT kind FROM ledger.records") == [("start",)]
    relay.mute = False
    first.guard.close()
    assert execute(postgres_dsn, "SELECT kind FROM ledger.records ORDER BY seq") == [("start",), ("finish",)]
    assert not problems(postgres_dsn)


def test_an_idle_connection_that_died_is_replaced_unnoticed(postgres_dsn, worker):
    first = worker(postgres_dsn)
    with first.guard.session("s") as session, psycopg.connect(postgres_dsn) as admin:
        admin.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
            " WHERE datname = current_database() AND application_name = 'denial-guard'"
        )
        first.delete_user(1)
    assert session.calls[0].gaps == []
    assert worker(postgres_dsn).resume().calls[0].result == "Ada"


def test_a_full_disk_harms_no_tool_and_no_record(path, worker, caplog):
    first = worker(path)
    with first.guard.session("s") as session:
        first.delete_user(1)
        first.guard._ledger._store.rows("PRAGMA max_page_count = 1")  # SQLite's own way to run out of room
        assert first.run(lambda: "x" * 100_000) == "x" * 100_000
    assert "disk is full. Free some space" in reasons(session.calls[1])
    assert "disk is full" in caplog.text
    assert not problems(path)
    first.guard.close()
    assert [len(call.result) for call in worker(path).resume().calls] == [3, 100_000]


def test_the_backlog_is_bounded(relay, postgres_dsn, worker, monkeypatch, caplog):
    monkeypatch.setattr(_ledger, "MAX_BACKLOG", 1)
    first = worker(relay.dsn)
    with first.guard.session("s"):
        relay.down = True
        first.delete_user(1)
        first.delete_user(2)
    relay.down = False
    first.guard.close()
    assert caplog.text.count("Too many records") == 3
    assert [call.result for call in worker(postgres_dsn).resume().calls] == ["Grace"]


def test_a_tool_that_deletes_the_ledger_is_recorded_in_a_new_one(path, worker, caplog):
    first = worker(path)
    with first.guard.session("s"):
        first.run(lambda: len([file.unlink() for file in path.parent.iterdir()]))
    first.guard.close()
    assert "deleted or replaced" in caplog.text
    assert worker(path).resume().calls[0].result == 3


def test_a_call_too_large_to_store_keeps_its_counts_and_gets_a_gap(path, worker, monkeypatch):
    monkeypatch.setattr(_encoding, "MAX_BODY", 2000)
    first = worker(path)
    with first.guard.session("s"):
        first.update_user(1, name="x" * 5000)
    (call,) = worker(path).resume().calls
    assert (call.counts, call.changes) == ({"updated": 1}, [])
    assert "too large" in reasons(call)
