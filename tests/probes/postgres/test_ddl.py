"""The SQL kept with a dropped object must make the same object again."""

import re
import subprocess

import pytest
from support.postgres_server import find_programs

SCHEMA = """
    CREATE SCHEMA "Odd one";
    CREATE TYPE mood AS ENUM ('sad', 'it''s fine');
    CREATE TYPE pair AS ("A b" int, c text);
    CREATE DOMAIN price AS numeric(9, 2) DEFAULT 1 NOT NULL CHECK (VALUE > 0);
    CREATE SEQUENCE tickets AS smallint START 5 CYCLE;
    CREATE FUNCTION noop() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
    REVOKE ALL ON FUNCTION noop FROM PUBLIC;
    CREATE UNLOGGED TABLE "Odd one"."a ""b"" %s" (
        id serial PRIMARY KEY, n int GENERATED ALWAYS AS IDENTITY (START 7), "Name" text COLLATE "C" NOT NULL UNIQUE,
        mood mood DEFAULT 'sad', pair pair, price price, twice int GENERATED ALWAYS AS (id * 2) STORED,
        ticket int DEFAULT nextval('tickets'), article int REFERENCES articles ON DELETE CASCADE, CHECK (id > 0));
    ALTER TABLE articles ADD CONSTRAINT late CHECK (id > 100) NOT VALID, ENABLE ROW LEVEL SECURITY, OWNER TO {role};
    CREATE INDEX ON articles (lower(title)) WHERE id > 1;
    CREATE TRIGGER off AFTER INSERT ON articles EXECUTE FUNCTION noop();
    ALTER TABLE articles DISABLE TRIGGER off;
    CREATE POLICY mine ON articles AS RESTRICTIVE FOR UPDATE TO {role} USING (true) WITH CHECK (id > 0);
    CREATE RULE tell AS ON DELETE TO articles DO ALSO NOTIFY gone;
    GRANT SELECT, UPDATE (title) ON articles TO PUBLIC;
    CREATE TABLE drafts (note text) INHERITS (articles);
    ALTER TABLE drafts NO INHERIT articles; ALTER TABLE drafts INHERIT articles;
    CREATE VIEW ids WITH (security_barrier) AS SELECT id FROM articles;
    CREATE MATERIALIZED VIEW titles AS SELECT title FROM articles;
    GRANT SELECT ON ids TO {role} WITH GRANT OPTION;
    CREATE TABLE deep (id int NOT NULL, kind text);
    CREATE TABLE events (id int PRIMARY KEY, kind text) PARTITION BY RANGE (id);
    CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (10) PARTITION BY HASH (id);
    ALTER TABLE early ATTACH PARTITION deep FOR VALUES WITH (MODULUS 1, REMAINDER 0);
    CREATE INDEX ON events (kind);
    CREATE TABLE counters (id int, n serial)
"""
FIRST = ["schema", "extension", "type", "sequence", "function", "table"]


def dump(dsn):
    command = [find_programs() / "pg_dump", "--schema-only", dsn]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    # A random key, and the names that version 18 gives to NOT NULL, which are not kept.
    return re.sub(r"restrict .*|CONSTRAINT \w+_not_null ", "", text).splitlines()


@pytest.mark.parametrize(
    "drop",
    [
        'DROP SCHEMA "Odd one" CASCADE; DROP TABLE posts, events CASCADE; DROP FUNCTION noop; DROP SEQUENCE tickets;'
        "DROP TYPE mood, pair, price",
        "DROP TABLE posts CASCADE",
        "DROP INDEX events_kind_idx; ALTER TABLE counters DROP n; DROP TRIGGER off ON posts; DROP POLICY mine ON posts",
    ],
)
def test_what_was_dropped_can_be_made_again(db, watch, role, postgres_dsn, drop):
    db.execute(SCHEMA.format(role=role()[0]))
    probe = watch()
    db.execute("ALTER TABLE articles RENAME TO posts")  # which the definitions of other objects must follow
    probe.poll()
    before = dump(postgres_dsn)
    db.execute(drop)
    assert dump(postgres_dsn) != before
    dropped = [change for change in probe.poll().changes if (change.subject, change.kind) == ("schema", "deleted")]
    dropped.sort(key=lambda change: [*FIRST, change.key["type"]].index(change.key["type"]))
    db.execute("SET search_path = pg_catalog")
    for phase in ("create", "finish"):
        for statement in (statement for change in dropped for statement in change._exact[phase]):
            db.execute(statement)
    assert dump(postgres_dsn) == before


def test_a_definition_that_a_lock_hid_is_not_guessed(db, watch, connect):
    db.execute("CREATE INDEX ON articles (lower(title))")
    holder = connect()
    holder.execute("DROP TABLE articles")
    probe = watch()
    holder.commit()
    (change,) = probe.poll().changes
    assert (change.key["type"], change._exact) == ("table", None)
