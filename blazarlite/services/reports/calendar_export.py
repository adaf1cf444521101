"""Leases as an iCalendar file."""

from collections.abc import Iterator
from datetime import UTC, datetime
from operator import attrgetter

from icalendar import Calendar, Event, vText

from blazarlite.context import Context
from blazarlite.model.caller import Caller
from blazarlite.model.requests import LeaseQuery
from blazarlite.model.wording import NO_ROOM_CAME
from blazarlite.services.leases.queries import in_pages, listed_leases
from blazarlite.store.models import Lease, LeaseStatus, Reservation
from blazarlite.turns import WRITES

_END = b"END:VCALENDAR\r\n"
_MAX_SEQUENCE = 2**31 - 1


class _Verbatim(vText):
    """vText takes a backslash before an N for a line break, which would spoil `LAB\\Nora`."""

    def to_ical(self) -> bytes:
        return rb"\\".join(vText(part).to_ical() for part in self.split("\\"))


def export_leases(context: Context, caller: Caller, query: LeaseQuery) -> Iterator[bytes]:
    """Yield the file in parts, each with a page of leases."""

    def read(page: LeaseQuery) -> list[Lease]:
        with context.database.read() as tx:
            return list(listed_leases(tx, caller, page))

    calendar = Calendar()
    calendar.add("version", "2.0")
    calendar.add("prodid", "-//blazarlite//leases//EN")
    calendar.add("x-wr-calname", "blazarlite")
    heading = calendar.to_ical().removesuffix(_END)
    for leases in in_pages(read, query, attrgetter("uuid")):
        yield heading + b"".join(_event(lease).to_ical() for lease in leases)
        heading = b""
    yield _END


def _event(lease: Lease) -> Event:
    WRITES.give_way()
    event = Event()
    event.add("uid", lease.uuid)
    event.add("summary", _Verbatim(lease.name))
    event.add("description", _Verbatim(_description(lease)))
    event.add("status", _status(lease))
    # The machines are busy then, and not their user.
    event.add("transp", "TRANSPARENT")
    event.add("sequence", _sequence(lease))
    times = {
        "dtstart": lease.start_at,
        "dtend": lease.end_at,
        "created": lease.created_at,
        "dtstamp": lease.updated_at,
        "last-modified": lease.updated_at,
    }
    if lease.end_at <= lease.start_at:
        del times["dtend"]  # RFC 5545 allows only a later one.
    for name, at in times.items():
        event.add(name, datetime.fromtimestamp(at, UTC))
    return event


def _status(lease: Lease) -> str:
    reason = lease.zone_copy.get("status_reason") if lease.zone_copy else lease.end_reason
    if lease.status == LeaseStatus.ERROR or reason == NO_ROOM_CAME:
        return "CANCELLED"
    return "TENTATIVE" if lease.status == LeaseStatus.WAITING else "CONFIRMED"


def _sequence(lease: Lease) -> int:
    """Compute the event's SEQUENCE, which starts at 0 and rises as the lease changes.

    It has two parts, as a rename raises only `updated_at` and two moves may share a second.
    """
    rebookings = lease.generation - len(lease.reservations)
    return min(max(0, rebookings + lease.updated_at - lease.created_at), _MAX_SEQUENCE)


def _description(lease: Lease) -> str:
    facts = {
        "Status": lease.status,
        "Reason": lease.end_reason,
        "Project": lease.project_id,
        "User": lease.user_id,
        "Shared with": ", ".join(lease.users or ()),
        "Lease": lease.uuid,
        "Series": lease.series_id,
        "Zone": lease.zone_copy and lease.zone_copy["zone"],
        "Note": lease.note,
    }
    lines = [f"{label}: {value}" for label, value in facts.items() if value]
    return "\n".join([*map(_request, lease.reservations), *lines])


def _request(reservation: Reservation) -> str:
    spec = reservation.spec
    count = f"{spec.minimum} to {spec.maximum}" if spec.minimum < spec.maximum else spec.minimum
    size = " ".join(f"{name}={amount}" for name, amount in spec.size.items())
    return f"Whole hosts: {count}" if spec.whole else f"Instances: {count} of {size}"
