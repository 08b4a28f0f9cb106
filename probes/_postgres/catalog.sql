-- The database's tables and schema objects, as one JSON value. It locks no table, so nothing can block it.
-- An object's version changes whenever its catalog row is rewritten. OIDs below 16384 are the system's.
-- Its definition is its text, followed by what definitions.sql renders. Its head and its definition are the SQL that makes it.
WITH space AS (
    SELECT oid, nspname, nspowner, nspacl FROM pg_namespace WHERE nspname !~ '^(pg_|denial_guard|information_schema$)'
), extension_member AS (
    SELECT objid FROM pg_depend WHERE objid >= 16384 AND deptype = 'e'
), relation AS (
    SELECT c.*, c.xmin::text || c.ctid AS version, nspname, format('%I.%I', nspname, relname) AS sql
    FROM pg_class c JOIN space s ON s.oid = relnamespace
    WHERE c.oid >= 16384 AND relkind IN ('r', 'p', 'f', 'v', 'm', 'S')
        AND (relkind IN ('r', 'p', 'f') OR c.oid NOT IN (TABLE extension_member))
), tab AS (
    SELECT * FROM relation WHERE relkind IN ('r', 'p', 'f')
), sequence AS (
    -- One behind a serial or an identity column has that column's table and number.
    SELECT r.oid, nspname, relname, sql, q.xmin::text || q.ctid AS version, refobjid, refobjsubid, deptype, seqtypid,
        CASE relpersistence WHEN 'u' THEN 'UNLOGGED ' END AS unlogged,
        format('START %s INCREMENT %s MINVALUE %s MAXVALUE %s%s', seqstart, seqincrement, seqmin, seqmax,
            CASE WHEN seqcycle THEN ' CYCLE' END) AS options
    FROM relation r JOIN pg_sequence q ON seqrelid = r.oid
        LEFT JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = r.oid AND refclassid = classid
            AND refobjsubid > 0 AND deptype IN ('a', 'i')
), routine AS (
    SELECT p.oid, p.xmin::text || p.ctid AS version, nspname, proname, proowner, proacl
    FROM pg_proc p JOIN space s ON s.oid = pronamespace
    WHERE p.oid >= 16384 AND prokind IN ('f', 'p') AND p.oid NOT IN (TABLE extension_member)
), own_type AS (
    SELECT y.*, nspname FROM pg_type y JOIN space s ON s.oid = typnamespace
    WHERE y.oid >= 16384 AND y.oid NOT IN (TABLE extension_member)
        AND (typtype IN ('e', 'd') OR (SELECT relkind FROM pg_class WHERE oid = typrelid) = 'c')
), journal_function AS (
    SELECT oid FROM pg_proc WHERE oid >= 16384 AND pronamespace = to_regnamespace('denial_guard')
), securable (id, parent, schema, name, target, owner, acl, kind) AS (
    SELECT r.oid, CASE WHEN relkind IN ('r', 'p', 'f') THEN r.oid ELSE refobjid END, r.nspname, r.relname,
        CASE relkind WHEN 'S' THEN 'SEQUENCE ' ELSE 'TABLE ' END || r.sql, relowner, relacl,
        CASE relkind WHEN 'S' THEN 's' ELSE 'r' END
    FROM relation r LEFT JOIN sequence q USING (oid)
    UNION ALL SELECT oid, NULL, nspname, proname, 'ROUTINE ' || oid::regprocedure, proowner, proacl, 'f' FROM routine
    UNION ALL SELECT oid, NULL, nspname, typname, 'TYPE ' || oid::regtype, typowner, typacl, 'T' FROM own_type
    UNION ALL SELECT oid, NULL, nspname, NULL, format('SCHEMA %I', nspname), nspowner, nspacl, 'n' FROM space
    UNION ALL SELECT oid, NULL, NULL, datname, format('DATABASE %I', datname), datdba, datacl, 'd'
    FROM pg_database WHERE datname = current_database()
), privilege (id, verb, grantee, privilege, grantable) AS (
    -- How each object's privileges differ from those of a new one.
    SELECT id, CASE WHEN bool_or(held) THEN 'GRANT' ELSE 'REVOKE' END, grantee, privilege_type, bool_or(is_grantable)
    FROM securable, LATERAL (
        SELECT true AS held, * FROM aclexplode(nullif(acl, '{}'))
        UNION ALL SELECT false, * FROM aclexplode(acldefault(kind::"char", owner))) p
    WHERE acl IS NOT NULL GROUP BY id, grantee, privilege_type HAVING bool_or(held) = bool_and(held)
    UNION ALL
    SELECT attrelid, 'GRANT', grantee, format('%s (%I)', privilege_type, attname), is_grantable
    FROM pg_attribute, aclexplode(attacl) WHERE attrelid >= 16384 AND attacl <> '{}' AND NOT attisdropped
), grants AS (
    SELECT id, verb, grantee, grantable, string_agg(privilege, ', ' ORDER BY privilege) AS privileges
    FROM privilege GROUP BY 1, 2, 3, 4
), object (type, id, part, parent, schema, name, version, head, text, render, render_id) AS (
    SELECT 'column', t.oid, attnum, t.oid, t.nspname, attname::text, concat(a.xmin, a.ctid, d.oid, q.version),
        format('%I ', attname),
        concat(format_type(atttypid, atttypmod),
            (SELECT ' COLLATE ' || attcollation::regcollation FROM pg_type
                WHERE oid = atttypid AND typcollation <> attcollation),
            CASE WHEN attnotnull THEN ' NOT NULL' END,
            ' GENERATED ' || CASE attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END
                || ' AS IDENTITY (SEQUENCE NAME ' || q.sql || ' ' || q.options || ')'),
        'default', d.oid
    FROM tab t JOIN pg_attribute a ON attrelid = t.oid AND attnum > 0 AND NOT attisdropped
        LEFT JOIN pg_attrdef d ON adrelid = t.oid AND adnum = attnum
        LEFT JOIN sequence q ON (refobjid, refobjsubid, deptype) = (t.oid, attnum, 'i')
    WHERE NOT relispartition
    UNION ALL
    SELECT 'constraint', c.oid, 0, t.oid, nspname, conname::text, c.xmin::text || c.ctid,
        format('ALTER TABLE %s ADD CONSTRAINT %I ', sql, conname), '', 'constraint', c.oid
    FROM tab t JOIN pg_constraint c ON conrelid = t.oid
    WHERE contype NOT IN ('n', 't') AND conparentid = 0 AND NOT (relispartition AND coninhcount > 0)
    UNION ALL
    SELECT 'index', c.oid, 0, t.oid, nspname, c.relname::text, i.xmin::text || i.ctid, '', '', 'index', c.oid
    FROM tab t JOIN pg_index i ON indrelid = t.oid JOIN pg_class c ON c.oid = indexrelid
    WHERE NOT c.relispartition AND NOT EXISTS (
        SELECT FROM pg_constraint WHERE conrelid = t.oid AND conindid = c.oid AND contype IN ('p', 'u', 'x'))
    UNION ALL
    SELECT 'trigger', g.oid, 0, t.oid, nspname, tgname::text, g.xmin::text || g.ctid, '', '', 'trigger', g.oid
    FROM tab t JOIN pg_trigger g ON tgrelid = t.oid
    WHERE NOT tgisinternal AND tgparentid = 0 AND tgfoid NOT IN (TABLE journal_function)
    UNION ALL
    SELECT 'rule', r.oid, 0, t.oid, nspname, rulename::text, r.xmin::text || r.ctid, '', '', 'rule', r.oid
    FROM tab t JOIN pg_rewrite r ON ev_class = t.oid
    UNION ALL
    SELECT 'policy', p.oid, 0, t.oid, nspname, polname::text, p.xmin::text || p.ctid,
        format('CREATE POLICY %I ON %s ', polname, sql),
        format('AS %s FOR %s TO %s ', CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
            CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE'
                ELSE 'ALL' END,
            CASE polroles WHEN '{0}' THEN 'PUBLIC' ELSE array_to_string(polroles::regrole[], ', ') END),
        'policy', p.oid
    FROM tab t JOIN pg_policy p ON polrelid = t.oid
    UNION ALL
    SELECT 'row security', oid, 0, oid, nspname, relname::text, concat(relrowsecurity, relforcerowsecurity),
        format('ALTER TABLE %s ', sql),
        concat(CASE WHEN relrowsecurity THEN 'ENABLE' ELSE 'DISABLE' END, ' ROW LEVEL SECURITY',
            CASE WHEN relforcerowsecurity THEN ', FORCE ROW LEVEL SECURITY' END), NULL, NULL
    FROM tab WHERE relkind <> 'f'
    UNION ALL
    SELECT 'inheritance', t.oid, 0, t.oid, nspname, relname::text, coalesce(i.version, ''),
        format('ALTER TABLE %s ', sql), coalesce(i.text, ''), NULL, NULL
    FROM tab t, LATERAL (
        SELECT string_agg(inhparent::text, ',' ORDER BY inhseqno) AS version,
            string_agg('INHERIT ' || inhparent::regclass, ', ' ORDER BY inhseqno) AS text
        FROM pg_inherits WHERE inhrelid = t.oid) i
    WHERE NOT relispartition
    UNION ALL
    SELECT 'partitioning', oid, 0, oid, nspname, relname::text, version, '', '', 'partitioning', oid
    FROM tab WHERE relkind = 'p' AND NOT relispartition
    UNION ALL
    SELECT 'partition', oid, 0, oid, nspname, relname::text, version,
        format('CREATE TABLE %s PARTITION OF %s ', sql, inhparent::regclass), '', 'partition', oid
    FROM tab JOIN pg_inherits ON inhrelid = oid WHERE relispartition
    UNION ALL
    SELECT 'view', v.oid, 0, NULL, nspname, relname::text, concat(r.xmin, r.ctid, reloptions),
        format('CREATE %sVIEW %s ', CASE relkind WHEN 'm' THEN 'MATERIALIZED ' END, sql),
        concat('WITH (' || array_to_string(reloptions, ', ') || ') ', 'AS'), 'view', v.oid
    FROM relation v JOIN pg_rewrite r ON ev_class = v.oid AND rulename = '_RETURN'
    UNION ALL
    SELECT CASE deptype WHEN 'a' THEN 'serial' ELSE 'sequence' END, oid, coalesce(refobjsubid, 0), refobjid, nspname,
        relname::text, version, format('CREATE %sSEQUENCE %s ', unlogged, sql),
        format('AS %s %s', seqtypid::regtype, options), NULL, NULL
    FROM sequence WHERE deptype IS DISTINCT FROM 'i'
    UNION ALL
    SELECT 'function', oid, 0, NULL, nspname, proname::text, version, '', '', 'function', oid FROM routine
    UNION ALL
    SELECT 'type', y.oid, 0, NULL, nspname, typname::text, definition,
        format('CREATE %s %s AS ', CASE typtype WHEN 'd' THEN 'DOMAIN' ELSE 'TYPE' END, y.oid::regtype), definition,
        NULL, NULL
    FROM own_type y, LATERAL (SELECT CASE typtype
        WHEN 'e' THEN format('ENUM (%s)', (SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder)
            FROM pg_enum WHERE enumtypid = y.oid))
        WHEN 'c' THEN format('(%s)', (
            SELECT string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attnum)
            FROM pg_attribute WHERE attrelid = typrelid AND NOT attisdropped))
        ELSE concat(format_type(typbasetype, typtypmod), ' DEFAULT ' || pg_get_expr(typdefaultbin, 0),
            CASE WHEN typnotnull THEN ' NOT NULL' END,
            (SELECT string_agg(format(' CONSTRAINT %I %s', conname, pg_get_constraintdef(oid)), '' ORDER BY conname)
                FROM pg_constraint WHERE contypid = y.oid AND contype = 'c'))
        END) d (definition)
    UNION ALL
    SELECT 'schema', oid, 0, NULL, nspname, NULL, '', format('CREATE SCHEMA %I', nspname), '', NULL, NULL FROM space
    UNION ALL
    SELECT 'extension', oid, 0, NULL, NULL, extname::text, extversion, format('CREATE EXTENSION %I ', extname),
        format('SCHEMA %s VERSION %L', extnamespace::regnamespace, extversion), NULL, NULL
    FROM pg_extension WHERE oid >= 16384
    UNION ALL
    SELECT 'privileges', id, 0, parent, schema, name::text,
        concat(owner, string_agg(concat(verb, grantee, grantable, privileges), '' ORDER BY verb, grantee, grantable)), '',
        concat('ALTER ', target, ' OWNER TO ', owner::regrole, string_agg(
            '; ' || verb || ' ' || privileges || ' ON ' || target || CASE verb WHEN 'GRANT' THEN ' TO ' ELSE ' FROM ' END
                || CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
                || CASE WHEN grantable THEN ' WITH GRANT OPTION' ELSE '' END, '' ORDER BY verb, grantee, grantable)),
        NULL, NULL
    FROM securable LEFT JOIN grants USING (id) GROUP BY id, parent, schema, name, target, owner
)
SELECT json_build_object(
    'database', (SELECT oid::int8 FROM pg_database WHERE datname = current_database()),
    'domains', (SELECT json_object_agg(oid, typbasetype::int8) FROM pg_type WHERE oid >= 16384 AND typtype = 'd'),
    'tables', (SELECT json_agg(json_build_object(
        'oid', t.oid::int8, 'schema', nspname, 'name', relname, 'kind', relkind, 'filenode', relfilenode::int8,
        'pages', relpages, 'unlogged', relpersistence = 'u', 'heap', relam = (SELECT oid FROM pg_am WHERE amname = 'heap'),
        'parent', (SELECT inhparent::int8 FROM pg_inherits WHERE relispartition AND inhrelid = t.oid),
        'inherits', (SELECT json_agg(inhparent::int8) FROM pg_inherits WHERE NOT relispartition AND inhrelid = t.oid),
        'columns', (SELECT json_agg(json_build_array(
                attnum, attname, atttypid::int8, atthasmissing OR attgenerated = 'v', a.xmin::text || a.ctid, attgenerated,
                (SELECT oid::int8 FROM pg_attrdef WHERE attgenerated = 'v' AND adrelid = attrelid AND adnum = attnum)
            ) ORDER BY attnum)
            FROM pg_attribute a WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped),
        'key', (SELECT conkey FROM pg_constraint WHERE conrelid = t.oid AND contype = 'p'),
        'references', (SELECT json_agg(json_build_array(conkey, confrelid::int8))
            FROM pg_constraint WHERE conrelid = t.oid AND contype = 'f' AND conparentid = 0),
        'triggers', (SELECT json_agg(g.xmin::text || g.ctid ORDER BY g.oid) FROM pg_trigger g
            WHERE tgrelid = t.oid AND tgenabled = 'A' AND tgfoid IN (TABLE journal_function))
    ) ORDER BY nspname, relname) FROM tab t),
    'objects', (SELECT json_agg(json_build_array(
        type, id::int8, part, parent::int8, schema, name, version, head, text, render, render_id::int8
    ) ORDER BY id, part) FROM object)
)
