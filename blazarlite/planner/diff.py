"""How one placement differs from another."""

from collections import Counter
from typing import NamedTuple

from blazarlite.planner.arrays import Slots


class Diff(NamedTuple):
    added: Slots
    removed: Slots


def diff(old: Slots, new: Slots) -> Diff:
    return Diff(dict(Counter(new) - Counter(old)), dict(Counter(old) - Counter(new)))
