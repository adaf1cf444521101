"""Who changed a lease, what and when."""

import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import select

from blazarlite.errors import NotFound
from blazarlite.model.history import LISTS, shortened
from blazarlite.store.models import HistoryEntry
from tests.past import add_history, context_of
from tests.support import (
    add_host,
    add_hosts,
    amend,
    book,
    delete,
    fail,
    instance,
    lease_body,
    lease_url,
    no_room,
    ok,
    on,
    recover,
    refused,
    run_to,
    show,
    shown,
    try_update,
    update,
    whole,
)
from tests.tables import contents


def history(client, lease, query=""):
    return ok(client.get(f"{lease_url(lease)}/history?{query}"))["history"]


def story(client, lease):
    """Such as "healed system -h1 +h2"."""
    return [
        " ".join(
            [each["action"], each["user_id"]]
            + [f"-{host['name']}" for host in each["removed"]]
            + [f"+{host['name']}" for host in each["added"]]
        )
        for each in history(client, lease)
    ]


def test_a_life_is_told_once_and_in_order(box, admin, member):
    add_host(admin)
    lease = book(member, "10:00", "12:00")
    run_to(box, "10:00", "10:01", "11:00", "11:01")
    update(member, lease, end_date="13:00")
    run_to(box, "11:02", "12:00", "13:00", "13:01")
    assert [(each["time"], each["action"], each["user_id"]) for each in history(member, lease)] == [
        (shown("09:00"), "created", "user-1"),
        (shown("10:00"), "started", "system"),
        (shown("11:00"), "ending", "system"),
        (shown("11:01"), "updated", "user-1"),
        (shown("12:00"), "ending", "system"),
        (shown("13:00"), "ended", "system"),
    ]


def test_an_update_gives_old_and_new_values_and_hosts(box, admin, member):
    hosts = add_hosts(admin, 2)
    lease = book(member, "10:00", "12:00", instance(vcpus=8))
    colleague = box.client(role="member", project="vision-lab", user="user-3")
    update(colleague, lease, name="tune", end_date="13:00")
    amend(member, lease, amount=2)
    update(member, lease, before_end_date="11:00")
    _, renamed, grown, warned = history(member, lease)
    assert (renamed["user_id"], renamed["project_id"]) == ("user-3", "vision-lab")
    assert renamed["changes"] == [
        {"field": "name", "old": "train", "new": "tune"},
        {"field": "end_date", "old": shown("12:00"), "new": shown("13:00")},
    ]
    assert grown["changes"] == [{"field": "reservations[0].amount", "old": 1, "new": 2}]
    reservation_id = lease["reservations"][0]["id"]
    assert grown["added"] == [
        {"id": hosts[1]["id"], "name": "h2", "slots": 1, "reservation_id": reservation_id}
    ]
    assert warned["changes"] == [
        {"field": "before_end_date", "old": shown("12:00"), "new": shown("11:00")}
    ]


def test_what_changes_nothing_is_not_written(admin, member):
    add_host(admin)
    body, key = lease_body("10:00", "12:00"), {"Idempotency-Key": "once"}
    lease = ok(member.post("/v1/leases", json=body, headers=key), 201)["lease"]
    ok(member.post("/v1/leases", json=body, headers=key), 201)
    book(member, "12:00", "13:00")
    no_room(try_update(member, lease, name="tune", end_date="13:00"))
    ok(member.put(f"{lease_url(lease)}?dry_run=true", json={"name": "tune"}))
    update(member, lease, **show(member, lease))
    assert story(member, lease) == ["created user-1"]


def test_heals_name_their_hosts(admin, member):
    first, second = add_hosts(admin, 2)
    lease = book(member, "10:00", "12:00")
    fail(admin, first)
    fail(admin, second)
    fail(admin, second)
    recover(admin, first)
    assert story(member, lease)[1:] == [
        "healed system -h1 +h2",
        "degraded system -h2",
        "healed system +h1",
    ]


def test_another_project_leaves_no_trace_but_for_admins(admin, member, stranger):
    add_hosts(admin, 2)
    lease = book(member, "10:00", "12:00")
    book(stranger, "10:00", "12:00", whole(**on("h1")))
    update(admin, lease, name="tune")
    assert story(member, lease)[1:] == ["rearranged system -h1 +h2", "updated system"]
    assert [each["project_id"] for each in history(member, lease)] == ["vision-lab", None, None]
    assert story(admin, lease)[1:] == ["rearranged user-2 -h1 +h2", "updated admin"]


def test_a_lease_that_never_ran_says_why(box, admin, member, driver):
    add_hosts(admin, 2)
    missed, broken = book(member, "09:10", "09:20"), book(member, "10:00", "12:00")
    driver.fail("on_start")
    run_to(box, "10:00", "10:31", "12:00")
    for lease, action in ((missed, "ended"), (broken, "error")):
        [_, last] = history(member, lease)
        assert last["action"] == action
        assert last["reason"] == show(member, lease)["status_reason"] is not None


def test_it_is_read_by_whoever_may_read_the_lease(box, admin, member, stranger):
    add_host(admin)
    lease = book(member, "10:00", "12:00")
    url = f"{lease_url(lease)}/history"
    assert history(box.client(role="reader", project="vision-lab"), lease)
    refused(stranger.get(url), 403)
    refused(box.app.test_client().get(url), 401)
    refused(member.get("/v1/leases/nothing/history"), 404)
    delete(member, lease)
    refused(member.get(url), 404)


def test_pages_follow_each_other_both_ways(box, admin, member):
    add_host(admin)
    lease, other = book(member, "10:00", "12:00"), book(member, "12:00", "13:00")
    add_history(box, lease, [{"reason": str(number)} for number in range(1, 850)])
    everything = history(member, lease)
    assert [entry["reason"] for entry in everything] == [None, *map(str, range(1, 850))]
    ids = [entry["id"] for entry in everything]
    assert len(set(ids)) == 850
    for query, expected in {
        "limit=2": everything[:2],
        "limit=200": everything[:200],
        f"limit=300&marker={ids[1]}": everything[2:302],
        f"marker={ids[49]}": everything[50:],
        f"marker={ids[-1]}": [],
        "newest_first=true": everything[::-1],
        f"newest_first=true&limit=5&marker={ids[2]}": everything[1::-1],
    }.items():
        assert history(member, lease, query) == expected, query
    [foreign] = history(member, other)
    for marker in (foreign["id"], "7", f"{ids[-1]}0", "%00"):
        refused(member.get(f"{lease_url(lease)}/history?marker={marker}"), 400, "marker")
    refused(member.get(f"{lease_url(lease)}/history?limit=0"), 400, "limit")


def test_a_long_history_breaks_off_if_its_lease_goes_meanwhile(box, admin, member):
    add_host(admin)
    lease = book(member, "10:00", "12:00")
    add_history(box, lease, [{}] * 700)
    reply = member.get(f"{lease_url(lease)}/history")
    delete(member, lease)
    with pytest.raises(NotFound):
        reply.get_data()


def test_a_long_value_is_stored_without_its_middle(box, admin, member):
    add_host(admin)
    lease = book(member, "10:00", "12:00")
    long = json.dumps(["!=", "$name", "x" * 900_000 + "tail"])
    amend(member, lease, resource_properties=long)
    created, updated = history(member, lease)
    assert (created["shortened"], updated["shortened"]) == (False, True)
    assert created["omitted"] == updated["omitted"] == {"changes": 0, "added": 0, "removed": 0}
    cut = f"{long[:400]} … [{len(long) - 800:,} characters left out] … {long[-400:]}"
    assert updated["changes"] == [
        {"field": "reservations[0].resource_properties", "old": "", "new": cut}
    ]
    with context_of(box).database.read() as tx:
        stored = tx.session.scalars(select(HistoryEntry.details)).all()
    assert len(json.dumps(stored)) < 2000


def test_updates_with_huge_filters_store_little(box, admin, member):
    add_host(admin)
    lease = book(member, "10:00", "12:00")
    for letter in "abc":
        amend(member, lease, resource_properties=json.dumps(["!=", "$name", letter * 1_000_000]))
    stored = [len(json.dumps(row["details"])) for row in contents(box.database)["history"]]
    assert len(stored) == 4 and max(stored) <= 16_000
    assert len(member.get(f"{lease_url(lease)}/history?limit=2").data) <= 2 * 16_000


def test_large_entries_of_an_earlier_release_are_read_one_at_a_time(box, admin, member):
    add_host(admin)
    lease = book(member, "10:00", "12:00")
    change = {"field": "name", "old": "a" * 100_000, "new": "b" * 100_000}
    add_history(box, lease, [{"changes": [change]}] * 50)
    history(member, lease, "limit=2")
    tracemalloc.start()
    entries = history(member, lease)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert [entry["shortened"] for entry in entries] == [False] + [True] * 50
    assert peak < 3_000_000, "of 10 MB stored"


texts = st.builds(str.__mul__, st.sampled_from('a"é😀'), st.sampled_from([1, 84, 255, 5000]))
counts = st.sampled_from([0, 1, 12, 400])


@pytest.mark.usefixtures("same_examples")
@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(texts, texts, st.tuples(counts, counts, counts))
def test_any_entry_fits_and_accounts_for_what_it_lost(name, value, lengths):
    host = {"id": "1", "name": name[:255], "slots": 1}
    items = {"field": "prefer", "old": value, "new": [value]}, host, host
    entry = {key: [item] * count for key, item, count in zip(LISTS, items, lengths, strict=True)}
    entry["reason"] = value
    # It is shortened when stored, and again beside the names of who caused it.
    short = shortened(shortened(entry) | {"user_id": name[:255], "project_id": name[:255]})
    assert len(json.dumps(short)) <= 16_000
    for key in LISTS:
        assert len(short[key]) + short.get("omitted", {}).get(key, 0) == len(entry[key])
        assert bool(short[key]) == bool(entry[key])
    assert short.get("shortened") or short.items() >= entry.items()
