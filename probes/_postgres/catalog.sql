-- The database's tables and schema objects, as one JSON value. It locks no table, so nothing can block it.
-- An object's version changes whenever its catalog row is rewritten. OIDs below 16384 are the system's.
WITH space AS (
    SELECT oid, nspname FROM pg_namespace WHERE nspname !~ '^(pg_|denial_guard|information_schema$)'
), relation AS (
    SELECT c.oid, c.xmin::text || c.ctid AS version, nspname, relname, relkind, relispartition, relfilenode, relpages
    FROM pg_class c JOIN space s ON s.oid = relnamespace
    WHERE c.oid >= 16384 AND relkind IN ('r', 'p', 'f', 'v', 'm', 'S')
), tab AS (
    SELECT * FROM relation WHERE relkind IN ('r', 'p', 'f')
), owned AS (
    -- Parts of something else: members of extensions, and the sequences behind serial and identity columns.
    SELECT classid, objid FROM pg_depend WHERE objid >= 16384 AND (deptype = 'e' OR deptype IN ('a', 'i')
        AND classid = 'pg_class'::regclass AND refclassid = classid AND refobjsubid > 0)
), journal_function AS (
    SELECT oid FROM pg_proc WHERE oid >= 16384 AND pronamespace = to_regnamespace('denial_guard')
), object (type, id, part, parent, schema, name, version, text, render, render_id) AS (
    SELECT 'column', t.oid, attnum, t.oid, nspname, attname::text, concat(a.xmin, a.ctid, d.oid),
        concat(format_type(atttypid, atttypmod), CASE WHEN attnotnull THEN ' NOT NULL' END,
            CASE WHEN attidentity <> '' THEN ' IDENTITY' WHEN attgenerated <> '' THEN ' GENERATED AS '
                WHEN d.oid IS NOT NULL THEN ' DEFAULT ' END),
        'default', d.oid
    FROM tab t JOIN pg_attribute a ON attrelid = t.oid AND attnum > 0 AND NOT attisdropped
        LEFT JOIN pg_attrdef d ON adrelid = t.oid AND adnum = attnum
    WHERE NOT relispartition
    UNION ALL
    SELECT 'constraint', c.oid, 0, t.oid, nspname, conname::text, c.xmin::text || c.ctid, '', 'constraint', c.oid
    FROM tab t JOIN pg_constraint c ON conrelid = t.oid
    WHERE contype NOT IN ('n', 't') AND conparentid = 0 AND NOT (relispartition AND coninhcount > 0)
    UNION ALL
    SELECT 'index', c.oid, 0, t.oid, nspname, c.relname::text, i.xmin::text || i.ctid, '', 'index', c.oid
    FROM tab t JOIN pg_index i ON indrelid = t.oid JOIN pg_class c ON c.oid = indexrelid
    WHERE NOT c.relispartition AND NOT EXISTS (
        SELECT FROM pg_constraint WHERE conrelid = t.oid AND conindid = c.oid AND contype IN ('p', 'u', 'x'))
    UNION ALL
    SELECT 'trigger', g.oid, 0, t.oid, nspname, tgname::text, g.xmin::text || g.ctid,
        CASE tgenabled WHEN 'D' THEN '(disabled) ' ELSE '' END, 'trigger', g.oid
    FROM tab t JOIN pg_trigger g ON tgrelid = t.oid
    WHERE NOT tgisinternal AND tgparentid = 0 AND tgfoid NOT IN (SELECT oid FROM journal_function)
    UNION ALL
    SELECT 'policy', p.oid, 0, t.oid, nspname, polname::text, p.xmin::text || p.ctid, '', 'policy', p.oid
    FROM tab t JOIN pg_policy p ON polrelid = t.oid
    UNION ALL
    SELECT 'partition', oid, 0, oid, nspname, relname::text, version, '', 'partition', oid FROM tab WHERE relispartition
    UNION ALL
    SELECT 'view', v.oid, 0, NULL, nspname, relname::text, r.xmin::text || r.ctid,
        CASE relkind WHEN 'm' THEN 'MATERIALIZED' ELSE '' END, 'view', v.oid
    FROM relation v JOIN pg_rewrite r ON ev_class = v.oid AND rulename = '_RETURN'
    WHERE ('pg_class'::regclass::oid, v.oid) NOT IN (SELECT * FROM owned)
    UNION ALL
    SELECT 'sequence', r.oid, 0, NULL, nspname, relname::text, q.xmin::text || q.ctid,
        format('START %s INCREMENT %s MINVALUE %s MAXVALUE %s', seqstart, seqincrement, seqmin, seqmax), NULL, NULL
    FROM relation r JOIN pg_sequence q ON seqrelid = r.oid
    WHERE ('pg_class'::regclass::oid, r.oid) NOT IN (SELECT * FROM owned)
    UNION ALL
    SELECT 'function', p.oid, 0, NULL, nspname, proname::text, p.xmin::text || p.ctid, '', 'function', p.oid
    FROM pg_proc p JOIN space s ON s.oid = pronamespace
    WHERE p.oid >= 16384 AND prokind IN ('f', 'p') AND ('pg_proc'::regclass::oid, p.oid) NOT IN (SELECT * FROM owned)
    UNION ALL
    SELECT 'type', y.oid, 0, NULL, nspname, typname::text, definition, definition, NULL, NULL
    FROM pg_type y JOIN space s ON s.oid = typnamespace, LATERAL (SELECT CASE typtype
        WHEN 'e' THEN format('ENUM (%s)', (SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder)
            FROM pg_enum WHERE enumtypid = y.oid))
        WHEN 'c' THEN format('(%s)', (SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', '
            ORDER BY attnum) FROM pg_attribute WHERE attrelid = typrelid AND NOT attisdropped))
        ELSE 'DOMAIN ' || format_type(typbasetype, typtypmod) END) d (definition)
    WHERE y.oid >= 16384 AND ('pg_type'::regclass::oid, y.oid) NOT IN (SELECT * FROM owned)
        AND (typtype IN ('e', 'd') OR (SELECT relkind FROM pg_class WHERE oid = typrelid) = 'c')
    UNION ALL
    SELECT 'schema', oid, 0, NULL, nspname, nspname::text, '', '', NULL, NULL FROM space
)
SELECT json_build_object(
    'database', (SELECT oid::int8 FROM pg_database WHERE datname = current_database()),
    'domains', (SELECT json_object_agg(oid, typbasetype::int8) FROM pg_type WHERE oid >= 16384 AND typtype = 'd'),
    'tables', (SELECT json_agg(json_build_object(
        'oid', t.oid::int8, 'schema', nspname, 'name', relname, 'kind', relkind, 'filenode', relfilenode::int8,
        'pages', relpages,
        'parent', (SELECT inhparent::int8 FROM pg_inherits WHERE relispartition AND inhrelid = t.oid),
        'columns', (SELECT json_agg(
                json_build_array(attnum, attname, atttypid::int8, atthasmissing, a.xmin::text || a.ctid) ORDER BY attnum)
            FROM pg_attribute a WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped),
        'key', (SELECT conkey FROM pg_constraint WHERE conrelid = t.oid AND contype = 'p'),
        'references', (SELECT json_agg(json_build_array(conkey, confrelid::int8))
            FROM pg_constraint WHERE conrelid = t.oid AND contype = 'f' AND conparentid = 0),
        'triggers', (SELECT json_agg(g.xmin::text || g.ctid ORDER BY g.oid) FROM pg_trigger g
            WHERE tgrelid = t.oid AND tgenabled = 'A' AND tgfoid IN (SELECT oid FROM journal_function))
    ) ORDER BY nspname, relname) FROM tab t),
    'objects', (SELECT json_agg(json_build_array(
        type, id::int8, part, parent::int8, schema, name, version, text, render, render_id::int8) ORDER BY id, part)
        FROM object)
)
