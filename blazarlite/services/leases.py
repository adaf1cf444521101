"""Booking, changing and deleting leases."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from typing import Any
from uuid import uuid4

from blazarlite.config import seconds
from blazarlite.errors import InvalidInput, InvalidStatus, NotEnoughHostsAvailable
from blazarlite.planner.arrays import Slots
from blazarlite.planner.demand import Demand
from blazarlite.planner.placement import Shortage, place
from blazarlite.planner.usage import Usage
from blazarlite.services.caller import Caller
from blazarlite.services.context import Context
from blazarlite.services.healing import flag_shortage, refill
from blazarlite.services.holding import hold, hold_nothing, usage_without, wake
from blazarlite.services.lease_dates import Dates, changed_date_fields, changed_dates, new_dates
from blazarlite.services.lease_queries import find_lease
from blazarlite.services.ledger import changing
from blazarlite.services.preconditions import Idempotency, booked_before, require_match
from blazarlite.services.specs import changed_spec, demand_of, new_spec, same_kind_of_slots
from blazarlite.services.views import View, lease_view
from blazarlite.store.models import EventStatus, Lease, Reservation
from blazarlite.store.spec import Spec
from blazarlite.store.transaction import Writing


def create_lease(
    context: Context, caller: Caller, fields: Mapping[str, Any], idempotency: Idempotency | None
) -> View:
    settings = context.settings.leases
    with changing(context) as tx:
        if earlier := booked_before(tx, caller, idempotency):
            return lease_view(tx, earlier)
        dates = new_dates(fields, tx.now, seconds(settings.before_end_minutes))
        specs = [
            new_spec(each, f"reservations[{index}]", caller.hidden(tx.private_keys), settings)
            for index, each in enumerate(fields["reservations"])
        ]
        plan = _admit(tx, tx.usage, [demand_of(spec, dates.start, dates.end) for spec in specs])
        lease = _new_lease(tx, caller, fields["name"], dates, specs)
        lease.idempotency_key, lease.request_digest = idempotency or (None, None)
        for reservation, slots in zip(lease.reservations, plan, strict=True):
            hold(tx, reservation, slots)
        tx.session.add(lease)
        tx.session.flush()
        return lease_view(tx, lease)


def update_lease(
    context: Context,
    caller: Caller,
    lease_id: str,
    fields: Mapping[str, Any],
    etags: Container[str] | None,
) -> View:
    with changing(context) as tx:
        lease = find_lease(tx, caller, lease_id)
        require_match(tx, lease, etags)
        specs = _changed_specs(lease, fields, caller.hidden(tx.private_keys))
        date_fields = changed_date_fields(lease, fields)
        if date_fields or specs != [each.spec for each in lease.reservations]:
            if lease.is_over(tx.now):
                raise InvalidStatus("The lease has ended; only its name can change.")
            _rebook(tx, lease, changed_dates(lease, date_fields, tx.now), specs)
            refill(tx, context.settings)
        if fields.get("name", lease.name) != lease.name:
            lease.name, lease.updated_at = fields["name"], tx.now
        return lease_view(tx, lease)


def delete_lease(
    context: Context, caller: Caller, lease_id: str, etags: Container[str] | None
) -> None:
    with changing(context) as tx:
        lease = find_lease(tx, caller, lease_id)
        require_match(tx, lease, etags)
        lease.deleted_at = tx.now
        hold_nothing(tx, lease)


def _new_lease(
    tx: Writing, caller: Caller, name: str, dates: Dates, specs: Sequence[Spec]
) -> Lease:
    return Lease(
        uuid=str(uuid4()),
        name=name,
        project_id=caller.project_id,
        user_id=caller.user_id,
        start_at=dates.start,
        end_at=dates.end,
        before_end_lead=dates.before_end_lead,
        generation=0,
        created_at=tx.now,
        reservations=[
            Reservation(uuid=str(uuid4()), position=index, spec=spec, allocations=[], bindings=[])
            for index, spec in enumerate(specs)
        ],
    )


def _changed_specs(lease: Lease, fields: Mapping[str, Any], hidden: frozenset[str]) -> list[Spec]:
    specs = {each.uuid: each.spec for each in lease.reservations}
    seen = set()
    for index, change in enumerate(fields.get("reservations") or ()):
        where, uuid = f"reservations[{index}]", change["id"].lower()
        if uuid not in specs:
            raise InvalidInput(f"{where}.id: the lease has no such reservation")
        if uuid in seen:
            raise InvalidInput(f"{where}.id: is given twice")
        seen.add(uuid)
        specs[uuid] = changed_spec(specs[uuid], change, where, hidden)
    return list(specs.values())


def _rebook(tx: Writing, lease: Lease, dates: Dates, specs: Sequence[Spec]) -> None:
    pairs = list(zip(lease.reservations, specs, strict=True))
    demands = [_changed_demand(tx, each, spec, dates) for each, spec in pairs]
    ends_now = dates.end <= tx.now
    plan = [] if ends_now else _admit(tx, usage_without(tx, *lease.reservations), demands)
    _set_dates(tx, lease, dates)
    if ends_now:
        hold_nothing(tx, lease)
        return
    for (reservation, spec), slots in zip(pairs, plan, strict=True):
        reservation.spec = spec
        hold(tx, reservation, slots)
        flag_shortage(tx, reservation)
    wake(tx, lease)


def _changed_demand(tx: Writing, reservation: Reservation, spec: Spec, dates: Dates) -> Demand:
    lease, old, held = reservation.lease, reservation.spec, reservation.held(tx.now)
    where, is_active = f"reservations[{reservation.position}]", lease.start_at <= tx.now
    is_same_kind = same_kind_of_slots(old, spec)
    if is_active and not is_same_kind:
        raise InvalidStatus(f"{where}: an active lease keeps its size, filters and affinity.")
    if is_active and (spec.minimum < old.minimum or spec.maximum < old.maximum):
        raise InvalidStatus(f"{where}: an active lease cannot lower its amount, min or max.")

    demand = demand_of(spec, max(dates.start, tx.now), dates.end, held=held, anchored=is_active)
    count = sum(held.values())
    is_inside = lease.start_at <= dates.start and dates.end <= lease.end_at
    if is_same_kind and is_inside and spec.minimum <= old.minimum:
        # Asking for no more than before must not fail because slots are owed.
        demand = replace(demand, minimum=min(spec.minimum, count))
    if is_active and spec.maximum == old.maximum:
        demand = replace(demand, maximum=max(demand.minimum, count, 1))
    return demand


def _set_dates(tx: Writing, lease: Lease, dates: Dates) -> None:
    is_extended, warned_at = dates.end > lease.end_at, lease.before_end_at
    lease.start_at, lease.end_at, lease.before_end_lead = dates
    if is_extended or lease.before_end_at > max(warned_at, tx.now):
        lease.before_end_round += 1
        lease.before_end_event = EventStatus.UNDONE
        for reservation in lease.reservations:
            reservation.forget_failures()


def _admit(tx: Writing, usage: Usage, demands: Sequence[Demand]) -> list[Slots]:
    plan = place(tx.fleet, usage, demands)
    if isinstance(plan, Shortage):
        raise NotEnoughHostsAvailable(
            f"Not enough hosts available: reservation {plan.index} asks for {plan.requested}"
            f" and {plan.available} fit."
        )
    return plan
