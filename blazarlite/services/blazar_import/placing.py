"""Giving imported reservations the slots that Blazar gave them, as far as those fit."""

from collections.abc import Sequence
from dataclasses import replace

from blazarlite.lifecycle.occupancy import Occupancy
from blazarlite.lifecycle.preparing import doubt_preparation
from blazarlite.model.booking import Booking
from blazarlite.model.holding import Slots
from blazarlite.planner.goals import Cause, Goal
from blazarlite.scheduling.apply import schedule_now, wake
from blazarlite.scheduling.reading import bookings_by_id, bookings_of, holders_of
from blazarlite.services.blazar_import.lease_rows import Carried, Place
from blazarlite.services.blazar_import.specs import admitting
from blazarlite.store.models import Allocation, Binding, BindingState, Reservation
from blazarlite.store.models.bindings import load_of
from blazarlite.store.transaction import Writing


def place_all(tx: Writing, batch: Sequence[Carried]) -> dict[Reservation, Slots]:
    """Place a batch, and return the reservations that had to make way, with what they had."""
    places = {
        reservation: place
        for carried in batch
        for reservation, place in zip(carried.lease.reservations, carried.places, strict=True)
    }
    bound = {row: place for row, place in places.items() if place.is_bound}
    unfinished = [row for row in places if not row.lease.is_over(tx.now)]
    for row in unfinished:
        if place := bound.get(row):
            row.spec = admitting(row.spec, place.slots, tx.fleet, place.tell)
    bookings = bookings_of(tx, unfinished)
    schedule_now(tx, [_goal(booking, places[tx.reservations[booking.id]]) for booking in bookings])
    pushed: dict[Reservation, Slots] = {}
    for row in (row for row in unfinished if row in bound):
        pushed = _push_rivals(tx, row, bound[row]) | pushed

    hosts = {host for place in bound.values() for host in place.slots}
    occupancy = Occupancy(tx)
    occupancy.include(hosts)
    for row, place in bound.items():
        slots = place.slots if row.lease.is_over(tx.now) else row.held(tx.now)
        _take_over(tx, occupancy, row, slots)
    for row in places if tx.in_cloud else ():
        # Blazar's flavor and aggregate are there, to be adopted or taken down.
        doubt_preparation(row)
    for carried in batch:
        wake(tx, carried.lease)
    return pushed


def _goal(booking: Booking, place: Place) -> Goal:
    """Want the slots that it has in Blazar, and no others yet."""
    most = booking.spec.most_slots
    return Goal(
        booking, booking, wanted=most, may_fill=False, home=place.slots, is_adopting=place.is_bound
    )


def _push_rivals(tx: Writing, row: Reservation, place: Place) -> dict[Reservation, Slots]:
    """Let running work have its hosts ahead of the pending reservations that crowd them."""
    held = row.held(tx.now)
    if not (crowded := {host for host, count in place.slots.items() if held.get(host, 0) < count}):
        return {}
    holders = bookings_by_id(tx, holders_of(tx, crowded, Allocation.start_at < row.lease.end_at))
    rivals = [booking for booking in holders if tx.now < booking.start and booking.is_plain]
    [running] = bookings_of(tx, [row])
    goals = [replace(_goal(running, place), keep=running.release())]
    for rival in rivals:
        rest = rival.release(lambda span: span.host in crowded)
        count = rival.counts[0]
        goals.append(
            Goal(rival, rest, Cause.HEALING, wanted=count, may_fill=False, home=rival.slots)
        )
    changes = schedule_now(tx, goals).changes
    moved = (rival for rival in rivals if changes[rival.uuid].after.slots != rival.slots)
    return {tx.reservations[rival.id]: rival.slots for rival in moved}


def _take_over(tx: Writing, occupancy: Occupancy, reservation: Reservation, slots: Slots) -> None:
    """Record as bound the slots that Blazar has already bound.

    A host that another has bound is left out, so that no release touches that one's work.
    """
    for host_id, count in slots.items():
        if occupancy.has_room(host_id, load := load_of(reservation.spec, count)):
            binding = Binding(
                host_id=host_id, slots=0, devices={}, state=BindingState.BOUND, confirmed=True
            )
            binding.forget_failures()
            reservation.bindings.append(binding)
            occupancy.assign(binding, count, occupancy.number(binding, count), load)
