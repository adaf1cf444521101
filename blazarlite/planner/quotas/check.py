"""Holding one lease to its quota while it is placed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from blazarlite.errors import BlazarliteError, QuotaExceeded
from blazarlite.model.booking import Booking
from blazarlite.model.holding import Slots
from blazarlite.model.limits import MAX_LEASE_HOSTS, MAX_NUMBER
from blazarlite.model.quota_limits import HOSTS_TOUCHED, Limits
from blazarlite.model.rates import CREDITS
from blazarlite.planner.arrays import Mask
from blazarlite.planner.demand import Demand, window_of
from blazarlite.planner.fleet import Fleet
from blazarlite.planner.placement import place
from blazarlite.planner.quotas.account import Account
from blazarlite.planner.quotas.allowance import STAGE, Allowance
from blazarlite.planner.quotas.shares import SHARE, Share
from blazarlite.planner.quotas.timeline import Amounts, Charge
from blazarlite.planner.quotas.touched import Leeway, touching
from blazarlite.planner.quotas.usage import QuotaUsage
from blazarlite.planner.usage import IMMOVABLE, Usage

STAGES = (STAGE, SHARE, HOSTS_TOUCHED)
"""The stages that leave out hosts for the quota's sake, which hold only for one window."""
_PLENTY = MAX_NUMBER * MAX_LEASE_HOSTS * 100
"""More than any lease costs, and small enough for 64 bits."""


@dataclass(frozen=True)
class QuotaCheck:
    """What quotas ask of one lease. With no usages, nothing."""

    fleet: Fleet
    usages: Sequence[QuotaUsage] = ()
    """The project's, and the user's if there is a limit for each."""
    own: Sequence[Charge] = ()
    """The charges that what is being placed takes the place of."""
    booked_sizes: Mapping[int, Amounts] = field(default_factory=dict)

    @property
    def limits_credits(self) -> bool:
        return self.fleet.is_priced and any(CREDITS in use.limits.budgets for use in self.usages)

    @property
    def limits_hosts_touched(self) -> bool:
        return any(usage.most_touched is not None for usage in self.usages)

    def over_new_lease(self, start: int, end: int) -> QuotaExceeded | None:
        """Judge a new lease by the limits that do not depend on what it reserves."""
        return first_refusal(
            usage.over_duration(end - start)
            or usage.over_advance(start)
            or usage.over_lease_count()
            for usage in self.usages
        )

    def over_amounts(self, charges: Sequence[Charge]) -> QuotaExceeded | None:
        """Judge the lease with these charges in place of its own."""
        change = self.change_to(charges)
        return first_refusal(usage.over_amounts(change) for usage in self.usages)

    def over_any_placement(
        self, usage: Usage, demands: Sequence[Demand], placed: list[Slots] | None = None
    ) -> QuotaExceeded | None:
        """Judge the smallest and cheapest hosts that this usage leaves for the demands."""
        if not self.usages:
            return None
        if cost := self._allowance_for(demands).excess(demands, usage, placed):
            return self.over_amounts([Charge(demands[0].start, demands[0].end, cost)])
        return self.over_hosts_touched(usage, demands, placed)

    def over_hosts_touched(
        self, usage: Usage, demands: Sequence[Demand], placed: list[Slots] | None = None
    ) -> QuotaExceeded | None:
        """Judge the fewest hosts that this usage leaves for the demands."""
        if not self.limits_hosts_touched:
            return None
        fewest = [replace(demand, maximum=demand.minimum) for demand in demands]
        placed = place(self.fleet, usage, fewest) or placed
        if not placed or self.trimmed(usage, fewest, placed):
            return None
        return self.over_amounts(self.charges_of(demands, placed))

    def over_even_when_idle(self, demands: Sequence[Demand]) -> QuotaExceeded | None:
        """Judge share and hosts touched as if nothing were booked, and every host in service."""
        fleet, usages = self.fleet.at_its_best, []
        for usage in self.usages:
            most = {} if usage.most_touched is None else {HOSTS_TOUCHED: usage.most_touched}
            share = usage.share and Share(usage.share.part, fleet, Usage().maintenance)
            nothing = Account(usage.account.project_id, 0, usage.account.since)
            if most or share:
                usages.append(
                    replace(usage, limits=Limits(concurrent=most), account=nothing, share=share)
                )
        return QuotaCheck(fleet, usages).over_any_placement(Usage(), demands)

    def charges_of(self, demands: Sequence[Demand], placed: Sequence[Slots]) -> list[Charge]:
        """List what a placement would count for."""
        cost = self._allowance_for(demands).cost(demands, placed)
        pairs = zip(demands, placed, strict=True)
        hosts = [touching(demand.start, demand.until, slots) for demand, slots in pairs if slots]
        return [Charge(demands[0].start, demands[0].end, cost), *hosts]

    def change_to(self, charges: Sequence[Charge]) -> list[Charge]:
        return [*charges, *(-charge for charge in self.own)]

    def beside(self, charges: Sequence[Charge]) -> "QuotaCheck":
        """The check for further slots of a lease that has these charges for certain."""
        return replace(self, own=[*self.own, *(-charge for charge in charges)])

    def without_own(self) -> "QuotaCheck":
        """The check as if the lease had never been booked, for placing it at any other time."""
        if not (self.usages and self.own):
            return self
        user_id = self.usages[-1].user_id or ""
        return replace(self.after_lease(0, user_id, self.change_to([])), own=())

    def after_lease(self, key: int, user_id: str, charges: Sequence[Charge]) -> "QuotaCheck":
        """The check for the next new lease. `key` stands in for the id of the last one."""
        account = self.usages[0].account.with_charges([(key, user_id, charges)])
        return replace(self, usages=[replace(usage, account=account) for usage in self.usages])

    def allowance(self, start: int, end: int) -> Allowance:
        amounts: dict[str, int] = {}
        for usage in self.usages:
            for name, most in usage.room(start, end, self.own):
                amounts[name] = max(0, min(most, amounts.get(name, _PLENTY)))
        return Allowance(self.fleet, self._in_force(amounts), self.booked_sizes)

    def allowance_at_best(self) -> Allowance:
        """Compute an upper bound on any window's allowance, for each resource that has a limit."""
        amounts: dict[str, int] = {}
        for usage in self.usages:
            for name in (*usage.at_once, *usage.limits.budgets):
                amounts[name] = min(usage.at_once.get(name, _PLENTY), amounts.get(name, _PLENTY))
        return Allowance(self.fleet, self._in_force(amounts))

    def trimmed(
        self, usage: Usage, demands: Sequence[Demand], placed: list[Slots]
    ) -> list[Slots] | None:
        """The placement, with fewer or other hosts if the quota asks for that."""
        if not self.usages:
            return placed
        allowance = self._allowance_for(demands)
        allowed = allowance.trimmed(usage, demands, placed)
        if (
            not allowed
            or not (leeway := self.leeway(*window_of(demands)))
            or leeway.allows(allowed)
        ):
            return allowed
        for hosts in leeway.host_sets(usage, demands):
            picked = place(self.fleet, usage, confined := only_on(demands, hosts))
            if allowed := picked and allowance.trimmed(usage, confined, picked):
                return allowed
        return None

    def leeway(self, start: int, until: int) -> Leeway | None:
        """Work out which hosts the lease may touch in a window, if that is limited."""
        limits = [
            (use.most_touched, use.presence) for use in self.usages if use.most_touched is not None
        ]
        return Leeway.of(self.fleet, limits, self.own, start, until) if limits else None

    def excluding(self, demands: Sequence[Demand]) -> Sequence[Demand]:
        """The demands, kept off each host that the quota does not allow them even on its own."""
        if self.usages and (allowance := self._allowance_for(demands)).amounts:
            demands = allowance.excluding(demands)
        leeway = self.leeway(*window_of(demands))
        return only_on(demands, leeway.open_hosts()) if leeway else demands

    def confined(self, usage: Usage, demands: Sequence[Demand]) -> Sequence[Demand]:
        """The demands, kept to some hosts that the quota allows together and that others are on.

        It guesses where making room could help, for a lease that has room only beyond its quota.
        """
        allowance = self._allowance_for(demands)
        if allowance.spares_share_on_own_hosts(demands[0]) and allowance.excess(demands, usage):
            demands = list(map(allowance.on_own_hosts, demands))
        if leeway := self.leeway(*window_of(demands)):
            holds = usage.within(*window_of(demands))
            is_fixed = (holds.owner <= IMMOVABLE) | (holds.start <= self.usages[0].now)
            fixed = Usage.of(holds.where(is_fixed & (holds.preemptible == 0)))
            if (hosts := next(leeway.host_sets(fixed, demands), None)) is not None:
                return only_on(demands, hosts)
        return demands

    def for_moving(self, demand: Demand, mover: Booking, is_strict: bool) -> Demand:
        """The demand of a reservation that a search may move, kept to the hosts that it may take.

        Moves that pass one by one may be too much together. Strictly, none adds to any use.
        """
        sizes = {host: self.fleet.hosts[host].size for host in mover.slots if mover.spec.whole}
        check = replace(self, booked_sizes=sizes | booked_sizes([mover]))
        spare, demand = check.allowance(mover.moment, mover.end), replace(demand, held=mover.slots)
        if demand.whole:
            costs, ceiling = [spare.cost([demand], [{host: 1}]) for host in mover.slots], {}
            # Only the project's own requests raise a price, which is judged after a search.
            for name in spare.amounts.keys() - {CREDITS}:
                had = [cost.get(name, 0) for cost in costs]
                ceiling[name] = min(had) if is_strict else max(had) + spare.amounts[name]
            demand = spare.kept_under(demand, ceiling)
        elif spare.spares_share_on_own_hosts(demand):
            counts = demand.toward_share(self.fleet)[list(mover.slots)]
            if (
                not counts.all()
                if is_strict
                else not (counts.any() or spare.has_share_for_a_slot(demand))
            ):
                demand = spare.on_own_hosts(demand)
        given_back = [] if is_strict else [touching(demand.start, demand.until, mover.slots)]
        if leeway := replace(self, own=given_back).leeway(demand.start, demand.until):
            hosts = leeway.open_hosts(leeway.left * (not is_strict)) | self.fleet.mask(mover.slots)
            [demand] = only_on([demand], hosts)
        return demand

    def cheaper_than(self, price: int, demand: Demand) -> Demand:
        """Keep a demand to hosts below a price, and to those that it holds."""
        dear = set(np.flatnonzero(demand.prices_on(self.fleet) >= price).tolist())
        hosts = frozenset(demand.excluded.get(STAGE, ())) | (dear - demand.held.keys())
        return replace(demand, excluded={**demand.excluded, STAGE: hosts})

    def _in_force(self, amounts: dict[str, int]) -> Amounts:
        """Leave out a budget of credits while no host has a price."""
        return {name: n for name, n in amounts.items() if name != CREDITS or self.fleet.is_priced}

    def _allowance_for(self, demands: Sequence[Demand]) -> Allowance:
        return self.allowance(demands[0].start, demands[0].end)


def may_pass_by_waiting(error: BlazarliteError) -> bool:
    """Whether it is for a share or for hosts touched, which change as others come and go."""
    limit, resource = exceeded(error)
    return limit == SHARE or resource == HOSTS_TOUCHED


def exceeded(error: BlazarliteError) -> tuple[str | None, str | None]:
    """Name the quota's limit and the resource that an error is for, as far as it has them."""
    quota = error.details.get("quota")
    return (quota["limit"], quota["resource"]) if isinstance(quota, dict) else (None, None)


def only_on(demands: Sequence[Demand], hosts: Mask) -> list[Demand]:
    """Keep demands to these hosts, for the sake of how many they touch."""
    others = frozenset(np.flatnonzero(~hosts).tolist())
    return [
        replace(demand, excluded={**demand.excluded, HOSTS_TOUCHED: others}) if others else demand
        for demand in demands
    ]


def booked_sizes(bookings: Iterable[Booking]) -> dict[int, Amounts]:
    """The size that each host held whole had when it was taken."""
    spans = (span for booking in bookings for span in booking.live)
    return {span.host: span.host_size for span in spans if span.host_size is not None}


def first_refusal(refusals: Iterable[QuotaExceeded | None]) -> QuotaExceeded | None:
    return next(filter(None, refusals), None)
