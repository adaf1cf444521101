"""Queueing notifications, in the transaction of the change that they tell of."""

import json
from collections.abc import Sequence
from uuid import uuid4

from sqlalchemy import insert, select
from sqlalchemy.orm import selectinload

from blazarlite.config import Settings
from blazarlite.dates import date_text
from blazarlite.receivers import EmailSettings
from blazarlite.services.happenings import Happening, Note
from blazarlite.services.host_fields import host_view
from blazarlite.services.views import lease_view
from blazarlite.store.models import Host, Lease, Notification
from blazarlite.store.queries import among
from blazarlite.store.transaction import Writing

_INSERT = insert(Notification)
_TOLD_AS_UPDATES = (
    Happening.REARRANGED,
    Happening.DRAINED,
    Happening.MOVE_OPENED,
    Happening.MOVE_CONFIRMED,
    Happening.MOVE_REVERTED,
)


def enqueue(tx: Writing, settings: Settings, notes: Sequence[Note | Host]) -> None:
    """One message of a type for each lease or host, which it shows as it will be committed."""
    if not settings.receivers:
        return
    _load_reservations(tx, {each.lease.id for each in notes if isinstance(each, Note)})
    is_for_owner: dict[tuple[Lease | Host, str], bool] = {}
    for each in notes:
        if isinstance(each, Host):
            is_for_owner[each, "host.failed" if each.failures else "host.recovered"] = False
        else:
            # Which hosts a booking will get is nothing to write to its owner about.
            key, is_news = (each.lease, _lease_type(each)), each.happening != Happening.REARRANGED
            is_for_owner[key] = is_news or is_for_owner.get(key, False)
    rows = []
    for (subject, kind), is_mailed in is_for_owner.items():
        message = {"uuid": str(uuid4()), "created_at": tx.now, "body": _body(tx, subject, kind)}
        rows += [
            message | {"receiver_id": receiver.id}
            for receiver in settings.receivers
            if is_mailed or not isinstance(receiver, EmailSettings)
        ]
    if rows:
        tx.session.connection().execute(_INSERT, rows)


def _load_reservations(tx: Writing, lease_ids: set[int]) -> None:
    """Together, as healing reaches its leases without them."""
    if len(lease_ids) > 1:
        chosen = select(Lease).where(among(Lease.id, lease_ids))
        tx.session.scalars(chosen.options(selectinload(Lease.reservations))).all()


def _lease_type(note: Note) -> str:
    if note.happening in (Happening.HEALED, Happening.DEGRADED):
        # A lease is not healed while any of its reservations is short.
        is_short = any(each.missing_resources for each in note.lease.reservations)
        return "lease.degraded" if is_short else "lease.healed"
    return "lease.updated" if note.happening in _TOLD_AS_UPDATES else f"lease.{note.happening}"


def _body(tx: Writing, subject: Lease | Host, kind: str) -> str:
    if isinstance(subject, Host):
        data = {"host": host_view(subject)}
    else:
        data = {"lease": lease_view(tx, subject)}
    return json.dumps({"type": kind, "timestamp": date_text(tx.now), "data": data})
