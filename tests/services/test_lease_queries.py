import pytest
from sqlalchemy import Engine, event

from tests.support import add_hosts, book, fail, instance, ok, run_to, show, whole


def queries_to_list(client, expected_leases):
    statements = []

    def note(_connection, _cursor, statement, *_):
        statements.append(statement)

    event.listen(Engine, "before_cursor_execute", note)
    try:
        assert len(ok(client.get("/v1/leases"))["leases"]) == expected_leases
    finally:
        event.remove(Engine, "before_cursor_execute", note)
    return len(statements)


def test_listing_takes_a_fixed_number_of_queries(box, admin):
    add_hosts(admin, 2, vcpus=100)
    book(admin, "09:00", "12:00", instance())
    box.tick()
    for_one = queries_to_list(admin, 1)

    for start in ["09:00", "10:00"] * 10:
        book(admin, start, "12:00", instance(amount=2, affinity=False), instance())
    box.tick()

    assert 0 < for_one == queries_to_list(admin, 21)


@pytest.mark.parametrize(("query", "page"), [("", slice(None)), ("?limit=2", slice(2))])
def test_a_listed_lease_is_the_lease_as_shown_alone(box, admin, query, page):
    first, *_ = add_hosts(admin, 4, resources={"gpu": 4})
    leases = [
        book(admin, "09:00", "12:00", instance(amount=2, resources={"gpu": 1}), whole()),
        book(admin, "13:00", "14:00", whole(min=2), instance(amount=2, affinity=False)),
        book(admin, "09:00", "09:30", instance()),
    ]
    run_to(box, "09:00", "10:00")
    fail(admin, first)
    box.tick()

    shown = [show(admin, lease) for lease in leases]
    assert [lease["status"] for lease in shown] == ["ACTIVE", "PENDING", "TERMINATED"]
    assert shown[0]["reservations"][0]["hosts"][0]["devices"] == {"gpu": [0, 1]}
    assert ok(admin.get(f"/v1/leases{query}"))["leases"] == shown[page]
