"""`kill -9` in the middle of writes, binds and releases, and SIGTERM for contrast."""

import http.client
import json
import random
import signal
import socket
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial

import pytest
from sqlalchemy import select

from blazarlite.store.database import Database
from blazarlite.store.models import Lease
from tests.faults.harness import (
    Hooks,
    add_hosts,
    aggregates,
    book,
    booking,
    breaches,
    eventually,
    expect,
    host_names,
    leases,
    log_entries,
    reach,
    together,
)
from tests.servers import PATIENCE_SECONDS
from tests.support import instance

pytestmark = pytest.mark.slow

LANES, LANES_ON_POSTGRESQL, KILLS_A_LANE = 10, 6, 5
MOMENTS = ("write", "bind", "release")
BUSY_HOOKS = {"bind *": 0.3, "release *": 0.3}
RESERVATIONS = (instance(amount=2, affinity=False), instance(resources={"gpu": 1}))

# A lease's state is its status and the slots that each of its reservations holds.
ABSENT = None
PENDING, ACTIVE = ("PENDING", 2, 1), ("ACTIVE", 2, 1)
GROWN, ENDED = ("ACTIVE", 3, 1), ("TERMINATED", 0, 0)


class Tenants:
    """One project's requests until the server dies, and the states that each lease may be in."""

    def __init__(self, server, hooks, project):
        self._server, self._hooks, self._project = server, hooks, project
        self._headers = {"X-Project-Id": project}
        self.allowed = {}
        self.acknowledged = 0
        self.killed = threading.Event()

    def book_ahead(self):
        for number in range(200):
            name = f"{self._project}-ahead{number}"
            body = booking(name, *RESERVATIONS, hour=number % 24)
            self._send(name, PENDING, "POST", "/v1/leases", body)

    def run_now(self, then, pause):
        name = f"{self._project}-{then}"
        lease = self._send(name, ACTIVE, "POST", "/v1/leases", booking(name, *RESERVATIONS))[
            "lease"
        ]
        eventually(lambda: self.killed.is_set() or self._hooks.calls("bind", name), every=0.05)
        if self.killed.wait(pause) or then == "keep":
            return
        growth = {"reservations": [{"id": lease["reservations"][0]["id"], "amount": 3}]}
        state, method, body = {
            "grow": (GROWN, "PUT", growth),
            "end": (ENDED, "PUT", {"end_date": "now"}),
            "delete": (ABSENT, "DELETE", None),
        }[then]
        self._send(name, state, method, f"/v1/leases/{lease['id']}", body)

    def has_seen(self, kind):
        return any(call["lease"] in self.allowed for call in self._hooks.calls(kind))

    def is_cut_off(self):
        return any(len(states) > 1 for states in self.allowed.values())

    def unsettled(self):
        """How the ledger, the aggregates and what the hooks last did differ from the promise."""
        found = leases(self._server, headers=self._headers)
        states = {lease["name"]: state_of(lease) for lease in found}
        assert len(states) == len(found)
        problems = [
            f"{name} is {states.get(name)}"
            for name in self.allowed.keys() | states.keys()
            if states.get(name) not in self.allowed.get(name, ())
        ]
        wanted = {
            each["id"]: (host_names(each), slots_of(each))
            for lease in found
            if lease["status"] == "ACTIVE"
            for each in lease["reservations"]
        }
        calls = [call for call in self._hooks.calls() if call["lease"] in self.allowed]
        last_calls = {call["reservation"]: call for call in calls if call["kind"] != "warn"}
        problems += [f"unfinished: {call}" for call in last_calls.values() if not call["done"]]
        granted = {
            reservation: (sorted(call["hosts"]), call["slots"])
            for reservation, call in last_calls.items()
            if call["kind"] == "bind"
        }
        if granted != wanted:
            problems.append(f"the hooks granted {granted}, not {wanted}")
        bound = aggregates(self._server)
        if any(bound.get(each) != wanted.get(each, [None])[0] for each in last_calls):
            problems.append(f"the aggregates are {bound}, not {wanted}")
        return problems

    def _send(self, name, state, *request):
        self.allowed[name] = {*self.allowed.get(name, [ABSENT]), state}
        status, body = self._server.request(*request, headers=self._headers)
        assert status in (200, 201, 204), body
        self.allowed[name] = {state}
        self.acknowledged += 1
        return body


def slots_of(reservation):
    return sum(host["slots"] for host in reservation["hosts"])


def state_of(lease):
    return (lease["status"], *map(slots_of, lease["reservations"]))


def until_cut_off(action):
    with suppress(ConnectionError, http.client.HTTPException):
        action()


def kill_under_load(server, hooks, tenants, moment, dice):
    """Returns what the kill interrupted."""
    hooks.order(BUSY_HOOKS)
    scripts = [tenants.book_ahead] + [
        partial(tenants.run_now, then, dice.uniform(0, 0.6))
        for then in ("keep", "grow", "end", "delete")
    ]
    with ThreadPoolExecutor(len(scripts)) as pool:
        working = [pool.submit(until_cut_off, script) for script in scripts]
        try:
            if moment == "write":
                eventually(lambda: tenants.acknowledged, every=0.01)
            else:
                eventually(lambda: tenants.has_seen(moment), every=0.02)
            time.sleep(dice.uniform(0, 0.25))
            # From here on only a signal ends a hook.
            hooks.order({"bind *": "hang", "release *": "hang"})
            caught = {call["kind"] for call in hooks.running()}
        finally:
            server.kill()
            tenants.killed.set()
    for script in working:
        script.result()
    eventually(lambda: not hooks.running())
    hooks.order({})
    return caught | ({"write"} if tenants.is_cut_off() else set())


def wait_until_settled(tenants):
    """Counts from the server's first reply: a busy machine can take long to load Python."""
    restarted_at = time.monotonic()
    while True:
        waited = time.monotonic() - restarted_at
        if not (problems := tenants.unsettled()):
            return time.monotonic() - restarted_at
        assert waited < PATIENCE_SECONDS, problems
        time.sleep(0.5)


def add_fleet(server):
    add_hosts(server, 4, vcpus=4000, resources={"gpu": 1000})


def test_a_kill_amid_writes_loses_nothing_that_was_acknowledged(serve, hooks):
    [server] = serve("")
    add_fleet(server)
    tenants = Tenants(server, hooks, "vision-lab")
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(until_cut_off, tenants.book_ahead)
        eventually(lambda: tenants.acknowledged >= 10, every=0.01)
        server.kill()
        writing.result()
    server.start()
    assert tenants.unsettled() == []


@pytest.mark.faults
@pytest.mark.xdist_group("crowds")
def test_dozens_of_kills_lose_nothing_and_leave_nothing_stuck(
    serve, new_database, tmp_path, report, pytestconfig
):
    """Each lane has its own server and database, so that the waits for claims to lapse overlap."""
    two_at_a_time = threading.Semaphore(2)
    kills, lanes = [], LANES_ON_POSTGRESQL if pytestconfig.getoption("postgres") else LANES

    def run_lane(number, folder, database):
        dice, hooks, rounds = random.Random(number), Hooks(folder / "hooks"), []
        with two_at_a_time:
            [server] = serve("", settings=hooks.settings(), database=database)
            add_fleet(server)
        for turn in range(number, number + KILLS_A_LANE):
            tenants = Tenants(server, hooks, f"round{turn}")
            rounds.append(tenants)
            with two_at_a_time:
                caught = kill_under_load(server, hooks, tenants, MOMENTS[turn % 3], dice)
                launched_at = time.monotonic()
                server.start()
            recovery = wait_until_settled(tenants)
            kills.append((caught, tenants.acknowledged, recovery, time.monotonic() - launched_at))
        assert [problem for tenants in rounds for problem in tenants.unsettled()] == []
        server.kill()
        assert breaches(database) == []

    with ExitStack() as stack:
        folders = [tmp_path / f"lane{number}" for number in range(lanes)]
        together(
            partial(run_lane, number, folder, stack.enter_context(new_database(folder)))
            for number, folder in enumerate(folders)
        )

    caught, acknowledged, from_reply, from_launch = zip(*kills, strict=True)
    interrupted = Counter(kind for kinds in caught for kind in kinds)
    report(
        f"{len(kills)} kills interrupted {dict(interrupted)}; {sum(acknowledged)} acknowledged"
        f" writes kept; slowest recovery {max(from_reply):.1f} s from the first reply,"
        f" {max(from_launch):.1f} s from the launch"
    )
    assert len(kills) == lanes * KILLS_A_LANE
    assert all(interrupted[moment] >= 3 for moment in MOMENTS)


@pytest.mark.faults
def test_sigterm_finishes_requests_and_short_hooks_and_hands_the_rest_back(serve, hooks):
    hooks.order({"bind *": "hang"})
    # With no patience for failures, a call that the stop ends must not count as one.
    [server] = serve("", settings=hooks.settings(give_up_minutes=0))
    add_hosts(server, 1)
    short, hung = book(server, "short"), book(server, "hung")
    eventually(lambda: len(hooks.running()) == 2)

    body = json.dumps(booking("in flight", hour=1)).encode()
    head = (
        f"POST /v1/leases HTTP/1.1\r\nHost: localhost\r\nX-Auth-Token: {server.token}\r\n"
        f"Expect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", server.port), PATIENCE_SECONDS) as client:
        client.sendall(head.encode())
        assert client.recv(1024).startswith(b"HTTP/1.1 100")
        server.process.send_signal(signal.SIGTERM)
        time.sleep(1.5)
        client.sendall(body)
        with http.client.HTTPResponse(client) as reply:
            reply.begin()
            in_flight = expect(201, (reply.status, json.load(reply)))["lease"]
    hooks.order({"bind hung": "hang"})
    assert server.process.wait(PATIENCE_SECONDS) == 0
    assert hooks.running() == []
    assert [entry for entry in log_entries(server) if entry["level"] == "error"] == []
    database = Database(server.database)
    with database.read() as tx:
        assert set(tx.session.scalars(select(Lease.claimed_until))) == {0}
    database.close()

    hooks.order({})
    server.start()
    reach(server, "ACTIVE", short, hung)
    reach(server, "PENDING", in_flight)
    assert [call["done"] for call in hooks.calls("bind", "short")] == [True]
    assert [call["done"] for call in hooks.calls("bind", "hung")] == [False, True]
