"""Booking a lease: at a given time, from an offer, or as early as it fits."""

from collections.abc import Sequence
from dataclasses import replace
from uuid import uuid4

from blazarlite.config import seconds
from blazarlite.context import Context
from blazarlite.dates import When
from blazarlite.errors import Forbidden
from blazarlite.model.booking import Booking
from blazarlite.model.caller import NO_PROJECT, Caller
from blazarlite.model.events import EventKind
from blazarlite.model.holding import Holding
from blazarlite.model.requests import NewLease
from blazarlite.model.spec import Spec
from blazarlite.planner.goals import Agenda, Plan, Request
from blazarlite.planner.openings import Openings
from blazarlite.planner.quotas.check import may_pass_by_waiting
from blazarlite.scheduling.apply import apply, wake
from blazarlite.scheduling.events import emit
from blazarlite.scheduling.policy.updating import new_goal
from blazarlite.scheduling.reading import quota_check
from blazarlite.scheduling.refusals import error_for
from blazarlite.scheduling.schedule import Operation, schedule
from blazarlite.services.identity.owners import admit_owner
from blazarlite.services.leases.commands import on_agents, require_new_command, set_command
from blazarlite.services.leases.dates import Dates, new_dates
from blazarlite.services.leases.flavor_lookup import names_flavors, with_flavors
from blazarlite.services.leases.offers import openings_for, usage_open_to, with_offer
from blazarlite.services.leases.preconditions import Idempotency, booked_before
from blazarlite.services.leases.preemptible import as_asked
from blazarlite.services.leases.queueing import (
    join_queue,
    require_possible,
    require_sensible,
    set_sooner,
)
from blazarlite.services.leases.sharing import require_co_users, share_new
from blazarlite.services.leases.specs import new_specs
from blazarlite.store.models import Lease, LeaseStatus, Reservation
from blazarlite.store.transaction import Writing
from blazarlite.views import View
from blazarlite.views.affected import displacing_view
from blazarlite.views.leases import lease_view

_FEW_RESERVATIONS, _FEW_SLOTS, _SHORT_OPTIONS = 4, 200, 2000


def create_lease(
    context: Context,
    caller: Caller,
    request: NewLease,
    idempotency: Idempotency | None,
    dry_run: bool,
) -> View:
    """Place a new lease and store it."""
    if idempotency and names_flavors(request):
        # First, as the cloud may have gone away since, or the flavor.
        with context.database.read() as tx:
            if earlier := booked_before(tx, caller, idempotency):
                return lease_view(tx, earlier)
    request = with_flavors(context, caller, request)
    return schedule(_Create(context, caller, request, idempotency), dry_run)


class _Create(Operation[View]):
    def __init__(
        self, context: Context, caller: Caller, request: NewLease, idempotency: Idempotency | None
    ) -> None:
        super().__init__(context, caller)
        self._caller, self._request, self._idempotency = caller, request, idempotency
        self.is_small = _is_small(request)
        self.needs_solver = bool(request.earliest) and len(request.reservations) > 1
        self._no_opening: Openings | None = None
        """The search for the earliest start, if that has found none."""

    def prepare(self, tx: Writing) -> View | None:
        if earlier := booked_before(tx, self._caller, self._idempotency):
            return lease_view(tx, earlier)
        require_co_users(tx, self._caller, self._request.users)
        require_new_command(tx, self._caller, self._request.command)
        return None

    def agenda(self, tx: Writing) -> Agenda:
        caller, request, may_rearrange = self._caller, self._request, True
        if request.offer:
            request = with_offer(tx, caller, request, request.offer)
        specs = new_specs(self.context, request.reservations, caller.hidden(tx.private_keys))
        specs = as_asked(on_agents(specs, request.command), request.preemptible)
        if request.earliest:
            usage = usage_open_to(self.context, tx, specs)
            openings = openings_for(self.context, tx, caller, request.earliest, specs, usage)
            start = openings.first()
            # With no window, moving others may still make room at the first start allowed.
            self._no_opening = None if start else openings
            may_rearrange = not start or usage is not tx.usage
            request = replace(request, start_date=When(start or openings.earliest))
        self._dates = new_dates(request, tx.now, seconds(tx.settings.leases.before_end_minutes))
        require_sensible(request, specs, self._dates.start, tx.now)
        self._asked = new_request(tx, caller, self._dates, specs, may_rearrange)
        return Agenda([self._asked], quota=quota_check(tx, caller))

    def review(self, tx: Writing, plan: Plan) -> None:
        for refusal in plan.refusals.values():
            may_wait = not refusal.error or may_pass_by_waiting(refusal.error)
            if self._request.wait and may_wait and self._dates.start > tx.now:
                require_possible(self.context, tx, quota_check(tx, self._caller), self._asked.goals)
                continue
            is_partial = self._no_opening and self._no_opening.has_untried_starts()
            raise error_for(
                self.context, tx, replace(refusal, proven=False) if is_partial else refusal
            )

    def finish(self, tx: Writing, plan: Plan) -> View:
        admit_owner(tx, self._caller)
        lease = new_lease(tx, self._request.name, self._dates, self._asked)
        lease.idempotency_key, lease.request_digest = self._idempotency or (None, None)
        share_new(lease, self._request)
        set_command(lease, self._request.command)
        lease.queued_revision, lease.by_admin = tx.revision, self._caller.is_admin
        set_sooner(tx, lease, self._request)
        if plan.refusals:
            self._store_waiting(tx, lease)
        else:
            apply(tx, plan, new=[lease])
        if lease.sooner or plan.refusals:
            join_queue(tx, lease)
        emit(tx, lease, EventKind.CREATED)
        return lease_view(tx, lease) | displacing_view(tx, self._caller, plan)

    def _store_waiting(self, tx: Writing, lease: Lease) -> None:
        # The plan holds nothing, so nothing has checked it for leases that were booked since.
        if over_quota := quota_check(tx, self._caller).over_new_lease(lease.start_at, lease.end_at):
            raise over_quota
        lease.status = LeaseStatus.WAITING
        wake(tx, lease)
        tx.store_leases([lease])
        for row in lease.reservations:
            row.holding = Holding()


def new_request(
    tx: Writing, caller: Caller, dates: Dates, specs: Sequence[Spec], may_rearrange: bool = True
) -> Request:
    """Make the goals of a new lease."""
    if caller.project_id == NO_PROJECT:
        raise Forbidden("A lease belongs to a project; use a token that is scoped to one.")
    owner = (caller.project_id, caller.user_id)
    bookings = (
        Booking(str(uuid4()), *owner, spec, dates.start, dates.end, tx.now, position=position)
        for position, spec in enumerate(specs)
    )
    return Request([new_goal(booking, may_rearrange) for booking in bookings])


def new_lease(tx: Writing, name: str, dates: Dates, request: Request) -> Lease:
    """Make the rows of a lease whose goals are met."""
    bookings, idle = [goal.keep for goal in request.goals], tx.settings.idle
    return Lease(
        uuid=str(uuid4()),
        name=name,
        project_id=bookings[0].project_id,
        user_id=bookings[0].user_id,
        start_at=dates.start,
        end_at=dates.end,
        before_end_lead=dates.before_end_lead,
        idle_seconds=seconds(idle.minutes) or None,
        idle_grace_seconds=seconds(idle.grace_minutes) if seconds(idle.minutes) else None,
        created_at=tx.now,
        reservations=[
            Reservation(
                uuid=booking.uuid, position=booking.position, spec=booking.spec, bindings=[]
            )
            for booking in bookings
        ],
    )


def _is_small(request: NewLease) -> bool:
    return (
        not request.earliest
        and 0 < len(request.reservations) <= _FEW_RESERVATIONS
        and all(
            max(wanted.amount or 0, wanted.max or wanted.min or 0) <= _FEW_SLOTS
            and len(str(wanted.options)) <= _SHORT_OPTIONS
            for wanted in request.reservations
        )
    )
