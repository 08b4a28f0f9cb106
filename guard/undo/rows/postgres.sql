-- What a restore asks the catalogs. Each query below follows this common part.
-- A label is the name that the probe gives: bare in its default schema, and else schema.name.
WITH space AS NOT MATERIALIZED (
    SELECT oid, nspname, CASE nspname WHEN %(schema)s THEN '' ELSE nspname || '.' END AS prefix
    FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema$)'
), relation AS NOT MATERIALIZED (
    SELECT c.oid, relname, relkind, relowner, relispartition, prefix || relname AS label,
        format('%%I.%%I', nspname, relname) AS sql,
        format('%%s%%I.%%I', CASE relkind WHEN 'r' THEN 'ONLY ' END, nspname, relname) AS source
    FROM pg_class c JOIN space s ON s.oid = relnamespace
)
-- query: links
SELECT child.label, child.source, ARRAY(
        SELECT attname::text FROM unnest(conkey) WITH ORDINALITY k (number, place)
        JOIN pg_attribute ON attrelid = conrelid AND attnum = number ORDER BY place),
    parent.label, parent.source, ARRAY(
        SELECT attname::text FROM unnest(confkey) WITH ORDINALITY k (number, place)
        JOIN pg_attribute ON attrelid = confrelid AND attnum = number ORDER BY place),
    confdeltype = 'a' AND confupdtype = 'a', conname
FROM pg_constraint
    JOIN relation child ON child.oid = coalesce(pg_partition_root(conrelid), conrelid)
    JOIN relation parent ON parent.oid = coalesce(pg_partition_root(confrelid), confrelid)
WHERE contype = 'f' AND conparentid = 0 ORDER BY pg_constraint.oid
-- query: table
SELECT json_build_object(
    'sql', sql,
    'source', source,
    'columns', (
        SELECT json_agg(json_build_object(
            'name', attname, 'generated', attgenerated <> '', 'identity', attidentity = 'a', 'required', attnotnull,
            'virtual', attgenerated = 'v',
            'type', coalesce(element.typname, base.typname),
            'category', coalesce(element.typcategory, base.typcategory), 'array', element.oid IS NOT NULL,
            'sequence', (
                SELECT s.sql FROM pg_sequence JOIN relation s ON s.oid = seqrelid
                WHERE seqrelid = pg_get_serial_sequence(r.sql, attname)::regclass AND seqincrement > 0
                    AND has_sequence_privilege(seqrelid, 'SELECT') AND has_sequence_privilege(seqrelid, 'UPDATE'))
        ) ORDER BY attnum)
        FROM pg_attribute JOIN pg_type own ON own.oid = atttypid
            JOIN pg_type base ON base.oid = coalesce(nullif(own.typbasetype, 0), own.oid)
            LEFT JOIN pg_type element ON element.oid = base.typelem AND base.typcategory = 'A'
        WHERE attrelid = r.oid AND attnum > 0 AND NOT attisdropped),
    'key', (
        SELECT json_agg(attname ORDER BY attnum) FROM pg_constraint
        JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey) WHERE conrelid = r.oid AND contype = 'p'),
    'uniques', (
        SELECT json_agg(ARRAY(
            SELECT attname FROM pg_attribute
            WHERE attrelid = r.oid AND attnum = ANY (indkey[0:indnkeyatts - 1]) ORDER BY attnum))
        FROM pg_index WHERE indrelid = r.oid AND indisunique AND NOT indisprimary AND indpred IS NULL AND indexprs IS NULL),
    'other_uniques', (
        SELECT json_agg(pg_get_indexdef(indexrelid)) FROM pg_index
        WHERE indrelid = r.oid AND (indisexclusion OR indisunique AND (indpred IS NOT NULL OR indexprs IS NOT NULL))),
    -- Rules count as triggers. The journal's own triggers stay on, since they change no row.
    'triggers', (
        SELECT json_agg(json_build_array(
            name, array_remove(ARRAY[
                CASE WHEN events & 4 > 0 THEN 'insert' END, CASE WHEN events & 8 > 0 THEN 'delete' END,
                CASE WHEN events & 16 > 0 THEN 'update' END], NULL),
            CASE WHEN pg_has_role(part.relowner, 'USAGE')
                THEN format('ALTER TABLE ONLY %%s DISABLE %%s %%I', part.sql, kind, name) END,
            ARRAY[format('ALTER TABLE ONLY %%s ENABLE %%s%%s %%I', part.sql,
                CASE enabled WHEN 'A' THEN 'ALWAYS ' WHEN 'R' THEN 'REPLICA ' END, kind, name)]))
        FROM (
            SELECT 'TRIGGER', tgrelid, tgname, tgtype, tgenabled FROM pg_trigger JOIN pg_proc f ON f.oid = tgfoid
            WHERE NOT tgisinternal AND f.pronamespace::regnamespace::text <> 'denial_guard'
            UNION ALL SELECT 'RULE', ev_class, rulename, 28, ev_enabled FROM pg_rewrite
        ) t (kind, owner, name, events, enabled) JOIN relation part ON part.oid = owner
        WHERE (owner = r.oid OR owner IN (SELECT relid FROM pg_partition_tree(r.oid))) AND enabled <> 'D')
)
FROM relation r WHERE label = %(name)s AND relkind IN ('r', 'p') AND NOT relispartition
-- query: dependents
SELECT name FROM relation r, LATERAL (
    SELECT i.relname FROM pg_index JOIN pg_class i ON i.oid = indexrelid WHERE indrelid = r.oid
    UNION ALL SELECT tgname FROM pg_trigger JOIN pg_proc f ON f.oid = tgfoid
        WHERE tgrelid = r.oid AND NOT tgisinternal AND f.pronamespace::regnamespace::text <> 'denial_guard'
    UNION ALL SELECT polname FROM pg_policy WHERE polrelid = r.oid
) dependents (name) WHERE label = %(name)s
-- query: outline
SELECT md5(coalesce(string_agg(label || ' ' || part, '; ' ORDER BY label COLLATE "C", part COLLATE "C"), ''))
FROM relation r, LATERAL (
    SELECT concat_ws(' ', attname, typname, atttypmod) FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
        WHERE attrelid = r.oid AND attnum > 0
    UNION ALL SELECT concat(conname, confdeltype, confupdtype) FROM pg_constraint WHERE r.oid IN (conrelid, confrelid)
    UNION ALL SELECT i.relname FROM pg_index JOIN pg_class i ON i.oid = indexrelid WHERE indrelid = r.oid
    UNION ALL SELECT concat(tgname, tgenabled) FROM pg_trigger WHERE tgrelid = r.oid AND NOT tgisinternal
    UNION ALL SELECT ev_action::text FROM pg_rewrite WHERE ev_class = r.oid
) parts (part) WHERE label = ANY (%(names)s::text[])
-- query: existing
, family AS NOT MATERIALIZED (
    SELECT part.oid, part.sql FROM relation part
    JOIN relation root ON root.oid = coalesce(pg_partition_root(part.oid), part.oid) WHERE root.label = %(collection)s
)
SELECT statement, parts FROM (
    SELECT 'table', label, 'DROP TABLE ' || sql, ARRAY(
            SELECT attname || ' ' || format_type(atttypid, atttypmod) FROM pg_attribute
            WHERE attrelid = relation.oid AND attnum > 0 AND NOT attisdropped)
        FROM relation WHERE relkind IN ('r', 'p') AND NOT relispartition
    UNION ALL SELECT 'view', label, CASE relkind WHEN 'v' THEN 'DROP VIEW ' ELSE 'DROP MATERIALIZED VIEW ' END || sql,
            ARRAY[pg_get_viewdef(oid)]
        FROM relation WHERE relkind IN ('v', 'm')
    UNION ALL SELECT 'index', relname, 'DROP INDEX ' || i.sql, ARRAY[pg_get_indexdef(i.oid)]
        FROM relation i JOIN pg_index ON indexrelid = i.oid JOIN family ON family.oid = indrelid
    UNION ALL SELECT 'constraint', conname, format('ALTER TABLE %%s DROP CONSTRAINT %%I', sql, conname),
            ARRAY[pg_get_constraintdef(c.oid)]
        FROM pg_constraint c JOIN family ON family.oid = conrelid
    UNION ALL SELECT 'trigger', tgname, format('DROP TRIGGER %%I ON %%s', tgname, sql), ARRAY[pg_get_triggerdef(t.oid)]
        FROM pg_trigger t JOIN family ON family.oid = tgrelid
    UNION ALL SELECT 'policy', polname, NULL, NULL FROM pg_policy JOIN family ON family.oid = polrelid
    UNION ALL SELECT 'partition', relname, NULL, NULL FROM relation JOIN family USING (oid)
    UNION ALL SELECT 'sequence', label, NULL, NULL FROM relation WHERE relkind = 'S'
    UNION ALL SELECT 'type', prefix || typname, NULL, NULL FROM pg_type JOIN space s ON s.oid = typnamespace
    UNION ALL SELECT 'function', prefix || proname, NULL, NULL FROM pg_proc JOIN space s ON s.oid = pronamespace
    UNION ALL SELECT 'schema', nspname, NULL, NULL FROM space
    UNION ALL SELECT 'extension', extname, NULL, NULL FROM pg_extension
) objects (type, name, statement, parts) WHERE type = %(type)s AND name = %(name)s
