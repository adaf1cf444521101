"""Idle leases: who is warned and ended, and everything that must prevent it."""

import pytest

from blazarlite.services import release_holds
from tests.activity import gpus, play, report, try_report
from tests.agents import join, run_with
from tests.support import (
    add_host,
    book,
    host_url,
    instance,
    lease_url,
    ok,
    refused,
    show,
    shown,
    status,
    whole,
)

RULE = {"minutes": 2, "grace_minutes": 2}
pytestmark = pytest.mark.settings(idle=RULE)
IDLE = gpus(0, 0.049)
TWO_GPUS = instance(vcpus=4, resources={"gpu": 2})


@pytest.fixture
def host(admin):
    return add_host(admin, resources={"gpu": 4})


def start(box, client, *reservations, **fields):
    lease = book(client, "now", "18:00", *(reservations or [TWO_GPUS]), **fields)
    box.tick()
    return lease


@pytest.fixture
def warned(box, admin, member, host):
    """A lease at 09:03, which is to be ended at 09:05."""
    lease = start(box, member)
    play(box, admin, host, 3, IDLE)
    assert end_of(member, lease) == shown("09:05")
    return lease


def end_of(client, lease):
    return show(client, lease)["idle"]["end_date"]


def history(client, lease):
    return ok(client.get(f"{lease_url(lease)}/history"))["history"]


def actions(client, lease):
    return [entry["action"] for entry in history(client, lease)]


def test_an_idle_lease_is_warned_and_then_ended_like_any_other(box, admin, member):
    agent = join(admin)
    lease = book(member, "now", "18:00", TWO_GPUS)
    assert lease["idle"] == RULE | {"end_date": None}
    run_with(box, agent)

    def pass_minutes(count):
        for _ in range(count):
            agent.call()
            play(box, admin, agent.host, 1, IDLE)

    pass_minutes(2)
    assert (end_of(member, lease), agent.orders()[0]["idle_ends_at"]) == (None, None)
    pass_minutes(1)
    assert agent.orders()[0]["idle_ends_at"] == box.now.timestamp() + 120
    assert "blazarlite_leases_idle 1.0" in admin.get("/metrics").text
    pass_minutes(1)
    assert status(member, lease) == "ACTIVE"
    pass_minutes(1)
    assert agent.orders()[0]["stop"]
    run_with(box, agent)
    ended = show(member, lease)
    assert (ended["status"], ended["end_date"]) == ("TERMINATED", shown("09:05"))
    assert ended["status_reason"] == "It was ended for being idle since 2027-03-01 09:01:00 UTC."
    assert actions(member, lease) == ["created", "started", "idle", "updated", "ended"]
    assert history(member, lease)[-1]["reason"] == ended["status_reason"]
    assert ok(member.get("/v1/usage"))["usage"][0]["hours"]["gpu"] == round(10 / 60, 6)
    refused(member.post(f"{lease_url(lease)}/keep"), 409, "has ended")


def test_work_on_a_failed_gpu_that_was_replaced_is_not_idleness(box, admin, member, host):
    lease = start(box, member)
    ok(admin.post(f"{host_url(host)}/devices/gpu/0/fail"))
    box.tick()
    play(box, admin, host, 6, gpus(0.9, 0, 0, 0))
    assert (status(member, lease), end_of(member, lease)) == ("ACTIVE", None)
    play(box, admin, host, 3, gpus(0, 0, 0, 0.9))
    assert end_of(member, lease)


def test_work_calls_it_off_at_once_even_on_another_server(box, sandbox, member, host, warned):
    other = sandbox(now=box.now, settings={"idle": RULE})
    report(other.client(), host, gpus(0, 0.05))
    assert end_of(member, warned) is None
    last = history(member, warned)[-1]
    assert (last["action"], last["reason"]) == ("idle_cancelled", "Work has resumed.")


@pytest.mark.settings(idle=RULE, leases={"owner_only": True})
def test_keeping_starts_the_idle_time_again(box, admin, member, stranger, host):
    sharer, mate = (box.client("member", "vision-lab", user) for user in ("bo", "cy"))
    lease = start(box, member, users=["bo"])
    play(box, admin, host, 4, IDLE)
    path = f"{lease_url(lease)}/keep"
    for client in (stranger, mate, box.client("reader", "vision-lab", "viewer")):
        refused(client.post(path), 403)
    for client in (sharer, member, admin):
        assert ok(client.post(path))["lease"]["idle"]["end_date"] is None
    assert [entry["user_id"] for entry in history(member, lease)[2:]] == ["system", "bo"]
    play(box, admin, host, 1, IDLE)
    assert (status(member, lease), end_of(member, lease)) == ("ACTIVE", None)
    play(box, admin, host, 1, IDLE)
    assert end_of(member, lease) == shown("09:08")


def lose_a_report(box, admin, lease):
    box.advance(minutes=1)


def hold(box, admin, lease):
    release_holds.hold(box._context)
    box.tick()
    release_holds.resume(box._context)


def restore(box, admin, lease):
    release_holds.hold_restored(box._context)
    release_holds.resume(box._context)


def transfer(box, admin, lease):
    box.token("member", "vision-lab", "bo")
    ok(admin.post(f"{lease_url(lease)}/transfer", json={"user_id": "bo"}))


@pytest.mark.parametrize("doubt", [lose_a_report, hold, restore, transfer])
def test_after_any_doubt_it_needs_a_new_warning(box, admin, member, host, warned, doubt):
    doubt(box, admin, warned)
    play(box, admin, host, 3, IDLE)
    assert actions(member, warned)[-2:] == ["idle_cancelled", "idle"]
    assert status(member, warned) == "ACTIVE"


def test_silence_through_the_grace_ends_nothing(box, admin, member, host, warned):
    play(box, admin, host, 1, IDLE)
    for end in (shown("09:05"), shown("09:05"), None):
        box.advance(minutes=1)
        box.tick()
        assert (status(member, warned), end_of(member, warned)) == ("ACTIVE", end)


@pytest.mark.parametrize("minutes", [-15, 120])
def test_no_idle_time_counts_across_a_step_of_the_clock(box, admin, member, host, warned, minutes):
    box.step_clock(minutes=minutes)
    refused(try_report(admin, host, IDLE), 503, "clock")
    box.advance(minutes=15)
    box.tick()
    release_holds.resume(box._context)
    play(box, admin, host, 2, IDLE)
    assert (status(member, warned), end_of(member, warned)) == ("ACTIVE", None)


def test_nothing_is_warned_while_the_ledger_is_held(box, admin, member, host):
    lease = start(box, member)
    release_holds.hold(box._context)
    play(box, admin, host, 3, IDLE)
    assert end_of(member, lease) is None


@pytest.mark.parametrize(
    ("reservations", "body", "is_idle"),
    [
        ([TWO_GPUS], gpus(0, 0, 1, 1, **{"user-1": 0.19, "bo": 0, "x": 4}), True),
        ([TWO_GPUS], gpus(0, 0, **{"user-1": 0.1, "bo": 0.1}), False),
        ([TWO_GPUS], gpus(0, 0, **{"user-1": 0}), False),
        ([TWO_GPUS], gpus(0, None, 0, 0), False),
        ([TWO_GPUS], gpus(0.05, 0), False),
        ([TWO_GPUS, TWO_GPUS], gpus(0, 0, 0, 0.1), False),
        ([instance(amount=2, affinity=False)], gpus(**{"user-1": 0, "bo": 0}), False),
        ([instance()], gpus(**{"user-1": 0, "bo": 0}), True),
        ([instance()], gpus(0, 0, 0, 0), False),
        ([whole()], gpus(0, 0, 0, 0), True),
        ([whole()], gpus(0, 0, 0, **{"user-1": 0, "bo": 0}), False),
    ],
)
def test_all_that_a_lease_holds_must_be_measured_idle(
    box, admin, member, host, reservations, body, is_idle
):
    add_host(admin, "h2", resources={"gpu": 4})
    box.token("member", "vision-lab", "bo")
    lease = start(box, member, *reservations, users=["bo"])
    play(box, admin, host, 3, body, tick=False)
    box.tick()
    assert ok(member.get(lease_url(lease)))["lease"]["reservations"][0]["hosts"][0]["name"] == "h1"
    assert bool(end_of(member, lease)) is is_idle


@pytest.mark.settings(idle=RULE, driver={"numbered": []})
def test_gpus_without_numbers_are_never_known_to_be_idle(box, admin, member, host):
    lease = start(box, member)
    play(box, admin, host, 3, gpus(**{"user-1": 0}))
    assert end_of(member, lease) is None


@pytest.mark.settings()
def test_a_lease_keeps_the_terms_of_its_booking_unless_the_site_eases_them(
    box, admin, member, host
):
    one_gpu, body = instance(resources={"gpu": 1}), gpus(0, 0, 0)
    before = start(box, member, one_gpu)
    box.restart({"idle": {"minutes": 3, "grace_minutes": 30}})
    milder = start(box, member, one_gpu)
    box.restart({"idle": {"minutes": 1, "grace_minutes": 1}})
    harsher = start(box, member, one_gpu)
    box.restart({"idle": {"minutes": 2, "grace_minutes": 10}})
    play(box, admin, host, 4, body)
    assert show(member, before)["idle"] is None
    assert [end_of(member, lease) for lease in (milder, harsher)] == [
        shown("09:34"),
        shown("09:13"),
    ]
    box.restart({})
    box.tick()
    assert [end_of(member, lease) for lease in (milder, harsher)] == [None, None]
