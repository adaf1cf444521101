"""Failing and recovering hosts, and the searches that win back what the queue could not."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from sqlalchemy import Update, select, update

from blazarlite.context import Context
from blazarlite.errors import ServiceUnavailable
from blazarlite.model.booking import Booking
from blazarlite.model.caller import Caller
from blazarlite.model.holding import Kind
from blazarlite.model.host_fields import FailedBy
from blazarlite.planner.gaps import longest_stay
from blazarlite.planner.goals import Agenda, Cause, Change, Plan
from blazarlite.planner.reconcile import reconcile
from blazarlite.scheduling import queue
from blazarlite.scheduling.apply import apply, wake
from blazarlite.scheduling.events import emit_host
from blazarlite.scheduling.policy.healing import search_goal
from blazarlite.scheduling.reading import bookings_by_id, holders_of, rows_of, site_of, snapshot_of
from blazarlite.scheduling.schedule import Operation, schedule
from blazarlite.scheduling.writing import drain_queue, settle, write_transaction
from blazarlite.store.models import (
    Allocation,
    Binding,
    Host,
    Lease,
    LedgerHead,
    QueueEntry,
    Rank,
    Reservation,
    among,
)
from blazarlite.store.transaction import Reading, Writing

Reply = TypeVar("Reply")

SEARCHED_AT_ONCE = 50
_AFTER_UNPROVEN_SECONDS = 300
"""A search that ran out of time would do so again, and keep the solver from requests."""


def fail_hosts(tx: Writing, reasons: Mapping[int, str], cause: FailedBy) -> None:
    """Mark hosts, given by id, as failed, and have the queue heal what they carry."""
    hosts = tx.session.scalars(select(Host).where(among(Host.id, reasons))).all()
    changed = [host for host in hosts if host.failures.get(cause) != reasons[host.id]]
    for host in changed:
        if not host.failures:
            emit_host(tx, host)
        host.failures = {**host.failures, cause: reasons[host.id]}
    _follow_health(tx, changed)


def clear_failures(tx: Writing, hosts: Iterable[Host], causes: Collection[str]) -> None:
    """Take back these causes of failure. A host that has no other is healthy again."""
    changed = [host for host in hosts if host.failures.keys() & causes]
    for host in changed:
        host.failures = {key: text for key, text in host.failures.items() if key not in causes}
        if not host.failures:
            emit_host(tx, host)
    _follow_health(tx, changed)
    if healthy := {host.id for host in changed if not host.failures}:
        # A healthy host is worth a new try at once, and its agent gets its time anew.
        theirs = update(Binding).where(among(Binding.host_id, healthy))
        _update(tx, theirs.where(Binding.retry_at > 0).values(retry_at=0))
        _update(tx, theirs.where(Binding.agent_asked_at > 0).values(agent_asked_at=tx.now))
        for row in rows_of(tx, holders_of(tx, healthy, Allocation.kind == Kind.KEPT)):
            row.returned = sorted({*(row.returned or ()), *healthy.intersection(row.kept(tx.now))})


def _follow_health(tx: Writing, hosts: Sequence[Host]) -> None:
    if not hosts:
        return
    tx.hosts_changed(hosts)
    host_ids = [host.id for host in hosts]
    tx.woken.update(holders_of(tx, host_ids))
    # What a bound lease waits for depends on its hosts' state.
    bound = select(Reservation.lease_id).join(Binding).where(among(Binding.host_id, host_ids))
    woken = {"next_run_at": tx.now, "retrying": False, "updated_at": tx.now}
    _update(
        tx,
        update(Lease).where(Lease.id.in_(bound)).values(generation=Lease.generation + 1, **woken),
    )


def _update(tx: Writing, statement: Update) -> None:
    """Update many rows, and those of them that are loaded."""
    if not tx.is_rehearsal:
        tx.session.execute(statement, execution_options={"synchronize_session": "fetch"})


def with_healing(
    context: Context,
    caller: Caller,
    dry_run: bool,
    concerned: Callable[[Writing], Collection[int]],
    act: Callable[[Writing], None],
    reply: Callable[[Writing, Sequence[Change]], Reply],
) -> Reply:
    """Change hosts, heal all that this calls for, and reply with how reservations have changed.

    `concerned` gives the reservations that are searched for if need be, and always told of.
    """
    if dry_run:
        with context.solver_turn(caller.project_id), write_transaction(context, dry_run) as tx:
            before = bookings_by_id(tx, concerned(tx))
            act(tx)
            queue.serve(tx, everyone=True)
            if may_make_room(context, tx):
                agenda = _search_agenda(tx, [booking.id for booking in before])
                apply(tx, reconcile(snapshot_of(tx), agenda, context.budget()))
                queue.serve(tx, everyone=True)
            return reply(tx, _in_all(tx, before, tx.changes))
    with write_transaction(context, dry_run=True) as tx:
        before = bookings_by_id(tx, concerned(tx))
    with write_transaction(context, by=caller) as tx:
        act(tx)
        settle(tx)
        changes = tx.changes
        result = reply(tx, _in_all(tx, [], changes))
    # The change has committed, so a fault from here on is left to the scheduler.
    with suppress(ServiceUnavailable):
        changes += drain_queue(context)
        changes += search_queue(context, only=[booking.id for booking in before])
        with write_transaction(context, dry_run=True) as tx:
            result = reply(tx, _in_all(tx, before, changes))
    return result


def _in_all(tx: Writing, concerned: Sequence[Booking], changes: Sequence[Change]) -> list[Change]:
    """Make one change for each reservation, from how it was at first to how it is."""
    first = {booking.id: Change(booking, booking, Cause.HEALING) for booking in concerned}
    for change in changes:
        if change.before.holding != change.after.holding:
            first.setdefault(change.before.id, change)
    return [first[after.id]._replace(after=after) for after in bookings_by_id(tx, first)]


def search_queue(context: Context, only: Collection[int] | None = None) -> list[Change]:
    """Move or displace others to make room for entries, for as long as one search may take."""
    changes, budget = list[Change](), context.budget()
    while ids := _unsearched(context, only):
        made, is_settled = schedule(_Search(context, ids))
        changes += made
        if not is_settled or budget.left() < budget.granted / 2:
            break
    return changes


def may_make_room(context: Context, tx: Reading) -> bool:
    """Whether a search could rearrange or displace anyone."""
    return context.settings.planner.rearrange or len(tx.usage.preemptible) > 0


def record_searches(tx: Writing, plan: Plan, is_proven: Mapping[int, bool]) -> None:
    """Put off each entry's next search: until room is freed after a proof, or else a while."""
    for proven, values in (
        (True, {"searched_revision": plan.based_on + 1}),
        (False, {"search_at": tx.now + _AFTER_UNPROVEN_SECONDS}),
    ):
        ids = [own_id for own_id in is_proven if is_proven[own_id] == proven]
        tx.execute(update(QueueEntry).where(among(QueueEntry.reservation_id, ids)).values(values))


def _unsearched(context: Context, only: Collection[int] | None) -> Sequence[int]:
    """The entries to search for next: those that have waited longest, and then by their place."""
    freed_revision = select(LedgerHead.freed_revision).scalar_subquery()
    with context.database.read() as tx:
        if tx.head.queue_due_at is None or not may_make_room(context, tx):
            return []
        chosen = (
            select(QueueEntry.reservation_id)
            .where(~QueueEntry.is_due, QueueEntry.search_at <= tx.now, QueueEntry.until > tx.now)
            .where(QueueEntry.searched_revision <= freed_revision, QueueEntry.rank < Rank.CUT)
            .order_by(QueueEntry.searched_revision, QueueEntry.rank, QueueEntry.lease_start)
        )
        chosen = chosen if only is None else chosen.where(among(QueueEntry.reservation_id, only))
        return tx.session.connection().scalars(chosen.limit(SEARCHED_AT_ONCE)).all()


def _search_agenda(tx: Writing, ids: Collection[int]) -> Agenda:
    bookings = [booking for booking in bookings_by_id(tx, ids) if not booking.is_over]
    unmet = [b for b in bookings if b.is_short or b.impaired or longest_stay(b, tx.usage)]
    return Agenda(goals=[search_goal(site_of(tx), booking) for booking in unmet])


class _Search(Operation[tuple[list[Change], bool]]):
    """Searches for some entries. Its result also says whether each of them has had its search."""

    needs_solver = True

    def __init__(self, context: Context, ids: Sequence[int]) -> None:
        super().__init__(context, None)
        self._ids = ids

    def agenda(self, tx: Writing) -> Agenda:
        return _search_agenda(tx, self._ids)

    def finish(self, tx: Writing, plan: Plan) -> tuple[list[Change], bool]:
        apply(tx, plan)
        queue.serve(tx)
        # An entry that the search had no time for is left as it is, to come first next time.
        is_proven = {}
        for row in rows_of(tx, self._ids):
            if row.uuid not in plan.unsearched:
                is_proven[row.id] = plan.searched.get(row.uuid, True)
                if row.stranded_by:
                    wake(tx, row.lease)
        record_searches(tx, plan, is_proven)
        return tx.changes, not plan.unsearched
