"""A reservation's slots in words, for the tables of leases and of hosts."""

from blazarlite.cli.common.output import pairs, size
from blazarlite.client import Json
from blazarlite.client.reservations import WHOLE_HOSTS


def device_numbers(held: Json, key: str = "devices") -> str:
    """Write the units of a host that a reservation has been given, such as `gpu 0,1`."""
    devices = (held.get(key) or {}).items()
    return "; ".join(f"{name} {','.join(map(str, units))}" for name, units in devices if units)


def slot_size(reservation: Json) -> str:
    """Write the size of one slot, such as `vcpus=8 memory=32G gpu=2`."""
    if reservation["resource_type"] == WHOLE_HOSTS:
        return "whole host"
    sizes = {
        "vcpus": reservation["vcpus"],
        "memory": size(reservation["memory_mb"]),
        "disk": size(reservation["disk_gb"] * 1024),
        **reservation["resources"],
    }
    asked = pairs({name: value for name, value in sizes.items() if value not in (0, "0")})
    flavor = reservation.get("source_flavor_name")
    return f"{flavor} ({asked})" if flavor else asked
