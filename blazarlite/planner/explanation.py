"""Why a lease does not fit as things stand."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from blazarlite.planner.arrays import Ints
from blazarlite.planner.board import Board
from blazarlite.planner.demand import Demand
from blazarlite.planner.fleet import Fleet
from blazarlite.planner.placement import first_unseated
from blazarlite.planner.resources import TENANCY
from blazarlite.planner.seating import Seating
from blazarlite.planner.usage import Usage


@dataclass(frozen=True)
class Explanation:
    index: int
    """The first reservation that does not fit, alone or else after those before it."""
    requested: int
    available: int
    limiting: str
    stages: dict[str, int]
    """The hosts left after each test."""
    fits_alone: bool
    is_held_back: bool
    """Its own hosts are what lacks room, and it cannot leave them."""
    short_by: int | None
    """How much of a limiting resource is lacking, if the hosts that match lack it in total."""


def explain(fleet: Fleet, usage: Usage, demands: Sequence[Demand]) -> Explanation:
    board = Board(fleet, usage, demands)
    seatings = [Seating(board, demand) for demand in demands]
    for index, seating in enumerate(seatings):
        if first_unseated([seating], keep_first=False):
            return _explain(index, seating, fits_alone=False)
        seating.clear()
    unseated = first_unseated(seatings, keep_first=False) or seatings[-1]
    return _explain(seatings.index(unseated), unseated, fits_alone=True)


def _explain(index: int, seating: Seating, fits_alone: bool) -> Explanation:
    demand, board, fleet = seating.demand, seating.board, seating.board.fleet
    available = seating.count
    is_held_back = demand.anchored and any(
        seating.slots.get(host, 0) < held for host, held in demand.held.items()
    )
    seating.clear()
    held = np.zeros(fleet.length, dtype=np.int64)
    held[list(demand.held)] = list(demand.held.values())
    requested = int(held.sum()) if is_held_back else demand.minimum

    # Each stage caps the slots on every host.
    most = 1 if demand.whole else requested
    caps: dict[str, Ints] = {"usable": np.where(fleet.usable, most, held)}
    caps |= {name: passed * most for name, passed in seating.constraints.stages.items()}
    if is_held_back:
        caps["held"] = held
    of_the_kind = np.minimum.reduce(list(caps.values()))
    by_resource = {
        name: np.clip(board.free(demand, name) // size, 0, of_the_kind)
        for name, size in demand.footprint.items()
    }
    room, stages, short_at = caps["usable"], {}, []
    for name, cap in [*caps.items(), *by_resource.items()]:
        room = np.minimum(room, cap)
        stages[name] = int(np.count_nonzero(room))
        if room.sum() < requested:
            short_at.append(name)

    limiting = short_at[0] if short_at else _placement_rule(seating, room, requested)
    if limiting == "usable":
        limiting = TENANCY
    elif limiting in by_resource:
        scarcest = min(by_resource, key=lambda name: int(by_resource[name].sum()))
        limiting = scarcest if by_resource[scarcest].sum() < requested else limiting
    short_by = None
    if limiting in demand.size:
        size = demand.size[limiting]
        free = np.clip(board.free(demand, limiting), 0, of_the_kind * size)
        # The hosts that come nearest to one more slot each.
        lacking = np.sort((size - free % size)[(of_the_kind > 0) & (free < of_the_kind * size)])
        more = requested - int(by_resource[limiting].sum())
        if more > 0:
            short_by = sum(lacking[:more].tolist()) + size * max(0, more - len(lacking))
    return Explanation(
        index, requested, available, limiting, stages, fits_alone, is_held_back, short_by
    )


def _placement_rule(seating: Seating, room: Ints, requested: int) -> str:
    """There is room enough, but not in the right places."""
    demand, apart = seating.demand, seating.constraints.apart
    if apart is not None and len(np.unique(apart[room > 0])) < requested:
        return "spread_by" if demand.spread_by else "affinity"
    return "pack_by" if demand.pack_by and not demand.affinity else "affinity"
