"""Agents join, and hosts follow what they report."""

import pytest

from tests.agents import SimulatedAgent, enroll, gpu, join, report_of, run_with
from tests.support import (
    add_host,
    at,
    book,
    held,
    host_url,
    instance,
    no_room,
    ok,
    refused,
    run_for,
    set_host,
    show,
    show_host,
    shown,
    status,
    try_book,
)


def numbers(agent):
    return agent.call()["gpu_numbers"]


def test_joining_adds_the_machine_as_it_is(admin, member):
    agent = join(admin, "n1", problems=["user-2 is in the group docker"])
    host = show_host(admin, agent.host)
    assert (host["vcpus"], host["memory_mb"], host["local_gb"]) == (32, 131072, 1000)
    assert (host["resources"], host["gpu_model"]) == ({"gpu": 4}, "H100")
    assert host["addresses"] == {"eth0": "192.0.2.5"}
    assert host["blazarlite"]["agent"] == {
        "last_seen": shown("09:00"),
        "silent": False,
        "version": "0.1.0",
        "enforcing": True,
        "observes": False,
        "problems": ["user-2 is in the group docker"],
    }
    [listed] = ok(member.get("/v1/os-hosts"))["hosts"]
    assert len(listed["blazarlite"]["agent"]["problems"]) == 1
    assert "user-2" not in str(listed)


def test_a_host_of_that_name_is_adopted_with_its_bookings(admin, member):
    host = add_host(admin, "n1", resources={"gpu": 2}, gpu_model="h100-sxm", rack="r1")
    assert host["blazarlite"]["agent"] is None
    lease = book(member, "10:00", "11:00", instance(resources={"gpu": 2}))
    assert join(admin, "n1").host["id"] == host["id"]
    host = show_host(admin, host)
    assert (host["resources"], host["gpu_model"], host["rack"]) == ({"gpu": 4}, "h100-sxm", "r1")
    assert held(member, lease) == {"n1": 1}


def test_an_enrollment_is_good_for_so_many_hosts_and_so_long(box, admin):
    enrollment = enroll(admin, hosts=2, duration_seconds=60)
    secret, agents = enrollment["secret"], [SimulatedAgent(admin, f"n{n}") for n in range(3)]
    first = ok(agents[0].try_join(secret), 201)
    assert ok(agents[0].try_join(secret), 201) == first
    [listed] = ok(admin.get("/v1/enrollments"))["enrollments"]
    assert listed["hosts"] == 1 and "secret" not in listed
    refused(SimulatedAgent(admin, "n0").try_join(secret), 409, "n0 has an agent already")
    ok(agents[1].try_join(secret), 201)
    refused(agents[2].try_join(secret), 401, "As many hosts have joined")

    late, revoked = enroll(admin, duration_seconds=60), enroll(admin)
    ok(admin.delete(f"/v1/enrollments/{revoked['id']}"), 204)
    box.advance(seconds=60)
    for token in (late["secret"], revoked["secret"], box.token(), agents[0].credential):
        refused(agents[2].try_join(token), 401, "join token is not valid")
    assert ok(admin.get("/v1/enrollments"))["enrollments"] == []


def test_each_secret_opens_only_its_own_routes(box, admin, member):
    agent, enrollment = join(admin), enroll(admin)
    for client in (member, box.client(role="reader")):
        refused(client.post("/v1/enrollments"), 403)
        refused(client.get("/v1/enrollments"), 403)
        refused(client.delete(f"/v1/enrollments/{enrollment['id']}"), 403)
        refused(client.delete(f"{host_url(agent.host)}/agent"), 403)
    for secret in (agent.credential, enrollment["secret"]):
        refused(agent.send("/v1/leases", method="GET", token=secret), 401)
    for secret in (box.token(), enrollment["secret"]):
        refused(agent.send("/v1/agent/sync", {"digest": "1"}, token=secret), 401)


@pytest.mark.parametrize("how", ["delete", "detach", "uninstall"])
def test_a_revoked_agent_is_refused_and_another_can_join(admin, how):
    agent = join(admin)
    if how == "uninstall":
        ok(agent.send("/v1/agent", method="DELETE"), 204)
    else:
        ok(admin.delete(host_url(agent.host) + "/agent" * (how == "detach")), 204)
    refused(agent.try_call(), 401, "Join again")
    assert (join(admin).host["id"] == agent.host["id"]) == (how != "delete")


BAD_REPORTS = pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"vcpus": 0}, "report.vcpus"),
        ({"gpus": [gpu("h1", 0), gpu("h1", 0)]}, "the same uuid"),
        ({"gpus": [gpu("h1", 0) | {"uuid": "GPU-1,GPU-2"}]}, "report.gpus[0].uuid"),
        ({"addresses": {"eth0": "-oProxyCommand=x"}}, "report.addresses"),
        ({"problems": ["a\nb"]}, "report.problems[0]"),
    ],
)


@BAD_REPORTS
def test_a_bad_report_is_refused_at_joining_with_its_cause(admin, fields, words):
    refused(SimulatedAgent(admin, **fields).try_join(enroll(admin)["secret"]), 400, words)
    assert ok(admin.get("/v1/os-hosts"))["hosts"] == []


@BAD_REPORTS
def test_a_bad_part_of_a_later_report_is_shown_and_stops_no_lease(
    box, admin, member, fields, words
):
    agent = join(admin, enforcing=False)
    agent.report |= {"enforcing": True, "disk_gb": 2000, **fields}
    agent.call()
    host = show_host(admin, agent.host)
    assert (host["vcpus"], host["local_gb"], host["resources"]) == (32, 2000, {"gpu": 4})
    assert host["addresses"] == {"eth0": "192.0.2.5"}
    [problem] = host["blazarlite"]["agent"]["problems"]
    assert words.removeprefix("report.") in problem

    lease = book(member, "now", "10:00", instance(resources={"gpu": 4}))
    run_with(box, agent)
    assert status(member, lease) == "ACTIVE"
    agent.report = report_of("h1")
    agent.call()
    assert show_host(admin, agent.host)["blazarlite"]["agent"]["problems"] == []


def test_a_report_that_the_host_has_no_room_for_stops_no_lease(box, admin, member):
    agent = join(admin)
    set_host(admin, agent.host, addresses={f"net{n}": "192.0.2.9" for n in range(63)})
    lease = book(member, "now", "10:00")
    agent.report = report_of("h1", gpus=5, addresses={"eth0": "192.0.2.5", "eth1": "192.0.2.6"})
    run_with(box, agent)
    assert (status(member, lease), len(numbers(agent))) == ("ACTIVE", 4)
    [problem] = show_host(admin, agent.host)["blazarlite"]["agent"]["problems"]
    assert "a host may have 64" in problem


def test_bad_progress_of_one_lease_holds_up_no_other(box, admin, member):
    agent = join(admin)
    lease = book(member, "now", "10:00")
    box.tick()
    [order] = agent.orders()
    done = {"id": order["id"], "version": order["version"], "exit_status": -1}
    agent.grants = {"other": {"id": None, "error": "a\nb"}, order["id"]: done}
    agent.call()
    box.tick()
    assert status(member, lease) == "ACTIVE"


def test_an_admins_size_stays_until_the_machine_changes(admin):
    agent = join(admin)
    set_host(admin, agent.host, memory_mb=100000)
    agent.report["vcpus"] = 64
    agent.call()
    host = show_host(admin, agent.host)
    assert (host["vcpus"], host["memory_mb"]) == (64, 100000)
    refused(admin.put(host_url(host), json={"resources.gpu": 5}), 400, "no more than 4")


def test_gpus_keep_their_numbers_whatever_order_nvml_has(admin):
    agent = join(admin, gpus=3)
    first = numbers(agent)
    assert first == {"GPU-h1-0": 0, "GPU-h1-1": 1, "GPU-h1-2": 2}
    for gpus in ([gpu("h1", 2), gpu("h1", 0), gpu("h1", 1)], None, [gpu("h1", 2), gpu("h1", 0)]):
        agent.report["gpus"] = gpus
        assert numbers(agent) == first
    agent.report["gpus"] += [gpu("h1", "new"), gpu("h1", "more", model="L40S")]
    assert numbers(agent) == {"GPU-h1-0": 0, "GPU-h1-new": 1, "GPU-h1-2": 2, "GPU-h1-more": 3}
    host = show_host(admin, agent.host)
    assert (host["resources"], host["gpu_model"]) == ({"gpu": 4}, "mixed")


def test_another_machine_that_joins_under_a_name_brings_its_own_model(admin):
    old = join(admin, gpus=[gpu("old", 0, model="A100")])
    ok(admin.delete(f"{host_url(old.host)}/agent"), 204)
    assert numbers(join(admin, gpus=1)) == {"GPU-h1-0": 0}
    assert show_host(admin, old.host)["gpu_model"] == "H100"


def test_gpus_that_are_added_after_a_detach_are_named_by_number(box, admin, member):
    host = join(admin, gpus=1).host
    ok(admin.delete(f"{host_url(host)}/agent"), 204)
    set_host(admin, host, resources={"gpu": 2})
    lease = book(member, "now", "12:00", instance(resources={"gpu": 2}))
    box.tick()
    [given] = ok(member.get(f"/v1/leases/{lease['id']}/access"))["access"]["hosts"]
    assert given["variables"]["CUDA_VISIBLE_DEVICES"] == "0,1"


def test_a_report_is_asked_for_when_the_server_lacks_it(admin):
    agent = join(admin)

    def wants_report(**body):
        return ok(agent.send("/v1/agent/sync", body))["wants_report"]

    assert wants_report(digest="1")
    assert not wants_report(digest="1", report=agent.report, from_a_later_release=1)
    assert not wants_report(digest="1")


def test_an_agents_calls_do_not_outdate_an_admins_edit(box, admin):
    agent = join(admin)
    etag = admin.get(host_url(agent.host)).headers["ETag"]
    run_with(box, agent, to=at("09:01"))
    assert show_host(admin, agent.host)["blazarlite"]["agent"]["last_seen"] == shown("09:01")
    ok(admin.put(host_url(agent.host), json={"rack": "r1"}, headers={"If-Match": etag}))


def test_a_silent_host_takes_no_bookings_then_fails_and_keeps_its_work(box, admin, member):
    quiet, other = join(admin, "h1"), join(admin, "h2")
    lease = book(member, "now", "12:00", instance(resources={"gpu": 4}))
    run_with(box, quiet, other)

    def pass_a_minute():
        box.advance(seconds=61)
        run_with(box, other)
        return show_host(admin, quiet.host)

    assert pass_a_minute()["status"] == "disabled"
    assert held(member, lease) == {"h1": 1}
    no_room(try_book(member, "13:00", "14:00", instance(amount=2, resources={"gpu": 4})))
    pass_a_minute()
    assert pass_a_minute()["failed_reason"] == "its agent is silent, or cannot enforce"
    [reservation] = show(member, lease)["reservations"]
    assert [host["name"] for host in reservation["hosts"]] == ["h2"]
    assert [host["name"] for host in reservation["kept_hosts"]] == ["h1"]

    box.advance(seconds=61)
    run_with(box, quiet, other)
    assert show_host(admin, quiet.host)["status"] == "enabled"
    assert [order["stop"] for order in quiet.orders()] == [False]


@pytest.mark.parametrize(("usual_pause", "wait"), [(1, "5"), (20, "20")])
def test_an_agent_that_a_busy_server_turns_away_waits_and_is_not_silent(
    box, admin, monkeypatch, usual_pause, wait
):
    monkeypatch.setattr("blazarlite.services.agents.silence._CALLS_A_SECOND", 1 / usual_pause)
    agent = join(admin)
    box.advance(seconds=61)
    with monkeypatch.context() as patch, box.app.extensions["blazarlite"].work_limit.working():
        patch.setattr("blazarlite.turns.MAX_UNDER_WAY", 0)
        response = agent.try_call()
    assert (response.status_code, response.headers["Retry-After"]) == (429, wait)
    box.tick()
    assert show_host(admin, agent.host)["reservable"]


def test_a_fleet_that_falls_silent_at_once_is_not_failed(box, admin):
    agents = [join(admin, f"h{number}") for number in range(3)]
    run_for(box, 5, seconds=61)
    assert {show_host(admin, agent.host)["status"] for agent in agents} == {"disabled"}


def test_a_host_whose_agent_cannot_enforce_takes_no_bookings(admin, member):
    agent = join(admin, enforcing=False, problems=["sshd does not read sshd_config.d"])
    agent.call()
    no_room(try_book(member, "10:00", "11:00"))
    agent.report |= {"enforcing": True, "problems": []}
    agent.call()
    book(member, "10:00", "11:00")
