"""What every use case is given."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Protocol

from blazarlite.config import Settings
from blazarlite.drivers import Driver
from blazarlite.drivers.cloud import Inventory, Preparer, SizeChecker
from blazarlite.errors import SettingsDiffer
from blazarlite.model.activity import Measurement
from blazarlite.model.caller import Caller
from blazarlite.model.unmet import Unmet, Wish
from blazarlite.planner.search.budget import Budget
from blazarlite.senders.zone import Dialer
from blazarlite.store.buffer import Buffer
from blazarlite.store.database import Database
from blazarlite.turns import Appointments, Turns, WorkLimit

_INSTANT = 1e-9


class Keystone(Protocol):
    def identify(self, secret: str, method: str, path: str) -> Caller:
        """Say whom a token counts as, when it is used for this method and path."""

    def describe(self, user_id: str) -> tuple[str, str]:
        """Give a user's name and e-mail address, each empty if it cannot be learnt."""


@dataclass
class ServerState:
    """What a server's heartbeat has found. A command or a Sandbox has no heartbeat."""

    differing: tuple[str, ...] = ()
    """The keys in which its settings differ from the ledger's."""
    ledger_settings: Settings | None = None
    """While they differ, requests are answered by these."""
    refusal: str | None = None
    """Why it answers no request."""
    unwritable_at: int | None = None
    """The ledger's revision when the last heartbeat could not be written."""
    has_worked: bool = False
    """Its scheduler has taken up or finished a lease's work since the last heartbeat."""

    def require_usable_settings(self) -> None:
        if self.refusal:
            raise SettingsDiffer(self.refusal)


@dataclass(frozen=True)
class Context:
    settings: Settings
    database: Database
    driver: Driver
    keystone: Keystone | None = None
    solver: Turns = field(default_factory=lambda: Turns("The server is busy; try again shortly."))
    solver_wait_seconds: float = 45
    working_off: threading.Lock = field(default_factory=threading.Lock)
    """Held by the one thread that works off the queue, so that no other fills its rests."""
    shrinks_seen: dict[int, int] = field(default_factory=dict)
    """By host id: how many of this process's passes in a row have found it smaller."""
    work_limit: WorkLimit = field(default_factory=WorkLimit)
    dialer: Dialer = field(default_factory=Dialer)
    silent_zones: dict[str, str] = field(default_factory=dict)
    """By zone id: why it last gave no answer. An outage is logged once."""
    agents_seen: Buffer[str, int] = field(default_factory=lambda: Buffer(max))
    """By agent id: when it last called this process."""
    early_calls: Appointments = field(default_factory=Appointments)
    """When this process has asked agents to call for a start or an end."""
    measurements: Buffer[tuple[int, int, int], Measurement] = field(
        default_factory=lambda: Buffer(Measurement.merged)
    )
    """What hosts have reported of their leases' use."""
    refusals: Buffer[tuple[str, int, int], Unmet] = field(
        default_factory=lambda: Buffer(Unmet.repeated)
    )
    bookings: Buffer[Wish, int] = field(default_factory=lambda: Buffer(max))
    """When each wish was booked that may meet a refused one."""
    server: ServerState = field(default_factory=ServerState)

    @property
    def inventory(self) -> Inventory | None:
        """The driver, if the hosts come from it."""
        return self.driver if isinstance(self.driver, Inventory) else None

    @property
    def in_cloud(self) -> bool:
        """Whether reservations have objects in a cloud, whose driver stops work at a release."""
        return isinstance(self.driver, Preparer)

    @property
    def numbered(self) -> list[str]:
        """The resources whose units have numbers. A cloud chooses its devices itself."""
        return [] if self.in_cloud else [name.lower() for name in self.settings.driver.numbered]

    def size_problem(self, size: Mapping[str, int]) -> str | None:
        """Say why the driver's cloud could never run an instance of this size."""
        return self.driver.size_problem(size) if isinstance(self.driver, SizeChecker) else None

    def budget(self, seconds: float | None = None) -> Budget:
        """Make a time budget for this thread's searches, by default from the settings."""
        if seconds is None:
            # Never none at all, which would mean that the search is still to come.
            seconds = max(self.settings.planner.rearrange_seconds, _INSTANT)
        return Budget(seconds, time.thread_time, time.monotonic)

    def hurried(self, seconds: float) -> "Context":
        """Copy it for work that waits for the solver, and then searches, at most so long each."""
        planner = self.settings.planner
        brief = replace(planner, rearrange_seconds=min(seconds, planner.rearrange_seconds))
        return replace(self, settings=replace(self.settings, planner=brief), solver_wait_seconds=0)

    @contextmanager
    def solver_turn(self, project_id: str | None) -> Iterator[None]:
        """Wait for the right to search, which one thread of a process has at a time."""
        patience = self.solver_wait_seconds + self.settings.planner.rearrange_seconds
        with self.work_limit.waiting(), self.solver.turn(project_id, patience):
            yield

    def close(self) -> None:
        self.database.close()
