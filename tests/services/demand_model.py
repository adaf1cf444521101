"""The brute-force model of `ledger_model.py`, with shares, owners and a queue.

Each lease has one reservation. Those that wait are kept apart, as they hold nothing.
"""

from collections import Counter
from copy import copy
from dataclasses import dataclass, replace

from tests.services.ledger_model import Lease, Model, Want


@dataclass(frozen=True)
class OwnedWant(Want):
    barred: frozenset = frozenset()
    """The hosts that others own."""


@dataclass(eq=False)
class Booking(Lease):
    project: str = ""
    preemptible: bool = False
    if_needed: bool = False
    """Whether its grant is still to settle `preemptible`."""
    sooner: bool = False
    notice: int = 0
    not_before: int = 0
    promised: int = 0
    booked_end: int = 0
    """Its end, but for a cut."""
    dearest: float | None = None
    """Its cost when its project last had it priced."""
    lost: frozenset = frozenset()
    """The hosts that failed under it, which it may have back whoever owns them by then."""

    @property
    def reservation(self):
        [only] = self.reservations
        return only

    @property
    def want(self):
        return self.reservation.want


class DemandModel(Model):
    def __init__(self, hosts, cleaning, notice):
        super().__init__(hosts, cleaning)
        self.notice = notice
        self.waiting = []
        self.weights = {}
        self.owners = {name: set() for name in hosts}

    def is_short(self, lease):
        return (
            lease in self.unfinished() and self.fewest(lease, lease.reservation) < lease.want.least
        )

    def foreign_hosts(self, project):
        return {name for name, owners in self.owners.items() if owners and project not in owners}

    def room_on(self, name, want, start, end, ignoring):
        is_barred = name in getattr(want, "barred", ())
        return 0 if is_barred else super().room_on(name, want, start, end, ignoring)

    def want_of(self, lease, reservation):
        barred = () if lease.preemptible else self.foreign_hosts(lease.project)
        return OwnedWant(**vars(reservation.want), barred=frozenset(barred))

    def has_room(self, lease, start, end):
        """Whether it would fit in place of what it holds, with nobody moved."""
        want = self.want_of(lease, lease.reservation)
        return self.most_slots(want, start, end, lease.reservation) >= want.least

    def could_displace(self, lease):
        """Whether it fits once all preemptible leases are gone, and there is time to tell them."""
        if lease.preemptible or lease.start < self.now + self.notice + self.cleaning:
            return False
        others = copy(self)
        others.leases = [other for other in self.leases if not other.preemptible]
        return others.has_room(lease, lease.start, lease.end)

    def could_ever_fit(self, lease):
        idle = DemandModel(
            {name: replace(host, failed=False) for name, host in self.hosts.items()}, 0, 0
        )
        idle.owners = self.owners
        return idle.has_room(lease, lease.start, lease.end)

    def share(self, project):
        """What the project is guaranteed of each resource, or None if no share is set."""
        if not self.weights:
            return None
        pool = Counter()
        for name, host in self.hosts.items():
            if not host.failed and not self.owners[name]:
                pool.update(host.size)
        weight, total = self.weights.get(project, 0), sum(self.weights.values())
        return Counter({name: amount * weight // total for name, amount in pool.items()})

    def slot_size(self, want):
        """All hosts are of one size."""
        return want.size or next(iter(self.hosts.values())).size

    def guaranteed_use(self, project):
        """What counts toward its share, by instant and resource."""
        use = Counter()
        for lease in self.unfinished():
            if lease.project == project and not lease.preemptible:
                for at in self.ahead(lease):
                    held = lease.reservation.held_at(at).items()
                    slots = sum(count for name, count in held if project not in self.owners[name])
                    size = self.slot_size(lease.want)
                    use.update({(at, name): slots * amount for name, amount in size.items()})
        return use

    def is_surely_within_share(self, lease, start, end):
        """Whether it is so even if none of the project's slots were on hosts of its own."""
        if lease.preemptible or (share := self.share(lease.project)) is None:
            return True
        others = [
            other
            for other in self.unfinished()
            if other.project == lease.project and not other.preemptible and other is not lease
        ]
        return all(
            sum(
                self.slot_size(each.want)[name] * each.want.least
                for each in (lease, *(other for other in others if at in self.ahead(other)))
            )
            <= share[name]
            for at in range(max(start, self.now), end)
            for name, amount in self.slot_size(lease.want).items()
            if amount
        )

    def first_start(self, lease):
        return max(self.now + lease.notice, lease.not_before)

    def left_waiting(self):
        """The leases that could be granted, moved sooner or have a cut undone, and the instant."""
        found = []
        for lease in (*self.waiting, *self.unfinished()):
            length, is_waiting = lease.end - lease.start, lease in self.waiting
            if lease.start > self.now and not self.is_short(lease):
                starts = [*range(self.first_start(lease), lease.start)] if lease.sooner else []
                found += [
                    (lease.id, start)
                    for start in starts + [lease.start] * is_waiting
                    if self.has_room(lease, start, start + length)
                    and self.is_surely_within_share(lease, start, start + length)
                ]
            if not is_waiting and lease.end < lease.booked_end and not self.is_short(lease):
                kept = lease.reservation.held_at(lease.end - 1)
                args = (lease.want, lease.start, lease.booked_end, lease.reservation, kept)
                found += [(lease.id, lease.booked_end)] * (self.most_slots(*args) > 0)
        return found
