"""Waiting for room and starting sooner, from the command line."""

import pytest
import time_machine

from tests.support import add_host, book, delete, fail, run_to, show, shown

AT_TEN = "--start 2027-03-01T10:00Z --for 1h --hosts 1"


@pytest.fixture
def blocker(admin, stranger):
    """It holds the only host from now until 12:00."""
    add_host(admin)
    return book(stranger, "now", "12:00")


@pytest.fixture
def between_polls(box, monkeypatch):
    """Each of these is run, with a tick, in place of one pause of `lease wait`."""
    steps = []

    class Time:
        monotonic = staticmethod(lambda: 0)

        @staticmethod
        def sleep(_):
            steps.pop(0)()
            box.tick()

    monkeypatch.setattr("blazarlite.client.waiting.time", Time)
    return steps


def test_a_refusal_offers_to_wait_and_the_lease_then_shows_its_place(cli, box, blocker):
    assert "Add --wait-for-room" in cli(f"lease create a {AT_TEN}").failure(3)
    assert "WAITING (number 1 in the queue)" in cli(f"lease create a {AT_TEN} --wait-for-room").out
    assert cli(f"lease create b {AT_TEN} --wait-for-room --json").json["queue_position"] == 2
    assert "WAITING (number 2 in the queue)" in cli("lease list --status waiting").out
    with time_machine.travel(box.now):
        assert "has not started" in cli("lease end a").failure(1)
    assert "number 1 in the queue" in cli("lease wait a --timeout 0").failure(4)
    moved = cli("lease move a --start 2027-03-01T11:00Z --json").json
    assert (moved["end_date"], moved["queue_position"]) == (shown("12:00"), 2)


def test_the_calendar_shows_a_waiting_lease_with_its_place(cli, blocker):
    cli(f"lease create queued {AT_TEN} --wait-for-room")
    drawn = cli("calendar --day --start 2027-03-01 --ascii").out
    assert "#1 queued" in drawn.partition("Waiting for room:")[2]


def test_a_refusal_offers_only_what_would_work(cli, admin, blocker):
    for_now = cli("lease create a --for 1h --hosts 1").failure(3)
    assert "--earliest --sooner" in for_now and "--wait-for-room" not in for_now
    assert "--" not in cli(f"lease create a {AT_TEN} --hosts 2").failure(3)
    fail(admin, add_host(admin, "h2"))
    for_failed = cli(f"lease create a {AT_TEN} --hosts 2").failure(3)
    assert "--wait-for-room" in for_failed and "--sooner" not in for_failed


def test_sooner_is_set_changed_and_turned_off(cli, admin, blocker):
    lease = cli("lease create a --earliest --for 1h --hosts 1 --sooner --notice 90s --json").json
    assert (lease["sooner"], lease["notice_minutes"]) == (True, 2)
    updated = cli("lease update a --not-before 2027-03-01T11:00Z --notice 1h").out
    assert "not before 2027-03-01 11:00:00 UTC, with a notice of 1 hour" in updated
    assert "PENDING (sooner)" in cli("lease list").out
    assert "not_before null -> 2027-03-01 11:00:00 UTC" in cli("lease history a").out
    assert "Sooner" not in cli("lease update a --no-sooner").out
    assert not show(admin, lease)["sooner"]


def test_a_later_start_is_not_taken_back_unasked(cli, box, admin, blocker):
    lease = cli("lease create a --earliest --for 1h --hosts 1 --sooner --json").json
    later = "lease move a --start 2027-03-01T15:00Z"
    assert "would move right back" in cli(later).failure(2)
    assert cli(f"{later} --not-before 2027-03-01T14:00Z").code == 0
    box.tick()
    assert show(admin, lease)["start_date"] == shown("14:00")


def test_waiting_for_a_lease_follows_its_start(cli, stranger, blocker, between_polls):
    cli("lease create a --earliest --for 1h --hosts 1 --sooner")
    between_polls.append(lambda: delete(stranger, blocker))
    assert cli("lease wait a --json").json["start_date"] == shown("09:00")


def test_waiting_for_a_grant_survives_a_start_at_once(cli, stranger, blocker, between_polls):
    cli(f"lease create a {AT_TEN} --wait-for-room --sooner")
    between_polls.append(lambda: delete(stranger, blocker))
    assert cli("lease wait a --status pending --json").json["status"] == "ACTIVE"


def test_waiting_for_a_lease_that_gets_no_room_fails(cli, box, blocker, between_polls):
    cli(f"lease create a {AT_TEN} --wait-for-room")
    between_polls.append(lambda: run_to(box, "10:00"))
    assert "no room came free" in cli("lease wait a").failure(5)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("--wait-for-room", "needs a --start that is still ahead"),
        ("--wait-for-room --earliest", "with --earliest, give --sooner"),
        ("--notice 5m", "--notice goes with --sooner"),
        ("--sooner --notice 5", "not a duration"),
        ("--not-before +1h", "--not-before goes with --earliest or --sooner"),
    ],
)
def test_bad_combinations_are_usage_errors(cli, given, words):
    assert words in cli(f"lease create a --for 1h --hosts 1 {given}").failure(2)
