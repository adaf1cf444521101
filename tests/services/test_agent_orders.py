"""Leases start and end on hosts with an agent."""

import pytest

from blazarlite.model.profile import account_name, unix_name_problem
from tests.agents import SimulatedAgent, enroll, gpu, join, run_with
from tests.support import (
    at,
    book,
    delete,
    fail,
    host_url,
    instance,
    ok,
    public_key,
    recover,
    run_to,
    show,
    show_host,
    status,
    update,
)

TWO_GPUS = instance(vcpus=8, memory_mb=1024, resources={"gpu": 2})


@pytest.fixture
def agent(admin):
    return join(admin)


@pytest.fixture
def running(box, member, agent):
    lease = book(member, "now", "12:00", TWO_GPUS)
    run_with(box, agent)
    assert status(member, lease) == "ACTIVE"
    return lease


def stops(agent):
    return [order["stop"] for order in agent.orders()]


def test_the_agent_comes_after_the_bind_and_before_the_release(box, driver, member, agent):
    key = public_key()
    ok(member.put("/v1/users/me", json={"ssh_keys": [key]}))
    lease = book(member, "10:00", "11:00", TWO_GPUS)
    driver.fail("on_start", times=1)
    run_with(box, agent, to=at("10:00"))
    assert agent.orders() == []
    run_to(box, "10:00:01")
    assert show(member, lease)["status_reason"] == "Waiting for the agent on h1."
    assert status(member, lease) == "STARTING"
    [order] = agent.obey()
    assert (order["gpus"], order["vcpus"], order["memory_mb"]) == (
        ["GPU-h1-0", "GPU-h1-1"],
        8,
        1024,
    )
    assert order["users"] == [
        {"id": "user-1", "account": "bl-user-1", "is_named": False, "ssh_keys": [key]}
    ]
    box.tick()
    assert (status(member, lease), show(member, lease)["status_reason"]) == ("ACTIVE", None)

    box.move_to(at("11:00"))
    assert stops(agent) == [False]
    box.tick()
    assert (status(member, lease), stops(agent)) == ("TERMINATING", [True])
    assert driver.moves == ["bind train h1"]
    run_with(box, agent)
    assert (status(member, lease), agent.orders()) == ("TERMINATED", [])
    assert driver.moves == ["bind train h1", "release train h1"]


def test_gpus_are_handed_on_only_after_the_stop(box, member, stranger, agent):
    first = book(member, "now", "10:00", instance(resources={"gpu": 4}))
    second = book(stranger, "10:00", "11:00", TWO_GPUS)
    run_with(box, agent)
    box.move_to(at("10:00"))
    assert [order["lease_id"] for order in agent.orders()] == [first["id"]]
    box.tick()
    assert [(order["lease_id"], order["stop"]) for order in agent.orders()] == [(first["id"], True)]
    run_with(box, agent)
    assert status(stranger, second) == "ACTIVE"


def test_a_removed_key_reaches_the_agent_while_a_hook_fails(box, driver, member, agent, running):
    for keys in ([public_key()], []):
        driver.fail("on_start")
        ok(member.put("/v1/users/me", json={"ssh_keys": keys}))
        box.tick()
        assert agent.orders()[0]["users"][0]["ssh_keys"] == keys


@pytest.mark.parametrize(("count", "still_held"), [(3, []), (4, ["GPU-h1-0"])])
def test_an_agent_hears_of_a_failed_gpu_until_another_takes_its_place(
    box, admin, member, agent, count, still_held
):
    book(member, "now", "12:00", instance(resources={"gpu": count}))
    run_with(box, agent)
    ok(admin.post(f"{host_url(agent.host)}/devices/gpu/0/fail"))
    run_with(box, agent)
    [order] = agent.orders()
    assert order["gpus"] == ["GPU-h1-1", "GPU-h1-2", "GPU-h1-3"]
    assert (order["failed_gpus"], order["given_back"]) == (still_held, [])


def test_an_agent_hears_of_its_own_host_only(admin, running):
    assert join(admin, "h2").orders() == []


def test_a_start_that_no_agent_can_make_says_why_and_is_given_up(box, member, agent):
    lease = book(member, "now", "12:00", TWO_GPUS)
    box.tick()
    for clock, expected in (("09:29", "STARTING"), ("09:30", "ERROR")):
        box.move_to(at(clock))
        agent.obey(error="daemon is a system's account")
        box.tick()
        assert status(member, lease) == expected
        assert "daemon is a system's account" in show(member, lease)["status_reason"]
    run_with(box, agent)
    assert agent.orders() == []


def test_a_start_is_not_given_up_once_one_host_is_open(box, admin, member, agent):
    broken = join(admin, "h2")
    lease = book(member, "now", "12:00", instance(amount=2, resources={"gpu": 4}))
    for clock in ("09:00", "09:01", "10:00"):
        box.move_to(at(clock))
        broken.obey(error="the disk is full")
        run_with(box, agent)
    assert (status(member, lease), stops(agent)) == ("STARTING", [False])


def test_an_end_that_the_agent_does_not_confirm_fails_the_host(box, admin, member, agent, running):
    delete(member, running)
    for clock in ("09:00", "09:30"):
        box.move_to(at(clock))
        agent.obey(error="systemd does not answer")
        box.tick()
    assert "has not confirmed" in show_host(admin, agent.host)["failed_reason"]
    assert stops(agent) == [True]
    run_with(box, agent)
    assert (show_host(admin, agent.host)["status"], agent.orders()) == ("enabled", [])


def test_the_stop_waits_for_a_failed_hosts_return(box, driver, admin, member, agent, running):
    fail(admin, agent.host)
    run_to(box, "09:01", "12:00")
    assert status(member, running) == "TERMINATED"
    assert driver.moves == ["bind train h1", "release train h1"]
    assert box.check() == []
    recover(admin, agent.host)
    box.tick()
    assert stops(agent) == [True]
    run_with(box, agent)
    assert agent.orders() == []
    assert driver.moves[2:] == ["release train h1"]


def test_detaching_the_agent_lets_a_lease_end(box, admin, member, agent, running):
    update(member, running, end_date="now")
    run_to(box, "09:00:05")
    assert status(member, running) == "TERMINATING"
    ok(admin.delete(f"{host_url(agent.host)}/agent"), 204)
    box.tick()
    assert status(member, running) == "TERMINATED"


def test_a_new_agent_inherits_the_leases_that_an_earlier_one_had(
    box, admin, member, agent, running
):
    def change_key():
        ok(member.put("/v1/users/me", json={"ssh_keys": [public_key()]}))
        run_with(box)

    [order] = agent.orders()
    change_key()
    ok(agent.send("/v1/agent", method="DELETE"), 204)
    unguarded = book(member, "now", "12:00", instance())
    change_key()
    assert status(member, unguarded) == "ACTIVE"

    successor = SimulatedAgent(admin, gpus=agent.report["gpus"][::-1])
    joined = ok(successor.try_join(enroll(admin)["secret"]), 201)
    [inherited] = joined["open"]
    assert (inherited["id"], inherited["gpus"]) == (order["id"], order["gpus"])
    assert inherited["starts_at"] == joined["now"]


def test_another_machine_gets_none_of_the_gpus_of_its_namesake(box, admin, member, agent, running):
    ok(admin.delete(f"{host_url(agent.host)}/agent"), 204)
    run_to(box, "12:00")
    assert status(member, running) == "TERMINATED"

    successor = join(admin, gpus=[gpu("new", number, model="A100") for number in range(2)])
    assert successor.call()["gpu_numbers"] == {"GPU-new-0": 0, "GPU-new-1": 1}
    host = show_host(admin, agent.host)
    assert (host["resources"], host["gpu_model"]) == ({"gpu": 2}, "A100")


def test_no_lease_waits_for_an_agent_that_observes(box, admin, member):
    agent = join(admin, observes=True, enforcing=False)
    lease = book(member, "now", "09:01", TWO_GPUS)
    box.tick()
    assert (status(member, lease), stops(agent)) == ("ACTIVE", [False])
    run_to(box, "09:01")
    assert status(member, lease) == "TERMINATED"


def test_a_shortened_lease_is_not_taken_for_a_restored_one(box, member, agent, running):
    update(member, running, end_date="15:00")
    run_with(box, agent)
    update(member, running, end_date="10:00")
    run_with(box, agent, to=at("10:00"))
    assert status(member, running) == "TERMINATED"


@pytest.mark.parametrize("calls_in_time", [True, False])
def test_an_end_that_only_the_agent_knows_holds_the_release(
    box, member, agent, running, calls_in_time
):
    """As after a restore of a backup from before an extension."""
    [grant] = agent.grants.values()
    grant["ends_at"] += 3600
    box.move_to(at("12:00"))
    if not calls_in_time:
        box.tick()
    run_with(box, agent)
    assert stops(agent) == [False]
    assert show(member, running)["release_held"]
    run_with(box, agent, to=at("13:00"))
    assert (status(member, running), agent.orders()) == ("TERMINATED", [])


def test_agents_of_a_large_fleet_call_less_often_but_at_each_start(
    box, admin, member, agent, monkeypatch
):
    assert agent.call()["ask_in"] == 1
    monkeypatch.setattr("blazarlite.services.agents.silence._CALLS_A_SECOND", 1 / 20)
    book(member, "09:00:30", "10:00", TWO_GPUS)
    pauses = []
    for clock in ("09:00:00", "09:00:20", "09:00:30", "09:00:40"):
        run_with(box, agent, to=at(clock))
        pauses.append(agent.call()["ask_in"])
    assert pauses == [20, 10, 1, 20]


def test_calls_for_one_start_are_spread_over_the_seconds_after_it(member, agent, monkeypatch):
    monkeypatch.setattr("blazarlite.services.agents.silence._CALLS_A_SECOND", 1 / 12.5)
    monkeypatch.setattr("blazarlite.services.agents.silence._EARLY_CALLS_A_SECOND", 2)
    book(member, "09:00:10", "10:00", TWO_GPUS)
    assert [agent.call()["ask_in"] for _ in range(8)] == [10, 10, 11, 11, 12, 12, 12.5, 12.5]


def test_different_users_never_get_one_account():
    ids = ["ada", "Ada", "ada@a.example", "ada@b.example", "ada_", "阿达", "-", "a" * 29, "a" * 255]
    names = {account_name(user_id, None) for user_id in ids}
    assert len(names) == len(ids)
    assert not any(map(unix_name_problem, names))
