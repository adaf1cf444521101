"""Measured use: whom a report counts for, for how long, and what is stored."""

import csv
import io
from itertools import permutations

import pytest
from sqlalchemy import create_engine, text

from blazarlite.model.activity import cover
from tests.activity import gpus, play, report, try_report, use_of
from tests.agents import join, run_with
from tests.support import (
    add_host,
    at,
    book,
    delete,
    host_url,
    instance,
    lease_url,
    ok,
    refused,
    run_to,
    set_host,
    shown,
    whole,
)


@pytest.fixture
def host(admin):
    return add_host(admin, resources={"gpu": 4})


def running(box, client, count=2, end="12:00", vcpus=2, **fields):
    size = instance(vcpus=vcpus, resources={"gpu": count} if count else {})
    lease = book(client, "now", end, size, **fields)
    box.tick()
    return lease


def usage(client, query=""):
    return ok(client.get(f"/v1/usage?{query}"))["usage"]


def test_an_agent_may_report_more_gpus_than_an_admin_offers(box, admin, member):
    agent = join(admin)
    set_host(admin, agent.host, resources={"gpu": 2})
    lease = running(box, member)
    run_with(box, agent)
    play(box, admin, agent.host, 1, gpus(0.5, 0.5, 1, 1))
    assert [sample["utilization"] for sample in use_of(member, lease)["samples"]["gpu"]] == [0.5]
    refused(try_report(admin, agent.host, gpus(0, 0, 0, 0, 0)), 400, "has no gpu 4")


def test_each_lease_gets_its_own_devices_and_nothing_unmeasured_is_zero(
    box, admin, member, stranger, host
):
    ours, theirs = running(box, member), running(box, stranger, 1)
    assert use_of(member, ours) == {"samples": {}}
    assert "used_hours" not in usage(member)[0]
    assert "used" not in member.get("/v1/usage?format=csv").text

    # GPU 2 is not measured, and GPU 3 is nobody's.
    devices = [{"number": 0, "utilization": 1, "memory_mb": 700}, {"number": 1, "utilization": 0.5}]
    devices += [{"number": 2, "memory_mb": 1}, {"number": 3, "utilization": 1}]
    play(box, admin, host, 6, {"devices": {"GPU": devices}}, tick=False)
    found = use_of(member, ours)
    assert (found["used_hours"], found["measured_hours"]) == ({"gpu": 0.15}, {"gpu": 0.2})
    assert len(found["samples"]["gpu"]) == 6
    assert found["samples"]["gpu"][0] == {
        "start_date": shown("09:00"),
        "end_date": shown("09:01"),
        "used_hours": 0.025,
        "measured_hours": 0.033333,
        "utilization": 0.75,
        "memory_mb": 700,
    }
    assert use_of(stranger, theirs) == {"samples": {}}
    refused(stranger.get(f"{lease_url(ours)}/activity"), 403)
    assert use_of(box.client("reader", "vision-lab", "viewer"), ours) == found
    assert [row.get("used_hours") for row in usage(admin)] == [None, {"gpu": 0.15}]
    assert "used_hours" not in usage(stranger)[0]
    assert usage(member, f"start_date={at('09:04:30')}")[0]["used_hours"] == {"gpu": 0.0375}
    assert "used_hours" not in usage(member, f"start_date={at('09:06')}")[0]
    rows = list(csv.DictReader(io.StringIO(admin.get("/v1/usage?format=csv").text)))
    assert [(row["used_gpu"], row["measured_gpu"]) for row in rows] == [("", ""), ("0.15", "0.2")]


def test_a_report_counts_for_a_bounded_time_however_often_they_come(box, admin, member, host):
    lease = running(box, member, 1)
    for clock in ("09:00:30", "09:00:30", "09:00:31", "09:02:01", "10:00:00"):
        box.move_to(at(clock))
        report(admin, host, gpus(1))
    seconds = 30 + 0 + 1 + 90 + 60
    assert use_of(member, lease)["used_hours"] == {"gpu": round(seconds / 3600, 6)}


def test_reports_count_alike_in_whatever_order_servers_store_them():
    for order in permutations([1060, 1121, 1180, 1400]):
        runs, seconds = [], 0
        for moment in (*order, 1121):
            runs, since, until = cover(runs, moment, held_since=1010)
            seconds += until - since
        assert (runs, seconds) == ([(1010, 1060, 1180), (1340, 1400, 1400)], 170 + 60)


def test_a_report_is_for_whoever_held_the_device_when_it_was_made(
    box, admin, member, stranger, host
):
    first = running(box, member, 4, end="09:10")
    second = book(stranger, "09:10", "10:00", whole())
    box.move_to(at("09:09:30"))
    report(admin, host, gpus(1))
    box.move_to(at("09:10:06"))
    report(admin, host, gpus(1))
    box.tick()
    box.move_to(at("09:10:36"))
    report(admin, host, gpus(1, 1, 1, 1) | {"users": [{"id": "user-2", "vcpus": 4}]})
    assert use_of(member, first)["used_hours"] == {"gpu": 0.025}
    found = use_of(stranger, second)
    assert found["used_hours"] == {"gpu": 0.04, "vcpus": 0.04}
    assert found["measured_hours"] == {"gpu": 0.04, "vcpus": 0.08}


def test_processors_are_divided_between_a_users_leases_but_not_across_projects(
    box, admin, member, host
):
    box.token("member", "vision-lab", "bo")
    small, large = running(box, member, 0, vcpus=1), running(box, member, 0, vcpus=3, users=["bo"])
    users = [{"id": "user-1", "vcpus": 2}, {"id": "bo", "vcpus": 1.5}, {"id": "x", "vcpus": 1}]
    play(box, admin, host, 6, {"users": users}, tick=False)
    assert use_of(member, small)["used_hours"] == {"vcpus": 0.05}
    found = use_of(member, large)
    assert found["used_hours"] == found["measured_hours"] == {"vcpus": 0.3}

    elsewhere = box.client("member", "speech-lab", "user-1")
    other = running(box, elsewhere, 0)
    play(box, admin, host, 2, {"users": users})
    assert use_of(member, large) == found
    assert use_of(elsewhere, other) == {"samples": {}}


def test_totals_outlast_a_transfer_ageing_deleting_and_pruning(box, admin, member, host):
    from blazarlite.dates import parse_when
    from blazarlite.services.pruning import prune

    box.token("member", "vision-lab", "bo")
    lease = running(box, member, 1)
    play(box, admin, host, 15, gpus(0.6), tick=False)
    box.advance(seconds=30)
    ok(member.post(f"{lease_url(lease)}/transfer", json={"user_id": "bo"}))
    box.advance(seconds=-30)
    play(box, admin, host, 5, gpus(0.6), tick=False)

    def by_user():
        rows = usage(admin, "group_by=user&start_date=2027-03-01&end_date=2027-04-01")
        return {row["user_id"]: row["used_hours"]["gpu"] for row in rows}

    assert by_user() == {"user-1": 0.155, "bo": 0.045}
    lengths = []
    for moment in ("09:30", "11:30", at("11:30", 1), "2027-12-01 00:00", "2032-01-01 00:00"):
        run_to(box, moment)
        found = use_of(member, lease)
        lengths.append(len(found["samples"]["gpu"]))
        assert found["used_hours"] == {"gpu": 0.2}
        assert by_user() == {"user-1": 0.155, "bo": 0.045}
    assert lengths == [20, 2, 1, 1, 1]
    engine = create_engine(box._context.database.engine.url)
    with engine.connect() as connection:
        assert connection.scalar(text("SELECT count(*) FROM activity_meters")) == 0
    engine.dispose()
    delete(member, lease)
    box.tick()
    assert prune(box._context, parse_when("now"), lambda _: None).leases == 1
    assert by_user() == {"user-1": 0.155, "bo": 0.045}


def test_metrics_show_the_latest_reports_while_they_are_recent(box, admin, member, host):
    def gauges():
        lines = admin.get("/metrics").text.splitlines()
        return [line for line in lines if line.startswith(("blazarlite_used", "blazarlite_meas"))]

    running(box, member)
    assert gauges() == []
    play(box, admin, host, 1, gpus(1, 1))
    play(box, admin, host, 1, gpus(1, 0.5, 1), tick=False)
    wanted = ['blazarlite_measured{resource="gpu"} 2.0', 'blazarlite_used{resource="gpu"} 1.5']
    assert gauges() == wanted
    box.tick()
    assert gauges() == wanted
    box.advance(minutes=2)
    assert gauges() == []


def test_only_the_hosts_agent_or_an_admin_reports(box, admin, member):
    own, other = join(admin, "h1"), join(admin, "h2")
    path = f"{host_url(own.host)}/activity"
    lease = book(member, "now", "10:00", instance(resources={"gpu": 1}))
    run_with(box, own, other)
    box.advance(minutes=6)
    ok(own.send(path, gpus(0.6)), 204)
    assert use_of(member, lease)["used_hours"] == {"gpu": 0.01}
    refused(other.send(path, gpus(1)), 403, "own host")
    refused(own.send(path, gpus(1), token="blza_unknown"), 401)
    refused(own.send(f"{lease_url(lease)}/activity", method="GET"), 401)
    refused(own.send(f"{path}?dry_run=true", gpus(1)), 400, "dry_run")
    for client in (member, box.client("reader", "admin", "viewer")):
        refused(client.post(path, json=gpus(1)), 403)
    refused(admin.post("/v1/os-hosts/99/activity", json={}), 404)


def test_a_bad_report_is_refused_whole_with_its_cause(box, admin, member, host):
    lease, good = running(box, member), {"number": 0, "utilization": 1}
    box.advance(minutes=1)

    def with_gpu(**fields):
        return {"devices": {"gpu": [good, {"number": 1, **fields}]}}

    for body, cause in [
        *(
            (with_gpu(utilization=bad), "devices.gpu[1].utilization: must be a number from 0 to 1")
            for bad in (float("nan"), float("inf"), -0.1, 93, True, "busy", [], 10**400)
        ),
        (with_gpu(memory_mb=-1), "memory_mb: must be"),
        (with_gpu(number=4), "devices.gpu[1].number: h1 has no gpu 4"),
        (with_gpu(number=None), "number: must not be null"),
        (with_gpu(number=0), "has the number 0 twice"),
        (with_gpu(utilisation=1), "is not a known field"),
        ({"devices": {"gpu": [good] * 4097}}, "0 to 4096 items"),
        ({"devices": {"gpu": None}}, "devices.gpu: must not be null"),
        ({"devices": {"fpga": [good]}}, "devices.fpga"),
        ({"devices": [good]}, "must be an object"),
        ({"users": [{"id": "ada", "vcpus": float("nan")}]}, "users[0].vcpus: must be"),
        ({"users": [{"id": "ada"}]}, "vcpus: is required"),
        ({"users": [{"id": "ada", "vcpus": 1}] * 2}, "has the id ada twice"),
        ({"users": [{"id": "ada", "vcpus": 1}] * 1001}, "0 to 1000 items"),
    ]:
        refused(try_report(admin, host, body), 400, cause)
    assert use_of(member, lease) == {"samples": {}}
