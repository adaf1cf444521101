"""Putting the agent on a machine, and taking it off again."""

import io
import marshal
import os
import secrets
import shutil
import socket
import sys
import time
import zipfile
from contextlib import suppress
from dataclasses import replace
from importlib.util import MAGIC_NUMBER, source_hash
from pathlib import Path

from blazarlite.agent import (
    accounts,
    devices,
    hardware,
    nvml,
    plan,
    processes,
    slices,
    sshd,
    state,
    survey,
    system,
)
from blazarlite.agent.orders import Order, read_order
from blazarlite.agent.polling import STATUS_FILE
from blazarlite.agent.state import Account, Grant, Settings, State
from blazarlite.agent.system import AgentError
from blazarlite.client import ClientError, Json, Unauthorized
from blazarlite.client.joining import JoinToken
from blazarlite.client.trust import is_loopback

UNIT = "blazarlite-agent.service"
_UNIT_FILE = Path("/etc/systemd/system") / UNIT
_PROGRAM = Path("/usr/local/lib/blazarlite/agent.pyz")
_OFFERED = system.STATE_DIR / "offered"
# A tenant's `blazarlite run` must not be taken for the agent's own `run`.
_ONLY_AGENT = """\
[ "${1-}" = agent ] || {
    echo 'This machine has only "blazarlite agent". Run other commands where you booked.' >&2
    exit 2
}
"""
_WRAPPERS = {
    Path("/usr/local/sbin/blazarlite-agent"): "",
    Path("/usr/local/bin/blazarlite"): _ONLY_AGENT,
}
_WRAPPER_HEAD = "#!/bin/sh\n# From the blazarlite agent.\n"
_UNIT_TEXT = """\
[Unit]
Description=blazarlite agent
After=systemd-modules-load.service
Before=ssh.service sshd.service nvidia-persistenced.service display-manager.service
Before=systemd-user-sessions.service cron.service crond.service atd.service
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart={python} -I {program} run
Environment=MALLOC_ARENA_MAX=1
Restart=always
RestartSec=1
TimeoutStartSec=120
TimeoutStopSec=10
OOMScoreAdjust=-900

[Install]
WantedBy=multi-user.target
"""
_FIRST_SYNC_SECONDS = 30
_UNCHECKED_HASH = b"\1\0\0\0"
"""The flags of a .pyc file that is not compared with its source (PEP 552)."""


def install(word: str, observes: bool) -> None:
    """Join a server and start the agent. On a machine that has one, this upgrades it."""
    token = JoinToken.decode(word)
    check_address(token.url)
    require_root()
    if not Path("/run/systemd/system").is_dir():
        raise AgentError("The agent needs a machine that runs systemd.")
    python, program = _system_python(), _own_program()
    os.umask(0o022)
    before = state.load_settings()
    settings = _join(token, observes, before)
    if observes and before and not before.observes:
        system.run("systemctl", "stop", UNIT, check=False)
        _restore()
    state.save_settings(settings)
    _OFFERED.unlink(missing_ok=True)
    system.write(_PROGRAM, with_bytecode(program))
    for path, check in _WRAPPERS.items():
        wrapper = f'{_WRAPPER_HEAD}{check}exec {python} -I {_PROGRAM} "$@"\n'
        if not os.path.lexists(path) or _is_wrapper(path):
            system.write(path, wrapper, 0o755)
    system.write(_UNIT_FILE, _UNIT_TEXT.format(python=python, program=_PROGRAM))
    system.run("systemctl", "enable", UNIT)
    system.run("systemctl", "restart", UNIT)
    deadline = time.monotonic() + _FIRST_SYNC_SECONDS
    pid = running_pid()
    while time.monotonic() < deadline and (system.read_json(STATUS_FILE) or {}).get("pid") != pid:
        time.sleep(0.1)


def uninstall() -> str | None:
    """Put back what the agent has changed, and stop no work. Return why the server was not told."""
    require_root()
    settings = state.load_settings()
    if not (settings or _UNIT_FILE.exists() or system.STATE_DIR.exists()):
        raise AgentError("The agent is not installed on this machine.")
    if _UNIT_FILE.exists():
        system.run("systemctl", "disable", "--now", "--no-reload", UNIT)
    _restore()
    untold = _leave(settings) if settings else "The agent has no credential."
    for path in (_UNIT_FILE, *filter(_is_wrapper, _WRAPPERS)):
        path.unlink(missing_ok=True)
    for folder in (system.STATE_DIR, system.RUN_DIR, _PROGRAM.parent):
        with suppress(FileNotFoundError):
            shutil.rmtree(folder)
    system.run("systemctl", "daemon-reload")
    return untold


def running_pid() -> int:
    return int(system.run("systemctl", "show", "-pMainPID", "--value", UNIT))


def require_root() -> None:
    if sys.platform != "linux" or os.geteuid() != 0:
        raise AgentError("Run this as root, on the Linux machine that is to be booked.")


def check_address(url: str) -> None:
    """Refuse plain HTTP to another machine: whoever could answer there would choose root's acts."""
    if not url.startswith("https://") and not is_loopback(url):
        raise AgentError(
            f"The agent talks plain HTTP to loopback only, and not to {url}."
            " Serve with --tls-self-signed or --tls-cert, and enroll again."
        )


def _join(token: JoinToken, observes: bool, before: Settings | None) -> Settings:
    status = system.read_json(STATUS_FILE) or {}
    is_copied = before and before.is_copied
    if is_copied:
        before = None
    member = None if status.get("is_revoked") else before
    system.STATE_DIR.mkdir(0o700, exist_ok=True)
    credential = member.credential if member else _new_credential()
    name = before.name if before else socket.gethostname().partition(".")[0]
    settings = Settings(token.url, token.pin, credential, observes, name, hardware.marks())
    report = status.get("report") or _first_report(observes)
    body = {"name": name, "credential": credential, "report": report}
    try:
        joined = replace(settings.client(), token=token.secret).send("POST", "/agent/join", body)
    except Unauthorized:
        # A member needs no enrollment to be upgraded.
        if member and member.url == token.url:
            return settings
        raise
    if is_copied or not (sshd.is_configured() or (state.load_state() or State()).grants):
        first = State() if observes else _inherited(joined)
        if is_copied:
            # It would write the other machine's grants back.
            system.run("systemctl", "stop", UNIT, check=False)
        state.save_state(first)
    return replace(settings, name=joined["host"]["name"])


def _inherited(joined: Json) -> State:
    """Take over an earlier agent's grants, or their work would be a stranger's.

    Their idle GPUs, and those that others hold, are opened as usual once they are free.
    """
    offset = plan.clock_offset(0, joined["now"], time.time())
    # The server's time is cut to whole seconds.
    booted_at = joined["now"] + 1 - time.clock_gettime(time.CLOCK_BOOTTIME)
    holders = _gpu_holders() if joined["open"] else []
    grants = []
    for fields in joined["open"]:
        order, began = read_order(fields), fields["starts_at"] - booted_at
        opened = plan.inherited_gpus(order, _accounts_of(order), holders, began)
        grants.append(Grant(order, opened=opened))
    return State(tuple(grants), offset)


def _gpu_holders() -> list[plan.Process]:
    gpus = nvml.Watcher().read_once().gpus or ()
    return processes.scan({gpu.uuid: devices.node(gpu.minor) for gpu in gpus})


def _accounts_of(order: Order) -> list[Account]:
    found = []
    for user in order.users:
        # The running agent reports an account that cannot be used.
        with suppress(AgentError):
            found.append(accounts.find(user))
    return list(filter(None, found))


def _new_credential() -> str:
    """Make a credential. It is saved first, so that a join whose answer is lost can be repeated."""
    if not _OFFERED.exists():
        system.write(_OFFERED, f"blza_{secrets.token_urlsafe(32)}", 0o600)
    return system.read(_OFFERED)


def _first_report(observes: bool) -> Json:
    return survey.report(survey.Surveyor(observes).take(), nvml.Watcher().read_once(), observes)


def _leave(settings: Settings) -> str | None:
    """Give up the credential, unless it is another machine's. Return why it was not given up."""
    if settings.is_copied:
        return f"This disk was copied from {settings.name} or moved to other hardware."
    try:
        with suppress(Unauthorized):
            settings.client().send("DELETE", "/agent")
    except ClientError as error:
        return str(error)
    return None


def _restore() -> None:
    accounts.restore()
    sshd.restore()
    slices.restore(accounts.made().values())
    devices.restore()
    state.save_state(State())


def _system_python() -> str:
    """Find the machine's own Python, since root must run nothing that a user can edit."""
    python = shutil.which("python3", path=system.SEARCH_PATH)
    if python and Path(python).samefile(sys.executable):
        return python
    check = "import sys; print(sys.version_info >= (3, 10))"
    if not python or system.run(python, "-I", "-c", check).strip() != "True":
        raise AgentError("The agent needs the system's python3, of version 3.10 or later.")
    return python


def _own_program() -> bytes:
    """Return the zipapp that is running, or else make one from the package."""
    archive = Path(__file__).parents[2]
    if zipfile.is_zipfile(archive):
        return archive.read_bytes()
    from blazarlite.bundle import build

    return build()


def with_bytecode(program: bytes) -> bytes:
    """Add its compiled modules to a zipapp, which is else compiled anew at every start.

    Another version of Python ignores them, and reads the sources.
    """
    content = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(program)) as old, zipfile.ZipFile(content, "w") as new:
        for name in (name for name in old.namelist() if name.endswith(".py")):
            source = old.read(name)
            code = compile(source, f"{_PROGRAM}/{name}", "exec", dont_inherit=True)
            head = MAGIC_NUMBER + _UNCHECKED_HASH + source_hash(source)
            new.writestr(zipfile.ZipInfo(name), source)
            new.writestr(zipfile.ZipInfo(f"{name}c"), head + marshal.dumps(code))
    return content.getvalue()


def _is_wrapper(path: Path) -> bool:
    return system.read(path).startswith(_WRAPPER_HEAD)
