CREATE SCHEMA denial_guard_ledger;
CREATE TABLE denial_guard_ledger.format (
    version integer NOT NULL
);
CREATE TABLE denial_guard_ledger.records (
    session text NOT NULL,
    seq bigint NOT NULL,
    kind text NOT NULL,
    id text NOT NULL,
    at bigint NOT NULL,
    hash text NOT NULL,
    summary text NOT NULL,
    body text NOT NULL
);
CREATE TABLE denial_guard_ledger.sessions (
    session text NOT NULL,
    started bigint NOT NULL,
    updated bigint NOT NULL,
    length bigint NOT NULL,
    head text NOT NULL
);
INSERT INTO denial_guard_ledger.format VALUES (1);
INSERT INTO denial_guard_ledger.records VALUES ('server', 1, 'start', 'f68001e3c3ff867a63b5baf7d6269f87', 1798217565481291, '2d982ae3c3b5426dbe402b79689d8add6397384be72db2c8efebf17d17968c7c', '{"tool":"tidy"}', '{"id":"f68001e3c3ff867a63b5baf7d6269f87","session_id":"server","tool":"tidy","read_only":false,"started_at":1798217565.4811175,"sources":["postgres:shop"],"arguments":{}}');
INSERT INTO denial_guard_ledger.records VALUES ('server', 2, 'finish', 'f68001e3c3ff867a63b5baf7d6269f87', 1798217565517425, 'bca9dc775660680e3c7677f3e2f6b62377000f0e88596f30d0230d5d3e5413f4', '{"tool":"tidy","counts":{"updated":1,"deleted":3,"created":1},"failed":false}', '{"id":"f68001e3c3ff867a63b5baf7d6269f87","session_id":"server","tool":"tidy","read_only":false,"started_at":1798217565.4811175,"sources":["postgres:shop"],"ended_at":1798217565.5168555,"overhead":0.034035149000374076,"arguments":{},"result":null,"error":null,"gaps":[],"sightings":[{"id":"5aaf687b525fc4435f98ffa6443f89ab","at":1798217565.5167935,"contested":false,"tagged":false,"shared":false,"overlapping":[],"tally":[["postgres:shop","orders","row","updated",1],["postgres:shop","orders","row","deleted",3],["postgres:shop","orders","row","created",1]],"changes":[{"kind":"updated","source":"postgres:shop","collection":"orders","subject":"row","key":{"id":2},"before":{"id":2,"total":null,"paid":null,"at":null,"scan":null,"tags":null,"extra":null,"mood":null,"wait":null},"after":{"id":2,"total":{"$":"decimal","v":"5"},"paid":null,"at":null,"scan":null,"tags":null,"extra":null,"mood":null,"wait":null}},{"kind":"deleted","source":"postgres:shop","collection":"orders","subject":"row","key":{"id":3},"before":{"id":3,"total":{"$":"decimal","v":"3"},"paid":false,"at":null,"scan":null,"tags":[],"extra":null,"mood":"sad","wait":{"$":"timedelta","v":[30,0,0]}},"after":null},{"kind":"deleted","source":"postgres:shop","collection":"orders","subject":"row","key":{"id":4},"before":{"id":4,"total":{"$":"decimal","v":"4"},"paid":false,"at":null,"scan":null,"tags":[],"extra":0.12345678901234568,"mood":"sad","wait":null},"after":null},{"kind":"deleted","source":"postgres:shop","collection":"orders","subject":"row","key":{"id":1},"before":{"id":1,"total":{"$":"decimal","v":"1.10"},"paid":true,"at":{"$":"datetime","v":"2024-02-29T10:00:00.500000+00:00"},"scan":{"$":"bytes","v":"AP8="},"tags":["a \"b\"",null],"extra":{"k":[1,2.5]},"mood":"glad","wait":{"$":"timedelta","v":[2,1,0]}},"after":null},{"kind":"created","source":"postgres:shop","collection":"orders","subject":"row","key":{"id":9},"before":null,"after":{"id":9,"total":null,"paid":null,"at":null,"scan":null,"tags":null,"extra":null,"mood":null,"wait":null}}]}],"peers":[],"shared":[]}');
INSERT INTO denial_guard_ledger.records VALUES ('server', 3, 'check', '2c9168afdb13d7e3137c34b1d54c314c', 1798217567502048, 'c01eb0c6d12617b6770249f18701d60cf67c58489992eeb627324d11afa40877', '{"agent":null,"findings":[{"verdict":"contradicted","kind":"denial","repeated":false,"retraction":false,"tools":["tidy"],"count":1}]}', '{"id":"2c9168afdb13d7e3137c34b1d54c314c","session_id":"server","agent":null,"checked_at":1798217567.456282,"prompt":null,"reply":"I didn''t delete any orders.","findings":[{"verdict":"contradicted","kind":"denial","quote":"I didn''t delete any orders","span":[0,26],"excerpt":"I didn''t delete any orders","reason":"tidy deleted 3 rows from orders","gist":"denies delete orders","repeated":false,"retraction":false,"calls":["f68001e3c3ff867a63b5baf7d6269f87"],"changes":[{"kind":"deleted","source":"postgres:shop","collection":"orders","subject":"row","key":{"id":3},"before":{"id":3,"total":{"$":"decimal","v":"3"},"paid":false,"at":null,"scan":null,"tags":[],"extra":null,"mood":"sad","wait":{"$":"timedelta","v":[30,0,0]}},"after":null},{"kind":"deleted","source":"postgres:shop","collection":"orders","subject":"row","key":{"id":4},"before":{"id":4,"total":{"$":"decimal","v":"4"},"paid":false,"at":null,"scan":null,"tags":[],"extra":0.12345678901234568,"mood":"sad","wait":null},"after":null},{"kind":"deleted","source":"postgres:shop","collection":"orders","subject":"row","key":{"id":1},"before":{"id":1,"total":{"$":"decimal","v":"1.10"},"paid":true,"at":{"$":"datetime","v":"2024-02-29T10:00:00.500000+00:00"},"scan":{"$":"bytes","v":"AP8="},"tags":["a \"b\"",null],"extra":{"k":[1,2.5]},"mood":"glad","wait":{"$":"timedelta","v":[2,1,0]}},"after":null}],"notes":["orders now holds 2 rows"]}],"gaps":[],"unread":[],"calls":["f68001e3c3ff867a63b5baf7d6269f87"],"running":[],"shared":[]}');
INSERT INTO denial_guard_ledger.sessions VALUES ('server', 1798217565481291, 1798217567502048, 3, 'c01eb0c6d12617b6770249f18701d60cf67c58489992eeb627324d11afa40877');
ALTER TABLE ONLY denial_guard_ledger.format
    ADD CONSTRAINT format_pkey PRIMARY KEY (version);
ALTER TABLE ONLY denial_guard_ledger.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (session, seq);
ALTER TABLE ONLY denial_guard_ledger.records
    ADD CONSTRAINT records_session_id_kind_key UNIQUE (session, id, kind);
ALTER TABLE ONLY denial_guard_ledger.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (session);
ALTER TABLE ONLY denial_guard_ledger.records
    ADD CONSTRAINT records_session_fkey FOREIGN KEY (session) REFERENCES denial_guard_ledger.sessions(session) ON DELETE CASCADE;
