"""Finding a lease or a series by name or id."""

import re
from contextlib import suppress

from blazarlite.cli.common.failure import ExitCode, Failure
from blazarlite.cli.common.projects import warn_of_project
from blazarlite.client import Connection, Json, NotFound, query
from blazarlite.client.waiting import FINAL, current

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_CHOICES_SHOWN = 5


def find_lease(client: Connection, reference: str) -> Json:
    """Find a lease by id or name.

    A name that is used again and again means its one unfinished lease. That is ambiguous if it is
    someone else's, and an ended one of that name is the caller's.
    """
    if _UUID.fullmatch(reference) and (found := current(client, reference.lower())):
        return found
    listed: list[Json] = client.get(f"/leases?{query(name=reference)}")["leases"]
    named = [lease for lease in listed if lease["name"] == reference]
    matches = [lease for lease in named if lease["status"] not in FINAL] or named
    if not matches:
        raise Failure(f"No lease has the name or id {reference!r}.", ExitCode.LEASE_LOST)
    if len(matches) == 1 and len(set(map(_owner, named))) > 1:
        caller = _owner(client.get("/whoami"))
        if _owner(matches[0]) != caller and caller in map(_owner, named):
            project, user = _owner(matches[0])
            raise Failure(
                f"Your lease {reference!r} has ended, and the one that has not is that of {user}"
                f" in {project}. If you mean it, give its id: {matches[0]['id']}"
            )
    return _only_one(matches, "leases", reference)


def _owner(lease: Json) -> tuple[str, str]:
    return lease["project_id"], lease["user_id"]


def find_series(client: Connection, reference: str) -> Json:
    """Find a series by id or name."""
    if _UUID.fullmatch(reference):
        with suppress(NotFound):
            return dict(client.get(f"/series/{reference.lower()}")["series"])
    named: list[Json] = client.get(f"/series?{query(name=reference)}")["series"]
    if not named:
        raise Failure(f"No series has the name or id {reference!r}.", ExitCode.LEASE_LOST)
    return _only_one(named, "series", reference)


def find_reservation(lease: Json, reference: str) -> Json:
    """Find a reservation by id, or by its place in the lease."""
    reservations: list[Json] = lease["reservations"]
    for number, reservation in enumerate(reservations):
        if reference.lower() in (str(number), reservation["id"]):
            return reservation
    raise Failure(
        f"Lease {lease['name']!r} has no reservation {reference!r};"
        f" give 0 to {len(reservations) - 1}, or an id.",
        ExitCode.USAGE,
    )


def lease_query(client: Connection, series: str | None, **filters: str | None) -> str:
    """Build the query string for a list of leases.

    A series' id is not looked up, because leases outlast their series.
    """
    warn_of_project(client, filters.get("project_id"))
    if series is not None and not _UUID.fullmatch(series):
        series = find_series(client, series)["id"]
    return query(series_id=series, **filters)


def _only_one(matches: list[Json], plural: str, reference: str) -> Json:
    if len(matches) > 1:
        ids = ", ".join(lease["id"] for lease in matches[:_CHOICES_SHOWN])
        more = ", ..." if len(matches) > _CHOICES_SHOWN else "."
        raise Failure(f"{len(matches)} {plural} are named {reference!r}; give an id: {ids}{more}")
    return matches[0]
