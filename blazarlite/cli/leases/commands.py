"""`blazarlite lease ...`"""

import math
from collections.abc import Callable
from typing import Any, BinaryIO

import click

from blazarlite.cli.common import options, progress, times
from blazarlite.cli.common.client import connect
from blazarlite.cli.common.failure import Failure
from blazarlite.cli.common.output import example, json_option, print_json, print_outcome, say, warn
from blazarlite.cli.lazy import LazyCommands
from blazarlite.cli.leases import giving_back
from blazarlite.cli.leases.lookup import find_lease, find_reservation, lease_query
from blazarlite.cli.leases.options import (
    command_option,
    date_options,
    dry_run_option,
    filter_options,
    lease_argument,
    path_for,
    refuse_both_ends,
    reservation_option,
    status_choice,
)
from blazarlite.cli.leases.output import length_text, print_lease, print_leases
from blazarlite.cli.leases.preemptible import preemptible_options, print_displacing
from blazarlite.cli.leases.queueing import (
    not_before_option,
    require_start_stays,
    sooner_changes,
    sooner_options,
)
from blazarlite.cli.leases.reservations import ReservationOptions, reservation_options
from blazarlite.cli.leases.sharing import changed_users, sharing_options, to_option
from blazarlite.cli.leases.waiting import wait_for
from blazarlite.client import Json, PreconditionFailed
from blazarlite.client.waiting import UNSTARTED

_MOST_TRIES = 5


@click.group(
    commands=LazyCommands(
        {
            "activity": "leases.activity:activity",
            "create": "leases.create:create",
            "env": "access.commands:env",
            "history": "leases.history:history",
            "import": "leases.bulk:import_",
            "logs": "access.logs:logs",
            "ssh": "access.commands:ssh",
            "keep": "leases.activity:keep",
        }
    ),
    epilog=example("lease create train --for 2h --vcpus 8 --gpu 2", "lease wait train"),
)
def lease() -> None:
    """Book capacity and manage bookings. LEASE is a name or an id."""


@lease.command("list", epilog=example("lease list --status active"))
@filter_options
@json_option
def list_(as_json: bool, **chosen: str | None) -> None:
    """List your project's leases; an admin sees every project's."""
    client = connect()
    filters = lease_query(client, **chosen)
    leases = client.get(f"/leases?{filters}")["leases"]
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
        "lease update train --amount 3",
        "lease update train --start 'tomorrow 09:00' --for 2h",
        "lease update train --share-with user-2 --note 'Checkpoints are in /scratch'",
    )
)
@lease_argument
@click.option("--name", help="A new name.")
@command_option
@sharing_options
@date_options()
@sooner_options
@not_before_option
@preemptible_options
@reservation_option
@reservation_options
@dry_run_option
@json_option
def update(
    reference: str,
    name: str | None,
    command: list[str] | None,
    note: str | None,
    share: tuple[str, ...],
    unshare: tuple[str, ...],
    start: str | None,
    end: str | None,
    seconds: int | None,
    before_end: str | None,
    sooner: bool | None,
    notice: int | None,
    not_before: str | None,
    preemptible: bool | str | None,
    reservation: str | None,
    dry_run: bool,
    as_json: bool,
    **values: Any,
) -> None:
    """Change a lease. What is not given stays as it is.

    Before its start, anything can change. An active lease can be renamed, resized and move its end.
    When it shrinks, what is idle goes, or else the newest; `lease give-back` names what goes.
    A placement rule or a command given as '' is removed. --start alone leaves the end where it is;
    `lease move` keeps the length.
    """
    refuse_both_ends(end, seconds)
    wanted = ReservationOptions(**values)
    changes = options.given(
        name=name,
        command=command,
        note=note,
        start_date=start,
        end_date=end,
        duration_seconds=seconds,
        before_end_date=before_end,
        preemptible=preemptible,
    )
    changes |= sooner_changes(sooner, not_before, notice)
    if not (changes or share or unshare or wanted.any_given):
        raise click.UsageError("Nothing to change; see --help for the options.")

    leaves_end = start is not None and not (end or seconds)

    def changes_to(found: Json) -> Json:
        if leaves_end and _is_after_end(changes["start_date"], found):
            raise click.UsageError(
                f"The lease ends at {times.local(found['end_date'])}, which is not after that"
                " start. Add --for or --end, or keep its length with `lease move`."
            )
        if wanted.any_given:
            changes["reservations"] = [wanted.changes_to(_choose(found, reservation))]
        return changes | options.given(users=changed_users(found, share, unshare))

    before, after = _change(reference, changes_to, as_json, dry_run)
    if leaves_end and _seconds(after) != _seconds(before):
        warn(
            f"Its end stays, so it {'would last' if dry_run else 'now lasts'}"
            f" {length_text(_seconds(after))}, not {length_text(_seconds(before))}."
        )
        warn(
            "To shift a lease and keep its length, use `lease move`."
            if dry_run
            else "`lease move` would have kept its length; `lease update --for` sets it."
        )


@lease.command(epilog=example("lease move train --start 'tomorrow 09:00'"))
@lease_argument
@click.option("--start", type=times.moment, metavar="TIME", required=True, help="The new start.")
@sooner_options
@not_before_option
@dry_run_option
@json_option
def move(
    reference: str,
    start: str,
    sooner: bool | None,
    notice: int | None,
    not_before: str | None,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Shift a lease that has not started. It keeps its length."""

    def changes_to(found: Json) -> Json:
        dates = {"start_date": start, "duration_seconds": _seconds(found)}
        return dates | sooner_changes(sooner, not_before, notice)

    _change(reference, changes_to, as_json, dry_run)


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

    def changes_to(found: Json) -> Json:
        # A lease whose release is held may be past its end.
        is_past = times.from_api(found["end_date"]) < times.from_api(times.NOW)
        since = times.NOW if is_past and found.get("release_held") else found["end_date"]
        new_end = end or times.later(since, seconds or 0)
        if times.from_api(new_end) < times.from_api(found["end_date"]):
            raise click.UsageError(
                f"The lease runs until {times.local(found['end_date'])} already;"
                " shorten it with `lease update --end`."
            )
        return {"end_date": new_end}

    _change(reference, changes_to, as_json, dry_run)


@lease.command(
    "give-back",
    epilog=example("lease give-back train --gpu 6,7", "lease give-back train --host gpu-2"),
)
@lease_argument
@click.option("--gpu", type=giving_back.numbers, metavar="N,N", help="The GPUs of these numbers.")
@click.option(
    "--device",
    "devices",
    type=giving_back.named_numbers,
    multiple=True,
    metavar="NAME=N,N",
    help="Other numbered devices. Repeatable.",
)
@click.option("--host", "hosts", multiple=True, help="All that it has on this host. Repeatable.")
@reservation_option
@dry_run_option
@json_option
def give_back(
    reference: str,
    gpu: list[int] | None,
    devices: tuple[tuple[str, list[int]], ...],
    hosts: tuple[str, ...],
    reservation: str | None,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Give back some GPUs or hosts of a running lease. Work on them is stopped."""
    chosen = dict(devices) | options.given(gpu=gpu)
    if bool(chosen) == bool(hosts):
        raise click.UsageError("Give either --host, or --gpu or --device.")
    if len(chosen) < len(devices) + bool(gpu):
        raise click.UsageError("Name each resource once, with all its numbers.")

    def changes_to(found: Json) -> Json:
        own = _choose(found, reservation)
        if hosts:
            return {"reservations": [giving_back.without_hosts(own, hosts)]}
        return {"reservations": [giving_back.without_devices(own, chosen)]}

    _change(reference, changes_to, as_json, dry_run)


@lease.command("end", epilog=example("lease end train"))
@lease_argument
@json_option
def end_(reference: str, as_json: bool) -> None:
    """End a running lease now. It stays in the list."""

    def changes_to(found: Json) -> Json:
        is_ahead = times.from_api(found["start_date"]) > times.from_api("now")
        if found["status"] in UNSTARTED and is_ahead:
            name = found["name"]
            raise Failure(f"Lease {name!r} has not started; cancel it with `lease delete`.")
        return {"end_date": times.NOW}

    _change(reference, changes_to, as_json)


@lease.command(epilog=example("lease transfer train --to user-2"))
@lease_argument
@to_option
@dry_run_option
@json_option
def transfer(reference: str, to: str, dry_run: bool, as_json: bool) -> None:
    """Hand a lease over. Its present owner loses access, and keeps the hours used so far."""
    client = connect()
    path = path_for(f"/leases/{find_lease(client, reference)['id']}/transfer", dry_run)
    print_lease(client.send("POST", path, {"user_id": to})["lease"], as_json, dry_run)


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
    print_outcome(found, as_json, f"Deleted lease {found['name']} ({found['id']}).")


def _choose(lease: Json, choice: str | None) -> Json:
    if choice is None and len(lease["reservations"]) > 1:
        raise click.UsageError("Say which to change, with --reservation.")
    return find_reservation(lease, choice or "0")


def _seconds(lease: Json) -> int:
    length = times.from_api(lease["end_date"]) - times.from_api(lease["start_date"])
    return int(length.total_seconds())


def _is_after_end(start: str, lease: Json) -> bool:
    """Say if a future lease would start at its end or later. Only the server can place `now`."""
    is_known = lease["status"] in UNSTARTED and start != times.NOW
    return is_known and times.from_api(start) >= times.from_api(lease["end_date"])


def _change(
    reference: str, changes_to: Callable[[Json], Json], as_json: bool, dry_run: bool = False
) -> tuple[Json, Json]:
    """Work out a change from the lease, send it, and return the lease before and after.

    If the lease has changed in between, the change is worked out again.
    """
    client = connect()
    path = f"/leases/{find_lease(client, reference)['id']}"
    for _ in range(_MOST_TRIES):
        found, version = client.get_with_version(path)
        changes = changes_to(found["lease"])
        require_start_stays(found["lease"], changes)
        try:
            reply = client.send("PUT", path_for(path, dry_run), changes, {"If-Match": version})
        except PreconditionFailed:
            continue
        print_lease(reply["lease"], as_json, dry_run)
        giving_back.print_released(() if as_json else reply.get("released", ()), dry_run)
        print_displacing(reply, as_json, dry_run)
        return found["lease"], reply["lease"]
    raise Failure("The lease keeps changing, so nothing was done; try again.")


@lease.command("go-back", epilog=example("lease go-back train gpu-1"))
@lease_argument
@click.argument("host")
@dry_run_option
@json_option
def go_back(reference: str, host: str, dry_run: bool, as_json: bool) -> None:
    """Return to a host on which work was kept. Work on its replacement is stopped."""
    _settle_kept_host(reference, host, "go-back", dry_run, as_json)


@lease.command("give-up", epilog=example("lease give-up train gpu-1"))
@lease_argument
@click.argument("host")
@dry_run_option
@json_option
def give_up(reference: str, host: str, dry_run: bool, as_json: bool) -> None:
    """Release a host on which work was kept. That work is stopped."""
    _settle_kept_host(reference, host, "give-up", dry_run, as_json)


def _settle_kept_host(reference: str, host: str, choice: str, dry_run: bool, as_json: bool) -> None:
    client = connect()
    lease = find_lease(client, reference)
    ids = {
        kept["name"]: kept["id"]
        for reservation in lease["reservations"]
        for kept in reservation.get("kept_hosts", ())
    }
    host_id = ids.get(host, host)
    if host_id not in ids.values():
        elsewhere = f"only on {', '.join(sorted(ids))}" if ids else "nor on any other host"
        raise Failure(f"Lease {lease['name']!r} keeps no work on {host!r}, {elsewhere}.")
    path = path_for(f"/leases/{lease['id']}/kept/{host_id}/{choice}", dry_run)
    print_lease(client.send("POST", path)["lease"], as_json, dry_run)


@lease.command("export-ics", epilog=example("lease export-ics --user user-1 --output leases.ics"))
@filter_options
@click.option(
    "--output",
    "-o",
    type=click.File("wb", lazy=True),
    default="-",
    metavar="FILE",
    help="In place of standard output.",
)
def export_ics(output: BinaryIO, **filters: str | None) -> None:
    """Write what `lease list` shows as iCalendar, for a calendar program."""
    client = connect()
    calendar = client.text(f"/leases.ics?{lease_query(client, **filters)}")
    if not calendar.startswith("BEGIN:VCALENDAR"):
        raise Failure(f"{client.url} did not answer with a calendar.")
    output.write(calendar.encode())


@lease.command("pod-spec", epilog=example("lease pod-spec train"))
@lease_argument
@reservation_option
@click.option("--container", metavar="NAME", help="The name of its container; main unless given.")
@json_option
def pod_spec(reference: str, reservation: str | None, container: str | None, as_json: bool) -> None:
    """Print what a pod needs in order to run on the lease.

    With several reservations, there is a YAML document for each.
    """
    import yaml

    client = connect()
    lease = find_lease(client, reference)
    chosen = client.get(f"/leases/{lease['id']}/pod-specs")["pod_specs"]
    if reservation is not None:
        chosen = [chosen[lease["reservations"].index(find_reservation(lease, reservation))]]
    for template in (
        template for spec in chosen for template in spec["spec"].get("containers", ())
    ):
        template["name"] = container or template["name"]
    if as_json:
        print_json(chosen[0] if len(chosen) == 1 else chosen)
    else:
        click.echo(yaml.safe_dump_all(chosen, sort_keys=False), nl=False)
