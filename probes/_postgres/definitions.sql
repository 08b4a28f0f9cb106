-- The definitions of the objects in $1, a JSON array of [kind, oid]. Rendering one locks the tables that it names.
SELECT json_agg(CASE item ->> 0
    WHEN 'default' THEN (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE oid = id)
    WHEN 'constraint' THEN pg_get_constraintdef(id)
    WHEN 'index' THEN pg_get_indexdef(id)
    WHEN 'trigger' THEN pg_get_triggerdef(id)
    WHEN 'view' THEN pg_get_viewdef(id)
    WHEN 'function' THEN pg_get_functiondef(id)
    WHEN 'partition' THEN (SELECT pg_get_expr(relpartbound, oid) FROM pg_class WHERE oid = id)
    WHEN 'policy' THEN (SELECT concat_ws(' ', 'USING ' || pg_get_expr(polqual, polrelid),
        'WITH CHECK ' || pg_get_expr(polwithcheck, polrelid)) FROM pg_policy WHERE oid = id)
END ORDER BY position)
FROM json_array_elements($1::json) WITH ORDINALITY AS items (item, position), CAST(item ->> 1 AS oid) AS id
