"""`login`, `logout`, and which saved token the commands use."""

import json
import re
import stat
import sys
from types import SimpleNamespace

import pytest
import time_machine
from cryptography import x509
from cryptography.hazmat.primitives import hashes

from blazarlite.cli.people import login as login_module
from blazarlite.client import credentials
from blazarlite.testing import listening
from tests.receivers import self_signed
from tests.support import ok


@pytest.fixture
def url(box, listen):
    return listen(box.app)


@pytest.fixture
def log_in(run, url, monkeypatch):
    """Runs `login`. In each pause between its polls, the user takes the next step."""

    def log_in(user, line="", then=None, at=url):
        told, steps = [], []

        def approve(path):
            [project] = ok(user.get(path))["login"]["projects"]
            ok(user.post(f"{path}/approve", json={"project_id": project}))

        def pause(_seconds):
            [code] = re.findall(r"Your code is ([A-Z]{5}-[A-Z]{5})", " ".join(told))
            steps.pop(0)(f"/v1/logins/{code}")

        def warn(text):
            told.append(text)
            print(text, file=sys.stderr)

        steps += [user.put, *(then or []), approve]
        monkeypatch.setattr(login_module, "warn", warn)
        monkeypatch.setattr(login_module, "time", SimpleNamespace(sleep=pause, monotonic=lambda: 0))
        return run(f"login {at} --no-browser {line}")

    return log_in


def project_in_use(run):
    return run("whoami --json").json["project_id"]


def test_a_login_is_saved_privately_used_and_revoked(run, log_in, member, url, monkeypatch):
    result = log_in(member, "--expires 2d", at=f"{url}/ui/")
    assert f"enter it at {url}/ui/device" in result.err
    assert result.out == (
        f"Logged in to {url} as user-1, member in vision-lab, until 2027-03-03 09:00:00 UTC.\n"
    )
    assert stat.S_IMODE(credentials.logins_location().stat().st_mode) == 0o600
    [saved] = credentials.logins()
    assert saved.token not in result.out + result.err + run("login --list --json").out
    assert project_in_use(run) == "vision-lab"

    made = run("token create --role reader --json").json
    assert (made["user_id"], made["role"], made["parent_id"]) == ("user-1", "reader", saved.id)
    assert made["id"] in run("token list").out
    assert run(f"token revoke {made['id']}").code == 0

    assert "Logged out" in run("logout").out
    assert credentials.logins() == []
    assert "not logged in" in run("logout").failure(1)
    assert len(ok(member.get("/v1/tokens"))["tokens"]) == 1


def test_someone_in_two_projects_switches(run, log_in, box, member):
    speech = box.client("reader", "speech-lab", "user-1")
    log_in(member)
    assert "speech-lab (reader)" in run("whoami").out
    assert "login --project speech-lab" in run("project use speech-lab").failure(1)
    log_in(speech, "--project speech-lab", at="")
    with time_machine.travel(box.now):
        assert "vision-lab (member, logged in)" in run("whoami").out
    assert run("project use vision-lab").code == 0
    assert project_in_use(run) == "vision-lab"
    listed = run("login --list --json").json
    assert [(entry["project_id"], entry["in_use"]) for entry in listed] == [
        ("vision-lab", True),
        ("speech-lab", False),
    ]
    assert "earlier token stays valid" in log_in(member).err
    assert len(credentials.logins()) == 2
    assert "Now using" in run("logout").out
    assert project_in_use(run) == "speech-lab"


def test_the_environment_wins_and_a_token_stays_with_its_server(
    run, log_in, box, member, listen, monkeypatch
):
    log_in(member)
    monkeypatch.setenv("BLAZARLITE_TOKEN", box.token())
    assert project_in_use(run) == "admin"
    assert "comes first" in run("project use vision-lab").err
    monkeypatch.delenv("BLAZARLITE_TOKEN")
    monkeypatch.setenv("BLAZARLITE_URL", listen(box.app))
    assert "No token is saved" in run("whoami").failure(1)


def test_the_later_of_login_and_serve_counts(run, log_in, box, member, listen):
    local = listen(box.app)
    released = [{"url": local, "token": box.token()}]
    with credentials.serving(local):
        credentials.location().write_text(json.dumps(released))
        assert project_in_use(run) == "admin"
        log_in(member)
        assert project_in_use(run) == "vision-lab"
        assert json.loads(credentials.location().read_text()) == released
        credentials.assign(local, released[0]["token"])
        assert project_in_use(run) == "admin"
    assert "is not running" in run("whoami").failure(1)
    run("project use vision-lab")
    assert project_in_use(run) == "vision-lab"


def test_a_refusal_an_interrupt_and_a_time_out_save_nothing(log_in, box, member):
    paths = []

    def interrupt(path):
        paths.append(path)
        raise KeyboardInterrupt

    for step, code, words in (
        (lambda path: member.post(f"{path}/refuse"), 1, "was refused"),
        (interrupt, 1, "Interrupted"),
    ):
        result = log_in(member, then=[step])
        assert (result.code, words in result.err.splitlines()[-1]) == (code, True)
    assert ok(member.get(paths[0]))["login"]["state"] == "abandoned"
    late = log_in(member, then=[lambda _: box.advance(minutes=10)])
    assert (late.code, "expired" in late.err) == (4, True)
    assert credentials.logins() == []
    assert len(ok(member.get("/v1/tokens"))["tokens"]) == 1


def test_a_login_outlasts_an_outage(log_in, box, member, listen):
    outages = []

    def unsteady(environ, start_response):
        if outages:
            start_response(outages.pop(), [("Content-Length", "0")])
            return []
        return box.app(environ, start_response)

    result = log_in(member, then=[lambda _: outages.append("502 Bad Gateway")], at=listen(unsteady))
    assert (result.code, outages) == (0, [])


def test_a_token_that_cannot_be_saved_is_revoked(log_in, member, home):
    home.mkdir()
    (home / ".config").write_text("")
    assert "Cannot write" in log_in(member).err
    assert len(ok(member.get("/v1/tokens"))["tokens"]) == 1


def test_an_expired_login_says_how_to_renew(run, log_in, box, member):
    log_in(member)
    box.advance(days=30)
    assert "Run `blazarlite login`" in run("lease list").failure(1)


def test_logout_keeps_a_token_that_it_could_not_revoke(run, log_in, box, member):
    with listening(box.app) as gone:
        log_in(member, at=gone)
    assert "--force" in run("logout").failure(1)
    assert len(credentials.logins()) == 1
    assert "is valid until" in run("logout --all --force").err
    assert credentials.logins() == []


def test_plain_http_to_another_machine_needs_consent(run, monkeypatch):
    asked = []

    def stop(url, _pin):
        asked.append(url)
        raise KeyboardInterrupt

    monkeypatch.setattr(login_module, "_server", stop)
    assert "--allow-http" in run("login http://leases.invalid").failure(2)
    assert "URL must look like" in run("login ftp://leases.invalid").failure(2)
    assert "Give the server's URL" in run("login").failure(2)
    run("login http://leases.invalid --allow-http")
    run("login leases.invalid")
    assert asked == ["http://leases.invalid", "https://leases.invalid"]


def test_a_self_signed_server_is_known_by_the_fingerprint_that_the_user_accepts(
    run, log_in, box, member, tmp_path, monkeypatch
):
    def renew():
        context = self_signed(tmp_path / "own.pem")
        tls.sni_callback = lambda connection, *_: setattr(connection, "context", context)
        certificate = x509.load_pem_x509_certificate((tmp_path / "own.pem").read_bytes())
        return certificate.fingerprint(hashes.SHA256()).hex()

    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "no-authorities"))
    tls = self_signed(tmp_path / "own.pem")
    first = renew()
    with listening(box.app, tls=tls) as url:
        assert first in run(f"login {url}").failure(1)
        assert "pinned" in run(f"login {url} --fingerprint {'0' * 64}").failure(1)
        monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
        monkeypatch.setattr(login_module, "is_agreed", lambda _: False)
        assert (run(f"login {url}").code, credentials.logins()) == (1, [])
        monkeypatch.setattr(login_module, "is_agreed", lambda _: True)
        assert f"  {first}" in log_in(member, at=url).err
        monkeypatch.setattr(login_module, "is_agreed", lambda _: pytest.fail("It asked again."))
        speech = box.client("reader", "speech-lab", "user-1")
        assert log_in(speech, "--project speech-lab", at=url).code == 0
        assert project_in_use(run) == "speech-lab"

        second = renew()
        assert "not the one that was pinned" in run("whoami").failure(1)
        assert "has changed" in run("login").err
        assert log_in(speech, f"--project speech-lab --fingerprint {second}", at=url).code == 0
        assert run("project use vision-lab").code == 0
        assert project_in_use(run) == "vision-lab"
        assert run("logout --all").code == 0
