"""Healing what no longer fits or matches after a change of hosts that cannot be refused."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import filterfalse

import numpy as np

from blazarlite.config import Settings
from blazarlite.planner.arrays import Slots
from blazarlite.planner.constraints import Constraints, constraints_of
from blazarlite.services.hosts.aggregates import bindings_on
from blazarlite.services.ledger import move_closing
from blazarlite.services.ledger.flags import Before
from blazarlite.services.ledger.gaps import move_under_way, placements
from blazarlite.services.ledger.healing import mend
from blazarlite.services.ledger.holders import holders_of
from blazarlite.services.ledger.holding import give_up, hold_during, wake
from blazarlite.services.planning.demands import present_demand
from blazarlite.store.models import Allocation, Binding, BindingState, Kind, Reservation
from blazarlite.store.transaction import Writing

Losses = Mapping[Allocation, int]
"""How many slots each loses."""


def heal_misfits(tx: Writing, settings: Settings, host_ids: Collection[int]) -> None:
    """After `tx.hosts_changed` for these hosts."""
    holders = holders_of(tx, host_ids)
    before = {each: Before.of(each, tx.now) for each in holders}
    losers = set()
    for reservation in holders:
        while losses := _unmatched(tx, reservation, host_ids):
            _take(tx, reservation, losses)
            losers.add(reservation)
    sharing = defaultdict(list)
    for reservation in holders:
        held = {each.host_id for each in reservation.live_allocations(tx.now) if not each.whole}
        for host_id in held.intersection(host_ids):
            sharing[host_id].append(reservation)
    for host_id, reservations in sorted(sharing.items()):
        while excess := _excess(tx, host_id, reservations):
            # Closing a move frees more than was asked for, which may spare the others.
            moving = [each for each in excess if each.move_targets(tx.now)]
            for reservation in moving[-1:] or excess:
                _take(tx, reservation, excess[reservation])
                losers.add(reservation)
    mend(tx, settings, [each for each in holders if each in losers], before)
    for binding in bindings_on(tx, host_ids):
        if binding.state != BindingState.RELEASING:
            _follow_devices(tx, binding)


def _unmatched(tx: Writing, reservation: Reservation, changed: Collection[int]) -> Losses:
    constraints = constraints_of(present_demand(tx, reservation), tx.fleet)
    slots = next(filterfalse(constraints.allow, placements(tx, reservation)), None)
    lost = slots.keys() - _most_allowed(constraints, slots, changed) if slots else set()
    # Taking a host away deletes the work on it, which a changed label is not worth.
    at_work = {each.host_id for each in reservation.bindings if each.confirmed}
    spared = {host_id for host_id in lost & at_work if constraints.stages["size"][host_id]}
    reservation.relabelled |= bool(spared)
    live = reservation.live_allocations(tx.now)
    return {each: each.slots for each in live if each.host_id in lost - spared}


def _most_allowed(constraints: Constraints, slots: Slots, changed: Collection[int]) -> Slots:
    """The largest group stays together, and of two hosts that clash the unchanged one stays."""
    matching = [host_id for host_id in slots if constraints.matching[host_id]]
    groups, sizes = {each: int(constraints.groups[each]) for each in matching}, Counter[int]()
    for host_id in matching:
        sizes[groups[host_id]] += slots[host_id]
    kept: dict[int, int] = {}
    for host_id in sorted(matching, key=lambda each: (-sizes[groups[each]], each in changed, each)):
        if constraints.allow(kept | {host_id: slots[host_id]}):
            kept[host_id] = slots[host_id]
    return kept


def _excess(
    tx: Writing, host_id: int, reservations: Iterable[Reservation]
) -> dict[Reservation, dict[Allocation, int]]:
    """Each in turn keeps what still fits, so none loses a slot for which there is room.

    They come by start, and the targets of moves last: those cost nobody a slot.
    """
    claims = [
        (reservation, each)
        for reservation in reservations
        for each in reservation.live_allocations(tx.now)
        if each.host_id == host_id
    ]
    claims.sort(key=lambda claim: claim[1].kind == Kind.MOVE)
    # Use only rises where something begins.
    moments = np.unique([max(each.start_at, tx.now) for _, each in claims])
    capacity = tx.fleet.hosts[host_id].capacity
    names = {name for _, each in claims for name in each.size}
    room = {name: np.full(len(moments), capacity.get(name, 0)) for name in names}
    excess: dict[Reservation, dict[Allocation, int]] = {}
    for reservation, each in claims:
        during = slice(*moments.searchsorted([each.start_at, each.held_until]))
        fitting = (int(room[name][during].min()) // n for name, n in each.size.items() if n)
        kept = min([each.slots, *fitting])
        for name, size in each.size.items():
            room[name][during] -= kept * size
        if kept < each.slots:
            excess.setdefault(reservation, {})[each] = each.slots - kept
    return excess


def _take(tx: Writing, reservation: Reservation, losses: Losses) -> None:
    """A move has as many slots on both sides, so it is closed instead. Ask again after that."""
    host_ids = {each.host_id for each in losses}
    move = move_under_way(tx, reservation)
    if move and move.to_host_id in host_ids:
        move_closing.revert(tx, move, reservation, "The target no longer fits or matches.")
    elif move and move.from_host_id in host_ids:
        move_closing.confirm(tx, move, reservation, "The source no longer fits or matches.")
    else:
        for each, lost in losses.items():
            rest, start, end = {each.host_id: each.slots - lost}, each.start_at, each.end_at
            give_up(tx, reservation, each)
            hold_during(tx, reservation, rest, start, end)
        wake(tx, reservation.lease)


def _follow_devices(tx: Writing, binding: Binding) -> None:
    """Numbers that the host no longer has are dropped, and the next bind gives free ones."""
    reservation, size = binding.reservation, tx.fleet.hosts[binding.host_id].size
    spec, held = reservation.spec, reservation.held(tx.now, kind=None).get(binding.host_id, 0)
    left = {name: _below(units, size.get(name, 0)) for name, units in binding.devices.items()}
    if held and spec.whole:
        # It gets the host's new devices too.
        wake(tx, reservation.lease)
    if not held or left == binding.devices:
        return
    binding.devices = {name: units for name, units in left.items() if units}
    if spec.whole:
        binding.state = BindingState.BINDING
    elif (intact := _intact_slots(left, spec.size)) < held:
        # The others are bound as new slots are, and so wait for numbers that are being released.
        binding.slots, binding.devices = intact, binding.devices_for(intact, spec)
        reservation.resources_changed = True
    wake(tx, reservation.lease)


def _intact_slots(devices: Mapping[str, Sequence[int]], size: Mapping[str, int]) -> int:
    return min(len(units) // size[name] for name, units in devices.items() if size[name])


def _below(units: Sequence[int], count: int) -> list[int]:
    return [unit for unit in units if unit < count]
