"""Random histories through HTTP, against a brute-force model.

For a long run, set BLAZARLITE_HISTORIES=1000 and any BLAZARLITE_SEED.
`--hypothesis-show-statistics` tells how many histories met refusals and shortages.
"""

import os
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from datetime import timedelta

import hypothesis
import pytest
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
)

from blazarlite.testing import Sandbox
from tests.services.ledger_model import FILTERS, Host, Lease, Model, Reservation, Want
from tests.support import FIRST_DAY, add_host, delete, everything, fail, no_room, ok, recover

HISTORIES = int(os.environ.get("BLAZARLITE_HISTORIES", "12"))
SEED = int(os.environ.get("BLAZARLITE_SEED", "1"))
STEP_MINUTES = 10


def sizes(**choices):
    return st.fixed_dictionaries({name: st.sampled_from(each) for name, each in choices.items()})


hosts = st.builds(
    Host,
    sizes(vcpus=[4, 6, 12], memory_mb=[8, 12], disk_gb=[4, 0], gpu=[2, 4, 0]),
    st.sampled_from(["a", "b", None]),
)
filters = st.sampled_from([""] * len(FILTERS) + list(FILTERS))
instances = st.builds(
    lambda size, amount, affinity, text: Want(size, amount, amount, affinity, text),
    sizes(vcpus=[2, 1, 3], memory_mb=[1, 0, 4], disk_gb=[0, 0, 2], gpu=[0, 1]),
    st.sampled_from([2, 1, 3]),
    st.sampled_from([None, True, False]),
    filters,
)
whole_hosts = st.builds(
    lambda least, extra, text: Want(None, least, least + extra, None, text),
    st.sampled_from([1, 1, 2]),
    st.integers(0, 1),
    filters,
)
wants = instances | whole_hosts
delays = st.integers(0, 4)
lengths = st.sampled_from([4, 1, 2, 3, 6, 9])
has_leases = precondition(lambda self: self.model.unfinished())


def date(step):
    return (FIRST_DAY + timedelta(minutes=step * STEP_MINUTES)).isoformat()


def fields(want):
    if want.whole:
        return {
            "resource_type": "physical:host",
            "min": want.least,
            "max": want.most,
            "hypervisor_properties": want.filter,
        }
    size = dict(want.size)
    return {
        "resource_type": "virtual:instance",
        "amount": want.least,
        "resources": {"gpu": size.pop("gpu")},
        **size,
        "affinity": want.affinity,
        "resource_properties": want.filter,
    }


class World:
    """A driver that remembers what it was told to bind, by reservation id and host name."""

    def __init__(self):
        self.bound = {}

    def on_start(self, change, cancelled):
        for host in change.host_details:
            if host["name"] in change.hosts:
                self.bound[change.reservation["id"], host["name"]] = host

    def on_before_end(self, change, cancelled):
        pass

    def on_end(self, change, cancelled):
        for name in change.removed:
            self.bound.pop((change.reservation["id"], name), None)

    def health(self, hosts, cancelled):
        return []


@hypothesis.seed(SEED)
class Ledger(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.cleanup = ExitStack()
        self.world = World()
        self.time_passed = False
        """Since the last tick, which is what notices the room that time makes."""

    def teardown(self):
        self.cleanup.close()

    @initialize(
        fleet=st.lists(hosts, min_size=2, max_size=4),
        cleaning=st.sampled_from([1, 0, 2]),
        rearrange=st.sampled_from([True, False]),
        bookings=st.lists(st.tuples(wants, delays, lengths), min_size=3, max_size=6),
    )
    def open(self, fleet, cleaning, rearrange, bookings):
        self.rearrange = rearrange
        settings = {
            "planner": {
                "rearrange": rearrange,
                "rearrange_seconds": 60,
                "freeze_minutes": STEP_MINUTES,
            },
            "leases": {"cleaning_minutes": cleaning * STEP_MINUTES},
        }
        database = self.cleanup.enter_context(self.new_database())
        self.box = self.cleanup.enter_context(
            Sandbox(now=date(0), settings=settings, driver=self.world, database=database)
        )
        self.admin = self.box.client()
        self.model = Model({f"h{at}": replace(host) for at, host in enumerate(fleet)}, cleaning)
        self.hosts = {
            name: add_host(
                self.admin,
                name,
                vcpus=host.size["vcpus"],
                memory_mb=host.size["memory_mb"],
                local_gb=host.size["disk_gb"],
                resources={"gpu": host.size["gpu"]},
                **({"rack": host.rack} if host.rack else {}),
            )
            for name, host in self.model.hosts.items()
        }
        self.observe()
        for booking in bookings:
            self.create(*booking)

    def observe(self):
        """Learn where the slots are. Those already known stay, unless they may be rearranged."""
        self.seen = everything(self.admin)
        self.shown = {lease["id"]: lease for lease in self.seen["leases"]["leases"]}
        assert set(self.shown) == {lease.id for lease in self.model.leases}
        for lease in self.model.leases:
            shown = self.shown[lease.id]
            assert shown["start_date"][:19] == date(lease.start)[:19]
            assert shown["end_date"][:19] == date(lease.end)[:19]
            for reservation, out in zip(lease.reservations, shown["reservations"], strict=True):
                held = Counter({host["name"]: host["slots"] for host in out["hosts"]})
                if lease.end <= self.model.now:
                    assert not held
                else:
                    assert self.model.allows(reservation.want, held)
                    assert out["missing_resources"] == (held.total() < reservation.want.least)
                    self.assert_may_leave(lease, reservation.held, held)
                self.model.place(lease, reservation, held)

    def assert_may_leave(self, lease, before, held):
        sound = Counter(
            {name: before[name] for name in before if not self.model.hosts[name].failed}
        )
        if sound - held:
            hypothesis.event("rearranged")
            assert self.rearrange and lease.start > self.model.now + 1
            assert held.total() >= sound.total()

    def assert_refusal_changed_nothing(self, response):
        no_room(response)
        assert response.json["explanation"]["proven"] or not self.rearrange
        assert everything(self.admin) == self.seen

    def book(self, wanted, delay, length):
        start = self.model.now + delay
        end = start + length
        room = [self.model.most_slots(want, start, end) for want in wanted]
        # Room that is owed to an earlier lease is not for this one, and one lease's reservations
        # compete in ways that the model does not search.
        exact = len(wanted) == 1 and not self.model.refillable()
        body = {"name": "train", "start_date": date(start), "end_date": date(end)}
        response = self.admin.post(
            "/v1/leases", json={**body, "reservations": [fields(want) for want in wanted]}
        )
        hypothesis.event(f"create: {response.status_code}")
        if response.status_code != 201:
            assert not exact or room[0] < wanted[0].least, response.text
            self.assert_refusal_changed_nothing(response)
            return
        shown = response.json["lease"]
        pairs = zip(shown["reservations"], wanted, strict=True)
        lease = Lease(shown["id"], start, end, [Reservation(r["id"], want) for r, want in pairs])
        self.model.leases.append(lease)
        self.observe()
        for reservation, most in zip(lease.reservations, room, strict=True):
            count, least = reservation.held.total(), reservation.want.least
            assert count >= max(least, most if exact else 0)
            assert count <= most or (self.rearrange and not (exact and most >= least))

    @rule(want=wants, delay=delays, length=lengths)
    def create(self, want, delay, length):
        self.book([want], delay, length)

    @rule(wanted=st.lists(wants, min_size=2, max_size=3), delay=delays, length=lengths)
    def create_several(self, wanted, delay, length):
        self.book(wanted, delay, length)

    def update(self, lease, start, end, reservation=None, want=None):
        reservation = reservation or lease.reservations[0]
        want = want or reservation.want
        active = lease.start <= self.model.now
        only_shrinks = lease.start <= start and end <= lease.end and want == reservation.want
        room = self.model.most_slots(want, start, end, reservation, stays=active)
        exact = len(lease.reservations) == 1 and not self.model.refillable()
        body = {"start_date": date(start), "end_date": date(end)}
        body["reservations"] = [{"id": reservation.id, **fields(want)}]
        response = self.admin.put(f"/v1/leases/{lease.id}", json=body)
        hypothesis.event(f"update of {'active' if active else 'pending'}: {response.status_code}")
        if response.status_code != 200:
            assert not only_shrinks, response.text
            assert not exact or room < want.least, response.text
            self.assert_refusal_changed_nothing(response)
            return
        if not active:  # it may be placed anew
            for each in lease.reservations:
                self.model.place(lease, each, Counter())
        grew = start < lease.start or end > lease.end or want.least > reservation.want.least
        lease.start, lease.end, reservation.want = start, end, want
        self.observe()
        assert not grew or reservation.held.total() >= want.least

    def any_lease(self, data):
        return data.draw(st.sampled_from(self.model.unfinished()))

    @has_leases
    @rule(data=st.data(), by=st.sampled_from([1, 2, 4, -1, -9]))
    def move_end(self, data, by):
        lease = self.any_lease(data)
        earliest = self.model.now if lease.start <= self.model.now else lease.start + 1
        self.update(lease, lease.start, max(earliest, lease.end + by))

    @has_leases
    @rule(data=st.data())
    def grow(self, data):
        lease = self.any_lease(data)
        reservation = data.draw(st.sampled_from(lease.reservations))
        old = reservation.want
        want = replace(old, least=old.least + 1, most=old.most + 1)
        self.update(lease, lease.start, lease.end, reservation, want)

    def pending(self):
        return [lease for lease in self.model.leases if lease.start > self.model.now]

    @precondition(pending)
    @rule(data=st.data(), delay=delays, length=lengths)
    def rewrite_pending(self, data, delay, length):
        lease = data.draw(st.sampled_from(self.pending()))
        reservation = data.draw(st.sampled_from(lease.reservations))
        want = data.draw(st.none() | (whole_hosts if reservation.want.whole else instances))
        start = self.model.now + delay
        self.update(lease, start, start + length, reservation, want)

    @precondition(lambda self: self.model.leases)
    @rule(data=st.data())
    def delete(self, data):
        lease = data.draw(st.sampled_from(self.model.leases))
        delete(self.admin, {"id": lease.id})
        for reservation in lease.reservations:
            self.model.place(lease, reservation, Counter())
        self.model.leases.remove(lease)
        self.observe()

    @rule(data=st.data())
    def fail(self, data):
        name = data.draw(st.sampled_from(sorted(self.hosts)))
        fail(self.admin, self.hosts[name])
        self.model.hosts[name].failed = True
        self.observe()

    def failed(self):
        return [name for name, host in self.model.hosts.items() if host.failed]

    @precondition(failed)
    @rule(data=st.data())
    def recover(self, data):
        name = data.draw(st.sampled_from(self.failed()))
        recover(self.admin, self.hosts[name])
        self.model.hosts[name].failed = False
        self.observe()

    @rule(steps=st.integers(1, 2), ticks=st.booleans())
    def move_time(self, steps, ticks):
        self.box.advance(minutes=steps * STEP_MINUTES)
        self.model.now += steps
        self.time_passed = True
        self.observe()
        if ticks:
            self.tick()

    @rule()
    def tick(self):
        self.box.tick()
        self.time_passed = False
        self.observe()
        now = self.model.now
        for lease in self.model.leases:
            due = "TERMINATED" if lease.end <= now else "PENDING" if now < lease.start else "ACTIVE"
            assert self.shown[lease.id]["status"] == due

        running = [each for lease, each in self.model.reservations() if lease.start <= now]
        held = {(each.id, name): slots for each in running for name, slots in each.held.items()}
        assert {key: host["slots"] for key, host in self.world.bound.items()} == held
        aggregates = ok(self.admin.get("/v1/aggregates"))["aggregates"]
        assert {(each["name"], name) for each in aggregates for name in each["hosts"]} == set(held)

        for name, host in self.model.hosts.items():
            free = set(range(host.size["gpu"]))
            for each in (each for each in running if each.held[name]):
                gpus = set(self.world.bound[each.id, name]["devices"].get("gpu", []))
                assert len(gpus) == each.held[name] * (each.want.size or host.size)["gpu"]
                assert gpus <= free
                free -= gpus

    @invariant()
    def never_overbooked(self):
        assert self.model.overbooked() == []

    @invariant()
    def nothing_stays_owed_that_would_fit(self):
        if any(each.held.total() < each.want.least for _, each in self.model.reservations()):
            hypothesis.event("slots are owed")
        assert self.time_passed or self.model.refillable() == []

    @invariant()
    def check_is_clean(self):
        assert self.box.check() == []


@pytest.fixture(autouse=True)
def a_database_for_each_history(new_database, tmp_path_factory):
    Ledger.new_database = lambda _: new_database(tmp_path_factory.mktemp("history"))


TestRandomHistories = Ledger.TestCase
TestRandomHistories.settings = hypothesis.settings(
    max_examples=HISTORIES,
    stateful_step_count=30,
    deadline=None,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
