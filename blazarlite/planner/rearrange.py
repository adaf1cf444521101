"""Making room for a lease by moving as few pending slots as can be."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from blazarlite.planner.arrays import Slots
from blazarlite.planner.board import Board
from blazarlite.planner.budget import Budget
from blazarlite.planner.constraints import constraints_of
from blazarlite.planner.demand import Demand
from blazarlite.planner.fleet import Fleet
from blazarlite.planner.movables import Movables
from blazarlite.planner.neighbourhood import Neighbourhoods
from blazarlite.planner.placement import first_unseated, imagined, may_hold, place
from blazarlite.planner.program import Member, solve
from blazarlite.planner.seating import Seating
from blazarlite.planner.solver import NoSolution
from blazarlite.planner.totals import exceeds_room, exceeds_totals
from blazarlite.planner.usage import Holds, Usage

_QUICK_VARIABLES = 1_000
_MOST_VARIABLES = 10_000
_NEIGHBOURHOODS = ((3, 0), (3, 3), (12, 0), (6, 6), (36, 0), (2, 30))
"""Breadth and chain, cheapest first."""


@dataclass(frozen=True)
class Move:
    demand: Demand
    """The reservation as the search found it."""
    slots: Slots


@dataclass(frozen=True)
class Rearrangement:
    own: Sequence[Slots]
    moves: Mapping[int, Move]
    """By the `owner` of the holds."""


def rearrange(
    fleet: Fleet, movables: Movables, demands: Sequence[Demand], budget: Budget, may_move: bool
) -> Rearrangement | NoSolution:
    """For demands that `place` could not seat. IMPOSSIBLE means that no moves would help."""
    return _Search(fleet, movables, demands, budget).run(may_move)


def untangle(
    fleet: Fleet, usage: Usage, demands: Sequence[Demand], budget: Budget
) -> Rearrangement | NoSolution:
    """The same with nothing moved: demands that fit one by one may compete with each other."""
    if len(demands) == 1 or _is_hopeless(fleet, usage, demands):
        return NoSolution.IMPOSSIBLE
    holds = usage.within(demands[0].start, max(each.until for each in demands))
    members = [Member(each, np.ones(fleet.length, dtype=bool), cost=0) for each in demands]
    placed = solve(fleet, holds, members, budget, share=0.5)
    return (
        placed if isinstance(placed, NoSolution) else _polished(fleet, usage, demands, {}, placed)
    )


def fits_as_is(fleet: Fleet, usage: Usage, demands: Sequence[Demand], budget: Budget) -> bool:
    if place(fleet, usage, demands) is not None:
        return True
    return isinstance(untangle(fleet, usage, demands, budget), Rearrangement)


def confirm(
    fleet: Fleet, usage: Usage, demands: Sequence[Demand], plan: Rearrangement
) -> list[Slots] | None:
    """The demands' slots with their optional extras, if the plan holds in exact arithmetic.

    `usage` must leave out the demands and the reservations that move.
    """
    for move in plan.moves.values():
        if not may_hold(fleet, usage, move.demand, move.slots):
            return None
        usage = imagined(usage, [(move.demand, move.slots)])
    if placed := place(fleet, usage, demands):
        return placed
    pairs = list(zip(demands, plan.own, strict=True))
    if not all(may_hold(fleet, usage, demand, slots) for demand, slots in pairs):
        return None
    return place(fleet, usage, [replace(each, held=slots, anchored=True) for each, slots in pairs])


def _is_hopeless(fleet: Fleet, usage: Usage, demands: Sequence[Demand]) -> bool:
    board = Board(fleet, usage, demands)
    seatings = [Seating(board, demand) for demand in demands]
    for seating in seatings:
        if first_unseated([seating], keep_first=False):
            return True
        seating.clear()
    return len(demands) > 1 and exceeds_room(board, seatings)


class _Search:
    def __init__(
        self, fleet: Fleet, movables: Movables, demands: Sequence[Demand], budget: Budget
    ) -> None:
        self._fleet, self._movables, self._demands, self._budget = fleet, movables, demands, budget
        self._usage = movables.usage
        self._window = (demands[0].start, max(each.until for each in demands))
        self._everywhere = np.ones(fleet.length, dtype=bool)

    def run(self, may_move: bool) -> Rearrangement | NoSolution:
        as_is = untangle(self._fleet, self._usage, self._demands, self._budget)
        if isinstance(as_is, Rearrangement) or not self._movables.owners(*self._window):
            return as_is
        if self._is_ruled_out():
            return NoSolution.IMPOSSIBLE
        for outcome in self._attempts() if may_move else ():
            if outcome is not NoSolution.UNKNOWN or not self._budget.left():
                return outcome
        return NoSolution.UNKNOWN

    def _attempts(self) -> Iterator[Rearrangement | NoSolution]:
        """IMPOSSIBLE only where that is proven for the whole ledger."""
        rings = list(self._rings())
        is_closed = bool(rings) and self._movables.owners(*rings[-1][1]) == list(rings[-1][0])
        if is_closed and self._variables(len(rings[-1][0])) <= _QUICK_VARIABLES:
            yield self._try_ring(*rings[-1], is_closed=True)
            return
        nearby = Neighbourhoods(self._fleet, self._movables, self._demands, self._budget)
        for breadth, chain in _NEIGHBOURHOODS[: 2 if rings else None]:
            yield self._try_part(*nearby.around(0, breadth, chain))
        for ring in rings:
            yield self._try_ring(*ring, is_closed=is_closed and ring is rings[-1])
        for skip in range(0, nearby.contested_hosts, 12):
            yield self._try_part(*nearby.around(skip, 12, 3))

    def _is_ruled_out(self) -> bool:
        fleet, demands = self._fleet, self._demands
        holds = self._usage.within(*self._window)
        may_move = self._movables.may_move(holds)
        reach = self._reach(demands)
        if _is_hopeless(fleet, Usage.of(holds.where(~may_move)), demands) or exceeds_totals(
            fleet, fleet.sound | reach, holds, demands
        ):
            return True
        # The same sums over only the hosts that the request can use, with what cannot leave them.
        if not exceeds_totals(fleet, reach, holds, demands):
            return False
        occupants = self._movables.owners(*self._window, reach)
        leavers = [
            owner
            for owner, demand in self._movables.demands(occupants, *self._window).items()
            if (self._reach([demand]) & ~reach).any()
        ]
        return exceeds_totals(fleet, reach, holds.where(~np.isin(holds.owner, leavers)), demands)

    def _reach(self, demands: Sequence[Demand]) -> np.ndarray:
        reach = self._fleet.mask(host for each in demands for host in each.held)
        for demand in demands:
            reach |= constraints_of(demand, self._fleet).matching & self._fleet.usable
        return reach

    def _rings(self) -> Iterator[tuple[dict[int, Demand], tuple[int, int]]]:
        """What overlaps the request, then what overlaps that, and so on, each with its span."""
        span, count = self._window, 0
        while self._budget.left():
            owners = self._movables.owners(*span)
            if len(owners) == count or self._variables(len(owners)) > _MOST_VARIABLES:
                return
            ring, count = self._movables.demands(owners, *span), len(owners)
            everyone = [*self._demands, *ring.values()]
            span = (min(each.start for each in everyone), max(each.until for each in everyone))
            yield ring, span

    def _variables(self, movers: int) -> int:
        return (movers + len(self._demands)) * int(self._fleet.sound.sum())

    def _try_ring(
        self, ring: Mapping[int, Demand], span: tuple[int, int], is_closed: bool
    ) -> Rearrangement | NoSolution:
        own = [Member(each, self._everywhere, cost=0) for each in self._demands]
        others = {owner: Member(each, self._everywhere, cost=1) for owner, each in ring.items()}
        if is_closed:
            return self._try(own, others, share=1)
        if isinstance(outcome := self._try_part(own, others), Rearrangement):
            return outcome
        # If it fails even with the pending leases beyond the ring gone, moving them cannot help.
        holds = self._usage.within(*span)
        members = [replace(each, cost=0) for each in (*own, *others.values())]
        fixed = holds.where(~self._movables.may_move(holds))
        relaxed = solve(self._fleet, fixed, members, self._budget, share=0.5)
        return NoSolution.IMPOSSIBLE if relaxed is NoSolution.IMPOSSIBLE else NoSolution.UNKNOWN

    def _try_part(
        self, own: Sequence[Member], others: Mapping[int, Member]
    ) -> Rearrangement | NoSolution:
        outcome = self._try(own, others, share=0.5)
        return NoSolution.UNKNOWN if outcome is NoSolution.IMPOSSIBLE else outcome

    def _try(
        self, own: Sequence[Member], others: Mapping[int, Member], share: float
    ) -> Rearrangement | NoSolution:
        members = [*own, *others.values()]
        start = min(each.demand.start for each in members)
        holds = self._usage.within(start, max(each.demand.until for each in members))
        fixed = _without(holds, others)
        in_play = np.logical_or.reduce([each.hosts for each in members])
        placed = solve(self._fleet, fixed.where(in_play[fixed.host]), members, self._budget, share)
        if isinstance(placed, NoSolution):
            return placed
        moves = {
            owner: Move(member.demand, slots)
            for (owner, member), slots in zip(others.items(), placed[len(own) :], strict=True)
            if slots != member.demand.held
        }
        usage = Usage.of(_without(holds, moves))
        return _polished(self._fleet, usage, self._demands, moves, placed[: len(own)])


def _without(holds: Holds, owners: Mapping[int, object]) -> Holds:
    return holds.where(~np.isin(holds.owner, list(owners)))


def _polished(
    fleet: Fleet,
    usage: Usage,
    demands: Sequence[Demand],
    moves: Mapping[int, Move],
    own: Sequence[Slots],
) -> Rearrangement | NoSolution:
    """The solver knows no preferences, so each demand picks again with the others in place."""
    placed = [
        *((each.demand, each.slots) for each in moves.values()),
        *zip(demands, own, strict=True),
    ]
    for index, (demand, slots) in enumerate(placed):
        count = sum(slots.values())
        others = imagined(usage, placed[:index] + placed[index + 1 :])
        picked = place(fleet, others, [replace(demand, maximum=max(count, demand.minimum))])
        if picked is None:
            # The solver's tolerances let through what exact arithmetic does not.
            return NoSolution.UNKNOWN
        placed[index] = (demand, picked[0])
    return Rearrangement(
        own=[slots for _, slots in placed[len(moves) :]],
        moves={owner: Move(*pair) for owner, pair in zip(moves, placed, strict=False)},
    )
