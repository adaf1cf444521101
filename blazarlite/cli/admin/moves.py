"""`blazarlite move ...`"""

from operator import itemgetter

import click

from blazarlite.cli.common import options
from blazarlite.cli.common.client import connect
from blazarlite.cli.common.failure import Failure
from blazarlite.cli.common.output import (
    counted,
    example,
    json_option,
    print_json,
    print_list,
    say,
)
from blazarlite.cli.common.tab_names import host_names
from blazarlite.cli.hosts.lookup import find_hosts
from blazarlite.cli.leases.lookup import find_lease, find_reservation
from blazarlite.cli.leases.options import lease_argument, reservation_option
from blazarlite.client import Json, segment

_AN_ID = "5d3c1f0e-7b2a-4c69-8e14-9a0b6f2d7c35"


@click.group(epilog=example("move create train --from node-1", f"move confirm {_AN_ID}"))
def move() -> None:
    """Shift a reservation's slots to another host. For admins."""


@move.command(epilog=example("move create train --from node-1 --to node-2"))
@lease_argument
@click.option(
    "--from",
    "source",
    required=True,
    metavar="HOST",
    shell_complete=host_names,
    help="The host to leave.",
)
@click.option(
    "--to",
    "target",
    metavar="HOST",
    shell_complete=host_names,
    help="The planner's choice unless given.",
)
@reservation_option
@click.option("--dry-run", is_flag=True, help="Show where it would go, and change nothing.")
@json_option
def create(
    reference: str,
    source: str,
    target: str | None,
    reservation: str | None,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Hold and bind a second host. Both stay until the move is confirmed or reverted."""
    client = connect()
    lease = find_lease(client, reference)
    from_host, *to_host = find_hosts(client, [source, *filter(None, [target])])
    body = options.given(
        reservation_id=_reservation_on(lease, from_host, reservation),
        from_host=from_host["id"],
        to_host=to_host[0]["id"] if to_host else None,
    )
    made = client.send("POST", f"/moves?dry_run={dry_run}", body)["move"]
    if as_json:
        print_json(made)
    elif dry_run:
        say(f"Would move {_route(made)}.")
    else:
        _print_move(made)


@move.command("list", epilog=example("move list"))
@click.option("--all", "with_closed", is_flag=True, help="Also those that are closed.")
@json_option
def list_(with_closed: bool, as_json: bool) -> None:
    """List the open moves."""
    moves = connect().get("/moves" if with_closed else "/moves?status=open")["moves"]
    headings = ["Id", "Status", "From", "To", "Slots", "Lease"]
    row_of = itemgetter("id", "status", "from_host_name", "to_host_name", "slots", "lease_id")
    if_empty = "There are no moves." if with_closed else "No move is open."
    print_list(moves, as_json, headings, row_of, if_empty)


@move.command(epilog=example(f"move confirm {_AN_ID}"))
@click.argument("move_id", metavar="ID")
@json_option
def confirm(move_id: str, as_json: bool) -> None:
    """Keep the target and free the source."""
    _close(move_id, "confirm", as_json)


@move.command(epilog=example(f"move revert {_AN_ID}"))
@click.argument("move_id", metavar="ID")
@json_option
def revert(move_id: str, as_json: bool) -> None:
    """Keep the source and free the target."""
    _close(move_id, "revert", as_json)


def _reservation_on(lease: Json, host: Json, wanted: str | None) -> str:
    if wanted is not None:
        return str(find_reservation(lease, wanted)["id"])
    there = [
        reservation["id"]
        for reservation in lease["reservations"]
        if any(held["id"] == host["id"] for held in reservation["hosts"])
    ]
    if len(there) > 1:
        raise Failure(f"Several reservations are there; give --reservation: {', '.join(there)}.")
    # With none there at present, the server says whether one is to come.
    return str(there[0] if there else lease["reservations"][0]["id"])


def _close(move_id: str, action: str, as_json: bool) -> None:
    path = f"/moves/{segment(move_id)}/{action}"
    (print_json if as_json else _print_move)(connect().send("POST", path)["move"])


def _route(made: Json) -> str:
    slots = counted(made["slots"], "slot")
    return f"{slots} from {made['from_host_name']} to {made['to_host_name']}"


def _print_move(made: Json) -> None:
    say(f"Move {made['id']} of {_route(made)} is {made['status']}.")
    if made["status"] == "open":
        say(f"Once the work has moved, run: blazarlite move confirm {made['id']}")
