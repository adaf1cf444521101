"""A brute-force model of the ledger, for test_state_machine.py. It imports nothing of ours.

It is told where the service placed each slot, and works out everything else by looking at every
instant. Time is counted in whole steps.
"""

from collections import Counter
from dataclasses import dataclass, field

# Each filter as it is sent, and what it means.
FILTERS = {
    "": lambda host: True,
    '["==", "$rack", "a"]': lambda host: host.rack == "a",
    '["!=", "$rack", "a"]': lambda host: host.rack == "b",
    '["not", ["in", "$rack", ["b", "c"]]]': lambda host: host.rack != "b",
    '["or", [">=", "$vcpus", "6"], ["not", ["exists", "$rack"]]]': (
        lambda host: host.size["vcpus"] >= 6 or host.rack is None
    ),
    '["and", [">", "$resources.gpu", 0], ["<", "$memory_mb", "10"]]': (
        lambda host: host.size["gpu"] > 0 and host.size["memory_mb"] < 10
    ),
}


@dataclass
class Host:
    size: dict
    rack: str | None
    failed: bool = False


@dataclass(frozen=True)
class Want:
    size: dict | None
    """None for whole hosts."""
    least: int
    most: int
    affinity: bool | None
    filter: str

    @property
    def whole(self):
        return self.size is None


@dataclass(eq=False)
class Reservation:
    id: str
    want: Want
    held: Counter = field(default_factory=Counter)


@dataclass(eq=False)
class Lease:
    id: str
    start: int
    end: int
    reservations: list


class Model:
    def __init__(self, hosts, cleaning):
        self.hosts = hosts
        self.cleaning = cleaning
        self.now = 0
        self.leases = []
        self.dirty_until = Counter()

    def unfinished(self):
        return [lease for lease in self.leases if lease.end > self.now]

    def reservations(self):
        return [(lease, each) for lease in self.unfinished() for each in lease.reservations]

    def place(self, lease, reservation, held):
        """Records what a reservation holds. A whole host that it has used must be cleaned."""
        if reservation.want.whole and lease.start <= self.now:
            for name in reservation.held - held:
                until = min(lease.end, self.now) + self.cleaning
                self.dirty_until[name] = max(self.dirty_until[name], until)
        reservation.held = held

    def instants(self, want, start, end):
        return range(max(start, self.now), end + (self.cleaning if want.whole else 0))

    def slots_at(self, name, instant, ignoring=None):
        """The size of every slot on a host; None for one that takes all of it."""
        slots = [None] if instant < self.dirty_until[name] else []
        for lease in self.leases:
            for each in lease.reservations:
                if each is not ignoring and instant in self.instants(
                    each.want, lease.start, lease.end
                ):
                    slots += [each.want.size] * each.held[name]
        return slots

    def can_carry(self, name, slots):
        if None in slots:
            return len(slots) == 1
        return all(
            sum(slot[resource] for slot in slots) <= capacity
            for resource, capacity in self.hosts[name].size.items()
        )

    def overbooked(self):
        horizon = max((lease.end for lease in self.leases), default=0) + self.cleaning
        return [
            (name, instant)
            for name in self.hosts
            for instant in range(self.now, horizon)
            if not self.can_carry(name, self.slots_at(name, instant))
        ]

    def allows(self, want, held):
        """Whether the placement keeps the reservation's own constraints."""
        hosts = [self.hosts[name] for name in held]
        return (
            held.total() <= want.most
            and all(FILTERS[want.filter](host) and not host.failed for host in hosts)
            and (want.affinity is not True or not held or list(held.values()) == [want.least])
            and (not (want.whole or want.affinity is False) or set(held.values()) <= {1})
        )

    def room_on(self, name, want, start, end, ignoring):
        host = self.hosts[name]
        if host.failed or not FILTERS[want.filter](host):
            return 0
        taken = [self.slots_at(name, each, ignoring) for each in self.instants(want, start, end)]
        limit = 1 if want.affinity is False else want.most
        return max(
            count
            for count in range(limit + 1)
            if count == 0 or all(self.can_carry(name, each + [want.size] * count) for each in taken)
        )

    def most_slots(self, want, start, end, reservation=None, stays=False):
        """How many slots `want` can get in place of `reservation`, which may have to stay put."""
        room = {name: self.room_on(name, want, start, end, reservation) for name in self.hosts}
        kept = reservation.held if stays else {}
        if any(room[name] < slots for name, slots in kept.items()):
            return 0
        if want.affinity is True:
            return want.least if any(room[name] >= want.least for name in kept or room) else 0
        return min(want.most, sum(room.values()))

    def refillable(self):
        """The reservations that are owed a slot for which there is room."""
        return [
            each.id
            for lease, each in self.reservations()
            if each.held.total() < each.want.least
            and self.most_slots(each.want, lease.start, lease.end, each, True) > each.held.total()
        ]
