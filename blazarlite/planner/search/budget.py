"""The time that a search may take."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock


class Budget:
    def __init__(self, seconds: float, timer: Callable[[], float], solver: Lock) -> None:
        self._timer = timer
        self._deadline = timer() + seconds
        self._solver = solver

    def left(self) -> float:
        return max(0, self._deadline - self._timer())

    @contextmanager
    def solver_turn(self) -> Iterator[bool]:
        """One solve at a time leaves a core for other requests. False if time ran out first."""
        has_turn = self._solver.acquire(timeout=self.left())
        try:
            yield has_turn and self.left() > 0
        finally:
            if has_turn:
                self._solver.release()
