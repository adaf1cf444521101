"""Preemptible leases, and guaranteed ones that displace them."""

import json

import pytest

from blazarlite.scheduling import schedule
from tests.support import (
    add_host,
    add_hosts,
    amend,
    at,
    book,
    delete,
    everything,
    fail,
    flags,
    held,
    host_url,
    instance,
    lease_body,
    lease_url,
    no_room,
    ok,
    on,
    recover,
    refused,
    run_to,
    set_host,
    show,
    shown,
    status,
    try_amend,
    try_book,
    try_update,
    update,
    whole,
)


def spare(client, start, end, *reservations, **fields):
    return book(client, start, end, *reservations, preemptible=True, **fields)


def end_of(client, lease):
    return show(client, lease)["end_date"][11:16]


def history(client, lease):
    return ok(client.get(f"{lease_url(lease)}/history"))["history"]


def actions(client, lease):
    return [entry["action"] for entry in history(client, lease)]


@pytest.fixture
def running(box, admin, stranger):
    """Another project's preemptible lease runs on the only host, from 09:00 to 18:00."""
    add_host(admin)
    lease = spare(stranger, "09:00", "18:00", name="spare")
    run_to(box, "09:00")
    return lease


def test_a_lease_is_guaranteed_unless_its_owner_says_otherwise(box, admin, member):
    add_host(admin)
    lease = book(member, "10:00", "11:00")
    assert lease["preemptible"] is False
    teammate = box.client("member", lease["project_id"], "someone-else")
    refused(try_update(teammate, lease, preemptible=True), 403, "Only its owner")
    update(member, lease, preemptible=True)
    assert show(member, lease)["preemptible"] is True
    assert update(teammate, lease, preemptible=False)["preemptible"] is False
    assert book(member, "11:00", "12:00", preemptible=True)["preemptible"] is True
    refused(try_book(member, "12:00", "13:00", preemptible="maybe"), 400, "if_needed")


def test_a_running_lease_is_cut_short_warned_and_released(box, driver, member, stranger, running):
    reply = ok(try_book(member, "12:00", "13:00"), 201)
    assert reply.keys() == {"lease", "displaces"}
    cut = show(stranger, running)
    assert (cut["end_date"], cut["uncut_end_date"]) == (shown("12:00"), shown("18:00"))
    assert "cut short" in cut["status_reason"] and not cut["degraded"]
    entry = history(stranger, running)[-1]
    assert (entry["action"], entry["user_id"], entry["project_id"]) == ("preempted", "system", None)
    assert entry["changes"] == [{"field": "end_date", "old": shown("18:00"), "new": shown("12:00")}]
    run_to(box, "11:00", "12:00", "12:00:05")
    assert driver.story[:4] == ["bind spare h1", "warn spare", "release spare h1", "bind train h1"]
    assert status(stranger, running) == "TERMINATED"
    assert "cut short" in history(stranger, running)[-1]["reason"]


def test_a_lease_that_will_not_have_begun_waits_and_is_granted_again(box, admin, member, stranger):
    add_host(admin)
    lease = spare(stranger, "11:00", "14:00")
    guaranteed = book(member, "10:00", "12:00")
    waiting = show(stranger, lease)
    assert (waiting["status"], waiting["queue_position"]) == ("WAITING", 1)
    assert "displaced" in waiting["status_reason"] and held(stranger, lease) == {}
    delete(member, guaranteed)
    box.tick()
    assert actions(stranger, lease) == ["created", "preempted", "granted"]
    assert show(stranger, lease)["status_reason"] is None


def test_a_lease_that_loses_a_sooner_start_falls_back_on_a_later_one(box, admin, member, stranger):
    add_host(admin)
    lease = spare(stranger, "14:00", "16:00", sooner=True, not_before=at("11:00"))
    box.tick()
    assert show(stranger, lease)["start_date"].endswith("11:00:00.000000")
    book(member, "10:00", "13:00")
    assert show(stranger, lease)["start_date"].endswith("14:00:00.000000")
    run_to(box, "09:01", "13:00")
    assert status(stranger, lease) == "ACTIVE"
    assert show(stranger, lease)["end_date"].endswith("15:00:00.000000")


def test_only_a_guaranteed_lease_displaces_and_only_a_preemptible_one(member, stranger, running):
    no_room(try_book(member, "12:00", "13:00", preemptible=True))
    update(stranger, running, preemptible=False)
    no_room(try_book(member, "12:00", "13:00"))
    update(stranger, running, preemptible=True)
    book(member, "12:00", "13:00")


def test_a_start_inside_the_notice_is_told_its_earliest(member, stranger, running):
    response = try_book(member, "09:14:59", "10:00")
    no_room(response, "15 minutes of notice", "by displacing")
    why = response.json["explanation"]
    assert (why["earliest_start"], why["earliest_free_start"]) == (shown("09:15"), shown("18:00"))
    assert why["proven"] and end_of(stranger, running) == "18:00"
    book(member, "09:15", "10:00")
    assert end_of(stranger, running) == "09:15"


@pytest.mark.settings(leases={"cleaning_minutes": 10})
def test_a_cut_leaves_time_for_cleaning(member, stranger, running):
    why = try_book(member, "09:20", "10:00").json["explanation"]
    assert why["earliest_start"] == shown("09:25")
    book(member, "12:00", "13:00")
    assert end_of(stranger, running) == "11:50"


@pytest.mark.settings(leases={"preempt_notice_minutes": 0})
def test_with_no_notice_a_lease_is_ended_at_once(box, member, stranger, running):
    run_to(box, "09:30")
    lease = book(member, "now", "10:00")
    run_to(box, "09:30", "09:30:05")
    assert (status(stranger, running), status(member, lease)) == ("TERMINATED", "ACTIVE")


def test_time_spent_planning_does_not_shorten_the_notice(
    box, monkeypatch, member, stranger, running
):
    def slowly(*arguments):
        box.advance(seconds=3)
        return plan(*arguments)

    plan = schedule.reconcile
    monkeypatch.setattr(schedule, "reconcile", slowly)
    book(member, "earliest", None, duration_seconds=600)
    entry = history(stranger, running)[-1]
    assert entry["changes"][0]["new"] >= entry["time"].replace("T09:00", "T09:15")


def test_rearranging_comes_first(admin, member, stranger):
    add_hosts(admin, 2)
    lease = spare(stranger, "10:00", "12:00")
    assert "displaces" not in ok(try_book(member, "10:00", "12:00", whole(**on("h1"))), 201)
    assert held(stranger, lease) == {"h2": 1}


def test_a_guaranteed_lease_is_moved_onto_the_host_of_a_displaced_one(admin, member, stranger):
    add_hosts(admin, 2)
    moved, lease = (
        book(stranger, "10:00", "12:00"),
        spare(stranger, "09:30", "12:00", whole(**on("h2"))),
    )
    book(member, "11:00", "12:00", whole(**on("h1")))
    assert (held(stranger, moved), status(stranger, lease)) == ({"h2": 1}, "PENDING")
    assert end_of(stranger, lease) == "10:00"


def test_a_lease_is_cut_only_when_its_room_is_needed(box, admin, member, stranger):
    add_host(admin)
    lease = spare(stranger, "09:00", "18:00", instance(vcpus=4))
    book(member, "14:00", "16:00", instance(vcpus=4))
    run_to(box, "09:00")
    book(member, "now", "15:00", instance(vcpus=4))
    assert end_of(stranger, lease) == "14:00"


def test_optional_hosts_displace_nobody(admin, member, stranger):
    add_hosts(admin, 3)
    leases = [spare(stranger, "10:00", end) for end in ("13:00", "12:00", "14:00")]
    assert held(member, book(member, "11:00", "12:00", whole(min=1, max=3))) == {"h2": 1}
    assert [end_of(stranger, lease) for lease in leases] == ["13:00", "11:00", "14:00"]


def test_a_lease_is_displaced_whole(admin, member, stranger):
    add_hosts(admin, 2)
    lease = spare(stranger, "10:00", "12:00", whole(**on("h1")), instance(**on("h2")))
    book(member, "10:00", "11:00", whole(**on("h1")))
    assert held(stranger, lease, 0) == held(stranger, lease, 1) == {}


def test_extending_growing_and_a_series_displace(box, admin, member, stranger):
    add_hosts(admin, 2)
    own = book(member, "09:00", "10:00", whole(**on("h1")))
    follower, beside = (
        spare(stranger, "10:00", "11:00", whole(**on("h1"))),
        spare(stranger, "09:00", "20:00"),
    )
    run_to(box, "09:00")
    assert ok(try_update(member, own, end_date="10:30"))["displaces"]
    assert status(stranger, follower) == "WAITING"
    later = book(member, "16:00", "17:00")
    amend(member, later, min=2, max=2)
    assert end_of(stranger, beside) == "16:00"
    body = lease_body("13:00", "13:30", whole(min=2), rrule="FREQ=HOURLY;COUNT=2")
    assert ok(member.post("/v1/series", json=body), 201)["displaces"]
    assert show(stranger, beside)["uncut_end_date"] == shown("20:00")
    assert end_of(stranger, beside) == "13:00"


def test_growing_at_once_cannot_wait_for_the_notice(box, admin, member, running):
    add_host(admin, "h2")
    own = book(member, "now", "12:00")
    no_room(try_amend(member, own, min=2, max=2), "notice", "A second lease")


@pytest.mark.settings(planner={"rearrange": False})
def test_a_waiting_guaranteed_lease_displaces(box, admin, member, stranger):
    add_host(admin)
    blocker = book(stranger, "10:00", "12:00")
    lease = ok(try_book(member, "11:00", "12:00", wait=True), 202)["lease"]
    box.tick()
    update(stranger, blocker, preemptible=True)
    box.tick()
    assert (status(member, lease), end_of(stranger, blocker)) == ("PENDING", "11:00")


def test_starting_sooner_displaces_nobody(box, member, stranger, running):
    lease = book(member, "18:00", "19:00", sooner=True)
    box.tick()
    assert (end_of(member, lease), end_of(stranger, running)) == ("19:00", "18:00")


def test_a_dry_run_shows_whom_it_displaces_only_to_an_admin(admin, member, running):
    before, body = everything(admin), lease_body("12:00", "13:00")
    reply = ok(member.post("/v1/leases?dry_run=true", json=body), 201)
    assert reply["displaces"] and running["project_id"] not in json.dumps(reply)
    [row] = ok(admin.post("/v1/leases?dry_run=true", json=body), 201)["affected"]
    assert (row["lease_id"], row["outcome"]) == (running["id"], "preempted")
    assert everything(admin) == before


def test_freed_room_undoes_a_cut_before_it_goes_to_a_waiting_lease(box, member, stranger, running):
    first, second = book(member, "12:00", "14:00"), book(member, "16:00", "17:00")
    waiting = ok(try_book(member, "12:00", "13:00", wait=True, preemptible=True), 202)["lease"]
    delete(member, first)
    box.tick()
    assert (end_of(stranger, running), status(member, waiting)) == ("16:00", "WAITING")
    delete(member, second)
    lease = show(stranger, running)
    assert (lease["end_date"], lease["uncut_end_date"], lease["status_reason"]) == (
        shown("18:00"),
        None,
        None,
    )
    assert actions(stranger, running)[2:] == ["preempted", "reprieved", "reprieved"]


def test_room_elsewhere_undoes_a_cut_by_moving_the_guaranteed_lease(
    box, admin, member, stranger, running
):
    add_host(admin, "h2")
    other, moved = book(member, "11:00", "14:00"), book(member, "12:00", "13:00")
    waiting = ok(try_book(member, "12:00", "13:00", wait=True, preemptible=True), 202)["lease"]
    delete(member, other)
    box.tick()
    assert (end_of(stranger, running), held(member, moved)) == ("18:00", {"h2": 1})
    assert status(member, waiting) == "WAITING"


@pytest.mark.parametrize(
    ("own", "blocked_from"),
    [(on("h1"), "12:00"), ({}, "14:00")],
    ids=["on a host that it could not have", "at a time that it does not want"],
)
def test_room_that_only_its_displacer_can_use_undoes_a_cut(
    box, admin, member, stranger, own, blocked_from
):
    add_hosts(admin, 2)
    lease = spare(stranger, "09:00", "13:00", whole(**own))
    run_to(box, "09:00")
    other = book(member, blocked_from, "15:00", whole(**on("h2")))
    moved = book(member, "12:00", "15:00")
    waiting = ok(try_book(member, "14:00", "15:00", wait=True, preemptible=True), 202)["lease"]
    assert end_of(stranger, lease) == "12:00"
    delete(member, other)
    box.tick()
    assert (end_of(stranger, lease), held(member, moved)) == ("13:00", {"h2": 1})
    assert held(member, waiting) == {"h1": 1}


def test_a_property_that_only_its_displacer_asks_for_undoes_a_cut(box, admin, member, stranger):
    add_host(admin, rack="a")
    host = add_host(admin, "h2", rack="b")
    lease = spare(stranger, "09:00", "18:00", whole(**on("h1")))
    run_to(box, "09:00")
    moved = book(member, "12:00", "13:00", whole(resource_properties=["==", "$rack", "a"]))
    set_host(admin, host, rack="a")
    assert (end_of(stranger, lease), held(member, moved)) == ("18:00", {"h2": 1})


def test_a_pending_lease_gets_its_time_back_on_a_new_host(admin, member, stranger):
    add_host(admin)
    lease = spare(stranger, "10:00", "14:00")
    book(member, "12:00", "13:00", whole(**on("h1")))
    add_host(admin, "h2")
    assert (end_of(stranger, lease), held(stranger, lease)) == ("14:00", {"h2": 1})


@pytest.mark.parametrize("change", [{"end_date": "11:00"}, {"preemptible": False}])
def test_a_cut_stays_once_its_owner_has_settled_for_it(box, member, stranger, running, change):
    guaranteed = book(member, "12:00", "13:00")
    end = update(stranger, running, **change)["end_date"]
    delete(member, guaranteed)
    box.tick()
    assert (show(stranger, running)["end_date"], show(stranger, running)["uncut_end_date"]) == (
        end,
        None,
    )


def test_a_cut_that_has_taken_effect_stays(box, member, stranger, running):
    guaranteed = book(member, "12:00", "13:00")
    run_to(box, "12:00")
    delete(member, guaranteed)
    run_to(box, "12:01")
    assert (status(stranger, running), end_of(stranger, running)) == ("TERMINATED", "12:00")


def test_time_is_given_back_only_within_the_quota(box, admin, member, stranger, running):
    guaranteed = book(member, "12:00", "13:00")
    ok(admin.put(f"/v1/quotas/{running['project_id']}", json={"budget_hours": {"hosts": 9}}))
    evening = spare(stranger, "19:00", "23:00")
    delete(member, guaranteed)
    assert end_of(stranger, running) == "12:00"
    delete(stranger, evening)
    box.tick()
    assert end_of(stranger, running) == "18:00"


def test_healing_displaces_after_the_notice_and_recovery_undoes_it(
    box, admin, member, stranger, running
):
    host = add_host(admin, "h2")
    own = book(member, "now", "12:00")
    run_to(box, "10:00")
    preview = ok(admin.post(f"{host_url(host)}/fail?dry_run=true"))["affected"]
    assert end_of(stranger, running) == "18:00"
    affected = fail(admin, host)["affected"]
    assert affected == preview
    assert {row["lease_name"]: row["outcome"] for row in affected} == {
        "train": "missing",
        "spare": "preempted",
    }
    assert end_of(stranger, running) == "10:15"
    recover(admin, host)
    assert end_of(stranger, running) == "18:00"
    fail(admin, host)
    run_to(box, "10:15", "10:15:05")
    assert (held(member, own), flags(member, own)) == ({"h1": 1}, {"changed"})


@pytest.mark.settings(leases={"cleaning_minutes": 10})
def test_a_whole_host_that_is_given_up_inside_the_notice_goes_to_the_healed_lease_at_once(
    box, admin, member, stranger
):
    add_host(admin, "h1")
    victim = spare(stranger, "09:00", "18:00", instance())
    host = add_host(admin, "h2")
    own = book(member, "09:00", "12:00", whole())
    run_to(box, "09:00", "10:00")
    fail(admin, host)
    run_to(box, "10:01")
    assert held(member, own) == {}
    update(stranger, victim, end_date="now")
    run_to(box, "10:01:05", "10:01:10")
    assert (held(member, own), flags(member, own)) == ({"h1": 1}, {"changed"})


def test_a_preemptible_lease_is_healed_at_nobodys_cost(admin, member, stranger, running):
    host = add_host(admin, "h2")
    own = spare(member, "11:00", "12:00")
    fail(admin, host)
    assert (flags(member, own), end_of(stranger, running)) == ({"missing"}, "18:00")


def test_maintenance_displaces_for_the_guaranteed_leases_that_it_drains(
    admin, member, stranger, running
):
    host = add_host(admin, "h2")
    own = book(member, "11:00", "12:00")
    body = {"hosts": [host["id"]], "start_date": at("10:00"), "end_date": at("13:00")}
    plan_id = ok(admin.post("/v1/maintenance?dry_run=true", json=body), 201)["plan_id"]
    reply = ok(admin.post("/v1/maintenance", json=body | {"plan_id": plan_id}), 201)
    assert [row["outcome"] for row in reply["affected"]] == ["moved", "preempted"]
    assert (held(member, own), end_of(stranger, running)) == ({"h1": 1}, "11:00")
    ok(admin.delete(f"/v1/maintenance/{reply['maintenance']['id']}"), 204)
    assert (held(member, own), end_of(stranger, running)) == ({"h2": 1}, "18:00")


def test_displacing_closes_an_open_move(admin, member, stranger):
    source, _ = add_hosts(admin, 2)
    lease = spare(stranger, "10:00", "12:00")
    body = {"reservation_id": lease["reservations"][0]["id"], "from_host": source["id"]}
    ok(admin.post("/v1/moves", json=body), 201)
    book(member, "10:00", "11:00")
    assert actions(stranger, lease)[-2:] == ["preempted", "move_reverted"]


def test_earliest_and_offers_tell_what_is_free_from_what_is_reclaimed(
    box, member, stranger, running
):
    def offers(**fields):
        body = {"duration_seconds": 3600, "reservations": [whole()], **fields}
        return ok(member.post("/v1/offers", json=body))["offers"]

    def starts(**fields):
        return [(offer["start_date"][11:16], offer["displaces"]) for offer in offers(**fields)]

    assert starts() == [("09:15", True), ("10:15", True), ("18:00", False)]
    assert starts(limit=1) == [("09:15", True)]
    assert starts(limit=1, preemptible=True) == [("18:00", False)]
    assert spare(member, "earliest", None, duration_seconds=60)["start_date"] == shown("18:00")
    body = {"name": "train", "offer": offers()[0]["token"]}
    refused(member.post("/v1/leases", json=body | {"preemptible": True}), 400, "preemptible: ")
    box.advance(minutes=2)
    lease = ok(member.post("/v1/leases", json=body), 201)["lease"]
    assert (lease["start_date"], lease["end_date"]) == (shown("09:17"), shown("10:15"))


def test_a_refusal_counts_what_could_be_reclaimed(admin, member, running):
    add_host(admin, "h2")
    response = try_book(member, "12:00", "13:00", whole(min=3))
    no_room(response, "only 1 more")
    assert (
        response.json["explanation"]["available"],
        response.json["explanation"]["reclaimable"],
    ) == (1, 1)


def test_reports_tell_what_is_free_from_what_can_be_reclaimed(admin, member, stranger, running):
    window = {"start_date": at("09:00"), "end_date": at("20:00")}
    spans = ok(member.get("/v1/availability", query_string=window))["availability"]
    assert [
        (span["start_date"][11:16], span["free"]["vcpus"], span["reclaimable"]["vcpus"])
        for span in spans
    ] == [
        ("09:00", 0, 0),
        ("09:15", 0, 8),
        ("18:00", 8, 0),
    ]
    asked = window | {"vcpus": 1, "duration_seconds": 3600}
    found = ok(member.get("/v1/starts", query_string=asked))
    assert [(one["first"][11:16], "displaces" in one) for one in found["starts"]] == [
        ("09:15", True),
        ("18:00", False),
    ]
    assert (found["earliest_start"], found["displaces"]) == (shown("09:15"), True)

    def entry(client):
        [host] = ok(client.get("/v1/calendar", query_string=window))["calendar"]["hosts"]
        return host["entries"][0]

    assert (entry(member)["kind"], entry(member)["reclaimable"]) == ("busy", 1)
    assert (entry(stranger)["kind"], entry(stranger)["reclaimable"]) == ("lease", 1)
