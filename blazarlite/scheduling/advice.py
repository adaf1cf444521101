"""Other dates for a lease that was refused, with which it can be booked under its quota."""

from dataclasses import replace
from enum import Enum, auto

from blazarlite.context import Context
from blazarlite.errors import InvalidStatus
from blazarlite.model.limits import MAX_AHEAD_SECONDS
from blazarlite.planner import earliest
from blazarlite.planner.goals import Agenda, Goal, Refusal, Request
from blazarlite.planner.openings import Openings
from blazarlite.planner.quotas.check import STAGES, QuotaCheck
from blazarlite.planner.reconcile import reconcile
from blazarlite.scheduling.policy.updating import update_goal
from blazarlite.scheduling.reading import snapshot_of
from blazarlite.store.transaction import Writing

_SEARCH_SECONDS = 0.3
"""For the search among several reservations' dates, which one reservation does not need."""


class NoStart(Enum):
    """Why no later start is suggested."""

    NO_ROOM = auto()
    OVER_QUOTA = auto()
    NOT_FOUND = auto()


class Advice:
    """Finds dates for a request that had no room. Nobody else has to be moved for them.

    If it is `reclaiming`, preemptible leases may have to be displaced.
    """

    def __init__(
        self, context: Context, tx: Writing, refusal: Refusal, reclaiming: bool = False
    ) -> None:
        self._tx, self._usage, self._snapshot = tx, refusal.usage, snapshot_of(tx)
        if reclaiming:
            reclaimed = self._snapshot.notice.reclaimed
            self._usage = reclaimed(refusal.usage)
            self._snapshot = replace(self._snapshot, usage=reclaimed(tx.usage))
        self._request = refusal.request or Request(refusal.goals)
        self._quota = self._request.quota or QuotaCheck(tx.fleet)
        self._budget = context.budget(_SEARCH_SECONDS)
        # The hosts that were too large for the quota at the refused dates may not be at others.
        self._demands = [
            replace(
                demand,
                excluded={k: hosts for k, hosts in demand.excluded.items() if k not in STAGES},
            )
            for demand in refusal.demands
        ]

    def earliest_start(self) -> int | NoStart:
        """Find the first later start at which a lease that has not begun keeps its length."""
        fleet, first = self._tx.fleet, self._demands[0]
        length = first.end - first.start
        latest = self._tx.now + MAX_AHEAD_SECONDS - length
        quota = self._quota.without_own()
        demands = [replace(demand, may_stay=False) for demand in self._demands]
        openings = Openings(self._usage, quota, demands, latest, self._budget)
        if start := openings.first(first.start + 1):
            is_new = not self._request.goals[0].keep.id
            return start if is_new or self._can_change(start, start + length) else NoStart.NOT_FOUND
        if not openings.is_exact:
            return NoStart.NOT_FOUND
        with_room = quota.usages and earliest.Starts(
            fleet, self._usage, self._demands, self._budget
        )
        is_over_quota = with_room and with_room.first(first.start + 1, latest)
        return NoStart.OVER_QUOTA if is_over_quota else NoStart.NO_ROOM

    def latest_end(self, present_end: int) -> int | None:
        """Find the latest end, from the present one on, with which a change would be made."""
        start = self._request.goals[0].keep.start
        # A new start may lie past the present end, and so may now if the release is held.
        too_early = max(start, self._tx.now + 1)

        def is_allowed(end: int) -> bool:
            return end <= too_early or self._can_change(start, end)

        end = earliest.latest_end(
            self._tx.fleet, self._usage, self._demands, present_end, self._budget, is_allowed
        )
        return end if end and end > too_early else None

    def _can_change(self, start: int, end: int) -> bool:
        """Plan the whole change at other dates, as the refused demands may be only a part of it."""
        try:
            goals = [self._redated(goal, start, end) for goal in self._request.goals]
        except InvalidStatus:
            return False
        agenda = Agenda([Request(goals)], quota=self._quota)
        return not reconcile(self._snapshot, agenda, self._budget).refusals

    def _redated(self, goal: Goal, start: int, end: int) -> Goal:
        resized = goal.keep if goal.current.has_begun else None
        redated = update_goal(goal.current, goal.keep.spec, start, end, resized=resized)
        keep = replace(redated.keep, had=goal.keep.had)
        return replace(redated, keep=keep, may_rearrange=False, may_displace=False)
