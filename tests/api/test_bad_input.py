"""Nonsense gets a 400 that names the field, and changes nothing."""

import json

import pytest

from tests.support import (
    add_hosts,
    book,
    everything,
    host_body,
    instance,
    lease_body,
    lease_url,
    ok,
    refused,
    try_amend,
    try_book,
    try_update,
    whole,
)

MIB = 2**20
NOT_TEXT = ["a\x00b", "a\ud800b", [], {"a": 1}]
NOT_NAMES = [*NOT_TEXT, "", "x" * 256, "a\nb", "a\x1b[0m", "a\x7fb", "a\x85b", None, True, 1.5]
NOT_SIZES = [-1, "-1", 1.5, "1.5", 2**40 + 1, str(2**40 + 1), 10**400, "9" * 5000, 1e300]
NOT_SIZES += [True, "many", "1_0", "0x10", "²", "\x00", "\ud800", [], [1], {}]
NOT_COUNTS = [*NOT_SIZES, 0, "0"]
NOT_DATES = ["2027-02-30 10:00", "03/04/2027", "2027-03-01 25:00", "tomorrow", "10:30", "2027"]
NOT_DATES += ["2027-03-01T10:30+99:00", "0001-01-01T00:00+14:00", "9999-12-31T23:59-14:00"]
NOT_DATES += ["9999-12-31T24:00", "1969-12-31 10:00", "9" * 5000, 1803895200, True, *NOT_TEXT]
NOT_RESOURCES = ["gpu", 7, ["gpu"], {"": 1}, {"a\x00": 1}, {"\ud800": 1}, {"x" * 256: 1}]
NOT_RESOURCES += [{"vcpus": 1}, {"memory_mb": 1}, *({"gpu": size} for size in NOT_SIZES)]

LEASE_FIELDS = {
    "name": NOT_NAMES,
    "start_date": NOT_DATES,
    "end_date": NOT_DATES,
    "before_end_date": NOT_DATES,
    "reservations": ["host", 7, {}, whole(), [None], [7], [[]], [{}]],
    "colour": ["red", None],
}
INSTANCE_FIELDS = {
    "amount": NOT_COUNTS,
    "vcpus": NOT_SIZES,
    "memory_mb": NOT_SIZES,
    "disk_gb": NOT_SIZES,
    "resources": NOT_RESOURCES,
    "affinity": ["maybe", 2, 0.5, *NOT_TEXT],
    "min": [2],
    "colour": ["red"],
}
WHOLE_HOST_FIELDS = {
    "min": NOT_COUNTS,
    "max": NOT_COUNTS,
    "before_end": ["explode", 7, *NOT_TEXT],
    "vcpus": [2],
    "amount": [2],
    "colour": ["red"],
}
HOST_FIELDS = {
    "name": NOT_NAMES,
    "vcpus": [*NOT_SIZES, None],
    "memory_mb": [*NOT_SIZES, None],
    "local_gb": NOT_SIZES,
    "resources": NOT_RESOURCES,
    "resources.gpu": NOT_SIZES,
    "hypervisor_version": ["new", 1.5, 10**30],
    "cpu_info": NOT_TEXT,
    "enabled": ["maybe", 2, *NOT_TEXT],
    "rack": NOT_TEXT,
}


@pytest.fixture
def lease(admin):
    """On a fleet that must look the same after the test."""
    add_hosts(admin, 4)
    booked = book(admin, "10:00", "11:00", instance(), whole())
    before = everything(admin)
    yield booked
    assert everything(admin) == before


def let_through(table, send):
    """The values that did not get a short 400 naming their field."""
    missed = []
    for field, values in table.items():
        for value in values:
            answer = send({field: value})
            error = answer.json if answer.status_code == 400 else {}
            message = error.get("error_message", "")
            if error.get("error_name") != "InvalidInput" or field not in message or message[1000:]:
                missed.append(f"{field}={value!a:.40}: {answer.status_code} {message!a:.100}")
    return missed


@pytest.mark.parametrize("method", ["create", "update"])
def test_a_bad_lease_field_is_named(admin, lease, method):
    def send(fields):
        if method == "update":
            return admin.put(lease_url(lease), json=fields)
        return admin.post("/v1/leases", json=lease_body("10:00", "11:00") | fields)

    assert let_through(LEASE_FIELDS, send) == []


@pytest.mark.parametrize("method", ["create", "update"])
@pytest.mark.parametrize("index", [0, 1], ids=["instance", "whole"])
def test_a_bad_reservation_field_is_named(admin, lease, method, index):
    def send(fields):
        if method == "update":
            return try_amend(admin, lease, index, **fields)
        return try_book(admin, "10:00", "11:00", (instance, whole)[index](**fields))

    assert let_through((INSTANCE_FIELDS, WHOLE_HOST_FIELDS)[index], send) == []


@pytest.mark.parametrize("method", ["create", "update", "bulk"])
def test_a_bad_host_field_is_named(admin, lease, method):
    def send(fields):
        if method == "update":
            return admin.put("/v1/os-hosts/4", json=fields)
        if method == "bulk":
            return admin.post("/v1/os-hosts/bulk", json={"hosts": [host_body("new") | fields]})
        return admin.post("/v1/os-hosts", json=host_body("new") | fields)

    assert let_through(HOST_FIELDS, send) == []
    for key in ("", "a\x00b", "\ud800", "x" * 256, "resources.", "resources.vcpus"):
        refused(send({key: "1"}), 400)


def test_a_bad_reason_for_failing_a_host_is_named(admin, lease):
    def send(fields):
        return admin.post("/v1/os-hosts/1/fail", json=fields)

    assert let_through({"reason": NOT_TEXT}, send) == []


def test_a_missing_field_is_named(admin, lease):
    for path, body, required in [
        ("leases", lease_body("10:00", "11:00"), ["name", "end_date", "reservations"]),
        ("os-hosts", host_body("new"), ["name", "vcpus", "memory_mb"]),
    ]:
        for field in required:
            rest = {key: value for key, value in body.items() if key != field}
            refused(admin.post(f"/v1/{path}", json=rest), 400, field)
    refused(try_book(admin, "10:00", "11:00", reservations=[]), 400, "reservations")
    refused(try_book(admin, "10:00", "11:00", {"vcpus": 1}), 400, "resource_type")


def test_fields_that_contradict_each_other_are_named(admin, lease):
    refused(try_book(admin, "10:00", "11:00", whole(min=3, max=2)), 400, "min", "max")
    refused(try_amend(admin, lease, 1, min=3, max=2), 400, "min", "max")
    for nothing in (0, None, ""):
        refused(try_book(admin, "10:00", "11:00", instance(vcpus=nothing)), 400, "vcpus")
        refused(try_amend(admin, lease, vcpus=nothing), 400, "vcpus")
    refused(try_book(admin, "10:00", "11:00", whole(), instance(amount=0)), 400, "[1].amount")
    refused(try_amend(admin, lease, resource_type="physical:host"), 400, "resource_type")


def test_an_update_names_each_of_its_own_reservations_at_most_once(admin, lease):
    own = {"id": lease["reservations"][0]["id"], "amount": 2}
    for changes in [
        [own, own],
        [{"amount": 2}],
        *([{"id": id}] for id in [lease["id"], *NOT_NAMES]),
    ]:
        refused(try_update(admin, lease, reservations=changes), 400, "id")


def test_another_resource_type_is_unsupported(admin, lease):
    floating = {"resource_type": "virtual:floatingip", "network_id": "public", "amount": 1}
    answer = try_book(admin, "10:00", "11:00", whole(), floating)
    refused(answer, 400, "virtual:floatingip", name="UnsupportedResourceType")
    for odd in NOT_NAMES:
        refused(try_book(admin, "10:00", "11:00", {"resource_type": odd}), 400, "resource_type")


def test_a_body_that_is_no_json_object_is_refused(admin, lease):
    bodies = [b"{", b"[]", b"null", b"7", b'"x"', b"\xff\xfe\xfd", b'{"name": "\xff"}', b"{} {}"]
    bodies += [b"[" * 100_000, b'{"a":' * 50_000 + b"1" + b"}" * 50_000]
    bodies += [b'{"vcpus": %s}' % number for number in (b"NaN", b"1e999", b"9" * 5000)]
    for method, path in [
        ("POST", "/v1/leases"),
        ("PUT", lease_url(lease)),
        ("POST", "/v1/os-hosts"),
        ("POST", "/v1/os-hosts/bulk"),
        ("PUT", "/v1/os-hosts/4"),
        ("PATCH", "/v1/os-hosts/properties/rack"),
    ]:
        for body in bodies:
            answer = admin.open(path, method=method, data=body, content_type="application/json")
            assert (answer.status_code, path, body[:20]) == (400, path, body[:20])
            refused(answer, 400, name="InvalidInput")


def test_json_nested_as_deep_as_the_parser_allows_is_refused(admin, lease):
    for depth in (100, 450, 900, 1400):
        for path, body in [
            ("leases", lease_body("10:00", "11:00", name="DEEP")),
            ("leases", lease_body("10:00", "11:00", whole(resource_properties="DEEP"))),
            ("leases", lease_body("10:00", "11:00", {"resource_type": "DEEP"})),
            ("os-hosts", host_body("new", rack="DEEP")),
        ]:
            data = json.dumps(body).replace('"DEEP"', '["not",' * depth + "1" + "]" * depth)
            refused(admin.post(f"/v1/{path}", data=data, content_type="application/json"), 400)


def test_an_update_sent_as_a_form_is_never_taken_for_an_empty_one(admin, lease):
    for path in (lease_url(lease), "/v1/os-hosts/4"):
        assert admin.put(path, data={"name": "renamed"}).status_code in (400, 415)


def test_a_body_may_be_one_mebibyte_and_a_bulk_32(admin):
    for path, body, limit, accepted in [
        ("os-hosts", host_body("h1"), MIB, 201),
        ("leases", lease_body("10:00", "11:00"), MIB, 201),
        ("os-hosts/bulk", {"hosts": [host_body("h2")]}, 32 * MIB, 200),
    ]:
        data = json.dumps(body).ljust(limit)
        refused(admin.post(f"/v1/{path}", data=data + " ", content_type="application/json"), 413)
        ok(admin.post(f"/v1/{path}", data=data, content_type="application/json"), accepted)
