"""Keeping track of where the GPUs are and of who holds them, at a small share of a processor."""

import json
import pwd
import time
from collections.abc import Sequence
from functools import partial

from blazarlite.agent import devices, plan, processes, system
from blazarlite.agent.nvml import Reading
from blazarlite.agent.plan import Grants, Process
from blazarlite.agent.steps import Steps

PASSING_SECONDS = 3
"""A stranger must hold a GPU for this long before it is reported."""

_NODES = system.RUN_DIR / "gpus.json"


class Holders:
    def __init__(self, steps: Steps) -> None:
        self._steps = steps
        self.nodes: dict[str, str] = system.read_json(_NODES) or {}
        """Each GPU's path, by UUID."""
        self.scan_seconds = 0.0
        self._scan_at = 0.0
        self._held_since: dict[tuple[int, float], float] | None = None

    def locate(self, reading: Reading) -> None:
        """Learn each GPU's node. Those of this boot are kept, in case NVML stops answering."""
        nodes = {gpu.uuid: devices.node(gpu.minor) for gpu in reading.gpus or ()}
        kept = {gpu: path for gpu, path in self.nodes.items() if path not in nodes.values()}
        if kept | nodes != self.nodes:
            self.nodes = kept | nodes
            system.write(_NODES, json.dumps(self.nodes))

    def look(self, grants: Grants, everything: bool = False) -> list[Process]:
        """Find the GPUs' holders, or all processes.

        All of /proc is read only before a decision, or now and then.
        """
        known, now = self._held_since, _since_boot()
        found = processes.scan(self.nodes, [pid for pid, _ in known]) if known else []
        in_use = plan.gpus_in_use(grants)
        is_due = now >= self._scan_at and not in_use.issuperset(self.nodes)
        if everything or is_due or plan.open_free_gpus(grants, self.nodes, found) != grants:
            spent = time.thread_time()
            found = processes.scan(self.nodes, holders_only=not everything)
            self.scan_seconds = time.thread_time() - spent
            self._scan_at = now + min(120, max(5, 400 * self.scan_seconds))
        self._held_since = {
            process.key: process.started if known is None else known.get(process.key, now)
            for process in found
            if not in_use.issuperset(process.gpus)
        }
        return found

    def occupied(self, grants: Grants, found: Sequence[Process]) -> dict[str, str]:
        """Say, by UUID, why GPUs that the server takes for free are not."""
        since, lasting = self._held_since or {}, _since_boot() - PASSING_SECONDS
        holders = [
            process
            for process in found
            if since.get(process.key, lasting) < lasting and processes.is_alive(process)
        ]
        occupied = {
            gpu: f"Process {process.pid} ({process.name}) of {self._owner(process.uid)} holds it."
            for gpu, process in plan.strangers(grants, holders).items()
        }
        for grant in grants:
            if not grant.is_listed:
                text = f"Lease {grant.order.job} has it, though the server no longer lists that."
                occupied |= dict.fromkeys(grant.open_gpus, text)
        return occupied

    def _owner(self, uid: int) -> str:
        return str(self._steps.ensure(("name", uid), None, partial(_account_name, uid)).result)


def _since_boot() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def _account_name(uid: int) -> str:
    try:
        return system.plain(pwd.getpwuid(uid).pw_name)
    except KeyError:
        return f"uid {uid}"
