"""A write to a table reaches the tables that inherit from it, and a reply may name either."""

import pytest

from denial_guard import Guard


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("No articles were deleted.", "contradicted"),
        ("No drafts were deleted.", "contradicted"),
        ("I deleted 2 articles.", "supported"),
        ("I deleted 2 drafts.", "supported"),
    ],
)
def test_rows_deleted_through_their_parent_are_the_parents_too(db, watch, shared, reply, verdict):
    db.execute("CREATE TABLE drafts (note text) INHERITS (articles); INSERT INTO drafts VALUES (31, 'a'), (32, 'b')")
    guard = Guard(watch(shared=shared), on_contradiction="trace")
    with guard.session() as session:
        guard.tool(lambda sql: db.execute(sql), name="run_sql")("DELETE FROM articles WHERE id > 30")
        assert session.check(reply).findings[0].verdict == verdict
