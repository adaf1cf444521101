"""Transactions: a consistent read, a rehearsal, or a write under the ledger's lock."""

import gc
import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    BigInteger,
    Connection,
    Executable,
    cast,
    event,
    exc,
    func,
    null,
    select,
    update,
)
from sqlalchemy.orm import Session

from blazarlite.errors import LedgerClosed, ServiceUnavailable
from blazarlite.store.clock import Judgement, judge, judge_simulated, machine_steady_clock
from blazarlite.store.clock_steps import accept_step
from blazarlite.store.engine import LOCK_TIMEOUT_SECONDS, open_engine, sqlite_path
from blazarlite.store.models import LedgerHead
from blazarlite.store.restores import RestoreGuard, hold_as_restored
from blazarlite.store.retirement import REFUSAL_OF_RETIRED
from blazarlite.store.snapshot import Snapshots
from blazarlite.store.sqlite_files import FileLock
from blazarlite.store.transaction import Reading, Writing
from blazarlite.turns import WRITES, Turns

log = logging.getLogger(__name__)

Clock = Callable[[], float]

_STALLED_WRITER_SECONDS = 15
"""PostgreSQL ends a write that is idle this long, so that a frozen process blocks nobody."""

_REMINDER_SECONDS = 60

_FAULTS_OF_OURS = (exc.IntegrityError, exc.ProgrammingError, exc.DataError)
_HEAD = LedgerHead.metadata.tables[LedgerHead.__tablename__]
_HEAD_COLUMNS = (
    *("revision", "fleet_revision", "queue_due_at", "queue_seen_at"),
    *("written_at", "clock_offsets", "step_size", "step_since"),
)
_UPDATE_HEAD = update(_HEAD)


@dataclass(frozen=True)
class Head:
    """The ledger's own row as a transaction found it, and what the clock said then."""

    revision: int
    fleet_revision: int
    queue_due_at: int | None
    queue_seen_at: int
    written_at: int
    is_paused: bool
    """A step of the clock is on record."""
    clock: Judgement

    @property
    def now(self) -> int:
        return self.clock.now


class Database:
    def __init__(self, url: str, clock: Clock | None = None) -> None:
        """Open the database. `clock` is a simulated one, which is followed wherever it goes."""
        self.engine = open_engine(url)
        self.path = sqlite_path(self.engine)
        """The SQLite file; None on PostgreSQL."""
        self.steady_clock = None if clock else machine_steady_clock()
        """What the clock is checked against."""
        self.count_lock_hold: Callable[[float], None] = lambda _seconds: None
        """Told how long each write has held the ledger's lock."""
        self._clock = clock
        self._snapshots = Snapshots()
        self._server_started_at: object = None
        self._writers = Turns("The ledger is busy; try again shortly.")
        self._file_lock = FileLock(self.path) if self.path else None
        self._remind_at = 0.0
        self._committed_revision = 0
        self._reading_engine = (
            self.engine
            if self.path
            else self.engine.execution_options(isolation_level="REPEATABLE READ")
        )
        self._statement_engine = (
            self.engine
            if self.path
            else self.engine.execution_options(isolation_level="AUTOCOMMIT")
        )
        # A server that comes back may have been restored to an earlier revision.
        event.listen(self.engine, "invalidate", lambda *_: self._drop_snapshots())

        self._restore_guard = RestoreGuard(self.path)
        columns: list[Any] = [
            *(_HEAD.c[name] for name in _HEAD_COLUMNS),
            self._restore_guard.column,
        ]
        if self.path:
            columns.append(null().label("server_started_at"))
            when_locked = []
        else:
            seconds = func.floor(func.extract("epoch", func.clock_timestamp()))
            columns.append(cast(seconds, BigInteger).label("server_time"))
            columns.append(func.pg_postmaster_start_time().label("server_started_at"))
            # For writes alone: a long read, such as a check, holds nobody up.
            setting = ("idle_in_transaction_session_timeout", f"{_STALLED_WRITER_SECONDS}s")
            when_locked = [func.set_config(*setting, True)]
        self._read_head = select(*columns)
        self._lock_head = _UPDATE_HEAD.values(revision=_HEAD.c.revision + 1).returning(
            *columns, *when_locked
        )
        self._try_head = select(*columns, *when_locked).with_for_update(skip_locked=True)

    @contextmanager
    def read(self) -> Iterator[Reading]:
        """Open a read transaction. During a step of the clock, `now` is the time without it."""
        news: list[object] = []

        def read_head() -> Head:
            head = self._head(session.connection(), self._read_head)
            news.append(head.clock.to_store)
            return head

        try:
            with unavailable_on_faults(), Session(self._reading_engine) as session:
                yield Reading(session, read_head, self._snapshots)
        finally:
            # An idle ledger has only reads to notice what its clock does.
            if any(news):
                self._try_to_store_clock()

    def look_up(self, query: Executable, values: Mapping[str, object]) -> Any:
        """Read one row, at much less cost than a transaction's."""
        with unavailable_on_faults(), self._statement_engine.connect() as connection:
            return connection.execute(query, values).first()

    @contextmanager
    def rehearse(self) -> Iterator[Writing]:
        """Begin a write that takes no lock and stores nothing. Raises ClockStepped as one does."""
        if self._snapshots.is_cold:
            self.warm_up()
        with self.read() as reading:
            reading.session.autoflush = False
            reading.session.connection()
            # A plan needs the usage of exactly the revision whose rows it reads.
            with self._snapshots.advancing:
                if step := reading.head.clock.step:
                    raise step.refusal()
                tx = Writing(reading.session, reading.head, self._snapshots, is_rehearsal=True)
            yield tx

    def has_account(self, project_id: str) -> bool:
        """Whether a write could judge the project's quota without the slow first read."""
        return self._snapshots.has_account(project_id)

    @contextmanager
    def write(
        self, despite_clock: bool = False, project_id: str | None = None
    ) -> Iterator[Writing]:
        """Open a write transaction, which commits unless the block raises an exception.

        Projects take turns at the lock, and the service itself, whose project is None, goes first.
        Raises LedgerClosed during a step of the clock. A write that starts and ends nothing may go
        on `despite_clock`, by the time without the step.
        """
        if self._snapshots.is_cold:
            self.warm_up()
        session = Session(self.engine, expire_on_commit=False)
        with (
            unavailable_on_faults(),
            self.queue_for_writing(project_id),
            session,
            self._locked_head(session) as head,
        ):
            if head.revision <= self._committed_revision:
                head = self._hold_for_lost_writes(session)
            if head.clock.to_store:
                # Apart, as it must be kept even if this write is refused.
                session.connection().execute(_UPDATE_HEAD, {"revision": head.revision - 1})
                self._store_clock(session, head)
                head = self._head(session.connection(), self._lock_head)
            if head.clock.step and not despite_clock:
                raise head.clock.step.refusal()
            if head.now != head.written_at:
                session.connection().execute(_UPDATE_HEAD, {"written_at": head.now})
            transaction = session.get_transaction()
            snapshots = self._snapshots
            yield (tx := Writing(session, head, snapshots))
            was_rolled_back = session.get_transaction() is not transaction
            session.commit()
            if not was_rolled_back:
                self._committed_revision = head.revision
                snapshots.follow(tx.as_snapshot(), tx.allocated)

    def wall_time(self) -> int:
        """Read this machine's clock, or the simulated one, with no check against the ledger."""
        return int((self._clock or time.time)())

    def require_steady_clock(self) -> None:
        """Raise LedgerClosed while writes are paused for a step of the clock."""
        with self.read() as tx:
            if step := tx.head.clock.step:
                raise step.refusal()

    def warm_up(self) -> None:
        """Load the snapshot, which is slow the first time, while holding no lock."""
        with self.read() as tx:
            _ = tx.usage

    @contextmanager
    def queue_for_writing(self, project_id: str | None = None, wait: bool = True) -> Iterator[None]:
        seconds = LOCK_TIMEOUT_SECONDS if wait else 0
        deadline = time.monotonic() + seconds
        file_lock = self._file_lock.held(seconds, deadline) if self._file_lock else nullcontext()
        with self._writers.turn(project_id, seconds), file_lock:
            yield

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _locked_head(self, session: Session) -> Iterator[Head]:
        """Lock the ledger's row, and count how long the block then takes."""
        head = self._head(session.connection(), self._lock_head)
        locked_at, is_collecting = time.monotonic(), gc.isenabled()
        # Collecting the garbage of a few wide leases takes longer than any write.
        gc.disable()
        try:
            with WRITES.writing():
                yield head
        finally:
            if is_collecting:
                gc.enable()
            self.count_lock_hold(time.monotonic() - locked_at)

    def _head(self, connection: Connection, statement: Any) -> Head:
        """Read the ledger's row and the clock. Raises NoResultFound if the row was skipped."""
        steady = self.steady_clock
        before = steady.read() if steady else 0
        row = connection.execute(statement).one()
        self._restore_guard.require_same(row.identity)
        wall = self.wall_time() if self._clock or self.path else row.server_time
        if steady:
            clock = judge(row, wall, steady.boot, before, steady.read())
        else:
            clock = judge_simulated(row, wall)
        if clock.step and not clock.has_lasted and time.monotonic() >= self._remind_at:
            self._remind_at = time.monotonic() + _REMINDER_SECONDS
            log.error("paused for a step of the clock", extra={"error": str(clock.step.refusal())})
        if row.server_started_at != self._server_started_at:
            # Behind a pooler, another server can take over while our connections stay open.
            if self._server_started_at:
                self._drop_snapshots()
            self._server_started_at = row.server_started_at
        return Head(
            row.revision,
            row.fleet_revision,
            row.queue_due_at,
            row.queue_seen_at,
            row.written_at,
            row.step_size is not None,
            clock,
        )

    def _hold_for_lost_writes(self, session: Session) -> Head:
        """Hold a ledger that lacks a write of ours, as after failing over to a standby that lags.

        The hold is committed apart, and the ledger is then locked anew.
        """
        hold_as_restored(session.connection(), self.wall_time())
        session.commit()
        self._committed_revision = 0
        self._drop_snapshots()
        log.error("the database has lost writes, so the ledger is held as a restored backup")
        return self._head(session.connection(), self._lock_head)

    def _try_to_store_clock(self) -> None:
        """Give up quietly if the ledger is locked: its writer, or the next read, does the same."""
        with (
            # PostgreSQL refuses a role that may only read with a ProgrammingError.
            suppress(ServiceUnavailable, exc.NoResultFound, exc.ProgrammingError),
            unavailable_on_faults(),
            self.queue_for_writing(wait=False),
            Session(self.engine) as session,
        ):
            head = self._head(session.connection(), self._try_head)
            if head.clock.to_store:
                self._store_clock(session, head)

    def _store_clock(self, session: Session, head: Head) -> None:
        """Commit what the clock has done. The ledger must be locked."""
        clock, columns = head.clock, head.clock.to_store or {}
        session.connection().execute(_UPDATE_HEAD, columns)
        if clock.step and clock.has_lasted:
            accept_step(session.connection(), clock.step.since, clock.now, columns["written_at"])
        session.commit()
        if clock.has_lasted:
            log.error(
                "a step of the clock has lasted, and is accepted", extra={"step": str(clock.step)}
            )
        elif head.is_paused and not clock.step:
            log.warning("the step of the clock is undone")
        if not clock.step or clock.has_lasted:
            self._remind_at = 0

    def _drop_snapshots(self) -> None:
        # Replaced too, as a transaction of the old server may yet fill the one that it has.
        dropped, self._snapshots = self._snapshots, Snapshots()
        dropped.drop()


@contextmanager
def unavailable_on_faults() -> Iterator[None]:
    try:
        yield
    except (exc.DBAPIError, exc.TimeoutError) as error:
        if cause_of(error).startswith(REFUSAL_OF_RETIRED):
            raise LedgerClosed(
                f"{REFUSAL_OF_RETIRED}; restart the server on that database."
            ) from error
        if isinstance(error, _FAULTS_OF_OURS):
            raise
        raise ServiceUnavailable(f"The database is unavailable: {cause_of(error)}") from error


def cause_of(error: Exception) -> str:
    """The database's own words, on one line and without the statement's values."""
    return " ".join(str(getattr(error, "orig", error)).split())
