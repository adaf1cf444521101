"""Editing hosts without taking anything from the bookings that hold them."""

from collections.abc import Callable, Mapping, Sequence

from sqlalchemy import select

from blazarlite.context import Context
from blazarlite.errors import HostInUse
from blazarlite.model.booking import Booking
from blazarlite.model.limits import MAX_DRAINED
from blazarlite.model.spec import keys_required
from blazarlite.planner.fleet import Fleet, HostFacts
from blazarlite.planner.goals import Agenda, Plan, Request
from blazarlite.planner.usage import Sweep
from blazarlite.scheduling import queue
from blazarlite.scheduling.apply import apply, wake
from blazarlite.scheduling.policy.evictions import evict, relocation_goal
from blazarlite.scheduling.reading import bookings_by_id, holders_of, mover_quota
from blazarlite.scheduling.schedule import Operation, Result
from blazarlite.store.models import Reservation, among
from blazarlite.store.queries import bindings_on
from blazarlite.store.transaction import Writing
from blazarlite.views import View
from blazarlite.views.affected import Outcome, affected_views


class HostEdit(Operation[Result]):
    """Moves the pending reservations that an edit leaves no place for, or else refuses it."""

    def __init__(
        self, context: Context, edit: Callable[[Writing], Result], is_bulk: bool = False
    ) -> None:
        super().__init__(context, None)
        # Making a bulk edit twice would take longer than planning for it under the lock.
        self._edit, self.is_small = edit, is_bulk
        self.affected: list[View] = []
        """The reservations that got other hosts, once it has finished."""

    def prepare(self, tx: Writing) -> None:
        before = tx.fleet
        self._result = self._edit(tx)
        hosts = tx.fleet.hosts
        self.scope = [host for host, facts in before.hosts.items() if hosts[host] is not facts]
        self._lowered = _lowered(before, tx.fleet, self.scope)
        self._keys = _only_changed_keys([(before.hosts[host], hosts[host]) for host in self.scope])

    def agenda(self, tx: Writing) -> Agenda:
        bookings = bookings_by_id(tx, self._concerned(tx))
        self._require_running_work_fits(tx, bookings)
        self._moving, requests = [], []
        for booking, rest in zip(bookings, evict(tx.fleet, bookings, self._lowered), strict=True):
            if rest.holding is booking.holding and rest.relabelled == booking.relabelled:
                continue
            if state := _why_it_stays(booking):
                raise self._refusal(tx, booking, state)
            self._moving.append(booking)
            requests.append(
                Request([relocation_goal(booking, rest)], quota=mover_quota(tx, booking))
            )
        # With a host of their own in another rack, their rules may allow others.
        self._woken = [
            booking.id for booking in bookings if booking.spec.rules and booking.is_short
        ]
        if len(requests) > MAX_DRAINED and not self.is_small:
            state = f"is one of {len(requests)} that would move; an edit may move {MAX_DRAINED}"
            raise self._refusal(tx, self._moving[0], state)
        return Agenda(requests)

    def review(self, tx: Writing, plan: Plan) -> None:
        for position in plan.refusals:
            raise self._refusal(tx, self._moving[position], "has no room elsewhere")

    def finish(self, tx: Writing, plan: Plan) -> Result:
        if self._keys is not None and not queue.depends_on(tx, self._keys):
            # Properties that no entry asks about make room for none.
            for host_id in self.scope:
                del tx.freed[host_id]
        apply(tx, plan)
        tx.woken.update(self._woken)
        # Bound slots keep their numbers, and a host that is bound whole gets its new ones.
        for binding in bindings_on(tx.session, self.scope):
            host, reservation = tx.fleet.hosts[binding.host_id], binding.reservation
            for name, units in binding.devices.items():
                if max(units, default=-1) >= host.size.get(name, 0):
                    raise HostInUse(
                        f"{name}: host {host.name} has number {max(units)} bound,"
                        f" to lease {reservation.lease.uuid}."
                    )
            if reservation.spec.whole:
                wake(tx, reservation.lease)
        evicted = {booking.id for booking in self._moving}
        outcomes = [
            (change, Outcome.MOVED if change.before.id in evicted else Outcome.REARRANGED)
            for change in plan.changes.values()
            if change.after.slots != change.before.slots
        ]
        self.affected = affected_views(tx, outcomes)
        return self._result

    def _concerned(self, tx: Writing) -> list[int]:
        """The holders of the edited hosts to whom the edit can make a difference."""
        holders = holders_of(tx, self.scope)
        if self._keys is None:
            return holders
        specs = select(Reservation.id, Reservation.spec).where(among(Reservation.id, holders))
        rows = tx.session.connection().execute(specs)
        return [own_id for own_id, spec in rows if self._keys & keys_required(spec)]

    def _require_running_work_fits(self, tx: Writing, bookings: Sequence[Booking]) -> None:
        for host, names in self._lowered.items():
            room = {name: tx.fleet.hosts[host].capacity.get(name, 0) for name in names}
            for booking in (booking for booking in bookings if host in booking.running):
                slots = booking.holding.slots(booking.moment).get(host, 0)
                room = {
                    name: left - slots * booking.spec.size.get(name, 0)
                    for name, left in room.items()
                }
                if min(room.values()) < 0:
                    raise self._refusal(tx, booking, "is active")

    def _refusal(self, tx: Writing, booking: Booking, state: str) -> HostInUse:
        """Say what the edit would take from a reservation that cannot move."""
        fleet, lease = tx.fleet, tx.reservations[booking.id].lease.uuid
        held = sorted({span.host for span in booking.live})
        hosts = [host for host in held if host in self.scope] or held
        for host in (host for host in hosts if host in self._lowered):
            # Only what is booked beside this reservation can be in its way.
            spans = [span for span in booking.live if span.host == host]
            start = max(tx.now, min(span.start for span in spans))
            until = max(span.until for span in spans)
            sweep = Sweep(tx.usage.within(start, until, fleet.mask([host])))
            for name in (name for name in self._lowered[host] if name in booking.spec.size):
                if (peak := sweep.peak(name, fleet.length)[host]) > fleet.capacity(name)[host]:
                    field = "local_gb" if name == "disk_gb" else name
                    own = max(span.slots for span in spans) * booking.spec.size[name]
                    others = " Other reservations hold part of that." if own < peak else ""
                    return HostInUse(
                        f"{field}: host {fleet.hosts[host].name} has {peak} booked,"
                        f" and lease {lease} {state}.{others}"
                    )
        return HostInUse(
            f"Host {fleet.hosts[hosts[0]].name} would no longer match the filter, size or placement"
            f" rules of lease {lease}, which holds it and {state}."
        )


def _why_it_stays(booking: Booking) -> str | None:
    if booking.has_begun:
        return "is active"
    if booking.has_move_target:
        return "has an open move"
    return "is pinned" if booking.spec.pinned else None


def _only_changed_keys(pairs: Sequence[tuple[HostFacts, HostFacts]]) -> set[str] | None:
    """The properties that differ between old and new hosts, or None if sizes or states do too."""
    if any(
        (old.size, old.capacity, old.enabled, old.owners)
        != (new.size, new.capacity, new.enabled, new.owners)
        for old, new in pairs
    ):
        return None
    return {key for old, new in pairs for key, _ in old.keys.items() ^ new.keys.items()}


def _lowered(before: Fleet, after: Fleet, host_ids: Sequence[int]) -> Mapping[int, list[str]]:
    """By host, the resources of which it now has less."""
    lowered = {}
    for host in host_ids:
        old, new = before.hosts[host].capacity, after.hosts[host].capacity
        if names := sorted(name for name, count in old.items() if new.get(name, 0) < count):
            lowered[host] = names
    return lowered
