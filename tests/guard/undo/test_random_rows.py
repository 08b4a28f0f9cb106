"""Random writes, then a restore, give exactly the first state, and another writer's changes survive."""

import os
import random
import sqlite3
from contextlib import suppress

import psycopg
import pytest

SCHEMA = """
CREATE TABLE teams (id integer PRIMARY KEY, code integer UNIQUE, lead integer);
CREATE TABLE people (
    id integer PRIMARY KEY, name text, rank integer UNIQUE,
    team integer REFERENCES teams ON DELETE CASCADE ON UPDATE CASCADE, boss integer REFERENCES people ON DELETE SET NULL
);
CREATE TABLE events (side integer, note text, amount real);
CREATE TABLE seats (
    side integer, place text, holder integer REFERENCES people ON DELETE CASCADE, PRIMARY KEY (side, place)
);
"""
CYCLE = "ALTER TABLE teams ADD FOREIGN KEY (lead) REFERENCES people ON DELETE SET NULL;"
TEXTS = ["NULL", "''", "'a,b'", "'it''s'", "'\"q\" \\ (x)'", "'two\nlines\t\r'", "'ünï 🙂'", "'NULL'", "'100%'"]
#: For SQLite. PostgreSQL gets a quarter as many.
ROUNDS = int(os.environ.get("UNDO_ROUNDS", 4))


def write(chance, side):
    """A statement that touches only the rows of one side: the agent's numbers are under 100, and the other's over."""
    a, b, c = (side * 100 + chance.randrange(8) for _ in range(3))
    text, ours = chance.choice(TEXTS), f"BETWEEN {side * 100} AND {side * 100 + 99}"
    spare = side * 100 + 99
    return chance.choice(
        [
            f"INSERT INTO teams VALUES ({a}, {b}, NULL)",
            f"INSERT INTO people VALUES ({a}, {text}, {b}, (SELECT min(id) FROM teams WHERE id {ours}), NULL)",
            f"INSERT INTO people VALUES ({a}, {text}, NULL, {c}, {a})",
            f"INSERT INTO events VALUES ({side}, {text}, {a % 2 / 3}), ({side}, {text}, 0)",
            f"INSERT INTO seats VALUES ({side}, 'p{b}', {a})",
            f"UPDATE people SET boss = {b}, name = {text} WHERE id = {a}",
            f"UPDATE people SET team = {b} WHERE id = {a}",
            f"UPDATE people SET rank = {b} WHERE id = {a}",
            f"UPDATE people SET rank = {spare} WHERE rank = {a}; UPDATE people SET rank = {a} WHERE rank = {b};"
            f"UPDATE people SET rank = {b} WHERE rank = {spare}",
            f"UPDATE teams SET lead = {b} WHERE id = {a}",
            f"UPDATE teams SET id = {b} WHERE id = {a}",
            f"UPDATE events SET note = {text} WHERE side = {side} AND amount = 0",
            f"DELETE FROM teams WHERE id = {a}",
            f"DELETE FROM people WHERE id = {a}",
            f"DELETE FROM events WHERE side = {side} AND note = {text}",
        ]
    )


def attempt(run, statement):
    with suppress(sqlite3.IntegrityError, psycopg.IntegrityError):
        run(statement)


def of_side(app, side):
    queries = [
        *(f"SELECT * FROM {table} WHERE id / 100 = {side}" for table in ("teams", "people")),
        *(f"SELECT * FROM {table} WHERE side = {side}" for table in ("events", "seats")),
    ]
    return [sorted(map(repr, app.rows(query))) for query in queries]


@pytest.mark.parametrize("with_another_writer", [False, True])
def test_a_restore_undoes_random_writes_and_nothing_else(every_app, with_another_writer):
    app, chance = every_app, random.Random(with_another_writer)
    if app.kind == "sqlite":
        app.sql(SCHEMA.replace("lead integer", "lead integer REFERENCES people ON DELETE SET NULL"))
    else:
        app.sql(SCHEMA + CYCLE)
    with app.connect() as connection:
        for _ in range(150):
            attempt(getattr(connection, "executescript", connection.execute), write(chance, chance.randrange(2)))
    app.watch("SELECT 1", shared=False)
    for number in range(ROUNDS if app.kind == "sqlite" else ROUNDS // 4):
        session, first = f"round-{number}", of_side(app, 0)
        for _ in range(12):
            attempt(lambda statement, session=session: app.agent(statement, session=session), write(chance, 0))
            if with_another_writer:
                attempt(app.sql, write(chance, 1))
        damaged, theirs = of_side(app, 0), of_side(app, 1)
        result = app.restore(session)
        assert result.ok, str(result)
        assert (of_side(app, 0), of_side(app, 1)) == (first, theirs)
        assert app.restore(session).restored == 0
        assert of_side(app, 0) == first
        assert result.restored or number
        if result.restored:  # so that the next round starts from another state
            assert result.undo(apply=True).ok
            assert (of_side(app, 0), of_side(app, 1)) == (damaged, theirs)
