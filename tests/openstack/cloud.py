"""Runs a real OpenStack cloud, with fake computes, in a network that has only loopback.

With a command, the cloud lasts as long as that does. Without, it lasts until Ctrl-C or SIGTERM,
and `FOLDER/enter COMMAND` runs a command in it.
"""

import argparse
import fcntl
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.openstack.cloud_layout import FOLDER_VARIABLE
from tests.openstack.cloud_processes import RABBITMQ

PACKAGES = {
    "mariadbd": "mariadb-server",
    RABBITMQ: "rabbitmq-server",
    "ip": "iproute2",
    "unshare": "util-linux",
}
# When the first process of a PID namespace ends, the kernel kills the rest, daemons too.
UNSHARE = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child"]
MARK = ".test-cloud"


def check_machine(venv):
    if sys.platform != "linux" or os.geteuid() != 0:
        sys.exit("The test cloud needs Linux and root, to make namespaces of its own.")
    if missing := [package for program, package in PACKAGES.items() if not shutil.which(program)]:
        sys.exit(f"The test cloud needs: apt-get install {' '.join(missing)}")
    if subprocess.run([*UNSHARE, "true"]).returncode:
        sys.exit("The test cloud needs to make namespaces: give a container CAP_SYS_ADMIN.")
    if not (venv / "bin/nova-manage").exists():
        sys.exit(f"OpenStack is not installed in {venv}: make install-openstack")


def clear(folder):
    """Of an earlier cloud's files, which stay so that its logs can be read."""
    if (folder / MARK).exists():
        shutil.rmtree(folder)
    elif folder.exists() and any(folder.iterdir()):
        sys.exit(f"{folder} is not empty, and is not a test cloud's folder.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARK).touch()


def variables(folder):
    return {FOLDER_VARIABLE: str(folder), "OS_CLIENT_CONFIG_FILE": str(folder / "clouds.yaml")}


def outside(options):
    check_machine(options.venv)
    options.folder.parent.mkdir(parents=True, exist_ok=True)
    lock = os.open(f"{options.folder}.lock", os.O_CREAT)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        sys.exit(f"A test cloud is already running in {options.folder}.")
    clear(options.folder)
    ends_with_us = ["setpriv", "--pdeathsig=KILL"]
    reaps_orphans = ["sh", "-c", '"$@"; exit', "init"]
    again = [sys.executable, "-m", __spec__.name, "--inside", *sys.argv[1:]]
    namespace = subprocess.Popen([*ends_with_us, *UNSHARE, *reaps_orphans, *again])

    settings = [f"{name}={value}" for name, value in variables(options.folder).items()]
    enter = ["nsenter", f"--net=/proc/{namespace.pid}/ns/net", "env", *settings]
    script = options.folder / "enter"
    script.write_text(f'#!/bin/sh\nexec {shlex.join(enter)} "$@"\n')
    script.chmod(0o755)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    try:
        return namespace.wait()
    except KeyboardInterrupt:
        with suppress(subprocess.TimeoutExpired):
            namespace.wait(10)  # For pytest to print what it has.
        return 128 + signal.SIGINT
    finally:
        script.unlink()
        namespace.kill()
        namespace.wait()


def inside(options):
    from tests.openstack.cloud_start import start_cloud

    assert os.getpid() == 2, "--inside is only for the child of a new namespace's first process"
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    socket.sethostname("localhost")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    start_cloud(options.folder, options.venv)
    if not options.command:
        print(f"The cloud is up: {options.folder}/enter COMMAND", file=sys.stderr)
        signal.pause()
    command = subprocess.Popen(options.command, env=os.environ | variables(options.folder))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the command to answer.
    return command.wait()


def main():
    def absolute(text):
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--venv", type=absolute, default=".openstack/venv", help="has OpenStack")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("folder", type=absolute, help="for settings and logs")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    return inside(options) if options.inside else outside(options)


if __name__ == "__main__":
    sys.exit(main())
