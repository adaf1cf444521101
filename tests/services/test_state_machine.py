"""Random histories through HTTP, against a brute-force model.

For a long run, set BLAZARLITE_HISTORIES=1000 and any BLAZARLITE_SEED.
`--hypothesis-show-statistics` tells how many histories met refusals and shortages.
"""

import os
from collections import Counter, defaultdict
from contextlib import ExitStack
from dataclasses import replace

import hypothesis
import pytest
from hypothesis import strategies as st
from hypothesis.stateful import (
    initialize,
    invariant,
    precondition,
    rule,
)

from blazarlite.testing import Sandbox
from tests.services.history_operations import Operations
from tests.services.history_sharing import MEMBERS, Sharing
from tests.services.history_values import (
    STEP_MINUTES,
    date,
    delays,
    fields,
    hosts,
    instances,
    lengths,
    step_of,
    wants,
    whole_hosts,
)
from tests.services.ledger_model import (
    Lease,
    Model,
    Move,
    Reservation,
    Stay,
    vcpus_by_instant,
)
from tests.support import add_host, delete, everything, fail, no_room, ok, recover

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("same_examples")]

HISTORIES = int(os.environ.get("BLAZARLITE_HISTORIES", "6"))
SEED = int(os.environ.get("BLAZARLITE_SEED", "1"))
has_leases = precondition(lambda self: self.model.unfinished())


class World:
    """A driver that remembers what it was told to bind, by reservation id and host name."""

    def __init__(self):
        self.bound = {}
        self.users = {}

    def on_start(self, change, cancelled):
        self.users[change.reservation["id"]] = [user["id"] for user in change.users]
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
class Ledger(Operations, Sharing):
    def __init__(self):
        super().__init__()
        self.cleanup = ExitStack()
        self.world = World()
        self.time_passed = False
        """Since the last tick, which is what notices the room that time makes."""
        self.moves = []
        self.may_regroup = False

    def teardown(self):
        self.cleanup.close()

    @initialize(
        fleet=st.sampled_from([4, 2, 5, 3]).flatmap(
            lambda n: st.lists(hosts, min_size=n, max_size=n)
        ),
        cleaning=st.sampled_from([1, 0, 2]),
        rearrange=st.sampled_from([True, False]),
        bookings=st.lists(st.tuples(wants, delays, lengths), min_size=3, max_size=6),
        quota=st.sampled_from([8, 4, 12]),
        data=st.data(),
    )
    def open(self, fleet, cleaning, rearrange, bookings, quota, data):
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
        self.member, self.quota = self.box.client("member", "vision-lab", "user-1"), quota
        limits = {"concurrent": {"vcpus": quota}, "per_user": {"budget_hours": {"vcpus": 10**6}}}
        ok(self.admin.put("/v1/quotas/vision-lab", json=limits))
        for user in MEMBERS[1:]:
            self.box.token("member", "vision-lab", user)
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
        self.names = {host["id"]: name for name, host in self.hosts.items()}
        self.observe()
        self.create_as_member(data.draw(instances), data.draw(delays), data.draw(lengths))
        # Hypothesis leaves many rules out of a history, so these would seldom meet the others.
        for booking in bookings:
            if self.movable() and data.draw(st.booleans()):
                self.open_move(data)
            self.create(*booking)
        self.plan_maintenance(data, data.draw(delays), data.draw(lengths), force=True)

    def observe(self):
        """Learn where the slots are. Those already known stay, unless they may be rearranged."""
        model = self.model
        self.seen = everything(self.admin)
        self.shown = {lease["id"]: lease for lease in self.seen["leases"]["leases"]}
        assert set(self.shown) == {lease.id for lease in model.leases}
        stays, moves = self.stays(), self.open_moves()
        for lease in model.leases:
            shown = self.shown[lease.id]
            assert (step_of(shown["start_date"]), step_of(shown["end_date"])) == (
                lease.start,
                lease.end,
            )
            assert (shown["user_id"], shown["users"]) == (lease.owner, sorted(lease.users))
            for each, out in zip(lease.reservations, shown["reservations"], strict=True):
                before = model.held(lease, each)
                if each.move:
                    before.pop(each.move.source, None)
                each.move = moves.pop(each.id, None)
                model.place(each, stays.pop(each.id, []))
                bound = Counter({host["name"]: host["slots"] for host in out["hosts"]})
                assert bound == each.bound_at(max(lease.start, model.now))
                if lease.end <= model.now:
                    assert not each.stays and not each.move
                    continue
                assert all(lease.start <= s.start and s.end <= lease.end for s in each.stays)
                assert all(model.allows(each.want, each.held_at(at)) for at in model.ahead(lease))
                if not (each.is_staged and self.time_passed):
                    assert out["missing_resources"] == model.is_flagged(lease, each)
                self.assert_may_leave(lease, before, model.held(lease, each))
        assert not stays and not moves

    def stays(self):
        stays = defaultdict(list)
        for host in self.seen["os-hosts/allocations"]["allocations"]:
            for each in host["reservations"]:
                window = map(step_of, (each["start_date"], each["end_date"]))
                stays[each["id"]].append(
                    Stay(self.names[host["resource_id"]], *window, each["slots"])
                )
        return stays

    def open_moves(self):
        if not self.moves:
            return {}
        return {
            each["reservation_id"]: Move(each["id"], each["from_host_name"], each["to_host_name"])
            for each in ok(self.admin.get("/v1/moves?status=open"))["moves"]
        }

    def assert_may_leave(self, lease, before, held):
        sound = Counter(
            {name: before[name] for name in before if not self.model.hosts[name].failed}
        )
        if sound - held and not self.may_regroup:
            hypothesis.event("rearranged")
            assert self.rearrange and lease.start > self.model.now + 1
            assert held.total() >= sound.total()

    def assert_refusal_changed_nothing(self, response):
        no_room(response)
        assert response.json["explanation"]["proven"] or not self.rearrange
        if self.time_passed:
            # The queue was served first, and may have caught up with the time.
            self.observe()
        assert everything(self.admin) == self.seen

    def is_refused_by_quota(self, response, wanted, start, end, lease=None):
        """Exactly when the member's peak would pass its limit."""
        asked = vcpus_by_instant(wanted, range(max(start, self.model.now), end))
        others = self.model.promised_vcpus(ignoring=lease)
        is_over = any(others[at] + count > self.quota for at, count in asked.items())
        if response.status_code == 403:
            hypothesis.event("over quota")
            assert is_over and everything(self.admin) == self.seen, response.text
        else:
            assert not is_over or response.status_code == 409
        return response.status_code == 403

    def book(self, wanted, delay, length, is_members=False):
        start = self.model.now + delay
        end = start + length
        room = [self.model.most_slots(want, start, end) for want in wanted]
        # Room that is owed to an earlier lease is not for this one, and one lease's reservations
        # compete in ways that the model does not search.
        exact = len(wanted) == 1 and not self.model.refillable()
        body = {"name": "train", "start_date": date(start), "end_date": date(end)}
        response = (self.member if is_members else self.admin).post(
            "/v1/leases", json={**body, "reservations": [fields(want) for want in wanted]}
        )
        hypothesis.event(f"create: {response.status_code}")
        if is_members and self.is_refused_by_quota(response, wanted, start, end):
            return
        if response.status_code != 201:
            assert not exact or room[0] < wanted[0].least, response.text
            self.assert_refusal_changed_nothing(response)
            return
        shown = response.json["lease"]
        pairs = zip(shown["reservations"], wanted, strict=True)
        lease = Lease(shown["id"], start, end, [Reservation(r["id"], want) for r, want in pairs])
        lease.is_members, lease.owner = is_members, MEMBERS[0] if is_members else "admin"
        self.model.leases.append(lease)
        self.observe()
        for reservation, most in zip(lease.reservations, room, strict=True):
            count, least = self.model.fewest(lease, reservation), reservation.want.least
            assert count >= max(least, most if exact else 0)
            assert count <= most or (self.rearrange and not (exact and most >= least))

    @rule(want=wants, delay=delays, length=lengths)
    def create(self, want, delay, length):
        self.book([want], delay, length)

    @rule(want=instances, delay=delays, length=lengths)
    def create_as_member(self, want, delay, length):
        self.book([want], delay, length, is_members=True)

    @rule(wanted=st.lists(wants, min_size=2, max_size=3), delay=delays, length=lengths)
    def create_several(self, wanted, delay, length):
        self.book(wanted, delay, length)

    def update(self, lease, start, end, reservation=None, want=None):
        reservation = reservation or lease.reservations[0]
        want = want or reservation.want
        active = lease.start <= self.model.now
        only_shrinks = lease.start <= start and end <= lease.end and want == reservation.want
        kept = self.model.held(lease, reservation) if active else ()
        room = self.model.most_slots(want, start, end, reservation, kept)
        exact = len(lease.reservations) == 1 and not self.model.refillable()
        exact &= not reservation.is_staged
        body = {"start_date": date(start), "end_date": date(end)}
        body["reservations"] = [{"id": reservation.id, **fields(want)}]
        client = self.member if lease.is_members else self.admin
        response = client.put(f"/v1/leases/{lease.id}", json=body)
        wanted = [want if each is reservation else each.want for each in lease.reservations]
        if lease.is_members and self.is_refused_by_quota(response, wanted, start, end, lease):
            return
        hypothesis.event(f"update of {'active' if active else 'pending'}: {response.status_code}")
        if response.json.get("error_name") == "InvalidStatus":
            assert any(each.move for each in lease.reservations)
            assert want != reservation.want or not lease.start <= start < lease.end
            assert everything(self.admin) == self.seen
            return
        if response.status_code != 200:
            assert not only_shrinks, response.text
            assert not exact or room < want.least, response.text
            self.assert_refusal_changed_nothing(response)
            return
        if not active:  # it may be placed anew
            for each in lease.reservations:
                self.model.place(each, [])
        grew = start < lease.start or want.least > reservation.want.least
        is_extended = end > lease.end
        lease.start, lease.end, reservation.want = start, end, want
        self.observe()
        assert not grew or self.model.fewest(lease, reservation) >= want.least
        assert not is_extended or reservation.held_at(end - 1).total() >= want.least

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
            self.model.place(reservation, [])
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
        bound = {each: each.bound_at(now) for each in running}
        held = {(each.id, name): slots for each in running for name, slots in bound[each].items()}
        assert {key: host["slots"] for key, host in self.world.bound.items()} == held
        for lease, reservation in self.model.reservations():
            if bound.get(reservation):
                assert self.world.users[reservation.id] == [lease.owner, *sorted(lease.users)]
        aggregates = ok(self.admin.get("/v1/aggregates"))["aggregates"]
        assert {(each["name"], name) for each in aggregates for name in each["hosts"]} == set(held)

        for name, host in self.model.hosts.items():
            free = set(range(host.size["gpu"])) - host.failed_gpus
            for each in (each for each in running if bound[each][name]):
                gpus = set(self.world.bound[each.id, name]["devices"].get("gpu", []))
                assert len(gpus) == bound[each][name] * (each.want.size or host.capacity)["gpu"]
                assert gpus <= free
                free -= gpus

    @invariant()
    def never_overbooked(self):
        assert self.model.overbooked() == []

    @invariant()
    def cleaning_time_is_not_on_offer(self):
        """A lost one would otherwise show only if a booking happened to land on it."""
        for name, until in self.model.dirty_until.items():
            if until > self.model.now:
                query = {"end_date": date(until), "resource_properties": f'["=","$name","{name}"]'}
                spans = ok(self.admin.get("/v1/availability", query_string=query))["availability"]
                assert not any(each["free"].get("vcpus") for each in spans)

    @invariant()
    def nothing_stays_owed_that_would_fit(self):
        model = self.model
        if any(model.fewest(*pair) < pair[1].want.least for pair in model.reservations()):
            hypothesis.event("slots are owed")
        assert self.time_passed or self.model.refillable() == []

    @invariant()
    def never_over_quota(self):
        assert max(self.model.promised_vcpus().values(), default=0) <= self.quota

    @invariant()
    def check_is_clean(self):
        assert self.box.check() == []


@pytest.fixture(autouse=True)
def a_database_for_each_history(new_database, migrated_database, tmp_path_factory):
    Ledger.new_database = lambda _: new_database(
        tmp_path_factory.mktemp("history"), migrated_database
    )


TestRandomHistories = Ledger.TestCase
TestRandomHistories.settings = hypothesis.settings(
    max_examples=HISTORIES,
    stateful_step_count=30,
    deadline=None,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
