-- The journal's table and functions. Running this again is harmless.
BEGIN;
SET LOCAL lock_timeout = '2s';
SET LOCAL client_min_messages = warning;
SET LOCAL search_path = pg_catalog, pg_temp;
CREATE SCHEMA IF NOT EXISTS denial_guard;

-- Unlogged: entries matter for the length of a call, and must stay out of publications and the WAL.
CREATE UNLOGGED TABLE IF NOT EXISTS denial_guard.entries (
    id bigint GENERATED ALWAYS AS IDENTITY,
    xid xid8 DEFAULT pg_current_xact_id(),
    at timestamptz DEFAULT clock_timestamp(),
    worker text,  -- the process that tagged the write; '' for an agent role; 'ddl' for entries that all must read
    calls text,
    kind text,    -- 'row', 'layout' (how to read rows), 'more' (a number of rows not copied) or 'ddl'
    layout text,
    before text,
    after text
);
-- Sequences, because they outlive a rollback and never wait for a lock.
CREATE SEQUENCE IF NOT EXISTS denial_guard.failures;
CREATE SEQUENCE IF NOT EXISTS denial_guard.readers;
CREATE SEQUENCE IF NOT EXISTS denial_guard.pruned_until MINVALUE 0;
DO $$
DECLARE
    holder text;
BEGIN
    IF to_regclass('denial_guard.entries_by_worker') IS NULL THEN
        CREATE INDEX entries_by_worker ON denial_guard.entries (worker, xid);
        -- Default privileges must not hand out the journal, which holds rows of every table.
        FOR holder IN SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
            FROM pg_class, aclexplode(relacl) WHERE oid = 'denial_guard.entries'::regclass AND grantee <> relowner
        LOOP
            EXECUTE format('REVOKE ALL ON denial_guard.entries FROM %s', holder);
        END LOOP;
    END IF;
END $$;

-- Whether this session's writes are recorded. It is inlined, so other writers pay for no trigger call.
CREATE OR REPLACE FUNCTION denial_guard.watched() RETURNS boolean LANGUAGE sql STABLE
RETURN coalesce(current_setting('denial_guard.call', true), '') <> ''
    OR ARRAY[session_user::text, current_setting('role')] && ARRAY[]::text[];

CREATE OR REPLACE FUNCTION denial_guard.tag(part int) RETURNS text LANGUAGE sql STABLE
RETURN split_part(coalesce(current_setting('denial_guard.call', true), ''), ':', part);

CREATE OR REPLACE FUNCTION denial_guard.chosen(schema text, name text) RETURNS boolean LANGUAGE sql STABLE
RETURN schema !~ '^(pg_|denial_guard|information_schema$)'
    AND (cardinality(ARRAY[]::text[]) = 0 OR schema = ANY (ARRAY[]::text[]))
    AND (cardinality(ARRAY[]::text[]) = 0 OR ARRAY[name, schema || '.' || name] && ARRAY[]::text[]);

-- Records a table's columns as they are now, once per statement, and returns the name of that record.
CREATE OR REPLACE FUNCTION denial_guard.layout(relation oid) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    known text := coalesce(current_setting('denial_guard.layouts', true), '');
    layout text := split_part(split_part(known, ',' || relation || '=', 2), ',', 1);
    root oid;
    description text;
BEGIN
    IF layout = '' THEN
        root := coalesce(pg_partition_root(relation), relation);
        SELECT json_build_array(root::int8, array_agg(attname ORDER BY attnum), array_agg(atttypid::int8 ORDER BY attnum),
            ARRAY(SELECT attname FROM pg_constraint, pg_attribute WHERE conrelid = root AND contype = 'p'
                AND attrelid = root AND attnum = ANY (conkey) ORDER BY array_position(conkey, attnum)))
        INTO description FROM pg_attribute WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped;
        layout := hashtextextended(description, 0);
        INSERT INTO denial_guard.entries (worker, kind, layout, after)
        VALUES (denial_guard.tag(1), 'layout', layout, description);
        known := set_config('denial_guard.layouts', known || ',' || relation || '=' || layout, true);
    END IF;
    RETURN layout;
END $$;

CREATE OR REPLACE FUNCTION denial_guard.fail() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('denial_guard.state', 'failed', true);
    PERFORM nextval('denial_guard.failures');
EXCEPTION WHEN OTHERS THEN  -- probes cannot read the counter either, and report that
END $$;

-- Tries the journal once per transaction, and then holds the lock that keeps it usable. Catching errors on every
-- row would spend a subtransaction on each, and those slow the whole server down.
CREATE OR REPLACE FUNCTION denial_guard.open(relation oid) RETURNS text LANGUAGE plpgsql SET lock_timeout = '1s' AS $$
BEGIN
    PERFORM set_config('denial_guard.layouts', '', true);
    PERFORM denial_guard.layout(relation);
    RETURN set_config('denial_guard.state', 'open', true);
EXCEPTION WHEN OTHERS THEN
    PERFORM denial_guard.fail();
    RETURN 'failed';
END $$;

-- Records all of a table's rows, as created or as deleted. Past the limit, only their number.
CREATE OR REPLACE FUNCTION denial_guard.record_all(relation oid, side text) RETURNS void LANGUAGE plpgsql
SET lock_timeout = '1s' AS $$
DECLARE
    insertion text := format('INSERT INTO denial_guard.entries (worker, calls, kind, layout, %I) '
        'SELECT denial_guard.tag(1), denial_guard.tag(2), $1, $2, %%s FROM ONLY %%s t %%s', side);
    copied bigint;
BEGIN
    EXECUTE format(insertion, 'concat(t.*)', relation::regclass, 'LIMIT 100000')
    USING 'row', denial_guard.layout(relation);
    GET DIAGNOSTICS copied = ROW_COUNT;
    IF copied = 100000 THEN
        EXECUTE format(insertion, 'count(*) - 100000', relation::regclass, '')
        USING 'more', denial_guard.layout(relation);
    END IF;
EXCEPTION WHEN OTHERS THEN
    PERFORM denial_guard.fail();
END $$;

CREATE OR REPLACE FUNCTION denial_guard.on_row() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
SET DateStyle = 'ISO, MDY'
SET IntervalStyle = postgres
SET TimeZone = 'UTC'
SET extra_float_digits = 3
SET bytea_output = hex
SET row_security = off AS $$
DECLARE
    state text := coalesce(current_setting('denial_guard.state', true), '');
    -- Not casts: a table's owner could define one, and it would run with this function's rights.
    before text := nullif(concat(OLD), '');
    after text := nullif(concat(NEW), '');
BEGIN
    IF state = '' THEN
        state := denial_guard.open(TG_RELID);
    END IF;
    IF state = 'open' AND before IS DISTINCT FROM after THEN
        INSERT INTO denial_guard.entries (worker, calls, kind, layout, before, after)
        VALUES (denial_guard.tag(1), denial_guard.tag(2), 'row', denial_guard.layout(TG_RELID), before, after);
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION denial_guard.on_statement() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
SET DateStyle = 'ISO, MDY'
SET IntervalStyle = postgres
SET TimeZone = 'UTC'
SET extra_float_digits = 3
SET bytea_output = hex
SET row_security = off AS $$
BEGIN
    PERFORM set_config('denial_guard.layouts', '', true);  -- the previous statement may have been DDL
    IF TG_OP = 'TRUNCATE' THEN
        PERFORM denial_guard.record_all(TG_RELID, 'before');
    END IF;
    RETURN NULL;
END $$;

-- The chosen tables that lack a trigger, or have one that would not always fire.
CREATE OR REPLACE FUNCTION denial_guard.uncovered() RETURNS TABLE (relation oid) LANGUAGE sql STABLE AS $$
    SELECT c.oid FROM pg_catalog.pg_class c
        JOIN pg_catalog.pg_class root ON root.oid = coalesce(pg_catalog.pg_partition_root(c.oid), c.oid)
        JOIN pg_catalog.pg_namespace n ON n.oid = root.relnamespace
    WHERE c.relkind IN ('r', 'p') AND denial_guard.chosen(nspname, root.relname)
        AND (SELECT count(*) FROM pg_catalog.pg_trigger WHERE tgrelid = c.oid AND tgenabled = 'A'
            AND tgname IN ('denial_guard_row', 'denial_guard_statement')) < CASE c.relkind WHEN 'r' THEN 2 ELSE 1 END
$$;

-- A partitioned table gets no row trigger: its clones would keep covered tables from being attached to it.
CREATE OR REPLACE FUNCTION denial_guard.cover(relation oid) RETURNS void LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s' AS $$
DECLARE
    template text := 'CREATE OR REPLACE TRIGGER denial_guard_%2$s %3$s ON %1$s FOR EACH %2$s '
        'WHEN (denial_guard.watched()) EXECUTE FUNCTION denial_guard.on_%2$s(); '
        'ALTER TABLE ONLY %1$s ENABLE ALWAYS TRIGGER denial_guard_%2$s';
BEGIN
    PERFORM set_config('denial_guard.covering', 'on', true);
    EXECUTE format(template, relation::regclass, 'statement', 'BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE');
    IF (SELECT relkind FROM pg_class WHERE oid = relation) = 'r' THEN
        EXECUTE format(template, relation::regclass, 'row', 'AFTER INSERT OR UPDATE OR DELETE');
    END IF;
    PERFORM set_config('denial_guard.covering', '', true);
END $$;

-- Notes who changed the schema, and covers each new table from its first moment.
CREATE OR REPLACE FUNCTION denial_guard.on_ddl() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
SET DateStyle = 'ISO, MDY'
SET IntervalStyle = postgres
SET TimeZone = 'UTC'
SET extra_float_digits = 3
SET bytea_output = hex
SET row_security = off SET lock_timeout = '1s' AS $$
DECLARE
    created oid;
    unwatched text := '^(pg_temp|denial_guard)';
BEGIN
    IF current_setting('denial_guard.covering', true) = 'on' THEN
        RETURN;
    ELSIF TG_EVENT = 'sql_drop' THEN
        PERFORM FROM pg_event_trigger_dropped_objects() WHERE original AND coalesce(schema_name, '') !~ unwatched;
    ELSE
        PERFORM FROM pg_event_trigger_ddl_commands() WHERE coalesce(schema_name, '') !~ unwatched;
    END IF;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    BEGIN
        INSERT INTO denial_guard.entries (worker, calls, kind) VALUES ('ddl',
            CASE WHEN denial_guard.watched() THEN denial_guard.tag(1) || ':' || denial_guard.tag(2) END, 'ddl');
        IF TG_EVENT = 'ddl_command_end' AND TG_TAG ~ '^(CREATE (TABLE|SCHEMA)|SELECT INTO)' THEN
            FOR created IN SELECT DISTINCT objid FROM pg_event_trigger_ddl_commands(), denial_guard.uncovered()
                WHERE objid = relation AND command_tag IN ('CREATE TABLE', 'CREATE TABLE AS', 'SELECT INTO')
            LOOP
                PERFORM denial_guard.cover(created);
                IF denial_guard.watched() AND TG_TAG IN ('CREATE TABLE AS', 'SELECT INTO') THEN
                    PERFORM denial_guard.record_all(created, 'after');
                END IF;
            END LOOP;
        END IF;
    EXCEPTION WHEN OTHERS THEN
        PERFORM denial_guard.fail();
    END;
END $$;

REVOKE ALL ON FUNCTION denial_guard.on_row, denial_guard.on_statement, denial_guard.on_ddl FROM PUBLIC;
GRANT EXECUTE ON FUNCTION denial_guard.watched TO PUBLIC;

DO $$
DECLARE
    event text;
BEGIN
    IF current_setting('is_superuser')::boolean THEN  -- nobody else may create event triggers
        FOREACH event IN ARRAY ARRAY['ddl_command_end', 'sql_drop'] LOOP
            IF NOT EXISTS (SELECT FROM pg_event_trigger WHERE evtname = 'denial_guard_' || event) THEN
                EXECUTE format('CREATE EVENT TRIGGER denial_guard_%1$s ON %1$s '
                    'EXECUTE FUNCTION denial_guard.on_ddl()', event);
            END IF;
            EXECUTE format('ALTER EVENT TRIGGER denial_guard_%s ENABLE ALWAYS', event);
        END LOOP;
    END IF;
END $$;

COMMIT;

-- One transaction per table, so that no table stays locked while another is waited for.
DO $$
DECLARE
    relation oid;
    skipped text[] := ARRAY[]::text[];
BEGIN
    FOR relation IN SELECT * FROM denial_guard.uncovered() LOOP
        BEGIN
            PERFORM denial_guard.cover(relation);
        EXCEPTION WHEN lock_not_available OR deadlock_detected OR insufficient_privilege THEN
            skipped := skipped || format('%s (%s)', relation::regclass, SQLERRM);
        END;
        COMMIT;
    END LOOP;
    IF cardinality(skipped) > 0 THEN
        RAISE 'These tables were skipped: %. Run this again as their owner, once their open transactions have ended',
            array_to_string(skipped, ', ');
    END IF;
END $$;

SELECT count(DISTINCT coalesce(pg_partition_root(tgrelid), tgrelid)) AS tables,
    EXISTS (SELECT FROM pg_event_trigger WHERE evtname = 'denial_guard_ddl_command_end') AS follows_ddl
FROM pg_trigger WHERE tgname = 'denial_guard_statement';
