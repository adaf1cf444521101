"""`blazarlite rate`"""

import json
from typing import Any, BinaryIO

import click

from blazarlite.cli.common.client import connect
from blazarlite.cli.common.failure import Failure
from blazarlite.cli.common.files import parse_json, read_source
from blazarlite.cli.common.filters import json_filter, where_option
from blazarlite.cli.common.output import example, json_option, print_json, print_table, say
from blazarlite.client import Connection, Json
from blazarlite.client.reservations import all_of

_SIZES = {"memory": "memory_mb", "disk": "disk_gb"}

_allow_unknown = click.option(
    "--allow-unknown", is_flag=True, help="Price a resource or property that no host has yet."
)


@click.group(epilog=example("rate set gpu 4 --where gpu_model=H100", "rate list"))
def rate() -> None:
    """Say what resources cost, in credits an hour. What is booked already keeps its price."""


@rate.command("list", epilog=example("rate list", "rate list --json > rates.json"))
@json_option
def list_rates(as_json: bool) -> None:
    """List the rates. For each resource of a host, the first that matches counts."""
    _show(connect().get("/rates"), as_json)


@rate.command(
    "set",
    epilog=example(
        "rate set gpu 4 --where gpu_model=H100", "rate set gpu 1", "rate set vcpus 0.02"
    ),
)
@click.argument("resource")
@click.argument("per_hour", type=float)
@where_option("Only on hosts that match, such as gpu_model=H100. Repeatable.")
@click.option("--filter", "term", type=json_filter, metavar="JSON", help="Any filter on hosts.")
@_allow_unknown
@json_option
def set_rate(
    resource: str,
    per_hour: float,
    where: tuple[list[Any], ...],
    term: list[Any] | None,
    allow_unknown: bool,
    as_json: bool,
) -> None:
    """Price one unit of RESOURCE at PER_HOUR credits. Memory goes by the MB, and disk by the GB.

    That replaces the rate with the same filter. A new one comes after the others that have one.
    """
    client = connect()
    document, version = client.get_with_version("/rates")
    name = resource.lower().removeprefix("resources.")
    name, hosts = _SIZES.get(name, name), all_of([*where, term or []]) or None
    rates, new = document["rates"], {"resource": name, "where": hosts, "per_hour": per_hour}
    places = [(row["resource"], row["where"]) for row in rates]
    if (name, hosts) in places:
        rates[places.index((name, hosts))] = new
    else:
        rates.insert(places.index((name, None)) if (name, None) in places else len(rates), new)
    _show(_store(client, document, version, allow_unknown), as_json)


@rate.command(epilog=example("rate preemptible 0.5"))
@click.argument("factor", type=float)
@json_option
def preemptible(factor: float, as_json: bool) -> None:
    """Have preemptible leases pay FACTOR times the rates, from 0 to 1."""
    client = connect()
    document, version = client.get_with_version("/rates")
    _show(_store(client, document | {"preemptible_factor": factor}, version), as_json)


@rate.command(epilog=example("rate delete 2"))
@click.argument("number", type=click.IntRange(min=1))
@json_option
def delete(number: int, as_json: bool) -> None:
    """Delete the rate that has this NUMBER in `rate list`."""
    client = connect()
    document, version = client.get_with_version("/rates")
    if number > len(document["rates"]):
        raise Failure(f"There is no rate {number}; see `blazarlite rate list`.")
    del document["rates"][number - 1]
    _show(_store(client, document, version), as_json)


@rate.command(epilog=example("rate load rates.json"))
@click.argument("file", type=click.File("rb"))
@_allow_unknown
@json_option
def load(file: BinaryIO, allow_unknown: bool, as_json: bool) -> None:
    """Replace all the rates with those of FILE, which is as `rate list --json` prints it."""
    source = read_source(file).composed()
    if not isinstance(document := parse_json(source), dict):
        raise Failure(f'{source.name} must hold a JSON object, such as {{"rates": []}}.')
    _show(_store(connect(), document, "*", allow_unknown), as_json)


def _store(client: Connection, document: Json, version: str, allow_unknown: bool = False) -> Json:
    path = f"/rates?allow_unknown={allow_unknown}"
    return client.send("PUT", path, document, {"If-Match": version})


def _show(document: Json, as_json: bool) -> None:
    if as_json:
        print_json(document)
        return
    if not document["rates"]:
        say("No rates are set, so nothing costs any credits.")
        return
    print_table(
        ["Number", "Resource", "Credits an hour", "Hosts"],
        (
            [number, row["resource"], f"{row['per_hour']:f}".rstrip("0").rstrip("."), _hosts(row)]
            for number, row in enumerate(document["rates"], 1)
        ),
    )
    if (factor := document["preemptible_factor"]) != 1:
        say(f"A preemptible lease pays {factor} times that.")


def _hosts(row: Json) -> str:
    if row.get("private"):
        return "some, by a private property"
    return json.dumps(row["where"], ensure_ascii=False) if row["where"] else "any"
