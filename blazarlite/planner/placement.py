"""Placing a lease's reservations together, with nothing else moved.

`place` makes one `Assignment` for each demand. They take hosts in the order of `ranked`, out of
one `FreeCapacity`. For a demand alone, this finds room whenever there is any.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from blazarlite.model.holding import Slots
from blazarlite.model.resources import TENANCY, WHOLE
from blazarlite.planner.arrays import Ints, Mask
from blazarlite.planner.demand import OWNERS, Demand, constraints_of
from blazarlite.planner.fleet import Fleet
from blazarlite.planner.usage import Hold, Sweep, Usage

_GPU = "gpu"


class FreeCapacity:
    """Free capacity by host over one lease's window, less what the plan has taken so far.

    The demands share their window, cleaning time aside, so what one takes all others lack.
    """

    def __init__(
        self, fleet: Fleet, usage: Usage, demands: Sequence[Demand], hosts: Mask | None = None
    ) -> None:
        """Measure what is free in the demands' window; with `hosts`, only on those hosts."""
        self.fleet = fleet
        self._sweeps = {
            until: Sweep(usage.within(demands[0].start, until, hosts))
            for until in {demand.until for demand in demands}
        }
        self._free: dict[tuple[int, str], Ints] = {}
        self._taken: dict[str, Ints] = {}
        self._tagged: dict[str, Ints] = {}

    def free(self, demand: Demand, resource: str) -> Ints:
        key = (demand.until, resource)
        if key not in self._free:
            peak = self._sweeps[demand.until].peak(resource, self.fleet.length)
            self._free[key] = self.fleet.capacity(resource) - peak
        free: Ints = self._free[key] - self._taken.get(resource, 0)
        return free

    def room(self, demand: Demand) -> Ints:
        """How many more of the demand's slots fit on each host."""
        room: Ints = np.full(self.fleet.length, demand.maximum)
        for resource, size in demand.footprint.items():
            np.minimum(room, self.free(demand, resource) // size, out=room)
        return np.maximum(room, 0, out=room)

    def empty(self, demand: Demand) -> Mask:
        return self.free(demand, TENANCY) >= WHOLE

    def tagged(self, tag: str) -> Mask:
        return self._tagged.get(tag, np.zeros(self.fleet.length, dtype=np.int64)) > 0

    def take(self, demand: Demand, slots: Slots, sign: int = 1) -> None:
        if not slots:
            return
        hosts, counts = list(slots), np.array(list(slots.values()))
        tags = dict.fromkeys(demand.tags, 1)
        for totals, per_slot in ((self._taken, demand.footprint), (self._tagged, tags)):
            for name, size in per_slot.items():
                if name not in totals:
                    totals[name] = np.zeros(self.fleet.length, dtype=np.int64)
                totals[name][hosts] += sign * size * counts


def ranked(capacity: FreeCapacity, demand: Demand, room: Ints) -> tuple[Ints, Ints]:
    """List hosts and their room, best first. A host whose later slots rank lower comes twice.

    Held hosts come first, then familiar ones, then the highest weight, then its project's own
    before those without owners, then the cheapest, then those whose GPUs it would not strand, then
    hosts in use, which keeps the empty ones free for whoever needs all of one, and then the lowest
    id. For use whole, a host with a failed device comes after all that are not held or familiar.
    """
    hosts = np.flatnonzero(room)
    counts = room[hosts]
    weights = None
    if demand.prefer or demand.tag_affinity:
        first_slot, later_slots = _weights(capacity, demand)
        weights = first_slot[hosts]
        if len(split := np.flatnonzero((later_slots[hosts] < weights) & (counts > 1))):
            rest = counts[split] - 1
            counts[split] = 1
            weights = np.concatenate([weights, later_slots[hosts[split]]])
            hosts, counts = np.concatenate([hosts, hosts[split]]), np.concatenate([counts, rest])

    ranks: list[Ints | Mask] = [capacity.empty(demand)[hosts]]
    if _GPU in capacity.fleet.resources:
        ranks.append(_strands_gpus(capacity.fleet, demand, hosts))
    if capacity.fleet.is_priced:
        ranks.append(capacity.fleet.prices(demand.size, demand.whole)[hosts])
    if (ownership := _ownership(capacity.fleet, demand)) is not None:
        # Its own GPUs are no less worth sparing than the pool's.
        has_no_gpus = not (demand.whole or _GPU in demand.size)
        is_stranding = has_no_gpus and _strands_gpus(capacity.fleet, demand, hosts)
        ranks.append(np.where(is_stranding, ownership[hosts].clip(0), ownership[hosts]))
    if weights is not None:
        ranks.append(-weights)
    if demand.whole and (impaired := capacity.fleet.with_failed_devices):
        ranks.append(capacity.fleet.mask(impaired)[hosts])
    if demand.familiar:
        ranks.append(~capacity.fleet.mask(demand.familiar)[hosts])
    if demand.held:
        ranks.append(~capacity.fleet.mask(demand.held)[hosts])
    if demand.thrifty:
        ranks.append(demand.prices_on(capacity.fleet)[hosts])
    if demand.own_first and ownership is not None:
        ranks.append(ownership[hosts])
    order = np.lexsort(ranks)
    return hosts[order], counts[order]


def _ownership(fleet: Fleet, demand: Demand) -> Ints | None:
    """Rank the project's own hosts as -1, those without owners as 0, and other projects' as 1."""
    if not fleet.hosts_by_owner or demand.project_id is None:
        return None
    return np.where(fleet.owned_by(demand.project_id), -1, fleet.owned)


def _strands_gpus(fleet: Fleet, demand: Demand, hosts: Ints) -> Mask:
    """Mark the hosts on which a slot takes the vCPUs or memory of GPUs that it does not take.

    That goes by a host's size and not by its use, so that like hosts are still filled one by one.
    """
    gpus = fleet.physical(_GPU)[hosts]
    if not (asked := demand.size.get(_GPU)):
        return gpus > 0
    strands = np.zeros(len(hosts), dtype=bool)
    for name in demand.size.keys() & {"vcpus", "memory_mb"}:
        strands |= gpus * float(demand.size[name]) >= fleet.capacity(name)[hosts] * (asked + 1.0)
    return strands


def _group_prices(groups: Ints, counts: Ints, prices: Ints, needed: int) -> Ints:
    """Give each of the ranked hosts the price of the first `needed` slots of its group."""
    order = np.argsort(groups, kind="stable")
    groups, counts, prices = groups[order], counts[order], prices[order]
    before = np.cumsum(counts) - counts
    taken = np.clip(needed - (before - before[groups.searchsorted(groups)]), 0, counts)
    sums = np.zeros(groups[-1] + 1, dtype=np.int64)
    np.add.at(sums, groups, taken * prices)
    return sums[groups][np.argsort(order)]


def _weights(capacity: FreeCapacity, demand: Demand) -> tuple[Ints, Ints]:
    """Weigh each host for the next slot, and for later ones, which the demand's own tags sway."""
    fleet = capacity.fleet
    weights = np.zeros(fleet.length, dtype=np.int64)
    for term, weight in demand.prefer:
        weights += weight * fleet.matching(term, demand.hidden_keys)
    later = weights.copy()
    for tag, weight in demand.tag_affinity.items():
        carried = np.isin(np.arange(fleet.length), demand.tagged.get(tag, ())) | capacity.tagged(
            tag
        )
        weights += weight * carried
        later += weight * (carried | (tag in demand.tags))
    return weights, later


class Assignment:
    """The slots that one demand has on a capacity."""

    def __init__(self, capacity: FreeCapacity, demand: Demand) -> None:
        self.capacity = capacity
        self.demand = demand
        self.constraints = constraints_of(demand, capacity.fleet)
        self.slots: Slots = {}

    @property
    def count(self) -> int:
        return sum(self.slots.values())

    def stick(self) -> bool:
        """Take the held slots that still fit, even on a failed host; true if all do."""
        room = self.capacity.room(self.demand) * self.constraints.stages.get(OWNERS, 1)
        self._take({host: min(held, int(room[host])) for host, held in self.demand.held.items()})
        return self.slots == self.demand.held

    def keep(self, target: int) -> None:
        """Take held slots again, until there are `target`."""
        may_keep = not (self.demand.thrifty or self.demand.own_first)
        if self.demand.held and self.count < target and may_keep:
            self._pick(np.minimum(self.room(), self._held_left()), target)

    def fill(self, target: int) -> None:
        """Take slots, held ones first, until there are `target` or no more fit."""
        self.keep(target)
        if self.count < target:
            self._pick(self.room(), target)
        if self.count < target and self._could_do_better_elsewhere():
            self.clear()
            self._pick(self.room(), target)

    def clear(self) -> None:
        self.capacity.take(self.demand, self.slots, sign=-1)
        self.slots = {}

    def room(self) -> Ints:
        """How many more slots each host could take, apart from the other slots' whereabouts."""
        fleet = self.capacity.fleet
        room = self.capacity.room(self.demand) * self.constraints.matching
        usable = fleet.usable_from(self.demand.start)
        if not self.demand.held:
            return room * usable
        # A disabled host, or another project's, takes nothing new, but what is there may stay.
        if OWNERS in self.constraints.stages:
            usable = usable & fleet.open_to(self.demand.project_id or "")
        may_stay = True if self.demand.sticky else fleet.healthy
        return np.where(usable, room, np.minimum(room, self._held_left()) * may_stay)

    def _could_do_better_elsewhere(self) -> bool:
        is_grouped = self.constraints.together is not None
        is_tied = self.demand.sticky and bool(self.demand.held)
        # Optional extras are no reason to leave hosts that are held.
        is_settled = bool(self.demand.held) and self.count >= self.demand.minimum
        return is_grouped and bool(self.slots) and not is_tied and not is_settled

    def _goes_by_price(self) -> bool:
        """Whether a group takes the place that is cheapest in all, as it likes none better."""
        return self.capacity.fleet.is_priced and (self.demand.thrifty or not self._has_liking())

    def _has_liking(self) -> bool:
        demand = self.demand
        return bool(demand.prefer or demand.tag_affinity or demand.held or demand.familiar)

    def _with_most_own(self, best: Ints, hosts: Ints, counts: Ints, needed: int) -> Ints:
        """Keep the best hosts whose group has most room on its own hosts, and then on unowned."""
        if (ownership := _ownership(self.capacity.fleet, self.demand)) is not None:
            groups = self.constraints.groups[hosts]
            for rank in (-1, 0):
                room = np.bincount(groups, counts * (ownership[hosts] <= rank))[groups[best]]
                best = best[room >= min(needed, room.max())]
        return best

    def _held_left(self) -> Ints:
        left = np.zeros(self.capacity.fleet.length, dtype=np.int64)
        for host, held in self.demand.held.items():
            left[host] = max(0, held - self.slots.get(host, 0))
        return left

    def _pick(self, room: Ints, target: int) -> None:
        needed = target - self.count
        apart, together = self.constraints.apart, self.constraints.together
        if self.constraints.ties_slots:
            room = room * self.constraints.open_beside(list(self.slots))
        if apart is not None:
            room = np.minimum(room, 1)
        hosts, counts = ranked(self.capacity, self.demand, room)
        if apart is not None:
            hosts = self.constraints.one_of_each(hosts)
            counts = np.ones_like(hosts)
        if together is not None and len(hosts):
            groups = together[hosts]
            enough = np.minimum(np.bincount(groups, counts)[groups], needed)
            best = np.flatnonzero(enough == enough.max())
            if self.demand.own_first or not self._has_liking():
                best = self._with_most_own(best, hosts, counts, needed)
            if self._goes_by_price():
                prices = self.demand.prices_on(self.capacity.fleet)[hosts]
                best = best[[_group_prices(groups, counts, prices, needed)[best].argmin()]]
            in_best_group = groups == groups[best[0]]
            hosts, counts = hosts[in_best_group], counts[in_best_group]
        hosts, counts = hosts[:needed], counts[:needed]
        counts = np.clip(needed - (np.cumsum(counts) - counts), 0, counts)
        picked: Slots = {}
        for host, count in zip(hosts[counts > 0].tolist(), counts.tolist(), strict=False):
            picked[host] = picked.get(host, 0) + count
        self._take(picked)

    def _take(self, slots: Slots) -> None:
        slots = {host: count for host, count in slots.items() if count}
        self.capacity.take(self.demand, slots)
        self.slots = self.slots | {host: self.slots.get(host, 0) + slots[host] for host in slots}


def place(fleet: Fleet, usage: Usage, demands: Sequence[Demand]) -> list[Slots] | None:
    """Find slots for every demand, or None. `usage` must leave out what the demands hold now."""
    capacity = FreeCapacity(fleet, usage, demands)
    assignments = [Assignment(capacity, demand) for demand in demands]
    for order, keep_first in _attempts(assignments):
        if first_unplaced(order, keep_first) is None:
            for assignment in assignments:
                assignment.keep(assignment.demand.maximum)
            for assignment in assignments:
                assignment.fill(assignment.demand.maximum)
            return [assignment.slots for assignment in assignments]
        for assignment in assignments:
            assignment.clear()
    return None


def first_unplaced(assignments: Sequence[Assignment], keep_first: bool) -> Assignment | None:
    """Place each one's minimum in turn, up to the first that does not get it."""
    for assignment in assignments:
        if assignment.demand.sticky and not assignment.stick():
            return assignment
    if keep_first:
        for assignment in assignments:
            assignment.keep(assignment.demand.minimum)
    for assignment in assignments:
        assignment.fill(assignment.demand.minimum)
        if assignment.count < assignment.demand.minimum:
            return assignment
    return None


def top_up(fleet: Fleet, usage: Usage, demand: Demand) -> Slots:
    """Find as many slots as fit, up to the maximum. A group gets its minimum or nothing."""
    assignment = Assignment(FreeCapacity(fleet, usage, [demand], fleet.usable), demand)
    assignment.fill(demand.maximum)
    # Part of a group would tie the rest to a place that is too small for it.
    is_enough = assignment.count >= demand.minimum or assignment.constraints.together is None
    return assignment.slots if is_enough else {}


def take_again(fleet: Fleet, usage: Usage, demand: Demand, even_failed: bool) -> Slots:
    """Find those of the demand's held slots that have room, and no others."""
    capacity = FreeCapacity(fleet, usage, [demand], fleet.mask(demand.held))
    assignment = Assignment(capacity, replace(demand, sticky=even_failed))
    assignment.keep(demand.maximum)
    return assignment.slots


def may_hold(fleet: Fleet, usage: Usage, demand: Demand, slots: Slots) -> bool:
    """Whether these slots, however they were found, meet every hard constraint."""
    assignment = Assignment(FreeCapacity(fleet, usage, [demand]), demand)
    room = assignment.room()
    keeps_held = all(slots.get(host, 0) >= held for host, held in demand.held.items())
    return (
        demand.minimum <= sum(slots.values()) <= demand.maximum
        and all(0 < count <= room[host] for host, count in slots.items())
        and (keeps_held or not demand.sticky)
        and assignment.constraints.allow(slots)
    )


def imagined(usage: Usage, placed: Sequence[tuple[Demand, Slots]]) -> Usage:
    """Return the usage as it would be with these slots held too."""
    holds = [
        Hold(0, 0, host, demand.start, demand.until, count, demand.footprint)
        for demand, slots in placed
        for host, count in slots.items()
    ]
    return usage.with_more(holds)


def _attempts(assignments: Sequence[Assignment]) -> Iterator[tuple[Sequence[Assignment], bool]]:
    """Yield the orders to try, each with whether all take their held slots first."""
    if len(assignments) == 1:
        yield assignments, False
        return
    most_constrained_first = sorted(assignments, key=_hosts_to_spare)
    if any(assignment.demand.tag_affinity for assignment in assignments):
        # A tag can attract or repel only once its carrier has a place.
        yield (
            sorted(
                most_constrained_first, key=lambda assignment: bool(assignment.demand.tag_affinity)
            ),
            True,
        )
    yield most_constrained_first, True
    if any(assignment.demand.held and not assignment.demand.sticky for assignment in assignments):
        # One reservation may be sitting where only another can go.
        yield most_constrained_first, False
    yield assignments, False


def _hosts_to_spare(assignment: Assignment) -> int:
    demand = assignment.demand
    hosts = int((assignment.room() >= (demand.minimum if demand.affinity else 1)).sum())
    one_each = demand.whole or assignment.constraints.apart is not None
    return hosts - (demand.minimum if one_each else 1)
