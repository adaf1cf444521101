"""Where a project, or one of its users, stands against its limits."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse

import numpy as np

from blazarlite.dates import date_text, stamp_text
from blazarlite.errors import QuotaExceeded
from blazarlite.model.limits import FOREVER
from blazarlite.model.quota_limits import DAY, HOSTS_TOUCHED, HOUR, Limits, Period
from blazarlite.model.rates import CREDITS, MILLION, in_whole_units
from blazarlite.model.resources import SIZES
from blazarlite.planner.quotas.account import Account
from blazarlite.planner.quotas.shares import GUARANTEED, SHARE, Share, pooled
from blazarlite.planner.quotas.timeline import Amounts, Charge, Timeline, levels, overlaps, total
from blazarlite.planner.quotas.touched import Presence, is_touching


@dataclass(frozen=True)
class QuotaUsage:
    """What a project or a user has used of its limits.

    Each `over_` method gives the refusal for going over a limit, or None if it holds.
    """

    limits: Limits
    account: Account
    user_id: str | None
    now: int
    waiting: int = 0
    """How many of its leases wait for room."""
    share: Share | None = None
    """A project's, once any share is set."""

    @cached_property
    def at_once(self) -> Amounts:
        """The limits on sums of what is held at one instant, the share among them."""
        return self._concurrent | (pooled(self.share.amounts) if self.share else {})

    @cached_property
    def booked(self) -> Timeline:
        """What is booked, and what maintenance withholds of the share."""
        booked = self.account.tally(self.user_id).booked
        return booked.plus(self.share.withheld) if self.share and self.share.withheld else booked

    @property
    def most_touched(self) -> int | None:
        return self.limits.concurrent.get(HOSTS_TOUCHED)

    @property
    def presence(self) -> Presence:
        return self.account.tally(self.user_id).presence

    @cached_property
    def _concurrent(self) -> dict[str, int]:
        return {name: n for name, n in self.limits.concurrent.items() if name != HOSTS_TOUCHED}

    @property
    def latest_start(self) -> int:
        days = self.limits.max_advance_days
        return FOREVER if days is None else self.now + days * DAY

    @property
    def period(self) -> tuple[int, int]:
        return self.limits.budget_period.around(self.now)

    @property
    def leases(self) -> int:
        return self.account.tally(self.user_id).leases(self.now) + self.waiting

    def peak(self, start: int, end: int) -> Amounts:
        return self.account.tally(self.user_id).booked.peak(start, end)

    def spent(self, period: tuple[int, int]) -> Amounts:
        """Resource-seconds, used or booked, in this period or one to come."""
        (start, end), since = period, self.account.since
        booked = self.account.tally(self.user_id).booked.seconds(max(start, since), end)
        if start >= since:
            return booked
        return total([(1, booked), (1, self.account.earlier[start].get(self.user_id, {}))])

    def own_charges(
        self, charges: Iterable[tuple[tuple[str, str], Sequence[Charge]]]
    ) -> list[Charge]:
        """Pick, from charges by project and user, those that count against this quota."""
        return [
            charge
            for (project_id, user_id), owned in charges
            if project_id == self.account.project_id and self.user_id in (None, user_id)
            for charge in owned
        ]

    def over_lease_count(self, more: int = 1) -> QuotaExceeded | None:
        if (most := self.limits.max_leases) is not None and (leases := self.leases) + more > most:
            words = f"allows {most} unfinished leases; it asks for {more}, with {leases} in use"
            return self._refusal("max_leases", None, words, most, more, leases)
        return None

    def over_duration(self, seconds: int) -> QuotaExceeded | None:
        if (most := self.limits.max_duration_hours) is not None and seconds > most * HOUR:
            hours = in_units(seconds, HOUR)
            words = f"allows a lease of {most} hours; it asks for {hours}"
            return self._refusal("max_duration_hours", None, words, most, hours)
        return None

    def over_advance(self, start: int) -> QuotaExceeded | None:
        if (most := self.limits.max_advance_days) is not None and start > self.latest_start:
            days = in_units(start - self.now, DAY)
            words = (
                f"allows a start {most} days ahead, at {stamp_text(self.latest_start)} UTC;"
                f" it asks for {days}"
            )
            return self._refusal("max_advance_days", None, words, most, days)
        return None

    def over_amounts(self, change: Sequence[Charge]) -> QuotaExceeded | None:
        """Judge a change of the charges. A limit must hold only where the change adds to it."""
        sums = list(filterfalse(is_touching, change))
        return self._over_sums(sums) or self._over_share(sums) or self._over_touched(change)

    def _over_sums(self, change: Sequence[Charge]) -> QuotaExceeded | None:
        start = max(self.now, min((charge.start for charge in change), default=FOREVER))
        end = max((charge.end for charge in change), default=0)
        if start >= end:
            return None
        for since, until, added in levels(change, start, end):
            peak = self.peak(since, until)
            for name, most in self._concurrent.items():
                asked, used = added.get(name, 0), peak.get(name, 0)
                if asked > max(0, most - used):
                    words = (
                        f"allows {most} {name} at once; it asks for {asked}, with {used} in use"
                        f" between {stamp_text(since)} and {stamp_text(until)} UTC"
                    )
                    return self._refusal(
                        "concurrent", name, words, most, asked, used, (since, until)
                    )
        for period in self._periods(start, end):
            added = total(overlaps(change, max(period[0], start), period[1]))
            for name, left in self._left(period).items():
                if added.get(name, 0) > left:
                    return self._refusal_budget(name, period, added[name])
        return None

    def _over_share(self, change: Sequence[Charge]) -> QuotaExceeded | None:
        end = max((charge.end for charge in change), default=0)
        if not self.share or end <= self.now:
            return None
        sizes = [name for name in SIZES if name in self.share.amounts]
        for start, until, added in levels(change, self.now, end):
            asked = {name: added.get(GUARANTEED + name, 0) for name in self.share.amounts}
            if max(asked.values(), default=0) <= 0:
                continue
            for *window, withheld in levels(self.share.withheld, start, until):
                peak = self.peak(*window)
                # Devices first and then vCPUs, as those are what a tenant thinks of.
                for name in (*(name for name in asked if name not in SIZES), *sizes):
                    most = self.share.amounts[name] - withheld.get(GUARANTEED + name, 0)
                    if asked[name] > max(0, most - (used := peak.get(GUARANTEED + name, 0))):
                        return self._refusal_share(name, most, asked[name], used, *window)
        return None

    def _over_touched(self, change: Sequence[Charge]) -> QuotaExceeded | None:
        if (most := self.most_touched) is None:
            return None
        end = max((charge.end for charge in change), default=0)
        start = max(self.now, min((charge.start for charge in change), default=FOREVER))
        before, after = (
            own.count(start, end) for own in (self.presence, self.presence.plus(change))
        )
        times = np.union1d(before.time, after.time)
        if not len(over := np.flatnonzero(after.at(times) > np.maximum(most, before.at(times)))):
            return None
        since, until = times[over[0] : over[0] + 2].tolist()
        used, would_be = (int(count.at(times)[over[0]]) for count in (before, after))
        words = (
            f"allows anything on {most} hosts at once, cleaning time included; it needs"
            f" {would_be - used} more, with {used} in use between {stamp_text(since)} and"
            f" {stamp_text(until)} UTC"
        )
        figures = most, would_be - used, used, (since, until)
        return self._refusal("concurrent", HOSTS_TOUCHED, words, *figures)

    def room(self, start: int, end: int, own: Sequence[Charge]) -> Iterator[tuple[str, int]]:
        """Yield bounds on what could be held throughout the window, in place of `own`."""
        own = list(filterfalse(is_touching, own))
        for since, until, held in levels(own, start, end) if self.at_once else ():
            peak = self.booked.peak(since, until)
            for name, most in self.at_once.items():
                yield name, held.get(name, 0) + max(0, most - peak.get(name, 0))
        for period in self._periods(start, end):
            given_back = total(overlaps(own, max(period[0], self.now), period[1]))
            seconds = min(end, period[1]) - max(start, period[0])
            for name, left in self._left(period).items():
                yield name, (left + given_back.get(name, 0)) // seconds

    def next_start(self, asked: Amounts, start: int, length: int) -> int:
        """Return this start if the amounts are allowed then, or else the next one worth a try."""
        asked = {name: amount for name, amount in asked.items() if amount}
        concurrent, period = self.at_once, self.limits.budget_period
        ceiling = {name: concurrent[name] - asked[name] for name in asked.keys() & concurrent}
        if min(ceiling.values(), default=0) < 0:
            return FOREVER
        if ceiling and (later := self.booked.first_window_under(ceiling, start, length)) > start:
            return later
        budgeted = asked.keys() & self.limits.budgets
        for name in budgeted:
            at_best = self.limits.budgets[name] * HOUR // asked[name]
            if 2 * at_best < length and at_best < period.shortest:
                return FOREVER
        for since, until in self._periods(start, start + length) if budgeted else ():
            left = self._left((since, until))
            seconds = min(left[name] // asked[name] for name in budgeted)
            if min(start + length, until) - max(start, since) > seconds:
                # What this period cannot pay for has to fall into the next.
                return FOREVER if period is Period.TOTAL else until - seconds
        return start

    def refused_starts(
        self, asked: Amounts, first: int, last: int, length: int
    ) -> Iterator[tuple[int, int]]:
        """Give spans that cover just those starts in a range at which a new lease is refused."""
        asked = {name: amount for name, amount in asked.items() if amount}
        concurrent = self.at_once
        ceiling = {name: concurrent[name] - asked[name] for name in asked.keys() & concurrent}
        is_too_large = min(ceiling.values(), default=0) < 0
        if is_too_large or self.over_duration(length) or self.over_lease_count():
            yield first, FOREVER
            return
        if self.latest_start < last:
            yield self.latest_start + 1, FOREVER
        begins, ends = self.booked.over(ceiling, first)
        yield from zip((begins - length + 1).tolist(), ends.tolist(), strict=True)
        budgeted = asked.keys() & self.limits.budgets
        for since, until in self._periods(first, last + length) if budgeted else ():
            left = self._left((since, until))
            seconds = min(left[name] // asked[name] for name in budgeted)
            if seconds < min(length, until - since):
                yield since + seconds - length + 1, until - seconds

    def _periods(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        if self.limits.budgets:
            yield from self.limits.budget_period.covering(start, end)

    def _left(self, period: tuple[int, int]) -> Amounts:
        spent, budget = self.spent(period), self.limits.budgets
        return {name: max(0, hours * HOUR - spent.get(name, 0)) for name, hours in budget.items()}

    def _refusal_budget(self, name: str, period: tuple[int, int], seconds: int) -> QuotaExceeded:
        kind, most = self.limits.budget_period, self.limits.budgets[name]
        spent = self.spent(period).get(name, 0)
        window = None if kind is Period.TOTAL else period
        when = f"the {kind} from {stamp_text(period[0])} UTC" if window else "total"
        if name == CREDITS:
            # Rounded up, so that a millionth too many shows.
            asked, used = (in_whole_units(-(-cost // HOUR)) for cost in (seconds, spent))
            most //= MILLION
            words = f"allows {most} credits in {when}; it asks for {asked}, with {used} in use"
            return self._refusal("budget_credits", None, words, most, asked, used, window)
        asked, used = in_units(seconds, HOUR), in_units(spent, HOUR)
        words = f"allows {most} {name} hours in {when}; it asks for {asked}, with {used} in use"
        return self._refusal("budget_hours", name, words, most, asked, used, window)

    def _refusal_share(
        self, name: str, most: int, asked: int, used: int, start: int, end: int
    ) -> QuotaExceeded:
        assert self.share
        is_too_large = asked > self.share.amounts[name]
        other_way = "ask for less" if is_too_large else "choose another time"
        words = (
            f"guarantees it {most} {name} of the hosts that have no owners; it asks for {asked},"
            f" with {used} in use between {stamp_text(start)} and {stamp_text(end)} UTC."
            f" Make the lease preemptible, or {other_way}"
        )
        return self._refusal(SHARE, name, words, most, asked, used, (start, end))

    def _refusal(
        self,
        limit: str,
        resource: str | None,
        words: str,
        allowed: int,
        requested: float,
        in_use: float | None = None,
        window: tuple[int, int] | None = None,
    ) -> QuotaExceeded:
        project_id, user_id = self.account.project_id, self.user_id
        name = ".".join(filter(None, [user_id and "per_user", limit, resource]))
        name = "its share" if limit == SHARE else name
        whose = f"user {user_id} in project {project_id}" if user_id else f"project {project_id}"
        return QuotaExceeded(
            f"The request is over the quota of {whose}: {name} {words}.",
            quota={
                "project_id": project_id,
                "user_id": user_id,
                "limit": limit,
                "resource": resource,
                "allowed": allowed,
                "requested": requested,
                "in_use": in_use,
                "start_date": window and date_text(window[0]),
                "end_date": window and date_text(window[1]),
            },
        )


def in_units(seconds: int, unit: int) -> float:
    """Express seconds in hours or days, rounded up so that a second too many shows."""
    return seconds // unit if seconds % unit == 0 else -(-seconds * 1000 // unit) / 1000
