"""Driving a running server as its users do, with a stopwatch."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from blazarlite.dates import parse_when
from tests.scrapes import Scrape
from tests.servers import PROGRAM, Server

PATIENCE_SECONDS = 300
"""Long, as a figure is wanted even when it misses its target by far."""


class BenchmarkFailed(Exception):
    """The server did something wrong, so its speed means nothing."""


class Reply(NamedTuple):
    status: int
    body: Any
    seconds: float
    """From connecting to the reply's last byte."""


class Client:
    """An admin who makes one request at a time, each on a new connection."""

    def __init__(self, server: Server) -> None:
        self.server = server

    def call(
        self,
        method: str,
        path: str,
        body: Any = None,
        expect: tuple[int, ...] = (200, 201),
        as_member: Mapping[str, str] | None = None,
    ) -> Reply:
        headers = {"Content-Type": "application/json", "X-Auth-Token": self.server.token}
        payload = None if body is None else json.dumps(body).encode()
        connection = self.server.connect(PATIENCE_SECONDS)
        began = time.perf_counter()
        try:
            connection.request(method, path, payload, {**headers, **(as_member or {})})
            response = connection.getresponse()
            text = response.read()
            seconds = time.perf_counter() - began
        except TimeoutError:
            raise BenchmarkFailed(f"{method} {path}: no answer in {PATIENCE_SECONDS} s") from None
        finally:
            connection.close()
        if response.status not in expect:
            problem = f"{method} {path} answered {response.status}: {text[:300]!r}"
            if response.status >= 500 and self.server.log.exists():
                problem += f"\nThe server's log ends:\n{self.server.log.read_text()[-2000:]}"
            raise BenchmarkFailed(problem)
        content = text.decode() if path == "/metrics" else json.loads(text or "null")
        return Reply(response.status, content, seconds)

    def metrics(self) -> Scrape:
        return Scrape(self.call("GET", "/metrics").body)

    @contextmanager
    def awaiting_events(self, event: str, count: int) -> Iterator[None]:
        """After the block, wait until so many more leases have started, or ended."""

        def happened() -> float:
            return self.metrics().total("event_lateness_seconds_count", event=event)

        awaited = happened() + count
        yield
        seconds_until(lambda: happened() >= awaited, time.time(), poll_seconds=1)

    def lease(self, lease_id: str) -> Any:
        return self.call("GET", f"/v1/leases/{lease_id}").body["lease"]

    def leases(self, query: str) -> Any:
        return self.call("GET", f"/v1/leases?{query}").body["leases"]

    def lateness(self, lease: Any, status: str, date_field: str) -> float:
        """Seconds from one of the lease's dates until it is seen to have the status."""
        due = parse_when(lease[date_field]).resolve(0)
        return seconds_until(lambda: self.lease(lease["id"])["status"] == status, due, 0.02)

    def command(self, *arguments: str | Path) -> float:
        """Run `blazarlite` against this server, and return how long it took."""
        server = self.server
        environment = server.environment | {
            "BLAZARLITE_URL": server.url,
            "BLAZARLITE_TOKEN": server.token,
            "BLAZARLITE_DATABASE": server.database,
        }
        began = time.perf_counter()
        done = subprocess.run(
            [PROGRAM, *arguments], env=environment, capture_output=True, text=True
        )
        if done.returncode:
            raise BenchmarkFailed(f"blazarlite {arguments[0]}: {(done.stdout + done.stderr)[:999]}")
        return time.perf_counter() - began

    def peak_megabytes(self) -> float:
        """The most memory that any one of the server's processes has had resident. Linux only."""
        return max(map(peak_megabytes, self._processes()))

    def cpu_seconds(self) -> float:
        """The processor time that the server's processes have used. Linux only."""
        return sum(map(cpu_seconds, self._processes()))

    def _processes(self) -> list[int]:
        master = self.server.pid
        workers = Path(f"/proc/{master}/task/{master}/children").read_text().split()
        return [master, *map(int, workers)]


class InsistentClient(Client):
    """Sends a request again at once after a 503, and counts the time of all the tries."""

    def call(
        self,
        method: str,
        path: str,
        body: Any = None,
        expect: tuple[int, ...] = (200, 201),
        as_member: Mapping[str, str] | None = None,
    ) -> Reply:
        seconds = 0.0
        while seconds < PATIENCE_SECONDS:
            reply = super().call(method, path, body, (*expect, 503), as_member)
            seconds += reply.seconds
            if reply.status != 503:
                return reply._replace(seconds=seconds)
        raise BenchmarkFailed(f"{method} {path} answered 503 for {PATIENCE_SECONDS} s")


def seconds_until(is_done: Callable[[], bool], due: float, poll_seconds: float) -> float:
    """How long after the moment `due` something is first seen to be done."""
    time.sleep(max(0, due - time.time()))
    while not is_done():
        if time.time() > due + PATIENCE_SECONDS:
            raise BenchmarkFailed(f"still not done {PATIENCE_SECONDS} s after it was due")
        time.sleep(poll_seconds)
    return time.time() - due


def peak_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
