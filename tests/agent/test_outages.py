"""Nothing is lost when the server, the agent or the machine goes away in mid-lease."""

import time
from dataclasses import replace

import pytest

from tests.agent.lab import SERVICE, date
from tests.agent.machine import eventually

pytestmark = pytest.mark.agent


def test_killing_or_upgrading_the_agent_stops_nothing(lab, ada):
    script = "echo before; until [ -e go-on ]; do sleep 1; done; echo after; exit 3"
    lease = ada.start(command=["sh", "-c", script])
    (gpu,) = lab.gpus_of(lease)
    session = ada.login()
    process = lab.detach(session, holding=gpu)
    eventually(lambda: ada.output_of(lease) == "before\n")

    killed = lab.agent_pid
    lab.root(f"kill -9 {killed}")
    assert ada.can_log_in()
    eventually(lambda: lab.agent_pid not in (0, killed))
    lab.install()
    # A lease that starts shows that the new agent is at work.
    other = ada.start(name="other")
    assert lab.is_running(process)
    assert lab.open_to(session) == {gpu} | lab.gpus_of(other)

    session.run("touch go-on")
    assert lab.reach("TERMINATED", lease)["exit_status"] == 3
    assert ada.output_of(lease) == "before\nafter\n"
    assert not lab.is_running(process)


def test_without_the_server_work_goes_on_but_logins_stop_at_the_last_known_end(lab, ada, bob):
    ending, lasting = ada.start(name="ends-soon"), bob.start()
    (gpu,) = lab.gpus_of(ending)
    bobs_gpus = lab.gpus_of(lasting)
    session = ada.login()
    process = lab.detach(session, holding=gpu)
    with session.terminal() as screen:
        lab.update(ending, end_date=date(time.time() + 1800))
        # The warning shows that the agent knows of the new end.
        eventually(lambda: "ends-soon" in screen())
    lab.server.kill()

    assert ada.can_log_in()
    eventually(lambda: lab.machine.root.attempt("blazarlite agent status").returncode == 1)

    # The end passes on the machine while the agent is dead, and sshd alone refuses the key.
    lab.root(f"systemctl stop {SERVICE} && date --set '+1800 seconds'")
    try:
        assert not ada.can_log_in()
    finally:
        lab.restart_agent()
    assert not ada.can_log_in()
    assert lab.open_to(bob.login()) == bobs_gpus
    assert lab.open_to(session) == {gpu}
    assert lab.is_running(process)

    # By the server's clock the lease goes on, and it is the server that ends it.
    lab.server.start()
    eventually(ada.can_log_in)
    assert lab.is_running(process)
    lab.end(ending)
    assert not lab.is_running(process)
    assert lab.show(lasting)["status"] == "ACTIVE"


def test_on_other_hardware_the_agent_does_not_call_and_stops_nothing(lab, ada):
    (gpu,) = lab.gpus_of(ada.start())
    process = lab.detach(ada.login(), holding=gpu)
    board, card = "/sys/class/dmi/id/product_uuid", "/sys/class/net/eth0/address"
    lab.root(f"echo 1234-5678 >/run/mark && mount -B /run/mark {board} && mount -B {board} {card}")
    try:
        lab.restart_agent()
        status = lab.machine.root.attempt
        eventually(lambda: "copied from gpu-1" in status("blazarlite agent status").stdout)
    finally:
        lab.root(f"umount --lazy {board} {card} && rm /run/mark")
    ada.start(name="other")
    assert lab.is_running(process)


def test_a_reboot_puts_the_rules_back_on_the_same_gpus_even_without_the_server(lab, ada, bob):
    lease = ada.start(2, size={"vcpus": 1, "memory_mb": 256})
    own, devices = lab.gpus_of(lease), lab.devices
    job = bob.start(command=["sh", "-c", "echo started >>starts; sleep infinity"])
    eventually(lambda: lab.root("cat ~bl-bob/starts; true") == "started")
    lab.server.kill()

    renumbered = [replace(gpu, minor=(gpu.minor + 1) % 4) for gpu in reversed(lab.gpus)]
    lab.set_gpus(renumbered, at_reboot=True)
    lab.machine.reboot()
    lab.machine.connect(lab.server.port)
    session = ada.login()
    assert lab.open_to(session) == lab.open_outside_logins("bl-ada") == own
    assert lab.open_outside_logins("sam") == set()
    assert lab.memory_limit(ada) == 256

    lab.server.start()
    # The reboot has ended the command, which is not run again.
    assert lab.reach("TERMINATED", job)["exit_status"] != 0
    assert lab.root("cat ~bl-bob/starts") == "started"
    assert lab.show(lease)["status"] == "ACTIVE"
    assert lab.devices == devices
    assert lab.open_to(session) == lab.gpus_of(lease) == own
