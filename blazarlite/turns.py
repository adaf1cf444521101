"""Projects take turns: at a lock, and at the places in which a worker runs its requests."""

import threading
import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from blazarlite.errors import ServiceUnavailable, TooManyRequests

AT_ONCE = 8
"""How many requests a worker runs at once."""
AT_ONCE_PER_PROJECT = 2
"""Threads share one interpreter, so each that computes slows all the others."""
AT_ONCE_UNIDENTIFIED = 4
"""Further places, for checking tokens and for the routes that need none, such as `/healthz`."""
MAX_UNDER_WAY = 200
"""How many of one project's requests a worker takes on, working or waiting."""
_SHORT_WRITE_SECONDS, _STUCK_SECONDS = 0.02, 1


@dataclass(eq=False)
class _Waiter:
    project_id: str | None
    called: threading.Event = field(default_factory=threading.Event)


class Turns:
    """A lock, or several places, that go to the waiting projects in rotation.

    The service itself, whose project is None, waits behind at most one project's turn. It cannot
    shut projects out either: one of them follows the service's callers that waited together.
    """

    def __init__(self, busy_message: str = "", places: int = 1, per_project: int = 1) -> None:
        self._busy_message, self._places, self._per_project = busy_message, places, per_project
        self._guard = threading.Lock()
        self._holders: Counter[str | None] = Counter()
        self._lines: dict[str | None, deque[_Waiter]] = {}
        """Who waits, in the order of the projects' next turns."""
        self._service_ahead: deque[_Waiter] | None = None
        """The service's callers that go before the next project; None until they are chosen."""

    @contextmanager
    def turn(self, project_id: str | None, seconds: float | None = None) -> Iterator[None]:
        """Hold the lock for a project, or None for the service. Raises after waiting so long."""
        self.acquire(project_id, seconds)
        try:
            yield
        finally:
            self.release(project_id)

    def acquire(
        self, project_id: str | None, seconds: float | None = None, first: bool = False
    ) -> None:
        """Wait for a place, with `first` ahead of the same project's other callers."""
        waiter = _Waiter(project_id)
        with self._guard:
            line = self._lines.setdefault(project_id, deque())
            line.insert(0 if first else len(line), waiter)
            self._call_waiters()
        try:
            if not waiter.called.wait(seconds):
                raise ServiceUnavailable(self._busy_message)
        except BaseException:
            self._withdraw(waiter)
            raise

    def release(self, project_id: str | None) -> None:
        with self._guard:
            self._holders -= Counter([project_id])
            self._send_to_back(project_id)
            self._call_waiters()

    def _withdraw(self, waiter: _Waiter) -> None:
        with self._guard:
            if not waiter.called.is_set():
                self._leave_line(waiter)
                return
        self.release(waiter.project_id)

    def _call_waiters(self) -> None:
        while self._holders.total() < self._places and (waiter := self._next_waiter()):
            self._leave_line(waiter)
            self._send_to_back(waiter.project_id)
            self._holders[waiter.project_id] += 1
            waiter.called.set()

    def _next_waiter(self) -> _Waiter | None:
        if self._service_ahead is None:
            self._service_ahead = deque(self._lines.get(None, ()))
        if self._service_ahead:
            return self._service_ahead[0]
        self._service_ahead = None
        for project_id, line in self._lines.items():
            if project_id is not None and self._holders[project_id] < self._per_project:
                return line[0]
        return self._lines[None][0] if None in self._lines else None

    def _leave_line(self, waiter: _Waiter) -> None:
        self._lines[waiter.project_id].remove(waiter)
        if not self._lines[waiter.project_id]:
            del self._lines[waiter.project_id]
        if self._service_ahead and waiter in self._service_ahead:
            self._service_ahead.remove(waiter)

    def _send_to_back(self, project_id: str | None) -> None:
        if project_id in self._lines:
            self._lines[project_id] = self._lines.pop(project_id)


PAYLOADS = Turns(places=2)
"""Building what a driver is told can take long, so each project does that on one thread at a time.

There is one for the whole process, as is the interpreter that the threads compete for.
"""


class Appointments:
    """Spreads callers over the coming seconds, so that they do not all come at once."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._booked: Counter[int] = Counter()

    def book(self, now: int, wanted: range, most_a_second: int) -> int | None:
        """Take the first of these seconds that has a place left, if any has."""
        with self._guard:
            for passed in [second for second in self._booked if second <= now]:
                del self._booked[passed]
            free = next((second for second in wanted if self._booked[second] < most_a_second), None)
            if free is not None:
                self._booked[free] += 1
            return free


class RightOfWay:
    """Lets a long write have the interpreter to itself.

    SQLite's driver lets other threads run at each row. Beside one that computes, a write of many
    rows would hold the ledger's lock for several times as long.
    """

    def __init__(self) -> None:
        self._write: tuple[int, float, threading.Event] | None = None
        """Its thread, when it began, and whether it has ended."""

    @contextmanager
    def writing(self) -> Iterator[None]:
        self._write = write = (threading.get_ident(), time.monotonic(), threading.Event())
        try:
            yield
        finally:
            self._write = None
            write[2].set()

    def give_way(self) -> None:
        """Pause a long computation while another thread is in a long write."""
        if write := self._write:
            thread, began_at, has_ended = write
            lasted = time.monotonic() - began_at
            if thread != threading.get_ident() and _SHORT_WRITE_SECONDS < lasted < _STUCK_SECONDS:
                has_ended.wait(_STUCK_SECONDS - lasted)


WRITES = RightOfWay()


class _Request(threading.local):
    """The place that this thread's request works in. A scheduler's thread has none."""

    places: Turns | None = None
    project_id: str | None = None


class WorkLimit:
    """Limits how many requests work at once. One that waits for something else does not count."""

    def __init__(self) -> None:
        self._unidentified = Turns(places=AT_ONCE_UNIDENTIFIED)
        self._identified = Turns(places=AT_ONCE, per_project=AT_ONCE_PER_PROJECT)
        self._request = _Request()
        self._guard = threading.Lock()
        self._under_way: Counter[str | None] = Counter()

    @contextmanager
    def working(self) -> Iterator[None]:
        """Run one request, at first in a place for those whose project is not known."""
        request = self._request
        self._unidentified.acquire(None)
        request.places = self._unidentified
        try:
            yield
        finally:
            request.places.release(request.project_id)
            with self._guard:
                self._under_way -= Counter([request.project_id])
            request.places = request.project_id = None

    def admit(self, project_id: str) -> None:
        """Have this thread's request wait for its project's turn. Raises TooManyRequests."""
        request = self._request
        if request.places is not self._unidentified:
            return
        with self._guard:
            if self._under_way[project_id] >= MAX_UNDER_WAY:
                raise TooManyRequests(
                    f"The project has {MAX_UNDER_WAY} requests under way, so nothing was done;"
                    " try again when some are answered."
                )
            self._under_way[project_id] += 1
        self._unidentified.release(None)
        request.places, request.project_id = self._identified, project_id
        self._identified.acquire(project_id)

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Let another request work meanwhile.

        The place may not come back at once, so a lock that is taken inside is also left inside.
        """
        request, places = self._request, self._request.places
        if places:
            places.release(request.project_id)
        request.places = None
        try:
            yield
        finally:
            if places:
                places.acquire(request.project_id, first=True)
            request.places = places
