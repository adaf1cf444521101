"""A local search that puts a request in regardless, then moves slots until nothing is overbooked.

Room that takes dozens of moves to make is beyond the integer program's time, and often within
milliseconds of this. It proves nothing, and its moves are not the fewest.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

import numpy as np

from blazarlite.planner.arrays import Ints, Slots
from blazarlite.planner.constraints import Constraints, constraints_of
from blazarlite.planner.demand import Demand
from blazarlite.planner.fleet import Fleet
from blazarlite.planner.search.budget import Budget
from blazarlite.planner.search.overbooking import ROUNDING, Floats, Overbooking
from blazarlite.planner.usage import Holds

_MOST_CELLS = 4_000_000
_MOST_PIECES = 10_000
_STEPS_A_PIECE = 100
_AWAY_COST = 0.01
"""Of leaving the host that a slot holds, where overbooking a whole host for an instant costs 1."""
_NOWHERE = -1


@dataclass(frozen=True)
class Unrepaired:
    sore_instants: Sequence[int] = ()
    """Where the search got stuck, worst first. If there is no room, they are likely to show it."""


def repair(
    fleet: Fleet, pool: Ints, fixed: Holds, demands: Sequence[Demand], budget: Budget, share: float
) -> list[Slots] | Unrepaired:
    """Every demand's slots. Only those in the pool move, and `fixed` is what else is on it."""
    instants = np.unique(np.concatenate([[each.start for each in demands], fixed.start]))
    cells = len(pool) * len(instants) * len(fleet.resources)
    if not 0 < cells <= _MOST_CELLS or sum(each.minimum for each in demands) > _MOST_PIECES:
        return Unrepaired()
    stop_at = budget.left() * (1 - share)
    with budget.solver_turn() as has_turn:
        if not has_turn:
            return Unrepaired()
        overbooking = Overbooking(fleet, pool, fixed, instants)
        # Seeded by its share, so that a second and longer try does not retrace the first.
        search = _Search(fleet, pool, overbooking, demands, Random(share))
        for step in range(_STEPS_A_PIECE * len(search.pieces)):
            if budget.left() <= stop_at or not search.step(step):
                break
    return search.result() or Unrepaired(overbooking.sore_instants().tolist())


@dataclass(eq=False)
class _Piece:
    """What moves as one: a slot, or all the slots that must share a host."""

    index: int
    """Of its demand."""
    slots: int
    span: slice
    shares: Floats
    home: int = _NOWHERE
    row: int = _NOWHERE
    barred_until: dict[int, int] = field(default_factory=dict)


class _Search:
    def __init__(
        self,
        fleet: Fleet,
        pool: Ints,
        overbooking: Overbooking,
        demands: Sequence[Demand],
        random: Random,
    ) -> None:
        self._fleet, self._pool, self._overbooking = fleet, pool, overbooking
        self._demands = demands
        self._slots = [Counter[int]() for _ in demands]
        self._constraints: dict[int, Constraints] = {}
        self._random = random
        self._is_stuck = False

        rows = {host: row for row, host in enumerate(pool.tolist())}
        self.pieces: list[_Piece] = []
        self._on_host: list[list[_Piece]] = [[] for _ in pool]
        for index, demand in enumerate(demands):
            self._cut_up(index, demand, rows)
        for piece in self.pieces:
            if piece.row == _NOWHERE:
                costs = self._costs(piece)
                self._is_stuck |= bool(np.isinf(costs.min()))
                self._put(piece, int(costs.argmin()))

    def step(self, number: int) -> bool:
        """Move one piece off an overbooked host. False when there is nothing more to do."""
        excess = None if self._is_stuck else self._overbooking.pick_excess(self._random)
        if excess is None:
            return False
        row, instant = excess
        present = {
            piece.index: piece
            for piece in self._on_host[row]
            if piece.span.start <= instant < piece.span.stop
        }
        options = [(*self._best_move(piece, number), piece) for piece in present.values()]
        gain, target, piece = max(options, key=lambda each: each[0], default=(-1, row, None))
        if piece and gain >= -ROUNDING:
            # Not straight back, or two pieces would trade places for ever.
            piece.barred_until[row] = number + self._random.randrange(3, 8)
            self._lift(piece)
            self._put(piece, target)
        if gain <= ROUNDING:
            self._overbooking.stress(row)
        return True

    def result(self) -> list[Slots] | None:
        if self._is_stuck or self._overbooking.pick_excess(self._random):
            return None
        return [dict(+slots) for slots in self._slots]

    def _cut_up(self, index: int, demand: Demand, rows: dict[int, int]) -> None:
        span = slice(*np.searchsorted(self._overbooking.instants, [demand.start, demand.until]))
        held = demand.held if demand.anchored else self._still_allowed(index, demand)
        lacking = max(0, demand.minimum - sum(held.values()))
        size = max(demand.minimum, 1) if demand.affinity and not (demand.anchored and held) else 1
        shares = self._overbooking.shares(demand, size)
        self._slots[index] = Counter({host: n for host, n in held.items() if host not in rows})
        for host in held.keys() & rows.keys():
            for _ in range(held[host] // size):
                piece = _Piece(index, size, span, shares, home=rows[host])
                self._put(piece, rows[host])
                if demand.anchored:
                    self._on_host[rows[host]].pop()
                else:
                    self.pieces.append(piece)
        self.pieces += (_Piece(index, size, span, shares) for _ in range(lacking // size))

    def _still_allowed(self, index: int, demand: Demand) -> Slots:
        """A reservation whose own request has changed starts afresh."""
        is_same_count = sum(demand.held.values()) == demand.minimum
        return demand.held if is_same_count and self._rules(index).allow(demand.held) else {}

    def _rules(self, index: int) -> Constraints:
        if index not in self._constraints:
            self._constraints[index] = constraints_of(self._demands[index], self._fleet)
        return self._constraints[index]

    def _best_move(self, piece: _Piece, number: int) -> tuple[float, int]:
        row = piece.row
        self._lift(piece)
        costs = self._costs(piece)
        self._put(piece, row)
        staying, costs[row] = costs[row], np.inf
        costs[[other for other, until in piece.barred_until.items() if until > number]] = np.inf
        target = int(costs.argmin())
        return (float(staying - costs[target]) if np.isfinite(costs[target]) else -np.inf), target

    def _costs(self, piece: _Piece) -> Floats:
        """Of putting a lifted piece on each host; infinite where its constraints forbid it."""
        rules, pool = self._rules(piece.index), self._pool
        is_home = np.arange(len(pool)) == piece.home
        allowed = rules.matching[pool] & (self._fleet.usable[pool] | is_home)
        siblings = list(+self._slots[piece.index])
        if rules.apart is not None:
            allowed &= ~np.isin(rules.apart[pool], rules.apart[siblings])
        if rules.together is not None and siblings:
            allowed &= rules.together[pool] == rules.together[siblings[0]]
        costs = self._overbooking.costs(piece.span, piece.shares) + _AWAY_COST * ~is_home
        return np.where(allowed & (piece.shares <= 1).all(axis=1), costs, np.inf)

    def _put(self, piece: _Piece, row: int) -> None:
        piece.row = row
        self._on_host[row].append(piece)
        self._slots[piece.index][int(self._pool[row])] += piece.slots
        self._overbooking.add(row, piece.span, piece.shares, +1)

    def _lift(self, piece: _Piece) -> None:
        self._on_host[piece.row].remove(piece)
        self._slots[piece.index][int(self._pool[piece.row])] -= piece.slots
        self._overbooking.add(piece.row, piece.span, piece.shares, -1)
