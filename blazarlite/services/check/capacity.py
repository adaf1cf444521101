"""No host is overbooked, from now on. The past is left out: a host may have shrunk since."""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from itertools import groupby
from operator import itemgetter

from blazarlite.services.check.rows import Record, Rows, date, grouped


def capacity_breaches(rows: Rows) -> Iterator[str]:
    for host in rows.hosts.values():
        for resource in sorted(host.size.keys() | host.capacity.keys()):
            due = int(host.size.get(resource, 0) * Decimal(str(host.ratios.get(resource, 1))))
            if (stored := host.capacity.get(resource, 0)) != due:
                yield f"host {host.name!r} offers {stored} {resource}; size times ratio is {due}"
    for host_id, allocations in grouped(rows.allocations, "host_id").items():
        yield from _host_breaches(rows.hosts[host_id], allocations, rows.now)


def _host_breaches(host: Record, allocations: list[Record], now: int) -> Iterator[str]:
    """The first breach of each kind."""
    steps = []
    for allocation in allocations:
        start = max(allocation.start_at, now)
        if start < allocation.held_until:
            steps += [(start, +1, allocation), (allocation.held_until, -1, allocation)]
    steps.sort(key=itemgetter(0))

    used: Counter[str] = Counter()
    holders = whole_holders = 0
    overbooked: set[str] = set()
    shared = False
    for at, simultaneous in groupby(steps, key=itemgetter(0)):
        for _, sign, allocation in simultaneous:
            holders += sign
            whole_holders += sign * allocation.whole
            for resource, amount in allocation.size.items():
                used[resource] += sign * allocation.slots * amount
        if whole_holders and holders > 1 and not shared:
            shared = True
            yield f"host {host.name!r} is shared while held whole at {date(at)}"
        for resource, amount in used.items():
            capacity = host.capacity.get(resource, 0)
            if amount > capacity and resource not in overbooked:
                overbooked.add(resource)
                yield (
                    f"host {host.name!r} is overbooked at {date(at)}: "
                    f"{amount} {resource} booked of {capacity}"
                )
