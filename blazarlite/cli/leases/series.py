"""`blazarlite series ...`"""

from contextlib import suppress
from typing import Any, BinaryIO
from zoneinfo import ZoneInfo

import click

from blazarlite.cli.common import options, times
from blazarlite.cli.common.client import connect
from blazarlite.cli.common.credits import cost_text
from blazarlite.cli.common.output import (
    example,
    json_option,
    print_fields,
    print_json,
    print_outcome,
    print_records,
    print_table,
    say,
)
from blazarlite.cli.common.projects import warn_of_project
from blazarlite.cli.common.tab_names import series_names
from blazarlite.cli.leases.lookup import find_series
from blazarlite.cli.leases.options import (
    date_options,
    dry_run_option,
    key_option,
    path_for,
    refuse_both_ends,
    with_options,
)
from blazarlite.cli.leases.output import print_note, status_text
from blazarlite.cli.leases.owner import acting_for, owner_options
from blazarlite.cli.leases.preemptible import preemptible_options, print_displacing
from blazarlite.cli.leases.reservations import ReservationOptions, file_option, reservation_options
from blazarlite.cli.leases.sharing import (
    changed_users,
    new_sharing_options,
    sharing_options,
    to_option,
)
from blazarlite.client import Json, query
from blazarlite.client.waiting import UNSTARTED

series_argument = click.argument("reference", metavar="SERIES", shell_complete=series_names)
_EXAMPLE = (
    "series create standup --start '2030-03-04 09:00' --for 2h --gpu 1 \\\n"
    "    --rrule 'FREQ=WEEKLY;BYDAY=MO;COUNT=10' --timezone Europe/Berlin"
)


@click.group(epilog=example(_EXAMPLE))
def series() -> None:
    """Book leases that repeat. SERIES is a name or an id."""


@series.command(epilog=example(_EXAMPLE))
@click.argument("name", required=False)
@date_options(str, "In --timezone")
@click.option("--rrule", metavar="RULE", help="An RFC 5545 rule, with COUNT or UNTIL.")
@click.option(
    "--timezone", metavar="ZONE", help="Such as Europe/Berlin; by default, the local one."
)
@click.option("--skip-conflicts", is_flag=True, help="Book those that fit, not all or nothing.")
@preemptible_options
@reservation_options
@file_option
@new_sharing_options
@owner_options
@key_option
@dry_run_option
@json_option
def create(
    name: str | None,
    start: str | None,
    end: str | None,
    seconds: int | None,
    before_end: str | None,
    rrule: str | None,
    timezone: str | None,
    skip_conflicts: bool,
    preemptible: bool | str | None,
    file: BinaryIO | None,
    note: str | None,
    share: tuple[str, ...],
    project: str | None,
    user: str | None,
    key: str | None,
    dry_run: bool,
    as_json: bool,
    **values: Any,
) -> None:
    """Book a lease for each occurrence of a rule. The dates are those of the first.

    With --end each one ends at that time by the clock, also when the clocks change. With --for
    each one lasts exactly that long.
    """
    refuse_both_ends(end, seconds)
    body = with_options(
        {"start_date": times.NOW, **ReservationOptions(**values).lease(file)},
        name=name,
        note=note,
        users=list(share) or None,
        start_date=start,
        end_date=end,
        duration_seconds=seconds,
        before_end_date=before_end,
        preemptible=preemptible,
        rrule=rrule,
        timezone=timezone,
        on_conflict="skip" if skip_conflicts else None,
    )
    if "name" not in body:
        raise click.UsageError("Give the series a NAME.")
    if not body.keys() & {"end_date", "duration_seconds"}:
        raise click.UsageError("Say how long each lease is, with --for or --end.")
    if "rrule" not in body:
        raise click.UsageError("Say how it repeats, as in --rrule 'FREQ=WEEKLY;COUNT=10'.")
    if "timezone" not in body:
        body["timezone"] = _local_zone()
    typed = options.given(start_date=start, end_date=end, before_end_date=before_end)
    try:
        body |= {key: times.wall_clock(text, _zone(body)) for key, text in typed.items()}
    except ValueError as error:
        raise click.UsageError(str(error)) from error
    client = acting_for(connect(), project, user)
    reply = client.book_once("/series", body, "the series", key, dry_run)
    _print_series(reply["series"], as_json, dry_run)
    print_displacing(reply, as_json, dry_run)


@series.command("list", epilog=example("series list"))
@click.option("--name", help="Only series of this name.")
@click.option("--project", help="Only this project's.")
@click.option("--user", help="Only this user's.")
@json_option
def list_(name: str | None, project: str | None, user: str | None, as_json: bool) -> None:
    """List your project's series; an admin sees every project's."""
    filters = query(name=name, project_id=project, user_id=user)
    client = connect()
    warn_of_project(client, project)
    listed = client.get(f"/series?{filters}")["series"]
    if as_json:
        print_json(listed)
    elif listed:
        print_records([_summary(record) for record in listed])
    else:
        say("No series match." if filters else "No series yet. See `blazarlite series create -h`.")


@series.command(epilog=example("series show standup"))
@series_argument
@json_option
def show(reference: str, as_json: bool) -> None:
    """Show a series, with the id of each lease and what was skipped."""
    _print_series(find_series(connect(), reference), as_json)


@series.command(epilog=example("series update standup --share-with user-2 --note 'Room 4'"))
@series_argument
@sharing_options
@dry_run_option
@json_option
def update(
    reference: str,
    note: str | None,
    share: tuple[str, ...],
    unshare: tuple[str, ...],
    dry_run: bool,
    as_json: bool,
) -> None:
    """Change the note or the co-users of a series, and of its owner's unfinished leases in it."""
    if note is None and not (share or unshare):
        raise click.UsageError("Nothing to change; see --help for the options.")
    client = connect()
    path = f"/series/{find_series(client, reference)['id']}"
    found, version = client.get_with_version(path)
    changes = options.given(note=note, users=changed_users(found["series"], share, unshare))
    reply = client.send("PUT", path_for(path, dry_run), changes, {"If-Match": version})
    _print_series(reply["series"], as_json, dry_run)


@series.command(epilog=example("series transfer standup --to user-2"))
@series_argument
@to_option
@dry_run_option
@json_option
def transfer(reference: str, to: str, dry_run: bool, as_json: bool) -> None:
    """Hand a series over, with the unfinished leases that its owner has in it."""
    client = connect()
    path = path_for(f"/series/{find_series(client, reference)['id']}/transfer", dry_run)
    _print_series(client.send("POST", path, {"user_id": to})["series"], as_json, dry_run)


@series.command(epilog=example("series delete standup"))
@series_argument
@json_option
def delete(reference: str, as_json: bool) -> None:
    """Delete a series and its leases that have not started. The others stay."""
    client = connect()
    found = find_series(client, reference)
    client.send("DELETE", f"/series/{found['id']}")
    name = f"{found['name']} ({found['id']})"
    print_outcome(found, as_json, f"Deleted series {name} and its leases that had not started.")


def _local_zone() -> str:
    import tzlocal  # Here, so that the other commands start quickly.

    with suppress(LookupError, ValueError):
        if (name := str(tzlocal.reload_localzone())) != "local":
            return name
    raise click.UsageError("The local time zone has no name; give one with --timezone.")


def _summary(found: Json) -> dict[str, object]:
    to_come = [lease["start_date"] for lease in found["leases"] if lease["status"] in UNSTARTED]
    return {
        "Name": found["name"],
        "Rule": found["rrule"],
        "Time zone": found["timezone"],
        "Leases": len(found["leases"]),
        "Skipped": len(found["skipped"]),
        "Next": _in_zone(min(to_come), found) if to_come else None,
        "Project": found["project_id"],
        "Id": found["id"],
    }


def _print_series(found: Json, as_json: bool, dry_run: bool = False) -> None:
    if as_json:
        print_json(found)
        return
    if dry_run:
        say("Dry run: nothing was stored. The series would be:")
    people = {"User": found["user_id"], "Shared with": ", ".join(found.get("users", ()))}
    cost = cost_text(sum(lease.get("cost") or 0 for lease in found["leases"]))
    print_fields(_summary(found) | people | {"Cost": cost})
    print_note(found)
    if found["leases"]:
        say()
        print_table(
            ["Start", "End", "Status", "Lease"],
            (
                [*_window(lease, found), status_text(lease), lease["id"]]
                for lease in found["leases"]
            ),
        )
    if found["skipped"]:
        say()
        print_table(
            ["Start", "End", "Skipped because"],
            ([*_window(skipped, found), skipped["reason"]] for skipped in found["skipped"]),
        )


def _window(occurrence: Json, found: Json) -> list[str]:
    return [_in_zone(occurrence[key], found) for key in ("start_date", "end_date")]


def _in_zone(date: str, found: Json) -> str:
    return times.local(date, _zone(found))


def _zone(found: Json) -> ZoneInfo | None:
    try:
        return ZoneInfo(str(found["timezone"]))
    except (LookupError, ValueError, OSError):  # The server may know newer zones.
        return None
