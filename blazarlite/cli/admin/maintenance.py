"""`blazarlite maintenance ...`"""

from collections.abc import Sequence
from typing import Any

import click

from blazarlite.cli.common import filters, options, times
from blazarlite.cli.common.affected import preview_option, print_affected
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
from blazarlite.client import Json, Refused, segment
from blazarlite.model.wording import some

_NAMES_SHOWN = 4


@click.group(epilog=example("maintenance create node-1 --start 'tomorrow 09:00' --for 4h"))
def maintenance() -> None:
    """Close hosts for a window of time. For admins."""


@maintenance.command(
    epilog=example(
        "maintenance create node-1 node-2 --start 'tomorrow 09:00' --for 4h --reason firmware",
        "maintenance create --where rack=r1 --for 1d --force --dry-run",
    )
)
@click.argument("references", metavar="[HOST]...", nargs=-1, shell_complete=host_names)
@filters.where_option("In place of HOST: the hosts that match. Repeatable.")
@click.option(
    "--start", type=times.moment, default=times.NOW, metavar="TIME", help="Now unless given."
)
@click.option("--end", type=times.moment, metavar="TIME", help="Such as 'tomorrow 13:00'.")
@click.option("--for", "seconds", type=times.duration, metavar="DURATION", help="Such as 4h.")
@click.option("--reason", help="What it is for.")
@click.option("--force", is_flag=True, help="Take the hosts from whoever cannot move away.")
@preview_option
@click.option("--plan", metavar="ID", help="From a dry run: refuse if whom it affects has changed.")
@json_option
def create(
    references: Sequence[str],
    where: Sequence[list[Any]],
    start: str,
    end: str | None,
    seconds: int | None,
    reason: str | None,
    force: bool,
    dry_run: bool,
    plan: str | None,
    as_json: bool,
) -> None:
    """Close hosts, and move pending reservations away. HOST is a name or an id."""
    if bool(references) == bool(where):
        raise click.UsageError("Name the hosts, or choose them with --where, but not both.")
    if bool(end) == bool(seconds):
        raise click.UsageError("Say how long, with either --for or --end.")
    client = connect()
    body = options.given(
        hosts=[host["id"] for host in find_hosts(client, references)] if references else None,
        resource_properties=filters.filter_text(where) or None,
        start_date=start,
        end_date=end,
        duration_seconds=seconds,
        reason=reason,
        force=force,
        plan_id=plan,
    )
    try:
        result = client.book_once("/maintenance", body, "the window", dry_run=dry_run)
    except Refused as error:
        if "affected" not in error.document:
            raise
        if as_json:
            print_json(error.document)
        else:
            print_affected(error.document["affected"])
        if new_plan := error.document.get("plan_id"):
            raise Failure(
                "The window would no longer affect what that dry run showed, and nothing was"
                f" changed. To accept what it affects now, give --plan {new_plan}."
            ) from None
        raise Failure(
            "Some reservations are in the way, and nothing was changed."
            " --force replaces their slots from the window's start."
        ) from None
    if as_json:
        print_json(result)
        return
    window = result["maintenance"]
    say(
        f"{'Would close' if dry_run else 'Closed'} {counted(len(window['hosts']), 'host')}"
        f" ({_names(window)}) from {times.local(window['start_date'])}"
        f" until {times.local(window['end_date'])}."
        + ("" if dry_run else f" Its id is {window['id']}.")
    )
    print_affected(result["affected"])
    if dry_run:
        say(f"To close them only if this still holds, give --plan {result['plan_id']}.")


@maintenance.command("list", epilog=example("maintenance list"))
@click.option("--all", "with_past", is_flag=True, help="Also the windows that are over.")
@json_option
def list_(with_past: bool, as_json: bool) -> None:
    """List the windows that are not over."""
    windows = connect().get(f"/maintenance?all={with_past}")["maintenance"]
    headings = ["Id", "Start", "End", "Hosts", "Reason"]
    print_list(windows, as_json, headings, _row, "No maintenance is planned.")


@maintenance.command(epilog=example("maintenance delete 0b0e7a52-3c1d-4f0a-9d55-6a1f2c9e8b47"))
@click.argument("window_id", metavar="ID")
@preview_option
@json_option
def delete(window_id: str, dry_run: bool, as_json: bool) -> None:
    """Call a window off or end it early, and give back what it took."""
    path = f"/maintenance/{segment(window_id)}/call-off?dry_run={dry_run}"
    result = connect().send("POST", path, {})
    if as_json:
        print_json(result["maintenance"] | {"affected": result["affected"]})
        return
    verb = "Would call" if dry_run else "Called"
    say(f"{verb} off the maintenance of {_names(result['maintenance'])}.")
    print_affected(result["affected"])


def _row(window: Json) -> list[object]:
    start, end = times.local(window["start_date"]), times.local(window["end_date"])
    return [window["id"], start, end, _names(window), window["reason"]]


def _names(window: Json) -> str:
    return some(window["host_names"], _NAMES_SHOWN)
