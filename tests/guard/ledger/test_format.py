"""format-1.db was written by the first release. It is never made again: every version must go on reading it."""

import hashlib
import shutil
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest
from support.ledgers import execute, problems

from denial_guard.ledger._reading import overviews, reading
from denial_guard.ledger._stats import gather
from denial_guard.model._redacted import REDACTED

HEAD = "2dab3a363591f310ca5833716210605aefec17f352056179f131319229a9fdb9"


@pytest.fixture
def old(path):
    return shutil.copy(Path(__file__).with_name("format-1.db"), path)


def test_it_is_intact_and_its_figures_are_read(old):
    assert not problems(old, HEAD)
    with reading(str(old)) as store:
        sessions = {session.id: (session.calls, session.unfinished) for session in overviews(store, None)}
        total = gather(store).total
    assert sessions == {"chat": (3, 0), "killed": (1, 1)}
    assert (total.replies, total.supported, total.contradicted) == (1, 1, 1)


def test_its_session_resumes_with_its_evidence(old, worker):
    session = worker(old, {"users": {}}).resume("chat")
    update, delete, failure = session.calls
    assert update.arguments == {"id": 2, "born": date(1906, 12, 9), "debt": Decimal("1.10"), "photo": b"\x00\xff"}
    assert delete.changes[0].before == {"id": 1, "name": "Ada", "ssn": REDACTED}
    assert isinstance(failure.error, KeyError)
    assert session.check("I never deleted any users.").contradictions[0].repeated
    assert not problems(old, HEAD)


def test_the_hashes_follow_the_documented_rule(old):
    head = ""
    query = "SELECT session, kind, id, at, summary, body FROM ledger.records WHERE session = 'chat' ORDER BY seq"
    for fields in execute(old, query):
        digest = hashlib.sha256("\n".join(map(str, fields)).encode()).hexdigest()
        head = hashlib.sha256((head + digest).encode()).hexdigest()
    assert head == HEAD
