"""Changing and deleting leases."""

from collections.abc import Container, Sequence
from dataclasses import replace

from blazarlite.context import Context
from blazarlite.errors import InvalidInput, InvalidStatus
from blazarlite.model.booking import Booking
from blazarlite.model.caller import Caller
from blazarlite.model.echoes import require_echoed
from blazarlite.model.events import EventKind
from blazarlite.model.requests import LeaseChange
from blazarlite.model.spec import Spec
from blazarlite.planner.demand import demand_of
from blazarlite.planner.goals import Agenda, Goal, Plan, Request
from blazarlite.planner.quotas.check import QuotaCheck, booked_sizes, may_pass_by_waiting
from blazarlite.planner.usage import Usage
from blazarlite.scheduling.apply import apply, schedule_now, wake
from blazarlite.scheduling.events import emit, updating
from blazarlite.scheduling.policy.kept_work import keep_move_target
from blazarlite.scheduling.policy.updating import asks_no_more, update_goal
from blazarlite.scheduling.policy.waiting import waiting_goal
from blazarlite.scheduling.reading import bookings_of, quota_usages
from blazarlite.scheduling.schedule import Operation, schedule
from blazarlite.scheduling.writing import release_leases, settle, write_transaction
from blazarlite.services.leases import resizing
from blazarlite.services.leases.commands import (
    is_changed,
    on_agents,
    require_command_change,
    set_command,
)
from blazarlite.services.leases.dates import Dates, changed_date_fields, changed_dates
from blazarlite.services.leases.flavor_lookup import with_changed_flavors
from blazarlite.services.leases.preconditions import require_match
from blazarlite.services.leases.preemptible import as_asked, require_may_give_up
from blazarlite.services.leases.queries import find_lease_to_change
from blazarlite.services.leases.queueing import (
    join_queue,
    require_movable,
    require_possible,
    set_sooner,
)
from blazarlite.services.leases.sharing import require_allowed, share
from blazarlite.services.leases.specs import changed_spec, require_filters_within_limit
from blazarlite.store.models import Lease, LeaseStatus
from blazarlite.store.transaction import Writing
from blazarlite.views import View
from blazarlite.views.affected import displacing_view
from blazarlite.views.leases import LOCAL, lease_view


def update_lease(
    context: Context,
    caller: Caller,
    lease_id: str,
    request: LeaseChange,
    etags: Container[str] | None,
    dry_run: bool,
) -> View:
    """Give a lease another name or note, or other co-users, dates or specs.

    The result has the `lease`, and what a resize has `released`, if anything.
    """
    request = with_changed_flavors(context, caller, lease_id, request)
    work = resizing.count_work(context, caller, lease_id, request)
    return schedule(_Update(context, caller, lease_id, request, etags, work), dry_run)


def delete_lease(
    context: Context, caller: Caller, lease_id: str, etags: Container[str] | None
) -> None:
    with write_transaction(context, by=caller) as tx:
        lease = find_lease_to_change(context, tx, caller, lease_id)
        require_match(tx, lease, etags)
        remove_leases(tx, [lease])


def remove_leases(tx: Writing, leases: Sequence[Lease]) -> None:
    def mark(lease: Lease) -> None:
        lease.deleted_at = tx.now
        emit(tx, lease, EventKind.DELETED)

    release_leases(tx, leases, mark)


class _Update(Operation[View]):
    def __init__(
        self,
        context: Context,
        caller: Caller,
        lease_id: str,
        request: LeaseChange,
        etags: Container[str] | None,
        work: resizing.Counts,
    ) -> None:
        super().__init__(context, caller)
        self._work = work
        self._caller, self._lease_id, self._request, self._etags = caller, lease_id, request, etags
        self.is_small = replace(request, name=None, note=None, users=None) == LeaseChange()

    def prepare(self, tx: Writing) -> None:
        self._lease = find_lease_to_change(self.context, tx, self._caller, self._lease_id)
        require_match(tx, self._lease, self._etags)
        fields = ("project_id", "user_id", "status", "series_id")
        shown = {name: getattr(self._lease, name) for name in fields}
        # A parent has its own name for this zone.
        zone = {} if self._caller.parent_seconds else {"zone": LOCAL}
        require_echoed(self._request.echoes, shown | zone)
        require_allowed(tx, self._caller, self._lease, self._request)
        require_command_change(tx, self._caller, self._lease, self._request.command)
        require_may_give_up(self._caller, self._lease, self._request.preemptible)

    def agenda(self, tx: Writing) -> Agenda:
        lease, caller = self._lease, self._caller
        specs = _changed_specs(self.context, lease, self._request, caller.hidden(tx.private_keys))
        command = self._request.command
        specs = on_agents(specs, lease.command if command is None else command)
        specs = as_asked(specs, self._request.preemptible)
        resizing.require_sensible_releases(lease, self._request, specs, tx.now)
        date_fields = changed_date_fields(lease, self._request)
        if not date_fields and specs == [row.spec for row in lease.reservations]:
            return Agenda()
        self._require_changeable(tx)
        self._dates = dates = changed_dates(lease, date_fields, tx.now)
        self._keeps_lead = not (date_fields and date_fields.before_end_date)
        if lease.is_over(tx.now) and dates.end <= tx.now + 1:
            raise InvalidStatus(
                "The lease has ended; while its release is held it can be extended."
            )

        bookings = bookings_of(tx, lease.reservations)
        changed = [(*pair, dates.start, dates.end) for pair in zip(bookings, specs, strict=True)]
        if bookings[0].is_waiting:
            return self._agenda_while_waiting(tx, changed)
        has_quota = not caller.is_admin and tx.limits(lease.project_id) is not None
        # A lease that only shrinks is not judged, and so takes no more optional hosts.
        is_judged = has_quota and not all(asks_no_more(*change) for change in changed)
        quota = _quota_for(tx, lease, dates, bookings) if is_judged else None
        rests = resizing.resized_bookings(
            self.context, tx, lease, self._request, changed, self._work
        )
        goals = [
            update_goal(*change, may_grow=is_judged or not has_quota, resized=rest)
            for change, rest in zip(changed, rests, strict=True)
        ]
        if is_judged:
            # Optional hosts that it is owed must not be what puts it over the quota.
            goals = [replace(goal, keep=replace(goal.keep, had=0)) for goal in goals]
        return Agenda([Request(goals)], quota=quota)

    def _agenda_while_waiting(
        self, tx: Writing, changed: Sequence[tuple[Booking, Spec, int, int]]
    ) -> Agenda:
        """Store the new wish, which the queue then looks at in its turn."""
        if self._dates.start <= tx.now:
            raise InvalidInput("start_date: a lease can wait only for a start that is still ahead")
        goals = [waiting_goal(*change) for change in changed]
        quota, project_id = QuotaCheck(tx.fleet), self._lease.project_id
        if not self._caller.is_admin and tx.limits(project_id):
            quota = _quota_for(tx, self._lease, self._dates, [])
            demands = [demand_of(spec, start, end, project_id) for _, spec, start, end in changed]
            over_quota = quota.over_any_placement(Usage(), demands)
            if over_quota and not may_pass_by_waiting(over_quota):
                raise over_quota
        require_possible(self.context, tx, quota, goals)
        return Agenda(goals=goals)

    def finish(self, tx: Writing, plan: Plan) -> View:
        lease, name = self._lease, self._request.name
        released = resizing.given_back(tx, plan)
        with updating(tx, lease) as details:
            details["reason"] = resizing.in_words(released)
            if plan.changes:
                self._rebook(tx, plan)
            if name and name != lease.name:
                lease.name, lease.updated_at = name, tx.now
            share(tx, lease, self._request)
            if is_changed(lease, self._request.command):
                set_command(lease, self._request.command)
                lease.updated_at = tx.now
            self._follow_wish(tx, plan)
        settle(tx)
        reply = {"lease": lease_view(tx, lease)} | ({"released": released} if released else {})
        return reply | displacing_view(tx, self._caller, plan)

    def _follow_wish(self, tx: Writing, plan: Plan) -> None:
        lease, was_sooner = self._lease, self._lease.sooner
        if set_sooner(tx, lease, self._request):
            lease.updated_at = tx.now
            # A member may not take an admin's exemption from the quota to other times.
            lease.by_admin &= self._caller.is_admin or not lease.sooner
            join_queue(tx, lease)
        if lease.sooner and lease.is_unstarted(tx.now):
            require_movable(row.spec for row in lease.reservations)
        has_joined = lease.sooner > was_sooner
        if plan.changes or has_joined:
            lease.by_admin &= self._caller.is_admin
        if plan.changes and (lease.sooner or lease.status == LeaseStatus.WAITING):
            # Its entry is under its first reservation, which may be unchanged.
            join_queue(tx, lease)
        own = (change for change in plan.changes.values() if change.before.lease_id == lease.id)
        if has_joined or any(_size_and_dates(c.before) != _size_and_dates(c.after) for c in own):
            lease.queued_revision = tx.revision
            # Checking the ETag has counted its old place.
            tx.queue_positions.clear()

    def _require_changeable(self, tx: Writing) -> None:
        if not self._lease.can_go_on(tx.now):
            raise InvalidStatus("The lease has ended; only its name and note can change.")

    def _rebook(self, tx: Writing, plan: Plan) -> None:
        self._require_changeable(tx)
        lease, dates, was_over = self._lease, self._dates, self._lease.is_over(tx.now)
        lead = lease.before_end_lead if self._keeps_lead else dates.before_end_lead
        _set_dates(tx, lease, dates._replace(before_end_lead=lead))
        wake(tx, lease)
        apply(tx, plan)
        if was_over:
            _revive(tx, lease)


def _size_and_dates(booking: Booking) -> tuple[object, ...]:
    spec = booking.spec
    return spec.size, spec.fewest_slots, spec.most_slots, booking.start, booking.end


def _quota_for(tx: Writing, lease: Lease, dates: Dates, bookings: Sequence[Booking]) -> QuotaCheck:
    """Build the quota check for a change, which judges only what it adds. Raises QuotaExceeded."""
    usages, length = quota_usages(tx, lease.project_id, lease.user_id), dates.end - dates.start
    is_longer = length > lease.end_at - lease.start_at
    is_later = dates.start > lease.start_at and dates.end > lease.end_at
    for usage in usages:
        if error := (is_longer and usage.over_duration(length)) or (
            is_later and usage.over_advance(dates.start)
        ):
            raise error
    return QuotaCheck(tx.fleet, usages, usages[0].account.charges(lease.id), booked_sizes(bookings))


def _set_dates(tx: Writing, lease: Lease, dates: Dates) -> None:
    is_extended, warned_at = dates.end > lease.end_at, lease.before_end_at
    if dates[0] != lease.start_at:
        lease.promised_start_at = None
    lease.start_at, lease.end_at, lease.before_end_lead = dates
    if is_extended or lease.before_end_at > max(warned_at, tx.now):
        lease.warn_again()


def _revive(tx: Writing, lease: Lease) -> None:
    """Let a lease whose end was held run on, now that it has been extended."""
    lease.release_held, lease.cloud_end_at, lease.status_message = False, None, None
    lease.ended_because = None
    bookings = bookings_of(tx, lease.reservations)
    # A move may have been closed as the end began, before the cloud showed a later one.
    closed = [booking for booking in bookings if booking.has_move_target and not booking.open_move]
    schedule_now(tx, [Goal(booking, keep_move_target(booking)) for booking in closed])
    # Its hosts may have failed or changed while it held none.
    tx.woken.update(booking.id for booking in bookings)


def _changed_specs(
    context: Context, lease: Lease, request: LeaseChange, hidden: frozenset[str]
) -> list[Spec]:
    specs = {row.uuid: row.spec for row in lease.reservations}
    seen = set()
    for index, change in enumerate(request.reservations):
        where, uuid = f"reservations[{index}]", (change.id or "").lower()
        if uuid not in specs:
            raise InvalidInput(f"{where}.id: the lease has no such reservation")
        if uuid in seen:
            raise InvalidInput(f"{where}.id: is given twice")
        seen.add(uuid)
        specs[uuid] = changed_spec(context, specs[uuid], change, where, hidden)
    if seen:
        require_filters_within_limit(specs.values())
    return list(specs.values())
