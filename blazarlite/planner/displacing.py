"""Displacing: making room for a guaranteed lease at the cost of preemptible ones.

The room is first found as if all of them had gone. `make_way` then chooses the victims, and leaves
each as much of its time as still fits.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from blazarlite.model.booking import Booking
from blazarlite.model.holding import Slots
from blazarlite.model.resources import TENANCY, WHOLE
from blazarlite.planner.arrays import Ints, Mask
from blazarlite.planner.demand import Demand, constraints_of, window_of
from blazarlite.planner.goals import Snapshot
from blazarlite.planner.placement import imagined
from blazarlite.planner.quotas.check import QuotaCheck
from blazarlite.planner.reclaiming import holds_of, latest_stay
from blazarlite.planner.search.plan import Rearrangement, confirm
from blazarlite.planner.usage import Holds, Usage
from blazarlite.planner.victims import Choice, Victim, choose, in_order

_TRIES, _FEWEST_TRIES, _HOLDS_TO_SWEEP = 400, 40, 400_000
"""The search is bounded by counts and not by time, so that a preview names the real victims."""
_PARTS = 10**6

Load = Callable[[Collection[int]], Sequence[Booking]]
"""Gets reservations in full, as the plan has them so far."""


class Way(NamedTuple):
    """How preemptible leases make way."""

    victims: Sequence[tuple[Booking, Booking]]
    """Each of their reservations, before and after."""
    usage: Usage
    """As they leave it."""
    found: Rearrangement


class Displacing:
    """The preemptible leases that could make way for demands which share a window."""

    def __init__(
        self, snapshot: Snapshot, usage: Usage, demands: Sequence[Demand], spared: Collection[int]
    ) -> None:
        self._snapshot, self._fleet, self._start = snapshot, snapshot.fleet, demands[0].start
        holds = usage.preemptible
        self.holds = holds.where(~np.isin(holds.preemptible, list(spared)))
        # Optional slots are worth nobody's lease.
        self.demands = [
            replace(demand, maximum=max(demand.minimum, sum(demand.held.values()) * demand.sticky))
            for demand in demands
        ]

    def without_all(self, usage: Usage) -> Usage:
        """The usage with as much displaced as the notice allows."""
        return self._without(usage, self.holds)

    def make_way(
        self, found: Rearrangement, usage: Usage, quota: QuotaCheck, load: Load
    ) -> Way | None:
        """Displace as little as lets the demands in. `usage` leaves out what `found` moves."""
        lease_ids, victims = self._candidates(found)
        moves = [(move.demand, move.slots) for move in found.moves.values()]
        window = window_of([*self.demands, *(demand for demand, _ in moves)])
        near = Usage.of(usage.within(*window))
        placements: dict[Choice, list[Slots]] = {}

        def needed(choice: Choice) -> Choice | None:
            self._snapshot.pause()
            chosen = np.isin(lease_ids, list(choice))
            rest = self._without(near, self.holds.where(chosen & self.holds.overlapping(*window)))
            picked = confirm(self._fleet, rest, self.demands, found)
            if not (
                placed := picked and quota.trimmed(imagined(rest, moves), self.demands, picked)
            ):
                return None
            in_the_way = self._in_the_way([*moves, *zip(self.demands, placed, strict=True)])
            choice = frozenset(lease_ids[chosen & in_the_way].tolist())
            placements[choice] = placed
            return choice

        tries = min(_TRIES, max(_FEWEST_TRIES, _HOLDS_TO_SWEEP // (len(near.within(*window)) + 1)))
        if (choice := choose(victims, needed, tries)) is None:
            return None
        taken = [*moves, *zip(self.demands, placements[choice], strict=True)]
        last_first = [victim.lease_id for victim in reversed(in_order(victims))]
        holds = {
            lease: self.holds.where(lease_ids == lease) for lease in last_first if lease in choice
        }
        changes, left = self._give_back(holds, usage, taken, load)
        return Way(changes, left, replace(found, own=placements[choice]))

    def _candidates(self, found: Rearrangement) -> tuple[Ints, list[Victim]]:
        """Return each hold's lease id (0 if it blocks nothing), and the leases that block."""
        fleet, holds, ledger = self._fleet, self.holds, self._snapshot.ledger
        places = [(move.demand, move.slots) for move in found.moves.values()]
        for demand in self.demands:
            hosts = np.flatnonzero(constraints_of(demand, fleet).matching & fleet.usable).tolist()
            places.append((demand, dict.fromkeys(hosts, 1) | demand.held))
        owners = ledger.lease_mates(set(holds.preemptible[self._in_the_way(places)].tolist()))
        lease_ids = np.array(
            [owners[own][0] if own in owners else 0 for own in holds.preemptible.tolist()],
            dtype=np.int64,
        )
        projects = dict(owners.values())
        standings = ledger.standings(set(projects.values()), self._start, self.demands[0].end)
        losses = self._losses(holds.where(lease_ids > 0), lease_ids[lease_ids > 0])
        return lease_ids, [
            Victim(lease, standings[projects[lease]], loss) for lease, loss in losses.items()
        ]

    def _losses(self, holds: Holds, lease_ids: Ints) -> dict[int, int]:
        """Weigh what each lease has from the demands' start on.

        Hours of different resources are compared as parts of the fleet, and the largest counts.
        """
        since = np.maximum(holds.start, self._start - holds.cleaning)
        seconds = np.maximum(holds.until - holds.cleaning - since, 0).astype(float)
        leases, lease_of = np.unique(lease_ids, return_inverse=True)
        is_whole, losses = holds.load(TENANCY) >= WHOLE, np.zeros(len(leases))
        for name in self._fleet.resources - {TENANCY}:
            sizes = self._fleet.physical(name)
            amounts = np.where(is_whole, sizes[holds.host], holds.load(name))
            lost = np.bincount(lease_of, amounts * seconds, len(leases))
            losses = np.maximum(losses, lost / max(1, sizes.sum(dtype=float)))
        parts = (max(1, round(loss * _PARTS)) for loss in losses.tolist())
        return dict(zip(leases.tolist(), parts, strict=True))

    def _in_the_way(self, places: Sequence[tuple[Demand, Slots]]) -> Mask:
        """Mask the holds that share a host and some time with any of these."""
        mask = np.zeros(len(self.holds), dtype=bool)
        for demand, slots in places:
            on_hosts = self._fleet.mask(slots)[self.holds.host]
            mask |= on_hosts & self.holds.overlapping(demand.start, demand.until)
        return mask

    def _give_back(
        self,
        holds: dict[int, Holds],
        usage: Usage,
        taken: Sequence[tuple[Demand, Slots]],
        load: Load,
    ) -> tuple[list[tuple[Booking, Booking]], Usage]:
        """Let each of these leases in turn keep all the time that fits beside what is taken."""
        everyone = Holds.of([]).joined(holds.values())
        leases = defaultdict(list)
        for booking in load(self._snapshot.ledger.lease_mates(set(everyone.preemptible.tolist()))):
            leases[booking.lease_id].append(booking)
        crowded, changes, left = imagined(self._without(usage, everyone), taken), [], []
        for lease_id, own in holds.items():
            self._snapshot.pause()
            before, others = leases[lease_id], crowded.without(own.id.tolist())
            after = self._ending(before, latest_stay(self._fleet, others, before, before[0].now))
            crowded = others.with_more(holds_of(after))
            left += holds_of(after)
            changes += [pair for pair in zip(before, after, strict=True) if pair[0] is not pair[1]]
        return changes, usage.without(everyone.id.tolist()).with_more(left)

    def _ending(self, bookings: Sequence[Booking], end: int) -> Sequence[Booking]:
        """Cut a lease short at `end`, or else have it wait."""
        first, notice = bookings[0], self._snapshot.notice
        if first.has_begun:
            end = max(end, notice.end, *(booking.moment for booking in bookings))
        if end >= first.end:
            return bookings
        if first.has_begun or first.start < end >= notice.end:
            return [booking.cut_short(end) for booking in bookings]
        return [booking.made_to_wait() for booking in bookings]

    def _without(self, usage: Usage, holds: Holds) -> Usage:
        remains = self._snapshot.notice.remains_of(holds, self._start)
        return usage.without(holds.id.tolist()).with_holds(remains)
