-- What a binary of schema version 2 stored, without the bundled ontology's text. all.facts is its export.
-- The facts came by `ingest --retain 1min`, which has removed an earlier car, and through wayside.inbox, which set
-- one row aside. `watch --record --every 1s` then ran the queries fast and top from 100 to 104, where c1 is still fast.
DELETE FROM wayside.state;
SELECT wayside.add_partition(0);
CREATE TABLE wayside.migration (version bigint PRIMARY KEY, description text NOT NULL, installed_on timestamptz NOT NULL DEFAULT now(),
                                success boolean NOT NULL, checksum bytea NOT NULL, execution_time bigint NOT NULL);
INSERT INTO wayside.block_day_0 VALUES
	(2, 2, 4, 100, '{6}', '{0}', NULL, NULL, '{1}', '{2}', NULL, NULL),
	(3, 2, 2, 100, '{6,7}', '{0,0}', NULL, '{30,55}', NULL, NULL, NULL, NULL),
	(4, 2, 2, 101, '{7}', '{0}', NULL, '{20}', NULL, NULL, NULL, NULL),
	(5, 2, 2, 102, '{6}', '{0}', NULL, '{60}', NULL, NULL, NULL, NULL),
	(6, 2, 2, 103, '{6}', '{0}', NULL, '{60}', NULL, NULL, NULL, NULL),
	(7, 2, 8, 102, '{9}', '{0}', '{5}', NULL, NULL, NULL, NULL, NULL),
	(8, 4, 10, 104, '{6}', '{0}', NULL, '{60}', NULL, NULL, NULL, NULL);
INSERT INTO wayside.fact OVERRIDING SYSTEM VALUE VALUES
	(2, 2, '\x0fb1e86cf17e26fd09dac1bb725b4758af6dd64e031d32aa6084049c1e16f6bf', 7, 8, 'during', 100000000, 104000000, NULL, NULL, NULL, true, NULL, NULL, NULL, NULL, NULL),
	(3, 2, '\x6549e13537ae1425c7fa2822b389269c10ad07f7f883bdec22c8424500c1cf3e', 1, 6, 'always', NULL, NULL, NULL, NULL, NULL, true, NULL, NULL, NULL, NULL, NULL),
	(4, 2, '\xbd92c919b1e92f8f923fa13fa0eae4d817896efd7f2b6e07232193a89f668764', 3, 7, 'since', 100000000, NULL, NULL, NULL, NULL, true, NULL, NULL, NULL, NULL, NULL),
	(5, 2, '\xe0254665109ca3103bb2c4632319bd5129dfe5e39ca4ab86289de2c2948540e1', 5, 8, 'always', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'LINESTRING(0 0,9 0)', '0102000000020000000000000000000000000000000000000000000000000022400000000000000000', NULL, NULL),
	(6, 2, '\xe02adb1b1885094a38963d96f9898be85c144c469172b7ca6d73d27a29b6a7a4', 8, 9, 'forecast', 108000000, 108000000, 102000000, 4, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(7, 6, '\x10ad6d91fdb249f4a029909f9fb17d8dab79744a9d1f5fd47c9c90e6dfab17e1', 11, 6, 'during', 102000000, 104000000, NULL, NULL, NULL, true, NULL, NULL, NULL, 16, 104000000),
	(8, 6, '\x209479be2d4be083850d60b15137aff7a19f405a6b3f85bc790b54850749f315', 14, 18, 'during', 102000000, 104000000, NULL, NULL, 1, NULL, NULL, NULL, NULL, 19, 104000000),
	(9, 6, '\x3c73b0e7a6122a98a5c8893564057adf28fcab5c1c46969ea4c56b994c84c5a7', 13, 18, 'during', 102000000, 104000000, NULL, 6, NULL, NULL, NULL, NULL, NULL, 19, 104000000),
	(10, 6, '\x6acb32191519530c71c141cd34b72b3fbff34e19f251ded51463b390fd9bfb7d', 13, 17, 'during', 100000000, 103000000, NULL, 7, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
	(11, 6, '\x83cd48953ee8dbc9295d94edccdd5f8815d5cb74dd25f7f535718d0c6a5fe594', 12, 18, 'during', 102000000, 104000000, NULL, NULL, NULL, true, NULL, NULL, NULL, 19, 104000000),
	(12, 6, '\x9861a786d32da9b4786b0ce08d83c6ec6e6f017339aff6db40210cc7eb9cd137', 15, 17, 'during', 100000000, 103000000, NULL, NULL, 55, NULL, NULL, NULL, NULL, NULL, NULL),
	(13, 6, '\xbea2824c9d8b8b58c1c6b1dbee5bd54f67f6e5ee2cddf0a064200c812df177a8', 11, 7, 'during', 100000000, 101000000, NULL, NULL, NULL, true, NULL, NULL, NULL, NULL, NULL),
	(14, 6, '\xcd18806a2da6f963f0e9cd1fc5d637498dd6ef1430a7a540751b78679a1c8ba3', 12, 17, 'during', 100000000, 103000000, NULL, NULL, NULL, true, NULL, NULL, NULL, NULL, NULL),
	(15, 6, '\xe7c4fd500c52d344104c43aa83adcc41e43871b39afcd16c4e565fad2c025fb5', 14, 17, 'during', 100000000, 103000000, NULL, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL),
	(16, 6, '\xf5fe90f3f11b9836e6efc0c3527d424b3bcb5cb199ccb165cf5856fafff6e626', 15, 18, 'during', 102000000, 104000000, NULL, NULL, 60, NULL, NULL, NULL, NULL, 19, 104000000);
INSERT INTO wayside.migration VALUES
	(1, 'store', '2026-12-30 04:22:33.973963+00', true, '\xa686d667c761e9071a2bd0b6a46f5e8e1205aa5db5f84f50c03d85fe7f1819ca1d0c2c64dfd48b9d40a58f4f37747589', 36598773),
	(2, 'live', '2026-12-30 04:22:34.011017+00', true, '\xf6fd71f5f6d93c184326710431179fb41629321b9ad99129ae7e78b75ba531daf06928eff7204fcc05e7f105b639513d', 6304259);
INSERT INTO wayside.name OVERRIDING SYSTEM VALUE VALUES
	(2, 'urn:wayside:cits#Car', true, 'Car', false),
	(3, 'urn:wayside:cits#speed', true, 'speed', false),
	(4, 'urn:wayside:cits#Stop', true, 'Stop', true),
	(5, 'urn:wayside:cits#Go', true, 'Go', true),
	(6, 'c1', false, 'c1', true),
	(7, 'b1', false, 'b1', true),
	(8, 'l1', false, 'l1', true),
	(9, 's1', false, 's1', true),
	(10, 'urn:wayside:cits#Bus', true, 'Bus', false),
	(11, 'urn:wayside:cits#pos', true, 'pos', false),
	(12, 'urn:wayside:cits#hasGeo', true, 'hasGeo', false),
	(13, 'Closed', false, 'Closed', false),
	(14, 'urn:wayside:cits#hasState', true, 'hasState', false),
	(15, 'speed', false, 'speed', false),
	(16, 'recording of fast', false, 'recording of fast', true),
	(17, 'top_04f36a6248840496', false, 'top_04f36a6248840496', true),
	(18, 'top_fc77f274993fdf4e', false, 'top_fc77f274993fdf4e', true),
	(19, 'recording of top', false, 'recording of top', true),
	(20, 'fast', false, 'fast', false),
	(21, 'top', false, 'top', false),
	(22, 'top_v', false, 'top_v', false),
	(23, 'top_1', false, 'top_1', false),
	(24, 'top_s', false, 'top_s', false);
INSERT INTO wayside.ontology OVERRIDING SYSTEM VALUE VALUES
	(1, 'builtin', 'urn:wayside:cits', 'turtle', '');
INSERT INTO wayside.predicate OVERRIDING SYSTEM VALUE VALUES
	(3, 10, true, true, false, 0, false),
	(4, 11, false, true, true, 0, false),
	(5, 12, false, false, false, 0, false),
	(2, 3, false, true, true, 0, false),
	(7, 13, true, true, false, 0, false),
	(8, 14, false, true, true, 0, false),
	(1, 2, true, true, false, 0, false),
	(10, 15, false, true, true, 0, false),
	(11, 20, true, true, false, 0, true),
	(12, 21, true, true, false, 0, true),
	(13, 22, false, true, false, 0, true),
	(14, 23, false, true, false, 0, true),
	(15, 24, false, true, false, 0, true);
INSERT INTO wayside.presence VALUES
	(2, false, 6, 100000000, 103000000),
	(2, false, 7, 100000000, 101000000),
	(4, false, 6, 100000000, 100000000),
	(8, false, 9, 102000000, 102000000),
	(8, true, 5, 102000000, 102000000),
	(10, false, 6, 104000000, 104000000);
INSERT INTO wayside.recording VALUES
	('fast', 104000000, '{"[\"wc1\"]"}', '{102000000}'),
	('top', 104000000, '{"[\"wc1\",\"n60\",\"n1\"]"}', '{102000000}');
INSERT INTO wayside.set_aside OVERRIDING SYSTEM VALUE VALUES
	(1, '2026-12-30 04:22:34.131609+00', 'wayside.inbox', 'far ahead of the server''s clock', '{"time": "8000-01-01T00:00:00+00:00", "number": 5, "subject": "c1", "predicate": "speed"}');
INSERT INTO wayside.state VALUES
	(true, 6, 'local', 1000000, 104000000, 2, 5, 104000000, 60000000);
SELECT pg_catalog.setval('wayside.block_id_seq', 8, true);
SELECT pg_catalog.setval('wayside.fact_id_seq', 16, true);
SELECT pg_catalog.setval('wayside.name_id_seq', 24, true);
SELECT pg_catalog.setval('wayside.ontology_id_seq', 1, true);
SELECT pg_catalog.setval('wayside.predicate_id_seq', 15, true);
SELECT pg_catalog.setval('wayside.set_aside_id_seq', 1, true);
