"""A real cluster's requests, end to end: `python -m benchmarks.replay HOSTS TRACE`.

The data is Alibaba's GPU cluster trace, published under Apache-2.0 with Weng et al., "Beware of
Fragmentation" (USENIX ATC 2023), in hkust-adsl/kubernetes-scheduler-simulator.
"""

import csv
import math
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import click

from benchmarks.client import BenchmarkFailed, Client
from benchmarks.ledgers import database_option, empty_server
from benchmarks.report import Figure, milliseconds, report
from benchmarks.workload import DAY
from blazarlite.dates import date_text

FAILED_HOSTS = 10
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def lease_body(row: dict[str, str], epoch: int) -> dict[str, Any]:
    """One instance, with fractions of a vCPU or GPU rounded up."""
    models = row["gpu_spec"].split("|")
    return {
        "name": row["name"],
        "start_date": date_text(epoch + int(row["creation_time"])),
        "end_date": date_text(epoch + int(row["deletion_time"])),
        "reservations": [
            {
                "resource_type": "virtual:instance",
                "vcpus": math.ceil(int(row["cpu_milli"]) / 1000),
                "memory_mb": int(row["memory_mib"]),
                "resources": {"gpu": int(row["num_gpu"])},
                "resource_properties": ["in", "$gpu_model", models] if row["gpu_spec"] else "",
            }
        ],
    }


def import_hosts(client: Client, hosts: Path) -> Figure:
    seconds = client.command("host", "import", hosts)
    count = len(client.call("GET", "/v1/os-hosts").body["hosts"])
    return Figure(f"import {count:,} hosts", seconds, "s", "under", 10)


def book(client: Client, trace: Path) -> None:
    epoch = int(time.time()) + DAY
    with trace.open(newline="", encoding="utf-8") as lines:
        bodies = [lease_body(row, epoch) for row in csv.DictReader(lines)]
    statuses: Counter[int] = Counter()
    refusals, seconds = {}, []
    began = time.perf_counter()
    for body in bodies:
        reply = client.call("POST", "/v1/leases", body, expect=(201, 400, 409))
        statuses[reply.status] += 1
        seconds.append(reply.seconds)
        if reply.status != 201:
            refusals.setdefault(reply.status, f"{body['name']}: {reply.body['error_message']}")
    print(
        f"  {len(bodies):,} requests in {time.perf_counter() - began:.1f} s:"
        f" median {milliseconds(median(seconds))},"
        f" 99th percentile {milliseconds(quantiles(seconds, n=100)[-1])}"
    )
    for status, count in sorted(statuses.items()):
        print(f"    {count:,} answered {status}  {refusals.get(status, '')}".rstrip())
    if (listed := len(client.leases(""))) != statuses[201]:
        raise BenchmarkFailed(f"{statuses[201]} leases were booked, but {listed} are listed")


def fail_busiest_hosts(client: Client) -> None:
    carried = defaultdict(set)
    for lease in client.leases(""):
        for host in lease["reservations"][0]["hosts"]:
            carried[host["id"]].add(lease["id"])
    failed = sorted(carried, key=lambda host_id: -len(carried[host_id]))[:FAILED_HOSTS]
    replies = [client.call("POST", f"/v1/os-hosts/{host_id}/fail") for host_id in failed]
    for lease in client.leases(""):
        [reservation] = lease["reservations"]
        slots = [host["slots"] for host in reservation["hosts"] if host["id"] not in failed]
        if slots != [1] or len(reservation["hosts"]) > 1 or reservation["missing_resources"]:
            raise BenchmarkFailed(f"{lease['name']} was not healed: {reservation['hosts']}")
    affected = set().union(*(carried[host_id] for host_id in failed))
    slowest = max(replies, key=lambda reply: reply.seconds)
    total = sum(reply.seconds for reply in replies)
    print(
        f"  failed the {len(failed)} busiest hosts in {total:.1f} s:"
        f" all {len(affected):,} of their leases healed\n"
        f"    {sum(len(each.body['moved']) for each in replies):,} moves;"
        f" the slowest host took {slowest.seconds:.2f} s for {len(slowest.body['moved']):,}"
    )


def run_a_lease(client: Client) -> Iterator[Figure]:
    reservation = {"resource_type": "virtual:instance", "vcpus": 1}
    body = {
        "name": "now",
        "start_date": "now",
        "duration_seconds": 4,
        "reservations": [reservation],
    }
    asked_at = time.time()
    lease = client.call("POST", "/v1/leases", body).body["lease"]
    client.lateness(lease, "ACTIVE", "start_date")
    yield Figure("from booking `now` to ACTIVE", time.time() - asked_at, "s", "under", 1)
    late = client.lateness(lease, "TERMINATED", "end_date")
    yield Figure("from its end to TERMINATED", late, "s", "under", 1)
    if bound := client.call("GET", "/v1/aggregates").body["aggregates"]:
        raise BenchmarkFailed(f"hosts are still bound: {bound}")


def replay(hosts: Path, trace: Path, postgres: str | None) -> Iterator[Figure]:
    print(f"replay, on {'PostgreSQL' if postgres else 'SQLite'}")
    with empty_server(postgres) as server, server:
        client = Client(server)
        yield import_hosts(client, hosts)
        book(client, trace)
        fail_busiest_hosts(client)
        yield from run_a_lease(client)
        print(f"  blazarlite check is clean, in {client.command('check'):.1f} s")


@click.command()
@click.argument("hosts", type=FILE)
@click.argument("trace", type=FILE)
@database_option
def main(hosts: Path, trace: Path, database: str | None) -> None:
    """Import HOSTS, book every request in TRACE, fail hosts, run a lease and check the ledger."""
    sys.exit(report(replay(hosts, trace, database)))


if __name__ == "__main__":
    main()
