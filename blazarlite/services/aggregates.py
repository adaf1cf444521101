"""What is bound on each host, and whether one more bind fits beside it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import islice

from sqlalchemy import select
from sqlalchemy.orm import joinedload, lazyload

from blazarlite.config import DriverSettings, seconds
from blazarlite.planner.resources import footprint
from blazarlite.services.context import Context
from blazarlite.services.limits import MAX_NUMBERED
from blazarlite.services.views import View
from blazarlite.store.models import Binding, BindingState, Reservation
from blazarlite.store.queries import among
from blazarlite.store.transaction import Reading

Devices = dict[str, list[int]]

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
                "id": reservation.id,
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


class Occupancy:
    """The bindings on some hosts, kept current while a batch of leases adds to them."""

    def __init__(self, tx: Reading, settings: DriverSettings, host_ids: Collection[int]) -> None:
        self._tx = tx
        self._settings = settings
        self._bindings: defaultdict[int, list[Binding]] = defaultdict(list)
        for binding in bindings_on(tx, host_ids):
            self.add(binding)

    def add(self, binding: Binding) -> None:
        self._bindings[binding.host_id].append(binding)

    def others(self, reservation: Reservation, host_id: int) -> list[Binding]:
        return [each for each in self._bindings[host_id] if each.reservation is not reservation]

    def has_room(self, reservation: Reservation, host_id: int, slots: int) -> bool:
        needed = footprint(reservation.spec.size, reservation.spec.whole)
        used = Counter({name: size * slots for name, size in needed.items()})
        for other in self.others(reservation, host_id):
            if self._is_stuck(other):
                return False
            spec = other.reservation.spec
            for name, size in footprint(spec.size, spec.whole).items():
                used[name] += size * other.slots
        return all(used[name] <= self._tx.fleet.capacity(name)[host_id] for name in needed)

    def number(self, reservation: Reservation, host_id: int, slots: int, have: Devices) -> Devices:
        """The devices that it has, and the lowest free ones for its new slots."""
        spec, devices = reservation.spec, {}
        for name in map(str.lower, self._settings.numbered):
            units = self._tx.fleet.hosts[host_id].size.get(name, 0)
            if not 0 < units <= MAX_NUMBERED:
                continue
            if spec.whole:
                devices[name] = list(range(units))
            elif name in spec.size:
                own = have.get(name, [])
                others = self.others(reservation, host_id)
                taken = {*own, *(unit for each in others for unit in each.devices.get(name, ()))}
                free = (unit for unit in range(units) if unit not in taken)
                devices[name] = [*own, *islice(free, max(0, slots * spec.size[name] - len(own)))]
        return devices

    def _is_stuck(self, binding: Binding) -> bool:
        patience = seconds(self._settings.give_up_minutes)
        is_releasing = binding.state == BindingState.RELEASING
        return is_releasing and binding.has_failed_for(patience, self._tx.now)
