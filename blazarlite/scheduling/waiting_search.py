"""Searching, outside the lock, for leases to move or displace, so that a waiting one gets in."""

import time

from sqlalchemy import select

from blazarlite.context import Context
from blazarlite.planner.goals import Agenda, Plan, Request
from blazarlite.planner.reconcile import reconcile
from blazarlite.scheduling.healing import SEARCHED_AT_ONCE, may_make_room, record_searches
from blazarlite.scheduling.policy.waiting import start_goal
from blazarlite.scheduling.reading import bookings_of, rows_of, snapshot_of
from blazarlite.scheduling.schedule import Operation, schedule
from blazarlite.scheduling.waiting import WISHES, grant_start, quota_of
from blazarlite.scheduling.writing import work_off_queue
from blazarlite.store.models import LedgerHead, QueueEntry
from blazarlite.store.models.leases import IS_WAITING
from blazarlite.store.queue_order import in_order
from blazarlite.store.transaction import Reading, Writing
from blazarlite.turns import WRITES

_WORKING_OFF_SECONDS = 1
_UNSEARCHED = WISHES.add_columns(QueueEntry.searched_revision).where(
    IS_WAITING,
    ~QueueEntry.is_due,
    QueueEntry.searched_revision <= select(LedgerHead.freed_revision).scalar_subquery(),
)


def search_for_waiting(context: Context) -> None:
    """Move or displace others for waiting leases that have had no search since room was freed.

    It stops after half of a search's time limit.
    """
    budget = context.budget()
    while True:
        with context.database.read() as tx:
            is_idle = tx.queue_due_at is None or not may_make_room(context, tx)
            if is_idle or not (ids := _next_to_search(tx)):
                return
        schedule(_Search(context, ids))
        if budget.left() <= budget.granted / 2:
            return


def _next_to_search(tx: Reading) -> list[int]:
    """Choose those whose last search is longest ago, and give them in the queue's order."""
    due = _UNSEARCHED.where(QueueEntry.search_at <= tx.now, QueueEntry.lease_start > tx.now)
    rows = in_order(tx, tx.session.connection().execute(due).all())
    chosen = {
        row.id for row in sorted(rows, key=lambda row: row.searched_revision)[:SEARCHED_AT_ONCE]
    }
    return [row.reservation_id for row in rows if row.id in chosen]


class _Search(Operation[None]):
    """Lets in the first of some entries' leases for which there are such moves."""

    needs_solver = True

    def __init__(self, context: Context, ids: list[int]) -> None:
        super().__init__(context, None)
        self._ids = ids

    def let_queue_go_first(self) -> None:
        """Work it off at the scheduler's pace, as no caller waits for this search."""
        deadline = time.monotonic() + _WORKING_OFF_SECONDS
        work_off_queue(self.context, lambda: time.monotonic() > deadline)

    def agenda(self, tx: Writing) -> Agenda:
        self._refused: dict[int, bool] = {}
        """By entry, whether it is proven that there is no room."""
        budget, rows = self.context.budget(), {row.id: row for row in rows_of(tx, self._ids)}
        for own_id in self._ids:
            WRITES.give_way()
            self._last, lease = own_id, rows[own_id].lease
            bookings = bookings_of(tx, lease.reservations)
            self._refused[own_id] = True
            if bookings[0].is_waiting and not bookings[0].is_over:
                goals = [start_goal(booking, booking.start, True) for booking in bookings]
                # One that has held slots was displaced, and so others have caused these moves.
                asking = None if lease.by_admin or bookings[0].holding else lease.project_id
                request = Request(goals, quota=quota_of(tx, lease, bookings))
                agenda = Agenda([request], asking_project=asking)
                if not (refusals := reconcile(snapshot_of(tx), agenda, budget).refusals):
                    return agenda
                self._refused[own_id] = refusals[0].proven or bool(refusals[0].error)
            if budget.seconds < budget.granted / 2:
                break
        return Agenda()

    def review(self, tx: Writing, plan: Plan) -> None:
        """Accept any plan. A search that found room may run out of time when it is repeated."""
        if plan.refusals:
            self._refused[self._last] = False

    def finish(self, tx: Writing, plan: Plan) -> None:
        if plan.changes and not plan.refusals:
            grant_start(tx, rows_of(tx, [self._last])[0].lease, plan)
        record_searches(tx, plan, self._refused)
