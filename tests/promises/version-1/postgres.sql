CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.chains (
    space text NOT NULL,
    id text NOT NULL,
    forgets bigint NOT NULL,
    detail json,
    created_at double precision NOT NULL
);
CREATE TABLE public.cleanups (
    id text NOT NULL,
    space text NOT NULL
);
CREATE TABLE public.derivations (
    space text NOT NULL,
    source_id text NOT NULL,
    note_id text NOT NULL
);
CREATE TABLE public.erasures (
    space text NOT NULL,
    mark text NOT NULL,
    how text NOT NULL
);
CREATE TABLE public.folders (
    space text NOT NULL,
    path text NOT NULL,
    state json,
    synced_at double precision NOT NULL
);
CREATE TABLE public.import_batches (
    space text NOT NULL,
    import_id text NOT NULL,
    batch integer NOT NULL,
    note_ids json,
    written_at double precision NOT NULL
);
CREATE TABLE public.jobs (
    id bigint NOT NULL,
    space text NOT NULL,
    kind text NOT NULL,
    key text NOT NULL,
    payload json,
    credential text,
    round bigint DEFAULT '0'::bigint NOT NULL,
    attempts bigint DEFAULT '0'::bigint NOT NULL,
    failed boolean NOT NULL,
    error text,
    run_at double precision NOT NULL,
    lease text,
    leased_until double precision,
    created_at double precision NOT NULL
);
CREATE SEQUENCE public.jobs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.jobs_id_seq OWNED BY public.jobs.id;
CREATE TABLE public.keys (
    id text NOT NULL,
    digest text NOT NULL,
    tenant text NOT NULL,
    "user" text,
    name text,
    rate_limit integer,
    created_at double precision NOT NULL,
    revoked_at double precision
);
CREATE TABLE public.meta (
    name text NOT NULL,
    value text NOT NULL
);
CREATE TABLE public.notes (
    seq bigint NOT NULL,
    space text NOT NULL,
    id text NOT NULL,
    version bigint NOT NULL,
    kind text NOT NULL,
    text text NOT NULL,
    "time" double precision NOT NULL,
    source text NOT NULL,
    derived_from json,
    pinned boolean NOT NULL,
    confirmed boolean NOT NULL,
    importance double precision,
    emotion double precision,
    helpful integer NOT NULL,
    hidden text,
    cues json,
    conversation text,
    speaker text,
    approximate boolean NOT NULL,
    fingerprint text,
    link text,
    origin text,
    subject text,
    key text,
    value text,
    many boolean NOT NULL,
    quote text,
    valid_from double precision,
    valid_until double precision,
    keywords json,
    category text,
    options json,
    slot text,
    embedded text,
    extract_due boolean
);
CREATE SEQUENCE public.notes_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.notes_seq_seq OWNED BY public.notes.seq;
CREATE TABLE public.panel_passes (
    mark text NOT NULL,
    kind text NOT NULL,
    key text,
    tenant text,
    "user" text,
    persona text,
    expires_at double precision NOT NULL
);
CREATE TABLE public.removals (
    space text NOT NULL,
    version bigint NOT NULL,
    note_id text NOT NULL
);
CREATE TABLE public.reviews (
    id text NOT NULL,
    space text NOT NULL,
    kind text NOT NULL,
    state text NOT NULL,
    note_ids json,
    detail json,
    mark text,
    created_at double precision NOT NULL,
    due_at double precision,
    decided_at double precision
);
CREATE TABLE public.spaces (
    id text NOT NULL,
    tenant text NOT NULL,
    "user" text NOT NULL,
    persona text NOT NULL,
    version bigint DEFAULT '0'::bigint NOT NULL,
    epoch bigint DEFAULT '0'::bigint NOT NULL,
    forgets bigint DEFAULT '0'::bigint NOT NULL,
    chosen json,
    created_at double precision NOT NULL,
    active_at double precision,
    consolidated_at double precision,
    consolidated_version bigint DEFAULT '0'::bigint NOT NULL,
    tokens_saved bigint DEFAULT '0'::bigint NOT NULL,
    tokens_spent bigint DEFAULT '0'::bigint NOT NULL
);
CREATE TABLE public.tombstones (
    space text NOT NULL,
    id text NOT NULL,
    mark text NOT NULL,
    digits boolean NOT NULL,
    length integer NOT NULL
);
CREATE TABLE public.traces (
    id text NOT NULL,
    space text NOT NULL,
    created_at double precision NOT NULL,
    task boolean NOT NULL,
    detail json
);
CREATE TABLE public.turns (
    space text NOT NULL,
    id text NOT NULL,
    version bigint NOT NULL,
    conversation text NOT NULL,
    parent text,
    depth integer NOT NULL,
    said text NOT NULL,
    reply text NOT NULL,
    request text,
    said_note text,
    reply_notes json,
    never_store boolean NOT NULL,
    withdrawn text,
    "time" double precision NOT NULL,
    created_at double precision NOT NULL,
    record json
);
CREATE TABLE public.vectors (
    space text NOT NULL,
    note_id text NOT NULL,
    model text NOT NULL,
    version bigint NOT NULL,
    data bytea NOT NULL
);
ALTER TABLE ONLY public.jobs ALTER COLUMN id SET DEFAULT nextval('public.jobs_id_seq'::regclass);
ALTER TABLE ONLY public.notes ALTER COLUMN seq SET DEFAULT nextval('public.notes_seq_seq'::regclass);
INSERT INTO public.alembic_version VALUES ('0001');
INSERT INTO public.derivations VALUES ('b0445c3c73fbf2e52d8f370f', 'n_cf11db3faa92', 'n_3093eb727ecd');
INSERT INTO public.erasures VALUES ('b0445c3c73fbf2e52d8f370f', '1a68d20975249f8d1950bc268da7c7a43', 'cut');
INSERT INTO public.erasures VALUES ('b0445c3c73fbf2e52d8f370f', '1d1cc30014ff4d767f6b70e957e1ed954', 'cut');
INSERT INTO public.erasures VALUES ('b0445c3c73fbf2e52d8f370f', '1d65bf2fa270a39c51b0e4a599cd946f5', 'cut');
INSERT INTO public.erasures VALUES ('b0445c3c73fbf2e52d8f370f', '1e4665c4fc1d7fd205ed429c3049eada7', 'cut');
INSERT INTO public.folders VALUES ('b0445c3c73fbf2e52d8f370f', 'folder', '{"MEMORY.md":{"n_f029e0b42bf2":["1cffb9facd055",1,false]},"FACTS.md":{"n_3093eb727ecd":["13b00abf66754",1,false],"n_d94b24ec1663":["11c83a2ed8aec",1,false],"n_cd7bebb6d8f8":["1cbd78e51c246",1,false]},"FRAGMENTS.md":{"n_82ee9e5d0fd2":["1bd187b0ccdc7",1,false]},"memory/2025-03-01.md":{"n_cf11db3faa92":["13bdbb429bcc6",1,false],"n_4b7c335cea37":["17078fdc0c1f3",1,false]},"memory/2025-06-01.md":{"n_d73480d9934e":["151b0eedcd5cc",1,false]},"memory/2025-06-02.md":{"n_d55257744961":["13bf889dce2ab",1,false],"n_039975439d13":["14cfd7807d5dc",1,false]},"memory/2025-06-03.md":{"n_74f35bbc8212":["1be67a00b4d61",1,false],"n_0763a4d54d40":["1e86bb5b97e55",1,false],"n_1f065b3936f4":["1c625486a62f3",1,false],"n_7e4278e2213b":["1a0df45156048",1,false]}}', 1798282155.2103536);
INSERT INTO public.keys VALUES ('k_af6a79e8e643', '1220f7eb7d6e82adf20ad29c8222c5bf7', 'default', 'ada', 'key', NULL, 1798282153.4794946, NULL);
INSERT INTO public.keys VALUES ('k_9589f72b66a1', '18a337d7453cbce3e69756d437427d4f4', 'default', 'ada', 'revoked_key', NULL, 1798282153.7953124, 1798282154.0924785);
INSERT INTO public.keys VALUES ('k_218c30eb39d4', '1f28ff5dfb410718a3530ee7a93a10ab0', 'default', NULL, NULL, NULL, 1798282154.4061515, NULL);
INSERT INTO public.meta VALUES ('secret-check', '1b79c69b07e035905fe7ed304ae5e3e35');
INSERT INTO public.notes VALUES (1, 'b0445c3c73fbf2e52d8f370f', 'n_cf11db3faa92', 1, 'message', 'I live in Leeds, near the canal.', 1740819600, 'said', NULL, false, false, 0.31, 0, 0, NULL, NULL, 'c_11cbfe46bccb', NULL, false, '1465f19161ec3c0ca37b7aa158bd34c7f', '1429d9ce04051103b5ace0fa6f88b2c9b', NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'onnx-df4d1c08/384/1', NULL);
INSERT INTO public.notes VALUES (2, 'b0445c3c73fbf2e52d8f370f', 'n_4b7c335cea37', 1, 'message', 'A fine city.', 1740819600, 'replied', NULL, false, false, 0.2, 0, 0, NULL, NULL, 'c_11cbfe46bccb', NULL, false, '174d3ea63f9be9d5faa4e65183e667438', '1cc3a4df5e62d04bba745c0f19afa608e', NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'onnx-df4d1c08/384/1', NULL);
INSERT INTO public.notes VALUES (3, 'b0445c3c73fbf2e52d8f370f', 'n_3093eb727ecd', 3, 'fact', 'city: Leeds', 1740819600, 'said', '["n_cf11db3faa92"]', false, false, 0.7, 0, 0, NULL, '["home"]', NULL, NULL, false, NULL, NULL, NULL, 'user', 'city', 'Leeds', false, 'I live in Leeds', 1740819600, NULL, NULL, NULL, '{"order":1}', 'dd0b2e5855d102e8', 'onnx-df4d1c08/384/1', NULL);
INSERT INTO public.notes VALUES (4, 'b0445c3c73fbf2e52d8f370f', 'n_b35bef520f63', 6, 'fact', 'employer: Brightwater', 1740992400, 'written', NULL, false, false, 0.6, 0, 0, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, 'user', 'employer', 'Brightwater', false, NULL, 1740992400, 1748764800, NULL, NULL, '{"settled":["valid_until"]}', '0036b944a4c56463', 'onnx-df4d1c08/384/1', NULL);
INSERT INTO public.notes VALUES (5, 'b0445c3c73fbf2e52d8f370f', 'n_d94b24ec1663', 6, 'fact', 'employer: Kestrel Labs', 1748764800, 'written', NULL, false, false, 0.6, 0, 0, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, 'user', 'employer', 'Kestrel Labs', false, NULL, 1748764800, NULL, NULL, NULL, NULL, '0036b944a4c56463', 'onnx-df4d1c08/384/1', NULL);
INSERT INTO public.notes VALUES (6, 'b0445c3c73fbf2e52d8f370f', 'n_cd7bebb6d8f8', 7, 'fact', 'Zoë''s instrument: viola', 1748764860, 'written', NULL, false, false, 0.6, 0, 0, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, 'Zoë', 'instrument', 'viola', true, NULL, 1748764860, NULL, NULL, NULL, NULL, 'd28146042a2d5e54', 'onnx-df4d1c08/384/1', NULL);
INSERT INTO public.notes VALUES (7, 'b0445c3c73fbf2e52d8f370f', 'n_f029e0b42bf2', 8, 'journal', 'Answer in Portuguese.', 1748764920, 'written', NULL, true, false, 0.6, 0, 0, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'onnx-df4d1c08/384/1', NULL);
INSERT INTO public.notes VALUES (8, 'b0445c3c73fbf2e52d8f370f', 'n_82ee9e5d0fd2', 9, 'fragment', 'My cousin, a baker in Porto.', 1748764980, 'written', NULL, false, false, 0.6, 0, 0, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, '["Teo","/teodor[ae]?/i"]', 'person', '{"priority":7}', NULL, 'onnx-df4d1c08/384/1', NULL);
INSERT INTO public.notes VALUES (9, 'b0445c3c73fbf2e52d8f370f', 'n_d73480d9934e', 10, 'journal', 'My kiln fires at 1240 degrees.
It stands in the shed.', 1748765040, 'written', NULL, false, false, 0.6, 0, 0, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'onnx-df4d1c08/384/1', NULL);
INSERT INTO public.notes VALUES (10, 'b0445c3c73fbf2e52d8f370f', 'n_89c6547407b4', 24, 'journal', 'I am saving up for a narrowboat called Marigold.', 1748765100, 'written', NULL, false, false, 0.6, 0, 0, 'held', NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'onnx-df4d1c08/384/1', NULL);
INSERT INTO public.notes VALUES (11, '0c1d6eea8ee85e98d64c5999', 'n_5ed000086a87', 1, 'journal', 'The audit is in May.', 1748765160, 'written', NULL, false, false, 0.6, 0, 0, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'onnx-df4d1c08/384/1', NULL);
INSERT INTO public.notes VALUES (12, 'ca34798880435407db5f9246', 'n_17299637acec', 1, 'journal', 'I keep bees.', 1748765220, 'written', NULL, false, false, 0.6, 0, 0, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'onnx-df4d1c08/384/1', NULL);
INSERT INTO public.notes VALUES (13, 'b0445c3c73fbf2e52d8f370f', 'n_d55257744961', 15, 'message', 'My phone number is [forgotten], and my door is green.', 1748854800, 'said', NULL, false, false, 0.35, 0, 0, NULL, NULL, 'c_98a4512ba58a', NULL, false, '175f7f7f767e6bcedac5b8c0ab865ee0d', '1a68d20975249f8d1950bc268da7c7a43', NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'onnx-df4d1c08/384/1', NULL);
INSERT INTO public.notes VALUES (14, 'b0445c3c73fbf2e52d8f370f', 'n_039975439d13', 15, 'message', 'I have [forgotten] for you.', 1748854800, 'replied', NULL, false, false, 0.2, 0, 0, NULL, NULL, 'c_98a4512ba58a', NULL, false, '1521851aff53ba6f6bbb5c45745c7483b', '1d1cc30014ff4d767f6b70e957e1ed954', NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'onnx-df4d1c08/384/1', NULL);
INSERT INTO public.notes VALUES (15, 'b0445c3c73fbf2e52d8f370f', 'n_74f35bbc8212', 17, 'message', 'How hot does my kiln fire?', 1748941200, 'said', NULL, false, false, 0.3, 0, 0, NULL, NULL, 'c_9469134cc193', NULL, false, '1ab6b6c2c573e5b43ee0a2ce1fdaaf174', '1c0aa8e0fb565bc60b5ee6951ade9792c', NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'onnx-df4d1c08/384/1', NULL);
INSERT INTO public.notes VALUES (16, 'b0445c3c73fbf2e52d8f370f', 'n_0763a4d54d40', 17, 'message', 'Hot enough for stoneware.', 1748941200, 'replied', NULL, false, false, 0.2, 0, 0, NULL, NULL, 'c_9469134cc193', NULL, false, '132d607d81f49436f0e98e469d06f1920', '1ad790940314cb324916c1b7395206164', NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'onnx-df4d1c08/384/1', NULL);
INSERT INTO public.notes VALUES (17, 'b0445c3c73fbf2e52d8f370f', 'n_1f065b3936f4', 18, 'message', 'Which glaze would suit a teapot?', 1748941260, 'said', NULL, false, false, 0.16, 0, 0, NULL, NULL, 'c_9469134cc193', NULL, false, '15288a81528d53ab3c336d3d4612711a4', '115f8b1d222ca2f380cb53c03061f8ceb', NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'onnx-df4d1c08/384/1', NULL);
INSERT INTO public.notes VALUES (18, 'b0445c3c73fbf2e52d8f370f', 'n_7e4278e2213b', 18, 'message', 'Try a tenmoku.', 1748941260, 'replied', NULL, false, false, 0.2, 0, 0, NULL, NULL, 'c_9469134cc193', NULL, false, '134e0732f57667efd79ee5fe9ed698598', '1907ea47d211053bcf605cfd786dc3f8c', NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'onnx-df4d1c08/384/1', NULL);
INSERT INTO public.reviews VALUES ('r_cece66669b2f', 'b0445c3c73fbf2e52d8f370f', 'forget', 'open', '["n_89c6547407b4"]', '{"reason":"unclear","everything":false,"whole":["n_89c6547407b4"],"was":{},"tombstones":[["f_551a233d060d","1a857fe355df55ea05b46e0d5c85dcf0c",false,20]],"marks":{"1d00333667b9d3abd1778b03c6ed5b674":"whole"}}', NULL, 1798282149.171462, 1798886949.1695652, NULL);
INSERT INTO public.spaces VALUES ('b0445c3c73fbf2e52d8f370f', 'default', 'ada', 'default', 25, 2, 2, NULL, 1798282148.1127632, 1798282148.969794, NULL, 0, 0, 45);
INSERT INTO public.spaces VALUES ('0c1d6eea8ee85e98d64c5999', 'default', 'ada', 'shop', 2, 0, 0, NULL, 1798282148.383889, NULL, NULL, 0, 0, 0);
INSERT INTO public.spaces VALUES ('ca34798880435407db5f9246', 'default', 'bob', 'default', 2, 0, 0, NULL, 1798282148.4045148, NULL, NULL, 0, 0, 0);
INSERT INTO public.tombstones VALUES ('b0445c3c73fbf2e52d8f370f', 'f_d552db4f16eb', '1a4b5ba5f15076297b14af6da3aed6cff', false, 11);
INSERT INTO public.tombstones VALUES ('b0445c3c73fbf2e52d8f370f', 'f_d552db4f16eb', '1c054190fa6a1894bd0aee1c1463fbd93', false, 41);
INSERT INTO public.tombstones VALUES ('b0445c3c73fbf2e52d8f370f', 'f_d552db4f16eb', '10f699f6ed9070ae60c185a1b65e76084', true, 11);
INSERT INTO public.tombstones VALUES ('b0445c3c73fbf2e52d8f370f', 'f_d552db4f16eb', '1990615182f0000c87b8bcdeb6e492df4', false, 45);
INSERT INTO public.traces VALUES ('t_ff683eaa55c9', 'b0445c3c73fbf2e52d8f370f', 1798282148.0902948, false, '{"model":"test-model","app":null,"policy":"hybrid","mode":"on","status":"ok","conversation":"c_11cbfe46bccb","said_note":"n_cf11db3faa92","reply_notes":["n_4b7c335cea37"],"notes":[],"unranked":{"pinned":[],"summary":[],"carried":[]},"near_misses":[],"trimmed":{"messages":0,"tokens":0,"cut":false,"notes":[]},"tokens":{"client":13,"sent":13,"notes":0,"trimmed":0,"system":0,"tools":0,"pins":0,"summary":0,"history":0,"carried":0,"recalled":0,"turn":13,"budget":32000},"notice":null}');
INSERT INTO public.traces VALUES ('t_0a5e30faea00', 'b0445c3c73fbf2e52d8f370f', 1798282148.4308817, false, '{"model":"test-model","app":null,"policy":"hybrid","mode":"on","status":"ok","conversation":"c_98a4512ba58a","said_note":"n_d55257744961","reply_notes":["n_039975439d13"],"notes":[],"unranked":{"pinned":["n_f029e0b42bf2"],"summary":[],"carried":[]},"near_misses":[{"id":"n_89c6547407b4","score":3.11,"why":{"similarity":0.48,"conversation":0.48,"personal":0.5,"fact":1.0,"importance":0.36,"recency":0.29}},{"id":"n_d73480d9934e","score":3.07,"why":{"similarity":0.48,"conversation":0.48,"personal":0.5,"length":-0.04,"fact":1.0,"importance":0.36,"recency":0.29}},{"id":"n_3093eb727ecd","score":3.05,"why":{"similarity":0.64,"conversation":0.64,"personal":0.5,"distinct":-0.22,"fact":1.0,"importance":0.42,"recency":0.07}},{"id":"n_d94b24ec1663","score":2.49,"why":{"similarity":-0.07,"graph":0.59,"personal":0.5,"distinct":-0.18,"fact":1.0,"importance":0.36,"recency":0.29}},{"id":"n_cd7bebb6d8f8","score":2.48,"why":{"similarity":0.24,"conversation":0.24,"personal":0.5,"distinct":-0.15,"fact":1.0,"importance":0.36,"recency":0.29}}],"trimmed":{"messages":0,"tokens":0,"cut":false,"notes":[]},"tokens":{"client":21,"sent":58,"notes":37,"trimmed":0,"system":0,"tools":0,"pins":37,"summary":0,"history":0,"carried":0,"recalled":0,"turn":21,"budget":32000},"notice":null}');
INSERT INTO public.traces VALUES ('t_ff4e24ea919a', 'b0445c3c73fbf2e52d8f370f', 1798282148.865151, false, '{"model":"test-model","app":null,"policy":"hybrid","mode":"on","status":"ok","conversation":"c_9469134cc193","said_note":"n_74f35bbc8212","reply_notes":["n_0763a4d54d40"],"notes":[{"id":"n_d73480d9934e","score":14.02,"why":{"similarity":3.45,"keywords":3.77,"conversation":4.86,"personal":0.5,"distinct":-0.16,"length":-0.04,"fact":1.0,"importance":0.36,"recency":0.28},"place":"recalled","spans":[]}],"unranked":{"pinned":["n_f029e0b42bf2"],"summary":[],"carried":[]},"near_misses":[{"id":"n_d94b24ec1663","score":3.23,"why":{"similarity":0.63,"conversation":0.63,"personal":0.5,"distinct":-0.17,"fact":1.0,"importance":0.36,"recency":0.28}},{"id":"n_89c6547407b4","score":2.55,"why":{"similarity":0.31,"conversation":0.31,"personal":0.5,"distinct":-0.21,"fact":1.0,"importance":0.36,"recency":0.28}},{"id":"n_3093eb727ecd","score":2.29,"why":{"similarity":0.26,"conversation":0.26,"personal":0.5,"distinct":-0.22,"fact":1.0,"importance":0.42,"recency":0.07}},{"id":"n_cd7bebb6d8f8","score":2.16,"why":{"similarity":0.09,"conversation":0.09,"personal":0.5,"distinct":-0.16,"fact":1.0,"importance":0.36,"recency":0.28}},{"id":"n_d55257744961","score":1.13,"why":{"similarity":0.14,"conversation":0.14,"personal":0.5,"distinct":-0.15,"importance":0.21,"recency":0.29}}],"trimmed":{"messages":0,"tokens":0,"cut":false,"notes":[]},"tokens":{"client":24,"sent":109,"notes":83,"trimmed":0,"system":12,"tools":0,"pins":33,"summary":0,"history":0,"carried":0,"recalled":52,"turn":12,"budget":32000},"notice":null}');
INSERT INTO public.traces VALUES ('t_a712fbf07f06', 'b0445c3c73fbf2e52d8f370f', 1798282148.9242861, false, '{"model":"test-model","app":null,"policy":"hybrid","mode":"on","status":"ok","conversation":"c_9469134cc193","said_note":"n_1f065b3936f4","reply_notes":["n_7e4278e2213b"],"notes":[],"unranked":{"pinned":["n_f029e0b42bf2"],"summary":[],"carried":["n_d73480d9934e"]},"near_misses":[{"id":"n_89c6547407b4","score":4.43,"why":{"similarity":1.25,"conversation":1.25,"personal":0.5,"distinct":-0.21,"fact":1.0,"importance":0.36,"recency":0.28}},{"id":"n_d94b24ec1663","score":2.95,"why":{"similarity":0.49,"conversation":0.49,"personal":0.5,"distinct":-0.17,"fact":1.0,"importance":0.36,"recency":0.28}},{"id":"n_cd7bebb6d8f8","score":2.78,"why":{"similarity":0.4,"conversation":0.4,"personal":0.5,"distinct":-0.16,"fact":1.0,"importance":0.36,"recency":0.28}},{"id":"n_d55257744961","score":2.23,"why":{"similarity":0.69,"conversation":0.69,"personal":0.5,"distinct":-0.15,"importance":0.21,"recency":0.29}},{"id":"n_3093eb727ecd","score":1.81,"why":{"similarity":0.02,"conversation":0.02,"personal":0.5,"distinct":-0.22,"fact":1.0,"importance":0.42,"recency":0.07}}],"trimmed":{"messages":0,"tokens":0,"cut":false,"notes":[]},"tokens":{"client":48,"sent":133,"notes":85,"trimmed":0,"system":12,"tools":0,"pins":33,"summary":0,"history":23,"carried":52,"recalled":0,"turn":13,"budget":32000},"notice":null}');
INSERT INTO public.traces VALUES ('t_8854c100b275', 'b0445c3c73fbf2e52d8f370f', 1798282149.1174586, true, '{"model":"test-model","app":null,"policy":"hybrid","mode":"on","status":"ok","conversation":null,"said_note":null,"reply_notes":[],"notes":[],"unranked":{},"near_misses":[],"trimmed":{},"tokens":{"client":10,"sent":10,"notes":0,"trimmed":0,"budget":32000},"notice":null}');
INSERT INTO public.turns VALUES ('b0445c3c73fbf2e52d8f370f', 'x_ac89ba93c4ef', 1, 'c_11cbfe46bccb', NULL, 0, '1465f19161ec3c0ca37b7aa158bd34c7f', '174d3ea63f9be9d5faa4e65183e667438', '191e960164659fe8e843a8a85da35e6e7', 'n_cf11db3faa92', '{"174d3ea63f9be9d5faa4e65183e667438":"n_4b7c335cea37"}', false, NULL, 1740819600, 1798282148.1161687, '{"options":"hybrid:32000:500","trace":"t_ff683eaa55c9"}');
INSERT INTO public.turns VALUES ('b0445c3c73fbf2e52d8f370f', 'x_088a18146fda', 14, 'c_98a4512ba58a', NULL, 0, '175f7f7f767e6bcedac5b8c0ab865ee0d', '1521851aff53ba6f6bbb5c45745c7483b', '1c357caeb9b94443ff1ae11672a2594a8', 'n_d55257744961', '{"1521851aff53ba6f6bbb5c45745c7483b":"n_039975439d13"}', false, NULL, 1748854800, 1798282148.6415565, '{"options":"hybrid:32000:500","trace":"t_0a5e30faea00","prefix":"ca178190a7325998"}');
INSERT INTO public.turns VALUES ('b0445c3c73fbf2e52d8f370f', 'x_8bad448e64ef', 17, 'c_9469134cc193', NULL, 0, '1ab6b6c2c573e5b43ee0a2ce1fdaaf174', '132d607d81f49436f0e98e469d06f1920', '1ec213594c9b262fbaedcfd491e3042db', 'n_74f35bbc8212', '{"132d607d81f49436f0e98e469d06f1920":"n_0763a4d54d40"}', false, NULL, 1748941200, 1798282148.8963306, '{"id":"b_358de9b07b40","block":{"today":"2025-06-03","zone":"UTC","shown":"[[\"n_d73480d9934e\",[],false]]","nothing_found":false,"initiative":"normal"},"options":"hybrid:32000:500","trace":"t_ff4e24ea919a","prefix":"46cfc96175c34b6f"}');
INSERT INTO public.turns VALUES ('b0445c3c73fbf2e52d8f370f', 'x_3dbff2269b03', 18, 'c_9469134cc193', 'x_8bad448e64ef', 1, '15288a81528d53ab3c336d3d4612711a4', '134e0732f57667efd79ee5fe9ed698598', NULL, 'n_1f065b3936f4', '{"134e0732f57667efd79ee5fe9ed698598":"n_7e4278e2213b"}', false, NULL, 1748941260, 1798282148.9663372, '{"options":"hybrid:32000:500","trace":"t_a712fbf07f06","prefix":"46cfc96175c34b6f"}');
INSERT INTO public.vectors VALUES ('b0445c3c73fbf2e52d8f370f', 'n_4b7c335cea37', 'onnx-df4d1c08/384/1', 2, '\x232c0214f61425d0dc091bdee406fdf91ae5fd07f813200edf1e0f1d05f4f3232aeefc1220e9200818d5f006ecd83b3128dc0f1cd5e9e60ae1f4fede0a0be41d3fe5ce310bdc26d319f7f0cdeef21e1c17dff527effe1be30614f505f5ef0721fce4e061ee1f101128dcee16bd0910fbe52f2726fee9ee0609fad925cbe9ff000b0c09301402eef5ff3017c30312530f03fbe103f20703e3d0eef5f83703da4945fa2627d6fcf202cee4fb1c2b2bedf4f0f70a05b917d61d001d1529fe43bf2817ef011d2dfb02fd6409ff14e2feeb06f00fe22b6008f1e00df7c516f6d5f10044e00020e9f1d00e0f289be54efc3dfa2cf1d3270edada04bf26a4bfb40bd0e4f0f8eb1629c4f000fa02f47f2101c0ea11e2ec01d6130d1fd9ff14dbe7f2b75109f1ead805030503e4f6f7f6223014290ffcdd0511ec10e40b110c16c1d8eb00de19981ffd1df6040922ee05c1fedeec0a15e231ff2ffd21f3eef0fe013a2a22f51b10f6deee15c5fe3afe012bd902ffeceacc271d0a14c8e9ebca093114f00c');
INSERT INTO public.vectors VALUES ('b0445c3c73fbf2e52d8f370f', 'n_cf11db3faa92', 'onnx-df4d1c08/384/1', 2, '\x4ba0432621d8cc03bfbc26d0ec271825f9ede6d2fc58f4f6ebfb09191d09ecef02f153181ca9101ed4f111140eff21e12412201220ffb9f5db1a03162d38a633b455ed27408adae3e00733012de3cf15edd0eafb26c8243202fff1e08e21f208fe06c354d5101f32fc31812303aa3915ef1222ec141909ef1a20df0002eb0800f213f42f06e1e51dd92a12f4ead4071b3cd6da2be2dbebdad8ea09d46614fb0c301b123ae0cbd9f00b25ea0a1fcd1bfa41dcfee09f3b15ce1d2c17e9e303060d0cfb18e423dbaf2efa15dc1cdc252f29ee5602364df4eef0ffdfcf3624e5130001be2b19d81e31170b38adf329d545e31d0c0913d83f00fad807d2bdc0d6d406e3b7cd5312fa1b2fd6ee1a27d5fcf9cfec3a2c49b6c2260024abd0e8d704ca381531edf7ca15eb1308e3fed6ef0cf535fa1713fe2cb6f32a34e21c16cfb82400f247d73f1e06f95cf9f8f91cb4c511f502d3f52616170efeecc3353bcae71110cd0ff9dc321fbd1af5cee72c136adf070816ebdc3d250d1f12d9da20dbf6e2f7');
INSERT INTO public.vectors VALUES ('b0445c3c73fbf2e52d8f370f', 'n_3093eb727ecd', 'onnx-df4d1c08/384/1', 4, '\x68ae17183bf9eee6cdb50dc710fc2f19d9e619d3e202dc3a032c3137f5e6150930d730ea34d60e0e0bb71712f2121b182e2fee29e9f3d637f44b02e9361ad027dd0df0131e9ffaf6d9ea4c3716bfe51b02dde6e6f5d4fd23d8feefe8b91e030611f3ed42cefb33522adebc33dfcd46ffe30116cc1732f6e0180ccde3f0d423000ff10623d6ddd82ef10b33e425cf1b2a44eeea21ea0cdcd3a5d4fad73a022714292c0a6fc2b0c1e11a1afb0913e7e0e11bd907ea81411df4f91d3ad9e4f101180bbf26d12b04fc031f13ec0dc706072d0634bd173e07daead8eab90f29ed0400edcf08feab0d410d2442b6be29cb09133ef0f23ac40cd50ffdf7ecc7acd7e7b1e3f80147f80209e3d22504362cf8f1d202410f35a0eb19e80309faf5e606e154063a00f0f9f2e43d1ff5eddc231ff92e17ffd9fc07e0146231e7302cd1853e00ed2fdf4e252f1c18080bfdeda8c60ffcd8e51c3b1dfafb2219c4f105e5fa2c1bcc130fc93c54d21bf6b3d5faeb1cfee8f3e5cce9380c22ff24e5cc06201df308');
INSERT INTO public.vectors VALUES ('b0445c3c73fbf2e52d8f370f', 'n_f029e0b42bf2', 'onnx-df4d1c08/384/1', 12, '\x043bd430cc1b243f250d60b1cf13e0011edfda1a0cefc903023a171003d703173211a3030adf2c0ad2dd04d12feb073c07fec3e1a1230bd10c33ee31f816da3f13b5e805b93511f45922e80b290523d108fec4d92217fa250604de36dc11b3eede27ce1f1c281507b10c09dd45e7aaf6e6e2dc1aeecbea01091aeeede2db280001f606140412ade6eaeef3e1cd15564be21fe0dc172afdf9fa2c10c3f9144620e8decfd50ecafb0800e3172033e20be6f212f0cb0cfb2917ee12050e1fe6fe30eee1052557d6f3e30935c0e92c032606df1620f30b7f05e0d917d214f4cd190005cdd525ffebed36f9f3dfb43afc160204d2e907e619fc11fbe518efbb091df3c708d04624ff0176ff062757ec07d3c0eaea1af9dedd110bd7c0d2f10f0cf8eef75cdc5619fa6de2d314d5fdcd19f7e0c1ceedf1eac3fbce15fa030702d00600e2ec390035010c0f22fc04eee40b34210244ecf51136f4e0f11efa06fbfc1627fbf0f23114f2ece15114fce42419ff0600c6c61b2d300f01180d1925492522f1');
INSERT INTO public.vectors VALUES ('b0445c3c73fbf2e52d8f370f', 'n_cd7bebb6d8f8', 'onnx-df4d1c08/384/1', 12, '\x08f315b7811f2cf504141903e409ea000d0aea1ce42b2b0dfb25f36923f1b6430304df1b1be7de04e6f9fbe1e8fe05d617f5b1d01ce2ebef2a323ee205f30622f4e32009d109faed2ff90b0643d2182511dec90d0308f40bf916d7eaf9e50611f4f71147eefc5849e7dc371a0eaefdfce8190107072e1d1838bae60c0e2faa00001330ef34d2e3291df9eaf0fdec19e613fbd0e31df6dc06ecf82618030f04dd2fe1031ef2f21e0502ef1040ecf6d7055b1c131ddcea074afc22d6e9f3052616191a21be35eb950700e5d0eeeeac30a8bb1dbb36f6dd00bbe7e1f409e1b3d100113bf2242e183f24e01217ef01d9ef37fdeb3fdbcb225dfbecfe220cec012ac200dc131533a0e2d722ebfd3bcd332d5e0abc0ffe1100fcfc2ad6d8321620caf12a1e0c03d91c1426dbe49f05acc5e90f0c12cd0a02f20342e9391b17ffe41e000752e7d2eae504defe27ebc4030d1b28fd45c9eb230ef8bcc601ca08f0f1113020029de6dedce6281bfbea10ddf338c8063200eff847fb320336cf42f6282bde');
INSERT INTO public.vectors VALUES ('b0445c3c73fbf2e52d8f370f', 'n_d94b24ec1663', 'onnx-df4d1c08/384/1', 12, '\xab1e0adaeafbfee4d8ff03dcb3099ceb2afd50a6a8f52606fb5bf61d00bde50bdcec4c170b03101716b3f1f906f4ed04f528eb812bfd03fcd3ecfb2ff1ecd6303ae3f0fa17d30eaadb1a184a05df53cb21f6e248bdea0b2a3fe924b1ccdde8f6f034ee35ddd5fdffbbcfe8041bfcd818c3244d10fbf01c3cf325d2efb021f40010182d0850daeffbdfe4e564f71ee5161b451705e1e6ba1422fab20e072c2d2805f1b612d9c2f21bee1940130affde143e33010013e138522d021ef2f361d50d42a9deff2921c52937de19fbbd39bef71fe6fcfc0904091b17fdebe0e536cf0037fae5121e2743e4066243022cfdf2eae404e0dff627da210c1dd210bae2bcf6f30945e6250ef6cf1d16e217260b3be813f2f31fcae9e3020ed3e81c17b901410bd70f2233dee90340f2fec30cb4dbedf9b40f633225160208e70cfaa70a000042060c241bdbf109423fccff0e39282902faebdcf01a3600d12afa241742d33ffb030fd809f80414b5dfe4ebff0806ffe8f5f6f72afce41508c1b8ce48ef470a');
INSERT INTO public.vectors VALUES ('b0445c3c73fbf2e52d8f370f', 'n_b35bef520f63', 'onnx-df4d1c08/384/1', 12, '\xd313341824f11de4bdc1eefeda0cd73a07090ab9010cd3e605221c4ce8f31c1c20ca2b30f5ef052604cb1b0af2e51a05d11800ae181fddf5ece6fbf019ec060711f2bbf5e481f0efe5fef9cf1d2b33d722d50717260324033bfaf1bb060df0f3e207db44f3e7e4e833020b520ce71520e0171b26c1fef32e1e0ec50ed2edfa0048ffcf224df3170dc403ce4f0302e3cd37230102cee7bfe6050be5fb453007d63a1cf610d8e01ad9be315022311021204a4de7d6f70fe8d5f94335fdc568b6f804f042fa28e2dc0f2c1ac60b32fefe0c093b05341e1f0ee0f03407231de6f30026dac5fd24f343c4e4281ce2d0ebf3fb2f0dd3fc31020410fb26d6e4a4ff990ed21ee4f6d9eefe1031c91814cd2ef9eafae8cfebf532e4d735e4be1c311b0d43110337f412f920c3fcee26d0d6f9992a3c12fe3b230c40d518eff001b8f01000e008f7e412b11c21111debcaf1084d1e30f6dbeb0c290c0de233e8065f36454cfffaddeee2f7cc11ab3f22f729f40113f7cd00ed1438e0db19c48ddd3af7192e');
INSERT INTO public.vectors VALUES ('0c1d6eea8ee85e98d64c5999', 'n_5ed000086a87', 'onnx-df4d1c08/384/1', 2, '\x0e3311f64a0a1e9edc314816efee9b1a38242c0ef3e4ede3dee8de0001d1e601ba170ef425f11de7ebc40000e206cdb7e836d2ee16cbdbdf17fcedbc1c038c36e8361601148104b0fdcef02c164d00b4c803080ff117f2eb1a1b4310e22417d1da3256370a6da0d8d4d926db16fb20293703514f0b0c0e013325dad9c0db0e00254103e1221819210aedc4110a81bb12cf3ecb3320a42c0c2017120a103dea3940021e1ef51f0ccc08effbccb9170a424cdbf103bd062f4efd0e2be23e6be112b5e115fa48d5dd0ecef60ce247f42040eed950d600140421f521e7e31815fb00f6c219dfc9c8ef49f952edda102fccff03f4e81944374f1edd6b42cfda0cc6dfde3df9cc52f1fc0f1c523d01f4d2ed225ad5f5f20938c33c2cf6c235e03503e021f619fb3a0dd9a3c9c6e8382cc2cbf51e08c9f2fabc01d31b30d2e5e1c1040020fe170214bcc70bf9f14c09cce40ab5c501dcffe008162bf29ac8382106d5421cfc9213e20513f113b9231ed5b2c1c90db8e8d92c06242415f21bce16cd5a2e');
INSERT INTO public.vectors VALUES ('b0445c3c73fbf2e52d8f370f', 'n_89c6547407b4', 'onnx-df4d1c08/384/1', 13, '\xf62806270ee10009ccbcdaf6af10eb2eff0cd83a1153d710e51fef1ee8faf447ccd0010ed2123be2e7f70f51b2d4e9063ce01006bb020bbdddf4f8f73a411004bb01bd1c16080f2d0efecaee1df5181edc07ceea07eb4d2f39dfe8e3fdfe94f3e7dbb83e403442c53019e82334c9003be91bc64796bd103314180d5f1619f900d011083328df09e7e52ef823ab0e06cbf4f4f1fed9c3d0d9e3171fe2483d18e32fd51b14f8e3b0f3e240246628abfe56e7e3bee0d824dedb1cffe5bce3bdfc0af85701e0d10edad122ff220754cd04fce331ca15edc6f5f2f306d20b3dced100ff0930f24ef9200ffaf38107110b0ffe773319f5c70efc3ff92707d9aadbddecd9eeeb2834a3b31a24d21b63dce41a734947d3f0fc14060107d9c33de01c0430e707f1eabe51e3e19f372ef02ae7f70a420c1de332e40a07f3f90b43efc7fa0031081d1b18d0130ee9f5f31003f5fae163e2c6efee180ecbe6f1324812034b54b55ef004e34ed915e657e810ff4e21030511f6e557120814f614f5dedbc6cc36');
INSERT INTO public.vectors VALUES ('b0445c3c73fbf2e52d8f370f', 'n_d73480d9934e', 'onnx-df4d1c08/384/1', 13, '\x0d38f500fbf6e3d8041004f324010fd6baeabdf2092c07ea430eeb4bfb02fcdbba1c0206dcfcf7440b042800f717fed71bf41e2e2f40f7d20af11f2a6f30b5071ce43c09feca26470614f5110efe15ea110aebedf0f210192e29eafef408ed24251edae8fdfed7021bf5cd30dcbdf8100ef245d01deeb40f1a1ee153d64dfa001e3d00e5448dbb2af73a0331e2d1f2f83a141813d0ce07e5d6073920a50d38cc1ec81dbd191614c5de0021193b2ad739cc05f23f1a5525153ecbf91de834d515e3a909f11314fc1d08f8f1ebecfde822fffcf0ebd3caf1f1fa24f0ed2eedf5002610d30dde18f612b3150dd60d2224f5ff050ecbe823cd31e401ca12c9dddfe5ebeed0cc3ccb0ec86449fd25eb043ce5642511f9d606fde3edeec90c1ed51648f1f70c2222f7e70322d3f10026090c2411fcc20541ef192610f6c813dae30100d431e014000926eedcbbfc201438f6a927f302f31e0d200dd4ff092c2945d6d3c2e3de45e6561414bce0e527d801e4280ae110cb5e0dfef3f703010f15be8109');
INSERT INTO public.vectors VALUES ('b0445c3c73fbf2e52d8f370f', 'n_82ee9e5d0fd2', 'onnx-df4d1c08/384/1', 13, '\x');
INSERT INTO public.vectors VALUES ('ca34798880435407db5f9246', 'n_17299637acec', 'onnx-df4d1c08/384/1', 2, '\xf20c3313f8096cb5142a20fcf52417530ce6ccd5d32633fff80fd3d7e9d0fc20dcdaeb11e7d47705c8c5f606ca351b2a64c9272f041614cf561006e53c270828dfe5c124451fd129d92ef04a47b62619b8a1f62609d62b0fcd12e2ea4ff3c2f5ccf4105bed0f160104c8b90c2a16fa52ff69d512f5114d192716ff1cfae0f000090d1e37fd2ec227f8c9cd14f202ef230ef230fad7e9f40c27013b0efe1251d0392202db02f8d7bd063b214c3ffad71df4dc1023021c03e23ad6c1e50518d8132324e31ae6e1e0d61ff8b9e215f2f4c926d0cd0e21f1e4b21905ede327ed9500e8fd3cf2ece4f701d22dcef1360a0a0421fb1001a33a0506db14dc2bf5d3f690de9917d4eacb0710d1fcf8dd2b26ec36d731e2d7eacafc11f82211d500070f7fdafce206d2e61ff5c9f1d615dbf1fc2ab120014333f2ebfdfa10de39f5e30b00ecfc4af5511e12fcfd071a16f1ff5ef351cbfd1cd94a160df8f140f9fb50153c06019dedeb010f18f63406f7f1f44712f42ad10c111813d9e0f2150b21d4e7c4');
INSERT INTO public.vectors VALUES ('b0445c3c73fbf2e52d8f370f', 'n_039975439d13', 'onnx-df4d1c08/384/1', 16, '\xea1601f121344c03b4b5ee280cf4140ffd19f8fa0f4116fef5ea1404ff0d1b3ee10b041004f423e511e5f505ea0aebde13d3ee12de3a10f52102041cddf1ce3798d1082001110a040f09e013fad51f4c1be9d902ed16101006e0061913f40bf817ffc52e24e7eff4250ff624eef5edf72c3bdfe300f91b2add0ffd04df8af800f7ece6130916cf00c3c92b19dcf9aa2133301415f3382c14e60812093525f84b07e8f2431bdfde01d011f8e512bf5f0912fcd9eee0eff8e5fd1bf826f90f0efa00e00506c101f104fc08f6042fc60ef9ece4cd0713d23ef9ea11b8fadbefb80010fce1e7f9e20fe3fdd905f2e21c0e0913cee908f22221e6fa081afaf2bb04bfbeee0e0214ed0cd4162cfb0defe8373b3b0c08e0fcd7071e0bdd1506e103d6051ffc2107b4081bf5a6eb1101081cf9ee130ff1081221321d2715e3070f091100f30d0afc23d200e0dc14011ff00c39f51ff90228c7fc06f01c11ec1a1236fb03e0cf2df7f901f7f21401fe11e30c200e0cf4d140183a0a4006f609127f3ec0e0');
INSERT INTO public.vectors VALUES ('b0445c3c73fbf2e52d8f370f', 'n_d55257744961', 'onnx-df4d1c08/384/1', 16, '\xf01821d41f2d45e437b0d41a1ecb19efe2e3a3edde5befa0d5ed0625eff2046be6f22af0edf8fad9db1b0d3bf131f1040ca81434bc4bd21455eb0236fd04d31c9740d5d610e24f0e49190724d50df04fe0d2ae2d5141f539f00df8f4f3f6bf0be6b498300cf4e20d1f00066d12e923cc1a57e7c62cfa5e17fbdaead98ea7010009440df26af9c80adada3de2f9bec00b0941fff801052d237b13363a40f32d4677410017faebc6f0cc0bd8032dc9560c1504bc2ef414918a20feb59929563be9309bda06f4e505cff719fbf129e10b0c1a00b43a140819e0c330e001cae8810003b80309159ef514120a2f61ec4e15283434c326c6f1f53acd0e47220dc2ddd4bd4e18ed46b0be2128410c3399d80a55c10b5d32db0c083924d91b171c0adffd30d71bece6dd3315a9f52dc7fbf69f154beef6bb10d5273f2de2cd49f31fa2001b0131d423a529f2c3e1e1e3c2202cf4e9af0e449bed180c14142434f24d0f160edd8b00fa18feaa13d7b444ead732f30ce5bc0c10031ac612f41b2d4703b8ec');
INSERT INTO public.vectors VALUES ('b0445c3c73fbf2e52d8f370f', 'n_0763a4d54d40', 'onnx-df4d1c08/384/1', 19, '\x0005f42ddcd725b3de05fdcb150df7bc4600f0eeec19f4f44e08f146e625000cd0fd1520f6d3f70bf2e43007e1e6f9eb04ef1e0010ebcdf7e8cb20f82049c61002f907f5eae414350ce42fb92db3acf0ebda1812f9ed251c0ef8eb4be0ed100d0921bb140516fa210329310a0ef6f1ecf1d6b3d0ec0df71fe13cce11c1cbdc00e35008ff6cade20306222921b62658fa191be1fca3d71a150e0a1d17e9190ee1151a0028b51114f3180d6030dc0fe527e90218162313fa0109060009dd32f602d10d1033e8d6e3020908d71e2db600f8f8a5e3b2ce0629f95216f4ba10f6bd0008ec0e4edccd0804fb1e1ef705cf0d24250526f9ec10df05a40cd0cbb80a11d1e919df172b0116164304ff7fe62a20fc320c04e819e5ebedf530d7bf18281664122eb90b212f0632ffe7e7f62ce1fceef00ccc0517cb10030ed8130d050edc00e111f404da0049d11c2405142c0af8ef052009f03c3f4d26f312ff34272becf5c0093cdcc51cf5befae3c8fadbc9c846141c2a2f50fdd8f2101de30412e8c602');
INSERT INTO public.vectors VALUES ('b0445c3c73fbf2e52d8f370f', 'n_74f35bbc8212', 'onnx-df4d1c08/384/1', 19, '\x230cda08e1e915b1171bedbf2b0909e501e3cae8fcf3fecb47f4f144e40cd9dcbe1dffedeb02dd36f5e03cfb111beeddfa050bf53d430edfc30837022829b1152ab43bd914c61e38f2e5f6d22efcc2d70f0cd2f702fd22261e35fa320de60124153bbeea020bb51546f2f542d6ea0cff0bf31ac91af7cf171915dd2bb12de400fa2ed2d73481e22bef30263ad4f320111215db2cc0f9170bebf841f7b10b2ebf1bd406e3002416e3e1f21f18092bb936edf70923427029423bf0f41fcc20f523dfd606de26d1ff1e08d3f10a16bffe2afbc7eddcc9d50a140a1cf6ca0ee4eb00381cfd40e306eb25d31a16d4051036f907271ef3cf2fde36c0f3f6eeb1dd000bd317e3e4570f4fe06f44ec1fbb3a190255141d01e4fdebdbf9f3d1f519d33254ef1007391dfaef1922e1f5df300b1e10f414bbf743e1261516dddf16f4dbee00e601f5f4110afff3d6c021301b2802cd40ff19ee340e370aee2508441a20e1e2aeffed1bdd2d0a03d4e3f30499dcb71ffaed21ea47e3e9f40b19140c4fe98bf8');
INSERT INTO public.vectors VALUES ('b0445c3c73fbf2e52d8f370f', 'n_7e4278e2213b', 'onnx-df4d1c08/384/1', 21, '\xd4e70bede2e70b30c9e4ffdbfb4834fb3e440601f50847ba0ec1dd12f9cfea2ca4170025ea10dc1a21570fcc10fedc0e4fe8e8e3292a26bff3030ae50a4ecafcebf2ce2312f32e11dffe88f0f1bdd44fbd0408f4dd1a2019e202142c1947faed1825846111df0d03172a48dc05d3cee4ea2f0f262656004e0fc0e2041133ed00361c01353906b30fd1ced004aed51edafa212a1618cfe8f5e0fc29ee1926c41e00f80de92512e8cfebbdb1e72bf06228dafad30ef602a6c7571a15e624b8f013ebf9f2f24ee00cfa3e2412f6f8dfff0b5606a20c431918f90df515f021c5c800fae1ea2d5aec0724f2e9f8c7280e342b274be0ccb02af2e1fa6302e2dd3bccddbf27ed0821e0faf02ecd150beadb1006170c5cfc15d40d0326e6d50ec5fff74224343d42f2e1f50466d20207f8432ffdf2dcecf64f0a02201b00145a36173600ee81211518ded8e90e09310fee4224e05714f01baf0447d3c221041937fce60195adf23200e6f3e21ef1f93ad9e8ffd0f3d4291309e8f1edfffdc94df426e00d');
INSERT INTO public.vectors VALUES ('b0445c3c73fbf2e52d8f370f', 'n_1f065b3936f4', 'onnx-df4d1c08/384/1', 21, '\xf20203c7e1ef40efcfdfc0dff7faefd3230608d80dd309fd2527fd45f6f2f1eda632c6b9f7180a0c02ece822f9ff021ac7eff0f2bf122db4d0181a40e110dd0b02dfe140f2182607efd9c62102eaa325f72ad659f8e90a0008ee1a61ec0f052934cef1fec5f4e303e810e70945c8ccfae6ffa6b5f1f1d8030efeeee8b9fdee00f72607fc3c02fdf9e33322d2a50c151bf525dae3eb33f933b6ed4b18f60c40151b26cefde4cf3dfad42b477fe0d7cd28f917fb2c1229f6feee2036ddf6feeae20903eff0f8e61df2281dff012dee09150012bde59e13062af30002ce12e1b9000cebd65552c508e01b2908231244dc11320b00231535d52bd51801fcca1e1408f6ec090236ddf32638fb374d2b12f1432d2f0023fbed32c7ffd2ec0a2c301cfcf24c250c2b0c0cfb1dfa06f43038f6f30c4a0bef32f1fc1a23fdeaf416d9360010081d13fcd8fefd37bb07ec10fefcfc2c10dcf10d1816d9e1210de5d627fc040b0ee50ebd20eabedeb00407e0f9df04f8203ada45d7ecfc1c370dc70af6f407');
SELECT pg_catalog.setval('public.jobs_id_seq', 1, false);
SELECT pg_catalog.setval('public.notes_seq_seq', 19, false);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkey PRIMARY KEY (version_num);
ALTER TABLE ONLY public.chains
    ADD CONSTRAINT chains_pkey PRIMARY KEY (space, id);
ALTER TABLE ONLY public.cleanups
    ADD CONSTRAINT cleanups_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.derivations
    ADD CONSTRAINT derivations_pkey PRIMARY KEY (space, source_id, note_id);
ALTER TABLE ONLY public.erasures
    ADD CONSTRAINT erasures_pkey PRIMARY KEY (space, mark);
ALTER TABLE ONLY public.folders
    ADD CONSTRAINT folders_pkey PRIMARY KEY (space, path);
ALTER TABLE ONLY public.import_batches
    ADD CONSTRAINT import_batches_pkey PRIMARY KEY (space, import_id, batch);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.keys
    ADD CONSTRAINT keys_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.meta
    ADD CONSTRAINT meta_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.notes
    ADD CONSTRAINT notes_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.panel_passes
    ADD CONSTRAINT panel_passes_pkey PRIMARY KEY (mark);
ALTER TABLE ONLY public.removals
    ADD CONSTRAINT removals_pkey PRIMARY KEY (space, version, note_id);
ALTER TABLE ONLY public.reviews
    ADD CONSTRAINT reviews_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.spaces
    ADD CONSTRAINT spaces_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.tombstones
    ADD CONSTRAINT tombstones_pkey PRIMARY KEY (space, id, mark);
ALTER TABLE ONLY public.traces
    ADD CONSTRAINT traces_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.turns
    ADD CONSTRAINT turns_pkey PRIMARY KEY (space, id);
ALTER TABLE ONLY public.vectors
    ADD CONSTRAINT vectors_pkey PRIMARY KEY (space, note_id);
CREATE INDEX chains_by_id ON public.chains USING btree (id);
CREATE INDEX derivations_by_note ON public.derivations USING btree (space, note_id, source_id);
CREATE UNIQUE INDEX jobs_by_key ON public.jobs USING btree (space, kind, key);
CREATE INDEX jobs_by_time ON public.jobs USING btree (kind, run_at);
CREATE UNIQUE INDEX keys_by_digest ON public.keys USING btree (digest);
CREATE INDEX notes_by_conversation ON public.notes USING btree (space, conversation, kind, "time", seq) WHERE (conversation IS NOT NULL);
CREATE INDEX notes_by_embedder ON public.notes USING btree (space, embedded);
CREATE INDEX notes_by_fingerprint ON public.notes USING btree (space, fingerprint) WHERE (fingerprint IS NOT NULL);
CREATE UNIQUE INDEX notes_by_id ON public.notes USING btree (space, id);
CREATE INDEX notes_by_kind ON public.notes USING btree (space, kind, "time", seq);
CREATE INDEX notes_by_origin ON public.notes USING btree (space, origin) WHERE (origin IS NOT NULL);
CREATE INDEX notes_by_slot ON public.notes USING btree (space, slot) WHERE (slot IS NOT NULL);
CREATE INDEX notes_by_time ON public.notes USING btree (space, "time", seq);
CREATE INDEX notes_by_version ON public.notes USING btree (space, version, seq);
CREATE INDEX notes_pinned ON public.notes USING btree (space, pinned, "time", seq) WHERE pinned;
CREATE INDEX notes_to_extract ON public.notes USING btree (space, conversation, "time", seq) WHERE (extract_due IS NOT NULL);
CREATE INDEX reviews_by_space ON public.reviews USING btree (space, state);
CREATE INDEX spaces_by_owner ON public.spaces USING btree (tenant, "user");
CREATE INDEX traces_by_age ON public.traces USING btree (created_at);
CREATE INDEX traces_by_space ON public.traces USING btree (space, created_at);
CREATE INDEX turns_by_conversation ON public.turns USING btree (space, conversation, version);
CREATE INDEX turns_by_reply ON public.turns USING btree (space, reply);
CREATE INDEX turns_by_words ON public.turns USING btree (space, said, reply, version);
CREATE INDEX vectors_by_version ON public.vectors USING btree (space, version);
