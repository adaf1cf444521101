CREATE TABLE activity_meters (
    lease_id bigint NOT NULL,
    host_id bigint NOT NULL,
    reported_at bigint NOT NULL,
    busy_at bigint NOT NULL,
    runs json NOT NULL,
    levels json NOT NULL,
    gauges json
);
CREATE TABLE activity_samples (
    lease_id bigint NOT NULL,
    resource text NOT NULL,
    tier bigint NOT NULL,
    period bigint NOT NULL,
    user_id text NOT NULL,
    since bigint NOT NULL,
    until bigint NOT NULL,
    used bigint NOT NULL,
    measured bigint NOT NULL,
    memory_used bigint NOT NULL,
    memory_measured bigint NOT NULL
);
CREATE TABLE agents (
    id text NOT NULL,
    host_id bigint NOT NULL,
    digest text NOT NULL,
    report text NOT NULL,
    report_digest text NOT NULL,
    seen_at bigint NOT NULL
);
CREATE TABLE alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE allocations (
    id bigint NOT NULL,
    kind text NOT NULL,
    reservation_id bigint,
    host_id bigint NOT NULL,
    whole boolean NOT NULL,
    pinned boolean NOT NULL,
    slots bigint NOT NULL,
    size json NOT NULL,
    host_size json,
    start_at bigint NOT NULL,
    end_at bigint NOT NULL,
    held_until bigint NOT NULL,
    revision bigint NOT NULL,
    prices json,
    preemptible boolean DEFAULT false NOT NULL
);
CREATE TABLE bindings (
    reservation_id bigint NOT NULL,
    host_id bigint NOT NULL,
    slots bigint NOT NULL,
    devices json NOT NULL,
    state text NOT NULL,
    confirmed boolean NOT NULL,
    attempts bigint NOT NULL,
    failing_since bigint,
    retry_at bigint NOT NULL,
    error text,
    in_doubt boolean DEFAULT false NOT NULL,
    lacking json,
    agent_order text,
    agent_error text,
    agent_asked_at bigint,
    told_end_at bigint,
    taken json,
    given_back json
);
CREATE TABLE enrollments (
    id text NOT NULL,
    digest text NOT NULL,
    hosts bigint NOT NULL,
    created_at bigint NOT NULL,
    expires_at bigint NOT NULL
);
CREATE TABLE freed_windows (
    id bigint NOT NULL,
    host_id bigint NOT NULL,
    start_at bigint NOT NULL,
    until bigint NOT NULL,
    revision bigint NOT NULL
);
CREATE SEQUENCE freed_windows_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE freed_windows_id_seq OWNED BY freed_windows.id;
CREATE TABLE history (
    id bigint NOT NULL,
    lease_id bigint NOT NULL,
    at bigint NOT NULL,
    event text NOT NULL,
    project_id text,
    user_id text,
    details json NOT NULL
);
CREATE SEQUENCE history_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE history_id_seq OWNED BY history.id;
CREATE TABLE hosts (
    id bigint NOT NULL,
    name text NOT NULL,
    size json NOT NULL,
    ratios json NOT NULL,
    capacity json NOT NULL,
    addresses json NOT NULL,
    details json NOT NULL,
    properties json NOT NULL,
    cloud_keys json NOT NULL,
    enabled boolean NOT NULL,
    cordoned boolean NOT NULL,
    failures json NOT NULL,
    bad_polls bigint NOT NULL,
    revision bigint NOT NULL,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    deleted_at bigint,
    overbooked json DEFAULT '{}'::json NOT NULL,
    devices json DEFAULT '{}'::json NOT NULL,
    device_faults json DEFAULT '{}'::json NOT NULL,
    agent_mode text,
    owners json DEFAULT '[]'::json NOT NULL
);
CREATE TABLE import_records (
    kind text NOT NULL,
    key text NOT NULL,
    host_id bigint,
    digests json NOT NULL
);
CREATE TABLE lateness (
    event text NOT NULL,
    up_to bigint NOT NULL,
    count bigint NOT NULL,
    seconds bigint NOT NULL
);
CREATE TABLE leases (
    id bigint NOT NULL,
    uuid text NOT NULL,
    name text NOT NULL,
    project_id text NOT NULL,
    user_id text NOT NULL,
    series_id text,
    start_at bigint NOT NULL,
    end_at bigint NOT NULL,
    before_end_lead bigint NOT NULL,
    before_end_round bigint NOT NULL,
    status text NOT NULL,
    end_reason text,
    status_message text,
    start_event text NOT NULL,
    before_end_event text NOT NULL,
    generation bigint NOT NULL,
    next_run_at bigint,
    claim text,
    claimed_until bigint NOT NULL,
    waiting boolean NOT NULL,
    retrying boolean NOT NULL,
    blames bigint NOT NULL,
    idempotency_key text,
    request_digest text,
    zone_id text,
    zone_key text,
    zone_copy json,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    deleted_at bigint,
    release_held boolean DEFAULT false NOT NULL,
    cloud_end_at bigint,
    note text,
    users json,
    past_owners json,
    access_round bigint DEFAULT '0'::bigint NOT NULL,
    idle_seconds bigint,
    idle_grace_seconds bigint,
    idle_counts_from bigint,
    idle_ends_at bigint,
    command json,
    command_agent_id text,
    command_problem text,
    command_host_id bigint,
    exit_status bigint,
    output_bytes bigint DEFAULT '0'::bigint NOT NULL,
    ended_because text,
    sooner boolean DEFAULT false NOT NULL,
    by_admin boolean DEFAULT false NOT NULL,
    not_before bigint,
    uncut_end_at bigint,
    promised_start_at bigint,
    notice_minutes bigint DEFAULT '0'::bigint NOT NULL,
    queued_revision bigint DEFAULT '0'::bigint NOT NULL
);
CREATE SEQUENCE leases_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE leases_id_seq OWNED BY leases.id;
CREATE TABLE ledger (
    id bigint NOT NULL,
    revision bigint NOT NULL,
    fleet_revision bigint NOT NULL,
    written_at bigint NOT NULL,
    queue_due_at bigint,
    next_poll_at bigint NOT NULL,
    next_repair_at bigint,
    offer_key text NOT NULL,
    origin text,
    clock_offsets text,
    step_size bigint,
    step_since bigint,
    queue_seen_at bigint DEFAULT '0'::bigint NOT NULL,
    freed_revision bigint DEFAULT '0'::bigint NOT NULL
);
CREATE TABLE logins (
    code_digest text NOT NULL,
    revision bigint NOT NULL,
    state text NOT NULL,
    user_id text NOT NULL,
    expires_at bigint NOT NULL,
    request text,
    project_id text,
    role text,
    parent_id text
);
CREATE TABLE maintenance (
    id bigint NOT NULL,
    uuid text NOT NULL,
    host_ids json NOT NULL,
    start_at bigint NOT NULL,
    end_at bigint NOT NULL,
    reason text NOT NULL,
    forced boolean NOT NULL,
    created_at bigint NOT NULL,
    deleted_at bigint,
    idempotency_key text,
    request_digest text,
    project_id text,
    affected json
);
CREATE SEQUENCE maintenance_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE maintenance_id_seq OWNED BY maintenance.id;
CREATE TABLE memberships (
    user_id text NOT NULL,
    project_id text NOT NULL,
    role text,
    provided_role text,
    provided_until bigint
);
CREATE TABLE moves (
    id bigint NOT NULL,
    uuid text NOT NULL,
    reservation_id bigint NOT NULL,
    from_host_id bigint NOT NULL,
    to_host_id bigint NOT NULL,
    slots bigint NOT NULL,
    status text NOT NULL,
    end_reason text,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL
);
CREATE SEQUENCE moves_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE moves_id_seq OWNED BY moves.id;
CREATE TABLE notifications (
    id bigint NOT NULL,
    uuid text NOT NULL,
    receiver_id text NOT NULL,
    created_at bigint NOT NULL,
    refusals bigint NOT NULL,
    retry_at bigint NOT NULL,
    body text NOT NULL
);
CREATE SEQUENCE notifications_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE notifications_id_seq OWNED BY notifications.id;
CREATE TABLE output_chunks (
    id bigint NOT NULL,
    lease_id bigint NOT NULL,
    start bigint NOT NULL,
    data bytea NOT NULL
);
CREATE SEQUENCE output_chunks_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE output_chunks_id_seq OWNED BY output_chunks.id;
CREATE TABLE past_hosts (
    id bigint NOT NULL,
    host_id bigint NOT NULL,
    until bigint NOT NULL,
    facts json NOT NULL
);
CREATE SEQUENCE past_hosts_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE past_hosts_id_seq OWNED BY past_hosts.id;
CREATE TABLE preparations (
    reservation_id bigint NOT NULL,
    shape text,
    has_drifted boolean NOT NULL,
    attempts bigint NOT NULL,
    failing_since bigint,
    retry_at bigint NOT NULL,
    error text,
    end_at bigint
);
CREATE TABLE private_properties (
    name text NOT NULL
);
CREATE TABLE projects (
    id text NOT NULL
);
CREATE TABLE queue (
    reservation_id bigint NOT NULL,
    is_due boolean NOT NULL,
    rank bigint NOT NULL,
    lease_start bigint NOT NULL,
    start_at bigint NOT NULL,
    until bigint NOT NULL,
    load json NOT NULL,
    keys json NOT NULL,
    owed json,
    searched_revision bigint NOT NULL,
    search_at bigint NOT NULL,
    is_over_quota boolean DEFAULT false NOT NULL,
    kind text DEFAULT ''::text NOT NULL,
    slot_count bigint DEFAULT '1'::bigint NOT NULL,
    tried_revision bigint DEFAULT '0'::bigint NOT NULL
);
CREATE TABLE quotas (
    project_id text NOT NULL,
    limits json NOT NULL
);
CREATE TABLE rates (
    id bigint NOT NULL,
    document json NOT NULL
);
CREATE TABLE receivers (
    id text NOT NULL,
    target text NOT NULL,
    claim text,
    claimed_until bigint NOT NULL,
    tried_at bigint NOT NULL,
    delivered_at bigint,
    failures bigint NOT NULL,
    retry_at bigint NOT NULL,
    error text,
    error_at bigint
);
CREATE TABLE release_holds (
    id bigint NOT NULL,
    cause text NOT NULL,
    created_at bigint NOT NULL,
    ends_after bigint,
    ends_until bigint
);
CREATE SEQUENCE release_holds_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE release_holds_id_seq OWNED BY release_holds.id;
CREATE TABLE reservations (
    id bigint NOT NULL,
    uuid text NOT NULL,
    lease_id bigint NOT NULL,
    "position" bigint NOT NULL,
    spec text NOT NULL,
    stranded_by text,
    relabelled boolean NOT NULL,
    tagged boolean NOT NULL,
    missing_resources boolean NOT NULL,
    resources_changed boolean NOT NULL,
    aggregate_id bigint,
    server_group_id text,
    warned_round bigint NOT NULL,
    attempts bigint NOT NULL,
    failing_since bigint,
    retry_at bigint NOT NULL,
    error text,
    count_work_at bigint,
    reached_at bigint,
    had bigint DEFAULT '0'::bigint NOT NULL,
    home json,
    returned json,
    bound_round bigint DEFAULT '0'::bigint NOT NULL,
    resized_at bigint
);
CREATE SEQUENCE reservations_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE reservations_id_seq OWNED BY reservations.id;
CREATE TABLE schedulers (
    id text NOT NULL,
    settings json NOT NULL,
    revision bigint NOT NULL,
    seen_at bigint NOT NULL,
    worked_at bigint,
    has_stopped boolean NOT NULL
);
CREATE TABLE series (
    id text NOT NULL,
    revision bigint NOT NULL,
    name text NOT NULL,
    project_id text NOT NULL,
    user_id text NOT NULL,
    rrule text NOT NULL,
    timezone text NOT NULL,
    on_conflict text NOT NULL,
    skipped json NOT NULL,
    idempotency_key text,
    request_digest text,
    created_at bigint NOT NULL,
    deleted_at bigint,
    note text,
    users json
);
CREATE TABLE tokens (
    id text NOT NULL,
    revision bigint NOT NULL,
    digest text NOT NULL,
    project_id text NOT NULL,
    user_id text NOT NULL,
    role text NOT NULL,
    created_at bigint NOT NULL,
    expires_at bigint,
    email text,
    kind text DEFAULT 'token'::text NOT NULL,
    parent_id text,
    key_digest text,
    keystone_token text
);
CREATE TABLE unmet_wishes (
    id bigint NOT NULL,
    kind text NOT NULL,
    project_id text NOT NULL,
    limiting text NOT NULL,
    start_at bigint NOT NULL,
    end_at bigint NOT NULL,
    revision bigint NOT NULL,
    offered_at bigint NOT NULL,
    gpu_model text,
    seconds json NOT NULL
);
CREATE SEQUENCE unmet_wishes_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE unmet_wishes_id_seq OWNED BY unmet_wishes.id;
CREATE TABLE users (
    id text NOT NULL,
    name text,
    email text,
    timezone text,
    ssh_keys json NOT NULL,
    unix_name text,
    disabled boolean NOT NULL,
    issuer text,
    subject text
);
CREATE TABLE zone_bookings (
    zone_key text NOT NULL,
    zone_id text NOT NULL,
    project_id text NOT NULL,
    user_id text NOT NULL,
    idempotency_key text,
    request_digest text NOT NULL,
    calling_until bigint NOT NULL,
    unsettled boolean NOT NULL,
    expires_at bigint NOT NULL,
    lease_id bigint
);
CREATE TABLE zones (
    id text NOT NULL,
    name text NOT NULL,
    url text NOT NULL,
    sealed_token text NOT NULL,
    weight bigint NOT NULL,
    site text,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    deleted_at bigint
);
ALTER TABLE ONLY freed_windows ALTER COLUMN id SET DEFAULT nextval('freed_windows_id_seq'::regclass);
ALTER TABLE ONLY history ALTER COLUMN id SET DEFAULT nextval('history_id_seq'::regclass);
ALTER TABLE ONLY leases ALTER COLUMN id SET DEFAULT nextval('leases_id_seq'::regclass);
ALTER TABLE ONLY maintenance ALTER COLUMN id SET DEFAULT nextval('maintenance_id_seq'::regclass);
ALTER TABLE ONLY moves ALTER COLUMN id SET DEFAULT nextval('moves_id_seq'::regclass);
ALTER TABLE ONLY notifications ALTER COLUMN id SET DEFAULT nextval('notifications_id_seq'::regclass);
ALTER TABLE ONLY output_chunks ALTER COLUMN id SET DEFAULT nextval('output_chunks_id_seq'::regclass);
ALTER TABLE ONLY past_hosts ALTER COLUMN id SET DEFAULT nextval('past_hosts_id_seq'::regclass);
ALTER TABLE ONLY release_holds ALTER COLUMN id SET DEFAULT nextval('release_holds_id_seq'::regclass);
ALTER TABLE ONLY reservations ALTER COLUMN id SET DEFAULT nextval('reservations_id_seq'::regclass);
ALTER TABLE ONLY unmet_wishes ALTER COLUMN id SET DEFAULT nextval('unmet_wishes_id_seq'::regclass);
INSERT INTO activity_meters VALUES (2, 9, 1803897000, 1803897000, '{"gpu 0": [[1803896940, 1803897000, 1803897000]]}', '{"gpu": [1000, 1]}', '{"gpu 0": [1803897000, 1803897000, 0]}');
INSERT INTO activity_samples VALUES (1, 'gpu', 1, 1803888000, 'user-1', 1803888000, 1803888030, 15000, 30, 0, 0);
INSERT INTO activity_samples VALUES (2, 'gpu', 0, 1803896940, 'user-1', 1803896940, 1803897000, 60000, 60, 0, 0);
INSERT INTO agents VALUES ('ab90c307-ee77-44b5-a865-bd32811d766d', 10, '5b2c5e3cb32cf6a05a9b98c1bb0793534611ed560897055b10286174c71a8975', '{"version": "0.1.0", "vcpus": 32, "memory_mb": 131072, "disk_gb": 1000, "observes": false, "enforcing": true, "problems": [], "addresses": {"eth0": "192.0.2.5"}, "ssh_port": 22, "ssh_host_keys": [], "gpus": [{"uuid": "GPU-lab-1-0", "model": "H100", "memory_mb": 81559, "fault": null, "occupied": null}, {"uuid": "GPU-lab-1-1", "model": "H100", "memory_mb": 81559, "fault": null, "occupied": null}, {"uuid": "GPU-lab-1-2", "model": "H100", "memory_mb": 81559, "fault": null, "occupied": null}, {"uuid": "GPU-lab-1-3", "model": "H100", "memory_mb": 81559, "fault": null, "occupied": null}]}', '5683930121895061030', 1803888030);
INSERT INTO alembic_version VALUES ('0007');
INSERT INTO allocations VALUES (1, 'slot', 1, 10, false, false, 1, '{"vcpus": 1, "gpu": 1}', NULL, 1803888000, 1803888030, 1803888030, 50, '[[0, 4000000]]', false);
INSERT INTO allocations VALUES (2, 'slot', 2, 9, false, false, 1, '{"vcpus": 1, "gpu": 1}', NULL, 1803888030, 1803924000, 1803924000, 63, NULL, false);
INSERT INTO allocations VALUES (3, 'slot', 3, 1, true, false, 1, '{}', '{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}', 1803888030, 1803891600, 1803891900, 64, NULL, false);
INSERT INTO allocations VALUES (7, 'slot', 7, 3, true, false, 1, '{}', '{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}', 1803888030, 1803906000, 1803906300, 67, NULL, false);
INSERT INTO allocations VALUES (12, 'slot', 11, 1, false, false, 1, '{"vcpus": 1}', NULL, 1803927600, 1803931200, 1803931200, 71, NULL, false);
INSERT INTO allocations VALUES (13, 'slot', 11, 2, false, false, 1, '{"vcpus": 1}', NULL, 1803927600, 1803931200, 1803931200, 71, NULL, false);
INSERT INTO allocations VALUES (14, 'slot', 12, 1, false, false, 1, '{"vcpus": 1}', NULL, 1803931200, 1803934800, 1803934800, 72, NULL, false);
INSERT INTO allocations VALUES (15, 'slot', 13, 1, false, false, 1, '{"vcpus": 1}', NULL, 1804017600, 1804021200, 1804021200, 72, NULL, false);
INSERT INTO allocations VALUES (11, 'unused', 10, 9, false, false, 1, '{"vcpus": 1}', NULL, 1803888030, 1803889860, 1803889860, 88, NULL, false);
INSERT INTO allocations VALUES (6, 'slot', 6, 9, false, false, 1, '{"vcpus": 1}', NULL, 1803888030, 1803895200, 1803895200, 104, NULL, false);
INSERT INTO allocations VALUES (8, 'slot', 7, 4, true, false, 1, '{}', '{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}', 1803888030, 1803895200, 1803895500, 105, NULL, false);
INSERT INTO allocations VALUES (16, 'slot', 8, 1, false, true, 2, '{"vcpus": 1}', NULL, 1803898800, 1803916800, 1803916800, 119, NULL, false);
INSERT INTO allocations VALUES (9, 'slot', 8, 5, false, true, 2, '{"vcpus": 1}', NULL, 1803888030, 1803898800, 1803898800, 119, NULL, false);
INSERT INTO allocations VALUES (17, 'maintenance', NULL, 5, true, true, 1, '{}', '{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}', 1803898800, 1803913200, 1803913200, 119, NULL, false);
INSERT INTO allocations VALUES (18, 'move', 9, 9, false, true, 1, '{"vcpus": 1}', NULL, 1803895800, 1803909600, 1803909600, 120, NULL, false);
INSERT INTO allocations VALUES (10, 'slot', 9, 6, false, true, 1, '{"vcpus": 1}', NULL, 1803888030, 1803909600, 1803909600, 120, NULL, false);
INSERT INTO allocations VALUES (20, 'slot', 15, 1, true, false, 1, '{}', '{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}', 1803924000, 1803925800, 1803926100, 131, NULL, false);
INSERT INTO allocations VALUES (19, 'slot', 14, 1, true, false, 1, '{}', '{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}', 1803917400, 1803923700, 1803924000, 131, NULL, true);
INSERT INTO allocations VALUES (21, 'slot', 16, 2, true, false, 1, '{}', '{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}', 1803916800, 1803918600, 1803918900, 134, NULL, false);
INSERT INTO allocations VALUES (4, 'slot', 4, 9, false, false, 1, '{"vcpus": 1, "gpu": 2}', NULL, 1803888030, 1803901500, 1803901500, 144, NULL, false);
INSERT INTO allocations VALUES (5, 'slot', 5, 2, true, false, 1, '{}', '{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}', 1803888030, 1803901500, 1803901800, 144, NULL, false);
INSERT INTO bindings VALUES (2, 9, 1, '{"gpu": [0]}', 'bound', true, 0, NULL, 0, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO bindings VALUES (4, 9, 1, '{"gpu": [1, 2]}', 'bound', true, 0, NULL, 0, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO bindings VALUES (5, 2, 1, '{}', 'bound', true, 0, NULL, 0, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO bindings VALUES (7, 3, 1, '{}', 'bound', true, 0, NULL, 0, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO bindings VALUES (8, 5, 2, '{}', 'bound', true, 0, NULL, 0, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO bindings VALUES (9, 6, 1, '{}', 'bound', true, 0, NULL, 0, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO bindings VALUES (9, 9, 1, '{}', 'bound', true, 0, NULL, 0, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO enrollments VALUES ('c5a5e676-e867-44e2-8ec9-f1ba6f366677', '42463648524dd2248f0fbafdd81f643a3651c1a4f143402830ee4dfb5cfbd334', 0, 1803888000, 1803891600);
INSERT INTO enrollments VALUES ('a369ba80-6e4b-4c62-8f47-711a4c12e9cf', 'bc1f5371bebbd9f697591298848601d0698f42e01a80cb97a091d1ef892773ae', 1, 1803888000, 1803974400);
INSERT INTO freed_windows VALUES (1, 9, 1803888030, 1803904200, 144);
INSERT INTO freed_windows VALUES (2, 2, 1803888030, 1803904500, 144);
INSERT INTO history VALUES (1, 1, 1803888000, 'created', 'vision-lab', 'user-1', '{}');
INSERT INTO history VALUES (2, 1, 1803888000, 'started', NULL, NULL, '{}');
INSERT INTO history VALUES (3, 1, 1803888000, 'ending', NULL, NULL, '{}');
INSERT INTO history VALUES (4, 1, 1803888030, 'updated', 'vision-lab', 'user-1', '{"changes": [{"field": "end_date", "old": "2027-03-01T09:00:00.000000", "new": "2027-03-01T08:00:30.000000"}], "removed": [{"id": "10", "name": "lab-1", "slots": 1, "reservation_id": "d0ceb51b-f6c3-4448-943d-aa1d3dbfad74"}]}');
INSERT INTO history VALUES (5, 1, 1803888030, 'ended', NULL, NULL, '{}');
INSERT INTO history VALUES (6, 2, 1803888030, 'created', 'vision-lab', 'user-1', '{}');
INSERT INTO history VALUES (7, 3, 1803888030, 'created', 'vision-lab', 'user-1', '{}');
INSERT INTO history VALUES (8, 4, 1803888030, 'created', 'vision-lab', 'user-1', '{}');
INSERT INTO history VALUES (9, 5, 1803888030, 'created', 'vision-lab', 'user-1', '{}');
INSERT INTO history VALUES (10, 6, 1803888030, 'created', 'vision-lab', 'user-1', '{}');
INSERT INTO history VALUES (11, 7, 1803888030, 'created', 'équipe', 'zoë', '{}');
INSERT INTO history VALUES (12, 8, 1803888030, 'created', 'vision-lab', 'user-1', '{}');
INSERT INTO history VALUES (13, 9, 1803888030, 'created', 'équipe', 'zoë', '{}');
INSERT INTO history VALUES (14, 10, 1803888030, 'created', 'vision-lab', 'user-1', '{}');
INSERT INTO history VALUES (15, 11, 1803888030, 'created', 'vision-lab', 'user-1', '{}');
INSERT INTO history VALUES (16, 12, 1803888030, 'created', 'vision-lab', 'user-1', '{}');
INSERT INTO history VALUES (17, 2, 1803888030, 'started', NULL, NULL, '{}');
INSERT INTO history VALUES (18, 3, 1803888030, 'started', NULL, NULL, '{}');
INSERT INTO history VALUES (19, 3, 1803888030, 'ending', NULL, NULL, '{}');
INSERT INTO history VALUES (20, 4, 1803888030, 'started', NULL, NULL, '{}');
INSERT INTO history VALUES (21, 5, 1803888030, 'started', NULL, NULL, '{}');
INSERT INTO history VALUES (22, 6, 1803888030, 'started', NULL, NULL, '{}');
INSERT INTO history VALUES (23, 7, 1803888030, 'started', NULL, NULL, '{}');
INSERT INTO history VALUES (24, 8, 1803888030, 'started', NULL, NULL, '{}');
INSERT INTO history VALUES (25, 9, 1803889860, 'error', NULL, NULL, '{"reason": "The lease could not be started: the cloud is away"}');
INSERT INTO history VALUES (26, 3, 1803891600, 'ended', NULL, NULL, '{}');
INSERT INTO history VALUES (27, 4, 1803895200, 'updated', 'vision-lab', 'user-1', '{"changes": [{"field": "end_date", "old": "2027-03-01T12:00:00.000000", "new": "2027-03-01T12:30:00.000000"}]}');
INSERT INTO history VALUES (28, 5, 1803895200, 'deleted', 'vision-lab', 'user-1', '{}');
INSERT INTO history VALUES (29, 6, 1803895200, 'degraded', 'admin', 'admin', '{"removed": [{"id": "4", "name": "n4", "slots": 1, "reservation_id": "66d9a8c7-36bd-4628-b424-d1c5cbdc8434"}]}');
INSERT INTO history VALUES (30, 7, 1803895800, 'drained', 'admin', 'admin', '{"added": [{"id": "1", "name": "n1", "slots": 2, "reservation_id": "3b8c1c62-bc7d-4f98-9e8a-8a31cf5e885a"}], "removed": [{"id": "5", "name": "n5", "slots": 2, "reservation_id": "3b8c1c62-bc7d-4f98-9e8a-8a31cf5e885a"}], "effective_date": "2027-03-01T11:00:00.000000"}');
INSERT INTO history VALUES (31, 8, 1803895800, 'move_opened', 'admin', 'admin', '{"added": [{"id": "9", "name": "gpu-1", "slots": 1, "reservation_id": "62814069-57dc-4ee2-b32d-91c89f69030e"}]}');
INSERT INTO history VALUES (32, 14, 1803897000, 'created', 'équipe', 'zoë', '{}');
INSERT INTO history VALUES (33, 14, 1803897000, 'preempted', 'vision-lab', 'user-1', '{"changes": [{"field": "end_date", "old": "2027-03-01T18:55:00.000000", "new": "2027-03-01T17:55:00.000000"}], "reason": "It was booked until 2027-03-01 18:55:00 UTC, and was cut short for a guaranteed lease."}');
INSERT INTO history VALUES (34, 15, 1803897000, 'created', 'vision-lab', 'user-1', '{}');
INSERT INTO history VALUES (35, 16, 1803897000, 'created', 'vision-lab', 'user-1', '{}');
INSERT INTO history VALUES (36, 17, 1803897000, 'created', 'équipe', 'zoë', '{"reason": "It did not fit, and waits for room."}');
INSERT INTO history VALUES (37, 16, 1803897000, 'sooner', NULL, NULL, '{"changes": [{"field": "start_date", "old": "2027-03-01T20:00:00.000000", "new": "2027-03-01T16:00:00.000000"}, {"field": "end_date", "old": "2027-03-01T20:30:00.000000", "new": "2027-03-01T16:30:00.000000"}]}');
INSERT INTO history VALUES (38, 4, 1803897000, 'updated', 'vision-lab', 'user-1', '{"changes": [{"field": "end_date", "old": "2027-03-01T12:30:00.000000", "new": "2027-03-01T11:45:00.000000"}]}');
INSERT INTO hosts VALUES (1, 'n1', '{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}', '{}', '{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}', '{}', '{}', '{"ipmi": "192.0.2.1", "rack": "r1"}', '[]', true, false, '{}', 0, 4, 1803888000, 1803888000, NULL, '{}', '{}', '{}', NULL, '[]');
INSERT INTO hosts VALUES (2, 'n2', '{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}', '{}', '{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}', '{}', '{}', '{"ipmi": "192.0.2.2", "rack": "r0"}', '[]', true, false, '{}', 0, 5, 1803888000, 1803888000, NULL, '{}', '{}', '{}', NULL, '[]');
INSERT INTO hosts VALUES (3, 'n3', '{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}', '{}', '{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}', '{}', '{}', '{"ipmi": "192.0.2.3", "rack": "r1"}', '[]', true, false, '{}', 0, 6, 1803888000, 1803888000, NULL, '{}', '{}', '{}', NULL, '[]');
INSERT INTO hosts VALUES (5, 'n5', '{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}', '{}', '{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}', '{}', '{}', '{"ipmi": "192.0.2.5", "rack": "r1"}', '[]', true, false, '{}', 0, 8, 1803888000, 1803888000, NULL, '{}', '{}', '{}', NULL, '[]');
INSERT INTO hosts VALUES (6, 'n6', '{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}', '{}', '{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}', '{}', '{}', '{"ipmi": "192.0.2.6", "rack": "r0"}', '[]', true, false, '{}', 0, 9, 1803888000, 1803888000, NULL, '{}', '{}', '{}', NULL, '[]');
INSERT INTO hosts VALUES (9, 'gpu-1', '{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100, "gpu": 4}', '{"vcpus": 1.5}', '{"vcpus": 12, "memory_mb": 8192, "disk_gb": 100, "gpu": 4}', '{"oam": "192.0.2.20"}', '{}', '{"note": "it''s 100% \"new\" \\ \u65e5\u672c"}', '[]', true, false, '{}', 0, 12, 1803888000, 1803888000, NULL, '{}', '{}', '{}', NULL, '[]');
INSERT INTO hosts VALUES (8, 'gone', '{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}', '{}', '{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}', '{}', '{}', '{"ipmi": "192.0.2.8", "rack": "r0"}', '[]', true, false, '{}', 0, 13, 1803888000, 1803888000, 1803888000, '{}', '{}', '{}', NULL, '[]');
INSERT INTO hosts VALUES (10, 'lab-1', '{"vcpus": 32, "memory_mb": 131072, "disk_gb": 1000, "gpu": 4}', '{}', '{"vcpus": 32, "memory_mb": 131072, "disk_gb": 1000, "gpu": 4}', '{"eth0": "192.0.2.5"}', '{}', '{"gpu_model": "H100"}', '[]', true, true, '{"health": "its agent is silent, or cannot enforce"}', 5, 99, 1803888000, 1803895200, NULL, '{}', '{"gpu": [{"number": 0, "uuid": "GPU-lab-1-0", "model": "H100", "memory_mb": 81559}, {"number": 1, "uuid": "GPU-lab-1-1", "model": "H100", "memory_mb": 81559}, {"number": 2, "uuid": "GPU-lab-1-2", "model": "H100", "memory_mb": 81559}, {"number": 3, "uuid": "GPU-lab-1-3", "model": "H100", "memory_mb": 81559}]}', '{}', 'enforces', '["vision-lab"]');
INSERT INTO hosts VALUES (4, 'n4', '{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}', '{}', '{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}', '{}', '{}', '{"ipmi": "192.0.2.4", "rack": "r0"}', '[]', true, false, '{"operator": "failed by an operator"}', 0, 105, 1803888000, 1803895200, NULL, '{}', '{}', '{}', NULL, '[]');
INSERT INTO hosts VALUES (7, 'n7', '{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}', '{}', '{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}', '{}', '{}', '{"ipmi": "192.0.2.7", "rack": "r1"}', '[]', false, false, '{}', 0, 107, 1803888000, 1803895200, NULL, '{}', '{}', '{}', NULL, '[]');
INSERT INTO lateness VALUES ('start_lease', 0, 8, 0);
INSERT INTO lateness VALUES ('before_end_lease', 0, 2, 0);
INSERT INTO lateness VALUES ('end_lease', 0, 2, 0);
INSERT INTO lateness VALUES ('end_lease', 900, 1, 600);
INSERT INTO leases VALUES (10, '84db6aee-3235-4609-a803-a02412b07be5', 'pending', 'vision-lab', 'user-1', NULL, 1803927600, 1803931200, 3600, 1, 'PENDING', NULL, NULL, 'UNDONE', 'UNDONE', 1, 1803927600, NULL, 0, false, false, 0, NULL, NULL, NULL, NULL, NULL, 1803888030, 1803888030, NULL, false, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, false, false, NULL, NULL, NULL, 0, 71);
INSERT INTO leases VALUES (11, '1ed69fd7-b272-4306-a136-270d3347051e', 'nightly', 'vision-lab', 'user-1', '73ae8789-5e01-4500-939d-14f8d30b1120', 1803931200, 1803934800, 3600, 1, 'PENDING', NULL, NULL, 'UNDONE', 'UNDONE', 1, 1803931200, NULL, 0, false, false, 0, NULL, NULL, NULL, NULL, NULL, 1803888030, 1803888030, NULL, false, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, false, false, NULL, NULL, NULL, 0, 0);
INSERT INTO leases VALUES (12, '350d31e6-ab1f-40d2-a690-bd84da34d3d0', 'nightly', 'vision-lab', 'user-1', '73ae8789-5e01-4500-939d-14f8d30b1120', 1804017600, 1804021200, 3600, 1, 'PENDING', NULL, NULL, 'UNDONE', 'UNDONE', 1, 1804017600, NULL, 0, false, false, 0, NULL, NULL, NULL, NULL, NULL, 1803888030, 1803888030, NULL, false, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, false, false, NULL, NULL, NULL, 0, 0);
INSERT INTO leases VALUES (1, '582f1a6f-6d13-4524-9e6f-2cd702975266', 'job', 'vision-lab', 'user-1', NULL, 1803888000, 1803888030, 3600, 1, 'TERMINATED', NULL, NULL, 'DONE', 'DONE', 5, NULL, NULL, 0, false, false, 0, NULL, NULL, NULL, NULL, NULL, 1803888000, 1803888030, NULL, false, NULL, 'a
b', NULL, NULL, 0, NULL, NULL, NULL, NULL, '["train"]', 'ab90c307-ee77-44b5-a865-bd32811d766d', NULL, 10, NULL, 5, NULL, false, false, NULL, NULL, NULL, 0, 29);
INSERT INTO leases VALUES (3, 'ee4c81bf-fdb7-49b7-89db-0ee8695d3a2c', 'ended', 'vision-lab', 'user-1', NULL, 1803888030, 1803891600, 3600, 1, 'TERMINATED', NULL, NULL, 'DONE', 'DONE', 1, NULL, NULL, 0, false, false, 0, NULL, NULL, NULL, NULL, NULL, 1803888030, 1803891600, NULL, false, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, false, false, NULL, NULL, NULL, 0, 64);
INSERT INTO leases VALUES (9, '3ee6bc6a-5765-483c-8866-5cf6988b6952', 'unstartable', 'équipe', 'zoë', NULL, 1803888030, 1803920400, 3600, 1, 'ERROR', 'The lease could not be started: the cloud is away', NULL, 'ERROR', 'DONE', 4, NULL, NULL, 0, false, false, 0, NULL, NULL, NULL, NULL, NULL, 1803888030, 1803889860, NULL, false, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, false, false, NULL, NULL, NULL, 0, 70);
INSERT INTO leases VALUES (2, '12938583-64bb-4a07-a75d-7d9d18f2d29c', 'measured', 'vision-lab', 'user-1', NULL, 1803888030, 1803924000, 3600, 1, 'ACTIVE', NULL, NULL, 'DONE', 'UNDONE', 1, 1803920400, NULL, 0, false, false, 0, NULL, NULL, NULL, NULL, NULL, 1803888030, 1803888030, NULL, false, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, false, false, NULL, NULL, NULL, 0, 63);
INSERT INTO leases VALUES (17, '18d21c86-b568-4548-be1d-822582f968b5', 'waiting', 'équipe', 'zoë', NULL, 1803898800, 1803902400, 3600, 1, 'WAITING', NULL, NULL, 'UNDONE', 'UNDONE', 1, 1803898800, NULL, 0, false, false, 0, NULL, NULL, NULL, NULL, NULL, 1803897000, 1803897000, NULL, false, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, false, false, NULL, NULL, NULL, 0, 133);
INSERT INTO leases VALUES (8, '867ff297-39ca-4036-9324-9069e00ef1c5', 'moving', 'vision-lab', 'user-1', NULL, 1803888030, 1803909600, 3600, 1, 'ACTIVE', NULL, NULL, 'DONE', 'UNDONE', 2, 1803906000, NULL, 0, false, false, 0, NULL, NULL, NULL, NULL, NULL, 1803888030, 1803895800, NULL, false, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, false, false, NULL, NULL, NULL, 0, 69);
INSERT INTO leases VALUES (5, '880e9d2e-4a07-40ef-acd5-ff16a5e72976', 'deleted', 'vision-lab', 'user-1', NULL, 1803888030, 1803924000, 3600, 1, 'TERMINATED', NULL, NULL, 'DONE', 'DONE', 3, NULL, NULL, 0, false, false, 0, NULL, NULL, NULL, NULL, NULL, 1803888030, 1803895800, 1803895200, false, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, false, false, NULL, NULL, NULL, 0, 66);
INSERT INTO leases VALUES (6, '75bde06a-796d-490a-b1c7-bbc07294b55a', 'short', 'vision-lab', 'user-1', NULL, 1803888030, 1803906000, 3600, 1, 'ACTIVE', NULL, NULL, 'DONE', 'UNDONE', 3, 1803902400, NULL, 0, false, false, 0, NULL, NULL, NULL, NULL, NULL, 1803888030, 1803895200, NULL, false, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, false, false, NULL, NULL, NULL, 0, 67);
INSERT INTO leases VALUES (7, '26d933be-4a0e-4d70-b677-ce5f04d7db6e', 'drained é', 'équipe', 'zoë', NULL, 1803888030, 1803916800, 3600, 1, 'ACTIVE', NULL, NULL, 'DONE', 'UNDONE', 2, 1803898800, NULL, 0, false, false, 0, NULL, NULL, NULL, NULL, NULL, 1803888030, 1803895800, NULL, false, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, false, false, NULL, NULL, NULL, 0, 68);
INSERT INTO leases VALUES (16, 'f05c223c-e0aa-48f2-bc9f-17ef88a80c66', 'eager', 'vision-lab', 'user-1', NULL, 1803916800, 1803918600, 3600, 1, 'PENDING', NULL, NULL, 'UNDONE', 'UNDONE', 2, 1803916800, NULL, 0, false, false, 0, NULL, NULL, NULL, NULL, NULL, 1803897000, 1803897000, NULL, false, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, true, false, 1803916800, NULL, 1803931200, 0, 132);
INSERT INTO leases VALUES (15, 'e17f856e-7e19-46a3-9bb2-c92614a2ef01', 'firm', 'vision-lab', 'user-1', NULL, 1803924000, 1803925800, 3600, 1, 'PENDING', NULL, NULL, 'UNDONE', 'UNDONE', 1, 1803924000, NULL, 0, false, false, 0, NULL, NULL, NULL, NULL, NULL, 1803897000, 1803897000, NULL, false, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, false, false, NULL, NULL, NULL, 0, 131);
INSERT INTO leases VALUES (14, '26eae0a1-14f6-4c5f-b464-35b82d318a55', 'spare', 'équipe', 'zoë', NULL, 1803917400, 1803923700, 3600, 2, 'PENDING', NULL, NULL, 'UNDONE', 'UNDONE', 2, 1803917400, NULL, 0, false, false, 0, NULL, NULL, NULL, NULL, NULL, 1803897000, 1803897000, NULL, false, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, false, false, NULL, 1803927300, NULL, 0, 130);
INSERT INTO leases VALUES (4, 'e38b932f-e4ca-40ee-8dbf-e79c46bf57b0', 'running', 'vision-lab', 'user-1', NULL, 1803888030, 1803901500, 3600, 2, 'ACTIVE', NULL, NULL, 'DONE', 'UNDONE', 5, 1803897000, NULL, 0, false, false, 0, 'k1', '5a60ba3c7c4719d77d75d0efb04a8de0', NULL, NULL, NULL, 1803888030, 1803897000, NULL, false, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, false, false, NULL, NULL, NULL, 0, 144);
INSERT INTO leases VALUES (13, 'f27a994d-5ecf-4aa7-accf-2bf577fb8fb2', 'abroad', 'vision-lab', 'user-1', NULL, 1803888030, 1803909630, 0, 1, 'ACTIVE', NULL, NULL, 'UNDONE', 'UNDONE', 0, NULL, NULL, 0, false, false, 0, NULL, NULL, '893acca8-b952-41a6-911d-6766de90939a', '3f8724541bad.3365093ae54fd35e.91633a23ddbb36cf07cb34ec4b46ca56', '{"id": "f27a994d-5ecf-4aa7-accf-2bf577fb8fb2", "name": "abroad", "start_date": "2027-03-01T08:00:30.000000", "end_date": "2027-03-01T14:00:30.000000", "status": "ACTIVE", "status_reason": null, "queue_position": null, "preemptible": false, "uncut_end_date": null, "cost": 0, "sooner": false, "not_before": null, "notice_minutes": 0, "release_held": false, "idle": null, "degraded": false, "user_id": "user-1", "users": [], "note": null, "command": null, "exit_status": null, "project_id": "vision-lab", "series_id": null, "zone": "east", "trust_id": null, "created_at": "2027-03-01 08:00:00", "updated_at": "2027-03-01 08:31:00", "reservations": [{"id": "66dfec9d-e842-470a-83a5-384c19e13743", "resource_id": "66dfec9d-e842-470a-83a5-384c19e13743", "resource_type": "virtual:instance", "amount": 1, "vcpus": 1, "memory_mb": 0, "disk_gb": 0, "resources": {}, "source_flavor_id": null, "source_flavor_name": null, "affinity": null, "min": null, "max": null, "resource_properties": "", "hypervisor_properties": "", "before_end": "default", "spread_by": null, "pack_by": null, "prefer": [], "tags": [], "tag_affinity": {}, "role": null, "standby": 0, "pinned": false, "needs_agent": false, "status": "active", "missing_resources": false, "resources_changed": false, "flavor_id": "66dfec9d-e842-470a-83a5-384c19e13743", "server_group_id": null, "aggregate_id": 701, "hosts": [{"id": "2", "name": "east-1", "slots": 1, "devices": {}}], "kept_hosts": [], "lease_id": "f27a994d-5ecf-4aa7-accf-2bf577fb8fb2", "created_at": "2027-03-01 08:00:00", "updated_at": "2027-03-01 08:31:00"}], "events": [{"id": "a9f2a8d2-5608-485a-8fde-803d9309d474", "event_type": "start_lease", "time": "2027-03-01T08:00:30.000000", "status": "DONE", "lease_id": "f27a994d-5ecf-4aa7-accf-2bf577fb8fb2", "created_at": "2027-03-01 08:00:00", "updated_at": "2027-03-01 08:31:00"}, {"id": "bb6575e3-5645-46e0-83ae-31d585b1f61f", "event_type": "before_end_lease", "time": "2027-03-01T13:00:30.000000", "status": "UNDONE", "lease_id": "f27a994d-5ecf-4aa7-accf-2bf577fb8fb2", "created_at": "2027-03-01 08:00:00", "updated_at": "2027-03-01 08:31:00"}, {"id": "f9b5f4ee-bf36-4979-87d6-615a51634915", "event_type": "end_lease", "time": "2027-03-01T14:00:30.000000", "status": "UNDONE", "lease_id": "f27a994d-5ecf-4aa7-accf-2bf577fb8fb2", "created_at": "2027-03-01 08:00:00", "updated_at": "2027-03-01 08:31:00"}]}', 1803888030, 1803897000, NULL, false, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, false, false, NULL, NULL, NULL, 0, 0);
INSERT INTO ledger VALUES (1, 145, 107, 1803897000, 1803897000, 1803897060, NULL, '7ZZ571aFVXJRbMJtgaltRFakWVg_CjNIgvgrzt2x6PE=', '7725603857072506470/16407', NULL, NULL, NULL, 1803897000, 144);
INSERT INTO logins VALUES ('c20b9484798f7472c39bec274d17f65581ab7d9677df31c6fb3e3a6abf1b6d65', 140, 'entered', 'user-1', 1803897600, NULL, NULL, NULL, NULL);
INSERT INTO maintenance VALUES (1, 'd450c289-1ee8-48fa-82be-e104a6df9e59', '[5]', 1803898800, 1803913200, 'firmware', true, 1803895800, NULL, NULL, NULL, NULL, NULL);
INSERT INTO memberships VALUES ('admin', 'admin', 'admin', NULL, NULL);
INSERT INTO memberships VALUES ('user-1', 'vision-lab', 'member', NULL, NULL);
INSERT INTO memberships VALUES ('zoë', 'équipe', 'member', NULL, NULL);
INSERT INTO memberships VALUES ('root', 'ops', 'admin', NULL, NULL);
INSERT INTO moves VALUES (1, '2d18ed96-759a-4416-9528-558766f53e24', 9, 6, 9, 1, 'open', NULL, 1803895800, 1803895800);
INSERT INTO notifications VALUES (32, 'cafe8005-98e6-4270-8326-ccffb2c30d8a', 'webhook-7911d4988763', 1803895800, 0, 0, '{"type": "lease.updated", "timestamp": "2027-03-01T10:10:00.000000", "data": {"lease": {"id": "26d933be-4a0e-4d70-b677-ce5f04d7db6e", "name": "drained \u00e9", "start_date": "2027-03-01T08:00:30.000000", "end_date": "2027-03-01T16:00:00.000000", "status": "ACTIVE", "status_reason": null, "queue_position": null, "preemptible": false, "uncut_end_date": null, "cost": 0, "sooner": false, "not_before": null, "notice_minutes": 0, "release_held": false, "idle": null, "degraded": false, "user_id": "zo\u00eb", "users": [], "note": null, "command": null, "exit_status": null, "project_id": "\u00e9quipe", "series_id": null, "zone": "local", "trust_id": null, "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:10:00", "reservations": [{"id": "3b8c1c62-bc7d-4f98-9e8a-8a31cf5e885a", "resource_id": "3b8c1c62-bc7d-4f98-9e8a-8a31cf5e885a", "resource_type": "virtual:instance", "amount": 2, "vcpus": 1, "memory_mb": 0, "disk_gb": 0, "resources": {}, "source_flavor_id": null, "source_flavor_name": null, "affinity": null, "min": null, "max": null, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n5\", \"n1\"]]", "hypervisor_properties": "", "before_end": "default", "spread_by": null, "pack_by": null, "prefer": [], "tags": [], "tag_affinity": {}, "role": null, "standby": 0, "pinned": false, "needs_agent": false, "status": "active", "missing_resources": false, "resources_changed": false, "flavor_id": "3b8c1c62-bc7d-4f98-9e8a-8a31cf5e885a", "server_group_id": null, "aggregate_id": 8, "hosts": [{"id": "5", "name": "n5", "slots": 2, "devices": {}, "until": "2027-03-01T11:00:00.000000"}], "kept_hosts": [], "lease_id": "26d933be-4a0e-4d70-b677-ce5f04d7db6e", "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:10:00"}], "events": [{"id": "82835f0b-3bba-41a0-8a1d-553a362579f1", "event_type": "start_lease", "time": "2027-03-01T08:00:30.000000", "status": "DONE", "lease_id": "26d933be-4a0e-4d70-b677-ce5f04d7db6e", "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:10:00"}, {"id": "c2e59869-dd8d-4d3d-8db4-fbba76c2c6eb", "event_type": "before_end_lease", "time": "2027-03-01T15:00:00.000000", "status": "UNDONE", "lease_id": "26d933be-4a0e-4d70-b677-ce5f04d7db6e", "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:10:00"}, {"id": "a591b862-1531-4915-8ba6-f800efc06116", "event_type": "end_lease", "time": "2027-03-01T16:00:00.000000", "status": "UNDONE", "lease_id": "26d933be-4a0e-4d70-b677-ce5f04d7db6e", "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:10:00"}]}}}');
INSERT INTO notifications VALUES (33, 'eccda1b2-6cf7-423d-8d9e-3e8890d9fc3e', 'webhook-7911d4988763', 1803895800, 0, 0, '{"type": "lease.updated", "timestamp": "2027-03-01T10:10:00.000000", "data": {"lease": {"id": "867ff297-39ca-4036-9324-9069e00ef1c5", "name": "moving", "start_date": "2027-03-01T08:00:30.000000", "end_date": "2027-03-01T14:00:00.000000", "status": "ACTIVE", "status_reason": null, "queue_position": null, "preemptible": false, "uncut_end_date": null, "cost": 0, "sooner": false, "not_before": null, "notice_minutes": 0, "release_held": false, "idle": null, "degraded": false, "user_id": "user-1", "users": [], "note": null, "command": null, "exit_status": null, "project_id": "vision-lab", "series_id": null, "zone": "local", "trust_id": null, "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:10:00", "reservations": [{"id": "62814069-57dc-4ee2-b32d-91c89f69030e", "resource_id": "62814069-57dc-4ee2-b32d-91c89f69030e", "resource_type": "virtual:instance", "amount": 1, "vcpus": 1, "memory_mb": 0, "disk_gb": 0, "resources": {}, "source_flavor_id": null, "source_flavor_name": null, "affinity": null, "min": null, "max": null, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n6\", \"gpu-1\"]]", "hypervisor_properties": "", "before_end": "default", "spread_by": null, "pack_by": null, "prefer": [], "tags": [], "tag_affinity": {}, "role": null, "standby": 0, "pinned": false, "needs_agent": false, "status": "active", "missing_resources": false, "resources_changed": false, "flavor_id": "62814069-57dc-4ee2-b32d-91c89f69030e", "server_group_id": null, "aggregate_id": 9, "hosts": [{"id": "6", "name": "n6", "slots": 1, "devices": {}}, {"id": "9", "name": "gpu-1", "slots": 1, "addresses": {"oam": "192.0.2.20"}, "moving_in": 1}], "kept_hosts": [], "lease_id": "867ff297-39ca-4036-9324-9069e00ef1c5", "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:10:00"}], "events": [{"id": "36a67615-c43b-41bb-855a-e7539f71dbe9", "event_type": "start_lease", "time": "2027-03-01T08:00:30.000000", "status": "DONE", "lease_id": "867ff297-39ca-4036-9324-9069e00ef1c5", "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:10:00"}, {"id": "dd8e6868-072b-4716-8061-45ba783cee3f", "event_type": "before_end_lease", "time": "2027-03-01T13:00:00.000000", "status": "UNDONE", "lease_id": "867ff297-39ca-4036-9324-9069e00ef1c5", "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:10:00"}, {"id": "95f359a5-ddff-44ac-87f8-b13d0da89007", "event_type": "end_lease", "time": "2027-03-01T14:00:00.000000", "status": "UNDONE", "lease_id": "867ff297-39ca-4036-9324-9069e00ef1c5", "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:10:00"}]}}}');
INSERT INTO notifications VALUES (34, 'ca576b3e-ac8d-404a-9a2e-fb69326e92a4', 'webhook-7911d4988763', 1803897000, 0, 0, '{"type": "lease.created", "timestamp": "2027-03-01T10:30:00.000000", "data": {"lease": {"id": "26eae0a1-14f6-4c5f-b464-35b82d318a55", "name": "spare", "start_date": "2027-03-01T16:10:00.000000", "end_date": "2027-03-01T18:55:00.000000", "status": "PENDING", "status_reason": null, "queue_position": null, "preemptible": true, "uncut_end_date": null, "cost": 0, "sooner": false, "not_before": null, "notice_minutes": 0, "release_held": false, "idle": null, "degraded": false, "user_id": "zo\u00eb", "users": [], "note": null, "command": null, "exit_status": null, "project_id": "\u00e9quipe", "series_id": null, "zone": "local", "trust_id": null, "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00", "reservations": [{"id": "5c7c9250-834b-4978-b4ea-c16b171d71f2", "resource_id": "5c7c9250-834b-4978-b4ea-c16b171d71f2", "resource_type": "physical:host", "amount": null, "vcpus": null, "memory_mb": null, "disk_gb": null, "resources": {}, "source_flavor_id": null, "source_flavor_name": null, "affinity": null, "min": 1, "max": 1, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n1\"]]", "hypervisor_properties": "", "before_end": "default", "spread_by": null, "pack_by": null, "prefer": [], "tags": [], "tag_affinity": {}, "role": null, "standby": 0, "pinned": false, "needs_agent": false, "status": "pending", "missing_resources": false, "resources_changed": false, "flavor_id": null, "server_group_id": null, "aggregate_id": null, "hosts": [{"id": "1", "name": "n1", "slots": 1}], "kept_hosts": [], "lease_id": "26eae0a1-14f6-4c5f-b464-35b82d318a55", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}], "events": [{"id": "61bcd2b2-9210-469a-8681-b2d90b202f8d", "event_type": "start_lease", "time": "2027-03-01T16:10:00.000000", "status": "UNDONE", "lease_id": "26eae0a1-14f6-4c5f-b464-35b82d318a55", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}, {"id": "612edefe-7e3d-49cd-850a-6cd76c3a8634", "event_type": "before_end_lease", "time": "2027-03-01T17:55:00.000000", "status": "UNDONE", "lease_id": "26eae0a1-14f6-4c5f-b464-35b82d318a55", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}, {"id": "d565a8b9-d7d7-456d-8b74-31e7c23d13b4", "event_type": "end_lease", "time": "2027-03-01T18:55:00.000000", "status": "UNDONE", "lease_id": "26eae0a1-14f6-4c5f-b464-35b82d318a55", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}]}}}');
INSERT INTO notifications VALUES (35, '42718b36-439d-45e1-ae22-3cdf0eb63af5', 'webhook-7911d4988763', 1803897000, 0, 0, '{"type": "lease.preempted", "timestamp": "2027-03-01T10:30:00.000000", "data": {"lease": {"id": "26eae0a1-14f6-4c5f-b464-35b82d318a55", "name": "spare", "start_date": "2027-03-01T16:10:00.000000", "end_date": "2027-03-01T17:55:00.000000", "status": "PENDING", "status_reason": "It was booked until 2027-03-01 18:55:00 UTC, and was cut short for a guaranteed lease.", "queue_position": null, "preemptible": true, "uncut_end_date": "2027-03-01T18:55:00.000000", "cost": 0, "sooner": false, "not_before": null, "notice_minutes": 0, "release_held": false, "idle": null, "degraded": false, "user_id": "zo\u00eb", "users": [], "note": null, "command": null, "exit_status": null, "project_id": "\u00e9quipe", "series_id": null, "zone": "local", "trust_id": null, "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00", "reservations": [{"id": "5c7c9250-834b-4978-b4ea-c16b171d71f2", "resource_id": "5c7c9250-834b-4978-b4ea-c16b171d71f2", "resource_type": "physical:host", "amount": null, "vcpus": null, "memory_mb": null, "disk_gb": null, "resources": {}, "source_flavor_id": null, "source_flavor_name": null, "affinity": null, "min": 1, "max": 1, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n1\"]]", "hypervisor_properties": "", "before_end": "default", "spread_by": null, "pack_by": null, "prefer": [], "tags": [], "tag_affinity": {}, "role": null, "standby": 0, "pinned": false, "needs_agent": false, "status": "pending", "missing_resources": false, "resources_changed": false, "flavor_id": null, "server_group_id": null, "aggregate_id": null, "hosts": [{"id": "1", "name": "n1", "slots": 1}], "kept_hosts": [], "lease_id": "26eae0a1-14f6-4c5f-b464-35b82d318a55", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}], "events": [{"id": "61bcd2b2-9210-469a-8681-b2d90b202f8d", "event_type": "start_lease", "time": "2027-03-01T16:10:00.000000", "status": "UNDONE", "lease_id": "26eae0a1-14f6-4c5f-b464-35b82d318a55", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}, {"id": "612edefe-7e3d-49cd-850a-6cd76c3a8634", "event_type": "before_end_lease", "time": "2027-03-01T16:55:00.000000", "status": "UNDONE", "lease_id": "26eae0a1-14f6-4c5f-b464-35b82d318a55", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}, {"id": "d565a8b9-d7d7-456d-8b74-31e7c23d13b4", "event_type": "end_lease", "time": "2027-03-01T17:55:00.000000", "status": "UNDONE", "lease_id": "26eae0a1-14f6-4c5f-b464-35b82d318a55", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}]}}}');
INSERT INTO notifications VALUES (36, 'd7769a9b-9ff1-47e9-b4ff-d298767144a9', 'webhook-7911d4988763', 1803897000, 0, 0, '{"type": "lease.created", "timestamp": "2027-03-01T10:30:00.000000", "data": {"lease": {"id": "e17f856e-7e19-46a3-9bb2-c92614a2ef01", "name": "firm", "start_date": "2027-03-01T18:00:00.000000", "end_date": "2027-03-01T18:30:00.000000", "status": "PENDING", "status_reason": null, "queue_position": null, "preemptible": false, "uncut_end_date": null, "cost": 0, "sooner": false, "not_before": null, "notice_minutes": 0, "release_held": false, "idle": null, "degraded": false, "user_id": "user-1", "users": [], "note": null, "command": null, "exit_status": null, "project_id": "vision-lab", "series_id": null, "zone": "local", "trust_id": null, "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00", "reservations": [{"id": "40f26b34-722a-4df7-aef4-89a0bd40b8a4", "resource_id": "40f26b34-722a-4df7-aef4-89a0bd40b8a4", "resource_type": "physical:host", "amount": null, "vcpus": null, "memory_mb": null, "disk_gb": null, "resources": {}, "source_flavor_id": null, "source_flavor_name": null, "affinity": null, "min": 1, "max": 1, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n1\"]]", "hypervisor_properties": "", "before_end": "default", "spread_by": null, "pack_by": null, "prefer": [], "tags": [], "tag_affinity": {}, "role": null, "standby": 0, "pinned": false, "needs_agent": false, "status": "pending", "missing_resources": false, "resources_changed": false, "flavor_id": null, "server_group_id": null, "aggregate_id": null, "hosts": [{"id": "1", "name": "n1", "slots": 1}], "kept_hosts": [], "lease_id": "e17f856e-7e19-46a3-9bb2-c92614a2ef01", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}], "events": [{"id": "828b1013-0a93-4e60-83d6-b28fd26b20e2", "event_type": "start_lease", "time": "2027-03-01T18:00:00.000000", "status": "UNDONE", "lease_id": "e17f856e-7e19-46a3-9bb2-c92614a2ef01", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}, {"id": "20a1089f-9004-4351-8b1f-5d11df33b774", "event_type": "before_end_lease", "time": "2027-03-01T18:00:00.000000", "status": "UNDONE", "lease_id": "e17f856e-7e19-46a3-9bb2-c92614a2ef01", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}, {"id": "c46f91d5-c991-4769-89fb-cd2d3cd5b17c", "event_type": "end_lease", "time": "2027-03-01T18:30:00.000000", "status": "UNDONE", "lease_id": "e17f856e-7e19-46a3-9bb2-c92614a2ef01", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}]}}}');
INSERT INTO notifications VALUES (37, '659a1746-dab0-4403-bb40-d47515e0eb0e', 'webhook-7911d4988763', 1803897000, 0, 0, '{"type": "lease.created", "timestamp": "2027-03-01T10:30:00.000000", "data": {"lease": {"id": "f05c223c-e0aa-48f2-bc9f-17ef88a80c66", "name": "eager", "start_date": "2027-03-01T20:00:00.000000", "end_date": "2027-03-01T20:30:00.000000", "status": "PENDING", "status_reason": null, "queue_position": null, "preemptible": false, "uncut_end_date": null, "cost": 0, "sooner": true, "not_before": "2027-03-01T16:00:00.000000", "notice_minutes": 0, "release_held": false, "idle": null, "degraded": false, "user_id": "user-1", "users": [], "note": null, "command": null, "exit_status": null, "project_id": "vision-lab", "series_id": null, "zone": "local", "trust_id": null, "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00", "reservations": [{"id": "6cb2c0e4-3139-4182-a99f-8b339f11799d", "resource_id": "6cb2c0e4-3139-4182-a99f-8b339f11799d", "resource_type": "physical:host", "amount": null, "vcpus": null, "memory_mb": null, "disk_gb": null, "resources": {}, "source_flavor_id": null, "source_flavor_name": null, "affinity": null, "min": 1, "max": 1, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n2\"]]", "hypervisor_properties": "", "before_end": "default", "spread_by": null, "pack_by": null, "prefer": [], "tags": [], "tag_affinity": {}, "role": null, "standby": 0, "pinned": false, "needs_agent": false, "status": "pending", "missing_resources": false, "resources_changed": false, "flavor_id": null, "server_group_id": null, "aggregate_id": null, "hosts": [{"id": "2", "name": "n2", "slots": 1}], "kept_hosts": [], "lease_id": "f05c223c-e0aa-48f2-bc9f-17ef88a80c66", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}], "events": [{"id": "eeed1e25-15cd-4267-87cb-1cedffc80ac6", "event_type": "start_lease", "time": "2027-03-01T20:00:00.000000", "status": "UNDONE", "lease_id": "f05c223c-e0aa-48f2-bc9f-17ef88a80c66", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}, {"id": "4a5f96eb-8db3-4c24-8182-be540092f4e9", "event_type": "before_end_lease", "time": "2027-03-01T20:00:00.000000", "status": "UNDONE", "lease_id": "f05c223c-e0aa-48f2-bc9f-17ef88a80c66", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}, {"id": "03579231-b464-456e-80d4-6b79a5773cba", "event_type": "end_lease", "time": "2027-03-01T20:30:00.000000", "status": "UNDONE", "lease_id": "f05c223c-e0aa-48f2-bc9f-17ef88a80c66", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}]}}}');
INSERT INTO notifications VALUES (38, '5037d341-1018-4752-96b4-efd3088dcc59', 'webhook-7911d4988763', 1803897000, 0, 0, '{"type": "lease.created", "timestamp": "2027-03-01T10:30:00.000000", "data": {"lease": {"id": "18d21c86-b568-4548-be1d-822582f968b5", "name": "waiting", "start_date": "2027-03-01T11:00:00.000000", "end_date": "2027-03-01T12:00:00.000000", "status": "WAITING", "status_reason": null, "queue_position": 1, "preemptible": false, "uncut_end_date": null, "cost": null, "sooner": false, "not_before": null, "notice_minutes": 0, "release_held": false, "idle": null, "degraded": false, "user_id": "zo\u00eb", "users": [], "note": null, "command": null, "exit_status": null, "project_id": "\u00e9quipe", "series_id": null, "zone": "local", "trust_id": null, "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00", "reservations": [{"id": "f5b5323f-fa89-433c-8a62-600a49fd3ef8", "resource_id": "f5b5323f-fa89-433c-8a62-600a49fd3ef8", "resource_type": "physical:host", "amount": null, "vcpus": null, "memory_mb": null, "disk_gb": null, "resources": {}, "source_flavor_id": null, "source_flavor_name": null, "affinity": null, "min": 1, "max": 1, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n2\"]]", "hypervisor_properties": "", "before_end": "default", "spread_by": null, "pack_by": null, "prefer": [], "tags": [], "tag_affinity": {}, "role": null, "standby": 0, "pinned": false, "needs_agent": false, "status": "pending", "missing_resources": false, "resources_changed": false, "flavor_id": null, "server_group_id": null, "aggregate_id": null, "hosts": [], "kept_hosts": [], "lease_id": "18d21c86-b568-4548-be1d-822582f968b5", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}], "events": [{"id": "de36e169-fa7f-473b-8c9a-019b63acbc20", "event_type": "start_lease", "time": "2027-03-01T11:00:00.000000", "status": "UNDONE", "lease_id": "18d21c86-b568-4548-be1d-822582f968b5", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}, {"id": "d107616e-27c0-4424-8646-d2cb0362783d", "event_type": "before_end_lease", "time": "2027-03-01T11:00:00.000000", "status": "UNDONE", "lease_id": "18d21c86-b568-4548-be1d-822582f968b5", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}, {"id": "c0f3642c-f16d-420e-844d-0e27b7a5a3af", "event_type": "end_lease", "time": "2027-03-01T12:00:00.000000", "status": "UNDONE", "lease_id": "18d21c86-b568-4548-be1d-822582f968b5", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}]}}}');
INSERT INTO notifications VALUES (39, '7689c03e-caa3-4fdd-8006-cf44c67bc865', 'webhook-7911d4988763', 1803897000, 0, 0, '{"type": "lease.sooner", "timestamp": "2027-03-01T10:30:00.000000", "data": {"lease": {"id": "f05c223c-e0aa-48f2-bc9f-17ef88a80c66", "name": "eager", "start_date": "2027-03-01T16:00:00.000000", "end_date": "2027-03-01T16:30:00.000000", "status": "PENDING", "status_reason": null, "queue_position": null, "preemptible": false, "uncut_end_date": null, "cost": 0, "sooner": true, "not_before": "2027-03-01T16:00:00.000000", "notice_minutes": 0, "release_held": false, "idle": null, "degraded": false, "user_id": "user-1", "users": [], "note": null, "command": null, "exit_status": null, "project_id": "vision-lab", "series_id": null, "zone": "local", "trust_id": null, "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00", "reservations": [{"id": "6cb2c0e4-3139-4182-a99f-8b339f11799d", "resource_id": "6cb2c0e4-3139-4182-a99f-8b339f11799d", "resource_type": "physical:host", "amount": null, "vcpus": null, "memory_mb": null, "disk_gb": null, "resources": {}, "source_flavor_id": null, "source_flavor_name": null, "affinity": null, "min": 1, "max": 1, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n2\"]]", "hypervisor_properties": "", "before_end": "default", "spread_by": null, "pack_by": null, "prefer": [], "tags": [], "tag_affinity": {}, "role": null, "standby": 0, "pinned": false, "needs_agent": false, "status": "pending", "missing_resources": false, "resources_changed": false, "flavor_id": null, "server_group_id": null, "aggregate_id": null, "hosts": [{"id": "2", "name": "n2", "slots": 1}], "kept_hosts": [], "lease_id": "f05c223c-e0aa-48f2-bc9f-17ef88a80c66", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}], "events": [{"id": "eeed1e25-15cd-4267-87cb-1cedffc80ac6", "event_type": "start_lease", "time": "2027-03-01T16:00:00.000000", "status": "UNDONE", "lease_id": "f05c223c-e0aa-48f2-bc9f-17ef88a80c66", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}, {"id": "4a5f96eb-8db3-4c24-8182-be540092f4e9", "event_type": "before_end_lease", "time": "2027-03-01T16:00:00.000000", "status": "UNDONE", "lease_id": "f05c223c-e0aa-48f2-bc9f-17ef88a80c66", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}, {"id": "03579231-b464-456e-80d4-6b79a5773cba", "event_type": "end_lease", "time": "2027-03-01T16:30:00.000000", "status": "UNDONE", "lease_id": "f05c223c-e0aa-48f2-bc9f-17ef88a80c66", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}]}}}');
INSERT INTO notifications VALUES (40, '32a2cc37-f48e-43b3-99d3-a4bb92f595c6', 'webhook-7911d4988763', 1803897000, 0, 0, '{"type": "lease.updated", "timestamp": "2027-03-01T10:30:00.000000", "data": {"lease": {"id": "e38b932f-e4ca-40ee-8dbf-e79c46bf57b0", "name": "running", "start_date": "2027-03-01T08:00:30.000000", "end_date": "2027-03-01T11:45:00.000000", "status": "ACTIVE", "status_reason": null, "queue_position": null, "preemptible": false, "uncut_end_date": null, "cost": 0, "sooner": false, "not_before": null, "notice_minutes": 0, "release_held": false, "idle": null, "degraded": false, "user_id": "user-1", "users": [], "note": null, "command": null, "exit_status": null, "project_id": "vision-lab", "series_id": null, "zone": "local", "trust_id": null, "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:30:00", "reservations": [{"id": "26a757ff-b943-48a7-87c6-57d05b819aa4", "resource_id": "26a757ff-b943-48a7-87c6-57d05b819aa4", "resource_type": "virtual:instance", "amount": 1, "vcpus": 1, "memory_mb": 0, "disk_gb": 0, "resources": {"gpu": 2}, "source_flavor_id": null, "source_flavor_name": null, "affinity": null, "min": null, "max": null, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"gpu-1\"]]", "hypervisor_properties": "", "before_end": "default", "spread_by": null, "pack_by": null, "prefer": [], "tags": ["train"], "tag_affinity": {}, "role": null, "standby": 0, "pinned": false, "needs_agent": false, "status": "active", "missing_resources": false, "resources_changed": false, "flavor_id": "26a757ff-b943-48a7-87c6-57d05b819aa4", "server_group_id": null, "aggregate_id": 4, "hosts": [{"id": "9", "name": "gpu-1", "slots": 1, "addresses": {"oam": "192.0.2.20"}, "devices": {"gpu": [1, 2]}}], "kept_hosts": [], "lease_id": "e38b932f-e4ca-40ee-8dbf-e79c46bf57b0", "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:30:00"}, {"id": "36bd0ff4-d36d-4b18-95bb-c42775e7be09", "resource_id": "36bd0ff4-d36d-4b18-95bb-c42775e7be09", "resource_type": "physical:host", "amount": null, "vcpus": null, "memory_mb": null, "disk_gb": null, "resources": {}, "source_flavor_id": null, "source_flavor_name": null, "affinity": null, "min": 1, "max": 1, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n2\"]]", "hypervisor_properties": "", "before_end": "default", "spread_by": null, "pack_by": null, "prefer": [], "tags": [], "tag_affinity": {}, "role": null, "standby": 0, "pinned": false, "needs_agent": false, "status": "active", "missing_resources": false, "resources_changed": false, "flavor_id": null, "server_group_id": null, "aggregate_id": 5, "hosts": [{"id": "2", "name": "n2", "slots": 1, "devices": {}}], "kept_hosts": [], "lease_id": "e38b932f-e4ca-40ee-8dbf-e79c46bf57b0", "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:30:00"}], "events": [{"id": "ad664918-2bd9-466c-8992-f05d120b70ee", "event_type": "start_lease", "time": "2027-03-01T08:00:30.000000", "status": "DONE", "lease_id": "e38b932f-e4ca-40ee-8dbf-e79c46bf57b0", "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:30:00"}, {"id": "d025e1a2-d6ca-4c17-825e-638f9b9c02df", "event_type": "before_end_lease", "time": "2027-03-01T10:45:00.000000", "status": "UNDONE", "lease_id": "e38b932f-e4ca-40ee-8dbf-e79c46bf57b0", "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:30:00"}, {"id": "86059f93-2cbe-430d-8c3f-f4b0676211ad", "event_type": "end_lease", "time": "2027-03-01T11:45:00.000000", "status": "UNDONE", "lease_id": "e38b932f-e4ca-40ee-8dbf-e79c46bf57b0", "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:30:00"}]}}}');
INSERT INTO output_chunks VALUES (1, 1, 0, '\x00ff656e64');
INSERT INTO past_hosts VALUES (1, 10, 1803889860, '{"size": {"vcpus": 32, "memory_mb": 131072, "disk_gb": 1000, "gpu": 4}, "capacity": {"vcpus": 32, "memory_mb": 131072, "disk_gb": 1000, "gpu": 4}, "keys": {"gpu_model": "H100", "id": "10", "name": "lab-1", "hypervisor_hostname": "lab-1", "service_name": "lab-1", "local_gb": "1000", "cpu_allocation_ratio": "1.0", "ram_allocation_ratio": "1.0", "disk_allocation_ratio": "1.0", "addresses.eth0": "", "vcpus": "32", "memory_mb": "131072", "disk_gb": "1000", "resources.gpu": "4"}, "enabled": true, "overbooked": {}, "failed_by": []}');
INSERT INTO past_hosts VALUES (2, 10, 1803895200, '{"size": {"vcpus": 32, "memory_mb": 131072, "disk_gb": 1000, "gpu": 4}, "capacity": {"vcpus": 32, "memory_mb": 131072, "disk_gb": 1000, "gpu": 4}, "keys": {"gpu_model": "H100", "id": "10", "name": "lab-1", "hypervisor_hostname": "lab-1", "service_name": "lab-1", "local_gb": "1000", "cpu_allocation_ratio": "1.0", "ram_allocation_ratio": "1.0", "disk_allocation_ratio": "1.0", "addresses.eth0": "", "vcpus": "32", "memory_mb": "131072", "disk_gb": "1000", "resources.gpu": "4"}, "enabled": false, "overbooked": {}, "failed_by": []}');
INSERT INTO past_hosts VALUES (3, 4, 1803895200, '{"size": {"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}, "capacity": {"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}, "keys": {"ipmi": "192.0.2.4", "rack": "r0", "id": "4", "name": "n4", "hypervisor_hostname": "n4", "service_name": "n4", "local_gb": "100", "cpu_allocation_ratio": "1.0", "ram_allocation_ratio": "1.0", "disk_allocation_ratio": "1.0", "vcpus": "8", "memory_mb": "8192", "disk_gb": "100"}, "enabled": true, "overbooked": {}, "failed_by": []}');
INSERT INTO past_hosts VALUES (4, 7, 1803895200, '{"size": {"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}, "capacity": {"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}, "keys": {"ipmi": "192.0.2.7", "rack": "r1", "id": "7", "name": "n7", "hypervisor_hostname": "n7", "service_name": "n7", "local_gb": "100", "cpu_allocation_ratio": "1.0", "ram_allocation_ratio": "1.0", "disk_allocation_ratio": "1.0", "vcpus": "8", "memory_mb": "8192", "disk_gb": "100"}, "enabled": true, "overbooked": {}, "failed_by": []}');
INSERT INTO private_properties VALUES ('ipmi');
INSERT INTO projects VALUES ('admin');
INSERT INTO projects VALUES ('vision-lab');
INSERT INTO projects VALUES ('équipe');
INSERT INTO projects VALUES ('ops');
INSERT INTO queue VALUES (14, false, 2, 1803917400, 1803917400, 1803927600, '{}', '["hypervisor_hostname"]', '[]', 0, 0, false, '', 1, 0);
INSERT INTO queue VALUES (7, false, 0, 1803888030, 1803895200, 1803906300, '{"hosts": 1099511627776}', '["hypervisor_hostname"]', '[[1803895200, 1803906000, {"vcpus": 8, "memory_mb": 8192, "disk_gb": 100, "hosts": 1, "guaranteed vcpus": 8, "guaranteed memory_mb": 8192, "guaranteed disk_gb": 100}]]', 138, 0, false, '', 1, 0);
INSERT INTO queue VALUES (17, false, 3, 1803898800, 1803898800, 1803902700, '{}', '["hypervisor_hostname"]', NULL, 139, 0, false, '{"resource_type": "physical:host", "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n2\"]]"}', 1, 134);
INSERT INTO quotas VALUES ('_default', '{"max_duration_hours": null, "max_advance_days": null, "max_leases": 20, "concurrent": {}, "budget_hours": {}, "budget_credits": null, "budget_period": "month", "per_user": null, "share": null}');
INSERT INTO quotas VALUES ('vision-lab', '{"max_duration_hours": null, "max_advance_days": null, "max_leases": null, "concurrent": {"gpu": 4}, "budget_hours": {"gpu": 100}, "budget_credits": null, "budget_period": "month", "per_user": {"max_duration_hours": null, "max_advance_days": null, "max_leases": 19, "concurrent": {}, "budget_hours": {}, "budget_credits": null, "budget_period": "month", "per_user": null, "share": null}, "share": null}');
INSERT INTO rates VALUES (1, '{"rates": [["gpu", "[\"==\", \"$gpu_model\", \"H100\"]", 4000000]], "preemptible_factor": 500000}');
INSERT INTO receivers VALUES ('webhook-7911d4988763', 'http://hooks.test', NULL, 0, 1803897000, 1803895800, 1, 1803897001, 'answered 503', 1803897000);
INSERT INTO reservations VALUES (7, '66d9a8c7-36bd-4628-b424-d1c5cbdc8434', 6, 0, '{"resource_type": "physical:host", "minimum": 2, "maximum": 2, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n3\", \"n4\"]]", "cleaning_seconds": 300}', NULL, false, false, true, false, 7, NULL, 0, 0, NULL, 0, NULL, NULL, NULL, 2, '[[4, 1, false]]', NULL, 0, NULL);
INSERT INTO reservations VALUES (1, 'd0ceb51b-f6c3-4448-943d-aa1d3dbfad74', 1, 0, '{"resource_type": "virtual:instance", "size": {"vcpus": 1, "gpu": 1}, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"lab-1\"]]", "needs_agent": true}', NULL, false, false, false, false, 1, NULL, 1, 0, NULL, 0, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL);
INSERT INTO reservations VALUES (11, '57e326d9-6c40-45bf-9eed-8b72b342d2a6', 10, 0, '{"resource_type": "virtual:instance", "size": {"vcpus": 1}, "spread_by": "rack", "standby": 1}', NULL, false, false, false, false, NULL, NULL, 0, 0, NULL, 0, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL);
INSERT INTO reservations VALUES (12, '45d31695-a323-494b-a0c3-359dfcba09ab', 11, 0, '{"resource_type": "virtual:instance", "size": {"vcpus": 1}}', NULL, false, false, false, false, NULL, NULL, 0, 0, NULL, 0, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL);
INSERT INTO reservations VALUES (13, '319f9ff8-59fe-4597-a6e2-7a69f26c86f5', 12, 0, '{"resource_type": "virtual:instance", "size": {"vcpus": 1}}', NULL, false, false, false, false, NULL, NULL, 0, 0, NULL, 0, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL);
INSERT INTO reservations VALUES (2, '69590bbe-a966-46f1-ab40-5eea8ae58944', 2, 0, '{"resource_type": "virtual:instance", "size": {"vcpus": 1, "gpu": 1}, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"gpu-1\"]]"}', NULL, false, false, false, false, 2, NULL, 0, 0, NULL, 0, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL);
INSERT INTO reservations VALUES (6, '91c41c34-2e7e-4591-b4f6-af6f0fb03b17', 5, 0, '{"resource_type": "virtual:instance", "size": {"vcpus": 1}, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"gpu-1\"]]"}', NULL, false, false, false, false, 6, NULL, 1, 0, NULL, 0, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL);
INSERT INTO reservations VALUES (4, '26a757ff-b943-48a7-87c6-57d05b819aa4', 4, 0, '{"resource_type": "virtual:instance", "size": {"vcpus": 1, "gpu": 2}, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"gpu-1\"]]", "tags": ["train"]}', NULL, false, true, false, false, 4, NULL, 0, 0, NULL, 0, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL);
INSERT INTO reservations VALUES (5, '36bd0ff4-d36d-4b18-95bb-c42775e7be09', 4, 1, '{"resource_type": "physical:host", "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n2\"]]", "cleaning_seconds": 300}', NULL, false, false, false, false, 5, NULL, 0, 0, NULL, 0, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL);
INSERT INTO reservations VALUES (8, '3b8c1c62-bc7d-4f98-9e8a-8a31cf5e885a', 7, 0, '{"resource_type": "virtual:instance", "minimum": 2, "maximum": 2, "size": {"vcpus": 1}, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n5\", \"n1\"]]"}', NULL, false, false, false, false, 8, NULL, 0, 0, NULL, 0, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL);
INSERT INTO reservations VALUES (9, '62814069-57dc-4ee2-b32d-91c89f69030e', 8, 0, '{"resource_type": "virtual:instance", "size": {"vcpus": 1}, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n6\", \"gpu-1\"]]"}', NULL, false, false, false, false, 9, NULL, 0, 0, NULL, 0, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL);
INSERT INTO reservations VALUES (14, '5c7c9250-834b-4978-b4ea-c16b171d71f2', 14, 0, '{"resource_type": "physical:host", "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n1\"]]", "cleaning_seconds": 300, "preemptible": true}', NULL, false, false, false, false, NULL, NULL, 0, 0, NULL, 0, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL);
INSERT INTO reservations VALUES (3, '63c96d59-bb9b-4f22-ba40-d4b64b5ff275', 3, 0, '{"resource_type": "physical:host", "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n1\"]]", "cleaning_seconds": 300}', NULL, false, false, false, false, 3, NULL, 1, 0, NULL, 0, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL);
INSERT INTO reservations VALUES (10, '5daa4e59-523e-4105-b03b-d7a6226e8e25', 9, 0, '{"resource_type": "virtual:instance", "size": {"vcpus": 1}, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"gpu-1\"]]"}', NULL, false, false, false, false, 10, NULL, 1, 0, NULL, 0, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL);
INSERT INTO reservations VALUES (15, '40f26b34-722a-4df7-aef4-89a0bd40b8a4', 15, 0, '{"resource_type": "physical:host", "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n1\"]]", "cleaning_seconds": 300}', NULL, false, false, false, false, NULL, NULL, 0, 0, NULL, 0, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL);
INSERT INTO reservations VALUES (16, '6cb2c0e4-3139-4182-a99f-8b339f11799d', 16, 0, '{"resource_type": "physical:host", "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n2\"]]", "cleaning_seconds": 300}', NULL, false, false, false, false, NULL, NULL, 0, 0, NULL, 0, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL);
INSERT INTO reservations VALUES (17, 'f5b5323f-fa89-433c-8a62-600a49fd3ef8', 17, 0, '{"resource_type": "physical:host", "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n2\"]]", "cleaning_seconds": 300}', NULL, false, false, false, false, NULL, NULL, 0, 0, NULL, 0, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL);
INSERT INTO schedulers VALUES ('7374ec04-851d-432c-ac58-100b1d04882b', '{"leases.cleaning_minutes": 5, "webhooks": {"webhook-7911d4988763": {"target": "http://hooks.test", "digest": "ec454283a3a9b40af6d7a550ec37c489"}}}', 121, 1803895800, 1803895800, true);
INSERT INTO series VALUES ('73ae8789-5e01-4500-939d-14f8d30b1120', 72, 'nightly', 'vision-lab', 'user-1', 'FREQ=DAILY;COUNT=2', 'Europe/Berlin', 'refuse', '[]', NULL, NULL, 1803888030, NULL, NULL, NULL);
INSERT INTO tokens VALUES ('550d6e39-8dd7-4bc8-a568-4e4fb6c89d5c', 1, '06c1879d90bc9302d4fea5dcf9ae571a2f71f6c53fb8d1e862404ea7b6dbc44d', 'admin', 'admin', 'admin', 1803888000, NULL, NULL, 'token', NULL, NULL, NULL);
INSERT INTO tokens VALUES ('23b11b42-7d8d-476b-8fe9-aec94a310016', 2, '15fe0b153c72459f45993a9589fc8377c80481345791c7e8937af610ba6c2840', 'vision-lab', 'user-1', 'member', 1803888000, NULL, 'user-1@example.org', 'token', NULL, NULL, NULL);
INSERT INTO tokens VALUES ('51250859-18f9-497e-92ce-516ca8484984', 3, '51eeb280f7e1eccd8eb9265a9c2f228db8d34ac8c32217f94ced87dd5fb92dc3', 'équipe', 'zoë', 'member', 1803888000, NULL, NULL, 'token', NULL, NULL, NULL);
INSERT INTO tokens VALUES ('3b79e8f3-82a6-47d0-8713-67c8212540ae', 18, '1d534bc73875ea60ba891ec3f42ac12ea786302a9fd5054392f5e020bb7820d7', 'ops', 'root', 'admin', 1803888000, NULL, NULL, 'token', NULL, NULL, NULL);
INSERT INTO tokens VALUES ('02d3513a-dc0e-4a51-9cdd-d4191daa23b5', 19, '96d36dd460f89d10d4072a8d50fcc274881a140b2f72cd094aa6cca6e7efcdb4', 'vision-lab', 'user-1', 'member', 1803888000, 1806480000, 'user-1@example.org', 'token', NULL, NULL, NULL);
INSERT INTO tokens VALUES ('f7ed5602-adc8-4164-8314-26a05cb9ed0b', 20, '920f0faa6fe25f1806741ebb706e3487c527547e6cb8653d18778e290a94075e', 'équipe', 'zoë', 'reader', 1803888000, NULL, NULL, 'token', NULL, NULL, NULL);
INSERT INTO tokens VALUES ('f124d2af-3139-480c-99a8-c9f0566bc5d8', 21, '24fa761d13d5f05a90195afaf0733830c43499c64beadd55335fd9512a52943b', 'vision-lab', 'user-1', 'member', 1803888000, 1803888060, NULL, 'token', NULL, NULL, NULL);
INSERT INTO tokens VALUES ('4aeb575a-4f88-4c14-af06-7eaaf73e4f52', 135, '83037f7a6521ccb7829226268fef098f0a40a49263dd3da2a6f05bb09ebccb6c', 'admin', 'admin', 'admin', 1803897000, NULL, NULL, 'token', NULL, NULL, NULL);
INSERT INTO tokens VALUES ('4388d9a4-0f9f-46e1-9ebb-a817618b4397', 141, 'fb9593159aaf7a47f224b101f1d6756a3d92f1b9f8a50642ac55d2b4cbc58949', 'vision-lab', 'user-1', 'reader', 1803897000, NULL, NULL, 'feed', '23b11b42-7d8d-476b-8fe9-aec94a310016', NULL, NULL);
INSERT INTO unmet_wishes VALUES (1, '9e902a34d9e5b04023363621531dbf58', 'équipe', 'hosts', 1803898800, 1803902400, 134, 0, NULL, '{"vcpus": 259200, "hosts": 32400, "memory_mb": 265420800, "disk_gb": 3240000}');
INSERT INTO users VALUES ('admin', NULL, NULL, NULL, '[]', NULL, false, NULL, NULL);
INSERT INTO users VALUES ('zoë', NULL, NULL, NULL, '[]', NULL, false, NULL, NULL);
INSERT INTO users VALUES ('root', NULL, NULL, NULL, '[]', NULL, false, NULL, NULL);
INSERT INTO users VALUES ('user-1', NULL, NULL, 'Asia/Tokyo', '["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIFhmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZm"]', NULL, false, NULL, NULL);
INSERT INTO zone_bookings VALUES ('3f8724541bad.d1385720a6177031.798ec594da978ad348c3a34d622b9eab', '893acca8-b952-41a6-911d-6766de90939a', 'vision-lab', 'user-1', NULL, '798ec594da978ad348c3a34d622b9eab', 0, true, 1803897720, NULL);
INSERT INTO zones VALUES ('893acca8-b952-41a6-911d-6766de90939a', 'east', 'http://east.test', 'gAAAAABrSdIATHI_KZYqsmLg0EPzUiVc5VHebVD2EvlSJGF4BSLXl41u6dX4KEzIxanO6W4INgDnOrfLjw9jshCzZZKo7PO904WCCgrLPbvSInGFhFhx2JCckuPjkMIfGIWaW83zgTsP', 5, 'e4b67c3d4924', 1803888000, 1803888000, NULL);
SELECT pg_catalog.setval('freed_windows_id_seq', 2, true);
SELECT pg_catalog.setval('history_id_seq', 38, true);
SELECT pg_catalog.setval('leases_id_seq', 17, true);
SELECT pg_catalog.setval('maintenance_id_seq', 1, true);
SELECT pg_catalog.setval('moves_id_seq', 1, true);
SELECT pg_catalog.setval('notifications_id_seq', 40, true);
SELECT pg_catalog.setval('output_chunks_id_seq', 1, true);
SELECT pg_catalog.setval('past_hosts_id_seq', 4, true);
SELECT pg_catalog.setval('release_holds_id_seq', 1, false);
SELECT pg_catalog.setval('reservations_id_seq', 17, true);
SELECT pg_catalog.setval('unmet_wishes_id_seq', 1, true);
ALTER TABLE ONLY alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY activity_meters
    ADD CONSTRAINT pk_activity_meters PRIMARY KEY (lease_id, host_id);
ALTER TABLE ONLY activity_samples
    ADD CONSTRAINT pk_activity_samples PRIMARY KEY (lease_id, resource, tier, period, user_id);
ALTER TABLE ONLY agents
    ADD CONSTRAINT pk_agents PRIMARY KEY (id);
ALTER TABLE ONLY allocations
    ADD CONSTRAINT pk_allocations PRIMARY KEY (id);
ALTER TABLE ONLY bindings
    ADD CONSTRAINT pk_bindings PRIMARY KEY (reservation_id, host_id);
ALTER TABLE ONLY enrollments
    ADD CONSTRAINT pk_enrollments PRIMARY KEY (id);
ALTER TABLE ONLY freed_windows
    ADD CONSTRAINT pk_freed_windows PRIMARY KEY (id);
ALTER TABLE ONLY history
    ADD CONSTRAINT pk_history PRIMARY KEY (id);
ALTER TABLE ONLY hosts
    ADD CONSTRAINT pk_hosts PRIMARY KEY (id);
ALTER TABLE ONLY import_records
    ADD CONSTRAINT pk_import_records PRIMARY KEY (kind, key);
ALTER TABLE ONLY lateness
    ADD CONSTRAINT pk_lateness PRIMARY KEY (event, up_to);
ALTER TABLE ONLY leases
    ADD CONSTRAINT pk_leases PRIMARY KEY (id);
ALTER TABLE ONLY ledger
    ADD CONSTRAINT pk_ledger PRIMARY KEY (id);
ALTER TABLE ONLY logins
    ADD CONSTRAINT pk_logins PRIMARY KEY (code_digest);
ALTER TABLE ONLY maintenance
    ADD CONSTRAINT pk_maintenance PRIMARY KEY (id);
ALTER TABLE ONLY memberships
    ADD CONSTRAINT pk_memberships PRIMARY KEY (user_id, project_id);
ALTER TABLE ONLY moves
    ADD CONSTRAINT pk_moves PRIMARY KEY (id);
ALTER TABLE ONLY notifications
    ADD CONSTRAINT pk_notifications PRIMARY KEY (id);
ALTER TABLE ONLY output_chunks
    ADD CONSTRAINT pk_output_chunks PRIMARY KEY (id);
ALTER TABLE ONLY past_hosts
    ADD CONSTRAINT pk_past_hosts PRIMARY KEY (id);
ALTER TABLE ONLY preparations
    ADD CONSTRAINT pk_preparations PRIMARY KEY (reservation_id);
ALTER TABLE ONLY private_properties
    ADD CONSTRAINT pk_private_properties PRIMARY KEY (name);
ALTER TABLE ONLY projects
    ADD CONSTRAINT pk_projects PRIMARY KEY (id);
ALTER TABLE ONLY queue
    ADD CONSTRAINT pk_queue PRIMARY KEY (reservation_id);
ALTER TABLE ONLY quotas
    ADD CONSTRAINT pk_quotas PRIMARY KEY (project_id);
ALTER TABLE ONLY rates
    ADD CONSTRAINT pk_rates PRIMARY KEY (id);
ALTER TABLE ONLY receivers
    ADD CONSTRAINT pk_receivers PRIMARY KEY (id);
ALTER TABLE ONLY release_holds
    ADD CONSTRAINT pk_release_holds PRIMARY KEY (id);
ALTER TABLE ONLY reservations
    ADD CONSTRAINT pk_reservations PRIMARY KEY (id);
ALTER TABLE ONLY schedulers
    ADD CONSTRAINT pk_schedulers PRIMARY KEY (id);
ALTER TABLE ONLY series
    ADD CONSTRAINT pk_series PRIMARY KEY (id);
ALTER TABLE ONLY tokens
    ADD CONSTRAINT pk_tokens PRIMARY KEY (id);
ALTER TABLE ONLY unmet_wishes
    ADD CONSTRAINT pk_unmet_wishes PRIMARY KEY (id);
ALTER TABLE ONLY users
    ADD CONSTRAINT pk_users PRIMARY KEY (id);
ALTER TABLE ONLY zone_bookings
    ADD CONSTRAINT pk_zone_bookings PRIMARY KEY (zone_key);
ALTER TABLE ONLY zones
    ADD CONSTRAINT pk_zones PRIMARY KEY (id);
ALTER TABLE ONLY agents
    ADD CONSTRAINT uq_agents_digest UNIQUE (digest);
ALTER TABLE ONLY agents
    ADD CONSTRAINT uq_agents_host_id UNIQUE (host_id);
ALTER TABLE ONLY enrollments
    ADD CONSTRAINT uq_enrollments_digest UNIQUE (digest);
ALTER TABLE ONLY leases
    ADD CONSTRAINT uq_leases_uuid UNIQUE (uuid);
ALTER TABLE ONLY maintenance
    ADD CONSTRAINT uq_maintenance_uuid UNIQUE (uuid);
ALTER TABLE ONLY moves
    ADD CONSTRAINT uq_moves_uuid UNIQUE (uuid);
ALTER TABLE ONLY reservations
    ADD CONSTRAINT uq_reservations_uuid UNIQUE (uuid);
ALTER TABLE ONLY series
    ADD CONSTRAINT uq_series_revision UNIQUE (revision);
ALTER TABLE ONLY tokens
    ADD CONSTRAINT uq_tokens_digest UNIQUE (digest);
ALTER TABLE ONLY users
    ADD CONSTRAINT uq_users_unix_name UNIQUE (unix_name);
CREATE INDEX ix_activity_samples_tier ON activity_samples USING btree (tier, until);
CREATE INDEX ix_allocations_held_until ON allocations USING btree (held_until);
CREATE INDEX ix_allocations_host_id ON allocations USING btree (host_id, held_until);
CREATE INDEX ix_allocations_reservation_id ON allocations USING btree (reservation_id);
CREATE INDEX ix_allocations_revision ON allocations USING btree (revision);
CREATE INDEX ix_bindings_host_id ON bindings USING btree (host_id);
CREATE INDEX ix_history_lease_id ON history USING btree (lease_id);
CREATE UNIQUE INDEX ix_hosts_name ON hosts USING btree (name) WHERE (deleted_at IS NULL);
CREATE INDEX ix_hosts_revision ON hosts USING btree (revision);
CREATE UNIQUE INDEX ix_leases_idempotency_key ON leases USING btree (idempotency_key, project_id) WHERE (idempotency_key IS NOT NULL);
CREATE INDEX ix_leases_idle_ends_at ON leases USING btree (idle_ends_at) WHERE (idle_ends_at IS NOT NULL);
CREATE INDEX ix_leases_next_run_at ON leases USING btree (next_run_at) WHERE (next_run_at IS NOT NULL);
CREATE INDEX ix_leases_project_id ON leases USING btree (project_id);
CREATE INDEX ix_leases_series_id ON leases USING btree (series_id) WHERE (series_id IS NOT NULL);
CREATE INDEX ix_leases_waiting ON leases USING btree (project_id) WHERE ((status = 'WAITING'::text) AND (deleted_at IS NULL));
CREATE INDEX ix_leases_zone_id ON leases USING btree (zone_id, status) WHERE (zone_id IS NOT NULL);
CREATE INDEX ix_maintenance_end_at ON maintenance USING btree (end_at);
CREATE UNIQUE INDEX ix_maintenance_idempotency_key ON maintenance USING btree (idempotency_key, project_id) WHERE (idempotency_key IS NOT NULL);
CREATE INDEX ix_memberships_project_id ON memberships USING btree (project_id);
CREATE INDEX ix_moves_reservation_id ON moves USING btree (reservation_id);
CREATE INDEX ix_moves_status ON moves USING btree (status);
CREATE INDEX ix_notifications_receiver_id ON notifications USING btree (receiver_id, id);
CREATE INDEX ix_output_chunks_lease_id ON output_chunks USING btree (lease_id);
CREATE INDEX ix_past_hosts_until ON past_hosts USING btree (until);
CREATE INDEX ix_queue_due ON queue USING btree (rank, lease_start) WHERE is_due;
CREATE INDEX ix_queue_lacking ON queue USING btree (start_at) WHERE (rank < 3);
CREATE INDEX ix_queue_over_quota ON queue USING btree (reservation_id) WHERE is_over_quota;
CREATE INDEX ix_queue_until ON queue USING btree (until);
CREATE INDEX ix_reservations_lease_id ON reservations USING btree (lease_id);
CREATE INDEX ix_reservations_tagged ON reservations USING btree (tagged);
CREATE UNIQUE INDEX ix_series_idempotency_key ON series USING btree (idempotency_key, project_id) WHERE (idempotency_key IS NOT NULL);
CREATE INDEX ix_series_project_id ON series USING btree (project_id);
CREATE INDEX ix_tokens_parent_id ON tokens USING btree (parent_id) WHERE (parent_id IS NOT NULL);
CREATE INDEX ix_tokens_user_id ON tokens USING btree (user_id);
CREATE INDEX ix_unmet_wishes_kind ON unmet_wishes USING btree (kind, end_at);
CREATE INDEX ix_unmet_wishes_project_id ON unmet_wishes USING btree (project_id, id);
CREATE UNIQUE INDEX ix_users_subject ON users USING btree (issuer, subject);
CREATE UNIQUE INDEX ix_zones_name ON zones USING btree (name) WHERE (deleted_at IS NULL);
ALTER TABLE ONLY activity_meters
    ADD CONSTRAINT fk_activity_meters_host_id FOREIGN KEY (host_id) REFERENCES hosts(id);
ALTER TABLE ONLY activity_meters
    ADD CONSTRAINT fk_activity_meters_lease_id FOREIGN KEY (lease_id) REFERENCES leases(id);
ALTER TABLE ONLY activity_samples
    ADD CONSTRAINT fk_activity_samples_lease_id FOREIGN KEY (lease_id) REFERENCES leases(id);
ALTER TABLE ONLY agents
    ADD CONSTRAINT fk_agents_host_id FOREIGN KEY (host_id) REFERENCES hosts(id);
ALTER TABLE ONLY allocations
    ADD CONSTRAINT fk_allocations_host_id FOREIGN KEY (host_id) REFERENCES hosts(id);
ALTER TABLE ONLY allocations
    ADD CONSTRAINT fk_allocations_reservation_id FOREIGN KEY (reservation_id) REFERENCES reservations(id);
ALTER TABLE ONLY bindings
    ADD CONSTRAINT fk_bindings_host_id FOREIGN KEY (host_id) REFERENCES hosts(id);
ALTER TABLE ONLY bindings
    ADD CONSTRAINT fk_bindings_reservation_id FOREIGN KEY (reservation_id) REFERENCES reservations(id);
ALTER TABLE ONLY history
    ADD CONSTRAINT fk_history_lease_id FOREIGN KEY (lease_id) REFERENCES leases(id);
ALTER TABLE ONLY import_records
    ADD CONSTRAINT fk_import_records_host_id FOREIGN KEY (host_id) REFERENCES hosts(id);
ALTER TABLE ONLY leases
    ADD CONSTRAINT fk_leases_series_id FOREIGN KEY (series_id) REFERENCES series(id);
ALTER TABLE ONLY leases
    ADD CONSTRAINT fk_leases_zone_id FOREIGN KEY (zone_id) REFERENCES zones(id);
ALTER TABLE ONLY memberships
    ADD CONSTRAINT fk_memberships_project_id FOREIGN KEY (project_id) REFERENCES projects(id);
ALTER TABLE ONLY memberships
    ADD CONSTRAINT fk_memberships_user_id FOREIGN KEY (user_id) REFERENCES users(id);
ALTER TABLE ONLY moves
    ADD CONSTRAINT fk_moves_from_host_id FOREIGN KEY (from_host_id) REFERENCES hosts(id);
ALTER TABLE ONLY moves
    ADD CONSTRAINT fk_moves_reservation_id FOREIGN KEY (reservation_id) REFERENCES reservations(id);
ALTER TABLE ONLY moves
    ADD CONSTRAINT fk_moves_to_host_id FOREIGN KEY (to_host_id) REFERENCES hosts(id);
ALTER TABLE ONLY output_chunks
    ADD CONSTRAINT fk_output_chunks_lease_id FOREIGN KEY (lease_id) REFERENCES leases(id);
ALTER TABLE ONLY past_hosts
    ADD CONSTRAINT fk_past_hosts_host_id FOREIGN KEY (host_id) REFERENCES hosts(id);
ALTER TABLE ONLY preparations
    ADD CONSTRAINT fk_preparations_reservation_id FOREIGN KEY (reservation_id) REFERENCES reservations(id);
ALTER TABLE ONLY queue
    ADD CONSTRAINT fk_queue_reservation_id FOREIGN KEY (reservation_id) REFERENCES reservations(id);
ALTER TABLE ONLY reservations
    ADD CONSTRAINT fk_reservations_lease_id FOREIGN KEY (lease_id) REFERENCES leases(id);
ALTER TABLE ONLY zone_bookings
    ADD CONSTRAINT fk_zone_bookings_lease_id FOREIGN KEY (lease_id) REFERENCES leases(id);
ALTER TABLE ONLY zone_bookings
    ADD CONSTRAINT fk_zone_bookings_zone_id FOREIGN KEY (zone_id) REFERENCES zones(id);
