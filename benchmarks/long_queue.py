"""What a queue of 2,000 leases costs everyone else, on 1,000 hosts whose GPUs are all booked."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from random import Random
from typing import Any

from benchmarks import workload
from benchmarks.client import BenchmarkFailed, Client, seconds_until
from benchmarks.lab import SIZES
from benchmarks.ledgers import HOSTS, Ledger, empty_server
from benchmarks.lock_holds import LockWatch, wait_until_calm
from benchmarks.report import Figure
from benchmarks.seeding import seed
from benchmarks.timing import Timed, medians, ratio
from benchmarks.workload import DAY, HOUR, Booking, Request, flavor
from blazarlite.dates import date_text

QUEUED = 2000
FULL_DAYS = 10
_ROUNDS = 301
"""Enough to span several of the searches that the server makes for waiting leases."""
_WARM_UP_ROUNDS, _GRANTS = 3, 5
_GPU_PROJECT = "gpu-lab"


def queued(postgres: str | None) -> Iterator[Figure]:
    first_start = int(time.time()) + DAY
    with _ledger(postgres, first_start) as busy, _ledger(postgres, first_start) as quiet:
        client, watch = busy.client, LockWatch(busy.client)
        for body in queue_bodies(first_start):
            client.call("POST", "/v1/leases", body, (202,) if body.get("wait") else (201,))
        wait_until_calm(busy, 1)
        yield watch.longest(f"queueing {QUEUED:,} leases")

        time_both = partial(medians, rounds=_ROUNDS, warm_up=_WARM_UP_ROUNDS)
        beside, alone = time_both(_booker(busy)[0], _booker(quiet)[0])
        yield ratio("create, queued / none", beside, alone, "at most", 1.5)
        pairs = time_both(*_booker(busy), *_booker(quiet))
        yield ratio("create after a delete, queued / none", pairs[0], pairs[2], "at most", 1.5)
        yield ratio("delete, queued / none", pairs[1], pairs[3], "at most", 1.5)

        held = _gpu_leases(busy), _gpu_leases(quiet)
        delays = [_grants(busy, held[0], number) for number in range(_GRANTS)]
        names = ("freed GPUs are granted", "so is room for the newest")
        for name, seconds in zip(names, zip(*delays, strict=True), strict=True):
            yield Figure(name, max(seconds), "s", "at most", 2, f"worst of {_GRANTS}")
        delete, delete_alone = map(_deleter, (client, quiet.client), held)

        def rest() -> float:
            wait_until_calm(busy, 0.5)
            return 0

        _, alone, beside = time_both(rest, delete_alone, delete, rounds=11, warm_up=0)
        yield ratio("delete of wanted GPUs, queued / none", beside, alone, "at most", 1.5)
        alone, beside = time_both(delete_alone, delete, rounds=21, warm_up=0)
        yield ratio("the same, with no pause for grants", beside, alone, "at most", 1.5)
        wait_until_calm(busy, 1)
        yield watch.longest("all of that")


@contextmanager
def _ledger(postgres: str | None, first_start: int) -> Iterator[Ledger]:
    fleet = workload.fleet(HOSTS)
    bookings = full_bookings(fleet, first_start)
    with empty_server(postgres) as server:
        _ = server.token
        seed(server.database, fleet, bookings)
        with server:
            yield Ledger(client := Client(server), fleet, bookings, first_start)
            client.command("check")


def full_bookings(fleet: dict[int, workload.Size], first_start: int) -> list[Booking]:
    """Book every GPU for ten days, and the other hosts as the usual ledger does."""
    random, end = Random(0), first_start + FULL_DAYS * DAY
    plain = {host_id: size for host_id, size in fleet.items() if "gpu" not in size}
    usual = (r for r in workload.requests(random, first_start) if "gpu" not in r.size)
    bookings = workload.place(plain, islice(usual, 8 * len(plain)), skip_misfits=True)
    for host_id in sorted(fleet.keys() - plain.keys()):
        start = first_start
        while start < end:
            gpus, until = random.choice((4, 8)), min(end, start + random.randint(12, 36) * HOUR)
            request = Request(start, until, 1, flavor(4 * gpus, gpu=gpus), _GPU_PROJECT)
            bookings += [(request, {host_id: 1})] * (8 // gpus)
            start = until
    return bookings


def queue_bodies(first_start: int) -> Iterator[dict[str, Any]]:
    """Half wait for a time in those ten days. Half are booked behind them, with `sooner`."""
    random = Random(1)
    for number in range(QUEUED):
        gpus, length = random.choice(SIZES), random.randint(2, 24) * HOUR
        start = first_start + random.randrange(0, FULL_DAYS * DAY - length, HOUR)
        body = Request(start, start + length, 1, flavor(4 * gpus, gpu=gpus)).body()
        if number % 2:
            yield body | {"wait": True}
        else:
            del body["end_date"]
            dates = {"start_date": "earliest", "not_before": date_text(first_start)}
            yield body | dates | {"duration_seconds": length, "sooner": True}


def _booker(ledger: Ledger) -> tuple[Timed, Timed]:
    """One books an instance without GPUs in the time that the queue wants. The other deletes it."""
    random, paths = Random(2), []

    def create() -> float:
        start = ledger.first_start + random.randrange(0, (FULL_DAYS - 1) * DAY, 60)
        body = Request(start, start + DAY, 1, flavor(8)).body()
        reply = ledger.client.call("POST", "/v1/leases", body)
        paths.append(f"/v1/leases/{reply.body['lease']['id']}")
        return reply.seconds

    return create, lambda: ledger.client.call("DELETE", paths.pop(), expect=(204,)).seconds


def _gpu_leases(ledger: Ledger) -> list[Any]:
    leases: list[Any] = ledger.client.leases(f"project_id={_GPU_PROJECT}")
    Random(3).shuffle(leases)
    return leases


def _deleter(client: Client, leases: list[Any]) -> Timed:
    return lambda: client.call("DELETE", f"/v1/leases/{leases.pop()['id']}", expect=(204,)).seconds


def _grants(ledger: Ledger, gpu_leases: list[Any], number: int) -> tuple[float, float]:
    """Free GPUs, and just after them a host for which only the queue's newest lease waits.

    Returns how long it takes until each has gone to someone.
    """
    client, start = ledger.client, ledger.first_start + (40 + number) * DAY
    whole = {"resource_type": "physical:host"}
    whole |= {"resource_properties": '["==", "$hypervisor_hostname", "node-1"]'}
    body = workload.lease(start, start + HOUR, [whole])
    blocker = client.call("POST", "/v1/leases", body).body["lease"]
    newest = client.call("POST", "/v1/leases", body | {"wait": True}, (202,)).body["lease"]
    wait_until_calm(ledger, 1)
    freed = gpu_leases.pop()
    path = f"/v1/os-hosts/{freed['reservations'][0]['hosts'][0]['id']}/allocation"

    def holders() -> set[str]:
        there = client.call("GET", path).body["allocation"]["reservations"]
        return {own["lease_id"] for own in there if own["start_date"] < freed["end_date"]}

    before, began = holders(), time.time()
    if freed["id"] not in before:
        raise BenchmarkFailed("a lease was moved, though no waiting one can fit")
    for lease in (freed, blocker):
        client.call("DELETE", f"/v1/leases/{lease['id']}", expect=(204,))
    return (
        seconds_until(lambda: bool(holders() - before), began, 0.05),
        seconds_until(lambda: client.lease(newest["id"])["status"] == "PENDING", began, 0.05),
    )
