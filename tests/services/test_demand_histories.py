"""Random histories of a fleet that is too small, through HTTP, against a brute-force model.

For a long run, set BLAZARLITE_HISTORIES=200 and any BLAZARLITE_SEED.
"""

import os
import random
from collections import Counter, defaultdict
from dataclasses import replace

import pytest

from tests.services.demand_model import Booking, DemandModel
from tests.services.history_values import STEP_MINUTES, date, fields, step_of
from tests.services.ledger_model import Host, Reservation, Stay, Want
from tests.support import add_host, everything, fail, ok, recover, set_host

pytestmark = pytest.mark.slow

HISTORIES = int(os.environ.get("BLAZARLITE_HISTORIES", "6"))
SEED = int(os.environ.get("BLAZARLITE_SEED", "1"))
STEPS = 50
PROJECTS = ("vision-lab", "speech-lab", "robot-lab")
SIZE = {"vcpus": 12, "memory_mb": 12, "disk_gb": 0, "gpu": 4}
IN_RACK_A = '["==", "$rack", "a"]'
RATES = [
    {"resource": "gpu", "where": ["==", "$rack", "a"], "per_hour": 6},
    {"resource": "gpu", "per_hour": 12},
]


class History:
    def __init__(self, sandbox, number):
        self.dice = dice = random.Random(f"{SEED} {number}")
        cleaning, notice = dice.choice([0, 1]), dice.choice([1, 2])
        settings = {
            "planner": {"rearrange": bool(number % 2), "rearrange_seconds": 60},
            "leases": {
                "cleaning_minutes": cleaning * STEP_MINUTES,
                "preempt_notice_minutes": notice * STEP_MINUTES,
            },
        }
        self.box = sandbox(now=date(0), settings=settings)
        self.admin = self.box.client()
        self.members = {name: self.box.client("member", name, f"of-{name}") for name in PROJECTS}
        racks = {"h0": "a", "h1": "a", "h2": "b", "h3": "b"}
        hosts = {name: Host(SIZE, rack) for name, rack in racks.items()}
        self.model = DemandModel(hosts, cleaning, notice)
        sizes = {"vcpus": 12, "memory_mb": 12, "local_gb": 0, "resources": {"gpu": 4}}
        self.hosts = {
            name: add_host(self.admin, name, rack=rack, **sizes) for name, rack in racks.items()
        }
        self.names = {host["id"]: name for name, host in self.hosts.items()}
        ok(self.admin.put("/v1/rates", json={"rates": RATES, "preemptible_factor": 0.5}))
        self.has_shares = number % 3 > 0
        self.events = Counter()
        self.story = []
        self.observe()
        for project in PROJECTS * self.has_shares:
            self.set_share(project)

    def step(self):
        often = [self.create] * 8 + [self.delete, self.move_end, self.resize, self.pass_time] * 2
        rarely = [self.fail_or_recover, self.set_owners, self.set_share, self.guarantee]
        self.dice.choice(often + rarely)()
        if self.dice.random() < 0.7:
            self.tick()
        assert self.model.overbooked() == []
        assert self.box.check() == []

    def tick(self):
        self.box.tick()
        self.observe()
        model = self.model
        assert (model.refillable(), model.left_waiting()) == ([], [])
        for lease in model.unfinished():
            due = "ACTIVE" if lease.start <= model.now else "PENDING"
            assert self.shown[lease.id]["status"] == due
        places = [self.shown[lease.id]["queue_position"] for lease in model.waiting]
        assert sorted(places) == list(range(1, len(places) + 1))
        self.is_drained = True

    def observe(self, changed=None, may_heal=False):
        """Learn what each lease holds, and hold all but the changed one to their promises."""
        model = self.model
        before = {project: model.guaranteed_use(project) for project in PROJECTS}
        healed = {lease.project for lease in model.leases if may_heal or model.is_short(lease)}
        self.seen, self.is_drained = everything(self.admin), False
        self.shown = {lease["id"]: lease for lease in self.seen["leases"]["leases"]}
        granted = (own for own in model.waiting if self.shown[own.id]["status"] != "WAITING")
        self.asking = {lease.project for lease in (changed, *granted) if lease}
        stays = defaultdict(list)
        for host in self.seen["os-hosts/allocations"]["allocations"]:
            for held in host["reservations"]:
                window = map(step_of, (held["start_date"], held["end_date"]))
                stay = Stay(self.names[host["resource_id"]], *window, held["slots"])
                stays[held["id"]].append(stay)
        for lease in (*model.leases, *model.waiting):
            self.follow(lease, stays.pop(lease.reservation.id, []), lease is changed)
        assert not stays
        for project in set(PROJECTS) - healed if model.weights else ():
            share = model.share(project)
            for (at, name), amount in model.guaranteed_use(project).items():
                assert amount <= max(share[name], before[project][at, name]), (project, at, name)

    def follow(self, lease, stays, is_changed):
        model, shown = self.model, self.shown[lease.id]
        start, end = step_of(shown["start_date"]), step_of(shown["end_date"])
        was_waiting, held = lease in model.waiting, model.held(lease, lease.reservation)
        if shown["status"] == "WAITING" or (shown["status"] == "TERMINATED" and was_waiting):
            self.follow_waiting(lease, shown, stays)
            return
        if was_waiting:
            self.events["granted"] += 1
            model.waiting.remove(lease)
            model.leases.append(lease)
        if lease.if_needed:
            lease.preemptible, lease.if_needed = shown["preemptible"], False
        assert shown["preemptible"] == lease.preemptible
        had_begun, was_short = lease.start <= model.now, model.is_short(lease) and not was_waiting
        is_moved = start != lease.start
        if is_moved:
            self.events["sooner"] += 1
            # One that was displaced and granted again in between may have lost a sooner start.
            latest = lease.promised if lease.preemptible else lease.start
            assert lease.sooner and model.first_start(lease) <= start <= latest
            lease.booked_end -= lease.start - start
            lease.end -= lease.start - start
        if end != lease.end:
            self.events["cut" if end < lease.end else "cut undone"] += 1
            assert lease.preemptible and start < end <= lease.booked_end
            assert end > lease.end or end >= model.now + model.notice
        lease.start, lease.end = start, end
        due_on = {stay.host for stay in lease.reservation.stays if stay.end > model.now}
        lease.lost |= {name for name in due_on if model.hosts[name].failed}
        model.place(lease.reservation, stays)
        if end > model.now:
            self.assert_keeps(lease, held, had_begun and not is_changed)
            may_be_short = was_short or any(model.hosts[name].failed for name in due_on)
            assert not model.is_short(lease) or may_be_short
        is_rearranged = lease.project in self.asking and held != model.held(
            lease, lease.reservation
        )
        if is_changed or is_moved or is_rearranged or lease.dearest is None:
            lease.dearest = (
                None if model.is_short(lease) or end < lease.booked_end else shown["cost"]
            )
        else:
            assert shown["cost"] <= lease.dearest

    def follow_waiting(self, lease, shown, stays):
        model = self.model
        assert not stays
        if lease not in model.waiting:
            self.events["displaced"] += 1
            assert lease.preemptible and lease.start > model.now
            model.place(lease.reservation, [])
            model.leases.remove(lease)
            model.waiting.append(lease)
            length = lease.booked_end - lease.start
            lease.start, lease.end = (step_of(shown[key]) for key in ("start_date", "end_date"))
            # One that was cut short waits for what it had left, and may get the rest back later.
            lease.booked_end, lease.dearest = lease.start + length, None
        assert (step_of(shown["start_date"]), step_of(shown["end_date"])) == (
            lease.start,
            lease.end,
        )
        if shown["status"] == "TERMINATED":
            self.events["never granted"] += 1
            assert lease.start <= model.now
            model.waiting.remove(lease)

    def assert_keeps(self, lease, before, is_running):
        """Running work stays where it is, and a guaranteed lease takes no new host of others'."""
        model = self.model
        held = model.held(lease, lease.reservation)
        assert model.allows(lease.want, held)
        sound = Counter({name: n for name, n in before.items() if not model.hosts[name].failed})
        assert not is_running or sound <= held
        new = (held - before).keys() - lease.lost
        assert lease.preemptible or not new & model.foreign_hosts(lease.project)

    def send(self, project, method, path, body=None):
        reply = self.members[project].open(path, method=method, json=body)
        self.story.append(f"{self.model.now}: {project} {method} {path} {body} {reply.status_code}")
        assert reply.status_code in (200, 201, 202, 204, 403, 409), reply.text
        if reply.status_code >= 400:
            self.events[reply.status_code] += 1
            assert not self.is_drained or everything(self.admin) == self.seen
            self.observe()
        return reply

    def any_want(self):
        dice = self.dice
        least, text = dice.choice([1, 1, 2]), dice.choice(["", "", "", IN_RACK_A])
        if dice.random() < 0.25:
            return Want(None, least, least, None, text)
        size = {"vcpus": 1, "memory_mb": 1, "disk_gb": 0, "gpu": dice.choice([1, 2, 3, 4, 4])}
        return Want(size, least, least, dice.choice([None, None, True, False]), text)

    def create(self):
        dice, model = self.dice, self.model
        start = model.now + dice.choice([0, 1, 2, 3, 3, 4, 5, 6])
        end = start + dice.choice([2, 3, 5, 8])
        lease = Booking(
            "", start, end, [Reservation("", self.any_want())], booked_end=end, promised=start
        )
        lease.project, wait = dice.choice(PROJECTS), start > model.now and dice.random() < 0.5
        kind = dice.choice([False, False, True, True, "if_needed"])
        lease.preemptible, lease.if_needed = bool(kind), kind == "if_needed"
        body = {"name": "train", "start_date": date(start), "end_date": date(end), "wait": wait}
        body |= {"reservations": [fields(lease.want)], "preemptible": kind}
        if start > model.now and dice.random() < 0.4:
            lease.sooner, lease.notice = True, dice.choice([0, 0, 1])
            lease.not_before = dice.choice([model.now, model.now + 1])
            body |= {"sooner": True, "not_before": date(lease.not_before)}
            body |= {"notice_minutes": lease.notice * STEP_MINUTES}
        is_exact, fits = self.is_drained, model.has_room(lease, start, end)
        is_within = model.is_surely_within_share(lease, start, end)
        must_book = is_exact and is_within and (fits or model.could_displace(lease))
        firm = replace(lease, preemptible=False)
        fits_firmly = model.has_room(firm, start, end)
        fits_firmly &= model.is_surely_within_share(firm, start, end)
        reply = self.send(lease.project, "POST", "/v1/leases", body)
        if reply.status_code >= 400:
            assert not must_book and not (is_exact and is_within and reply.status_code == 403)
            assert not (wait and is_within and model.could_ever_fit(lease)), reply.text
            return
        shown = reply.json["lease"]
        assert shown["preemptible"] == lease.preemptible or kind == "if_needed"
        assert not (kind == "if_needed" and is_exact and fits_firmly and shown["preemptible"])
        lease.id, lease.preemptible = shown["id"], shown["preemptible"]
        lease.reservation.id = shown["reservations"][0]["id"]
        assert reply.status_code == 201 or (wait and not must_book)
        # It is followed as one that is granted at once.
        model.waiting.append(lease)
        self.events["granted"] -= reply.status_code == 201
        harmed = self.events["cut"] + self.events["displaced"]
        self.observe(lease)
        if is_exact and (lease.preemptible or (fits_firmly and not model.weights)):
            assert self.events["cut"] + self.events["displaced"] == harmed

    def any_lease(self, leases):
        return self.dice.choice(leases) if leases else None

    def delete(self):
        model = self.model
        if lease := self.any_lease(model.unfinished() + model.waiting):
            ok(self.send(lease.project, "DELETE", f"/v1/leases/{lease.id}"), 204)
            model.place(lease.reservation, [])
            (model.waiting if lease in model.waiting else model.leases).remove(lease)
            self.observe()

    def running(self):
        return [lease for lease in self.model.unfinished() if lease.start <= self.model.now]

    def move_end(self):
        if not (lease := self.any_lease(self.running())):
            return
        end = max(self.model.now, lease.end + self.dice.choice([-9, -1, 1, 3]))
        reply = self.send(lease.project, "PUT", f"/v1/leases/{lease.id}", {"end_date": date(end)})
        assert reply.status_code == 200 or end > lease.end
        if reply.status_code == 200:
            lease.end = lease.booked_end = end
            self.observe(lease)

    def resize(self):
        if not (lease := self.any_lease([lease for lease in self.running() if lease.want.size])):
            return
        old, gpus = lease.want, self.dice.randint(1, 4)
        least = self.dice.choice([old.least, 1])
        want = replace(old, size=old.size | {"gpu": gpus}, least=least, most=least)
        numbers = self.gpus_of(self.shown[lease.id])
        change = {"id": lease.reservation.id, "amount": least, "resources": {"gpu": gpus}}
        reply = self.send(
            lease.project, "PUT", f"/v1/leases/{lease.id}", {"reservations": [change]}
        )
        if reply.status_code != 200:
            assert gpus > old.size["gpu"] or reply.json["error_name"] == "InvalidStatus", reply.text
            return
        self.events["resized"] += 1
        # The share is judged by the use before, so the model learns the size only afterwards.
        self.observe_with(lease, want)
        now = self.gpus_of(self.shown[lease.id])
        assert least < old.least or now <= numbers or numbers <= now

    def observe_with(self, lease, want):
        before = self.model.guaranteed_use(lease.project)
        lease.reservation.want = want
        self.observe(lease)
        share = self.model.share(lease.project)
        for (at, name), amount in self.model.guaranteed_use(lease.project).items() if share else ():
            assert amount <= max(share[name], before[at, name]) or not self.is_drained

    def gpus_of(self, shown):
        hosts = shown["reservations"][0]["hosts"]
        bound = [host for host in hosts if "devices" in host]
        return {(host["name"], gpu) for host in bound for gpu in host["devices"]["gpu"]}

    def guarantee(self):
        leases = [lease for lease in self.model.unfinished() if lease.preemptible]
        if lease := self.any_lease([lease for lease in leases if lease.end == lease.booked_end]):
            reply = self.send(
                lease.project, "PUT", f"/v1/leases/{lease.id}", {"preemptible": False}
            )
            if reply.status_code == 200:
                self.events["made guaranteed"] += 1
                lease.preemptible = False
                self.observe(lease)
                held = self.model.held(lease, lease.reservation).keys()
                assert not held & self.model.foreign_hosts(lease.project)

    def pass_time(self):
        self.story.append("time passes")
        self.box.advance(minutes=STEP_MINUTES)
        self.model.now += 1
        self.tick()

    def fail_or_recover(self):
        failed = [name for name, host in self.model.hosts.items() if host.failed]
        name = self.dice.choice(failed * 4 + sorted(self.hosts))
        host = self.model.hosts[name]
        host.failed = not host.failed
        self.story.append(f"{name} failed: {host.failed}")
        (fail if host.failed else recover)(self.admin, self.hosts[name])
        self.observe(may_heal=True)

    def set_owners(self):
        name, owners = (
            self.dice.choice(["h0", "h3"]),
            self.dice.sample(PROJECTS, self.dice.randint(0, 1)),
        )
        self.story.append(f"{name} is owned by {owners}")
        set_host(self.admin, self.hosts[name], blazarlite={"owners": owners})
        self.model.owners[name] = set(owners)
        self.observe()

    def set_share(self, project=None):
        if self.has_shares:
            project, weight = project or self.dice.choice(PROJECTS), self.dice.choice([1, 2, 4])
            self.story.append(f"{project} has the share {weight}")
            ok(self.admin.put(f"/v1/quotas/{project}", json={"share": weight}))
            self.model.weights[project] = weight
            self.observe()


@pytest.mark.parametrize("number", range(HISTORIES))
def test_no_promise_is_broken_and_nothing_that_fits_is_left_waiting(sandbox, number):
    history = History(sandbox, number)
    try:
        for _ in range(STEPS):
            history.step()
    finally:
        print(*history.story, dict(history.events), sep="\n")
    history.box.advance(hours=12)
    history.box.tick()
    assert {lease["status"] for lease in ok(history.admin.get("/v1/leases"))["leases"]} == {
        "TERMINATED"
    }
