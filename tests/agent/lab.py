"""A lab of one machine: a real server, its tenants, and ways to see what they can do there."""

import base64
import shlex
import subprocess
from dataclasses import astuple, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from tests.agent.machine import PATIENCE_SECONDS, Refused, eventually
from tests.faults.harness import expect
from tests.servers import PROGRAM, clean_environment

SERVICE = "blazarlite-agent"
_OPENABLE = "for minor in 0 1 2 3; do true 2>&- <>/dev/nvidia$minor && echo $minor; done; true"
_STATE = r"""
find / /run -xdev \( -path /usr/share -o -path /usr/lib/modules -o -path /var/log -o -path /home \
    -o -path /etc -o -path /run/user -o -path /run/utmp -o -path /run/sshd.pid \
    -o -path '/run/motd.*' \
    -o -path '/run/systemd/*' ! -path '/run/systemd/system.control*' \
    -o -name 'systemd-private-*' -o -name __pycache__ \) -prune \
    -o -type f -printf '%p %M %U %G %s %T@\n' -o -printf '%p %M %U %G %l\n'
find /etc ! -name gpus -printf '%p %M %U %G %l\n'
find /etc ! -name gpus -type f -exec md5sum {} + |
    while read -r sum path; do echo "$path $sum"; done
for node in /dev/nvidia*; do echo "$node" $(getfacl --absolute-names "$node"); done
systemctl list-units --plain --no-legend --type=service --state=active,failed |
    while read -r unit rest; do case $unit in user*@*) ;; *) echo "$unit" ;; esac; done
"""


@dataclass(frozen=True)
class Gpu:
    """A line of the file that the stand-in for NVML reads."""

    uuid: str
    minor: int
    percent_busy: int = 0
    mb_used: int = 0
    memory_errors: int = 0
    is_lost: int = 0


def date(moment):
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%S}"


def new_key(path):
    """Makes a key pair, and returns the public key."""
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return Path(f"{path}.pub").read_text().strip()


class Person:
    """A member of a project, with a token and an SSH key."""

    def __init__(self, lab, name, project, unix_name=None):
        self._lab, self.name = lab, name
        self.account = unix_name or f"bl-{name}"
        self.key = lab.folder / f"{name}-key"
        self.public_key = new_key(self.key)
        self.token = lab.server.create_token("member", project, name)
        profile = {"ssh_keys": [self.public_key], "unix_name": unix_name}
        expect(200, lab.server.request("PUT", f"/v1/users/{name}", profile))

    def request(self, method, path, body=None):
        return self._lab.server.request(method, path, body, token=self.token)

    def ask(self, gpus=1, size=(), **fields):
        """Asks for a lease that no test outlasts, and returns the status and the reply."""
        reservation = {"resource_type": "virtual:instance", "resources": {"gpu": gpus}}
        lease = {"name": "train", "start_date": "now", "duration_seconds": 7200}
        body = {**lease, "reservations": [reservation | dict(size)], **fields}
        return self.request("POST", "/v1/leases", body)

    def book(self, *args, **fields):
        return expect(201, self.ask(*args, **fields))["lease"]

    def start(self, *args, **fields):
        """Books, and returns the lease once it is active."""
        return self._lab.reach("ACTIVE", self.book(*args, **fields))

    def login(self, key=None):
        return self._lab.machine.login(self.account, key or self.key)

    def can_log_in(self, key=None):
        try:
            session = self.login(key)
        except Refused as refusal:
            # Anything else, such as sshd being down, would prove nothing.
            assert "Permission denied" in str(refusal), refusal
            return False
        try:
            return session.attempt("true").returncode == 0
        finally:
            session.close()

    def output_of(self, lease):
        """What the lease's command has printed so far."""
        output = expect(200, self.request("GET", f"/v1/leases/{lease['id']}/output"))["output"]
        return base64.b64decode(output["data"]).decode()

    def command(self, *words):
        """Starts `blazarlite` as this person."""
        return self._lab.command(*words, token=self.token)


class Lab:
    def __init__(self, machine, server, folder):
        self.machine, self.server, self.folder = machine, server, folder
        self.mode = None
        """The options that the agent was installed with, or None while there is no agent."""
        lines = map(str.split, self.root("cat /etc/gpus").splitlines())
        self.gpus = [Gpu(uuid, *map(int, numbers)) for uuid, *numbers in lines]
        machine.connect(server.port)
        # The commands find this before the real one, and so reach nothing but the machine.
        ssh = folder / "bin/ssh"
        ssh.parent.mkdir()
        config = shlex.quote(str(machine.ssh_config))
        ssh.write_text(f'#!/bin/sh\nexec /usr/bin/ssh -F {config} "$@"\n')
        ssh.chmod(0o755)

    # The server

    def get(self, path):
        return expect(200, self.server.request("GET", path))

    def command(self, *words, token=None):
        environment = clean_environment(self.server.home) | {
            "PATH": f"{self.folder / 'bin'}:{self.server.environment['PATH']}",
            "BLAZARLITE_URL": self.server.url,
            "BLAZARLITE_TOKEN": token or self.server.token,
            "BLAZARLITE_FINGERPRINT": self.server.fingerprint,
        }
        return subprocess.Popen(
            [PROGRAM, *map(str, words)],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    @property
    def host(self):
        (host,) = self.get("/v1/os-hosts")["hosts"]
        return host

    @property
    def devices(self):
        return self.host["blazarlite"]["devices"]["gpu"]

    @property
    def failed_gpus(self):
        return {gpu["uuid"]: gpu["failed_reason"] for gpu in self.devices if gpu["failed"]}

    @property
    def problems(self):
        return "\n".join(self.host["blazarlite"]["agent"]["problems"])

    def show(self, lease):
        return self.get(f"/v1/leases/{lease['id']}")["lease"]

    def update(self, lease, **fields):
        expect(200, self.server.request("PUT", f"/v1/leases/{lease['id']}", fields))

    def resize(self, lease, **fields):
        reservation = {"id": lease["reservations"][0]["id"], **fields}
        self.update(lease, reservations=[reservation])

    def number_of(self, uuid):
        return next(gpu["number"] for gpu in self.devices if gpu["uuid"] == uuid)

    def reach(self, status, lease):
        eventually(lambda: self.show(lease)["status"] in (status, "ERROR"))
        shown = self.show(lease)
        assert shown["status"] == status, shown
        return shown

    def end(self, lease):
        self.update(lease, end_date="now")
        self.reach("TERMINATED", lease)

    def gpus_of(self, lease):
        """The UUIDs of the GPUs that the server says it has."""
        hosts = self.show(lease)["reservations"][0]["hosts"]
        numbers = [number for host in hosts for number in host.get("devices", {}).get("gpu", ())]
        return {gpu["uuid"] for gpu in self.devices if gpu["number"] in numbers}

    # The machine

    def root(self, command, stdin=""):
        return self.machine.root.run(command, stdin)

    def install(self, *options):
        """Runs the command that `host enroll` prints, as root on the machine."""
        code, printed, said = finish(self.command("host", "enroll"))
        assert code == 0, said
        self.root(" ".join([printed.strip(), *options]))
        self.mode = options
        eventually(lambda: self.host["blazarlite"]["agent"] and self.host["reservable"])

    def uninstall(self):
        self.root("blazarlite agent uninstall")
        self.mode = None

    def state(self):
        """Lines that describe the machine's files, devices and services, each by name first."""
        return set(self.root("sh -e", _STATE).splitlines())

    def set_gpus(self, gpus, at_reboot=False):
        lines = "".join(" ".join(map(str, astuple(gpu))) + "\n" for gpu in gpus)
        self.root(
            "cat >/etc/gpus.next" + " && mv /etc/gpus.next /etc/gpus" * (not at_reboot), lines
        )
        self.gpus = list(gpus)

    def node_of(self, uuid):
        return next(f"/dev/nvidia{gpu.minor}" for gpu in self.gpus if gpu.uuid == uuid)

    def change_gpu(self, uuid, **changes):
        self.set_gpus([replace(gpu, **changes) if gpu.uuid == uuid else gpu for gpu in self.gpus])

    def open_to(self, session):
        """The UUIDs of the GPUs that a login can open."""
        return self._uuids(session.run(_OPENABLE))

    def open_outside_logins(self, account):
        """The same for a process of that account that has no login, as a service's would be."""
        return self._uuids(self.root(f"{_become(account)} sh -c {shlex.quote(_OPENABLE)}"))

    def detach(self, session, holding=None, account=None, is_stubborn=False):
        """Starts a process that outlives its login, and returns its id.

        It keeps the GPU `holding` open. Root can start it for another `account`.
        """
        steps = [f"exec 3<>{self.node_of(holding)}"] if holding else []
        steps += ["trap '' TERM"] * is_stubborn
        program = f"{_become(account) if account else ''} setsid nohup sleep infinity"
        pid = session.run(" && ".join([*steps, f"{{ {program} <&- &>/dev/null & echo $!; }}"]))
        eventually(lambda: self.root(f"cat /proc/{pid}/comm") == "sleep")
        return int(pid)

    def start_user_manager(self, person):
        """Starts the systemd of an account, as a login elsewhere would, and returns its id."""
        unit = f"user@$(id -u {person.account})"
        self.root(f": >/run/user-managers && systemctl start {unit} && rm /run/user-managers")
        return int(self.root(f"systemctl show --value --property MainPID {unit}"))

    def memory_limit(self, person):
        """In MB."""
        group = f"/sys/fs/cgroup/user.slice/user-$(id -u {person.account}).slice"
        limit = self.root(f"cat {group}/memory.max")
        return None if limit == "max" else int(limit) // 2**20

    def restart_agent(self):
        self.root(f"systemctl restart {SERVICE}")

    def is_running(self, pid):
        # A process that has ended has no program, even before it is reaped.
        return self.root(f"[ -e /proc/{pid}/exe ] && echo yes || echo no") == "yes"

    @property
    def agent_pid(self):
        return int(self.root(f"systemctl show --value --property MainPID {SERVICE}"))

    def clear(self):
        """Undoes what a test may have left: an outage, faults, processes, leases and logins."""
        if self.server.process.poll() is not None:
            self.server.start()
        if self.gpus != (sound := [Gpu(gpu.uuid, gpu.minor) for gpu in self.gpus]):
            self.set_gpus(sound)
        self.root("pkill --signal KILL --exact sleep; true")
        for lease in self.get("/v1/leases")["leases"]:
            self.server.request("DELETE", f"/v1/leases/{lease['id']}")
        eventually(lambda: not self.get("/v1/aggregates")["aggregates"])
        self.machine.log_out()
        if self.mode is not None:
            eventually(lambda: self.host["reservable"] and not self.failed_gpus)

    def _uuids(self, minors):
        return {gpu.uuid for gpu in self.gpus if str(gpu.minor) in minors.split()}


def finish(process, stdin=""):
    """Waits for a command, and returns its exit code, output and errors."""
    try:
        printed, said = process.communicate(stdin, PATIENCE_SECONDS)
    finally:
        process.kill()
    return process.returncode, printed, said


def _become(account):
    return f"setpriv --reuid {account} --regid $(id -g {account}) --init-groups"
