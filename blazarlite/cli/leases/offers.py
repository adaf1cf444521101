"""`blazarlite offer`"""

from typing import Any, BinaryIO

import click

from blazarlite.cli.common import options, times
from blazarlite.cli.common.client import connect
from blazarlite.cli.common.failure import ExitCode, Failure
from blazarlite.cli.common.output import example, json_option, print_json, print_table
from blazarlite.cli.leases.options import (
    range_options,
)
from blazarlite.cli.leases.reservations import ReservationOptions, file_option, reservation_options


@click.command(
    epilog=example(
        "offer --for 2h --gpu 4 --where gpu_model=A100",
        "offer --for 1d --hosts 2 --not-before 'tomorrow 09:00' --json",
    )
)
@click.option("--for", "seconds", type=times.duration, metavar="DURATION", help="Such as 2h.")
@range_options
@click.option("--limit", type=options.count, metavar="N", help="How many windows; 3 by default.")
@reservation_options
@file_option
@json_option
def offer(
    seconds: int | None,
    not_before: str | None,
    not_after: str | None,
    limit: int | None,
    file: BinaryIO | None,
    as_json: bool,
    **values: Any,
) -> None:
    """Show the earliest windows in which a lease fits. Nothing is booked or held.

    --json adds each window's token, for `lease create NAME --offer TOKEN`.
    """
    lease = ReservationOptions(**values).lease(file)
    request = options.given(
        reservations=lease.get("reservations"),
        duration_seconds=seconds or lease.get("duration_seconds"),
        not_before=not_before or lease.get("not_before"),
        not_after=not_after or lease.get("not_after"),
        limit=limit,
    )
    if "duration_seconds" not in request:
        raise click.UsageError("Say how long, with --for.")
    offers = connect().send("POST", "/offers", request)["offers"]
    if not offers:
        raise Failure(
            "No window fits. For the reason, try `lease create NAME --earliest --dry-run`.",
            ExitCode.NO_CAPACITY,
        )
    if as_json:
        print_json(offers)
    else:
        print_table(
            ["Start", "End"],
            ([times.local(each["start_date"]), times.local(each["end_date"])] for each in offers),
        )
