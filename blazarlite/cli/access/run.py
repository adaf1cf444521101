"""`blazarlite run`"""

import math
import re
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from hashlib import sha256
from pathlib import PurePosixPath
from typing import Any, TypeVar
from uuid import uuid4

import click

from blazarlite.cli.access.session import Session
from blazarlite.cli.access.signals import Interrupted, Signals, holding_signals
from blazarlite.cli.access.ssh import choose_host, read_access, ssh_options, ssh_to, users_options
from blazarlite.cli.common import options, progress, times
from blazarlite.cli.common.client import connect
from blazarlite.cli.common.credits import cost_text
from blazarlite.cli.common.failure import ExitCode, Failure
from blazarlite.cli.common.output import example, json_option, print_json, say, warn
from blazarlite.cli.common.slots import slot_size
from blazarlite.cli.leases.options import key_option, range_options
from blazarlite.cli.leases.preemptible import preemptible_options
from blazarlite.cli.leases.queueing import sooner_options
from blazarlite.cli.leases.reservations import ReservationOptions, reservation_options
from blazarlite.cli.leases.sharing import new_sharing_options
from blazarlite.cli.leases.waiting import wait_for
from blazarlite.client import ClientError, Connection, Json, Unavailable
from blazarlite.client.reservations import INSTANCES, WHOLE_HOSTS
from blazarlite.client.waiting import current, give_back, owner_check
from blazarlite.model.limits import command_problem

Result = TypeVar("Result")

_PATIENCE_SECONDS = 120
"""How long the server may be away when the lease is to be ended."""
_CALL_SECONDS = 15
_NO_KEY = (
    "You have no SSH key here, so you could not log in. Add one with"
    " `blazarlite user key add ~/.ssh/id_ed25519.pub`; `ssh-keygen -t ed25519` makes that file."
    " --detach needs none."
)


@click.command(
    context_settings={"allow_interspersed_args": False},
    epilog=example(
        "run --gpu 2 --for 4h -- python train.py",
        "run --gpu 1 --where gpu_model=H100 -- bash",
        "run --gpu 8 --for 2d --detach -- sh -c 'cd project && python train.py'",
    ),
)
@click.option(
    "--for",
    "seconds",
    type=times.duration,
    default="1h",
    show_default=True,
    metavar="DURATION",
    help="The longest that the lease lasts.",
)
@click.option("--name", help="Of the lease; made from the command unless given.")
@click.option("--detach", is_flag=True, help="Book it and return; the host's agent runs it.")
@reservation_options
@range_options
@sooner_options
@preemptible_options
@new_sharing_options
@ssh_options
@key_option
@json_option
@click.argument("words", nargs=-1, required=True, metavar="-- COMMAND...")
def run(
    seconds: int,
    name: str | None,
    detach: bool,
    not_before: str | None,
    not_after: str | None,
    sooner: bool | None,
    notice: int | None,
    preemptible: bool | str | None,
    note: str | None,
    share: tuple[str, ...],
    settings: tuple[str, ...],
    identity: str | None,
    key: str | None,
    as_json: bool,
    words: tuple[str, ...],
    **values: Any,
) -> int:
    """Book the earliest window, wait, run a command on the host, and end the lease.

    It starts sooner if room appears, unless it is pinned or you give --no-sooner.
    It runs in your home folder there, attached to this terminal, and its exit code is passed on.
    CPUs and memory that you leave out are in proportion to the rest: a quarter of a host's GPUs
    comes with a quarter of each. With no size at all, it gets one CPU.
    """
    if detach and (settings or identity):
        raise click.UsageError("--detach uses no ssh, and so neither -o nor -i.")
    if not detach and (as_json or key):
        raise click.UsageError("--json and --idempotency-key go with --detach.")
    if not detach and (problem := command_problem(words)):
        raise click.UsageError(f"The command {problem}.")
    reservation, client = _reservation(ReservationOptions(**values)), connect()
    sooner = not reservation.get("pinned") if sooner is None else sooner
    if notice and not sooner:
        raise click.UsageError("--notice goes with --sooner.")
    own_options = [] if detach else users_options(settings, identity)
    if not (detach or client.get("/users/me")["user"]["ssh_keys"]):
        raise Failure(_NO_KEY)
    require_own, key = owner_check(client, key), key or str(uuid4())
    name = _name_for(words, key) if name is None else name
    body = options.given(
        name=name,
        start_date="earliest",
        duration_seconds=seconds,
        not_before=not_before,
        not_after=not_after,
        sooner=sooner,
        notice_minutes=notice,
        preemptible=preemptible,
        note=note,
        users=list(share) or None,
        command=words if detach else None,
        reservations=[_filled_in(client, reservation)],
    )
    book = partial(client.book_once, "/leases", body, f"lease {name!r}", key)
    if detach:
        require_own(lease := book()["lease"])
        _print_detached(lease, as_json)
        return 0
    # A signal during the booking is held back, so that there is a lease to delete.
    with holding_signals() as signals:
        lease = book()["lease"]
        client = replace(client, timeout=_CALL_SECONDS)
        try:
            return _run_on(client, lease, words, own_options, signals)
        finally:
            _give_back(client, lease)


def _reservation(wanted: ReservationOptions) -> Json:
    others = (wanted.memory, wanted.disk, wanted.gpu, wanted.resources, wanted.hosts, wanted.flavor)
    if wanted.vcpus is None and not any(others):
        wanted = replace(wanted, vcpus=1)
    [reservation] = wanted.lease(None)["reservations"]
    return {**reservation, "needs_agent": True}


def _filled_in(client: Connection, reservation: Json) -> Json:
    """Add the CPUs and the memory that were left out, as the agent holds users to the booking."""
    if reservation["resource_type"] != INSTANCES or reservation.keys() >= {"vcpus", "memory_mb"}:
        return reservation
    share: Json = client.send("POST", "/sizes", {"reservation": reservation})["size"]
    return share | reservation


def _name_for(words: Sequence[str], key: str) -> str:
    """Name the lease after its program. A repeat with the same key gets the same name."""
    program = re.sub(r"[^\w.]+", "-", PurePosixPath(words[0]).name, flags=re.ASCII).strip("-")
    return f"{program[:40] or 'run'}-{sha256(key.encode()).hexdigest()[:6]}"


def _booked(lease: Json) -> str:
    [reservation] = lease["reservations"]
    what = "whole hosts" if reservation["resource_type"] == WHOLE_HOSTS else slot_size(reservation)
    start, end = times.local(lease["start_date"]), times.local(lease["end_date"])
    is_ahead = times.from_api(lease["start_date"]) > times.from_api(lease["created_at"])
    sooner = " It starts sooner if room appears." if lease["sooner"] and is_ahead else ""
    cost = f", for {words}" if (words := cost_text(lease.get("cost"))) else ""
    terms = " It is preemptible, and may be cut short." if lease["preemptible"] else ""
    return f"Booked {lease['name']} ({what}) from {start} until {end}{cost}.{sooner}{terms}"


def _print_detached(lease: Json, as_json: bool) -> None:
    warn(_booked(lease))
    if as_json:
        print_json(lease)
    else:
        warn(f"Read its output with: blazarlite lease logs {lease['id']} --follow")
        say(lease["id"])


def _run_on(
    client: Connection,
    lease: Json,
    words: Sequence[str],
    own_options: Sequence[str],
    signals: Signals,
) -> int:
    session = None
    with ExitStack() as stack:
        try:
            with signals.heard():
                warn(_booked(lease))
                with progress.showing(f"Waiting for {lease['name']} to start.") as shown:
                    lease = wait_for(client, lease["id"], "ACTIVE", math.inf, shown.report)
                access = _patiently(lambda: read_access(client, lease), math.inf)
                host = choose_host(access, None)
                ssh = stack.enter_context(ssh_to(access, host, own_options))
                session = Session(ssh, lease, host)
                warn(f"Running on {host['name']}.")
                return session.run(words, lambda: _require_active(client, lease))
        except Interrupted as interruption:
            if session:
                session.stop()
            return interruption.exit_code


def _require_active(client: Connection, lease: Json) -> None:
    """Fail if the lease is known to be over, or no longer the user's."""
    with suppress(Unavailable):
        present = current(client, lease["id"])
        if not present or (present["status"], present["user_id"]) != ("ACTIVE", lease["user_id"]):
            raise Failure(
                f"Lease {lease['name']!r} has ended or changed hands, and the command's exit code"
                " is unknown.",
                ExitCode.LEASE_LOST,
            )


def _give_back(client: Connection, lease: Json) -> None:
    """End the lease, or delete it if it has not run. Failing that, say how to."""

    def end_or_delete() -> str | None:
        outcome, present = give_back(client, lease)
        if outcome == "over":
            return f"Lease {present['name']} had ended at {times.local(present['end_date'])}."
        return f"Deleted lease {present['name']}." if outcome == "deleted" else None

    try:
        words = _patiently(end_or_delete, _PATIENCE_SECONDS)
    except ClientError as error:
        words = f"{error} Free the lease with: blazarlite lease delete {lease['id']}"
    # After SIGHUP there may be no terminal to write to.
    with suppress(OSError):
        if words:
            warn(words)


def _patiently(call: Callable[[], Result], seconds: float) -> Result:
    """Call the server again while it is away, for so long."""
    deadline, has_warned = time.monotonic() + seconds, False
    while True:
        try:
            return call()
        except Unavailable as error:
            if time.monotonic() >= deadline:
                raise
            if not has_warned:
                with suppress(OSError):
                    warn(f"Still trying. {error}")
            has_warned = True
        time.sleep(1)
