"""`blazarlite offer`"""

from typing import Any, BinaryIO

import click

from blazarlite.cli.common import options, times
from blazarlite.cli.common.client import as_failure, connect
from blazarlite.cli.common.credits import cost_text
from blazarlite.cli.common.failure import ExitCode, Failure
from blazarlite.cli.common.output import example, json_option, print_json, print_table, warn
from blazarlite.cli.leases.options import range_options
from blazarlite.cli.leases.output import LOCAL, print_lease
from blazarlite.cli.leases.owner import acting_for, owner_options
from blazarlite.cli.leases.preemptible import preemptible_options, print_displacing
from blazarlite.cli.leases.reservations import ReservationOptions, file_option, reservation_options
from blazarlite.client import Connection, Json, Refused

_SEARCH = ("reservations", "duration_seconds", "not_before", "not_after", "preemptible")


@click.command(
    epilog=example(
        "offer --for 2h --gpu 4 --where gpu_model=A100",
        "offer --for 1d --hosts 2 --not-before 'tomorrow 09:00' --json",
        "offer --for 2h --gpu 8 --book train",
    )
)
@click.option("--for", "seconds", type=times.duration, metavar="DURATION", help="Such as 2h.")
@range_options
@click.option("--limit", type=options.count, metavar="N", help="How many windows; 3 by default.")
@click.option("--zone", metavar="NAME", help="Ask only this zone: local, or a child.")
@click.option("--book", "name", metavar="NAME", help="Book the first as a lease of this name.")
@preemptible_options
@reservation_options
@file_option
@owner_options
@json_option
def offer(
    seconds: int | None,
    not_before: str | None,
    not_after: str | None,
    limit: int | None,
    zone: str | None,
    name: str | None,
    preemptible: bool | str | None,
    file: BinaryIO | None,
    project: str | None,
    user: str | None,
    as_json: bool,
    **values: Any,
) -> None:
    """Show the earliest windows in which a lease fits, in any zone. Nothing is held.

    --json adds each window's token, for `lease create NAME --offer TOKEN`.
    """
    lease = ReservationOptions(**values).lease(file)
    search = {key: lease[key] for key in _SEARCH if lease.get(key) is not None}
    search |= options.given(
        duration_seconds=seconds,
        not_before=not_before,
        not_after=not_after,
        preemptible=preemptible,
    )
    if unused := sorted(lease.keys() - {*_SEARCH, "name"}):
        warn(f"Ignored in the file, as no offer takes them: {', '.join(unused)}.")
    if "duration_seconds" not in search:
        raise click.UsageError("Say how long, with --for.")
    client = acting_for(connect(), project, user)
    reply = client.send("POST", "/offers", search | options.given(limit=limit, zone=zone))
    for problem in reply["problems"]:
        warn(f"{problem['zone']}: {problem['error_message']}")
    if not (offers := reply["offers"]):
        words = f"No window fits{' in the zones that answered' if reply['unreachable'] else ''}."
        reason = _why_none(client, search) if zone in (None, LOCAL) else ""
        raise Failure(f"{words} {reason}".strip(), ExitCode.NO_CAPACITY)
    if name is not None:
        body = {"name": name, "offer": offers[0]["token"]}
        booked = client.book_once("/leases", body, f"lease {name!r}")
        print_lease(booked["lease"], as_json)
        print_displacing(booked, as_json)
    elif as_json:
        print_json(offers)
    else:
        _print_offers(offers)


def _why_none(client: Connection, search: Json) -> str:
    """Ask why there is no window at this site, with a dry run of booking the earliest."""
    lease = {"name": "offer", "start_date": "earliest", **search}
    try:
        client.send("POST", "/leases?dry_run=true", lease)
    except Refused as refusal:
        if refusal.document.get("error_name") == "Forbidden":
            return "A token that may book is also told why."
        return f"At this site: {as_failure(refusal)}"
    return "It fits if other bookings are moved, which `lease create --earliest` does."


def _print_offers(offers: list[Json]) -> None:
    more = ("zone", "weight") if any(record["zone"] != LOCAL for record in offers) else ()
    costs = ["Cost"] if any(record.get("cost") for record in offers) else []
    rooms = ["Room"] if any(record.get("displaces") for record in offers) else []
    print_table(
        ["Start", "End", *rooms, *costs, *map(str.title, more)],
        (
            [
                times.local(record["start_date"]),
                times.local(record["end_date"]),
                *("displaces others" if record.get("displaces") else "free" for _ in rooms),
                *(cost_text(record.get("cost")) for _ in costs),
                *map(record.get, more),
            ]
            for record in offers
        ),
    )
