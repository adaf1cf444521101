"""Waiting for a lease to reach a status, and giving it back."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from blazarlite.client.connection import Connection, segment
from blazarlite.client.errors import InvalidStatus, LeaseLost, NotFound, TimedOut, Unavailable
from blazarlite.client.records import Json

UNSTARTED = ("WAITING", "PENDING")
LIFE = (*UNSTARTED, "STARTING", "ACTIVE", "TERMINATING", "TERMINATED")
STATUSES = (*LIFE, "ERROR")
FINAL = ("TERMINATED", "ERROR")

_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 1.0
_LAST_REPLY_SECONDS = 1.0
"""How long a request may take, however little of the time-out is left."""


class Clock:
    """The time in which a client waits."""

    def seconds(self) -> float:
        return time.monotonic()

    def pause(self, usual: float, at_most: float) -> None:
        """Return when it is worth asking again."""
        time.sleep(min(usual, at_most))


def current(connection: Connection, lease_id: str) -> Json | None:
    """Fetch a lease, unless it is gone."""
    return _current_with_etag(connection, lease_id)[0]


def _current_with_etag(connection: Connection, lease_id: str) -> tuple[Json | None, str]:
    try:
        reply, etag = connection.get_with_version(f"/leases/{segment(lease_id)}")
    except NotFound:
        return None, ""
    return reply["lease"], etag


def wait_for(
    connection: Connection,
    find_id: Callable[[Connection], str],
    name: str,
    wanted: str,
    timeout: float,
    report: Callable[[Json | Unavailable], None] = lambda _: None,
    clock: Clock = Clock(),  # noqa: B008
) -> tuple[Json, str]:
    """Poll until the lease has the status, through any time that the server is away.

    Returns the lease and its ETag. `find_id` is called until it has answered once, and `report`
    is told of each poll that does not end the wait.
    """
    deadline = clock.seconds() + timeout
    pause = _FIRST_PAUSE_SECONDS
    lease_id, last_status = "", None
    while True:
        patience = min(connection.timeout, max(deadline - clock.seconds(), _LAST_REPLY_SECONDS))
        hurried = replace(connection, timeout=patience, repeats=0)
        try:
            lease_id = lease_id or find_id(hurried)
            lease, etag = _current_with_etag(hurried, lease_id)
        except Unavailable as error:
            last_seen = str(error)
            report(error)
        else:
            # A bare id that was never found may be a slip.
            if lease is None and (last_status or name != lease_id):
                raise LeaseLost(f"Lease {name!r} was deleted.")
            if lease is None:
                raise LeaseLost(f"There is no lease with the id {lease_id!r}.")
            if _has_reached(lease, wanted, has_waited=last_status == "WAITING"):
                return lease, etag
            last_status = lease["status"]
            last_seen = f"It is {status_words(lease)}"
            report(lease)
        remaining = deadline - clock.seconds()
        if remaining <= 0:
            raise TimedOut(
                f"Timed out after {timeout:g} s waiting for {name!r} to be {wanted}. {last_seen}"
            )
        clock.pause(pause, remaining)
        pause = min(pause * 1.5, _LONGEST_PAUSE_SECONDS)


def owner_check(connection: Connection, key: str | None) -> Callable[[Json], None]:
    """Make a check that the lease which an idempotency key books or finds is the caller's own.

    A key is the whole project's, so one that the user has chosen can find a teammate's lease.
    """
    caller = key and connection.get("/whoami")["user_id"]

    def require_own(lease: Json) -> None:
        if caller and lease["user_id"] != caller:
            raise LeaseLost(
                f"The idempotency key {key!r} is that of {lease['user_id']}'s lease"
                f" {lease['name']!r}, so nothing was booked. Use another key."
            )

    return require_own


def give_back(connection: Connection, lease: Json) -> tuple[str, Json]:
    """End a lease, or delete it if it has not run. One that has changed hands is left alone.

    Returns which of "ended", "deleted", "over" and "lost" it is, and the lease as it was found.
    """
    present, path = current(connection, lease["id"]), f"/leases/{lease['id']}"
    if not present or present["user_id"] != lease["user_id"]:
        return "lost", lease
    if present["status"] in (*UNSTARTED, "STARTING"):
        connection.send("DELETE", path)
        return "deleted", present
    if present["status"] == "ACTIVE":
        # Its end may have come just now.
        with suppress(InvalidStatus):
            connection.send("PUT", path, {"end_date": "now"})
            return "ended", present
    return "over", present


def status_words(lease: Json) -> str:
    reason = lease["status_reason"]
    if not reason and (place := lease.get("queue_position")):
        return f"{lease['status']}, number {place} in the queue."
    return f"{lease['status']}: {reason}" if reason else f"{lease['status']}."


def _has_reached(lease: Json, wanted: str, has_waited: bool) -> bool:
    status = lease["status"]
    if status == wanted:
        return True
    passed = status in LIFE and wanted in LIFE and LIFE.index(status) > LIFE.index(wanted)
    # STARTING and TERMINATING can be over between two polls.
    if passed and (wanted, status) in (("STARTING", "ACTIVE"), ("TERMINATING", "TERMINATED")):
        return True
    # So can PENDING, if the room that it gets is there at once.
    if has_waited and wanted == "PENDING" and status in ("STARTING", "ACTIVE"):
        return True
    if passed or status in FINAL:
        raise LeaseLost(
            f"Lease {lease['name']!r} will not be {wanted}. It is {status_words(lease)}"
        )
    return False
