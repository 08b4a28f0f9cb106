-- The definitions of the objects in $1, a JSON array of [kind, oid]. Rendering one locks the tables that it names.
SELECT json_agg(CASE item ->> 0
    WHEN 'default' THEN (
        SELECT format(CASE attgenerated WHEN '' THEN ' DEFAULT %s' WHEN 's' THEN ' GENERATED ALWAYS AS (%s) STORED'
            ELSE ' GENERATED ALWAYS AS (%s) VIRTUAL' END, pg_get_expr(adbin, adrelid))
        FROM pg_attrdef JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum WHERE oid = id)
    WHEN 'constraint' THEN pg_get_constraintdef(id)
    WHEN 'index' THEN pg_get_indexdef(id)
    WHEN 'trigger' THEN (
        SELECT pg_get_triggerdef(id) || CASE tgenabled WHEN 'O' THEN '' ELSE format('; ALTER TABLE %s %s TRIGGER %I',
            tgrelid::regclass, CASE tgenabled WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA'
                ELSE 'ENABLE ALWAYS' END, tgname) END
        FROM pg_trigger WHERE oid = id)
    WHEN 'rule' THEN rtrim(pg_get_ruledef(id), ';')
    WHEN 'view' THEN rtrim(pg_get_viewdef(id), ';')
    WHEN 'function' THEN pg_get_functiondef(id)
    WHEN 'partitioning' THEN 'PARTITION BY ' || pg_get_partkeydef(id)
    WHEN 'partition' THEN (
        SELECT concat(pg_get_expr(relpartbound, oid), ' PARTITION BY ' || pg_get_partkeydef(oid))
        FROM pg_class WHERE oid = id)
    WHEN 'policy' THEN (
        SELECT concat_ws(' ', 'USING (' || pg_get_expr(polqual, polrelid) || ')',
            'WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')')
        FROM pg_policy WHERE oid = id)
END ORDER BY position)
FROM json_array_elements($1::json) WITH ORDINALITY AS items (item, position), CAST(item ->> 1 AS oid) AS id
