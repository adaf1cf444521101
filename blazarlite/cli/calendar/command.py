"""`blazarlite calendar`"""

import math
import shutil
import textwrap
import time
from collections.abc import Sequence
from datetime import UTC, timedelta
from typing import Any

import click

from blazarlite.cli.calendar.pen import Pen
from blazarlite.cli.calendar.time_scale import on_the_wall, seconds
from blazarlite.cli.calendar.timeline import Timeline
from blazarlite.cli.common import filters, times
from blazarlite.cli.common.client import connect
from blazarlite.cli.common.output import example, json_option, print_json, say
from blazarlite.cli.common.tab_names import host_names
from blazarlite.client import Json, query

_DAYS = {"day": 1, "week": 7, "month": 30}


@click.command(
    epilog=example(
        "calendar",
        "calendar --day --start tomorrow --where gpu_model=T4",
        "calendar --start now --for 6h --mine",
    )
)
@click.option("--day", is_flag=True, help="Show one day.")
@click.option("--week", is_flag=True, help="Show 7 days, which is the default.")
@click.option("--month", is_flag=True, help="Show 30 days.")
@click.option("--start", type=times.moment, metavar="TIME", help="By default, today at 00:00.")
@click.option("--end", type=times.moment, metavar="TIME", help="Such as 'friday 18:00'.")
@click.option("--for", "length", type=times.duration, metavar="DURATION", help="Such as 6h.")
@filters.where_option("Only hosts that match; also != < <= > >=. Repeatable.")
@click.option(
    "--host", metavar="TEXT", shell_complete=host_names, help="Only hosts with this in their name."
)
@click.option("--mine", is_flag=True, help="Only hosts with your project's leases.")
@click.option("--booked", is_flag=True, help="Only hosts with anything on them.")
@click.option(
    "--page", type=click.IntRange(1, 10**6), default=1, metavar="N", help="Which page of hosts."
)
@click.option(
    "--limit",
    type=click.IntRange(1, 200),
    default=30,
    show_default=True,
    metavar="N",
    help="Hosts on a page.",
)
@click.option("--ascii", "only_ascii", is_flag=True, help="Draw in ASCII, whatever the locale.")
@json_option
def calendar(
    start: str | None,
    end: str | None,
    length: int | None,
    where: Sequence[list[Any]],
    host: str | None,
    mine: bool,
    booked: bool,
    page: int,
    limit: int,
    only_ascii: bool,
    as_json: bool,
    **views: bool,
) -> None:
    """Draw hosts against time.

    A host's row shows how full it is, and under it are the leases that you may see. Above the
    hosts is the least that is free in each stretch of time, on all hosts that pass the filters.
    """
    days = [_DAYS[view] for view, chosen in views.items() if chosen]
    if len(days) + bool(end) + bool(length) > 1:
        raise click.UsageError("Give only one of --day, --week, --month, --for and --end.")
    start = start or times.start_of_today()
    if not end:
        end = times.later(start, length) if length else _days_after(start, *days)
    holding = "mine" if mine else "anything" if booked else None
    matching, picked = (
        {"resource_properties": filters.filter_text(where)},
        {"name": host, "holding": holding},
    )
    window = query(start_date=start, end_date=end, **matching, **picked)
    paging = query(limit=str(limit), offset=str((page - 1) * limit))
    client = connect()
    shown = client.get(f"/calendar?{window}&{paging}")["calendar"]
    # The same seconds, even if the start was `now`.
    dates = {key: shown[key] for key in ("start_date", "end_date")}
    window = query(**dates, **matching, **({} if shown["hosts_hidden"] else picked))
    availability = client.get(f"/availability?{window}")["availability"]
    if as_json:
        print_json(shown | {"availability": availability})
    elif page > max(pages := math.ceil(shown["total"] / limit), 1):
        raise click.UsageError(f"There is no page {page}; the last is {max(pages, 1)}.")
    elif pages or shown["hosts_hidden"] or shown["short"] or shown["waiting"]:
        _draw(shown, availability, Pen(only_ascii), _footer(shown, page, pages))
    elif where or host or holding:
        say("No hosts match.")
    elif shown["resources"]:
        say("There were no hosts then.")
    else:
        say("No hosts yet. An admin adds them with `blazarlite host import`.")


def _days_after(start: str, days: int = _DAYS["week"]) -> str:
    return (on_the_wall(seconds(start)) + timedelta(days)).astimezone(UTC).isoformat()


def _draw(shown: Json, availability: Sequence[Json], pen: Pen, footer: str) -> None:
    width = shutil.get_terminal_size().columns
    start, end = (
        time.strftime("%a %Y-%m-%d %H:%M %Z", time.localtime(seconds(shown[key])))
        for key in ("start_date", "end_date")
    )
    lines = [
        *textwrap.wrap(f"{start} to {end}", width, break_on_hyphens=False),
        "",
        *Timeline(shown, availability, width, pen).lines(),
        *textwrap.wrap(footer, width, break_on_hyphens=False),
    ]
    click.echo("\n".join(lines).rstrip())


def _footer(shown: Json, page: int, pages: int) -> str:
    words = ["This server shows members their own leases, not hosts."] * shown["hosts_hidden"]
    if pages > 1:
        noun = "Leases" if shown["hosts_hidden"] else "Hosts"
        last = min(shown["offset"] + shown["limit"], shown["total"])
        words.append(f"{noun} {shown['offset'] + 1} to {last} of {shown['total']}.")
    if page < pages:
        words.append(f"For more, add --page {page + 1} (of {pages}).")
    return " ".join(words)
