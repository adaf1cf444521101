"""Offering freed room to the leases that wait or would start sooner, in the queue's order.

A request that frees room only notes it. The scheduler offers it, or else the next request for the
same time. All entries of one kind of slot are tested at once, and those that pass are planned.
"""

from collections import defaultdict, namedtuple
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import takewhile
from typing import Any, cast

import numpy as np
from sqlalchemy import bindparam, delete, exists, insert, select, update

from blazarlite.planner.freed_room import FreedRoom, Room, Windows, hosts_of_kind, slots_of_kind
from blazarlite.planner.goals import Cause
from blazarlite.scheduling.waiting import IS_WISH, OVERLAPS, WISHES, is_held_back_in, try_to_grant
from blazarlite.store.models import FreedWindow, Lease, LeaseStatus, QueueEntry
from blazarlite.store.queue_order import Order
from blazarlite.store.transaction import Writing

_TRY_WEIGHT, _TEST_WEIGHT, _COUNT_WEIGHT = 7, 0.05, 1
"""Toward a batch: planning or granting a lease, testing a slot on a host, counting it on all."""
_MOST_TESTED = 32
"""With more hosts or kinds than this, a request notes its room untested, and nobody overtakes."""

_KINDS = select(QueueEntry.kind).where(IS_WISH, OVERLAPS).distinct().limit(_MOST_TESTED + 1)
_ANY_OVER_QUOTA = select(exists().where(QueueEntry.is_over_quota))
_UNOFFERED = select(
    exists()
    .where(IS_WISH, OVERLAPS)
    .where(FreedWindow.start_at < QueueEntry.until, FreedWindow.until > QueueEntry.start_at)
)
_NOTED = select(FreedWindow.host_id, FreedWindow.start_at, FreedWindow.until, FreedWindow.revision)
_ALL = WISHES.add_columns(
    QueueEntry.kind, QueueEntry.slot_count, QueueEntry.tried_revision
).add_columns((Lease.status == LeaseStatus.WAITING).label("is_waiting"))
_DUE = _ALL.where(QueueEntry.is_due | (QueueEntry.reservation_id == bindparam("or_id")))
_FIELDS = _ALL.selected_columns.keys()
_Entry = cast(Any, namedtuple("_Entry", _FIELDS))
"""Its fields are read several times as quickly as a row's."""


def has_unoffered_room(tx: Writing, start: int, until: int) -> bool:
    """Whether a lease that wants part of this window has yet to be offered freed room."""
    return bool(tx.session.connection().scalar(_UNOFFERED, {"start": start, "until": until}))


class Offering:
    """Offers room in one transaction."""

    def __init__(self, tx: Writing) -> None:
        self._tx = tx
        self._entries: dict[int, Any] = {}
        """By reservation id. Those that are not due are read only once there is room."""
        self._has_read_all = False
        self._by_kind = defaultdict[str, dict[int, Any]](dict)
        self._columns: dict[str, dict[str, Any]] = {}
        """Those of each kind as arrays, while none of them changes."""
        self._in_order: list[Any] = []
        self._line: list[Any] | None = None
        """Those who have not had their turn since the last grant. The last is the next."""
        self._room: dict[int, tuple[int, int]] = {}
        self._freed_at: dict[int, int] = {}
        self._moment = tx.revision
        """The revision, counted on within the transaction, so that room is offered only once."""
        self._rehearsed: set[int] = set()
        self._hosts_of = cache(lambda kind: hosts_of_kind(tx.fleet, kind))
        self._granted, self._weight = 0, 0.0

    def serve_next(self, more_room: Room) -> float:
        """Try the next lease that is due or that the room could help, and weigh that work.

        Returns 0 if there is none.
        """
        self._weight = _TRY_WEIGHT
        if more_room or self._line is None or self._granted:
            self._line_up(more_room)
        line = self._line or []
        while line and not (line[-1].is_due or self._hosts_for(line[-1])):
            line.pop()
        if not line:
            # Everyone has been offered this room.
            self._room.clear()
            return 0
        entry = line.pop(self._next_in(line))
        self._moment += 1
        self._keep(entry._replace(is_due=False, tried_revision=self._moment))
        if self._tx.is_rehearsal:
            self._rehearsed.add(entry.reservation_id)
        if try_to_grant(self._tx, entry.reservation_id):
            self._granted = entry.reservation_id
            self._weight += _TRY_WEIGHT
        return self._weight

    def leave_the_rest(self, more_room: Room, has_backlog: bool) -> None:
        """Keep for the next transaction whatever is left to offer.

        Room is tested first only if that may spare the scheduler a turn.
        """
        tx = self._tx
        # Missing slots count toward a quota too, and giving those up frees no room.
        asked = (change.before for change in tx.changes if change.cause == Cause.REQUEST)
        if more_room or any(booking.id and booking.is_short for booking in asked):
            _wake_held_back(tx)
        if more_room and (self._room or has_backlog or _is_wanted(tx, more_room)):
            self._add((host, *window, tx.revision) for host, window in more_room.items())
        rows = [
            {"host_id": host, "start_at": start, "until": until}
            | {"revision": min(self._freed_at[host], tx.revision)}
            for host, (start, until) in self._room.items()
        ]
        if rows:
            tx.execute(insert(FreedWindow), rows)

    def _add(self, windows: Iterable[Any]) -> None:
        for host, start, until, moment in windows:
            known = self._room.get(host, (start, until))
            self._room[host] = min(start, known[0]), max(until, known[1])
            self._freed_at[host] = max(moment, self._freed_at.get(host, 0))

    def _keep(self, entry: Any) -> None:
        self._forget(entry.reservation_id)
        self._entries[entry.reservation_id] = entry
        self._by_kind[entry.kind][entry.reservation_id] = entry
        self._columns.pop(entry.kind, None)

    def _forget(self, reservation_id: int) -> None:
        if entry := self._entries.pop(reservation_id, None):
            del self._by_kind[entry.kind][reservation_id]
            self._columns.pop(entry.kind, None)

    def _line_up(self, more_room: Room) -> None:
        """Begin again at the head, as there is new room or a grant has changed the order."""
        tx, connection = self._tx, self._tx.session.connection()
        if self._line is None and (noted := connection.execute(_NOTED).all()):
            self._add(noted)
            tx.execute(delete(FreedWindow))
        if more_room:
            _wake_held_back(tx)
            self._add((host, *window, self._moment) for host, window in more_room.items())
        if self._room and not self._has_read_all:
            rows, self._has_read_all = connection.execute(_ALL).all(), True
        else:
            rows = connection.execute(_DUE, {"or_id": self._granted}).all()
        self._forget(self._granted)
        for entry in map(_Entry._make, rows):
            # A rehearsal cannot store what has become of one that it has tried.
            if entry.reservation_id not in self._rehearsed:
                self._keep(entry)
        if self._line is None or any(row.reservation_id != self._granted for row in rows):
            self._order = Order(tx, list(self._entries.values()))
        self._in_order = self._order.of(self._entries.values())
        self._line, self._granted = self._in_order[::-1], 0
        self._tested: FreedRoom | None = None
        self._helped = cache(self._passing)

    def _next_in(self, line: Sequence[Any]) -> int:
        """Choose, of those who have no rival ahead, the one whose room was freed first.

        So a chain of sooner moves, which keeps freeing new room, holds up only its rivals.
        """
        if line[-1].is_due or len(self._by_kind) > _MOST_TESTED:
            return -1
        *others, head = (
            (min(self._freed_at[host] for host in hosts), position)
            for position, entry in enumerate(line)
            if (hosts := self._hosts_for(entry))
        )
        earlier = sorted((at, -position) for at, position in others if at < head[0])
        positions = (-position for _, position in earlier[:_MOST_TESTED])
        return next((at for at in positions if not self._has_rival_ahead(line[at])), -1)

    def _has_rival_ahead(self, entry: Any) -> bool:
        """Whether anyone ahead draws on its quota, or could use one of its hosts in its time.

        That includes those whom no room helps yet, as a chain may free some for them.
        """
        is_limited, hosts = self._tx.limits(entry.project_id), self._hosts_of(entry.kind)
        shares_hosts = cache(lambda kind: (self._hosts_of(kind) & hosts).any())
        for other in takewhile(lambda other: other is not entry, self._in_order):
            overlaps = other.start_at < entry.until and entry.start_at < other.until
            if overlaps and shares_hosts(other.kind):
                return True
            if is_limited and other.project_id == entry.project_id:
                return True
        return False

    def _hosts_for(self, entry: Any) -> list[int] | None:
        """The hosts with room that could help an entry."""
        return self._helped(entry.kind).get(entry.reservation_id) if self._room else None

    def _passing(self, kind: str) -> dict[int, list[int]]:
        """Find the entries of one kind that could use room which is new to them, and its hosts."""
        tx, slots = self._tx, slots_of_kind(kind)
        tested = self._tested = self._tested or FreedRoom(tx.fleet, tx.usage, self._room, tx.now)
        hosts, begins, ends = map(np.concatenate, zip(*map(tested.stretches, slots), strict=True))
        self._weight += _TEST_WEIGHT * len(slots) * min(len(self._room), _MOST_TESTED)
        if not len(hosts):
            return {}
        if kind not in self._columns:
            self._columns[kind] = _as_columns(self._by_kind[kind])
        columns = self._columns[kind]
        ids, starts = columns["reservation_id"], columns["lease_start"]
        first = np.maximum(columns["start_at"], tx.now + 60 * columns["notice_minutes"])
        leases = Windows(np.minimum(first, starts), starts, columns["until"], columns["is_waiting"])
        freed_at = np.array([self._freed_at[host] for host in hosts.tolist()])
        is_new = freed_at >= columns["tried_revision"][:, None]
        has_several = (columns["slot_count"] > 1) | (len(slots) > 1) | (not kind)
        is_there = tested.may_hold(ids, hosts) | has_several[:, None]
        fits = leases.fit(begins, ends, is_there) & is_new
        passes = fits.any(axis=1) & (starts > tx.now)
        for slot in slots:
            if (several := passes & has_several).any():
                own = Windows(*(column[several] for column in leases))
                passes[several] = tested.have_enough(slot, columns["slot_count"][several], own)
                self._weight += _COUNT_WEIGHT
        return {int(ids[row]): hosts[fits[row]].tolist() for row in np.flatnonzero(passes)}


def _as_columns(entries: Mapping[int, Any]) -> dict[str, Any]:
    """Make an array of each numeric field, in order of the reservations' ids."""
    rows = map(entries.__getitem__, sorted(entries))
    pairs = zip(_FIELDS, zip(*rows, strict=True), strict=True)
    return {name: np.array(values) for name, values in pairs if isinstance(values[0], int)}


def _is_wanted(tx: Writing, room: Room) -> bool:
    """Whether the room has space for a slot of any entry that wants some of its time."""
    starts, untils = zip(*room.values(), strict=True)
    window = {"start": min(starts), "until": max(untils)}
    kinds = tx.session.connection().scalars(_KINDS, window).all()
    if not kinds or max(len(kinds), len(room)) > _MOST_TESTED:
        return bool(kinds)
    tested = FreedRoom(tx.fleet, tx.usage, room, tx.now)
    return any(len(tested.stretches(slot)[0]) for kind in kinds for slot in slots_of_kind(kind))


def _wake_held_back(tx: Writing) -> None:
    """Have those tried again whom a quota held back, if their project may have given some up."""
    if tx.session.connection().scalar(_ANY_OVER_QUOTA):
        held_back = is_held_back_in({change.before.project_id for change in tx.changes})
        # A host that changes or comes back can alter every project's share.
        is_for_all = tx.has_changed_hosts or tx.has_reopened_hosts
        chosen = QueueEntry.is_over_quota if is_for_all else held_back
        tx.execute(update(QueueEntry).where(chosen).values(is_due=True))
