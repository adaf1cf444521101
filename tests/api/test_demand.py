"""The record of what was refused, or waited and was never granted."""

import pytest

from blazarlite.scheduling import unmet
from blazarlite.store import unmet as stored
from tests.support import (
    add_host,
    at,
    book,
    delete,
    instance,
    lease_body,
    no_room,
    ok,
    refused,
    run_to,
    shown,
    try_amend,
    try_book,
    try_update,
    update,
    whole,
)
from tests.tables import contents

H100 = {"resource_properties": ["==", "$gpu_model", "H100"]}


def gpus(count, **fields):
    return instance(resources={"gpu": count}, **fields)


@pytest.fixture(autouse=True)
def blocker(admin, stranger):
    """It has every GPU from 10:00 to 12:00."""
    add_host(admin, resources={"gpu": 8}, gpu_model="H100")
    return book(stranger, "10:00", "12:00", gpus(8))


def demand(admin, query=""):
    return [
        (
            row["project_id"],
            row["limiting"],
            row.get("gpu_model"),
            row["requests"],
            row["hours"]["gpu"],
        )
        for row in ok(admin.get(f"/v1/demand?{query}"))["demand"]
    ]


def test_refusals_are_summed_by_project_cause_and_model(box, admin, member, stranger):
    no_room(try_book(member, "10:00", "12:00", gpus(2, amount=2)))
    no_room(try_book(member, "10:00", "11:00", gpus(1)))
    no_room(try_book(member, "10:00", "11:00", gpus(1, **H100)))
    unowned = {"resource_properties": ["in", "$gpu_model", ["H200", "B200"]]}
    no_room(try_book(stranger, "13:00", "14:00", gpus(4, **unowned)))
    no_room(try_book(stranger, "11:00", "14:00", whole()))
    box.tick()
    box.restart()
    assert demand(admin) == [
        ("speech-lab", "hosts", None, 1, 24),
        ("speech-lab", "properties", "B200 or H200", 1, 4),
        ("vision-lab", "gpu", None, 2, 9),
        ("vision-lab", "gpu", "H100", 1, 1),
    ]
    assert ok(admin.get("/v1/demand?project_id=speech-lab"))["demand"][0] == {
        "project_id": "speech-lab",
        "limiting": "hosts",
        "requests": 1,
        "hours": {"vcpus": 24, "memory_mb": 3 * 8192, "disk_gb": 300, "gpu": 24, "hosts": 3},
    }
    refused(member.get("/v1/demand"), 403)


def test_hours_are_cut_to_the_window_and_to_each_day(admin, member):
    no_room(try_book(member, "11:00", at("02:00", 1), gpus(1)))
    assert demand(admin, f"start_date={at('23:00')}") == [("vision-lab", "gpu", None, 1, 3)]
    assert demand(admin, f"end_date={at('11:00')}") == []
    periods = ok(admin.get("/v1/demand"))["periods"]
    assert [(day["start_date"], day["demand"][0]["hours"]["gpu"]) for day in periods] == [
        (shown("00:00"), 13),
        (shown("00:00", 1), 2),
    ]
    [long] = ok(admin.get("/v1/demand?start_date=1970-01-01"))["periods"]
    assert long["demand"][0]["hours"]["gpu"] == 15
    refused(admin.get(f"/v1/demand?start_date={at('10:00')}&end_date={at('10:00')}"), 400)


def test_a_repeat_counts_once_and_another_users_wish_again(box, admin, member):
    for minute in range(3):
        box.advance(minutes=1)
        for name in ("train", f"try-{minute}"):
            no_room(try_book(member, "now", None, gpus(1), name=name, duration_seconds=7200))
        box.tick()
    no_room(try_book(member, "10:00", "10:30", gpus(1)))
    assert demand(admin) == [("vision-lab", "gpu", None, 1, 2)]
    no_room(try_book(box.client("member", "vision-lab", "bo"), "10:00", "12:00", gpus(1)))
    assert demand(admin) == [("vision-lab", "gpu", None, 2, 4)]


def test_a_wish_that_overlaps_two_earlier_ones_counts_once(admin, member, stranger, blocker):
    for window in (("10:00", "10:30"), ("11:00", "12:00"), ("10:15", "11:05")):
        no_room(try_book(member, *window, gpus(2)))
    assert demand(admin) == [("vision-lab", "gpu", None, 2, 3)]
    no_room(try_book(member, "10:00", "12:00", gpus(2)))
    assert demand(admin) == [("vision-lab", "gpu", None, 1, 4)]
    delete(stranger, blocker)
    book(member, "10:00", "12:00", gpus(2))
    assert demand(admin) == []


def test_a_dry_run_an_offer_and_a_fixed_limit_do_not_count(admin, member):
    body = lease_body("10:00", "11:00", gpus(1))
    no_room(member.post("/v1/leases?dry_run=true", json=body))
    wish = {"reservations": [gpus(16)], "duration_seconds": 60}
    assert ok(member.post("/v1/offers", json=wish))["offers"] == []
    imported = ok(admin.post("/v1/lease-imports?dry_run=true", json={"entries": [{"lease": body}]}))
    assert imported["results"][0]["outcome"] == "refused"
    ok(admin.put("/v1/quotas/vision-lab", json={"concurrent": {"gpu": 1}}))
    refused(try_book(member, "13:00", "14:00", gpus(2)), 403)
    assert demand(admin) == []


@pytest.mark.parametrize(
    ("start", "end", "size", "is_met"),
    [
        ("10:00", "12:00", 2, True),
        ("10:30", "12:00", 2, True),
        ("09:30", "11:30", 2, True),
        ("12:00", "14:00", 2, True),
        ("13:00", "15:00", 2, False),
        ("10:00", "10:30", 2, False),
        ("10:00", "12:00", 1, False),
    ],
)
def test_a_later_booking_meets_a_wish(admin, member, stranger, blocker, start, end, size, is_met):
    no_room(try_book(member, "10:00", "12:00", gpus(2)), "fits from 2027-03-01 12:00")
    delete(stranger, blocker)
    ok(member.post("/v1/leases?dry_run=true", json=lease_body(start, end, gpus(size))), 201)
    assert len(demand(admin)) == 1
    book(member, start, end, gpus(size))
    assert len(demand(admin)) == (not is_met)


def test_an_earlier_booking_meets_nothing(admin, stranger):
    no_room(try_book(stranger, "10:00", "12:00", gpus(8)))
    assert demand(admin) == [("speech-lab", "gpu", None, 1, 16)]


def test_a_booking_meets_a_refusal_that_another_server_writes_later(
    sandbox, admin, member, stranger, blocker
):
    other = sandbox()
    no_room(try_book(other.client("member", "vision-lab", "user-1"), "10:00", "11:00", gpus(1)))
    delete(stranger, blocker)
    book(member, "10:00", "11:00", gpus(1))
    assert demand(admin) == []
    assert len(demand(other.client())) == 1
    assert demand(admin) == []


def test_a_waiting_lease_counts_only_if_it_is_never_granted(box, admin, member, stranger, blocker):
    no_room(try_book(member, "10:00", "11:00", gpus(1, **H100)))
    granted, withdrawn, _ = (
        ok(try_book(member, start, end, size, wait=True), 202)["lease"]
        for start, end, size in (
            ("11:00", "12:00", gpus(4)),
            ("11:00", "12:00", gpus(2)),
            ("10:00", "11:00", gpus(1, **H100)),
        )
    )
    assert demand(admin) == []
    delete(member, withdrawn)
    run_to(box, "10:00")
    update(stranger, blocker, end_date="now")
    run_to(box, "10:01", "11:00", "12:00")
    assert ok(member.get(f"/v1/leases/{granted['id']}"))["lease"]["status_reason"] is None
    assert demand(admin) == [("vision-lab", "gpu", None, 1, 2), ("vision-lab", "gpu", "H100", 1, 1)]


def test_a_displaced_lease_counts_for_all_that_it_asked(box, admin, member, stranger):
    book(member, "13:00", "17:00", gpus(8), preemptible=True)
    book(stranger, "15:00", "17:00", gpus(8))
    book(stranger, "13:00", "15:00", gpus(8))
    run_to(box, "13:00")
    assert demand(admin) == [("vision-lab", "gpu", None, 1, 32)]


def test_growth_beyond_a_hosts_size_counts(box, admin, stranger, blocker):
    run_to(box, "10:00")
    no_room(try_amend(stranger, blocker, resources={"gpu": 12}))
    assert demand(admin) == [("speech-lab", "gpu", None, 1, 8)]


def test_a_change_counts_for_what_it_would_add(box, admin, member, stranger, blocker):
    lease = book(member, "now", "10:00", gpus(4))
    later = book(member, "13:00", "14:00", gpus(1))
    box.tick()
    no_room(try_update(member, later, start_date="10:00", end_date="11:00"))
    assert demand(admin) == []
    no_room(try_update(member, lease, end_date="12:00"))
    no_room(try_amend(member, later, amount=9))
    assert demand(admin, f"end_date={at('12:00')}") == [("vision-lab", "gpu", None, 1, 8)]
    delete(stranger, blocker)
    update(member, lease, end_date="12:00")
    assert [row[3:] for row in demand(admin)] == [(1, 8)]


@pytest.mark.parametrize(("on_conflict", "code"), [("refuse", 409), ("skip", 201)])
def test_a_series_counts_for_the_occurrence_without_room(admin, member, on_conflict, code):
    body = lease_body("10:00", "11:00", gpus(2), rrule="FREQ=DAILY;COUNT=3")
    ok(member.post("/v1/series", json=body | {"on_conflict": on_conflict}), code)
    assert demand(admin) == [("vision-lab", "gpu", None, 1, 2)]


def test_refusals_write_nothing_and_take_bounded_space(box, admin, member, stranger, monkeypatch):
    monkeypatch.setattr(unmet, "MOST_BUFFERED", 6)
    monkeypatch.setattr(stored, "KEPT_FOR_A_PROJECT", 3)
    before = contents(box.database)
    no_room(try_book(stranger, "10:00", "11:00", gpus(1)))
    for count in range(1, 9):
        no_room(try_book(member, "10:00", "11:00", gpus(count)))
    assert contents(box.database) == before
    assert [row[3:] for row in demand(admin)] == [(1, 1), (3, 3 + 4 + 5)]
