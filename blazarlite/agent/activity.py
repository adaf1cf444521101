"""Measuring how much of the GPUs and of the processors is really used."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from blazarlite.agent import slices, system
from blazarlite.agent.nvml import Gpu
from blazarlite.client import Json

_STALE_SECONDS = 60

Counter = tuple[int, float]
"""Which life of a slice it is, and the processor seconds that it has used."""


def processor_times(uids: Mapping[str, int]) -> dict[str, Counter]:
    """Read the counters of those users whose use can be measured."""
    # On such a machine work runs outside the slices, so a missing one does not mean idleness.
    if slices.obstacles():
        return {}
    return {user_id: counter for user_id, uid in uids.items() if (counter := _processor_time(uid))}


def _processor_time(uid: int) -> Counter | None:
    """Read a user's counter. The slice is gone, and begins anew, between logins."""
    folder = slices.cgroup(uid)
    try:
        life = folder.stat().st_ino
        usage = re.search(r"usage_usec (\d+)", system.read(folder / "cpu.stat"))
    except FileNotFoundError:
        return 0, 0.0
    except OSError:
        return None
    return (life, int(usage[1]) / 1e6) if usage else None


class Meter:
    """Turns samples into the means since the last report."""

    def __init__(self) -> None:
        self._gpus: dict[str, list[Gpu]] = defaultdict(list)
        self._spans: dict[str, list[tuple[float, float]]] = defaultdict(list)
        self._counters: Mapping[str, Counter] = {}
        self._sampled_at = 0.0

    def sample(self, now: float, gpus: Iterable[Gpu], counters: Mapping[str, Counter]) -> None:
        if now - self._sampled_at > _STALE_SECONDS:
            self._gpus.clear()
            self._spans.clear()
            self._counters = {}
        for gpu in gpus:
            self._gpus[gpu.uuid].append(gpu)
        for user_id, (life, used) in counters.items():
            if before := self._counters.get(user_id):
                since = used - before[1] if life == before[0] else used
                self._spans[user_id].append((since, now - self._sampled_at))
        self._counters, self._sampled_at = counters, now

    def take(self, numbers: Mapping[str, int]) -> Json | None:
        """Return the report, if anything was measured, and begin the next."""
        gpus = []
        for uuid, samples in self._gpus.items():
            busy = [gpu.utilization for gpu in samples if gpu.utilization is not None]
            used = [gpu.used_mb for gpu in samples if gpu.used_mb is not None]
            if busy and uuid in numbers:
                memory = {"memory_mb": round(sum(used) / len(used))} if used else {}
                gpus.append(
                    {
                        "number": numbers[uuid],
                        "utilization": min(1, round(sum(busy) / len(busy), 3)),
                    }
                    | memory
                )
        users = []
        for user_id, spans in self._spans.items():
            worked, passed = map(sum, zip(*spans, strict=True))
            users.append({"id": user_id, "vcpus": round(worked / passed, 3)})
        self._gpus.clear()
        self._spans.clear()
        return {"devices": {"gpu": gpus} if gpus else {}, "users": users} if gpus or users else None
