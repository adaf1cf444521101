"""From goals to a plan. This is the only code that decides which slots a reservation gets."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from blazarlite.errors import InvalidInput
from blazarlite.model.booking import Booking, Swap
from blazarlite.model.events import EventKind
from blazarlite.model.holding import Diff, Kind, Slots, Span
from blazarlite.model.limits import MAX_LEASE_HOSTS
from blazarlite.model.spec import size_is_raised
from blazarlite.planner.arrays import Ints
from blazarlite.planner.demand import Demand, beside, demand_of
from blazarlite.planner.draft import Draft, Owner
from blazarlite.planner.gaps import Gap, first_gap, first_piece, longest_stay, spans_after, stayed
from blazarlite.planner.goals import Agenda, Cause, Change, Goal, Plan, Refusal, Request, Snapshot
from blazarlite.planner.growth import growth_obstacle, holds_around, steady_windows
from blazarlite.planner.placement import place, take_again, top_up
from blazarlite.planner.pricing import mean_prices
from blazarlite.planner.quotas.account import held_charges, owed_charges
from blazarlite.planner.quotas.check import QuotaCheck
from blazarlite.planner.quotas.timeline import Charge
from blazarlite.planner.search.budget import Budget
from blazarlite.planner.usage import Usage


def reconcile(snapshot: Snapshot, agenda: Agenda, budget: Budget | None = None) -> Plan:
    """Decide what reservations are to hold. Without a `budget`, nobody else is moved."""
    requests, goals = agenda.requests, agenda.goals
    if agenda.blocks:
        snapshot = replace(snapshot, usage=snapshot.usage.with_more(agenda.blocks))
    draft, refusals = Draft(snapshot, budget, agenda.asking_project), {}
    planning = _Planning(draft, agenda.quota or QuotaCheck(snapshot.fleet))
    for goal in (*(goal for request in requests for goal in request.goals), *goals):
        draft.begin(Change(goal.current, goal.keep, goal.cause, goal.since))
    for position, request in enumerate(requests):
        if refusal := planning.meet(request):
            refusals[position] = refusal
            if not request.may_skip or draft.needs_search or type(refusal.error) is InvalidInput:
                break
    if goals:
        planning.do_best(goals)
    refused = {goal.keep.uuid for position in refusals for goal in requests[position].goals}
    return Plan(
        based_on=snapshot.revision,
        now=snapshot.now,
        changes={uuid: change for uuid, change in draft.changes.items() if uuid not in refused},
        refusals=refusals,
        relocated=planning.relocated,
        searched=planning.searched,
        unsearched=planning.unsearched - planning.searched.keys(),
        charges=draft.charges,
        new_leases=planning.new_leases,
        needs_search=draft.needs_search,
    )


def _asks_no_more_of_its_hosts(goal: Goal) -> bool:
    """Whether it has the time, the size and the guarantee that it wants there already."""
    old, new = goal.current, goal.keep
    is_inside = old.start <= new.start and new.end <= old.end
    return is_inside and not (old.spec.preemptible or size_is_raised(old.spec, new.spec))


class _Planning:
    def __init__(self, draft: Draft, quota: QuotaCheck) -> None:
        self.draft, self.fleet = draft, draft.fleet
        self.relocated: set[str] = set()
        self.searched: dict[str, bool] = {}
        self.unsearched: set[str] = set()
        self.new_leases: Counter[Owner] = Counter()
        self._quota, self._no_quota = quota, QuotaCheck(draft.fleet)
        self._uncounted: tuple[int, str, Sequence[Charge]] | None = None
        """The last new lease, which the quota counts only if another request follows."""
        self._request: Sequence[Goal] = ()
        """The goals that are being met together."""
        self._hosts = 0
        self._may_displace = False
        self._hopeless: set[tuple[str, Gap]] = set()

    def meet(self, request: Request) -> Refusal | None:
        """Meet a request. One that is preemptible only if needed tries for a guarantee first."""
        if not request.goals[0].keep.spec.if_needed:
            return self._meet(request)
        go_back, relocated = self.draft.checkpoint(), set(self.relocated)
        guaranteed = self._meet(self._settled(request, preemptible=False))
        if guaranteed is None or self.draft.needs_search:
            return guaranteed
        go_back()
        self.relocated = relocated
        if (preemptible := self._meet(self._settled(request, preemptible=True))) is None:
            return None
        # The first refusal has the better advice, if time alone could lift it.
        lacks_only_room = not guaranteed.error and place(self.fleet, Usage(), guaranteed.demands)
        return guaranteed if lacks_only_room else preemptible

    def _settled(self, request: Request, preemptible: bool) -> Request:
        """Begin a request again, as guaranteed or as preemptible."""
        goals = []
        for goal in request.goals:
            spec = replace(goal.keep.spec, preemptible=preemptible, if_needed=False)
            keep = replace(goal.keep, spec=spec, uncut_end=goal.keep.uncut_end * preemptible)
            goals.append(replace(goal, keep=keep))
            self.draft.put(goals[-1].keep)
        return replace(request, goals=goals)

    def _meet(self, request: Request) -> Refusal | None:
        """Give the goals of one lease all that they require, and what more they want that fits."""
        goals = self._request = request.goals
        self._may_displace = True
        if self._uncounted:
            self._quota, self._uncounted = self._quota.after_lease(*self._uncounted), None
        first, self._quota = goals[0].keep, request.quota or self._quota
        if not first.id and (over_quota := self._quota.over_new_lease(first.moment, first.end)):
            return Refusal(over_quota)
        for goal in goals:
            self._forget_closed_home(goal)
        if refusal := self._enlarge([goal for goal in goals if goal.grows_in_place]):
            return refusal
        if refusal := self._extend([goal for goal in goals if not goal.may_relocate]):
            return refusal
        if refusal := self._place_pending([goal for goal in goals if goal.may_relocate]):
            return refusal
        staying = [goal for goal in goals if goal.keep.uuid not in self.relocated]
        if refusal := self._guarantee(staying):
            return refusal
        if refusal := self._grow(staying) or self._open_moves(staying) or self._count(goals):
            return refusal
        for goal in staying:
            self._stay(goal)
        return None

    def do_best(self, goals: Sequence[Goal]) -> None:
        """Give each goal what there is: all get their minimum before any gets a spare."""
        self._request, self._quota, self._may_displace = (), self._no_quota, False
        for goal in goals:
            if goal.is_restoring:
                self._stay(goal, may_search=True)
            if goal.home and not goal.may_relocate:
                self._take_home(goal)
        unswapped = {goal.keep.uuid: self._swap(goal, goal.swaps, False) for goal in goals}
        if any(not swap.keeps_work for goal in goals for swap in goal.swaps):
            # A slot that has left its host may have made room for those who had made way for it.
            for goal in (goal for goal in goals if goal.home and not goal.may_relocate):
                self._take_home(goal)
        for may_search in (False, True):
            turn, targets = [goal for goal in goals if goal.may_rearrange or not may_search], {}
            for goal in turn:
                if may_search:
                    self._swap(goal, unswapped[goal.keep.uuid], may_search)
                if goal.may_relocate and goal.keep.uuid not in self.relocated:
                    self._relocate([goal], may_search)
                if goal.home and goal.may_relocate and not may_search:
                    self._take_home(goal)
                targets[goal.keep.uuid] = self._first_target(goal)
                self._fill(goal, targets[goal.keep.uuid], may_search)
            for goal in turn:
                # Another's relocation may have freed room since its first try.
                if goal.wanted > targets[goal.keep.uuid] or self.relocated:
                    self._fill(goal, goal.wanted, may_search)
        self._displace_for([goal for goal in goals if goal.displaces])
        for goal in goals:
            self._stay(goal)

    def _displace_for(self, goals: Sequence[Goal]) -> None:
        """Displace preemptible leases for those goals that still lack what they require."""
        if not (goals and len(self.draft.usage.preemptible)):
            return
        self._may_displace = True
        self._hopeless.clear()
        for goal in goals:
            uuid, booking = goal.keep.uuid, self.draft[goal.keep.uuid]
            is_untried = uuid in self.unsearched and uuid not in self.searched
            if is_untried and goal.cause == Cause.HEALING and self.draft.may_solve:
                # Rearranging has not had its time, and the next search begins with this one.
                continue
            self._swap(goal, [swap for swap in goal.swaps if swap.host in booking.impaired], True)
            if goal.may_relocate and min(booking.counts) < goal.required:
                self._relocate([goal], may_search=True)
            needed = min(goal.wanted, booking.required) * goal.may_fill
            # What running leases hold can be had only once their notice has passed.
            for since in (0, *self.draft.snapshot.notice.openings(self.draft.usage)):
                self._each_gap(goal, needed, partial(self._take_by_search, goal), False, since)
                singly = partial(self._take_one_by_one, goal)
                self._each_gap(goal, needed, singly, self._may_split(goal), since)

    def _place_pending(self, goals: Sequence[Goal]) -> Refusal | None:
        """Place pending reservations afresh. Those that may stay as they are move nobody."""
        moving = [goal for goal in goals if not goal.may_fill]
        staying: list[Goal] = []
        for goal in (goal for goal in goals if goal.may_fill):
            is_refused = self._relocate([*moving, goal], may_search=False)
            (staying if is_refused else moving).append(goal)
        unplaced = [goal for goal in moving if goal.keep.uuid not in self.relocated]
        return self._extend(staying) or self._relocate(unplaced, may_search=True)

    def _first_target(self, goal: Goal) -> int:
        booking = self.draft[goal.keep.uuid]
        # A group that starts afresh must choose a place with room for its standby too.
        is_regrouping = booking.spec.is_grouped and not booking.slots
        return min(goal.wanted, booking.required if is_regrouping else booking.spec.minimum)

    def _relocate(self, goals: Sequence[Goal], may_search: bool) -> Refusal | None:
        """Give pending reservations the same hosts for all of their time, their own if they fit."""
        if not goals:
            return None
        bookings = [self.draft[goal.keep.uuid] for goal in goals]
        demands = [
            replace(
                self._demand(booking, booking.moment, booking.end),
                minimum=goal.required,
                maximum=max(goal.required, goal.wanted),
                held=dict(Counter(goal.current.slots) | Counter(goal.home)),
                may_stay=_asks_no_more_of_its_hosts(goal),
                prices=self._own_prices(booking),
            )
            for goal, booking in zip(goals, bookings, strict=True)
        ]
        usage = self.draft.usage_without(bookings)
        placed = self._find_room(goals, demands, usage, self._quota_beside(goals), may_search)
        if isinstance(placed, Refusal):
            return placed
        for goal, booking, slots in zip(goals, bookings, placed, strict=True):
            self.draft.put(replace(booking, holding=goal.current.holding).placed(slots))
            self.relocated.add(booking.uuid)
        return None

    def _own_prices(self, booking: Booking) -> Ints | None:
        """Work out its own price on each host, if a budget must judge a stored reservation."""
        if not (booking.id and self._quota.limits_credits):
            return None
        return mean_prices(self.draft.changes[booking.uuid], self.fleet)

    def _enlarge(self, goals: Sequence[Goal]) -> Refusal | None:
        """Make room for running reservations' larger slots, on all the hosts that they hold."""
        if not (goals := [goal for goal in goals if goal.keep.live]):
            return None
        bookings = [self.draft[goal.keep.uuid] for goal in goals]
        if obstacle := next(filter(None, (growth_obstacle(self.fleet, b) for b in bookings)), None):
            return obstacle
        priced = map(self.draft.priced, bookings)
        charges = [charge for booking in priced for charge in held_charges(booking, self.fleet)]
        if over_quota := self._quota_beside(goals).over_amounts(charges):
            return Refusal(over_quota)
        for start, end in steady_windows(bookings):
            holding = [(goal, spans) for goal in goals if (spans := goal.keep.holding.at(start))]
            demands = [
                self._staying_demand(goal.keep, spans, start, end, False) for goal, spans in holding
            ]
            usage = self.draft.usage_without(bookings).with_more(holds_around(goals, start, end))
            growing = [goal for goal, _ in holding]
            placed = demands and self._find_room(growing, demands, usage, self._no_quota, True)
            if isinstance(placed, Refusal):
                return placed
        return None

    def _extend(self, goals: Sequence[Goal]) -> Refusal | None:
        """Carry all that reservations hold at their old end on to the new one."""
        if not (goals := [goal for goal in goals if goal.extends_from]):
            return None
        old_end, end = goals[0].extends_from or 0, goals[0].keep.end

        def goes_on(span: Span) -> bool:
            return span.start < span.end == old_end and not self.fleet.hosts[span.host].deleted

        bookings = [self.draft[goal.keep.uuid] for goal in goals]
        longer = [booking.extend(goes_on, end) for booking in bookings]
        charges = [
            charge
            for booking in map(self.draft.priced, longer)
            for charge in held_charges(booking, self.fleet)
        ]
        if over_quota := self._quota_beside(goals).over_amounts(charges):
            return Refusal(over_quota)
        start = max(old_end, bookings[0].now)
        demands = [
            self._staying_demand(booking, filter(goes_on, booking.holding), start, end, False)
            for booking in bookings
        ]
        usage = self.draft.usage_without(bookings, goes_on)
        placed = self._find_room(goals, demands, usage, self._no_quota, may_search=True)
        if isinstance(placed, Refusal):
            return placed
        for booking in longer:
            self.draft.put(booking)
        return None

    def _guarantee(self, goals: Sequence[Goal]) -> Refusal | None:
        """Refuse to guarantee preemptible reservations that stay on other projects' hosts."""
        for goal in goals:
            if goal.current.spec.preemptible and not goal.keep.spec.preemptible:
                booking = self.draft[goal.keep.uuid]
                is_open = self.fleet.open_to(booking.project_id)
                for span in (span for span in booking.live if not is_open[span.host]):
                    start = max(span.start, booking.now)
                    there = self._staying_demand(booking, [span], start, span.end, may_stay=False)
                    return Refusal(
                        None, [there], Usage(), True, [goal], request=Request(self._request)
                    )
        return None

    def _forget_closed_home(self, goal: Goal) -> None:
        """Forget lost hosts that others now own, so that no extension or guarantee gets them."""
        booking = self.draft[goal.keep.uuid]
        if booking.home and not (booking.spec.preemptible or _asks_no_more_of_its_hosts(goal)):
            is_open = self.fleet.open_to(booking.project_id)
            home = {host: slots for host, slots in booking.home.items() if is_open[host]}
            self.draft.put(replace(booking, home=home))

    def _grow(self, goals: Sequence[Goal]) -> Refusal | None:
        """Fill the gaps below what the goals require, and then below what they want."""
        while gaps := self._gaps_by_window(goals):
            together = gaps[min(gaps)]
            growing, demands = [goal for goal, _ in together], []
            for goal, gap in together:
                # Optional slots come with the required ones, as far as there is room throughout.
                most = goal.wanted - max(self._counts_within(goal, gap))
                demand = self._gap_demand(self.draft[goal.keep.uuid], gap)
                demands.append(replace(demand, maximum=max(gap.slots, most)))
            placed = self._find_room(growing, demands, self.draft.usage, self._quota_beside(), True)
            if isinstance(placed, Refusal):
                had = [goal.required - gap.slots for goal, gap in together]
                return replace(placed, beside=had)
            for (goal, gap), slots in zip(together, placed, strict=True):
                self.draft.put(self.draft[goal.keep.uuid].add(slots, gap.start, gap.end))
        for goal in goals:
            self._fill(goal, goal.wanted, may_search=False)
        return None

    def _gaps_by_window(
        self, goals: Sequence[Goal]
    ) -> dict[tuple[int, int], list[tuple[Goal, Gap]]]:
        gaps = defaultdict(list)
        for goal in goals:
            if gap := first_gap(self.draft[goal.keep.uuid], goal.required, goal.since):
                gaps[gap.start, gap.end].append((goal, gap))
        return gaps

    def _counts_within(self, goal: Goal, gap: Gap) -> list[int]:
        booking = self.draft[goal.keep.uuid]
        return list(map(booking.count_at, booking.holding.breakpoints(gap.start, gap.end)))

    def _open_moves(self, goals: Sequence[Goal]) -> Refusal | None:
        """Hold, on one other host, as many slots as a reservation has on its move's source."""
        for goal in goals:
            if not (move := goal.move):
                continue
            booking = self.draft[goal.keep.uuid]
            leaving = [s for s in booking.live if (s.host, s.kind) == (move.source, Kind.SLOT)]
            start = max(booking.now, min(span.start for span in leaving))
            gap = Gap(start, max(span.end for span in leaving), move.slots)
            demand = self._gap_demand(booking, gap, source=move.source)
            if move.target:
                others = frozenset(self.fleet.hosts.keys() - {move.target})
                demand = replace(demand, excluded={**demand.excluded, "to_host": others})
            demand = demand.on_one_host() if gap.slots > 1 else demand
            placed = self._find_room([goal], [demand], self.draft.usage, self._no_quota, True)
            if isinstance(placed, Refusal):
                return placed
            [[target]] = placed
            for span in leaving:
                booking = booking.add({target: span.slots}, span.start, span.end, Kind.MOVE)
            booking = replace(booking, moves=(*booking.moves, move._replace(target=target)))
            self.draft.put(
                booking.with_event(EventKind.MOVE_OPENED, Diff({target: move.slots}, {}))
            )
        return None

    def _count(self, goals: Sequence[Goal]) -> Refusal | None:
        """Hold the lease as it now stands to the limit on hosts and to its quota."""
        bookings = [self.draft[goal.keep.uuid] for goal in goals]
        first = bookings[0]
        self._hosts = sum(len(booking.slots) for booking in bookings) + self._hosts * (not first.id)
        if self._hosts > MAX_LEASE_HOSTS:
            return Refusal(
                InvalidInput(
                    f"reservations: would hold more than {MAX_LEASE_HOSTS} hosts between them,"
                    " added up over any occurrences"
                )
            )
        if not self._quota.usages:
            return None
        charges = [
            charge
            for booking in map(self.draft.priced, bookings)
            for charge in (*held_charges(booking, self.fleet), *owed_charges(booking, self.fleet))
        ]
        # A new lease was placed in one piece, and so has been judged already.
        if first.id and (over_quota := self._quota.over_amounts(charges)):
            return Refusal(over_quota)
        added = {(first.project_id, first.user_id): self._quota.change_to(charges)}
        if self.draft.has_repriced and (over_quota := self.draft.over_quotas(added.keys(), added)):
            return Refusal(over_quota)
        self.draft.charge(added)
        if not first.id:
            self.new_leases[first.project_id, first.user_id] += 1
            self._uncounted = (-self.new_leases.total(), first.user_id, charges)
        return None

    def _take_home(self, goal: Goal) -> None:
        """Take again, in each gap, those slots of the goal's home that still have room."""

        def take(gap: Gap) -> bool:
            booking, there = self.draft[goal.keep.uuid], Counter[int]()
            for span in booking.holding.live(gap.start):
                there[span.host] += span.slots * (span.start < gap.end)
            demand = replace(self._gap_demand(booking, gap), held=dict(Counter(goal.home) - there))
            slots = take_again(self.fleet, self.draft.usage, demand, goal.is_adopting)
            # Part of a group would tie the rest to a place that is too small for it.
            is_lone_group = goal.may_fill and booking.spec.is_grouped and not there.total()
            if is_lone_group and sum(slots.values()) < booking.spec.minimum:
                return False
            self.draft.put(booking.add(slots, gap.start, gap.end))
            return sum(slots.values()) == gap.slots

        if goal.is_adopting or self.fleet.healthy[list(goal.home)].any():
            self._each_gap(goal, goal.wanted, take, self._may_split(goal))

    def _swap(self, goal: Goal, swaps: Sequence[Swap], may_search: bool) -> list[Swap]:
        """Give slots that lack devices other hosts, and return those for which there are none."""
        unmet = []
        for swap in swaps:
            rest = self.draft[goal.keep.uuid].leave(swap)
            gap = Gap(rest.moment, swap.end, swap.slots)
            demand = self._gap_demand(rest, gap)
            demand = replace(demand, excluded={**demand.excluded, "source": frozenset([swap.host])})
            placed = self._find_room([goal], [demand], self.draft.usage, self._no_quota, may_search)
            if isinstance(placed, Refusal):
                unmet.append(swap)
            else:
                self.draft.put(rest.add(placed[0], gap.start, gap.end))
        return unmet

    def _fill(self, goal: Goal, target: int, may_search: bool) -> None:
        """Fill the gaps below `target`: each whole if it can be, and else in pieces."""
        if not goal.may_fill:
            return
        if goal.keep.spec.cleaning_seconds and not self._request:
            self._each_gap(goal, target, partial(self._begin_early, goal), self._may_split(goal))
        take_free = partial(self._take_free, goal, target)
        if not may_search:
            # Before maintenance, a search for one replacement comes ahead of one for each piece.
            may_split = self._may_split(goal) and goal.cause != Cause.MAINTENANCE
            self._each_gap(goal, target, take_free, may_split)
            return
        # Optional slots are worth nobody's move, unless they were taken from it.
        needed = target if goal.is_restoring else min(target, goal.keep.required)
        self._each_gap(goal, needed, partial(self._take_by_search, goal), may_split=False)
        self._each_gap(goal, target, take_free, self._may_split(goal))
        self._each_gap(goal, needed, partial(self._take_one_by_one, goal), self._may_split(goal))

    def _each_gap(
        self, goal: Goal, target: int, take: Callable[[Gap], bool], may_split: bool, since: int = 0
    ) -> None:
        """Call `take` for each gap, and for its first piece if that says it is not filled."""
        uuid = goal.keep.uuid
        while gap := first_gap(self.draft[uuid], target, since):
            if not take(gap):
                rest = gap
                if may_split:
                    rest = first_piece(self.draft[uuid], gap, target, self.draft.usage)
                if rest.end < gap.end and rest.slots > 0:
                    take(rest)
                since = rest.end

    def _may_split(self, goal: Goal) -> bool:
        """Whether the reservation may be given slots for only a part of its time."""
        booking = self.draft[goal.keep.uuid]
        is_needy = not booking.is_plain or booking.counts[0] < booking.required
        return is_needy and goal.may_fill and booking.uuid not in self.relocated

    def _begin_early(self, goal: Goal, gap: Gap) -> bool:
        """Have the slots that follow a gap begin with it. True if that fills it."""
        booking = self.draft[goal.keep.uuid]
        if not (following := spans_after(booking, gap)):
            return False
        demand = self._gap_demand(booking, gap)
        others = frozenset(self.fleet.hosts.keys() - {span.host for span in following})
        demand = replace(demand, cleaning=0, excluded={**demand.excluded, "following": others})
        hosts = top_up(self.fleet, self.draft.usage, demand)
        early = {id(span) for span in following if span.host in hosts}
        spans = [s._replace(start=gap.start) if id(s) in early else s for s in booking.holding]
        self.draft.put(booking.with_spans(spans))
        return len(hosts) == gap.slots

    def _take_free(self, goal: Goal, target: int, gap: Gap) -> bool:
        """Take as many of the gap's slots as fit with nothing moved. True if that is all."""
        booking, usage = self.draft[goal.keep.uuid], self.draft.usage
        demand = self._gap_demand(booking, gap)
        spares = gap.slots if booking.count_at(gap.start) else target - booking.spec.minimum
        slots = top_up(self.fleet, usage, replace(demand, minimum=max(1, gap.slots - spares)))
        if slots and self._quota.usages:
            optional = [replace(demand, minimum=0)]
            [slots] = self._quota_beside().trimmed(usage, optional, [slots]) or [{}]
        self.draft.put(booking.add(slots, gap.start, gap.end))
        return sum(slots.values()) == gap.slots

    def _take_by_search(self, goal: Goal, gap: Gap) -> bool:
        """Take all of the gap's slots, if others can be moved to make room."""
        if (goal.keep.uuid, gap) in self._hopeless:
            return False
        demand = self._gap_demand(self.draft[goal.keep.uuid], gap)
        placed = self._find_room([goal], [demand], self.draft.usage, self._no_quota, True)
        if isinstance(placed, Refusal):
            self._hopeless.add((goal.keep.uuid, gap))
            return False
        self.draft.put(self.draft[goal.keep.uuid].add(placed[0], gap.start, gap.end))
        return True

    def _take_one_by_one(self, goal: Goal, gap: Gap) -> bool:
        booking = self.draft[goal.keep.uuid]
        if booking.spec.is_grouped and not booking.count_at(gap.start):
            # A group cannot begin with one slot, so it goes without its standby.
            self._take_by_search(goal, gap._replace(slots=min(gap.slots, booking.spec.minimum)))
            return False
        return all(self._take_by_search(goal, gap._replace(slots=1)) for _ in range(gap.slots))

    def _stay(self, goal: Goal, may_search: bool = False) -> None:
        """Keep a reservation on its present hosts for longer, in place of their replacements."""
        booking = self.draft[goal.keep.uuid]
        if booking.is_plain or not (stay := longest_stay(booking, self.draft.usage)):
            return
        present = booking.holding.at(booking.moment)
        demand = self._staying_demand(booking, present, stay.start, stay.end)
        if stay.end < booking.end:
            # The maintenance that follows takes the cleaning time over.
            demand = replace(demand, cleaning=0)
        usage = self.draft.usage_without([booking])
        placed = self._find_room([goal], [demand], usage, self._no_quota, may_search)
        if not isinstance(placed, Refusal):
            self.draft.put(stayed(booking, stay))

    def _find_room(
        self,
        goals: Sequence[Goal],
        demands: Sequence[Demand],
        usage: Usage,
        quota: QuotaCheck,
        may_search: bool,
    ) -> list[Slots] | Refusal:
        """Find slots for each goal's demand, or why there are none."""
        draft, uuid = self.draft, goals[0].keep.uuid
        if not may_search:
            picked = place(self.fleet, usage, demands)
            return (picked and quota.trimmed(usage, demands, picked)) or Refusal()
        has_had_its_time = uuid in self.searched or draft.has_most_of_its_budget
        own = [goal.keep.id for goal in goals]
        may_displace = self._may_displace and goals[0].displaces
        placed = draft.find_room(demands, usage, quota, own, goals[0].may_rearrange, may_displace)
        if not isinstance(placed, Refusal):
            return placed
        if placed.proven or has_had_its_time:
            self.searched[uuid] = placed.proven and self.searched.get(uuid, True)
        else:
            self.unsearched.add(uuid)
        return replace(placed, goals=goals, request=Request(self._request, quota=self._quota))

    def _demand(self, booking: Booking, start: int, end: int) -> Demand:
        return self.draft.demand(booking, start, end, [goal.keep.id for goal in self._request])

    def _gap_demand(self, booking: Booking, gap: Gap, source: int = 0) -> Demand:
        """The demand for more slots. Its rules count those that it has, but on a move's source."""
        overlapping = (span for span in booking.holding.live(gap.start) if span.start < gap.end)
        meanwhile = {span.host for span in overlapping if span.kind != Kind.KEPT} - {source}
        demand = beside(self._demand(booking, gap.start, gap.end), self.fleet, meanwhile)
        excluded = dict(demand.excluded)
        if source := source or (booking.open_move.source if booking.open_move else 0):
            excluded["source"] = frozenset([source])
        return replace(
            demand,
            minimum=gap.slots,
            maximum=gap.slots,
            excluded=excluded,
            sticky=True,
            familiar={
                span.host for span in booking.holding if span.slots and span.end >= gap.start
            },
        )

    def _staying_demand(
        self, booking: Booking, spans: Iterable[Span], start: int, end: int, may_stay: bool = True
    ) -> Demand:
        """The demand to go on with these spans. It places no slot anew, so no rule ties them."""
        held = Counter[int]()
        for span in spans:
            held[span.host] += span.slots
        demand, count = demand_of(booking.spec, start, end, booking.project_id), held.total()
        demand = replace(demand.ungrouped(), may_stay=may_stay)
        return replace(demand, minimum=count, maximum=count, held=dict(held), sticky=True)

    def _quota_beside(self, replaced: Sequence[Goal] = ()) -> QuotaCheck:
        """The lease's quota, less what its reservations hold, apart from those being replaced."""
        if not self._quota.usages:
            return self._quota
        uuids = {goal.keep.uuid for goal in self._request} - {goal.keep.uuid for goal in replaced}
        held = (held_charges(self.draft.priced(self.draft[uuid]), self.fleet) for uuid in uuids)
        return self._quota.beside([charge for charges in held for charge in charges])
