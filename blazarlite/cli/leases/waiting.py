"""Waiting for a lease to reach a status, with words for each poll."""

from collections.abc import Callable

from blazarlite.cli.common import times
from blazarlite.cli.leases.lookup import find_lease
from blazarlite.client import Connection, Json, Unavailable, waiting


def wait_for(
    client: Connection, reference: str, wanted: str, timeout: float, report: Callable[[str], None]
) -> Json:
    def tell(seen: Json | Unavailable) -> None:
        report(f"Still trying. {seen}" if isinstance(seen, Unavailable) else _outlook(seen, wanted))

    def find_id(connection: Connection) -> str:
        return str(find_lease(connection, reference)["id"])

    lease, _ = waiting.wait_for(client, find_id, reference, wanted, timeout, tell)
    return lease


def _outlook(lease: Json, wanted: str) -> str:
    status = waiting.status_words(lease)
    if lease["status"] == "WAITING":
        start = times.local(lease["start_date"])
        return f"{lease['name']} waits for room until {start}. It is {status}"
    is_before_start = lease["status"] in ("PENDING", "STARTING") and wanted in waiting.LIFE[:-2]
    event, date = ("starts", "start_date") if is_before_start else ("ends", "end_date")
    sooner = ", or sooner" if lease.get("sooner") and lease["status"] == "PENDING" else ""
    when = times.local(lease[date]) + (sooner if is_before_start else "")
    return f"{lease['name']} {event} {when}. It is {status}"
