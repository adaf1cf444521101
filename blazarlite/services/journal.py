"""What happens to leases and hosts, written with the change itself."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum

from blazarlite.config import Settings
from blazarlite.planner.diff import Diff
from blazarlite.services.caller import Caller
from blazarlite.store.models import Host, Lease, Reservation
from blazarlite.store.transaction import Writing


class Happening(StrEnum):
    CREATED = "created"
    UPDATED = "updated"
    STARTED = "started"
    ENDING = "ending"
    ENDED = "ended"
    DELETED = "deleted"
    ERROR = "error"
    HEALED = "healed"
    DEGRADED = "degraded"
    REARRANGED = "rearranged"
    DRAINED = "drained"
    """Its slots have made way for maintenance, or have come back as that was called off."""
    MOVE_OPENED = "move_opened"
    MOVE_CONFIRMED = "move_confirmed"
    MOVE_REVERTED = "move_reverted"


def note(tx: Writing, lease: Lease, happening: Happening) -> None:
    tx.notes.append((lease, happening))


def note_slots(
    tx: Writing, reservation: Reservation, happening: Happening, change: Diff, since: int = 0
) -> None:
    """`since` is when the change takes effect, if that is later than now and the lease's start."""
    tx.notes.append((reservation, happening, change, since))


def note_host(tx: Writing, host: Host) -> None:
    """It has failed or recovered."""
    tx.notes.append((host,))


@contextmanager
def updating(tx: Writing, lease: Lease) -> Iterator[None]:
    yield


def write_out(tx: Writing, settings: Settings, by: Caller | None) -> None:
    tx.notes.clear()
