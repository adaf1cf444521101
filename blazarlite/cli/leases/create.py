"""`blazarlite lease create`"""

from typing import Any, BinaryIO

import click

from blazarlite.cli.common import times
from blazarlite.cli.common.client import connect
from blazarlite.cli.common.output import example, json_option
from blazarlite.cli.leases.options import (
    command_option,
    date_options,
    dry_run_option,
    key_option,
    range_options,
    refuse_both_ends,
    with_options,
)
from blazarlite.cli.leases.output import print_lease
from blazarlite.cli.leases.owner import acting_for, owner_options
from blazarlite.cli.leases.preemptible import preemptible_options, print_displacing
from blazarlite.cli.leases.queueing import sooner_options, wait_option, with_other_ways
from blazarlite.cli.leases.reservations import ReservationOptions, file_option, reservation_options
from blazarlite.cli.leases.sharing import new_sharing_options
from blazarlite.client import Json, Refused


@click.command(
    epilog=example(
        "lease create train --for 2h --vcpus 8 --memory 32G --gpu 2",
        "lease create bench --start 'tomorrow 09:00' --for 1d --hosts 2:4 --where rack=r1",
        "lease create big --earliest --sooner --for 6h --gpu 8",
        "lease create db --for 1d --vcpus 8 --amount 2 --spread-by rack",
        "lease create cluster --for 8h --file cluster.json",
        "lease create demo --for 2h --gpu 1 --project vision-lab --user user-1",
    )
)
@click.argument("name", required=False)
@date_options()
@reservation_options
@file_option
@click.option("--earliest", is_flag=True, help="Book the first window that fits; needs --for.")
@range_options
@sooner_options
@wait_option
@preemptible_options
@click.option("--offer", metavar="TOKEN", help="Book a window from `blazarlite offer --json`.")
@command_option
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
    file: BinaryIO | None,
    earliest: bool,
    not_before: str | None,
    not_after: str | None,
    sooner: bool | None,
    notice: int | None,
    wait_for_room: bool,
    preemptible: bool | str | None,
    offer: str | None,
    command: list[str] | None,
    note: str | None,
    share: tuple[str, ...],
    project: str | None,
    user: str | None,
    key: str | None,
    dry_run: bool,
    as_json: bool,
    **values: Any,
) -> None:
    """Book slots of a size, or whole hosts. It starts now, unless told otherwise.

    With --hosts, a size is the least that each host must have.
    """
    refuse_both_ends(end, seconds)
    wanted = ReservationOptions(**values)
    if earliest and (start or end or before_end):
        raise click.UsageError("--earliest goes with --for, not --start, --end or --before-end.")
    if not_after and not earliest:
        raise click.UsageError("--not-after goes with --earliest.")
    if wait_for_room and earliest:
        raise click.UsageError("--wait-for-room needs a --start; with --earliest, give --sooner.")
    if offer is not None and (start or end or seconds or earliest or file or wanted.any_given):
        raise click.UsageError("With --offer, the offer settles the dates and what is booked.")

    body: Json = {"start_date": times.NOW, **wanted.lease(file)} if offer is None else {}
    body = with_options(
        body,
        name=name,
        command=command,
        note=note,
        users=list(share) or None,
        offer=offer,
        start_date="earliest" if earliest else start,
        end_date=end,
        duration_seconds=seconds,
        before_end_date=before_end,
        not_before=not_before,
        not_after=not_after,
        sooner=sooner,
        notice_minutes=notice,
        wait=wait_for_room or None,
        preemptible=preemptible,
    )
    if not_before and not (earliest or body.get("sooner")):
        raise click.UsageError("--not-before goes with --earliest or --sooner.")
    if notice and not body.get("sooner"):
        raise click.UsageError("--notice goes with --sooner.")
    if wait_for_room and body.get("start_date") == times.NOW:
        raise click.UsageError(
            "--wait-for-room needs a --start that is still ahead."
            " To start as soon as there is room, give --earliest --sooner."
        )
    if "name" not in body:
        raise click.UsageError("Give the lease a NAME.")
    if not body.keys() & {"end_date", "duration_seconds", "offer"}:
        raise click.UsageError(f"Say how long, with --for{'' if earliest else ' or --end'}.")
    client = acting_for(connect(), project, user)
    try:
        reply = client.book_once("/leases", body, "the lease", key, dry_run)
    except Refused as refusal:
        raise with_other_ways(client, refusal) from None
    print_lease(reply["lease"], as_json, dry_run)
    print_displacing(reply, as_json, dry_run)
