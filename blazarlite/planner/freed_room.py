"""A quick test of whether freed room can make any difference to the leases in the queue.

It never rules out one that would fit, so only those that pass need to be planned.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np

from blazarlite.model.limits import FOREVER, MAX_NUMBER
from blazarlite.model.spec import FILTERS, INSTANCE, Spec, read_spec, write_spec
from blazarlite.planner.arrays import Ints, Mask
from blazarlite.planner.demand import Demand, constraints_of, demand_of
from blazarlite.planner.earliest import room_over_time
from blazarlite.planner.fleet import Fleet
from blazarlite.planner.usage import IMMOVABLE, Sweep, Usage

Room = Mapping[int, tuple[int, int]]
"""By host id, a window in which it may have more room than before."""

_OF_ONE_SLOT = ("resource_type", "size", *FILTERS, "hidden_keys", "traits", "needs_agent")
_LONGEST_KIND = 1000


def kind_of_slots(specs: Sequence[Spec]) -> tuple[str, int]:
    """Describe a lease's slots, a line for each shape, and say how many of each it needs at least.

    It is only for ruling room out, so a long description gives way to one that any room meets.
    """
    shapes = {
        write_spec(Spec(**{name: getattr(spec, name) for name in _OF_ONE_SLOT})) for spec in specs
    }
    if len(kind := "\n".join(sorted(shapes))) > _LONGEST_KIND:
        return "", 1
    return kind, sum(spec.fewest_slots for spec in specs) if len(shapes) == 1 else 1


@lru_cache(maxsize=4096)
def slots_of_kind(kind: str) -> Sequence[Demand]:
    """Make a demand for one slot of each of a kind's shapes."""
    specs = map(read_spec, kind.split("\n")) if kind else [Spec(INSTANCE)]
    return [demand_of(spec, 0, FOREVER) for spec in specs]


def hosts_of_kind(fleet: Fleet, kind: str) -> Mask:
    """The hosts that any of a kind's slots may have, whatever their state and use."""
    matching = [constraints_of(slot, fleet).matching for slot in slots_of_kind(kind)]
    return np.asarray(np.any(matching, axis=0))


class Windows(NamedTuple):
    """Leases that each want the time from `start` to `until`, or as long from `first_start` on."""

    first_start: Ints
    start: Ints
    until: Ints
    is_waiting: Mask
    """The others have that time already, and gain only by an earlier start."""

    def fit(self, begins: Ints, ends: Ints, is_there: Mask | bool = True) -> Mask:
        """Whether each lease (a row) could use each of these stretches of room (a column).

        `is_there` says whether the lease may hold slots in the same place.
        """
        first_start, start, until, is_waiting = (column[:, None] for column in self)
        since = np.maximum(begins, first_start)
        is_long_enough = np.minimum(ends, until) - since >= until - start
        # It may itself be what ends the stretch, and could then slide forward.
        fitting: Mask = (is_long_enough | ((start <= ends) & is_there)) & (since < start)
        fitting |= np.logical_and(is_long_enough, is_waiting)
        return fitting


class FreedRoom:
    def __init__(self, fleet: Fleet, usage: Usage, room: Room, now: int) -> None:
        self._fleet, self._usage = fleet, usage
        chosen = fleet.mask(room) & fleet.healthy
        self._holds = usage.within(now, FOREVER, chosen)
        sweep, idle = Sweep(self._holds), np.flatnonzero(chosen)
        # Each host's time is cut into pieces in which its use stays the same.
        order = np.argsort(host := np.concatenate([idle, sweep.host]), kind="stable")
        host = host[order]
        begin = np.concatenate([np.full_like(idle, now), np.maximum(sweep.time, now)])[order]
        end = np.where(np.diff(host, append=-1) == 0, np.roll(begin, -1), FOREVER)
        lasting = begin < end
        self._host, self._begin, self._end = host[lasting], begin[lasting], end[lasting]
        self._follows: Mask = np.diff(self._host, prepend=-1) == 0
        self._since, self._till = np.zeros((2, fleet.length), dtype=np.int64)
        for host_id, window in room.items():
            self._since[host_id], self._till[host_id] = window

        def free(resource: str) -> Ints:
            used = np.concatenate([np.zeros_like(idle), sweep.levels(resource)])[order[lasting]]
            left: Ints = fleet.capacity(resource)[self._host] - used
            return left

        self._free = cache(free)

    def stretches(self, slot: Demand) -> tuple[Ints, Ints, Ints]:
        """List the hosts, begins and ends of times with room for a slot that touch freed room."""
        fits = constraints_of(slot, self._fleet).matching[self._host]
        for resource, size in slot.footprint.items():
            fits &= self._free(resource) >= size
        goes_on = np.zeros(len(fits) + 1, dtype=bool)
        goes_on[1:-1] = fits[:-1] & fits[1:] & self._follows[1:]
        firsts, lasts = fits & ~goes_on[:-1], fits & ~goes_on[1:]
        hosts, begins, ends = self._host[firsts], self._begin[firsts], self._end[lasts]
        touching = (begins < self._till[hosts]) & (ends > self._since[hosts])
        return hosts[touching], begins[touching], ends[touching]

    def may_hold(self, reservation_ids: Ints, hosts: Ints) -> Mask:
        """Whether each reservation (a row) may have slots on each of these hosts (a column).

        The ids must be in order.
        """
        owner, host = self._holds.owner, self._holds.host
        rows = reservation_ids.searchsorted(owner).clip(max=len(reservation_ids) - 1)
        theirs = np.flatnonzero(reservation_ids[rows] == owner)
        holds, columns = np.nonzero(host[theirs, None] == hosts)
        is_there = np.zeros((len(reservation_ids), len(hosts)), dtype=bool)
        is_there[rows[theirs[holds]], columns] = True
        # A pinned hold does not say whose it is.
        is_there[:, np.isin(hosts, host[owner == IMMOVABLE])] = True
        return is_there

    def have_enough(self, slot: Demand, counts: Ints, leases: Windows) -> Mask:
        """Whether the whole fleet has each lease's count of such slots free at every instant."""
        hosts = self._fleet.healthy & constraints_of(slot, self._fleet).matching
        start, until = int(leases.first_start.min()), int(leases.until.max())
        holds, slot = self._usage.within(start, until, hosts), replace(slot, start=start)
        free = room_over_time(self._fleet, holds, slot, hosts * MAX_NUMBER).summed()
        enough = np.zeros(len(counts), dtype=bool)
        for count in np.unique(counts).tolist():
            own, stretches = counts == count, free.mapped(partial(np.less_equal, count)).intervals()
            enough[own] = Windows(*(column[own] for column in leases)).fit(*stretches).any(axis=1)
        return enough
