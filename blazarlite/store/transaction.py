"""What a service holds while it reads or writes the ledger."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from blazarlite.planner.fleet import Fleet
from blazarlite.planner.usage import FOREVER, Usage
from blazarlite.store.facts import hold, host_facts
from blazarlite.store.models import Allocation, Host, LedgerHead
from blazarlite.store.snapshot import FleetSnapshot, Snapshots

_LAST_ALLOCATION_ID = select(func.max(Allocation.id))


class Reading:
    def __init__(self, session: Session, head: Callable[[], Any], snapshots: Snapshots) -> None:
        self.session = session
        self._read_head = head
        self._snapshots = snapshots

    @cached_property
    def head(self) -> Any:
        """The ledger's own row as the transaction found it."""
        return self._read_head()

    @property
    def now(self) -> int:
        now: int = self.head.now
        return now

    @property
    def fleet(self) -> Fleet:
        return self._hosts.fleet

    @property
    def private_keys(self) -> frozenset[str]:
        return self._hosts.private_keys

    @property
    def usage(self) -> Usage:
        return self._catch_up(self.head.revision)

    def _catch_up(self, revision: int) -> Usage:
        self._hosts, usage = self._snapshots.ledger(
            self.session.connection(), revision, self.head.fleet_revision, self.now
        )
        return usage

    @cached_property
    def _hosts(self) -> FleetSnapshot:
        return self._snapshots.fleet(self.session.connection(), self.head.fleet_revision)


class Writing(Reading):
    """Its `fleet` and `usage` include its own changes, which the shared snapshot never sees."""

    def __init__(self, session: Session, head: Any, snapshots: Snapshots) -> None:
        super().__init__(session, lambda: head, snapshots)
        self.revision: int = head.revision
        self.refill_at: int | None = head.refill_at
        self.freed: list[tuple[int, int]] = []
        """Windows in which this transaction may have made room."""
        self.to_close_anew: set[int] = set()
        """Hosts whose maintenance covers cleaning time that has changed."""
        self.notes: list[Any] = []
        """What has happened in it, for the journal."""
        snapshots.drop_if_past(self.revision - 1)
        # Both before the first write, so that they are read from committed rows.
        self._usage = self._catch_up(self.revision - 1)
        self._fleet = self._hosts.fleet
        self._changed: list[Allocation] = []

    @property
    def fleet(self) -> Fleet:
        return self._fleet

    @property
    def usage(self) -> Usage:
        if self._changed:
            self._usage = self._usage.updated([hold(each) for each in set(self._changed)], self.now)
            self._changed = []
        return self._usage

    def allocation_changed(self, allocation: Allocation) -> None:
        allocation.revision = self.revision
        if allocation.id is None:
            allocation.id = next(self._allocation_ids)
        if allocation.whole and allocation.host_size is None:
            allocation.host_size = dict(self._fleet.hosts[allocation.host_id].size)
        self._changed.append(allocation)

    @cached_property
    def _allocation_ids(self) -> Iterator[int]:
        """Numbered here, under the lock, so that `usage` needs no flush to know them."""
        return itertools.count(1 + (self.session.connection().scalar(_LAST_ALLOCATION_ID) or 0))

    def hosts_changed(self, hosts: Iterable[Host]) -> None:
        facts = []
        for host in hosts:
            host.revision, host.updated_at = self.revision, self.now
            facts.append(host_facts(host))
        self._fleet = self._fleet.updated(facts)
        self.freed.append((self.now, FOREVER))
        self.set_head(fleet_revision=self.revision)

    def set_refill_at(self, moment: int | None) -> None:
        if moment != self.refill_at:
            self.refill_at = moment
            self.set_head(refill_at=moment)

    def set_head(self, **values: int | None) -> None:
        self.session.connection().execute(update(LedgerHead).values(values))
