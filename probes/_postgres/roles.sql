-- The server's roles, and this database's settings and default privileges, in the form of catalog.sql's objects.
-- {roles} is pg_authid where that may be read, or else pg_roles, which does not show that a password has changed.
-- A password, and the value of an application's own setting, stand as a digest, salted with $1.
WITH here AS (
    SELECT oid, datname, datconnlimit FROM pg_database WHERE datname = current_database()
), setting AS (
    SELECT setrole, string_agg(' SET ' || CASE WHEN name LIKE '%.%'
        THEN name || '=#' || to_hex(hashtext($1 || entry)) ELSE entry END, '' ORDER BY setdatabase, name) AS text
    FROM pg_db_role_setting, unnest(setconfig) entry, split_part(entry, '=', 1) name
    WHERE setdatabase IN (0, (SELECT oid FROM here)) GROUP BY setrole
), membership AS (
    SELECT member, string_agg(concat(roleid::regrole, CASE WHEN admin_option THEN ' WITH ADMIN OPTION' END,
        CASE WHEN to_jsonb(m) @> '{{"inherit_option": false}}' THEN ' WITH INHERIT FALSE' END,
        CASE WHEN to_jsonb(m) @> '{{"set_option": false}}' THEN ' WITH SET FALSE' END), ', ' ORDER BY roleid) AS text
    FROM pg_auth_members m GROUP BY member
), object (type, id, name, text) AS (
    SELECT 'role', r.oid, rolname, concat(CASE WHEN rolcanlogin THEN 'LOGIN' ELSE 'NOLOGIN' END,
        CASE WHEN rolsuper THEN ' SUPERUSER' END, CASE WHEN rolcreatedb THEN ' CREATEDB' END,
        CASE WHEN rolcreaterole THEN ' CREATEROLE' END, CASE WHEN rolreplication THEN ' REPLICATION' END,
        CASE WHEN rolbypassrls THEN ' BYPASSRLS' END, CASE WHEN NOT rolinherit THEN ' NOINHERIT' END,
        ' CONNECTION LIMIT ' || nullif(rolconnlimit, -1), ' VALID UNTIL ' || rolvaliduntil,
        ' IN ROLE ' || m.text, s.text)
    FROM {roles} r LEFT JOIN membership m ON member = r.oid LEFT JOIN setting s ON setrole = r.oid
    UNION ALL
    SELECT 'password', oid, rolname, coalesce('#' || to_hex(hashtext($1 || rolpassword)), 'NULL')
    FROM {roles} WHERE rolpassword IS DISTINCT FROM '********'
    UNION ALL
    SELECT 'settings', oid, datname,
        ltrim(concat('CONNECTION LIMIT ' || nullif(datconnlimit, -1), (SELECT text FROM setting WHERE setrole = 0)))
    FROM here
    UNION ALL
    SELECT 'default privileges', oid, datname, (
        SELECT coalesce(string_agg(concat('FOR ROLE ', defaclrole::regrole,
            ' IN SCHEMA ' || nullif(defaclnamespace, 0)::regnamespace, ' ', defaclobjtype, ' ', defaclacl), '; ' ORDER BY oid), '')
        FROM pg_default_acl)
    FROM here
)
SELECT json_agg(json_build_array(type, id::int8, 0, NULL, NULL, name, text, NULL, text, NULL, NULL) ORDER BY id, type)
FROM object
