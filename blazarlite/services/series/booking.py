"""Booking and deleting a series, whose occurrences are ordinary leases."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from uuid import uuid4

from sqlalchemy import select

from blazarlite.config import seconds
from blazarlite.context import Context
from blazarlite.dates import date_text, stamp_text
from blazarlite.errors import BlazarliteError, InvalidInput
from blazarlite.model.caller import Caller
from blazarlite.model.events import EventKind
from blazarlite.model.limits import (
    MAX_LEASE_FILTER_TEXT,
    MAX_SERIES_RESERVATIONS,
)
from blazarlite.model.requests import DateRequest, NewSeries, OnConflict
from blazarlite.model.spec import Spec, filter_length
from blazarlite.planner.goals import Agenda, Plan
from blazarlite.scheduling.apply import apply
from blazarlite.scheduling.events import emit
from blazarlite.scheduling.reading import quota_check
from blazarlite.scheduling.refusals import brief_error, error_for
from blazarlite.scheduling.schedule import Operation, schedule
from blazarlite.scheduling.writing import write_transaction
from blazarlite.services.identity.owners import admit_owner
from blazarlite.services.leases.booking import new_lease, new_request
from blazarlite.services.leases.commands import on_agents, require_new_command, set_command
from blazarlite.services.leases.dates import Dates, new_dates
from blazarlite.services.leases.flavor_lookup import with_flavors
from blazarlite.services.leases.preconditions import Idempotency, made_before
from blazarlite.services.leases.preemptible import as_asked
from blazarlite.services.leases.queries import require_owner
from blazarlite.services.leases.sharing import require_co_users, share_new
from blazarlite.services.leases.specs import new_specs
from blazarlite.services.leases.updating import remove_leases
from blazarlite.services.series.occurrences import occurrences
from blazarlite.services.series.queries import find_series, series_view, view_with_leases
from blazarlite.store.models import Lease, LeaseSeries
from blazarlite.store.transaction import Writing
from blazarlite.views import View
from blazarlite.views.affected import displacing_view
from blazarlite.views.leases import lease_view


def create_series(
    context: Context,
    caller: Caller,
    request: NewSeries,
    idempotency: Idempotency | None,
    dry_run: bool,
) -> View:
    with context.database.read() as tx:
        # First, as the dates of a repeated request may have passed.
        if earlier := made_before(tx, caller, idempotency, LeaseSeries):
            return series_view(tx, earlier)
        now = tx.now
    wanted = occurrences(request, now)
    request = with_flavors(context, caller, request)
    return schedule(_Create(context, caller, request, idempotency, wanted), dry_run)


def delete_series(context: Context, caller: Caller, series_id: str) -> None:
    with write_transaction(context, by=caller) as tx:
        series = find_series(tx, caller, series_id)
        require_owner(context, caller, series.user_id, "series'")
        series.deleted_at = tx.now
        not_started = select(Lease).where(
            Lease.series_id == series.id, Lease.deleted_at.is_(None), Lease.start_at > tx.now
        )
        if context.settings.leases.owner_only and not caller.is_admin:
            # One that was handed over by itself is not the caller's to delete.
            not_started = not_started.where(Lease.user_id == caller.user_id)
        remove_leases(tx, tx.session.scalars(not_started.order_by(Lease.id)).all())


class _Create(Operation[View]):
    def __init__(
        self,
        context: Context,
        caller: Caller,
        request: NewSeries,
        idempotency: Idempotency | None,
        wanted: Sequence[DateRequest],
    ) -> None:
        super().__init__(context, caller)
        self._caller, self._request, self._idempotency = caller, request, idempotency
        self._wanted, self._may_skip = wanted, request.on_conflict == OnConflict.SKIP

    def prepare(self, tx: Writing) -> View | None:
        if earlier := made_before(tx, self._caller, self._idempotency, LeaseSeries):
            return series_view(tx, earlier)
        require_co_users(tx, self._caller, self._request.users)
        require_new_command(tx, self._caller, self._request.command)
        return None

    def agenda(self, tx: Writing) -> Agenda:
        caller, lead = self._caller, seconds(tx.settings.leases.before_end_minutes)
        specs = new_specs(self.context, self._request.reservations, caller.hidden(tx.private_keys))
        specs = as_asked(on_agents(specs, self._request.command), self._request.preemptible)
        _require_within_limits(specs, len(self._wanted))
        self._dates = [new_dates(date_fields, tx.now, lead) for date_fields in self._wanted]
        self._asked = [
            replace(new_request(tx, caller, dates, specs), may_skip=self._may_skip)
            for dates in self._dates
        ]
        return Agenda(self._asked, quota=quota_check(tx, caller))

    def review(self, tx: Writing, plan: Plan) -> None:
        for refusal in plan.refusals.values():
            if isinstance(refusal.error, InvalidInput):
                raise refusal.error
        if plan.refusals and (not self._may_skip or len(plan.refusals) == len(self._wanted)):
            first = min(plan.refusals)
            raise self._with_occurrence(error_for(self.context, tx, plan.refusals[first]), first)
        self._skipped = [
            _skipped(position + 1, self._dates[position], brief_error(tx.fleet, refusal))
            for position, refusal in plan.refusals.items()
        ]
        # Here, as making so many rows under the lock would keep others waiting.
        self._leases = [
            new_lease(tx, self._request.name, dates, self._asked[position])
            for position, dates in enumerate(self._dates)
            if position not in plan.refusals
        ]

    def finish(self, tx: Writing, plan: Plan) -> View:
        admit_owner(tx, self._caller)
        series, leases = self._new_series(tx), self._leases
        for lease in leases:
            lease.series_id, lease.created_at = series.id, tx.now
            share_new(lease, self._request)
            set_command(lease, self._request.command)
        apply(tx, plan, new=leases)
        for lease in leases:
            emit(tx, lease, EventKind.CREATED)
        view = view_with_leases(series, [lease_view(tx, lease) for lease in leases])
        return view | displacing_view(tx, self._caller, plan)

    def _with_occurrence(self, error: BlazarliteError, position: int) -> BlazarliteError:
        """Add to what a lease at these dates would be told which occurrence that is."""
        number, dates = position + 1, self._dates[position]
        reason = str(error).replace("The same lease fits", "That occurrence alone fits")
        message = (
            f"{reason.removesuffix('.')}. This is occurrence {number} of {len(self._wanted)},"
            f" at {stamp_text(dates.start)} UTC{', and none can be booked' * self._may_skip}."
        )
        start, end = date_text(dates.start), date_text(dates.end)
        which = {"number": number, "start_date": start, "end_date": end}
        return type(error)(message, **error.details, occurrence=which)

    def _new_series(self, tx: Writing) -> LeaseSeries:
        series = LeaseSeries(
            id=str(uuid4()),
            revision=tx.revision,
            name=self._request.name,
            project_id=self._caller.project_id,
            user_id=self._caller.user_id,
            rrule=self._request.rrule.text,
            timezone=self._request.timezone.key,
            on_conflict=self._request.on_conflict,
            skipped=self._skipped,
            created_at=tx.now,
        )
        series.idempotency_key, series.request_digest = self._idempotency or (None, None)
        share_new(series, self._request)
        tx.session.add(series)
        tx.flush()
        return series


def _require_within_limits(specs: Sequence[Spec], count: int) -> None:
    """Refuse a series so large that storing it would hold up everyone else's writes."""
    if count * len(specs) > MAX_SERIES_RESERVATIONS:
        raise InvalidInput(
            f"reservations: {len(specs)} in each of {count} occurrences are more than"
            f" the {MAX_SERIES_RESERVATIONS} that a series may have"
        )
    if count * filter_length(specs) > MAX_LEASE_FILTER_TEXT:
        raise InvalidInput("reservations: filters may be 1 MiB, added up over the occurrences")


def _skipped(number: int, dates: Dates, error: BlazarliteError) -> dict[str, Any]:
    window = {"start_at": dates.start, "end_at": dates.end}
    return {"number": number, **window, "error_name": error.name, "reason": str(error)}
