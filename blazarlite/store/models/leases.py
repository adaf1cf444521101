"""Leases, and the series that some were booked in."""

from enum import StrEnum
from typing import TYPE_CHECKING, Any

from sqlalchemy import JSON, ColumnElement, ForeignKey, Index, and_, false, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from blazarlite.store.models.base import Base, where

if TYPE_CHECKING:
    from blazarlite.store.models.reservations import Reservation


class LeaseStatus(StrEnum):
    WAITING = "WAITING"
    PENDING = "PENDING"
    STARTING = "STARTING"
    ACTIVE = "ACTIVE"
    TERMINATING = "TERMINATING"
    TERMINATED = "TERMINATED"
    ERROR = "ERROR"


FINAL_STATUSES = (LeaseStatus.TERMINATED, LeaseStatus.ERROR)
UNSTARTED_STATUSES = (LeaseStatus.WAITING, LeaseStatus.PENDING)
_OPEN_STATUSES = (LeaseStatus.PENDING, LeaseStatus.STARTING, LeaseStatus.ACTIVE)


class EventStatus(StrEnum):
    UNDONE = "UNDONE"
    IN_PROGRESS = "IN_PROGRESS"
    DONE = "DONE"
    ERROR = "ERROR"


_WAITS = "status = 'WAITING' AND deleted_at IS NULL"
IS_WAITING = text(f"leases.{_WAITS}")
"""Written out, or no database would use the partial index. The start may have passed."""
WAITS_HERE = text(f"leases.{_WAITS} AND leases.zone_id IS NULL")
"""Without the copies of those that wait in a child zone's queue."""


class Lease(Base):
    __tablename__ = "leases"
    __table_args__ = (
        Index("ix_leases_next_run_at", "next_run_at", **where("next_run_at IS NOT NULL")),
        Index(
            "ix_leases_idempotency_key",
            "idempotency_key",
            "project_id",
            unique=True,
            **where("idempotency_key IS NOT NULL"),
        ),
        Index("ix_leases_idle_ends_at", "idle_ends_at", **where("idle_ends_at IS NOT NULL")),
        Index("ix_leases_waiting", "project_id", **where(_WAITS)),
        Index("ix_leases_series_id", "series_id", **where("series_id IS NOT NULL")),
        Index("ix_leases_zone_id", "zone_id", "status", **where("zone_id IS NOT NULL")),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    uuid: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    project_id: Mapped[str] = mapped_column(index=True)
    user_id: Mapped[str]
    past_owners: Mapped[list[list[Any]] | None] = mapped_column(JSON(none_as_null=True))
    """Who owned it while it ran, each with the moment at which they handed it over."""
    users: Mapped[list[str] | None] = mapped_column(JSON(none_as_null=True))
    """The co-users, in order. Never empty."""
    access_round: Mapped[int] = mapped_column(default=0, server_default="0")
    """Rises when the hooks must hear again who has access."""
    note: Mapped[str | None]
    series_id: Mapped[str | None] = mapped_column(ForeignKey("series.id"))
    start_at: Mapped[int]
    end_at: Mapped[int]
    uncut_end_at: Mapped[int | None]
    """The end that it had before it was cut short for a guaranteed lease."""
    sooner: Mapped[bool] = mapped_column(default=False, server_default=false())
    promised_start_at: Mapped[int | None]
    """The start that it was booked at, once it has been moved to a sooner one."""
    not_before: Mapped[int | None]
    notice_minutes: Mapped[int] = mapped_column(default=0, server_default="0")
    """With `not_before`, how far `sooner` may go."""
    queued_revision: Mapped[int] = mapped_column(default=0, server_default="0")
    """The ledger's when it was booked or last changed, which is its age in the queue."""
    by_admin: Mapped[bool] = mapped_column(default=False, server_default=false())
    """No quota judged its booking, and so none judges what the queue gives it."""
    before_end_lead: Mapped[int]
    """Seconds before the end."""
    before_end_round: Mapped[int] = mapped_column(default=1)
    """Rises when `before_end` must fire again."""
    status: Mapped[str] = mapped_column(default=LeaseStatus.PENDING)
    end_reason: Mapped[str | None]
    """Why the lease never became active."""
    ended_because: Mapped[str | None]
    """Why it was ended early, if no person asked for that."""
    status_message: Mapped[str | None]
    """What it is waiting for or retrying at present."""
    start_event: Mapped[str] = mapped_column(default=EventStatus.UNDONE)
    before_end_event: Mapped[str] = mapped_column(default=EventStatus.UNDONE)
    generation: Mapped[int] = mapped_column(default=0)
    """Rises with each change that the lifecycle must look at."""
    next_run_at: Mapped[int | None]
    claim: Mapped[str | None]
    """The mark of the scheduler's job that is at work on it."""
    claimed_until: Mapped[int] = mapped_column(default=0)
    waiting: Mapped[bool] = mapped_column(default=False)
    """A bind waits for someone's release."""
    retrying: Mapped[bool] = mapped_column(default=False)
    """Its next run gives way to other leases' starts and ends."""
    release_held: Mapped[bool] = mapped_column(default=False, server_default=false())
    """Its end, or the release of a host, is due but held back."""
    cloud_end_at: Mapped[int | None]
    """A later end than its own that a cloud or an agent knows. Its release waits for that."""
    idle_seconds: Mapped[int | None]
    idle_grace_seconds: Mapped[int | None]
    """With `idle_seconds`, the idle rule as it was at booking. Null if that was off."""
    idle_counts_from: Mapped[int | None]
    """No earlier time counts as idle."""
    idle_ends_at: Mapped[int | None]
    """Set while it is warned of being ended as idle."""
    blames: Mapped[int] = mapped_column(default=0)
    """Binds in a row for which the driver blamed a host."""
    command: Mapped[list[str] | None] = mapped_column(JSON(none_as_null=True))
    command_agent_id: Mapped[str | None]
    """The one agent that is given the command. It is set before that agent hears of it."""
    command_host_id: Mapped[int | None]
    command_problem: Mapped[str | None]
    """Why the command is withdrawn, or handed to no agent."""
    exit_status: Mapped[int | None]
    output_bytes: Mapped[int] = mapped_column(default=0, server_default="0")
    """How much the command has printed, whether or not that is still kept."""
    idempotency_key: Mapped[str | None]
    request_digest: Mapped[str | None]
    zone_id: Mapped[str | None] = mapped_column(ForeignKey("zones.id"))
    """Set if a child zone holds it. It then has no reservations here, and is never run."""
    zone_key: Mapped[str | None]
    """The Idempotency-Key by which that zone knows it."""
    zone_copy: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    """The lease as that zone last showed it."""
    created_at: Mapped[int]
    updated_at: Mapped[int]
    deleted_at: Mapped[int | None]

    reservations: Mapped[list["Reservation"]] = relationship(
        back_populates="lease", lazy="selectin", order_by="Reservation.position"
    )

    @property
    def before_end_at(self) -> int:
        return max(self.start_at, self.end_at - self.before_end_lead)

    @property
    def preemptible(self) -> bool:
        return bool(self.reservations) and self.reservations[0].spec.preemptible

    def warn_again(self) -> None:
        """Have `before_end` fire for a new end, even if it has fired for the old one."""
        self.before_end_round += 1
        self.before_end_event = EventStatus.UNDONE
        for reservation in self.reservations:
            reservation.forget_failures()

    def has_begun(self, now: int) -> bool:
        """Whether its start has come. One that runs stays begun if the clock is set back."""
        is_running = self.status in (LeaseStatus.STARTING, LeaseStatus.ACTIVE)
        return is_running or (self.start_at <= now and self.status != LeaseStatus.WAITING)

    def is_over(self, now: int) -> bool:
        last = self.start_at if self.status == LeaseStatus.WAITING else self.end_at
        return last <= now or self.deleted_at is not None or self.status in FINAL_STATUSES

    def is_unstarted(self, now: int) -> bool:
        return not (self.has_begun(now) or self.is_over(now))

    def is_warned_as_idle(self, now: int) -> bool:
        return self.idle_ends_at is not None and not self.is_over(now)

    def can_go_on(self, now: int) -> bool:
        """Whether it is unfinished. One whose release is held can still be extended."""
        is_open = self.status in _OPEN_STATUSES and self.deleted_at is None
        return not self.is_over(now) or (self.release_held and is_open)


def can_go_on(now: int) -> ColumnElement[bool]:
    """`Lease.can_go_on`, in SQL."""
    is_open = Lease.status.in_(_OPEN_STATUSES) & Lease.deleted_at.is_(None)
    waits = and_(IS_WAITING, Lease.start_at > now)
    return (is_open & ((Lease.end_at > now) | Lease.release_held)) | waits


class LeaseSeries(Base):
    """How some leases came to be booked. It holds nothing itself, and they change on their own."""

    __tablename__ = "series"
    __table_args__ = (
        Index(
            "ix_series_idempotency_key",
            "idempotency_key",
            "project_id",
            unique=True,
            **where("idempotency_key IS NOT NULL"),
        ),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    revision: Mapped[int] = mapped_column(unique=True)
    """The ledger's when it was booked, which puts the list in order."""
    name: Mapped[str]
    project_id: Mapped[str] = mapped_column(index=True)
    user_id: Mapped[str]
    users: Mapped[list[str] | None] = mapped_column(JSON(none_as_null=True))
    note: Mapped[str | None]
    rrule: Mapped[str]
    timezone: Mapped[str]
    on_conflict: Mapped[str]
    skipped: Mapped[list[dict[str, Any]]] = mapped_column(JSON)
    """Each has a `number`, `start_at`, `end_at`, `error_name` and `reason`."""
    idempotency_key: Mapped[str | None]
    request_digest: Mapped[str | None]
    created_at: Mapped[int]
    deleted_at: Mapped[int | None]
