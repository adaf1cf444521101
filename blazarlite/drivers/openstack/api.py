"""Requests to one OpenStack service, for as long as a driver call may go on."""

import logging
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from threading import Semaphore
from typing import Any
from urllib.parse import parse_qs, urlsplit

from keystoneauth1.exceptions import ClientException
from openstack.connection import Connection
from openstack.exceptions import SDKException

from blazarlite.drivers.protocol import Cancelled, DriverError

log = logging.getLogger(__name__)

Json = dict[str, Any]

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 1.0


class Refusal(DriverError):
    """Its message is for the lease's owner, and leaves out the cloud's addresses and names."""

    def __init__(self, message: str, status: int, text: str) -> None:
        super().__init__(message)
        self.status, self.text = status, text


class Call:
    """One driver call, which makes no request once it is cancelled or out of time."""

    def __init__(
        self, connection: Connection, requests: Semaphore, seconds: float, cancelled: Cancelled
    ) -> None:
        self.connection, self.requests = connection, requests
        self._seconds, self._cancelled = seconds, cancelled
        self._deadline = time.monotonic() + seconds

    def require_time(self, doing: str = "talking to OpenStack") -> None:
        if self._cancelled():
            raise DriverError("interrupted")
        if time.monotonic() > self._deadline:
            raise DriverError(f"still {doing} after {self._seconds:g} s")

    @contextmanager
    def turn(self, turns: Semaphore) -> Iterator[None]:
        while not turns.acquire(timeout=_LONGEST_PAUSE_SECONDS):
            self.require_time("waiting for its turn")
        try:
            self.require_time()
            yield
        finally:
            turns.release()

    def wait_until(self, is_done: Callable[[], bool], doing: str) -> None:
        pause = _FIRST_PAUSE_SECONDS
        while not is_done():
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
            self.require_time(doing)


class Service:
    NAME: str
    PROXY: str
    MICROVERSION: str | None = None

    def __init__(self, call: Call) -> None:
        self.call = call

    def send(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        unless: Collection[int] = (),
        **options: Any,
    ) -> Json:
        """The reply, which is empty if it has no body or one of the statuses in `unless`."""
        options = {"microversion": self.MICROVERSION, "raise_exc": False, **options}
        try:
            with self.call.turn(self.call.requests):
                proxy = getattr(self.call.connection, self.PROXY)
                reply = proxy.request(path, method, json=body, **options)
        except (ClientException, SDKException) as error:
            log.warning(f"{self.NAME} was not reached", extra={"error": str(error)})
            cause = type(error).__name__
            raise DriverError(f"{self.NAME} cannot be reached ({cause})") from error
        if reply.status_code in unless:
            return {}
        if not reply.ok:
            log.warning(
                f"{self.NAME} refused a request",
                extra={"method": method, "path": path, "error": reply.text[:1000]},
            )
            message = (
                f"{self.NAME} answered {method} /{path.split('/')[1]} with {reply.status_code}"
            )
            raise Refusal(message, reply.status_code, reply.text)
        document: Json = reply.json() if reply.content else {}
        return document

    def get(self, path: str, **query: Any) -> Json:
        """Empty if there is no such thing."""
        return self.send("GET", path, params=query, unless=[404])

    def listed(
        self, path: str, key: str, microversion: str | None = None, **query: Any
    ) -> Iterator[Json]:
        """Every page. Only the marker is taken from a link, whose host may be a proxy's."""
        while True:
            page = self.send(
                "GET", path, params=query, microversion=microversion or self.MICROVERSION
            )
            yield from page[key]
            links = [each["href"] for each in page.get(f"{key}_links", ()) if each["rel"] == "next"]
            if not links:
                return
            query["marker"] = parse_qs(urlsplit(links[0]).query)["marker"][0]
