"""Finding and listing leases."""

from collections.abc import Iterator, Mapping
from typing import Any

from sqlalchemy import bindparam, select

from blazarlite.errors import Forbidden, InvalidInput, NotFound
from blazarlite.services import View
from blazarlite.services.caller import Caller
from blazarlite.services.context import Context
from blazarlite.services.leases.views import lease_view
from blazarlite.services.limits import one_line, text_problem
from blazarlite.store.models import Allocation, Lease, Reservation
from blazarlite.store.queries import is_live, read_only_leases
from blazarlite.store.transaction import Reading

_BY_UUID = select(Lease).where(Lease.uuid == bindparam("uuid"), Lease.deleted_at.is_(None))


def find_lease(tx: Reading, caller: Caller, lease_id: str) -> Lease:
    is_text = text_problem(lease_id) is None
    lease = tx.session.scalar(_BY_UUID, {"uuid": lease_id.lower()}) if is_text else None
    if lease is None:
        raise NotFound(f"There is no lease {one_line(lease_id, longest=64)}.")
    if not caller.sees(lease.project_id):
        raise Forbidden("The lease belongs to another project.")
    return lease


def find_lease_to_change(context: Context, tx: Reading, caller: Caller, lease_id: str) -> Lease:
    lease = find_lease(tx, caller, lease_id)
    require_owner(context, caller, lease.user_id, "lease's")
    return lease


def require_owner(context: Context, caller: Caller, creator: str, whose: str) -> None:
    if context.settings.leases.owner_only and not (caller.is_admin or caller.user_id == creator):
        raise Forbidden(f"Only the {whose} creator or an admin may change it.")


def get_lease(context: Context, caller: Caller, lease_id: str) -> View:
    with context.database.read() as tx:
        return lease_view(tx, find_lease(tx, caller, lease_id))


def list_leases(context: Context, caller: Caller, query: Mapping[str, Any]) -> list[View]:
    with context.database.read() as tx:
        return [lease_view(tx, lease) for lease in listed_leases(tx, caller, query)]


def listed_leases(tx: Reading, caller: Caller, query: Mapping[str, Any]) -> Iterator[Lease]:
    """Oldest first unless asked otherwise, in a fixed number of queries."""
    newest_first = query.get("newest_first")
    order = Lease.id.desc() if newest_first else Lease.id.asc()
    chosen = select(Lease.id).where(Lease.deleted_at.is_(None)).order_by(order)
    if not caller.is_admin:
        chosen = chosen.where(Lease.project_id == caller.project_id)
    for name in query.keys() & {"status", "name", "project_id", "user_id"}:
        chosen = chosen.where(getattr(Lease, name) == query[name])
    if "name_contains" in query:
        chosen = chosen.where(Lease.name.icontains(query["name_contains"], autoescape=True))
    if "series_id" in query:
        chosen = chosen.where(Lease.series_id == query["series_id"].lower())
    if query.get("host_id"):
        holding = select(Reservation.lease_id).join(Allocation).where(is_live(tx.now))
        chosen = chosen.where(Lease.id.in_(holding.where(Allocation.host_id == query["host_id"])))
    if "ends_after" in query:
        chosen = chosen.where(Lease.end_at > query["ends_after"].resolve(tx.now))
    if "marker" in query:
        marked = _position(tx, caller, query["marker"])
        chosen = chosen.where(Lease.id < marked if newest_first else Lease.id > marked)
    leases = read_only_leases(tx.session.connection(), chosen.limit(query.get("limit")))
    return reversed(list(leases)) if newest_first else leases


def _position(tx: Reading, caller: Caller, marker: str) -> int:
    """A lease that was deleted after its page was read still marks the place."""
    marked = select(Lease.id, Lease.project_id).where(Lease.uuid == marker.lower())
    found = tx.session.execute(marked).first()
    if found is None or not caller.sees(found.project_id):
        raise InvalidInput("marker: must be the id of a lease in the list")
    return int(found.id)
