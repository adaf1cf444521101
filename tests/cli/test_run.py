"""`run`, `lease ssh`, `lease env` and `lease logs`, with a simulated agent and a stand-in ssh."""

import json
import os
import pty
import shlex
import signal
import subprocess
import sys
import time
from base64 import b64encode
from pathlib import Path

import pytest

from tests.agents import join, run_with
from tests.support import at, book, delete, instance, ok, public_key, show, update

HOST_KEY = public_key()
ODD_WORDS = ["a b", "", "$HOME", "it's", '"; exit 9', "two\nlines", "-o", "*", "ü\\"]
PRINT_WORDS = "import json, sys; print(json.dumps(sys.argv[1:]))"


@pytest.fixture
def agent(box, admin, member, listen, monkeypatch, home):
    """A host, and the environment of a member who has an SSH key."""
    (programs := home / "bin").mkdir(parents=True)
    stand_in = Path(__file__).with_name("stand_in_ssh.py")
    (programs / "ssh").write_text(f'#!/bin/sh\nexec {sys.executable} -IS {stand_in} "$@"\n')
    (programs / "ssh").chmod(0o755)
    (programs / "python3").symlink_to(sys.executable)
    monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
    monkeypatch.setenv("BLAZARLITE_URL", listen(box.app))
    monkeypatch.setenv("BLAZARLITE_TOKEN", box.token("member", "vision-lab", "user-1"))
    ok(member.put("/v1/users/me", json={"ssh_keys": [public_key()]}))
    return join(admin, ssh_host_keys=[HOST_KEY], ssh_port=2222)


def leases(member):
    return ok(member.get("/v1/leases"))["leases"]


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def start(box, member, agent):
    """Starts `run` as a process, and lets its lease begin if it is due."""
    processes = []

    def start_run(script, *words, options="--gpu 2", **streams):
        program = "import sys; from blazarlite.cli.main import main; sys.exit(main())"
        line = [sys.executable, "-c", program, "run", *options.split(), "--", *script, *words]
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
        processes.append(process := subprocess.Popen(line, bufsize=0, **streams))
        until(lambda: leases(member) or process.poll() is not None)
        run_with(box, agent)
        return process

    yield start_run
    for process in processes:
        with process:
            process.kill()


def python(code):
    return ["python3", "-uISc", code]


def is_ended(member):
    [lease] = leases(member)
    return lease["end_date"] == lease["start_date"]


@pytest.mark.slow
def test_run_passes_on_words_streams_and_the_exit_code_and_ends_the_lease(start, member):
    code = f"{PRINT_WORDS}; import os; sys.stdout.buffer.write(sys.stdin.buffer.read());"
    code += "print(os.environ['CUDA_VISIBLE_DEVICES'], os.isatty(1), file=sys.stderr); sys.exit(7)"
    process = start(python(code), *ODD_WORDS)
    out, err = process.communicate(b"\0\xff\r\n")
    assert (process.returncode, out) == (7, json.dumps(ODD_WORDS).encode() + b"\n\0\xff\r\n")
    assert b"(vcpus=16 memory=64G gpu=2) from 2027-03-01 09:00:00 UTC until" in err
    assert err.endswith(b"Running on h1.\nGPU-h1-0,GPU-h1-1 False\n")
    assert is_ended(member)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "code"),
    [(["sh", "-c", "exit 255"], 255), (["sh", "-c", "kill -9 $$"], 137), (["no-such-thing"], 127)],
)
def test_run_tells_the_commands_failures_from_those_of_ssh(start, member, script, code):
    process = start(script)
    assert b"Error" not in process.communicate()[1]
    assert process.returncode == code and is_ended(member)


@pytest.mark.slow
def test_run_ends_the_lease_if_it_cannot_log_in(start, member, home):
    (home / "unreachable").touch()
    process = start(["true"])
    assert b"could not log in to h1, so nothing was run" in process.communicate()[1]
    assert process.returncode == 1 and is_ended(member)


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_while_waiting_deletes_the_lease(start, member, number):
    process = start(["true"], options="--not-before 2027-03-02T09:00")
    assert b"(vcpus=1 memory=4G) from 2027-03-02 09:00" in process.stderr.readline()
    process.send_signal(number)
    assert process.wait() == 128 + number and leases(member) == []


@pytest.mark.slow
def test_a_signal_while_running_stops_the_command_and_ends_the_lease(start, member, home):
    process = start(["sh", "-c", "trap 'touch stopped; exit' TERM; echo up; sleep 120 & wait"])
    assert process.stdout.readline() == b"up\n"
    process.terminate()
    assert process.wait() == 143 and is_ended(member)
    until((home / "stopped").exists)


@pytest.mark.slow
def test_work_outlives_a_lost_connection_and_run_follows_it_to_its_end(start, member, home):
    wait = "until [ -e {} ]; do sleep 0.05; done".format
    script = f"echo 1; {wait('cut')}; echo 2; echo 3 >&2; touch wrote; {wait('go')}; echo 4; exit 6"
    process = start(["sh", "-c", script])
    assert process.stdout.readline() == b"1\n"
    (home / "unreachable").touch()
    os.kill(json.loads((home / "ssh.json").read_text())["pid"], signal.SIGKILL)
    assert any(b"Lost the connection" in line for line in process.stderr)
    (home / "cut").touch()
    until((home / "wrote").exists)
    assert not is_ended(member)

    (home / "unreachable").unlink()
    assert process.stdout.readline() == b"2\n"
    (home / "go").touch()
    out, err = process.communicate()
    assert (process.returncode, out) == (6, b"4\n") and err.endswith(b"\n3\n")
    assert is_ended(member)


@pytest.mark.slow
def test_a_closed_pipe_stops_the_command_as_it_would_here(start):
    process = start(["yes"])
    assert process.stdout.readline() == b"y\n"
    process.stdout.close()
    assert process.wait() == 128 + signal.SIGPIPE


@pytest.mark.slow
def test_on_a_terminal_the_command_gets_one_with_its_keys(start, member):
    master, terminal = pty.openpty()
    script = 'test -t 0 && test -t 2 && echo ready; read word; echo "got $word"; exec sleep 120'
    process = start(["sh", "-c", script], stdin=terminal, stdout=terminal, stderr=terminal)
    screen = b""
    for expected, keys in ((b"ready", b"hello\r"), (b"got hello", b"\x03")):
        while expected not in screen:
            screen += os.read(master, 1000)
        os.write(master, keys)
    assert process.wait() == 130 and is_ended(member)
    os.close(master)
    os.close(terminal)


def test_run_books_nothing_without_a_key_or_with_bad_options(run, member, agent):
    assert "go with --detach" in run("run --json -- true").failure(2)
    assert "16,384 bytes" in run("run -- echo", "x" * 20_000).failure(2)
    assert "Not enough hosts" in run("run --gpu 5 -- true").failure(3)
    ok(member.put("/v1/users/me", json={"ssh_keys": []}))
    assert "blazarlite user key add" in run("run --gpu 1 -- true").failure(1)
    assert leases(member) == []


def test_a_run_starts_sooner_unless_told_not_to(run, box, member, stranger, agent):
    blocker = book(stranger, "now", "12:00")
    assert "starts sooner" not in run("run --detach --no-sooner --hosts 1 -- true").err
    assert "starts sooner" in run("run --detach --notice 10m --hosts 1 -- true").err
    delete(stranger, blocker)
    box.tick()
    assert [lease["start_date"][11:16] for lease in leases(member)] == ["12:00", "09:10"]


def test_a_disk_alone_gets_its_part_of_the_cpus_and_no_size_gets_one(run, member, agent):
    disk_gb = ok(member.get("/v1/os-hosts"))["hosts"][0]["local_gb"]
    for size, vcpus in ((f"--disk {disk_gb // 2}G", 16), ("", 1)):
        assert run(f"run --detach --json {size} -- true").json["reservations"][0]["vcpus"] == vcpus
    assert "Say what to book" in run("run --detach --vcpus 0 -- true").failure(2)


def test_a_teammates_lease_with_the_same_key_is_not_shown_as_booked(run, box, agent, monkeypatch):
    line = "run --detach --gpu 1 --idempotency-key k -- true"
    assert run(line).code == 0
    monkeypatch.setenv("BLAZARLITE_TOKEN", box.token("member", "vision-lab", "bo"))
    assert "is that of user-1's lease" in run(line).err


@pytest.mark.parametrize(
    ("line", "what"),
    [
        ("run --gpu 1 --name a -- true", "lease 'a'"),
        ("run --gpu 1 --name a --detach -- true", "lease 'a'"),
        ("lease create a --gpu 1 --for 1h", "the lease"),
    ],
)
def test_a_booking_that_never_gets_a_reply_says_that_it_may_be_made(
    run, box, member, agent, listen, monkeypatch, line, what
):
    def proxy(environ, start_response):
        lost = "HTTP_IDEMPOTENCY_KEY" in environ and "502 Bad Gateway"
        return box.app(environ, lambda status, headers: start_response(lost or status, headers))

    monkeypatch.setenv("BLAZARLITE_URL", listen(proxy))
    assert run(line).failure(1).endswith(f"{what} may be booked.")
    assert [lease["name"] for lease in leases(member)] == ["a"]
    assert "may be booked" not in run("lease create b --gpu 1 --for 1h --dry-run").failure(1)


def test_a_detached_run_is_a_command_whose_logs_are_safe_on_a_terminal(
    run, box, member, agent, monkeypatch
):
    line = "run --detach --gpu 1 --memory 1G --idempotency-key k python3 -u"
    lease_id = run(line, "a b").out.strip()
    assert run(line, "a b").out.strip() == lease_id
    [lease] = leases(member)
    assert (lease["id"], lease["command"]) == (lease_id, ["python3", "-u", "a b"])
    assert [lease["reservations"][0][name] for name in ("vcpus", "memory_mb")] == [8, 1024]
    run_with(box, agent)
    text = "\x1b[31mred\x1b[0m\r\x1b]0;title\x07\tü\n"
    part = {"lease_id": lease_id, "offset": 2000, "data": b64encode(text.encode()).decode()}
    ok(agent.send("/v1/agent/output", part))
    result = run("lease logs", lease_id)
    assert (result.out, result.err) == (text, "[2,000 bytes are no longer kept]\n")

    def exit_meanwhile(_seconds):
        ok(agent.send("/v1/agent/output", part | {"offset": 2000 + len(text.encode())}))
        next(iter(agent.grants.values()))["exit_status"] = 0
        agent.call()

    monkeypatch.setattr("blazarlite.cli.access.logs.sleep", exit_meanwhile)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert run("lease logs --follow", lease_id).out == "red\r\\x1b]0;title\\x07\tü\n" * 2
    assert "Exit status  0" in run("lease show", lease_id).out


def test_a_command_is_given_and_removed_by_an_option(run, member, agent):
    lease = run("lease create a --start +3650d --for 1h --gpu 1 --json --command", "x 'y z'").json
    assert lease["command"] == ["x", "y z"]
    assert "quotation" in run("lease update a --command", "x 'y").failure(2)
    assert run("lease update a --json --command", "").json["command"] is None


def test_lease_ssh_trusts_only_the_agents_keys_and_env_is_safe_to_eval(
    run, box, member, agent, home
):
    lease = book(member, "10:00", "11:00", instance(resources={"gpu": 1}))
    assert "has not started" in run("lease ssh train").failure(1)
    run_with(box, agent, to=at("10:00"))
    assert "no host 'h2', only h1" in run("lease ssh train --host h2").failure(2)

    script = f'python3 -c {shlex.quote(PRINT_WORDS)} "$CUDA_VISIBLE_DEVICES" "$@" > out; exit 4'
    assert run("lease ssh train -o Port=7 -- sh -c", script, "sh", *ODD_WORDS).code == 4
    assert json.loads((home / "out").read_text()) == ["GPU-h1-0", *ODD_WORDS]
    call = json.loads((home / "ssh.json").read_text())
    # The real ssh says what it makes of those arguments, without connecting.
    line = ["ssh", "-G", "-F", "none", *call["arguments"]]
    settings = subprocess.check_output(line, env={"PATH": os.defpath}, text=True).splitlines()
    assert {"user bl-user-1", "hostname 192.0.2.5", "port 7"} <= set(settings)
    assert {"stricthostkeychecking true", "hostkeyalias blazarlite-host"} <= set(settings)
    assert call["known_hosts"] == f"blazarlite-host {HOST_KEY}\n"

    name = update(member, lease, name="'; touch made; $(touch made) `touch made`")["name"]
    shell = f"{run('lease env', lease['id']).out}printenv BLAZARLITE_LEASE_NAME"
    assert subprocess.check_output(["sh", "-c", shell], text=True) == f"{name}\n"
    assert run("lease env --json", lease["id"]).json["CUDA_VISIBLE_DEVICES"] == "GPU-h1-0"
    assert show(member, lease)["status"] == "ACTIVE" and not Path("made").exists()
