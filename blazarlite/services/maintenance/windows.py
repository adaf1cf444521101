"""Windows in which hosts take no bookings."""

from collections.abc import Collection, Sequence
from uuid import uuid4

from sqlalchemy import select

from blazarlite.context import Context
from blazarlite.dates import date_text, stamp_text
from blazarlite.errors import HostInUse, InvalidInput, NotFound, PlanChanged
from blazarlite.model import filters
from blazarlite.model.caller import Caller
from blazarlite.model.limits import MAX_DRAINED, one_line
from blazarlite.model.requests import NewMaintenance
from blazarlite.planner.gaps import longest_stay
from blazarlite.planner.goals import Agenda, Cause, Change, Plan
from blazarlite.scheduling.apply import apply, follow_maintenance
from blazarlite.scheduling.healing import with_healing
from blazarlite.scheduling.policy.draining import Window, blocks_for, drain_goal
from blazarlite.scheduling.queue import queued_from
from blazarlite.scheduling.reading import bookings_by_id, holders_of, site_of
from blazarlite.scheduling.schedule import Operation, schedule
from blazarlite.services.leases.dates import new_dates
from blazarlite.services.leases.preconditions import Idempotency, made_before
from blazarlite.store.models import Allocation, Host, Maintenance, among
from blazarlite.store.queries import is_live
from blazarlite.store.transaction import Reading, Writing
from blazarlite.views import View, digest
from blazarlite.views.affected import Outcome, affected_views, lease_outcome

_NAMED_IN_MESSAGE = 10
_NOT_DELETED = select(Maintenance).where(Maintenance.deleted_at.is_(None))
_IN_WORDS = {
    Outcome.ACTIVE: "is active",
    Outcome.MOVING: "has an open move",
    Outcome.NO_ROOM: "has no room elsewhere",
}
"""Without `force`, any of these refuses the window."""


def create_maintenance(
    context: Context,
    caller: Caller,
    request: NewMaintenance,
    idempotency: Idempotency | None,
    dry_run: bool,
) -> View:
    """Close hosts for a window, and get the reservations off them."""
    return schedule(_Close(context, caller, request, idempotency), dry_run)


def list_maintenance(context: Context, with_past: bool) -> list[View]:
    with context.database.read() as tx:
        chosen = _NOT_DELETED if with_past else _NOT_DELETED.where(Maintenance.end_at > tx.now)
        windows = tx.session.scalars(chosen.order_by(Maintenance.start_at, Maintenance.id))
        return [view for window in windows if (view := _view(tx, window))["hosts"]]


def get_maintenance(context: Context, window_id: str) -> View:
    with context.database.read() as tx:
        return _view(tx, _find(tx, window_id))


def call_off(context: Context, caller: Caller, window_id: str, dry_run: bool) -> View:
    """Call a window off or end it early, and give back what it took."""
    with context.database.read() as glance:
        window = _find(glance, window_id)
        view, hosts = _view(glance, window), window.host_ids

    def concerned(tx: Writing) -> list[int]:
        """List the reservations with part of their time on these hosts, or slots lost there."""
        # What varies over time is pinned, unless it began so.
        is_partial = Allocation.pinned | (Allocation.end_at == window.start_at)
        return [*holders_of(tx, hosts, is_partial), *queued_from(tx, hosts)]

    def act(tx: Writing) -> None:
        _find(tx, window_id).deleted_at = tx.now
        tx.woken.update(concerned(tx))
        follow_maintenance(tx, hosts)

    def reply(tx: Writing, changes: Sequence[Change]) -> View:
        outcomes = [(change, _after_call_off(tx, change, hosts)) for change in changes]
        return {"maintenance": view, "affected": affected_views(tx, outcomes)}

    return with_healing(context, caller, dry_run, concerned, act, reply)


class _Close(Operation[View]):
    def __init__(
        self,
        context: Context,
        caller: Caller,
        request: NewMaintenance,
        idempotency: Idempotency | None,
    ) -> None:
        super().__init__(context, caller)
        self._caller, self._request, self._idempotency = caller, request, idempotency

    def prepare(self, tx: Writing) -> View | None:
        earlier = made_before(tx, self._caller, self._idempotency, Maintenance)
        return _creation_reply(tx, earlier, earlier.affected or []) if earlier else None

    def agenda(self, tx: Writing) -> Agenda:
        start, end, _ = new_dates(self._request, tx.now, default_lead=0)
        self.scope = _chosen_hosts(tx, self._request)
        self._window = window = Window(set(self.scope), start, end, self._request.force)
        in_the_way = holders_of(tx, self.scope, Allocation.start_at < end, is_live(start))
        if len(in_the_way) > MAX_DRAINED:
            raise InvalidInput(
                f"hosts: {len(in_the_way)} reservations hold them in that window, and one window"
                f" may affect {MAX_DRAINED}. Close fewer hosts at a time, or for a shorter time."
            )
        goals = [
            drain_goal(site_of(tx), booking, window) for booking in bookings_by_id(tx, in_the_way)
        ]
        return Agenda(goals=goals, blocks=blocks_for(window, goals))

    def review(self, tx: Writing, plan: Plan) -> None:
        outcomes = [(change, self._outcome(plan, change)) for change in plan.changes.values()]
        self._affected = affected = affected_views(tx, outcomes)
        if obstacles := [row for row in affected if row["outcome"] in _IN_WORDS]:
            raise HostInUse(_refusal(obstacles), affected=affected)
        if self._request.plan_id not in (None, plan_id := _plan_id(affected)):
            raise PlanChanged(
                "plan_id: the window would now affect other reservations than that preview showed,"
                " or in another way. Nothing was changed; look at the new preview.",
                affected=affected,
                plan_id=plan_id,
            )

    def finish(self, tx: Writing, plan: Plan) -> View:
        window = Maintenance(
            uuid=str(uuid4()),
            host_ids=self.scope,
            start_at=self._window.start,
            end_at=self._window.end,
            reason=self._request.reason,
            forced=self._request.force,
            created_at=tx.now,
        )
        if self._idempotency:
            window.idempotency_key, window.request_digest = self._idempotency
            window.project_id, window.affected = self._caller.project_id, self._affected
        tx.session.add(window)
        apply(tx, plan, closing=self.scope)
        return _creation_reply(tx, window, self._affected)

    def _outcome(self, plan: Plan, change: Change) -> Outcome:
        before, after, cause, *_ = change
        is_moved = after.uuid in plan.relocated
        if change.is_displaced:
            return Outcome.PREEMPTED
        if cause == Cause.REARRANGING:
            return Outcome.REARRANGED
        if not is_moved and not self._window.is_forced:
            if before.has_begun:
                return Outcome.ACTIVE
            return Outcome.MOVING if before.has_move_target else Outcome.NO_ROOM
        if not is_moved and min(after.counts) < after.spec.minimum:
            return Outcome.MISSING
        if min(after.counts) < min(before.counts):
            return Outcome.REDUCED
        return Outcome.MOVED if is_moved else Outcome.REPLACED


def _creation_reply(tx: Reading, window: Maintenance, affected: list[View]) -> View:
    return {"maintenance": _view(tx, window), "affected": affected, "plan_id": _plan_id(affected)}


def _plan_id(affected: list[View]) -> str:
    return digest(
        sorted((row["reservation_id"], row["outcome"], row["slots_after"]) for row in affected)
    )


def _after_call_off(tx: Writing, change: Change, hosts: Collection[int]) -> Outcome | None:
    before, after, cause, *_ = change
    has_changed = (before.slots_ahead, before.counts) != (after.slots_ahead, after.counts)
    if (outcome := lease_outcome(change)) or cause == Cause.DISPLACING:
        return outcome
    if cause == Cause.REARRANGING:
        return Outcome.REARRANGED
    if after.is_short and (has_changed or not after.home.keys().isdisjoint(hosts)):
        return Outcome.MISSING if min(after.counts) < after.spec.minimum else Outcome.REDUCED
    if longest_stay(after, tx.usage):
        return Outcome.REPLACED
    return Outcome.RESTORED if has_changed else None


def _find(tx: Reading, window_id: str) -> Maintenance:
    window_id = one_line(window_id, longest=64)
    window = tx.session.scalar(_NOT_DELETED.where(Maintenance.uuid == window_id.lower()))
    if window is None:
        raise NotFound(f"There is no maintenance {window_id}.")
    return window


def _chosen_hosts(tx: Reading, request: NewMaintenance) -> list[int]:
    present = {host.id for host in tx.fleet.hosts.values() if not host.deleted}
    given, text = request.hosts, request.resource_properties
    # An empty filter matches every host, which nobody should close by a slip.
    if bool(given) == bool(text and filters.keys_of(filters.parse(text))):
        raise InvalidInput("hosts: give either this or a filter in resource_properties")
    if given:
        if unknown := set(given) - present:
            raise InvalidInput(f"hosts: there is no host {min(unknown)}")
        return sorted(set(given))
    matching = tx.fleet.matching(filters.parse(request.resource_properties))
    if not (chosen := sorted(host_id for host_id in present if matching[host_id])):
        raise InvalidInput("resource_properties: matches no host")
    return chosen


def _refusal(obstacles: list[View]) -> str:
    named = [
        f"reservation {obstacle['reservation_id']} of lease {obstacle['lease_id']}"
        f" {_IN_WORDS[obstacle['outcome']]}"
        for obstacle in obstacles[:_NAMED_IN_MESSAGE]
    ]
    if more := len(obstacles) - len(named):
        named.append(f"and {more} more")
    return (
        f"The hosts are booked in that window: {'; '.join(named)}."
        " With force, their slots are replaced from the window's start."
    )


def _closed_by(tx: Reading, window: Maintenance) -> list[int]:
    """List the window's hosts, less those that were deleted before its end."""
    deleted = [host_id for host_id in window.host_ids if tx.fleet.hosts[host_id].deleted]
    too_early = select(Host.id).where(among(Host.id, deleted), Host.deleted_at < window.end_at)
    gone = set(tx.session.scalars(too_early)) if deleted else set()
    return [host_id for host_id in window.host_ids if host_id not in gone]


def _view(tx: Reading, window: Maintenance) -> View:
    hosts = _closed_by(tx, window)
    return {
        "id": window.uuid,
        "hosts": [str(host_id) for host_id in hosts],
        "host_names": [tx.fleet.hosts[host_id].name for host_id in hosts],
        "start_date": date_text(window.start_at),
        "end_date": date_text(window.end_at),
        "reason": window.reason,
        "force": window.forced,
        "created_at": stamp_text(window.created_at),
    }
