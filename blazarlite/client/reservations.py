"""The sizes and filters of a reservation, as `Client.book` and the commands send them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from blazarlite.client.records import Json

INSTANCES = "virtual:instance"
BY_FLAVOR = "flavor:instance"
WHOLE_HOSTS = "physical:host"


@dataclass(frozen=True)
class Size:
    """What one slot has, or the least that a whole host must have. None is not given."""

    vcpus: int | None
    memory_mb: int | None
    disk_gb: int | None
    resources: Mapping[str, int]

    def slot_fields(self) -> Json:
        """Write it as the fields of a reservation of slots."""
        own = _given(vcpus=self.vcpus, memory_mb=self.memory_mb, disk_gb=self.disk_gb)
        return own | ({"resources": dict(self.resources)} if self.resources else {})

    def host_counts(self) -> Json:
        """Write it under the names that a filter on hosts uses."""
        own = _given(vcpus=self.vcpus, memory_mb=self.memory_mb, local_gb=self.disk_gb)
        return own | {f"resources.{name}": count for name, count in self.resources.items()}

    def host_terms(self) -> list[list[Any]]:
        """Write the filters that a host of at least this size passes."""
        return [[">=", f"${name}", count] for name, count in self.host_counts().items()]


def all_of(terms: Iterable[list[Any]]) -> list[Any]:
    """Join filters into one that needs them all. An empty filter matches every host."""
    given = [term for term in terms if term]
    return ["and", *given] if len(given) > 1 else next(iter(given), [])


def _given(**counts: int | None) -> Json:
    return {name: count for name, count in counts.items() if count is not None}
