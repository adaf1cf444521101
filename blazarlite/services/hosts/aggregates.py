"""What is bound now."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from sqlalchemy import select
from sqlalchemy.orm import joinedload, lazyload

from blazarlite.services import View
from blazarlite.services.context import Context
from blazarlite.store.models import Binding, Reservation
from blazarlite.store.queries import among
from blazarlite.store.transaction import Reading

_WITH_OWNERS = select(Binding).options(
    joinedload(Binding.reservation, innerjoin=True).options(
        joinedload(Reservation.lease, innerjoin=True).lazyload("*"), lazyload("*")
    )
)


def bindings_on(tx: Reading, host_ids: Collection[int]) -> Sequence[Binding]:
    return tx.session.scalars(_WITH_OWNERS.where(among(Binding.host_id, host_ids))).all()


def list_aggregates(context: Context) -> list[View]:
    with context.database.read() as tx:
        names = defaultdict(list)
        ordered = _WITH_OWNERS.order_by(Binding.reservation_id, Binding.host_id)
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
