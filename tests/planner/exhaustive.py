"""Small random ledgers, and what trying every placement at every second says about them.

It imports nothing of ours.
"""

import random
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import combinations_with_replacement

NOW = 100
FROZEN_UNTIL = NOW + 1
QUIET_FROM = NOW + 16
"""No booking lasts this long."""

FILTERS = {
    "": lambda host: True,
    '["==", "$rack", "a"]': lambda host: host.keys.get("rack") == "a",
    '["not", ["==", "$row", "x"]]': lambda host: host.keys.get("row") != "x",
}


@dataclass
class Host:
    size: dict
    capacity: dict
    keys: dict
    enabled: bool = True
    failed: bool = False


@dataclass(frozen=True)
class Want:
    start: int
    end: int
    least: int
    most: int
    size: dict
    """Empty for whole hosts."""
    cleaning: int = 0
    filter: str = ""
    affinity: bool | None = None
    spread_by: str | None = None
    pack_by: str | None = None
    preferred: str | None = None
    held: Counter = field(default_factory=Counter)
    pinned: bool = False

    @property
    def seconds(self):
        return range(self.start, self.end + self.cleaning)

    @property
    def is_active(self):
        return self.start <= NOW and bool(self.held)

    @property
    def may_move(self):
        return self.start > FROZEN_UNTIL and not self.pinned


def keeps_rules(hosts, want, slots):
    """All but capacity and count."""
    if want.is_active and want.held - slots:
        return False
    for number, count in slots.items():
        host = hosts[number]
        if not FILTERS[want.filter](host):
            return False
        if any(amount > host.size[name] for name, amount in want.size.items()):
            return False
        if (host.failed or not host.enabled) and count > want.held[number]:
            return False
        if host.failed and not want.is_active:
            return False
        if count > 1 and (want.affinity is False or not want.size):
            return False
    for key, distinct in ((want.spread_by, slots.total()), (want.pack_by, 1)):
        values = {hosts[number].keys.get(key) for number in slots}
        if key and (None in values or len(values) != distinct):
            return False
    return not want.affinity or len(slots) == 1


def placements(hosts, want, count):
    every = map(Counter, combinations_with_replacement(hosts, count))
    return [slots for slots in every if keeps_rules(hosts, want, slots)]


class Timetable:
    """The size of every slot, by host and second."""

    def __init__(self, hosts, bookings=()):
        self.hosts, self.cells = hosts, {}
        for each in bookings:
            self.add(each, each.held)

    def has_room(self, want, slots):
        for number, count in slots.items():
            capacity = self.hosts[number].capacity
            for second in want.seconds:
                there = self.cells.get((number, second), [])
                if there and ({} in there or not want.size):
                    return False
                for name, amount in want.size.items():
                    if count * amount + sum(each.get(name, 0) for each in there) > capacity[name]:
                        return False
        return True

    def add(self, want, slots):
        for number in slots.elements():
            for second in want.seconds:
                self.cells.setdefault((number, second), []).append(want.size)

    def remove(self, want, slots):
        for number in slots.elements():
            for second in want.seconds:
                self.cells[number, second].remove(want.size)


def fewest_moves(hosts, bookings, wants, may_move=True):
    """How many slots of others must move for the wants to fit; None if no number will do."""
    movers = [each for each in bookings if may_move and each.may_move]
    table = Timetable(hosts, [each for each in bookings if not (may_move and each.may_move)])
    todo = []
    for want in wants:
        count = max(want.least, want.held.total() if want.is_active else 0)
        todo.append((want, [(0, slots) for slots in placements(hosts, want, count)]))
    for mover in movers:
        options = placements(hosts, mover, mover.held.total())
        costed = [((slots - mover.held).total(), slots) for slots in options]
        todo.append((mover, sorted(costed, key=lambda option: option[0])))
    best = None

    def search(todo, cost):
        nonlocal best
        if not todo:
            best = cost
            return
        todo = [
            (w, [each for each in options if table.has_room(w, each[1])]) for w, options in todo
        ]
        (want, options), *rest = sorted(todo, key=lambda each: len(each[1]))
        for more, slots in options:
            if best is None or cost + more < best:
                table.add(want, slots)
                search(rest, cost + more)
                table.remove(want, slots)

    search(todo, 0)
    return best


def fits(hosts, bookings, wants):
    return fewest_moves(hosts, bookings, wants, may_move=False) is not None


def most_slots(hosts, bookings, want):
    table = Timetable(hosts, bookings)
    for count in range(want.most, 0, -1):
        if any(table.has_room(want, slots) for slots in placements(hosts, want, count)):
            return count
    return 0


def least_to_add(hosts, bookings, want, count, resource):
    """How much more of a resource the hosts need for `count` slots; None if none, or no use."""
    cells = Timetable(hosts, bookings).cells

    def lack(number, slots):
        capacity = hosts[number].capacity[resource]
        there = [cells.get((number, second), []) for second in want.seconds]
        peak = max(sum(size.get(resource, 0) if size else capacity for size in t) for t in there)
        return max(0, slots * want.size[resource] + peak - capacity)

    totals = [
        sum(lack(*each) for each in slots.items()) for slots in placements(hosts, want, count)
    ]
    return min(totals, default=0) or None


def is_sound(hosts, placed):
    """Whether each pair of a want and its slots keeps its rules, and all fit together."""
    table = Timetable(hosts)
    for want, slots in placed:
        if not (keeps_rules(hosts, want, slots) and table.has_room(want, slots)):
            return False
        table.add(want, slots)
    return True


def shifted(wants, start):
    return [replace(each, start=start, end=start + each.end - each.start) for each in wants]


def free_at(hosts, bookings, second):
    cells, free = Timetable(hosts, bookings).cells, Counter(vcpus=0, gpu=0, hosts=0)
    for number, host in hosts.items():
        there = cells.get((number, second), [])
        if host.enabled and not host.failed and {} not in there:
            free["hosts"] += not there
            for name, capacity in host.capacity.items():
                free[name] += capacity - sum(each.get(name, 0) for each in there)
    return dict(free)


class Ledger:
    """Hosts, bookings scattered over them, and requests to try, all from one seed."""

    def __init__(self, seed):
        self._random = random.Random(seed)
        self._pick = self._random.choice
        self._cleaning = self._pick([0, 0, 1, 2])
        self.hosts = {number: self._host() for number in range(1, self._pick([3, 4, 4, 5]) + 1)}
        self.bookings = []
        table = Timetable(self.hosts)
        for _ in range(self._pick([5, 8, 11])):
            want = self._want(*self._window(), counts=[1, 1, 1, 2, 2, 3])
            options = placements(self.hosts, want, want.least)
            if options := [slots for slots in options if table.has_room(want, slots)]:
                booking = replace(want, held=self._pick(options), pinned=self._chance(0.1))
                table.add(booking, booking.held)
                self.bookings.append(booking)
        for number, host in self.hosts.items():
            host.enabled = not self._chance(0.08)
            # Healing takes all but running work off a failed host.
            if all(each.is_active for each in self.bookings if each.held[number]):
                host.failed = self._chance(0.2)

    def request(self):
        """The wants of a new or changed lease, and the bookings of others."""
        if not self.bookings or self._chance(0.65):
            window = self._window()
            if self._chance(0.65):
                return [self._want(*window, counts=[1, 1, 2, 3])], self.bookings
            return [self._want(*window, [1, 1, 2]) for _ in range(self._pick([2, 2, 3]))], (
                self.bookings
            )
        active = [each for each in self.bookings if each.is_active]
        old = self._pick(active if active and self._chance(0.6) else self.bookings)
        more = self._pick([0, 0, 1])
        new = replace(old, end=old.end + self._pick([1, 2, 4]), least=old.least + more)
        wants = [replace(new, most=old.most + more)]
        if not old.is_active and self._chance(0.3):
            wants.append(self._want(new.start, new.end, counts=[1]))
        return wants, [each for each in self.bookings if each is not old]

    def jigsaw(self):
        """The bookings of the busiest second as one lease, which must fit the idle fleet."""
        for host in self.hosts.values():
            host.enabled, host.failed = True, False
        by_second = (
            [each for each in self.bookings if second in each.seconds]
            for second in range(NOW, QUIET_FROM)
        )
        busiest = max(by_second, key=len)
        return [replace(each, start=NOW + 2, end=NOW + 4, held=Counter()) for each in busiest], []

    def _chance(self, share):
        return self._random.random() < share

    def _host(self):
        size = {"vcpus": self._pick([4, 4, 6, 3]), "gpu": self._pick([0, 2, 2])}
        keys = {"rack": self._pick("aabbc"), "row": self._pick("xxy")}
        return Host(
            size,
            {**size, "vcpus": size["vcpus"] * self._pick([1, 1, 1, 2])},
            {key: value for key, value in keys.items() if self._chance(0.92)},
        )

    def _window(self):
        start = NOW + self._pick([0, 0, 1, 2, 2, 3, 3, 4, 5, 6, 7])
        return start, start + self._pick([1, 2, 3, 4, 6])

    def _want(self, start, end, counts):
        count = self._pick(counts)
        spread_by, pack_by = self._pick(
            [*[(None, None)] * 6, ("rack", None), (None, "rack"), (None, "row"), ("rack", "row")]
        )
        want = Want(
            start,
            end,
            count,
            count,
            size={},
            filter=self._pick([*[""] * 6, *FILTERS]),
            spread_by=spread_by,
            pack_by=pack_by,
            preferred=self._pick([None, None, *FILTERS]),
        )
        if self._chance(0.25):
            return replace(want, most=count + self._pick([0, 1]), cleaning=self._cleaning)
        size = self._pick([*({"vcpus": n} for n in (1, 2, 2, 3, 4, 5)), {"vcpus": 1, "gpu": 1}])
        affinity = self._pick([None, None, None, False, None if spread_by else True])
        return replace(want, size=size, affinity=affinity)
