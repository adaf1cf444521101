"""Every unfinished allocation, as immutable columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from blazarlite.planner.arrays import Ints, Mask

FOREVER = 2**35 - 1
"""Later than any date. The sweep packs times into 35 bits."""

_RECENT_LIMIT = 1024
_ID, _OWNER, _HOST, _START, _UNTIL = range(5)


class Hold(NamedTuple):
    id: int
    owner: int
    host: int
    start: int
    until: int
    slots: int
    footprint: Mapping[str, int]


@dataclass(frozen=True)
class Holds:
    """Holds as columns, in no particular order."""

    _columns: Ints
    _loads: Mapping[str, Ints]

    @staticmethod
    def of(holds: Sequence[Hold]) -> "Holds":
        columns = np.array([hold[: _UNTIL + 1] for hold in holds], dtype=np.int64).reshape(-1, 5)
        loads = {
            name: np.array([hold.slots * hold.footprint.get(name, 0) for hold in holds])
            for name in {name for hold in holds for name in hold.footprint}
        }
        return Holds(np.ascontiguousarray(columns.T), loads)

    def __len__(self) -> int:
        return int(self._columns.shape[1])

    def __add__(self, other: "Holds") -> "Holds":
        loads = {
            name: np.concatenate([self.load(name), other.load(name)])
            for name in {*self._loads, *other._loads}
        }
        return Holds(np.concatenate([self._columns, other._columns], axis=1), loads)

    def where(self, chosen: Mask) -> "Holds":
        rows = np.flatnonzero(chosen)
        loads = {name: load.take(rows) for name, load in self._loads.items()}
        return Holds(self._columns.take(rows, axis=1), loads)

    def overlapping(self, start: int, until: int) -> Mask:
        return (self.start < until) & (self.until > start)

    def load(self, resource: str) -> Ints:
        load = self._loads.get(resource)
        return np.zeros(len(self), dtype=np.int64) if load is None else load

    def _column(self, which: int) -> Ints:
        column: Ints = self._columns[which]
        return column

    @property
    def id(self) -> Ints:
        return self._column(_ID)

    @property
    def owner(self) -> Ints:
        return self._column(_OWNER)

    @property
    def host(self) -> Ints:
        return self._column(_HOST)

    @property
    def start(self) -> Ints:
        return self._column(_START)

    @property
    def until(self) -> Ints:
        return self._column(_UNTIL)


@dataclass(frozen=True)
class Usage:
    """A large settled table and a small recent one, so that a change copies little."""

    _settled: Holds = field(default_factory=lambda: Holds.of([]))
    _current: Mask = field(default_factory=lambda: np.zeros(0, dtype=bool))
    """Which settled rows have not been replaced since."""
    _recent: Holds = field(default_factory=lambda: Holds.of([]))

    def within(self, start: int, until: int) -> Holds:
        settled = self._settled.where(self._settled.overlapping(start, until) & self._current)
        return settled + self._recent.where(self._recent.overlapping(start, until))

    def without(self, hold_ids: Iterable[int]) -> "Usage":
        ids = list(hold_ids)
        if not ids:
            return self
        current = self._current & ~np.isin(self._settled.id, ids)
        return Usage(self._settled, current, self._recent.where(~np.isin(self._recent.id, ids)))

    def updated(self, changed: Sequence[Hold], now: int) -> "Usage":
        """Replace or add these holds by id. What is over by `now` may be forgotten."""
        if not changed:
            return self
        kept = self.without(hold.id for hold in changed)
        recent = kept._recent + Holds.of([hold for hold in changed if hold.until > hold.start])
        usage = Usage(kept._settled, kept._current, recent)
        if len(recent) <= _RECENT_LIMIT:
            return usage
        settled = usage.within(now, FOREVER)
        return Usage(settled, np.ones(len(settled), dtype=bool))
