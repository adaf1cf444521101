"""`blazarlite lease import`, which books a sheet of bookings that were made elsewhere."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import tzinfo
from typing import Any, BinaryIO

import click

from blazarlite.cli.common import progress, times, typed_times
from blazarlite.cli.common.client import as_failure, connect
from blazarlite.cli.common.failure import ExitCode, Failure
from blazarlite.cli.common.files import read_source
from blazarlite.cli.common.imports import (
    FAILURE_WORDS,
    REFUSED,
    UNANSWERED,
    other_spellings,
    print_tally,
)
from blazarlite.cli.common.output import example, json_option, print_json, print_table, warn
from blazarlite.cli.common.table_times import DAY_FIRST, MONTH_FIRST, zone_name
from blazarlite.cli.common.tables import table_options
from blazarlite.cli.leases.options import dry_run_option, path_for
from blazarlite.cli.leases.owner import owner_name
from blazarlite.cli.leases.sheet import Booking, SheetOptions, read_bookings
from blazarlite.client import Connection, Json
from blazarlite.client.errors import ClientError, error_of

_BATCH = 50
_DRY_RUN_SECONDS = 600
"""The server first copies its ledger, which for a large one takes a while."""
_WORDS = {
    "booked": ("booked", "would be booked"),
    "starts_now": ("booked from now", "would be booked from now"),
    "present": ("imported before",) * 2,
    "deleted": ("imported before and deleted since",) * 2,
    "over": ("over already",) * 2,
    **FAILURE_WORDS,
}
"""By outcome: for an import, and for a dry run."""


@click.command(
    "import",
    epilog=example(
        "lease import bookings.csv --dry-run",
        "lease import bookings.csv --timezone Europe/Berlin --column Who=user --column Cost=",
    ),
)
@click.argument("file", type=click.File("rb"))
@table_options
@click.option("--project", type=owner_name, metavar="NAME", help="For rows that name none.")
@click.option("--user", type=owner_name, metavar="NAME", help="For rows that name none.")
@click.option("--timezone", type=zone_name, metavar="ZONE", help="Of its times; local by default.")
@click.option(
    "--date-order",
    type=click.Choice([DAY_FIRST, MONTH_FIRST], case_sensitive=False),
    help="Whether 01/02/2027 has the day or the month first.",
)
@click.option("--whole-days", is_flag=True, help="An end without a time includes that day.")
@dry_run_option
@json_option
def import_(file: BinaryIO, dry_run: bool, as_json: bool, **values: Any) -> int:
    """Book each row of a CSV file or a workbook. Repeating it adds nothing.

    The columns are name, user, project, start and end, and any options of `lease create` that
    say what to book, such as gpu, memory, hosts and where. A booking under way starts now.
    It exits with 6 if a row is not booked for a fault or for want of room.
    """
    source, given, client = read_source(file), SheetOptions(**values), connect()
    with progress.showing(f"Reading {source.name}"):
        bookings, notes = read_bookings(source, given)
    caller = client.get("/whoami")
    for note in (*notes, *_doubtful_owners(client, bookings)):
        warn(note)
    answers: dict[str, Json] = {}
    stop = None
    try:
        _send(client, bookings, dry_run, answers)
    except KeyboardInterrupt:
        stop = Failure("Interrupted.")
    except ClientError as error:
        stop = as_failure(error)
    results = [_result(booking, answers.get(booking.place)) for booking in bookings]
    if stop and not answers:
        raise _resumable(stop, dry_run)
    if as_json:
        print_json(results)
    else:
        zone = typed_times.read(f"12:00 {given.timezone}").tzinfo if given.timezone else None
        _print_results(results, dry_run, zone)
    if stop:
        raise _resumable(stop, dry_run)
    for doubt in _twins(client, caller, results):
        warn(doubt)
    is_incomplete = any(result["outcome"] in (REFUSED, UNANSWERED) for result in results)
    return ExitCode.INCOMPLETE if is_incomplete else 0


def _doubtful_owners(client: Connection, bookings: Sequence[Booking]) -> Iterator[str]:
    """Point out owners such as `Vision` beside `vision`, who would not see their leases."""
    for kind in ("project", "user"):
        names = filter(None, (getattr(booking, kind) for booking in bookings))
        known = (listed["id"] for listed in client.get(f"/{kind}s")[f"{kind}s"])
        yield from other_spellings(names, known, f"{kind}s")


def _resumable(stop: Failure, dry_run: bool) -> Failure:
    if dry_run:
        return stop
    return Failure(f"{stop} Import the file again to go on; no row is booked twice.", stop.code)


def _send(
    client: Connection, bookings: Sequence[Booking], dry_run: bool, answers: dict[str, Json]
) -> None:
    """Send the rows that could be read, and put the answers in `answers` as they come, by place."""
    now = times.later(times.NOW, 0)
    # What is under way goes first, since it cannot be put off. The rest keep their order.
    waiting = sorted(
        (booking for booking in bookings if booking.lease),
        key=lambda booking: now < booking.lease["start_date"] != times.NOW,
    )
    total, path = len(waiting), path_for("/lease-imports", dry_run)
    if dry_run:
        client = replace(client, timeout=_DRY_RUN_SECONDS)
    with progress.showing(f"Trying {total:,} rows in a copy of the ledger") as shown:
        while batch := waiting if dry_run else waiting[:_BATCH]:
            if not dry_run:
                shown.report(f"Booking row {len(answers) + 1:,} of {total:,}")
            entries = [
                {"project_id": booking.project, "user_id": booking.user, "lease": booking.lease}
                for booking in batch
            ]
            results = client.send("POST", path, {"entries": entries})["results"]
            answers.update(zip((booking.place for booking in batch), results, strict=False))
            # The rest of a dry run that ran out of time would not see the rows before it.
            waiting = [] if dry_run else waiting[len(results) :]


def _result(booking: Booking, answer: Json | None) -> Json:
    owner = {"project_id": booking.project, "user_id": booking.user}
    result = {"place": booking.place, "name": booking.name, **owner, "outcome": UNANSWERED}
    result |= dict.fromkeys(("lease_id", "start_date", "end_date")) | (answer or {})
    if booking.problem:
        error = {"error_code": 400, "error_name": "InvalidInput", "error_message": booking.problem}
        return result | {"outcome": REFUSED, "error": error}
    return result


def _print_results(results: Sequence[Json], dry_run: bool, zone: tzinfo | None) -> None:
    def outcome(result: Json) -> str:
        words = _WORDS[result["outcome"]][dry_run]
        if error := result.get("error"):
            return f"{words}: {as_failure(error_of(error['error_code'], error, None))}"
        return words

    print_table(
        ["Row", "Name", "Project", "User", "Start", "End", "Result"],
        (
            [
                *(result[key] for key in ("place", "name", "project_id", "user_id")),
                *(
                    result[key] and times.local(result[key], zone)
                    for key in ("start_date", "end_date")
                ),
                outcome(result),
            ]
            for result in results
        ),
    )
    print_tally((result["outcome"] for result in results), _WORDS, dry_run)


def _twins(client: Connection, caller: Json, results: Sequence[Json]) -> Iterator[str]:
    """Point out new leases that overlap one of the same name and owner which no row stands for.

    That is what a row leaves behind when its dates have changed since it was last imported.
    """
    new = [result for result in results if result["outcome"] in ("booked", "starts_now")]
    if not new:
        return
    of_rows = {result["lease_id"] for result in results}

    def key(lease: Mapping[str, Any]) -> tuple[str, ...]:
        return (lease["name"], *(lease[part] or caller[part] for part in ("project_id", "user_id")))

    others = defaultdict(list)
    for lease in client.get("/leases?ends_after=now")["leases"]:
        if lease["id"] not in of_rows:
            others[key(lease)].append(lease)
    for result in new:
        for lease in others[key(result)]:
            if (
                lease["start_date"] < result["end_date"]
                and result["start_date"] < lease["end_date"]
            ):
                yield (
                    f"{result['place']}: lease {lease['id']} has the same name and owner, and"
                    " overlaps this one. If it is the same booking, delete it."
                )
