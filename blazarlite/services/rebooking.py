"""Giving a lease new dates or specs."""

from collections.abc import Sequence
from dataclasses import replace

from blazarlite.errors import InvalidStatus
from blazarlite.planner.demand import Demand
from blazarlite.services.admission import Admit, Request
from blazarlite.services.demands import demand_of, with_tagged_hosts
from blazarlite.services.healing import flag_shortage
from blazarlite.services.holding import hold, hold_nothing, wake
from blazarlite.services.lease_dates import Dates
from blazarlite.services.specs import same_kind_of_slots
from blazarlite.store.models import EventStatus, Lease, Reservation
from blazarlite.store.spec import Spec
from blazarlite.store.transaction import Writing


def rebook(tx: Writing, admit: Admit, lease: Lease, dates: Dates, specs: Sequence[Spec]) -> None:
    pairs = list(zip(lease.reservations, specs, strict=True))
    demands = [_changed_demand(tx, each, spec, dates) for each, spec in pairs]
    if dates.end <= tx.now:
        _set_dates(tx, lease, dates)
        hold_nothing(tx, lease)
        return
    extends_from = lease.end_at if dates.end > lease.end_at else None
    placed = admit(Request(demands, own=lease.reservations, extends_from=extends_from))
    _set_dates(tx, lease, dates)
    for (reservation, spec), slots in zip(pairs, placed, strict=True):
        if spec != reservation.spec:
            # Looser rules may let it be moved out of someone's way.
            tx.freed.append((dates.start, dates.end))
        reservation.spec = spec
        hold(tx, reservation, slots)
        flag_shortage(tx, reservation)
    wake(tx, lease)


def _changed_demand(tx: Writing, reservation: Reservation, spec: Spec, dates: Dates) -> Demand:
    lease, old, held = reservation.lease, reservation.spec, reservation.held(tx.now)
    where, is_active = f"reservations[{reservation.position}]", lease.start_at <= tx.now
    is_same_kind = same_kind_of_slots(old, spec)
    if is_active and not is_same_kind:
        raise InvalidStatus(
            f"{where}: an active lease keeps its size, filters, placement rules and role."
        )
    is_lowered = spec.minimum < old.minimum or spec.maximum < old.maximum
    if is_active and (is_lowered or spec.standby < old.standby):
        raise InvalidStatus(
            f"{where}: an active lease cannot lower its amount, min, max or standby."
        )

    demand = demand_of(spec, max(dates.start, tx.now), dates.end)
    minimum, maximum, count = demand.minimum, demand.maximum, sum(held.values())
    is_inside = lease.start_at <= dates.start and dates.end <= lease.end_at
    if is_same_kind and is_inside and minimum <= old.minimum + old.standby:
        # Asking for no more than before must not fail because slots are owed.
        minimum = min(minimum, max(count, spec.minimum if spec.minimum > old.minimum else 0))
    if is_active and spec.maximum == old.maximum:
        maximum = max(minimum, count + spec.standby - old.standby)
    demand = replace(demand, minimum=minimum, maximum=maximum, held=held, anchored=is_active)
    return with_tagged_hosts(tx, demand, lease.project_id, [each.id for each in lease.reservations])


def _set_dates(tx: Writing, lease: Lease, dates: Dates) -> None:
    is_extended, warned_at = dates.end > lease.end_at, lease.before_end_at
    lease.start_at, lease.end_at, lease.before_end_lead = dates
    if is_extended or lease.before_end_at > max(warned_at, tx.now):
        lease.before_end_round += 1
        lease.before_end_event = EventStatus.UNDONE
        for reservation in lease.reservations:
            reservation.forget_failures()
