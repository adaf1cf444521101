"""Failed hosts: what moves, what is owed, and who is refilled first."""

import pytest

from tests.support import (
    add_host,
    add_hosts,
    amend,
    book,
    bound,
    delete,
    everything,
    fail,
    flags,
    held,
    host_body,
    instance,
    no_room,
    ok,
    on,
    recover,
    refused,
    run_to,
    set_host,
    show,
    status,
    try_amend,
    try_book,
    try_update,
    update,
    whole,
)

staying_put = pytest.mark.settings(leases={"heal_active": False})


def ids(*leases):
    return [lease["reservations"][0]["id"] for lease in leases]


def test_an_active_reservation_moves_and_its_healthy_slots_stay_put(box, admin, driver):
    hosts = add_hosts(admin, 3)
    lease = book(admin, "now", "12:00", instance(vcpus=4, amount=3))
    run_to(box, "09:00", "10:00")
    assert held(admin, lease) == {"h1": 2, "h2": 1}
    answer = fail(admin, hosts[1])
    assert (answer["moved"], answer["missing"]) == (ids(lease), [])
    assert (held(admin, lease), flags(admin, lease)) == ({"h1": 2, "h3": 1}, {"changed"})
    box.tick()
    bind, (release,) = driver.changes("on_start")[-1], driver.changes("on_end")
    assert (bind.added, bind.reason) == (["h3"], "change")
    assert (release.removed, release.reason) == (["h2"], "change")
    assert (status(admin, lease), bound(admin)) == ("ACTIVE", ["h1", "h3"])


def test_a_pending_reservation_moves_unflagged_and_an_ended_one_not_at_all(box, admin):
    host, _ = add_hosts(admin, 2)
    ended, pending = book(admin, "now", "10:00"), book(admin, "11:00", "12:00")
    run_to(box, "09:00", "10:00")
    ended = show(admin, ended)
    assert fail(admin, host)["moved"] == ids(pending)
    assert (held(admin, pending), flags(admin, pending)) == ({"h2": 1}, set())
    assert show(admin, ended) == ended


def test_failing_and_recovering_are_safe_to_repeat(admin):
    host, _ = add_hosts(admin, 2)
    lease = book(admin, "10:00", "11:00")
    for act, failed in [(recover, False), (fail, True), (recover, False)]:
        first = act(admin, host)["host"]
        assert (first["failed"], first["reservable"]) == (failed, not failed)
        assert bool(first["failed_reason"]) is failed
        before = everything(admin)
        assert act(admin, host) == {"host": first, "moved": [], "missing": [], "affected": []}
        assert everything(admin) == before
    assert held(admin, lease) == {"h2": 1}


@pytest.mark.parametrize("start", ["now", "10:00"], ids=["active", "pending"])
def test_slots_that_share_a_host_move_together_or_not_at_all(admin, start):
    h1, h2, h3 = add_hosts(admin, 3)
    lease = book(admin, start, "12:00", instance(vcpus=2, amount=3, affinity=True))
    book(admin, start, "12:00", instance(vcpus=4, **on("h2")))
    fail(admin, h1)
    assert held(admin, lease) == {"h3": 3}
    assert fail(admin, h3)["missing"] == ids(lease)
    assert held(admin, lease) == {}
    set_host(admin, h2, vcpus=10)
    assert held(admin, lease) == {"h2": 3}


@pytest.mark.parametrize("start", ["now", "10:00"], ids=["active", "pending"])
def test_slots_kept_apart_go_missing_rather_than_share(admin, start):
    h1, _, _ = add_hosts(admin, 3)
    lease = book(admin, start, "12:00", instance(amount=3, affinity=False))
    assert fail(admin, h1)["missing"] == ids(lease)
    assert held(admin, lease) == {"h2": 1, "h3": 1}
    add_host(admin, "h4")
    assert held(admin, lease) == {"h2": 1, "h3": 1, "h4": 1}
    assert "missing" not in flags(admin, lease)


@pytest.mark.parametrize("field", ["resource_properties", "hypervisor_properties"])
def test_healing_and_refilling_obey_the_filter(admin, field):
    host = add_host(admin, rack="r1")
    other = add_host(admin, "h2", rack="r2")
    add_host(admin, "rackless")
    lease = book(admin, "10:00", "11:00", whole(**{field: ["==", "$rack", "r1"]}))
    fail(admin, host)
    assert (held(admin, lease), flags(admin, lease)) == ({}, {"missing"})
    set_host(admin, other, rack="r1")
    assert (held(admin, lease), flags(admin, lease)) == ({"h2": 1}, set())


def test_in_a_shortage_the_active_lease_moves_and_the_other_waits_for_recovery(box, admin):
    host = add_host(admin)
    add_host(admin, "spare", vcpus=4)
    pending = book(admin, "11:00", "13:00", instance(vcpus=4))
    active = book(admin, "10:00", "12:00", instance(vcpus=4))
    run_to(box, "10:00", "10:30")
    answer = fail(admin, host)
    assert (answer["moved"], answer["missing"]) == (ids(active), ids(pending))
    assert (held(admin, active), flags(admin, active)) == ({"spare": 1}, {"changed"})
    assert (held(admin, pending), flags(admin, pending)) == ({}, {"missing"})
    assert recover(admin, host)["missing"] == []
    assert (held(admin, pending), flags(admin, pending)) == ({"h1": 1}, set())
    assert (held(admin, active), flags(admin, active)) == ({"spare": 1}, {"changed"})


def test_healing_and_refilling_serve_the_active_first_and_then_by_start(admin):
    host = add_host(admin)
    leases = [book(admin, start, "14:00", instance()) for start in ("12:00", "11:00", "now")]
    spare = add_host(admin, "spare", vcpus=1)
    fail(admin, host)
    for vcpus, served in [(1, [0, 0, 1]), (2, [0, 1, 1]), (3, [1, 1, 1])]:
        set_host(admin, spare, vcpus=vcpus)
        assert [len(held(admin, lease)) for lease in leases] == served


def test_a_failed_host_is_not_capacity_even_after_a_restart(box, admin):
    host, _ = add_hosts(admin, 2)
    fail(admin, host)
    lease = book(admin, "12:00", "13:00")
    for _ in range(2):
        no_room(try_book(admin, "10:00", "11:00", whole(min=2)))
        no_room(try_amend(admin, lease, min=2, max=2))
        box.restart()
    recover(admin, host)
    no_room(try_book(admin, "10:00", "11:00", whole(min=3)))
    assert len(held(admin, book(admin, "10:00", "11:00", whole(min=2, max=3)))) == 2


def test_only_hosts_below_the_minimum_are_owed(admin):
    h1, h2, _ = add_hosts(admin, 3)
    lease = book(admin, "10:00", "11:00", whole(min=2, max=3))
    assert (fail(admin, h1)["missing"], flags(admin, lease)) == ([], set())
    assert (fail(admin, h2)["missing"], flags(admin, lease)) == (ids(lease), {"missing"})


FREEINGS = {
    "delete": lambda admin, blocker, hosts: delete(admin, blocker),
    "shorten": lambda admin, blocker, hosts: update(admin, blocker, end_date="11:00"),
    "defer": lambda admin, blocker, hosts: update(admin, blocker, start_date="12:00"),
    "lower": lambda admin, blocker, hosts: amend(admin, blocker, amount=1),
    "recover": lambda admin, blocker, hosts: recover(admin, hosts[0]),
    "enlarge": lambda admin, blocker, hosts: set_host(admin, hosts[1], vcpus=12),
    "add": lambda admin, blocker, hosts: add_host(admin, "new", vcpus=4),
    "bulk": lambda admin, blocker, hosts: ok(
        admin.post("/v1/os-hosts/bulk", json={"hosts": [host_body("new", vcpus=4)]})
    ),
}


@pytest.mark.parametrize("freeing", FREEINGS)
def test_freed_capacity_goes_to_what_is_owed_before_any_new_request(box, admin, freeing):
    hosts = [add_host(admin, vcpus=4), add_host(admin, "h2")]
    owed = book(admin, "11:00", "12:00", instance(vcpus=4))
    blocker = book(admin, "10:00", "13:00", instance(vcpus=4, amount=2))
    assert fail(admin, hosts[0])["missing"] == ids(owed)
    box.restart()
    FREEINGS[freeing](admin, blocker, hosts)
    assert (len(held(admin, owed)), flags(admin, owed)) == (1, set())
    no_room(try_book(admin, "11:00", "12:00", instance(vcpus=5)))


@pytest.mark.parametrize("cleaning", [0, 10])
@pytest.mark.parametrize("ticked", [True, False], ids=["by-the-tick", "ahead-of-a-new-request"])
def test_what_is_owed_is_refilled_as_time_passes(sandbox, driver, cleaning, ticked):
    box = sandbox(driver=driver, settings={"leases": {"cleaning_minutes": cleaning}})
    admin = box.client()
    host, _ = add_hosts(admin, 2)
    owed = book(admin, "now", "14:00")
    book(admin, "now", "11:00", name="blocker")
    box.tick()
    fail(admin, host)
    run_to(box, "09:00", "10:59:59" if not cleaning else "11:09:59")
    assert (status(admin, owed), held(admin, owed)) == ("ACTIVE", {})
    box.advance(seconds=1)
    if not ticked:
        no_room(try_book(admin, "now", "12:00"))
    box.tick()
    assert (held(admin, owed), flags(admin, owed)) == ({"h2": 1}, {"changed"})
    assert driver.moves[-2:] == ["release blocker h2", "bind train h2"]


def test_a_replacement_needs_room_only_from_now_on(box, admin):
    host, _ = add_hosts(admin, 2)
    lease = book(admin, "10:00", "13:00")
    book(admin, "10:00", "11:00")
    run_to(box, "10:00", "11:00")
    assert fail(admin, host)["moved"] == ids(lease)


@pytest.mark.parametrize("left", [1, 0])
def test_a_lease_that_is_owed_slots_starts_with_what_it_has(box, admin, left):
    hosts = add_hosts(admin, 1 + left)
    lease = book(admin, "10:00", "12:00", whole(min=1 + left))
    fail(admin, hosts[0])
    run_to(box, "10:00")
    assert (status(admin, lease), bound(admin)) == ("ACTIVE", ["h2"] * left)
    assert flags(admin, lease) == {"missing"}
    recover(admin, hosts[0])
    box.tick()
    assert bound(admin) == ["h1", *["h2"] * left]


@pytest.mark.parametrize("ending", ["ends", "is deleted"])
def test_nothing_is_owed_to_a_lease_that_is_over(box, admin, ending):
    host = add_host(admin)
    lease = book(admin, "now", "10:00")
    fail(admin, host)
    run_to(box, "09:00", "10:00") if ending == "ends" else delete(admin, lease)
    assert recover(admin, host)["moved"] == []
    book(admin, "now", "12:00")


@pytest.mark.parametrize("start", ["now", "10:00"], ids=["active", "pending"])
def test_a_degraded_lease_can_always_be_renamed_or_shortened(admin, start):
    host, _ = add_hosts(admin, 2)
    lease = book(admin, start, "12:00", whole(min=2))
    fail(admin, host)
    no_room(try_update(admin, lease, end_date="13:00"))
    update(admin, lease, name="renamed")
    update(admin, lease, end_date="11:00")
    assert (held(admin, lease), flags(admin, lease)) == ({"h2": 1}, {"missing"})


def test_lowering_a_degraded_lease_to_what_it_holds_clears_the_flag(admin):
    h1, h2, _ = add_hosts(admin, 3)
    lease = book(admin, "10:00", "12:00", instance(vcpus=8, amount=3))
    fail(admin, h1)
    fail(admin, h2)
    assert amend(admin, lease, amount=2)["degraded"]
    assert not amend(admin, lease, amount=1)["degraded"]


@pytest.mark.settings(leases={"cleaning_minutes": 10})
def test_a_host_left_by_healing_keeps_its_cleaning_time(box, admin):
    host, _ = add_hosts(admin, 2)
    book(admin, "now", "12:00")
    run_to(box, "09:00", "10:00")
    fail(admin, host)
    recover(admin, host)
    no_room(try_book(admin, "10:09", "11:00"))
    book(admin, "10:10", "11:00")


@staying_put
def test_without_heal_active_running_work_waits_for_its_host(box, admin, driver):
    host, _ = add_hosts(admin, 2)
    active = book(admin, "now", "12:00", instance())
    pending = book(admin, "13:00", "14:00", instance())
    box.tick()
    answer = fail(admin, host)
    assert (answer["moved"], answer["missing"]) == (ids(pending), ids(active))
    add_host(admin, "h3")
    run_to(box, "10:00")
    assert (held(admin, active), flags(admin, active)) == ({"h1": 1}, {"missing"})
    recover(admin, host)
    box.tick()
    assert (held(admin, active), flags(admin, active)) == ({"h1": 1}, set())
    assert driver.moves == ["bind train h1"]


@staying_put
def test_without_heal_active_a_lease_on_a_failed_host_still_ends(box, admin):
    host = add_host(admin)
    lease = book(admin, "now", "12:00")
    box.tick()
    fail(admin, host)
    run_to(box, "12:00")
    assert (status(admin, lease), bound(admin)) == ("TERMINATED", [])


def test_failing_a_host_again_still_names_what_is_missing(admin):
    host, lease = add_host(admin), book(admin, "12:00", "14:00")
    missing = [lease["reservations"][0]["id"]]
    assert [fail(admin, host)["missing"] for _ in range(2)] == [missing, missing]


def test_a_clock_set_back_revives_nothing(box, admin):
    hosts, lease = add_hosts(admin, 2), book(admin, "10:00", "14:00")
    run_to(box, "10:00", "10:30")
    fail(admin, hosts[0])
    run_to(box, "09:30")
    refused(try_update(admin, lease, start_date="13:00"), 400, "start_date")
    update(admin, lease, end_date="15:00")
    run_to(box, "11:00")
    assert bound(admin) == ["h2"]
