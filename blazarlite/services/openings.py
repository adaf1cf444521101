"""The starts at which a lease would fit, for offers and for booking the earliest."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from blazarlite.planner.earliest import Starts
from blazarlite.planner.usage import Usage
from blazarlite.services.caller import Caller
from blazarlite.services.context import Context
from blazarlite.services.demands import demand_of
from blazarlite.services.lease_dates import start_range
from blazarlite.services.specs import new_specs
from blazarlite.store.transaction import Reading


class Openings:
    """Reads the ledger at once, and searches it later, outside the transaction."""

    def __init__(
        self, context: Context, tx: Reading, caller: Caller, fields: Mapping[str, Any]
    ) -> None:
        self.now = tx.now
        self.earliest, self._latest = start_range(fields, tx.now)
        self._usage, self._fleet = tx.usage, tx.fleet
        hidden, end = caller.hidden(tx.private_keys), self.earliest + fields["duration_seconds"]
        specs = new_specs(fields["reservations"], hidden, context.settings.leases)
        self._demands = [demand_of(spec, self.earliest, end) for spec in specs]
        self._budget = context.budget()

    def first(self, not_before: int = 0) -> int | None:
        return self._starts.first(max(not_before, self.earliest), self._latest)

    def has_untried_starts(self) -> bool:
        """Whether moving other bookings might make room at a later start than the first."""
        on_empty_fleet = Starts(self._fleet, Usage(), self._demands, self._budget)
        return on_empty_fleet.first(self.earliest + 1, self._latest) is not None

    @cached_property
    def _starts(self) -> Starts:
        return Starts(self._fleet, self._usage, self._demands, self._budget)
