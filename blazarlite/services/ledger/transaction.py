"""The write transaction in which capacity is given and taken."""

from collections.abc import Iterator
from contextlib import contextmanager

from blazarlite.planner.usage import FOREVER
from blazarlite.services.caller import Caller
from blazarlite.services.context import Context
from blazarlite.services.ledger.healing import refill
from blazarlite.services.ledger.journal import write_out
from blazarlite.store.transaction import Writing


@contextmanager
def changing(
    context: Context, dry_run: bool = False, by: Caller | None = None
) -> Iterator[Writing]:
    """What is owed is refilled first and last, so that no new request gets ahead of it."""
    with context.database.write() as tx:
        if tx.refill_at is not None and tx.refill_at <= tx.now:
            tx.freed.append((tx.now, FOREVER))
            refill(tx, context.settings)
            write_out(tx, context.settings, by=None)
        yield tx
        if dry_run:
            tx.session.rollback()
        else:
            refill(tx, context.settings)
            write_out(tx, context.settings, by)
            for lease in tx.woken if context.cloud else ():
                # A cloud has work to do before the start. Like retries, it crowds out no start.
                lease.retrying = lease.next_run_at != tx.now and lease.start_at > tx.now
                lease.next_run_at = tx.now


def refill_if_due(context: Context) -> None:
    with context.database.read() as tx:
        is_due = tx.head.refill_at is not None and tx.head.refill_at <= tx.now
    if is_due:
        with changing(context):
            pass


def present_time(context: Context) -> int:
    """Raises ServiceUnavailable unless the ledger can be read."""
    with context.database.read() as tx:
        return tx.now
