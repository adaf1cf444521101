"""Shares, the owners of hosts, leases that are preemptible if needed, and the queue's order."""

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
    host_url,
    instance,
    no_room,
    ok,
    on,
    recover,
    refused,
    run_to,
    set_host,
    show,
    show_host,
    shown,
    status,
    try_amend,
    try_book,
    try_update,
    update,
    whole,
)

OURS, THEIRS = "vision-lab", "speech-lab"


def gpus(count, **fields):
    return instance(resources={"gpu": count}, **fields)


def set_quota(admin, project=OURS, **limits):
    return ok(admin.put(f"/v1/quotas/{project}", json=limits))["quota"]


def guaranteed(client, project=OURS):
    return ok(client.get(f"/v1/quotas/{project}"))["quota"]["guaranteed"]


def owned_by(*projects):
    return {"blazarlite": {"owners": list(projects)}}


def over_share(response, *words):
    refused(response, 403, "its share", "preemptible", *words, name="QuotaExceeded")
    assert response.json["quota"]["limit"] == "share"
    return response.json["quota"]


def wait(client, start, end, *reservations, **fields):
    return ok(try_book(client, start, end, *reservations, wait=True, **fields), 202)["lease"]


def starts_of(client, **query):
    window = {"start_date": at("10:00"), "end_date": at("16:00"), "duration_seconds": 3600}
    found = ok(client.get("/v1/starts", query_string=window | query))["starts"]
    return [(part["first"][11:16], part["over_quota"]) for part in found]


def first_offer(client, *reservations, **fields):
    body = {"duration_seconds": 3600, "not_before": at("10:00"), "reservations": reservations}
    return ok(client.post("/v1/offers", json=body | fields))["offers"][0]["start_date"][11:16]


@pytest.fixture
def halves(admin):
    """Two hosts of 8 GPUs, of which each of two projects is guaranteed half."""
    for project in (OURS, THEIRS):
        set_quota(admin, project, share=1)
    return add_hosts(admin, 2, resources={"gpu": 8})


# Shares


def test_a_share_holds_at_every_instant(member, stranger, halves):
    book(member, "10:00", "12:00", gpus(6))
    book(member, "12:00", "13:00", gpus(8))
    figures = over_share(try_book(member, "09:00", "10:30", gpus(3)), "another time")
    assert [figures[key] for key in ("resource", "allowed", "requested", "in_use")] == [
        "gpu",
        8,
        3,
        6,
    ]
    book(member, "09:00", "12:00", gpus(2))
    book(stranger, "09:00", "10:30", gpus(2), preemptible=False)
    book(member, "09:00", "10:30", gpus(3), preemptible=True)
    over_share(try_book(member, "14:00", "15:00", gpus(5, amount=2)), "ask for less")


def test_a_tenant_sees_its_share_and_its_use_of_it(box, member, halves):
    book(member, "10:00", "12:00", gpus(2))
    book(member, "11:00", "12:00", gpus(3))
    book(member, "10:00", "12:00", gpus(7), preemptible=True)
    run_to(box, "10:00")
    quota = ok(member.get(f"/v1/quotas/{OURS}"))["quota"]
    share = quota["guaranteed"]
    assert (quota["share"], share["weight"], share["fraction"]) == (1, 1, 0.5)
    assert share["amounts"] == {"disk_gb": 100, "gpu": 8, "memory_mb": 8192, "vcpus": 8}
    assert [share[key]["gpu"] for key in ("held", "peak", "preemptible")] == [2, 5, 7]
    assert set(quota["use"]["peak"]) | set(quota["use"]["budget_hours"]) <= set(share["amounts"])


def test_a_project_without_a_share_has_the_defaults_or_none(admin, member, stranger):
    add_hosts(admin, 3, resources={"gpu": 8})
    assert "guaranteed" not in set_quota(admin, max_leases=9)
    set_quota(admin, THEIRS, share=0.1)
    over_share(try_book(member, "10:00", "11:00", gpus(1)))
    projects = [project["id"] for project in ok(admin.get("/v1/projects"))["projects"]]
    for project in set(projects) - {OURS, THEIRS}:
        set_quota(admin, project, share=0)
    set_quota(admin, "_default", share=0.2)
    assert guaranteed(member)["amounts"]["gpu"] == 16
    ok(admin.put("/v1/projects/new"))
    assert guaranteed(member)["amounts"]["gpu"] == 9
    # It counts itself before its first lease has made it exist.
    assert guaranteed(admin, "unborn")["amounts"]["gpu"] == 6
    waiting = [book(member, "10:00", "11:00", gpus(8)), wait(member, "10:00", "11:00", gpus(8))]
    ok(admin.delete("/v1/projects/new"), 204)
    book(stranger, "10:00", "11:00", gpus(8))
    assert [status(member, lease) for lease in waiting] == ["PENDING", "PENDING"]


def test_shares_are_rounded_down_so_that_all_can_be_had(admin, member):
    add_host(admin, resources={"gpu": 8})
    set_quota(admin, share=7)
    set_quota(admin, THEIRS, share=3)
    over_share(try_book(member, "10:00", "11:00", whole()), "ask for less")
    over_share(try_book(member, "10:00", "11:00", gpus(6)))
    book(member, "10:00", "11:00", gpus(5))


def test_whole_hosts_are_picked_to_stay_within_the_share(admin, member, halves):
    for name in ("c1", "c2", "c3", "c4"):
        add_host(admin, name)
    book(member, "10:00", "11:00", gpus(1))
    liking = [{"filter": [">", "$resources.gpu", 0], "weight": 5}]
    lease = book(member, "10:00", "11:00", whole(min=1, max=6, prefer=liking))
    assert held(member, lease) == {"c1": 1, "c2": 1}


def test_what_the_fleet_lacks_is_not_blamed_on_the_share(member, halves):
    no_room(try_book(member, "10:00", "11:00", gpus(9)), "large enough")
    no_room(try_book(member, "10:00", "11:00", whole(min=3, max=3)))


def test_hosts_out_of_service_are_not_shared(admin, member, halves):
    window = {"start_date": at("12:00"), "end_date": at("13:00"), "hosts": [halves[1]["id"]]}
    ok(admin.post("/v1/maintenance", json=window), 201)
    figures = over_share(try_book(member, "10:00", "14:00", gpus(5)))
    assert (figures["allowed"], figures["start_date"]) == (4, shown("12:00"))
    assert first_offer(member, gpus(5), duration_seconds=3 * 3600) == "13:00"
    fail(admin, halves[1])
    assert guaranteed(member)["amounts"]["gpu"] == 4


def test_a_lease_over_a_lowered_share_loses_nothing(box, admin, member, halves):
    lease = book(member, "10:00", "14:00", gpus(4, amount=2, affinity=True))
    set_quota(admin, share=0)
    fail(admin, halves[0])
    assert held(member, lease) == {"h2": 2}
    update(member, lease, name="renamed", end_date="13:00")
    amend(member, lease, amount=1)
    run_to(box, "10:00")
    over_share(try_update(member, lease, end_date="14:00"))
    over_share(try_amend(member, lease, amount=2))
    assert (status(member, lease), show(member, lease)["preemptible"]) == ("ACTIVE", False)


def test_becoming_guaranteed_is_judged(box, member, halves):
    first = book(member, "10:00", "12:00", gpus(8))
    second = book(member, "10:00", "12:00", gpus(8), preemptible=True)
    run_to(box, "10:00")
    over_share(try_update(member, second, preemptible=False))
    update(member, first, preemptible=True)
    assert update(member, second, preemptible=False)["preemptible"] is False


def test_offers_and_starts_keep_within_the_share(member, halves):
    book(member, "10:00", "12:00", gpus(8))
    assert first_offer(member, gpus(1)) == "12:00"
    assert first_offer(member, gpus(1), preemptible=True) == "10:00"
    assert starts_of(member, gpu=1) == [("10:00", True), ("12:00", False)]


def test_an_admin_is_exempt(admin, halves):
    book(admin, "10:00", "11:00", whole(min=2, max=2))


@pytest.mark.parametrize(
    ("booked", "change"),
    [
        ({"not_before": at("13:00")}, {"not_before": at("10:00")}),
        ({"notice_minutes": 240}, {"notice_minutes": 60}),
    ],
)
def test_a_member_cannot_move_an_admins_lease_beyond_the_share(box, member, halves, booked, change):
    book(member, "10:00", "12:00")
    lease = book(box.client("admin", OURS, "head"), "14:00", "16:00", sooner=True, **booked)
    box.tick()
    update(member, lease, **change)
    box.tick()
    assert show(member, lease)["start_date"] == shown("12:00")


@pytest.mark.parametrize(
    "limits",
    [{"share": -1}, {"share": True}, {"share": "nan"}, {"share": 1e9}, {"per_user": {"share": 1}}],
)
def test_a_bad_share_is_refused(admin, limits):
    refused(admin.put(f"/v1/quotas/{OURS}", json=limits), 400, "share")


# Waiting


def test_a_lease_beyond_the_share_waits_for_it(box, admin, member, halves):
    first = book(member, "10:00", "12:00", gpus(8))
    second, third = (wait(member, "10:00", "12:00", gpus(8)) for _ in range(2))
    over_share(try_book(member, "10:00", "12:00", gpus(5, amount=2), wait=True), "ask for less")
    update(member, third, end_date="11:00")
    delete(member, first)
    box.tick()
    assert [status(member, lease) for lease in (second, third)] == ["PENDING", "WAITING"]
    set_quota(admin, THEIRS, share=0)
    box.tick()
    assert status(member, third) == "PENDING"


@pytest.mark.parametrize("change", ["added", "recovered", "given", "reopened"])
def test_a_change_of_hosts_wakes_those_beyond_their_share(box, admin, member, halves, change):
    book(member, "10:00", "12:00", gpus(4, **on("h1")))
    if change == "recovered":
        fail(admin, halves[1])
    elif change == "reopened":
        window = {"start_date": at("09:00"), "end_date": at("13:00"), "hosts": [halves[1]["id"]]}
        planned = ok(admin.post("/v1/maintenance", json=window), 201)["maintenance"]
    else:
        book(member, "10:00", "12:00", gpus(4, **on("h2")))
    lease = wait(member, "10:00", "12:00", gpus(4, **on("h1")))
    box.tick()
    assert status(member, lease) == "WAITING"
    if change == "recovered":
        recover(admin, halves[1])
    elif change == "reopened":
        assert admin.delete(f"/v1/maintenance/{planned['id']}").status_code < 300
    elif change == "added":
        add_host(admin, "h3", resources={"gpu": 8})
    else:
        set_host(admin, halves[0], **owned_by(OURS))
    box.tick()
    assert status(member, lease) == "PENDING"


def test_a_sooner_start_is_judged_on_the_share(box, member, halves):
    first = book(member, "10:00", "12:00", gpus(8))
    lease = book(member, "15:00", "16:00", gpus(8), sooner=True, not_before=at("10:00"))
    box.tick()
    assert show(member, lease)["start_date"] == shown("12:00")
    delete(member, first)
    box.tick()
    assert show(member, lease)["start_date"] == shown("10:00")


def test_freed_room_goes_to_the_project_furthest_below_its_share(
    box, admin, member, stranger, halves
):
    blocker = book(admin, "10:00", "12:00", gpus(6, **on("h1")))
    book(admin, "10:00", "12:00", gpus(8, **on("h2")))
    # What a project has now, or at another time, says nothing of the time that is asked for.
    book(stranger, "now", "09:30", gpus(8))
    book(member, "10:00", "12:00", gpus(2), preemptible=True)
    ours = [wait(member, "10:00", "12:00", gpus(3)) for _ in range(2)]
    theirs = [wait(stranger, "10:00", "12:00", gpus(3)) for _ in range(2)]
    assert [show(admin, lease)["queue_position"] for lease in (*theirs, *ours)] == [1, 2, 3, 4]
    delete(admin, blocker)
    box.tick()
    assert status(admin, theirs[0]) == "PENDING"


# Owners


@pytest.fixture
def servers(admin):
    """A host for all, and one that the stranger's project owns."""
    public = add_host(admin, "public", resources={"gpu": 8})
    return public, add_host(admin, "theirs", resources={"gpu": 8}, **owned_by(THEIRS))


def test_others_get_an_owned_host_only_for_preemptible_leases(member, servers):
    assert held(member, book(member, "10:00", "11:00", preemptible=True)) == {"public": 1}
    book(member, "12:00", "13:00")
    response = try_book(member, "12:00", "13:00")
    no_room(response, "A preemptible lease may also have 1 host that other projects own")
    assert response.json["explanation"]["earliest_start"] == shown("13:00")
    assert first_offer(member, whole(), not_before=at("12:00")) == "13:00"
    response = try_book(member, "14:00", "15:00", whole(**on("theirs")), wait=True)
    assert THEIRS not in no_room(response, "only a preemptible lease", "other projects own")
    assert response.json["explanation"]["limiting"] == "owners"
    borrowed = book(member, "12:00", "13:00", preemptible=True)
    assert held(member, borrowed) == {"theirs": 1}
    no_room(try_update(member, borrowed, preemptible=False))


def test_owners_spare_their_gpus_while_other_hosts_have_room(admin, stranger, servers):
    add_host(admin, "plain")
    assert held(stranger, book(stranger, "10:00", "11:00", instance())) == {"plain": 1}
    assert held(stranger, book(stranger, "10:00", "11:00", whole())) == {"theirs": 1}


def test_owners_are_placed_on_their_own_hosts_which_count_toward_no_share(admin, stranger, servers):
    set_quota(admin, share=1)
    set_quota(admin, THEIRS, share=1)
    assert held(stranger, book(stranger, "10:00", "11:00", gpus(8))) == {"theirs": 1}
    assert held(stranger, book(stranger, "10:00", "11:00", gpus(4))) == {"public": 1}
    over_share(try_book(stranger, "10:00", "11:00", gpus(1)))
    assert first_offer(stranger, gpus(8)) == "11:00"
    assert starts_of(stranger, gpu=1) == [("10:00", True), ("11:00", False)]
    liking = [{"filter": ["==", "$name", "public"], "weight": 5}]
    for reservation in (gpus(8, prefer=liking), whole(prefer=liking)):
        lease = book(stranger, "12:00", "13:00", reservation)
        assert held(stranger, lease) == {"theirs": 1}
        delete(stranger, lease)
    assert held(stranger, book(stranger, "12:00", "13:00", gpus(4, amount=3))) == {
        "theirs": 2,
        "public": 1,
    }
    set_host(admin, servers[1], **owned_by())
    assert guaranteed(stranger, THEIRS)["peak"]["gpu"] == 12


def test_a_lease_keeps_a_host_that_gets_other_owners_but_gets_no_more_of_it(box, admin, member):
    host = add_host(admin, resources={"gpu": 8})
    running, pending = (book(member, start, "14:00", gpus(1)) for start in ("10:00", "12:00"))
    run_to(box, "10:00")
    assert ok(admin.put(host_url(host), json=owned_by(THEIRS)))["affected"] == []
    for lease in (running, pending):
        update(member, lease, name="renamed", end_date="13:00")
        no_room(try_update(member, lease, end_date="14:00"), "preemptible")
        no_room(try_amend(member, lease, amount=2), "only a preemptible lease may have")
        no_room(try_amend(member, lease, resources={"gpu": 2}), "preemptible")
    update(member, pending, sooner=True)
    fail(admin, host)
    recover(admin, host)
    run_to(box, "11:00")
    assert show(member, pending)["start_date"] == shown("12:00")
    assert held(member, running) == held(member, pending) == {"h1": 1}
    assert update(member, running, end_date="14:00", preemptible="if_needed")["preemptible"] is True


@pytest.mark.parametrize("hosts", [["theirs"], ["theirs", "public"]])
def test_a_running_borrower_cannot_become_guaranteed(box, member, servers, hosts):
    book(member, "10:00", "11:00")
    lease = book(member, "10:00", "12:00", whole(**on(*hosts)), preemptible=True)
    run_to(box, "10:00")
    no_room(try_update(member, lease, preemptible=False), "another project's host")


@pytest.mark.parametrize("now", ["09:30", "10:00"])
def test_a_borrower_that_is_guaranteed_while_the_host_is_down_does_not_get_it_back(
    box, admin, member, stranger, servers, now
):
    lease = book(member, "10:00", "12:00", whole(**on("theirs")), preemptible=True)
    run_to(box, now)
    fail(admin, servers[1])
    update(member, lease, preemptible=False)
    recover(admin, servers[1])
    assert held(member, lease) == {}
    book(stranger, "11:00", "12:00", whole(**on("theirs")))


def test_an_extension_gives_no_more_time_on_a_lost_host_that_has_other_owners(box, admin, member):
    lost, _ = add_hosts(admin, 2)
    lease = book(member, "10:00", "12:00", whole(min=1, max=2))
    run_to(box, "10:00")
    set_host(admin, lost, **owned_by(THEIRS))
    fail(admin, lost)
    update(member, lease, end_date="20:00")
    recover(admin, lost)
    assert held(member, lease) == {"h2": 1}


def test_healing_and_rearranging_keep_off_owned_hosts(box, admin, member, servers):
    lease = book(member, "10:00", "11:00")
    no_room(try_book(admin, "10:00", "11:00", whole(**on("public"))))
    fail(admin, servers[0])
    assert held(member, lease) == {}
    set_host(admin, servers[1], **owned_by(THEIRS, OURS))
    box.tick()
    assert held(member, lease) == {"theirs": 1}


def test_rearranging_takes_an_owner_off_its_host_only_within_its_share(admin, stranger, servers):
    set_quota(admin, share=1)
    set_quota(admin, THEIRS, share=1)
    lease = book(stranger, "10:00", "11:00", gpus(5))
    over = whole(**on("theirs"))
    refused(try_book(stranger, "10:00", "11:00", over), 409)
    amend(stranger, lease, resources={"gpu": 4})
    book(stranger, "10:00", "11:00", over)
    assert held(stranger, lease) == {"public": 1}


def test_an_owner_beyond_its_share_gets_room_made_on_its_own_hosts(admin, member, stranger):
    for name in ("a", "b"):
        add_host(admin, name, **owned_by(THEIRS))
    add_host(admin, "public")
    set_quota(admin, share=1)
    small = book(stranger, "10:00", "11:00", instance(**on("a")))
    book(stranger, "10:00", "11:00", instance(**on("b")))
    amend(stranger, small, resource_properties="")
    assert held(stranger, book(stranger, "10:00", "11:00", instance(vcpus=8))) == {"a": 1}


def test_a_member_learns_only_whether_a_host_is_its_projects(admin, member, stranger, servers):
    host = set_host(admin, servers[1], **{"blazarlite.owners": ["third", THEIRS, "third"]})
    seen = [show_host(client, host)["blazarlite"] for client in (admin, stranger, member)]
    assert [own["owners"] for own in seen] == [[THEIRS, "third"], [THEIRS], []]
    assert all(own["owned"] for own in seen)
    for path in ("os-hosts", "calendar", "os-hosts/properties?detail=true"):
        assert THEIRS not in member.get(f"/v1/{path}").text
    rows = [ok(client.get("/v1/calendar"))["calendar"]["hosts"][1] for client in (member, stranger)]
    assert [(row["preemptible_only"], bool(row["idle"])) for row in rows] == [
        (True, False),
        (False, True),
    ]
    [ours], [theirs] = (ok(c.get("/v1/availability"))["availability"] for c in (member, stranger))
    assert (ours["free"]["gpu"], ours["borrowable"]["gpu"]) == (8, 8)
    assert (theirs["free"]["gpu"], "borrowable" in theirs) == (16, False)


def test_owners_are_set_like_any_field(admin, servers):
    host = servers[1]
    assert set_host(admin, host, **show_host(admin, host))["blazarlite"]["owners"] == [THEIRS]
    assert set_host(admin, host, rack="r1")["blazarlite"]["owners"] == [THEIRS]
    for bad in ("x", [""], ["_default"], [{}], ["x"] * 101):
        refused(admin.put(host_url(host), json={"blazarlite": {"owners": bad}}), 400, "owners")
    refused(admin.put(host_url(host), json={"blazarlite": {"owner": ["x"]}}), 400, "owner")
    ok(admin.put("/v1/projects/new"))
    ok(admin.post("/v1/os-hosts/bulk", json={"hosts": [{"name": "theirs", **owned_by("new")}]}))
    refused(admin.delete("/v1/projects/new"), 409, "owns hosts")
    assert set_host(admin, host, blazarlite={"owners": None})["blazarlite"]["owned"] is False


# Preemptible if needed


def test_if_needed_is_guaranteed_within_the_share(member, halves):
    leases = [book(member, "10:00", "11:00", gpus(8), preemptible="if_needed") for _ in range(2)]
    assert [show(member, lease)["preemptible"] for lease in leases] == [False, True]
    assert [lease["preemptible"] for lease in leases] == [False, True]
    no_room(try_book(member, "10:00", "11:00", gpus(8), preemptible="if_needed"))
    delete(member, leases[0])
    assert update(member, leases[1], preemptible="if_needed")["preemptible"] is False


def test_if_needed_borrows_another_projects_host(member, servers):
    leases = [book(member, "10:00", "11:00", preemptible="if_needed") for _ in range(2)]
    assert [(lease["preemptible"], *held(member, lease)) for lease in leases] == [
        (False, "public"),
        (True, "theirs"),
    ]


def test_if_needed_is_settled_when_a_waiting_lease_is_granted(box, admin, member, halves):
    blocker = book(admin, "10:00", "12:00", whole(min=2, max=2))
    leases = [wait(member, "10:00", "11:00", gpus(8), preemptible="if_needed") for _ in range(2)]
    delete(admin, blocker)
    box.tick()
    granted = [show(member, lease) for lease in leases]
    assert [(lease["status"], lease["preemptible"]) for lease in granted] == [
        ("PENDING", False),
        ("PENDING", True),
    ]


def test_if_needed_is_settled_for_each_occurrence(member, halves):
    book(member, at("10:00", day=1), at("11:00", day=1), gpus(8))
    body = {"name": "daily", "start_date": at("10:00"), "end_date": at("11:00")}
    body |= {"rrule": "FREQ=DAILY;COUNT=3", "reservations": [gpus(8)], "preemptible": "if_needed"}
    series = ok(member.post("/v1/series", json=body), 201)["series"]
    assert [lease["preemptible"] for lease in series["leases"]] == [False, True, False]


def test_a_whole_host_beyond_a_share_is_refused_for_its_processors(admin, member):
    add_host(admin, local_gb=100)
    for project in (OURS, THEIRS):
        set_quota(admin, project, share=1)
    reply = try_book(member, "10:00", "11:00", whole())
    assert ok(reply, 403)["quota"]["resource"] == "vcpus"
