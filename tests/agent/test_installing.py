"""Installing the agent, and taking it away again."""

import pytest

from tests.agent.lab import SERVICE
from tests.agent.machine import Refused, eventually

pytestmark = pytest.mark.agent

ACCOUNT_FILES = {
    f"/etc/{name}{backup}"
    for name in ("passwd", "shadow", "group", "gshadow", "subuid", "subgid")
    for backup in ("", "-")
}


def changed(before, after):
    return {line.split()[0] for line in before ^ after}


def test_an_observing_agent_reports_and_changes_nothing(bare_lab, ada):
    lab = bare_lab
    before = lab.state()
    lab.install("--observe")
    assert lab.host["blazarlite"]["agent"]["enforcing"] is False

    lease = ada.start(4)
    stranger = lab.detach(lab.machine.root, holding="GPU-a", account="sam")
    # A fault that is reported shows that the agent has called since the start.
    lab.change_gpu("GPU-d", is_lost=1)
    eventually(lambda: "GPU-d" in lab.failed_gpus)
    assert not ada.can_log_in()
    assert len(lab.open_outside_logins("sam")) == 4
    assert {name for name in changed(before, lab.state()) if "blazarlite" not in name} == set()
    lab.end(lease)
    assert lab.is_running(stranger)

    lab.uninstall()
    assert changed(before, lab.state()) == set()


def test_one_command_adds_the_machine_as_it_is_and_spares_earlier_work(bare_lab):
    lab = bare_lab
    earlier = lab.detach(lab.machine.root, holding="GPU-a", account="sam")
    lab.install()

    # The installer reads NVML too, and must not be taken for a holder of the other GPUs.
    assert set(lab.failed_gpus) <= {"GPU-a"}
    host = lab.host
    assert (host["hypervisor_hostname"], host["vcpus"]) == ("gpu-1", 2)
    assert 800 < host["memory_mb"] <= 1024
    assert 0 < host["local_gb"] <= 4
    assert host["resources"] == {"gpu": 4}
    assert host["addresses"] == {"eth0": "10.0.2.15"}
    assert host["blazarlite"]["agent"]["enforcing"] is True
    assert {(gpu["uuid"], gpu["memory_mb"]) for gpu in lab.devices} == {
        (gpu.uuid, 81920) for gpu in lab.gpus
    }

    eventually(lambda: list(lab.failed_gpus) == ["GPU-a"])
    status = lab.root("blazarlite agent status")
    assert lab.server.url in status
    assert "sam" in status
    assert "where you booked" in lab.machine.root.attempt("blazarlite run --gpu 1 -- true").stderr
    assert lab.is_running(earlier)


def test_an_agent_that_cannot_enforce_says_why_and_stops_work_only_at_its_end(lab, ada):
    lease = ada.start()
    process = lab.detach(ada.login(), holding=min(lab.gpus_of(lease)))
    settings = "/etc/ssh/sshd_config.d/without-pam.conf"
    # As a tool that manages the machine might, this also removes the agent's own settings.
    own = "/etc/ssh/sshd_config.d/00-blazarlite.conf"
    lab.root(f"systemctl stop {SERVICE} && rm {own} && echo UsePAM no >{settings}")
    try:
        # That spares the wait for its next survey.
        lab.restart_agent()
        eventually(lambda: "UsePAM" in lab.problems)
        assert lab.host["blazarlite"]["agent"]["enforcing"] is False
        assert ada.ask()[0] == 409
        status = lab.machine.root.attempt("blazarlite agent status")
        assert (status.returncode, "UsePAM" in status.stdout) == (1, True)
        assert lab.is_running(process)
        lab.end(lease)
        assert not lab.is_running(process)
        assert lab.open_outside_logins("bl-ada") == set()
    finally:
        lab.root(f"rm {settings} && systemctl reload ssh")
        lab.restart_agent()


def test_installing_again_in_mid_lease_takes_its_work_for_the_leases(lab, carol):
    lease = carol.start()
    (gpu,) = lab.gpus_of(lease)
    session = carol.login()
    process = lab.detach(session, holding=gpu)

    lab.uninstall()
    lab.install()
    assert not lab.failed_gpus
    assert lab.open_to(session) == lab.gpus_of(lease) == {gpu}
    assert lab.is_running(process)
    lab.end(lease)
    assert not lab.is_running(process)


def test_uninstalling_restores_the_machine_and_leaves_accounts_and_files(lab, ada):
    lease = ada.start(size={"vcpus": 1, "memory_mb": 256})
    session = ada.login()
    session.run("echo thesis >draft")
    session.run("mkdir -p .ssh && cat >.ssh/authorized_keys", ada.public_key)
    process = lab.detach(session, holding=min(lab.gpus_of(lease)))

    lab.uninstall()
    assert changed(lab.state_at_first, lab.state()) - ACCOUNT_FILES == set()
    assert lab.host["blazarlite"]["agent"] is None
    assert lab.is_running(process)
    assert len(lab.open_to(session)) == 4
    assert lab.memory_limit(ada) is None
    assert lab.root("cat ~bl-ada/draft") == "thesis"
    # sshd reads her own keys again, so only the account's expiry keeps her out.
    with pytest.raises(Refused):
        ada.login()
    eventually(lambda: "bl-ada has expired" in lab.root("journalctl --unit ssh --lines 20"))
