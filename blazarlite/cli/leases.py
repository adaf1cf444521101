"""`blazarlite lease ...`"""

import math
from collections.abc import Callable
from typing import Any, BinaryIO
from uuid import uuid4

import click

from blazarlite.cli import options, progress, times
from blazarlite.cli.client import Client, Json, connect
from blazarlite.cli.completion import lease_names
from blazarlite.cli.failure import Failure
from blazarlite.cli.lazy import LazyCommands
from blazarlite.cli.lease_lookup import STATUSES, find_lease, query, wait_for
from blazarlite.cli.lease_output import print_lease, print_leases
from blazarlite.cli.offers import range_options
from blazarlite.cli.output import example, json_option, print_json, say
from blazarlite.cli.reservations import ReservationOptions, file_option, reservation_options

lease_argument = click.argument("reference", metavar="LEASE", shell_complete=lease_names)
status_choice = click.Choice(STATUSES, case_sensitive=False)
dry_run_option = click.option("--dry-run", is_flag=True, help="Show the outcome; store nothing.")
filter_options = options.together(
    click.option("--status", type=status_choice, help="Only leases in this status."),
    click.option("--name", help="Only leases of this name."),
    click.option("--project", "project_id", metavar="TEXT", help="Only this project's."),
    click.option("--user", "user_id", metavar="TEXT", help="Only this user's."),
    click.option("--series", "series_id", metavar="ID", help="Only this series' occurrences."),
    click.option("--ends-after", type=times.moment, metavar="TIME", help="Such as now."),
)


def date_options(
    time: Callable[[str], str] = times.moment, zone: str = "Local"
) -> options.Decorator:
    return options.together(
        click.option(
            "--start",
            type=time,
            metavar="TIME",
            help=f"{zone}: '2027-03-01 09:00', 'tomorrow 9am', +2h.",
        ),
        click.option("--end", type=time, metavar="TIME", help=f"{zone}, like --start."),
        click.option(
            "--for",
            "seconds",
            type=times.duration,
            metavar="DURATION",
            help="Such as 2h, for --end.",
        ),
        click.option("--before-end", type=time, metavar="TIME", help="When to warn of the end."),
    )


def _header_value(text: str) -> str:
    if not (text.strip() and text.isascii() and text.isprintable()):
        raise ValueError("use letters, digits and signs of ASCII.")
    return text


key_option = click.option(
    "--idempotency-key",
    "key",
    type=_header_value,
    metavar="KEY",
    help="Running the same command with the same key books only once.",
)


@click.group(
    commands=LazyCommands(
        {
            "export-ics": "calendar_export:export_ics",
            "history": "history:history",
            "pod-spec": "kubernetes:pod_spec",
        }
    ),
    epilog=example("lease create train --for 2h --vcpus 8 --gpu 2", "lease wait train"),
)
def lease() -> None:
    """Book capacity and manage bookings. LEASE is a name or an id."""


@lease.command(
    epilog=example(
        "lease create train --for 2h --vcpus 8 --memory 32G --gpu 2",
        "lease create bench --start '2027-03-01 09:00' --for 1d --hosts 2:4 --where rack=r1",
        "lease create big --earliest --for 6h --gpu 8",
        "lease create db --for 1d --vcpus 8 --amount 2 --spread-by rack",
        "lease create cluster --for 8h --file cluster.json",
    )
)
@click.argument("name", required=False)
@date_options()
@reservation_options
@file_option
@click.option("--earliest", is_flag=True, help="Book the first window that fits; needs --for.")
@range_options
@click.option("--offer", metavar="TOKEN", help="Book a window from `blazarlite offer --json`.")
@key_option
@dry_run_option
@json_option
def create(
    name: str | None,
    start: str | None,
    end: str | None,
    seconds: int | None,
    before_end: str | None,
    file: BinaryIO | None,
    earliest: bool,
    not_before: str | None,
    not_after: str | None,
    offer: str | None,
    key: str | None,
    dry_run: bool,
    as_json: bool,
    **values: Any,
) -> None:
    """Book slots of a size, or whole hosts. It starts now, unless told otherwise.

    With --hosts, a size is the least that each host must have.
    """
    refuse_both_ends(end, seconds)
    wanted = ReservationOptions(**values)
    if earliest and (start or end or before_end):
        raise click.UsageError("--earliest goes with --for, not --start, --end or --before-end.")
    if (not_before or not_after) and not earliest:
        raise click.UsageError("--not-before and --not-after go with --earliest.")
    if offer is not None and (start or end or seconds or earliest or file or wanted.any_given):
        raise click.UsageError("With --offer, the offer settles the dates and what is booked.")

    body: Json = {"start_date": times.NOW, **wanted.lease(file)} if offer is None else {}
    body = with_options(
        body,
        name=name,
        offer=offer,
        start_date="earliest" if earliest else start,
        end_date=end,
        duration_seconds=seconds,
        before_end_date=before_end,
        not_before=not_before,
        not_after=not_after,
    )
    if "name" not in body:
        raise click.UsageError("Give the lease a NAME.")
    if not body.keys() & {"end_date", "duration_seconds", "offer"}:
        raise click.UsageError(f"Say how long, with --for{'' if earliest else ' or --end'}.")
    reply = connect().post_once(path_for("/leases", dry_run), body, key or str(uuid4()))
    print_lease(reply["lease"], as_json, dry_run)


@lease.command("list", epilog=example("lease list --status active"))
@filter_options
@json_option
def list_(as_json: bool, **chosen: str | None) -> None:
    """List your project's leases; an admin sees every project's."""
    filters = query(**chosen)
    leases = connect().get(f"/leases?{filters}")["leases"]
    if as_json:
        print_json(leases)
    elif leases:
        print_leases(leases)
    else:
        say("No leases match." if filters else "No leases yet. See `blazarlite lease create -h`.")


@lease.command(epilog=example("lease show train"))
@lease_argument
@json_option
def show(reference: str, as_json: bool) -> None:
    """Show a lease, with the hosts and devices that it holds."""
    print_lease(find_lease(connect(), reference), as_json)


@lease.command(
    epilog=example(
        "lease update train --amount 3", "lease update train --start '2027-03-02 09:00' --for 2h"
    )
)
@lease_argument
@click.option("--name", help="A new name.")
@date_options()
@click.option(
    "--reservation",
    metavar="N|ID",
    help="Which to change, if the lease has several, counted from 0 as in `lease show`.",
)
@reservation_options
@dry_run_option
@json_option
def update(
    reference: str,
    name: str | None,
    start: str | None,
    end: str | None,
    seconds: int | None,
    before_end: str | None,
    reservation: str | None,
    dry_run: bool,
    as_json: bool,
    **values: Any,
) -> None:
    """Change a lease. What is not given stays as it is.

    Before its start, anything can change. An active lease can be renamed, grow and move its end.
    A placement rule given as '' is removed.
    """
    refuse_both_ends(end, seconds)
    wanted = ReservationOptions(**values)
    changes = options.given(name=name, start_date=start, end_date=end, before_end_date=before_end)
    if not (changes or seconds or wanted.any_given):
        raise click.UsageError("Nothing to change; see --help for the options.")
    client = connect()
    found = find_lease(client, reference)
    if seconds:
        changes["end_date"] = times.later(start or found["start_date"], seconds)
    if wanted.any_given:
        changes["reservations"] = [wanted.changes_to(_choose(found["reservations"], reservation))]
    _change(client, found, changes, as_json, dry_run)


@lease.command(epilog=example("lease extend train --for 1h"))
@lease_argument
@click.option(
    "--for", "--by", "seconds", type=times.duration, metavar="DURATION", help="How much longer."
)
@click.option("--until", "--end", "end", type=times.moment, metavar="TIME", help="The new end.")
@dry_run_option
@json_option
def extend(
    reference: str, seconds: int | None, end: str | None, dry_run: bool, as_json: bool
) -> None:
    """Move a lease's end later."""
    if (seconds is None) == (end is None):
        raise click.UsageError("Give either --for or --until.")
    client = connect()
    found = find_lease(client, reference)
    end = end or times.later(found["end_date"], seconds or 0)
    if times.from_api(end) < times.from_api(found["end_date"]):
        raise click.UsageError(
            f"The lease runs until {times.local(found['end_date'])} already;"
            " shorten it with `lease update --end`."
        )
    _change(client, found, {"end_date": end}, as_json, dry_run)


@lease.command("end", epilog=example("lease end train"))
@lease_argument
@json_option
def end_(reference: str, as_json: bool) -> None:
    """End a running lease now. It stays in the list."""
    client = connect()
    found = find_lease(client, reference)
    if found["status"] == "PENDING" and times.from_api(found["start_date"]) > times.from_api("now"):
        raise Failure(f"Lease {found['name']!r} has not started; cancel it with `lease delete`.")
    _change(client, found, {"end_date": times.NOW}, as_json)


@lease.command(epilog=example("lease wait train --timeout 10m && ./train.sh"))
@lease_argument
@click.option("--status", type=status_choice, default="ACTIVE", show_default=True)
@click.option(
    "--timeout", type=times.timeout, metavar="DURATION", help="Seconds, or such as 10m. Optional."
)
@json_option
def wait(reference: str, status: str, timeout: float | None, as_json: bool) -> None:
    """Wait until a lease has a status, even across a restart of the server.

    Exits 4 on time-out, and 5 if the lease failed, is gone or is past that status.
    """
    client, seconds = connect(), math.inf if timeout is None else timeout
    with progress.showing(f"Waiting for {reference} to be {status}.") as shown:
        found = wait_for(client, reference, status, seconds, shown.report)
    print_lease(found, as_json)


@lease.command(epilog=example("lease delete train"))
@lease_argument
@json_option
def delete(reference: str, as_json: bool) -> None:
    """Cancel or remove a lease, and free what it holds."""
    client = connect()
    found = find_lease(client, reference)
    client.send("DELETE", f"/leases/{found['id']}")
    if as_json:
        print_json(found)
    else:
        say(f"Deleted lease {found['name']} ({found['id']}).")


def with_options(body: Json, **fields: Any) -> Json:
    """Options replace what a file says. Either way of giving the end replaces both."""
    given, ends = options.given(**fields), {"end_date", "duration_seconds"}
    replaced = ends if given.keys() & ends else set()
    return {key: value for key, value in body.items() if key not in replaced} | given


def refuse_both_ends(end: str | None, seconds: int | None) -> None:
    if end and seconds:
        raise click.UsageError("Give --for or --end, not both.")


def _choose(reservations: list[Json], choice: str | None) -> Json:
    if choice is None and len(reservations) == 1:
        return reservations[0]
    for number, reservation in enumerate(reservations):
        if choice in (str(number), reservation["id"]):
            return reservation
    raise click.UsageError(
        f"Say which to change: --reservation takes 0 to {len(reservations) - 1}, or an id."
    )


def _change(
    client: Client, found: Json, changes: Json, as_json: bool, dry_run: bool = False
) -> None:
    reply = client.send("PUT", path_for(f"/leases/{found['id']}", dry_run), changes)
    print_lease(reply["lease"], as_json, dry_run)


def path_for(path: str, dry_run: bool) -> str:
    return f"{path}?dry_run=true" if dry_run else path
