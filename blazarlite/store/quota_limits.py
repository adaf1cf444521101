"""What a quota allows, stored as one JSON document so that it can gain fields."""

import json
from dataclasses import dataclass, field, replace
from functools import lru_cache

from blazarlite.planner.quotas.periods import Period

DEFAULT_PROJECT = "_default"


@dataclass(frozen=True)
class Limits:
    """What is absent has no limit."""

    max_duration_hours: int | None = None
    max_advance_days: int | None = None
    max_leases: int | None = None
    concurrent: dict[str, int] = field(default_factory=dict)
    budget_hours: dict[str, int] = field(default_factory=dict)
    budget_period: Period = Period.MONTH
    per_user: "Limits | None" = None


@lru_cache(maxsize=1024)
def read_limits(document: str) -> Limits:
    limits = Limits(**json.loads(document))
    return replace(
        limits,
        budget_period=Period(limits.budget_period),
        per_user=limits.per_user and read_limits(json.dumps(limits.per_user)),
    )
