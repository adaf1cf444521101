"""The latest changes to allocations, which spare an account a query of its own to catch up."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from blazarlite.store.accounts import Account

_MOST_ENTRIES = 512
_MOST_ROWS = 200
"""In one entry."""


class _Entry(NamedTuple):
    since: int
    revision: int
    by_project: Mapping[str, Sequence[Any]]


class ChangeLog:
    """Its entries follow one another without a gap."""

    def __init__(self) -> None:
        self._entries: deque[_Entry] = deque(maxlen=_MOST_ENTRIES)

    def add(self, since: int, revision: int, rows: Sequence[Any]) -> None:
        if len(rows) > _MOST_ROWS:
            return
        if self._entries and self._entries[-1].revision != since:
            self._entries.clear()
        by_project = defaultdict(list)
        for row in rows:
            by_project[row.project_id].append(row)
        self._entries.append(_Entry(since, revision, by_project))

    def advanced(self, account: Account) -> Account:
        """As it is, if the log does not reach back to it."""
        entries = self._entries
        if not entries or not entries[0].since <= account.revision < entries[-1].revision:
            return account
        rows: list[Any] = []
        for entry in reversed(entries):
            if entry.revision <= account.revision:
                break
            rows[:0] = entry.by_project.get(account.project_id, ())
        return account.with_rows(rows, entries[-1].revision)
