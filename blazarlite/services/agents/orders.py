"""What should be true on a host now, as its agent is told at every call.

It is read afresh each time, with a few plain queries, so that nothing can forget to announce it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, bindparam, func, select

from blazarlite.model.agents import GPU, Order
from blazarlite.model.devices import Faults, Held, lost_devices, open_devices, usable_devices
from blazarlite.model.profile import account_name
from blazarlite.store.access import users_with_access
from blazarlite.store.models import Allocation, Binding, Host, Lease, ReleaseHold, Reservation
from blazarlite.store.transaction import Reading
from blazarlite.views import View, digest

_HOUR = 3600
_LIMITED = ("vcpus", "memory_mb")
_RECENT_SECONDS = 5
"""For so long after a start or an end, the lifecycle may still be getting to it."""

_HOST, _SINCE = bindparam("host", type_=BigInteger), bindparam("since", type_=BigInteger)
_UNFINISHED = (Allocation.host_id == _HOST, Allocation.held_until > _SINCE, Allocation.slots > 0)
_STATE = select(
    Host.devices,
    select(ReleaseHold).exists().label("is_held"),
    select(ReleaseHold).where(ReleaseHold.ends_until.is_(None)).exists().label("is_all_held"),
    *(
        select(func.min(edge)).where(*_UNFINISHED, edge > _SINCE).scalar_subquery()
        for edge in (Allocation.start_at, Allocation.end_at)
    ),
).where(Host.id == _HOST)
_BOUND = (
    select(Binding.reservation_id, Binding.slots, Binding.devices, Binding.confirmed)
    .add_columns(Binding.taken, Binding.given_back)
    .add_columns(Binding.agent_order, Binding.agent_asked_at, Binding.agent_error)
    .add_columns(Binding.told_end_at, Reservation.uuid.label("reservation"), Reservation.spec)
    .add_columns(Lease.id, Lease.uuid, Lease.name, Lease.project_id, Lease.user_id, Lease.users)
    .add_columns(Lease.start_at, Lease.end_at, Lease.before_end_lead, Lease.deleted_at)
    .add_columns(Lease.release_held, Lease.cloud_end_at, Lease.idle_ends_at)
    .join_from(Binding, Reservation)
    .join(Lease)
    .where(Binding.host_id == _HOST)
    .order_by(Binding.reservation_id)
)


class Grant(NamedTuple):
    """One reservation's order, with what the ledger knows of how it has gone."""

    reservation_id: int
    order: View
    is_awaited: bool
    is_open: bool
    """An agent was told to give access, and no answer is outstanding."""
    start_at: int
    error: str | None
    known_end_at: int
    """The latest end that the agent can have heard from this ledger, or has told it of."""


@dataclass(frozen=True)
class Orders:
    grants: Mapping[str, Grant]
    """By the reservation's uuid."""
    gpu_numbers: Mapping[str, int]
    is_held: bool
    next_change_at: int | None
    """The next start or end there. It has passed if a change is under way."""


def read_orders(tx: Reading, host_id: int) -> Orders:
    connection, values = tx.session.connection(), {"host": host_id}
    since = {"since": tx.now - _RECENT_SECONDS}
    devices, is_held, is_all_held, *edges = connection.execute(_STATE, values | since).one()
    uuids = {device["number"]: device["uuid"] for device in devices.get(GPU, ())}
    rows = connection.execute(_BOUND, values).all()
    users = users_with_access(tx.session, rows, tx.now) if rows else {}
    # A stop that is held back is left out, and the agent then changes nothing.
    told = [
        row
        for row in rows
        if row.confirmed
        and not (row.agent_order == Order.STOP and (is_all_held or _is_held(row, tx.now)))
    ]
    faults = tx.fleet.hosts[host_id].failed_devices if told else {}
    grants = {
        row.reservation: _grant(row, uuids, faults, users[row.id], tx.now, is_all_held)
        for row in told
    }
    is_binding = any(not row.confirmed for row in rows)
    next_change_at = tx.now if is_binding else min(filter(None, edges), default=None)
    numbers = {uuid: number for number, uuid in uuids.items()}
    return Orders(grants, numbers, is_held, next_change_at)


def open_orders(tx: Reading, host_id: int) -> list[View]:
    """List the orders that an earlier agent was given, for one that takes its place."""
    grants = read_orders(tx, host_id).grants.values()
    return [
        grant.order | {"command": None, "starts_at": grant.start_at}
        for grant in grants
        if grant.is_open
    ]


def _is_held(row: Any, now: int) -> bool:
    has_later_end = row.deleted_at is None and row.end_at <= now < (row.cloud_end_at or 0)
    return bool(row.release_held or has_later_end)


def _share(row: Any, uuids: Mapping[int, str], faults: Faults, is_held: bool) -> View:
    """What the reservation has of the host. While a shrink is held back, all that it had."""
    size = {name: row.slots * row.spec.size.get(name, 0) for name in _LIMITED}
    leaving: Held = {}
    if not row.taken:
        devices = usable_devices(row.devices, faults, row.slots, row.spec)
    elif is_held:
        size = {name: row.taken.get(name, 0) for name in size}
        devices = open_devices(row.devices, faults, row.given_back)
    else:
        size = {name: min(amount, row.taken.get(name, 0)) for name, amount in size.items()}
        devices, leaving = open_devices(row.devices, faults), row.given_back or {}
    return size | {
        key: [uuids[number] for number in numbers.get(GPU, ()) if number in uuids]
        for key, numbers in (("gpus", devices), ("given_back", leaving))
    }


def _grant(
    row: Any,
    uuids: Mapping[int, str],
    faults: Faults,
    users: Sequence[View],
    now: int,
    is_all_held: bool,
) -> Grant:
    is_stop, is_held = row.agent_order == Order.STOP, is_all_held or _is_held(row, now)
    terms = {
        "stop": is_stop,
        "whole": row.spec.whole,
        **_share(row, uuids, faults, is_held),
        "users": list(map(_holder, users)),
        "owner": row.user_id,
    }
    told_end_at, later_end_at = row.told_end_at or row.end_at, row.cloud_end_at or 0
    ends_at = max(min(row.end_at, told_end_at), later_end_at)
    # In whole hours, so that the agent need not rewrite its keys at every call.
    while_held = (now // _HOUR + 2) * _HOUR if row.release_held and not row.deleted_at else 0
    # Its own work on these must not be reported as a stranger's, or they could never recover.
    lost = lost_devices(row.devices, faults, row.slots, row.spec).get(GPU, ())
    order = {
        "id": row.reservation,
        "lease_id": row.uuid,
        "lease_name": row.name,
        "version": Order.STOP if is_stop else digest(terms),
        **terms,
        "failed_gpus": [uuids[number] for number in lost if number in uuids],
        "ends_at": ends_at,
        "logins_until": max(ends_at, while_held),
        "warn_at": max(row.start_at, ends_at - row.before_end_lead),
        "idle_ends_at": None if is_stop else row.idle_ends_at,
    }
    is_awaited, known_end_at = row.agent_asked_at is not None, max(told_end_at, later_end_at)
    # The agent has been told of no shrink, so its answer must hand nothing on.
    is_awaited &= not (is_held and row.agent_order == Order.TAKE_BACK)
    is_open = row.agent_order in (Order.GRANT, Order.TAKE_BACK) and row.agent_asked_at is None
    return Grant(
        row.reservation_id, order, is_awaited, is_open, row.start_at, row.agent_error, known_end_at
    )


def _holder(user: View) -> View:
    return {
        "id": user["id"],
        "account": account_name(user["id"], user["unix_name"]),
        "is_named": user["unix_name"] is not None,
        "ssh_keys": user["ssh_keys"],
    }
