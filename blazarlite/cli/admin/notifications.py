"""`blazarlite notification ...`"""

import click

from blazarlite.cli.common import times
from blazarlite.cli.common.client import Json, connect
from blazarlite.cli.common.output import example, json_option, print_json, print_table, say


@click.group(epilog=example("notification list"))
def notification() -> None:
    """See how webhooks and e-mail are getting through. For admins."""


@notification.command("list", epilog=example("notification list"))
@json_option
def list_receivers(as_json: bool) -> None:
    """List receivers, with the backlog and last error of each."""
    receivers = connect().get("/notifications/receivers")["receivers"]
    if as_json:
        print_json(receivers)
    elif receivers:
        headings = ("Receiver", "Target", "State", "Waiting", "Oldest", "Last error")
        print_table(headings, map(_row, receivers))
    else:
        say("The settings name no webhook and no mail server.")


def _row(receiver: Json) -> list[object]:
    state = "failing" if receiver["failures"] else "ok"
    oldest, error = receiver["oldest_at"], receiver["last_error"]
    return [
        receiver["id"],
        receiver["target"],
        state if receiver["configured"] else "removed",
        receiver["waiting"],
        oldest and times.local(oldest),
        error and f"{times.local(receiver['last_error_at'])}: {error}",
    ]
