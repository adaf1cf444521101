"""What is bound on hosts: whether one more bind fits, its devices, and its neighbours.

A few wide leases can have 100,000 bindings on the same hosts. So the database joins each
reservation's into one text, and no object is made for a binding.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from itertools import islice
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Select, Text, case, cast, func, select

from blazarlite.config import seconds
from blazarlite.model.devices import Devices, working
from blazarlite.model.limits import MAX_NUMBERED
from blazarlite.model.resources import footprint
from blazarlite.model.spec import Spec
from blazarlite.planner.arrays import Ints
from blazarlite.store.database import Database
from blazarlite.store.models import Binding, BindingState, Lease, Reservation, among
from blazarlite.store.transaction import Writing
from blazarlite.turns import PAYLOADS, WRITES
from blazarlite.views import View
from blazarlite.views.leases import host_view

_DEVICES = cast(Binding.devices, Text)
_HOST_AND_SLOTS = cast(Binding.host_id, Text) + " " + cast(Binding.slots, Text)
_COUNTED_SLOTS = case((Binding.taken.is_(None), Binding.slots), else_=0)
_HOST_AND_COUNTED_SLOTS = cast(Binding.host_id, Text) + " " + cast(_COUNTED_SLOTS, Text)


def _by_reservation(
    host_ids: Collection[int], text: ColumnElement[str], *totals: ColumnElement[int]
) -> Select[Any]:
    """Select, for each reservation that is bound on the hosts, its bindings' texts, one a line."""
    bound = (
        select(Binding.reservation_id, func.aggregate_strings(text, "\n"), *totals)
        .where(among(Binding.host_id, host_ids))
        .group_by(Binding.reservation_id)
        .subquery()
    )
    return select(*bound.c[1:]).join(Reservation, Reservation.id == bound.c.reservation_id)


class Occupancy:
    """The totals of the bindings on some hosts, kept current while a batch of leases adds more."""

    def __init__(self, tx: Writing) -> None:
        self._tx = tx
        self._settings = tx.settings.driver
        self._included: set[int] = set()
        self._unread: set[int] = set()
        self._used: defaultdict[str, Ints] = defaultdict(
            lambda: np.zeros(tx.fleet.length, dtype=np.int64)
        )
        self._numbers: defaultdict[tuple[int, str], set[int]] = defaultdict(set)
        """By host id and resource: the devices that are taken."""
        self._with_stuck_release: set[int] = set()

    def include(self, host_ids: Iterable[int]) -> None:
        """Name hosts that may be asked about. They are read together, at the next question."""
        self._unread |= set(host_ids) - self._included
        self._included |= self._unread

    def has_room(self, host_id: int, more: Mapping[str, int]) -> bool:
        self._load()
        return host_id not in self._with_stuck_release and all(
            self._used[name][host_id] + amount <= self._tx.fleet.capacity(name)[host_id]
            for name, amount in more.items()
        )

    def number(self, binding: Binding, slots: int) -> Devices:
        """The devices that it has, and the lowest free ones for new slots and for failed ones."""
        self._load()
        spec, devices = binding.reservation.spec, {}
        host = self._tx.fleet.hosts[binding.host_id]
        for name in self._tx.numbered:
            units = host.size.get(name, 0)
            if not 0 < units <= MAX_NUMBERED:
                continue
            if spec.whole:
                devices[name] = list(range(units))
            elif name in spec.size:
                own, failed = binding.devices.get(name, []), host.failed_devices.get(name, ())
                sound, taken = (
                    working(binding.devices, host.failed_devices, name),
                    self._numbers[host.id, name],
                )
                free = (unit for unit in range(units) if unit not in taken and unit not in failed)
                new = list(islice(free, max(0, binding.due(name, slots, spec) - len(sound))))
                # Failed ones go last, and so stay unused if they recover before the bind.
                devices[name] = [*sound, *new, *(n for n in own if n in failed)] if new else own
        return devices

    def assign(
        self, binding: Binding, slots: int, devices: Devices, more: Mapping[str, int]
    ) -> None:
        """Give a binding so many slots and these devices, for which it counts for `more`."""
        for name, amount in more.items():
            self._used[name][binding.host_id] += amount
        if binding.taken:
            binding.taken = dict(Counter(binding.taken) + Counter(more))
        self._take_numbers(binding.host_id, devices)
        binding.slots, binding.devices = slots, devices

    def _load(self) -> None:
        if not (host_ids := self._unread):
            return
        self._unread, session = set(), self._tx.session
        stuck_since = self._tx.now - seconds(self._settings.give_up_minutes)
        is_stuck = (Binding.state == BindingState.RELEASING) & (
            func.coalesce(Binding.failing_since, stuck_since + 1) <= stuck_since
        )
        is_notable = (_DEVICES != "{}") | is_stuck | Binding.taken.is_not(None)
        bound = _by_reservation(host_ids, _HOST_AND_COUNTED_SLOTS, func.count().filter(is_notable))
        with_more = []
        for lines, notable, own_id, spec in session.execute(
            bound.add_columns(Reservation.id, Reservation.spec)
        ):
            numbers = np.fromstring(lines, dtype=np.int64, sep=" ")
            self._count(spec, numbers[0::2], numbers[1::2])
            with_more += [own_id] if notable else []
        more = (
            select(Binding.host_id, Binding.devices, Binding.lacking, is_stuck)
            .add_columns(Binding.taken, Binding.given_back)
            .where(among(Binding.reservation_id, with_more), among(Binding.host_id, host_ids))
            .where(is_notable)
        )
        rows = session.execute(more) if with_more else ()
        for host_id, devices, lacking, has_stuck_release, taken, leaving in rows:
            for name, amount in (taken or {}).items():
                self._used[name][host_id] += amount
            self._take_numbers(host_id, leaving or {})
            for name, count in (lacking or {}).items():
                self._used[name][host_id] -= count
            self._take_numbers(host_id, devices)
            if has_stuck_release:
                self._with_stuck_release.add(host_id)

    def _count(self, spec: Spec, host_ids: Ints, slots: Ints) -> None:
        for name, size in footprint(spec.size, spec.whole).items():
            self._used[name][host_ids] += size * slots

    def _take_numbers(self, host_id: int, devices: Devices) -> None:
        for name, units in devices.items():
            self._numbers[host_id, name].update(units)


class Neighbours:
    """The reservations that are bound on the hosts of one project's jobs in a batch.

    The first job that asks reads them, on its own thread and outside the ledger's lock.
    """

    def __init__(self, database: Database, project_id: str) -> None:
        self.host_ids: set[int] = set()
        self._database, self._project_id = database, project_id
        self._bound: list[View] | None = None

    def on(self, host_ids: Collection[int], other_than: str) -> list[View]:
        """The `others` of a driver's call about one reservation. Raises ServiceUnavailable."""
        if not host_ids:
            return []
        wanted, others = set(map(str, host_ids)), []
        with PAYLOADS.turn(self._project_id):
            if self._bound is None:
                self._bound = self._read()
            for bound in self._bound:
                WRITES.give_way()
                hosts = [host for host in bound["hosts"] if host["id"] in wanted]
                if hosts and bound["id"] != other_than:
                    others.append(bound | {"hosts": hosts})
        return others

    def _read(self) -> list[View]:
        query = (
            _by_reservation(self.host_ids, _HOST_AND_SLOTS + " " + _DEVICES)
            .join(Lease)
            .add_columns(Reservation.uuid, Lease.uuid, Lease.project_id, Lease.user_id)
            .order_by(Reservation.id)
        )
        with self._database.read() as tx:
            fleet, rows = tx.fleet, tx.session.connection().execute(query).all()

        @cache
        def view_of(line: str) -> View:
            host_id, slots, devices = line.split(" ", 2)
            host = host_view(fleet, int(host_id), int(slots), has_started=True)
            held, faults = json.loads(devices), fleet.hosts[int(host_id)].failed_devices
            return host | {"devices": {name: working(held, faults, name) for name in held}}

        WRITES.give_way()
        return [
            {
                **dict(zip(("id", "lease_id", "project_id", "user_id"), owner, strict=True)),
                "hosts": sorted(map(view_of, lines.split("\n")), key=lambda host: int(host["id"])),
            }
            for lines, *owner in rows
        ]
