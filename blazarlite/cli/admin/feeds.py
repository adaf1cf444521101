"""`blazarlite feed ...`"""

import click

from blazarlite.cli.common import options, times
from blazarlite.cli.common.client import connect
from blazarlite.cli.common.output import (
    example,
    json_option,
    print_list,
    print_outcome,
    say,
    warn,
)
from blazarlite.cli.people.options import expiry_text
from blazarlite.client import Json


@click.group(epilog=example("feed create"))
def feed() -> None:
    """Follow your leases in a calendar program."""


@feed.command(epilog=example("feed create"))
@json_option
def create(as_json: bool) -> None:
    """Make a secret address to subscribe to, and print it, this once."""
    made = connect().send("POST", "/feeds")["feed"]
    print_outcome(made, as_json, made["url"])
    if made["expires_at"] and not as_json:
        warn(f"It works until {times.local(made['expires_at'])}.")


@feed.command("list", epilog=example("feed list"))
@json_option
def list_feeds(as_json: bool) -> None:
    """List your feeds, without their addresses. An admin sees everyone's."""
    feeds = connect().get("/feeds")["feeds"]
    headings = ["Id", "Project", "User", "Created", "Expires"]
    print_list(
        feeds,
        as_json,
        headings,
        _row,
        "There are no feeds. Make one with `blazarlite feed create`.",
    )


@feed.command(epilog=example("feed revoke 6f1c0f0e-52b4-4d5c-9a53-0c7d1e2b8a41"))
@click.argument("reference", metavar="ID")
def revoke(reference: str) -> None:
    """Revoke a feed, so that its address stops working."""
    feed_id = options.id_to_revoke(reference, "Give an id from `feed list`.")
    connect().send("DELETE", f"/feeds/{feed_id}")
    say("Revoked.")


def _row(feed: Json) -> list[object]:
    created = times.local(feed["created_at"])
    return [feed["id"], feed["project_id"], feed["user_id"], created, expiry_text(feed)]
