"""`blazarlite feed ...`"""

from uuid import UUID

import click

from blazarlite.cli.common import times
from blazarlite.cli.common.client import connect
from blazarlite.cli.common.output import (
    example,
    json_option,
    print_list,
    print_outcome,
    say,
    warn,
)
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
    try:
        feed_id = UUID(reference)
    except ValueError:
        # Click's own message would repeat it, and it may be the secret address.
        raise click.UsageError("Give an id from `feed list`.") from None
    connect().send("DELETE", f"/feeds/{feed_id}")
    say("Revoked.")


def _row(feed: Json) -> list[object]:
    created = times.local(feed["created_at"])
    expiry = times.local(feed["expires_at"]) if feed["expires_at"] else "never"
    expiry += " (expired)" if feed["expired"] else ""
    return [feed["id"], feed["project_id"], feed["user_id"], created, expiry]
