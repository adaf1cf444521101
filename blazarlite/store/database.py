"""Transactions: a consistent read, or a write under the ledger lock."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import BigInteger, Row, bindparam, case, cast, event, exc, func, select, update
from sqlalchemy.orm import Session

from blazarlite.errors import ServiceUnavailable
from blazarlite.store.engine import LOCK_TIMEOUT_SECONDS, file_lock, open_engine, sqlite_path
from blazarlite.store.models import LedgerHead
from blazarlite.store.snapshot import Snapshots
from blazarlite.store.transaction import Reading, Writing

Clock = Callable[[], float]

_CLOCK_STEP_SECONDS = 24 * 3600
"""A clock set back by up to this stands still instead, so that what has begun stays begun.

A longer step is taken to correct a wrong date, which must not stop time for as long.
"""

_STALLED_WRITER_SECONDS = 15
"""PostgreSQL ends a write that is idle this long, so that a frozen process blocks nobody."""

_FAULTS_OF_OURS = (exc.IntegrityError, exc.ProgrammingError, exc.DataError)
_HEAD = LedgerHead.metadata.tables[LedgerHead.__tablename__]


class Database:
    def __init__(self, url: str, clock: Clock | None = None) -> None:
        self.engine = open_engine(url)
        self.path = sqlite_path(self.engine)
        """The SQLite file; None on PostgreSQL."""
        self._clock = clock or (time.time if self.path else None)
        self._snapshots = Snapshots()
        self._writer = threading.Lock()
        self._reading_engine = (
            self.engine
            if self.path
            else self.engine.execution_options(isolation_level="REPEATABLE READ")
        )
        # A server that comes back may have been restored to an earlier revision.
        event.listen(self.engine, "invalidate", lambda *_: self._snapshots.drop())

        reading: Any = (
            bindparam("clock", type_=BigInteger)
            if self._clock
            else cast(func.floor(func.extract("epoch", func.clock_timestamp())), BigInteger)
        )
        written_at = _HEAD.c.written_at
        now = case(
            ((written_at - reading).between(1, _CLOCK_STEP_SECONDS), written_at), else_=reading
        )
        shared = (_HEAD.c.fleet_revision, _HEAD.c.refill_at)
        self._read_head = select(_HEAD.c.revision, now.label("now"), *shared)
        self._lock_head = (
            update(_HEAD)
            .values(revision=_HEAD.c.revision + 1, written_at=now)
            .returning(_HEAD.c.revision, written_at.label("now"), *shared)
        )
        if not self.path:
            # For writes alone: a long read, such as a check, holds nobody up.
            setting = ("idle_in_transaction_session_timeout", f"{_STALLED_WRITER_SECONDS}s")
            self._lock_head = self._lock_head.returning(func.set_config(*setting, True))

    @contextmanager
    def read(self) -> Iterator[Reading]:
        with unavailable_on_faults(), Session(self._reading_engine) as session:
            yield Reading(session, lambda: self._head(session, self._read_head), self._snapshots)

    @contextmanager
    def write(self) -> Iterator[Writing]:
        """Commits if the block ends without an exception, and otherwise changes nothing."""
        if self._snapshots.is_cold:
            self.warm_up()
        session = Session(self.engine, expire_on_commit=False)
        with unavailable_on_faults(), self.queue_for_writing(), session:
            yield Writing(session, self._head(session, self._lock_head), self._snapshots)
            session.commit()

    def warm_up(self) -> None:
        """Load the snapshot, which is slow the first time, while holding no lock."""
        with self.read() as tx:
            _ = tx.usage

    @contextmanager
    def queue_for_writing(self) -> Iterator[None]:
        if not self._writer.acquire(timeout=LOCK_TIMEOUT_SECONDS):
            raise ServiceUnavailable("The ledger is busy; try again shortly.")
        try:
            with file_lock(self.path):
                yield
        finally:
            self._writer.release()

    def close(self) -> None:
        self.engine.dispose()

    def _head(self, session: Session, statement: Any) -> Row[*tuple[Any, ...]]:
        reading = {"clock": int(self._clock())} if self._clock else {}
        return session.connection().execute(statement, reading).one()


@contextmanager
def unavailable_on_faults() -> Iterator[None]:
    try:
        yield
    except _FAULTS_OF_OURS:
        raise
    except (exc.DBAPIError, exc.TimeoutError) as error:
        raise ServiceUnavailable(f"The database is unavailable: {cause_of(error)}") from error


def cause_of(error: Exception) -> str:
    """The database's own words, on one line and without the statement's values."""
    return " ".join(str(getattr(error, "orig", error)).split())
