"""What the end of a lease stops, and what it must leave alone."""

import time

import pytest

from tests.agent.lab import date
from tests.agent.machine import eventually

pytestmark = pytest.mark.agent


def test_detached_work_is_gone_before_the_next_tenant_starts(lab, ada, bob):
    lease = ada.start(4)
    session = ada.login()
    processes = [
        lab.start_user_manager(ada),
        lab.detach(session, holding="GPU-a", is_stubborn=True),
        lab.detach(session),
        lab.detach(lab.machine.root, holding="GPU-b", account="bl-ada", is_stubborn=True),
        lab.detach(lab.machine.root, account="bl-ada"),
    ]
    session.close()
    assert all(map(lab.is_running, processes))

    lab.update(lease, end_date="now")
    following = bob.book(4)
    # The machine is asked, since it opens the GPUs before the server hears of that.
    eventually(lambda: "bl-bob" in lab.root("getfacl --absolute-names /dev/nvidia[0-3]"))
    assert not any(map(lab.is_running, processes))
    assert len(lab.gpus_of(lab.reach("ACTIVE", following))) == 4
    assert len(lab.open_to(bob.login())) == 4


def test_another_lease_of_the_same_user_goes_on(lab, ada):
    short, long = ada.start(name="short"), ada.start(name="long")
    (short_gpu,), (long_gpu,) = lab.gpus_of(short), lab.gpus_of(long)
    session = ada.login()
    ending, lasting, ordinary = (lab.detach(session, gpu) for gpu in (short_gpu, long_gpu, None))

    lab.end(short)
    assert not lab.is_running(ending)
    assert lab.is_running(lasting)
    assert lab.is_running(ordinary)
    assert lab.open_to(session) == {long_gpu}
    assert ada.can_log_in()


def test_terminals_are_warned_and_a_leases_name_stays_text(lab, ada):
    name = "$(touch /tmp/ran) `touch /tmp/ran`'\"; touch /tmp/ran; %n {0} \\"
    lease = ada.start(name=name)
    session = ada.login()
    session.run("bash --login -c true")
    with session.terminal() as screen:
        lab.update(lease, end_date=date(time.time() + 1800))
        eventually(lambda: name in screen())
        lab.end(lease)
        eventually(lambda: "is over" in screen())
    lab.root("test ! -e /tmp/ran")


def test_a_strangers_process_survives_and_its_gpu_is_not_handed_on(lab, ada, bob):
    lease = ada.start()
    (gpu,) = lab.gpus_of(lease)
    stranger = lab.detach(lab.machine.root, holding=gpu, account="sam")

    lab.end(lease)
    eventually(lambda: list(lab.failed_gpus) == [gpu])
    assert "sam" in lab.failed_gpus[gpu] + lab.problems
    assert bob.ask(4)[0] != 201
    assert gpu not in lab.gpus_of(bob.start(3))
    assert lab.is_running(stranger)

    lab.root(f"kill {stranger}")
    eventually(lambda: not lab.failed_gpus)
    assert lab.gpus_of(ada.start()) == {gpu}
