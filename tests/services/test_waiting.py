"""Leases that wait for room, and leases that start sooner."""

import pytest

from tests.support import (
    add_host,
    add_hosts,
    amend,
    at,
    book,
    delete,
    fail,
    held,
    instance,
    lease_url,
    no_room,
    ok,
    on,
    recover,
    refused,
    run_to,
    show,
    shown,
    status,
    try_book,
    try_update,
    update,
    whole,
)


def wait(client, start, end, *reservations, **fields):
    return ok(try_book(client, start, end, *reservations, wait=True, **fields), 202)["lease"]


def dates(client, lease):
    lease = show(client, lease)
    return lease["start_date"][11:16], lease["end_date"][11:16]


def history(client, lease):
    return [entry["action"] for entry in ok(client.get(f"{lease_url(lease)}/history"))["history"]]


def set_quota(admin, **limits):
    ok(admin.put("/v1/quotas/vision-lab", json=limits))


@pytest.fixture
def blocker(admin, stranger):
    """It holds the only host from 10:00 to 12:00."""
    add_host(admin)
    return book(stranger, "10:00", "12:00")


def test_waiting_leases_get_freed_room_oldest_first(box, member, stranger, blocker):
    first, second = wait(member, "10:00", "11:00"), wait(member, "10:30", "12:00")
    assert (first["status"], first["queue_position"], second["queue_position"]) == ("WAITING", 1, 2)
    assert not first["degraded"] and held(member, first) == {}
    delete(stranger, blocker)
    box.tick()
    assert (status(member, first), held(member, first)) == ("PENDING", {"h1": 1})
    assert [show(member, lease)["queue_position"] for lease in (first, second)] == [None, 1]
    assert history(member, first) == ["created", "granted"]
    run_to(box, "10:00", "10:30")
    assert status(member, first) == "ACTIVE"
    ended = show(member, second)
    assert (ended["status"], ended["queue_position"]) == ("TERMINATED", None)
    assert "no room came free" in ended["status_reason"]


def test_what_fits_is_booked_and_what_never_could_is_refused(admin, member, blocker):
    assert book(member, "12:00", "13:00", wait=True)["status"] == "PENDING"
    no_room(try_book(member, "10:00", "11:00", whole(min=2), wait=True))
    no_room(try_book(member, "10:00", "11:00", whole(), whole(), wait=True))
    no_room(try_book(member, "now", "11:00", wait=True))


def test_a_lease_waits_for_a_failed_or_a_new_host(box, admin, member):
    host = add_host(admin)
    fail(admin, host)
    first, second = wait(member, "10:00", "11:00"), wait(member, "10:00", "11:00")
    recover(admin, host)
    assert [status(member, lease) for lease in (first, second)] == ["PENDING", "WAITING"]
    add_host(admin, "h2")
    box.tick()
    assert held(member, second) == {"h2": 1}


def test_a_new_request_cannot_jump_the_queue(box, member, stranger, blocker):
    waiting = wait(member, "11:00", "13:00")
    box.tick()
    delete(stranger, blocker)
    no_room(try_book(stranger, "12:00", "13:00"))
    assert status(member, waiting) == "PENDING"


def test_missing_slots_come_before_waiting_leases(box, admin, member, stranger):
    lost, _ = add_hosts(admin, 2)
    blocker = book(stranger, "10:00", "12:00", whole(**on("h2")))
    short = book(stranger, "10:00", "12:00")
    waiting = wait(member, "10:00", "12:00")
    fail(admin, lost)
    delete(stranger, blocker)
    box.tick()
    assert (held(stranger, short), status(member, waiting)) == ({"h2": 1}, "WAITING")


def test_pending_leases_are_moved_to_let_a_waiting_one_in(box, admin, member, stranger):
    add_hosts(admin, 2)
    movable = book(stranger, "10:00", "12:00")
    blocker = book(stranger, "10:00", "12:00", whole(**on("h2")))
    waiting = wait(member, "10:00", "12:00", whole(**on("h1")))
    box.tick()
    delete(stranger, blocker)
    box.tick()
    assert (held(member, waiting), held(stranger, movable)) == ({"h1": 1}, {"h2": 1})


def test_a_change_makes_a_waiting_lease_the_newest(box, member, stranger, blocker):
    first, second = (wait(member, "10:00", "11:00", instance(vcpus=8)) for _ in range(2))
    assert update(member, first, name="other")["queue_position"] == 1
    assert update(member, first, before_end_date="10:30")["queue_position"] == 1
    assert amend(member, first, vcpus=7)["queue_position"] == 2
    no_room(
        try_update(member, first, reservations=[{"id": first["reservations"][0]["id"], "vcpus": 9}])
    )
    refused(try_update(member, first, start_date="now"), 400, "still ahead")
    update(member, first, start_date="12:00", end_date="13:00")
    delete(member, second)
    box.tick()
    assert (status(member, first), dates(member, first)) == ("PENDING", ("12:00", "13:00"))


def test_a_waiting_lease_counts_as_a_lease_and_uses_nothing(box, admin, member, stranger, blocker):
    set_quota(admin, max_leases=3, concurrent={"hosts": 1})
    first, second = wait(member, "10:00", "11:00"), wait(member, "10:00", "11:00")
    wait(member, "11:00", "12:00")
    refused(try_book(member, "10:00", "11:00", wait=True), 403, "max_leases")
    add_host(admin, "h2")
    delete(stranger, blocker)
    box.tick()
    assert [status(member, lease) for lease in (first, second)] == ["PENDING", "WAITING"]
    set_quota(admin, concurrent={"hosts": 2})
    box.tick()
    assert status(member, second) == "PENDING"


def test_quota_that_is_given_back_elsewhere_lets_a_lease_in(box, admin, member, stranger, blocker):
    set_quota(admin, budget_hours={"hosts": 2})
    waiting = wait(member, "10:00", "12:00")
    later = book(member, "15:00", "16:00")
    delete(stranger, blocker)
    box.tick()
    assert status(member, waiting) == "WAITING"
    delete(member, later)
    box.tick()
    assert status(member, waiting) == "PENDING"


def test_a_change_of_its_second_reservation_lets_a_lease_in(box, admin, member, stranger):
    add_host(admin)
    book(stranger, "10:00", "11:00", instance(vcpus=4))
    lease = wait(member, "10:00", "11:00", instance(vcpus=2), instance(vcpus=4))
    box.tick()
    update(member, lease, reservations=[{"id": lease["reservations"][1]["id"], "vcpus": 2}])
    box.tick()
    assert status(member, lease) == "PENDING"


def test_giving_up_missing_slots_lets_a_lease_in(box, admin, member, stranger, blocker):
    set_quota(admin, concurrent={"hosts": 1})
    waiting = wait(member, "10:00", "11:00", whole(**on("h1")))
    lost = add_host(admin, "lost")
    short = book(member, "10:00", "11:00", whole(**on("lost")))
    fail(admin, lost)
    delete(stranger, blocker)
    box.tick()
    assert status(member, waiting) == "WAITING"
    delete(member, short)
    box.tick()
    assert status(member, waiting) == "PENDING"


def test_leases_move_up_one_behind_another(box, member, stranger, blocker):
    first = book(member, "12:00", "15:00", sooner=True, not_before=at("10:00"))
    fixed = book(stranger, "16:00", "17:00")
    second = book(member, "17:00", "19:00", sooner=True, not_before=at("10:00"))
    box.tick()
    assert [dates(member, lease)[0] for lease in (first, second)] == ["12:00", "17:00"]
    delete(stranger, blocker)
    box.tick()
    assert dates(member, first) == ("10:00", "13:00")
    assert dates(member, second) == ("13:00", "15:00")
    assert dates(stranger, fixed) == ("16:00", "17:00")
    assert history(member, second) == ["created", "sooner"]


@pytest.mark.parametrize(("notice", "start"), [(0, "10:30"), (20, "10:50"), (90, "12:00")])
def test_a_lease_starts_when_another_ends_early(box, member, stranger, blocker, notice, start):
    fields = {"duration_seconds": 7200, "sooner": True, "notice_minutes": notice}
    lease = book(member, "earliest", None, **fields)
    run_to(box, "10:00", "10:30")
    assert show(member, lease)["start_date"] == shown("12:00")
    update(stranger, blocker, end_date="now")
    box.tick()
    assert dates(member, lease)[0] == start
    assert status(member, lease) == ("PENDING" if notice else "ACTIVE")


def test_sooner_is_also_an_update(box, member, blocker):
    lease = book(member, "14:00", "16:00")
    assert update(member, lease, sooner=True, not_before=at("13:00"))["sooner"]
    box.tick()
    assert dates(member, lease) == ("13:00", "15:00")
    ok(member.put(lease_url(lease), json=show(member, lease) | {"sooner": False}))
    assert show(member, lease)["not_before"] is None
    run_to(box, "13:00")
    refused(try_update(member, lease, sooner=True), 409, "has started")


def test_an_earlier_start_never_costs_a_lease_hosts(box, admin, member, stranger, blocker):
    add_host(admin, "h2")
    lease = book(member, "12:00", "14:00", whole(min=1, max=2), sooner=True)
    box.tick()
    assert dates(member, lease)[0] == "12:00"


def test_a_waiting_lease_with_sooner_takes_an_earlier_start(box, member, stranger, blocker):
    lease = wait(member, "11:00", "11:30", sooner=True, notice_minutes=10)
    box.tick()
    assert (status(member, lease), dates(member, lease)) == ("PENDING", ("09:10", "09:40"))


@pytest.mark.parametrize(
    ("start", "fields", "words"),
    [
        ("13:00", {"notice_minutes": 5}, "notice_minutes: goes only with sooner"),
        ("13:00", {"not_before": at("12:00")}, "not_before: goes only"),
        ("13:00", {"sooner": True, "not_before": at("13:30")}, "not_before: must not be after"),
        ("13:00", {"sooner": True, "reservations": [whole(pinned=True)]}, "pinned"),
        ("10:00", {"notice_minutes": 5}, "notice_minutes: goes only with sooner"),
        ("10:00", {"sooner": True, "not_before": at("13:30")}, "not_before: must not be after"),
        ("10:00", {"sooner": True, "reservations": [whole(pinned=True)]}, "pinned"),
        ("earliest", {"wait": True}, "wait: needs a start_date"),
    ],
)
def test_bad_combinations_are_refused(member, blocker, start, fields, words):
    refused(try_book(member, start, None, duration_seconds=60, **fields), 400, words)
