"""Reading hosts, their allocations, and the aggregates of those that are bound."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import case, select
from sqlalchemy.orm import selectinload

from blazarlite.context import Context
from blazarlite.dates import date_text
from blazarlite.errors import Forbidden, NotFound
from blazarlite.model.caller import Caller
from blazarlite.model.limits import one_line
from blazarlite.store.models import Allocation, Binding, Host, Lease, Reservation
from blazarlite.store.queries import BINDINGS, is_live
from blazarlite.store.transaction import Reading
from blazarlite.turns import WRITES
from blazarlite.views import View
from blazarlite.views.hosts import host_view

PRESENT_HOSTS = select(Host).where(Host.deleted_at.is_(None)).order_by(Host.id)
_OWNER = (Lease.user_id, Lease.project_id, Lease.note)


def require_host_access(context: Context, caller: Caller) -> None:
    if not (caller.is_admin or context.settings.api.members_see_hosts):
        raise Forbidden("Only admins may see the hosts here.")


def fleet_ids(tx: Reading) -> dict[str, int]:
    """Map the name of each host in the fleet to its id."""
    return {host.name: host.id for host in tx.fleet.hosts.values() if not host.deleted}


def find_host(tx: Reading, host_id: str) -> Host:
    host = tx.session.get(Host, int(host_id)) if re.fullmatch("[0-9]{1,18}", host_id) else None
    if host is None or host.deleted_at is not None:
        raise NotFound(f"There is no host {one_line(host_id, longest=64)}.")
    return host


def get_host(context: Context, caller: Caller, host_id: str) -> View:
    require_host_access(context, caller)
    with context.database.read() as tx:
        hidden = caller.hidden(tx.private_keys)
        host = find_host(tx, host_id)
        return host_view(host, context.numbered, hidden, caller.is_admin, caller.project_id)


def list_hosts(context: Context, caller: Caller, query: Mapping[str, Any]) -> list[View]:
    require_host_access(context, caller)
    with context.database.read() as tx:
        hidden = caller.hidden(tx.private_keys)
        page = PRESENT_HOSTS.where(Host.id > (query.get("marker") or 0)).limit(query.get("limit"))
        if tx.fleet.agent_count:
            page = page.options(selectinload(Host.agent))
        hosts, numbered = tx.session.scalars(page), context.numbered
        return [
            host_view(host, numbered, hidden, caller.is_admin, caller.project_id) for host in hosts
        ]


def list_allocations(
    context: Context, caller: Caller, query: Mapping[str, str], host_id: str | None = None
) -> list[View]:
    require_host_access(context, caller)
    with context.database.read() as tx:
        chosen = _live_allocations(tx, caller, query)
        host_ids: Sequence[int]
        if host_id is None:
            host_ids = tx.session.scalars(PRESENT_HOSTS.with_only_columns(Host.id)).all()
        else:
            host_ids = [find_host(tx, host_id).id]
            chosen = chosen.where(Allocation.host_id == host_ids[0])
        shown = _OWNER if context.settings.api.members_see_owners else ()
        chosen = chosen.add_columns(*shown)
        slots: defaultdict[int, Counter[Any]] = defaultdict(Counter)
        for host, count, *owner in tx.session.execute(chosen):
            WRITES.give_way()
            slots[host][tuple(owner)] += count

    def reservations_on(host: int) -> list[View]:
        WRITES.give_way()
        return [
            {
                "id": reservation_id if caller.sees(project_id) else None,
                "lease_id": lease_id if caller.sees(project_id) else None,
                "start_date": date_text(start),
                "end_date": date_text(end),
                "slots": count,
                **{column.key: value for column, value in zip(shown, owner, strict=True)},
            }
            for (reservation_id, lease_id, project_id, start, end, *owner), count in slots[
                host
            ].items()
        ]

    return [{"resource_id": str(host), "reservations": reservations_on(host)} for host in host_ids]


def _live_allocations(tx: Reading, caller: Caller, query: Mapping[str, str]) -> Any:
    # A slot that was added along the way shows with the others, and one still to come apart.
    start = case((Allocation.start_at > tx.now, Allocation.start_at), else_=Lease.start_at)
    chosen = (
        select(Allocation.host_id, Allocation.slots, Reservation.uuid)
        .add_columns(Lease.uuid, Lease.project_id, start, Allocation.end_at)
        .join(Reservation, Reservation.id == Allocation.reservation_id)
        .join(Lease)
        .where(is_live(tx.now))
        .order_by(Lease.start_at, Reservation.id)
    )
    for name, column in (("lease_id", Lease.uuid), ("reservation_id", Reservation.uuid)):
        if query.get(name):
            chosen = chosen.where(column == query[name].lower())
            if not caller.is_admin:
                # Knowing another project's id must not reveal where it runs.
                chosen = chosen.where(Lease.project_id == caller.project_id)
    return chosen


def list_aggregates(context: Context) -> list[View]:
    with context.database.read() as tx:
        names = defaultdict(list)
        ordered = BINDINGS.order_by(Binding.reservation_id, Binding.host_id)
        for binding in tx.session.scalars(ordered):
            names[binding.reservation].append(tx.fleet.hosts[binding.host_id].name)
        return [
            {
                "id": reservation.aggregate_id,
                "name": reservation.uuid,
                "hosts": hosts,
                "metadata": {
                    "reservation": reservation.uuid,
                    "lease_id": reservation.lease.uuid,
                    "filter_tenant_id": reservation.lease.project_id,
                },
            }
            for reservation, hosts in names.items()
        ]
