"""`blazarlite host ...`"""

import re
from collections.abc import Sequence
from typing import Any, BinaryIO

import click

from blazarlite.cli import options, progress, times
from blazarlite.cli.client import Json, Refused, Unavailable, connect
from blazarlite.cli.completion import host_names
from blazarlite.cli.failure import ExitCode, Failure
from blazarlite.cli.files import Source, parse_json, read_source
from blazarlite.cli.host_fields import ADDRESS_PREFIX, RATIOS, RESOURCE_PREFIX, properties
from blazarlite.cli.host_file import HostRow, read_hosts
from blazarlite.cli.host_lookup import find_host
from blazarlite.cli.host_output import host_state, host_summary, print_host
from blazarlite.cli.output import (
    counted,
    example,
    json_option,
    print_json,
    print_table,
    say,
)

host_argument = click.argument("reference", metavar="HOST", shell_complete=host_names)
host_options = options.together(
    options.size_options,
    click.option(
        "--property",
        "--extra",
        "extras",
        type=options.key_value,
        multiple=True,
        metavar="KEY=VALUE",
        help="A text property that leases can ask for. Repeatable.",
    ),
    *(
        click.option(
            f"--{field.replace('_', '-')}", metavar="X", help=f"Book up to X times its {name}."
        )
        for field, name in RATIOS.items()
    ),
    click.option(
        "--address",
        "addresses",
        type=options.key_value,
        multiple=True,
        metavar="NAME=IP",
        help="Shown to a lease once it has started. Repeatable.",
    ),
    click.option(
        "--network-data",
        type=click.File("rb"),
        metavar="FILE",
        help="An OpenStack network_data.json to read addresses from.",
    ),
    click.option(
        "--enable/--disable", "enabled", default=None, help="Whether it takes new bookings."
    ),
)


@click.group(epilog=example("host import hosts.csv", "host list"))
def host() -> None:
    """Manage the machines that can be booked. HOST is a name or an id."""


@host.command(epilog=example("host add node-1 --vcpus 64 --memory 256G --gpu 4 --property rack=r1"))
@click.argument("name")
@host_options
@json_option
def add(name: str, as_json: bool, **values: Any) -> None:
    """Add a host. It needs --vcpus and --memory, unless the server's cloud supplies them."""
    fields = options.once_each([("name", name), *_fields(**values)])
    needs_both = click.UsageError("A new host needs --vcpus and --memory.")
    if ("vcpus" in fields) != ("memory_mb" in fields):
        raise needs_both
    try:
        added = connect().send("POST", "/os-hosts", fields)["host"]
    except Refused as error:
        if str(error).endswith(": is required for a new host"):
            raise needs_both from error
        raise
    print_host(added, as_json)


@host.command(epilog=example("host discover --dry-run", "host discover 'gpu-*'"))
@click.argument("pattern", required=False)
@click.option("--dry-run", is_flag=True, help="Show what it would add, and change nothing.")
@json_option
def discover(pattern: str | None, dry_run: bool, as_json: bool) -> None:
    """Add the hosts of the server's cloud. PATTERN may have *, ? and [...]."""
    client, path = connect(), f"/os-hosts/discover?dry_run={dry_run}"
    with progress.showing("Asking the cloud for its hosts"):
        result = client.send("POST", path, options.given(pattern=pattern))
    if as_json:
        print_json(result)
        return
    added, skipped = result["added"], result["skipped"]
    say(
        f"{'Would add' if dry_run else 'Added'} {counted(len(added), 'host')};"
        f" {len(skipped)} skipped, {result['present']} in the fleet already."
    )
    rows = [[name, "would be added" if dry_run else "added"] for name in added]
    rows += [[each["name"], f"skipped: {each['reason']}"] for each in skipped]
    if rows:
        print_table(["Host", "Outcome"], rows)


@host.command("import", epilog=example("host import hosts.csv"))
@click.argument("file", type=click.File("rb"))
@json_option
def import_(file: BinaryIO, as_json: bool) -> None:
    """Add or update hosts by name from CSV or JSON, all or nothing.

    A CSV has the columns name, vcpus and memory_mb, and optionally local_gb, resources.NAME,
    addresses.NAME, network_data and ratios such as cpu_allocation_ratio. Any other column is a
    property. Where a cloud supplies the sizes, name is enough. FILE may be - for standard input.
    """
    source = read_source(file)
    lines = len(source.text.splitlines())
    with progress.showing(f"Reading {source.name}") as shown:
        rows = read_hosts(source, lambda line: shown.report(f"Reading line {line:,} of {lines:,}"))
        shown.report(f"Sending {len(rows):,} hosts; the server stores all or none")
        result = _store(source, rows)
    if as_json:
        print_json(result)
        return
    say(f"Created {counted(result['created'], 'host')} and updated {result['updated']}.")
    # Shows up a column that was meant to be booked, such as `gpu` for `resources.gpu`.
    if names := sorted({name for row in rows for name in properties(row.fields)}):
        say(f"Read as text properties: {', '.join(names)}.")


def _store(source: Source, rows: Sequence[HostRow]) -> Json:
    unknown = "All of the hosts may yet be stored, or none; it is safe to import them again."
    try:
        return connect().send("POST", "/os-hosts/bulk", {"hosts": [row.fields for row in rows]})
    except Refused as error:
        if about_one := re.fullmatch(r"hosts\[(\d+)\][.: ]*(.*)", str(error), re.DOTALL):
            source.refuse(rows[int(about_one[1])].line, about_one[2])
        raise
    except Unavailable as error:
        if error.code == ExitCode.TIMED_OUT:
            raise Failure(f"{error} {unknown}", error.code) from error
        raise
    except KeyboardInterrupt:
        raise Failure(f"Interrupted. {unknown}") from None


@host.command("list", epilog=example("host list"))
@json_option
def list_(as_json: bool) -> None:
    """List the hosts."""
    hosts = connect().get("/os-hosts")["hosts"]
    if as_json:
        print_json(hosts)
    elif hosts:
        summaries = [host_summary(each) for each in hosts]
        print_table(list(summaries[0]), (list(summary.values()) for summary in summaries))
    else:
        say("No hosts yet. Add some with `blazarlite host add` or `blazarlite host import`.")


@host.command(epilog=example("host show node-1"))
@host_argument
@json_option
def show(reference: str, as_json: bool) -> None:
    """Show a host and its bookings."""
    client = connect()
    found = find_host(client, reference)
    print_host(found, as_json)
    if as_json:
        return
    if bookings := client.get(f"/os-hosts/{found['id']}/allocation")["allocation"]["reservations"]:
        say()
        print_table(
            ["Booked from", "Until", "Slots", "Lease"],
            (
                [
                    times.local(booking["start_date"]),
                    times.local(booking["end_date"]),
                    booking["slots"],
                    booking.get("lease_id"),
                ]
                for booking in bookings
            ),
        )


@host.command("set", epilog=example("host set node-1 --memory 512G --property rack=r2 --unset ssd"))
@host_argument
@host_options
@click.option(
    "--unset",
    multiple=True,
    metavar="KEY",
    help="Remove a property, resources.NAME or addresses.NAME. Repeatable.",
)
@json_option
def set_(reference: str, unset: Sequence[str], as_json: bool, **values: Any) -> None:
    """Change a host. What is not given stays as it is."""
    fields = options.once_each([*_fields(**values), *((key, None) for key in unset)])
    if not fields:
        raise click.UsageError("Nothing to change; see --help for the options.")
    client = connect()
    path = f"/os-hosts/{find_host(client, reference)['id']}"
    print_host(client.send("PUT", path, fields)["host"], as_json)


@host.command(epilog=example("host fail node-1 --reason 'power supply'"))
@host_argument
@click.option("--reason", help="Shown with the host until it recovers.")
@json_option
def fail(reference: str, reason: str | None, as_json: bool) -> None:
    """Mark a host as failed, and move its reservations elsewhere."""
    _set_health(reference, "fail", options.given(reason=reason), as_json)


@host.command(epilog=example("host recover node-1"))
@host_argument
@json_option
def recover(reference: str, as_json: bool) -> None:
    """Put a failed host back in service, and refill reservations that are short."""
    _set_health(reference, "recover", {}, as_json)


@host.command(epilog=example("host delete node-1"))
@host_argument
@json_option
def delete(reference: str, as_json: bool) -> None:
    """Remove a host that no unfinished lease holds."""
    client = connect()
    found = find_host(client, reference)
    client.send("DELETE", f"/os-hosts/{found['id']}")
    if as_json:
        print_json(found)
    else:
        say(f"Deleted host {found['hypervisor_hostname']}.")


def _fields(
    *,
    vcpus: int | None,
    memory: int | None,
    disk: int | None,
    gpu: int | None,
    resources: Sequence[tuple[str, int]],
    extras: Sequence[tuple[str, str]],
    addresses: Sequence[tuple[str, str]],
    network_data: BinaryIO | None,
    enabled: bool | None,
    **ratios: str | None,
) -> list[tuple[str, Any]]:
    own = options.given(vcpus=vcpus, memory_mb=memory, local_gb=disk, enabled=enabled, **ratios)
    if network_data:
        own["network_data"] = parse_json(read_source(network_data))
    counts = options.resource_counts(gpu, resources).items()
    return [
        *own.items(),
        *((RESOURCE_PREFIX + name, count) for name, count in counts),
        *((ADDRESS_PREFIX + name, address) for name, address in addresses),
        *extras,
    ]


def _set_health(reference: str, action: str, body: Json, as_json: bool) -> None:
    client = connect()
    result = client.send("POST", f"/os-hosts/{find_host(client, reference)['id']}/{action}", body)
    if as_json:
        print_json(result)
        return
    say(
        f"Host {result['host']['hypervisor_hostname']} is {host_state(result['host'])}:"
        f" {counted(len(result['moved']), 'reservation')} placed anew,"
        f" {len(result['missing'])} short of capacity."
    )
