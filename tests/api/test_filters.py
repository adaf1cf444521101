"""The filter language."""

import json

import pytest

from tests.support import (
    add_host,
    add_hosts,
    amend,
    book,
    delete,
    everything,
    fail,
    held,
    instance,
    no_room,
    refused,
    try_amend,
    try_book,
    whole,
)

FLEET = {
    "a": {"rack": "r1", "ssd": "yes", "gen": "3", "ports": "8", "fabric": "ib", "os.name": "deb"},
    "b": {"rack": "r1", "ssd": "yes", "gen": "2", "ports": "10", "images": "deb-12,el-9"},
    "c": {"rack": "r2", "ssd": "yes", "gen": "3.0", "ports": "100", "images": "deb-1, el-9"},
    "d": {"rack": "r3", "ssd": "yes", "vcpus": 64, "resources": {"gpu": 8}, "fabric": "eth"},
    "e": {"rack": "r2", "ssd": "no", "resources": {"gpu": 2}, "availability_zone": "east"},
}
R1, R2, SSD = ["==", "$rack", "r1"], ["==", "$rack", "r2"], ["==", "$ssd", "yes"]
MATCHES = {
    "empty filters match all": [(empty, "abcde") for empty in (None, "", [], "[]")],
    "equality": [
        (R1, "ab"),
        (json.dumps(R1), "ab"),
        (["=", "$rack", "r1"], "ab"),
        (["!=", "$rack", "r1"], "cde"),
        (["==", "$rack", "R1"], ""),
        (["==", "$rack", "r"], ""),
        (["==", "$gen", "3"], "a"),
        (["==", "$gen", 3], "ac"),
        (["!=", "$gen", 3], "b"),
    ],
    "an absent property fails every comparison": [
        (["==", "$fabric", "ib"], "a"),
        (["!=", "$fabric", "ib"], "d"),
        (["==", "$fabric", ""], ""),
        (["<", "$ports", 1000], "abc"),
        (["not", ["==", "$fabric", "ib"]], "bcde"),
        (["!=", "$unheard-of", "x"], ""),
    ],
    "numbers are ordered as numbers": [
        ([">=", "$ports", "10"], "bc"),
        ([">=", "$ports", 10], "bc"),
        (["<", "$ports", "9"], "a"),
        (["<=", "$ports", "10"], "ab"),
        ([">", "$ports", 10], "c"),
        ([">", "$ports", 9.5], "bc"),
        ([">", "$ports", "-1"], "abc"),
    ],
    "in, has and exists": [
        (["in", "$rack", ["r1", "r3", "r9"]], "abd"),
        (["in", "$ports", [8, "100"]], "ac"),
        (["has", "$images", "el-9"], "bc"),
        (["has", "$images", "deb-1"], "c"),
        (["has", "$images", "deb"], ""),
        (["has", "$rack", "r3"], "d"),
        (["exists", "$fabric"], "ad"),
        (["not", ["exists", "$fabric"]], "bce"),
    ],
    "keys are fields, properties or resources": [
        ([">=", "$vcpus", "64"], "d"),
        (["==", "$memory_mb", "8192"], "abcde"),
        (["<", "$local_gb", 100], ""),
        (["==", "$hypervisor_hostname", "c"], "c"),
        (["==", "$id", "2"], "b"),
        (["==", "$availability_zone", "east"], "e"),
        (["==", "$os.name", "deb"], "a"),
        ([">", "$resources.gpu", 2], "d"),
        (["exists", "$resources.gpu"], "de"),
    ],
    "nesting keeps every clause": [
        (["and", R1, ["and", SSD, ["==", "$gen", "3"]]], "a"),
        (["and", SSD, ["or", R1, R2]], "abc"),
        (["or", ["and", R2, SSD], ["and", R1, ["<", "$gen", 3]], ["exists", "$os.name"]], "abc"),
        (["and", R1], "ab"),
        (["or", R2], "ce"),
        (["not", ["or", R1, R2]], "d"),
        (["not", ["not", R1]], "ab"),
    ],
}
BROKEN = [
    '["==", "$rack", "r',
    "rack=r1",
    '{"rack": "r1"}',
    '"r1"',
    '["<", "$ports", NaN]',
    '["<", "$ports", 1e999]',
    '["==", "$rack", "\\ud800"]',
    '["<", "$ports", ' + "9" * 5000 + "]",
    "[" * 50_000,
    {"rack": "r1"},
    7,
    True,
    False,
    [R1],
    [[]],
    [None],
    [{}, "$rack", "r1"],
    ["~", "$rack", "r1"],
    ["=="],
    ["==", "$rack"],
    ["==", "$rack", "r1", "r2"],
    ["==", "rack", "r1"],
    ["==", "$", "r1"],
    ["==", 1, 1],
    ["==", "$rack", None],
    ["==", "$rack", True],
    ["==", "$rack", ["r1"]],
    ["==", "$ra\ud800ck", "r1"],
    ["in", "$rack", "r1"],
    ["in", "$rack", [["r1"]]],
    ["has", "$rack"],
    ["exists"],
    ["exists", "$rack", "r1"],
    ["not"],
    ["not", R1, R2],
    ["and"],
    ["or", R1, "r2"],
    ["or", R1, ["==", "$rack"]],
]


@pytest.fixture
def fleet(admin):
    return [add_host(admin, name, **fields) for name, fields in FLEET.items()]


def matching(client, **filters):
    answer = try_book(client, "10:00", "11:00", whole(max=9, **filters))
    if answer.status_code != 201:
        no_room(answer)
        return ""
    lease = answer.json["lease"]
    delete(client, lease)
    return "".join(sorted(host["name"] for host in lease["reservations"][0]["hosts"]))


@pytest.mark.parametrize("topic", MATCHES)
def test_a_filter_picks_exactly_these_hosts(fleet, member, topic):
    found = [(each, matching(member, resource_properties=each)) for each, _ in MATCHES[topic]]
    assert found == MATCHES[topic]


def test_both_filters_of_a_whole_host_apply(fleet, member):
    assert matching(member, hypervisor_properties=R2) == "ce"
    assert matching(member, hypervisor_properties=R2, resource_properties=SSD) == "c"


def test_a_host_without_the_property_never_makes_up_the_count(fleet, member):
    infiniband = {"resource_properties": ["==", "$fabric", "ib"]}
    no_room(try_book(member, "10:00", "11:00", whole(min=2, **infiniband)))
    no_room(try_book(member, "10:00", "11:00", instance(amount=9, **infiniband)))
    lease = book(member, "10:00", "11:00", whole(**infiniband))
    no_room(try_amend(member, lease, min=2, max=2))


def test_a_refusal_names_a_key_that_no_host_has(fleet, member):
    typo = {"resource_properties": ["and", SSD, ["==", "$rakc", "r1"]]}
    no_room(try_book(member, "10:00", "11:00", instance(**typo)), "rakc")
    no_room(try_amend(member, book(member, "12:00", "13:00"), **typo), "rakc")
    assert matching(member, resource_properties=["or", R1, ["exists", "$rakc"]]) == "ab"


def test_odd_values_are_compared_and_never_crash(admin):
    for name, value in zip("abcde", ("nan", "inf", "9" * 250, "many", "5"), strict=True):
        add_host(admin, name, ports=value)
    assert matching(admin, resource_properties=["==", "$ports", "nan"]) == "a"
    assert matching(admin, resource_properties=["==", "$ports", 5]) == "e"
    assert matching(admin, resource_properties=["<", "$ports", 6]) == "e"


def test_an_empty_filter_still_means_any_host_when_read_back(admin):
    hosts = add_hosts(admin, 3)
    lease = book(admin, "10:00", "11:00", whole(resource_properties="", hypervisor_properties=""))
    amend(admin, lease, min=2, max=2)
    fail(admin, hosts[0])
    assert held(admin, lease) == {"h2": 1, "h3": 1}


def test_the_same_filter_spelled_another_way_is_no_change(fleet, member):
    lease = book(member, "now", "11:00", instance(resource_properties=R1), instance())
    assert json.loads(lease["reservations"][0]["resource_properties"]) == R1
    for same in (R1, json.dumps(R1, indent=2)):
        amend(member, lease, resource_properties=same)
    for empty in (None, "", [], "[]"):
        amend(member, lease, 1, resource_properties=empty)


@pytest.mark.parametrize("field", ["resource_properties", "hypervisor_properties"])
def test_a_broken_filter_is_refused_on_create_and_update(fleet, admin, field):
    lease = book(admin, "10:00", "11:00")
    before = everything(admin)
    let_through = []
    for broken in BROKEN:
        created = try_book(admin, "10:00", "11:00", whole(**{field: broken}))
        for answer in (created, try_amend(admin, lease, **{field: broken})):
            if answer.status_code != 400 or field not in answer.json["error_message"]:
                let_through.append(f"{broken!a:.40}: {answer.status_code}")
    assert let_through == []
    assert everything(admin) == before


def test_a_filter_may_be_16_deep_and_have_2000_terms(fleet, member):
    def nested(depth):
        return R1 if depth == 1 else ["and", nested(depth - 1)]

    for within, beyond in [(nested(16), nested(17)), (["or", *[R1] * 1999], ["or", *[R1] * 2001])]:
        assert matching(member, resource_properties=within) == "ab"
        answer = try_book(member, "10:00", "11:00", whole(resource_properties=beyond))
        refused(answer, 400, "resource_properties")
