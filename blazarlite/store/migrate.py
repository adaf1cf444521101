"""Creating, upgrading and copying the database."""

import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, exc, func, inspect, select, text

from blazarlite.errors import BlazarliteError, InvalidSettings
from blazarlite.store.database import Database, cause_of, unavailable_on_faults

_PACKAGE = Path(__file__).parent.parent
# Inside the package when installed from a wheel, and beside it in a checkout.
_SCRIPTS = next(
    path for top in (_PACKAGE, _PACKAGE.parent) if (path := top / "migrations").is_dir()
)
_UPGRADE_LOCK = 0x626C617A


def upgrade(database: Database, scripts: Path = _SCRIPTS) -> str | None:
    """Bring the schema up to date, all or nothing. Says what it did, if anything."""
    known = revisions(scripts)
    try:
        with unavailable_on_faults():
            if database.path is None or database.path.exists():
                with database.engine.connect() as connection:
                    if _revision(connection, known) == known[-1]:
                        return None
            return _upgrade_under_lock(database, scripts, known)
    except (exc.DBAPIError, sqlite3.Error) as error:
        raise InvalidSettings(
            f"The schema cannot be set up, and nothing was changed: {cause_of(error)}"
        ) from error


def revisions(scripts: Path = _SCRIPTS) -> list[str]:
    """Oldest first. A script's name begins with its revision, so that none need be loaded."""
    return sorted(path.stem.partition("_")[0] for path in scripts.glob("versions/[0-9]*.py"))


def _upgrade_under_lock(database: Database, scripts: Path, known: list[str]) -> str | None:
    # Slow to import, and most starts have nothing to upgrade.
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(scripts).replace("%", "%%"))
    newest = known[-1]
    with database.queue_for_writing(), database.engine.connect() as connection:
        try:
            _prepare(connection)
            found = _revision(connection, known)
            if found == newest:
                return None
            copy = Path(f"{database.path}.before-{newest}") if database.path and found else None
            if copy:
                copy.unlink(missing_ok=True)
                backup(database, copy)
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
            if database.path and connection.exec_driver_sql("PRAGMA foreign_key_check").first():
                raise InvalidSettings("The upgrade would break a foreign key; nothing was changed.")
            connection.commit()
        finally:
            # Its settings have changed, so it must not return to the pool.
            connection.invalidate()
    if found is None:
        return f"Created the database, at schema {newest}."
    return f"Upgraded from schema {found} to {newest}." + (f" The old is {copy}." if copy else "")


def backup(database: Database, target: Path) -> None:
    """Copy a SQLite database as of one instant, while others go on writing."""
    if database.path is None:
        raise BlazarliteError("Only SQLite is backed up this way; use pg_dump for PostgreSQL.")
    if not database.path.is_file():
        raise BlazarliteError(f"There is no database at {database.path}.")
    if target.exists():
        raise BlazarliteError(f"{target} exists already; choose another name.")
    partial = Path(f"{target}.partial")
    try:
        partial.unlink(missing_ok=True)
        partial.touch(mode=0o600)
        try:
            with (
                closing(sqlite3.connect(database.path)) as source,
                closing(sqlite3.connect(partial)) as copy,
            ):
                source.backup(copy)
            partial.rename(target)
        finally:
            partial.unlink(missing_ok=True)
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", error)
        raise BlazarliteError(f"Cannot copy {database.path} to {target}: {cause}") from error


def _revision(connection: Connection, known: list[str]) -> str | None:
    tables = set(inspect(connection).get_table_names())
    found: str | None = None
    if "alembic_version" in tables:
        found = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if tables - {"alembic_version"} and found is None:
        raise InvalidSettings("The database holds another program's tables; it was left untouched.")
    if found and found not in known:
        raise InvalidSettings(
            f"The database has schema {found}, from a newer release or another program;"
            " it was left untouched."
        )
    return found


def _prepare(connection: Connection) -> None:
    if connection.engine.name == "sqlite":
        # Neither takes effect inside a transaction. With foreign keys on, rebuilding a table
        # would delete its children.
        cursor = connection.connection.cursor()
        cursor.execute("PRAGMA journal_mode=WAL")
        cursor.execute("PRAGMA foreign_keys=OFF")
        cursor.close()
    else:
        encoding = connection.exec_driver_sql("SHOW server_encoding").scalar()
        # SQL_ASCII stores bytes as they come.
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise InvalidSettings(f"The database's encoding is {encoding}; create it with UTF8.")
        connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
        connection.execute(select(func.pg_advisory_xact_lock(_UPGRADE_LOCK)))
