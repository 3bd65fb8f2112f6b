-- What a binary of schema version 1 stored for all.facts, without the bundled ontology's text.
DELETE FROM wayside.state;
SELECT wayside.add_partition(0);
CREATE TABLE wayside.migration (version bigint PRIMARY KEY, description text NOT NULL, installed_on timestamptz NOT NULL DEFAULT now(),
                                success boolean NOT NULL, checksum bytea NOT NULL, execution_time bigint NOT NULL);
INSERT INTO wayside.block_day_0 VALUES
	(1, 1, 3, 1, '{3}', '{0}', NULL, NULL, '{1}', '{2}', NULL, NULL),
	(2, 1, 5, 1, '{3}', '{0}', NULL, '{30}', NULL, NULL, NULL, NULL),
	(3, 1, 7, 2, '{6}', '{0}', '{2}', NULL, NULL, NULL, NULL, NULL);
INSERT INTO wayside.fact OVERRIDING SYSTEM VALUE VALUES
	(1, 1, '\x484ee6aae6e2e9c399145d8aaec891c8ba54f66ed5c58502035b08b3605f5af7', 7, 6, 'forecast', 8000000, 8000000, 2000000, 1, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(2, 1, '\x697119e3a56fab1f12487532ca68f62d98774f79e2975a0d802d18bd2fd080b5', 4, 4, 'since', 1000000, NULL, NULL, NULL, NULL, true, NULL, NULL, NULL, NULL, NULL),
	(3, 1, '\x77036c415d8a013790e48474c3f7bef092d1050d50d93af1b974a51d7b5242aa', 2, 5, 'during', 1000000, 4000000, NULL, NULL, NULL, true, NULL, NULL, NULL, NULL, NULL),
	(4, 1, '\x784f82d8cf5a0578e7b214eadae4f93457e01ac57be8f37b506f3533f262be56', 1, 5, 'always', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'LINESTRING(0 0,9 0)', '0102000000020000000000000000000000000000000000000000000000000022400000000000000000', NULL, NULL),
	(5, 1, '\x86197023e04ea3db0e1f4a291b27986e157b2037a10439d0051d8ea9449ceae8', 6, 3, 'always', NULL, NULL, NULL, NULL, NULL, true, NULL, NULL, NULL, NULL, NULL);
INSERT INTO wayside.migration VALUES
	(1, 'store', '2026-12-25 15:58:10.216327+00', true, '\xa686d667c761e9071a2bd0b6a46f5e8e1205aa5db5f84f50c03d85fe7f1819ca1d0c2c64dfd48b9d40a58f4f37747589', 45980329);
INSERT INTO wayside.name OVERRIDING SYSTEM VALUE VALUES
	(1, 'urn:wayside:cits#Stop', true, 'Stop', true),
	(2, 'urn:wayside:cits#Go', true, 'Go', true),
	(3, 'c1', false, 'c1', true),
	(4, 'b1', false, 'b1', true),
	(5, 'l1', false, 'l1', true),
	(6, 's1', false, 's1', true),
	(7, 'urn:wayside:cits#hasGeo', true, 'hasGeo', false),
	(8, 'Closed', false, 'Closed', false),
	(9, 'urn:wayside:cits#pos', true, 'pos', false),
	(10, 'urn:wayside:cits#Bus', true, 'Bus', false),
	(11, 'urn:wayside:cits#speed', true, 'speed', false),
	(12, 'urn:wayside:cits#Car', true, 'Car', false),
	(13, 'urn:wayside:cits#hasState', true, 'hasState', false);
INSERT INTO wayside.ontology OVERRIDING SYSTEM VALUE VALUES
	(1, 'builtin', 'urn:wayside:cits', 'turtle', '');
INSERT INTO wayside.predicate OVERRIDING SYSTEM VALUE VALUES
	(1, 7, false, false, false),
	(2, 8, true, true, false),
	(3, 9, false, true, true),
	(4, 10, true, true, false),
	(5, 11, false, true, true),
	(6, 12, true, false, false),
	(7, 13, false, true, true);
INSERT INTO wayside.presence VALUES
	(5, false, 3, 1000000, 1000000),
	(7, true, 2, 2000000, 2000000),
	(3, false, 3, 1000000, 1000000),
	(7, false, 6, 2000000, 2000000);
INSERT INTO wayside.state VALUES
	(true, 1, 'local', 1000000, 2000000);
SELECT pg_catalog.setval('wayside.block_id_seq', 3, true);
SELECT pg_catalog.setval('wayside.fact_id_seq', 5, true);
SELECT pg_catalog.setval('wayside.name_id_seq', 13, true);
SELECT pg_catalog.setval('wayside.ontology_id_seq', 1, true);
SELECT pg_catalog.setval('wayside.predicate_id_seq', 7, true);
