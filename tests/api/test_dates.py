"""Dates in and out."""

import time

import pytest

from tests.support import (
    add_host,
    at,
    book,
    events,
    instance,
    ok,
    refused,
    run_to,
    show,
    shown,
    status,
    try_book,
    try_update,
    update,
)


@pytest.fixture
def six_hours_west():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "WEST+6")
        time.tzset()
        yield
    time.tzset()


def test_every_spelling_of_a_date_is_kept_to_the_second_in_utc(admin):
    add_host(admin, vcpus=99)
    for given, expected in {
        "2027-03-01 10:00": "10:00",
        "2027-03-01 10:00:07": "10:00:07",
        "2027-03-01T10:00:07": "10:00:07",
        "2027-03-01T10:00:07Z": "10:00:07",
        "2027-03-01T10:00:07.999999": "10:00:07",
        "2027-03-01T15:30+05:30": "10:00",
        "2027-02-28T23:00:00-11:00": "10:00",
        "now": "09:00",
    }.items():
        assert book(admin, given, "12:00", instance())["start_date"] == shown(expected), given


def test_the_servers_zone_does_not_matter(six_hours_west, box, admin):
    host = add_host(admin)
    lease = book(admin, "10:00", "11:00")
    assert lease["start_date"] == "2027-03-01T10:00:00.000000"
    assert lease["created_at"] == host["created_at"] == "2027-03-01 09:00:00"
    for clock, expected in [("09:59:59", "PENDING"), ("10:00", "ACTIVE"), ("11:00", "TERMINATED")]:
        run_to(box, clock)
        assert status(admin, lease) == expected


def test_a_date_within_the_last_minute_means_now(box, admin):
    add_host(admin)
    box.move_to(at("12:35:00"))
    for sent in ("now", "12:34:59", "12:34"):
        assert book(admin, sent, "14:00", instance())["start_date"] == shown("12:35")
    refused(try_book(admin, "12:33:59", "14:00", instance()), 400, "start_date")
    refused(try_book(admin, "12:34:10", "12:34:50", instance()), 400, "end_date")
    lease = book(admin, "13:00", "14:00", instance())
    refused(try_update(admin, lease, start_date="12:33:59"), 400, "start_date")
    assert update(admin, lease, start_date="12:34:30")["start_date"] == shown("12:35")
    box.move_to(at("13:00"))
    refused(try_update(admin, lease, end_date="12:58"), 400, "end_date")
    assert update(admin, lease, end_date="12:59:30")["end_date"] == shown("13:00")


def test_a_date_without_seconds_in_the_stored_minute_is_no_change(box, admin):
    add_host(admin)
    lease = book(admin, "10:00:30", "12:00:30")
    for now in ("09:00", "10:30"):
        run_to(box, now)
        lease = update(admin, lease, start_date="10:00", end_date="12:00", before_end_date="11:00")
        assert events(lease, "time") == [shown("10:00:30"), shown("11:00:30"), shown("12:00:30")]
    assert update(admin, lease, end_date="12:00:00")["end_date"] == shown("12:00")


def test_a_duration_may_stand_in_place_of_the_end(admin):
    add_host(admin)

    def lasting(duration, **fields):
        body = {"name": "train", "start_date": at("10:00"), "reservations": [instance()]}
        return admin.post("/v1/leases", json={**body, "duration_seconds": duration, **fields})

    for duration in (90, "90"):
        assert ok(lasting(duration), 201)["lease"]["end_date"] == shown("10:01:30")
    for duration in (0, -1, 1.5, True, "1h", [], 2**40, 10**30):
        refused(lasting(duration), 400, "duration_seconds")
    refused(lasting(90, end_date=at("12:00")), 400, "duration_seconds")


def test_an_end_may_be_a_hundred_years_away_and_no_more(admin):
    add_host(admin)
    refused(try_book(admin, "10:00", "2127-03-03 00:00"), 400, "end_date")
    lease = book(admin, "10:00", "2127-02-28 00:00")
    refused(try_update(admin, lease, end_date="2127-03-03 00:00"), 400, "end_date")


def test_dates_must_be_in_order(admin):
    add_host(admin)
    lease = book(admin, "10:00", "11:00", instance())
    for start, end in [("12:00", "11:00"), ("11:00", "11:00"), ("10:00", "now")]:
        refused(try_book(admin, start, end, instance()), 400, "end_date")
        refused(try_update(admin, lease, start_date=start, end_date=end), 400, "end_date")
    refused(try_update(admin, lease, start_date="11:30"), 400, "start_date")
    for outside in (at("09:59"), at("11:01")):
        refused(try_book(admin, "10:00", "11:00", before_end_date=outside), 400, "before_end_date")
        refused(try_update(admin, lease, before_end_date=outside), 400, "before_end_date")
    assert show(admin, lease) == lease
