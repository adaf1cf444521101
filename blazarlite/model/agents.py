"""What the agent on a host tells the server."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

GPU = "gpu"
"""The one resource that agents know by device."""


class AgentMode(StrEnum):
    ENFORCES = "enforces"
    OBSERVES = "observes"


class Order(StrEnum):
    """What an agent is asked to do for a reservation."""

    GRANT = "grant"
    TAKE_BACK = "take_back"
    """A grant that has shrunk. What it gave back is handed on once the agent has confirmed it."""
    STOP = "stop"


@dataclass(frozen=True)
class Gpu:
    uuid: str
    model: str
    memory_mb: int
    fault: str | None = None
    occupied: str | None = None
    """Who holds it, though it is open to no reservation."""


@dataclass(frozen=True)
class Report:
    """The state of an agent and of its machine."""

    version: str
    vcpus: int
    memory_mb: int
    disk_gb: int = 0
    observes: bool = False
    enforcing: bool = False
    problems: Sequence[str] = ()
    addresses: dict[str, str] = field(default_factory=dict)
    """The best one to log in to comes first."""
    ssh_port: int = 22
    ssh_host_keys: Sequence[str] = ()
    gpus: Sequence[Gpu] | None = None
    """None while NVML cannot tell."""

    @property
    def mode(self) -> AgentMode:
        return AgentMode.OBSERVES if self.observes else AgentMode.ENFORCES

    @property
    def is_unable(self) -> bool:
        """Whether it should enforce, and cannot."""
        return not (self.observes or self.enforcing)


@dataclass(frozen=True)
class Progress:
    """How far an agent has got with one reservation."""

    id: str
    version: str | None = None
    """Of the last order that it has carried out."""
    ends_at: int = 0
    error: str | None = None
    exit_status: int | None = None


@dataclass(frozen=True)
class Sync:
    digest: str
    """Changes with the report, which is sent only then."""
    report: Report | None = None
    unread: Mapping[str, str] = field(default_factory=dict)
    """What is wrong with each field of the report that could not be read."""
    grants: Sequence[Progress] = ()


@dataclass(frozen=True)
class Output:
    """A part of what a lease's command has printed."""

    lease_id: str
    offset: int
    data: bytes


@dataclass(frozen=True)
class Joining:
    name: str
    credential: str
    report: Report
