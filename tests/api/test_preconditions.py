"""Idempotency-Key on a create, and ETag with If-Match on a change."""

import json
from bisect import bisect_left

import pytest

from tests.support import (
    add_hosts,
    book,
    delete,
    everything,
    fail,
    lease_body,
    lease_url,
    no_room,
    ok,
    refused,
    run_to,
    show,
    update,
)

BODY = lease_body("10:00", "11:00")


@pytest.fixture(autouse=True)
def hosts(admin):
    return add_hosts(admin, 2)


def create(client, body=BODY, key="key-1"):
    return client.post("/v1/leases", json=body, headers={"Idempotency-Key": key})


def created(client, **options):
    return ok(create(client, **options), 201)["lease"]


def etag(client, lease):
    return client.get(lease_url(lease)).headers["ETag"]


def rename(client, lease, if_match):
    return client.put(lease_url(lease), json={"name": "renamed"}, headers={"If-Match": if_match})


def test_a_repeat_books_nothing_even_after_a_restart_and_in_another_order(box, admin, member):
    lease = created(member)
    before = everything(admin)
    box.restart()
    assert created(member, body=dict(reversed(BODY.items()))) == lease
    assert everything(admin) == before


def test_a_repeat_shows_the_lease_as_it_is_now_though_its_dates_have_passed(box, member):
    lease = update(member, created(member), name="renamed")
    run_to(box, "10:00", "12:00")
    assert created(member) == show(member, lease)
    assert show(member, lease)["status"] == "TERMINATED"


def test_a_key_is_refused_with_another_body_or_after_a_delete(admin, member):
    lease = created(member)
    refused(create(member, BODY | {"name": "other"}), 409, "Idempotency-Key", "another body")
    delete(member, lease)
    refused(create(member), 409, "deleted", name="IdempotencyKeyReused")
    assert everything(admin)["leases"] == {"leases": []}


def test_a_key_belongs_to_its_project(box, member, stranger):
    lease = created(member)
    assert created(stranger)["id"] != lease["id"]
    assert created(box.client(role="member", project="vision-lab", user="user-3")) == lease


def test_a_refusal_does_not_use_up_its_key(member):
    first, _ = created(member, key="a"), created(member, key="b")
    no_room(create(member))
    refused(create(member, BODY | {"name": ""}), 400, "name")
    delete(member, first)
    created(member)


@pytest.mark.parametrize("key", ["", "k" * 256, "a\x01b", "\xff"])
def test_a_bad_key_is_named(member, key):
    refused(create(member, key=key), 400, "Idempotency-Key")


def test_every_reply_with_a_lease_has_the_tag_that_a_read_gives(box, member):
    answer = create(member)
    lease = answer.json["lease"]
    box.advance(minutes=5)
    box.restart()
    assert etag(member, lease) == answer.headers["ETag"]
    renamed = rename(member, lease, answer.headers["ETag"])
    assert ok(renamed)["lease"]["name"] == "renamed"
    assert etag(member, lease) == renamed.headers["ETag"] != answer.headers["ETag"]


def test_any_change_makes_a_tag_stale_even_within_one_second(box, admin, member, hosts):
    lease = book(member, "09:00", "11:00")
    for change in (
        lambda: update(member, lease, name="other"),
        lambda: update(member, lease, end_date="12:00"),
        box.tick,
        lambda: fail(admin, hosts[0]),
    ):
        stale = etag(member, lease)
        change()
        before = everything(admin)
        refused(rename(member, lease, stale), 412, "If-Match", name="PreconditionFailed")
        refused(member.delete(lease_url(lease), headers={"If-Match": stale}), 412)
        assert everything(admin) == before
    ok(member.delete(lease_url(lease), headers={"If-Match": etag(member, lease)}), 204)


@pytest.mark.parametrize(
    ("form", "status"),
    [("*", 200), ('"other", {}', 200), ("W/{}", 412), ("", 412), ('"', 412), ('"other"', 412)],
)
def test_if_match_is_read_as_http_says(member, form, status):
    lease = created(member)
    assert rename(member, lease, form.format(etag(member, lease))).status_code == status


def test_access_is_decided_before_the_tag(member, stranger):
    lease = created(member)
    refused(rename(stranger, lease, '"other"'), 403)
    delete(member, lease)
    refused(rename(member, lease, "*"), 404)


def test_a_keyed_body_of_any_depth_gets_an_answer(admin):
    head = json.dumps(lease_body("10:00", "11:00"))[:-1]

    def status_at(depth):
        body = f'{head}, "events": {"[" * depth}{"]" * depth}}}'
        key = {"Idempotency-Key": "key-1"}
        return admin.post("/v1/leases?dry_run=true", data=body, headers=key).status_code

    # The body is read twice, and the second reading gives out a little sooner.
    too_deep = bisect_left(range(200_000), 400, lo=1, key=status_at)
    assert {status_at(depth) for depth in range(too_deep - 8, too_deep + 8)} == {201, 400}
