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
INSERT INTO "activity_meters" VALUES(2,9,1803897000,1803897000,'{"gpu 0": [[1803896940, 1803897000, 1803897000]]}','{"gpu": [1000, 1]}','{"gpu 0": [1803897000, 1803897000, 0]}');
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
INSERT INTO "activity_samples" VALUES(1,'gpu',1,1803888000,'user-1',1803888000,1803888030,15000,30,0,0);
INSERT INTO "activity_samples" VALUES(2,'gpu',0,1803896940,'user-1',1803896940,1803897000,60000,60,0,0);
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
INSERT INTO "agents" VALUES('ab90c307-ee77-44b5-a865-bd32811d766d',10,'5b2c5e3cb32cf6a05a9b98c1bb0793534611ed560897055b10286174c71a8975','{"version": "0.1.0", "vcpus": 32, "memory_mb": 131072, "disk_gb": 1000, "observes": false, "enforcing": true, "problems": [], "addresses": {"eth0": "192.0.2.5"}, "ssh_port": 22, "ssh_host_keys": [], "gpus": [{"uuid": "GPU-lab-1-0", "model": "H100", "memory_mb": 81559, "fault": null, "occupied": null}, {"uuid": "GPU-lab-1-1", "model": "H100", "memory_mb": 81559, "fault": null, "occupied": null}, {"uuid": "GPU-lab-1-2", "model": "H100", "memory_mb": 81559, "fault": null, "occupied": null}, {"uuid": "GPU-lab-1-3", "model": "H100", "memory_mb": 81559, "fault": null, "occupied": null}]}','5683930121895061030',1803888030);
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
INSERT INTO "allocations" VALUES(1,'slot',1,10,0,0,1,'{"vcpus": 1, "gpu": 1}',NULL,1803888000,1803888030,1803888030,50,'[[0, 4000000]]',0);
INSERT INTO "allocations" VALUES(2,'slot',2,9,0,0,1,'{"vcpus": 1, "gpu": 1}',NULL,1803888030,1803924000,1803924000,63,NULL,0);
INSERT INTO "allocations" VALUES(3,'slot',3,1,1,0,1,'{}','{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}',1803888030,1803891600,1803891900,64,NULL,0);
INSERT INTO "allocations" VALUES(4,'slot',4,9,0,0,1,'{"vcpus": 1, "gpu": 2}',NULL,1803888030,1803901500,1803901500,144,NULL,0);
INSERT INTO "allocations" VALUES(5,'slot',5,2,1,0,1,'{}','{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}',1803888030,1803901500,1803901800,144,NULL,0);
INSERT INTO "allocations" VALUES(6,'slot',6,9,0,0,1,'{"vcpus": 1}',NULL,1803888030,1803895200,1803895200,104,NULL,0);
INSERT INTO "allocations" VALUES(7,'slot',7,3,1,0,1,'{}','{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}',1803888030,1803906000,1803906300,67,NULL,0);
INSERT INTO "allocations" VALUES(8,'slot',7,4,1,0,1,'{}','{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}',1803888030,1803895200,1803895500,105,NULL,0);
INSERT INTO "allocations" VALUES(9,'slot',8,5,0,1,2,'{"vcpus": 1}',NULL,1803888030,1803898800,1803898800,119,NULL,0);
INSERT INTO "allocations" VALUES(10,'slot',9,6,0,1,1,'{"vcpus": 1}',NULL,1803888030,1803909600,1803909600,120,NULL,0);
INSERT INTO "allocations" VALUES(11,'unused',10,9,0,0,1,'{"vcpus": 1}',NULL,1803888030,1803889860,1803889860,88,NULL,0);
INSERT INTO "allocations" VALUES(12,'slot',11,1,0,0,1,'{"vcpus": 1}',NULL,1803927600,1803931200,1803931200,71,NULL,0);
INSERT INTO "allocations" VALUES(13,'slot',11,2,0,0,1,'{"vcpus": 1}',NULL,1803927600,1803931200,1803931200,71,NULL,0);
INSERT INTO "allocations" VALUES(14,'slot',12,1,0,0,1,'{"vcpus": 1}',NULL,1803931200,1803934800,1803934800,72,NULL,0);
INSERT INTO "allocations" VALUES(15,'slot',13,1,0,0,1,'{"vcpus": 1}',NULL,1804017600,1804021200,1804021200,72,NULL,0);
INSERT INTO "allocations" VALUES(16,'slot',8,1,0,1,2,'{"vcpus": 1}',NULL,1803898800,1803916800,1803916800,119,NULL,0);
INSERT INTO "allocations" VALUES(17,'maintenance',NULL,5,1,1,1,'{}','{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}',1803898800,1803913200,1803913200,119,NULL,0);
INSERT INTO "allocations" VALUES(18,'move',9,9,0,1,1,'{"vcpus": 1}',NULL,1803895800,1803909600,1803909600,120,NULL,0);
INSERT INTO "allocations" VALUES(19,'slot',14,1,1,0,1,'{}','{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}',1803917400,1803923700,1803924000,131,NULL,1);
INSERT INTO "allocations" VALUES(20,'slot',15,1,1,0,1,'{}','{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}',1803924000,1803925800,1803926100,131,NULL,0);
INSERT INTO "allocations" VALUES(21,'slot',16,2,1,0,1,'{}','{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}',1803916800,1803918600,1803918900,134,NULL,0);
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
INSERT INTO "bindings" VALUES(2,9,1,'{"gpu": [0]}','bound',1,0,NULL,0,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "bindings" VALUES(4,9,1,'{"gpu": [1, 2]}','bound',1,0,NULL,0,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "bindings" VALUES(5,2,1,'{}','bound',1,0,NULL,0,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "bindings" VALUES(7,3,1,'{}','bound',1,0,NULL,0,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "bindings" VALUES(8,5,2,'{}','bound',1,0,NULL,0,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "bindings" VALUES(9,6,1,'{}','bound',1,0,NULL,0,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "bindings" VALUES(9,9,1,'{}','bound',1,0,NULL,0,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE enrollments (
	id TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	hosts INTEGER NOT NULL, 
	created_at INTEGER NOT NULL, 
	expires_at INTEGER NOT NULL, 
	CONSTRAINT pk_enrollments PRIMARY KEY (id), 
	CONSTRAINT uq_enrollments_digest UNIQUE (digest)
);
INSERT INTO "enrollments" VALUES('c5a5e676-e867-44e2-8ec9-f1ba6f366677','42463648524dd2248f0fbafdd81f643a3651c1a4f143402830ee4dfb5cfbd334',0,1803888000,1803891600);
INSERT INTO "enrollments" VALUES('a369ba80-6e4b-4c62-8f47-711a4c12e9cf','bc1f5371bebbd9f697591298848601d0698f42e01a80cb97a091d1ef892773ae',1,1803888000,1803974400);
CREATE TABLE freed_windows (
	id INTEGER NOT NULL, 
	host_id INTEGER NOT NULL, 
	start_at INTEGER NOT NULL, 
	until INTEGER NOT NULL, 
	revision INTEGER NOT NULL, 
	CONSTRAINT pk_freed_windows PRIMARY KEY (id)
);
INSERT INTO "freed_windows" VALUES(1,9,1803888030,1803904200,144);
INSERT INTO "freed_windows" VALUES(2,2,1803888030,1803904500,144);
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
INSERT INTO "history" VALUES(1,1,1803888000,'created','vision-lab','user-1','{}');
INSERT INTO "history" VALUES(2,1,1803888000,'started',NULL,NULL,'{}');
INSERT INTO "history" VALUES(3,1,1803888000,'ending',NULL,NULL,'{}');
INSERT INTO "history" VALUES(4,1,1803888030,'updated','vision-lab','user-1','{"changes": [{"field": "end_date", "old": "2027-03-01T09:00:00.000000", "new": "2027-03-01T08:00:30.000000"}], "removed": [{"id": "10", "name": "lab-1", "slots": 1, "reservation_id": "d0ceb51b-f6c3-4448-943d-aa1d3dbfad74"}]}');
INSERT INTO "history" VALUES(5,1,1803888030,'ended',NULL,NULL,'{}');
INSERT INTO "history" VALUES(6,2,1803888030,'created','vision-lab','user-1','{}');
INSERT INTO "history" VALUES(7,3,1803888030,'created','vision-lab','user-1','{}');
INSERT INTO "history" VALUES(8,4,1803888030,'created','vision-lab','user-1','{}');
INSERT INTO "history" VALUES(9,5,1803888030,'created','vision-lab','user-1','{}');
INSERT INTO "history" VALUES(10,6,1803888030,'created','vision-lab','user-1','{}');
INSERT INTO "history" VALUES(11,7,1803888030,'created','équipe','zoë','{}');
INSERT INTO "history" VALUES(12,8,1803888030,'created','vision-lab','user-1','{}');
INSERT INTO "history" VALUES(13,9,1803888030,'created','équipe','zoë','{}');
INSERT INTO "history" VALUES(14,10,1803888030,'created','vision-lab','user-1','{}');
INSERT INTO "history" VALUES(15,11,1803888030,'created','vision-lab','user-1','{}');
INSERT INTO "history" VALUES(16,12,1803888030,'created','vision-lab','user-1','{}');
INSERT INTO "history" VALUES(17,2,1803888030,'started',NULL,NULL,'{}');
INSERT INTO "history" VALUES(18,3,1803888030,'started',NULL,NULL,'{}');
INSERT INTO "history" VALUES(19,3,1803888030,'ending',NULL,NULL,'{}');
INSERT INTO "history" VALUES(20,4,1803888030,'started',NULL,NULL,'{}');
INSERT INTO "history" VALUES(21,5,1803888030,'started',NULL,NULL,'{}');
INSERT INTO "history" VALUES(22,6,1803888030,'started',NULL,NULL,'{}');
INSERT INTO "history" VALUES(23,7,1803888030,'started',NULL,NULL,'{}');
INSERT INTO "history" VALUES(24,8,1803888030,'started',NULL,NULL,'{}');
INSERT INTO "history" VALUES(25,9,1803889860,'error',NULL,NULL,'{"reason": "The lease could not be started: the cloud is away"}');
INSERT INTO "history" VALUES(26,3,1803891600,'ended',NULL,NULL,'{}');
INSERT INTO "history" VALUES(27,4,1803895200,'updated','vision-lab','user-1','{"changes": [{"field": "end_date", "old": "2027-03-01T12:00:00.000000", "new": "2027-03-01T12:30:00.000000"}]}');
INSERT INTO "history" VALUES(28,5,1803895200,'deleted','vision-lab','user-1','{}');
INSERT INTO "history" VALUES(29,6,1803895200,'degraded','admin','admin','{"removed": [{"id": "4", "name": "n4", "slots": 1, "reservation_id": "66d9a8c7-36bd-4628-b424-d1c5cbdc8434"}]}');
INSERT INTO "history" VALUES(30,7,1803895800,'drained','admin','admin','{"added": [{"id": "1", "name": "n1", "slots": 2, "reservation_id": "3b8c1c62-bc7d-4f98-9e8a-8a31cf5e885a"}], "removed": [{"id": "5", "name": "n5", "slots": 2, "reservation_id": "3b8c1c62-bc7d-4f98-9e8a-8a31cf5e885a"}], "effective_date": "2027-03-01T11:00:00.000000"}');
INSERT INTO "history" VALUES(31,8,1803895800,'move_opened','admin','admin','{"added": [{"id": "9", "name": "gpu-1", "slots": 1, "reservation_id": "62814069-57dc-4ee2-b32d-91c89f69030e"}]}');
INSERT INTO "history" VALUES(32,14,1803897000,'created','équipe','zoë','{}');
INSERT INTO "history" VALUES(33,14,1803897000,'preempted','vision-lab','user-1','{"changes": [{"field": "end_date", "old": "2027-03-01T18:55:00.000000", "new": "2027-03-01T17:55:00.000000"}], "reason": "It was booked until 2027-03-01 18:55:00 UTC, and was cut short for a guaranteed lease."}');
INSERT INTO "history" VALUES(34,15,1803897000,'created','vision-lab','user-1','{}');
INSERT INTO "history" VALUES(35,16,1803897000,'created','vision-lab','user-1','{}');
INSERT INTO "history" VALUES(36,17,1803897000,'created','équipe','zoë','{"reason": "It did not fit, and waits for room."}');
INSERT INTO "history" VALUES(37,16,1803897000,'sooner',NULL,NULL,'{"changes": [{"field": "start_date", "old": "2027-03-01T20:00:00.000000", "new": "2027-03-01T16:00:00.000000"}, {"field": "end_date", "old": "2027-03-01T20:30:00.000000", "new": "2027-03-01T16:30:00.000000"}]}');
INSERT INTO "history" VALUES(38,4,1803897000,'updated','vision-lab','user-1','{"changes": [{"field": "end_date", "old": "2027-03-01T12:30:00.000000", "new": "2027-03-01T11:45:00.000000"}]}');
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
INSERT INTO "hosts" VALUES(1,'n1','{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}','{}','{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}','{}','{}','{"ipmi": "192.0.2.1", "rack": "r1"}','[]',1,0,'{}',0,4,1803888000,1803888000,NULL,'{}','{}','{}',NULL,'[]');
INSERT INTO "hosts" VALUES(2,'n2','{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}','{}','{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}','{}','{}','{"ipmi": "192.0.2.2", "rack": "r0"}','[]',1,0,'{}',0,5,1803888000,1803888000,NULL,'{}','{}','{}',NULL,'[]');
INSERT INTO "hosts" VALUES(3,'n3','{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}','{}','{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}','{}','{}','{"ipmi": "192.0.2.3", "rack": "r1"}','[]',1,0,'{}',0,6,1803888000,1803888000,NULL,'{}','{}','{}',NULL,'[]');
INSERT INTO "hosts" VALUES(4,'n4','{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}','{}','{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}','{}','{}','{"ipmi": "192.0.2.4", "rack": "r0"}','[]',1,0,'{"operator": "failed by an operator"}',0,105,1803888000,1803895200,NULL,'{}','{}','{}',NULL,'[]');
INSERT INTO "hosts" VALUES(5,'n5','{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}','{}','{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}','{}','{}','{"ipmi": "192.0.2.5", "rack": "r1"}','[]',1,0,'{}',0,8,1803888000,1803888000,NULL,'{}','{}','{}',NULL,'[]');
INSERT INTO "hosts" VALUES(6,'n6','{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}','{}','{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}','{}','{}','{"ipmi": "192.0.2.6", "rack": "r0"}','[]',1,0,'{}',0,9,1803888000,1803888000,NULL,'{}','{}','{}',NULL,'[]');
INSERT INTO "hosts" VALUES(7,'n7','{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}','{}','{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}','{}','{}','{"ipmi": "192.0.2.7", "rack": "r1"}','[]',0,0,'{}',0,107,1803888000,1803895200,NULL,'{}','{}','{}',NULL,'[]');
INSERT INTO "hosts" VALUES(8,'gone','{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}','{}','{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}','{}','{}','{"ipmi": "192.0.2.8", "rack": "r0"}','[]',1,0,'{}',0,13,1803888000,1803888000,1803888000,'{}','{}','{}',NULL,'[]');
INSERT INTO "hosts" VALUES(9,'gpu-1','{"vcpus": 8, "memory_mb": 8192, "disk_gb": 100, "gpu": 4}','{"vcpus": 1.5}','{"vcpus": 12, "memory_mb": 8192, "disk_gb": 100, "gpu": 4}','{"oam": "192.0.2.20"}','{}','{"note": "it''s 100% \"new\" \\ \u65e5\u672c"}','[]',1,0,'{}',0,12,1803888000,1803888000,NULL,'{}','{}','{}',NULL,'[]');
INSERT INTO "hosts" VALUES(10,'lab-1','{"vcpus": 32, "memory_mb": 131072, "disk_gb": 1000, "gpu": 4}','{}','{"vcpus": 32, "memory_mb": 131072, "disk_gb": 1000, "gpu": 4}','{"eth0": "192.0.2.5"}','{}','{"gpu_model": "H100"}','[]',1,1,'{"health": "its agent is silent, or cannot enforce"}',5,99,1803888000,1803895200,NULL,'{}','{"gpu": [{"number": 0, "uuid": "GPU-lab-1-0", "model": "H100", "memory_mb": 81559}, {"number": 1, "uuid": "GPU-lab-1-1", "model": "H100", "memory_mb": 81559}, {"number": 2, "uuid": "GPU-lab-1-2", "model": "H100", "memory_mb": 81559}, {"number": 3, "uuid": "GPU-lab-1-3", "model": "H100", "memory_mb": 81559}]}','{}','enforces','["vision-lab"]');
CREATE TABLE import_records (
	kind TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	host_id INTEGER, 
	digests JSON NOT NULL, 
	CONSTRAINT pk_import_records PRIMARY KEY (kind, "key"), 
	CONSTRAINT fk_import_records_host_id FOREIGN KEY(host_id) REFERENCES hosts (id)
);
CREATE TABLE lateness (
	event TEXT NOT NULL, 
	up_to INTEGER NOT NULL, 
	count INTEGER NOT NULL, 
	seconds INTEGER NOT NULL, 
	CONSTRAINT pk_lateness PRIMARY KEY (event, up_to)
);
INSERT INTO "lateness" VALUES('start_lease',0,8,0);
INSERT INTO "lateness" VALUES('before_end_lease',0,2,0);
INSERT INTO "lateness" VALUES('end_lease',0,2,0);
INSERT INTO "lateness" VALUES('end_lease',900,1,600);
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
INSERT INTO "leases" VALUES(1,'582f1a6f-6d13-4524-9e6f-2cd702975266','job','vision-lab','user-1',NULL,1803888000,1803888030,3600,1,'TERMINATED',NULL,NULL,'DONE','DONE',5,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL,NULL,1803888000,1803888030,NULL,0,NULL,'a
b',NULL,NULL,0,NULL,NULL,NULL,NULL,'["train"]','ab90c307-ee77-44b5-a865-bd32811d766d',NULL,10,NULL,5,NULL,0,0,NULL,NULL,NULL,0,29);
INSERT INTO "leases" VALUES(2,'12938583-64bb-4a07-a75d-7d9d18f2d29c','measured','vision-lab','user-1',NULL,1803888030,1803924000,3600,1,'ACTIVE',NULL,NULL,'DONE','UNDONE',1,1803920400,NULL,0,0,0,0,NULL,NULL,NULL,NULL,NULL,1803888030,1803888030,NULL,0,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0,0,NULL,NULL,NULL,0,63);
INSERT INTO "leases" VALUES(3,'ee4c81bf-fdb7-49b7-89db-0ee8695d3a2c','ended','vision-lab','user-1',NULL,1803888030,1803891600,3600,1,'TERMINATED',NULL,NULL,'DONE','DONE',1,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL,NULL,1803888030,1803891600,NULL,0,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0,0,NULL,NULL,NULL,0,64);
INSERT INTO "leases" VALUES(4,'e38b932f-e4ca-40ee-8dbf-e79c46bf57b0','running','vision-lab','user-1',NULL,1803888030,1803901500,3600,2,'ACTIVE',NULL,NULL,'DONE','UNDONE',5,1803897000,NULL,0,0,0,0,'k1','5a60ba3c7c4719d77d75d0efb04a8de0',NULL,NULL,NULL,1803888030,1803897000,NULL,0,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0,0,NULL,NULL,NULL,0,144);
INSERT INTO "leases" VALUES(5,'880e9d2e-4a07-40ef-acd5-ff16a5e72976','deleted','vision-lab','user-1',NULL,1803888030,1803924000,3600,1,'TERMINATED',NULL,NULL,'DONE','DONE',3,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL,NULL,1803888030,1803895800,1803895200,0,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0,0,NULL,NULL,NULL,0,66);
INSERT INTO "leases" VALUES(6,'75bde06a-796d-490a-b1c7-bbc07294b55a','short','vision-lab','user-1',NULL,1803888030,1803906000,3600,1,'ACTIVE',NULL,NULL,'DONE','UNDONE',3,1803902400,NULL,0,0,0,0,NULL,NULL,NULL,NULL,NULL,1803888030,1803895200,NULL,0,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0,0,NULL,NULL,NULL,0,67);
INSERT INTO "leases" VALUES(7,'26d933be-4a0e-4d70-b677-ce5f04d7db6e','drained é','équipe','zoë',NULL,1803888030,1803916800,3600,1,'ACTIVE',NULL,NULL,'DONE','UNDONE',2,1803898800,NULL,0,0,0,0,NULL,NULL,NULL,NULL,NULL,1803888030,1803895800,NULL,0,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0,0,NULL,NULL,NULL,0,68);
INSERT INTO "leases" VALUES(8,'867ff297-39ca-4036-9324-9069e00ef1c5','moving','vision-lab','user-1',NULL,1803888030,1803909600,3600,1,'ACTIVE',NULL,NULL,'DONE','UNDONE',2,1803906000,NULL,0,0,0,0,NULL,NULL,NULL,NULL,NULL,1803888030,1803895800,NULL,0,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0,0,NULL,NULL,NULL,0,69);
INSERT INTO "leases" VALUES(9,'3ee6bc6a-5765-483c-8866-5cf6988b6952','unstartable','équipe','zoë',NULL,1803888030,1803920400,3600,1,'ERROR','The lease could not be started: the cloud is away',NULL,'ERROR','DONE',4,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL,NULL,1803888030,1803889860,NULL,0,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0,0,NULL,NULL,NULL,0,70);
INSERT INTO "leases" VALUES(10,'84db6aee-3235-4609-a803-a02412b07be5','pending','vision-lab','user-1',NULL,1803927600,1803931200,3600,1,'PENDING',NULL,NULL,'UNDONE','UNDONE',1,1803927600,NULL,0,0,0,0,NULL,NULL,NULL,NULL,NULL,1803888030,1803888030,NULL,0,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0,0,NULL,NULL,NULL,0,71);
INSERT INTO "leases" VALUES(11,'1ed69fd7-b272-4306-a136-270d3347051e','nightly','vision-lab','user-1','73ae8789-5e01-4500-939d-14f8d30b1120',1803931200,1803934800,3600,1,'PENDING',NULL,NULL,'UNDONE','UNDONE',1,1803931200,NULL,0,0,0,0,NULL,NULL,NULL,NULL,NULL,1803888030,1803888030,NULL,0,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0,0,NULL,NULL,NULL,0,0);
INSERT INTO "leases" VALUES(12,'350d31e6-ab1f-40d2-a690-bd84da34d3d0','nightly','vision-lab','user-1','73ae8789-5e01-4500-939d-14f8d30b1120',1804017600,1804021200,3600,1,'PENDING',NULL,NULL,'UNDONE','UNDONE',1,1804017600,NULL,0,0,0,0,NULL,NULL,NULL,NULL,NULL,1803888030,1803888030,NULL,0,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0,0,NULL,NULL,NULL,0,0);
INSERT INTO "leases" VALUES(13,'f27a994d-5ecf-4aa7-accf-2bf577fb8fb2','abroad','vision-lab','user-1',NULL,1803888030,1803909630,0,1,'ACTIVE',NULL,NULL,'UNDONE','UNDONE',0,NULL,NULL,0,0,0,0,NULL,NULL,'893acca8-b952-41a6-911d-6766de90939a','319496b627e2.3365093ae54fd35e.c1f0c5cb13399d4a2ed3ec12bb04aa4e','{"id": "f27a994d-5ecf-4aa7-accf-2bf577fb8fb2", "name": "abroad", "start_date": "2027-03-01T08:00:30.000000", "end_date": "2027-03-01T14:00:30.000000", "status": "ACTIVE", "status_reason": null, "queue_position": null, "preemptible": false, "uncut_end_date": null, "cost": 0, "sooner": false, "not_before": null, "notice_minutes": 0, "release_held": false, "idle": null, "degraded": false, "user_id": "user-1", "users": [], "note": null, "command": null, "exit_status": null, "project_id": "vision-lab", "series_id": null, "zone": "east", "trust_id": null, "created_at": "2027-03-01 08:00:00", "updated_at": "2027-03-01 08:31:00", "reservations": [{"id": "66dfec9d-e842-470a-83a5-384c19e13743", "resource_id": "66dfec9d-e842-470a-83a5-384c19e13743", "resource_type": "virtual:instance", "amount": 1, "vcpus": 1, "memory_mb": 0, "disk_gb": 0, "resources": {}, "source_flavor_id": null, "source_flavor_name": null, "affinity": null, "min": null, "max": null, "resource_properties": "", "hypervisor_properties": "", "before_end": "default", "spread_by": null, "pack_by": null, "prefer": [], "tags": [], "tag_affinity": {}, "role": null, "standby": 0, "pinned": false, "needs_agent": false, "status": "active", "missing_resources": false, "resources_changed": false, "flavor_id": "66dfec9d-e842-470a-83a5-384c19e13743", "server_group_id": null, "aggregate_id": 701, "hosts": [{"id": "2", "name": "east-1", "slots": 1, "devices": {}}], "kept_hosts": [], "lease_id": "f27a994d-5ecf-4aa7-accf-2bf577fb8fb2", "created_at": "2027-03-01 08:00:00", "updated_at": "2027-03-01 08:31:00"}], "events": [{"id": "a9f2a8d2-5608-485a-8fde-803d9309d474", "event_type": "start_lease", "time": "2027-03-01T08:00:30.000000", "status": "DONE", "lease_id": "f27a994d-5ecf-4aa7-accf-2bf577fb8fb2", "created_at": "2027-03-01 08:00:00", "updated_at": "2027-03-01 08:31:00"}, {"id": "bb6575e3-5645-46e0-83ae-31d585b1f61f", "event_type": "before_end_lease", "time": "2027-03-01T13:00:30.000000", "status": "UNDONE", "lease_id": "f27a994d-5ecf-4aa7-accf-2bf577fb8fb2", "created_at": "2027-03-01 08:00:00", "updated_at": "2027-03-01 08:31:00"}, {"id": "f9b5f4ee-bf36-4979-87d6-615a51634915", "event_type": "end_lease", "time": "2027-03-01T14:00:30.000000", "status": "UNDONE", "lease_id": "f27a994d-5ecf-4aa7-accf-2bf577fb8fb2", "created_at": "2027-03-01 08:00:00", "updated_at": "2027-03-01 08:31:00"}]}',1803888030,1803897000,NULL,0,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0,0,NULL,NULL,NULL,0,0);
INSERT INTO "leases" VALUES(14,'26eae0a1-14f6-4c5f-b464-35b82d318a55','spare','équipe','zoë',NULL,1803917400,1803923700,3600,2,'PENDING',NULL,NULL,'UNDONE','UNDONE',2,1803917400,NULL,0,0,0,0,NULL,NULL,NULL,NULL,NULL,1803897000,1803897000,NULL,0,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0,0,NULL,1803927300,NULL,0,130);
INSERT INTO "leases" VALUES(15,'e17f856e-7e19-46a3-9bb2-c92614a2ef01','firm','vision-lab','user-1',NULL,1803924000,1803925800,3600,1,'PENDING',NULL,NULL,'UNDONE','UNDONE',1,1803924000,NULL,0,0,0,0,NULL,NULL,NULL,NULL,NULL,1803897000,1803897000,NULL,0,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0,0,NULL,NULL,NULL,0,131);
INSERT INTO "leases" VALUES(16,'f05c223c-e0aa-48f2-bc9f-17ef88a80c66','eager','vision-lab','user-1',NULL,1803916800,1803918600,3600,1,'PENDING',NULL,NULL,'UNDONE','UNDONE',2,1803916800,NULL,0,0,0,0,NULL,NULL,NULL,NULL,NULL,1803897000,1803897000,NULL,0,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,1,0,1803916800,NULL,1803931200,0,132);
INSERT INTO "leases" VALUES(17,'18d21c86-b568-4548-be1d-822582f968b5','waiting','équipe','zoë',NULL,1803898800,1803902400,3600,1,'WAITING',NULL,NULL,'UNDONE','UNDONE',1,1803898800,NULL,0,0,0,0,NULL,NULL,NULL,NULL,NULL,1803897000,1803897000,NULL,0,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,0,0,NULL,NULL,NULL,0,133);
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
INSERT INTO "ledger" VALUES(1,145,107,1803897000,1803897000,1803897060,NULL,'bDZd5p_XkwlUTHw8GhoHtqGX61jFvhQomyNfhK-eksE=',NULL,NULL,NULL,NULL,1803897000,144);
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
INSERT INTO "logins" VALUES('c20b9484798f7472c39bec274d17f65581ab7d9677df31c6fb3e3a6abf1b6d65',140,'entered','user-1',1803897600,NULL,NULL,NULL,NULL);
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
INSERT INTO "maintenance" VALUES(1,'d450c289-1ee8-48fa-82be-e104a6df9e59','[5]',1803898800,1803913200,'firmware',1,1803895800,NULL,NULL,NULL,NULL,NULL);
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
INSERT INTO "memberships" VALUES('admin','admin','admin',NULL,NULL);
INSERT INTO "memberships" VALUES('user-1','vision-lab','member',NULL,NULL);
INSERT INTO "memberships" VALUES('zoë','équipe','member',NULL,NULL);
INSERT INTO "memberships" VALUES('root','ops','admin',NULL,NULL);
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
INSERT INTO "moves" VALUES(1,'2d18ed96-759a-4416-9528-558766f53e24',9,6,9,1,'open',NULL,1803895800,1803895800);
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
INSERT INTO "notifications" VALUES(1,'cafe8005-98e6-4270-8326-ccffb2c30d8a','webhook-7911d4988763',1803895800,0,0,'{"type": "lease.updated", "timestamp": "2027-03-01T10:10:00.000000", "data": {"lease": {"id": "26d933be-4a0e-4d70-b677-ce5f04d7db6e", "name": "drained \u00e9", "start_date": "2027-03-01T08:00:30.000000", "end_date": "2027-03-01T16:00:00.000000", "status": "ACTIVE", "status_reason": null, "queue_position": null, "preemptible": false, "uncut_end_date": null, "cost": 0, "sooner": false, "not_before": null, "notice_minutes": 0, "release_held": false, "idle": null, "degraded": false, "user_id": "zo\u00eb", "users": [], "note": null, "command": null, "exit_status": null, "project_id": "\u00e9quipe", "series_id": null, "zone": "local", "trust_id": null, "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:10:00", "reservations": [{"id": "3b8c1c62-bc7d-4f98-9e8a-8a31cf5e885a", "resource_id": "3b8c1c62-bc7d-4f98-9e8a-8a31cf5e885a", "resource_type": "virtual:instance", "amount": 2, "vcpus": 1, "memory_mb": 0, "disk_gb": 0, "resources": {}, "source_flavor_id": null, "source_flavor_name": null, "affinity": null, "min": null, "max": null, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n5\", \"n1\"]]", "hypervisor_properties": "", "before_end": "default", "spread_by": null, "pack_by": null, "prefer": [], "tags": [], "tag_affinity": {}, "role": null, "standby": 0, "pinned": false, "needs_agent": false, "status": "active", "missing_resources": false, "resources_changed": false, "flavor_id": "3b8c1c62-bc7d-4f98-9e8a-8a31cf5e885a", "server_group_id": null, "aggregate_id": 8, "hosts": [{"id": "5", "name": "n5", "slots": 2, "devices": {}, "until": "2027-03-01T11:00:00.000000"}], "kept_hosts": [], "lease_id": "26d933be-4a0e-4d70-b677-ce5f04d7db6e", "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:10:00"}], "events": [{"id": "82835f0b-3bba-41a0-8a1d-553a362579f1", "event_type": "start_lease", "time": "2027-03-01T08:00:30.000000", "status": "DONE", "lease_id": "26d933be-4a0e-4d70-b677-ce5f04d7db6e", "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:10:00"}, {"id": "c2e59869-dd8d-4d3d-8db4-fbba76c2c6eb", "event_type": "before_end_lease", "time": "2027-03-01T15:00:00.000000", "status": "UNDONE", "lease_id": "26d933be-4a0e-4d70-b677-ce5f04d7db6e", "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:10:00"}, {"id": "a591b862-1531-4915-8ba6-f800efc06116", "event_type": "end_lease", "time": "2027-03-01T16:00:00.000000", "status": "UNDONE", "lease_id": "26d933be-4a0e-4d70-b677-ce5f04d7db6e", "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:10:00"}]}}}');
INSERT INTO "notifications" VALUES(2,'eccda1b2-6cf7-423d-8d9e-3e8890d9fc3e','webhook-7911d4988763',1803895800,0,0,'{"type": "lease.updated", "timestamp": "2027-03-01T10:10:00.000000", "data": {"lease": {"id": "867ff297-39ca-4036-9324-9069e00ef1c5", "name": "moving", "start_date": "2027-03-01T08:00:30.000000", "end_date": "2027-03-01T14:00:00.000000", "status": "ACTIVE", "status_reason": null, "queue_position": null, "preemptible": false, "uncut_end_date": null, "cost": 0, "sooner": false, "not_before": null, "notice_minutes": 0, "release_held": false, "idle": null, "degraded": false, "user_id": "user-1", "users": [], "note": null, "command": null, "exit_status": null, "project_id": "vision-lab", "series_id": null, "zone": "local", "trust_id": null, "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:10:00", "reservations": [{"id": "62814069-57dc-4ee2-b32d-91c89f69030e", "resource_id": "62814069-57dc-4ee2-b32d-91c89f69030e", "resource_type": "virtual:instance", "amount": 1, "vcpus": 1, "memory_mb": 0, "disk_gb": 0, "resources": {}, "source_flavor_id": null, "source_flavor_name": null, "affinity": null, "min": null, "max": null, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n6\", \"gpu-1\"]]", "hypervisor_properties": "", "before_end": "default", "spread_by": null, "pack_by": null, "prefer": [], "tags": [], "tag_affinity": {}, "role": null, "standby": 0, "pinned": false, "needs_agent": false, "status": "active", "missing_resources": false, "resources_changed": false, "flavor_id": "62814069-57dc-4ee2-b32d-91c89f69030e", "server_group_id": null, "aggregate_id": 9, "hosts": [{"id": "6", "name": "n6", "slots": 1, "devices": {}}, {"id": "9", "name": "gpu-1", "slots": 1, "addresses": {"oam": "192.0.2.20"}, "moving_in": 1}], "kept_hosts": [], "lease_id": "867ff297-39ca-4036-9324-9069e00ef1c5", "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:10:00"}], "events": [{"id": "36a67615-c43b-41bb-855a-e7539f71dbe9", "event_type": "start_lease", "time": "2027-03-01T08:00:30.000000", "status": "DONE", "lease_id": "867ff297-39ca-4036-9324-9069e00ef1c5", "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:10:00"}, {"id": "dd8e6868-072b-4716-8061-45ba783cee3f", "event_type": "before_end_lease", "time": "2027-03-01T13:00:00.000000", "status": "UNDONE", "lease_id": "867ff297-39ca-4036-9324-9069e00ef1c5", "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:10:00"}, {"id": "95f359a5-ddff-44ac-87f8-b13d0da89007", "event_type": "end_lease", "time": "2027-03-01T14:00:00.000000", "status": "UNDONE", "lease_id": "867ff297-39ca-4036-9324-9069e00ef1c5", "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:10:00"}]}}}');
INSERT INTO "notifications" VALUES(3,'ca576b3e-ac8d-404a-9a2e-fb69326e92a4','webhook-7911d4988763',1803897000,0,0,'{"type": "lease.created", "timestamp": "2027-03-01T10:30:00.000000", "data": {"lease": {"id": "26eae0a1-14f6-4c5f-b464-35b82d318a55", "name": "spare", "start_date": "2027-03-01T16:10:00.000000", "end_date": "2027-03-01T18:55:00.000000", "status": "PENDING", "status_reason": null, "queue_position": null, "preemptible": true, "uncut_end_date": null, "cost": 0, "sooner": false, "not_before": null, "notice_minutes": 0, "release_held": false, "idle": null, "degraded": false, "user_id": "zo\u00eb", "users": [], "note": null, "command": null, "exit_status": null, "project_id": "\u00e9quipe", "series_id": null, "zone": "local", "trust_id": null, "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00", "reservations": [{"id": "5c7c9250-834b-4978-b4ea-c16b171d71f2", "resource_id": "5c7c9250-834b-4978-b4ea-c16b171d71f2", "resource_type": "physical:host", "amount": null, "vcpus": null, "memory_mb": null, "disk_gb": null, "resources": {}, "source_flavor_id": null, "source_flavor_name": null, "affinity": null, "min": 1, "max": 1, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n1\"]]", "hypervisor_properties": "", "before_end": "default", "spread_by": null, "pack_by": null, "prefer": [], "tags": [], "tag_affinity": {}, "role": null, "standby": 0, "pinned": false, "needs_agent": false, "status": "pending", "missing_resources": false, "resources_changed": false, "flavor_id": null, "server_group_id": null, "aggregate_id": null, "hosts": [{"id": "1", "name": "n1", "slots": 1}], "kept_hosts": [], "lease_id": "26eae0a1-14f6-4c5f-b464-35b82d318a55", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}], "events": [{"id": "61bcd2b2-9210-469a-8681-b2d90b202f8d", "event_type": "start_lease", "time": "2027-03-01T16:10:00.000000", "status": "UNDONE", "lease_id": "26eae0a1-14f6-4c5f-b464-35b82d318a55", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}, {"id": "612edefe-7e3d-49cd-850a-6cd76c3a8634", "event_type": "before_end_lease", "time": "2027-03-01T17:55:00.000000", "status": "UNDONE", "lease_id": "26eae0a1-14f6-4c5f-b464-35b82d318a55", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}, {"id": "d565a8b9-d7d7-456d-8b74-31e7c23d13b4", "event_type": "end_lease", "time": "2027-03-01T18:55:00.000000", "status": "UNDONE", "lease_id": "26eae0a1-14f6-4c5f-b464-35b82d318a55", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}]}}}');
INSERT INTO "notifications" VALUES(4,'42718b36-439d-45e1-ae22-3cdf0eb63af5','webhook-7911d4988763',1803897000,0,0,'{"type": "lease.preempted", "timestamp": "2027-03-01T10:30:00.000000", "data": {"lease": {"id": "26eae0a1-14f6-4c5f-b464-35b82d318a55", "name": "spare", "start_date": "2027-03-01T16:10:00.000000", "end_date": "2027-03-01T17:55:00.000000", "status": "PENDING", "status_reason": "It was booked until 2027-03-01 18:55:00 UTC, and was cut short for a guaranteed lease.", "queue_position": null, "preemptible": true, "uncut_end_date": "2027-03-01T18:55:00.000000", "cost": 0, "sooner": false, "not_before": null, "notice_minutes": 0, "release_held": false, "idle": null, "degraded": false, "user_id": "zo\u00eb", "users": [], "note": null, "command": null, "exit_status": null, "project_id": "\u00e9quipe", "series_id": null, "zone": "local", "trust_id": null, "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00", "reservations": [{"id": "5c7c9250-834b-4978-b4ea-c16b171d71f2", "resource_id": "5c7c9250-834b-4978-b4ea-c16b171d71f2", "resource_type": "physical:host", "amount": null, "vcpus": null, "memory_mb": null, "disk_gb": null, "resources": {}, "source_flavor_id": null, "source_flavor_name": null, "affinity": null, "min": 1, "max": 1, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n1\"]]", "hypervisor_properties": "", "before_end": "default", "spread_by": null, "pack_by": null, "prefer": [], "tags": [], "tag_affinity": {}, "role": null, "standby": 0, "pinned": false, "needs_agent": false, "status": "pending", "missing_resources": false, "resources_changed": false, "flavor_id": null, "server_group_id": null, "aggregate_id": null, "hosts": [{"id": "1", "name": "n1", "slots": 1}], "kept_hosts": [], "lease_id": "26eae0a1-14f6-4c5f-b464-35b82d318a55", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}], "events": [{"id": "61bcd2b2-9210-469a-8681-b2d90b202f8d", "event_type": "start_lease", "time": "2027-03-01T16:10:00.000000", "status": "UNDONE", "lease_id": "26eae0a1-14f6-4c5f-b464-35b82d318a55", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}, {"id": "612edefe-7e3d-49cd-850a-6cd76c3a8634", "event_type": "before_end_lease", "time": "2027-03-01T16:55:00.000000", "status": "UNDONE", "lease_id": "26eae0a1-14f6-4c5f-b464-35b82d318a55", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}, {"id": "d565a8b9-d7d7-456d-8b74-31e7c23d13b4", "event_type": "end_lease", "time": "2027-03-01T17:55:00.000000", "status": "UNDONE", "lease_id": "26eae0a1-14f6-4c5f-b464-35b82d318a55", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}]}}}');
INSERT INTO "notifications" VALUES(5,'d7769a9b-9ff1-47e9-b4ff-d298767144a9','webhook-7911d4988763',1803897000,0,0,'{"type": "lease.created", "timestamp": "2027-03-01T10:30:00.000000", "data": {"lease": {"id": "e17f856e-7e19-46a3-9bb2-c92614a2ef01", "name": "firm", "start_date": "2027-03-01T18:00:00.000000", "end_date": "2027-03-01T18:30:00.000000", "status": "PENDING", "status_reason": null, "queue_position": null, "preemptible": false, "uncut_end_date": null, "cost": 0, "sooner": false, "not_before": null, "notice_minutes": 0, "release_held": false, "idle": null, "degraded": false, "user_id": "user-1", "users": [], "note": null, "command": null, "exit_status": null, "project_id": "vision-lab", "series_id": null, "zone": "local", "trust_id": null, "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00", "reservations": [{"id": "40f26b34-722a-4df7-aef4-89a0bd40b8a4", "resource_id": "40f26b34-722a-4df7-aef4-89a0bd40b8a4", "resource_type": "physical:host", "amount": null, "vcpus": null, "memory_mb": null, "disk_gb": null, "resources": {}, "source_flavor_id": null, "source_flavor_name": null, "affinity": null, "min": 1, "max": 1, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n1\"]]", "hypervisor_properties": "", "before_end": "default", "spread_by": null, "pack_by": null, "prefer": [], "tags": [], "tag_affinity": {}, "role": null, "standby": 0, "pinned": false, "needs_agent": false, "status": "pending", "missing_resources": false, "resources_changed": false, "flavor_id": null, "server_group_id": null, "aggregate_id": null, "hosts": [{"id": "1", "name": "n1", "slots": 1}], "kept_hosts": [], "lease_id": "e17f856e-7e19-46a3-9bb2-c92614a2ef01", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}], "events": [{"id": "828b1013-0a93-4e60-83d6-b28fd26b20e2", "event_type": "start_lease", "time": "2027-03-01T18:00:00.000000", "status": "UNDONE", "lease_id": "e17f856e-7e19-46a3-9bb2-c92614a2ef01", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}, {"id": "20a1089f-9004-4351-8b1f-5d11df33b774", "event_type": "before_end_lease", "time": "2027-03-01T18:00:00.000000", "status": "UNDONE", "lease_id": "e17f856e-7e19-46a3-9bb2-c92614a2ef01", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}, {"id": "c46f91d5-c991-4769-89fb-cd2d3cd5b17c", "event_type": "end_lease", "time": "2027-03-01T18:30:00.000000", "status": "UNDONE", "lease_id": "e17f856e-7e19-46a3-9bb2-c92614a2ef01", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}]}}}');
INSERT INTO "notifications" VALUES(6,'659a1746-dab0-4403-bb40-d47515e0eb0e','webhook-7911d4988763',1803897000,0,0,'{"type": "lease.created", "timestamp": "2027-03-01T10:30:00.000000", "data": {"lease": {"id": "f05c223c-e0aa-48f2-bc9f-17ef88a80c66", "name": "eager", "start_date": "2027-03-01T20:00:00.000000", "end_date": "2027-03-01T20:30:00.000000", "status": "PENDING", "status_reason": null, "queue_position": null, "preemptible": false, "uncut_end_date": null, "cost": 0, "sooner": true, "not_before": "2027-03-01T16:00:00.000000", "notice_minutes": 0, "release_held": false, "idle": null, "degraded": false, "user_id": "user-1", "users": [], "note": null, "command": null, "exit_status": null, "project_id": "vision-lab", "series_id": null, "zone": "local", "trust_id": null, "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00", "reservations": [{"id": "6cb2c0e4-3139-4182-a99f-8b339f11799d", "resource_id": "6cb2c0e4-3139-4182-a99f-8b339f11799d", "resource_type": "physical:host", "amount": null, "vcpus": null, "memory_mb": null, "disk_gb": null, "resources": {}, "source_flavor_id": null, "source_flavor_name": null, "affinity": null, "min": 1, "max": 1, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n2\"]]", "hypervisor_properties": "", "before_end": "default", "spread_by": null, "pack_by": null, "prefer": [], "tags": [], "tag_affinity": {}, "role": null, "standby": 0, "pinned": false, "needs_agent": false, "status": "pending", "missing_resources": false, "resources_changed": false, "flavor_id": null, "server_group_id": null, "aggregate_id": null, "hosts": [{"id": "2", "name": "n2", "slots": 1}], "kept_hosts": [], "lease_id": "f05c223c-e0aa-48f2-bc9f-17ef88a80c66", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}], "events": [{"id": "eeed1e25-15cd-4267-87cb-1cedffc80ac6", "event_type": "start_lease", "time": "2027-03-01T20:00:00.000000", "status": "UNDONE", "lease_id": "f05c223c-e0aa-48f2-bc9f-17ef88a80c66", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}, {"id": "4a5f96eb-8db3-4c24-8182-be540092f4e9", "event_type": "before_end_lease", "time": "2027-03-01T20:00:00.000000", "status": "UNDONE", "lease_id": "f05c223c-e0aa-48f2-bc9f-17ef88a80c66", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}, {"id": "03579231-b464-456e-80d4-6b79a5773cba", "event_type": "end_lease", "time": "2027-03-01T20:30:00.000000", "status": "UNDONE", "lease_id": "f05c223c-e0aa-48f2-bc9f-17ef88a80c66", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}]}}}');
INSERT INTO "notifications" VALUES(7,'5037d341-1018-4752-96b4-efd3088dcc59','webhook-7911d4988763',1803897000,0,0,'{"type": "lease.created", "timestamp": "2027-03-01T10:30:00.000000", "data": {"lease": {"id": "18d21c86-b568-4548-be1d-822582f968b5", "name": "waiting", "start_date": "2027-03-01T11:00:00.000000", "end_date": "2027-03-01T12:00:00.000000", "status": "WAITING", "status_reason": null, "queue_position": 1, "preemptible": false, "uncut_end_date": null, "cost": null, "sooner": false, "not_before": null, "notice_minutes": 0, "release_held": false, "idle": null, "degraded": false, "user_id": "zo\u00eb", "users": [], "note": null, "command": null, "exit_status": null, "project_id": "\u00e9quipe", "series_id": null, "zone": "local", "trust_id": null, "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00", "reservations": [{"id": "f5b5323f-fa89-433c-8a62-600a49fd3ef8", "resource_id": "f5b5323f-fa89-433c-8a62-600a49fd3ef8", "resource_type": "physical:host", "amount": null, "vcpus": null, "memory_mb": null, "disk_gb": null, "resources": {}, "source_flavor_id": null, "source_flavor_name": null, "affinity": null, "min": 1, "max": 1, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n2\"]]", "hypervisor_properties": "", "before_end": "default", "spread_by": null, "pack_by": null, "prefer": [], "tags": [], "tag_affinity": {}, "role": null, "standby": 0, "pinned": false, "needs_agent": false, "status": "pending", "missing_resources": false, "resources_changed": false, "flavor_id": null, "server_group_id": null, "aggregate_id": null, "hosts": [], "kept_hosts": [], "lease_id": "18d21c86-b568-4548-be1d-822582f968b5", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}], "events": [{"id": "de36e169-fa7f-473b-8c9a-019b63acbc20", "event_type": "start_lease", "time": "2027-03-01T11:00:00.000000", "status": "UNDONE", "lease_id": "18d21c86-b568-4548-be1d-822582f968b5", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}, {"id": "d107616e-27c0-4424-8646-d2cb0362783d", "event_type": "before_end_lease", "time": "2027-03-01T11:00:00.000000", "status": "UNDONE", "lease_id": "18d21c86-b568-4548-be1d-822582f968b5", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}, {"id": "c0f3642c-f16d-420e-844d-0e27b7a5a3af", "event_type": "end_lease", "time": "2027-03-01T12:00:00.000000", "status": "UNDONE", "lease_id": "18d21c86-b568-4548-be1d-822582f968b5", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}]}}}');
INSERT INTO "notifications" VALUES(8,'7689c03e-caa3-4fdd-8006-cf44c67bc865','webhook-7911d4988763',1803897000,0,0,'{"type": "lease.sooner", "timestamp": "2027-03-01T10:30:00.000000", "data": {"lease": {"id": "f05c223c-e0aa-48f2-bc9f-17ef88a80c66", "name": "eager", "start_date": "2027-03-01T16:00:00.000000", "end_date": "2027-03-01T16:30:00.000000", "status": "PENDING", "status_reason": null, "queue_position": null, "preemptible": false, "uncut_end_date": null, "cost": 0, "sooner": true, "not_before": "2027-03-01T16:00:00.000000", "notice_minutes": 0, "release_held": false, "idle": null, "degraded": false, "user_id": "user-1", "users": [], "note": null, "command": null, "exit_status": null, "project_id": "vision-lab", "series_id": null, "zone": "local", "trust_id": null, "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00", "reservations": [{"id": "6cb2c0e4-3139-4182-a99f-8b339f11799d", "resource_id": "6cb2c0e4-3139-4182-a99f-8b339f11799d", "resource_type": "physical:host", "amount": null, "vcpus": null, "memory_mb": null, "disk_gb": null, "resources": {}, "source_flavor_id": null, "source_flavor_name": null, "affinity": null, "min": 1, "max": 1, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n2\"]]", "hypervisor_properties": "", "before_end": "default", "spread_by": null, "pack_by": null, "prefer": [], "tags": [], "tag_affinity": {}, "role": null, "standby": 0, "pinned": false, "needs_agent": false, "status": "pending", "missing_resources": false, "resources_changed": false, "flavor_id": null, "server_group_id": null, "aggregate_id": null, "hosts": [{"id": "2", "name": "n2", "slots": 1}], "kept_hosts": [], "lease_id": "f05c223c-e0aa-48f2-bc9f-17ef88a80c66", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}], "events": [{"id": "eeed1e25-15cd-4267-87cb-1cedffc80ac6", "event_type": "start_lease", "time": "2027-03-01T16:00:00.000000", "status": "UNDONE", "lease_id": "f05c223c-e0aa-48f2-bc9f-17ef88a80c66", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}, {"id": "4a5f96eb-8db3-4c24-8182-be540092f4e9", "event_type": "before_end_lease", "time": "2027-03-01T16:00:00.000000", "status": "UNDONE", "lease_id": "f05c223c-e0aa-48f2-bc9f-17ef88a80c66", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}, {"id": "03579231-b464-456e-80d4-6b79a5773cba", "event_type": "end_lease", "time": "2027-03-01T16:30:00.000000", "status": "UNDONE", "lease_id": "f05c223c-e0aa-48f2-bc9f-17ef88a80c66", "created_at": "2027-03-01 10:30:00", "updated_at": "2027-03-01 10:30:00"}]}}}');
INSERT INTO "notifications" VALUES(9,'32a2cc37-f48e-43b3-99d3-a4bb92f595c6','webhook-7911d4988763',1803897000,0,0,'{"type": "lease.updated", "timestamp": "2027-03-01T10:30:00.000000", "data": {"lease": {"id": "e38b932f-e4ca-40ee-8dbf-e79c46bf57b0", "name": "running", "start_date": "2027-03-01T08:00:30.000000", "end_date": "2027-03-01T11:45:00.000000", "status": "ACTIVE", "status_reason": null, "queue_position": null, "preemptible": false, "uncut_end_date": null, "cost": 0, "sooner": false, "not_before": null, "notice_minutes": 0, "release_held": false, "idle": null, "degraded": false, "user_id": "user-1", "users": [], "note": null, "command": null, "exit_status": null, "project_id": "vision-lab", "series_id": null, "zone": "local", "trust_id": null, "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:30:00", "reservations": [{"id": "26a757ff-b943-48a7-87c6-57d05b819aa4", "resource_id": "26a757ff-b943-48a7-87c6-57d05b819aa4", "resource_type": "virtual:instance", "amount": 1, "vcpus": 1, "memory_mb": 0, "disk_gb": 0, "resources": {"gpu": 2}, "source_flavor_id": null, "source_flavor_name": null, "affinity": null, "min": null, "max": null, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"gpu-1\"]]", "hypervisor_properties": "", "before_end": "default", "spread_by": null, "pack_by": null, "prefer": [], "tags": ["train"], "tag_affinity": {}, "role": null, "standby": 0, "pinned": false, "needs_agent": false, "status": "active", "missing_resources": false, "resources_changed": false, "flavor_id": "26a757ff-b943-48a7-87c6-57d05b819aa4", "server_group_id": null, "aggregate_id": 4, "hosts": [{"id": "9", "name": "gpu-1", "slots": 1, "addresses": {"oam": "192.0.2.20"}, "devices": {"gpu": [1, 2]}}], "kept_hosts": [], "lease_id": "e38b932f-e4ca-40ee-8dbf-e79c46bf57b0", "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:30:00"}, {"id": "36bd0ff4-d36d-4b18-95bb-c42775e7be09", "resource_id": "36bd0ff4-d36d-4b18-95bb-c42775e7be09", "resource_type": "physical:host", "amount": null, "vcpus": null, "memory_mb": null, "disk_gb": null, "resources": {}, "source_flavor_id": null, "source_flavor_name": null, "affinity": null, "min": 1, "max": 1, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n2\"]]", "hypervisor_properties": "", "before_end": "default", "spread_by": null, "pack_by": null, "prefer": [], "tags": [], "tag_affinity": {}, "role": null, "standby": 0, "pinned": false, "needs_agent": false, "status": "active", "missing_resources": false, "resources_changed": false, "flavor_id": null, "server_group_id": null, "aggregate_id": 5, "hosts": [{"id": "2", "name": "n2", "slots": 1, "devices": {}}], "kept_hosts": [], "lease_id": "e38b932f-e4ca-40ee-8dbf-e79c46bf57b0", "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:30:00"}], "events": [{"id": "ad664918-2bd9-466c-8992-f05d120b70ee", "event_type": "start_lease", "time": "2027-03-01T08:00:30.000000", "status": "DONE", "lease_id": "e38b932f-e4ca-40ee-8dbf-e79c46bf57b0", "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:30:00"}, {"id": "d025e1a2-d6ca-4c17-825e-638f9b9c02df", "event_type": "before_end_lease", "time": "2027-03-01T10:45:00.000000", "status": "UNDONE", "lease_id": "e38b932f-e4ca-40ee-8dbf-e79c46bf57b0", "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:30:00"}, {"id": "86059f93-2cbe-430d-8c3f-f4b0676211ad", "event_type": "end_lease", "time": "2027-03-01T11:45:00.000000", "status": "UNDONE", "lease_id": "e38b932f-e4ca-40ee-8dbf-e79c46bf57b0", "created_at": "2027-03-01 08:00:30", "updated_at": "2027-03-01 10:30:00"}]}}}');
CREATE TABLE output_chunks (
	id INTEGER NOT NULL, 
	lease_id INTEGER NOT NULL, 
	start INTEGER NOT NULL, 
	data BLOB NOT NULL, 
	CONSTRAINT pk_output_chunks PRIMARY KEY (id), 
	CONSTRAINT fk_output_chunks_lease_id FOREIGN KEY(lease_id) REFERENCES leases (id)
);
INSERT INTO "output_chunks" VALUES(1,1,0,X'00FF656E64');
CREATE TABLE past_hosts (
	id INTEGER NOT NULL, 
	host_id INTEGER NOT NULL, 
	until INTEGER NOT NULL, 
	facts JSON NOT NULL, 
	CONSTRAINT pk_past_hosts PRIMARY KEY (id), 
	CONSTRAINT fk_past_hosts_host_id FOREIGN KEY(host_id) REFERENCES hosts (id)
);
INSERT INTO "past_hosts" VALUES(1,10,1803889860,'{"size": {"vcpus": 32, "memory_mb": 131072, "disk_gb": 1000, "gpu": 4}, "capacity": {"vcpus": 32, "memory_mb": 131072, "disk_gb": 1000, "gpu": 4}, "keys": {"gpu_model": "H100", "id": "10", "name": "lab-1", "hypervisor_hostname": "lab-1", "service_name": "lab-1", "local_gb": "1000", "cpu_allocation_ratio": "1.0", "ram_allocation_ratio": "1.0", "disk_allocation_ratio": "1.0", "addresses.eth0": "", "vcpus": "32", "memory_mb": "131072", "disk_gb": "1000", "resources.gpu": "4"}, "enabled": true, "overbooked": {}, "failed_by": []}');
INSERT INTO "past_hosts" VALUES(2,10,1803895200,'{"size": {"vcpus": 32, "memory_mb": 131072, "disk_gb": 1000, "gpu": 4}, "capacity": {"vcpus": 32, "memory_mb": 131072, "disk_gb": 1000, "gpu": 4}, "keys": {"gpu_model": "H100", "id": "10", "name": "lab-1", "hypervisor_hostname": "lab-1", "service_name": "lab-1", "local_gb": "1000", "cpu_allocation_ratio": "1.0", "ram_allocation_ratio": "1.0", "disk_allocation_ratio": "1.0", "addresses.eth0": "", "vcpus": "32", "memory_mb": "131072", "disk_gb": "1000", "resources.gpu": "4"}, "enabled": false, "overbooked": {}, "failed_by": []}');
INSERT INTO "past_hosts" VALUES(3,4,1803895200,'{"size": {"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}, "capacity": {"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}, "keys": {"ipmi": "192.0.2.4", "rack": "r0", "id": "4", "name": "n4", "hypervisor_hostname": "n4", "service_name": "n4", "local_gb": "100", "cpu_allocation_ratio": "1.0", "ram_allocation_ratio": "1.0", "disk_allocation_ratio": "1.0", "vcpus": "8", "memory_mb": "8192", "disk_gb": "100"}, "enabled": true, "overbooked": {}, "failed_by": []}');
INSERT INTO "past_hosts" VALUES(4,7,1803895200,'{"size": {"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}, "capacity": {"vcpus": 8, "memory_mb": 8192, "disk_gb": 100}, "keys": {"ipmi": "192.0.2.7", "rack": "r1", "id": "7", "name": "n7", "hypervisor_hostname": "n7", "service_name": "n7", "local_gb": "100", "cpu_allocation_ratio": "1.0", "ram_allocation_ratio": "1.0", "disk_allocation_ratio": "1.0", "vcpus": "8", "memory_mb": "8192", "disk_gb": "100"}, "enabled": true, "overbooked": {}, "failed_by": []}');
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
CREATE TABLE private_properties (
	name TEXT NOT NULL, 
	CONSTRAINT pk_private_properties PRIMARY KEY (name)
);
INSERT INTO "private_properties" VALUES('ipmi');
CREATE TABLE projects (
	id TEXT NOT NULL, 
	CONSTRAINT pk_projects PRIMARY KEY (id)
);
INSERT INTO "projects" VALUES('admin');
INSERT INTO "projects" VALUES('vision-lab');
INSERT INTO "projects" VALUES('équipe');
INSERT INTO "projects" VALUES('ops');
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
INSERT INTO "queue" VALUES(7,0,0,1803888030,1803895200,1803906300,'{"hosts": 1099511627776}','["hypervisor_hostname"]','[[1803895200, 1803906000, {"vcpus": 8, "memory_mb": 8192, "disk_gb": 100, "hosts": 1, "guaranteed vcpus": 8, "guaranteed memory_mb": 8192, "guaranteed disk_gb": 100}]]',138,0,0,'',1,0);
INSERT INTO "queue" VALUES(14,0,2,1803917400,1803917400,1803927600,'{}','["hypervisor_hostname"]','[]',0,0,0,'',1,0);
INSERT INTO "queue" VALUES(17,0,3,1803898800,1803898800,1803902700,'{}','["hypervisor_hostname"]',NULL,139,0,0,'{"resource_type": "physical:host", "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n2\"]]"}',1,134);
CREATE TABLE quotas (
	project_id TEXT NOT NULL, 
	limits JSON NOT NULL, 
	CONSTRAINT pk_quotas PRIMARY KEY (project_id)
);
INSERT INTO "quotas" VALUES('_default','{"max_duration_hours": null, "max_advance_days": null, "max_leases": 20, "concurrent": {}, "budget_hours": {}, "budget_credits": null, "budget_period": "month", "per_user": null, "share": null}');
INSERT INTO "quotas" VALUES('vision-lab','{"max_duration_hours": null, "max_advance_days": null, "max_leases": null, "concurrent": {"gpu": 4}, "budget_hours": {"gpu": 100}, "budget_credits": null, "budget_period": "month", "per_user": {"max_duration_hours": null, "max_advance_days": null, "max_leases": 19, "concurrent": {}, "budget_hours": {}, "budget_credits": null, "budget_period": "month", "per_user": null, "share": null}, "share": null}');
CREATE TABLE rates (
	id INTEGER NOT NULL, 
	document JSON NOT NULL, 
	CONSTRAINT pk_rates PRIMARY KEY (id)
);
INSERT INTO "rates" VALUES(1,'{"rates": [["gpu", "[\"==\", \"$gpu_model\", \"H100\"]", 4000000]], "preemptible_factor": 500000}');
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
INSERT INTO "receivers" VALUES('webhook-7911d4988763','http://hooks.test',NULL,0,1803897000,1803895800,1,1803897001,'answered 503',1803897000);
CREATE TABLE release_holds (
	id INTEGER NOT NULL, 
	cause TEXT NOT NULL, 
	created_at INTEGER NOT NULL, 
	ends_after INTEGER, 
	ends_until INTEGER, 
	CONSTRAINT pk_release_holds PRIMARY KEY (id)
);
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
INSERT INTO "reservations" VALUES(1,'d0ceb51b-f6c3-4448-943d-aa1d3dbfad74',1,0,'{"resource_type": "virtual:instance", "size": {"vcpus": 1, "gpu": 1}, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"lab-1\"]]", "needs_agent": true}',NULL,0,0,0,0,1,NULL,1,0,NULL,0,NULL,NULL,NULL,0,NULL,NULL,0,NULL);
INSERT INTO "reservations" VALUES(2,'69590bbe-a966-46f1-ab40-5eea8ae58944',2,0,'{"resource_type": "virtual:instance", "size": {"vcpus": 1, "gpu": 1}, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"gpu-1\"]]"}',NULL,0,0,0,0,2,NULL,0,0,NULL,0,NULL,NULL,NULL,0,NULL,NULL,0,NULL);
INSERT INTO "reservations" VALUES(3,'63c96d59-bb9b-4f22-ba40-d4b64b5ff275',3,0,'{"resource_type": "physical:host", "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n1\"]]", "cleaning_seconds": 300}',NULL,0,0,0,0,3,NULL,1,0,NULL,0,NULL,NULL,NULL,0,NULL,NULL,0,NULL);
INSERT INTO "reservations" VALUES(4,'26a757ff-b943-48a7-87c6-57d05b819aa4',4,0,'{"resource_type": "virtual:instance", "size": {"vcpus": 1, "gpu": 2}, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"gpu-1\"]]", "tags": ["train"]}',NULL,0,1,0,0,4,NULL,0,0,NULL,0,NULL,NULL,NULL,0,NULL,NULL,0,NULL);
INSERT INTO "reservations" VALUES(5,'36bd0ff4-d36d-4b18-95bb-c42775e7be09',4,1,'{"resource_type": "physical:host", "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n2\"]]", "cleaning_seconds": 300}',NULL,0,0,0,0,5,NULL,0,0,NULL,0,NULL,NULL,NULL,0,NULL,NULL,0,NULL);
INSERT INTO "reservations" VALUES(6,'91c41c34-2e7e-4591-b4f6-af6f0fb03b17',5,0,'{"resource_type": "virtual:instance", "size": {"vcpus": 1}, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"gpu-1\"]]"}',NULL,0,0,0,0,6,NULL,1,0,NULL,0,NULL,NULL,NULL,0,NULL,NULL,0,NULL);
INSERT INTO "reservations" VALUES(7,'66d9a8c7-36bd-4628-b424-d1c5cbdc8434',6,0,'{"resource_type": "physical:host", "minimum": 2, "maximum": 2, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n3\", \"n4\"]]", "cleaning_seconds": 300}',NULL,0,0,1,0,7,NULL,0,0,NULL,0,NULL,NULL,NULL,2,'[[4, 1, false]]',NULL,0,NULL);
INSERT INTO "reservations" VALUES(8,'3b8c1c62-bc7d-4f98-9e8a-8a31cf5e885a',7,0,'{"resource_type": "virtual:instance", "minimum": 2, "maximum": 2, "size": {"vcpus": 1}, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n5\", \"n1\"]]"}',NULL,0,0,0,0,8,NULL,0,0,NULL,0,NULL,NULL,NULL,0,NULL,NULL,0,NULL);
INSERT INTO "reservations" VALUES(9,'62814069-57dc-4ee2-b32d-91c89f69030e',8,0,'{"resource_type": "virtual:instance", "size": {"vcpus": 1}, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n6\", \"gpu-1\"]]"}',NULL,0,0,0,0,9,NULL,0,0,NULL,0,NULL,NULL,NULL,0,NULL,NULL,0,NULL);
INSERT INTO "reservations" VALUES(10,'5daa4e59-523e-4105-b03b-d7a6226e8e25',9,0,'{"resource_type": "virtual:instance", "size": {"vcpus": 1}, "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"gpu-1\"]]"}',NULL,0,0,0,0,10,NULL,1,0,NULL,0,NULL,NULL,NULL,0,NULL,NULL,0,NULL);
INSERT INTO "reservations" VALUES(11,'57e326d9-6c40-45bf-9eed-8b72b342d2a6',10,0,'{"resource_type": "virtual:instance", "size": {"vcpus": 1}, "spread_by": "rack", "standby": 1}',NULL,0,0,0,0,NULL,NULL,0,0,NULL,0,NULL,NULL,NULL,0,NULL,NULL,0,NULL);
INSERT INTO "reservations" VALUES(12,'45d31695-a323-494b-a0c3-359dfcba09ab',11,0,'{"resource_type": "virtual:instance", "size": {"vcpus": 1}}',NULL,0,0,0,0,NULL,NULL,0,0,NULL,0,NULL,NULL,NULL,0,NULL,NULL,0,NULL);
INSERT INTO "reservations" VALUES(13,'319f9ff8-59fe-4597-a6e2-7a69f26c86f5',12,0,'{"resource_type": "virtual:instance", "size": {"vcpus": 1}}',NULL,0,0,0,0,NULL,NULL,0,0,NULL,0,NULL,NULL,NULL,0,NULL,NULL,0,NULL);
INSERT INTO "reservations" VALUES(14,'5c7c9250-834b-4978-b4ea-c16b171d71f2',14,0,'{"resource_type": "physical:host", "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n1\"]]", "cleaning_seconds": 300, "preemptible": true}',NULL,0,0,0,0,NULL,NULL,0,0,NULL,0,NULL,NULL,NULL,0,NULL,NULL,0,NULL);
INSERT INTO "reservations" VALUES(15,'40f26b34-722a-4df7-aef4-89a0bd40b8a4',15,0,'{"resource_type": "physical:host", "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n1\"]]", "cleaning_seconds": 300}',NULL,0,0,0,0,NULL,NULL,0,0,NULL,0,NULL,NULL,NULL,0,NULL,NULL,0,NULL);
INSERT INTO "reservations" VALUES(16,'6cb2c0e4-3139-4182-a99f-8b339f11799d',16,0,'{"resource_type": "physical:host", "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n2\"]]", "cleaning_seconds": 300}',NULL,0,0,0,0,NULL,NULL,0,0,NULL,0,NULL,NULL,NULL,0,NULL,NULL,0,NULL);
INSERT INTO "reservations" VALUES(17,'f5b5323f-fa89-433c-8a62-600a49fd3ef8',17,0,'{"resource_type": "physical:host", "resource_properties": "[\"in\", \"$hypervisor_hostname\", [\"n2\"]]", "cleaning_seconds": 300}',NULL,0,0,0,0,NULL,NULL,0,0,NULL,0,NULL,NULL,NULL,0,NULL,NULL,0,NULL);
CREATE TABLE schedulers (
	id TEXT NOT NULL, 
	settings JSON NOT NULL, 
	revision INTEGER NOT NULL, 
	seen_at INTEGER NOT NULL, 
	worked_at INTEGER, 
	has_stopped BOOLEAN NOT NULL, 
	CONSTRAINT pk_schedulers PRIMARY KEY (id)
);
INSERT INTO "schedulers" VALUES('7374ec04-851d-432c-ac58-100b1d04882b','{"leases.cleaning_minutes": 5, "webhooks": {"webhook-7911d4988763": {"target": "http://hooks.test", "digest": "3a59fa5d576eb16eaad8d1a1db7ad31d"}}}',121,1803895800,1803895800,1);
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
INSERT INTO "series" VALUES('73ae8789-5e01-4500-939d-14f8d30b1120',72,'nightly','vision-lab','user-1','FREQ=DAILY;COUNT=2','Europe/Berlin','refuse','[]',NULL,NULL,1803888030,NULL,NULL,NULL);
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
INSERT INTO "tokens" VALUES('550d6e39-8dd7-4bc8-a568-4e4fb6c89d5c',1,'06c1879d90bc9302d4fea5dcf9ae571a2f71f6c53fb8d1e862404ea7b6dbc44d','admin','admin','admin',1803888000,NULL,NULL,'token',NULL,NULL,NULL);
INSERT INTO "tokens" VALUES('23b11b42-7d8d-476b-8fe9-aec94a310016',2,'15fe0b153c72459f45993a9589fc8377c80481345791c7e8937af610ba6c2840','vision-lab','user-1','member',1803888000,NULL,'user-1@example.org','token',NULL,NULL,NULL);
INSERT INTO "tokens" VALUES('51250859-18f9-497e-92ce-516ca8484984',3,'51eeb280f7e1eccd8eb9265a9c2f228db8d34ac8c32217f94ced87dd5fb92dc3','équipe','zoë','member',1803888000,NULL,NULL,'token',NULL,NULL,NULL);
INSERT INTO "tokens" VALUES('3b79e8f3-82a6-47d0-8713-67c8212540ae',18,'1d534bc73875ea60ba891ec3f42ac12ea786302a9fd5054392f5e020bb7820d7','ops','root','admin',1803888000,NULL,NULL,'token',NULL,NULL,NULL);
INSERT INTO "tokens" VALUES('02d3513a-dc0e-4a51-9cdd-d4191daa23b5',19,'96d36dd460f89d10d4072a8d50fcc274881a140b2f72cd094aa6cca6e7efcdb4','vision-lab','user-1','member',1803888000,1806480000,'user-1@example.org','token',NULL,NULL,NULL);
INSERT INTO "tokens" VALUES('f7ed5602-adc8-4164-8314-26a05cb9ed0b',20,'920f0faa6fe25f1806741ebb706e3487c527547e6cb8653d18778e290a94075e','équipe','zoë','reader',1803888000,NULL,NULL,'token',NULL,NULL,NULL);
INSERT INTO "tokens" VALUES('f124d2af-3139-480c-99a8-c9f0566bc5d8',21,'24fa761d13d5f05a90195afaf0733830c43499c64beadd55335fd9512a52943b','vision-lab','user-1','member',1803888000,1803888060,NULL,'token',NULL,NULL,NULL);
INSERT INTO "tokens" VALUES('4aeb575a-4f88-4c14-af06-7eaaf73e4f52',135,'83037f7a6521ccb7829226268fef098f0a40a49263dd3da2a6f05bb09ebccb6c','admin','admin','admin',1803897000,NULL,NULL,'token',NULL,NULL,NULL);
INSERT INTO "tokens" VALUES('4388d9a4-0f9f-46e1-9ebb-a817618b4397',141,'fb9593159aaf7a47f224b101f1d6756a3d92f1b9f8a50642ac55d2b4cbc58949','vision-lab','user-1','reader',1803897000,NULL,NULL,'feed','23b11b42-7d8d-476b-8fe9-aec94a310016',NULL,NULL);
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
INSERT INTO "unmet_wishes" VALUES(1,'9e902a34d9e5b04023363621531dbf58','équipe','hosts',1803898800,1803902400,134,0,NULL,'{"vcpus": 259200, "hosts": 32400, "memory_mb": 265420800, "disk_gb": 3240000}');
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
INSERT INTO "users" VALUES('admin',NULL,NULL,NULL,'[]',NULL,0,NULL,NULL);
INSERT INTO "users" VALUES('user-1',NULL,NULL,'Asia/Tokyo','["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIFhmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZm"]',NULL,0,NULL,NULL);
INSERT INTO "users" VALUES('zoë',NULL,NULL,NULL,'[]',NULL,0,NULL,NULL);
INSERT INTO "users" VALUES('root',NULL,NULL,NULL,'[]',NULL,0,NULL,NULL);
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
INSERT INTO "zone_bookings" VALUES('319496b627e2.d1385720a6177031.177d45480d5b57afefe575ec015c375d','893acca8-b952-41a6-911d-6766de90939a','vision-lab','user-1',NULL,'177d45480d5b57afefe575ec015c375d',0,1,1803897720,NULL);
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
INSERT INTO "zones" VALUES('893acca8-b952-41a6-911d-6766de90939a','east','http://east.test','gAAAAABrSdIA0hERk3RbpK4qIFb19nlFYraIVi2mUnxxYcnP3daDygtFm3mSbA_Wp85IuAyew6w74wZSev5V7lHWbRKMM9mUY1I7tO58tjV89kyFzrGYdhxm6P-9EyTzWX-A07F4ecrD',5,'5dd04bb59c85',1803888000,1803888000,NULL);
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
