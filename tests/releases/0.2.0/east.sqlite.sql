PRAGMA journal_mode=WAL;
BEGIN TRANSACTION;
CREATE TABLE activity_meters (
	lease_id INTEGER NOT NULL, 
	host_id INTEGER NOT NULL, 
	reported_at INTEGER NOT NULL, 
	busy_at INTEGER NOT NULL, 
	runs JSON NOT NULL, 
	levels JSON NOT NULL, gauges JSON, 
	CONSTRAINT pk_activity_meters PRIMARY KEY (lease_id, host_id), 
	CONSTRAINT fk_activity_meters_lease_id FOREIGN KEY(lease_id) REFERENCES leases (id), 
	CONSTRAINT fk_activity_meters_host_id FOREIGN KEY(host_id) REFERENCES hosts (id)
);
CREATE TABLE activity_samples (
	lease_id INTEGER NOT NULL, 
	resource TEXT NOT NULL, 
	tier INTEGER NOT NULL, 
	period INTEGER NOT NULL, 
	user_id TEXT NOT NULL, 
	since INTEGER NOT NULL, 
	until INTEGER NOT NULL, 
	used INTEGER NOT NULL, 
	measured INTEGER NOT NULL, 
	memory_used INTEGER NOT NULL, 
	memory_measured INTEGER NOT NULL, 
	CONSTRAINT pk_activity_samples PRIMARY KEY (lease_id, resource, tier, period, user_id), 
	CONSTRAINT fk_activity_samples_lease_id FOREIGN KEY(lease_id) REFERENCES leases (id)
);
CREATE TABLE agents (
	id TEXT NOT NULL, 
	host_id INTEGER NOT NULL, 
	digest TEXT NOT NULL, 
	report TEXT NOT NULL, 
	report_digest TEXT NOT NULL, 
	seen_at INTEGER NOT NULL, 
	CONSTRAINT pk_agents PRIMARY KEY (id), 
	CONSTRAINT fk_agents_host_id FOREIGN KEY(host_id) REFERENCES hosts (id), 
	CONSTRAINT uq_agents_host_id UNIQUE (host_id), 
	CONSTRAINT uq_agents_digest UNIQUE (digest)
);
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0007');
CREATE TABLE allocations (
	id INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	reservation_id INTEGER, 
	host_id INTEGER NOT NULL, 
	whole BOOLEAN NOT NULL, 
	pinned BOOLEAN NOT NULL, 
	slots INTEGER NOT NULL, 
	size JSON NOT NULL, 
	host_size JSON, 
	start_at INTEGER NOT NULL, 
	end_at INTEGER NOT NULL, 
	held_until INTEGER NOT NULL, 
	revision INTEGER NOT NULL, prices JSON, preemptible BOOLEAN DEFAULT 0 NOT NULL, 
	CONSTRAINT pk_allocations PRIMARY KEY (id), 
	CONSTRAINT fk_allocations_host_id FOREIGN KEY(host_id) REFERENCES hosts (id), 
	CONSTRAINT fk_allocations_reservation_id FOREIGN KEY(reservation_id) REFERENCES reservations (id)
);
INSERT INTO "allocations" VALUES(1,'slot',1,1,1,0,1,'{}','{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}',1803888000,1803913200,1803913200,3,NULL,0);
INSERT INTO "allocations" VALUES(2,'slot',2,2,0,0,1,'{"vcpus": 1}',NULL,1803888030,1803909630,1803909630,9,NULL,0);
CREATE TABLE bindings (
	reservation_id INTEGER NOT NULL, 
	host_id INTEGER NOT NULL, 
	slots INTEGER NOT NULL, 
	devices JSON NOT NULL, 
	state TEXT NOT NULL, 
	confirmed BOOLEAN NOT NULL, 
	attempts INTEGER NOT NULL, 
	failing_since INTEGER, 
	retry_at INTEGER NOT NULL, 
	error TEXT, in_doubt BOOLEAN DEFAULT 0 NOT NULL, lacking JSON, agent_order TEXT, agent_error TEXT, agent_asked_at INTEGER, told_end_at INTEGER, taken JSON, given_back JSON, 
	CONSTRAINT pk_bindings PRIMARY KEY (reservation_id, host_id), 
	CONSTRAINT fk_bindings_host_id FOREIGN KEY(host_id) REFERENCES hosts (id), 
	CONSTRAINT fk_bindings_reservation_id FOREIGN KEY(reservation_id) REFERENCES reservations (id)
);
INSERT INTO "bindings" VALUES(1,1,1,'{}','bound',1,0,NULL,0,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "bindings" VALUES(2,2,1,'{}','bound',1,0,NULL,0,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE enrollments (
	id TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	hosts INTEGER NOT NULL, 
	created_at INTEGER NOT NULL, 
	expires_at INTEGER NOT NULL, 
	CONSTRAINT pk_enrollments PRIMARY KEY (id), 
	CONSTRAINT uq_enrollments_digest UNIQUE (digest)
);
CREATE TABLE freed_windows (
	id INTEGER NOT NULL, 
	host_id INTEGER NOT NULL, 
	start_at INTEGER NOT NULL, 
	until INTEGER NOT NULL, 
	revision INTEGER NOT NULL, 
	CONSTRAINT pk_freed_windows PRIMARY KEY (id)
);
CREATE TABLE history (
	id INTEGER NOT NULL, 
	lease_id INTEGER NOT NULL, 
	at INTEGER NOT NULL, 
	event TEXT NOT NULL, 
	project_id TEXT, 
	user_id TEXT, 
	details JSON NOT NULL, 
	CONSTRAINT pk_history PRIMARY KEY (id), 
	CONSTRAINT fk_history_lease_id FOREIGN KEY(lease_id) REFERENCES leases (id)
);
INSERT INTO "history" VALUES(1,1,1803888000,'imported',NULL,NULL,'{}');
INSERT INTO "history" VALUES(2,2,1803888000,'created','vision-lab','user-1','{}');
INSERT INTO "history" VALUES(3,2,1803889860,'started',NULL,NULL,'{}');
CREATE TABLE hosts (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	size JSON NOT NULL, 
	ratios JSON NOT NULL, 
	capacity JSON NOT NULL, 
	addresses JSON NOT NULL, 
	details JSON NOT NULL, 
	properties JSON NOT NULL, 
	cloud_keys JSON NOT NULL, 
	enabled BOOLEAN NOT NULL, 
	cordoned BOOLEAN NOT NULL, 
	failures JSON NOT NULL, 
	bad_polls INTEGER NOT NULL, 
	revision INTEGER NOT NULL, 
	created_at INTEGER NOT NULL, 
	updated_at INTEGER NOT NULL, 
	deleted_at INTEGER, overbooked JSON DEFAULT '{}' NOT NULL, devices JSON DEFAULT '{}' NOT NULL, device_faults JSON DEFAULT '{}' NOT NULL, agent_mode TEXT, owners JSON DEFAULT '[]' NOT NULL, 
	CONSTRAINT pk_hosts PRIMARY KEY (id)
);
INSERT INTO "hosts" VALUES(1,'h1','{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}','{}','{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}','{}','{"service_name": "compute-1", "hypervisor_type": "QEMU", "hypervisor_version": 8002, "cpu_info": "{''arch'': ''x86_64''}", "availability_zone": "az1"}','{"rack": "r9"}','[]',1,0,'{}',0,2,1700000000,1803888000,NULL,'{}','{}','{}',NULL,'[]');
INSERT INTO "hosts" VALUES(2,'east-1','{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100, "fpga": 2}','{}','{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100, "fpga": 2}','{}','{}','{"rack": "e1"}','["rack"]',1,0,'{}',0,6,1803888000,1803888000,NULL,'{}','{}','{}',NULL,'[]');
CREATE TABLE import_records (
	kind TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	host_id INTEGER, 
	digests JSON NOT NULL, 
	CONSTRAINT pk_import_records PRIMARY KEY (kind, "key"), 
	CONSTRAINT fk_import_records_host_id FOREIGN KEY(host_id) REFERENCES hosts (id)
);
INSERT INTO "import_records" VALUES('property','rack',NULL,'{"privacy": "8a32619ca5c5976b"}');
INSERT INTO "import_records" VALUES('host','h1',1,'{"size": "5cd4c96fc9693822", "properties": "db5cc6e5ab93c47c", "reservable flag": "2dec20237ee10e83"}');
INSERT INTO "import_records" VALUES('lease','b6584442-274e-443c-9817-8fa2922df138',NULL,'{"name": "474e75aabcce1685", "start_date": "645769748a6e3bf3", "end_date": "7e346bbf22c6b9c0", "before_end_date": "536fd5a56c585c00", "status": "f3662b903d7de931", "reservations": "0be128dc84a9931f", "hosts": "4f374c934a15f618"}');
CREATE TABLE lateness (
	event TEXT NOT NULL, 
	up_to INTEGER NOT NULL, 
	count INTEGER NOT NULL, 
	seconds INTEGER NOT NULL, 
	CONSTRAINT pk_lateness PRIMARY KEY (event, up_to)
);
INSERT INTO "lateness" VALUES('start_lease',3600,1,1830);
CREATE TABLE leases (
	id INTEGER NOT NULL, 
	uuid TEXT NOT NULL, 
	name TEXT NOT NULL, 
	project_id TEXT NOT NULL, 
	user_id TEXT NOT NULL, 
	series_id TEXT, 
	start_at INTEGER NOT NULL, 
	end_at INTEGER NOT NULL, 
	before_end_lead INTEGER NOT NULL, 
	before_end_round INTEGER NOT NULL, 
	status TEXT NOT NULL, 
	end_reason TEXT, 
	status_message TEXT, 
	start_event TEXT NOT NULL, 
	before_end_event TEXT NOT NULL, 
	generation INTEGER NOT NULL, 
	next_run_at INTEGER, 
	claim TEXT, 
	claimed_until INTEGER NOT NULL, 
	waiting BOOLEAN NOT NULL, 
	retrying BOOLEAN NOT NULL, 
	blames INTEGER NOT NULL, 
	idempotency_key TEXT, 
	request_digest TEXT, 
	zone_id TEXT, 
	zone_key TEXT, 
	zone_copy JSON, 
	created_at INTEGER NOT NULL, 
	updated_at INTEGER NOT NULL, 
	deleted_at INTEGER, release_held BOOLEAN DEFAULT 0 NOT NULL, cloud_end_at INTEGER, note TEXT, users JSON, past_owners JSON, access_round INTEGER DEFAULT '0' NOT NULL, idle_seconds INTEGER, idle_grace_seconds INTEGER, idle_counts_from INTEGER, idle_ends_at INTEGER, command JSON, command_agent_id TEXT, command_problem TEXT, command_host_id INTEGER, exit_status INTEGER, output_bytes INTEGER DEFAULT '0' NOT NULL, ended_because TEXT, sooner BOOLEAN DEFAULT 0 NOT NULL, by_admin BOOLEAN DEFAULT 0 NOT NULL, not_before INTEGER, uncut_end_at INTEGER, promised_start_at INTEGER, notice_minutes INTEGER DEFAULT '0' NOT NULL, queued_revision INTEGER DEFAULT '0' NOT NULL, 
	CONSTRAINT pk_leases PRIMARY KEY (id), 
	CONSTRAINT fk_leases_series_id FOREIGN KEY(series_id) REFERENCES series (id), 
	CONSTRAINT fk_leases_zone_id FOREIGN KEY(zone_id) REFERENCES zones (id), 
	CONSTRAINT uq_leases_uuid UNIQUE (uuid)
);
INSERT INTO "leases" VALUES(1,'b6584442-274e-443c-9817-8fa2922df138','imported','vision-lab','user-1',NULL,1803884400,1803913200,0,1,'ACTIVE',NULL,NULL,'DONE','DONE',3,1803913200,NULL,0,0,0,0,NULL,NULL,NULL,NULL,NULL,1700000003,1803888000,NULL,0,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0,0,NULL,NULL,NULL,0,0);
INSERT INTO "leases" VALUES(2,'f27a994d-5ecf-4aa7-accf-2bf577fb8fb2','abroad','vision-lab','user-1',NULL,1803888030,1803909630,3600,1,'ACTIVE',NULL,NULL,'DONE','UNDONE',2,1803906030,NULL,0,0,0,0,'319496b627e2.3365093ae54fd35e.c1f0c5cb13399d4a2ed3ec12bb04aa4e','1ff7d79846786bb727f432cbeac2216d',NULL,NULL,NULL,1803888000,1803889860,NULL,0,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0,0,NULL,NULL,NULL,0,9);
CREATE TABLE ledger (
	id INTEGER NOT NULL, 
	revision INTEGER NOT NULL, 
	fleet_revision INTEGER NOT NULL, 
	written_at INTEGER NOT NULL, 
	queue_due_at INTEGER, 
	next_poll_at INTEGER NOT NULL, 
	next_repair_at INTEGER, 
	offer_key TEXT NOT NULL, origin TEXT, clock_offsets TEXT, step_size INTEGER, step_since INTEGER, queue_seen_at INTEGER DEFAULT '0' NOT NULL, freed_revision INTEGER DEFAULT '0' NOT NULL, 
	CONSTRAINT pk_ledger PRIMARY KEY (id)
);
INSERT INTO "ledger" VALUES(1,38,6,1803897000,NULL,1803897060,1803897120,'lvM5h_ePCg3Jr5NolgLAshuwXcgAry4A-HpV6RZCHF8=',NULL,'{"sandbox": 120}',NULL,NULL,1803888000,6);
CREATE TABLE logins (
	code_digest TEXT NOT NULL, 
	revision INTEGER NOT NULL, 
	state TEXT NOT NULL, 
	user_id TEXT NOT NULL, 
	expires_at INTEGER NOT NULL, 
	request TEXT, 
	project_id TEXT, 
	role TEXT, 
	parent_id TEXT, 
	CONSTRAINT pk_logins PRIMARY KEY (code_digest)
);
CREATE TABLE maintenance (
	id INTEGER NOT NULL, 
	uuid TEXT NOT NULL, 
	host_ids JSON NOT NULL, 
	start_at INTEGER NOT NULL, 
	end_at INTEGER NOT NULL, 
	reason TEXT NOT NULL, 
	forced BOOLEAN NOT NULL, 
	created_at INTEGER NOT NULL, 
	deleted_at INTEGER, idempotency_key TEXT, request_digest TEXT, project_id TEXT, affected JSON, 
	CONSTRAINT pk_maintenance PRIMARY KEY (id), 
	CONSTRAINT uq_maintenance_uuid UNIQUE (uuid)
);
CREATE TABLE memberships (
	user_id TEXT NOT NULL, 
	project_id TEXT NOT NULL, 
	role TEXT, 
	provided_role TEXT, 
	provided_until INTEGER, 
	CONSTRAINT pk_memberships PRIMARY KEY (user_id, project_id), 
	CONSTRAINT fk_memberships_user_id FOREIGN KEY(user_id) REFERENCES users (id), 
	CONSTRAINT fk_memberships_project_id FOREIGN KEY(project_id) REFERENCES projects (id)
);
INSERT INTO "memberships" VALUES('user-1','vision-lab','member',NULL,NULL);
INSERT INTO "memberships" VALUES('admin','admin','admin',NULL,NULL);
INSERT INTO "memberships" VALUES('hub','admin','admin',NULL,NULL);
CREATE TABLE moves (
	id INTEGER NOT NULL, 
	uuid TEXT NOT NULL, 
	reservation_id INTEGER NOT NULL, 
	from_host_id INTEGER NOT NULL, 
	to_host_id INTEGER NOT NULL, 
	slots INTEGER NOT NULL, 
	status TEXT NOT NULL, 
	end_reason TEXT, 
	created_at INTEGER NOT NULL, 
	updated_at INTEGER NOT NULL, 
	CONSTRAINT pk_moves PRIMARY KEY (id), 
	CONSTRAINT fk_moves_from_host_id FOREIGN KEY(from_host_id) REFERENCES hosts (id), 
	CONSTRAINT fk_moves_reservation_id FOREIGN KEY(reservation_id) REFERENCES reservations (id), 
	CONSTRAINT fk_moves_to_host_id FOREIGN KEY(to_host_id) REFERENCES hosts (id), 
	CONSTRAINT uq_moves_uuid UNIQUE (uuid)
);
CREATE TABLE notifications (
	id INTEGER NOT NULL, 
	uuid TEXT NOT NULL, 
	receiver_id TEXT NOT NULL, 
	created_at INTEGER NOT NULL, 
	refusals INTEGER NOT NULL, 
	retry_at INTEGER NOT NULL, 
	body TEXT NOT NULL, 
	CONSTRAINT pk_notifications PRIMARY KEY (id)
);
CREATE TABLE output_chunks (
	id INTEGER NOT NULL, 
	lease_id INTEGER NOT NULL, 
	start INTEGER NOT NULL, 
	data BLOB NOT NULL, 
	CONSTRAINT pk_output_chunks PRIMARY KEY (id), 
	CONSTRAINT fk_output_chunks_lease_id FOREIGN KEY(lease_id) REFERENCES leases (id)
);
CREATE TABLE past_hosts (
	id INTEGER NOT NULL, 
	host_id INTEGER NOT NULL, 
	until INTEGER NOT NULL, 
	facts JSON NOT NULL, 
	CONSTRAINT pk_past_hosts PRIMARY KEY (id), 
	CONSTRAINT fk_past_hosts_host_id FOREIGN KEY(host_id) REFERENCES hosts (id)
);
CREATE TABLE preparations (
	reservation_id INTEGER NOT NULL, 
	shape TEXT, 
	has_drifted BOOLEAN NOT NULL, 
	attempts INTEGER NOT NULL, 
	failing_since INTEGER, 
	retry_at INTEGER NOT NULL, 
	error TEXT, end_at INTEGER, 
	CONSTRAINT pk_preparations PRIMARY KEY (reservation_id), 
	CONSTRAINT fk_preparations_reservation_id FOREIGN KEY(reservation_id) REFERENCES reservations (id)
);
INSERT INTO "preparations" VALUES(1,'48b2d3295150018c7852cc9bc4cb3671',0,0,NULL,0,NULL,1803913200);
INSERT INTO "preparations" VALUES(2,'40d94552eeee3f85869c1fc7ab28fdf8',0,0,NULL,0,NULL,1803909630);
CREATE TABLE private_properties (
	name TEXT NOT NULL, 
	CONSTRAINT pk_private_properties PRIMARY KEY (name)
);
CREATE TABLE projects (
	id TEXT NOT NULL, 
	CONSTRAINT pk_projects PRIMARY KEY (id)
);
INSERT INTO "projects" VALUES('vision-lab');
INSERT INTO "projects" VALUES('admin');
CREATE TABLE queue (
	reservation_id INTEGER NOT NULL, 
	is_due BOOLEAN NOT NULL, 
	rank INTEGER NOT NULL, 
	lease_start INTEGER NOT NULL, 
	start_at INTEGER NOT NULL, 
	until INTEGER NOT NULL, 
	load JSON NOT NULL, 
	keys JSON NOT NULL, 
	owed JSON, 
	searched_revision INTEGER NOT NULL, 
	search_at INTEGER NOT NULL, is_over_quota BOOLEAN DEFAULT 0 NOT NULL, kind TEXT DEFAULT '' NOT NULL, slot_count INTEGER DEFAULT '1' NOT NULL, tried_revision INTEGER DEFAULT '0' NOT NULL, 
	CONSTRAINT pk_queue PRIMARY KEY (reservation_id), 
	CONSTRAINT fk_queue_reservation_id FOREIGN KEY(reservation_id) REFERENCES reservations (id)
);
CREATE TABLE quotas (
	project_id TEXT NOT NULL, 
	limits JSON NOT NULL, 
	CONSTRAINT pk_quotas PRIMARY KEY (project_id)
);
CREATE TABLE rates (
	id INTEGER NOT NULL, 
	document JSON NOT NULL, 
	CONSTRAINT pk_rates PRIMARY KEY (id)
);
CREATE TABLE receivers (
	id TEXT NOT NULL, 
	target TEXT NOT NULL, 
	claim TEXT, 
	claimed_until INTEGER NOT NULL, 
	tried_at INTEGER NOT NULL, 
	delivered_at INTEGER, 
	failures INTEGER NOT NULL, 
	retry_at INTEGER NOT NULL, 
	error TEXT, 
	error_at INTEGER, 
	CONSTRAINT pk_receivers PRIMARY KEY (id)
);
CREATE TABLE release_holds (
	id INTEGER NOT NULL, 
	cause TEXT NOT NULL, 
	created_at INTEGER NOT NULL, 
	ends_after INTEGER, 
	ends_until INTEGER, 
	CONSTRAINT pk_release_holds PRIMARY KEY (id)
);
INSERT INTO "release_holds" VALUES(1,'clock',1803896820,1803896700,1803896820);
CREATE TABLE reservations (
	id INTEGER NOT NULL, 
	uuid TEXT NOT NULL, 
	lease_id INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	spec TEXT NOT NULL, 
	stranded_by TEXT, 
	relabelled BOOLEAN NOT NULL, 
	tagged BOOLEAN NOT NULL, 
	missing_resources BOOLEAN NOT NULL, 
	resources_changed BOOLEAN NOT NULL, 
	aggregate_id INTEGER, 
	server_group_id TEXT, 
	warned_round INTEGER NOT NULL, 
	attempts INTEGER NOT NULL, 
	failing_since INTEGER, 
	retry_at INTEGER NOT NULL, 
	error TEXT, count_work_at INTEGER, reached_at INTEGER, had INTEGER DEFAULT '0' NOT NULL, home JSON, returned JSON, bound_round INTEGER DEFAULT '0' NOT NULL, resized_at INTEGER, 
	CONSTRAINT pk_reservations PRIMARY KEY (id), 
	CONSTRAINT fk_reservations_lease_id FOREIGN KEY(lease_id) REFERENCES leases (id), 
	CONSTRAINT uq_reservations_uuid UNIQUE (uuid)
);
INSERT INTO "reservations" VALUES(1,'646550be-f7be-439a-a741-634ffcb3ad05',1,0,'{"resource_type": "physical:host"}',NULL,0,0,0,0,700,NULL,1,0,NULL,0,NULL,NULL,NULL,0,NULL,NULL,0,NULL);
INSERT INTO "reservations" VALUES(2,'66dfec9d-e842-470a-83a5-384c19e13743',2,0,'{"resource_type": "virtual:instance", "size": {"vcpus": 1}}',NULL,0,0,0,0,701,NULL,0,0,NULL,0,NULL,NULL,NULL,0,NULL,NULL,0,NULL);
CREATE TABLE schedulers (
	id TEXT NOT NULL, 
	settings JSON NOT NULL, 
	revision INTEGER NOT NULL, 
	seen_at INTEGER NOT NULL, 
	worked_at INTEGER, 
	has_stopped BOOLEAN NOT NULL, 
	CONSTRAINT pk_schedulers PRIMARY KEY (id)
);
CREATE TABLE series (
	id TEXT NOT NULL, 
	revision INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	project_id TEXT NOT NULL, 
	user_id TEXT NOT NULL, 
	rrule TEXT NOT NULL, 
	timezone TEXT NOT NULL, 
	on_conflict TEXT NOT NULL, 
	skipped JSON NOT NULL, 
	idempotency_key TEXT, 
	request_digest TEXT, 
	created_at INTEGER NOT NULL, 
	deleted_at INTEGER, note TEXT, users JSON, 
	CONSTRAINT pk_series PRIMARY KEY (id), 
	CONSTRAINT uq_series_revision UNIQUE (revision)
);
CREATE TABLE tokens (
	id TEXT NOT NULL, 
	revision INTEGER NOT NULL, 
	digest TEXT NOT NULL, 
	project_id TEXT NOT NULL, 
	user_id TEXT NOT NULL, 
	role TEXT NOT NULL, 
	created_at INTEGER NOT NULL, 
	expires_at INTEGER, 
	email TEXT, kind TEXT DEFAULT 'token' NOT NULL, parent_id TEXT, key_digest TEXT, keystone_token TEXT, 
	CONSTRAINT pk_tokens PRIMARY KEY (id), 
	CONSTRAINT uq_tokens_digest UNIQUE (digest)
);
INSERT INTO "tokens" VALUES('6e49c1ce-1ff8-459b-b1f8-dbaa065586a1',5,'3f578e228ec28ccb4d31a47ee32421fa0a70ea5d72dcde45716e14eaaea673ea','admin','admin','admin',1803888000,NULL,NULL,'token',NULL,NULL,NULL);
INSERT INTO "tokens" VALUES('239b72a0-6956-4bb4-b071-d54b8f2245fc',7,'447891e3632252c7f0c71d6679094bf082fc5209c9f3141d4cb34e0f064315b4','admin','admin','admin',1803888000,NULL,NULL,'token',NULL,NULL,NULL);
INSERT INTO "tokens" VALUES('787e753b-ca17-46eb-97cf-fd67e17992e5',8,'ad0b4961deb365b09b4cc1ee01afc308665b6d29e739baa7bd981869ff0ee2c5','admin','hub','admin',1803888000,NULL,NULL,'token',NULL,NULL,NULL);
CREATE TABLE unmet_wishes (
	id INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	project_id TEXT NOT NULL, 
	limiting TEXT NOT NULL, 
	start_at INTEGER NOT NULL, 
	end_at INTEGER NOT NULL, 
	revision INTEGER NOT NULL, 
	offered_at INTEGER NOT NULL, 
	gpu_model TEXT, 
	seconds JSON NOT NULL, 
	CONSTRAINT pk_unmet_wishes PRIMARY KEY (id)
);
CREATE TABLE users (
	id TEXT NOT NULL, 
	name TEXT, 
	email TEXT, 
	timezone TEXT, 
	ssh_keys JSON NOT NULL, 
	unix_name TEXT, 
	disabled BOOLEAN NOT NULL, 
	issuer TEXT, 
	subject TEXT, 
	CONSTRAINT pk_users PRIMARY KEY (id), 
	CONSTRAINT uq_users_unix_name UNIQUE (unix_name)
);
INSERT INTO "users" VALUES('user-1',NULL,NULL,NULL,'[]',NULL,0,NULL,NULL);
INSERT INTO "users" VALUES('admin',NULL,NULL,NULL,'[]',NULL,0,NULL,NULL);
INSERT INTO "users" VALUES('hub',NULL,NULL,NULL,'[]',NULL,0,NULL,NULL);
CREATE TABLE zone_bookings (
	zone_key TEXT NOT NULL, 
	zone_id TEXT NOT NULL, 
	project_id TEXT NOT NULL, 
	user_id TEXT NOT NULL, 
	idempotency_key TEXT, 
	request_digest TEXT NOT NULL, 
	calling_until INTEGER NOT NULL, 
	unsettled BOOLEAN NOT NULL, 
	expires_at INTEGER NOT NULL, 
	lease_id INTEGER, 
	CONSTRAINT pk_zone_bookings PRIMARY KEY (zone_key), 
	CONSTRAINT fk_zone_bookings_lease_id FOREIGN KEY(lease_id) REFERENCES leases (id), 
	CONSTRAINT fk_zone_bookings_zone_id FOREIGN KEY(zone_id) REFERENCES zones (id)
);
CREATE TABLE zones (
	id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	url TEXT NOT NULL, 
	sealed_token TEXT NOT NULL, 
	weight INTEGER NOT NULL, 
	site TEXT, 
	created_at INTEGER NOT NULL, 
	updated_at INTEGER NOT NULL, 
	deleted_at INTEGER, 
	CONSTRAINT pk_zones PRIMARY KEY (id)
);
CREATE UNIQUE INDEX ix_hosts_name ON hosts (name) WHERE deleted_at IS NULL;
CREATE INDEX ix_hosts_revision ON hosts (revision);
CREATE INDEX ix_maintenance_end_at ON maintenance (end_at);
CREATE INDEX ix_notifications_receiver_id ON notifications (receiver_id, id);
CREATE UNIQUE INDEX ix_series_idempotency_key ON series (idempotency_key, project_id) WHERE idempotency_key IS NOT NULL;
CREATE INDEX ix_series_project_id ON series (project_id);
CREATE UNIQUE INDEX ix_zones_name ON zones (name) WHERE deleted_at IS NULL;
CREATE UNIQUE INDEX ix_leases_idempotency_key ON leases (idempotency_key, project_id) WHERE idempotency_key IS NOT NULL;
CREATE INDEX ix_leases_next_run_at ON leases (next_run_at) WHERE next_run_at IS NOT NULL;
CREATE INDEX ix_leases_project_id ON leases (project_id);
CREATE INDEX ix_leases_series_id ON leases (series_id) WHERE series_id IS NOT NULL;
CREATE INDEX ix_leases_zone_id ON leases (zone_id, status) WHERE zone_id IS NOT NULL;
CREATE INDEX ix_history_lease_id ON history (lease_id);
CREATE INDEX ix_reservations_lease_id ON reservations (lease_id);
CREATE INDEX ix_reservations_tagged ON reservations (tagged);
CREATE INDEX ix_allocations_held_until ON allocations (held_until);
CREATE INDEX ix_allocations_host_id ON allocations (host_id, held_until);
CREATE INDEX ix_allocations_reservation_id ON allocations (reservation_id);
CREATE INDEX ix_allocations_revision ON allocations (revision);
CREATE INDEX ix_bindings_host_id ON bindings (host_id);
CREATE INDEX ix_moves_reservation_id ON moves (reservation_id);
CREATE INDEX ix_moves_status ON moves (status);
CREATE INDEX ix_queue_until ON queue (until);
CREATE UNIQUE INDEX ix_maintenance_idempotency_key ON maintenance (idempotency_key, project_id) WHERE idempotency_key IS NOT NULL;
CREATE INDEX ix_past_hosts_until ON past_hosts (until);
CREATE UNIQUE INDEX ix_users_subject ON users (issuer, subject);
CREATE INDEX ix_memberships_project_id ON memberships (project_id);
CREATE INDEX ix_tokens_user_id ON tokens (user_id);
CREATE INDEX ix_tokens_parent_id ON tokens (parent_id) WHERE parent_id IS NOT NULL;
CREATE INDEX ix_activity_samples_tier ON activity_samples (tier, until);
CREATE INDEX ix_leases_idle_ends_at ON leases (idle_ends_at) WHERE idle_ends_at IS NOT NULL;
CREATE INDEX ix_output_chunks_lease_id ON output_chunks (lease_id);
CREATE INDEX ix_leases_waiting ON leases (project_id) WHERE status = 'WAITING' AND deleted_at IS NULL;
CREATE INDEX ix_unmet_wishes_kind ON unmet_wishes (kind, end_at);
CREATE INDEX ix_unmet_wishes_project_id ON unmet_wishes (project_id, id);
CREATE INDEX ix_queue_due ON queue (rank, lease_start) WHERE is_due = 1;
CREATE INDEX ix_queue_lacking ON queue (start_at) WHERE rank < 3;
CREATE INDEX ix_queue_over_quota ON queue (reservation_id) WHERE is_over_quota = 1;
COMMIT;
