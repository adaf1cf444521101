"""Leases as tables."""

import shlex
from collections.abc import Sequence

from blazarlite.cli.common import times
from blazarlite.cli.common.credits import cost_text
from blazarlite.cli.common.output import (
    counted,
    pairs,
    print_fields,
    print_json,
    print_records,
    say,
)
from blazarlite.cli.common.slots import device_numbers, slot_size
from blazarlite.client import Json
from blazarlite.client.reservations import WHOLE_HOSTS
from blazarlite.client.waiting import FINAL, UNSTARTED
from blazarlite.model.rules import RULES
from blazarlite.model.wording import idle_terms, some

LOCAL = "local"
_MOST_IN_A_CELL = 2


def print_leases(leases: Sequence[Json]) -> None:
    with_zone = any(lease["zone"] != LOCAL for lease in leases)
    print_records([_row(lease, with_zone) for lease in leases])


def print_lease(lease: Json, as_json: bool, dry_run: bool = False) -> None:
    if as_json:
        print_json(lease)
        return
    if dry_run:
        say("Dry run: nothing was stored. The lease would be:")
    more = {"Series": lease["series_id"], "Reason": lease["status_reason"]}
    fields = _row(lease, lease["zone"] != LOCAL) | more
    print_fields(
        {label: value for label, value in fields.items() if label not in ("Size", "Hosts")}
        | {"Shared with": ", ".join(lease.get("users", ())), "Idle": _idle_text(lease)}
        | {"Sooner": _sooner_text(lease), "Cut short": _cut_text(lease)}
        | {"Command": shlex.join(lease.get("command") or ())}
        | {"Cost": cost_text(lease.get("cost"))}
        | {"Exit status": lease.get("exit_status")}
    )
    print_note(lease)
    for number, reservation in enumerate(lease["reservations"]):
        say()
        say(f"reservations[{number}]: {_request(reservation)}")
        if not dry_run:
            say(f"  id {reservation['id']}")
        for key in ("hypervisor_properties", "resource_properties"):
            if reservation.get(key):
                say(f"  where {reservation[key]}")
        if rules := _rules(reservation):
            say(f"  {', '.join(rules)}")
        for preference in reservation["prefer"]:
            say(f"  prefers {preference['filter']} with weight {preference['weight']}")
        for held in reservation["hosts"]:
            say(f"  on {holding(reservation, held)}")
        for kept in reservation.get("kept_hosts", ()):
            advice = "failed" if kept["failed"] else "see `lease go-back` and `lease give-up`"
            say(f"  work kept on {holding(reservation, kept)}: {advice}")
        if any(held.get("overbooked") for held in reservation["hosts"]):
            say("  short of capacity, as a host has shrunk under it")
        elif reservation["missing_resources"]:
            say("  short of capacity; it is refilled as soon as there is room")
        if reservation["resources_changed"]:
            say("  its hosts changed while it was active")


def _sooner_text(lease: Json) -> str | None:
    if not lease.get("sooner") or lease["status"] not in UNSTARTED:
        return None
    terms = [
        "If room appears",
        lease["not_before"] and f"not before {times.local(lease['not_before'])}",
        lease["notice_minutes"] and f"with a notice of {length_text(60 * lease['notice_minutes'])}",
    ]
    return ", ".join(filter(None, terms))


def _cut_text(lease: Json) -> str | None:
    end = lease.get("uncut_end_date")
    return end and f"It lasts until {times.local(end)} again if room appears in time"


def _idle_text(lease: Json) -> str | None:
    if not (rule := lease.get("idle")) or lease["status"] in FINAL:
        return None
    if rule["end_date"]:
        return f"Ends at {times.local(rule['end_date'])} unless work resumes; see `lease keep`"
    return idle_terms(rule["minutes"], rule["grace_minutes"])


def print_note(noted: Json) -> None:
    """Print the note of a lease or a series. Indented, no line of it can pass for a field."""
    if noted.get("note"):
        say()
        say("Note:")
        for line in noted["note"].expandtabs().split("\n"):
            say(f"  {line}".rstrip())


def holding(reservation: Json, held: Json) -> str:
    whole = reservation["resource_type"] == WHOLE_HOSTS
    parts = ["whole" if whole else counted(held["slots"], "slot")]
    if held.get("standby"):
        parts.append(
            "standby" if held["standby"] == held["slots"] else f"{held['standby']} standby"
        )
    if held.get("moving_in"):
        parts.append(f"{held['moving_in']} moving in")
    if held.get("overbooked"):
        parts.append("overbooked")
    if held.get("until"):
        parts.append(f"until {times.local(held['until'])}")
    if devices := device_numbers(held):
        parts.append(devices)
    if failed := device_numbers(held, "failed_devices"):
        parts.append(f"{failed} out of service")
    if held.get("addresses"):
        parts.append(pairs(held["addresses"]))
    return f"{held['name']} ({'; '.join(parts)})"


def status_text(lease: Json) -> str:
    names = ("preemptible", "degraded", "release_held")
    flags = [flag.replace("_", " ") for flag in names if lease.get(flag)]
    flags += ["cut short"] if lease.get("uncut_end_date") else []
    flags += [f"number {place} in the queue"] if (place := lease.get("queue_position")) else []
    flags += ["sooner"] if lease.get("sooner") and lease["status"] in UNSTARTED else []
    flags += ["idle"] if (lease.get("idle") or {}).get("end_date") else []
    return f"{lease['status']} ({', '.join(flags)})" if flags else str(lease["status"])


def length_text(seconds: int) -> str:
    """Write a length exactly, such as `3 days 2 hours`."""
    parts = []
    for unit, unit_seconds in (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1)):
        count, seconds = divmod(seconds, unit_seconds)
        if count:
            parts.append(counted(count, unit))
    return " ".join(parts)


def _row(lease: Json, with_zone: bool) -> dict[str, object]:
    reservations = lease["reservations"]
    hosts = [
        f"{held['name']} ({devices})" if (devices := device_numbers(held)) else held["name"]
        for reservation in reservations
        for held in reservation["hosts"]
    ]
    return {
        "Name": lease["name"],
        "Status": status_text(lease),
        "Start": times.local(lease["start_date"]),
        "End": times.local(lease["end_date"]),
        "Project": lease["project_id"],
        "User": lease["user_id"],
        "Size": some(map(_brief_request, reservations), _MOST_IN_A_CELL),
        "Hosts": some(hosts, _MOST_IN_A_CELL),
        **({"Zone": lease["zone"]} if with_zone else {}),
        "Id": lease["id"],
    }


def _brief_request(reservation: Json) -> str:
    if reservation["resource_type"] == WHOLE_HOSTS:
        return _request(reservation)
    amount, one = reservation["amount"], slot_size(reservation)
    return one if amount == 1 else f"{amount} x {one}"


def _rules(reservation: Json) -> list[str]:
    values = {
        "role": reservation["role"],
        "standby": reservation["standby"],
        **{rule.label: reservation.get(name) for name, rule in RULES.items()},
        "tags": " ".join(reservation["tags"]),
        "tag affinity": pairs(reservation["tag_affinity"]),
    }
    rules = [f"{rule} {value}" for rule, value in values.items() if value]
    flags = {"pinned": "pinned", "needs_agent": "on hosts with an agent"}
    return [*rules, *(words for flag, words in flags.items() if reservation.get(flag))]


def _request(reservation: Json) -> str:
    if reservation["resource_type"] == WHOLE_HOSTS:
        least, most = reservation["min"], reservation["max"]
        return ("" if least == most else f"{least} to ") + counted(most, "whole host")
    affinity = {True: ", together", False: ", apart", None: ""}[reservation["affinity"]]
    return f"{counted(reservation['amount'], 'slot')} of {slot_size(reservation)}{affinity}"
