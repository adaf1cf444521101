"""Carrying out an operation: plan outside the lock, apply under it, and again if that is stale."""

import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Generic, TypeVar

from blazarlite.context import Context
from blazarlite.errors import TooBusy
from blazarlite.model.booking import Booking
from blazarlite.model.caller import Caller
from blazarlite.planner.goals import Agenda, Plan
from blazarlite.planner.reconcile import reconcile
from blazarlite.planner.search.budget import Budget
from blazarlite.scheduling import queue
from blazarlite.scheduling.apply import is_stale
from blazarlite.scheduling.displacement import lacks_notice
from blazarlite.scheduling.reading import snapshot_of
from blazarlite.scheduling.refusals import error_for
from blazarlite.scheduling.unmet import note_bookings, noting_refusals
from blazarlite.scheduling.writing import serve_batch, write_transaction
from blazarlite.store.transaction import Writing

Result = TypeVar("Result")

_PATIENCE_SECONDS = 45
_STALE_TRIES_ALONE = 2
"""After so many stale plans, an operation waits for the solver's turn, and so for its rivals."""


class Operation(ABC, Generic[Result]):
    """One request to change what is held. Each step may be called again, in another transaction."""

    is_small = False
    """It plans in no time, so the first try is made under the lock, which spares a transaction."""
    needs_solver = False
    """Working out its agenda may take a search."""
    scope: Collection[int] = ()
    """The hosts on which it must have seen every booking."""
    planning_seconds = 0
    """Added to the notice of a cut, once planning has taken so long that one came too soon."""

    def __init__(self, context: Context, caller: Caller | None) -> None:
        self.context, self.caller = context, caller

    def let_queue_go_first(self) -> None:
        """Serve some of the queue, as that may take room which this wants."""
        serve_batch(self.context)

    def prepare(self, tx: Writing) -> Result | None:
        """Check the request, and change what needs no plan. A result ends the operation."""
        return None

    @abstractmethod
    def agenda(self, tx: Writing) -> Agenda:
        """Say what reservations are to hold."""

    def review(self, tx: Writing, plan: Plan) -> None:
        """Raise the error for a plan that will not do."""
        for refusal in plan.refusals.values():
            raise error_for(self.context, tx, refusal)

    @abstractmethod
    def finish(self, tx: Writing, plan: Plan) -> Result:
        """Apply the plan, and make the reply."""


class _Effort(Enum):
    UNDER_THE_LOCK = auto()
    QUICK = auto()
    """Outside the lock, with no search beyond a quick proof that there is no room."""
    SEARCH = auto()


class _Again(Enum):
    BEHIND_THE_QUEUE = auto()
    NEEDS_MORE_EFFORT = auto()
    STALE = auto()


@dataclass(frozen=True)
class _Done(Generic[Result]):
    result: Result
    booked: tuple[Agenda, Plan] | None = None


def schedule(operation: Operation[Result], dry_run: bool = False) -> Result:
    """Carry out an operation, or only rehearse it. Raises its refusal, or TooBusy."""
    context, caller = operation.context, operation.caller
    project_id = caller.project_id if caller else None
    effort = _Effort.SEARCH if operation.needs_solver else _Effort.QUICK
    is_warm = not caller or caller.is_admin or context.database.has_account(caller.project_id)
    if operation.is_small and is_warm and not dry_run:
        effort = _Effort.UNDER_THE_LOCK
    stale, deadline = 0, time.monotonic() + _PATIENCE_SECONDS
    while True:
        with context.solver_turn(project_id) if effort == _Effort.SEARCH else nullcontext():
            outcome = _attempt(operation, effort, dry_run)
        if isinstance(outcome, _Done):
            if outcome.booked and not dry_run:
                note_bookings(context, *outcome.booked)
            return outcome.result
        if time.monotonic() > deadline:
            raise TooBusy("The ledger kept changing while the request was planned; try again.")
        stale += outcome == _Again.STALE
        if outcome == _Again.BEHIND_THE_QUEUE:
            operation.let_queue_go_first()
        elif effort == _Effort.UNDER_THE_LOCK:
            effort = _Effort.QUICK
        elif outcome == _Again.NEEDS_MORE_EFFORT or stale >= _STALE_TRIES_ALONE:
            effort = _Effort.SEARCH


def _attempt(
    operation: Operation[Result], effort: _Effort, dry_run: bool
) -> _Done[Result] | _Again:
    context, is_locked = operation.context, effort == _Effort.UNDER_THE_LOCK
    with write_transaction(context, not is_locked, operation.caller) as tx:
        tx.planning_seconds = operation.planning_seconds
        if dry_run and queue.is_due(tx) and not queue.serve(tx, backlog=True):
            raise TooBusy(
                "Many leases are being healed, which may take the room; try again shortly."
            )
        if (result := operation.prepare(tx)) is not None:
            return _Done(result)
        plan = _plan(operation, tx, agenda := operation.agenda(tx), effort, dry_run)
        if isinstance(plan, _Again):
            tx.abandon()
            return plan
        is_demand = plan.refusals and not dry_run
        with noting_refusals(context, tx.fleet, agenda, plan) if is_demand else nullcontext():
            operation.review(tx, plan)
        if is_locked or dry_run:
            return _Done(operation.finish(tx, plan), (agenda, plan))
    with write_transaction(context, by=operation.caller) as tx:
        if (result := operation.prepare(tx)) is not None:
            return _Done(result)
        # Those whom the plan moves or displaces may want other times than the request does.
        if _is_behind_queue(tx, (change.after for change in plan.changes.values())):
            tx.abandon()
            return _Again.BEHIND_THE_QUEUE
        if is_stale(tx, plan, operation.scope):
            if lacks_notice(tx, plan):
                operation.planning_seconds = 2 * (tx.now - plan.now) + 1
            tx.abandon()
            return _Again.STALE
        return _Done(operation.finish(tx, plan), (agenda, plan))


def _plan(
    operation: Operation[Result], tx: Writing, agenda: Agenda, effort: _Effort, dry_run: bool
) -> Plan | _Again:
    context = operation.context
    goals = [*(goal for request in agenda.requests for goal in request.goals), *agenda.goals]
    if not dry_run and _is_behind_queue(tx, (goal.keep for goal in goals)):
        return _Again.BEHIND_THE_QUEUE
    budget: Budget | None = None
    if effort != _Effort.UNDER_THE_LOCK:
        budget = context.budget(None if effort == _Effort.SEARCH else 0)
    if operation.caller and not operation.caller.is_admin:
        agenda = replace(agenda, asking_project=operation.caller.project_id)
    plan = reconcile(snapshot_of(tx), agenda, budget)
    # Advice on a refusal of several reservations takes the solver too.
    needs_advice = any(len(refusal.demands) > 1 for refusal in plan.refusals.values())
    if effort != _Effort.SEARCH and (plan.needs_search or needs_advice):
        return _Again.NEEDS_MORE_EFFORT
    if budget and budget.was_starved and (plan.unsearched or not all(plan.searched.values())):
        raise TooBusy("The server is too busy to search for room; try again shortly.")
    return plan


def _is_behind_queue(tx: Writing, planned: Iterable[Booking]) -> bool:
    """Whether the queue may yet take room that these would, which nobody may jump ahead of."""
    if not queue.is_due(tx):
        return False
    bookings = [booking for booking in planned if not booking.is_over]
    return bool(bookings) and queue.is_ahead_of(
        tx,
        min(booking.start for booking in bookings),
        max(booking.end + booking.spec.cleaning_seconds for booking in bookings),
    )
