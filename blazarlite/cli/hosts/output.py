"""Hosts as the commands print them."""

from collections.abc import Iterator, Sequence

from blazarlite.cli.common import times
from blazarlite.cli.common.output import (
    counted,
    pairs,
    print_fields,
    print_json,
    print_records,
    say,
    size,
)
from blazarlite.cli.common.slots import device_numbers, slot_size
from blazarlite.cli.hosts.fields import RATIOS, properties
from blazarlite.client import Json

_LONGEST_LISTED = 40


def host_state(found: Json) -> str:
    return "failed" if found["failed"] else "ready" if found["reservable"] else "disabled"


def host_summary(found: Json) -> dict[str, object]:
    return {
        "Id": found["id"],
        "Name": found["hypervisor_hostname"],
        "State": ", ".join([host_state(found), *_device_failures(found)]),
        "vCPUs": found["vcpus"],
        "Memory": size(found["memory_mb"]),
        "Disk": size(found["local_gb"] * 1024),
        "Resources": pairs(found["resources"]),
        "Properties": pairs(properties(found)),
    }


def _device_failures(found: Json) -> Iterator[str]:
    for name, devices in found["blazarlite"]["devices"].items():
        if failed := sum(device["failed"] for device in devices):
            yield f"{failed} {name} failed"


def print_hosts(hosts: Sequence[Json]) -> None:
    """Print a row for each host. If any has an agent, a column says how that is doing."""
    rows = [host_summary(found) | {"Properties": _brief_properties(found)} for found in hosts]
    if any(map(_owners_of, hosts)):
        for row, found in zip(rows, hosts, strict=True):
            row["Owners"], row["Properties"] = _owners_of(found), row.pop("Properties")
    if any(map(_agent_of, hosts)):
        for row, found in zip(rows, hosts, strict=True):
            agent = _agent_of(found)
            row["Agent"] = agent and _agent_state(agent)
            row["Last seen"] = agent and times.local(agent["last_seen"])
            row["Properties"] = row.pop("Properties")
    print_records(rows)


def _brief_properties(found: Json) -> str:
    """Cut long values, such as a cloud's traits, which `host show` gives whole."""
    values = {key: str(value) for key, value in properties(found).items()}
    return pairs(
        {
            key: value if len(value) <= _LONGEST_LISTED else f"{value[:_LONGEST_LISTED]}..."
            for key, value in values.items()
        }
    )


def _owners_of(found: Json) -> str:
    own = found["blazarlite"]
    return ", ".join(own["owners"]) or "another project" * own["owned"]


def _agent_of(found: Json) -> Json | None:
    agent: Json | None = found["blazarlite"].get("agent")
    return agent


def _agent_state(agent: Json) -> str:
    able = "enforcing" if agent["enforcing"] else "cannot enforce"
    state = "silent" if agent["silent"] else "observing" if agent["observes"] else able
    return f"{state}, {counted(len(agent['problems']), 'problem')}" if agent["problems"] else state


def print_host(found: Json, as_json: bool) -> None:
    if as_json:
        print_json(found)
    else:
        details = {
            "Owners": _owners_of(found),
            "Overcommit": pairs(
                {name: found[key] for key, name in RATIOS.items() if found[key] != 1}
            ),
            "Addresses": pairs(found.get("addresses", {})),
            "Availability zone": found["availability_zone"],
            "Failure": found["failed_reason"],
            "Overbooked": ", ".join(
                f"{name} until {times.local(until)}"
                for name, until in found["blazarlite"]["overbooked"].items()
            ),
        }
        if agent := _agent_of(found):
            details["Agent"] = f"{_agent_state(agent)} (version {agent['version']})"
            details["Last seen"] = times.local(agent["last_seen"])
        print_fields(host_summary(found) | details)
        if agent and agent["problems"]:
            say()
            say("The agent reports:")
            for problem in agent["problems"]:
                say(f"  {problem}")


def print_devices(found: Json) -> None:
    """Print a host's numbered devices, if more is known of any than its number."""
    listed = found["blazarlite"]["devices"].items()
    devices = [(name, device) for name, of_kind in listed for device in of_kind]
    if not any(device["uuid"] or device["failed"] for _, device in devices):
        return
    say()
    print_records(
        [
            {
                "Device": f"{name} {device['number']}",
                "Model": device["model"],
                "Memory": device["memory_mb"] and size(device["memory_mb"]),
                "UUID": device["uuid"],
                "State": f"failed: {device['failed_reason']}" if device["failed"] else "ready",
            }
            for name, device in devices
        ]
    )


def print_bookings(host_id: str, bookings: Sequence[Json], leases: Sequence[Json]) -> None:
    """Print what is booked on a host. Of a lease that is not in `leases`, only its time shows."""
    known = {
        reservation["id"]: (lease, reservation)
        for lease in leases
        for reservation in lease["reservations"]
    }
    rows = []
    for booking in bookings:
        row = {
            "Booked from": times.local(booking["start_date"]),
            "Until": times.local(booking["end_date"]),
            "Slots": booking["slots"],
        } | dict.fromkeys(("Lease", "Project", "User", "Size", "Devices"))
        if booking["id"] in known:
            lease, reservation = known[booking["id"]]
            here: Json = next((held for held in reservation["hosts"] if held["id"] == host_id), {})
            row |= {"Lease": lease["name"], "Project": lease["project_id"]}
            row |= {"User": lease["user_id"], "Size": slot_size(reservation)}
            row["Devices"] = device_numbers(here)
        rows.append(row | {"Id": booking["lease_id"]})
    print_records(rows)
