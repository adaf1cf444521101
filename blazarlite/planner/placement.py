"""Placing a lease's reservations together, with nothing else moved."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from blazarlite.planner.arrays import Slots
from blazarlite.planner.board import Board
from blazarlite.planner.demand import Demand
from blazarlite.planner.fleet import Fleet
from blazarlite.planner.seating import Seating
from blazarlite.planner.usage import Hold, Usage


def place(fleet: Fleet, usage: Usage, demands: Sequence[Demand]) -> list[Slots] | None:
    """Each demand's slots. `usage` must leave out what the demands hold now."""
    board = Board(fleet, usage, demands)
    seatings = [Seating(board, demand) for demand in demands]
    for order, keep_first in _attempts(seatings):
        if first_unseated(order, keep_first) is None:
            for seating in seatings:
                seating.keep(seating.demand.maximum)
            for seating in seatings:
                seating.fill(seating.demand.maximum)
            return [seating.slots for seating in seatings]
        for seating in seatings:
            seating.clear()
    return None


def first_unseated(seatings: Sequence[Seating], keep_first: bool) -> Seating | None:
    """Seat each one's minimum in turn, up to the first that does not get it."""
    for seating in seatings:
        if seating.demand.anchored and not seating.anchor():
            return seating
    if keep_first:
        for seating in seatings:
            seating.keep(seating.demand.minimum)
    for seating in seatings:
        seating.fill(seating.demand.minimum)
        if seating.count < seating.demand.minimum:
            return seating
    return None


def top_up(fleet: Fleet, usage: Usage, demand: Demand) -> Slots:
    """The held slots, and as many more as fit up to the maximum."""
    seating = Seating(Board(fleet, usage, [demand]), replace(demand, anchored=True))
    seating.anchor()
    seating.fill(demand.maximum)
    if seating.count >= demand.minimum or seating.constraints.together is None:
        return seating.slots
    if not demand.anchored and (elsewhere := place(fleet, usage, [demand])):
        return elsewhere[0]
    # Part of a group would tie the rest to a place that is too small for it.
    return seating.slots if demand.held else {}


def may_hold(fleet: Fleet, usage: Usage, demand: Demand, slots: Slots) -> bool:
    """Whether these slots, however they were found, meet every hard constraint."""
    seating = Seating(Board(fleet, usage, [demand]), demand)
    room = seating.room()
    keeps_held = all(slots.get(host, 0) >= held for host, held in demand.held.items())
    return (
        demand.minimum <= sum(slots.values()) <= demand.maximum
        and all(0 < count <= room[host] for host, count in slots.items())
        and (keeps_held or not demand.anchored)
        and seating.constraints.allow(slots)
    )


def imagined(usage: Usage, placed: Sequence[tuple[Demand, Slots]]) -> Usage:
    """The usage as it would be with these slots held too."""
    holds = [
        Hold(0, 0, host, demand.start, demand.until, count, demand.footprint)
        for demand, slots in placed
        for host, count in slots.items()
    ]
    return usage.with_more(holds)


def _attempts(seatings: Sequence[Seating]) -> Iterator[tuple[Sequence[Seating], bool]]:
    if len(seatings) == 1:
        yield seatings, False
        return
    most_constrained_first = sorted(seatings, key=_hosts_to_spare)
    if any(each.demand.tag_affinity for each in seatings):
        # A tag can attract or repel only once its carrier has a place.
        yield sorted(most_constrained_first, key=lambda each: bool(each.demand.tag_affinity)), True
    yield most_constrained_first, True
    if any(each.demand.held and not each.demand.anchored for each in seatings):
        # One reservation may be sitting where only another can go.
        yield most_constrained_first, False
    yield seatings, False


def _hosts_to_spare(seating: Seating) -> int:
    demand = seating.demand
    hosts = int((seating.room() >= (demand.minimum if demand.affinity else 1)).sum())
    one_each = demand.whole or seating.constraints.apart is not None
    return hosts - (demand.minimum if one_each else 1)
