"""Agents that talk as the real one does, through its own poller, and change no machine."""

import multiprocessing
import secrets
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from typing import NamedTuple

from benchmarks.client import BenchmarkFailed, Client
from benchmarks.workload import Size
from blazarlite.agent.enforcer import Progress
from blazarlite.agent.orders import Reply
from blazarlite.agent.polling import ACTIVITY_SECONDS, LONGEST_PAUSE_SECONDS, Poller
from blazarlite.agent.state import Settings
from blazarlite.client import ClientError, Json, Unavailable
from tests.agents import report_of
from tests.support import public_key


class Machine(NamedTuple):
    settings: Settings
    report: Json

    def join(self, secret: str) -> None:
        """Add its host, or adopt the one of its name."""
        name, credential = self.settings.name, self.settings.credential
        body = {"name": name, "credential": credential, "report": self.report}
        replace(self.settings, credential=secret).client().send("POST", "/agent/join", body)


def enroll(client: Client, hosts: Mapping[int, Size]) -> tuple[str, list[Machine]]:
    """Make up a machine for each host, and return them after the secret with which they join."""
    server, machines, keys = client.server, [], [public_key()]
    pin = server.fingerprint
    for host_id, size in hosts.items():
        name, credential = f"node-{host_id}", f"blza_{secrets.token_urlsafe(32)}"
        sizes = {resource: count for resource, count in size.items() if resource != "gpu"}
        report = report_of(name, size.get("gpu", 0), ssh_host_keys=keys, **sizes)
        machines.append(Machine(Settings(server.url, pin, credential, False, name), report))
    reply = client.call("POST", "/v1/enrollments", {"hosts": len(hosts)})
    return reply.body["enrollment"]["secret"], machines


@dataclass
class Calls:
    """What all the agents have done so far."""

    syncs: int = 0
    reports: int = 0
    unanswered: int = 0
    error: str | None = None


class Agents:
    """Our end of the process in which the agents run."""

    def __init__(self, line: Connection) -> None:
        self._line = line

    def calls(self) -> Calls:
        """Raises BenchmarkFailed if any call was refused."""
        self._line.send(None)
        calls: Calls = self._line.recv()
        if calls.error:
            raise BenchmarkFailed(f"an agent was told: {calls.error}")
        return calls


@contextmanager
def running(client: Client, hosts: Mapping[int, Size]) -> Iterator[Agents]:
    """Run an agent for each host, and begin the block once all have joined.

    They have a process of their own, so that they do not hold up this one's stopwatch.
    """
    processes = multiprocessing.get_context("spawn")
    ours, theirs = processes.Pipe()
    process = processes.Process(target=_simulate, args=(*enroll(client, hosts), theirs))
    process.start()
    theirs.close()
    try:
        agents = Agents(ours)
        agents.calls()
        yield agents
        agents.calls()
    finally:
        process.kill()
        process.join()
        ours.close()


def _simulate(secret: str, machines: Sequence[Machine], line: Connection) -> None:
    calls = Calls()
    try:
        for index, machine in enumerate(machines):
            machine.join(secret)
            arguments = (machine, calls, index / len(machines) * ACTIVITY_SECONDS)
            threading.Thread(target=_keep_calling, args=arguments, daemon=True).start()
    except ClientError as error:
        calls.error = str(error)
    with suppress(EOFError):
        while True:
            line.recv()
            line.send(calls)


def _keep_calling(machine: Machine, calls: Calls, report_in: float) -> None:
    poller, report_at = Poller(machine.settings), time.monotonic() + report_in
    done: tuple[Progress, ...] = ()
    failures = 0
    while True:
        try:
            reply = poller.sync(machine.report, done)
            calls.syncs, failures = calls.syncs + 1, 0
            if time.monotonic() >= report_at:
                report_at = time.monotonic() + ACTIVITY_SECONDS
                poller.send_activity(reply.host_id, _busy(reply))
                calls.reports += 1
        except Unavailable:
            calls.unanswered, failures = calls.unanswered + 1, failures + 1
            time.sleep(poller.retry_pause(failures))
            continue
        except ClientError as error:
            calls.error = str(error)
            return
        told, done = done, _carried_out(reply)
        if done == told:
            time.sleep(min(reply.ask_in, LONGEST_PAUSE_SECONDS))


def _carried_out(reply: Reply) -> tuple[Progress, ...]:
    return tuple(
        Progress(order.id, order.version, order.ends_at, None, None, order.lease_id, None)
        for order in reply.orders
    )


def _busy(reply: Reply) -> Json:
    use = {"utilization": 0.9, "memory_mb": 70_000}
    users = {user.id for order in reply.orders for user in order.users}
    gpus = [{"number": number, **use} for number in reply.gpu_numbers.values()]
    return {
        "devices": {"gpu": gpus} if gpus else {},
        "users": [{"id": user, "vcpus": 20.5} for user in users],
    }
