"""Finding a lease by name or id, and waiting for it to reach a status."""

import re
import time
from collections.abc import Callable
from dataclasses import replace
from urllib.parse import urlencode

from blazarlite.cli import times
from blazarlite.cli.client import Client, Json, Refused, Unavailable
from blazarlite.cli.failure import ExitCode, Failure

LIFE = ("PENDING", "STARTING", "ACTIVE", "TERMINATING", "TERMINATED")
STATUSES = (*LIFE, "ERROR")
FINAL = ("TERMINATED", "ERROR")

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_CHOICES_SHOWN = 5
_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 1.0


def find_lease(client: Client, reference: str) -> Json:
    """A name that is used again and again means its one unfinished lease."""
    if found := by_id(client, reference):
        return found
    listed: list[Json] = client.get(f"/leases?{query(name=reference)}")["leases"]
    named = [each for each in listed if each["name"] == reference]
    matches = [each for each in named if each["status"] not in FINAL] or named
    if not matches:
        raise Failure(f"No lease has the name or id {reference!r}.", ExitCode.LEASE_LOST)
    return only_one(matches, "leases", reference)


def only_one(matches: list[Json], plural: str, reference: str) -> Json:
    if len(matches) > 1:
        ids = ", ".join(each["id"] for each in matches[:_CHOICES_SHOWN])
        more = ", ..." if len(matches) > _CHOICES_SHOWN else "."
        raise Failure(f"{len(matches)} {plural} are named {reference!r}; give an id: {ids}{more}")
    return matches[0]


def query(**filters: str | None) -> str:
    given = {key: value for key, value in filters.items() if value is not None}
    return urlencode(given, errors="surrogateescape")


def wait_for(
    client: Client, reference: str, wanted: str, timeout: float, report: Callable[[str], None]
) -> Json:
    """Poll until the lease has the status, through any time that the server is away."""
    deadline = time.monotonic() + timeout
    pause = _FIRST_PAUSE_SECONDS
    lease: Json | None = None
    while True:
        patience = min(client.timeout, max(deadline - time.monotonic(), _LONGEST_PAUSE_SECONDS))
        hurried = replace(client, timeout=patience)
        try:
            lease = by_id(hurried, lease["id"]) if lease else find_lease(hurried, reference)
        except Unavailable as error:
            last_seen = str(error)
            report(f"Still trying. {error}")
        else:
            if lease is None:
                raise Failure(f"Lease {reference!r} was deleted.", ExitCode.LEASE_LOST)
            if _has_reached(lease, wanted):
                return lease
            last_seen = f"It is {_standing(lease)}"
            report(_outlook(lease, wanted))
        remaining = deadline - time.monotonic()
        if remaining <= 0:
            raise Failure(
                f"Timed out after {timeout:g} s waiting for {reference!r} to be {wanted}."
                f" {last_seen}",
                ExitCode.TIMED_OUT,
            )
        time.sleep(min(pause, remaining))
        pause = min(pause * 1.5, _LONGEST_PAUSE_SECONDS)


def _has_reached(lease: Json, wanted: str) -> bool:
    status = lease["status"]
    if status == wanted:
        return True
    passed = status in LIFE and wanted in LIFE and LIFE.index(status) > LIFE.index(wanted)
    # STARTING and TERMINATING can be over between two polls.
    if passed and (wanted, status) in (("STARTING", "ACTIVE"), ("TERMINATING", "TERMINATED")):
        return True
    if passed or status in FINAL:
        raise Failure(
            f"Lease {lease['name']!r} will not be {wanted}. It is {_standing(lease)}",
            ExitCode.LEASE_LOST,
        )
    return False


def _outlook(lease: Json, wanted: str) -> str:
    is_before_start = lease["status"] in ("PENDING", "STARTING") and wanted in LIFE[:3]
    event, date = ("starts", "start_date") if is_before_start else ("ends", "end_date")
    return f"{lease['name']} {event} {times.local(lease[date])}. It is {_standing(lease)}"


def _standing(lease: Json) -> str:
    reason = lease["status_reason"]
    return f"{lease['status']}: {reason}" if reason else f"{lease['status']}."


def by_id(client: Client, given: str, plural: str = "leases", noun: str = "lease") -> Json | None:
    if not _UUID.fullmatch(given):
        return None
    try:
        found: Json = client.get(f"/{plural}/{given.lower()}")[noun]
    except Refused as error:
        if error.status == 404:
            return None
        raise
    return found
