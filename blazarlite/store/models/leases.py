"""Leases, what they hold and what is bound for them."""

from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship, validates

from blazarlite.store.models.base import Base, where
from blazarlite.store.spec import Spec


class LeaseStatus(StrEnum):
    PENDING = "PENDING"
    STARTING = "STARTING"
    ACTIVE = "ACTIVE"
    TERMINATING = "TERMINATING"
    TERMINATED = "TERMINATED"
    ERROR = "ERROR"


class EventStatus(StrEnum):
    UNDONE = "UNDONE"
    IN_PROGRESS = "IN_PROGRESS"
    DONE = "DONE"
    ERROR = "ERROR"


class BindingState(StrEnum):
    BINDING = "binding"
    BOUND = "bound"
    RELEASING = "releasing"


class Kind(StrEnum):
    """What an allocation is for."""

    SLOT = "slot"
    MOVE = "move"
    """The target of an open move, which counts toward no amount, quota or usage."""
    MAINTENANCE = "maintenance"
    """It has no reservation."""


FINAL_STATUSES = (LeaseStatus.TERMINATED, LeaseStatus.ERROR)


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
        Index("ix_leases_series_id", "series_id", **where("series_id IS NOT NULL")),
        Index("ix_leases_zone_id", "zone_id", "status", **where("zone_id IS NOT NULL")),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    uuid: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    project_id: Mapped[str] = mapped_column(index=True)
    user_id: Mapped[str]
    series_id: Mapped[str | None] = mapped_column(ForeignKey("series.id"))
    start_at: Mapped[int]
    end_at: Mapped[int]
    before_end_lead: Mapped[int]
    before_end_round: Mapped[int] = mapped_column(default=1)
    """Rises when `before_end` must fire again."""
    status: Mapped[str] = mapped_column(default=LeaseStatus.PENDING)
    verdict: Mapped[str | None]
    """Why the lease did not run its course."""
    trouble: Mapped[str | None]
    """What it is waiting for or retrying at present."""
    start_event: Mapped[str] = mapped_column(default=EventStatus.UNDONE)
    before_end_event: Mapped[str] = mapped_column(default=EventStatus.UNDONE)
    generation: Mapped[int] = mapped_column(default=0)
    next_run_at: Mapped[int | None]
    claim: Mapped[str | None]
    claimed_until: Mapped[int] = mapped_column(default=0)
    waiting: Mapped[bool] = mapped_column(default=False)
    """A bind waits for someone's release."""
    retrying: Mapped[bool] = mapped_column(default=False)
    blames: Mapped[int] = mapped_column(default=0)
    """Binds in a row for which the driver blamed a host."""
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

    def is_over(self, now: int) -> bool:
        return self.end_at <= now or self.deleted_at is not None or self.status in FINAL_STATUSES


class Retried:
    """The back-off of a driver call that has failed."""

    attempts: Mapped[int] = mapped_column(default=0)
    failing_since: Mapped[int | None]
    retry_at: Mapped[int] = mapped_column(default=0)
    error: Mapped[str | None]

    def forget_failures(self) -> None:
        self.attempts, self.failing_since, self.retry_at, self.error = 0, None, 0, None

    def has_failed_for(self, seconds: int, now: int) -> bool:
        return self.failing_since is not None and now - self.failing_since >= seconds


class Reservation(Retried, Base):
    """Its retry columns are those of `before_end`."""

    __tablename__ = "reservations"

    id: Mapped[int] = mapped_column(primary_key=True)
    uuid: Mapped[str] = mapped_column(unique=True)
    lease_id: Mapped[int] = mapped_column(ForeignKey("leases.id"), index=True)
    position: Mapped[int]
    spec: Mapped[Spec]
    owed: Mapped[bool] = mapped_column(default=False, index=True)
    """Marks it for refilling. How much is owed follows from the allocations."""
    rearrange_at: Mapped[int | None]
    """When to look for moves that make room for what is owed."""
    stranded_by: Mapped[str | None]
    """The failed bind that left its start short. That is ERROR unless rearranging makes room."""
    staged: Mapped[bool] = mapped_column(default=False)
    """A move or maintenance has left it with other slots at one time than at another."""
    relabelled: Mapped[bool] = mapped_column(default=False)
    """A cloud has changed the properties of a host under its running work, which stays there."""
    tagged: Mapped[bool] = mapped_column(default=False, index=True)
    """The spec has tags."""
    missing_resources: Mapped[bool] = mapped_column(default=False)
    resources_changed: Mapped[bool] = mapped_column(default=False)
    aggregate_id: Mapped[int | None]
    server_group_id: Mapped[str | None]
    """Only one that was imported has a group."""
    warned_round: Mapped[int] = mapped_column(default=0)
    """The lease's `before_end_round` that was last dealt with."""

    lease: Mapped[Lease] = relationship(back_populates="reservations")
    allocations: Mapped[list["Allocation"]] = relationship(
        lazy="selectin", order_by="Allocation.id"
    )
    bindings: Mapped[list["Binding"]] = relationship(
        back_populates="reservation",
        lazy="selectin",
        order_by="Binding.host_id",
        cascade="all, delete-orphan",
    )

    preparation: Mapped["Preparation | None"] = relationship(cascade="all, delete-orphan")

    @validates("spec")
    def _follow_spec(self, _: str, spec: Spec) -> Spec:
        self.tagged = bool(spec.tags)
        return spec

    def live_allocations(self, now: int) -> list["Allocation"]:
        return [each for each in self.allocations if now < each.end_at > each.start_at]

    def allocations_at(self, moment: int, kind: Kind | None = Kind.SLOT) -> list["Allocation"]:
        """At a moment from now on and inside the lease. A kind of None is any."""
        live = self.live_allocations(moment)
        if not self.staged:
            return [] if kind == Kind.MOVE else live
        return [each for each in live if each.start_at <= moment and kind in (None, each.kind)]

    def slots_at(self, moment: int, kind: Kind | None = Kind.SLOT) -> dict[int, int]:
        """By host id."""
        slots: dict[int, int] = {}
        for each in self.allocations_at(moment, kind):
            slots[each.host_id] = slots.get(each.host_id, 0) + each.slots
        return slots

    def held(self, now: int, kind: Kind | None = Kind.SLOT) -> dict[int, int]:
        """Slots by host id, now or at the lease's start."""
        return self.slots_at(max(now, self.lease.start_at) if self.staged else now, kind)

    def turning_points(self, now: int) -> list[int]:
        """Now or the lease's start, and each later moment at which its slots change."""
        first, end = max(now, self.lease.start_at), self.lease.end_at
        live = self.live_allocations(now) if self.staged else []
        moments = {at for each in live for at in (each.start_at, each.end_at) if first < at < end}
        return [first, *sorted(moments)]

    def move_targets(self, now: int) -> list["Allocation"]:
        """There are some for as long as a move is open."""
        return [each for each in self.live_allocations(now) if each.kind == Kind.MOVE]


class Allocation(Base):
    """Slots of one host over a window.

    Rows are never deleted, so that a snapshot learns of every change from `revision`. One that
    has begun is cut at now; one that has not is emptied: it has no slots and no length.
    """

    __tablename__ = "allocations"
    __table_args__ = (Index("ix_allocations_host_id", "host_id", "held_until"),)

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    kind: Mapped[str] = mapped_column(default=Kind.SLOT)
    reservation_id: Mapped[int | None] = mapped_column(ForeignKey("reservations.id"), index=True)
    host_id: Mapped[int] = mapped_column(ForeignKey("hosts.id"))
    whole: Mapped[bool]
    pinned: Mapped[bool] = mapped_column(default=False)
    slots: Mapped[int]
    size: Mapped[dict[str, int]] = mapped_column(JSON)
    """Of one slot; empty when the host is held whole."""
    host_size: Mapped[dict[str, int] | None] = mapped_column(JSON(none_as_null=True))
    """Of a host held whole, as it was when it was taken: resizing it rewrites no past use."""
    start_at: Mapped[int]
    end_at: Mapped[int]
    held_until: Mapped[int] = mapped_column(index=True)
    """The end plus cleaning time."""
    revision: Mapped[int] = mapped_column(index=True)


class Preparation(Retried, Base):
    """What a cloud has for a reservation beside hosts: from before it is made until it is gone."""

    __tablename__ = "preparations"

    reservation_id: Mapped[int] = mapped_column(ForeignKey("reservations.id"), primary_key=True)
    shape: Mapped[str | None]
    """A digest of what was last prepared. Null while that is not known to be there."""
    has_drifted: Mapped[bool] = mapped_column(default=False)


class Binding(Retried, Base):
    """One host of a reservation's aggregate: from before the bind until after the release."""

    __tablename__ = "bindings"

    reservation_id: Mapped[int] = mapped_column(ForeignKey("reservations.id"), primary_key=True)
    host_id: Mapped[int] = mapped_column(ForeignKey("hosts.id"), primary_key=True, index=True)
    slots: Mapped[int]
    devices: Mapped[dict[str, list[int]]] = mapped_column(JSON)
    state: Mapped[str]
    confirmed: Mapped[bool] = mapped_column(default=False)
    """A bind has succeeded here, so the tenant's work may be running."""

    reservation: Mapped[Reservation] = relationship(back_populates="bindings")

    def devices_for(self, slots: int, spec: Spec) -> dict[str, list[int]]:
        """The devices of the first `slots`: fewer than all while a shrink is under way."""
        if spec.whole:
            return self.devices
        return {name: units[: slots * spec.size[name]] for name, units in self.devices.items()}
