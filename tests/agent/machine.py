"""A Debian machine under QEMU, with systemd and sshd. It forgets everything when it stops.

To keep one running until Ctrl-C: python -m tests.agent.machine IMAGE FOLDER
"""

import re
import shlex
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.servers import free_port

PATIENCE_SECONDS = 240
CLOCK_AHEAD = timedelta(hours=3)
"""The machine's clock is wrong, as the agent must go by the server's."""

# Any address but "machine" is reached from inside it, so no login can leave for another host.
SSH_CONFIG = """\
Host machine
    HostName 127.0.0.1
    Port {port}
    UserKnownHostsFile {folder}/known_hosts
Host * !machine
    ProxyCommand {jump} -W %h:%p
Host *
    BatchMode yes
    IdentitiesOnly yes
    IdentityAgent none
    KexAlgorithms curve25519-sha256
    ConnectTimeout {patience}
    LogLevel ERROR
"""


def eventually(condition, every=0.3):
    """Waits for a true value, and returns it."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"not so after {PATIENCE_SECONDS} s"
        time.sleep(every)
    return value


class Refused(Exception):
    """A login did not succeed."""


class Session:
    """One SSH login, whose connection carries any number of commands."""

    def __init__(self, config, account, key, socket):
        self._socket = socket
        self.ssh = ["/usr/bin/ssh", "-F", str(config), "-S", str(socket), f"{account}@machine"]
        self._master = subprocess.Popen(
            [*self.ssh, "-M", "-N", "-i", str(key)],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        eventually(lambda: socket.exists() or not self.is_open, every=0.05)
        if not self.is_open:
            raise Refused(self._master.communicate()[1])

    @property
    def is_open(self):
        return self._master.poll() is None

    def attempt(self, command, stdin=""):
        return subprocess.run(
            [*self.ssh, command],
            input=stdin,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )

    def run(self, command, stdin=""):
        """Returns the output of a command that must succeed."""
        done = self.attempt(command, stdin)
        assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
        return done.stdout.strip()

    @contextmanager
    def terminal(self):
        """Opens a terminal, and gives a function that returns all that it has shown."""
        screen = self._socket.with_suffix(".screen")
        with screen.open("wb") as file:
            shell = subprocess.Popen(
                [*self.ssh, "-tt", "echo ready; cat"], stdin=subprocess.PIPE, stdout=file
            )
        with shell:
            try:
                eventually(lambda: "ready" in screen.read_text())
                yield screen.read_text
            finally:
                shell.kill()

    def close(self):
        # An ssh that is about to wait for its connection can miss SIGTERM for minutes.
        if self.is_open:
            self._master.kill()
            self._socket.unlink(missing_ok=True)
        self._master.wait()
        self._master.stderr.close()


class Machine:
    """Boots what `image/build` left in `image`. It has no network but the tests' SSH logins."""

    def __init__(self, image, folder):
        self.image, self.folder = Path(image).resolve(), Path(folder).resolve()
        self.ssh_config = self.folder / "ssh_config"
        self.host_key = " ".join((self.image / "host-key.pub").read_text().split()[:2])
        self.root = None
        self._disk, self._console = self.folder / "disk.qcow2", self.folder / "console.log"
        self._port = free_port()
        self._sessions = []

    def __enter__(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        jump = ["/usr/bin/ssh", "-F", self.ssh_config, "-S", self.folder / "root", "root@machine"]
        self.ssh_config.write_text(
            SSH_CONFIG.format(
                port=self._port,
                folder=self.folder,
                jump=shlex.join(map(str, jump)),
                patience=PATIENCE_SECONDS,
            )
        )
        (self.folder / "known_hosts").write_text(f"[127.0.0.1]:{self._port} {self.host_key}\n")
        overlay = ["-f", "qcow2", "-F", "raw", "-b", self.image / "disk", self._disk]
        subprocess.run(["qemu-img", "create", "-q", *overlay], check=True)
        self._power_on()
        return self

    def __exit__(self, *_):
        self.log_out(root_too=True)
        self._qemu.kill()
        self._qemu.wait()
        self._disk.unlink()

    def _power_on(self):
        self._console.write_text("")
        kernel_options = (
            "root=/dev/nvme0n1 rw rootwait console=ttyS0 loglevel=4 systemd.show_status=1 "
            "systemd.default_timeout_start_sec=600 mitigations=off nokaslr no_timer_check "
            "cryptomgr.notests init_on_alloc=0 audit=0 apparmor=0 tsc=reliable nosoftlockup "
            # At a new address QEMU would translate each library anew, for every process.
            "norandmaps"
        )
        options = {
            "-machine": "q35",
            # One thread for both processors needs no locks, and leaves the other suites a core.
            "-accel": "tcg,thread=single",
            "-uuid": "4c4c4544-0042-3510-8051-b4c04f564431",
            "-cpu": "qemu64,+rdrand",
            "-smp": "2",
            "-m": "1024",
            "-display": "none",
            # A new QEMU boots in a third of the time that a used one takes.
            "-action": "reboot=shutdown",
            "-serial": f"file:{self._console}",
            "-rtc": f"base={datetime.now(UTC) + CLOCK_AHEAD:%Y-%m-%dT%H:%M:%S}",
            "-kernel": str(self.image / "kernel"),
            "-append": kernel_options,
            "-drive": f"file={self._disk},format=qcow2,if=none,id=disk,cache=unsafe",
            # The kernel has this driver built in, and so needs no initrd.
            "-device": "nvme,drive=disk,serial=1",
            "-nic": "user,model=virtio-net-pci,restrict=on,ipv6=off,"
            f"hostfwd=tcp:127.0.0.1:{self._port}-10.0.2.15:22",
        }
        # It dies with this process, even if that is killed.
        program = ["setpriv", "--pdeathsig", "KILL", "qemu-system-x86_64", "-nodefaults"]
        self._qemu = subprocess.Popen(
            [*program, *(word for option in options.items() for word in option)],
            stdin=subprocess.DEVNULL,
        )

    def wait_for_boot(self):
        def is_up():
            console = self._console.read_text(errors="replace")
            assert self._qemu.poll() is None, f"QEMU has ended:\n{console}"
            return re.search(r"Reached target.*multi-user\.target", console)

        eventually(is_up)
        self.root = self.login("root", self.image / "root-key", socket="root")

    def reboot(self):
        self.root.attempt("systemctl reboot")
        self.log_out(root_too=True)
        self._qemu.wait(PATIENCE_SECONDS)
        self._power_on()
        self.wait_for_boot()

    def login(self, account, key, socket=None):
        socket = self.folder / (socket or f"ssh-{len(self._sessions)}")
        self._sessions.append(Session(self.ssh_config, account, key, socket))
        return self._sessions[-1]

    def connect(self, port):
        """Makes a port of our loopback appear on the machine's, until it reboots."""
        forward = f"127.0.0.1:{port}:127.0.0.1:{port}"
        subprocess.run([*self.root.ssh, "-O", "forward", "-R", forward], check=True)

    def log_out(self, root_too=False):
        for session in self._sessions:
            if root_too or session is not self.root:
                session.close()


if __name__ == "__main__":
    with Machine(*sys.argv[1:]) as machine:
        machine.wait_for_boot()
        print("Root's shell:", shlex.join(machine.root.ssh), flush=True)
        signal.pause()
