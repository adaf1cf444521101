"""A lease's requests, what each of them holds, and the queue of those that lack something."""

from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property
from typing import Any

from sqlalchemy import JSON, ColumnElement, Connection, ForeignKey, Index, cast, false, select, text
from sqlalchemy.orm import Mapped, Session, mapped_column, object_session, relationship, validates
from sqlalchemy.orm.attributes import set_committed_value

from blazarlite.model.holding import Holding, Kind, Slots, Span
from blazarlite.model.spec import Spec
from blazarlite.store.models.base import Base, Retried, SharedJson, among, where, where_set
from blazarlite.store.models.bindings import Binding, BindingState, Preparation
from blazarlite.store.models.leases import Lease


class Reservation(Retried, Base):
    """One reservation of a lease. Its retry columns are those of `before_end`."""

    __tablename__ = "reservations"

    id: Mapped[int] = mapped_column(primary_key=True)
    uuid: Mapped[str] = mapped_column(unique=True)
    lease_id: Mapped[int] = mapped_column(ForeignKey("leases.id"), index=True)
    position: Mapped[int]
    spec: Mapped[Spec]
    had: Mapped[int] = mapped_column(default=0, server_default="0")
    """How many slots it had before a loss that is not made good yet."""
    home: Mapped[list[list[int]] | None] = mapped_column(JSON(none_as_null=True))
    """Each host of that loss, with the slots that it had there and whether it was disabled."""
    returned: Mapped[list[int] | None] = mapped_column(JSON(none_as_null=True))
    """The hosts with its kept work that have recovered since it was last healed."""
    stranded_by: Mapped[str | None]
    """The failed bind that left its start short. That is ERROR unless rearranging makes room."""
    relabelled: Mapped[bool] = mapped_column(default=False)
    """A cloud has changed the properties of a host under its running work, which stays there."""
    count_work_at: Mapped[int | None]
    """When to ask the cloud where its work runs. It matters only while a host is kept."""
    reached_at: Mapped[int | None]
    """Set when the ledger's time goes back: its slots stay as they had become by this moment."""
    resized_at: Mapped[int | None]
    """When it was last resized while it ran."""
    tagged: Mapped[bool] = mapped_column(default=False, index=True)
    """The spec has tags."""
    missing_resources: Mapped[bool] = mapped_column(default=False)
    resources_changed: Mapped[bool] = mapped_column(default=False)
    aggregate_id: Mapped[int | None]
    server_group_id: Mapped[str | None]
    """Only one that was imported has a group."""
    warned_round: Mapped[int] = mapped_column(default=0)
    """The lease's `before_end_round` that was last dealt with."""
    bound_round: Mapped[int] = mapped_column(default=0, server_default="0")
    """The lease's `access_round` of which its last successful bind told."""

    lease: Mapped[Lease] = relationship(back_populates="reservations")
    bindings: Mapped[list[Binding]] = relationship(
        back_populates="reservation",
        lazy="selectin",
        order_by="Binding.host_id",
        cascade="all, delete-orphan",
    )
    preparation: Mapped[Preparation | None] = relationship(cascade="all, delete-orphan")

    @validates("spec")
    def _follow_spec(self, _: str, spec: Spec) -> Spec:
        self.tagged = bool(spec.tags)
        return spec

    @cached_property
    def holding(self) -> Holding:
        """Its allocations. One query reads those of all the session's reservations."""
        if (session := object_session(self)) is None or self.id is None:
            return Holding()
        loaded = session.identity_map.values()
        _load_holdings(session, [row for row in loaded if isinstance(row, Reservation)])
        return self.holding

    def own_time(self, now: int) -> int:
        """The moment by which its slots are read, which never goes back past a change to them."""
        return max(now, self.reached_at) if self.reached_at else now

    def held(self, now: int, kind: Kind | None = Kind.SLOT) -> Slots:
        """Its slots of one kind or of any, now or at the lease's start."""
        moment = self.own_time(max(now, self.lease.start_at))
        return self.holding.slots(moment, kind) if kind else self.holding.slots(moment)

    def slots_with_move(self, moment: int) -> Slots:
        """Its own slots and those of its move's target."""
        return self.holding.slots(self.own_time(moment), Kind.SLOT, Kind.MOVE)

    def kept(self, now: int) -> Slots:
        """The slots that it has lost, and where its work is kept."""
        return self.holding.slots(self.own_time(now), Kind.KEPT)

    def bind_again(self) -> None:
        """Have its next run tell the driver of all its hosts again."""
        for binding in self.bindings:
            if binding.state == BindingState.BOUND:
                binding.state = BindingState.BINDING


class Allocation(Base):
    """Slots of one host over a window: a stored `Span`.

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
    preemptible: Mapped[bool] = mapped_column(default=False, server_default=false())
    """As its reservation is, so that snapshots and accounts need not read specs."""
    slots: Mapped[int]
    size: Mapped[dict[str, int]] = mapped_column(JSON)
    """Of one slot; empty when the host is held whole."""
    host_size: Mapped[dict[str, int] | None] = mapped_column(JSON(none_as_null=True))
    """Of a host held whole, as it was when it was taken: resizing it rewrites no past use."""
    prices: Mapped[list[list[int]] | None] = mapped_column(JSON(none_as_null=True))
    """Of one slot, as `rates.Prices`."""
    start_at: Mapped[int]
    end_at: Mapped[int]
    held_until: Mapped[int] = mapped_column(index=True)
    """The end plus cleaning time."""
    revision: Mapped[int] = mapped_column(index=True)


class Rank(IntEnum):
    """Who gets freed room first."""

    SHORT = 0
    SPARES = 1
    """It has its minimum."""
    CUT = 2
    """Its lease was cut short for a guaranteed one."""
    WISH = 3
    """It lacks nothing, but its lease waits or would start sooner."""


_LACKS = f"rank < {Rank.WISH:d}"
IS_LACKING = text(f"queue.{_LACKS}")
"""The entry is for slots or time, and no wish. Written out, for the partial index."""


class QueueEntry(Base):
    """A reservation that lacks something, or that must be looked at after a change of hosts."""

    __tablename__ = "queue"
    __table_args__ = (
        Index("ix_queue_due", "rank", "lease_start", **where_set("is_due")),
        Index("ix_queue_lacking", "start_at", **where(_LACKS)),
        Index("ix_queue_over_quota", "reservation_id", **where_set("is_over_quota")),
    )

    reservation_id: Mapped[int] = mapped_column(ForeignKey("reservations.id"), primary_key=True)
    is_due: Mapped[bool] = mapped_column(default=True)
    """Something has changed since it was last served."""
    rank: Mapped[int] = mapped_column(default=0)
    """Entries are served by rank, and those that lack slots then by `lease_start`."""
    lease_start: Mapped[int]
    start_at: Mapped[int]
    until: Mapped[int] = mapped_column(index=True)
    """With `start_at`, the window in which it needs room."""
    load: Mapped[dict[str, int]] = mapped_column(JSON, default={})
    """The least that would help it throughout that window. Empty if any room might."""
    keys: Mapped[list[str]] = mapped_column(JSON, default=[])
    """The host properties that decide which hosts it may have."""
    owed: Mapped[list[Any] | None] = mapped_column(JSON(none_as_null=True))
    """The charges for which its shortfall counts toward a quota, unless it is due."""
    searched_revision: Mapped[int] = mapped_column(default=0)
    """The ledger's when a search last found no room for it."""
    search_at: Mapped[int] = mapped_column(default=0)
    """When to search again, if that search proved nothing."""
    is_over_quota: Mapped[bool] = mapped_column(default=False, server_default=false())
    """There is room for its wish, but its quota does not allow it."""
    kind: Mapped[str] = mapped_column(default="", server_default="")
    """The shapes of the slots that it wishes for, so that like entries are tested together."""
    slot_count: Mapped[int] = mapped_column(default=1, server_default="1")
    """How many of those it needs at least."""
    tried_revision: Mapped[int] = mapped_column(default=0, server_default="0")
    """The ledger's when its wish was last tried. Room that was freed before is no news to it."""


class FreedWindow(Base):
    """Freed room that has yet to be offered to the queue's wishes."""

    __tablename__ = "freed_windows"

    id: Mapped[int] = mapped_column(primary_key=True)
    host_id: Mapped[int]
    start_at: Mapped[int]
    until: Mapped[int]
    revision: Mapped[int]


SPAN = (
    *(Allocation.host_id, Allocation.start_at, Allocation.end_at, Allocation.held_until),
    *(Allocation.slots, Allocation.kind, Allocation.id, Allocation.pinned),
    *(cast(Allocation.host_size, SharedJson), cast(Allocation.prices, SharedJson)),
    cast(Allocation.size, SharedJson),
)
"""The columns that make a `Span`."""
_HOLDINGS = select(Allocation.reservation_id, *SPAN).order_by(
    Allocation.reservation_id, Allocation.id
)


def read_holdings(connection: Connection, chosen: ColumnElement[bool]) -> defaultdict[int, Holding]:
    """Read the chosen allocations, by their reservation's id."""
    spans: dict[Any, list[Span]] = defaultdict(list)
    for own_id, *fields in connection.execute(_HOLDINGS.where(chosen)).all():
        spans[own_id].append(Span._make(fields))
    return defaultdict(Holding, {own_id: Holding(own) for own_id, own in spans.items()})


def load_hosts(session: Session, rows: Sequence[Reservation]) -> None:
    """Read the holdings and bindings of just these reservations, as far as they are unread."""
    _load_holdings(session, rows)
    if bindings := {row.id: list[Binding]() for row in rows if "bindings" not in vars(row)}:
        theirs = select(Binding).where(among(Binding.reservation_id, bindings))
        for binding in session.scalars(theirs.order_by(Binding.reservation_id, Binding.host_id)):
            bindings[binding.reservation_id].append(binding)
        for row in rows:
            if row.id in bindings:
                set_committed_value(row, "bindings", bindings[row.id])


def _load_holdings(session: Session, rows: Sequence[Reservation]) -> None:
    if unread := {row.id: row for row in rows if "holding" not in vars(row)}:
        holdings = read_holdings(session.connection(), among(Allocation.reservation_id, unread))
        for own_id, row in unread.items():
            row.holding = holdings[own_id]
