"""What the planner is asked to place, and the hard constraints that follow for it on a fleet.

Picking, the search for a start, the integer program and the local search all read `Constraints`.
So they honour any new rule that is a stage, or that gives `apart` or `together` codes.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from blazarlite.model.filters import EVERY_HOST, Filter, parse
from blazarlite.model.holding import Slots
from blazarlite.model.resources import footprint
from blazarlite.model.rules import RULES, ChosenRules, Tie, rule_with
from blazarlite.model.spec import Spec, filter_of, trait_filter
from blazarlite.planner.arrays import Ints, Mask
from blazarlite.planner.fleet import ABSENT, Fleet

OWNERS = "owners"
"""The stage that leaves out the hosts of other projects."""


@dataclass(frozen=True)
class Demand:
    """The slots that one reservation needs during one window."""

    start: int
    end: int
    minimum: int
    maximum: int
    standby: int = 0
    """How many of both counts are spare. They are placed as any other slot."""
    cleaning: int = 0
    size: Mapping[str, int] = field(default_factory=dict)
    whole: bool = False
    filter: Filter = EVERY_HOST
    hidden_keys: frozenset[str] = frozenset()
    traits: Filter = EVERY_HOST
    """The flavor's filter, from which no key is hidden."""
    needs_agent: bool = False
    affinity: bool | None = None
    rules: ChosenRules = field(default_factory=dict)
    excluded: Mapping[str, frozenset[int]] = field(default_factory=dict)
    """Hosts that it may not take, by the stage under which a refusal counts them."""

    prefer: Sequence[tuple[Filter, int]] = ()
    tags: Sequence[str] = ()
    tag_affinity: Mapping[str, int] = field(default_factory=dict)
    tagged: Mapping[str, Sequence[int]] = field(default_factory=dict, compare=False)
    """The hosts on which the project's other overlapping reservations carry each tag."""

    held: Slots = field(default_factory=dict)
    """Where it is now, and stays if it can."""
    sticky: bool = False
    """It must keep every held slot."""
    familiar: Collection[int] = ()
    """Hosts that rank right after the held ones, whatever the weights say."""

    project_id: str | None = None
    """Without one, hosts' owners make no difference to it."""
    may_stay: bool = True
    """It has its held slots for this window already, and so keeps them whoever owns their hosts."""
    own_first: bool = False
    """It takes its project's own hosts whatever else it would like, as its share is used up."""
    preemptible: bool = False
    prices: Ints | None = field(default=None, compare=False)
    """What a slot would cost on each host, where earlier prices hold in place of today's."""
    thrifty: bool = False
    """It takes the cheapest hosts whatever else it would like, as its budget allows no others."""

    @property
    def until(self) -> int:
        return self.end + self.cleaning

    @cached_property
    def footprint(self) -> dict[str, int]:
        return footprint(self.size, self.whole)

    @property
    def is_grouped(self) -> bool:
        """Whether its slots must stay together."""
        return bool(self.affinity or rule_with(Tie.TOGETHER, self.rules))

    def is_kept_off_owned(self, fleet: Fleet) -> bool:
        """Whether it may not take hosts that only other projects own."""
        return bool(fleet.hosts_by_owner) and self.project_id is not None and not self.preemptible

    def toward_share(self, fleet: Fleet) -> Mask:
        """The hosts on which its slots count toward its project's share."""
        return ~fleet.owned_by(self.project_id) & (not self.preemptible)

    def prices_on(self, fleet: Fleet) -> Ints:
        """What one slot would cost on each host."""
        if self.prices is not None:
            return self.prices
        return fleet.prices(self.size, self.whole, self.preemptible)

    def tied_by(self, tie: Tie) -> str:
        """Name what keeps its slots apart or together: the stricter of a rule and affinity."""
        on_one_host = tie == Tie.TOGETHER and self.affinity
        return (not on_one_host and rule_with(tie, self.rules)) or "affinity"

    def ungrouped(self) -> "Demand":
        """The same demand with no rule that ties its slots to each other."""
        return replace(self, affinity=None, rules={})

    def on_one_host(self) -> "Demand":
        return replace(self, affinity=True)


def window_of(demands: Collection[Demand]) -> tuple[int, int]:
    """Return the window from the first start to the last end, with cleaning time."""
    return min(demand.start for demand in demands), max(demand.until for demand in demands)


def demand_of(spec: Spec, start: int, end: int, project_id: str | None = None) -> Demand:
    """Make the demand of a reservation that holds nothing yet.

    One that may yet become preemptible counts as that, which leaves it the most hosts.
    """
    return Demand(
        start=start,
        end=end,
        cleaning=spec.cleaning_seconds,
        minimum=spec.fewest_slots,
        maximum=spec.most_slots,
        standby=spec.standby,
        size=spec.size,
        whole=spec.whole,
        filter=filter_of(spec),
        hidden_keys=frozenset(spec.hidden_keys),
        traits=trait_filter(spec),
        needs_agent=spec.needs_agent,
        affinity=spec.affinity,
        rules=spec.rules,
        prefer=[(parse(liked["filter"]), liked["weight"]) for liked in spec.prefer],
        tags=spec.tags,
        tag_affinity=spec.tag_affinity,
        project_id=project_id,
        preemptible=spec.preemptible or spec.if_needed,
    )


@dataclass(frozen=True)
class Constraints:
    """A demand's hard constraints, as arrays by host id."""

    stages: dict[str, Mask]
    """The hosts that each named test passes, whatever their state and use."""
    apart: Ints | None
    """No two slots may share a code."""
    together: Ints | None
    """All slots must share a code."""

    @cached_property
    def matching(self) -> Mask:
        return np.logical_and.reduce(list(self.stages.values()))  # type: ignore[no-any-return]

    def allow(self, slots: Slots) -> bool:
        return self.may_group(slots) and bool(self.matching[list(slots)].all())

    def may_group(self, slots: Slots) -> bool:
        """Whether the slots are as far apart, and as close together, as they must be."""
        hosts = list(slots)
        if self.apart is not None and len(set(self.apart[hosts])) < sum(slots.values()):
            return False
        return self.together is None or len(set(self.together[hosts])) <= 1

    @property
    def ties_slots(self) -> bool:
        """Whether the place of one slot bears on that of another."""
        return self.apart is not None or self.together is not None

    @property
    def ties_hosts(self) -> bool:
        """Whether several hosts share a code, as those of a rack do."""
        ties = (codes for codes in (self.apart, self.together) if codes is not None)
        return any(len(np.unique(codes)) < len(codes) for codes in ties)

    def open_beside(self, taken: list[int]) -> Mask:
        """The hosts that a further slot may take, as far as the slots on these decide it."""
        is_open = np.ones(len(self.matching), dtype=bool)
        if self.apart is not None:
            is_open &= ~np.isin(self.apart, self.apart[taken])
        if self.together is not None and taken:
            is_open &= self.together == self.together[taken[0]]
        return is_open

    def most_slots(self, room: Ints) -> int:
        """How many slots can be had at once from this room on each host."""
        return int(self.slots_by_group(room).max(initial=0))

    def slots_by_group(self, room: Ints) -> Ints:
        """Count the slots that each `together` group could give. Without any, the fleet is one."""
        hosts = np.flatnonzero(room)
        if self.apart is not None:
            hosts, room = self.one_of_each(hosts), np.minimum(room, 1)
        return np.bincount(self.groups[hosts], room[hosts], len(room)).astype(np.int64)

    def one_of_each(self, hosts: Ints) -> Ints:
        """The first host of each `apart` code in each group, in the order given."""
        _, firsts = np.unique(self.cells[hosts], return_index=True)
        return hosts[np.sort(firsts)]

    @cached_property
    def groups(self) -> Ints:
        return np.zeros(len(self.matching), np.int64) if self.together is None else self.together

    @cached_property
    def cells(self) -> Ints:
        """A code for each pair of group and `apart` code."""
        return self.groups * len(self.groups) + (0 if self.apart is None else self.apart)


def beside(demand: Demand, fleet: Fleet, host_ids: Collection[int]) -> Demand:
    """The demand for more slots of a reservation that has some on these hosts meanwhile."""
    constraints = constraints_of(demand, fleet)
    taken, excluded = list(host_ids), dict(demand.excluded)
    if constraints.apart is not None:
        clashing = np.isin(constraints.apart, constraints.apart[taken])
        excluded[demand.tied_by(Tie.APART)] = _ids(clashing)
    if constraints.together is not None:
        groups = np.unique(constraints.together[taken])
        clashing = (constraints.together[:, None] != groups).any(axis=1)
        name = demand.tied_by(Tie.TOGETHER)
        excluded[name] = excluded.get(name, frozenset()) | _ids(clashing)
    return replace(demand, excluded=excluded)


def _ids(hosts: Mask) -> frozenset[int]:
    return frozenset(np.flatnonzero(hosts).tolist())


def constraints_of(demand: Demand, fleet: Fleet) -> Constraints:
    stages = {"properties": fleet.matching(demand.filter, demand.hidden_keys)}
    if demand.traits != EVERY_HOST:
        stages["traits"] = fleet.matching(demand.traits)
    if demand.needs_agent:
        stages["needs_agent"] = fleet.enforced
    codes: dict[Tie, Ints] = {}
    for name, key in demand.rules.items():
        codes[RULES[name].tie] = values = fleet.column(key, demand.hidden_keys).codes
        stages[name] = values != ABSENT
    if demand.whole and fleet.with_failed_devices:
        # A filter that asks for so many devices means working ones. A host that is held stays.
        still_matches = fleet.less_failed_devices.matching(demand.filter, demand.hidden_keys)
        stages["failed_devices"] = still_matches | fleet.mask(demand.held)
    # Overcommitting lets instances share more than a host has, but none is larger than it.
    stages["size"] = np.ones(fleet.length, dtype=bool)
    for resource, size in demand.size.items():
        stages["size"] &= fleet.physical(resource) >= size
    if demand.is_kept_off_owned(fleet):
        staying = fleet.mask(demand.held if demand.may_stay else ())
        stages[OWNERS] = fleet.open_to(demand.project_id or "") | staying
    for name, host_ids in demand.excluded.items():
        stages[name] = stages.get(name, True) & ~fleet.mask(host_ids)

    each_host = np.arange(fleet.length)
    return Constraints(
        stages,
        apart=codes.get(Tie.APART, each_host if demand.affinity is False else None),
        together=each_host if demand.affinity else codes.get(Tie.TOGETHER),
    )
