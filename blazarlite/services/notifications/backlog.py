"""How delivery stands for each receiver, and forgetting those that have left the settings."""

import logging
from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import delete, func, select

from blazarlite.dates import date_text
from blazarlite.services import View
from blazarlite.services.context import Context
from blazarlite.store.models import Notification, ReceiverState
from blazarlite.store.transaction import Reading

log = logging.getLogger(__name__)

KEEP_REMOVED_SECONDS = 24 * 3600
"""Time to undo a slip in the settings, or to bring every process's settings into line."""


class Backlog(NamedTuple):
    waiting: int
    oldest_at: int


def backlogs(tx: Reading) -> dict[str, Backlog]:
    """By receiver id, for those that have one. It counts in the index and reads no message."""
    queues = (
        select(Notification.receiver_id, func.count().label("waiting"))
        .add_columns(func.min(Notification.id).label("first"))
        .group_by(Notification.receiver_id)
        .subquery()
    )
    rows = tx.session.execute(
        select(queues.c.receiver_id, queues.c.waiting, Notification.created_at).join(
            Notification, Notification.id == queues.c.first
        )
    )
    return {receiver_id: Backlog(waiting, oldest_at) for receiver_id, waiting, oldest_at in rows}


def list_receivers(context: Context) -> list[View]:
    """In the order of the settings, and then the removed ones that still have a backlog."""
    targets = {each.id: each.target for each in context.settings.receivers}
    with context.database.read() as tx:
        queues, states = backlogs(tx), _states(tx)
        views = []
        for receiver_id in dict.fromkeys([*targets, *queues]):
            backlog = queues.get(receiver_id, Backlog(0, 0))
            state = states.get(receiver_id) or ReceiverState(failures=0)
            views.append(
                {
                    "id": receiver_id,
                    "target": targets.get(receiver_id, state.target),
                    "configured": receiver_id in targets,
                    "waiting": backlog.waiting,
                    "oldest_at": _date(backlog.oldest_at),
                    "delivered_at": _date(state.delivered_at),
                    "failures": state.failures,
                    "retry_at": _date(state.retry_at) if state.failures else None,
                    "last_error": state.error,
                    "last_error_at": _date(state.error_at),
                }
            )
    return views


def forget_removed(context: Context) -> None:
    """Drop what waits for a receiver that is not in these settings, and that nobody tries."""
    with context.database.read() as glance:
        if not _abandoned(context, glance):
            return
    with context.database.write() as tx:
        gone, execute = _abandoned(context, tx), tx.session.connection().execute
        dropped = execute(delete(Notification).where(Notification.receiver_id.in_(gone))).rowcount
        execute(delete(ReceiverState).where(ReceiverState.id.in_(gone)))
    log.info("removed receivers forgotten", extra={"receivers": gone, "dropped": dropped})


def _abandoned(context: Context, tx: Reading) -> list[str]:
    last_sign = {key: backlog.oldest_at for key, backlog in backlogs(tx).items()}
    for key, state in _states(tx).items():
        last_sign[key] = max(state.tried_at, last_sign.get(key, 0))
    removed = last_sign.keys() - {each.id for each in context.settings.receivers}
    return sorted(key for key in removed if last_sign[key] + KEEP_REMOVED_SECONDS <= tx.now)


def _states(tx: Reading) -> Mapping[str, ReceiverState]:
    return {state.id: state for state in tx.session.scalars(select(ReceiverState))}


def _date(at: int | None) -> str | None:
    return date_text(at) if at else None
