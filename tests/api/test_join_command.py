"""The command that an enrollment gives: its address, its pin, and the zipapp that it fetches."""

import hashlib
import io
import os
import shlex
import subprocess
import sys
import zipfile
from importlib.util import MAGIC_NUMBER

import pytest

from blazarlite import bundle
from blazarlite.agent import installing
from blazarlite.client.joining import JoinToken
from blazarlite.model.listener import Certificate, Listener
from blazarlite.services.agents import inviting, own_address
from blazarlite.testing import listening
from tests.agents import SimulatedAgent, enroll
from tests.receivers import self_signed
from tests.support import ok, refused

OWN, OTHER = "ab" * 32, "cd" * 32
SELF_SIGNED = Certificate(OWN, True, ("localhost",))
ISSUED = Certificate(OWN, False, ("lab.example.org",))


@pytest.fixture
def listen_as(box, monkeypatch):
    monkeypatch.setattr(inviting, "own_address", lambda is_ipv6: "192.0.2.1")
    return lambda address, certificate: box.app.extensions.update(
        listener=Listener(address, 1234, certificate)
    )


@pytest.mark.parametrize(
    ("address", "certificate", "wish", "url", "pin", "warning"),
    [
        ("0.0.0.0", SELF_SIGNED, {}, "https://192.0.2.1:1234", OWN, None),
        ("2001:db8::1", SELF_SIGNED, {}, "https://[2001:db8::1]:1234", OWN, None),
        ("0.0.0.0", ISSUED, {}, "https://lab.example.org:1234", f"{OWN}+ca", None),
        (
            "0.0.0.0",
            ISSUED,
            {"fingerprint": OWN},
            "https://lab.example.org:1234",
            f"{OWN}+ca",
            None,
        ),
        ("0.0.0.0", SELF_SIGNED, {"url": "https://a:1234/ui/"}, "https://a:1234", OWN, None),
        ("0.0.0.0", SELF_SIGNED, {"url": "https://a"}, "https://a", f"{OWN}+ca", None),
        ("127.0.0.1", None, {"url": "https://a/lab"}, "https://a/lab", None, None),
        ("127.0.0.1", None, {"url": "https://a", "fingerprint": OTHER}, "https://a", OTHER, None),
        ("127.0.0.1", SELF_SIGNED, {}, "https://127.0.0.1:1234", OWN, "loopback only, so only"),
        ("127.0.0.1", None, {}, "http://127.0.0.1:1234", None, "loopback only and has no TLS"),
        ("0.0.0.0", None, {}, "http://127.0.0.1:1234", None, "server has no TLS, so only its own"),
        ("::1", SELF_SIGNED, {"url": "https://a:1234"}, "https://a:1234", OWN, "or a tunnel"),
    ],
)
def test_the_address_and_the_pin_follow_from_how_the_server_listens(
    admin, listen_as, address, certificate, wish, url, pin, warning
):
    listen_as(address, certificate)
    made = enroll(admin, **wish)
    assert JoinToken.decode(made["join"]) == JoinToken(url, made["secret"], pin)
    assert warning in made["warning"] if warning else made["warning"] is None


def test_an_address_at_which_nobody_could_join_makes_no_enrollment(admin, listen_as):
    listen_as("192.0.2.1", None)
    for wish, words in [
        ({}, "http://192.0.2.1:1234 has no TLS"),
        ({"url": "a:1234"}, "url: must look like"),
        ({"url": "https://a:99999"}, "url: must look like"),
        ({"url": "https://a/';reboot;'"}, "plain path"),
        ({"url": 'https://a"'}, "plain name"),
        ({"url": "https://a", "fingerprint": "abc"}, "64 hex digits"),
        ({"url": "http://localhost", "fingerprint": OWN}, "plain HTTP"),
    ]:
        refused(admin.post("/v1/enrollments", json=wish), 400, words)
    assert ok(admin.get("/v1/enrollments"))["enrollments"] == []


def test_the_guess_is_the_address_of_the_default_route_or_else_the_name(tmp_path, monkeypatch):
    monkeypatch.setattr(own_address, "_ROUTES", routes := tmp_path / "route")
    assert own_address.own_address(False) == own_address.own_address(True) == os.uname().nodename
    routes.write_text("Iface Metric Mask\ngone 0 00000000\nlo 5 00000000\n")
    assert own_address.own_address(False) == "127.0.0.1"


def test_anyone_gets_the_zipapp_which_has_nothing_of_the_server(box, admin):
    content = box.app.test_client().get("/v1/agent/zipapp").data
    made = enroll(admin)
    assert hashlib.sha256(content).hexdigest() in made["command"]
    ok(SimulatedAgent(admin).try_join(JoinToken.decode(made["join"]).secret), 201)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        assert b"Redistribution and use" in archive.read("pynvml.py")
        assert {entry.date_time for entry in archive.infolist()} == {(1980, 1, 1, 0, 0, 0)}
        ours = {name.split("/")[1] for name in archive.namelist() if "/" in name}
    assert ours == {"__init__.py", "errors.py", "client", "agent"}


def test_too_old_a_python_is_told_so(tmp_path):
    (tmp_path / "agent").write_bytes(bundle.build())
    pretend = "import runpy,sys;sys.version_info=(3,8,9);runpy.run_path('agent')"
    done = subprocess.run([sys.executable, "-ISc", pretend], cwd=tmp_path, capture_output=True)
    assert done.stderr == b"The blazarlite agent needs Python 3.10 or newer, and this is 3.8.\n"


def test_the_command_runs_only_the_download_that_it_names(box, admin, tmp_path, monkeypatch):
    """A program that shows how it was run stands in for the agent."""
    program = b"import os,sys;print(oct(os.stat(sys.argv[0]).st_mode),*sys.argv);sys.exit(7)"
    monkeypatch.setattr(bundle, "build", lambda: program)
    (tmp_path / "hashlib.py").write_text("print('from the folder')")

    def run(command):
        sudo, python, *words = shlex.split(command)
        assert (sudo, python) == ("sudo", "python3")
        options = {"cwd": tmp_path, "env": {}, "capture_output": True, "text": True}
        return subprocess.run([sys.executable, *words], **options)

    with listening(box.app, tls=self_signed(tmp_path / "own.pem")) as url:
        made = enroll(admin, url=url)
        done = run(f"{made['command']} --observe")
        mode, path, *words = done.stdout.split()
        assert (done.returncode, mode) == (7, "0o100600")
        assert words == ["install", made["join"], "--observe"] and not os.access(path, os.F_OK)
        program += b" "
        done = run(made["command"])
        assert (done.returncode, done.stdout) == (1, "") and "download differs" in done.stderr
        done = run(enroll(admin, url=f"{url}/elsewhere")["command"])
        assert done.returncode == 1
        assert done.stderr == "Cannot fetch the agent: HTTP Error 404: NOT FOUND\n"


def test_the_zipapp_runs_with_the_standard_library_alone(tmp_path):
    (tmp_path / "agent").write_bytes(bundle.build())
    done = subprocess.run(
        [sys.executable, "-IS", tmp_path / "agent", "--help"], capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"") and b"install" in done.stdout


@pytest.mark.parametrize(("magic", "ending"), [(MAGIC_NUMBER, ".pyc"), (b"\0\0\r\n", ".py")])
def test_an_installed_zipapp_is_compiled_and_survives_an_upgrade_of_python(
    tmp_path, monkeypatch, magic, ending
):
    with zipfile.ZipFile(program := io.BytesIO(), "w") as archive:
        archive.writestr("__main__.py", "print(__file__, end='')")
    monkeypatch.setattr(installing, "MAGIC_NUMBER", magic)
    # An upgrade may be run from the installed copy.
    twice = installing.with_bytecode(installing.with_bytecode(program.getvalue()))
    (tmp_path / "agent").write_bytes(twice)
    printed = subprocess.check_output([sys.executable, "-IS", tmp_path / "agent"], text=True)
    assert printed.endswith(ending)
