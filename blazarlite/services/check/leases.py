"""Every lease holds what it asked for or says that it does not, and none is forgotten."""

from collections import Counter
from collections.abc import Iterator

from sqlalchemy import select
from sqlalchemy.orm import Session

from blazarlite.services.check.filters import Matcher, facts_of
from blazarlite.services.check.rows import Record, Rows, date, grouped
from blazarlite.store.models import FINAL_STATUSES, Binding, FailedBy, Lease, Reservation


def lease_breaches(session: Session) -> Iterator[str]:
    empty = Lease.id.not_in(select(Reservation.lease_id))
    unfinished = Lease.deleted_at.is_(None) & Lease.status.not_in(FINAL_STATUSES)
    bound = Lease.id.in_(select(Reservation.lease_id).join(Binding))
    forgotten = Lease.next_run_at.is_(None)
    for condition, fault in (
        (empty, "has no reservations"),
        (forgotten & unfinished, "is unfinished, but is not scheduled to run again"),
        (forgotten & ~unfinished & bound, "has hosts to release, but is not scheduled to run"),
    ):
        for uuid in session.scalars(select(Lease.uuid).where(condition).order_by(Lease.id)):
            yield f"lease {uuid} {fault}"


def reservation_breaches(rows: Rows) -> Iterator[str]:
    live = (each for each in rows.allocations if each.end_at > max(rows.now, each.start_at))
    live_by_reservation = grouped(live, "reservation_id")
    running = {(each.reservation_id, each.host_id) for each in rows.bindings if each.confirmed}
    matcher = Matcher()
    for reservation in rows.reservations.values():
        allocations = live_by_reservation.get(reservation.id, [])
        held: Counter[int] = Counter()
        for allocation in allocations:
            held[allocation.host_id] += allocation.slots

        faults: list[str] = []
        if ending := _ending(reservation, rows.now):
            faults += (f"holds host {rows.hosts[each].name!r}, but {ending}" for each in held)
        else:
            for allocation in allocations:
                faults += _allocation_faults(rows, reservation, allocation)
            for host_id, slots in held.items():
                is_running = (reservation.id, host_id) in running
                faults += _host_faults(reservation, rows.hosts[host_id], slots, is_running, matcher)
            faults += _grouping_faults(rows, reservation, held)
            faults += _count_faults(rows, reservation, held)
        for fault in faults:
            yield f"reservation {reservation.uuid} of lease {reservation.lease_uuid} {fault}"


def _ending(reservation: Record, now: int) -> str | None:
    if reservation.deleted_at is not None:
        return "the lease is deleted"
    if reservation.status in FINAL_STATUSES:
        return f"the lease is {reservation.status}"
    return "the lease has ended" if reservation.end_at <= now else None


def _allocation_faults(rows: Rows, reservation: Record, allocation: Record) -> Iterator[str]:
    spec = reservation.spec
    holds = f"holds host {rows.hosts[allocation.host_id].name!r}"
    # A replacement or an added slot begins when it was made, which is never after now.
    if not reservation.start_at <= allocation.start_at <= max(reservation.start_at, rows.now):
        start = date(reservation.start_at)
        yield f"{holds} from {date(allocation.start_at)}, but the lease starts at {start}"
    if allocation.end_at != reservation.end_at:
        end = date(reservation.end_at)
        yield f"{holds} until {date(allocation.end_at)}, but the lease ends at {end}"
    if (cleaning := allocation.held_until - allocation.end_at) != spec.cleaning_seconds:
        yield f"{holds} with {cleaning} s of cleaning time in place of {spec.cleaning_seconds} s"
    if (allocation.whole, allocation.size) != (spec.whole, spec.size):
        yield f"{holds} with slots of {_size(allocation)} in place of {_size(spec)}"
    if allocation.pinned != spec.pinned:
        yield f"{holds} with pinned {allocation.pinned} in place of {spec.pinned}"
    if allocation.slots < 1:
        yield f"{holds} with {allocation.slots} slots"


def _size(sized: Record) -> str:
    parts = [f"{amount} {resource}" for resource, amount in sorted(sized.size.items())]
    return ", ".join(["a whole host", *parts] if sized.whole else parts) or "nothing"


def _host_faults(
    reservation: Record, host: Record, slots: int, is_running: bool, matcher: Matcher
) -> Iterator[str]:
    spec = reservation.spec
    holds = f"holds host {host.name!r}"
    if host.deleted_at is not None:
        yield f"{holds}, which is deleted"
    if host.failures and not is_running:
        yield f"{holds}, which has failed"
    if slots > 1 and (spec.whole or spec.affinity is False):
        yield f"{holds} with {slots} slots, but each must have a host of its own"
    for resource, amount in spec.size.items():
        if amount > host.size.get(resource, 0):
            yield f"{holds}, which is smaller than one slot of {amount} {resource}"
    for field in ("resource_properties", "hypervisor_properties"):
        try:
            if not matcher.matches(getattr(spec, field), spec.hidden_keys, host):
                yield f"{holds}, which does not match its {field}"
        except ValueError:
            yield f"{holds}, but its {field} cannot be read"


def _grouping_faults(rows: Rows, reservation: Record, held: Counter[int]) -> Iterator[str]:
    spec = reservation.spec
    if spec.affinity is True and len(held) > 1:
        yield f"holds {len(held)} hosts, but its slots must share one"
    for rule, key, due in (
        ("spread_by", spec.spread_by, held.total()),
        ("pack_by", spec.pack_by, 1),
    ):
        if key is None or not held:
            continue
        values = {facts_of(rows.hosts[each], spec.hidden_keys).get(key) for each in held}
        if None in values:
            yield f"has {rule} {key!r}, but holds a host without it"
        elif len(values) != due:
            yield f"has {rule} {key!r}, but its {held.total()} slots have {len(values)} values"


def _count_faults(rows: Rows, reservation: Record, held: Counter[int]) -> Iterator[str]:
    spec = reservation.spec
    count, wanted, most = held.total(), spec.minimum + spec.standby, spec.maximum + spec.standby
    # A release that keeps failing closes a host to pending bookings only.
    stranded = sum(
        slots
        for host_id, slots in held.items()
        if rows.hosts[host_id].failures.keys() - {FailedBy.RELEASE}
    )
    if count > most:
        yield f"holds {count} slots, above its maximum of {most}"
    if count - stranded < spec.minimum and not reservation.missing_resources:
        yield (
            f"has {count - stranded} working slots of {spec.minimum}, "
            "but is not flagged missing_resources"
        )
    if count < wanted and not reservation.owed:
        yield f"holds {count} slots of {wanted}, but is not marked for refilling"
    if count - stranded >= spec.minimum and reservation.missing_resources:
        yield "is flagged missing_resources, but lacks nothing"
    if count - stranded >= wanted and reservation.owed:
        yield "is marked for refilling, but lacks nothing"
