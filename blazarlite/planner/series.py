"""Many step functions of time at once, each under its own key."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from blazarlite.planner.arrays import Ints

_TIME_BITS = 35


@dataclass(frozen=True)
class Series:
    """Rows by key and then time, one for each change of level. Each key begins and ends at 0."""

    key: Ints
    time: Ints
    level: Ints

    @staticmethod
    def of_levels(key: Ints, time: Ints, level: Ints) -> "Series":
        """Of rows with one key and time, the last counts."""
        order = np.argsort(_places(key, time), kind="stable")
        return Series(key[order], time[order], level[order])._tidied()

    @staticmethod
    def of_steps(key: Ints, time: Ints, step: Ints) -> "Series":
        order = np.argsort(_places(key, time))
        return Series(key[order], time[order], np.cumsum(step[order]))._tidied()

    @staticmethod
    def joined(parts: Sequence["Series"]) -> "Series":
        """Series of one key each, numbered in turn."""
        return Series(
            np.concatenate([np.full_like(part.key, index) for index, part in enumerate(parts)]),
            np.concatenate([part.time for part in parts]),
            np.concatenate([part.level for part in parts]),
        )

    def summed(self, by: Ints | None = None) -> "Series":
        """The total of all keys, or of those that `by` maps to the same new key."""
        key = np.zeros_like(self.key) if by is None else by[self.key]
        return Series.of_steps(key, self.time, np.diff(self.level, prepend=0))

    def mapped(self, function: Callable[[Ints], ArrayLike]) -> "Series":
        """The function must keep 0 at 0."""
        level = np.asarray(function(self.level), dtype=np.int64)
        return Series(self.key, self.time, level)._tidied()

    def lowest_over(self, seconds: int) -> "Series":
        """At each time, the lowest level of the window of this length that begins there."""
        if not len(self.key):
            return self
        places = _places(self.key, self.time)
        # The lowest level changes only when a row's time reaches either edge of the window.
        entering = _places(self.key, np.maximum(self.time - seconds + 1, 0))
        begins = np.sort(np.concatenate([places, entering]), kind="stable")
        key, time = begins >> _TIME_BITS, begins & (2**_TIME_BITS - 1)
        ends = _places(key, np.minimum(time + seconds - 1, 2**_TIME_BITS - 1))
        # Before a key's first row lies the last row of another key, and that is 0 as well.
        level = np.concatenate([[0], self.level])
        first, last = (np.searchsorted(places, edge, side="right") for edge in (begins, ends))
        return Series(key, time, _lowest_between(level, first, last))._tidied()

    def intervals(self) -> tuple[Ints, Ints]:
        """The begins and ends of the times at which a single series of 0 and 1 is 1."""
        return self.time[self.level > 0], self.time[self.level == 0]

    def at(self, times: Ints) -> Ints:
        """The level of a single series."""
        return np.append(0, self.level)[np.searchsorted(self.time, times, side="right")]

    def of_key_at(self, keys: Ints, times: Ints) -> Ints:
        after = np.searchsorted(_places(self.key, self.time), _places(keys, times), side="right")
        return np.append(0, self.level)[after]

    def _tidied(self) -> "Series":
        rows = np.flatnonzero(np.diff(_places(self.key, self.time), append=-1))
        rows = rows[np.diff(self.level[rows], prepend=0) != 0]
        return Series(self.key[rows], self.time[rows], self.level[rows])


def _places(key: Ints, time: Ints) -> Ints:
    return key << _TIME_BITS | time


def _lowest_between(values: Ints, first: Ints, last: Ints) -> Ints:
    """For each pair, both included. Two spans of a power of two cover any range."""
    lowest = values[first]
    pending, span = np.flatnonzero(last > first), 1
    while len(pending):
        values, span = np.minimum(values[:-span], values[span:]), span * 2
        lowest[pending] = np.minimum(values[first[pending]], values[last[pending] - span + 1])
        pending = pending[last[pending] - first[pending] + 1 >= span * 2]
    return lowest
