"""What a failure, maintenance or an edit takes is shown beforehand, and given back afterwards."""

import pytest

from blazarlite.scheduling import queue
from tests.operating import call_off, close, outcomes, stays, try_close
from tests.support import (
    add_host,
    add_hosts,
    book,
    delete,
    everything,
    fail,
    flags,
    held,
    host_url,
    instance,
    lease_url,
    ok,
    on,
    recover,
    refused,
    run_for,
    run_to,
    set_host,
    try_book,
    update,
    whole,
)

pytestmark = pytest.mark.slow


def counts(document):
    return {
        row["lease_name"]: (row["slots_before"], row["slots_after"]) for row in document["affected"]
    }


def previewed(admin, path):
    """Post a preview and then the real thing, which must affect the same."""
    before = everything(admin)
    preview = ok(admin.post(f"{path}?dry_run=true"))
    assert everything(admin) == before
    done = ok(admin.post(path))
    assert done["affected"] == preview["affected"]
    return done


def calling_off(admin, closed):
    return previewed(admin, f"/v1/maintenance/{closed['maintenance']['id']}/call-off")


def actions(admin, lease):
    return [entry["action"] for entry in ok(admin.get(f"{lease_url(lease)}/history"))["history"]]


@pytest.mark.settings(driver={"health_failures": 1})
@pytest.mark.parametrize("batch", [3, 100])
def test_all_are_whole_again_after_half_of_a_full_fleet_was_down(
    box, admin, driver, monkeypatch, batch
):
    monkeypatch.setattr(queue, "BATCH", batch)
    add_hosts(admin, 7)
    leases = [
        book(admin, start, end, instance(vcpus=vcpus))
        for start, end in [("10:00", "12:00"), ("12:00", "15:00")]
        for vcpus in (5, 3) * 6 + (2, 2, 4)
    ]
    driver.down = {"h1", "h2", "h3"}
    run_for(box, 1, minutes=2)
    assert sum(flags(admin, lease) == {"missing"} for lease in leases) == 12
    driver.down = set()
    run_for(box, 1, minutes=2)
    assert [flags(admin, lease) for lease in leases] == [set()] * len(leases)


def test_optional_hosts_that_maintenance_takes_are_named_and_come_back(admin):
    hosts = add_hosts(admin, 6)
    lease = book(admin, "10:00", "18:00", whole(min=1, max=6))
    preview = close(admin, "12:00", "13:00", *hosts[:3], dry_run=True)
    assert (outcomes(preview), counts(preview)) == ({"train": "reduced"}, {"train": (6, 3)})
    closed = close(admin, "12:00", "13:00", *hosts[:3])
    assert len(held(admin, lease)) == 3
    back = calling_off(admin, closed)
    assert (outcomes(back), counts(back)) == ({"train": "restored"}, {"train": (3, 6)})
    assert len(held(admin, lease)) == 6


def test_optional_hosts_that_fail_come_back_when_they_recover(admin):
    hosts = add_hosts(admin, 3)
    lease = book(admin, "10:00", "18:00", whole(min=1, max=4))
    for left, host in zip((2, 1), hosts, strict=False):
        failed = previewed(admin, f"{host_url(host)}/fail")
        assert (outcomes(failed), counts(failed)) == (
            {"train": "reduced"},
            {"train": (left + 1, left)},
        )
    for host in hosts[:2]:
        assert outcomes(previewed(admin, f"{host_url(host)}/recover")) == {"train": "moved"}
    # It gets back what it had, and no more.
    add_host(admin, "h4")
    assert len(held(admin, lease)) == 3


@pytest.fixture
def forced_off(box, admin):
    """A running lease that must leave h1 for h2 at 12:00, and a later booking on h1."""
    h1, _ = add_hosts(admin, 2)
    running = book(admin, "now", "18:00", name="running")
    run_to(box, "09:00")
    return running, close(admin, "12:00", "13:00", h1, force=True)


def test_a_running_lease_stays_after_a_call_off_and_the_pending_one_moves(
    admin, stranger, forced_off
):
    running, closed = forced_off
    later = book(stranger, "15:00", "16:00", instance(), name="later")
    assert held(admin, later) == {"h1": 1}
    add_host(admin, "h3")
    assert outcomes(calling_off(admin, closed)) == {"running": "restored", "later": "rearranged"}
    assert (stays(admin, running), held(admin, later)) == (["h1 09:00-18:00"], {"h2": 1})


def test_a_call_off_needs_no_spare_host_as_the_replacement_comes_free(admin, stranger, forced_off):
    running, closed = forced_off
    later = book(stranger, "15:00", "16:00", instance(), name="later")
    call_off(admin, closed)
    assert (stays(admin, running), held(admin, later)) == (["h1 09:00-18:00"], {"h2": 1})


def test_whom_a_call_off_cannot_restore_is_named_and_restored_later(admin, stranger, forced_off):
    running, closed = forced_off
    later = book(stranger, "15:00", "16:00", instance(**on("h1")), name="later")
    assert outcomes(calling_off(admin, closed)) == {"running": "replaced"}
    assert stays(admin, running) == ["h1 09:00-12:00", "h2 12:00-18:00"]
    delete(stranger, later)
    assert stays(admin, running) == ["h1 09:00-18:00"]
    assert actions(admin, running)[-2:] == ["drained", "drained"]


def test_a_call_off_gives_back_a_disabled_host(admin):
    [host] = add_hosts(admin, 1)
    lease = book(admin, "10:00", "11:00")
    set_host(admin, host, enabled=False)
    closed = close(admin, "10:00", "11:00", host, force=True)
    assert held(admin, lease) == {}
    assert outcomes(calling_off(admin, closed)) == {"train": "restored"}
    assert (held(admin, lease), flags(admin, lease)) == ({"h1": 1}, set())


def test_a_confirmation_is_refused_if_the_window_would_now_affect_another(admin, stranger):
    [host] = add_hosts(admin, 1)
    book(admin, "10:00", "11:00")
    shown = close(admin, "10:00", "14:00", host, force=True, dry_run=True)
    book(stranger, "12:00", "13:00", name="unseen")
    before = everything(admin)
    refusal = try_close(admin, "10:00", "14:00", host, force=True, plan_id=shown["plan_id"])
    refused(refusal, 409, "new preview", name="PlanChanged")
    assert everything(admin) == before
    assert outcomes(refusal.json) == {"train": "missing", "unseen": "missing"}
    # A booking that the window leaves alone changes nothing.
    book(stranger, "15:00", "16:00", name="spared")
    close(admin, "10:00", "14:00", host, force=True, plan_id=refusal.json["plan_id"])


def test_a_window_that_is_sent_again_with_its_key_is_made_once(box, admin):
    [host] = add_hosts(admin, 1)
    book(admin, "10:00", "11:00")
    body = {"hosts": [host["id"]], "start_date": "now", "duration_seconds": 7200, "force": True}

    def send(query="", **fields):
        headers = {"Idempotency-Key": "k"}
        return admin.post(f"/v1/maintenance{query}", json=body | fields, headers=headers)

    body["plan_id"] = ok(send("?dry_run=true"), 201)["plan_id"]
    first = ok(send(), 201)
    assert [row["resource_type"] for row in first["affected"]] == ["physical:host"]
    box.advance(minutes=1)
    assert ok(send(), 201) == first
    assert ok(admin.get("/v1/maintenance"))["maintenance"] == [first["maintenance"]]
    refused(send(reason="other"), 409, name="IdempotencyKeyReused")
    call_off(admin, first)
    refused(send(), 409, name="IdempotencyKeyReused")


def test_the_preview_of_a_failure_names_those_who_make_room(admin):
    lost = add_host(admin, "h1", ssd="yes")
    add_host(admin, "h2", ssd="yes")
    add_host(admin, "h3")
    book(admin, "10:00", "14:00", whole(resource_properties=["exists", "$ssd"]), name="picky")
    book(admin, "10:00", "14:00", name="easy")
    failed = previewed(admin, f"{host_url(lost)}/fail")
    assert (outcomes(failed), failed["missing"]) == ({"picky": "moved", "easy": "rearranged"}, [])


def test_a_recovery_names_no_lease_that_it_has_nothing_to_do_with(admin):
    first, second = add_hosts(admin, 2)
    book(admin, "10:00", "11:00", whole(**on("h1")))
    fail(admin, first)
    fail(admin, second)
    recovered = previewed(admin, f"{host_url(second)}/recover")
    assert (recovered["affected"], recovered["missing"]) == ([], [])
    assert outcomes(recover(admin, first)) == {"train": "moved"}


@pytest.mark.parametrize("edit", [{"resources": {"gpu": 7}}, {"model": "other"}])
def test_an_edit_moves_a_pending_lease_or_names_it(admin, edit):
    first, twin = add_hosts(admin, 2, resources={"gpu": 8}, model="h100")
    wanted = instance(resources={"gpu": 8}, resource_properties=["==", "$model", "h100"])
    lease = book(admin, "10:00", "11:00", wanted)
    set_host(admin, first, **edit)
    assert (held(admin, lease), actions(admin, lease)[-1]) == ({"h2": 1}, "rearranged")
    before = everything(admin)
    refused(admin.put(host_url(twin), json=edit), 409, lease["id"], "no room elsewhere")
    assert everything(admin) == before


def test_an_edit_never_moves_an_active_lease(box, admin):
    first, _ = add_hosts(admin, 2, resources={"gpu": 8})
    lease = book(admin, "now", "11:00", instance(resources={"gpu": 8}))
    run_to(box, "09:00")
    refusal = admin.put(host_url(first), json={"resources": {"gpu": 7}})
    refused(refusal, 409, "has 8 booked", f"{lease['id']} is active")


def test_a_new_request_cannot_take_room_ahead_of_the_queue(box, admin, stranger, monkeypatch):
    [host] = add_hosts(admin, 1)
    leases = [book(admin, "10:00", "11:00", instance(vcpus=1)) for _ in range(8)]
    fail(admin, host)
    # The transaction that frees the room then serves only some of those who wait for it.
    monkeypatch.setattr(queue, "BATCH", 2)
    add_host(admin, "h2")
    assert sum(bool(held(admin, lease)) for lease in leases) == 2
    assert box.check() == []
    refused(try_book(stranger, "10:00", "11:00", instance(vcpus=1)), 409)
    assert all(held(admin, lease) == {"h2": 1} for lease in leases)


@pytest.mark.settings(leases={"cleaning_minutes": 30}, planner={"rearrange": False})
def test_room_that_comes_free_in_its_cleaning_time_goes_to_the_short_lease(box, admin):
    h1, _ = add_hosts(admin, 2)
    short = book(admin, "10:00", "11:00")
    blocker = book(admin, "11:00", "12:00", whole(**on("h2")))
    fail(admin, h1)
    assert held(admin, short) == {}
    delete(admin, blocker)
    box.tick()
    assert held(admin, short) == {"h2": 1}


@pytest.mark.settings(planner={"rearrange": False})
def test_an_edit_of_its_own_host_lets_a_short_lease_spread(box, admin):
    h1, h2 = add_host(admin, "h1", rack="a"), add_host(admin, "h2", rack="b")
    lease = book(admin, "10:00", "11:00", whole(min=2, spread_by="rack"))
    add_host(admin, "h3", rack="a")
    fail(admin, h2)
    set_host(admin, h1, rack="c")
    box.tick()
    assert held(admin, lease) == {"h1": 1, "h3": 1}


def test_an_edit_moves_no_pinned_lease(admin):
    first, _ = add_hosts(admin, 2)
    book(admin, "10:00", "11:00", instance(vcpus=8, pinned=True))
    refused(admin.put(host_url(first), json={"vcpus": 4}), 409)


def test_an_edit_moves_no_project_past_its_quota(admin, member):
    small = add_host(admin, "h1", rack="a")
    add_host(admin, "h2", vcpus=64, rack="a")
    ok(admin.put("/v1/quotas/vision-lab", json={"concurrent": {"vcpus": 8}}))
    book(member, "10:00", "11:00", whole(resource_properties=["==", "$rack", "a"]))
    refused(admin.put(host_url(small), json={"rack": "b"}), 409)


def test_optional_hosts_that_are_owed_refuse_no_change_of_dates(admin, member):
    hosts = add_hosts(admin, 4)
    ok(admin.put("/v1/quotas/vision-lab", json={"concurrent": {"hosts": 3}}))
    lease = book(member, "10:00", "11:00", whole(min=1, max=3, **on("h1", "h2", "h3")))
    book(member, "15:00", "16:00", whole(**on("h4")))
    fail(admin, hosts[0])
    update(member, lease, start_date="15:00", end_date="16:00")


@pytest.mark.settings(leases={"cleaning_minutes": 60})
def test_each_gets_its_own_host_back_after_a_window_with_cleaning(box, admin):
    h1, h2 = add_hosts(admin, 2)
    running = book(admin, "now", "15:00")
    pending = book(admin, "11:00", "17:00", instance(pinned=True))
    box.tick()
    close(admin, "12:30", "13:00", h1, h2, force=True)
    assert stays(admin, running) == ["h1 09:00-12:30", "h1 13:30-15:00"]
    assert stays(admin, pending) == ["h2 11:00-12:30", "h2 13:00-17:00"]


@pytest.mark.settings(leases={"cleaning_minutes": 60})
def test_a_whole_host_is_back_as_soon_as_it_is_clean_after_a_window(box, admin):
    h1, h2, _ = add_hosts(admin, 3)
    lease = book(admin, "now", "16:00", whole(min=2))
    book(admin, "now", "12:00", whole())
    box.tick()
    close(admin, "13:00", "16:00", h2, force=True)
    close(admin, "10:30", "11:00", h1, force=True)
    assert "h1 11:30-16:00" in stays(admin, lease), stays(admin, lease)


@pytest.mark.settings(leases={"cleaning_minutes": 60})
def test_a_whole_host_that_is_to_replace_another_later_stands_in_from_an_earlier_window(box, admin):
    h1, h2, _ = add_hosts(admin, 3)
    lease = book(admin, "now", "16:00", whole(min=2))
    box.tick()
    close(admin, "13:00", "16:00", h2, force=True)
    close(admin, "10:30", "11:00", h1, force=True)
    assert stays(admin, lease) == [
        "h1 09:00-10:30",
        "h1 13:00-16:00",
        "h2 09:00-13:00",
        "h3 10:30-16:00",
    ]


def test_a_property_that_a_short_lease_asks_for_gives_it_the_host(admin):
    lost, other = add_host(admin, "h1", ssd="yes"), add_host(admin, "h2")
    lease = book(admin, "10:00", "11:00", whole(resource_properties=["exists", "$ssd"]))
    fail(admin, lost)
    set_host(admin, other, rack="r2")
    assert held(admin, lease) == {}
    set_host(admin, other, ssd="yes")
    assert held(admin, lease) == {"h2": 1}


@pytest.mark.settings(leases={"cleaning_minutes": 60})
def test_a_window_that_is_over_may_be_deleted_while_its_host_is_still_cleaned(box, admin):
    [host] = add_hosts(admin, 1)
    book(admin, "now", "09:30")
    box.tick()
    closed = close(admin, "09:30", "10:00", host)
    run_to(box, "10:10")
    call_off(admin, closed)
    assert box.check() == []


def test_a_failed_host_that_is_disabled_takes_nothing_when_it_recovers(admin):
    [host] = add_hosts(admin, 1)
    lease = book(admin, "10:00", "11:00")
    fail(admin, host)
    set_host(admin, host, enabled=False)
    recover(admin, host)
    assert held(admin, lease) == {}


def test_owed_optional_hosts_refuse_no_extension(box, admin, member):
    hosts = add_hosts(admin, 4)
    ok(admin.put("/v1/quotas/vision-lab", json={"concurrent": {"hosts": 3}}))
    lease = book(member, "now", "11:00", whole(min=1, max=3, **on("h1", "h2", "h3")))
    book(member, "11:00", "12:00", whole(**on("h4")))
    box.tick()
    fail(admin, hosts[0])
    update(member, lease, end_date="12:00")
