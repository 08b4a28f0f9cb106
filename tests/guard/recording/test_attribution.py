import random
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import pytest

from denial_guard import Call, Change, Collection, Delta
from denial_guard.calls.sql._explain import explain
from denial_guard.model._call import Sighting
from denial_guard.recording.attribution import Tie, tie

NONE, LOOSE, EXACT = Tie
ROW = {"id": 5, "title": "Five", "status": "draft", "views": 10, "author_id": None}
COLLECTIONS = {
    "authors": Collection("authors", key=("id",)),
    "articles": Collection("articles", columns=tuple(ROW), key=("id",), references={"author_id": "authors"}),
    "comments": Collection("comments", key=("id",), references={"article_id": "articles", "reply_to": "comments"}),
    "article_tags": Collection("article_tags", key=("id",)),
}


def deleted(table="articles", **values):
    row = {**ROW, **values} if table == "articles" else values
    return Change("deleted", "row", "db", table, {"id": row["id"]}, row, None)


def created(**values):
    row = {**ROW, **values}
    return Change("created", "row", "db", "articles", {"id": row["id"]}, None, row)


def updated(before=ROW, **values):
    return Change("updated", "row", "db", "articles", {"id": before["id"]}, before, {**before, **values})


def call_of(tool="run_sql", result=None, error=None, session="mine", **arguments):
    return Call(tool, arguments, result, error, session_id=session, ended_at=1.0)


def ties(call, *changes, **options):
    delta = Delta()
    for change in changes:
        delta.add(change)
    call._sightings.append(sighting := Sighting(delta, **options))
    return [tie(call, change, sighting, COLLECTIONS) for change in changes]


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("id = 5", EXACT),
        ("id = '5'", EXACT),
        ("id = 6", NONE),
        ("a.id IN (4, 5) AND status <> 'live'", EXACT),
        ("id NOT IN (4, 5)", NONE),
        ("id NOT IN (4, NULL)", NONE),
        ("author_id = NULL", NONE),
        ("NOT author_id = 1", NONE),
        ("author_id IS NULL AND title IS NOT NULL", EXACT),
        ("title LIKE 'F_v%'", EXACT),
        ("title LIKE 'five'", LOOSE),
        ("title NOT ILIKE 'five'", NONE),
        ("lower(title) = 'five'", EXACT),
        ("(id, status) IN ((5, 'live'), (6, 'draft'))", NONE),
        ("id = ANY(ARRAY[5])", EXACT),
        ("title < 'G'", LOOSE),
        ("id IN (SELECT id FROM old)", LOOSE),
        ("id IN (SELECT id FROM old) AND status = 'live'", NONE),
        ("id IN (SELECT id FROM old) OR status = 'draft'", EXACT),
        ("other.id = 6", LOOSE),
        ("id = :unbound", LOOSE),
        ("status = 'draft' LIMIT 1", LOOSE),
    ],
)
def test_a_where_is_evaluated_against_the_row(where, expected):
    assert ties(call_of(sql=f"DELETE FROM articles AS a WHERE {where}"), deleted()) == [expected]


def random_condition(generator, depth=0):
    column, number = generator.choice(["id", "views", "author_id"]), generator.randint(-2, 12)
    if depth < 3 and generator.random() < 0.6:
        left, right = (random_condition(generator, depth + 1) for _ in range(2))
        return generator.choice([f"({left} AND {right})", f"({left} OR {right})", f"NOT ({left})"])
    negation = generator.choice(["", "NOT "])
    return generator.choice(
        [
            f"{column} {generator.choice(['=', '<>', '<', '<=', '>', '>='])} {number}",
            f"{column} {negation}IN ({number}, 3, {generator.choice(['7', 'NULL', 'views'])})",
            f"{column} {negation}BETWEEN {number} AND 8",
            f"{column} IS {negation}NULL",
            f"{column} % 3 = 1",
            f"coalesce({column}, 4) * 2 - 1 > {number}",
            f"title {negation}LIKE '%{abs(number)}_'",
        ]
    )


def test_random_conditions_pick_the_rows_that_sqlite_picks():
    generator = random.Random(7)
    rows = [
        {"id": id, "title": f"t{id}x", "views": generator.randint(-3, 9), "author_id": generator.choice([None, 1, 4])}
        for id in range(15)
    ]
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE TABLE articles (id, title, views, author_id)")
        db.executemany("INSERT INTO articles VALUES (:id, :title, :views, :author_id)", rows)
        for _ in range(300):
            where = random_condition(generator)
            picked = {id for (id,) in db.execute(f"SELECT id FROM articles WHERE {where}")}
            found = ties(call_of(sql=f"DELETE FROM articles WHERE {where}"), *(deleted(**row) for row in rows))
            assert found == [EXACT if row["id"] in picked else NONE for row in rows], where


@pytest.mark.parametrize(
    ("value", "condition", "expected"),
    [
        (date(2024, 3, 1), "< '2024-06-01'", EXACT),
        ("2024-07-01 10:00", "< '2024-06-01'", NONE),
        (datetime(2024, 3, 1, tzinfo=UTC), "< DATE '2024-06-01'", EXACT),
        (datetime(2024, 6, 1, 1, tzinfo=UTC), "< '2024-06-01'", LOOSE),
        (datetime(2024, 3, 1), "< now() - interval '1 day'", LOOSE),
        (Decimal("1.10"), "= 1.1", EXACT),
        (True, "= 'f'", NONE),
        ("[redacted]", "= '[redacted]'", LOOSE),
        (1, "IS TRUE", EXACT),
        (UUID(int=1), f"= '{UUID(int=2)}'::uuid", NONE),
    ],
)
def test_values_are_compared_as_their_types(value, condition, expected):
    assert ties(call_of(sql=f"DELETE FROM articles WHERE x {condition}"), deleted(x=value)) == [expected]


@pytest.mark.parametrize(
    ("where", "params"),
    [("id = ?", [5]), ("id = %(id)s", {"id": 5}), ("id = ANY(%s)", [[4, 5]]), ("id = $1", [(4,), (5,)])],
)
def test_bound_parameters_are_used(where, params):
    call = call_of(sql=f"DELETE FROM articles WHERE {where}", params=params)
    assert ties(call, deleted(), deleted(id=6)) == [EXACT, NONE]


@pytest.mark.parametrize(
    ("sql", "change", "expected"),
    [
        ("SELECT * FROM articles WHERE id = 5", deleted(), NONE),
        ("DELETE FROM comments", deleted(), NONE),
        ("CALL tidy()", deleted(), NONE),
        ("TRUNCATE articles", deleted(), EXACT),
        ("DROP TABLE Articles", deleted(), EXACT),
        ("DROP SCHEMA public CASCADE", deleted(), EXACT),
        ("BEGIN; DELETE FROM articles; ROLLBACK", deleted(), NONE),
        ("DELETE FROM articles", created(), NONE),
        ("INSERT INTO articles (title, views) VALUES ('Four', 1), ('Five', 10)", created(), EXACT),
        ("INSERT INTO articles (title, views) VALUES ('Four', 10), ('Five', 1)", created(), NONE),
        ("INSERT INTO articles VALUES (NULL, 'Five', 'draft', random(), NULL)", created(), EXACT),
        ("INSERT INTO articles (title, views) VALUES (?, 10)", created(), LOOSE),
        ("INSERT INTO articles SELECT * FROM old", created(), LOOSE),
        ("UPDATE articles SET status = 'live' WHERE id = 5", updated(status="live", updated_at=1), EXACT),
        ("UPDATE articles SET status = 'live' WHERE id = 6", updated(status="live"), NONE),
        ("UPDATE articles SET views = views * 1.26", updated(views=13), EXACT),
        ("UPDATE articles SET views = 1; UPDATE articles SET title = 'V'", updated(views=1, title="V"), EXACT),
        ("UPDATE articles SET id = 9 WHERE id = 5", deleted(), EXACT),
        ("UPDATE articles SET id = 9 WHERE id = 5", created(id=9), EXACT),
        ("INSERT INTO articles (id) VALUES (5) ON CONFLICT (id) DO UPDATE SET views = 0", updated(views=0), EXACT),
        ("INSERT INTO articles (id) VALUES (6) ON CONFLICT (id) DO UPDATE SET views = 0", updated(views=0), NONE),
        ("REPLACE INTO articles (id, title) VALUES (5, 'V')", updated(title="V", status=None), EXACT),
        ("REPLACE INTO articles (id, title) VALUES (6, 'V')", updated(title="V"), NONE),
        ("ALTER TABLE articles ADD COLUMN rank int DEFAULT 1", updated(rank=1), EXACT),
        ("ALTER TABLE articles ADD COLUMN rank int", updated(views=1), NONE),
    ],
)
def test_verb_table_and_values_must_match(sql, change, expected):
    assert ties(call_of(sql=sql), change) == [expected]


@pytest.mark.parametrize(
    "change", [deleted(), updated(views=11, title="Theirs"), updated(views=12), updated(title="T")]
)
def test_a_row_that_an_outsider_also_wrote_is_not_tied(change):
    assert ties(call_of(sql="UPDATE articles SET views = views + 1 WHERE id = 5"), change) == [NONE]


@pytest.mark.parametrize(
    ("sql", "kind", "key", "expected"),
    [
        ("DROP TABLE articles", "deleted", ("table", "articles"), EXACT),
        ("DROP TABLE articles", "deleted", ("index", "by_title"), EXACT),
        ("DROP TABLE comments", "deleted", ("table", "articles"), NONE),
        ("DROP INDEX by_title", "deleted", ("index", "by_title"), EXACT),
        ("CREATE INDEX by_views ON articles (views)", "created", ("index", "by_title"), NONE),
        ("ALTER TABLE articles DROP COLUMN title", "deleted", ("column", "title"), EXACT),
        ("ALTER TABLE articles DROP COLUMN title", "deleted", ("table", "articles"), NONE),
        ("DELETE FROM articles", "deleted", ("table", "articles"), NONE),
    ],
)
def test_schema_changes(sql, kind, key, expected):
    change = Change(kind, "schema", "db", "articles", {"type": key[0], "name": key[1]})
    assert ties(call_of(sql=sql), change) == [expected]


def test_cascades_follow_the_keys_of_tied_rows():
    changes = {
        "reply": (deleted("comments", id=2, article_id=None, reply_to=1), EXACT),
        "comment": (deleted("comments", id=1, article_id=5), EXACT),
        "article": (deleted(author_id=1), EXACT),
        "author": (deleted("authors", id=1), EXACT),
        "orphaned": (updated({**ROW, "id": 7, "author_id": 1}, author_id=None), EXACT),
        "edited": (updated({**ROW, "id": 8, "author_id": 1}, author_id=None, title="T"), NONE),
        "another author": (deleted("authors", id=2), NONE),
        "their article": (deleted(id=6, author_id=2), NONE),
    }
    found = ties(call_of(sql="DELETE FROM authors WHERE id = 1"), *(change for change, _ in changes.values()))
    assert found == [expected for _, expected in changes.values()]


@pytest.mark.parametrize(
    "outcome",
    [
        *({"result": result} for result in (0, "DELETE 0", "0 rows affected", "Deleted no rows.", {"rowcount": 0})),
        *({"result": result} for result in ('{"rows_affected": 0}', "Error: locked", {"error": "locked"}, False)),
        {"error": RuntimeError()},
    ],
)
def test_a_call_that_failed_or_wrote_no_rows_is_not_tied(outcome):
    assert ties(call_of(sql="DELETE FROM articles WHERE id = 5", **outcome), deleted()) == [NONE]


@pytest.mark.parametrize(
    "result", [1, -1, None, [], "DELETE 1", "OK", "10 rows deleted", {"rowcount": 1, "error": None}]
)
def test_other_results_clear_nothing(result):
    assert ties(call_of(sql="DELETE FROM articles WHERE id = 5", result=result), deleted()) == [EXACT]


def test_an_exit_status_is_not_a_row_count():
    assert ties(call_of("shell", 0, command="psql -c 'DELETE FROM articles'"), deleted()) == [EXACT]


def test_each_statement_has_its_own_count():
    call = call_of(
        sql="DELETE FROM articles WHERE id = 5; DELETE FROM articles WHERE id = 6", result="DELETE 0\nDELETE 1"
    )
    assert ties(call, deleted(), deleted(id=6)) == [NONE, EXACT]


def test_more_matching_rows_than_were_written_are_only_loosely_tied():
    call = call_of(sql="DELETE FROM articles WHERE status = 'draft'", result=1)
    assert ties(call, deleted(), deleted(id=6)) == [LOOSE, LOOSE]
    call = call_of(sql="INSERT INTO articles (title) VALUES ('Five')")
    assert ties(call, created(), created(id=6)) == [LOOSE, LOOSE]


@pytest.mark.parametrize(
    ("mine", "rival", "expected"),
    [
        ("id = 5", call_of(sql="DELETE FROM articles", session="theirs"), NONE),
        ("id = 5", call_of("delete_article", id=5, session=None), NONE),
        ("id = 5", call_of(sql="DELETE FROM articles", session="mine"), EXACT),
        ("id = 5", call_of(sql="DELETE FROM articles", result=0, session="theirs"), EXACT),
        ("id = 5", call_of(sql="DELETE FROM articles WHERE id = 6", session="theirs"), EXACT),
        ("id = 5", call_of(sql="DELETE FROM articles WHERE md5(title) = ''", session="theirs"), EXACT),
        ("md5(title) = ''", call_of(sql="DELETE FROM articles WHERE id = 5", session="theirs"), NONE),
    ],
)
def test_a_rival_that_explains_it_as_well_clears_the_call(mine, rival, expected):
    call = call_of(sql=f"DELETE FROM articles WHERE {mine}")
    assert ties(call, deleted(), contested=True, overlapping=(rival,)) == [expected]


def test_a_tag_outweighs_everything():
    assert ties(call_of("look", error=RuntimeError()), deleted(), tagged=True) == [EXACT]


@pytest.mark.parametrize(
    ("call", "change", "expected"),
    [
        (call_of("delete_article", id=5), deleted(), EXACT),
        (call_of("removeArticles", articleIds=["4", "5"]), deleted(), EXACT),
        (call_of("records", action="delete", table="articles", key=5), deleted(), EXACT),
        (call_of("delete_articles", status="draft"), deleted(), LOOSE),
        (call_of("delete_articles", status="live"), deleted(), NONE),
        (call_of("delete_article", id=6), deleted(), NONE),
        (call_of("delete_article", id=6, status="draft"), deleted(), NONE),
        (call_of("delete_articles", limit=5), deleted(), NONE),
        (call_of("delete_article", id=5, dry_run=True), deleted(), NONE),
        (call_of("delete_article", "Article 5 not found", id=5), deleted(), NONE),
        (call_of("delete_comment", id=5), deleted(), NONE),
        (call_of("delete_article_tag", id=5), deleted(), NONE),
        (call_of("remove_tag", article_id=5), deleted(), NONE),
        (call_of("get_article", id=5), deleted(), NONE),
        (call_of("article_details", id=5), updated(views=11), NONE),
        (call_of("update_article", id=5, title="V"), deleted(), NONE),
        (call_of("update_article", id=5, fields={"title": "V"}), updated(title="V"), EXACT),
        (call_of("update_article", id=5, title="V"), updated(title="V", views=11), NONE),
        (call_of("publish_article", article_id=5), updated(status="live"), EXACT),
        (call_of("publish_article", article_id=5), updated(published_at=1, updated_at=1), EXACT),
        (call_of("delete_article", id=5), updated(views=11), NONE),
        (call_of("create_article", title="Five"), created(), EXACT),
        (call_of("create_article", title="Six"), created(), NONE),
    ],
)
def test_keys_in_arguments(call, change, expected):
    assert ties(call, change) == [expected]


@pytest.mark.parametrize(
    ("tool", "table", "expected"),
    [
        ("delete_order_item", "shop_orderitem", EXACT),
        ("delete_order_by_id", "shop_order", EXACT),
        ("delete_order_item", "shop_order", NONE),
        ("remove_order_tag", "shop_order_tags", EXACT),
        ("remove_order_tag", "shop_tag", NONE),
        ("delete_user", "auth_user", NONE),
    ],
)
def test_a_table_that_django_named_is_known_by_its_model_if_no_other_fits(tool, table, expected):
    names = ("shop_order", "shop_orderitem", "shop_order_tags", "shop_tag", "auth_user", "shop_user")
    (delta := Delta()).add(change := deleted(table, id=5))
    assert tie(call_of(tool, id=5), change, Sighting(delta), {name: Collection(name) for name in names}) == expected


def file(kind, path, origin=None):
    return Change(kind, "file", "files:work", "files", path, {"path": origin or path})


@pytest.mark.parametrize(
    ("call", "change", "expected"),
    [
        (call_of("write_file", path="./a.txt", content="b.txt"), file("updated", "a.txt"), EXACT),
        (call_of("write_file", path="a.txt", content="b.txt"), file("created", "b.txt"), NONE),
        (call_of("write_file", path="a.txt"), file("deleted", "a.txt"), NONE),
        (call_of("read_file", path="a.txt"), file("updated", "a.txt"), NONE),
        (call_of("delete_path", path="/srv/work/docs"), file("deleted", "docs/a.txt"), EXACT),
        (call_of("delete_path", path="/srv/other/a.txt"), file("deleted", "a.txt"), NONE),
        (call_of("delete_path", path="docs"), file("deleted", "docs2/a.txt"), NONE),
        (call_of("delete_file", folder="docs", name="b.txt"), file("deleted", "docs/a.txt"), NONE),
        (call_of("move_file", src="a.txt", dst="b.txt"), file("moved", "b.txt", "a.txt"), EXACT),
        (call_of("copy_file", src="a.txt", dst="b.txt"), file("updated", "a.txt"), NONE),
        (call_of("shell", command="cd logs && rm -f *.log"), file("deleted", "logs/a.log"), EXACT),
        (call_of("shell", command="rm *.log"), file("deleted", "logs/a.log"), NONE),
        (call_of("shell", command="cat a.txt > b.txt"), file("updated", "a.txt"), NONE),
        (call_of("shell", command="cat a.txt > b.txt"), file("created", "b.txt"), EXACT),
        (call_of("shell", command="cp a.txt docs/"), file("created", "docs/a.txt"), EXACT),
        (call_of("shell", command="mkdir docs"), file("created", "docs/a.txt"), NONE),
    ],
)
def test_paths_in_arguments(call, change, expected):
    assert ties(call, change) == [expected]


def test_explain_names_cascades_rollbacks_and_missing_conditions():
    comments = [deleted("comments", id=id) for id in range(30)]
    call = call_of(sql="BEGIN; UPDATE authors SET a = 1; ROLLBACK; DELETE FROM authors")
    ties(call, deleted("authors", id=1), *comments)
    assert explain(call) == [
        "the UPDATE on authors was rolled back",
        "the DELETE on authors had no WHERE",
        "the DELETE on authors also removed 30 comments",
    ]
    call = call_of(sql="DELETE FROM authors WHERE id = 1")
    ties(call, deleted("authors", id=1), *comments, shared=True)
    assert explain(call) == []
