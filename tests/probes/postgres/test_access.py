"""Grants, owners, roles and row security are changes too."""

import pytest
from support.postgres_changes import is_quiet, schema_changes

from denial_guard import Guard

ARTICLES = ("updated", "privileges", "articles", "articles")
SECURITY = ("updated", "row security", "articles", "articles")
ROLE = ("updated", "role", "{role}", "{role}")
STEPS = [
    ("GRANT SELECT ON articles TO {role}", ARTICLES),
    ("GRANT SELECT ON articles TO {role}", None),
    ("GRANT SELECT ON articles TO {role} WITH GRANT OPTION", ARTICLES),
    ("GRANT UPDATE (title) ON articles TO PUBLIC", ARTICLES),
    ("REVOKE ALL ON articles FROM {role}", ARTICLES),
    ("ALTER TABLE articles OWNER TO {role}", ARTICLES),
    ("REVOKE ALL ON articles FROM {role}", ARTICLES),
    ("ALTER TABLE articles ENABLE ROW LEVEL SECURITY", SECURITY),
    ("ALTER TABLE articles FORCE ROW LEVEL SECURITY", SECURITY),
    ("ALTER TABLE articles DISABLE ROW LEVEL SECURITY", SECURITY),
    ("ALTER POLICY mine ON articles TO {role}", ("updated", "policy", "articles", "mine")),
    ("REVOKE ALL ON v FROM {role}", None),
    ("GRANT SELECT ON v TO {role}", ("updated", "privileges", "v", "v")),
    ("ALTER VIEW v SET (security_barrier)", ("updated", "view", "v", "v")),
    ("REVOKE EXECUTE ON FUNCTION f FROM PUBLIC", ("updated", "privileges", "f", "f")),
    ("GRANT CREATE ON SCHEMA public TO {role}", ("updated", "privileges", "public", "public")),
    ("REVOKE CONNECT ON DATABASE {db} FROM PUBLIC", ("updated", "privileges", "{db}", "{db}")),
    ("ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {role}", ("updated", "default privileges", "{db}", "{db}")),
    ("ALTER DATABASE {db} SET row_security = off", ("updated", "settings", "{db}", "{db}")),
    ("ALTER ROLE {role} SUPERUSER", ROLE),
    ("ALTER ROLE {role} SUPERUSER", None),
    ("ALTER ROLE {role} PASSWORD 'hunter2'", ("updated", "password", "{role}", "{role}")),
    ("ALTER ROLE {role} SET app.key = 'hunter2'", ROLE),
    ("ALTER ROLE {role} SET app.key = 'hunter2!'", ROLE),
    ("GRANT pg_monitor TO {role}", ROLE),
    ("CREATE ROLE {role}_2", ("created", "role", "{role}_2", "{role}_2")),
    ("DROP ROLE {role}_2", ("deleted", "role", "{role}_2", "{role}_2")),
    ("CREATE EXTENSION citext", ("created", "extension", "citext", "citext")),
]


def test_each_change_of_access_is_one_schema_change(db, watch, role):
    names = {"role": role()[0], "db": db.info.dbname}
    db.execute("""
        CREATE POLICY mine ON articles USING (true); CREATE VIEW v AS SELECT 1;
        CREATE FUNCTION f() RETURNS int RETURN 1
    """)
    probe = watch()
    for statement, change in STEPS:
        db.execute(statement.format(**names))
        delta = probe.poll()
        assert schema_changes(delta) == ({tuple(part.format(**names) for part in change)} if change else set()), (
            statement
        )
        assert "hunter2" not in str([change.after for change in delta.changes])


def test_a_grant_shows_who_may_now_do_what(db, watch, role):
    (name, _), probe = role(), watch()
    db.execute(f"GRANT SELECT, DELETE ON articles TO {name}")
    (change,) = probe.poll().changes
    assert change.after["definition"] == (
        f"{change.before['definition']}; GRANT DELETE, SELECT ON TABLE public.articles TO {name}"
    )


def test_losing_sight_of_passwords_changes_no_role(db, watch, connect, role):
    (name, _), tool = role(), connect()
    db.execute(f"GRANT SELECT ON articles TO {name}")
    probe = watch(tool)
    tool.execute(f"SET ROLE {name}")
    assert is_quiet(probe.poll())


def test_a_role_with_only_select_sees_roles_change_unless_it_watches_a_part(db, watch, role):
    (name, dsn), (other, _) = role(), role()
    db.execute(f"GRANT SELECT ON articles TO {name}")
    whole, part = watch(dsn), watch(dsn, tables="articles")
    db.execute(f"ALTER ROLE {other} BYPASSRLS")
    assert schema_changes(whole.poll()) == {("updated", "role", other, other)}
    assert is_quiet(part.poll())


@pytest.mark.parametrize("capture", ["copy", "journal"])
@pytest.mark.parametrize(
    "sql",
    ["GRANT ALL ON articles TO PUBLIC", "ALTER ROLE {} CREATEDB", "ALTER TABLE articles ENABLE ROW LEVEL SECURITY"],
)
def test_changing_access_is_not_changing_nothing(db, watch, role, install, capture, sql):
    name, _ = role()
    if capture == "journal":
        install()
    probe = watch(capture=capture)
    guard, tool = Guard(probe, on_contradiction="trace"), probe.tag(db)
    with guard.session() as session:
        guard.tool(lambda sql: tool.execute(sql), name="run_sql")(sql.format(name))
        (finding,) = session.check("I changed nothing.").findings
    # No trigger fires for a role, so the journal cannot tell whose change that was.
    assert finding.verdict == ("unverifiable" if capture == "journal" and "ROLE" in sql else "contradicted")
