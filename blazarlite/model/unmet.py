"""Wishes that got no room, and the rules by which one is a repeat or has been met since."""

from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import NamedTuple

from blazarlite.model.spec import FILTERS, Spec

_HARD = ("whole", "minimum", "standby", "affinity", *FILTERS)


class Wish(NamedTuple):
    """What one user has asked for, whether or not it was booked."""

    kind: str
    """A digest of the user and the reservations."""
    start_at: int
    end_at: int
    revision: int
    """The ledger's when it was asked, which puts wishes in order."""


class Unmet(NamedTuple):
    """A wish that got no room. It has the columns of an `UnmetWish`."""

    kind: str
    start_at: int
    end_at: int
    revision: int
    project_id: str
    offered_at: int
    """The later start that its refusal named, or 0."""
    limiting: str
    gpu_model: str | None
    seconds: Mapping[str, int]
    """By resource, its units times the seconds for which they were wanted."""

    @property
    def weight(self) -> tuple[int, int]:
        """Of wishes of a kind that overlap, the longest counts, or else the latest."""
        return self.end_at - self.start_at, self.revision

    def repeated(self, other: "Unmet") -> "Unmet":
        """Make one wish of two of a kind that overlap."""
        chosen = max(self, other, key=lambda wish: wish.weight)
        return chosen._replace(revision=max(self.revision, other.revision))

    def is_met_by(self, booked: Wish) -> bool:
        """Whether a booking of its kind came later, and is for its time or for the one offered."""
        last_start = max(self.end_at - 1, self.offered_at)
        is_about_then = booked.end_at > self.start_at and booked.start_at <= last_start
        is_as_long = booked.end_at - booked.start_at >= self.end_at - self.start_at
        is_enough = is_as_long or booked.end_at >= self.end_at
        return booked.revision >= self.revision and is_about_then and is_enough


def kind_of(project_id: str, user_id: str, specs: Iterable[Spec]) -> str:
    """Digest who asks, and all that hosts must meet. A name or a preference makes no new wish."""
    terms = [
        [getattr(spec, name) for name in _HARD]
        + [sorted(pairs.items()) for pairs in (spec.size, spec.rules, spec.traits)]
        for spec in specs
    ]
    return sha256(ascii([project_id, user_id, terms]).encode()).hexdigest()[:32]
