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
INSERT INTO alembic_version VALUES ('0007');
INSERT INTO allocations VALUES (1, 'slot', 1, 1, true, false, 1, '{}', '{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}', 1803888000, 1803913200, 1803913200, 3, NULL, false);
INSERT INTO allocations VALUES (2, 'slot', 2, 2, false, false, 1, '{"vcpus": 1}', NULL, 1803888030, 1803909630, 1803909630, 9, NULL, false);
INSERT INTO bindings VALUES (1, 1, 1, '{}', 'bound', true, 0, NULL, 0, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO bindings VALUES (2, 2, 1, '{}', 'bound', true, 0, NULL, 0, NULL, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO history VALUES (1, 1, 1803888000, 'imported', NULL, NULL, '{}');
INSERT INTO history VALUES (2, 2, 1803888000, 'created', 'vision-lab', 'user-1', '{}');
INSERT INTO history VALUES (3, 2, 1803889860, 'started', NULL, NULL, '{}');
INSERT INTO hosts VALUES (1, 'h1', '{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}', '{}', '{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}', '{}', '{"service_name": "compute-1", "hypervisor_type": "QEMU", "hypervisor_version": 8002, "cpu_info": "{''arch'': ''x86_64''}", "availability_zone": "az1"}', '{"rack": "r9"}', '[]', true, false, '{}', 0, 2, 1700000000, 1803888000, NULL, '{}', '{}', '{}', NULL, '[]');
INSERT INTO hosts VALUES (2, 'east-1', '{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100, "fpga": 2}', '{}', '{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100, "fpga": 2}', '{}', '{}', '{"rack": "e1"}', '["rack"]', true, false, '{}', 0, 6, 1803888000, 1803888000, NULL, '{}', '{}', '{}', NULL, '[]');
INSERT INTO import_records VALUES ('property', 'rack', NULL, '{"privacy": "8a32619ca5c5976b"}');
INSERT INTO import_records VALUES ('host', 'h1', 1, '{"size": "5cd4c96fc9693822", "properties": "db5cc6e5ab93c47c", "reservable flag": "2dec20237ee10e83"}');
INSERT INTO import_records VALUES ('lease', 'b6584442-274e-443c-9817-8fa2922df138', NULL, '{"name": "474e75aabcce1685", "start_date": "645769748a6e3bf3", "end_date": "7e346bbf22c6b9c0", "before_end_date": "536fd5a56c585c00", "status": "f3662b903d7de931", "reservations": "0be128dc84a9931f", "hosts": "4f374c934a15f618"}');
INSERT INTO lateness VALUES ('start_lease', 3600, 1, 1830);
INSERT INTO leases VALUES (1, 'b6584442-274e-443c-9817-8fa2922df138', 'imported', 'vision-lab', 'user-1', NULL, 1803884400, 1803913200, 0, 1, 'ACTIVE', NULL, NULL, 'DONE', 'DONE', 3, 1803913200, NULL, 0, false, false, 0, NULL, NULL, NULL, NULL, NULL, 1700000003, 1803888000, NULL, false, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, false, false, NULL, NULL, NULL, 0, 0);
INSERT INTO leases VALUES (2, 'f27a994d-5ecf-4aa7-accf-2bf577fb8fb2', 'abroad', 'vision-lab', 'user-1', NULL, 1803888030, 1803909630, 3600, 1, 'ACTIVE', NULL, NULL, 'DONE', 'UNDONE', 2, 1803906030, NULL, 0, false, false, 0, '3f8724541bad.3365093ae54fd35e.91633a23ddbb36cf07cb34ec4b46ca56', 'a8ece9e460c9593b5ba9af31627cf0c0', NULL, NULL, NULL, 1803888000, 1803889860, NULL, false, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, false, false, NULL, NULL, NULL, 0, 9);
INSERT INTO ledger VALUES (1, 38, 6, 1803897000, NULL, 1803897060, 1803897120, 'Kg2_5AsdTYOeClhl0-LA4B82vvSQE6LVONxD2THs928=', '7725603857072506470/16886', '{"sandbox": 120}', NULL, NULL, 1803888000, 6);
INSERT INTO memberships VALUES ('user-1', 'vision-lab', 'member', NULL, NULL);
INSERT INTO memberships VALUES ('admin', 'admin', 'admin', NULL, NULL);
INSERT INTO memberships VALUES ('hub', 'admin', 'admin', NULL, NULL);
INSERT INTO preparations VALUES (1, '48b2d3295150018c7852cc9bc4cb3671', false, 0, NULL, 0, NULL, 1803913200);
INSERT INTO preparations VALUES (2, '40d94552eeee3f85869c1fc7ab28fdf8', false, 0, NULL, 0, NULL, 1803909630);
INSERT INTO projects VALUES ('vision-lab');
INSERT INTO projects VALUES ('admin');
INSERT INTO release_holds VALUES (1, 'clock', 1803896820, 1803896700, 1803896820);
INSERT INTO reservations VALUES (1, '646550be-f7be-439a-a741-634ffcb3ad05', 1, 0, '{"resource_type": "physical:host"}', NULL, false, false, false, false, 700, NULL, 1, 0, NULL, 0, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL);
INSERT INTO reservations VALUES (2, '66dfec9d-e842-470a-83a5-384c19e13743', 2, 0, '{"resource_type": "virtual:instance", "size": {"vcpus": 1}}', NULL, false, false, false, false, 701, NULL, 0, 0, NULL, 0, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL);
INSERT INTO tokens VALUES ('6e49c1ce-1ff8-459b-b1f8-dbaa065586a1', 5, '3f578e228ec28ccb4d31a47ee32421fa0a70ea5d72dcde45716e14eaaea673ea', 'admin', 'admin', 'admin', 1803888000, NULL, NULL, 'token', NULL, NULL, NULL);
INSERT INTO tokens VALUES ('239b72a0-6956-4bb4-b071-d54b8f2245fc', 7, '447891e3632252c7f0c71d6679094bf082fc5209c9f3141d4cb34e0f064315b4', 'admin', 'admin', 'admin', 1803888000, NULL, NULL, 'token', NULL, NULL, NULL);
INSERT INTO tokens VALUES ('787e753b-ca17-46eb-97cf-fd67e17992e5', 8, 'ad0b4961deb365b09b4cc1ee01afc308665b6d29e739baa7bd981869ff0ee2c5', 'admin', 'hub', 'admin', 1803888000, NULL, NULL, 'token', NULL, NULL, NULL);
INSERT INTO users VALUES ('user-1', NULL, NULL, NULL, '[]', NULL, false, NULL, NULL);
INSERT INTO users VALUES ('admin', NULL, NULL, NULL, '[]', NULL, false, NULL, NULL);
INSERT INTO users VALUES ('hub', NULL, NULL, NULL, '[]', NULL, false, NULL, NULL);
SELECT pg_catalog.setval('freed_windows_id_seq', 1, true);
SELECT pg_catalog.setval('history_id_seq', 3, true);
SELECT pg_catalog.setval('leases_id_seq', 2, true);
SELECT pg_catalog.setval('maintenance_id_seq', 1, false);
SELECT pg_catalog.setval('moves_id_seq', 1, false);
SELECT pg_catalog.setval('notifications_id_seq', 1, false);
SELECT pg_catalog.setval('output_chunks_id_seq', 1, false);
SELECT pg_catalog.setval('past_hosts_id_seq', 1, false);
SELECT pg_catalog.setval('release_holds_id_seq', 1, true);
SELECT pg_catalog.setval('reservations_id_seq', 2, true);
SELECT pg_catalog.setval('unmet_wishes_id_seq', 1, false);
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
