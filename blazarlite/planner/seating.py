"""Picking hosts for one demand. For a demand alone, this finds room whenever there is any."""

from collections import Counter

import numpy as np

from blazarlite.planner.arrays import Ints, Slots
from blazarlite.planner.board import Board
from blazarlite.planner.constraints import constraints_of
from blazarlite.planner.demand import Demand


class Seating:
    """The slots that one demand has on a board."""

    def __init__(self, board: Board, demand: Demand) -> None:
        self.board = board
        self.demand = demand
        self.constraints = constraints_of(demand, board.fleet)
        self.slots: Slots = {}

    @property
    def count(self) -> int:
        return sum(self.slots.values())

    def anchor(self) -> bool:
        """Take the held slots that still fit, even on a failed host; true if all do."""
        room = self.board.room(self.demand)
        self._take({host: min(held, int(room[host])) for host, held in self.demand.held.items()})
        return self.slots == self.demand.held

    def keep(self, target: int) -> None:
        """Take held slots again, until there are `target`."""
        if self.demand.held and self.count < target:
            self._pick(np.minimum(self.room(), self._held_left()), target)

    def fill(self, target: int) -> None:
        """Get as near to `target` as can be."""
        self.keep(target)
        if self.count < target:
            self._pick(self.room(), target)
        if self.count < target and self._could_do_better_elsewhere():
            self.clear()
            self._pick(self.room(), target)

    def clear(self) -> None:
        self.board.take(self.demand, self.slots, sign=-1)
        self.slots = {}

    def room(self) -> Ints:
        """How many more slots each host could take, apart from the other slots' whereabouts."""
        fleet = self.board.fleet
        room = self.board.room(self.demand) * self.constraints.matching
        if not self.demand.held:
            return room * fleet.usable
        # A disabled host takes nothing new, but what is there may stay.
        return np.where(fleet.usable, room, np.minimum(room, self._held_left()) * fleet.sound)

    def _could_do_better_elsewhere(self) -> bool:
        is_grouped = self.constraints.together is not None
        return is_grouped and bool(self.slots) and not self.demand.anchored

    def _held_left(self) -> Ints:
        left = np.zeros(self.board.fleet.length, dtype=np.int64)
        for host, held in self.demand.held.items():
            left[host] = max(0, held - self.slots.get(host, 0))
        return left

    def _pick(self, room: Ints, target: int) -> None:
        needed = target - self.count
        hosts = self._best_first(np.flatnonzero(room))
        if self.constraints.apart is not None:
            hosts, room = self._kept_apart(hosts, self.constraints.apart), np.minimum(room, 1)
        if self.constraints.together is not None and len(hosts):
            hosts = self._kept_together(hosts, self.constraints.together, room, needed)
        hosts = hosts[:needed]
        before = np.cumsum(room[hosts]) - room[hosts]
        counts = np.clip(needed - before, 0, room[hosts])
        self._take(dict(zip(hosts.tolist(), counts.tolist(), strict=True)))

    def _best_first(self, hosts: Ints) -> Ints:
        """Held hosts, then those in use, which keeps whole hosts free, then by id."""
        ranks = [self.board.empty(self.demand)[hosts]]
        if self.demand.held:
            ranks.append(~self.board.fleet.mask(self.demand.held)[hosts])
        return hosts[np.lexsort(ranks)]

    def _kept_apart(self, hosts: Ints, codes: Ints) -> Ints:
        hosts = hosts[~np.isin(codes[hosts], codes[list(self.slots)])]
        _, firsts = np.unique(codes[hosts], return_index=True)
        return hosts[np.sort(firsts)]

    def _kept_together(self, hosts: Ints, codes: Ints, room: Ints, needed: int) -> Ints:
        groups = codes[hosts]
        if self.slots:
            chosen = codes[next(iter(self.slots))]
        else:
            totals = np.bincount(groups, weights=room[hosts])
            chosen = groups[np.argmax(np.minimum(totals[groups], needed))]
        return hosts[np.flatnonzero(groups == chosen)]

    def _take(self, slots: Slots) -> None:
        slots = {host: count for host, count in slots.items() if count}
        self.board.take(self.demand, slots)
        self.slots = dict(Counter(self.slots) + Counter(slots))
