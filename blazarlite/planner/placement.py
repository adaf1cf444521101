"""Placing a lease's reservations together, with nothing else moved."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from blazarlite.planner.arrays import Slots
from blazarlite.planner.board import Board
from blazarlite.planner.demand import Demand
from blazarlite.planner.fleet import Fleet
from blazarlite.planner.seating import Seating
from blazarlite.planner.usage import Usage


@dataclass(frozen=True)
class Shortage:
    """The demand, by its place in the request, that did not get its minimum."""

    index: int
    requested: int
    available: int


def place(fleet: Fleet, usage: Usage, demands: Sequence[Demand]) -> list[Slots] | Shortage:
    """Each demand's slots. `usage` must leave out what the demands hold now."""
    board = Board(fleet, usage, demands)
    seatings = [Seating(board, demand) for demand in demands]
    shortage = _seat_minimums(seatings, keep_first=True)
    if shortage and len(demands) > 1 and any(each.held and not each.anchored for each in demands):
        # One reservation may be sitting where only another can go.
        for seating in seatings:
            seating.clear()
        shortage = _seat_minimums(seatings, keep_first=False)
    if shortage:
        return shortage
    for seating in seatings:
        seating.keep(seating.demand.maximum)
    for seating in seatings:
        seating.fill(seating.demand.maximum)
    return [seating.slots for seating in seatings]


def top_up(fleet: Fleet, usage: Usage, demand: Demand) -> Slots:
    """The held slots, and as many more as fit up to the maximum."""
    seating = Seating(Board(fleet, usage, [demand]), replace(demand, anchored=True))
    seating.anchor()
    seating.fill(demand.maximum)
    if seating.count >= demand.minimum or seating.constraints.together is None:
        return seating.slots
    if not demand.anchored and isinstance(elsewhere := place(fleet, usage, [demand]), list):
        return elsewhere[0]
    # Part of a group would tie the rest to a place that is too small for it.
    return seating.slots if demand.held else {}


def _seat_minimums(seatings: Sequence[Seating], keep_first: bool) -> Shortage | None:
    for index, seating in enumerate(seatings):
        if seating.demand.anchored and not seating.anchor():
            return Shortage(index, sum(seating.demand.held.values()), seating.count)
    if keep_first:
        for seating in seatings:
            seating.keep(seating.demand.minimum)
    for index in _most_constrained_first(seatings):
        seating = seatings[index]
        seating.fill(seating.demand.minimum)
        if seating.count < seating.demand.minimum:
            return Shortage(index, seating.demand.minimum, seating.count)
    return None


def _most_constrained_first(seatings: Sequence[Seating]) -> list[int]:
    if len(seatings) == 1:
        return [0]
    spare_hosts = []
    for seating in seatings:
        room, needed = seating.room(), max(1, seating.demand.minimum - seating.count)
        hosts = int((room >= (needed if seating.demand.affinity else 1)).sum())
        one_each = seating.demand.whole or seating.constraints.apart is not None
        spare_hosts.append(hosts - (needed if one_each else 1))
    return sorted(range(len(seatings)), key=spare_hosts.__getitem__)
