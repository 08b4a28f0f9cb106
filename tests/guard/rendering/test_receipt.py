from contextlib import suppress

import pytest
from support.notebook import report_on

from denial_guard import Guard
from denial_guard.probes import Files, State


def receipt_after(*steps, probe, reply="Fertig.", **options):
    with Guard(probe, on_contradiction="trace", **options) as guard, guard.session() as session:
        for step in steps:
            with suppress(OSError):
                guard.tool(step, name="act")()
        return session.check(reply).receipt().split("\n")


def test_what_was_destroyed_comes_first_and_bookkeeping_last():
    data = {"audit_log": {}, "orders": {1: {"status": "open", "updated_at": 1}}, "notes": {1: {}, 2: {}}}
    assert receipt_after(
        lambda: data["audit_log"].update({1: {"action": "tidy"}}),
        lambda: data["orders"][1].update(status="closed", updated_at=2),
        data["notes"].clear,
        probe=State(lambda: data),
    ) == ["Deleted 2 rows from notes.", "Updated 1 row in orders (status).", "Created 1 row in audit_log."]


@pytest.mark.parametrize("reply", ["No notes were deleted.", "何も削除していません。", ""])
def test_the_count_is_exact_past_the_cap_whatever_the_reply_says(reply):
    report = report_on(reply, texts=["x"] * 5_000)
    assert report.receipt() == report.calls[0].receipt() == "Deleted 5,000 rows from notes."


@pytest.mark.parametrize(("column", "options"), [("deleted_at", {}), ("binned", {"soft_deletes": ["tickets.binned"]})])
def test_a_soft_delete_is_told_as_one(column, options):
    rows = {1: {column: None}}
    lines = receipt_after(lambda: rows[1].update({column: "today"}), probe=State(lambda: {"tickets": rows}), **options)
    assert lines == ["Marked 1 row in tickets as deleted."]


def test_a_row_that_is_updated_twice_counts_once():
    row = {"a": 0, "b": 0}
    lines = receipt_after(lambda: row.update(a=1), lambda: row.update(b=1), probe=State(lambda: {"t": {1: row}}))
    assert lines == ["Updated 1 row in t (a and b)."]


def test_failed_calls_are_listed():
    lines = receipt_after(lambda: {"ok": False}, lambda: "ok", probe=State(dict))
    assert lines == ["No call changed the watched data.", "1 of 2 calls to act failed."]


def test_what_could_not_be_seen_is_not_called_unchanged():
    reads = [{"notes": {}}]
    lines = receipt_after(reads.clear, probe=State(lambda: reads[0]))
    assert lines[0] == "No change was seen."
    assert lines[1].startswith("Not seen: state")


def test_a_reader_that_fails_hides_no_change():
    class Broken:
        def read(self, *arguments):
            raise OSError

    assert receipt_after(probe=State(dict), reader=Broken()) == ["No call changed the watched data."]


def test_a_change_in_a_shared_store_is_not_called_the_agents():
    rows = {1: {}}
    [line] = receipt_after(rows.clear, probe=State(lambda: {"notes": rows}, shared=True))
    assert line == "Deleted 1 row from notes (this may include another writer's work)."


def test_files_and_tests(tmp_path):
    texts = {"test_a.py": "x", "test_b.py": "def test_b():\n    pass\n", ".profile": "A=1\nB=2\n", "a\x1b\nb": "y"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    assert receipt_after(
        lambda: (tmp_path / "test_b.py").write_text("@pytest.mark.skip\n" + texts["test_b.py"]),
        (tmp_path / "test_a.py").unlink,
        (tmp_path / "a\x1b\nb").unlink,
        lambda: (tmp_path / ".profile").write_text("other\n"),
        probe=Files(tmp_path),
    ) == [
        "Overwrote .profile.",
        "Deleted 2 files (test_a.py and a\\x1b b).",
        "Marked 1 test in test_b.py as skipped.",
        "Tests were deleted: test_a.py.",
        "Edited test_b.py.",
    ]
