"""Healing, draining and updating, from values to a plan, with no database."""

import time
from dataclasses import replace

import pytest

from blazarlite.errors import InvalidStatus
from blazarlite.model.booking import Booking
from blazarlite.model.holding import Kind, Span
from blazarlite.model.resources import TENANCY, WHOLE, footprint
from blazarlite.model.spec import INSTANCE, WHOLE_HOST, Spec
from blazarlite.planner.capacity import overbooks
from blazarlite.planner.fleet import Fleet, HostFacts
from blazarlite.planner.goals import Agenda, Cause, Change, Request, Snapshot
from blazarlite.planner.reconcile import reconcile
from blazarlite.planner.search.budget import Budget
from blazarlite.planner.usage import IMMOVABLE, MAINTENANCE, Hold, Holds, Usage
from blazarlite.scheduling.policy import Site
from blazarlite.scheduling.policy.draining import Window, drain_goal
from blazarlite.scheduling.policy.healing import healing_goals, search_goal
from blazarlite.scheduling.policy.updating import update_goal

NOW = 100
ONE_HOST = Spec(WHOLE_HOST)


def cores(vcpus, amount=1, **fields):
    return Spec(INSTANCE, amount, amount, {"vcpus": vcpus}, **fields)


class World:
    """Hosts of 8 vCPUs, numbered from 1, and the reservations on them."""

    def __init__(self, hosts):
        size = {"vcpus": 8}
        self.fleet = Fleet(
            {n: HostFacts(n, f"h{n}", size, size, {}, {}) for n in range(1, hosts + 1)}
        )
        self.booked = {}

    def change_host(self, host, **facts):
        self.fleet = self.fleet.updated([replace(self.fleet.hosts[host], **facts)])

    def fail(self, host, cause="health"):
        self.change_host(host, failed_by=frozenset([cause]))

    def book(self, spec, start, end, slots):
        own_id, is_running = len(self.booked) + 1, start <= NOW
        booking = Booking(
            f"r{own_id}", "lab", "user", spec, start, end, NOW, own_id, has_begun=is_running
        )
        spans = [
            Span(host, start, end, end, n, id=100 * own_id + host) for host, n in slots.items()
        ]
        running = frozenset(slots if is_running else ())
        self.booked[own_id] = replace(booking.with_spans(spans), running=running)
        return self.booked[own_id]

    @property
    def usage(self):
        holds = [
            Hold(
                span.id,
                IMMOVABLE if b.has_begun else b.id,
                *span[:2],
                span.until,
                span.slots,
                footprint(b.spec.size, b.spec.whole),
            )
            for b in self.booked.values()
            for span in b.live
        ]
        return Usage.of(Holds.of(holds))

    def plan(self, **agenda):
        snapshot = Snapshot(1, NOW, self.fleet, self.usage, self, frozen_until=NOW)
        plan = reconcile(snapshot, Agenda(**agenda), Budget(60, time.thread_time, time.monotonic))
        assert not overbooks(self.fleet, self.usage, plan.changes.values(), NOW)
        return plan

    def heal(self, *bookings, **site):
        return self.plan(goals=healing_goals(Site(self.fleet, **site), bookings))

    def drain(self, booking, host, start, end, force=False):
        goal = drain_goal(Site(self.fleet), booking, Window([host], start, end, force))
        block = Hold(0, MAINTENANCE, host, start, end, 1, {TENANCY: WHOLE})
        return self.plan(goals=[goal], blocks=[block])

    def update(self, booking, spec=None, end=None):
        goal = update_goal(booking, spec or booking.spec, booking.start, end or booking.end)
        return self.plan(requests=[Request([goal])])

    def bookings(self, ids):
        return [self.booked[own_id] for own_id in ids]

    outlines = bookings

    def judges_hosts(self, project_id):
        return False

    def quota_usages(self, project_id, user_id):
        return []


def spans(plan, booking, kind=Kind.SLOT):
    """What the plan leaves the reservation with, each as host, start, end and slots."""
    live = plan.changes[booking.uuid].after.live
    return sorted((s.host, s.start, s.end, s.slots) for s in live if s.kind == kind)


def test_healing_replaces_a_lost_host_and_keeps_the_work_there():
    world = World(2)
    running = world.book(ONE_HOST, 50, 300, {1: 1})
    world.fail(1)
    plan = world.heal(running)
    assert spans(plan, running) == [(2, NOW, 300, 1)]
    assert spans(plan, running, Kind.KEPT) == [(1, NOW, 300, 1)]


@pytest.mark.parametrize(("in_cloud", "kept"), [(False, []), (True, [(1, NOW, 300, 1)])])
def test_an_admins_word_frees_a_host_only_outside_a_cloud(in_cloud, kept):
    world = World(1)
    running = world.book(ONE_HOST, 50, 300, {1: 1})
    world.fail(1, "operator")
    assert spans(world.heal(running, in_cloud=in_cloud), running, Kind.KEPT) == kept


@pytest.mark.parametrize(("cause", "heal_active"), [("release", True), ("health", False)])
def test_running_work_may_wait_on_its_failed_host(cause, heal_active):
    world = World(2)
    running = world.book(ONE_HOST, 50, 300, {1: 1})
    world.fail(1, cause)
    assert spans(world.heal(running, heal_active=heal_active), running) == [(1, 50, 300, 1)]


def test_every_minimum_is_healed_before_any_standby():
    world = World(3)
    first = world.book(cores(4, standby=1), 200, 300, {1: 2})
    second = world.book(cores(4), 200, 300, {2: 1})
    world.fail(1)
    world.fail(2)
    plan = world.heal(first, second)
    assert [spans(plan, first), spans(plan, second)] == [[(3, 200, 300, 1)]] * 2
    assert (plan.changes[first.uuid].after.had, plan.changes[first.uuid].after.home) == (2, {1: 2})


def test_each_goes_home_before_anyone_gets_other_hosts():
    world = World(2)
    small = replace(world.book(cores(2), 200, 300, {}), had=1, home={2: 1})
    large = replace(world.book(cores(8), 200, 300, {}), had=1, home={1: 1})
    plan = world.heal(small, large)
    assert (spans(plan, small), spans(plan, large)) == ([(2, 200, 300, 1)], [(1, 200, 300, 1)])


def test_a_host_that_shrinks_evicts_the_pending_and_not_the_running():
    world = World(2)
    running, pending = world.book(cores(4), 50, 300, {1: 1}), world.book(cores(4), 200, 300, {1: 1})
    world.change_host(1, capacity={"vcpus": 6}, overbooked={"vcpus": 300})
    plan = world.heal(running, pending)
    assert (spans(plan, running), spans(plan, pending)) == ([(1, 50, 300, 1)], [(2, 200, 300, 1)])


def test_only_a_search_moves_a_bystander():
    world = World(2)
    short = world.book(ONE_HOST, 200, 300, {})
    early, late = world.book(cores(1), 200, 250, {1: 1}), world.book(cores(1), 250, 300, {2: 1})
    assert spans(world.heal(short), short) == []
    plan = world.plan(goals=[search_goal(Site(world.fleet), short)])
    assert len(spans(plan, short)) == 1
    [mover] = plan.changes.keys() & {early.uuid, late.uuid}
    assert plan.changes[mover].cause == Cause.REARRANGING


def test_draining_moves_a_pending_reservation_for_all_of_its_time():
    world = World(2)
    pending = world.book(ONE_HOST, 200, 500, {1: 1})
    assert spans(world.drain(pending, 1, 300, 400), pending) == [(2, 200, 500, 1)]


@pytest.mark.parametrize(
    ("hosts", "expected"),
    [(2, [(1, 50, 300, 1), (2, 300, 500, 1)]), (1, [(1, 50, 300, 1), (1, 400, 500, 1)])],
)
def test_forced_draining_hands_running_work_over_once_if_it_can(hosts, expected):
    world = World(hosts)
    running = world.book(ONE_HOST, 50, 500, {1: 1})
    assert spans(world.drain(running, 1, 300, 400, force=True), running) == expected


def test_an_extension_keeps_running_work_in_place_and_moves_its_neighbour():
    world = World(2)
    running, neighbour = (
        world.book(ONE_HOST, 50, 200, {1: 1}),
        world.book(ONE_HOST, 200, 300, {1: 1}),
    )
    plan = world.update(running, end=250)
    assert (spans(plan, running), spans(plan, neighbour)) == ([(1, 50, 250, 1)], [(2, 200, 300, 1)])


def test_shortening_is_not_refused_for_slots_that_are_owed():
    world = World(1)
    short = world.book(cores(8, amount=2), 200, 400, {1: 1})
    assert spans(world.update(short, end=300), short) == [(1, 200, 300, 1)]
    assert world.update(short, end=500).refusals[0].proven


def test_an_active_reservation_keeps_its_role():
    world = World(1)
    with pytest.raises(InvalidStatus, match="keeps its filters"):
        world.update(world.book(cores(2), 50, 200, {1: 1}), replace(cores(2), role="head"))


@pytest.mark.parametrize(
    ("start", "slots", "expected"), [(300, 2, False), (299, 1, False), (299, 2, True)]
)
def test_the_capacity_check_is_exact(start, slots, expected):
    world = World(1)
    world.book(cores(4), 200, 300, {1: 1})
    new = Booking("new", "lab", "user", cores(4), start, 400, NOW)
    change = Change(new, new.add({1: slots}, start, 400))
    assert overbooks(world.fleet, world.usage, [change], NOW) is expected
