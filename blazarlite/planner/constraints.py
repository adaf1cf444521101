"""The hard constraints of a demand on a fleet, as arrays by host id."""

from dataclasses import dataclass

import numpy as np

from blazarlite.planner.arrays import Ints, Mask
from blazarlite.planner.demand import Demand
from blazarlite.planner.fleet import Fleet


@dataclass(frozen=True)
class Constraints:
    matching: Mask
    """Hosts of the right kind, whatever their state and use."""
    apart: Ints | None
    """No two slots may share a code."""
    together: Ints | None
    """All slots must share a code."""


def constraints_of(demand: Demand, fleet: Fleet) -> Constraints:
    each_host = np.arange(fleet.length)
    return Constraints(
        matching=fleet.matching(demand.filter, demand.hidden_keys),
        apart=each_host if demand.affinity is False else None,
        together=each_host if demand.affinity else None,
    )
