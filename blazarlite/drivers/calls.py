"""The time and the turns that one call of a cloud's driver has."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Semaphore

from blazarlite.drivers.protocol import Cancelled, DriverError

REQUESTS_AT_ONCE = 8
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 1.0


class Call:
    """One driver call, which makes no request once it is cancelled or out of time."""

    def __init__(self, requests: Semaphore, seconds: float, cancelled: Cancelled) -> None:
        self.requests = requests
        self._seconds, self._cancelled = seconds, cancelled
        self._deadline = time.monotonic() + seconds

    def require_time(self, doing: str = "not done") -> None:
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
