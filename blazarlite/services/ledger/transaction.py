"""The write transaction in which capacity is given and taken."""

from collections.abc import Iterator
from contextlib import contextmanager

from blazarlite.planner.usage import FOREVER
from blazarlite.services.caller import Caller
from blazarlite.services.context import Context
from blazarlite.services.ledger.journal import write_out
from blazarlite.services.ledger.refilling import refill
from blazarlite.store.transaction import Writing


@contextmanager
def changing(
    context: Context, dry_run: bool = False, by: Caller | None = None
) -> Iterator[Writing]:
    """What is owed is refilled first and last, so that no new request gets ahead of it."""
    with context.database.write() as tx:
        tx.in_cloud = bool(context.cloud)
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
