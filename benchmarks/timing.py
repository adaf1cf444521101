"""Two calls timed in turns, so that a busy machine slows both alike."""

from collections.abc import Callable
from itertools import islice
from statistics import median

from benchmarks.client import BenchmarkFailed
from benchmarks.ledgers import Ledger
from benchmarks.report import Figure, milliseconds

ROUNDS = 300
WARM_UP_ROUNDS = 20
Timed = Callable[[], float]


def medians(*sides: Timed) -> list[float]:
    """The sides take turns, so that whatever else the machine does slows them alike."""
    rounds = [[side() for side in sides] for _ in range(WARM_UP_ROUNDS + ROUNDS)]
    return [median(seconds) for seconds in zip(*rounds[WARM_UP_ROUNDS:], strict=True)]


def ratio(name: str, above: float, below: float, bound: str, target: float) -> Figure:
    detail = f"{milliseconds(above)} / {milliseconds(below)}"
    return Figure(name, above / below, "x", bound, target, detail)


def creator(ledger: Ledger, as_member: bool = False, project: str | None = None) -> Timed:
    wanted = ledger.more_requests()

    def time_one() -> float:
        # A refusal writes nothing, so counting it would flatter the figure.
        for request in islice(wanted, 20):
            who = {"X-Project-Id": project or request.project, "X-User-Id": "user-1"}
            reply = ledger.client.call(
                "POST", "/v1/leases", request.body(), (201, 409), who if as_member else None
            )
            if reply.status == 201:
                return reply.seconds
        raise BenchmarkFailed("20 leases in a row were refused")

    return time_one
