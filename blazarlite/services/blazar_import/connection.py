"""One read-only snapshot of Blazar's database. No message here shows the password."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, exc, make_url

from blazarlite.errors import InvalidInput, ServiceUnavailable
from blazarlite.store.database import cause_of

_EXAMPLE = "mysql+pymysql://blazar:PASSWORD@host/blazar"
_TIMEOUT_SECONDS = 10
_READ_SECONDS = 300
_BEGIN = {
    "sqlite": ["BEGIN"],
    "mysql": [
        "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
        "START TRANSACTION WITH CONSISTENT SNAPSHOT",
    ],
    "postgresql": ["SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"],
}


@contextmanager
def snapshot(address: str) -> Iterator[Connection]:
    url = _parsed(address)
    try:
        with _connect(url) as connection:
            for statement in _BEGIN[connection.engine.name]:
                connection.exec_driver_sql(statement)
            yield connection
    except exc.DBAPIError as error:
        place = "/".join(filter(None, [url.host, url.database]))
        raise ServiceUnavailable(
            f"Blazar's database {place} cannot be read: {cause_of(error)}"
        ) from None


def _parsed(address: str) -> URL:
    try:
        url = make_url(address)
    except (exc.ArgumentError, ValueError):
        raise InvalidInput(f"Blazar's database must be a URL such as {_EXAMPLE}") from None
    if url.get_backend_name() != "sqlite" and address.count("@") > 1:
        # The rest of the password would pass for the host's name.
        raise InvalidInput("Blazar's URL has more than one @; write one in a password as %40.")
    if not url.database:
        raise InvalidInput(f"Blazar's URL must name a database, as in {_EXAMPLE}")
    return url


def _connect(url: URL) -> Connection:
    try:
        return _engine(url).connect()
    except (TypeError, ValueError):
        options = ", ".join(url.query)
        raise InvalidInput(f"An option of Blazar's URL is not understood: {options}") from None


def _engine(url: URL) -> Engine:
    backend = url.get_backend_name()
    if backend == "sqlite":
        uri = Path(str(url.database)).expanduser().resolve().as_uri() + "?mode=ro"
        return create_engine(
            "sqlite://",
            creator=lambda: sqlite3.connect(uri, uri=True, isolation_level=None),
            poolclass=NullPool,
        )
    options = {"connect_timeout": str(_TIMEOUT_SECONDS)}
    if backend in ("mysql", "mariadb"):
        driver, extra = "mysql+pymysql", "openstack"
        options["read_timeout"] = str(_READ_SECONDS)
    elif backend in ("postgresql", "postgres"):
        driver, extra = "postgresql+psycopg", "postgres"
    else:
        raise InvalidInput(f"Blazar's database must be MySQL, PostgreSQL or SQLite, not {backend}.")
    # A plug-in, such as DevStack's, is installed beside Blazar and not here.
    url = url.set(drivername=driver, query={**options, **url.query})
    try:
        return create_engine(url.difference_update_query(["plugin"]), poolclass=NullPool)
    except ImportError:
        raise InvalidInput(f'Reading {backend} needs "blazarlite[{extra}]" installed.') from None
