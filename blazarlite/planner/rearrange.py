"""Making room for a lease by moving as few pending slots as can be."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from blazarlite.planner.arrays import Ints, Mask, Slots
from blazarlite.planner.board import Board
from blazarlite.planner.budget import Budget
from blazarlite.planner.constraints import constraints_of
from blazarlite.planner.demand import Demand
from blazarlite.planner.diff import diff
from blazarlite.planner.fleet import Fleet
from blazarlite.planner.movables import Movables
from blazarlite.planner.neighbourhood import Neighbourhoods, Part
from blazarlite.planner.placement import first_unseated, imagined, may_hold, place
from blazarlite.planner.program import Member, solve
from blazarlite.planner.repair import Unrepaired, repair
from blazarlite.planner.seating import Seating
from blazarlite.planner.solver import NoSolution
from blazarlite.planner.totals import exceeds_room, exceeds_totals
from blazarlite.planner.usage import FOREVER, Holds, Usage

_QUICK_VARIABLES = 1_000
_MOST_VARIABLES = 10_000
_SMALLEST_CORE, _LARGEST_CORE = 30, 200
_FEW_MOVES = 3
_SHARE = 0.4
"""Of the time that is left, for a solve that may not be the last."""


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

    @property
    def slots_moved(self) -> int:
        return sum(
            sum(diff(each.demand.held, each.slots).added.values()) for each in self.moves.values()
        )


class _Ring(NamedTuple):
    movers: Mapping[int, Demand]
    span: tuple[int, int]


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
    board, slots = Board(fleet, usage, demands), sum(map(_least_count, demands))
    members = [Member(each, _enough_hosts(Seating(board, each), slots), cost=0) for each in demands]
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


def _least_count(demand: Demand) -> int:
    return max(demand.minimum, sum(demand.held.values()))


def _enough_hosts(seating: Seating, slots: int) -> Mask:
    """Each of a lease's slots spoils at most one host, so more hosts than slots add nothing."""
    demand, room = seating.demand, seating.room()
    if demand.spread_by or demand.pack_by:
        return room > 0
    hosts = np.flatnonzero(room >= (max(1, demand.minimum) if demand.affinity else 1))
    return seating.board.fleet.mask([*hosts[:slots], *demand.held])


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
        self._sore_instants: Sequence[int] = ()
        self._window = (demands[0].start, max(each.until for each in demands))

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
        """Cheapest first. IMPOSSIBLE only where that is proven for the whole ledger."""
        nearby = Neighbourhoods(self._fleet, self._movables, self._demands, self._budget)
        parts = nearby.widening()
        first = self._try_part(*next(parts))
        if isinstance(first, Rearrangement) and first.slots_moved <= 1:
            yield first
        rings = list(self._rings())
        is_closed = bool(rings) and self._movables.owners(*rings[-1].span) == list(rings[-1].movers)
        if is_closed and self._variables(len(rings[-1].movers)) <= _QUICK_VARIABLES:
            # Small enough to find the fewest moves of all.
            exact = self._try(*self._members(rings[-1].movers), _SHARE)
            yield exact if exact is NoSolution.IMPOSSIBLE else _fewest_moves(first, exact)
        yield first
        if rings:
            yield self._disprove(rings[0].movers)
        yield self._try_part(*next(parts))
        repaired = self._repair(*nearby.crowd(hosts=20), _SHARE / 3)
        if rings and (not isinstance(repaired, Rearrangement) or repaired.slots_moved > _FEW_MOVES):
            repaired = _fewest_moves(
                repaired, self._try(*self._members(rings[0].movers), _SHARE / 4)
            )
        yield repaired
        yield from map(self._disprove, self._cores())
        # A repair that is slow has mostly started badly, so it starts afresh rather than go on.
        for hosts, share in ((50, 0.3), (35, 0.5)):
            yield self._repair(*nearby.crowd(hosts), share)
        yield from map(self._disprove, self._cores())
        if is_closed:
            yield self._try(*self._members(rings[-1].movers), share=1)
        for part in parts:
            yield self._try_part(*part)

    def _cores(self) -> Iterator[dict[int, Demand]]:
        """More and more of what overlaps the request or the instants that defeated the repair."""
        holds = self._usage.within(0, FOREVER)
        holds = holds.where(self._movables.may_move(holds))
        owners, enough = set(self._movables.owners(*self._window)), _SMALLEST_CORE
        for count, instant in enumerate(self._sore_instants, start=1):
            owners.update(holds.owner[holds.overlapping(instant, instant + 1)].tolist())
            if self._variables(len(owners)) > _MOST_VARIABLES or enough > _LARGEST_CORE:
                return
            if len(owners) >= enough or count == len(self._sore_instants):
                yield self._movables.demands(sorted(owners), 0, FOREVER)
                enough = len(owners) * 2

    def _repair(
        self, pool: Ints, others: Mapping[int, Demand], share: float
    ) -> Rearrangement | NoSolution:
        fleet, demands = self._fleet, [*self._demands, *others.values()]
        holds = self._holds_during(demands)
        fixed = _without(holds.where(fleet.mask(pool)[holds.host]), others)
        placed = repair(fleet, pool, fixed, demands, self._budget, share)
        if isinstance(placed, Unrepaired):
            self._sore_instants = placed.sore_instants
            return NoSolution.UNKNOWN
        found = self._plan(holds, others, placed)
        if not isinstance(found, Rearrangement):
            return found
        # Among the hosts that it touched, the program can tell which moves were needless.
        own = [
            Member(demand, fleet.mask([*demand.held, *slots]), cost=0)
            for demand, slots in zip(self._demands, found.own, strict=True)
        ]
        movers = {
            owner: Member(move.demand, fleet.mask([*move.demand.held, *move.slots]), cost=1)
            for owner, move in found.moves.items()
        }
        return _fewest_moves(found, self._try_part(own, movers))

    def _is_ruled_out(self) -> bool:
        fleet, demands = self._fleet, self._demands
        holds = self._usage.within(*self._window)
        may_move = self._movables.may_move(holds)
        reach = self._reach(demands)
        if exceeds_totals(fleet, fleet.sound | reach, holds, demands):
            return True
        if _is_hopeless(fleet, Usage.of(holds.where(~may_move)), demands):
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

    def _reach(self, demands: Sequence[Demand]) -> Mask:
        reach = self._fleet.mask(host for each in demands for host in each.held)
        for demand in demands:
            reach |= constraints_of(demand, self._fleet).matching & self._fleet.usable
        return reach

    def _rings(self) -> Iterator[_Ring]:
        """What overlaps the request, then what overlaps that, and so on."""
        span, count = self._window, 0
        while self._budget.left():
            owners = self._movables.owners(*span)
            if len(owners) == count or self._variables(len(owners)) > _MOST_VARIABLES:
                return
            ring, count = self._movables.demands(owners, *span), len(owners)
            everyone = [*self._demands, *ring.values()]
            span = (min(each.start for each in everyone), max(each.until for each in everyone))
            yield _Ring(ring, span)

    def _variables(self, movers: int) -> int:
        return (movers + len(self._demands)) * int(self._fleet.sound.sum())

    def _members(self, movers: Mapping[int, Demand]) -> Part:
        everywhere = np.ones(self._fleet.length, dtype=bool)
        own = [Member(each, everywhere, cost=0) for each in self._demands]
        return own, {owner: Member(each, everywhere, cost=1) for owner, each in movers.items()}

    def _disprove(self, movers: Mapping[int, Demand]) -> NoSolution:
        """If it fails even with all other movable bookings gone, moving those cannot help."""
        own, others = self._members(movers)
        members = [replace(each, cost=0) for each in (*own, *others.values())]
        holds = self._holds_during([each.demand for each in members])
        fixed = holds.where(~self._movables.may_move(holds))
        relaxed = solve(self._fleet, fixed, members, self._budget, _SHARE / 2)
        return NoSolution.IMPOSSIBLE if relaxed is NoSolution.IMPOSSIBLE else NoSolution.UNKNOWN

    def _try_part(
        self, own: Sequence[Member], others: Mapping[int, Member]
    ) -> Rearrangement | NoSolution:
        outcome = self._try(own, others, _SHARE)
        return NoSolution.UNKNOWN if outcome is NoSolution.IMPOSSIBLE else outcome

    def _try(
        self, own: Sequence[Member], others: Mapping[int, Member], share: float
    ) -> Rearrangement | NoSolution:
        members = [*own, *map(_in_play, others.values())]
        holds = self._holds_during([each.demand for each in members])
        is_fixed = np.logical_or.reduce([each.hosts for each in members])[holds.host]
        for owner, member in others.items():
            is_fixed &= (holds.owner != owner) | ~member.hosts[holds.host]
        placed = solve(self._fleet, holds.where(is_fixed), members, self._budget, share)
        if isinstance(placed, NoSolution):
            return placed
        for member, slots in zip(others.values(), placed[len(own) :], strict=True):
            slots |= {host: n for host, n in member.demand.held.items() if not member.hosts[host]}
        return self._plan(holds, {owner: each.demand for owner, each in others.items()}, placed)

    def _plan(
        self, holds: Holds, others: Mapping[int, Demand], placed: Sequence[Slots]
    ) -> Rearrangement | NoSolution:
        own, theirs = placed[: len(self._demands)], placed[len(self._demands) :]
        moves = {
            owner: Move(demand, slots)
            for (owner, demand), slots in zip(others.items(), theirs, strict=True)
            if slots != demand.held
        }
        return _polished(self._fleet, Usage.of(_without(holds, moves)), self._demands, moves, own)

    def _holds_during(self, demands: Sequence[Demand]) -> Holds:
        start, until = min(each.start for each in demands), max(each.until for each in demands)
        return self._usage.within(start, until)


def _fewest_moves(*outcomes: Rearrangement | NoSolution) -> Rearrangement | NoSolution:
    found = [each for each in outcomes if isinstance(each, Rearrangement)]
    return min(found, key=lambda each: each.slots_moved) if found else NoSolution.UNKNOWN


def _in_play(member: Member) -> Member:
    """Only the slots that it holds on the hosts where it may be tried."""
    held = {host: count for host, count in member.demand.held.items() if member.hosts[host]}
    count = sum(held.values())
    return replace(member, demand=replace(member.demand, held=held, minimum=count, maximum=count))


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
        moves={
            owner: Move(demand, slots)
            for owner, (demand, slots) in zip(moves, placed, strict=False)
            if slots != demand.held
        },
    )
