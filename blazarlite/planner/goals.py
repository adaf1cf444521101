"""What goes into planning and what comes out of it: goals, and a plan or refusals."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, Protocol

from blazarlite.errors import BlazarliteError
from blazarlite.model.booking import Booking, Move, Swap
from blazarlite.model.spec import size_is_raised
from blazarlite.planner.demand import Demand
from blazarlite.planner.fleet import Fleet
from blazarlite.planner.quotas.check import QuotaCheck
from blazarlite.planner.quotas.timeline import Charge
from blazarlite.planner.quotas.usage import QuotaUsage
from blazarlite.planner.reclaiming import Notice
from blazarlite.planner.usage import Hold, Usage


class Cause(Enum):
    """Why a reservation's slots change, which decides its flags and its history."""

    REQUEST = auto()
    """Someone asked for it, and the request tells of that itself."""
    HEALING = auto()
    MAINTENANCE = auto()
    REARRANGING = auto()
    DISPLACING = auto()
    """It makes way for a guaranteed lease, or gets time back that it lost so."""


@dataclass(frozen=True)
class Goal:
    """What one reservation is to hold. Every trigger says what it wants in these."""

    current: Booking
    keep: Booking
    """The reservation with the dates and spec that it is to have, and the spans that stay."""
    cause: Cause = Cause.REQUEST
    required: int = 0
    """The slots without which a request is refused, and a relocation is not made."""
    wanted: int = 0
    """The slots that it takes where there is room."""
    since: int = 0
    """When the change takes effect. Earlier gaps refuse no request."""
    may_relocate: bool = False
    """It may get other hosts for all of its time, in place of all that it keeps."""
    may_fill: bool = True
    """It may get slots beside those that it keeps. A request that may only relocate must do so."""
    may_rearrange: bool = False
    """Pending reservations may be rearranged to make room for it."""
    may_displace: bool = False
    """Where that fails, preemptible leases may be displaced for it, unless it is one itself."""
    home: Mapping[int, int] = field(default_factory=dict)
    """Slots that it takes before anyone gets other hosts, whatever state these are in."""
    is_adopting: bool = False
    """Its work already runs at its home, so it takes that even on a failed host."""
    is_restoring: bool = False
    """It gets back all that it had, even if others must be rearranged."""
    extends_from: int | None = None
    """What it holds until this earlier end must go on to its new one."""
    move: Move | None = None
    """A move to open. A target of 0 is any host."""
    swaps: Sequence[Swap] = ()

    @property
    def displaces(self) -> bool:
        return self.may_displace and not self.keep.spec.preemptible

    @property
    def grows_in_place(self) -> bool:
        """Whether its slots get larger on the hosts where they run."""
        return self.current.has_begun and size_is_raised(self.current.spec, self.keep.spec)


@dataclass(frozen=True)
class Request:
    """Goals that are all met, or else refused together."""

    goals: Sequence[Goal]
    may_skip: bool = False
    """Its refusal does not refuse the plan's other requests."""
    quota: QuotaCheck | None = None
    """What it is held to, where the plan's requests have different owners."""


@dataclass(frozen=True)
class Agenda:
    """All that one trigger wants. Requests and goals each come in order of priority."""

    requests: Sequence[Request] = ()
    """Each is met in full or refused."""
    goals: Sequence[Goal] = ()
    """Each gets what there is."""
    quota: QuotaCheck | None = None
    """What the requests are held to."""
    blocks: Sequence[Hold] = ()
    """Maintenance that comes with them."""
    asking_project: str | None = None
    """The project whose member makes the requests. It pays for the moves of its own leases."""


class Ledger(Protocol):
    """What planning may look up beyond its goals. The answers are those of one moment."""

    def bookings(self, ids: Collection[int]) -> Sequence[Booking]:
        """Load these reservations in full."""

    def outlines(self, ids: Collection[int]) -> Sequence[Booking]:
        """Load these reservations with their owners, specs and dates alone, which is quicker."""

    def lease_mates(self, ids: Collection[int]) -> Mapping[int, tuple[int, str]]:
        """Map these reservations, and the others of their leases, to the lease and its project."""

    def tagged(self, project_id: str, start: int, end: int) -> Iterable[tuple[int, int, list[str]]]:
        """List the reservation id, host and tags of the project's tagged slots in a window."""

    def quota_usages(self, project_id: str, user_id: str) -> Sequence[QuotaUsage]:
        """The project's and the user's, as far as there is a quota."""

    def judges_hosts(self, project_id: str) -> bool:
        """Whether it matters to the project's quota which hosts its instances are on."""

    def standings(self, project_ids: Collection[str], start: int, end: int) -> Mapping[str, float]:
        """How far projects are below (under 1) or over their shares in a window."""


@dataclass(frozen=True)
class Snapshot:
    """The ledger at one revision."""

    revision: int
    now: int
    fleet: Fleet
    usage: Usage
    ledger: Ledger
    frozen_until: int = 0
    """What starts by then is not rearranged."""
    may_rearrange: bool = True
    pause: Callable[[], None] = lambda: None
    """Called between steps, so that more urgent work can run."""
    notice: Notice = Notice(0, 0)  # noqa: RUF009


@dataclass(frozen=True)
class Refusal:
    """Why a request is not met: an error, or demands for which this usage has no room."""

    error: BlazarliteError | None = None
    demands: Sequence[Demand] = ()
    usage: Usage = field(default_factory=Usage)
    proven: bool = False
    """No rearrangement could have made room."""
    goals: Sequence[Goal] = ()
    """The goal behind each demand."""
    beside: Sequence[int] = ()
    """How many slots each has beside those of its demand."""
    request: Request | None = None
    """All the goals of the lease, with the quota that they were held to."""
    limiting: str | None = None
    """What is short, where the error is that a host cannot hold a larger slot at all."""


class Change(NamedTuple):
    before: Booking
    after: Booking
    cause: Cause = Cause.REQUEST
    since: int = 0
    is_for_own_project: bool = False
    """It is rearranged for a request of its own project, which then pays today's rates."""

    @property
    def is_displaced(self) -> bool:
        """Whether it is cut short, or made to wait, for a guaranteed lease."""
        before, after = self.before, self.after
        is_cut = after.uncut_end > 0 and after.end < before.end and after.start == before.start
        return is_cut or after.is_waiting > before.is_waiting


@dataclass(frozen=True)
class Plan:
    """What reservations are to hold, and all that this rests on."""

    based_on: int
    """The ledger's revision."""
    now: int
    changes: Mapping[str, Change] = field(default_factory=dict)
    """By the reservation's uuid. Each goal has one, even if nothing changes, as has each mover."""
    refusals: Mapping[int, Refusal] = field(default_factory=dict)
    """By the request's position."""
    relocated: Collection[str] = ()
    searched: Mapping[str, bool] = field(default_factory=dict)
    """Those for which a search found no room, and whether it proved that there is none."""
    unsearched: Collection[str] = ()
    """Those that a search had too little time left for."""
    charges: Mapping[tuple[str, str], Sequence[Charge]] = field(default_factory=dict)
    """By project and user, the changes that quotas have allowed."""
    new_leases: Mapping[tuple[str, str], int] = field(default_factory=dict)
    """Likewise, how many leases they have allowed."""
    needs_search: bool = False
    """Planning stopped where only a search could go on."""
