"""Replacing slots that were lost with a host, and refilling what is owed."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import contains_eager

from blazarlite.config import Settings
from blazarlite.planner.arrays import Slots
from blazarlite.planner.diff import Diff, diff
from blazarlite.planner.placement import top_up
from blazarlite.planner.usage import FOREVER
from blazarlite.services.hosts.aggregates import bindings_on
from blazarlite.services.ledger.closures import close_hosts
from blazarlite.services.ledger.gaps import counts, fill_gaps, move_under_way, slots_ahead
from blazarlite.services.ledger.holding import give_up, hold, usage_without, wake, working_slots
from blazarlite.services.ledger.journal import Happening, note_host, note_slots
from blazarlite.services.ledger.move_closing import close_if_lost
from blazarlite.services.planning.demands import present_demand, with_tagged_hosts
from blazarlite.store.models import Allocation, BindingState, FailedBy, Host, Lease, Reservation
from blazarlite.store.queries import among, is_live
from blazarlite.store.transaction import Writing


@dataclass(frozen=True)
class Healed:
    moved: Sequence[Reservation] = ()
    missing: Sequence[Reservation] = ()


def fail_hosts(
    tx: Writing, settings: Settings, reasons: Mapping[int, str], cause: FailedBy
) -> Healed:
    """Mark hosts, given by id, as failed, and heal what they carry."""
    hosts = tx.session.scalars(select(Host).where(among(Host.id, reasons))).all()
    changed = [host for host in hosts if host.failures.get(cause) != reasons[host.id]]
    for host in changed:
        if not host.failures:
            note_host(tx, host)
        host.failures = {**host.failures, cause: reasons[host.id]}
    if not changed:
        # A repeat reports what is still missing, in case the first reply was lost.
        were_there = select(Allocation.reservation_id).where(among(Allocation.host_id, reasons))
        short = Reservation.owed.is_(True) & Reservation.missing_resources
        return Healed(
            missing=unfinished(tx, short & Reservation.id.in_(were_there)) if hosts else ()
        )
    tx.hosts_changed(changed)
    affected = holders_of(tx, reasons)
    _wake_bound_leases(tx, reasons)
    return mend(tx, settings, affected)


def clear_failures(tx: Writing, hosts: Iterable[Host], causes: Collection[str]) -> None:
    changed = [host for host in hosts if host.failures.keys() & causes]
    for host in changed:
        host.failures = {key: text for key, text in host.failures.items() if key not in causes}
        if not host.failures:
            note_host(tx, host)
    if changed:
        tx.hosts_changed(changed)
        _wake_bound_leases(tx, [host.id for host in changed])


def refill(tx: Writing, settings: Settings) -> Healed:
    """Give whatever this transaction has freed to the reservations that are owed slots."""
    if tx.to_close_anew:
        close_hosts(tx, set(tx.to_close_anew))
    if not tx.freed or tx.refill_at is None:
        tx.freed.clear()
        return Healed()
    owed = unfinished(tx, Reservation.owed.is_(True))
    for reservation in owed:
        # Room at any time may let whatever is in its way move.
        reservation.rearrange_at = reservation.rearrange_at or tx.now
    moved: list[Reservation] = []
    while tx.freed:
        start, until = min(each[0] for each in tx.freed), max(each[1] for each in tx.freed)
        tx.freed.clear()
        could_gain = [
            each
            for each in owed
            if each.owed
            and each.lease.start_at < until
            and each.lease.end_at + each.spec.cleaning_seconds > start
        ]
        moved += mend(tx, settings, could_gain).moved
    if any(each.owed for each in owed):
        _schedule_refill(tx)
    else:
        tx.set_refill_at(None)
    return Healed(moved, [each for each in owed if each.missing_resources])


def holders_of(tx: Writing, host_ids: Collection[int]) -> Sequence[Reservation]:
    holding = select(Allocation.reservation_id).where(
        among(Allocation.host_id, host_ids), is_live(tx.now)
    )
    return unfinished(tx, Reservation.id.in_(holding))


def flag_shortage(tx: Writing, reservation: Reservation) -> None:
    """A shortage that is still to come counts too."""
    spec = reservation.spec
    by_stage = [
        sum(slots for _, slots in working_slots(tx, reservation, moment))
        for moment in reservation.turning_points(tx.now)
    ]
    working = min(by_stage)
    missing = working < spec.minimum
    if missing != reservation.missing_resources:
        reservation.lease.updated_at = tx.now
    reservation.missing_resources = missing
    if by_stage[0] >= spec.minimum:
        reservation.stranded_by = None
    reservation.owed = working < spec.minimum + spec.standby
    reservation.rearrange_at = (reservation.rearrange_at or tx.now) if reservation.owed else None
    if reservation.owed and tx.refill_at is None:
        tx.set_refill_at(tx.now)


class Before(NamedTuple):
    """A reservation's slots before a change."""

    present: Slots
    ahead: Slots
    total: int

    @staticmethod
    def of(reservation: Reservation, now: int) -> "Before":
        held = reservation.held(now)
        if not reservation.staged:
            return Before(held, held, sum(held.values()))
        return Before(held, slots_ahead(reservation, now), max(counts(reservation, now)))


def note_change(tx: Writing, reservation: Reservation, before: Before) -> bool:
    """Set the flags after healing. True if the reservation got new slots."""
    was_missing = reservation.missing_resources
    flag_shortage(tx, reservation)
    after, is_missing = Before.of(reservation, tx.now), reservation.missing_resources
    at_present, ahead = diff(before.present, after.present), diff(before.ahead, after.ahead)
    change = Diff(at_present.added | ahead.added, at_present.removed | ahead.removed)
    if change.added or change.removed or is_missing != was_missing:
        is_worse = is_missing and (not was_missing or after.total < before.total)
        note_slots(tx, reservation, Happening.DEGRADED if is_worse else Happening.HEALED, change)
    flag_moved(tx, reservation, before.present)
    return bool(change.added) or was_missing > is_missing


def flag_moved(tx: Writing, reservation: Reservation, before: Slots) -> None:
    change = diff(before, reservation.held(tx.now))
    lost_a_spare = change.removed and not reservation.missing_resources
    if (change.added or lost_a_spare) and reservation.lease.start_at <= tx.now:
        reservation.resources_changed = True


def mend(
    tx: Writing,
    settings: Settings,
    reservations: Sequence[Reservation],
    before: Mapping[Reservation, Before] | None = None,
) -> Healed:
    """`before` is for a caller that has taken slots away already."""
    before = before or {each: Before.of(each, tx.now) for each in reservations}
    for reservation in reservations:
        spec, kept = reservation.spec, _drop_lost_slots(tx, settings, reservation)
        # A group that starts afresh must choose a place with room for its standby too.
        is_regrouping = not kept and (spec.affinity or spec.pack_by)
        _top_up(tx, reservation, kept, spec.minimum + (spec.standby if is_regrouping else 0))
    # Standby and optional hosts come only once every reservation has had its minimum.
    for reservation in reservations:
        spec, had = reservation.spec, before[reservation].total
        target = max(had, spec.minimum + spec.standby)
        if target > spec.minimum or not reservation.staged:
            _top_up(tx, reservation, reservation.held(tx.now), target)
    moved = [each for each in reservations if note_change(tx, each, before[each])]
    return Healed(moved, [each for each in reservations if each.missing_resources])


def _drop_lost_slots(tx: Writing, settings: Settings, reservation: Reservation) -> Slots:
    """Returns what it keeps at present."""
    if lost := _lost_hosts(tx, settings, reservation):
        close_if_lost(tx, reservation, lost)
        for allocation in reservation.live_allocations(tx.now):
            if allocation.host_id in lost:
                give_up(tx, reservation, allocation)
        wake(tx, reservation.lease)
    return reservation.held(tx.now)


def _lost_hosts(tx: Writing, settings: Settings, reservation: Reservation) -> set[int]:
    at_work = {
        binding.host_id
        for binding in reservation.bindings
        if binding.confirmed and binding.state != BindingState.RELEASING
    }
    may_wait = not settings.leases.heal_active
    move = may_wait and move_under_way(tx, reservation)
    moving = (move.from_host_id, move.to_host_id) if move else ()
    lost = set()
    for host_id in {each.host_id for each in reservation.live_allocations(tx.now)}:
        failed_by = tx.fleet.hosts[host_id].failed_by
        # Someone else's stuck release is no reason to move running work.
        may_stay = failed_by == {FailedBy.RELEASE} or (may_wait and host_id not in moving)
        if failed_by and not (host_id in at_work and may_stay):
            lost.add(host_id)
    return lost


def _top_up(tx: Writing, reservation: Reservation, kept: Slots, target: int) -> None:
    if reservation.staged:
        fill_gaps(tx, reservation, target)
    elif sum(kept.values()) < target:
        demand = present_demand(tx, reservation)
        demand = replace(demand, minimum=reservation.spec.minimum, maximum=target, held=kept)
        demand = with_tagged_hosts(tx, demand, reservation.lease.project_id, [reservation.id])
        hold(tx, reservation, top_up(tx.fleet, usage_without(tx, reservation), demand))


def unfinished(tx: Writing, chosen: ColumnElement[bool]) -> Sequence[Reservation]:
    """Active ones first, and then by start."""
    found = tx.session.scalars(
        select(Reservation)
        .join(Lease)
        .options(contains_eager(Reservation.lease))
        .where(chosen, Lease.end_at > tx.now)
        .order_by(Lease.start_at, Reservation.id)
    )
    return [each for each in found if not each.lease.is_over(tx.now)]


def _schedule_refill(tx: Writing) -> None:
    """Time alone makes room only when an allocation runs out."""
    ends = tx.usage.within(tx.now, FOREVER).until
    tx.set_refill_at(int(ends.min(initial=FOREVER)))


def _wake_bound_leases(tx: Writing, host_ids: Collection[int]) -> None:
    """What a lease waits for depends on its hosts' state, and a sound host is worth a new try."""
    for binding in bindings_on(tx, host_ids):
        if not tx.fleet.hosts[binding.host_id].failed_by:
            binding.retry_at = 0
        wake(tx, binding.reservation.lease)
