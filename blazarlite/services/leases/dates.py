"""The rules for the dates of a lease, a maintenance window and a query."""

from dataclasses import replace
from typing import NamedTuple

from blazarlite.dates import When, stamp_text
from blazarlite.errors import InvalidInput
from blazarlite.model.limits import MAX_AHEAD_SECONDS, MAX_YEARS
from blazarlite.model.requests import NOW, DateRequest, OfferQuery, ReportQuery, WindowSearch
from blazarlite.store.models import Lease

_GRACE_SECONDS = 60
_DEFAULT_QUERY_SECONDS = 7 * 24 * 3600


class Dates(NamedTuple):
    start: int
    end: int
    before_end_lead: int


def start_range(search: WindowSearch, now: int) -> tuple[int, int]:
    """Find the first and the last start that `not_before` and `not_after` allow."""
    duration, horizon = search.duration_seconds, now + MAX_AHEAD_SECONDS
    not_before = max(now, (search.not_before or NOW).resolve(now))
    booking_time(When(not_before), "not_before", now)
    booking_time(When(not_before + duration), "duration_seconds: the end", now)
    not_after = (search.not_after or When(horizon)).resolve(now)
    # A range that is merely too short has no offers, but cannot be booked.
    if not_after < not_before + (1 if isinstance(search, OfferQuery) else duration):
        raise InvalidInput("not_after: leaves less than duration_seconds after not_before or now")
    return not_before, min(not_after, horizon) - duration


def query_window(query: ReportQuery, now: int) -> tuple[int, int]:
    """Resolve a report's window, which may be past, and is a week from now unless given."""
    start = (query.start_date or NOW).resolve(now)
    end = (query.end_date or When(start + _DEFAULT_QUERY_SECONDS)).resolve(now)
    for name, at in (("start_date", start), ("end_date", end)):
        if not 0 <= at <= now + MAX_AHEAD_SECONDS:
            raise InvalidInput(f"{name}: must be from 1970 to {MAX_YEARS} years away")
    if end <= start:
        raise InvalidInput("end_date: must be after start_date")
    return start, end


def new_dates(wanted: DateRequest, now: int, default_lead: int) -> Dates:
    """Resolve and check the dates of something new."""
    if wanted.start_date is None:
        raise InvalidInput("start_date: is required")
    start = booking_time(wanted.start_date, "start_date", now)
    end = _end(wanted, start, now)
    if end is None:
        raise InvalidInput("end_date: is required, unless duration_seconds is given")
    if end <= start:
        raise InvalidInput("end_date: must be after start_date")
    return Dates(start, end, _lead(wanted, start, end, now, default_lead))


def changed_date_fields(lease: Lease, wanted: DateRequest) -> DateRequest | None:
    """Keep those of an update's dates that differ from the stored ones, if any do."""

    def if_changed(when: When | None, stored: int) -> When | None:
        return when if when and not when.means(stored) else None

    changed = DateRequest(
        start_date=if_changed(wanted.start_date, lease.start_at),
        end_date=if_changed(wanted.end_date, lease.end_at),
        before_end_date=if_changed(wanted.before_end_date, lease.before_end_at),
    )
    is_same_length = wanted.duration_seconds in (None, lease.end_at - lease.start_at)
    if changed == DateRequest() and is_same_length:
        return None
    return replace(changed, duration_seconds=wanted.duration_seconds)


def changed_dates(lease: Lease, changed: DateRequest | None, now: int) -> Dates:
    """Resolve and check a lease's dates after an update."""
    changed = changed or DateRequest()
    start, is_active = lease.start_at, lease.has_begun(now)
    if changed.start_date:
        if is_active and changed.start_date.resolve(now) != start:
            raise InvalidInput("start_date: cannot change once the lease has started")
        start = booking_time(changed.start_date, "start_date", now)
    end = _end(changed, start, now) or lease.end_at
    reached = max((reservation.own_time(now) for reservation in lease.reservations), default=now)
    if now < reached and end <= reached:
        raise InvalidInput(
            f"end_date: must be after {stamp_text(reached)} UTC, which the lease had reached"
            " before the clock was set back; or delete the lease"
        )
    if end <= start and not is_active:
        raise InvalidInput("end_date: must be after start_date")
    return Dates(start, end, _lead(changed, start, end, now, lease.before_end_lead))


def booking_time(when: When, field: str, now: int) -> int:
    at = when.resolve(now)
    if at < now - _GRACE_SECONDS:
        raise InvalidInput(f"{field}: is in the past")
    if at > now + MAX_AHEAD_SECONDS:
        raise InvalidInput(f"{field}: is more than {MAX_YEARS} years away")
    return max(at, now)


def _end(wanted: DateRequest, start: int, now: int) -> int | None:
    end, duration = wanted.end_date, wanted.duration_seconds
    if end and duration:
        raise InvalidInput("duration_seconds: give it or end_date, not both")
    if duration:
        return booking_time(When(start + duration), "duration_seconds: the end", now)
    return booking_time(end, "end_date", now) if end else None


def _lead(wanted: DateRequest, start: int, end: int, now: int, otherwise: int) -> int:
    if not wanted.before_end_date:
        return otherwise
    at = booking_time(wanted.before_end_date, "before_end_date", now)
    if not start <= at <= end:
        raise InvalidInput("before_end_date: must lie between start_date and end_date")
    return end - at
