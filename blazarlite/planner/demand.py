"""What the planner is asked to place."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from blazarlite.planner.arrays import Slots
from blazarlite.planner.filters import EVERY_HOST, Filter
from blazarlite.planner.resources import footprint


@dataclass(frozen=True)
class Demand:
    start: int
    until: int
    """The end plus cleaning time."""
    minimum: int
    maximum: int
    size: Mapping[str, int] = field(default_factory=dict)
    whole: bool = False
    filter: Filter = EVERY_HOST
    hidden_keys: frozenset[str] = frozenset()
    affinity: bool | None = None
    held: Slots = field(default_factory=dict)
    """Where it is now, and stays if it can."""
    anchored: bool = False
    """It must keep every held slot."""

    @cached_property
    def footprint(self) -> dict[str, int]:
        return footprint(self.size, self.whole)
