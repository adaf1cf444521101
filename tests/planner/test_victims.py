"""The choice of victims, against trying every set of leases on small random fleets."""

import itertools
import random
from collections import Counter
from dataclasses import replace

import pytest

from blazarlite.model.booking import Booking
from blazarlite.model.holding import Holding, Span
from blazarlite.model.resources import TENANCY, WHOLE, footprint
from blazarlite.model.spec import INSTANCE, WHOLE_HOST, Spec
from blazarlite.planner.fleet import Fleet, HostFacts
from blazarlite.planner.goals import Agenda, Request, Snapshot
from blazarlite.planner.reclaiming import Notice
from blazarlite.planner.reconcile import reconcile
from blazarlite.planner.search.budget import Budget
from blazarlite.planner.usage import IMMOVABLE, Hold, Usage
from blazarlite.planner.victims import Victim, choose
from blazarlite.scheduling.policy.updating import new_goal

GPUS, HOSTS, NOW, NOTICE, LAST = 4, (1, 2, 3), 2, 2, 12
PROJECTS = {"far-over": 3.0, "over": 2.0, "also-over": 2.0, "under": 0.5}
SIZE = {"vcpus": 1, "memory_mb": 1, "disk_gb": 1, "gpu": GPUS}


class Ledger:
    def __init__(self, bookings):
        self.by_id = {booking.id: booking for booking in bookings}

    def bookings(self, ids):
        return [self.by_id[own_id] for own_id in ids]

    outlines = bookings

    def lease_mates(self, ids):
        return {own_id: (own_id, self.by_id[own_id].project_id) for own_id in ids}

    def standings(self, project_ids, start, end):
        return PROJECTS

    def quota_usages(self, project_id, user_id):
        return ()


def random_spec(rng, **fields):
    count = rng.choice([1, 1, 2])
    if rng.random() < 0.2:
        return Spec(WHOLE_HOST, count, count, cleaning_seconds=rng.choice([0, 1]), **fields)
    size, affinity = {"gpu": rng.randint(1, GPUS)}, rng.choice([None, None, False])
    return Spec(INSTANCE, count, count, size, affinity, **fields)


def gpus_of(spec):
    return GPUS if spec.whole else spec.size["gpu"]


def fits(bookings):
    """Add up every host's GPUs at every second. A whole host takes them all."""
    used = Counter()
    for booking in bookings:
        for span in booking.holding:
            for second in range(span.start, span.until):
                used[span.host, second] += span.slots * gpus_of(booking.spec)
    return max(used.values(), default=0) <= GPUS


def placements(booking):
    spec = booking.spec
    for hosts in itertools.combinations_with_replacement(HOSTS, spec.minimum):
        if spec.affinity is not False or len(set(hosts)) == len(hosts):
            until = booking.end + spec.cleaning_seconds
            spans = (
                Span(host, booking.start, booking.end, until, count, id=10 * booking.id + host)
                for host, count in Counter(hosts).items()
            )
            yield replace(booking, holding=Holding(spans))


def random_ledger(rng):
    bookings = []
    for own_id in range(1, 30):
        start = rng.randrange(8)
        spec = random_spec(rng, preemptible=rng.random() < 0.85)
        window = start, rng.randint(max(start, NOW) + 1, LAST), NOW
        new = Booking(str(own_id), rng.choice(list(PROJECTS)), "u", spec, *window, id=own_id)
        new = replace(new, lease_id=own_id, has_begun=start <= NOW)
        fitting = [placed for placed in placements(new) if fits([*bookings, placed])]
        if fitting and len(bookings) < 8:
            bookings.append(rng.choice(fitting))
    return bookings


def plan_for(bookings, wanted):
    capacity = SIZE | {TENANCY: WHOLE}
    fleet = Fleet({}).updated(HostFacts(host, f"h{host}", SIZE, capacity, {}, {}) for host in HOSTS)
    holds = [
        Hold(span.id, IMMOVABLE, span.host, span.start, span.until, span.slots, load, *marks)
        for booking in bookings
        for load in [footprint(booking.spec.size, booking.spec.whole)]
        for marks in [(booking.id * booking.spec.preemptible, booking.spec.cleaning_seconds)]
        for span in booking.holding
    ]
    notice = Notice(NOW, NOW + NOTICE)
    snapshot = Snapshot(0, NOW, fleet, Usage.loaded([holds]), Ledger(bookings), notice=notice)
    budget = Budget(1, lambda: 0, lambda: 0)
    return reconcile(snapshot, Agenda([Request([new_goal(wanted)])]), budget)


def ending(booking, end):
    cleaning = booking.spec.cleaning_seconds
    spans = (span._replace(end=end, until=end + cleaning) for span in booking.holding)
    return replace(booking, holding=Holding(spans if end > booking.start else ()))


def displaced(booking, start):
    """As little as the rules may leave of a lease, for one that starts then."""
    will_have_begun = booking.has_begun or booking.start + booking.spec.cleaning_seconds < start
    return ending(booking, min(booking.end, NOW + NOTICE) if will_have_begun else 0)


def cost(victims, start):
    """The GPU-seconds that each standing loses from the start on, the lowest standing first."""
    lost = dict.fromkeys(sorted(PROJECTS.values()), 0)
    for victim in victims:
        seconds = max(0, victim.end - max(victim.start, start - victim.spec.cleaning_seconds))
        lost[PROJECTS[victim.project_id]] += seconds * gpus_of(victim.spec) * victim.spec.minimum
    return list(lost.values())


def least_cost(bookings, wanted):
    preemptible = [booking for booking in bookings if booking.spec.preemptible]
    choices = (
        victims
        for count in range(len(preemptible) + 1)
        for victims in itertools.combinations(preemptible, count)
    )
    for victims in sorted(choices, key=lambda victims: cost(victims, wanted.start)):
        left = [displaced(b, wanted.start) if b in victims else b for b in bookings]
        if any(fits([*left, placed]) for placed in placements(wanted)):
            return cost(victims, wanted.start)
    return None


@pytest.mark.parametrize("seed", range(3))
def test_the_cheapest_leases_are_displaced_and_keep_all_that_still_fits(seed):
    rng, seen = random.Random(seed), Counter()
    for _ in range(60):
        bookings, start = random_ledger(rng), rng.randint(NOW, 8)
        wanted = Booking(
            "new", "p", "u", random_spec(rng), start, rng.randint(start + 1, LAST), NOW
        )
        plan, least = plan_for(bookings, wanted), least_cost(bookings, wanted)
        assert bool(plan.refusals) == (least is None)
        victims = [change for change in plan.changes.values() if change.before.id]
        after = {booking.uuid: booking for booking in bookings}
        after |= {uuid: change.after for uuid, change in plan.changes.items()}
        assert fits(after.values())
        assert least is None or cost([change.before for change in victims], start) == least
        for before, now, *_ in victims:
            assert before.spec.preemptible
            if now.is_waiting:
                assert not before.has_begun and not now.live
                longer = ending(before, max(before.start + 1, NOW + NOTICE))
            else:
                assert max(NOW + NOTICE, before.start + 1) <= now.end < now.uncut_end == before.end
                longer = ending(before, now.end + 1)
            assert not fits((after | {before.uuid: longer}).values())
            seen["waits" if now.is_waiting else "cut"] += 1
        seen["refused" if plan.refusals else min(len(victims), 2)] += 1
    assert seen.keys() == {"waits", "cut", "refused", 0, 1, 2}


def test_a_search_that_runs_out_of_tries_still_gives_a_choice_that_is_enough():
    victims, asked = [Victim(lease, 1, 1 + lease % 7) for lease in range(1, 801)], []

    def needed(choice):
        """A host has eight leases, and one host must be emptied."""
        asked.append(choice)
        hosts = (frozenset(range(first, first + 8)) for first in range(1, 801, 8))
        return next((host for host in hosts if host <= choice), None)

    choice = choose(victims, needed, tries=40)
    assert len(asked) < 60
    assert needed(choice) == choice
