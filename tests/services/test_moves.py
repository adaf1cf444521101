import pytest

from tests.operating import finish, move, standing, stays, try_finish, try_move
from tests.support import (
    add_host,
    add_hosts,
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
    no_room,
    ok,
    on,
    refused,
    run_to,
    set_host,
    show,
    shown,
    try_amend,
    try_book,
    try_update,
    update,
    whole,
)


@pytest.fixture
def hosts(admin):
    return add_hosts(admin, 3, resources={"gpu": 2})


@pytest.fixture
def lease(box, admin, hosts):
    running = book(admin, "now", "12:00", instance(amount=2, vcpus=4, resources={"gpu": 1}))
    box.tick()
    return running


@pytest.mark.parametrize(
    ("action", "other", "outcome", "kept", "freed"),
    [("confirm", "revert", "confirmed", "h2", "h1"), ("revert", "confirm", "reverted", "h1", "h2")],
)
def test_both_sides_are_held_and_bound_until_one_is_freed(
    box, admin, driver, hosts, lease, action, other, outcome, kept, freed
):
    made = move(admin, lease, hosts[0])
    assert (made["status"], made["to_host"], made["slots"]) == ("open", hosts[1]["id"], 2)
    box.restart()
    box.tick()
    [source, target] = show(admin, lease)["reservations"][0]["hosts"]
    assert ("moving_in" in source, target["moving_in"]) == (False, 2)
    assert target["devices"] == {"gpu": [0, 1]}
    no_room(try_book(admin, "11:00", "12:00", instance(**on("h1", "h2"))))

    assert finish(admin, made, action)["status"] == outcome
    box.tick()
    before = everything(admin)
    assert finish(admin, made, action)["status"] == outcome
    refused(try_finish(admin, made, other), 409, outcome, name="InvalidStatus")
    assert everything(admin) == before
    assert driver.moves == ["bind train h1", "bind train h1 h2", f"release train {freed}"]
    assert held(admin, lease) == {kept: 2}
    assert flags(admin, lease) == ({"changed"} if action == "confirm" else set())
    book(admin, "now", "12:00", whole(**on(freed)))


@pytest.mark.parametrize("heal_active", [True, False])
@pytest.mark.parametrize(
    ("failing", "outcome", "kept"), [(0, "confirmed", "h2"), (1, "reverted", "h1")]
)
def test_a_failure_of_either_host_closes_it(
    box, admin, hosts, lease, heal_active, failing, outcome, kept
):
    box.restart({"leases": {"heal_active": heal_active}})
    made = move(admin, lease, hosts[0])
    box.tick()
    assert fail(admin, hosts[failing])["missing"] == []
    box.tick()
    assert (standing(admin, made), held(admin, lease), bound(admin)) == (outcome, {kept: 2}, [kept])


@pytest.mark.parametrize("ending", ["time", "now", "delete"])
def test_the_leases_end_reverts_it(box, admin, hosts, lease, ending):
    made = move(admin, lease, hosts[0])
    box.tick()
    if ending == "time":
        box.move_to(at("12:00"))
    elif ending == "now":
        update(admin, lease, end_date="now")
    else:
        delete(admin, lease)
    assert standing(admin, made) == "reverted"
    refused(try_finish(admin, made, "confirm"), 409, "lease ended")
    box.tick()
    assert (bound(admin), ok(admin.get("/v1/moves?status=open"))["moves"]) == ([], [])
    book(admin, "now", "13:00", whole(min=3))


def test_an_extension_takes_both_sides_or_neither(admin, hosts, lease):
    made = move(admin, lease, hosts[0], hosts[2])
    book(admin, "14:00", "15:00", whole(**on("h3")), name="next")
    refusal = try_update(admin, lease, end_date="15:00")
    no_room(refusal)
    assert refusal.json["explanation"]["latest_end"] == shown("14:00")
    update(admin, lease, end_date="13:00")
    assert stays(admin, lease) == ["h1 09:00-13:00 x2", "h3 09:00-13:00 x2"]
    update(admin, lease, end_date="11:00", name="shorter")
    finish(admin, made, "confirm")
    assert stays(admin, lease) == ["h3 09:00-11:00 x2"]


def test_meanwhile_it_is_not_resized_rearranged_or_moved_again(admin, hosts):
    lease = book(admin, "10:00", "12:00", instance(vcpus=8))
    made = move(admin, lease, hosts[0])
    for change in ({"amount": 2}, {"vcpus": 4}):
        refused(try_amend(admin, lease, **change), 409, "being moved", name="InvalidStatus")
    refused(try_move(admin, lease, hosts[1]), 409, made["id"])
    for name in ("h1", "h2"):
        no_room(try_book(admin, "10:00", "12:00", whole(**on(name))))
    finish(admin, made, "confirm")
    book(admin, "10:00", "12:00", whole(**on("h2")))
    assert held(admin, lease) == {"h1": 1}


def test_the_target_keeps_the_rules_and_others_make_room_for_it(admin):
    racks = {"h1": "r1", "h2": "r2", "h3": "r2", "h4": "r1", "h5": "r2"}
    h1, _, h3, h4, _ = [add_host(admin, name, rack=rack) for name, rack in racks.items()]
    lease = book(admin, "now", "12:00", instance(amount=2, spread_by="rack"))
    no_room(try_move(admin, lease, h1, h3), "to_host")
    other = book(admin, "10:00", "12:00", whole(prefer=[{"filter": ["==", "$rack", "r1"]}]))
    assert held(admin, other) == {"h4": 1}
    assert move(admin, lease, h1)["to_host"] == h4["id"]
    assert held(admin, other) == {"h3": 1}
    refused(admin.put(host_url(h4), json={"rack": "r2"}), 409, "h4")
    refused(admin.delete(host_url(h4)), 409)


@pytest.mark.settings(leases={"cleaning_minutes": 10})
@pytest.mark.parametrize(("action", "freed"), [("confirm", "h1"), ("revert", "h2")])
def test_the_side_that_is_freed_is_cleaned(box, admin, hosts, action, freed):
    made = move(admin, book(admin, "now", "12:00"), hosts[0])
    run_to(box, "10:00")
    finish(admin, made, action)
    no_room(try_book(admin, "10:05", "11:00", whole(**on(freed))))
    book(admin, "10:10", "11:00", whole(**on(freed)))


def test_bad_requests_and_other_roles(box, admin, member, hosts, lease):
    h1, h2, h3 = hosts
    refused(try_move(member, lease, h1), 403)
    refused(member.get("/v1/moves"), 403)
    refused(try_move(admin, lease, h1, h1), 400, "to_host")
    refused(try_move(admin, lease, h1, {"id": "99"}), 400, "no host 99")
    refused(try_move(admin, lease, h2), 409, "holds nothing on h2")
    refused(try_move(admin, {"reservations": [{"id": "none"}]}, h1), 404)
    refused(try_finish(admin, {"id": "%00"}, "confirm"), 404)
    fail(admin, h2)
    no_room(try_move(admin, lease, h1, h2), "to_host")
    set_host(admin, h3, enabled=False)
    no_room(try_move(admin, lease, h1), "no other host")
    run_to(box, "12:00")
    refused(try_move(admin, lease, h1), 409, "ended")
