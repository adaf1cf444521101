"""A brute-force model of the ledger, for test_state_machine.py. It imports nothing of ours.

It is told where the service placed each slot, and works out everything else by looking at every
instant. Time is counted in whole steps.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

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
    failed_gpus: frozenset = frozenset()

    @property
    def capacity(self):
        return self.size | {"gpu": self.size["gpu"] - len(self.failed_gpus)}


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


class Stay(NamedTuple):
    host: str
    start: int
    end: int
    slots: int


class Move(NamedTuple):
    id: str
    source: str
    target: str


@dataclass(eq=False)
class Reservation:
    id: str
    want: Want
    stays: list = field(default_factory=list)
    """From now on, with the target of its move."""
    move: Move | None = None
    is_staged: bool = False
    """A move or maintenance has touched it, after which it need not be placed in one piece."""

    def bound_at(self, instant):
        slots = Counter()
        for stay in self.stays:
            slots[stay.host] += stay.slots * (stay.start <= instant < stay.end)
        return +slots

    def held_at(self, instant):
        slots = self.bound_at(instant)
        if self.move:
            mirrored = Counter({self.move.target: slots[self.move.source]})
            assert mirrored <= slots
            return slots - mirrored
        return slots


@dataclass(eq=False)
class Lease:
    id: str
    start: int
    end: int
    reservations: list
    is_members: bool = False
    owner: str = "admin"
    users: set = field(default_factory=set)


def vcpus_by_instant(wants, instants):
    return Counter(dict.fromkeys(instants, sum(w.size["vcpus"] * w.least for w in wants)))


class Model:
    def __init__(self, hosts, cleaning):
        self.hosts = hosts
        self.cleaning = cleaning
        self.now = 0
        self.leases = []
        self.dirty_until = Counter()
        self.maintenance = {}
        """The host and the instants of each window, by id."""

    def unfinished(self):
        return [lease for lease in self.leases if lease.end > self.now]

    def reservations(self):
        return [(lease, each) for lease in self.unfinished() for each in lease.reservations]

    def ahead(self, lease):
        return range(max(lease.start, self.now), lease.end)

    def held(self, lease, reservation):
        return reservation.held_at(max(lease.start, self.now))

    def fewest(self, lease, reservation):
        return min(reservation.held_at(instant).total() for instant in self.ahead(lease))

    def is_flagged(self, lease, reservation):
        """Whether it lacks a slot, or a GPU of a host that it holds whole."""
        held = {name for at in self.ahead(lease) for name in reservation.held_at(at)}
        lacks_gpu = reservation.want.whole and any(self.hosts[name].failed_gpus for name in held)
        return lacks_gpu or self.fewest(lease, reservation) < reservation.want.least

    def place(self, reservation, stays):
        """Records what a reservation holds. A whole host that it has used must be cleaned."""
        used = [each for each in reservation.stays if each.start <= self.now]
        reservation.stays = stays
        for stay in used if reservation.want.whole else ():
            if stay.host not in reservation.bound_at(self.now):
                until = min(stay.end, self.now) + self.cleaning
                self.dirty_until[stay.host] = max(self.dirty_until[stay.host], until)

    def promised_vcpus(self, ignoring=None):
        """To the member by instant, whatever has failed or is being moved. It books instances."""
        promised = Counter()
        for lease in self.unfinished():
            if lease.is_members and lease is not ignoring:
                promised += vcpus_by_instant(
                    [each.want for each in lease.reservations], self.ahead(lease)
                )
        return promised

    def instants(self, want, start, end):
        return range(max(start, self.now), end + (self.cleaning if want.whole else 0))

    def is_closed(self, name, instant):
        return any(name == host and instant in span for host, span in self.maintenance.values())

    def slots_at(self, name, instant, ignoring=None):
        """The size of every slot on a host; None for one that takes all of it."""
        is_idle = instant < self.dirty_until[name]
        slots = []
        for _, each in self.reservations():
            count = each.bound_at(instant)[name]
            if each is not ignoring:
                slots += [each.want.size] * count
                is_idle |= not count and any(
                    stay.host == name and instant in self.instants(each.want, stay.start, stay.end)
                    for stay in each.stays
                )
        # Cleaning and maintenance go together.
        return [*slots, None] if is_idle or self.is_closed(name, instant) else slots

    def can_carry(self, name, slots):
        if None in slots:
            return len(slots) == 1
        return all(
            sum(slot[resource] for slot in slots) <= capacity
            for resource, capacity in self.hosts[name].capacity.items()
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
        # A group that has lost a GPU keeps the rest of its place.
        is_one_group = len(held) == 1 and (held.total() == want.least or hosts[0].failed_gpus)
        return (
            held.total() <= want.most
            and all(FILTERS[want.filter](host) and not host.failed for host in hosts)
            and (want.affinity is not True or not held or is_one_group)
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

    def most_slots(self, want, start, end, reservation=None, kept=()):
        """How many slots `want` can get in place of `reservation`, which must stay on `kept`."""
        room = {name: self.room_on(name, want, start, end, reservation) for name in self.hosts}
        if any(room[name] < kept[name] for name in kept):
            return 0
        if want.affinity is True:
            return want.least if any(room[name] >= want.least for name in kept or room) else 0
        return min(want.most, sum(room.values()))

    def refillable(self):
        """The reservations that are owed a slot for which there is room."""
        return [each.id for lease, each in self.reservations() if self._could_gain(lease, each)]

    def want_of(self, lease, reservation):
        """What its new slots must meet."""
        return reservation.want

    def _could_gain(self, lease, reservation):
        want, held = self.want_of(lease, reservation), self.held(lease, reservation)
        short = [at for at in self.ahead(lease) if reservation.held_at(at).total() < want.least]
        if not short:
            return False
        if not reservation.is_staged:
            return self.most_slots(want, lease.start, lease.end, reservation, held) > held.total()
        # A host that it has nothing to do with, and that has room from then to the end.
        own = {stay.host for stay in reservation.stays}
        if want.whole and not reservation.move:
            # Or one that it holds only later, which needs no cleaning in between.
            later = own - {stay.host for stay in reservation.stays if stay.start <= short[0]}
            if any(self.room_on(name, want, short[0], lease.end, reservation) for name in later):
                return True
        return not (
            want.affinity and any(map(reservation.bound_at, range(short[0], lease.end)))
        ) and any(
            self.room_on(name, want, short[0], lease.end, None)
            >= (want.least if want.affinity else 1)
            for name in self.hosts.keys() - own
        )
