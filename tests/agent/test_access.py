"""Who can log in to the machine, and what they can use there."""

import time

import pytest

from tests.agent.lab import Person, date, new_key
from tests.agent.machine import eventually
from tests.faults.harness import expect

pytestmark = pytest.mark.agent

# Leaves a process that holds a GPU with no descriptor.
MAP_AND_CLOSE = """
import ctypes, os, signal, sys
node = os.open(sys.argv[1], os.O_RDONLY)
assert ctypes.CDLL(None).mmap(None, 4096, 1, 1, node, ctypes.c_long(0)) != -1
os.close(node)
if pid := os.fork():
    print(pid)
else:
    os.closerange(0, 3)
    signal.pause()
"""


def test_a_tenant_logs_in_from_the_start_to_the_end_and_keeps_their_files(lab, ada, bob):
    lease = ada.book(start_date=date(time.time() + 3600))
    assert not ada.can_log_in()

    lab.update(lease, start_date="now")
    lab.reach("ACTIVE", lease)
    session = ada.login()
    assert session.run("echo weights >model && id --user --name") == "bl-ada"
    assert not ada.can_log_in(bob.key)
    assert not bob.can_log_in()
    process = lab.detach(session)

    # Nobody ends this one: its time runs out.
    path = f"/v1/leases/{lease['id']}"
    eventually(lambda: ada.request("PUT", path, {"end_date": date(time.time() + 3)})[0] == 200)
    lab.reach("TERMINATED", lease)
    assert not lab.is_running(process)
    assert not ada.can_log_in()
    assert lab.open_outside_logins("bl-ada") == set()

    ada.start()
    assert ada.login().run("cat model") == "weights"


def test_each_tenant_opens_their_own_gpus_and_no_others(lab, ada, bob):
    assert lab.open_outside_logins("sam") == set()
    leases = {ada: ada.start(2), bob: bob.start(1)}
    sessions = {person: person.login() for person in leases}

    for person, count in ((ada, 2), (bob, 1)):
        own = lab.gpus_of(leases[person])
        assert len(own) == count
        assert lab.open_to(sessions[person]) == own
        assert lab.open_outside_logins(person.account) == own
        visible = sessions[person].run("bash --login -c 'echo $CUDA_VISIBLE_DEVICES'")
        assert set(visible.split(",")) == own
        sessions[person].run("true <>/dev/nvidiactl && true <>/dev/nvidia-uvm")
    assert lab.open_outside_logins("sam") == set()
    assert "Permission denied" in sessions[bob].attempt("ls ~bl-ada").stderr

    # NVIDIA's tools open the nodes to all again. A login is held back at once, the rest soon.
    lab.root("setfacl --remove-all /dev/nvidia[0-3] && chmod 666 /dev/nvidia[0-3]")
    assert lab.open_to(sessions[bob]) <= lab.gpus_of(leases[bob])
    eventually(lambda: lab.open_outside_logins("sam") == set())
    eventually(lambda: lab.open_to(sessions[bob]) == lab.gpus_of(leases[bob]))


def test_memory_and_processors_are_held_to_the_booking(lab, ada):
    ada.start(size={"vcpus": 1, "memory_mb": 128})
    session = ada.login()
    fill = "dd if=/dev/zero of=/dev/null count=1 bs={}M; echo $?"
    assert session.run(fill.format(32)) == "0"
    assert session.run(fill.format(256)) == "137"

    group = "/sys/fs/cgroup/user.slice/user-$UID.slice"
    assert session.run(f"cat {group}/cpu.max") == "100000 100000"
    throttled = f"grep nr_throttled {group}/cpu.stat"
    before = session.run(throttled)
    spin = "timeout 2 sh -c 'while :; do :; done'"
    eventually(lambda: session.run(f"{spin} & {spin}; wait; {throttled}") != before)


def test_a_removed_key_stops_working_even_if_the_tenant_has_planted_it(lab, ada):
    ada.start()
    session = ada.login()
    session.run("mkdir -p .ssh && cat >.ssh/authorized_keys", ada.public_key)
    process = lab.detach(session)
    other_key = lab.folder / "ada-other-key"
    try:
        expect(200, ada.request("PUT", "/v1/users/ada", {"ssh_keys": [new_key(other_key)]}))
        eventually(lambda: ada.can_log_in(other_key))
        assert not ada.can_log_in()
        assert lab.is_running(process)
    finally:
        expect(200, ada.request("PUT", "/v1/users/ada", {"ssh_keys": [ada.public_key]}))


def test_a_co_user_has_access_only_while_the_lease_is_shared(lab, ada):
    eve = Person(lab, "eve", "vision-lab")
    lease = ada.start(users=["eve"])
    (gpu,) = lab.gpus_of(lease)
    owners, co_users = (lab.detach(person.login(), holding=gpu) for person in (ada, eve))

    lab.update(lease, users=[])
    eventually(lambda: lab.open_outside_logins("bl-eve") == set())
    # Her account expires just before her keys go, and sshd then hangs up without a reason.
    eventually(lambda: "bl-eve" not in lab.root("ls /run/blazarlite-agent/keys"))
    assert not eve.can_log_in()
    assert lab.is_running(owners)
    assert lab.is_running(co_users)

    lab.end(lease)
    assert not lab.is_running(co_users)


def test_an_existing_account_keeps_its_own_login_and_ordinary_processes(lab, carol):
    own_session = carol.login(lab.folder / "carol-own-key")
    ordinary = lab.detach(own_session)
    assert lab.open_to(own_session) == set()
    assert not carol.can_log_in()

    lease = carol.start()
    (gpu,) = lab.gpus_of(lease)
    assert lab.open_to(own_session) == {gpu}
    training = lab.detach(carol.login(), holding=gpu)
    mapping = int(own_session.run(f"python3 - {lab.node_of(gpu)}", MAP_AND_CLOSE))
    assert lab.is_running(mapping)

    lab.end(lease)
    assert not lab.is_running(training)
    assert not lab.is_running(mapping)
    assert lab.is_running(ordinary)
    assert lab.open_to(own_session) == set()
    assert not carol.can_log_in()
    assert carol.can_log_in(lab.folder / "carol-own-key")


def test_nobody_is_given_an_account_of_the_system_or_anothers_home(lab, ada):
    expect(400, lab.server.request("PUT", "/v1/users/ada", {"unix_name": "root"}))
    # Only the machine knows that toor is root, and that daemon is no person.
    lab.root("useradd --non-unique --uid 0 --gid 0 --shell /bin/bash toor")
    people = [Person(lab, f"as-{name}", "vision-lab", name) for name in ("toor", "daemon")]
    people.append(Person(lab, "mallory", "vision-lab"))
    lab.root("ln -s /root /home/bl-mallory")
    ada.start(users=[person.name for person in people])

    eventually(lambda: all(person.account in lab.problems for person in people))
    assert not any(person.can_log_in() for person in people)
    assert lab.open_outside_logins("daemon") == set()
    assert lab.root("find /root ! -user root") == ""
