"""`blazarlite lease ...`"""

import math
from typing import Any, BinaryIO

import click

from blazarlite.cli import options, times
from blazarlite.cli.client import Client, Json, connect
from blazarlite.cli.failure import Failure
from blazarlite.cli.files import parse_json, read_source
from blazarlite.cli.lease_lookup import STATUSES, find_lease, query, wait_for
from blazarlite.cli.lease_output import print_lease, print_leases
from blazarlite.cli.output import example, json_option, print_json, say
from blazarlite.cli.reservations import ReservationOptions, reservation_options

lease_argument = click.argument("reference", metavar="LEASE")
status_choice = click.Choice(STATUSES, case_sensitive=False)
date_options = options.together(
    click.option(
        "--start", type=times.moment, metavar="TIME", help="Local, as in '2027-03-01 09:00'."
    ),
    click.option("--end", type=times.moment, metavar="TIME", help="Local, like --start."),
    click.option(
        "--for", "seconds", type=times.duration, metavar="DURATION", help="Such as 2h, for --end."
    ),
    click.option(
        "--before-end", type=times.moment, metavar="TIME", help="When to warn of the end."
    ),
)


@click.group(epilog=example("lease create train --for 2h --vcpus 8 --gpu 2", "lease wait train"))
def lease() -> None:
    """Book capacity and manage bookings. LEASE is a name or an id."""


@lease.command(
    epilog=example(
        "lease create train --for 2h --vcpus 8 --memory 32G --gpu 2",
        "lease create bench --start '2027-03-01 09:00' --for 1d --hosts 2:4 --where rack=r1",
        "lease create cluster --for 8h --file cluster.json",
    )
)
@click.argument("name", required=False)
@date_options
@reservation_options
@click.option(
    "--file",
    type=click.File("rb"),
    help="A JSON lease as the API takes it, or a list of reservations.",
)
@json_option
def create(
    name: str | None,
    start: str | None,
    end: str | None,
    seconds: int | None,
    before_end: str | None,
    file: BinaryIO | None,
    as_json: bool,
    **values: Any,
) -> None:
    """Book slots of a size, or whole hosts. It starts now, unless --start is given.

    With --hosts, a size is the least that each host must have.
    """
    _refuse_both_ends(end, seconds)
    wanted = ReservationOptions(**values)
    if file and wanted.any_given:
        raise click.UsageError("With --file, the file describes the reservations.")
    body: Json = _read_lease(file) if file else {"reservations": [wanted.new()]}
    if end or seconds:
        body.pop("end_date", None)
        body.pop("duration_seconds", None)
    body.setdefault("start_date", times.NOW)
    body |= options.given(
        name=name,
        start_date=start,
        end_date=end,
        duration_seconds=seconds,
        before_end_date=before_end,
    )
    if "name" not in body:
        raise click.UsageError("Give the lease a NAME.")
    if not body.keys() & {"end_date", "duration_seconds"}:
        raise click.UsageError("Say how long, with --for or --end.")
    print_lease(connect().send("POST", "/leases", body)["lease"], as_json)


@lease.command("list", epilog=example("lease list --status active"))
@click.option("--status", type=status_choice, help="Only leases in this status.")
@click.option("--name", help="Only leases of this name.")
@click.option("--project", help="Only this project's.")
@click.option("--user", help="Only this user's.")
@json_option
def list_(
    status: str | None, name: str | None, project: str | None, user: str | None, as_json: bool
) -> None:
    """List your project's leases; an admin sees every project's."""
    filters = query(status=status, name=name, project_id=project, user_id=user)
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
@date_options
@click.option(
    "--reservation",
    metavar="N|ID",
    help="Which to change, if the lease has several, as `lease show` numbers them.",
)
@reservation_options
@json_option
def update(
    reference: str,
    name: str | None,
    start: str | None,
    end: str | None,
    seconds: int | None,
    before_end: str | None,
    reservation: str | None,
    as_json: bool,
    **values: Any,
) -> None:
    """Change a lease. What is not given stays as it is.

    Before its start, anything can change. An active lease can be renamed, grow and move its end.
    """
    _refuse_both_ends(end, seconds)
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
    _change(client, found, changes, as_json)


@lease.command(epilog=example("lease extend train --for 1h"))
@lease_argument
@click.option(
    "--for", "--by", "seconds", type=times.duration, metavar="DURATION", help="How much longer."
)
@click.option("--until", "--end", "end", type=times.moment, metavar="TIME", help="The new end.")
@json_option
def extend(reference: str, seconds: int | None, end: str | None, as_json: bool) -> None:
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
    _change(client, found, {"end_date": end}, as_json)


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
    print_lease(
        wait_for(connect(), reference, status, math.inf if timeout is None else timeout), as_json
    )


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


def _refuse_both_ends(end: str | None, seconds: int | None) -> None:
    if end and seconds:
        raise click.UsageError("Give --for or --end, not both.")


def _read_lease(file: BinaryIO) -> Json:
    source = read_source(file)
    document = parse_json(source)
    if isinstance(document, list):
        return {"reservations": document}
    if not isinstance(document, dict):
        raise Failure(f"{source.name} must hold a lease, or a list of reservations.")
    return document


def _choose(reservations: list[Json], choice: str | None) -> Json:
    if choice is None and len(reservations) == 1:
        return reservations[0]
    for number, reservation in enumerate(reservations, start=1):
        if choice in (str(number), reservation["id"]):
            return reservation
    raise click.UsageError(
        f"Say which reservation to change: --reservation takes 1 to {len(reservations)}, or an id."
    )


def _change(client: Client, found: Json, changes: Json, as_json: bool) -> None:
    print_lease(client.send("PUT", f"/leases/{found['id']}", changes)["lease"], as_json)
