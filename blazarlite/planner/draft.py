"""The ledger as a plan would leave it so far, and finding room in it."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial

from blazarlite.errors import QuotaExceeded
from blazarlite.model.booking import Booking, Chosen
from blazarlite.model.holding import Slots, Span
from blazarlite.model.resources import footprint
from blazarlite.planner.demand import Demand, demand_of
from blazarlite.planner.displacing import Displacing
from blazarlite.planner.goals import Cause, Change, Refusal, Snapshot
from blazarlite.planner.placement import imagined, place
from blazarlite.planner.pricing import listed_prices, priced
from blazarlite.planner.quotas.account import held_charges
from blazarlite.planner.quotas.check import QuotaCheck, exceeded, first_refusal
from blazarlite.planner.quotas.timeline import Charge
from blazarlite.planner.quotas.touched import touching
from blazarlite.planner.search.budget import Budget
from blazarlite.planner.search.gathering import gather
from blazarlite.planner.search.movables import Movables
from blazarlite.planner.search.plan import Rearrangement, confirm
from blazarlite.planner.search.rearrange import rearrange
from blazarlite.planner.search.solver import NoSolution
from blazarlite.planner.search.untangle import untangle
from blazarlite.planner.usage import IMMOVABLE, Hold, Usage

Owner = tuple[str, str]
"""A project's id and a user's."""


class Draft:
    """A private copy of a snapshot, in which reservations are given other slots.

    Without a `budget` it makes no search, and with an empty one only a quick proof of no room.
    """

    def __init__(
        self, snapshot: Snapshot, budget: Budget | None, asking_project: str | None = None
    ) -> None:
        self.snapshot, self.fleet = snapshot, snapshot.fleet
        self.changes: dict[str, Change] = {}
        self.charges: defaultdict[Owner, list[Charge]] = defaultdict(list)
        self.needs_search = False
        self._asking_project = asking_project
        self._too_dear: dict[int, int] = {}
        """By a mover's id, a price that its budget has refused in the present search."""
        self._budget = budget
        self._has_searched = False
        self._usage = snapshot.usage
        self._unsynced: set[str] = set()
        self._hold_ids: dict[str, list[int]] = {}
        self._unused_ids = itertools.count(-1, -1)

    def __getitem__(self, uuid: str) -> Booking:
        return self.changes[uuid].after

    def begin(self, change: Change) -> None:
        """Take a reservation into the plan."""
        before = change.before
        self.changes[before.uuid] = change
        self._hold_ids[before.uuid] = [span.id for span in self._unspent(before)]
        if change.after.holding is not before.holding:
            self._unsynced.add(before.uuid)

    def checkpoint(self) -> Callable[[], None]:
        """Return a function that takes the draft back to how it is now."""
        saved = {
            name: copy(part) for name, part in vars(self).items() if type(part) in (dict, set, list)
        }
        charges = {owner: list(own) for owner, own in self.charges.items()}
        saved |= {"charges": defaultdict(list, charges), "_usage": self._usage}
        return partial(vars(self).update, saved)

    def put(self, booking: Booking) -> None:
        self.snapshot.pause()
        if booking.holding is not self[booking.uuid].holding:
            self._unsynced.add(booking.uuid)
        self.changes[booking.uuid] = self.changes[booking.uuid]._replace(after=booking)

    def priced(self, booking: Booking) -> Booking:
        """Give a reservation of the plan the prices that `apply` would."""
        return priced(self.changes[booking.uuid]._replace(after=booking), self.fleet)

    @property
    def has_repriced(self) -> bool:
        """Whether it moves leases of the asking project, which then take from the same budget."""
        return any(change.is_for_own_project for change in self.changes.values())

    def over_quotas(
        self, owners: Iterable[Owner], added: Mapping[Owner, list[Charge]]
    ) -> QuotaExceeded | None:
        """Judge these owners' quotas by more charges, and all that the plan has added so far."""
        charges = [*self.charges.items(), *added.items()]
        return first_refusal(
            usage.over_amounts(usage.own_charges(charges))
            for owner in owners
            for usage in self.snapshot.ledger.quota_usages(*owner)
        )

    def charge(self, added: Mapping[Owner, list[Charge]]) -> None:
        for owner, charges in added.items():
            self.charges[owner] += charges

    @property
    def usage(self) -> Usage:
        if self._unsynced:
            old, new = [], []
            for uuid in sorted(self._unsynced):
                holds = self._holds(self[uuid], self._unspent(self[uuid]))
                old += self._hold_ids[uuid]
                new += holds
                self._hold_ids[uuid] = [hold.id for hold in holds]
            self._usage = self._usage.without(old).updated(new, self.snapshot.now)
            self._unsynced.clear()
        return self._usage

    def usage_without(self, bookings: Sequence[Booking], is_chosen: Chosen | None = None) -> Usage:
        """The usage without these reservations, or without some of their spans."""
        usage = self.usage.without(
            hold_id for booking in bookings for hold_id in self._hold_ids[booking.uuid]
        )
        if is_chosen is None:
            return usage
        rest = [
            hold._replace(owner=IMMOVABLE)
            for booking in bookings
            for hold in self._holds(
                booking, itertools.filterfalse(is_chosen, self._unspent(booking))
            )
        ]
        return usage.with_more(rest)

    def demand(self, booking: Booking, start: int, end: int, own: Collection[int] = ()) -> Demand:
        """Build the reservation's demand over a window. The tags of `own` ones are left out."""
        demand = demand_of(booking.spec, start, end, booking.project_id)
        if not demand.tag_affinity:
            return demand
        drafted = {change.after.id: change.after for change in self.changes.values()}
        stored = self.snapshot.ledger.tagged(booking.project_id, start, end)
        carriers = [carrier for carrier in stored if carrier[0] not in drafted]
        carriers += [
            (other.id or -1, span.host, other.spec.tags)
            for _, other, *_ in self.changes.values()
            if other.spec.tags and other.project_id == booking.project_id
            for span in other.holding.live(start)
            if span.start < end
        ]
        tagged = defaultdict(list)
        for reservation_id, host, tags in carriers:
            for tag in () if reservation_id in (booking.id, *own) else tags:
                tagged[tag].append(host)
        return replace(demand, tagged=dict(tagged))

    @property
    def may_solve(self) -> bool:
        return bool(self._budget and self._budget.granted)

    @property
    def has_most_of_its_budget(self) -> bool:
        return self._budget is not None and self._budget.seconds > self._budget.granted / 2

    def find_room(
        self,
        demands: Sequence[Demand],
        usage: Usage,
        quota: QuotaCheck,
        own: Collection[int],
        may_rearrange: bool,
        may_displace: bool = False,
    ) -> list[Slots] | Refusal:
        """Find slots for demands that share a window: free ones, or by moving or displacing others.

        The others are changed in the draft. The reservations with the ids in `own` never are.
        """
        picked = place(self.fleet, usage, demands)
        if picked and (placed := quota.trimmed(usage, demands, picked)):
            return placed
        if hopeless := quota.over_any_placement(Usage(), demands):
            return Refusal(hopeless)
        over_quota = quota.over_any_placement(usage, demands) if picked else None
        may_gather = over_quota and may_rearrange and quota.limits_hosts_touched
        if may_gather and (placed := self._gather(demands, usage, quota, own)):
            return placed
        demands = allowed = quota.excluding(demands)
        if over_quota and place(self.fleet, usage, demands):
            demands = quota.confined(usage, demands)
        refusal = Refusal(over_quota, demands, usage)
        # If no one host is too large, a search would not know what to avoid.
        is_aimless = over_quota and place(self.fleet, usage, demands)
        outcome = refusal if is_aimless else self._make_room(refusal, quota, own, may_rearrange)
        if not (isinstance(outcome, Refusal) and may_displace and len(usage.preemptible)):
            return outcome
        if not self._budget or self._budget.was_starved:
            # Rearranging has not had its chance.
            self.needs_search |= not self._budget
            return replace(outcome, proven=False)
        # A quick proof that there is no room is made once more.
        self._has_searched &= self.may_solve
        displacing = Displacing(self.snapshot, usage, allowed, self._spared())
        refusal = replace(refusal, demands=allowed)
        return self._make_room(refusal, quota, own, may_rearrange, displacing)

    def _gather(
        self, demands: Sequence[Demand], usage: Usage, quota: QuotaCheck, own: Collection[int]
    ) -> list[Slots] | None:
        """Move the project's own pending leases together, so that it touches no host too many."""
        snapshot, project_id = self.snapshot, quota.usages[0].account.project_id
        self.needs_search |= snapshot.may_rearrange and not self.may_solve
        if not (snapshot.may_rearrange and self.may_solve):
            return None

        def ours(ids: Collection[int]) -> list[int]:
            others = self._bookings(ids, snapshot.ledger.bookings)
            movable = (other for other in others if other.is_movable)
            return [other.id for other in movable if other.project_id == project_id]

        movables = Movables(usage, snapshot.frozen_until, partial(self._describe, False), own)
        if not (found := gather(movables, demands, quota, ours)):
            return None
        movers = self._bookings(found.moves, snapshot.ledger.bookings)
        # The request is judged with the movers where they will be.
        moved = [mover.placed(found.moves[mover.id].slots) for mover in movers]
        left = (_touching(mover) for mover in movers)
        taken = (-_touching(mover) for mover in moved)
        after = replace(quota, own=[*quota.own, *left, *taken])
        outcome = self._carry_out(found, movers, demands, usage, quota, None, after)
        return None if isinstance(outcome, Refusal) else outcome

    def _spared(self) -> Collection[int]:
        """The leases that the plan is about to change for a request, by their reservations."""
        ids = [
            before.id
            for before, _, cause, *_ in self.changes.values()
            if before.spec.preemptible and cause in (Cause.REQUEST, Cause.MAINTENANCE)
        ]
        return self.snapshot.ledger.lease_mates(ids) if ids else ()

    def _make_room(
        self,
        refusal: Refusal,
        quota: QuotaCheck,
        own: Collection[int],
        may_rearrange: bool,
        displacing: Displacing | None = None,
    ) -> list[Slots] | Refusal:
        """Search for room for a refusal's demands, and take it."""
        demands, usage, fixed, is_strict = refusal.demands, refusal.usage, set(own), False
        asked, room = (
            (displacing.demands, displacing.without_all(usage)) if displacing else (demands, usage)
        )

        def search() -> Rearrangement | NoSolution:
            if displacing and (picked := place(self.fleet, room, asked)):
                return Rearrangement(picked, {})
            return self._search(asked, room, fixed, is_strict, may_rearrange)

        self._too_dear = {}
        while isinstance(found := search(), Rearrangement):
            movers = self._bookings(found.moves, self.snapshot.ledger.bookings)
            if stuck := {mover.id for mover in movers if not mover.is_movable}:
                fixed |= stuck
                continue
            too_dear = dict(self._too_dear)
            outcome = self._carry_out(found, movers, demands, usage, quota, displacing)
            if outcome is not None:
                return outcome
            if self._too_dear != too_dear:
                continue
            if is_strict:
                return refusal
            is_strict = True
        # A strict search is stricter than the quotas are, so it proves nothing.
        is_exact = not (is_strict or self._too_dear)
        return replace(refusal, proven=found is NoSolution.IMPOSSIBLE and is_exact)

    def _search(
        self,
        demands: Sequence[Demand],
        usage: Usage,
        fixed: Collection[int],
        is_strict: bool,
        may_rearrange: bool,
    ) -> Rearrangement | NoSolution:
        snapshot, found, may_solve = self.snapshot, NoSolution.UNKNOWN, self.may_solve
        if self._budget and (self._budget.seconds or not self._has_searched):
            self._has_searched = True
            with self._budget.running() as budget:
                if not may_rearrange:
                    outcome = untangle(self.fleet, usage, demands, budget)
                else:
                    describe = partial(self._describe, is_strict)
                    movables = Movables(usage, snapshot.frozen_until, describe, fixed)
                    may_move = may_solve and snapshot.may_rearrange
                    outcome = rearrange(self.fleet, movables, demands, budget, may_move)
            if outcome is not found:
                return outcome
        self.needs_search |= not may_solve
        return found

    def _carry_out(
        self,
        found: Rearrangement,
        movers: Sequence[Booking],
        demands: Sequence[Demand],
        usage: Usage,
        quota: QuotaCheck,
        displacing: Displacing | None,
        after_moves: QuotaCheck | None = None,
    ) -> list[Slots] | Refusal | None:
        """Make a search's moves, and place the demands. None if a quota forbids the moves."""
        usage = usage.without(
            hold_id
            for mover in movers
            for hold_id in self._hold_ids.get(mover.uuid) or (span.id for span in mover.live)
        )
        victims: Sequence[tuple[Booking, Booking]] = ()
        if displacing:
            load = partial(self._bookings, look_up=self.snapshot.ledger.bookings)
            if not (way := displacing.make_way(found, usage, quota, load)):
                over_quota = quota.over_any_placement(displacing.without_all(usage), demands)
                return Refusal(over_quota) if over_quota else None
            victims, usage, found = way
        if not (picked := confirm(self.fleet, usage, demands, found)):
            return None
        usage = imagined(usage, [(move.demand, move.slots) for move in found.moves.values()])
        if not (placed := (after_moves or quota).trimmed(usage, demands, picked)):
            over_quota = quota.over_any_placement(usage, demands, picked)
            return Refusal(over_quota) if over_quota else None
        moves = [self._moved(mover, found.moves[mover.id].slots) for mover in movers]
        growth = self._growth(moves)
        if over_quota := self._over_movers_quotas(growth, quota, demands, placed):
            limit, _ = exceeded(over_quota)
            if limit == "budget_credits":
                self._rule_out_dearest(moves)
            return None
        self.charge(growth)
        for mover, move in zip(movers, moves, strict=True):
            if mover.uuid not in self.changes:
                self.begin(Change(mover, mover))
            self.changes[mover.uuid] = move._replace(after=mover)
            self.put(move.after)
        for old, new in victims:
            self._displace(old, new)
        return placed

    def _moved(self, mover: Booking, slots: Slots) -> Change:
        """Make the change that the plan would have for a reservation with these other slots."""
        known = self.changes.get(mover.uuid) or Change(mover, mover)
        if known.before.holding is not mover.holding:
            return known._replace(after=mover.placed(slots))
        is_own = mover.project_id == self._asking_project
        return Change(known.before, mover.placed(slots), Cause.REARRANGING, 0, is_own)

    def _growth(self, moves: Sequence[Change]) -> dict[Owner, list[Charge]]:
        """List, by owner, what moves would change for the quotas that they matter to."""
        growth: defaultdict[Owner, list[Charge]] = defaultdict(list)
        for move in (move for move in moves if self._is_judged_when_moved(move.after)):
            uuid, owner = move.after.uuid, (move.after.project_id, move.after.user_id)
            old = self.priced(self[uuid]) if uuid in self.changes else move.before
            growth[owner] += held_charges(priced(move, self.fleet), self.fleet)
            growth[owner] += [-charge for charge in held_charges(old, self.fleet)]
        return growth

    def _rule_out_dearest(self, moves: Sequence[Change]) -> None:
        """Keep the asking project's mover that would pay the most from hosts at that price."""
        offers = [
            (int(listed_prices(self.fleet, move.after.spec)[host]), move.after.id)
            for move in moves
            if move.is_for_own_project
            for host in move.after.slots.keys() - move.before.slots.keys()
        ]
        if offers:
            price, mover_id = max(offers)
            self._too_dear[mover_id] = min(price, self._too_dear.get(mover_id, price))

    def _displace(self, old: Booking, new: Booking) -> None:
        if old.uuid not in self.changes:
            self.begin(Change(old, old, Cause.DISPLACING))
        change = self.changes[old.uuid]
        # One that this plan has healed is told of both.
        if change.cause != Cause.HEALING or change.before.holding is old.holding:
            self.changes[old.uuid] = change._replace(cause=Cause.DISPLACING)
        self.put(new)

    def _over_movers_quotas(
        self,
        growth: Mapping[Owner, list[Charge]],
        quota: QuotaCheck,
        demands: Sequence[Demand],
        placed: list[Slots],
    ) -> QuotaExceeded | None:
        """Judge the movers' new hosts. The lease that is being placed may share their quota."""
        added = dict(growth)
        if quota.usages and growth:
            owner = (quota.usages[0].account.project_id, quota.usages[-1].user_id or "")
            own = quota.change_to(quota.charges_of(demands, placed))
            added[owner] = [*growth.get(owner, ()), *own]
        return self.over_quotas(growth, added)

    def _describe(self, is_strict: bool, ids: Collection[int]) -> dict[int, Demand]:
        """The demands of reservations that a search may move, kept within their quotas."""
        ledger = self.snapshot.ledger
        movers = self._bookings(ids, ledger.outlines)
        demands = {mover.id: self.demand(mover, mover.start, mover.end) for mover in movers}
        limited = [mover.id for mover in movers if self._is_judged_when_moved(mover)]
        for mover in self._bookings(limited, ledger.bookings):
            check = QuotaCheck(self.fleet, ledger.quota_usages(mover.project_id, mover.user_id))
            demands[mover.id] = check.for_moving(demands[mover.id], mover, is_strict)
            if mover.id in self._too_dear:
                demands[mover.id] = check.cheaper_than(self._too_dear[mover.id], demands[mover.id])
        return demands

    def _is_judged_when_moved(self, mover: Booking) -> bool:
        ledger = self.snapshot.ledger
        is_repriced = self.fleet.is_priced and mover.project_id == self._asking_project
        has_choice = mover.spec.whole or is_repriced or ledger.judges_hosts(mover.project_id)
        return has_choice and bool(ledger.quota_usages(mover.project_id, mover.user_id))

    def _bookings(
        self, ids: Collection[int], look_up: Callable[[Collection[int]], Sequence[Booking]]
    ) -> list[Booking]:
        """Get reservations as the draft has them, or else as the ledger does."""
        drafted = {change.after.id: change.after for change in self.changes.values()}
        others = [own_id for own_id in ids if own_id not in drafted]
        return [*(drafted[own_id] for own_id in ids if own_id in drafted), *look_up(others)]

    def _unspent(self, booking: Booking) -> list[Span]:
        return [span for span in booking.holding if self.snapshot.now < span.until > span.start]

    def _holds(self, booking: Booking, spans: Iterable[Span]) -> list[Hold]:
        owner = booking.id if booking.is_movable else IMMOVABLE
        load = footprint(booking.spec.size, booking.spec.whole)
        marks = booking.id * booking.spec.preemptible, booking.spec.cleaning_seconds
        return [
            Hold(next(self._unused_ids), owner, *span[:2], span.until, span.slots, load, *marks)
            for span in spans
        ]


def _touching(booking: Booking) -> Charge:
    return touching(booking.start, booking.end + booking.spec.cleaning_seconds, booking.slots)
