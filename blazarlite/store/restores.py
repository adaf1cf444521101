"""Noticing that a ledger is a restored backup, and making it safe to serve.

A backup of a SQLite file is marked in its header. A PostgreSQL ledger records which table of which
cluster it is in, and a restored dump is in another. A physical replica has the same table.
"""

import sqlite3
from pathlib import Path
from uuid import uuid4

from sqlalchemy import (
    Connection,
    Text,
    delete,
    func,
    insert,
    inspect,
    literal_column,
    select,
    text,
    update,
)

from blazarlite.errors import LedgerClosed
from blazarlite.store.models import (
    ActivityMeter,
    Binding,
    BindingState,
    HeldBy,
    Lease,
    LedgerHead,
    ReceiverState,
    ReleaseHold,
    Reservation,
    Token,
    TokenKind,
)

_MARK_OF_BACKUP = "(SELECT revision % 2147483647 + 1 FROM ledger)"
"""It holds the revision, since a release that knows no marks may go on from the backup."""

# Without our mark, the sign is SQLite's own: a backup starts its count of schema changes anew.
_IS_SQLITE_BACKUP = (
    f"SELECT user_version = {_MARK_OF_BACKUP} OR (user_version = 0 AND schema_version = 1)"
    " FROM pragma_user_version, pragma_schema_version"
)
_SQLITE_MARK = literal_column("(SELECT CAST(user_version AS TEXT) FROM pragma_user_version)", Text)
_POSTGRESQL_PLACE = literal_column(
    "(pg_control_system()).system_identifier || '/' || ledger.tableoid", Text
)
# Before `origin` existed. A restore loads the rows and then adds the keys, so the ledger's row is
# no newer than its key until the next write.
_IS_UNWRITTEN_DUMP = text(
    "SELECT revision > 0 AND age(ledger.xmin) >= age(key.xmin)"
    " FROM ledger JOIN pg_constraint AS key ON key.conrelid = ledger.tableoid AND contype = 'p'"
)
_MAY_HAVE_RUN = (
    "Its command may have run since the backup that was restored here, so it is not started."
)
_GENERATIONS_LOST = 1_000_000
"""More than a lease can have had since the backup, so that hooks still see the number rise."""


def mark_as_backup(file: sqlite3.Connection) -> None:
    """Mark a SQLite file of any schema. Releases that do not look for the mark ignore it."""
    [mark] = file.execute(f"SELECT {_MARK_OF_BACKUP}").fetchone()
    file.execute(f"PRAGMA user_version = {mark}")


def is_restored(connection: Connection) -> bool:
    """Whether this ledger, of any schema, is a backup that has not been taken into use."""
    if connection.engine.name == "sqlite":
        return bool(connection.exec_driver_sql(_IS_SQLITE_BACKUP).scalar())
    if all(column["name"] != "origin" for column in inspect(connection).get_columns("ledger")):
        return bool(connection.scalar(_IS_UNWRITTEN_DUMP))
    return bool(connection.scalar(select(LedgerHead.origin != _POSTGRESQL_PLACE)))


def record_origin(connection: Connection, is_new_here: bool = True) -> None:
    """Record that the ledger belongs in this database, and remove the signs of a backup.

    A SQLite ledger that `is_new_here` gets a new origin, which stops the servers of the old.
    """
    if connection.engine.name != "sqlite":
        connection.execute(update(LedgerHead).values(origin=_POSTGRESQL_PLACE))
        return
    connection.exec_driver_sql("PRAGMA user_version = 0")
    # This raises the count of schema changes.
    connection.exec_driver_sql("CREATE VIEW taken_into_use AS SELECT 1")
    connection.exec_driver_sql("DROP VIEW taken_into_use")
    if is_new_here:
        connection.execute(update(LedgerHead).values(origin=str(uuid4())))


def hold_as_restored(connection: Connection, restored_at: int) -> None:
    """Hold every release, and have the driver told again of all that the ledger has as bound."""
    # This takes the ledger's lock, and has a cloud surveyed at once.
    now = connection.execute(
        update(LedgerHead).values(next_repair_at=None).returning(LedgerHead.written_at)
    ).scalar_one()
    connection.execute(insert(ReleaseHold).values(cause=HeldBy.BACKUP, created_at=now))
    in_use = update(Binding).where(Binding.state.in_([BindingState.BOUND, BindingState.BINDING]))
    connection.execute(in_use.values(state=BindingState.BINDING, in_doubt=True))
    # Work may have been reported since, so no idle time counts across a restore.
    connection.execute(delete(ActivityMeter))
    # Nothing records who has signed out since.
    connection.execute(delete(Token).where(Token.kind == TokenKind.SESSION))
    unclaimed = {"claim": None, "claimed_until": 0}
    connection.execute(update(ReceiverState).values(unclaimed))
    unfinished = update(Lease).where(Lease.next_run_at.is_not(None))
    connection.execute(
        unfinished.values(generation=Lease.generation + _GENERATIONS_LOST, **unclaimed)
    )
    may_have_started = (Lease.start_at <= restored_at) | Lease.sooner
    may_have_run = unfinished.where(Lease.command.is_not(None), may_have_started)
    connection.execute(
        may_have_run.filter_by(command_agent_id=None).values(command_problem=_MAY_HAVE_RUN)
    )
    has_hosts = Lease.id.in_(select(Reservation.lease_id).join(Binding))
    connection.execute(unfinished.where(has_hosts).values(next_run_at=now, retrying=False))


class RestoreGuard:
    """Stops a process whose ledger has been replaced by a backup while it ran.

    It would release by that ledger before any hold is there, and plan by its old snapshot.
    """

    def __init__(self, path: Path | None) -> None:
        place = _SQLITE_MARK if path else _POSTGRESQL_PLACE
        self.column = func.coalesce(LedgerHead.origin, "").concat(place).label("identity")
        """To be read with the ledger's row."""
        self._path = path
        self._first_seen: object = None

    def require_same(self, identity: str) -> None:
        # Open connections go on writing to a file that has been moved away.
        seen = (identity, self._path and self._path.exists() and self._path.stat().st_ino)
        self._first_seen = self._first_seen or seen
        if seen != self._first_seen:
            raise LedgerClosed(
                "The database has been restored or replaced since this server started; restart it."
            )
