"""Leases' commands. Each is a systemd service, so it outlives the agent, and runs at most once."""

import ctypes
import json
import os
import pkgutil
import signal
import sys
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from blazarlite.agent import plan, processes, slices, system
from blazarlite.agent.orders import Order
from blazarlite.agent.plan import Grants
from blazarlite.agent.state import Account, Grant
from blazarlite.agent.steps import Steps

KEPT_BYTES = 2**20
"""As much of the output as the server keeps."""

_FOLDER = system.STATE_DIR / "jobs"
_LAUNCHER = system.RUN_DIR / "launcher.py"
_REMEMBERED_SECONDS = 90 * 86400
_PUNCH_HOLE_AND_KEEP_SIZE = 3
_KILLED = 128 + signal.SIGKILL
_fallocate = ctypes.CDLL(None).fallocate64
_fallocate.argtypes = (ctypes.c_int, ctypes.c_int, ctypes.c_int64, ctypes.c_int64)


class Job:
    """One lease's command on this machine, whether or not it has been started.

    Its own files say how far it is, so that it is not run again even if the state is lost.
    """

    def __init__(self, name: str) -> None:
        self.unit = f"blazarlite-job-{name}.service"
        self.output = _FOLDER / f"{name}.output"
        self._request = _FOLDER / f"{name}.json"
        self._ending = _FOLDER / f"{name}.exit"
        self._main: tuple[int, float | None] | None = None
        request = system.read_json(self._request) or {}
        self.owner: str | None = request.get("owner")
        self._boot: str | None = request.get("boot")
        self.exit_status: int | None = system.read_json(self._ending)

    @property
    def is_running(self) -> bool:
        return self.owner is not None and self.exit_status is None

    def start(self, order: Order, owner: Account, gpus: Sequence[str], nodes: list[str]) -> None:
        """Start the command, unless it ever was. Of the GPUs it may open only these `nodes`."""
        if self._was_started() or self._show()["LoadState"] == "loaded":
            return
        variables = {
            "CUDA_VISIBLE_DEVICES": ",".join(gpus),
            "BLAZARLITE_LEASE_ID": order.lease_id,
            "BLAZARLITE_LEASE_NAME": order.lease_name.replace("\0", ""),
        }
        request = {"command": order.command, "variables": variables}
        request_text = json.dumps(request | {"owner": owner.user_id, "boot": _boot()})
        system.write(_LAUNCHER, pkgutil.get_data("blazarlite.agent", "launcher.py") or b"")
        system.write(self._request, request_text, 0o600)
        self._boot = _boot()
        properties = [
            *("Type=exec", "RemainAfterExit=yes", "OOMPolicy=continue", "UMask=0022"),
            f"TimeoutStopSec={plan.GRACE_SECONDS}",
            f"StandardInput=file:{self._request}",
            f"StandardOutput=append:{self.output}",
            *_device_rules(nodes),
        ]
        try:
            system.run(
                *("systemd-run", "--quiet", f"--unit={self.unit}", f"--uid={owner.uid}"),
                f"--slice={slices.name(owner.uid)}",
                *(f"--property={setting}" for setting in properties),
                *(sys.executable, "-I", str(_LAUNCHER)),
            )
        except system.AgentError as error:
            if self._show()["LoadState"] != "loaded":
                self._end(126, f"The command could not be started. {error}")
        finally:
            self.owner = owner.user_id

    def allow(self, nodes: list[str]) -> None:
        """Change which GPUs the running command may open."""
        slices.hold(self.unit, _device_rules(nodes))

    def watch(self) -> None:
        """Notice that the command has ended. While it runs, this costs one read of /proc."""
        if not self.is_running or (
            self._main and processes.started(self._main[0]) == self._main[1]
        ):
            return
        unit = self._show()
        if unit["LoadState"] != "loaded" and not self._was_started():
            self.owner = None
        elif unit["LoadState"] != "loaded":
            self._end(_KILLED, "The command was cut short, as by a reboot, and is not run again.")
        elif code := int(unit["ExecMainCode"]):
            self._end(int(unit["ExecMainStatus"]) + (0 if code == os.CLD_EXITED else 128))
        elif unit["ActiveState"] == "failed":
            self._end(126, "systemd could not start the command.")
        elif began := processes.started(pid := int(unit["MainPID"])):
            self._main = pid, began

    def trim(self) -> None:
        """Free the disk under output that the server would not keep. Offsets stay the same."""
        with suppress(FileNotFoundError):
            status = self.output.stat()
            if status.st_blocks * 512 > 4 * KEPT_BYTES:
                with self.output.open("r+b") as file:
                    old = status.st_size - 2 * KEPT_BYTES
                    _fallocate(file.fileno(), _PUNCH_HOLE_AND_KEEP_SIZE, 0, old)

    def forget(self) -> None:
        """Remove all but the note that it has run, once its lease has left the machine."""
        if self.owner is None:
            return
        if self.exit_status is None:
            self._end(_KILLED)
        system.run("systemctl", "stop", "--no-block", self.unit, check=False)
        system.run("systemctl", "reset-failed", self.unit, check=False)
        self.output.unlink(missing_ok=True)
        self._request.unlink(missing_ok=True)
        for note in _FOLDER.glob("*.exit"):
            if note.stat().st_mtime < time.time() - _REMEMBERED_SECONDS:
                note.unlink()

    def _was_started(self) -> bool:
        # systemd makes the output file just before it runs the command; a power cut may lose it.
        is_of_old_boot = self._boot not in (None, _boot())
        return self.exit_status is not None or self.output.exists() or is_of_old_boot

    def _end(self, status: int, cause: str | None = None) -> None:
        if cause:
            with self.output.open("a") as output:
                output.write(f"blazarlite: {cause}\n")
        system.write(self._ending, str(status), 0o600)
        self.exit_status = status

    def _show(self) -> dict[str, str]:
        wanted = "-pLoadState,ActiveState,MainPID,ExecMainCode,ExecMainStatus"
        lines = system.run("systemctl", "show", wanted, self.unit).splitlines()
        return dict(line.split("=", 1) for line in lines)


class Jobs:
    """The commands of all leases on the machine, by the names that their orders give them."""

    def __init__(self, steps: Steps) -> None:
        self._steps = steps
        self._jobs: dict[str, Job] = {}

    def get(self, name: str) -> Job | None:
        return self._jobs.get(name)

    def tend(self, grants: Grants, ready: Collection[str], nodes: Mapping[str, str]) -> None:
        """Start the commands of the grants that are `ready`, watch all, and clear old ones away."""
        names = {grant.order.job for grant in grants}
        for name in self._jobs.keys() - names:
            self._steps.repeat(("forget", name), self._jobs.pop(name).forget)
        self._jobs |= {name: Job(name) for name in names - self._jobs.keys()}
        for grant in grants:
            if grant.order.command and grant.order.id in ready and grant.is_listed:
                self._run(grant, grants, nodes)
        for name in self._jobs:
            self.watch(name)

    def watch(self, name: str) -> None:
        if (job := self._jobs[name]).is_running:
            self._steps.repeat(("watch", name), job.watch)
            self._steps.repeat(("trim", name), job.trim)

    def disowned(self, grants: Grants) -> list[str]:
        """List the commands whose lease goes on without the user that they run as."""
        return [
            name
            for name, job in self._jobs.items()
            if job.is_running and plan.goes_on_without(job.owner, name, grants)
        ]

    def _run(self, grant: Grant, grants: Grants, nodes: Mapping[str, str]) -> None:
        """Start a command, and have it follow its lease's GPUs."""
        order, job = grant.order, self._jobs[grant.order.job]
        of_lease = [other for other in grants if other.order.job == order.job]
        gpus = [gpu for other in of_lease for gpu in other.open_gpus if gpu in nodes]
        paths = [nodes[gpu] for gpu in gpus]
        for owner in grant.holders:
            if owner.user_id == order.owner:
                start = partial(job.start, order, owner, gpus, paths)
                self._steps.ensure(("start", order.job), None, start)
        if job.is_running:
            self._steps.ensure(("devices", order.job), paths, partial(job.allow, paths))


def unsent(output: Path, offset: int, limit: int) -> tuple[int, bytes]:
    """Read output from an offset on, or from the oldest that is worth sending."""
    try:
        with output.open("rb") as file:
            offset = file.seek(max(offset, os.fstat(file.fileno()).st_size - KEPT_BYTES))
            return offset, file.read(limit)
    except FileNotFoundError:
        return offset, b""


def _device_rules(nodes: list[str]) -> list[str]:
    return slices.device_rules([*nodes, *slices.other_devices()])


def _boot() -> str:
    return system.read("/proc/sys/kernel/random/boot_id")
