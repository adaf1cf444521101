"""The small part of a large ledger in which making room looks most promising."""

from collections.abc import Sequence

import numpy as np

from blazarlite.planner.arrays import Ints, Mask
from blazarlite.planner.board import Board
from blazarlite.planner.budget import Budget
from blazarlite.planner.demand import Demand
from blazarlite.planner.fleet import Fleet
from blazarlite.planner.movables import Movables
from blazarlite.planner.program import Member
from blazarlite.planner.resources import TENANCY, WHOLE
from blazarlite.planner.seating import Seating
from blazarlite.planner.usage import Usage

_SPARE_HOSTS = 4
_SWAP_HOSTS = 12
_MOST_MEMBERS = 250


class _Prospects:
    """Where one demand fits now, and where it would if something moved."""

    def __init__(self, fleet: Fleet, movables: Movables, demand: Demand, owner: int | None) -> None:
        holds = movables.usage.within(demand.start, demand.until)
        holds = holds.where(holds.owner != owner)
        now = Seating(Board(fleet, Usage.of(holds), [demand]), demand)
        cleared = Board(fleet, Usage.of(holds.where(~movables.may_move(holds))), [demand])
        constraints, at_best = now.constraints, Seating(cleared, demand).room()
        held = np.zeros(fleet.length, dtype=np.int64)
        held[list(demand.held)] = list(demand.held.values())

        groups = constraints.groups
        at_best *= constraints.slots_by_group(at_best)[groups] >= demand.minimum
        if demand.anchored and demand.held:
            at_best *= groups == groups[next(iter(demand.held))]
        room = np.minimum(now.room(), at_best)
        if constraints.apart is not None:
            room, at_best = np.minimum(room, 1), np.minimum(at_best, 1)
        in_group = constraints.slots_by_group(room)[groups]

        self.held = held > 0
        self.blocked: Ints = np.flatnonzero((held > room) & demand.anchored)
        """Hosts that it cannot leave, and on which it does not fit."""
        self.shortfall = max(0, demand.minimum - constraints.most_slots(room))
        self.free = self._best_first(room > 0, -in_group)
        wanted = np.full_like(room, demand.minimum) if demand.affinity else room + 1
        ranks = [self._lack(now.board, demand, wanted)]
        if constraints.together is not None and not demand.affinity:
            ranks += [groups, -in_group]
        if constraints.apart is not None:
            ranks.append(np.isin(constraints.cells, constraints.cells[room > 0]))
        self.contested = self._best_first(at_best > room, *ranks)
        if constraints.apart is not None:
            self.free = self._varied(self.free, constraints.one_of_each(self.free))
            self.contested = self._varied(self.contested, constraints.one_of_each(self.contested))

    @staticmethod
    def _lack(board: Board, demand: Demand, wanted: Ints) -> np.ndarray:
        """The share of each host that would have to be cleared."""
        if demand.whole:
            return WHOLE - board.free(demand, TENANCY)
        lack = (board.free(demand, TENANCY) <= 0).astype(np.float64)
        for resource, size in demand.size.items():
            missing = np.maximum(wanted * size - board.free(demand, resource), 0)
            lack += missing / np.maximum(board.fleet.capacity(resource), 1)
        return lack

    @staticmethod
    def _best_first(chosen: Mask, *ranks: np.ndarray) -> Ints:
        hosts = np.flatnonzero(chosen)
        return hosts[np.lexsort([rank[hosts] for rank in ranks])]

    @staticmethod
    def _varied(hosts: Ints, firsts: Ints) -> Ints:
        return np.concatenate([firsts, hosts[~np.isin(hosts, firsts)]])


class Neighbourhoods:
    def __init__(
        self, fleet: Fleet, movables: Movables, demands: Sequence[Demand], budget: Budget
    ) -> None:
        self._fleet, self._movables, self._demands, self._budget = fleet, movables, demands, budget
        self._own = [_Prospects(fleet, movables, demand, None) for demand in demands]
        self._prospects: dict[int, _Prospects] = {}

    @property
    def contested_hosts(self) -> int:
        return max(len(each.contested) for each in self._own)

    def around(self, skip: int, breadth: int, chain: int) -> tuple[list[Member], dict[int, Member]]:
        """The request's own members, and the others by owner.

        It contests `breadth` hosts more than it must, after passing over `skip`. Those in its way
        may go where there is room, swap among those hosts, or contest `chain` hosts in turn.
        """
        slots = sum(each.minimum for each in self._demands)
        own, opened = [], np.zeros(self._fleet.length, dtype=bool)
        for demand, prospects in zip(self._demands, self._own, strict=True):
            lacking = 1 if demand.affinity else prospects.shortfall
            # If the request's reservations only compete with each other, each may need more.
            is_content = len(self._demands) == 1 and not lacking
            contested = prospects.contested[
                skip : skip + (0 if is_content else lacking + breadth - 1)
            ]
            hosts = self._fleet.mask([*contested, *prospects.blocked])
            opened |= hosts
            hosts |= prospects.held | self._fleet.mask(prospects.free[: slots + _SPARE_HOSTS])
            own.append(Member(demand, hosts, cost=0))

        others: dict[int, Member] = {}
        start, until = self._demands[0].start, max(each.until for each in self._demands)
        in_the_way = self._occupants(opened, start, until, others)
        for owner, demand in in_the_way.items():
            self._admit(others, owner, demand, opened, chain)
        for owner, demand in in_the_way.items():
            if chain and owner in others:
                further = self._fleet.mask(self._chained(owner, opened, chain))
                for other in self._occupants(further, demand.start, demand.until, others).items():
                    self._admit(others, *other, opened | further, 0)
        return own, others

    def _occupants(
        self, hosts: Mask, start: int, until: int, known: dict[int, Member]
    ) -> dict[int, Demand]:
        owners = [each for each in self._movables.owners(start, until, hosts) if each not in known]
        return self._movables.demands(owners[: max(0, _MOST_MEMBERS - len(known))], start, until)

    def _admit(
        self, members: dict[int, Member], owner: int, demand: Demand, opened: Mask, chain: int
    ) -> None:
        if not self._budget.left():
            return
        if owner not in self._prospects:
            self._prospects[owner] = _Prospects(self._fleet, self._movables, demand, owner)
        prospects = self._prospects[owner]
        free = prospects.free[~prospects.held[prospects.free]]
        if demand.pack_by is None and len(free):
            # Members that all tried the same few hosts would crowd each other out.
            free = np.roll(free, -len(members) * _SPARE_HOSTS) if not demand.affinity else free
        swaps = prospects.contested[opened[prospects.contested]][:_SWAP_HOSTS]
        chained = self._chained(owner, opened, chain)
        hosts = self._fleet.mask([*free[: demand.minimum + _SPARE_HOSTS], *swaps, *chained])
        members[owner] = Member(demand, hosts | prospects.held, cost=1)

    def _chained(self, owner: int, opened: Mask, chain: int) -> Ints:
        prospects = self._prospects[owner]
        return prospects.contested[~(opened | prospects.held)[prospects.contested]][:chain]
