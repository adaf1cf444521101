"""`blazarlite notification ...`"""

import click

from blazarlite.cli.common import times
from blazarlite.cli.common.client import connect
from blazarlite.cli.common.output import (
    example,
    json_option,
    print_list,
    print_outcome,
)
from blazarlite.client import Json, segment


@click.group(epilog=example("notification list"))
def notification() -> None:
    """See how webhooks, e-mail and chat are getting through. For admins."""


@notification.command("list", epilog=example("notification list"))
@json_option
def list_receivers(as_json: bool) -> None:
    """List receivers, with the backlog and last error of each."""
    receivers = connect().get("/notifications/receivers")["receivers"]
    headings = ["Receiver", "Target", "State", "Waiting", "Oldest", "Last error"]
    print_list(
        receivers,
        as_json,
        headings,
        _row,
        "The settings name no webhook, mail server or chat channel.",
    )


@notification.command(
    epilog=example("notification move webhook-0a1b2c3d4e5f --to webhook-6a7b8c9d0e1f")
)
@click.argument("receiver")
@click.option("--to", required=True, metavar="RECEIVER", help="One of its kind in the settings.")
@json_option
def move(receiver: str, to: str, as_json: bool) -> None:
    """Hand the backlog of a removed webhook or chat channel to another, as when its URL changes."""
    reply = connect().send("POST", f"/notifications/receivers/{segment(receiver)}/move", {"to": to})
    print_outcome(reply, as_json, f"Moved the backlog of {reply['moved']} to {to}.")


@notification.command(epilog=example("notification drop webhook-0a1b2c3d4e5f"))
@click.argument("receiver")
@json_option
def drop(receiver: str, as_json: bool) -> None:
    """Discard all that waits for a receiver."""
    reply = connect().send("POST", f"/notifications/receivers/{segment(receiver)}/drop")
    print_outcome(reply, as_json, f"Dropped the backlog of {reply['dropped']}.")


def _row(receiver: Json) -> list[object]:
    state = "failing" if receiver["failures"] or receiver["set_aside"] else "ok"
    oldest, error = receiver["oldest_at"], receiver["last_error"]
    return [
        receiver["id"],
        receiver["target"],
        state if receiver["configured"] else "removed",
        receiver["waiting"],
        oldest and times.local(oldest),
        error and f"{times.local(receiver['last_error_at'])}: {error}",
    ]
