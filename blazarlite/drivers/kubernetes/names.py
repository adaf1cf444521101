"""The names that the driver, its policy in manifests.yaml and tenants' pods agree on."""

import re
from collections.abc import Mapping

POLICY = "blazarlite"
RESERVED_CLASS = "reserved"

MANAGED_TAINT = "blazarlite.io/managed"
WHOLE_TAINT = "blazarlite.io/whole"
POD_LABEL = "blazarlite.io/reservation"

# An id follows each of these.
SLOTS = "slots.blazarlite.io/"
GRANT = "grant.blazarlite.io/"
RESERVATION_LABEL = "reservation.blazarlite.io/"
LEASE_LABEL = "lease.blazarlite.io/"
ROLE_LABEL = "role.blazarlite.io/"

OWN_LABELS = (RESERVATION_LABEL, LEASE_LABEL, ROLE_LABEL)


def limits_of(size: Mapping[str, int], gpu_resource: str) -> dict[str, str]:
    """A slot's size as a container's limits."""
    names = {
        "vcpus": "cpu",
        "memory_mb": "memory",
        "disk_gb": "ephemeral-storage",
        "gpu": gpu_resource,
    }
    units = {"memory_mb": "Mi", "disk_gb": "Gi"}
    return {names.get(name, name): f"{count}{units.get(name, '')}" for name, count in size.items()}


def grant_of(size: Mapping[str, int], gpu_resource: str) -> str:
    """The namespace's annotation, which the policy reads. Whole hosts have no size."""
    limits = sorted(limits_of(size, gpu_resource).items())
    return ",".join(f"{name}={amount}" for name, amount in limits) or "whole"


def label_value(text: str) -> str:
    """A role may be any text, and a label's value may not."""
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", text)[:63].strip("-_.")


def is_namespace(text: str) -> bool:
    return bool(re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", text))


def ids_after(prefix: str, keys: Mapping[str, object]) -> set[str]:
    return {key.removeprefix(prefix) for key in keys if key.startswith(prefix)}
