"""The sweep of start and end events that gives each host's use over time."""

import numpy as np

from blazarlite.planner.arrays import Ints, run_starts
from blazarlite.planner.usage import Holds


class Sweep:
    """The events of some holds by host, then time, with ends before starts at one instant."""

    def __init__(self, holds: Holds) -> None:
        self._holds = holds
        hosts = np.concatenate([holds.host, holds.host])
        moments = np.concatenate([holds.start << 1 | 1, holds.until << 1])
        self._order = np.argsort(hosts << 36 | moments)
        self.host: Ints = hosts[self._order]
        self.time: Ints = moments[self._order] >> 1
        self._firsts = run_starts(self.host)

    def levels(self, resource: str) -> Ints:
        """The host's use after each event. One running sum serves all, as each returns to 0."""
        load = self._holds.load(resource)
        return np.cumsum(np.concatenate([load, -load])[self._order])

    def peak(self, resource: str, length: int) -> Ints:
        """The highest use by host id.

        If every hold overlaps a window, this is the peak inside it: use only rises before the
        window and only falls after it.
        """
        peaks = np.zeros(length, dtype=np.int64)
        if len(self._firsts):
            highest = np.maximum.reduceat(self.levels(resource), self._firsts)
            peaks[self.host[self._firsts]] = highest
        return peaks


def peak_instants(starts: Ints, untils: Ints) -> Ints:
    """The only times at which use can peak: each last start before an end."""
    instants = np.unique(starts)
    return instants[np.unique(instants.searchsorted(untils) - 1)]
