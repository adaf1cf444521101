"""Installs the wheel, and the last commit, as a user would, and runs each outside the checkout."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
DEMO_SECONDS = 30
START_SECONDS = 30


def build_wheel(folder):
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "-d", folder]
    subprocess.run(command, cwd=CHECKOUT, check=True)
    (wheel,) = folder.glob("*.whl")
    return wheel


def install(source, folder):
    venv.create(folder, with_pip=True)
    pins = CHECKOUT / "requirements" / "run.txt"
    options = ["--quiet", "--disable-pip-version-check", "--constraint", pins]
    subprocess.run([folder / "bin" / "pip", "install", *options, source], cwd=folder, check=True)
    return folder / "bin" / "blazarlite"


def as_a_new_user(home):
    """Arguments for a process that finds no settings, token or source of ours."""
    home.mkdir()
    return {"cwd": home, "env": {"PATH": os.environ["PATH"], "HOME": str(home)}}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until_serving(server, opener, url):
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            with opener.open(f"{url}/openapi.json", timeout=START_SECONDS) as reply:
                return json.load(reply)
        except OSError:
            time.sleep(0.2)
    sys.exit("blazarlite serve did not come up")


def try_serving(program, user):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen([program, "serve", "--port", str(port)], **user) as server:
        try:
            assert "/v1/leases" in wait_until_serving(server, opener, url)["paths"]
            for path in ("/docs", "/ui/", "/ui/static/calendar.js"):
                opener.open(url + path, timeout=START_SECONDS).close()
            user["env"]["BLAZARLITE_URL"] = url
            for command in (
                "host add n1 --vcpus 8 --memory 32G",
                "lease create trial --for 1h --vcpus 2",
                "lease wait trial --status ACTIVE --timeout 30",
                "check",
            ):
                subprocess.run([program, *command.split()], check=True, timeout=60, **user)
        finally:
            server.terminate()


def main():
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        sources = {"wheel": build_wheel(scratch / "dist"), "git": f"git+{CHECKOUT.as_uri()}"}
        for name, source in sources.items():
            print(f"== installed from {name}", flush=True)
            program = install(source, scratch / f"{name}-venv")
            user = as_a_new_user(scratch / f"{name}-home")
            subprocess.run([program, "demo"], check=True, timeout=DEMO_SECONDS, **user)
            manifests = [program, "kubernetes", "manifests"]
            subprocess.run(manifests, check=True, stdout=subprocess.DEVNULL, **user)
            try_serving(program, user)
    print("Both installs ran the demo and served a booking.")


if __name__ == "__main__":
    main()
