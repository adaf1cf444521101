"""Plans are made outside the lock and again if stale, and one queue entry holds up no other."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from blazarlite.model.host_fields import FailedBy
from blazarlite.planner.search.budget import Budget
from blazarlite.scheduling import queue, schedule
from blazarlite.scheduling.healing import fail_hosts
from blazarlite.scheduling.writing import work_off_queue, write_transaction
from blazarlite.store.database import Database
from tests.operating import close, stays, try_close
from tests.support import (
    add_host,
    add_hosts,
    at,
    book,
    everything,
    fail,
    flags,
    held,
    host_url,
    instance,
    lease_body,
    lease_url,
    ok,
    on,
    refused,
    run_for,
    run_to,
    try_book,
    try_update,
    whole,
)


@pytest.fixture
def after_planning(monkeypatch):
    """Runs each action given to it between one plan and the write that is to apply it."""
    reconcile, actions = schedule.reconcile, []

    def interrupted(snapshot, wishes, budget=None):
        plan = reconcile(snapshot, wishes, budget)
        if budget and actions and not plan.needs_search:
            actions.pop(0)()
        return plan

    monkeypatch.setattr(schedule, "reconcile", interrupted)
    return actions.append


def test_no_dry_run_offer_or_preview_takes_the_lock(box, admin, monkeypatch):
    first, second, _ = add_hosts(admin, 3)
    lease = book(admin, "10:00", "11:00")
    closed = close(admin, "15:00", "16:00", second)
    before = everything(admin)
    only_h1 = lease_body("10:00", "11:00", whole(**on("h1")))
    window = {"hosts": [first["id"]], "start_date": at("10:00"), "end_date": at("11:00")}
    moving = {"reservation_id": lease["reservations"][0]["id"], "from_host": first["id"]}
    with monkeypatch.context() as patch:
        patch.delattr(Database, "write")
        for method, path, body in [
            (admin.post, "/v1/leases", only_h1),
            (admin.put, lease_url(lease), {"end_date": at("12:00")}),
            (admin.post, "/v1/series", only_h1 | {"rrule": "FREQ=DAILY;COUNT=3"}),
            (admin.post, "/v1/maintenance", window),
            (admin.post, f"/v1/maintenance/{closed['maintenance']['id']}/call-off", None),
            (admin.post, "/v1/moves", moving),
            (admin.post, f"{host_url(first)}/fail", None),
            (admin.post, f"{host_url(first)}/recover", None),
        ]:
            assert method(f"{path}?dry_run=true", json=body).status_code in (200, 201), path
        ok(admin.post("/v1/offers", json={"duration_seconds": 60, "reservations": [whole()]}))
    assert everything(admin) == before


def test_an_update_whose_room_was_taken_is_planned_again(admin, stranger, after_planning):
    add_hosts(admin, 2)
    lease = book(admin, "10:00", "11:00")
    after_planning(lambda: book(stranger, "11:00", "12:00", whole(pinned=True)))
    ok(try_update(admin, lease, end_date="12:00"))
    assert held(admin, lease) == {"h2": 1}


def test_maintenance_sees_a_booking_that_was_made_while_it_was_planned(admin, after_planning):
    first, _ = add_hosts(admin, 2)
    made = []
    after_planning(lambda: made.append(book(admin, "10:00", "11:00")))
    assert len(ok(try_close(admin, "10:00", "11:00", first), 201)["affected"]) == 1
    assert held(admin, made[0]) == {"h2": 1}


def test_a_quota_that_was_spent_during_planning_refuses_the_plan(admin, member, after_planning):
    add_hosts(admin, 2)
    ok(admin.put("/v1/quotas/vision-lab", json={"concurrent": {"hosts": 1}}))
    lease = book(member, "10:00", "11:00")
    after_planning(lambda: book(member, "11:00", "12:00", whole(**on("h2"))))
    refused(try_update(member, lease, end_date="12:00"), 403, name="QuotaExceeded")


def test_a_plan_that_keeps_going_stale_is_503(admin, after_planning, monkeypatch):
    add_hosts(admin, 1)
    lease = book(admin, "10:00", "11:00")
    monkeypatch.setattr(schedule, "_PATIENCE_SECONDS", 0)
    after_planning(lambda: add_host(admin, "h2"))
    refused(try_update(admin, lease, end_date="12:00"), 503, "kept changing")
    ok(try_update(admin, lease, end_date="12:00"))


def test_a_search_that_the_machine_keeps_waiting_is_503(admin, monkeypatch):
    add_hosts(admin, 2)
    book(admin, "10:00", "11:00")
    waited = iter(range(0, 10**9, 100))
    begin = Budget.__init__
    with monkeypatch.context() as patch:
        patch.setattr(Budget, "__init__", lambda it, s, cpu, _: begin(it, s, cpu, waited.__next__))
        refused(try_book(admin, "10:00", "11:00", whole(**on("h1"))), 503)
    book(admin, "10:00", "11:00", whole(**on("h1")))


def test_extensions_that_each_need_a_move_are_all_accepted_at_once(box, admin):
    count = 8
    add_hosts(admin, count)
    running = [book(admin, "now", "10:00") for _ in range(count)]
    for _ in range(count):
        book(admin, "10:00", "11:00")
    for number in range(count):
        add_host(admin, f"spare-{number}")
    run_to(box, "09:00")

    def extend(lease):
        return try_update(box.client(), lease, end_date="11:00").status_code

    with ThreadPoolExecutor(count) as pool:
        assert list(pool.map(extend, running)) == [200] * count


@pytest.mark.settings(driver={"health_failures": 1})
def test_running_leases_are_healed_first_and_minimums_before_standby(
    box, admin, driver, monkeypatch
):
    monkeypatch.setattr(queue, "BATCH", 1)
    add_host(admin, "h1", vcpus=4)
    pending = [book(admin, start, "12:00", instance(vcpus=1)) for start in ("11:00", "10:00")]
    running = book(admin, "now", "12:00", instance(vcpus=1, standby=1))
    add_host(admin, "h2", vcpus=2)
    driver.down = {"h1"}
    run_for(box, 1, minutes=2)
    assert [held(admin, lease) for lease in (running, *pending)] == [{"h2": 1}, {}, {"h2": 1}]


def test_an_entry_that_cannot_be_served_holds_up_no_other(box, admin, monkeypatch, caplog):
    [host] = add_hosts(admin, 1)
    leases = [book(admin, "10:00", "11:00", instance(vcpus=1)) for _ in range(4)]
    fail(admin, host)
    monkeypatch.setattr(queue, "BATCH", 1)
    add_host(admin, "h2")
    goals, broken = queue.healing_goals, leases[1]["reservations"][0]["id"]

    def failing(site, bookings, with_spares):
        assert broken not in [booking.uuid for booking in bookings]
        return goals(site, bookings, with_spares)

    monkeypatch.setattr(queue, "healing_goals", failing)
    box.tick()
    assert [flags(admin, lease) for lease in leases] == [set(), {"missing"}, set(), set()]
    assert "queue entry set aside" in caplog.text


@pytest.mark.settings(driver={"health_failures": 1})
def test_a_due_entry_is_ahead_of_requests_for_all_of_its_time(box, admin, stranger, monkeypatch):
    h1, h2 = add_hosts(admin, 2)
    book(admin, "09:30", "09:45", instance(**on("h1")))
    lease = book(admin, "10:00", "14:00", instance(vcpus=8))
    close(admin, "13:00", "14:00", h1, h2, force=True)
    assert stays(admin, lease) == ["h1 10:00-13:00"]
    monkeypatch.setattr(queue, "BATCH", 1)
    with write_transaction(box._context) as tx:
        fail_hosts(tx, {int(h1["id"]): "down"}, FailedBy.HEALTH)
    refused(try_book(stranger, "10:00", "11:00"), 409)
    assert stays(admin, lease) == ["h2 10:00-13:00"]


@pytest.mark.settings(planner={"rearrange_seconds": 60})
def test_a_search_may_take_as_long_as_the_settings_allow(box, admin, monkeypatch):
    add_hosts(admin, 2)
    book(admin, "12:00", "13:00")
    plan = schedule.reconcile

    def slow(snapshot, wishes, budget=None):
        if budget and budget.granted:
            box.advance(seconds=31)
        return plan(snapshot, wishes, budget)

    monkeypatch.setattr(schedule, "reconcile", slow)
    book(admin, "12:00", "13:00", whole(**on("h1")))


def test_the_queue_drains_in_the_second_in_which_a_booking_ends(box, admin, monkeypatch):
    lost = add_host(admin, "h1", rack="a")
    add_host(admin, "h2", rack="a")
    for _ in range(2):
        book(admin, "09:00", "12:00", instance(amount=2, affinity=False))
    book(admin, "09:00", "10:00", instance(**on("h2")))
    fail(admin, lost)
    monkeypatch.setattr(queue, "BATCH", 1)
    box.move_to(at("10:00"))
    turns = iter(range(20))
    work_off_queue(box._context, must_stop=lambda: next(turns, None) is None)
    assert next(turns, None) is not None, "the queue is still due after 20 batches"


def test_a_dry_run_is_503_while_a_backlog_may_take_the_room(admin, stranger, monkeypatch):
    [host] = add_hosts(admin, 1)
    for _ in range(8):
        book(admin, "10:00", "11:00", instance())
    fail(admin, host)
    monkeypatch.setattr(queue, "BATCH", 2)
    add_host(admin, "h2")
    body = lease_body("10:00", "11:00", instance())
    refused(stranger.post("/v1/leases?dry_run=true", json=body), 503, "being healed")
