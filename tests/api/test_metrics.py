"""/metrics from one process. tests/faults/test_metrics.py has several workers."""

import pytest
from prometheus_client import Counter

from blazarlite.testing import Sandbox
from tests.scrapes import Scrape
from tests.servers import free_port
from tests.support import (
    add_host,
    add_hosts,
    at,
    book,
    delete,
    fail,
    host_url,
    instance,
    lease_body,
    no_room,
    ok,
    on,
    refused,
    run_to,
    set_host,
    show,
    try_book,
    update,
    whole,
)


def scrape(admin):
    response = admin.get("/metrics")
    assert response.content_type == "text/plain; version=0.0.4; charset=utf-8", response.text
    return Scrape(response.text)


def late(admin):
    """Each event's count, and its seconds in all."""
    found = scrape(admin)
    seconds = found.by("event_lateness_seconds_sum", "event")
    counts = found.by("event_lateness_seconds_count", "event")
    return {
        event.removesuffix("_lease"): (counts[event], seconds.get(event, 0)) for event in counts
    }


def test_every_write_is_counted_as_a_hold_of_the_lock(admin):
    def holds():
        return scrape(admin).by("lock_hold_seconds_bucket", "le")["+Inf"]

    add_host(admin, "first")
    before = holds()
    add_host(admin, "second")
    assert holds() == before + 1


def test_only_an_admin_scrapes(box, admin, member):
    refused(box.app.test_client().get("/metrics"), 401)
    refused(member.get("/metrics"), 403)
    assert scrape(admin).by("booked_ratio", "resource") == {}


def test_requests_are_counted_by_template_whatever_is_sent(admin):
    for number in range(3):
        admin.get(f"/v1/leases/made-up-{number}")
        admin.get(f"/made-up-{number}")
        admin.open("/v1/leases", method=f"MADEUP{number}")
    admin.get("/v1/leases?name=made-up")
    admin.get("/v1/leases", headers={"OpenStack-API-Version": "reservation 9.9"})
    found = scrape(admin)
    assert found.by("requests_total", "method", "route", "status") == {
        "GET /v1/leases/{lease_id} 404": 3,
        "GET other 404": 3,
        "other other 405": 3,
        "GET /v1/leases 200": 1,
        "GET /v1/leases 406": 1,
    }
    assert found.total("request_duration_seconds_bucket", route="/v1/leases", le="+Inf") == 2
    assert found.total("request_duration_seconds_sum", route="/v1/leases") > 0
    with Sandbox() as other:
        other_admin = other.client()
        scrape(other_admin)
        assert scrape(other_admin).by("requests_total", "route") == {"/metrics": 1}


def test_a_reply_stands_though_it_cannot_be_counted(admin, monkeypatch, caplog):
    def no_space(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(Counter, "inc", no_space)
    add_host(admin)
    assert "request not counted" in caplog.text


def test_refusals_are_counted_by_what_was_limiting(admin, member):
    add_host(admin, resources={"fpga": 1})
    book(member, "10:00", "11:00", instance(vcpus=4, resources={"fpga": 1}))
    for reservation in (
        instance(vcpus=5),
        instance(resources={"fpga": 1}),
        instance(resources={"made-up-1": 1}),
        instance(resources={"made-up-2": 1}),
        instance(spread_by="made-up"),
        instance(**on("made-up")),
        whole(),
    ):
        no_room(try_book(member, "10:00", "11:00", reservation))
    no_room(member.post("/v1/leases?dry_run=True", json=lease_body("10:00", "11:00")))
    refused(try_book(member, "11:00", "10:00"), 400)
    assert scrape(admin).by("refusals_total", "cause") == {
        "vcpus": 1,
        "fpga": 1,
        "size": 2,
        "spread_by": 1,
        "properties": 1,
        "hosts": 1,
    }


@pytest.mark.settings(leases={"cleaning_minutes": 30})
def test_the_booked_share_is_of_this_moment(box, admin, member):
    add_hosts(admin, 2, resources={"gpu": 2})
    add_host(admin, "shared", cpu_allocation_ratio=2)
    fail(admin, add_host(admin, "broken"))
    book(member, "09:00", "10:00", whole(**on("h1")))
    book(member, "09:00", "11:00", instance(amount=2, vcpus=4, **on("shared")))
    book(member, "11:00", "12:00", instance(resources={"gpu": 1}, vcpus=0))
    found = scrape(admin)
    assert found.total("capacity", resource="vcpus") == 32
    assert found.total("booked", resource="vcpus") == 16
    shares = {"vcpus": 0.5, "memory_mb": 1 / 3, "disk_gb": 1 / 3, "gpu": 0.5, "hosts": 2 / 3}
    assert found.by("booked_ratio", "resource") == shares
    box.move_to(at("10:00"))
    assert scrape(admin).by("booked_ratio", "resource") == {"vcpus": 0.25, "hosts": 1 / 3}
    box.move_to(at("11:00"))
    assert scrape(admin).by("booked_ratio", "resource") == {"gpu": 0.25, "hosts": 1 / 3}


def test_like_and_unlike_slots_on_one_host_are_all_booked(admin, member):
    add_host(admin, cpu_allocation_ratio=2)
    for amount, vcpus in ((2, 1), (3, 1), (1, 4)):
        book(member, "09:00", "10:00", instance(amount=amount, vcpus=vcpus))
    found = scrape(admin)
    assert found.total("booked", resource="vcpus") == 9
    assert found.total("booked", resource="hosts") == 1


def test_leases_and_hosts_are_counted_by_state(box, admin, member):
    def states():
        found = scrape(admin)
        names = ("leases_degraded", "leases_missing_resources")
        names += ("hosts", "hosts_failed", "hosts_disabled")
        return found.by("leases", "status"), [found.total(name) for name in names]

    first, second, spare, gone = add_hosts(admin, 4)
    set_host(admin, spare, enabled=False)
    fail(admin, gone)
    ok(admin.delete(host_url(gone)), 204)
    lease = book(member, "09:00", "10:00", instance(), instance())
    book(member, "12:00", "13:00")
    delete(member, book(member, "14:00", "15:00"))
    box.tick()
    assert states() == ({"ACTIVE": 1, "PENDING": 1}, [0, 0, 3, 0, 1])
    fail(admin, first)
    box.tick()
    assert show(member, lease)["degraded"]
    assert states()[1] == [1, 0, 3, 1, 1]
    fail(admin, second)
    assert states()[1] == [2, 2, 3, 2, 1]
    run_to(box, "10:00")
    assert states() == ({"TERMINATED": 1, "PENDING": 1}, [1, 1, 3, 2, 1])


def test_lateness_runs_until_the_driver_is_done_and_outlasts_a_restart(box, admin, driver):
    add_host(admin)
    book(admin, "10:00", "12:00")
    box.move_to(at("10:00:07"))
    assert scrape(admin).total("overdue_seconds") == 7
    driver.fail("on_start", times=1)
    box.tick()
    assert late(admin) == {}
    assert scrape(admin).total("overdue_seconds") == 0
    run_to(box, "10:00:10", "11:00:03")
    box.restart()
    driver.during("on_end", lambda _: box.advance(hours=2))
    run_to(box, "12:00", "15:00")
    assert late(admin) == {"start": (1, 10), "before_end": (1, 3), "end": (1, 7200)}
    found = scrape(admin)
    bars = {
        event: list(found.by("event_lateness_seconds_bucket", "le", event=f"{event}_lease"))
        for event in ("start", "end")
    }
    assert bars == {
        "start": ["10.0", "30.0", "60.0", "300.0", "900.0", "3600.0", "+Inf"],
        "end": ["+Inf"],
    }


def test_what_users_change_is_not_lateness(box, admin):
    add_hosts(admin, 3)
    shortened, deleted, extended = (book(admin, "09:00", "17:00") for _ in range(3))
    delete(admin, book(admin, "18:00", "19:00"))
    box.tick()
    box.move_to(at("12:00"))
    update(admin, shortened, end_date="now")
    delete(admin, deleted)
    run_to(box, "12:00:01", "16:00")
    box.move_to(at("16:50"))
    update(admin, extended, end_date="17:10")
    run_to(box, "16:50", "17:10")
    assert late(admin) == {"start": (3, 0), "before_end": (3, 1), "end": (3, 2)}


def test_undelivered_notifications_are_counted(sandbox):
    smtp = {"smtp": f"smtp://127.0.0.1:{free_port()}", "sender": "leases@example.org"}
    box = sandbox(settings={"email": smtp})
    admin = box.client(email="ops@example.org")
    add_host(admin)
    assert scrape(admin).total("notifications_oldest_seconds") == 0
    for hour in ("10", "11"):
        book(admin, f"{hour}:00", f"{hour}:30")
        box.advance(seconds=20)
    assert scrape(admin).total("notifications_waiting") == 2
    assert scrape(admin).total("notifications_oldest_seconds") == 40


def test_a_quota_is_a_cause_of_refusal(admin, member):
    add_host(admin)
    ok(admin.put("/v1/quotas/vision-lab", json={"max_duration_hours": 1}))
    refused(try_book(member, "10:00", "12:00"), 403, name="QuotaExceeded")
    refused(member.get("/v1/aggregates"), 403)
    assert scrape(admin).by("refusals_total", "cause") == {"quota": 1}


def test_maintenance_is_counted_by_host_and_is_not_booked(box, admin):
    first, _ = add_hosts(admin, 2)
    for start, end in (("10:00", "12:00"), ("11:00", "13:00")):
        window = {"hosts": [first["id"]], "start_date": at(start), "end_date": at(end)}
        ok(admin.post("/v1/maintenance", json=window | {"reason": "firmware"}), 201)
    for clock, hosts in (("09:59:59", 0), ("11:30", 1), ("13:00", 0)):
        box.move_to(at(clock))
        assert scrape(admin).total("hosts_in_maintenance") == hosts
        assert scrape(admin).by("booked_ratio", "resource") == {}
    assert ok(admin.get("/v1/usage"))["usage"] == []
