"""The order in which leases get freed room, once no slot is missing."""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
from sqlalchemy import select

from blazarlite.planner.arrays import Ints
from blazarlite.planner.quotas.shares import standing
from blazarlite.store.models import Lease, QueueEntry, Reservation
from blazarlite.store.models.leases import WAITS_HERE
from blazarlite.store.transaction import Reading, Writing

PLACE = (Lease.id, Lease.project_id, Lease.queued_revision, Lease.end_at)
"""What the order needs to know of a lease, beside the `start_at` from which it wants room."""

_QUEUED = select(Lease.project_id).join(Reservation).join(QueueEntry).distinct()
_WAITING = select(*PLACE, Lease.start_at).where(WAITS_HERE)


def standings(
    tx: Reading, project_ids: Iterable[str], starts: Ints, ends: Ints
) -> dict[str, float]:
    """Measure how far projects are below (under 1) or over their shares, in windows that are apart.

    While no share is set, all stand alike.
    """
    if (weights := tx.weights) is None:
        return dict.fromkeys(project_ids, 0.0)
    return {
        name: standing(
            tx.booked(name).tally(None).booked, float(weights.part(name)), tx.fleet, starts, ends
        )
        for name in project_ids
    }


class Order:
    """The order among some leases: the project furthest below its share first, then the oldest.

    Projects are measured over all the time that any of these leases wants.
    """

    def __init__(self, tx: Reading, leases: Sequence[Any]) -> None:
        self._tx, self._standings = tx, dict[str, float]()
        self._projects = {lease.project_id for lease in leases} if tx.has_shares else set()
        self.goes_by_standing = len(self._projects) > 1
        self._windows = _wanted_time(leases if self.goes_by_standing else (), tx.now)
        self._writes_seen = 0

    def of(self, leases: Iterable[Any]) -> list[Any]:
        """Sort those leases, or some of them, by what their projects have by now."""
        oldest_first = sorted(leases, key=attrgetter("queued_revision", "id"))
        if not self.goes_by_standing:
            return oldest_first
        written = self._tx.allocated if isinstance(self._tx, Writing) else []
        changed = {rows.project_id for rows in written[self._writes_seen :]}
        outdated = self._projects & changed if self._standings else self._projects
        self._standings |= standings(self._tx, outdated, *self._windows)
        self._writes_seen = len(written)
        return sorted(oldest_first, key=lambda lease: self._standings[lease.project_id])


def in_order(tx: Reading, leases: Sequence[Any]) -> list[Any]:
    return Order(tx, leases).of(leases)


def read_accounts(tx: Reading) -> None:
    """Have the process load the accounts that order the queue, so that no write waits for that."""
    for project_id in tx.session.connection().scalars(_QUEUED).all() if tx.has_shares else ():
        tx.booked(project_id)


def _wanted_time(leases: Sequence[Any], now: int) -> tuple[Ints, Ints]:
    """Merge the leases' windows into some that do not overlap."""
    starts = np.array([lease.start_at for lease in leases], dtype=np.int64).clip(now)
    ends = np.array([lease.end_at for lease in leases], dtype=np.int64).clip(now)
    starts, ends = np.sort(starts), np.sort(ends)
    is_gap = starts[1:] > ends[:-1]
    return np.append(starts[:1], starts[1:][is_gap]), np.append(ends[:-1][is_gap], ends[-1:])


def queue_position(tx: Reading, lease: Lease) -> int:
    """Count a waiting lease's place among all that wait, from 1."""
    if lease.id not in tx.queue_positions:
        rows = tx.session.connection().execute(_WAITING)
        others = [row for row in rows if row.start_at > tx.now and row.id != lease.id]
        # A rehearsal's own lease is not stored as it is.
        ordered = in_order(tx, [*others, lease])
        tx.queue_positions = {row.id: position for position, row in enumerate(ordered, 1)}
    return tx.queue_positions[lease.id]
