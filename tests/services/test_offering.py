"""Freed room reaches every lease that it could help, and few others are planned for."""

from random import Random

import pytest

from blazarlite.scheduling import offering, queue, writing
from blazarlite.scheduling.waiting_search import search_for_waiting
from tests.support import (
    add_host,
    add_hosts,
    at,
    book,
    delete,
    instance,
    lease_body,
    ok,
    on,
    show,
    shown,
    status,
    try_book,
    whole,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def tries(monkeypatch):
    """The entries that the queue has planned for."""
    tried, try_to_grant = [], offering.try_to_grant
    monkeypatch.setattr(
        offering, "try_to_grant", lambda tx, own: tried.append(own) or try_to_grant(tx, own)
    )
    return tried


def wait(client, start, end, *reservations):
    return ok(try_book(client, start, end, *reservations, wait=True), 202)["lease"]


def test_only_leases_that_fit_are_planned_for(box, admin, member, tries):
    add_hosts(admin, 3)
    first, *_ = (book(member, "10:00", "12:00") for _ in range(3))
    book(member, "12:00", "13:00", whole(min=3))
    for start, end, wanted in (
        *[("10:00", "11:00", whole(min=2))] * 3,
        *[("11:00", "13:00", whole())] * 3,
    ):
        wait(member, start, end, wanted)
    lucky, unlucky = wait(member, "10:00", "12:00"), wait(member, "10:00", "12:00")
    box.tick()
    tries.clear()
    delete(member, first)
    box.tick()
    assert (status(member, lucky), status(member, unlucky), len(tries)) == ("PENDING", "WAITING", 1)


def test_room_gets_past_batches_of_leases_that_only_seem_to_fit(box, admin, member, monkeypatch):
    monkeypatch.setattr(queue, "BATCH", 8)
    add_host(admin, "small", vcpus=2)
    add_host(admin, "large")
    freed = book(member, "10:00", "11:00", instance(vcpus=6))
    book(member, "10:00", "11:00", instance(vcpus=1, amount=2, affinity=False))
    for _ in range(7):
        wait(member, "10:00", "11:00", instance(amount=8, affinity=True))
    last = wait(member, "10:00", "11:00", instance(vcpus=6))
    delete(member, freed)
    box.tick()
    assert status(member, last) == "PENDING"


@pytest.mark.parametrize("others_write", [False, True])
def test_a_chain_of_sooner_leases_follows_in_batches_and_rests_for_others(
    box, admin, member, monkeypatch, others_write
):
    rests = []
    monkeypatch.setattr(queue, "BATCH", 8)
    monkeypatch.setattr(writing.time, "sleep", rests.append)

    def must_stop():
        if others_write:
            book(admin, "20:00", "21:00", instance(vcpus=1))
        return False

    add_host(admin)
    first, *others = (
        book(member, f"{hour}:00", f"{hour + 1}:00", sooner=True, not_before=at("10:00"))
        for hour in range(10, 16)
    )
    delete(member, first)
    writing.work_off_queue(box._context, must_stop)
    starts = [show(member, lease)["start_date"] for lease in others]
    assert starts == [shown(f"{hour}:00") for hour in range(10, 15)]
    assert bool(rests) == others_write


@pytest.mark.parametrize("was_tried", [False, True])
@pytest.mark.parametrize("rival", [None, "room", "quota"])
def test_a_chain_holds_up_only_those_who_compete_with_it(
    box, admin, member, monkeypatch, rival, was_tried
):
    monkeypatch.setattr(queue, "BATCH", 8)
    add_hosts(admin, 2)
    if rival == "quota":
        ok(admin.put("/v1/quotas/vision-lab", json={"max_leases": 100}))
    sooner = {"sooner": True, "not_before": at("10:00")}
    first, *chain = (
        book(member, f"{hour}:00", f"{hour + 1}:00", whole(**on("h1")), **sooner)
        for hour in range(10, 16)
    )
    blocker = book(member, "10:00", "16:00", whole(**on("h2")))
    older = wait(member, "11:00", "12:00") if rival == "room" else None
    writing.drain_queue(box._context)
    newest = wait(member, "11:00", "12:00", whole(**on("h2")))
    if was_tried:
        writing.drain_queue(box._context)
    delete(member, first)
    delete(member, blocker)
    for _ in range(2):
        writing.serve_batch(box._context)
    assert show(member, chain[-1])["start_date"] == shown("15:00")
    assert (status(member, newest) == "PENDING") == (rival is None)
    writing.drain_queue(box._context)
    assert show(member, chain[-1])["start_date"] == shown("14:00")
    assert status(member, newest) == ("WAITING" if older else "PENDING")


@pytest.mark.parametrize("rival", ["room", "quota"])
def test_nobody_passes_an_older_lease_that_needs_the_end_of_a_chain(
    box, admin, member, stranger, rival
):
    add_hosts(admin, 2)
    sooner = {"sooner": True, "not_before": at("10:00")}
    first, *_ = (
        book(stranger, f"{hour}:00", f"{hour + 1}:00", whole(**on("h1")), **sooner)
        for hour in range(10, 13)
    )
    blocker = book(stranger, "12:00", "13:00", whole(**on("h2")))
    if rival == "quota":
        ok(admin.put("/v1/quotas/vision-lab", json={"concurrent": {"vcpus": 8}}))
    older = wait(member, "12:00", "13:00", whole(min=2) if rival == "room" else whole(**on("h1")))
    newer = wait(member, "12:00", "13:00", whole(**on("h2")))
    writing.drain_queue(box._context)
    delete(stranger, first)
    delete(stranger, blocker)
    writing.drain_queue(box._context)
    assert (status(member, older), status(member, newer)) == ("PENDING", "WAITING")


def test_a_search_lets_the_queue_go_first(box, admin, member):
    add_hosts(admin, 2)
    book(member, "10:00", "11:00")
    other = book(member, "10:00", "11:00")
    needs_a_move = wait(member, "10:00", "11:00", whole(**on("h1")))
    box.tick()
    delete(member, other)
    writing.drain_queue(box._context)
    older = book(member, "10:00", "11:00")
    fits = wait(member, "10:00", "11:00")
    writing.drain_queue(box._context)
    delete(member, older)
    search_for_waiting(box._context)
    assert (status(member, fits), status(member, needs_a_move)) == ("PENDING", "WAITING")


@pytest.mark.settings(planner={"rearrange": False})
@pytest.mark.parametrize("seed", range(2))
def test_trying_everyone_finds_nothing_more(box, admin, member, seed):
    random, leases = Random(seed), []
    add_hosts(admin, 3)
    shapes = [whole(), whole(min=2), instance(vcpus=3), instance(vcpus=5, amount=2)]

    def state():
        listed = ok(member.get("/v1/leases"))["leases"]
        return [(lease["status"], lease["start_date"]) for lease in listed]

    for _ in range(24):
        start = random.randint(10, 18)
        wanted = random.sample(shapes, random.choice((1, 1, 2)))
        body = lease_body(f"{start}:00", f"{start + random.randint(1, 3)}:00", *wanted, wait=True)
        sooner = {"sooner": True, "not_before": at("10:00")} if random.random() < 0.5 else {}
        leases += filter(None, [member.post("/v1/leases", json=body | sooner).json.get("lease")])
    for lease in random.sample(leases, 8):
        delete(member, lease)
        box.tick()
        offered = state()
        # A new quota has every entry tried, whatever room there is.
        ok(admin.put("/v1/quotas/vision-lab", json={"max_leases": random.randint(100, 10**6)}))
        box.tick()
        assert state() == offered
