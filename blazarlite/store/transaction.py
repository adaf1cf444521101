"""What a service holds while it reads or writes the ledger."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from sqlalchemy import Executable, insert, select, update
from sqlalchemy.orm import Session

from blazarlite.config import Settings
from blazarlite.model.events import EventKind
from blazarlite.model.holding import Span
from blazarlite.model.limits import FOREVER
from blazarlite.model.quota_limits import Limits
from blazarlite.model.resources import footprint
from blazarlite.planner.fleet import Fleet
from blazarlite.planner.goals import Change
from blazarlite.planner.quotas.account import Account, Allocated
from blazarlite.planner.quotas.shares import Weights
from blazarlite.planner.usage import Hold, Usage
from blazarlite.store.accounts import caught_up, load_account, with_owed
from blazarlite.store.bulk import (
    AllocationRow,
    insert_allocations,
    insert_leases,
    update_allocations,
)
from blazarlite.store.models import Host, Lease, LedgerHead, PastHost, Project, Reservation
from blazarlite.store.past_hosts import past_rows
from blazarlite.store.snapshot import (
    FORGET_AFTER_SECONDS,
    FleetSnapshot,
    Snapshots,
    UsageSnapshot,
    host_facts,
    owner_of,
)
from blazarlite.turns import WRITES

_UPDATE_HEAD = update(LedgerHead)


class Event(NamedTuple):
    """Something that has happened to a lease, for its history and for notifications."""

    lease: Lease
    kind: EventKind
    details: dict[str, Any]


class DeviceEvent(NamedTuple):
    """A host's device has failed or recovered."""

    host: Host
    resource: str
    number: int


class Reading:
    planning_seconds = 0
    """How long it may take until what is planned here is stored, if that has mattered before."""

    def __init__(self, session: Session, head: Callable[[], Any], snapshots: Snapshots) -> None:
        self.session = session
        self._read_head = head
        self._snapshots = snapshots
        self._accounts: dict[str, Account] = {}
        """Each is read once, as the process's cache moves on with other threads' writes."""
        self.queue_positions: dict[int, int] = {}
        """By lease id, once a view has needed them."""

    @cached_property
    def head(self) -> Any:
        """The ledger's own row as the transaction found it."""
        return self._read_head()

    @cached_property
    def queue_due_at(self) -> int | None:
        """When the queue next has work, or None while it is empty. A write keeps it current."""
        due_at: int | None = self.head.queue_due_at
        return due_at

    @property
    def now(self) -> int:
        now: int = self.head.now
        return now

    @property
    def fleet(self) -> Fleet:
        return self._hosts.fleet

    @property
    def private_keys(self) -> frozenset[str]:
        return self._hosts.private_keys

    @property
    def usage(self) -> Usage:
        return self._catch_up(self.head.revision).usage

    def quota_source(self, project_id: str) -> str | None:
        """Whose quota applies to the project."""
        return self._hosts.source(project_id)

    def limits(self, project_id: str) -> Limits | None:
        """The limits that apply. Once any share is set, every project is held to one."""
        return self._hosts.limits(project_id) or (Limits() if self.has_shares else None)

    @property
    def has_shares(self) -> bool:
        return self._hosts.weights is not None

    @cached_property
    def weights(self) -> Weights | None:
        """The shares of all projects, or None while none is set."""
        if (weights := self._hosts.weights) is None or not weights.default:
            return weights
        projects = frozenset(self.session.connection().scalars(select(Project.id)))
        return replace(weights, others=projects.difference(weights.own))

    def judges_hosts(self, project_id: str) -> bool:
        """Whether it matters to the project's quota which hosts its instances are on."""
        basis = self._hosts.basis(project_id, self.fleet)
        return bool(basis.own_hosts or basis.counts_hosts)

    def account(self, project_id: str) -> Account:
        """What the project has booked, with its shortfall."""
        if self.queue_due_at is None:
            return self.booked(project_id)
        return with_owed(self.booked(project_id), self.session.connection(), self.fleet, self.now)

    def booked(self, project_id: str) -> Account:
        """What the project has booked."""
        return self._read_account(project_id, self.head.revision, is_committed=True)

    def _read_account(self, project_id: str, revision: int, is_committed: bool) -> Account:
        connection, basis = self.session.connection(), self._hosts.basis(project_id, self.fleet)
        if (account := self._accounts.get(project_id)) is None or account.basis != basis:
            known = self._snapshots.account(project_id, basis, self.now)
            account = known or load_account(connection, project_id, basis, revision, self.now)
            account = self._accounts[project_id] = caught_up(account, connection, revision)
            if is_committed:
                self._snapshots.keep(account, self.now)
        return account

    def _catch_up(self, revision: int) -> UsageSnapshot:
        self._hosts, usage = self._snapshots.ledger(
            self.session.connection(), revision, self.head.fleet_revision, self.now
        )
        return usage

    @cached_property
    def _hosts(self) -> FleetSnapshot:
        return self._snapshots.fleet(self.session.connection(), self.head.fleet_revision)


class Writing(Reading):
    """A transaction that changes the ledger. Its fleet and usage include its own changes.

    A rehearsal holds no lock and stores nothing: its changes stay in the objects that it loads.
    """

    settings: Settings
    """Set, like `in_cloud`, for a transaction that may change what is held."""

    def __init__(
        self, session: Session, head: Any, snapshots: Snapshots, is_rehearsal: bool = False
    ) -> None:
        super().__init__(session, lambda: head, snapshots)
        self.is_rehearsal = is_rehearsal
        self.is_abandoned = False
        self.revision: int = head.revision + is_rehearsal
        self.in_cloud = False
        """Whether leases have things to prepare before they start."""
        self.numbered: Sequence[str] = ()
        """The resources whose units have numbers."""
        self.freed: dict[int, tuple[int, int]] = {}
        """By host id, the window in which it may have made room."""
        self.has_reopened_hosts = False
        """It has called off maintenance, which gives every share back what that withheld."""
        self.woken: set[int] = set()
        """The reservations that the queue has yet to look at."""
        self.reservations: dict[int, Reservation] = {}
        """Those that it has planned for. They are kept here so that each is read once."""
        self.changes: list[Change] = []
        self.events: list[Event | Host | DeviceEvent] = []
        snapshots.drop_if_past(self.revision - 1)
        # Both before the first write, so that they are read from committed rows.
        known = self._catch_up(self.revision - 1)
        # Allocations are numbered here, under the lock, so that one statement inserts them all.
        self._usage, self._last_id = known.usage, known.last_id
        self._fleet = self._hosts.fleet
        self._outdated_hosts: set[int] = set()
        self._head_values: dict[str, int | None] = {}
        self._new_holds: dict[int, Hold] = {}
        self.allocated: list[Allocated] = []
        """The allocations of leases that it has written."""

    @property
    def fleet(self) -> Fleet:
        return self._fleet

    @property
    def usage(self) -> Usage:
        if self._new_holds:
            self._usage = self._usage.updated(
                list(self._new_holds.values()), self.now - FORGET_AFTER_SECONDS
            )
            self._new_holds = {}
        return self._usage

    def booked(self, project_id: str) -> Account:
        """What the project has booked, with this transaction's changes."""
        own = [rows for rows in self.allocated if rows.project_id == project_id]
        # Once it has written the project's rows it reads those too, which no cache may have.
        is_committed = self.is_rehearsal or not own
        account = self._read_account(project_id, self.revision - is_committed, is_committed)
        return account.with_allocated(own, account.revision) if own else account

    @property
    def has_changed_hosts(self) -> bool:
        return self._fleet is not self._hosts.fleet

    def execute(self, statement: Executable, rows: Any = None) -> None:
        """Run a statement that writes, unless this is a rehearsal."""
        if not self.is_rehearsal:
            self.session.connection().execute(statement, rows)

    def flush(self) -> None:
        """Write the changed objects, unless this is a rehearsal."""
        if not self.is_rehearsal:
            self.session.flush()

    def abandon(self) -> None:
        """Undo all that it has done. It must not be used again."""
        self.is_abandoned = True
        self.session.rollback()

    def store_spans(self, owned: Iterable[tuple[Reservation | None, Sequence[Span]]]) -> list[Span]:
        """Write spans of reservations, or of none, and return them in order with their ids."""
        stored, hosts, revision = [], self._fleet.hosts, self.revision
        new: list[AllocationRow] = []
        changed: list[AllocationRow] = []
        for reservation, spans in owned:
            WRITES.give_way()
            own_id = reservation.id if reservation else None
            asked, whole = (
                (reservation.spec.size, reservation.spec.whole) if reservation else ({}, True)
            )
            moment = reservation.own_time(self.now) if reservation else self.now
            preemptible = bool(reservation and reservation.spec.preemptible)
            displaceable = (own_id or 0) if preemptible else 0
            usual, rows = footprint(asked, whole), []
            for span in spans:
                host, start, end, until, slots, kind, span_id, pinned, host_size, prices, _ = span
                size, is_new = span.size_at(moment, asked), not span_id
                load = usual if size is asked else footprint(size, whole)
                if is_new:
                    span_id = self._last_id = self._last_id + 1
                    host_size = hosts[host].size if whole else None
                place = (span_id, own_id, host, whole, host_size, size, revision)
                rows.append(
                    AllocationRow(
                        *place, kind, start, end, until, slots, pinned, preemptible, prices
                    )
                )
                (new if is_new else changed).append(rows[-1])
                owner = owner_of(own_id, kind, pinned)
                self._new_holds[span_id] = Hold(
                    span_id, owner, host, start, until, slots, load, displaceable, until - end
                )
                stored.append(Span(*span[:6], span_id, pinned, host_size, prices, size))
            if reservation:
                lease = reservation.lease
                self.allocated.append(
                    Allocated(lease.id, lease.project_id, lease.user_id, rows, lease.past_owners)
                )
        if new and not self.is_rehearsal:
            insert_allocations(self.session.connection(), new)
        if changed and not self.is_rehearsal:
            update_allocations(self.session.connection(), changed)
        return stored

    def owners_changed(self, leases: Iterable[Lease]) -> None:
        """Stamp an allocation of each lease, from which every process's accounts learn of that."""
        holders = (
            next((row for row in lease.reservations if row.holding), None) for lease in leases
        )
        self.store_spans((row, row.holding[-1:]) for row in holders if row)

    def store_leases(self, leases: Sequence[Lease]) -> None:
        """Insert new leases, which must not be changed afterwards."""
        if not self.is_rehearsal:
            insert_leases(self.session.connection(), leases)

    def as_snapshot(self) -> UsageSnapshot:
        return UsageSnapshot(self.revision, self.now, self.usage, self._last_id)

    def free(self, host_id: int, start: int, until: int) -> None:
        """Note that a host may have more room in a window."""
        known = self.freed.get(host_id, (start, until))
        self.freed[host_id] = min(start, known[0]), max(until, known[1])

    def hosts_changed(self, hosts: Iterable[Host]) -> None:
        """Take note of hosts that are new or changed, and keep what they were until now."""
        facts = []
        for host in hosts:
            host.revision, host.updated_at = self.revision, self.now
            facts.append(host_facts(host))
            self.free(host.id, self.now, FOREVER)
        # Only what was committed has a past, and the first change here has kept that.
        firsts = [host for host in facts if host.id not in self._outdated_hosts]
        if rows := past_rows(self._hosts.fleet, firsts, self.now):
            self.execute(insert(PastHost), rows)
            self._outdated_hosts.update(row["host_id"] for row in rows)
        self._fleet = self._fleet.updated(facts)
        self.set_head(fleet_revision=self.revision)

    def set_queue_due_at(self, moment: int | None) -> None:
        if moment != self.queue_due_at:
            self.queue_due_at = moment
            self.set_head(queue_due_at=moment)

    def set_head(self, **values: int | None) -> None:
        if not values.items() <= self._head_values.items():
            self._head_values |= values
            self.execute(_UPDATE_HEAD, values)
