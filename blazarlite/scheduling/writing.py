"""The write transaction in which capacity is given and taken, and the queue's own transactions."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

from sqlalchemy import select, update

from blazarlite.context import Context
from blazarlite.errors import ServiceUnavailable
from blazarlite.model.caller import Caller
from blazarlite.model.limits import FOREVER
from blazarlite.model.resources import TENANCY, WHOLE
from blazarlite.planner.goals import Change
from blazarlite.scheduling import queue, waiting
from blazarlite.scheduling.apply import follow_capacity, schedule_now, wake
from blazarlite.scheduling.events import flush_events, updating
from blazarlite.scheduling.policy.updating import release_goal
from blazarlite.scheduling.reading import bookings_of
from blazarlite.store.models import FreedWindow, Lease, QueueEntry
from blazarlite.store.queue_order import read_accounts
from blazarlite.store.transaction import Writing

log = logging.getLogger(__name__)

_AFTER_FAULT_SECONDS = 60


@contextmanager
def write_transaction(
    context: Context, dry_run: bool = False, by: Caller | None = None
) -> Iterator[Writing]:
    """Write to the ledger, or rehearse that. At the end it settles, and stores its events."""
    database, project_id = context.database, by.project_id if by else None
    with database.rehearse() if dry_run else database.write(project_id=project_id) as tx:
        tx.settings, tx.in_cloud = context.settings, context.in_cloud
        tx.numbered = context.numbered
        yield tx
        if not dry_run and not tx.is_abandoned:
            settle(tx)
            flush_events(tx, by)


def release_leases(tx: Writing, leases: Sequence[Lease], mark: Callable[[Lease], None]) -> None:
    """Have leases give up all that they hold, and `mark` each as being over."""
    bookings = bookings_of(tx, [row for lease in leases for row in lease.reservations])
    for lease in leases:
        mark(lease)
        wake(tx, lease)
    schedule_now(tx, list(map(release_goal, bookings)))


def end_leases(tx: Writing, leases: Sequence[Lease], because: str | None = None) -> None:
    """Move the end of running leases to now. They stay in the list, with their history.

    `because` tells their owners why, where no person has asked for it.
    """

    def mark(lease: Lease) -> None:
        lease.end_at, lease.ended_because = tx.now, because

    with ExitStack() as changes:
        for lease in leases:
            changes.enter_context(updating(tx, lease))
        release_leases(tx, leases, mark)


def settle(tx: Writing) -> None:
    """Serve those whom the transaction has woken, and give the queue the room that it has freed."""
    if until := tx.fleet.overbooked_until:
        hosts = tx.fleet.hosts
        if eased := [host for host in until if min(hosts[host].overbooked.values()) <= tx.now]:
            follow_capacity(tx, eased)
    if tx.woken or tx.freed:
        queue.serve(tx)


def drain_queue(context: Context) -> list[Change]:
    """Serve all that is due, a batch to a transaction, and return the changes."""
    return [change for served in iter(partial(serve_batch, context), None) for change in served]


def work_off_queue(context: Context, must_stop: Callable[[], bool]) -> None:
    """Serve all that is due, but leave the lock free for half of the time while others write.

    One freed slot can move a hundred leases sooner, each into the last one's place, and without
    that rest every request would meanwhile wait for a batch. Missing slots get no such delay.
    """
    revision, took = FOREVER, 0.0
    with context.working_off:
        while not must_stop():
            with context.database.read() as glance:
                if not queue.is_due(glance):
                    return
                have_others_written = glance.head.revision > revision + 1
                revision, may_rest = glance.head.revision, not queue.has_due_shortfalls(glance)
            if have_others_written and may_rest:
                time.sleep(took)
            began_at = time.monotonic()
            serve_batch(context)
            took = time.monotonic() - began_at


def serve_batch(context: Context) -> list[Change] | None:
    """Serve one batch of what is due, and return the changes. None if nothing was due."""
    with context.database.read() as glance:
        if not queue.is_due(glance):
            return None
        read_accounts(glance)
    try:
        with write_transaction(context) as tx:
            queue.serve(tx, backlog=True)
        return tx.changes
    except ServiceUnavailable:
        raise
    except Exception:
        log.warning("a batch of the queue failed, and is taken one by one", exc_info=True)
    return _one_by_one(context)


def _one_by_one(context: Context) -> list[Change]:
    """Serve entries singly, and set aside any that fails, as it would hold up all the others."""
    with context.database.write() as tx:
        if tx.session.scalar(select(FreedWindow.id).limit(1)):
            waiting.wake_all(tx)
    with context.database.read() as glance:
        is_due = QueueEntry.is_due | (QueueEntry.until <= glance.now)
        due = select(QueueEntry.reservation_id).where(is_due).limit(queue.BATCH)
        ids = glance.session.scalars(due.order_by(QueueEntry.rank, QueueEntry.lease_start)).all()
    # No room is enough for such a load, so only a change to its own hosts wakes it again.
    aside = {"is_due": False, "load": {TENANCY: WHOLE + 1}, "until": FOREVER, "search_at": FOREVER}
    changes = []
    for own_id in ids:
        try:
            with write_transaction(context) as tx:
                queue.serve_now(tx, [own_id])
                waiting.try_to_grant(tx, own_id)
                queue.postpone(tx, 0)
            changes += tx.changes
        except ServiceUnavailable:
            raise
        except Exception:
            log.exception("queue entry set aside", extra={"reservation": own_id})
            with context.database.write() as tx:
                tx.execute(update(QueueEntry).filter_by(reservation_id=own_id).values(aside))
    if not ids:
        with context.database.write() as tx:
            tx.set_queue_due_at(tx.now + _AFTER_FAULT_SECONDS)
    return changes


def present_time(context: Context) -> int:
    """Read the ledger's time. Raises ServiceUnavailable if the ledger cannot be read."""
    with context.database.read() as tx:
        return tx.now
