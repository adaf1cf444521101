"""Applying a plan. This alone writes allocations, and derives all that follows from them."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from sqlalchemy import exists, select

from blazarlite.model.booking import Booking
from blazarlite.model.devices import Devices, out_of_service
from blazarlite.model.events import EventKind
from blazarlite.model.holding import Diff, Holding, Kind, diff
from blazarlite.planner.capacity import lacking, overbooks
from blazarlite.planner.goals import Agenda, Cause, Change, Goal, Plan
from blazarlite.planner.pricing import priced
from blazarlite.planner.reconcile import reconcile
from blazarlite.scheduling.displacement import lacks_notice, store_displacement
from blazarlite.scheduling.events import emit_slots
from blazarlite.scheduling.maintenance_blocks import reblocking
from blazarlite.scheduling.policy.devices import lost_by_host
from blazarlite.scheduling.policy.healing import working_count
from blazarlite.scheduling.reading import (
    bookings_by_id,
    holders_of,
    quota_usages,
    rows_of,
    snapshot_of,
    stored_moves,
)
from blazarlite.store.models import Allocation, Host, Lease, Move, Reservation, among
from blazarlite.store.transaction import Writing

_LONGEST_PLAN_SECONDS = 30
"""How old a plan may be, beyond the time that its search may take."""


def is_stale(tx: Writing, plan: Plan, scope: Collection[int]) -> bool:
    """Whether anything has happened that the plan did not reckon with.

    On the hosts in `scope`, any change at all counts.
    """
    if not 0 <= tx.now - plan.now <= _LONGEST_PLAN_SECONDS + tx.settings.planner.rearrange_seconds:
        return True
    if tx.now > plan.now and any(_has_passed_an_edge(c, tx.now) for c in plan.changes.values()):
        return True
    if tx.now > plan.now and lacks_notice(tx, plan):
        return True
    if plan.based_on == tx.revision - 1:
        return False
    planned = {
        change.before.id: change.before for change in plan.changes.values() if change.before.id
    }
    in_scope = among(Allocation.host_id, scope) & (Allocation.revision > plan.based_on)
    return bool(
        tx.head.fleet_revision > plan.based_on
        or (scope and tx.session.scalar(select(exists().where(in_scope))))
        or any(booking != planned[booking.id] for booking in bookings_by_id(tx, planned))
        or overbooks(tx.fleet, tx.usage, plan.changes.values(), tx.now)
        or _is_over_quota(tx, plan)
    )


def apply(
    tx: Writing, plan: Plan, new: Sequence[Lease] = (), closing: Collection[int] = ()
) -> None:
    """Store a plan, with the `new` leases that it is for and the hosts that it is `closing`."""
    changes = [change._replace(after=priced(change, tx.fleet)) for change in plan.changes.values()]
    if overbooks(tx.fleet, tx.usage, changes, tx.now):
        raise RuntimeError("a plan would overbook a host")
    stored = rows_of(tx, [change.before.id for change in changes if change.before.id])
    rows = {
        row.uuid: row for row in (*stored, *(row for lease in new for row in lease.reservations))
    }
    changes = store_displacement(tx, rows, changes)
    changed = [change for change in changes if _has_changed(change)]
    for lease in dict.fromkeys(rows[change.after.uuid].lease for change in changed):
        wake(tx, lease)
    for before, after, *_ in changed:
        if after.spec != before.spec:
            rows[after.uuid].spec = after.spec
    if new:
        for before, after, *_ in changed if tx.fleet.with_failed_devices else ():
            if not before.id and _lacks_devices(tx, after):
                rows[after.uuid].missing_resources = True
        tx.store_leases(new)
    _store_holdings(tx, rows, changed)
    if closing := {*closing, *(host for change in changed for host in _shared_cleaning(change))}:
        follow_maintenance(tx, closing)
    if overbooked := tx.fleet.overbooked_until.keys() & tx.freed.keys():
        follow_capacity(tx, overbooked)
    for change in changes:
        # A new reservation has all that it asked for, and its lease tells of that.
        if change.before.id:
            _follow(tx, rows[change.after.uuid], change)
    for change in changed:
        before, after = change.before, change.after
        if before.id and not all(map(_lacks_nothing, (before, after))):
            tx.woken.add(before.id)
    tx.changes += changes


def schedule_now(tx: Writing, goals: Sequence[Goal]) -> Plan:
    """Plan and apply, in the caller's transaction, goals that need no search."""
    plan = reconcile(snapshot_of(tx), Agenda(goals=goals))
    apply(tx, plan)
    return plan


def wake(tx: Writing, lease: Lease) -> None:
    """Have the lifecycle look at the lease. As this commits with the change, no crash loses it."""
    is_pending = lease.is_unstarted(tx.now)
    lease.generation += 1
    lease.next_run_at = lease.start_at if is_pending and not tx.in_cloud else tx.now
    # A cloud has work to do before the start. Like retries, that crowds out no start.
    lease.retrying = is_pending and tx.in_cloud
    lease.updated_at = tx.now


def follow_maintenance(tx: Writing, host_ids: Collection[int]) -> None:
    """Make these hosts' blocks follow the windows, in which no slot may be left."""
    tx.flush()
    outdated, wanted, changes = reblocking(tx, host_ids)
    rows = rows_of(tx, [change.before.id for change in changes])
    _store_holdings(tx, {row.uuid: row for row in rows}, changes)
    tx.has_reopened_hosts |= bool(outdated)
    for block in outdated:
        tx.free(block.host, block.start, block.until)
    cut = [block.cut_off(max(block.start, tx.now)) for block in outdated]
    tx.store_spans([(None, [*cut, *wanted])])


def follow_capacity(tx: Writing, host_ids: Collection[int]) -> None:
    """Record which of these hosts have less than is held on them, and until when.

    Such a host takes nothing new. The queue then evicts what is pending there, and flags the rest.
    """
    found = lacking(tx.fleet, tx.usage, host_ids, tx.now)
    if outdated := [host for host in host_ids if found[host] != tx.fleet.hosts[host].overbooked]:
        hosts = tx.session.scalars(select(Host).where(among(Host.id, outdated))).all()
        for host in hosts:
            host.overbooked = found[host.id]
        tx.hosts_changed(hosts)
        tx.woken.update(holders_of(tx, outdated))


def _has_passed_an_edge(change: Change, now: int) -> bool:
    before, after = change.before, change.after
    edges = [after.end, *(edge for span in before.holding for edge in (span.start, span.end))]
    edges += [before.start, before.end] if before.id else []
    return any(before.now < edge <= now for edge in edges)


def _is_over_quota(tx: Writing, plan: Plan) -> bool:
    return any(
        usage.over_amounts(usage.own_charges(plan.charges.items()))
        or (owner in plan.new_leases and usage.over_lease_count(plan.new_leases[owner]))
        for owner in plan.charges
        for usage in quota_usages(tx, *owner)
    )


def _has_changed(change: Change) -> bool:
    before, after = change.before, change.after
    is_same_request = (before.spec, before.start, before.end) == (
        after.spec,
        after.start,
        after.end,
    )
    is_same_state = _state(before) == _state(after)
    return not (is_same_request and is_same_state) or before.holding != after.holding


def _state(booking: Booking) -> tuple[object, ...]:
    return booking.is_over, booking.is_waiting, booking.lacking


def _lacks_devices(tx: Writing, booking: Booking) -> bool:
    """Whether its own slots go without a device that has failed."""
    return bool(lost_by_host(tx.fleet, booking) if booking.spec.whole else booking.impaired)


def _lacks_nothing(booking: Booking) -> bool:
    if booking.has_wish or booking.is_cut:
        return False
    return booking.is_plain and not booking.is_short


def _shared_cleaning(change: Change) -> Iterable[int]:
    """The hosts on which a block may hold cleaning time that has changed."""
    cleaning, kept = change.before.spec.cleaning_seconds, set(map(id, change.after.holding))
    spans = (span for span in change.before.holding if cleaning and id(span) not in kept)
    return (span.host for span in spans if span.slots and span.until < span.end + cleaning)


def _store_holdings(
    tx: Writing, rows: Mapping[str, Reservation], changes: Sequence[Change]
) -> None:
    """Write the spans that differ, and note the room that this frees."""
    holdings, unstored = {}, {}
    for before, after, *_ in changes:
        old, live = {span.id: span for span in before.holding}, set(map(id, after.live))
        row, pinned, is_respecified = rows[after.uuid], after.is_pinned, after.spec != before.spec
        holdings[row] = spans = [span for span in after.holding if span.id or span.slots]
        unstored[row] = positions = list[int]()
        for position, span in enumerate(spans):
            is_live, was = id(span) in live, old.get(span.id)
            if is_live and span.pinned != pinned:
                spans[position] = span = span._replace(pinned=pinned)
            # Looser rules free nothing, but may let it be moved out of someone's way.
            if span != was or (is_live and is_respecified):
                positions.append(position)
                if was and was.until > tx.now:
                    tx.free(was.host, was.start, was.until)
    stored = iter(
        tx.store_spans((row, [holdings[row][at] for at in unstored[row]]) for row in holdings)
    )
    for row, spans in holdings.items():
        for position in unstored[row]:
            spans[position] = next(stored)
        row.holding = Holding(spans)


def _follow(tx: Writing, row: Reservation, change: Change) -> None:
    """Bring a reservation's own columns, its moves, its flags and its history up to date."""
    before, after, cause, *_ = change
    row.relabelled, row.returned = after.relabelled, sorted(after.returned) or None
    home = [[host, slots, host in after.home_disabled] for host, slots in after.home.items()]
    row.had, row.home = (after.had, home or None) if after.is_short else (0, None)
    if after.moves != before.moves:
        _store_moves(tx, row, after)
    for kind, slots in after.events:
        emit_slots(tx, row, kind, slots)
    if after.is_waiting:
        row.missing_resources = False
    if after.is_over or after.is_waiting:
        return
    _follow_kept_work(tx, row, before, after)
    if after.resized_at and after.spec != before.spec:
        _follow_resize(tx, row, before, after)
    for binding in row.bindings if after.lacking != before.lacking else ():
        binding.lacking = dict(after.lacking.get(binding.host_id, {})) or None
    was_missing, was_changed = row.missing_resources, row.resources_changed
    working = [working_count(tx.fleet, after, moment) for moment in after.breakpoints]
    running = (tx.fleet.hosts[host] for host in after.running & after.slots.keys())
    is_squeezed = any(host.lacks(after.spec.size, tx.now) for host in running)
    is_squeezed = is_squeezed or _lacks_devices(tx, after)
    row.missing_resources = min(working) < after.spec.minimum or is_squeezed
    if working[0] >= after.spec.minimum:
        row.stranded_by = None
    row.resources_changed = after.resources_changed
    if cause in (Cause.HEALING, Cause.MAINTENANCE) and after.start <= tx.now:
        added, removed = diff(before.slots, after.slots)
        row.resources_changed |= bool(added or (removed and not row.missing_resources))
    if (was_missing, was_changed) != (row.missing_resources, row.resources_changed):
        row.lease.updated_at = tx.now
    _tell(tx, row, change, was_missing)


def _follow_resize(tx: Writing, row: Reservation, before: Booking, after: Booking) -> None:
    """Have the bindings count for what they had, until their hosts have taken it back."""
    row.resized_at, is_sized_anew = after.resized_at, after.spec.size != before.spec.size
    for binding in row.bindings:
        host, slots = binding.host_id, after.slots.get(binding.host_id, 0)
        if is_sized_anew or 0 < slots < before.slots.get(host, 0):
            binding.resize(before.spec, after.spec, slots, after.devices.get(host, {}))
    if before.lacking:
        # What it gives back may be what it, or another, goes without.
        tx.woken.update(holders_of(tx, before.lacking))
    if before.spec.standby or after.spec.standby:
        # Other slots may stand by now, which binds no new host.
        row.bind_again()


def _follow_kept_work(tx: Writing, row: Reservation, before: Booking, after: Booking) -> None:
    for binding in row.bindings if after.running != before.running else ():
        if binding.host_id in after.running - before.running:
            binding.confirmed = binding.in_doubt = True
    has_gone_back = any(kind == EventKind.WENT_BACK for kind, _ in after.events)
    has_new_places = has_gone_back or diff(before.kept, after.kept).added
    if has_new_places or before.returned:
        row.count_work_at = tx.now
    if has_new_places and after.spec.standby:
        # Other slots stand by now, which binds no new host.
        row.bind_again()


def _store_moves(tx: Writing, row: Reservation, booking: Booking) -> None:
    known = {move.uuid: move for move in stored_moves(tx, [row.id])}
    for uuid, source, target, slots, status, end_reason in booking.moves:
        if (move := known.get(uuid)) is None:
            sides = {"from_host_id": source, "to_host_id": target}
            move = Move(uuid=uuid, reservation_id=row.id, slots=slots, created_at=tx.now, **sides)
            tx.session.add(move)
        if move.status != status:
            move.status, move.end_reason, move.updated_at = status, end_reason, tx.now


def _diff_at(change: Change, moment: int) -> Diff:
    old, new = change.before.holding, change.after.holding
    return diff(old.slots(moment, Kind.SLOT), new.slots(moment, Kind.SLOT))


def _loss_in_words(tx: Writing, lost: Mapping[int, Devices]) -> str:
    hosts = tx.fleet.hosts
    return " ".join(f"{out_of_service(lost[host], hosts[host].name)}." for host in lost)


def _tell(tx: Writing, row: Reservation, change: Change, was_missing: bool) -> None:
    """Emit the event that the change's cause calls for."""
    before, after, cause, since, _ = change
    is_missing = row.missing_resources
    if cause == Cause.MAINTENANCE:
        slots = _diff_at(change, since)
        kind = EventKind.DEGRADED if is_missing and not was_missing else EventKind.DRAINED
        emit_slots(tx, row, kind, slots, 0 if after.is_plain else since)
    elif cause == Cause.REARRANGING and is_missing == was_missing:
        emit_slots(tx, row, EventKind.REARRANGED, diff(before.slots, after.slots))
    elif cause not in (Cause.REQUEST, Cause.DISPLACING):
        present, ahead = (
            diff(before.slots, after.slots),
            diff(before.slots_ahead, after.slots_ahead),
        )
        slots = Diff(present.added | ahead.added, present.removed | ahead.removed)
        is_worse = is_missing and (not was_missing or max(after.counts) < max(before.counts))
        lost = lost_by_host(tx.fleet, after)
        # One that is about to get other devices is told so once they have numbers.
        has_flag_news = is_missing != was_missing and (is_missing or not lost)
        if has_flag_news or any(present) or ahead.added:
            kind = EventKind.DEGRADED if is_worse else EventKind.HEALED
            reason = _loss_in_words(tx, lost or lost_by_host(tx.fleet, before))
            emit_slots(tx, row, kind, slots, reason=reason)
        elif len(before.breakpoints) > 1 and before.holding != after.holding:
            # It was to leave its hosts, and now stays.
            since = before.breakpoints[1]
            slots = _diff_at(change, since)
            if any(slots):
                emit_slots(tx, row, EventKind.DRAINED, slots, since)
