"""Helpers for the tests of the Files and SQLite probes."""

import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify or Linux's lock queries")

_NOBODY = 65534
_WRITE = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).executescript(sys.argv[2])"


def seen(probe):
    """Poll, expecting no gap, and give each change as (kind, subject, key)."""
    delta = probe.poll()
    assert delta.gaps == []
    return [(change.kind, change.subject, change.key) for change in delta.changes]


def counts(delta):
    return {(bucket.collection, bucket.subject, bucket.kind): number for bucket, number in delta._tally.items()}


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(f"PRAGMA synchronous = OFF; {script}")


def another_process_can(path, script):
    return subprocess.run([sys.executable, "-S", "-c", _WRITE, path, script], capture_output=True).returncode == 0


@contextmanager
def unprivileged():
    """Make permissions count, even where the tests run as root."""
    user = os.geteuid()
    os.seteuid(user or _NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)


@contextmanager
def public_folder():
    """A folder that `unprivileged` can reach, as pytest's own is not."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)
