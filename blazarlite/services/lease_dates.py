"""The rules for a lease's dates."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from blazarlite.dates import When
from blazarlite.errors import InvalidInput
from blazarlite.services.limits import MAX_AHEAD_SECONDS, MAX_YEARS
from blazarlite.store.models import Lease

_GRACE_SECONDS = 60


class Dates(NamedTuple):
    start: int
    end: int
    before_end_lead: int

    @staticmethod
    def of(lease: Lease) -> "Dates":
        return Dates(lease.start_at, lease.end_at, lease.before_end_lead)


def new_dates(fields: Mapping[str, Any], now: int, default_lead: int) -> Dates:
    start = booking_time(fields["start_date"], "start_date", now)
    end = _end(fields, start, now)
    if end is None:
        raise InvalidInput("end_date: is required, unless duration_seconds is given")
    if end <= start:
        raise InvalidInput("end_date: must be after start_date")
    return Dates(start, end, _lead(fields, start, end, now, default_lead))


def changed_date_fields(lease: Lease, fields: Mapping[str, Any]) -> dict[str, Any]:
    """The dates in an update that differ from the stored ones."""
    stored = {
        "start_date": lease.start_at,
        "end_date": lease.end_at,
        "before_end_date": lease.before_end_at,
    }
    changed = {
        name: fields[name]
        for name, at in stored.items()
        if fields.get(name) and not fields[name].means(at)
    }
    duration = fields.get("duration_seconds")
    if duration and (changed or duration != lease.end_at - lease.start_at):
        changed["duration_seconds"] = duration
    return changed


def changed_dates(lease: Lease, changed: Mapping[str, Any], now: int) -> Dates:
    start, is_active = lease.start_at, lease.start_at <= now
    if "start_date" in changed:
        if is_active and changed["start_date"].resolve(now) != start:
            raise InvalidInput("start_date: cannot change once the lease has started")
        start = booking_time(changed["start_date"], "start_date", now)
    end = _end(changed, start, now) or lease.end_at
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


def _end(fields: Mapping[str, Any], start: int, now: int) -> int | None:
    end, duration = fields.get("end_date"), fields.get("duration_seconds")
    if end and duration:
        raise InvalidInput("duration_seconds: give it or end_date, not both")
    if duration:
        return booking_time(When(start + duration), "duration_seconds: the end", now)
    return booking_time(end, "end_date", now) if end else None


def _lead(fields: Mapping[str, Any], start: int, end: int, now: int, otherwise: int) -> int:
    if not fields.get("before_end_date"):
        return otherwise
    at = booking_time(fields["before_end_date"], "before_end_date", now)
    if not start <= at <= end:
        raise InvalidInput("before_end_date: must lie between start_date and end_date")
    return end - at
