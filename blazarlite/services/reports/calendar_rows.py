"""What the calendar shows on each host, as far as the caller may see it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any

from sqlalchemy import select

from blazarlite.dates import date_text
from blazarlite.model.caller import Caller
from blazarlite.model.holding import Kind
from blazarlite.model.limits import MAX_CALENDAR_LEASES, MAX_CALENDAR_SPANS
from blazarlite.model.resources import footprint
from blazarlite.planner.availability import paired, share_of, shares_over_time
from blazarlite.planner.eras import Era
from blazarlite.planner.usage import IMMOVABLE, Hold, Holds
from blazarlite.scheduling.maintenance_blocks import closed_hosts
from blazarlite.services.reports.calendar_hosts import open_spans, outages, present_state
from blazarlite.services.reports.calendar_leases import lease_views, owner_views
from blazarlite.services.reports.held import allocations_within, require_bounded_past
from blazarlite.store.models import Allocation, Lease, Maintenance, Reservation, among
from blazarlite.store.read_only import plain_rows
from blazarlite.store.transaction import Reading
from blazarlite.turns import WRITES
from blazarlite.views import View

# The rows of `allocations_within`, with `lease_id` and the `project_id` of a lease still there.
Rows = Sequence[Any]
Share = tuple[int, int, float]


def host_rows(
    tx: Reading,
    caller: Caller,
    hosts: Sequence[Sequence[Era]],
    start: int,
    end: int,
    cleaning: int,
    with_owners: bool,
) -> list[View]:
    """Make a row for each host, which is given as its eras in the window."""
    ids = [eras[0].host.id for eras in hosts]
    taken = _taken(tx, ids, start, end)
    seen = {
        host_id: [row for row in taken[host_id] if row.project_id and caller.sees(row.project_id)]
        for host_id in ids
    }
    is_open = tx.fleet.open_to(caller.project_id)
    open_ids = [host_id for host_id in ids if is_open[host_id]]
    room = open_spans(tx, open_ids, start, end, whole=False)
    # What begins just after the window still leaves a lease in it no time for cleaning.
    idle = open_spans(tx, open_ids, start, end + cleaning, whole=True)
    listed = {host_id: _longest(rows, start, end) for host_id, rows in seen.items()}
    leases = lease_views(tx, set().union(*listed.values()))
    owners: dict[int, View] = {}
    if with_owners:
        for host_id in ids:
            foreign = [
                row for row in taken[host_id] if row.project_id and not caller.sees(row.project_id)
            ]
            listed[host_id] |= _longest(foreign, start, end)
        owners = owner_views(tx, set().union(*listed.values()))
    closed, reasons = closed_hosts(tx), _reasons(tx, start, end) if caller.is_admin else None

    def host_row(eras: Sequence[Era]) -> View:
        WRITES.give_way()
        host = eras[-1].host
        booked = [row for row in taken[host.id] if row.kind != Kind.MAINTENANCE]
        named = [row for row in booked if row.lease_id in listed[host.id]]
        holds = _holds(booked)
        fullness = busy = _shares(eras, holds, start, end)
        if named:
            holds = holds.where(holds.other_than([row.id for row in named]))
            busy = _shares(eras, holds, start, end)
        firm = busy
        if len(holds.displaceable):
            firm = _shares(eras, holds.where(holds.preemptible == 0), start, end)
        entries = [
            *_maintenance(taken[host.id], None if reasons is None else reasons[host.id]),
            *_named(eras, named, leases, owners),
            *_busy(busy, firm),
            *_cleaning(booked),
        ]
        window = date_text(start), date_text(end)
        return {
            "id": str(host.id),
            "name": host.name,
            "state": present_state(tx.fleet.hosts[host.id], closed),
            "size": dict(host.size),
            "owners": list(filter(caller.sees, host.owners)),
            "preemptible_only": not is_open[host.id],
            "entries": sorted(
                (e for e in entries if e["end_date"] > window[0] and e["start_date"] < window[1]),
                key=lambda entry: entry["start_date"],
            ),
            "fullness": [_span(*span) for span in fullness],
            "outages": outages(eras, start, end),
            "room": room[host.id],
            "idle": idle[host.id],
            "unlisted": len({row.lease_id for row in seen[host.id]} - listed[host.id]),
        }

    return [host_row(eras) for eras in hosts]


def _taken(tx: Reading, ids: Sequence[int], start: int, end: int) -> dict[int, list[Any]]:
    on_page = among(Allocation.host_id, ids)
    require_bounded_past(tx, start, end, on_page)
    query = (
        allocations_within(start, end)
        .add_columns(Reservation.lease_id, Lease.project_id)
        .outerjoin(Reservation, Reservation.id == Allocation.reservation_id)
        .outerjoin(Lease, (Lease.id == Reservation.lease_id) & Lease.deleted_at.is_(None))
        .where(on_page)
        .order_by(Allocation.start_at, Allocation.id)
    )
    taken = defaultdict(list)
    for row in plain_rows(tx.session.connection(), query):
        taken[row.host_id].append(row)
    return taken


def _longest(rows: Rows, start: int, end: int) -> set[int]:
    """The leases that there is room to name."""
    seconds: Counter[int] = Counter()
    for row in rows:
        seconds[row.lease_id] += min(row.end_at, end) - max(row.start_at, start)
    return {lease_id for lease_id, _ in seconds.most_common(MAX_CALENDAR_LEASES)}


def _reasons(tx: Reading, start: int, end: int) -> defaultdict[int, list[tuple[int, int, str]]]:
    windows = select(Maintenance).where(Maintenance.end_at > start, Maintenance.start_at < end)
    reasons = defaultdict(list)
    for window in tx.session.scalars(windows.order_by(Maintenance.start_at, Maintenance.id)):
        until = min(window.end_at, window.deleted_at or window.end_at)
        if window.reason and until > window.start_at:
            for host_id in window.host_ids:
                reasons[host_id].append((window.start_at, until, window.reason))
    return reasons


def _span(start: int, end: int, share: float = 1) -> View:
    return {"start_date": date_text(start), "end_date": date_text(end), "share": share}


def _busy(taken: Sequence[Share], firm: Sequence[Share]) -> Iterator[View]:
    """Make the entries of what is not named, given all of it and its guaranteed part."""
    pieces = ((*span, span[2]) for span in taken) if firm is taken else paired(taken, firm)
    for start, end, share, guaranteed in pieces:
        reclaimable = round(share - (guaranteed or 0), 3)
        entry = {"kind": "busy", **_span(start, end, share)}
        yield entry | {"reclaimable": reclaimable} if reclaimable > 0 else entry


def _maintenance(rows: Rows, reasons: list[tuple[int, int, str]] | None) -> Iterator[View]:
    spans = [(row.start_at, row.held_until) for row in rows if row.kind == Kind.MAINTENANCE]
    for start, end in _joined(spans):
        entry = {"kind": "maintenance", **_span(start, end)}
        if reasons is not None:
            said = (why for begin, until, why in reasons if begin < end and until > start)
            entry["reason"] = "; ".join(dict.fromkeys(said))
        yield entry


def _joined(spans: Sequence[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """Merge the spans that touch. They must be in order and never overlap."""
    starts, ends = {start for start, _ in spans}, {end for _, end in spans}
    return zip(sorted(starts - ends), sorted(ends - starts), strict=True)


def _named(
    eras: Sequence[Era], rows: Rows, leases: dict[int, View], owners: dict[int, View]
) -> Iterator[View]:
    """Make an entry of a lease's slots with the same dates.

    One that is among `owners` but not `leases` is another project's, and shows only as busy.
    """
    slots: defaultdict[Any, int] = defaultdict(int)
    loads: defaultdict[Any, defaultdict[str, int]] = defaultdict(lambda: defaultdict(int))
    for row in rows:
        key = row.lease_id, row.kind if row.lease_id in leases else None, row.start_at, row.end_at
        slots[key] += row.slots
        for name, count in footprint(row.size, row.whole).items():
            loads[key][name] += count * row.slots
    preemptible = {row.lease_id for row in rows if row.preemptible}
    for key, count in slots.items():
        lease_id, kind, start, end = key
        if end > start:
            host = next((era for era in eras if start < era.end), eras[-1]).host
            entry = {"kind": "busy", **_span(start, end, share_of(host.capacity, loads[key]))}
            if lease_id in preemptible:
                entry["reclaimable"] = entry["share"]
            if lease_id in leases:
                entry["kind"] = "lease" if kind in (Kind.SLOT, Kind.UNUSED) else kind
                entry |= {"slots": count, "lease": leases[lease_id]}
            yield entry | owners.get(lease_id, {})


def _cleaning(rows: Rows) -> Iterator[View]:
    spans = [(row.end_at, row.held_until) for row in rows if row.held_until > row.end_at]
    for begin, until in spans[:MAX_CALENDAR_SPANS]:
        yield {"kind": "cleaning", **_span(begin, until)}


def _holds(rows: Rows) -> Holds:
    """Convert allocation rows to holds, without their cleaning time."""
    return Holds.of(
        [
            Hold(
                row.id,
                IMMOVABLE,
                row.host_id,
                row.start_at,
                row.end_at,
                row.slots,
                footprint(row.size, row.whole),
                row.reservation_id * row.preemptible,
            )
            for row in rows
        ]
    )


def _shares(eras: Sequence[Era], holds: Holds, start: int, end: int) -> list[Share]:
    """Measure the holds against what the host had at the time.

    They are summed, so that nothing tells one lease from the next.
    """
    resized = [next(run) for _, run in groupby(eras, key=lambda era: era.host.capacity)]
    edges = [start, *(era.start for era in resized[1:]), end]
    most = max(MAX_CALENDAR_SPANS // len(resized), 1)
    return [
        span
        for era, (since, until) in zip(resized, pairwise(edges), strict=True)
        for span in shares_over_time(era.host.capacity, holds, since, until, most)
    ]
