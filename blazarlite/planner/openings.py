"""The starts at which a lease fits and its quota allows it, for offers and for advice."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from blazarlite.errors import QuotaExceeded
from blazarlite.model.holding import Slots
from blazarlite.model.limits import FOREVER, MAX_LEASE_HOSTS
from blazarlite.planner.demand import Demand
from blazarlite.planner.earliest import Starts
from blazarlite.planner.placement import place
from blazarlite.planner.quotas.allowance import price_of
from blazarlite.planner.quotas.check import QuotaCheck
from blazarlite.planner.quotas.timeline import Amounts, Charge
from blazarlite.planner.search.budget import Budget
from blazarlite.planner.search.plan import Rearrangement
from blazarlite.planner.search.untangle import untangle
from blazarlite.planner.usage import Usage


class Openings:
    """The starts, from the demands' own up to `latest`, at which a lease can be booked.

    The limits on a lease's length and on the number of leases are the caller's to check.
    """

    def __init__(
        self,
        usage: Usage,
        quota: QuotaCheck,
        demands: Sequence[Demand],
        latest: int,
        budget: Budget,
    ) -> None:
        self._usage, self._quota, self._budget = usage, quota, budget
        start, end = demands[0].start, demands[0].end
        self._length = end - start
        self._latest = min([latest, *(limit.latest_start for limit in quota.usages)])
        at_best = quota.allowance_at_best()
        takes_hosts = bool(at_best.amounts) and any(demand.whole for demand in demands)
        is_owner = at_best.spares_share_on_own_hosts(demands[0])
        self._has_choice = (
            takes_hosts or is_owner or quota.limits_credits or quota.limits_hosts_touched
        )
        self._least: Amounts = at_best.least(demands, Usage()) if at_best.amounts else {}
        if self._has_choice and (cost := at_best.excess(demands, Usage())):
            self._least = cost
        self._never = quota.over_even_when_idle(demands) if quota.limits_hosts_touched else None
        self.earliest = FOREVER if self._never else self._next_allowed(start, self._least)
        """The first start that the request and the quota allow."""
        self._asked, self._has_strided = demands, False

    @property
    def is_exact(self) -> bool:
        """Whether no start that might have fitted was passed over."""
        return self._starts.is_exact and not self._has_strided

    def over_quota(self) -> QuotaExceeded | None:
        """The refusal, if the quota allows no start in the range even on an idle fleet."""
        if self.earliest <= self._latest:
            return None
        first = self._asked[0]
        return self._never or self._quota.over_amounts(
            [Charge(first.start, first.end, self._least)]
        )

    def first(self, not_before: int = 0) -> int | None:
        """Find the first start with room, as things stand."""
        start = max(not_before, self.earliest)
        while start <= self._latest and (found := self._starts.first(start, self._latest)):
            if (start := self._next_with_allowed_hosts(found)) == found:
                return None if self._takes_too_many_hosts(found) else found
        return None

    def cost_at(self, start: int) -> int | None:
        """Compute what a new lease would cost at a start that was found, as things stand."""
        if not self._quota.fleet.is_priced:
            return 0
        demands = self._demands_from(start)
        placed = self._placed(demands)
        placed = placed and self._quota.trimmed(self._usage, demands, placed)
        return price_of(self._quota.fleet, demands, placed) * self._length if placed else None

    def has_untried_starts(self) -> bool:
        """Whether moving other bookings might make room at a later start than the first."""
        on_empty_fleet = Starts(self._quota.fleet, Usage(), self._demands, self._budget)
        return on_empty_fleet.first(self.earliest + 1, self._latest) is not None

    @cached_property
    def _demands(self) -> Sequence[Demand]:
        """The demands that were asked for, kept off the hosts that the quota never allows."""
        at_best = self._quota.allowance_at_best()
        return at_best.excluding(self._asked) if self._has_choice else self._asked

    @cached_property
    def _starts(self) -> Starts:
        return Starts(self._quota.fleet, self._usage, self._demands, self._budget)

    def _demands_from(self, start: int) -> list[Demand]:
        return [replace(demand, start=start, end=start + self._length) for demand in self._demands]

    def _takes_too_many_hosts(self, start: int) -> bool:
        most = sum(min(demand.maximum, self._quota.fleet.length) for demand in self._demands)
        placed = most > MAX_LEASE_HOSTS and self._placed(self._demands_from(start))
        return sum(map(len, placed or ())) > MAX_LEASE_HOSTS

    def _next_allowed(self, start: int, asked: Amounts) -> int:
        """The first start from this one on that allows the amounts, or one past the latest."""
        while start <= self._latest:
            starts = [usage.next_start(asked, start, self._length) for usage in self._quota.usages]
            if max(starts, default=start) == start:
                break
            start = max(starts)
        return start

    def _next_with_allowed_hosts(self, start: int) -> int:
        """Keep a start that has room, if the quota allows the hosts that are free then."""
        if (later := self._next_allowed(start, self._least)) > start or not self._has_choice:
            return later
        demands = self._demands_from(start)
        allowance = self._quota.allowance(start, start + self._length)
        cost = allowance.excess(demands, self._usage, placed := self._placed(demands))
        if cost is None and not self._quota.over_hosts_touched(self._usage, demands, placed):
            return start
        # Things change when a host comes free, when the project's own use falls, or as a budget
        # lets in these hosts.
        own = [usage.booked.changes for usage in self._quota.usages]
        events = np.concatenate([self._usage.within(start, FOREVER).until, *own])
        if not self._budget.left():
            # Out of time, it takes ever longer strides.
            start += start - self.earliest
            self._has_strided = True
        next_event = int(events[events > start].min(initial=FOREVER))
        return min(next_event, self._next_allowed(start + 1, cost)) if cost else next_event

    def _placed(self, demands: Sequence[Demand]) -> list[Slots] | None:
        if placed := place(self._quota.fleet, self._usage, demands):
            return placed
        plan = untangle(self._quota.fleet, self._usage, demands, self._budget)
        return list(plan.own) if isinstance(plan, Rearrangement) else None
