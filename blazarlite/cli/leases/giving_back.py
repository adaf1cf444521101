"""Turning the hosts or devices that a running lease is to give back into a change of it."""

import re
from collections.abc import Mapping, Sequence

import click

from blazarlite.cli.common.failure import Failure
from blazarlite.cli.common.output import counted, say
from blazarlite.cli.common.slots import device_numbers
from blazarlite.client import Json
from blazarlite.client.reservations import WHOLE_HOSTS


def numbers(text: str) -> list[int]:
    if not re.fullmatch(r"\d{1,6}(,\d{1,6})*", text):
        raise ValueError(f"{text!r} is not a list of device numbers, such as 6,7.")
    return sorted(set(map(int, text.split(","))))


def named_numbers(text: str) -> tuple[str, list[int]]:
    name, has_name, listed = text.partition("=")
    if not (name and has_name):
        raise ValueError(f"{text!r} is not a resource with numbers, such as fpga=0,1.")
    return name.lower(), numbers(listed)


def without_hosts(reservation: Json, names: Sequence[str]) -> Json:
    """Make the change that gives back all that the reservation has on these hosts."""
    held = reservation["hosts"]
    going = [host for host in held if host["name"] in names or host["id"] in names]
    known = {host[key] for host in held for key in ("name", "id")}
    if unknown := [name for name in names if name not in known]:
        raise Failure(f"The reservation holds nothing on {unknown[0]!r}; see `lease show`.")
    left = sum(host["slots"] for host in held if host not in going) - reservation["standby"]
    if left < 1:
        raise Failure("That would leave the reservation nothing; end the lease with `lease end`.")
    counts = {"amount": left}
    if reservation["resource_type"] == WHOLE_HOSTS:
        counts = {"min": min(left, reservation["min"]), "max": left}
    return {"id": reservation["id"], **counts, "release": {"hosts": [h["id"] for h in going]}}


def without_devices(reservation: Json, devices: Mapping[str, Sequence[int]]) -> Json:
    """Make the change that gives back these devices: smaller slots if it can, or else fewer."""
    if reservation["resource_type"] == WHOLE_HOSTS:
        raise click.UsageError("A host that is held whole keeps its devices; use --host.")
    change = {"id": reservation["id"], "release": {"devices": devices}}
    resources, hosts = dict(reservation["resources"]), reservation["hosts"]
    for name, chosen in devices.items():
        held = [_numbers_on(host, name) for host in hosts]
        if unknown := set(chosen).difference(*held):
            raise Failure(f"The reservation holds no {name} {min(unknown)}; see `lease show`.")
        going, size = [len(own.intersection(chosen)) for own in held], resources[name]
        shares = {count / host["slots"] for count, host in zip(going, hosts, strict=True)}
        is_even = len(shares) == 1 and min(shares).is_integer()
        if is_even:
            resources[name] -= int(min(shares))
        elif len(devices) == 1 and not any(count % size for count in going):
            return change | {"amount": reservation["amount"] - sum(going) // size}
        else:
            raise Failure(
                f"Its slots all have {size} {name}, so give back as many of each slot's, or all"
                " those of some slots."
            )
    return change | {"resources": resources}


def _numbers_on(host: Json, name: str) -> set[int]:
    return {n for key in ("devices", "failed_devices") for n in host.get(key, {}).get(name, ())}


def print_released(released: Sequence[Json], dry_run: bool) -> None:
    if released:
        say()
        say(f"It {'would give' if dry_run else 'gives'} back, stopping work that uses this:")
    for host in released:
        parts = (host["slots"] and counted(host["slots"], "slot"), device_numbers(host))
        say(f"  {host['name']} ({'; '.join(filter(None, parts))})")
