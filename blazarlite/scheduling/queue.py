"""The queue of reservations that lack something: who is woken, and in which order they are served.

An entry is served by healing its reservation, or undoing its cut, with the room that there is. That
takes no search, and so is quick enough to be done under the lock, a batch at a time. What room is
left goes to the leases that wait or would start sooner (`offering.py`).
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Text, cast, delete, exists, func, insert, select

from blazarlite.config import seconds
from blazarlite.model.booking import Booking
from blazarlite.model.limits import FOREVER
from blazarlite.model.resources import footprint
from blazarlite.model.spec import keys_required, read_spec
from blazarlite.planner.availability import fitting_on
from blazarlite.planner.demand import constraints_of, demand_of
from blazarlite.planner.gaps import longest_stay, pieces, spans_after
from blazarlite.planner.quotas.account import owed_charges
from blazarlite.planner.usage import MAINTENANCE
from blazarlite.scheduling.apply import schedule_now
from blazarlite.scheduling.offering import Offering, has_unoffered_room
from blazarlite.scheduling.policy.cuts import helpful_window
from blazarlite.scheduling.policy.healing import healing_goals
from blazarlite.scheduling.reading import bookings_by_id, holders_of, site_of
from blazarlite.scheduling.reprieves import undo_cuts
from blazarlite.scheduling.waiting import OVERLAPS, entry_of
from blazarlite.store.models import (
    Allocation,
    FreedWindow,
    Lease,
    QueueEntry,
    Rank,
    Reservation,
    among,
)
from blazarlite.store.models.base import SharedJson
from blazarlite.store.models.head import LedgerHead
from blazarlite.store.models.reservations import IS_LACKING
from blazarlite.store.queries import enqueue_due
from blazarlite.store.transaction import Reading, Writing

BATCH = 50
"""How many entries one transaction serves. A wide reservation counts as several."""
_SPANS_PER_ENTRY, _SPEC_BYTES_PER_ENTRY = 20, 2000
_MOST_TESTED_HOSTS = 32
"""With room on more hosts than this, all entries of that time are woken untested."""

_PLACE = (QueueEntry.rank, QueueEntry.lease_start, QueueEntry.reservation_id)
_DUE = select(*_PLACE).where(QueueEntry.is_due, IS_LACKING).order_by(*_PLACE)
_SHORT = select(
    *_PLACE, QueueEntry.start_at, QueueEntry.until, cast(QueueEntry.load, SharedJson)
).where(IS_LACKING, OVERLAPS)
_NEXT_TURN = select(
    func.min(QueueEntry.until),
    exists().where(QueueEntry.is_due).correlate(None) | select(FreedWindow).exists(),
    select(QueueEntry).where(IS_LACKING).correlate(None).exists(),
)


class Place(NamedTuple):
    """A reservation's place in the queue. The lowest is served first."""

    rank: int
    lease_start: int
    id: int


def is_due(tx: Reading) -> bool:
    return tx.queue_due_at is not None and tx.queue_due_at <= tx.now


def has_due_shortfalls(tx: Reading) -> bool:
    return any(_first_due(tx))


def is_ahead_of(tx: Writing, start: int, until: int) -> bool:
    """Whether the queue has work to do that may take room in this window."""
    if not is_due(tx):
        return False
    competing = select(exists().where(QueueEntry.is_due, OVERLAPS))
    window = {"start": start, "until": until}
    return bool(
        _ended_on(tx)
        or tx.session.connection().scalar(competing, window)
        or has_unoffered_room(tx, start, until)
    )


def serve(tx: Writing, backlog: bool = False, everyone: bool = False) -> bool:
    """Serve one batch of the queue, and return whether all who lack slots were served.

    Only a transaction that has come for the `backlog` begins on a long queue, or serves waiting and
    `sooner` leases. Those who are left over stay due. A rehearsal may serve `everyone`.
    """
    if tx.queue_due_at is None and not tx.woken:
        tx.freed.clear()
        return True
    if len(tx.woken) > BATCH and not (backlog or everyone or tx.is_rehearsal):
        # So many are put in order by the database.
        tx.flush()
        _mark_due(tx, [Place(0, 0, own_id) for own_id in tx.woken])
        tx.woken.clear()
        tx.set_queue_due_at(min(tx.now, tx.queue_due_at or tx.now))
    line, room, offers = _Line(tx), math.inf if everyone else BATCH, 1
    waiting = line.waiting()
    if not backlog and (len(waiting) if line.has_untested else len(line.due)) > room:
        room = 0
    offering = Offering(tx)
    while room > 0:
        if not waiting:
            if not (weight := (backlog or everyone) and offering.serve_next(line.take_new_room())):
                break
            waiting, room = line.waiting(), room - weight
            continue
        # Freed room is mostly gone once one has taken it, so it is offered to few at first.
        batch, weight = _one_batch(tx, waiting[: len(line.due) + offers], min(room, BATCH))
        others_lack_their_minimum = len(waiting) > len(batch) and not waiting[len(batch)].rank
        unmet = serve_now(tx, batch, with_spares=not others_lack_their_minimum)
        line.mark_served(batch, again=unmet if others_lack_their_minimum else ())
        waiting, room, offers = line.waiting(), room - weight, offers * 2
    _mark_due(tx, [place for place in waiting if place not in line.stored])
    offering.leave_the_rest(line.take_new_room(), is_due(tx))
    _set_next_turn(tx)
    return not waiting


class _Line:
    """Those who wait to be served in one transaction."""

    def __init__(self, tx: Writing) -> None:
        tx.flush()
        self._tx, passed = tx, _catch_up(tx)
        self.stored = set(_first_due(tx))
        """Those of them whom the table has as due."""
        self.due = {place.id: place for place in (*passed, *self.stored)}
        self._freed: dict[int, tuple[int, int]] = {}
        self._new_room: dict[int, tuple[int, int]] = {}
        self._tried: set[int] = set()
        """Those who have been served since room was last freed."""

    @property
    def has_untested(self) -> bool:
        return len(self._freed) > _MOST_TESTED_HOSTS

    def waiting(self) -> list[Place]:
        """List, in order, those who are due and those whom the freed room could still help."""
        tx = self._tx
        self.due |= _places(tx, tx.woken)
        tx.woken.clear()
        if tx.freed:
            self._freed |= (freed := _note_freed(tx, self._freed))
            self._new_room |= freed
            self._tried.clear()
        helped = {p.id: p for p in _could_help(tx, self._freed) if p.id not in self._tried}
        return sorted((helped | self.due).values())

    def take_new_room(self) -> dict[int, tuple[int, int]]:
        """The room freed since the last call, apart from that of leases that have run out."""
        room, self._new_room = self._new_room, {}
        return {host: window for host, window in room.items() if window[1] > self._tx.now + 1}

    def mark_served(self, ids: set[int], again: Iterable[Booking]) -> None:
        """Take these off the line. Any of `again` that has its minimum goes to its back."""
        self.due = {own_id: place for own_id, place in self.due.items() if own_id not in ids}
        self.due |= {b.id: Place(_rank(b), b.start, b.id) for b in again if _rank(b)}
        self.stored = {place for place in self.stored if place.id not in ids}
        self._tried |= ids


def serve_now(tx: Writing, ids: Collection[int], with_spares: bool = True) -> list[Booking]:
    """Heal these reservations, and return those that still lack slots or time."""
    bookings = bookings_by_id(tx, ids)
    held = {span.host for booking in bookings for span in booking.live}
    if overbooked := held & tx.fleet.overbooked_until.keys():
        bookings = bookings_by_id(tx, ids := {*ids, *_sharing(tx, overbooked)})
    unfinished = [booking for booking in bookings if not (booking.is_over or booking.is_waiting)]
    plan = schedule_now(tx, healing_goals(site_of(tx), unfinished, with_spares))
    healed = [change.after for change in plan.changes.values()]
    over_quota_by_cut_lease = undo_cuts(tx, healed) if with_spares else {}
    if over_quota_by_cut_lease:
        # Undoing a cut may have changed them.
        bookings, healed = bookings_by_id(tx, ids), bookings_by_id(tx, [b.id for b in healed])
    tx.woken.difference_update(ids)
    entries = {
        booking.id: entry | {"is_over_quota": over_quota_by_cut_lease.get(booking.lease_id, False)}
        for booking in healed
        if (entry := _entry(tx, booking))
    }
    tx.execute(delete(QueueEntry).where(among(QueueEntry.reservation_id, ids)))
    wishing = [
        entry_of(booking, (row.spec for row in tx.reservations[booking.id].lease.reservations))
        for booking in bookings
        if booking.has_wish and booking.id not in entries
    ]
    if entries or wishing:
        tx.execute(insert(QueueEntry), [*entries.values(), *wishing])
        if tx.queue_due_at is None:
            tx.set_queue_due_at(tx.now)
    return [booking for booking in healed if booking.id in entries]


def serve_first(tx: Writing, ids: Collection[int]) -> None:
    """Give those of these reservations that are due their minimum now, ahead of any backlog."""
    due = tx.woken.intersection(ids)
    if is_due(tx):
        theirs = _DUE.where(among(QueueEntry.reservation_id, ids))
        due.update(row.reservation_id for row in tx.session.connection().execute(theirs))
    if due:
        tx.woken.update([booking.id for booking in serve_now(tx, due, with_spares=False)])


def queued_from(tx: Writing, host_ids: Collection[int]) -> list[int]:
    """The reservations in the queue that have ever had slots on these hosts."""
    were_there = select(Allocation.reservation_id).where(among(Allocation.host_id, host_ids))
    chosen = select(QueueEntry.reservation_id).where(QueueEntry.reservation_id.in_(were_there))
    return list(tx.session.connection().scalars(chosen))


def depends_on(tx: Writing, keys: set[str]) -> bool:
    """Whether any entry's choice of hosts may depend on one of these properties."""
    if tx.queue_due_at is None:
        return False
    # A cut also depends on where those who are in its way could go.
    named = select(QueueEntry.rank == Rank.CUT, cast(QueueEntry.keys, SharedJson)).distinct()
    rows = tx.session.connection().execute(named).all()
    return any(keys if is_cut else keys.intersection(own) for is_cut, own in rows)


def was_searched(tx: Writing, reservation_id: int) -> bool:
    """Whether a search has found no room for the reservation since it was last served."""
    is_searched = (QueueEntry.searched_revision > 0) | (QueueEntry.search_at > 0)
    chosen = exists().where(QueueEntry.reservation_id == reservation_id, is_searched)
    return bool(tx.session.connection().scalar(select(chosen)))


def postpone(tx: Writing, seconds: int) -> None:
    """Store those whom the transaction has woken, and serve nobody for a while."""
    tx.flush()
    _mark_due(tx, _places(tx, tx.woken).values())
    if tx.woken or is_due(tx):
        tx.set_queue_due_at(tx.now + seconds)
    tx.woken.clear()
    tx.freed.clear()


def _mark_due(tx: Writing, places: Collection[Place]) -> None:
    """Have these reservations served by a later transaction."""
    cleaning = seconds(tx.settings.leases.cleaning_minutes)
    for rank in () if tx.is_rehearsal else {place.rank for place in places}:
        chosen = among(Reservation.id, (place.id for place in places if place.rank == rank))
        enqueue_due(tx.session.connection(), chosen, rank, cleaning)


def _catch_up(tx: Writing) -> list[Place]:
    """Note the room that passing time has made, and return the entries that have run out."""
    if not is_due(tx):
        return []
    if tx.head.queue_seen_at != tx.now:
        for host in _ended_on(tx):
            tx.free(host, tx.now, tx.now + 1)
        tx.set_head(queue_seen_at=tx.now)
    passed = select(*_PLACE).where(QueueEntry.until <= tx.now)
    return list(map(Place._make, tx.session.connection().execute(passed)))


def _first_due(tx: Reading) -> Iterable[Place]:
    """Read the head of the line, which is more than one transaction serves."""
    rows = tx.session.connection().execute(_DUE.limit(2 * BATCH + 1)) if is_due(tx) else ()
    return map(Place._make, rows)


def _ended_on(tx: Writing) -> set[int]:
    """The hosts on which something has run out since the queue was last served."""
    ended = select(Allocation.host_id).where(
        Allocation.held_until.between(tx.queue_due_at, tx.now),
        Allocation.held_until > select(LedgerHead.queue_seen_at).scalar_subquery(),
        Allocation.held_until > Allocation.start_at,
    )
    return set(tx.session.connection().scalars(ended))


def _note_freed(tx: Writing, known: Mapping[int, tuple[int, int]]) -> dict[int, tuple[int, int]]:
    """Take over the room that has come free on healthy hosts."""
    for host in known.keys() & tx.freed.keys():
        tx.free(host, *known[host])
    freed = {host: window for host, window in tx.freed.items() if tx.fleet.healthy[host]}
    tx.freed.clear()
    if freed:
        # Room at any time may let a search move whatever is in an entry's way.
        tx.set_head(freed_revision=tx.revision)
    return freed


def _could_help(tx: Writing, freed: Mapping[int, tuple[int, int]]) -> list[Place]:
    """Find the entries for which this room is enough, and on a host that they may have."""
    if not freed:
        return []
    starts, untils = zip(*freed.values(), strict=True)
    window = {"start": min(starts), "until": max(untils)}
    rows = tx.session.connection().execute(_SHORT, window).all()
    if not rows or len(freed) > _MOST_TESTED_HOSTS:
        return [Place(*row[:3]) for row in rows]
    *_, starts, untils, loads = zip(*rows, strict=True)
    start, until = np.maximum(starts, tx.now), np.array(untils)
    kinds = {id(load): load for load in loads}
    kind = np.searchsorted(ids := sorted(kinds), list(map(id, loads)))
    names = {name for load in kinds.values() for name in load}
    load = {name: np.array([kinds[key].get(name, 0) for key in ids])[kind] for name in names}
    holds = tx.usage.within(tx.now, FOREVER, tx.fleet.mask(freed))
    fitting: dict[Place, list[int]] = {}
    for host, (since, till) in freed.items():
        # Maintenance is left out, as an entry may take the time around it.
        own = holds.where((holds.host == host) & (holds.owner != MAINTENANCE))
        fits = (
            (start < till) & (until > since) & fitting_on(tx.fleet, host, own, start, until, load)
        )
        for position in np.flatnonzero(fits).tolist():
            fitting.setdefault(Place(*rows[position][:3]), []).append(host)
    return _eligible(tx, fitting)


def _eligible(tx: Writing, fitting: Mapping[Place, list[int]]) -> list[Place]:
    """Keep the entries that match one of their hosts. A disabled host must be their home."""
    if not fitting or len(fitting) > 20 * BATCH:
        return list(fitting)
    chosen = select(Reservation.id, cast(Reservation.spec, Text), Reservation.home)
    rows = tx.session.connection().execute(
        chosen.where(among(Reservation.id, [p.id for p in fitting]))
    )
    places, matching, eligible = {place.id: place for place in fitting}, {}, []
    for own_id, spec, home in rows.all():
        if spec not in matching:
            matching[spec] = constraints_of(demand_of(read_spec(spec), 0, 0), tx.fleet).matching
        at_home = {host for host, _, was_disabled in home or () if was_disabled}
        # One that has lost nothing may be waiting to stay on a disabled host.
        is_stay = not home
        hosts = (host for host in fitting[places[own_id]] if matching[spec][host])
        # Those who are in the way of a cut lease may move to hosts that it could not have.
        is_cut = places[own_id].rank == Rank.CUT
        if is_cut or any(tx.fleet.usable[host] or host in at_home or is_stay for host in hosts):
            eligible.append(places[own_id])
    return eligible


def _places(tx: Writing, ids: Collection[int]) -> dict[int, Place]:
    starts = select(Reservation.id, Lease.start_at).join(Lease).where(among(Reservation.id, ids))
    rows = tx.session.connection().execute(starts) if ids else ()
    return {own_id: Place(0, start, own_id) for own_id, start in rows}


def _one_batch(tx: Writing, line: Sequence[Place], room: float) -> tuple[set[int], float]:
    """Take the first entry however wide, and those after it that fit. Also gives their weight."""
    ids = [place.id for place in line[: math.ceil(room)]]
    spans = (
        select(func.count()).where(Allocation.reservation_id == Reservation.id).scalar_subquery()
    )
    sizes = select(Reservation.id, spans, func.length(Reservation.spec))
    weights = {
        own_id: max(1, count / _SPANS_PER_ENTRY + length / _SPEC_BYTES_PER_ENTRY)
        for own_id, count, length in tx.session.connection().execute(
            sizes.where(among(Reservation.id, ids))
        )
    }
    batch, weight = set[int](), 0.0
    for own_id in ids:
        if batch and weight + weights[own_id] > room:
            break
        batch.add(own_id)
        weight += weights[own_id]
    return batch, weight


def _sharing(tx: Writing, overbooked: set[int]) -> set[int]:
    """All who hold these overbooked hosts, or a further one that one of those holds."""
    while True:
        ids = holders_of(tx, overbooked)
        held = {span.host for booking in bookings_by_id(tx, ids) for span in booking.live}
        if (more := held & tx.fleet.overbooked_until.keys()) <= overbooked:
            return set(ids)
        overbooked = overbooked | more


def _rank(booking: Booking) -> int:
    if min(booking.counts) < booking.spec.minimum or booking.impaired:
        return Rank.SHORT
    return Rank.CUT if booking.is_cut and not booking.is_short else Rank.SPARES


def _entry(tx: Writing, booking: Booking) -> dict[str, Any] | None:
    """Make the entry of a reservation that lacks slots or devices, or could stay for longer."""
    spec = booking.spec
    gaps = list(pieces(booking, booking.wanted, tx.usage)) if booking.is_short else []
    stay = None if booking.is_plain else longest_stay(booking, tx.usage)
    windows = [(gap.start, gap.end) for gap in gaps] + ([(stay.start, stay.end)] if stay else [])
    windows += [(booking.moment, booking.end)] if booking.lacking else []
    windows += [helpful_window(tx.fleet, tx.usage, booking)] if booking.is_cut else []
    if not windows:
        return None
    # With no load, any room in its time wakes it.
    is_simple = len(gaps) == len(windows) == 1 and not spans_after(booking, gaps[0])
    load = footprint(spec.size, spec.whole) if is_simple else {}
    if spec.affinity and not booking.live:
        load = {name: size * spec.minimum for name, size in load.items()}
    return {
        "reservation_id": booking.id,
        "is_due": False,
        "rank": _rank(booking),
        "lease_start": booking.start,
        "start_at": min(start for start, _ in windows),
        "until": max(end for _, end in windows) + spec.cleaning_seconds,
        "load": load,
        "keys": sorted(keys_required(spec)),
        "owed": owed_charges(booking, tx.fleet),
        "kind": "",
        "slot_count": 1,
    }


def _set_next_turn(tx: Writing) -> None:
    """Set when the queue is next due: now, or when an allocation or an entry runs out."""
    first_until, any_due, any_short = tx.session.connection().execute(_NEXT_TURN).one()
    if first_until is None or any_due:
        tx.set_queue_due_at(tx.now if any_due else None)
    else:
        tx.set_queue_due_at(min(first_until, tx.usage.first_end(tx.now) if any_short else FOREVER))
