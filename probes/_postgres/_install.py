"""The SQL that installs, prunes and removes the journal, and a way to run it.

Each script is a list of steps that run one after another, outside any transaction.
"""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta

import psycopg

from denial_guard.model._errors import GuardError
from denial_guard.model._postgres import Dsn
from denial_guard.probes._postgres._connection import OUTPUT_SETTINGS, identifier, literal, script

#: How many of a table's rows TRUNCATE, DROP and CREATE TABLE AS copy into the journal. The rest are counted.
ROWS_COPIED = 1_000_000
#: The first key of the advisory locks by which an open transaction shows the calls that it has written for.
SIGNATURE = 0x64656E79
_TRIGGERS = [f"denial_guard_{name}" for name in ("statement", "row", "insert", "update", "delete")]

_EACH_TABLE = """-- One transaction per table, so that no table stays locked while another is waited for.
DO $$
DECLARE
    relation oid;
    skipped text[] := ARRAY[]::text[];
BEGIN
    FOR relation IN {tables} LOOP
        BEGIN
            {action};
        EXCEPTION WHEN lock_not_available OR deadlock_detected OR insufficient_privilege THEN
            skipped := skipped || format('%s (%s)', relation::regclass, SQLERRM);
        END;
        COMMIT;
    END LOOP;
    IF cardinality(skipped) > 0 THEN
        RAISE 'These tables were skipped: %. Run this again as their owner, once their open transactions have ended',
            array_to_string(skipped, ', ');
    END IF;
END $$"""

_DROP_TRIGGERS = "SET LOCAL lock_timeout = '2s'" + "".join(
    f";\n            EXECUTE format('DROP TRIGGER IF EXISTS {name} ON %s', relation::regclass)" for name in _TRIGGERS
)
_DROP_EVENT_TRIGGERS = ";\n".join(
    f"DROP EVENT TRIGGER IF EXISTS denial_guard_{name}"
    for name in ("ddl_command_end", "sql_drop", "before_drop", "after_drop")
)
_DROP_THE_REST = """-- Each by name, and the schema only if that empties it: nothing of anyone else's goes with them.
DROP FUNCTION IF EXISTS denial_guard.on_row, denial_guard.on_statement, denial_guard.on_ddl, denial_guard.watched,
    denial_guard.tag, denial_guard.chosen, denial_guard.layout, denial_guard.fail, denial_guard.open,
    denial_guard.record_all, denial_guard.uncovered, denial_guard.cover, denial_guard.on_rows, denial_guard.sign,
    denial_guard.record, denial_guard.record_count, denial_guard.fetch, denial_guard.note, denial_guard.has_family,
    denial_guard.on_drop, denial_guard.before_drop;
DROP TABLE IF EXISTS denial_guard.entries;
DROP SEQUENCE IF EXISTS denial_guard.failures, denial_guard.readers, denial_guard.pruned_until;
DO $$ BEGIN
    DROP SCHEMA IF EXISTS denial_guard;
EXCEPTION WHEN dependent_objects_still_exist THEN
END $$"""

_GRANTS = """GRANT USAGE ON SCHEMA denial_guard TO {role};
GRANT SELECT ON denial_guard.entries, denial_guard.failures, denial_guard.pruned_until TO {role};
GRANT SELECT, USAGE ON denial_guard.readers TO {role};"""

_SUMMARY = """SELECT count(DISTINCT coalesce(pg_partition_root(tgrelid), tgrelid)) AS tables,
    EXISTS (SELECT FROM pg_event_trigger WHERE evtname = 'denial_guard_ddl_command_end') AS follows_ddl
FROM pg_trigger WHERE tgname = 'denial_guard_statement'"""

_PRUNE = """-- The mark lets a call that was still running report that its entries may be gone.
SELECT setval('denial_guard.pruned_until', greatest(last_value, ceil(extract(epoch FROM {cutoff}))::int8))
FROM denial_guard.pruned_until;
-- The newest note of each sort of write stays, to tell an idle probe that the table has changed.
WITH newest AS (SELECT max(id) FROM denial_guard.entries WHERE kind = 'write' GROUP BY layout, after, calls IS NULL),
    pruned AS (DELETE FROM denial_guard.entries WHERE at < {cutoff} AND id NOT IN (TABLE newest) RETURNING 1)
SELECT count(*) AS entries FROM pruned"""


def install(
    *,
    agent_roles: Sequence[str] = (),
    readers: Sequence[str] = (),
    schemas: Sequence[str] = (),
    tables: Sequence[str] = (),
) -> list[str]:
    """Its last step returns the number of tables covered, and whether new ones will be."""
    objects = script("journal").format(
        agent_roles=_array(agent_roles),
        schemas=_array(schemas),
        tables=_array(tables),
        triggers=_array(_TRIGGERS),
        rows_copied=ROWS_COPIED,
        signature=SIGNATURE,
        settings="\n".join(f"SET {name} = {value}" for name, value in OUTPUT_SETTINGS.items()),
        grants="\n".join(_GRANTS.format(role=identifier(role)) for role in readers),
    )
    # A misspelt name fails here, before anything is installed.
    checks = [f"{literal(identifier(role))}::regrole" for role in agent_roles]
    checks += [f"{literal(identifier(schema))}::regnamespace" for schema in schemas]
    checks += [
        f"{literal(identifier(*table.split('.', 1)))}::regclass" for table in tables if "." in table or not schemas
    ]
    cover = _EACH_TABLE.format(
        tables="SELECT * FROM denial_guard.uncovered()", action="PERFORM denial_guard.cover(relation)"
    )
    return [*([f"SELECT {', '.join(checks)}"] if checks else []), objects.strip(), cover, _SUMMARY]


def uninstall() -> list[str]:
    tables = f"SELECT DISTINCT tgrelid FROM pg_trigger WHERE tgname = ANY ({_array(_TRIGGERS)})"
    return [_DROP_EVENT_TRIGGERS, _EACH_TABLE.format(tables=tables, action=_DROP_TRIGGERS), _DROP_THE_REST]


def prune(older_than: timedelta) -> list[str]:
    """It returns the number of entries deleted."""
    return [_PRUNE.format(cutoff=f"now() - interval '{older_than.total_seconds():f} seconds'")]


def run(dsn: str, steps: Sequence[str]) -> tuple[int, ...]:
    """Run a script, and return the row that its last statement gives, if any."""
    with Dsn(dsn).connect() as connection, connection.cursor() as cursor:
        try:
            for step in steps:
                cursor.execute(step.encode())
        except psycopg.Error as error:
            cause = error.diag.message_primary or "the connection to the server was lost"
        else:
            while cursor.nextset():
                pass
            return tuple(cursor.fetchall()[0]) if cursor.description else ()
        connection.close()
    mend = ". Is the journal installed?" if "denial_guard.pruned_until" in cause else "."
    raise GuardError(f"{cause}{mend}")


def _array(names: Sequence[str]) -> str:
    return f"ARRAY[{', '.join(map(literal, names))}]::text[]"
