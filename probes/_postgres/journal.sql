-- The journal's table and functions. Running this again is harmless, and upgrades an older journal.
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
    worker text,  -- the process that tagged the write; '' for an agent role; 'ddl' or 'writes' for what all must read
    calls text,
    kind text,    -- 'row', 'more' (a number of further rows), 'layout' (how to read rows), 'ddl', 'drop' or 'write'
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
    IF NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = 'denial_guard.entries'::regclass AND attname = 'lines')
    THEN
        -- The rows of a 'more', if they were copied, joined by a backslash: rows themselves only hold those in pairs.
        ALTER TABLE denial_guard.entries ADD lines text, ALTER lines SET STORAGE EXTERNAL;
    END IF;
END $$;

-- Whether this session's rows are recorded. It is inlined, so other writers pay for no call on each row.
CREATE OR REPLACE FUNCTION denial_guard.watched() RETURNS boolean LANGUAGE sql STABLE
RETURN coalesce(current_setting('denial_guard.call', true), '') <> ''
    OR cardinality({agent_roles}) > 0 AND ARRAY[session_user::text, current_setting('role')] && {agent_roles};

CREATE OR REPLACE FUNCTION denial_guard.tag(part int) RETURNS text LANGUAGE sql STABLE
RETURN split_part(coalesce(current_setting('denial_guard.call', true), ''), ':', part);

CREATE OR REPLACE FUNCTION denial_guard.chosen(schema text, name text) RETURNS boolean LANGUAGE sql STABLE
RETURN schema !~ '^(pg_|denial_guard|information_schema$)'
    AND (cardinality({schemas}) = 0 OR schema = ANY ({schemas}))
    AND (cardinality({tables}) = 0 OR ARRAY[name, schema || '.' || name] && {tables});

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
        -- A virtual column gets no name, since a trigger sees NULL for its value.
        SELECT json_build_array(root::int8, array_agg(CASE WHEN attgenerated <> 'v' THEN attname END ORDER BY attnum),
            array_agg(atttypid::int8 ORDER BY attnum),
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

-- Shows in pg_locks which calls an open transaction has written for. The locks are shared, so they stop nobody.
CREATE OR REPLACE FUNCTION denial_guard.sign() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_try_advisory_xact_lock_shared({signature},
        ('x' || left(encode(sha256(convert_to(call, 'UTF8')), 'hex'), 7))::bit(28)::int)
    FROM string_to_table(denial_guard.tag(2), ',') AS call;
END $$;

CREATE OR REPLACE FUNCTION denial_guard.fetch(source refcursor) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY EXECUTE format('FETCH 2000 FROM %I', source);
END $$;

-- Records a cursor's rows, as deleted ('before') or created ('after'): the first in an entry each, and the rest many
-- to an entry, which costs a fraction of that. Sooner than run the statement into its time limit, it stops early, and
-- returns how many it has recorded; otherwise NULL.
CREATE OR REPLACE FUNCTION denial_guard.record(relation oid, side text, source refcursor, most bigint) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    deadline timestamptz := statement_timestamp() + 0.6 * nullif(current_setting('statement_timeout'), '0')::interval;
    described text := denial_guard.layout(relation);
    fetched bigint;
    copied bigint;
BEGIN
    INSERT INTO denial_guard.entries (worker, calls, kind, layout, before, after)
    SELECT denial_guard.tag(1), denial_guard.tag(2), 'row', described,
        CASE side WHEN 'before' THEN line END, CASE side WHEN 'after' THEN line END
    FROM denial_guard.fetch(source) AS line;
    GET DIAGNOSTICS fetched = ROW_COUNT;
    copied := fetched;
    WHILE fetched = 2000 AND (copied >= most OR clock_timestamp() > deadline) IS NOT TRUE LOOP
        WITH stored AS (
            INSERT INTO denial_guard.entries (worker, calls, kind, layout, before, after, lines)
            SELECT denial_guard.tag(1), denial_guard.tag(2), 'more', described,
                CASE side WHEN 'before' THEN count(*) END, CASE side WHEN 'after' THEN count(*) END,
                string_agg(line, chr(92))
            FROM denial_guard.fetch(source) WITH ORDINALITY AS f (line, number)
            GROUP BY CASE WHEN octet_length(line) > 2000 THEN number END  -- a wide row goes alone
            RETURNING coalesce(before, after)::int AS number)
        SELECT coalesce(sum(number), 0) INTO fetched FROM stored;
        copied := copied + fetched;
    END LOOP;
    CLOSE source;
    RETURN CASE WHEN fetched = 2000 THEN copied END;
END $$;

CREATE OR REPLACE FUNCTION denial_guard.record_count(relation oid, side text, number bigint) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO denial_guard.entries (worker, calls, kind, layout, before, after)
    VALUES (denial_guard.tag(1), denial_guard.tag(2), 'more', denial_guard.layout(relation),
        CASE side WHEN 'before' THEN number END, CASE side WHEN 'after' THEN number END);
END $$;

-- Records all of a table's rows. Past the limit, only their number.
CREATE OR REPLACE FUNCTION denial_guard.record_all(relation oid, side text) RETURNS void LANGUAGE plpgsql
{settings} SET lock_timeout = '1s' AS $$
DECLARE
    source refcursor;
    copied bigint;
    total bigint;
BEGIN
    OPEN source NO SCROLL FOR EXECUTE format('SELECT concat(t.*) FROM ONLY %s t', relation::regclass);
    copied := denial_guard.record(relation, side, source, {rows_copied});
    IF copied IS NOT NULL THEN
        EXECUTE format('SELECT count(*) FROM ONLY %s', relation::regclass) INTO total;
        PERFORM denial_guard.record_count(relation, side, total - copied);
    END IF;
EXCEPTION WHEN OTHERS THEN
    PERFORM denial_guard.fail();
END $$;

CREATE OR REPLACE FUNCTION denial_guard.on_rows() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
{settings} SET jit = off AS $$
DECLARE
    side text := CASE TG_OP WHEN 'DELETE' THEN 'before' ELSE 'after' END;
    source refcursor;
    copied bigint;
BEGIN
    IF NOT denial_guard.watched() THEN
        RETURN NULL;
    ELSIF TG_OP = 'UPDATE' THEN
        -- FULL rules out a nested loop, which a plan kept from a statement of one row would have.
        INSERT INTO denial_guard.entries (worker, calls, kind, layout, before, after)
        SELECT denial_guard.tag(1), denial_guard.tag(2), 'row', (SELECT denial_guard.layout(TG_RELID)), o.line, n.line
        FROM (SELECT row_number() OVER (), concat(t.*) FROM old_rows t) o (number, line)
            FULL JOIN (SELECT row_number() OVER (), concat(t.*) FROM changed_rows t) n (number, line) USING (number)
        WHERE o.line IS DISTINCT FROM n.line;
    ELSE
        OPEN source NO SCROLL FOR SELECT concat(t.*) FROM changed_rows t;
        copied := denial_guard.record(TG_RELID, side, source, NULL);
        IF copied IS NOT NULL THEN
            PERFORM denial_guard.record_count(TG_RELID, side, (SELECT count(*) FROM changed_rows) - copied);
        END IF;
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION denial_guard.on_row() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
{settings} AS $$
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

-- Notes that a transaction, whoever's it is, writes to a table. Such entries clear themselves away, but for the
-- newest of each sort, which still tells an idle probe that the table has changed.
CREATE OR REPLACE FUNCTION denial_guard.note(relation oid, verb text, writer text) RETURNS void LANGUAGE plpgsql
SET lock_timeout = '100ms' AS $$
DECLARE
    number bigint;
BEGIN
    BEGIN  -- a block that writes nothing spends no transaction id
        LOCK denial_guard.entries IN ROW EXCLUSIVE MODE;
    EXCEPTION WHEN OTHERS THEN
        PERFORM denial_guard.fail();
        RETURN;
    END;
    INSERT INTO denial_guard.entries (worker, calls, kind, layout, after)
    VALUES ('writes', writer, 'write', relation, verb) RETURNING id INTO number;
    -- At a stricter level, this could fail the transaction.
    IF number % 500 = 0 AND current_setting('transaction_isolation') = 'read committed' THEN
        DELETE FROM denial_guard.entries WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM denial_guard.entries WHERE ctid = ANY (ARRAY(
                SELECT lag(ctid) OVER (PARTITION BY layout, after, calls IS NULL ORDER BY id)
                FROM (SELECT ctid, * FROM denial_guard.entries WHERE worker = 'writes' ORDER BY xid LIMIT 2000) oldest
                WHERE at < now() - interval '5 minutes'))
            FOR UPDATE SKIP LOCKED));
    END IF;
END $$;

CREATE OR REPLACE FUNCTION denial_guard.on_statement() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    writer text := CASE WHEN denial_guard.watched() THEN denial_guard.tag(1) || ':' || denial_guard.tag(2) END;
    state text := coalesce(current_setting('denial_guard.state', true), '');
    noted text := coalesce(current_setting('denial_guard.noted', true), '');
    write text := concat('<', TG_RELID, TG_OP, writer, '>');
BEGIN
    IF writer IS NOT NULL THEN
        PERFORM set_config('denial_guard.layouts', '', true), denial_guard.sign();  -- DDL may have come between
        state := coalesce(nullif(state, ''), denial_guard.open(TG_RELID));
        IF TG_OP = 'TRUNCATE' THEN
            PERFORM denial_guard.record_all(TG_RELID, 'before');
        END IF;
    END IF;
    IF state <> 'failed' AND strpos(noted, write) = 0 THEN
        noted := set_config('denial_guard.noted', right(noted, 4000) || write, true);
        PERFORM denial_guard.note(TG_RELID, TG_OP, writer);
    END IF;
    RETURN NULL;
END $$;

-- A statement on a parent fires none of its children's statement triggers, and takes their rows for the parent's.
-- So in a family of tables, the journal has to follow each row.
CREATE OR REPLACE FUNCTION denial_guard.has_family(relation oid) RETURNS boolean LANGUAGE sql STABLE
RETURN EXISTS (SELECT FROM pg_inherits WHERE inhrelid = relation)
    OR EXISTS (SELECT FROM pg_inherits WHERE inhparent = relation);

-- The tables, chosen now or earlier, that lack a trigger, or have one that is outdated or would not always fire.
CREATE OR REPLACE FUNCTION denial_guard.uncovered() RETURNS TABLE (relation oid) LANGUAGE sql STABLE AS $$
    SELECT c.oid FROM pg_catalog.pg_class c,
        LATERAL (SELECT string_agg(
            CASE WHEN tgenabled <> 'A' OR tgname = 'denial_guard_statement' AND tgqual IS NOT NULL
                THEN '?' ELSE substr(tgname, 14) END, ' ' ORDER BY tgname)
            FROM pg_catalog.pg_trigger WHERE tgrelid = c.oid AND tgname = ANY ({triggers})) t (triggers)
    WHERE c.oid >= 16384 AND c.relkind IN ('r', 'p') AND c.relpersistence <> 't' AND CASE
        WHEN triggers IS NULL THEN EXISTS (
            WITH RECURSIVE lineage (oid) AS (
                SELECT c.oid UNION SELECT inhparent FROM lineage JOIN pg_catalog.pg_inherits ON inhrelid = lineage.oid)
            SELECT FROM lineage JOIN pg_catalog.pg_class a USING (oid)
                JOIN pg_catalog.pg_namespace n ON n.oid = a.relnamespace
            WHERE NOT a.relispartition AND denial_guard.chosen(nspname, a.relname))
        WHEN triggers = 'delete insert statement update' THEN denial_guard.has_family(c.oid)
        ELSE triggers <> CASE c.relkind WHEN 'r' THEN 'row statement' ELSE 'statement' END END
$$;

-- A partitioned table gets no row trigger: its clones would keep covered tables from being attached to it.
CREATE OR REPLACE FUNCTION denial_guard.cover(relation oid) RETURNS void LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s' AS $$
DECLARE
    holds_rows boolean := (SELECT relkind FROM pg_class WHERE oid = relation) = 'r';
    by_row boolean := holds_rows AND denial_guard.has_family(relation);
    by_statement boolean := holds_rows AND NOT by_row;
    -- Cheaper than watched(), which would be inlined anew for each statement. on_statement has set it.
    recording text := 'WHEN (current_setting(''denial_guard.state'', true) = ''open'') '
        'EXECUTE FUNCTION denial_guard.on_rows()';
    name text;
    wanted boolean;
    definition text;
BEGIN
    PERFORM set_config('denial_guard.covering', 'on', true);
    FOR name, wanted, definition IN VALUES
        ('statement', true, 'BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON %s '
            'EXECUTE FUNCTION denial_guard.on_statement()'),
        ('row', by_row, 'AFTER INSERT OR UPDATE OR DELETE ON %s FOR EACH ROW '
            'WHEN (denial_guard.watched()) EXECUTE FUNCTION denial_guard.on_row()'),
        ('insert', by_statement, 'AFTER INSERT ON %s REFERENCING NEW TABLE changed_rows %s'),
        ('delete', by_statement, 'AFTER DELETE ON %s REFERENCING OLD TABLE changed_rows %s'),
        ('update', by_statement, 'AFTER UPDATE ON %s REFERENCING OLD TABLE old_rows NEW TABLE changed_rows %s')
    LOOP
        name := 'denial_guard_' || name;
        IF wanted THEN
            EXECUTE format('CREATE OR REPLACE TRIGGER %1$s %2$s; ALTER TABLE ONLY %3$s ENABLE ALWAYS TRIGGER %1$s',
                name, format(definition, relation::regclass, recording), relation::regclass);
        ELSIF EXISTS (SELECT FROM pg_trigger WHERE tgrelid = relation AND tgname = name) THEN
            EXECUTE format('DROP TRIGGER %s ON %s', name, relation::regclass);
        END IF;
    END LOOP;
    PERFORM set_config('denial_guard.covering', '', true);
END $$;

-- No trigger fires for the rows of a dropped table, and no event says beforehand which tables a DROP will take. So
-- the rows of each that the SQL seems to name are recorded first, and taken back if it is still there afterwards.
CREATE OR REPLACE FUNCTION denial_guard.before_drop() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    doomed oid;
    spans json[];
    first bigint;
BEGIN
    PERFORM set_config('denial_guard.layouts', '', true);
    FOR doomed IN
        WITH RECURSIVE named (kind, name) AS (
            SELECT lower(clause[1]), coalesce(replace(word[1], '""', '"'), lower(word[2]))
            FROM regexp_matches(current_query(), '\mdrop\s+(table|schema)\s([^;]*)', 'gi') clause,
                regexp_matches(clause[2], '"((?:[^"]|"")+)"|([\w$]+)', 'g') word
        ), family (oid) AS (
            SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
                JOIN named ON name = CASE kind WHEN 'table' THEN relname ELSE nspname END
            UNION SELECT inhrelid FROM family JOIN pg_inherits ON inhparent = family.oid)
        SELECT tgrelid FROM family JOIN pg_trigger ON tgrelid = family.oid
        WHERE tgname IN ('denial_guard_row', 'denial_guard_delete')
    LOOP
        first := nextval('denial_guard.entries_id_seq');
        PERFORM denial_guard.record_all(doomed, 'before');
        INSERT INTO denial_guard.entries (worker, kind, layout) SELECT denial_guard.tag(1), 'drop', doomed
        WHERE current_setting('transaction_isolation') = 'read committed';  -- or else newer rows may be out of view
        spans := spans || json_build_array(doomed::int8, first, currval('denial_guard.entries_id_seq'));
    END LOOP;
    PERFORM set_config('denial_guard.doomed', coalesce(spans::text, ''), true);
END $$;

CREATE OR REPLACE FUNCTION denial_guard.on_drop() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET lock_timeout = '1s' AS $$
BEGIN
    IF NOT denial_guard.watched() THEN
        RETURN;
    ELSIF TG_EVENT = 'ddl_command_start' THEN
        PERFORM denial_guard.before_drop();
    ELSE
        DELETE FROM denial_guard.entries
        USING unnest(nullif(current_setting('denial_guard.doomed', true), '')::json[]) AS span
        WHERE worker = denial_guard.tag(1) AND xid = pg_current_xact_id() AND kind IN ('row', 'more', 'drop')
            AND id BETWEEN (span ->> 1)::int8 AND (span ->> 2)::int8
            AND EXISTS (SELECT FROM pg_class WHERE oid = (span ->> 0)::oid);
    END IF;
EXCEPTION WHEN OTHERS THEN
    PERFORM denial_guard.fail();
END $$;

-- Notes who changed the schema, and covers each new table from its first moment.
CREATE OR REPLACE FUNCTION denial_guard.on_ddl() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER
{settings} SET lock_timeout = '1s' AS $$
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
        PERFORM denial_guard.sign();
        -- A dump, known by its two settings, brings its own triggers, and would fail on finding them there.
        IF TG_EVENT = 'ddl_command_end' AND TG_TAG ~ '^((CREATE|ALTER) (FOREIGN )?TABLE|CREATE SCHEMA|SELECT INTO)'
            AND (current_setting('check_function_bodies')::boolean
                OR (SELECT source FROM pg_settings WHERE name = 'xmloption') <> 'session')
        THEN
            PERFORM denial_guard.cover(tgrelid) FROM pg_trigger
            WHERE tgname = 'denial_guard_delete' AND denial_guard.has_family(tgrelid);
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

REVOKE ALL ON FUNCTION denial_guard.on_row, denial_guard.on_rows, denial_guard.on_statement, denial_guard.on_ddl,
    denial_guard.on_drop FROM PUBLIC;
GRANT EXECUTE ON FUNCTION denial_guard.watched, denial_guard.uncovered, denial_guard.chosen, denial_guard.has_family
TO PUBLIC;

-- Owners may restore their tables' triggers from a dump. Those who could dump every table may dump the journal too.
DO $$
DECLARE
    owner regrole;
    reads_all boolean;
BEGIN
    FOR owner, reads_all IN
        WITH tables AS (
            SELECT c.oid, relowner, relrowsecurity, relforcerowsecurity
            FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
            WHERE relkind = 'r' AND nspname !~ '^(pg_|denial_guard|information_schema$)')
        SELECT r.oid, NOT EXISTS (SELECT FROM tables t WHERE NOT has_table_privilege(r.oid, t.oid, 'SELECT')
            OR relrowsecurity AND NOT rolbypassrls
                AND (relforcerowsecurity OR NOT pg_has_role(r.oid, relowner, 'USAGE')))
        FROM pg_roles r WHERE NOT rolsuper AND r.oid IN (
            SELECT relowner FROM tables UNION SELECT datdba FROM pg_database WHERE datname = current_database())
    LOOP
        EXECUTE format('GRANT USAGE ON SCHEMA denial_guard TO %1$s; GRANT EXECUTE ON FUNCTION '
            'denial_guard.on_row, denial_guard.on_rows, denial_guard.on_statement TO %1$s', owner);
        IF reads_all THEN
            EXECUTE format('GRANT SELECT ON denial_guard.entries, denial_guard.entries_id_seq, denial_guard.failures, '
                'denial_guard.pruned_until TO %1$s; GRANT SELECT, USAGE ON denial_guard.readers TO %1$s', owner);
        END IF;
    END LOOP;
END $$;

DO $$
DECLARE
    drops text := 'WHEN TAG IN (''DROP TABLE'', ''DROP SCHEMA'') EXECUTE FUNCTION denial_guard.on_drop()';
    name text;
    definition text;
BEGIN
    IF current_setting('is_superuser')::boolean THEN  -- nobody else may create event triggers
        FOR name, definition IN VALUES
            ('denial_guard_ddl_command_end', 'ddl_command_end EXECUTE FUNCTION denial_guard.on_ddl()'),
            ('denial_guard_sql_drop', 'sql_drop EXECUTE FUNCTION denial_guard.on_ddl()'),
            ('denial_guard_before_drop', 'ddl_command_start ' || drops),
            ('denial_guard_after_drop', 'ddl_command_end ' || drops)
        LOOP
            IF NOT EXISTS (SELECT FROM pg_event_trigger WHERE evtname = name) THEN
                EXECUTE format('CREATE EVENT TRIGGER %s ON %s', name, definition);
            END IF;
            EXECUTE format('ALTER EVENT TRIGGER %s ENABLE ALWAYS', name);
        END LOOP;
    END IF;
END $$;
{grants}
COMMIT
