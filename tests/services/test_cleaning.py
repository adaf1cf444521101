"""A whole host that may have been used is cleaned, however its allocation came to an end."""

import pytest

from tests.operating import call_off, close, finish, move
from tests.support import add_hosts, at, book, delete, fail, ok, recover, run_to, shown, update

pytestmark = pytest.mark.settings(leases={"cleaning_minutes": 10})


def free_from(admin, name, since="now"):
    query = {"start_date": at(since), "resource_properties": f'["==", "$name", "{name}"]'}
    spans = ok(admin.get("/v1/availability", query_string=query))["availability"]
    return next(each["start_date"] for each in spans if each["free"]["vcpus"])


WAYS_TO_LEAVE = {
    "delete": lambda admin, lease, h1, h2: delete(admin, lease),
    "end": lambda admin, lease, h1, h2: update(admin, lease, end_date="now"),
    "heal": lambda admin, lease, h1, h2: (fail(admin, h1), recover(admin, h1)),
    "move": lambda admin, lease, h1, h2: finish(admin, move(admin, lease, h1, h2), "confirm"),
    "maintenance": lambda admin, lease, h1, h2: None,
}


@pytest.mark.parametrize("way", WAYS_TO_LEAVE)
def test_a_host_left_in_its_first_second_is_cleaned_when_a_window_is_called_off(box, admin, way):
    h1, h2 = add_hosts(admin, 2)
    lease = book(admin, "now", "12:00")
    box.tick()
    WAYS_TO_LEAVE[way](admin, lease, h1, h2)
    call_off(admin, close(admin, "now", "10:00", h1, force=True))
    assert free_from(admin, "h1") == shown("09:10")


def test_a_host_that_was_never_used_needs_no_cleaning(box, admin):
    h1, _ = add_hosts(admin, 2)
    delete(admin, book(admin, "10:00", "12:00"))
    closed = close(admin, "10:00", "11:00", h1)
    run_to(box, "10:00")
    call_off(admin, closed)
    assert free_from(admin, "h1") == shown("10:00")


@pytest.mark.parametrize(("confirmed", "clean"), [("09:00", "09:10"), ("09:30", "09:40")])
def test_a_target_left_in_the_second_it_took_over_is_cleaned_once(box, admin, confirmed, clean):
    h1, h2, _ = add_hosts(admin, 3)
    made = move(admin, book(admin, "now", "12:00"), h1, h2)
    run_to(box, confirmed)
    finish(admin, made, "confirm")
    call_off(admin, close(admin, "now", "11:00", h2, force=True))
    assert (free_from(admin, "h2"), box.check()) == (shown(clean), [])


@pytest.mark.parametrize(
    ("prevent", "clean"),
    [
        (lambda admin, lease, h2: delete(admin, lease), "10:05"),
        (lambda admin, lease, h2: update(admin, lease, end_date="09:58"), "10:08"),
        (lambda admin, lease, h2: (fail(admin, h2), recover(admin, h2)), "10:05"),
        (lambda admin, lease, h2: close(admin, "10:00", "10:01", h2, force=True), "10:10"),
    ],
    ids=["delete", "shorten", "heal", "maintenance"],
)
def test_a_target_that_does_not_take_over_after_all_is_cleaned(box, admin, prevent, clean):
    h1, h2, _ = add_hosts(admin, 3)
    lease = book(admin, "now", "12:00")
    move(admin, lease, h1, h2)
    close(admin, "10:00", "11:00", h1, force=True)
    run_to(box, "09:55")
    prevent(admin, lease, h2)
    assert (free_from(admin, "h2", "10:00"), box.check()) == (shown(clean), [])
