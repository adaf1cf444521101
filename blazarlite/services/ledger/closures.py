"""The allocations that keep a host empty during maintenance.

Windows may overlap, but allocations never do: a host has one for each stretch that any covers.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable

from sqlalchemy import ColumnElement, select

from blazarlite.services.ledger.holding import cut_off, set_window, stage
from blazarlite.store.models import Allocation, Kind, Maintenance, Reservation
from blazarlite.store.queries import among, is_live
from blazarlite.store.transaction import Reading, Writing

Span = tuple[int, int]


def closed_hosts(tx: Reading) -> set[int]:
    begun = select(Maintenance.host_ids).where(*_unfinished(tx), Maintenance.start_at <= tx.now)
    return {host_id for host_ids in tx.session.scalars(begun) for host_id in host_ids}


def close_hosts(tx: Writing, host_ids: Collection[int]) -> None:
    """Make these hosts' allocations follow the windows, in which no slot may be left."""
    spans = _windows(tx, {each for each in host_ids if not tx.fleet.hosts[each].deleted})
    old = tx.session.execute(
        select(Allocation.id, Allocation.host_id, Allocation.start_at, Allocation.end_at)
        .where(among(Allocation.host_id, host_ids))
        .where(Allocation.kind == Kind.MAINTENANCE, is_live(tx.now))
    ).all()
    _share_cleaning_time(tx, host_ids, spans, {(each.host_id, each.start_at) for each in old})
    wanted = {(host_id, *span) for host_id, windows in spans.items() for span in _merged(windows)}
    present = {(each.host_id, each.start_at, each.end_at): each.id for each in old}
    outdated = among(Allocation.id, (present[each] for each in present.keys() - wanted))
    for allocation in tx.session.scalars(select(Allocation).where(outdated)).all():
        cut_off(tx, allocation, max(allocation.start_at, tx.now))
    for host_id, start, end in sorted(wanted - present.keys()):
        allocation = Allocation(
            kind=Kind.MAINTENANCE,
            host_id=host_id,
            whole=True,
            pinned=True,
            slots=1,
            size={},
            start_at=start,
            end_at=end,
            held_until=end,
        )
        tx.allocation_changed(allocation)
        tx.session.add(allocation)
    tx.to_close_anew.difference_update(host_ids)


def _unfinished(tx: Reading) -> list[ColumnElement[bool]]:
    return [Maintenance.end_at > tx.now, Maintenance.deleted_at.is_(None)]


def _windows(tx: Writing, host_ids: set[int]) -> defaultdict[int, list[Span]]:
    spans = defaultdict(list)
    for window in tx.session.scalars(select(Maintenance).where(*_unfinished(tx))):
        for host_id in host_ids.intersection(window.host_ids):
            spans[host_id].append((max(window.start_at, tx.now), window.end_at))
    return spans


def _share_cleaning_time(
    tx: Writing,
    host_ids: Collection[int],
    spans: defaultdict[int, list[Span]],
    old_starts: set[tuple[int, int]],
) -> None:
    """Cleaning that runs into a window becomes part of it, and is handed back if that goes."""
    since = min([tx.now + 1, *(start for _, start in old_starts)])
    tails = (
        select(Allocation.id, Allocation.host_id, Allocation.end_at, Allocation.held_until)
        .where(among(Allocation.host_id, host_ids), Allocation.whole)
        .where(Allocation.kind != Kind.MAINTENANCE)
        .where(Allocation.held_until >= since, Allocation.slots > 0)
        .order_by(Allocation.start_at, Allocation.id)
    )
    # Of two that reach to the same moment, the later has taken over the other's cleaning.
    last = {(each.host_id, each.held_until): each for each in tx.session.execute(tails)}
    touching = [
        allocation_id
        for allocation_id, host_id, end, clean_at in last.values()
        if (host_id, clean_at) in old_starts
        or any(max(start, end) < min(stop, clean_at) for start, stop in spans.get(host_id, ()))
    ]
    cleaned = (
        select(Allocation, Reservation).join(Reservation).where(among(Allocation.id, touching))
    )
    for allocation, reservation in tx.session.execute(cleaned).all():
        end, clean_at = allocation.end_at, allocation.held_until
        if (allocation.host_id, clean_at) in old_starts:
            clean_at = end + reservation.spec.cleaning_seconds
        windows = spans.get(allocation.host_id, [])
        until = min([clean_at, *(max(start, end) for start, stop in windows if stop > end)])
        if until < clean_at:
            windows.append((until, clean_at))
            if end > tx.now:
                stage(tx, reservation)
        if until != allocation.held_until:
            set_window(tx, allocation, end, until)


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((start, end))
    return merged
