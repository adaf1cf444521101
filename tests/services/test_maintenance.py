import pytest

from tests.operating import call_off, close, finish, move, outcomes, standing, stays, try_close
from tests.support import (
    add_host,
    add_hosts,
    amend,
    at,
    book,
    bound,
    delete,
    everything,
    fail,
    flags,
    held,
    host_url,
    instance,
    lease_url,
    no_room,
    ok,
    on,
    refused,
    run_for,
    run_to,
    set_host,
    show,
    show_host,
    shown,
    try_amend,
    try_book,
    try_update,
    update,
    whole,
)

CLEANING = pytest.mark.settings(leases={"cleaning_minutes": 10})


def test_nothing_lands_in_a_window_and_its_edges_stay_free(admin, member):
    [h1] = add_hosts(admin, 1)
    window = close(admin, "12:00", "13:00", h1, reason="firmware")["maintenance"]
    assert (window["hosts"], window["reason"]) == ([h1["id"]], "firmware")
    assert ok(admin.get("/v1/maintenance"))["maintenance"] == [window]

    refusal = try_book(member, "11:30", "12:30", instance())
    no_room(refusal, "maintenance")
    assert refusal.json["explanation"]["earliest_start"] == shown("13:00")
    early = book(member, "11:00", "12:00")
    book(member, "13:00", "14:00")
    no_room(try_update(member, early, end_date="12:01"))
    spans = ok(member.get(f"/v1/availability?start_date={at('12:00')}&end_date={at('13:00')}"))
    assert [each["free"]["vcpus"] for each in spans["availability"]] == [0]


def test_windows_overlap_and_each_is_called_off_alone(box, admin):
    [h1] = add_hosts(admin, 1)
    first, second = close(admin, "10:00", "12:00", h1), close(admin, "11:00", "13:00", h1)
    assert box.check() == []
    call_off(admin, first)
    book(admin, "10:00", "11:00")
    no_room(try_book(admin, "11:00", "11:30"))
    run_to(box, "12:00")
    begun, longer = close(admin, "now", "12:30", h1), close(admin, "12:10", "13:00", h1)
    call_off(admin, second)
    run_to(box, "12:30")
    call_off(admin, begun)
    assert box.check() == []
    call_off(admin, longer)
    book(admin, "now", "13:00")
    refused(admin.delete(f"/v1/maintenance/{second['maintenance']['id']}"), 404)


def test_pending_reservations_move_away_and_a_dry_run_only_says_so(admin, member):
    h1, _ = add_host(admin, "h1", rack="r1"), add_host(admin, "h2", rack="r2")
    lease = book(member, "10:00", "14:00", instance(amount=2, affinity=True, pinned=True))
    book(member, "13:00", "14:00", instance(), name="later")
    before = everything(admin)
    by_rack = {"resource_properties": ["==", "$rack", "r1"]}

    assert outcomes(close(admin, "12:00", "13:00", dry_run=True, **by_rack)) == {"train": "moved"}
    in_body = {"start_date": at("12:00"), "duration_seconds": 60, "dry_run": True, **by_rack}
    assert outcomes(ok(admin.post("/v1/maintenance", json=in_body), 201)) == {"train": "moved"}
    assert everything(admin) == before
    assert ok(admin.get("/v1/maintenance"))["maintenance"] == []

    closed = close(admin, "12:00", "13:00", **by_rack)
    assert closed["maintenance"]["hosts"] == [h1["id"]]
    assert stays(admin, lease) == ["h2 10:00-14:00 x2"]
    assert flags(member, lease) == set()


def test_others_are_rearranged_so_that_one_can_move_away(admin):
    h1 = add_host(admin, "h1", ssd="yes")
    add_host(admin, "h2", ssd="yes")
    add_host(admin, "h3")
    picky = book(admin, "10:00", "14:00", whole(resource_properties=["exists", "$ssd"]))
    easy = book(admin, "10:00", "14:00", name="easy")
    assert outcomes(close(admin, "12:00", "13:00", h1)) == {"train": "moved", "easy": "rearranged"}
    assert (held(admin, picky), held(admin, easy)) == ({"h2": 1}, {"h3": 1})


def test_whoever_is_active_or_cannot_move_refuses_it_and_nothing_changes(box, admin):
    h1, _ = add_hosts(admin, 2)
    active = book(admin, "now", "14:00", instance(), name="active")
    book(admin, "10:00", "14:00", instance(**on("h1")), name="tied")
    book(admin, "10:00", "14:00", instance(), name="free")
    box.tick()
    before = everything(admin)
    refusal = try_close(admin, "12:00", "13:00", h1)
    refused(refusal, 409, active["id"], "is active", "no room", name="HostInUse")
    assert outcomes(refusal.json) == {"active": "active", "tied": "no_room", "free": "moved"}
    assert everything(admin) == before


def test_force_hands_running_work_over_when_the_window_starts(box, admin, driver):
    h1, _ = add_hosts(admin, 2)
    lease = book(admin, "now", "14:00")
    box.tick()
    assert outcomes(close(admin, "12:00", "13:00", h1, force=True)) == {"train": "replaced"}
    assert stays(admin, lease) == ["h1 09:00-12:00", "h2 12:00-14:00"]
    assert show(admin, lease)["reservations"][0]["hosts"][0]["until"] == shown("12:00")
    book(admin, "10:00", "12:00", name="meanwhile")
    book(admin, "13:00", "14:00", name="afterwards")

    box.restart()
    run_to(box, "11:59")
    assert (held(admin, lease), flags(admin, lease)) == ({"h1": 1}, set())
    run_to(box, "12:00")
    assert (held(admin, lease), flags(admin, lease)) == ({"h2": 1}, {"changed"})
    assert bound(admin) == ["h2"]
    assert driver.moves.index("release meanwhile h2") < driver.moves.index("bind train h2")


def test_with_no_replacement_it_loses_the_host_for_the_window_alone(box, admin):
    [h1] = add_hosts(admin, 1)
    lease = book(admin, "10:00", "14:00")
    assert outcomes(close(admin, "12:00", "13:00", h1, force=True)) == {"train": "missing"}
    assert stays(admin, lease) == ["h1 10:00-12:00", "h1 13:00-14:00"]
    assert flags(admin, lease) == {"missing"}
    for clock, hosts in (("10:00", ["h1"]), ("12:00", []), ("13:00", ["h1"])):
        run_to(box, clock)
        assert (bound(admin), box.check()) == (hosts, [])
    assert "missing" not in flags(admin, lease)


def test_room_that_appears_later_goes_to_the_gap(box, admin):
    h1, _ = add_hosts(admin, 2)
    lease, other = book(admin, "now", "14:00"), book(admin, "10:00", "14:00", name="other")
    close(admin, "12:00", "13:00", h1, force=True)
    delete(admin, other)
    assert stays(admin, lease) == ["h1 09:00-12:00", "h1 13:00-14:00", "h2 12:00-13:00"]
    assert flags(admin, lease) == set()


def test_a_replacement_keeps_the_rules_beside_the_slots_that_stay(box, admin):
    racks = {"h1": "r1", "h2": "r2", "h3": "r2", "h4": "r1"}
    h1, *_ = [add_host(admin, name, rack=rack) for name, rack in racks.items()]
    spread = book(admin, "now", "14:00", instance(amount=2, spread_by="rack"))
    packed = book(admin, "now", "14:00", instance(amount=2, pack_by="rack", affinity=False))
    together = book(admin, "now", "14:00", instance(amount=3, affinity=True))
    close(admin, "12:00", "13:00", h1, force=True)
    assert stays(admin, spread) == ["h1 09:00-12:00", "h2 09:00-14:00", "h4 12:00-14:00"]
    assert stays(admin, packed) == ["h1 09:00-12:00", "h1 13:00-14:00", "h4 09:00-14:00"]
    assert stays(admin, together) == ["h1 09:00-12:00 x3", "h2 12:00-14:00 x3"]


def test_calling_it_off_undoes_a_handover(box, admin, driver):
    h1, _ = add_hosts(admin, 2)
    lease = book(admin, "now", "14:00")
    box.tick()
    call_off(admin, close(admin, "12:00", "13:00", h1, force=True))
    assert stays(admin, lease) == ["h1 09:00-14:00"]
    run_to(box, "12:00")
    assert (driver.moves, flags(admin, lease)) == (["bind train h1"], set())


@CLEANING
@pytest.mark.parametrize(("now", "hours_had"), [("09:00", 0.5), ("10:30", 0)])
def test_calling_it_off_gives_a_whole_host_back_before_the_time_that_was_left(
    box, admin, now, hours_had
):
    [h1] = add_hosts(admin, 1)
    lease = book(admin, "10:00", "14:00", whole())
    closed = close(admin, "09:30", "11:00", h1, force=True)
    run_to(box, now)
    call_off(admin, closed)
    assert stays(admin, lease) == ["h1 10:00-14:00"]
    run_to(box, "10:30", "10:30:05")
    assert held(admin, lease) == {"h1": 1}
    assert "missing" not in flags(admin, lease)
    morning = {"start_date": at("09:00"), "end_date": at("10:30")}
    used = ok(admin.get("/v1/usage", query_string=morning))["usage"]
    assert sum(row["hours"]["hosts"] for row in used) == hours_had


@CLEANING
def test_calling_off_the_second_window_gives_a_whole_host_back_after_the_first(admin):
    [h1] = add_hosts(admin, 1)
    lease = book(admin, "10:00", "14:00", whole())
    close(admin, "09:30", "10:30", h1, force=True)
    call_off(admin, close(admin, "10:30", "12:00", h1, force=True))
    assert stays(admin, lease) == ["h1 10:30-14:00"]


def test_a_lease_with_a_handover_ahead_is_extended_grown_and_shortened(box, admin):
    h1, _, _ = add_hosts(admin, 3)
    lease = book(admin, "now", "14:00")
    close(admin, "12:00", "13:00", h1, force=True)
    book(admin, "16:00", "17:00", whole(**on("h2")), name="next")
    refusal = try_update(admin, lease, end_date="18:00")
    no_room(refusal)
    assert refusal.json["explanation"]["latest_end"] == shown("16:00")
    update(admin, lease, end_date="15:00")
    amend(admin, lease, min=2, max=2)
    assert stays(admin, lease) == ["h1 09:00-12:00", "h2 12:00-15:00", "h3 09:00-15:00"]
    no_room(try_amend(admin, lease, min=3, max=3))
    update(admin, lease, end_date="11:00")
    assert stays(admin, lease) == ["h1 09:00-11:00", "h3 09:00-11:00"]


@pytest.mark.parametrize(
    ("failing", "expected"),
    [(0, ["h2 09:00-14:00"]), (1, ["h1 09:00-12:00", "h3 12:00-14:00"])],
)
def test_either_side_of_a_handover_is_healed(admin, failing, expected):
    hosts = add_hosts(admin, 3)
    lease = book(admin, "now", "14:00")
    close(admin, "12:00", "13:00", hosts[0], force=True)
    assert fail(admin, hosts[failing])["moved"] == [lease["reservations"][0]["id"]]
    assert stays(admin, lease) == expected


@CLEANING
def test_cleaning_time_may_run_into_a_window_and_is_not_lost_to_it(box, admin):
    [h1] = add_hosts(admin, 1)
    lease = book(admin, "now", "12:00")
    closed = close(admin, "12:00", "12:05", h1)
    assert (closed["affected"], box.check()) == ([], [])
    no_room(try_book(admin, "12:05", "13:00", instance()))
    call_off(admin, closed)
    no_room(try_book(admin, "12:05", "13:00", instance()))

    close(admin, "12:00", "12:05", h1)
    update(admin, lease, end_date="11:55")
    book(admin, "12:05", "13:00", instance())


def test_force_on_a_moves_source_lets_the_target_take_over_then(box, admin):
    h1, h2, _ = add_hosts(admin, 3)
    lease = book(admin, "now", "14:00")
    made = move(admin, lease, h1, h2)
    close(admin, "12:00", "13:00", h1, force=True)
    run_to(box, "11:00")
    assert (standing(admin, made), bound(admin)) == ("open", ["h1", "h2"])
    run_to(box, "12:00")
    assert (standing(admin, made), bound(admin)) == ("confirmed", ["h2"])


def test_force_on_a_moves_target_reverts_it(admin):
    h1, h2 = add_hosts(admin, 2)
    lease = book(admin, "10:00", "14:00")
    made = move(admin, lease, h1, h2)
    assert outcomes(try_close(admin, "12:00", "13:00", h2).json) == {"train": "moving"}
    close(admin, "12:00", "13:00", h2, force=True)
    assert (standing(admin, made), stays(admin, lease)) == ("reverted", ["h1 10:00-14:00"])


def test_a_host_that_is_down_for_its_maintenance_does_not_fail(box, admin, driver):
    h1, _ = add_hosts(admin, 2)
    close(admin, "now", "10:00", h1)
    driver.down = {"h1"}
    run_for(box, 5, minutes=1)
    assert not show_host(admin, h1)["failed"]
    run_for(box, 3, hours=1)
    assert show_host(admin, h1)["failed"]


def test_a_host_with_a_window_can_be_edited_and_deleted(admin):
    [h1] = add_hosts(admin, 1)
    close(admin, "10:00", "12:00", h1)
    set_host(admin, h1, vcpus=4)
    ok(admin.delete(host_url(h1)), 204)


def test_a_window_does_not_list_a_host_that_was_deleted_before_its_end(box, admin):
    def listed():
        windows = ok(admin.get("/v1/maintenance?all=true"))["maintenance"]
        return [window["host_names"] for window in windows]

    h1, h2 = add_hosts(admin, 2)
    close(admin, "10:00", "12:00", h1, h2)
    alone = close(admin, "11:00", "13:00", h1)
    ok(admin.delete(host_url(h1)), 204)
    add_hosts(admin, 1)
    assert listed() == [["h2"]]
    assert held(admin, book(admin, "10:00", "13:00")) == {"h1": 1}
    call_off(admin, alone)
    run_to(box, "14:00")
    ok(admin.delete(host_url(h2)), 204)
    assert listed() == [["h2"]]


def test_bad_requests_and_other_roles(admin, member):
    [h1] = add_hosts(admin, 1)
    for fields, word in (
        ({"hosts": []}, "hosts"),
        ({"hosts": [], "resource_properties": ""}, "hosts"),
        ({"hosts": [99]}, "no host 99"),
        ({"hosts": ["h1"]}, "hosts[0]"),
        ({"resource_properties": ["exists", "$vcpus"]}, "either"),
        ({"hosts": None, "resource_properties": ["exists", "$rack"]}, "matches no host"),
        ({"end_date": at("09:30")}, "end_date"),
        ({"start_date": at("08:00")}, "past"),
    ):
        refused(try_close(admin, "10:00", "11:00", h1, **fields), 400, word)
    refused(try_close(member, "10:00", "11:00", h1), 403)
    refused(member.get("/v1/maintenance"), 403)
    refused(admin.get("/v1/maintenance/%00"), 404)


def test_history_shows_a_handover_and_a_move_but_not_who_asked(admin, member):
    h1, h2, _ = add_hosts(admin, 3)
    lease = book(member, "now", "14:00")
    close(admin, "12:00", "13:00", h1, force=True)
    finish(admin, move(admin, lease, h2), "confirm")
    _, *entries = ok(member.get(f"{lease_url(lease)}/history"))["history"]
    assert {each["user_id"] for each in entries} == {"system"}
    assert [
        (each["action"], *([host["name"] for host in each[key]] for key in ("added", "removed")))
        for each in entries
    ] == [("drained", ["h2"], ["h1"]), ("move_opened", ["h3"], []), ("move_confirmed", [], ["h2"])]
    assert entries[0]["effective_date"] == shown("12:00")
