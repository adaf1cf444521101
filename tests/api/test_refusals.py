"""A refusal says what was short, by how much and when the lease would fit."""

import pytest

from tests.support import (
    add_host,
    book,
    instance,
    no_room,
    ok,
    on,
    shown,
    try_book,
    try_update,
    update,
    whole,
)


@pytest.fixture
def fleet(admin):
    """h0 and h1 are in rack r0, h2 and h3 in r1. The odd ones have 2 GPUs."""
    for number in range(4):
        add_host(admin, f"h{number}", rack=f"r{number // 2}", resources={"gpu": number % 2 * 2})


RACK_0 = ["==", "$rack", "r0"]
NEVER = [
    ([whole(min=5)], "hosts", "needs 5 whole hosts and only 4 fit, as the fleet has 4 usable"),
    ([instance(amount=40)], "vcpus", "only 32 fit, as the 4 matching hosts will be 8 vcpus short"),
    ([instance(amount=5, resources={"gpu": 1})], "gpu", "2 matching hosts will be 1 gpu short"),
    ([instance(vcpus=9)], "size", "no matching host is large enough for one instance (9 vcpus)"),
    ([instance(resources={"fpga": 1})], "size", "No host has the resource fpga."),
    ([whole(min=3, resource_properties=RACK_0)], "properties", "matches 2 of 4 usable hosts"),
    (
        [instance(amount=17, resource_properties=["or", RACK_0, ["==", "$rak", "r1"]])],
        "vcpus",
        "1 vcpus short. No host has the property rak.",
    ),
    (
        [instance(amount=2, standby=1, spread_by="rack")],
        "spread_by",
        "3 instances (standby included) and only 2 fit, as spread_by puts each in a different rack",
    ),
    ([instance(pack_by="row")], "pack_by", "hosts that have row. No host has the property row."),
    ([whole(min=3, pack_by="rack")], "pack_by", "pack_by puts all in the same rack"),
    ([instance(amount=9, affinity=True)], "affinity", "8 fit, as affinity puts all on one host"),
    ([instance(amount=5, affinity=False)], "affinity", "affinity puts each on its own host"),
    (
        [whole(min=3), whole(min=2)],
        "hosts",
        "reservations[1] needs 2 whole hosts and only 1 fits beside the lease's other reservations",
    ),
]


def test_what_can_never_fit_is_told_why(fleet, member):
    for reservations, limiting, words in NEVER:
        response = try_book(member, "10:00", "11:00", *reservations)
        assert words in no_room(response, "No later start fits either.")
        why = response.json["explanation"]
        assert (why["limiting"], why["earliest_start"], why["proven"]) == (limiting, None, True)


def test_a_busy_fleet_is_explained_in_full_and_shows_nothing_of_others(fleet, member, stranger):
    book(stranger, "10:30", "12:00:07", instance(vcpus=6, **on("h0")), name="secret")
    book(stranger, "10:00", "11:30", whole(**on("h1")), name="secret")
    wanted = instance(vcpus=8, amount=3, **on("h0", "h1", "h2"))

    left = {"usable": 4, "properties": 3, "size": 3, "hosts": 2, "vcpus": 1}
    assert try_book(member, "10:00", "11:00", wanted).json == {
        "error_code": 409,
        "error_name": "NotEnoughHostsAvailable",
        "error_message": (
            "Not enough hosts available: reservations[0] needs 3 instances and only 1 fits,"
            " as the 3 matching hosts will be 14 vcpus short."
            " The same lease fits from 2027-03-01 12:00:07 UTC."
        ),
        "explanation": {
            "reservation": 0,
            "requested": 3,
            "available": 1,
            "limiting": "vcpus",
            "short_by": 14,
            "stages": [{"stage": name, "hosts_left": count} for name, count in left.items()],
            "earliest_start": shown("12:00:07"),
            "proven": True,
        },
    }
    no_room(try_book(member, "10:00", "11:00", instance(**on("h1"))), "only matching host will be")
    no_room(try_book(member, "12:00:06", "13:00:06", wanted))
    book(member, "12:00:07", "13:00:07", wanted)


def test_a_private_property_reads_as_one_that_no_host_has(fleet, admin, member):
    ok(admin.patch("/v1/os-hosts/properties/rack", json={"private": True}))
    for field in ("spread_by", "pack_by"):
        private, absent = (
            try_book(member, "10:00", "11:00", instance(**{field: key})) for key in ("rack", "none")
        )
        no_room(private)
        assert private.text.replace("rack", "KEY") == absent.text.replace("none.", "KEY.")
    prefers = instance(prefer=[{"filter": ["==", "$rack", "r1"]}])
    assert book(member, "10:00", "11:00", prefers)["reservations"][0]["hosts"][0]["name"] == "h0"


@pytest.mark.settings(leases={"cleaning_minutes": 10})
def test_a_refused_extension_gives_the_latest_end(admin, member, stranger):
    add_host(admin)
    lease = book(member, "09:00", "10:00")
    book(stranger, "11:00", "12:00")

    response = try_update(member, lease, end_date="11:30")
    no_room(response, "running work is never moved", "It can last until 2027-03-01 10:50:00 UTC.")
    why = response.json["explanation"]
    assert (why["latest_end"], why["earliest_start"]) == (shown("10:50"), None)
    update(member, lease, end_date=why["latest_end"])
    no_room(try_update(member, lease, end_date="10:50:01"), "cannot last beyond its present end")
