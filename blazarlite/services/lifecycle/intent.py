"""Writing down what is to be bound and released, before the driver hears of it."""

from blazarlite.services.lifecycle.occupancy import Occupancy
from blazarlite.services.lifecycle.stages import follow_stages
from blazarlite.store.models import Binding, BindingState, Lease, Reservation
from blazarlite.store.transaction import Writing


def record_intent(tx: Writing, occupancy: Occupancy, lease: Lease, in_cloud: bool) -> list[str]:
    """Returns the hosts on which a bind must wait."""
    awaited = []
    for reservation in lease.reservations:
        if reservation.staged:
            follow_stages(tx, reservation)
        wanted = {} if lease.is_over(tx.now) else reservation.held(tx.now, kind=None)
        bindings = {each.host_id: each for each in reservation.bindings}
        for host_id, binding in bindings.items():
            is_releasing = binding.state == BindingState.RELEASING
            if host_id not in wanted and not is_releasing:
                binding.state = BindingState.RELEASING
                binding.forget_failures()
            elif host_id in wanted and is_releasing and in_cloud and not _has_failed(tx, host_id):
                # It has got the host back, and a release would only delete what still runs there.
                binding.state = BindingState.BINDING
                binding.forget_failures()
        for host_id, slots in wanted.items():
            if not _intend(occupancy, reservation, host_id, slots, bindings.get(host_id)):
                awaited.append(tx.fleet.hosts[host_id].name)
        if not in_cloud and len(reservation.bindings) > len(bindings):
            reservation.aggregate_id = reservation.id
    return awaited


def _has_failed(tx: Writing, host_id: int) -> bool:
    return bool(tx.fleet.hosts[host_id].failed_by)


def _intend(
    occupancy: Occupancy,
    reservation: Reservation,
    host_id: int,
    slots: int,
    binding: Binding | None,
) -> bool:
    """False if it must wait."""
    if binding and binding.state == BindingState.RELEASING:
        return False
    more = slots - (binding.slots if binding else 0)
    if more > 0 and not occupancy.has_room(reservation, host_id, more):
        return False
    if binding is None:
        binding = Binding(host_id=host_id, slots=0, devices={}, confirmed=False)
        binding.forget_failures()
        reservation.bindings.append(binding)
    devices = occupancy.number(binding, slots)
    if (slots, devices) != (binding.slots, binding.devices):
        # Slots that it gives up stay counted until the driver has taken them back.
        occupancy.assign(binding, max(slots, binding.slots), devices)
        binding.state = BindingState.BINDING
    return True
