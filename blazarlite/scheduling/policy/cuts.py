"""Undoing the cut of a displaced lease, as far as there is room again."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from blazarlite.model.booking import Booking
from blazarlite.planner.fleet import Fleet
from blazarlite.planner.goals import Agenda, Cause, Goal, Plan, Request, Snapshot
from blazarlite.planner.quotas.check import QuotaCheck
from blazarlite.planner.reclaiming import latest_stay
from blazarlite.planner.reconcile import reconcile
from blazarlite.planner.usage import Usage
from blazarlite.scheduling.policy.evictions import relocation_goal

_MOST_MOVED, _ROUNDS = 16, 3
"""This runs under the ledger's lock, and so makes no search."""


def plan_reprieve(
    snapshot: Snapshot,
    bookings: Sequence[Booking],
    quota: QuotaCheck,
    quota_of_mover: Callable[[Booking], QuotaCheck],
) -> tuple[Plan | None, bool]:
    """Give a lease that was cut short as much of its time back as fits, if any does.

    Also tells whether a quota has kept it from more.
    """
    is_held_back = False
    for plan in _Reprieve(snapshot, bookings, quota, quota_of_mover).plans():
        if not plan.refusals:
            return plan, is_held_back
        is_held_back |= any(refusal.error for refusal in plan.refusals.values())
    return None, is_held_back


def helpful_window(fleet: Fleet, usage: Usage, booking: Booking) -> tuple[int, int]:
    """Find when room could undo a cut: in its own time, or that of any who could make way."""
    hosts = fleet.mask(span.host for span in booking.live)
    holds = usage.within(booking.end, booking.uncut_end + booking.spec.cleaning_seconds, hosts)
    holds = holds.where((holds.owner > 0) & (holds.start > booking.now))
    start = max(booking.now, booking.first_start)
    return int(holds.start.min(initial=start)), int(holds.until.max(initial=booking.uncut_end))


class _Reprieve:
    def __init__(
        self,
        snapshot: Snapshot,
        bookings: Sequence[Booking],
        quota: QuotaCheck,
        quota_of_mover: Callable[[Booking], QuotaCheck],
    ) -> None:
        self._snapshot, self._bookings = snapshot, bookings
        self._quota, self._quota_of_mover = quota, quota_of_mover
        self._cut, self._uncut = bookings[0].end, bookings[0].uncut_end
        self._others = snapshot.usage.without(span.id for b in bookings for span in b.holding)
        self._longer = [
            replace(
                booking.extend(lambda span: span.start < span.end == self._cut, self._uncut),
                end=self._uncut,
            )
            for booking in bookings
        ]

    def plans(self) -> Iterator[Plan]:
        """Yield plans, those that give more or move less first."""
        snapshot = self._snapshot
        end = latest_stay(snapshot.fleet, self._others, self._longer, self._cut)
        if end < self._uncut and snapshot.may_rearrange:
            if all(booking.is_movable for booking in self._bookings):
                yield self._plan(list(map(self._elsewhere, self._bookings)))
            yield from self._with_others_moved(max(end, self._cut))
        if end > self._cut:
            yield self._plan([self._going_on(booking, end) for booking in self._bookings])

    def _with_others_moved(self, beyond: int) -> Iterator[Plan]:
        """Yield plans in which the pending reservations that stand in its way take free room."""
        snapshot, fleet = self._snapshot, self._snapshot.fleet
        hosts = fleet.mask(span.host for booking in self._longer for span in booking.live)
        cleaning = max(booking.spec.cleaning_seconds for booking in self._bookings)
        holds = self._others.within(self._cut, self._uncut + cleaning, hosts)
        holds = holds.where((holds.owner > 0) & (holds.start > snapshot.frozen_until))
        owners = dict.fromkeys(holds.owner[holds.start.argsort(kind="stable")].tolist())
        movers = [
            booking
            for booking in snapshot.ledger.bookings(list(owners)[:_MOST_MOVED])
            if booking.is_movable and not booking.is_short
        ]
        for _ in range(_ROUNDS):
            rest = self._others.without(span.id for mover in movers for span in mover.live)
            if (end := latest_stay(fleet, rest, self._longer, self._cut)) <= beyond:
                return
            movers = [mover for mover in movers if mover.start < end + cleaning]
            plan = self._plan([self._going_on(booking, end) for booking in self._bookings], movers)
            yield plan
            if not (position := min(plan.refusals)):
                return
            del movers[position - 1]

    def _plan(self, goals: Sequence[Goal], movers: Sequence[Booking] = ()) -> Plan:
        moves = (
            Request([relocation_goal(mover, mover.release())], quota=self._quota_of_mover(mover))
            for mover in movers
        )
        plan = reconcile(self._snapshot, Agenda([Request(goals, quota=self._quota), *moves]))
        changes = {
            uuid: change
            for uuid, change in plan.changes.items()
            if change.cause == Cause.DISPLACING or change.before.slots != change.after.slots
        }
        return replace(plan, changes=changes)

    def _going_on(self, booking: Booking, end: int) -> Goal:
        keep = replace(booking, end=end, uncut_end=self._uncut if end < self._uncut else 0)
        return Goal(booking, keep, Cause.DISPLACING, extends_from=self._cut)

    def _elsewhere(self, booking: Booking) -> Goal:
        count, keep = (
            max(booking.required, *booking.counts),
            replace(booking, end=self._uncut, uncut_end=0),
        )
        return Goal(
            booking, keep, Cause.DISPLACING, count, count, may_relocate=True, may_fill=False
        )
