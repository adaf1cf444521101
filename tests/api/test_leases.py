"""What goes into a lease and what comes out."""

import json
from uuid import UUID

from tests.support import (
    add_host,
    add_hosts,
    at,
    book,
    delete,
    events,
    held,
    instance,
    no_room,
    ok,
    refused,
    run_to,
    show,
    shown,
    status,
    try_amend,
    try_book,
    update,
    whole,
)

NOW = "2027-03-01 09:00:00"


def part(found, expected):
    """As JSON, so that 1, 1.0 and true all differ."""
    assert json.dumps({key: found[key] for key in expected}) == json.dumps(expected)


def test_a_lease_is_shown_with_its_reservations_in_order_and_its_events(admin, member):
    hosts = add_hosts(admin, 2, resources={"gpu": 4})
    sized = {"amount": 2, "vcpus": 3, "memory_mb": 4, "disk_gb": 5, "resources": {"gpu": 1}}
    shared = instance(affinity=True, resource_properties='["==", "$id", "2"]', **sized)
    alone = whole(min=1, max=2, before_end="snapshot", hypervisor_properties='[">", "$vcpus", "1"]')
    lease = book(member, "10:00", "12:00", alone, shared)
    assert [lease] == [show(member, lease)] == ok(member.get("/v1/leases"))["leases"]
    part(lease, {"name": "train", "start_date": shown("10:00"), "end_date": shown("12:00")})
    part(lease, {"status": "PENDING", "status_reason": None, "degraded": False})
    part(lease, {"project_id": "vision-lab", "user_id": "user-1", "created_at": NOW})
    assert {"trust_id", "updated_at"} <= set(lease)
    for found, sent, host in zip(lease["reservations"], (alone, shared), hosts, strict=True):
        part(found, sent)
        part(found, {"status": "pending", "missing_resources": False, "resources_changed": False})
        (holding,) = found["hosts"]
        part(holding, {"id": host["id"], "name": host["hypervisor_hostname"]})
        part(holding, {"slots": sent.get("amount", 1)})
        assert {"resource_id", "flavor_id", "server_group_id"} <= set(found)
        assert isinstance(found["aggregate_id"], int | None)
    assert lease["reservations"][1]["flavor_id"] == lease["reservations"][1]["id"]
    assert events(lease, "time") == [shown("10:00"), shown("11:00"), shown("12:00")]
    parts = lease["reservations"] + lease["events"]
    assert len({UUID(each["id"]) for each in [lease, *parts]}) == 6
    for each in parts:
        part(each, {"lease_id": lease["id"], "created_at": NOW})
        assert "updated_at" in each


def test_defaults_and_the_clients_spellings_come_out_strictly_typed(admin):
    add_hosts(admin, 3)
    unsized = {"memory_mb": 0, "disk_gb": 0}
    for sent, expected in [
        (instance(), {"amount": 1, "affinity": None, "resource_properties": "", **unsized}),
        (instance(memory_mb=None, disk_gb="", resources=None), {**unsized, "resources": {}}),
        (instance(amount="2", vcpus="4"), {"amount": 2, "vcpus": 4}),
        (instance(resources={"gpu": "0"}), {"vcpus": 1}),
        ({"resource_type": "virtual:instance", "disk_gb": 1}, {"vcpus": 0, "disk_gb": 1}),
        (instance(affinity="True"), {"affinity": True}),
        (instance(affinity="False"), {"affinity": False}),
        (instance(affinity="None"), {"affinity": None}),
        (whole(), {"min": 1, "max": 1, "before_end": "default", "hypervisor_properties": ""}),
        (whole(min="2"), {"min": 2, "max": 2}),
        (whole(max="3", before_end=""), {"min": 1, "max": 3, "before_end": ""}),
    ]:
        lease = book(admin, "10:00", "11:00", sent)
        part(lease["reservations"][0], expected)
        delete(admin, lease)


def test_a_resource_has_one_name_in_any_case(admin):
    add_host(admin, resources={"GPU": 2})
    book(admin, "10:00", "11:00", instance(resources={"Gpu": 2}))
    no_room(try_book(admin, "10:00", "11:00", instance(resources={"gpu": 1})))


def test_events_sent_in_are_accepted_and_never_run(box, admin):
    add_host(admin)
    early_end = {"event_type": "end_lease", "event_date": at("10:30")}
    lease = book(admin, "10:00", "12:00", events=[early_end], before_end_date=None)
    run_to(box, "10:00", "10:30")
    assert (status(admin, lease), len(lease["events"])) == ("ACTIVE", 3)


def test_output_fields_sent_in_are_ignored(admin):
    add_hosts(admin, 2)
    first = book(admin, "10:00", "11:00")
    copy = ok(admin.post("/v1/leases", json={**first, "status": "ACTIVE"}), 201)["lease"]
    assert (copy["status"], held(admin, copy)) == ("PENDING", {"h2": 1})
    assert copy["id"] != first["id"]
    assert copy["reservations"][0]["id"] != first["reservations"][0]["id"]


def test_an_update_moves_updated_at_and_keeps_every_id(box, admin):
    add_host(admin)
    lease = book(admin, "10:00", "12:00")
    box.advance(minutes=5)
    changed = update(admin, lease, end_date="13:00")
    part(changed, {"created_at": NOW, "updated_at": "2027-03-01 09:05:00"})
    assert events(changed, "id") == events(lease, "id")
    assert changed["reservations"][0]["id"] == lease["reservations"][0]["id"]


def test_a_name_is_any_text_of_up_to_255_characters(admin):
    add_host(admin)
    for name in ("x", "😀" * 255, "<b>'; --%s {0}", "训练 nº 1"):
        lease = book(admin, "10:00", "11:00", instance(), name=name)
        assert ok(admin.get("/v1/leases", query_string={"name": name}))["leases"] == [lease]
        assert lease["name"] == add_host(admin, name)["hypervisor_hostname"] == name


def test_a_name_of_digits_may_come_as_the_number_that_blazars_client_makes_of_it(admin):
    assert add_host(admin, 7)["hypervisor_hostname"] == "7"
    assert book(admin, "10:00", "11:00", name=7)["name"] == "7"


def test_the_list_filters_by_status_name_project_and_user(box, admin, member, stranger):
    add_host(admin)
    book(member, "now", "10:00", instance(), name="a")
    book(member, "now", "12:00", instance(), name="b")
    book(stranger, "11:00", "12:00", instance(), name="c")
    run_to(box, "09:00", "10:00")
    for query, names in {
        "": "abc",
        "status=TERMINATED": "a",
        "status=ACTIVE": "b",
        "name=c": "c",
        "project_id=vision-lab": "ab",
        "user_id=user-2": "c",
        "project_id=vision-lab&status=PENDING": "",
    }.items():
        leases = ok(admin.get(f"/v1/leases?{query}"))["leases"]
        assert "".join(sorted(lease["name"] for lease in leases)) == names, query


def test_aggregates_show_what_is_bound_now(box, admin):
    add_hosts(admin, 3)
    lease = book(admin, "10:00", "11:00", whole(min=2), instance())
    assert ok(admin.get("/v1/aggregates")) == {"aggregates": []}
    run_to(box, "10:00")
    aggregates = {each["name"]: each for each in ok(admin.get("/v1/aggregates"))["aggregates"]}
    for reservation in show(admin, lease)["reservations"]:
        aggregate = aggregates.pop(reservation["id"])
        assert aggregate["hosts"] == [host["name"] for host in reservation["hosts"]]
        assert aggregate["id"] == reservation["aggregate_id"]
        assert (type(aggregate["id"]), type(aggregate["metadata"])) == (int, dict)
    assert aggregates == {}
    run_to(box, "11:00")
    assert ok(admin.get("/v1/aggregates")) == {"aggregates": []}


def test_a_lease_may_have_100_reservations_and_an_amount_of_100000(admin):
    add_host(admin, vcpus=200_000)
    refused(try_book(admin, "10:00", "11:00", *[instance()] * 101), 400, "reservations")
    refused(try_book(admin, "10:00", "11:00", instance(amount=100_001)), 400, "amount")
    lease = book(admin, "10:00", "11:00", instance(amount=100_000), *[instance()] * 99)
    assert (len(lease["reservations"]), held(admin, lease)) == (100, {"h1": 100_000})
    refused(try_amend(admin, lease, amount=100_001), 400, "amount")
