"""Rates: the cheapest hosts first, what a lease costs, and budgets of credits."""

import pytest

from tests.pricing import add_gpus, gpus, set_rates
from tests.sharing import transfer
from tests.support import (
    add_host,
    amend,
    at,
    book,
    delete,
    fail,
    held,
    instance,
    lease_body,
    ok,
    on,
    recover,
    refused,
    run_to,
    show,
    shown,
    try_amend,
    try_book,
    try_update,
    update,
    whole,
)

LIKES_H100 = {"prefer": [{"filter": ["==", "$gpu_model", "H100"], "weight": 10}]}


def cost(client, lease):
    return show(client, lease)["cost"]


def set_budget(admin, credits, **limits):
    ok(admin.put("/v1/quotas/vision-lab", json={"budget_credits": credits, **limits}))


def spent(member):
    return ok(member.get("/v1/quotas/vision-lab"))["quota"]["use"]["budget_credits"]


def offers(client, *reservations, **fields):
    body = {"duration_seconds": 7200, "reservations": reservations, **fields}
    return ok(client.post("/v1/offers", json=body))["offers"]


@pytest.fixture
def hosts(admin):
    """Two H100s at 4 credits an hour, and two L40S at 1."""
    made = {"dear": add_gpus(admin, "dear", "H100"), "cheap": add_gpus(admin, "cheap", "L40S")}
    set_rates(admin, H100=4, L40S=1)
    return made


def test_requests_for_any_gpu_fill_the_cheap_hosts_first(admin, member):
    for number in range(7):
        add_gpus(admin, f"h100-{number}", "H100", 4)
    for number in range(7):
        add_gpus(admin, f"l40s-{number}", "L40S", 4)
    set_rates(admin, H100=4, L40S=1)
    taken = [next(iter(held(member, book(member, "10:00", "11:00", gpus())))) for _ in range(30)]
    assert [name[:4] for name in taken] == ["l40s"] * 28 + ["h100"] * 2
    assert len(set(taken)) == 8


def test_a_preference_comes_before_the_price(member, hosts):
    lease = book(member, "10:00", "12:00", gpus(**LIKES_H100))
    assert (held(member, lease), lease["cost"]) == ({"dear": 1}, 8)


def test_a_group_takes_the_rack_that_is_cheapest_in_all(admin, member):
    for name, model, rack in ("a", "T4", 1), ("b", "H100", 1), ("c", "L40S", 2), ("d", "L40S", 2):
        add_gpus(admin, name, model, 1, rack=f"r{rack}")
    set_rates(admin, H100=4, L40S=1, T4=0.5)
    lease = book(member, "10:00", "11:00", gpus(amount=2, pack_by="rack"))
    assert (held(member, lease), lease["cost"]) == ({"c": 1, "d": 1}, 2)


def test_without_rates_gpus_are_not_stranded(admin, member):
    add_gpus(admin, "eight", "H100", 8)
    add_gpus(admin, "one", "H100", 1)
    add_host(admin, "plain")
    assert held(member, book(member, "10:00", "11:00", gpus())) == {"eight": 1}
    assert held(member, book(member, "10:00", "11:00", gpus(vcpus=6))) == {"one": 1}
    assert held(member, book(member, "10:00", "11:00", instance(vcpus=7))) == {"plain": 1}
    assert held(member, book(member, "10:00", "11:00", instance(vcpus=7))) == {"eight": 1}
    lease = book(member, "11:00", "12:00", whole())
    assert (held(member, lease), lease["cost"]) == ({"plain": 1}, 0)


def test_the_first_match_counts_and_a_whole_host_pays_for_all_it_has(admin, member, hosts):
    rates = [
        {"resource": "gpu", "where": ["==", "$gpu_model", "H100"], "per_hour": 4},
        {"resource": "gpu", "per_hour": 0.1},
        {"resource": "vcpus", "per_hour": 0.01},
        {"resource": "hosts", "per_hour": 2},
    ]
    ok(admin.put("/v1/rates", json={"rates": rates}))
    assert book(member, "10:00", "13:00", gpus(vcpus=2, disk_gb=5))["cost"] == 0.36
    assert book(member, "10:00", "10:30", whole(**on("dear")))["cost"] == 5.04


def test_a_dry_run_and_an_offer_show_the_cost(member, stranger, hosts):
    body = lease_body("10:00", "12:00", gpus(amount=3), preemptible=True)
    assert ok(member.post("/v1/leases?dry_run=true", json=body), 201)["lease"]["cost"] == 6
    book(stranger, "10:00", "12:00", gpus(2))
    found = offers(member, gpus(), not_before=at("10:00"), limit=2)
    assert [offer["cost"] for offer in found] == [8, 2]
    booked = member.post("/v1/leases", json={"name": "x", "offer": found[0]["token"]})
    assert ok(booked, 201)["lease"]["cost"] == 8
    assert [lease["cost"] for lease in ok(member.get("/v1/leases"))["leases"]] == [8]


@pytest.mark.parametrize("running", [False, True])
def test_the_rate_is_fixed_at_booking_and_added_hours_are_priced_anew(
    box, admin, member, hosts, running
):
    lease = book(member, "10:00", "12:00", gpus())
    if running:
        run_to(box, "10:00", "10:30")
    set_rates(admin, H100=4, L40S=3)
    assert cost(member, lease) == 2
    assert update(member, lease, end_date="13:00")["cost"] == 2 + 3
    assert update(member, lease, end_date="11:00")["cost"] == 1
    assert update(member, lease, end_date="12:00")["cost"] == 1 + 3
    assert amend(member, lease, amount=2)["cost"] == 4 + (4.5 if running else 6)
    assert spent(member) == cost(member, lease)


def test_new_dates_are_priced_anew_and_a_new_size_only_as_far_as_it_differs(admin, member, hosts):
    lease = book(member, "10:00", "12:00", gpus())
    set_rates(admin, H100=4, L40S=3)
    assert amend(member, lease, resources={"gpu": 2})["cost"] == 2 + 6
    assert amend(member, lease, resources={"gpu": 1})["cost"] == 4
    assert update(member, lease, preemptible=True)["cost"] == 2
    assert update(member, lease, start_date="11:00", end_date="13:00")["cost"] == 3


@pytest.mark.parametrize("running", [False, True])
def test_a_failure_never_raises_the_cost(box, admin, member, hosts, running):
    lease = book(member, "10:00", "12:00", gpus(amount=2))
    set_budget(admin, 4)
    if running:
        run_to(box, "10:00", "11:00")
    fail(admin, hosts["cheap"])
    assert (held(member, lease), cost(member, lease), spent(member)) == ({"dear": 2}, 4, 4)


def test_a_missing_slot_costs_nothing_and_comes_back_at_its_price(box, admin, member, hosts):
    lease = book(member, "10:00", "14:00", gpus(2, amount=2))
    run_to(box, "10:00", "11:00")
    for host in hosts.values():
        fail(admin, host)
    set_rates(admin, H100=40, L40S=10)
    # The budget counts both as the last that was lost.
    assert (cost(member, lease), spent(member)) == (10, 10 + 3 * 2 * 8)
    run_to(box, "12:00")
    for host in hosts.values():
        recover(admin, host)
    assert cost(member, lease) == 30


def test_a_cheaper_replacement_lowers_the_cost(admin, member, hosts):
    lease = book(member, "10:00", "12:00", gpus(**LIKES_H100))
    fail(admin, hosts["dear"])
    assert cost(member, lease) == 2


@pytest.mark.parametrize("reservation", [gpus(2), whole()])
def test_being_rearranged_never_raises_the_cost(admin, member, stranger, hosts, reservation):
    set_budget(admin, 4)
    lease = book(member, "10:00", "12:00", reservation)
    book(stranger, "10:00", "12:00", whole(**on("cheap")))
    assert (held(member, lease), cost(member, lease)) == ({"dear": 1}, 4)
    assert amend(member, lease, before_end="snapshot")["cost"] == 4
    set_budget(admin, 12)
    assert update(member, lease, end_date="13:00")["cost"] == 4 + 8


@pytest.mark.parametrize("reservation", [gpus(2), whole()])
def test_a_project_pays_for_the_moves_that_its_own_requests_cause(
    admin, member, hosts, reservation
):
    lease = book(member, "10:00", "12:00", reservation)
    set_budget(admin, 19)
    assert try_book(member, "10:00", "12:00", whole(**on("cheap"))).status_code == 409
    set_budget(admin, 20)
    book(member, "10:00", "12:00", whole(**on("cheap")))
    assert (held(member, lease), cost(member, lease), spent(member)) == ({"dear": 1}, 16, 20)


def test_a_projects_own_lease_is_moved_to_a_host_that_its_budget_allows(admin, member, hosts):
    lease = book(member, "10:00", "12:00", gpus(2))
    add_gpus(admin, "middling", "A100")
    set_rates(admin, H100=4, A100=2, L40S=1)
    amend(member, lease, **LIKES_H100)
    set_budget(admin, 12)
    book(member, "10:00", "12:00", whole(**on("cheap")))
    assert (held(member, lease), spent(member)) == ({"middling": 1}, 12)


@pytest.mark.parametrize(
    ("who", "budget", "code", "total"),
    [("member", 21, 403, 8), ("member", 22, 200, 22), ("admin", 8, 200, 10)],
)
def test_an_extension_and_the_move_that_it_causes_are_judged_together(
    request, box, admin, member, hosts, who, budget, code, total
):
    running = book(member, "10:00", "12:00", gpus(2))
    book(member, "12:00", "14:00", gpus(2))
    run_to(box, "10:00")
    set_budget(admin, budget)
    reply = try_update(request.getfixturevalue(who), running, end_date="13:00")
    assert (reply.status_code, spent(member)) == (code, total)


@pytest.mark.parametrize(("budget", "code", "total"), [(23, 403, 4), (24, 201, 24)])
def test_a_series_and_the_moves_that_it_causes_are_judged_together(
    admin, member, hosts, budget, code, total
):
    book(member, "10:00", "12:00", gpus(2))
    set_budget(admin, budget)
    body = lease_body("10:00", "12:00", whole(**on("cheap")), rrule="FREQ=DAILY;COUNT=2")
    assert (member.post("/v1/series", json=body).status_code, spent(member)) == (code, total)


@pytest.mark.parametrize("rates_before", [{}, {"H100": 4}])
def test_a_free_lease_stays_free_when_it_is_displaced(box, admin, member, stranger, rates_before):
    add_gpus(admin, "cheap", "L40S")
    set_rates(admin, **rates_before)
    lease = book(member, "10:00", "12:00", gpus(2), preemptible=True)
    other = book(stranger, "10:00", "12:00", gpus(2))
    set_rates(admin, L40S=1)
    box.restart()
    delete(stranger, other)
    box.tick()
    assert (held(member, lease), cost(member, lease)) == ({"cheap": 1}, 0)


def test_an_admins_move_and_maintenance_never_raise_the_cost(box, admin, member, hosts):
    lease = book(member, "10:00", "14:00", gpus())
    run_to(box, "10:00", "11:00")
    body = {"reservation_id": lease["reservations"][0]["id"], "from_host": hosts["cheap"]["id"]}
    move = ok(admin.post("/v1/moves", json=body), 201)["move"]
    assert cost(member, lease) == 4
    ok(admin.post(f"/v1/moves/{move['id']}/confirm"))
    assert (held(member, lease), cost(member, lease)) == ({"dear": 1}, 4)
    pending = book(member, "15:00", "17:00", gpus())
    window = {"start_date": at("15:00"), "end_date": at("16:00"), "hosts": [hosts["cheap"]["id"]]}
    ok(admin.post("/v1/maintenance", json=window), 201)
    assert (held(member, pending), cost(member, pending)) == ({"dear": 1}, 2)


def test_sooner_is_priced_anew_within_the_budget(box, admin, member, stranger, hosts):
    blockers = {name: book(stranger, "10:00", "14:00", whole(**on(name))) for name in hosts}
    set_budget(admin, 7)
    lease = book(member, "14:00", "16:00", gpus(), sooner=True, not_before=at("10:00"))
    delete(stranger, blockers["dear"])
    box.tick()
    assert (show(member, lease)["start_date"], cost(member, lease)) == (shown("14:00"), 2)
    set_budget(admin, 8)
    box.tick()
    assert (show(member, lease)["start_date"], cost(member, lease)) == (shown("10:00"), 8)


def test_a_waiting_lease_is_priced_when_it_is_granted(box, admin, member, stranger, hosts):
    blocker = book(stranger, "10:00", "12:00", whole(min=2, max=2))
    lease = ok(try_book(member, "10:00", "12:00", gpus(), wait=True), 202)["lease"]
    assert (lease["cost"], spent(member)) == (None, 0)
    set_rates(admin, H100=4, L40S=2)
    delete(stranger, blocker)
    box.tick()
    assert cost(member, lease) == 4


def test_only_time_that_was_held_is_paid_for(box, member, hosts):
    ended, missed = (book(member, "10:00", end, gpus()) for end in ("14:00", "10:30"))
    delete(member, book(member, "10:00", "14:00", gpus()))
    run_to(box, "11:00")
    assert (cost(member, missed), update(member, ended, end_date="now")["cost"]) == (0, 1)
    assert spent(member) == 1


def test_a_budget_of_credits_refuses_with_its_figures(admin, member, hosts):
    set_budget(admin, 5)
    lease = book(member, "10:00", "13:00", gpus())
    reply = try_book(member, "10:00", "12:30", gpus())
    refused(reply, 403, "budget_credits allows 5 credits", "asks for 2.5, with 3 in use")
    figures = [reply.json["quota"][name] for name in ("limit", "allowed", "requested", "in_use")]
    assert figures == ["budget_credits", 5, 2.5, 3]
    refused(try_update(member, lease, end_date="15:00:01"), 403, "budget_credits")
    refused(try_amend(member, lease, amount=2), 403, "budget_credits")
    assert update(member, lease, end_date="15:00")["cost"] == 5
    assert book(member, at("10:00", 31), at("15:00", 31), gpus())["cost"] == 5


def test_each_user_can_have_a_budget(admin, member, hosts):
    set_budget(admin, None, per_user={"budget_credits": 1})
    refused(try_book(member, "10:00", "12:00", gpus()), 403, "per_user.budget_credits")


@pytest.mark.parametrize("reservation", [gpus(2, **LIKES_H100), whole(max=2, **LIKES_H100)])
def test_a_dear_host_is_no_reason_to_refuse_when_a_cheap_one_fits(
    admin, member, hosts, reservation
):
    set_budget(admin, 5)
    assert offers(member, reservation)[0]["cost"] == 4
    lease = book(member, "10:00", "12:00", reservation)
    assert (held(member, lease), lease["cost"]) == ({"cheap": 1}, 4)


def test_a_lease_leaves_its_dear_host_if_the_budget_asks_for_that(admin, member, hosts):
    set_budget(admin, 8)
    lease = book(member, "10:00", "12:00", gpus(**LIKES_H100))
    assert update(member, lease, end_date="14:00")["cost"] == 4
    assert held(member, lease) == {"cheap": 1}


def test_others_are_moved_to_free_a_host_that_the_budget_allows(admin, member, stranger, hosts):
    set_budget(admin, 2)
    other = book(stranger, "10:00", "12:00", gpus(2))
    assert held(member, book(member, "10:00", "12:00", gpus())) == {"cheap": 1}
    assert (held(stranger, other), cost(stranger, other)) == ({"dear": 1}, 4)


def test_offers_look_for_a_host_that_the_budget_allows(admin, member, stranger, hosts):
    set_budget(admin, 2)
    book(stranger, "10:00", "13:00", whole(**on("cheap")))
    refused(try_book(member, "10:00", "12:00", gpus()), 403, "asks for 8")
    [offer] = offers(member, gpus(), not_before=at("10:00"), limit=1)
    assert (offer["start_date"], offer["cost"]) == (shown("13:00"), 2)


def test_a_booked_rate_holds_against_the_budget_after_a_rise(admin, member, hosts):
    set_budget(admin, 5)
    lease = book(member, "10:00", "12:00", gpus())
    set_rates(admin, H100=4, L40S=3)
    assert update(member, lease, end_date="13:00")["cost"] == 5


def test_usage_gives_each_owner_the_credits_of_their_time(box, admin, member, hosts):
    lease = book(member, "10:00", "12:00", gpus(), name="=1+1")
    other = book(member, "10:00", "11:00", gpus(2))
    set_rates(admin, H100=4, L40S=3)
    update(member, lease, end_date="13:00")
    run_to(box, "10:00", "11:00")
    box.client("member", "vision-lab", "ada")
    transfer(member, lease, "ada")

    def report(query):
        rows = ok(member.get(f"/v1/usage?{query}"))["usage"]
        return [(row.get("user_id"), row.get("lease_id"), row["credits"]) for row in rows]

    assert report("") == [(None, None, 13)]
    assert report("group_by=user") == [("ada", None, 4), ("user-1", None, 9)]
    assert report("group_by=lease") == [
        ("ada", lease["id"], 4),
        ("user-1", lease["id"], 1),
        ("user-1", other["id"], 8),
    ]
    assert report(f"start_date={at('11:30')}&end_date={at('12:30')}") == [(None, None, 2)]
    heading, first, *_ = member.get("/v1/usage?group_by=lease&format=csv").text.splitlines()
    assert heading.startswith("project_id,user_id,lease_id,lease_name,vcpus,")
    assert heading.endswith(",credits") and first.endswith(",4") and '"\'=1+1"' in first
