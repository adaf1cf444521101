"""The state of the local search: use by host and instant, which may exceed capacity."""

from random import Random

import numpy as np
from numpy.typing import NDArray

from blazarlite.planner.arrays import Ints
from blazarlite.planner.demand import Demand
from blazarlite.planner.fleet import Fleet
from blazarlite.planner.resources import TENANCY, WHOLE
from blazarlite.planner.usage import Holds

Floats = NDArray[np.float64]

ROUNDING = 1e-9
_GROWTH = 1.3
_HEAVIEST = 1e6


class Overbooking:
    """The share of each resource in use by host and instant, and what an excess there costs."""

    def __init__(self, fleet: Fleet, pool: Ints, fixed: Holds, instants: Ints) -> None:
        self.instants = instants
        self._resources = sorted(fleet.resources - {TENANCY})
        self._capacity = np.array([fleet.capacity(name)[pool] for name in self._resources]).T
        rows = np.searchsorted(pool, fixed.host)
        loads = np.array([fixed.load(name) for name in self._resources]).T
        shares = loads / np.maximum(self._capacity[rows], 1)
        shares[fixed.load(TENANCY) >= WHOLE] = 1
        steps = np.zeros((len(pool), len(instants) + 1, len(self._resources)))
        np.add.at(steps, (rows, np.searchsorted(instants, fixed.start)), shares)
        np.add.at(steps, (rows, np.searchsorted(instants, fixed.until)), -shares)
        self._load = np.cumsum(steps, axis=1)[:, :-1]
        self._weight = np.ones_like(self._load)
        self._unchecked: set[int] = set()

    def shares(self, demand: Demand, slots: int) -> Floats:
        """What so many slots would take of each host."""
        if demand.whole:
            return np.ones(self._capacity.shape)
        sizes = np.array([slots * demand.size.get(name, 0) for name in self._resources])
        shares: Floats = sizes / np.maximum(self._capacity, 0.5)
        return shares

    def add(self, row: int, span: slice, shares: Floats, sign: int) -> None:
        self._load[row, span] += sign * shares[row]
        self._unchecked.add(row)

    def costs(self, span: slice, shares: Floats) -> Floats:
        """Of adding these shares to each host."""
        excess = np.clip(self._load[:, span] + (shares - 1)[:, None], 0, shares[:, None])
        costs: Floats = np.einsum("hir,hir->h", excess, self._weight[:, span])
        return costs

    def pick_excess(self, random: Random) -> tuple[int, int] | None:
        """A host and an instant at which it is overbooked."""
        while self._unchecked:
            row = random.choice(sorted(self._unchecked))
            if len(instants := np.nonzero(self._load[row] > 1 + ROUNDING)[0]):
                return row, int(instants[random.randrange(len(instants))])
            self._unchecked.remove(row)
        return None

    def sore_instants(self) -> Ints:
        """Those at which it has had to work hardest, in that order."""
        stress = (self._weight - 1).sum(axis=(0, 2))
        return self.instants[np.argsort(-stress, kind="stable")[: np.count_nonzero(stress)]]

    def stress(self, row: int) -> None:
        """An excess that no move relieves grows dearer, until moving it elsewhere pays."""
        weight, is_over = self._weight[row], self._load[row] > 1 + ROUNDING
        # By a share too, since a long booking costs hundreds of instants to move.
        weight[is_over] = np.minimum(weight[is_over] * _GROWTH + 1, _HEAVIEST)
