"""A lease that the scheduler cannot deal with holds up no other."""

from contextlib import contextmanager

import pytest

from blazarlite.lifecycle import claims
from tests.faults import harness
from tests.support import add_hosts, book, run_to, show, status
from tests.tables import execute


@contextmanager
def unreadable(database_url, lease):
    """Its reservation's row cannot be loaded for a while."""

    def change(spec):
        uuid = lease["reservations"][0]["id"]
        execute(database_url, f"UPDATE reservations SET spec = {spec} WHERE uuid = '{uuid}'")

    change("'!' || spec")
    yield
    change("substr(spec, 2)")


@pytest.fixture
def leases(admin):
    add_hosts(admin, 3)
    return [book(admin, "10:00", "12:00", name=name) for name in ("first", "broken", "last")]


@pytest.mark.parametrize("stage", ["Reconcile", "record"])
def test_a_lease_that_raises_is_set_aside_and_tried_again(
    box, admin, driver, leases, stage, monkeypatch, caplog
):
    real = getattr(claims, stage)

    def raising(*arguments):
        result = real(*arguments)
        if any(getattr(argument, "name", None) == "broken" for argument in arguments):
            raise KeyError("a private detail")
        return result

    with monkeypatch.context() as patch:
        patch.setattr(claims, stage, raising)
        run_to(box, "10:00", "10:00:10")
    first, broken, last = (show(admin, lease) for lease in leases)
    assert first["status"] == last["status"] == "ACTIVE" != broken["status"]
    assert [len(driver.changes("on_start", name)) for name in ("first", "last")] == [1, 1]
    assert "internal error" in broken["status_reason"]
    assert "private" not in broken["status_reason"]
    logged = [record.lease_id for record in caplog.records if record.levelname == "ERROR"]
    assert logged == [broken["id"]] * 2
    assert box.check() == []

    run_to(box, "10:00:20")
    assert (status(admin, broken), show(admin, broken)["status_reason"]) == ("ACTIVE", None)


def test_a_row_that_cannot_be_read_delays_no_other_end(box, admin, leases):
    run_to(box, "10:00")
    with unreadable(box.database, leases[1]):
        run_to(box, "12:00")
        assert [status(admin, lease) for lease in leases[::2]] == ["TERMINATED"] * 2
    run_to(box, "12:00:10")
    assert status(admin, leases[1]) == "TERMINATED"


@pytest.mark.faults
def test_a_real_scheduler_goes_on_past_a_broken_lease(serve, database_url):
    [api] = serve("--no-scheduler")
    harness.add_hosts(api, 1)
    broken, *others = (harness.book(api, f"l{number}") for number in range(5))
    with unreadable(database_url, broken):
        serve("")
        harness.reach(api, "ACTIVE", *others)
    harness.reach(api, "ACTIVE", broken)
