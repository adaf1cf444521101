"""Holding an account to its processors, memory and GPUs through its systemd slice."""

import os
import re
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from blazarlite.agent import devices, system

_CGROUPS = Path("/sys/fs/cgroup")
_DROP_INS = Path("/run/systemd/system.control")
_RECLAIMABLE = re.compile(r"^(?:active_file|inactive_file|slab_reclaimable) (\d+)$", re.M)
_LIFTED = (
    *("DevicePolicy=auto", "DeviceAllow=", "CPUQuota="),
    *("MemoryMax=infinity", "MemorySwapMax=infinity"),
)


def name(uid: int) -> str:
    return f"user-{uid}.slice"


def cgroup(uid: int) -> Path:
    return _CGROUPS / "user.slice" / name(uid)


def obstacles() -> list[str]:
    controllers = system.read(_CGROUPS / "cgroup.controllers").split()
    found = []
    if not {"cpu", "memory"} <= set(controllers):
        found.append("The machine does not use cgroup v2 with its cpu and memory controllers.")
    stacks = ("sshd", "common-session", "password-auth", "system-login")
    lines = (line for stack in stacks for line in system.read(f"/etc/pam.d/{stack}").splitlines())
    if not any("pam_systemd.so" in line.partition("#")[0] for line in lines):
        found.append("Logins do not go through pam_systemd; install libpam-systemd.")
    return found


def other_devices() -> list[str]:
    """List what stays allowed beside one's GPUs, since systemd has no list of what is denied."""
    nodes = [Path(path).stat() for path in devices.gpu_nodes()]
    of_gpus = {os.major(node.st_rdev) for node in nodes if stat.S_ISCHR(node.st_mode)}
    drivers = [
        f"char-{driver}"
        for driver, majors in devices.character_drivers().items()
        # A GPU's render node is another way to it.
        if majors.isdisjoint(of_gpus | {devices.NVIDIA_MAJOR}) and driver != "drm"
    ]
    shared = [devices.DEV / node for node in devices.SHARED]
    return [*drivers, *(str(path) for path in shared if path.exists())]


def device_rules(allowed: Iterable[str]) -> list[str]:
    """Allow these devices and no others. The empty rule drops those that were allowed before."""
    entries = (f"DeviceAllow={device} rwm" for device in allowed)
    return ["DevicePolicy=closed", "DeviceAllow=", *entries]


def rules(allowed: Iterable[str], vcpus: int | None, memory_mb: int | None) -> list[str]:
    return [
        *device_rules(allowed),
        f"CPUQuota={vcpus * 100}%" if vcpus else "CPUQuota=",
        f"MemoryMax={memory_mb}M" if memory_mb else "MemoryMax=infinity",
        "MemorySwapMax=0" if memory_mb else "MemorySwapMax=infinity",
    ]


def memory_limit(uid: int, wanted_mb: int | None) -> int | None:
    """Return the limit to set: the old one while the slice uses more than a lower one allows.

    The kernel would meet the lower one by killing, and might choose the work of a lease.
    """
    folder = cgroup(uid)
    limit = system.read(folder / "memory.max").strip()
    old_mb = int(limit) // 2**20 if limit.isdecimal() else None
    if wanted_mb is None or (old_mb is not None and old_mb <= wanted_mb):
        return wanted_mb
    caches = _RECLAIMABLE.findall(system.read(folder / "memory.stat"))
    used = int(system.read(folder / "memory.current") or 0) - sum(map(int, caches))
    return old_mb if used > wanted_mb * 2**20 else wanted_mb


def hold(unit: str, properties: Iterable[str]) -> None:
    system.run("systemctl", "set-property", "--runtime", unit, *properties)


def kill(uid: int) -> None:
    """Kill all that is in the slice at one stroke, which no chain of forks outruns."""
    with suppress(OSError), (cgroup(uid) / "cgroup.kill").open("wb", 0) as switch:
        switch.write(b"1")


def restore(uids: Iterable[int]) -> None:
    for uid in uids:
        folder = _DROP_INS / f"{name(uid)}.d"
        if not folder.exists():
            continue
        if cgroup(uid).exists():
            # systemd leaves a running slice its last filter when it is to have none.
            hold(name(uid), device_rules(["char-*", "block-*"]))
            hold(name(uid), _LIFTED)
        for lifted in _LIFTED:
            (folder / f"50-{lifted.partition('=')[0]}.conf").unlink(missing_ok=True)
        with suppress(OSError):
            folder.rmdir()
            _DROP_INS.rmdir()
