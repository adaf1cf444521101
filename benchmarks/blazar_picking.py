"""Times Blazar's `pickup_hosts`. Runs under the Python that has `blazar`, not under ours.

The arguments are a SQLite file to make and, optionally, `indexed`. The first line in is the ledger
and each further line a request, as JSON. For each request, one line out gives the seconds taken.
"""

import json
import sys
import time
from collections import defaultdict
from datetime import UTC, datetime

from blazar.db.sqlalchemy import models
from blazar.plugins.instances.instance_plugin import VirtualInstancePlugin
from oslo_config import cfg
from oslo_db import options
from sqlalchemy import create_engine

import blazar.config  # noqa: F401  # isort: skip  (registers cleaning_time)


def date(seconds):
    return datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None)


def instances(request):
    return {
        **{name: request["size"][name] for name in ("vcpus", "memory_mb", "disk_gb")},
        "amount": request["count"],
        "affinity": None,
        "resource_properties": "",
    }


def host_row(host_id, size):
    return {
        "id": host_id,
        "hypervisor_hostname": f"node-{host_id}",
        "vcpus": size["vcpus"],
        "memory_mb": size["memory_mb"],
        "local_gb": size["disk_gb"],
        "hypervisor_version": 1,
        **dict.fromkeys(("cpu_info", "hypervisor_type", "availability_zone", "trust_id"), ""),
    }


def lease_rows(number, lease):
    """A lease and its one reservation share a number."""
    start, end = date(lease["start"]), date(lease["end"])
    yield models.Lease, {"id": number, "name": number, "start_date": start, "end_date": end}
    events = {"start_lease": start, "before_end_lease": date(lease["end"] - 3600), "end_lease": end}
    for kind, at in events.items():
        yield models.Event, {"lease_id": number, "event_type": kind, "time": at, "status": "UNDONE"}
    kind = "virtual:instance" if lease["size"] else "physical:host"
    yield models.Reservation, {"id": number, "lease_id": number, "resource_type": kind}
    owner = {"reservation_id": number}
    if lease["size"]:
        yield models.InstanceReservations, owner | instances(lease)
    else:
        yield (
            models.ComputeHostReservation,
            owner | {"count_range": "{0}-{0}".format(lease["count"])},
        )
    for host_id, count in lease["slots"].items():
        for _ in range(count):
            yield models.ComputeHostAllocation, owner | {"compute_host_id": host_id}


def store(url, ledger):
    rows = defaultdict(list)
    rows[models.ComputeHost] = [host_row(*host) for host in ledger["hosts"].items()]
    for number, lease in enumerate(ledger["leases"]):
        for model, row in lease_rows(str(number), lease):
            rows[model].append(row)
    with create_engine(url).begin() as connection:
        models.Lease.metadata.create_all(connection)
        for model, values in rows.items():
            connection.execute(model.__table__.insert(), values)


def index_foreign_keys(url):
    """MySQL, on which Blazar is usually deployed, does this unasked. SQLite does not."""
    with create_engine(url).begin() as connection:
        for table in models.Lease.metadata.sorted_tables:
            for key in table.foreign_keys:
                name, column = table.name, key.parent.name
                connection.exec_driver_sql(f"CREATE INDEX ix_{name}_{column} ON {name} ({column})")
        connection.exec_driver_sql("ANALYZE")


def main():
    url = f"sqlite:///{sys.argv[1]}"
    options.set_defaults(cfg.CONF, connection=url)
    store(url, json.loads(sys.stdin.readline()))
    if "indexed" in sys.argv[2:]:
        index_foreign_keys(url)
    # Its constructor sets up clients of Nova and Placement, which picking does not use.
    plugin = object.__new__(VirtualInstancePlugin)
    for request in map(json.loads, sys.stdin):
        window = {"start_date": date(request["start"]), "end_date": date(request["end"])}
        began = time.perf_counter()
        picked = plugin.pickup_hosts("new", instances(request) | window)
        seconds = time.perf_counter() - began
        if len(picked["added"]) != request["count"]:
            sys.exit(f"Blazar picked {picked} for {request}")
        print(seconds, flush=True)


if __name__ == "__main__":
    main()
