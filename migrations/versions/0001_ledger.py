"""The ledger: hosts, leases, allocations and what is bound."""

import sqlalchemy as sa
from alembic import op
from cryptography.fernet import Fernet

revision = "0001"
down_revision = None

Int64 = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "hosts",
        sa.Column("id", Int64, autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("size", sa.JSON(), nullable=False),
        sa.Column("ratios", sa.JSON(), nullable=False),
        sa.Column("capacity", sa.JSON(), nullable=False),
        sa.Column("addresses", sa.JSON(), nullable=False),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.Column("properties", sa.JSON(), nullable=False),
        sa.Column("cloud_keys", sa.JSON(), nullable=False),
        sa.Column("enabled", sa.Boolean(), nullable=False),
        sa.Column("cordoned", sa.Boolean(), nullable=False),
        sa.Column("failures", sa.JSON(), nullable=False),
        sa.Column("bad_polls", Int64, nullable=False),
        sa.Column("revision", Int64, nullable=False),
        sa.Column("created_at", Int64, nullable=False),
        sa.Column("updated_at", Int64, nullable=False),
        sa.Column("deleted_at", Int64, nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_hosts"),
    )
    op.create_index(
        "ix_hosts_name",
        "hosts",
        ["name"],
        unique=True,
        sqlite_where=sa.text("deleted_at IS NULL"),
        postgresql_where=sa.text("deleted_at IS NULL"),
    )
    op.create_index("ix_hosts_revision", "hosts", ["revision"])
    op.create_table(
        "lateness",
        sa.Column("event", sa.Text(), nullable=False),
        sa.Column("up_to", Int64, autoincrement=False, nullable=False),
        sa.Column("count", Int64, nullable=False),
        sa.Column("seconds", Int64, nullable=False),
        sa.PrimaryKeyConstraint("event", "up_to", name="pk_lateness"),
    )
    op.create_table(
        "ledger",
        sa.Column("id", Int64, autoincrement=False, nullable=False),
        sa.Column("revision", Int64, nullable=False),
        sa.Column("fleet_revision", Int64, nullable=False),
        sa.Column("written_at", Int64, nullable=False),
        sa.Column("refill_at", Int64, nullable=True),
        sa.Column("next_poll_at", Int64, nullable=False),
        sa.Column("next_repair_at", Int64, nullable=True),
        sa.Column("offer_key", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_ledger"),
    )
    op.create_table(
        "maintenance",
        sa.Column("id", Int64, nullable=False),
        sa.Column("uuid", sa.Text(), nullable=False),
        sa.Column("host_ids", sa.JSON(), nullable=False),
        sa.Column("start_at", Int64, nullable=False),
        sa.Column("end_at", Int64, nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("forced", sa.Boolean(), nullable=False),
        sa.Column("created_at", Int64, nullable=False),
        sa.Column("deleted_at", Int64, nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_maintenance"),
        sa.UniqueConstraint("uuid", name="uq_maintenance_uuid"),
    )
    op.create_index("ix_maintenance_end_at", "maintenance", ["end_at"])
    op.create_table(
        "notifications",
        sa.Column("id", Int64, nullable=False),
        sa.Column("uuid", sa.Text(), nullable=False),
        sa.Column("receiver_id", sa.Text(), nullable=False),
        sa.Column("created_at", Int64, nullable=False),
        sa.Column("refusals", Int64, nullable=False),
        sa.Column("retry_at", Int64, nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_notifications"),
    )
    op.create_index("ix_notifications_receiver_id", "notifications", ["receiver_id", "id"])
    op.create_table(
        "private_properties",
        sa.Column("name", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_private_properties"),
    )
    op.create_table(
        "quotas",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("limits", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("project_id", name="pk_quotas"),
    )
    op.create_table(
        "receivers",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("claim", sa.Text(), nullable=True),
        sa.Column("claimed_until", Int64, nullable=False),
        sa.Column("tried_at", Int64, nullable=False),
        sa.Column("delivered_at", Int64, nullable=True),
        sa.Column("failures", Int64, nullable=False),
        sa.Column("retry_at", Int64, nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("error_at", Int64, nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_receivers"),
    )
    op.create_table(
        "series",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("revision", Int64, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("user_id", sa.Text(), nullable=False),
        sa.Column("rrule", sa.Text(), nullable=False),
        sa.Column("timezone", sa.Text(), nullable=False),
        sa.Column("on_conflict", sa.Text(), nullable=False),
        sa.Column("skipped", sa.JSON(), nullable=False),
        sa.Column("idempotency_key", sa.Text(), nullable=True),
        sa.Column("request_digest", sa.Text(), nullable=True),
        sa.Column("created_at", Int64, nullable=False),
        sa.Column("deleted_at", Int64, nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_series"),
        sa.UniqueConstraint("revision", name="uq_series_revision"),
    )
    op.create_index(
        "ix_series_idempotency_key",
        "series",
        ["idempotency_key", "project_id"],
        unique=True,
        sqlite_where=sa.text("idempotency_key IS NOT NULL"),
        postgresql_where=sa.text("idempotency_key IS NOT NULL"),
    )
    op.create_index("ix_series_project_id", "series", ["project_id"])
    op.create_table(
        "tokens",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("revision", Int64, nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("user_id", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("created_at", Int64, nullable=False),
        sa.Column("expires_at", Int64, nullable=True),
        sa.Column("email", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_tokens"),
        sa.UniqueConstraint("digest", name="uq_tokens_digest"),
    )
    op.create_table(
        "zones",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("sealed_token", sa.Text(), nullable=False),
        sa.Column("weight", Int64, nullable=False),
        sa.Column("site", sa.Text(), nullable=True),
        sa.Column("created_at", Int64, nullable=False),
        sa.Column("updated_at", Int64, nullable=False),
        sa.Column("deleted_at", Int64, nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_zones"),
    )
    op.create_index(
        "ix_zones_name",
        "zones",
        ["name"],
        unique=True,
        sqlite_where=sa.text("deleted_at IS NULL"),
        postgresql_where=sa.text("deleted_at IS NULL"),
    )
    op.create_table(
        "import_records",
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("host_id", Int64, nullable=True),
        sa.Column("digests", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["host_id"], ["hosts.id"], name="fk_import_records_host_id"),
        sa.PrimaryKeyConstraint("kind", "key", name="pk_import_records"),
    )
    op.create_table(
        "leases",
        sa.Column("id", Int64, nullable=False),
        sa.Column("uuid", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("user_id", sa.Text(), nullable=False),
        sa.Column("series_id", sa.Text(), nullable=True),
        sa.Column("start_at", Int64, nullable=False),
        sa.Column("end_at", Int64, nullable=False),
        sa.Column("before_end_lead", Int64, nullable=False),
        sa.Column("before_end_round", Int64, nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=True),
        sa.Column("trouble", sa.Text(), nullable=True),
        sa.Column("start_event", sa.Text(), nullable=False),
        sa.Column("before_end_event", sa.Text(), nullable=False),
        sa.Column("generation", Int64, nullable=False),
        sa.Column("next_run_at", Int64, nullable=True),
        sa.Column("claim", sa.Text(), nullable=True),
        sa.Column("claimed_until", Int64, nullable=False),
        sa.Column("waiting", sa.Boolean(), nullable=False),
        sa.Column("retrying", sa.Boolean(), nullable=False),
        sa.Column("blames", Int64, nullable=False),
        sa.Column("idempotency_key", sa.Text(), nullable=True),
        sa.Column("request_digest", sa.Text(), nullable=True),
        sa.Column("zone_id", sa.Text(), nullable=True),
        sa.Column("zone_key", sa.Text(), nullable=True),
        sa.Column("zone_copy", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("created_at", Int64, nullable=False),
        sa.Column("updated_at", Int64, nullable=False),
        sa.Column("deleted_at", Int64, nullable=True),
        sa.ForeignKeyConstraint(["series_id"], ["series.id"], name="fk_leases_series_id"),
        sa.ForeignKeyConstraint(["zone_id"], ["zones.id"], name="fk_leases_zone_id"),
        sa.PrimaryKeyConstraint("id", name="pk_leases"),
        sa.UniqueConstraint("uuid", name="uq_leases_uuid"),
    )
    op.create_index(
        "ix_leases_idempotency_key",
        "leases",
        ["idempotency_key", "project_id"],
        unique=True,
        sqlite_where=sa.text("idempotency_key IS NOT NULL"),
        postgresql_where=sa.text("idempotency_key IS NOT NULL"),
    )
    op.create_index(
        "ix_leases_next_run_at",
        "leases",
        ["next_run_at"],
        sqlite_where=sa.text("next_run_at IS NOT NULL"),
        postgresql_where=sa.text("next_run_at IS NOT NULL"),
    )
    op.create_index("ix_leases_project_id", "leases", ["project_id"])
    op.create_index(
        "ix_leases_series_id",
        "leases",
        ["series_id"],
        sqlite_where=sa.text("series_id IS NOT NULL"),
        postgresql_where=sa.text("series_id IS NOT NULL"),
    )
    op.create_index(
        "ix_leases_zone_id",
        "leases",
        ["zone_id", "status"],
        sqlite_where=sa.text("zone_id IS NOT NULL"),
        postgresql_where=sa.text("zone_id IS NOT NULL"),
    )
    op.create_table(
        "history",
        sa.Column("id", Int64, nullable=False),
        sa.Column("lease_id", Int64, nullable=False),
        sa.Column("at", Int64, nullable=False),
        sa.Column("happening", sa.Text(), nullable=False),
        sa.Column("project_id", sa.Text(), nullable=True),
        sa.Column("user_id", sa.Text(), nullable=True),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["lease_id"], ["leases.id"], name="fk_history_lease_id"),
        sa.PrimaryKeyConstraint("id", name="pk_history"),
    )
    op.create_index("ix_history_lease_id", "history", ["lease_id"])
    op.create_table(
        "reservations",
        sa.Column("id", Int64, nullable=False),
        sa.Column("uuid", sa.Text(), nullable=False),
        sa.Column("lease_id", Int64, nullable=False),
        sa.Column("position", Int64, nullable=False),
        sa.Column("spec", sa.Text(), nullable=False),
        sa.Column("owed", sa.Boolean(), nullable=False),
        sa.Column("rearrange_at", Int64, nullable=True),
        sa.Column("stranded_by", sa.Text(), nullable=True),
        sa.Column("staged", sa.Boolean(), nullable=False),
        sa.Column("relabelled", sa.Boolean(), nullable=False),
        sa.Column("tagged", sa.Boolean(), nullable=False),
        sa.Column("missing_resources", sa.Boolean(), nullable=False),
        sa.Column("resources_changed", sa.Boolean(), nullable=False),
        sa.Column("aggregate_id", Int64, nullable=True),
        sa.Column("server_group_id", sa.Text(), nullable=True),
        sa.Column("warned_round", Int64, nullable=False),
        sa.Column("attempts", Int64, nullable=False),
        sa.Column("failing_since", Int64, nullable=True),
        sa.Column("retry_at", Int64, nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["lease_id"], ["leases.id"], name="fk_reservations_lease_id"),
        sa.PrimaryKeyConstraint("id", name="pk_reservations"),
        sa.UniqueConstraint("uuid", name="uq_reservations_uuid"),
    )
    op.create_index("ix_reservations_lease_id", "reservations", ["lease_id"])
    op.create_index("ix_reservations_owed", "reservations", ["owed"])
    op.create_index("ix_reservations_tagged", "reservations", ["tagged"])
    op.create_table(
        "zone_bookings",
        sa.Column("zone_key", sa.Text(), nullable=False),
        sa.Column("zone_id", sa.Text(), nullable=False),
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("user_id", sa.Text(), nullable=False),
        sa.Column("idempotency_key", sa.Text(), nullable=True),
        sa.Column("request_digest", sa.Text(), nullable=False),
        sa.Column("calling_until", Int64, nullable=False),
        sa.Column("unsettled", sa.Boolean(), nullable=False),
        sa.Column("expires_at", Int64, nullable=False),
        sa.Column("lease_id", Int64, nullable=True),
        sa.ForeignKeyConstraint(["lease_id"], ["leases.id"], name="fk_zone_bookings_lease_id"),
        sa.ForeignKeyConstraint(["zone_id"], ["zones.id"], name="fk_zone_bookings_zone_id"),
        sa.PrimaryKeyConstraint("zone_key", name="pk_zone_bookings"),
    )
    op.create_table(
        "allocations",
        sa.Column("id", Int64, autoincrement=False, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("reservation_id", Int64, nullable=True),
        sa.Column("host_id", Int64, nullable=False),
        sa.Column("whole", sa.Boolean(), nullable=False),
        sa.Column("pinned", sa.Boolean(), nullable=False),
        sa.Column("slots", Int64, nullable=False),
        sa.Column("size", sa.JSON(), nullable=False),
        sa.Column("host_size", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("start_at", Int64, nullable=False),
        sa.Column("end_at", Int64, nullable=False),
        sa.Column("held_until", Int64, nullable=False),
        sa.Column("revision", Int64, nullable=False),
        sa.ForeignKeyConstraint(["host_id"], ["hosts.id"], name="fk_allocations_host_id"),
        sa.ForeignKeyConstraint(
            ["reservation_id"], ["reservations.id"], name="fk_allocations_reservation_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_allocations"),
    )
    op.create_index("ix_allocations_held_until", "allocations", ["held_until"])
    op.create_index("ix_allocations_host_id", "allocations", ["host_id", "held_until"])
    op.create_index("ix_allocations_reservation_id", "allocations", ["reservation_id"])
    op.create_index("ix_allocations_revision", "allocations", ["revision"])
    op.create_table(
        "bindings",
        sa.Column("reservation_id", Int64, nullable=False),
        sa.Column("host_id", Int64, nullable=False),
        sa.Column("slots", Int64, nullable=False),
        sa.Column("devices", sa.JSON(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("confirmed", sa.Boolean(), nullable=False),
        sa.Column("attempts", Int64, nullable=False),
        sa.Column("failing_since", Int64, nullable=True),
        sa.Column("retry_at", Int64, nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["host_id"], ["hosts.id"], name="fk_bindings_host_id"),
        sa.ForeignKeyConstraint(
            ["reservation_id"], ["reservations.id"], name="fk_bindings_reservation_id"
        ),
        sa.PrimaryKeyConstraint("reservation_id", "host_id", name="pk_bindings"),
    )
    op.create_index("ix_bindings_host_id", "bindings", ["host_id"])
    op.create_table(
        "moves",
        sa.Column("id", Int64, nullable=False),
        sa.Column("uuid", sa.Text(), nullable=False),
        sa.Column("reservation_id", Int64, nullable=False),
        sa.Column("from_host_id", Int64, nullable=False),
        sa.Column("to_host_id", Int64, nullable=False),
        sa.Column("slots", Int64, nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=True),
        sa.Column("created_at", Int64, nullable=False),
        sa.Column("updated_at", Int64, nullable=False),
        sa.ForeignKeyConstraint(["from_host_id"], ["hosts.id"], name="fk_moves_from_host_id"),
        sa.ForeignKeyConstraint(
            ["reservation_id"], ["reservations.id"], name="fk_moves_reservation_id"
        ),
        sa.ForeignKeyConstraint(["to_host_id"], ["hosts.id"], name="fk_moves_to_host_id"),
        sa.PrimaryKeyConstraint("id", name="pk_moves"),
        sa.UniqueConstraint("uuid", name="uq_moves_uuid"),
    )
    op.create_index("ix_moves_reservation_id", "moves", ["reservation_id"])
    op.create_index("ix_moves_status", "moves", ["status"])
    op.create_table(
        "preparations",
        sa.Column("reservation_id", Int64, nullable=False),
        sa.Column("shape", sa.Text(), nullable=True),
        sa.Column("has_drifted", sa.Boolean(), nullable=False),
        sa.Column("attempts", Int64, nullable=False),
        sa.Column("failing_since", Int64, nullable=True),
        sa.Column("retry_at", Int64, nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["reservation_id"], ["reservations.id"], name="fk_preparations_reservation_id"
        ),
        sa.PrimaryKeyConstraint("reservation_id", name="pk_preparations"),
    )
    op.execute(
        sa.text(
            "INSERT INTO ledger (id, revision, fleet_revision, written_at, next_poll_at, offer_key)"
            " VALUES (1, 0, 0, 0, 0, :key)"
        ).bindparams(key=Fernet.generate_key().decode())
    )
