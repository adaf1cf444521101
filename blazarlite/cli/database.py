"""The commands that open the database. Each imports the server only when it runs."""

import functools
import gc
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from blazarlite.cli import options
from blazarlite.cli.client import DEFAULT_HOST, DEFAULT_PORT
from blazarlite.cli.failure import Failure
from blazarlite.cli.output import counted, example, say

if TYPE_CHECKING:
    from blazarlite.config import Settings
    from blazarlite.services.context import Context

_FILE = click.Path(readable=False, path_type=Path)
_PORT = click.IntRange(0, 65535)

settings_options = options.together(
    click.option(
        "--database",
        envvar="BLAZARLITE_DATABASE",
        show_envvar=True,
        metavar="URL",
        help="Such as sqlite:///blazarlite.db. Overrides the settings.",
    ),
    click.option(
        "--config",
        envvar="BLAZARLITE_CONFIG",
        show_envvar=True,
        type=_FILE,
        metavar="FILE",
        help="The settings, in TOML.",
    ),
)


def chosen_settings(database: str | None, config: Path | None) -> "Settings":
    from blazarlite.config import Settings, read_settings

    settings = read_settings(config) if config else Settings()
    return settings if database is None else replace(settings, database=database)


def with_settings(command: options.Command) -> options.Command:
    """Gives the command --database and --config, and passes it the settings that they make."""

    @settings_options
    @functools.wraps(command)
    def run(database: str | None, config: Path | None, **values: Any) -> None:
        command(chosen_settings(database, config), **values)

    return run


def absent_database(settings: "Settings") -> str | None:
    """The database's address, fit to show, if there is none at it."""
    from sqlalchemy import inspect

    from blazarlite.store.database import Database, unavailable_on_faults

    with closing(Database(settings.database)) as database, unavailable_on_faults():
        absent = database.path and not database.path.exists()
        if absent or not inspect(database.engine).get_table_names():
            return str(database.path or database.engine.url)
    return None


def open_existing(settings: "Settings") -> "closing[Context]":
    """A mistyped address must not pass for an empty and faultless database."""
    from blazarlite.app import open_context

    if address := absent_database(settings):
        raise Failure(
            f"There is no blazarlite database at {address}; name one with --database or --config."
        )
    return closing(open_context(settings))


@click.command(epilog=example("serve", "serve --config blazarlite.toml --host 0.0.0.0 --workers 4"))
@with_settings
@click.option("--host", default=DEFAULT_HOST, show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=_PORT,
    default=DEFAULT_PORT,
    show_default=True,
    metavar="PORT",
    help="0 takes any free port.",
)
@click.option(
    "--workers",
    type=click.IntRange(1, 256),
    default=1,
    show_default=True,
    metavar="N",
    help="How many processes.",
)
@click.option("--no-scheduler", is_flag=True, help="Leave starts and ends to another server.")
def serve(settings: "Settings", host: str, port: int, workers: int, no_scheduler: bool) -> None:
    """Run the API and the scheduler.

    If the database has no token yet, this makes an admin token and saves it where the `host`
    and `lease` commands find it.
    """
    with _long_lived_imports():
        from blazarlite.cli import server

    server.serve(settings, host, port, workers=workers, scheduling=not no_scheduler)


@click.command(epilog=example("check --database sqlite:///blazarlite.db"))
@with_settings
def check(settings: "Settings") -> None:
    """Verify that the ledger keeps its promises. Prints each breach, and exits 1 if any."""
    from blazarlite.services.check import find_breaches

    with open_existing(settings) as context:
        breaches = list(find_breaches(context))
    for breach in breaches:
        say(breach)
    if breaches:
        raise Failure(f"The ledger has {counted(len(breaches), 'broken promise')}.")
    say("The ledger is clean.")


@click.group(epilog=example("db backup monday.db"))
def db() -> None:
    """Upgrade or back up the database."""


@db.command("upgrade", epilog=example("db upgrade --config blazarlite.toml"))
@with_settings
def db_upgrade(settings: "Settings") -> None:
    """Create or upgrade the schema. A SQLite file is copied first."""
    from blazarlite.store.database import Database
    from blazarlite.store.migrate import upgrade

    with closing(Database(settings.database)) as database:
        say(upgrade(database) or "The schema is up to date.")


@db.command("backup", epilog=example("db backup monday.db"))
@with_settings
@click.argument("file", type=_FILE)
def db_backup(settings: "Settings", file: Path) -> None:
    """Copy a SQLite database to a new file, safely even while it is served."""
    from blazarlite.store.database import Database
    from blazarlite.store.migrate import backup

    with closing(Database(settings.database)) as database:
        backup(database, file)
    say(f"Backed up to {file}.")


@click.command(epilog=example("demo", "demo --serve --port 8080"))
@click.option("--serve", "serving", is_flag=True, help="Run a busy sample fleet until Ctrl-C.")
@click.option("--port", type=_PORT, metavar="PORT", help="For --serve; any free one by default.")
def demo(serving: bool, port: int | None) -> None:
    """Try blazarlite on a temporary database.

    A lease is booked, starts, survives a host failure and ends. With --serve, a sample fleet
    runs on 127.0.0.1 instead, for the browser and the other commands.
    """
    if serving:
        with _long_lived_imports():
            from blazarlite.cli.demo_server import serve_demo

        serve_demo(port or 0)
    elif port is None:
        from blazarlite.cli.demo import run_demo

        run_demo()
    else:
        raise click.UsageError("--port goes with --serve.")


@contextmanager
def _long_lived_imports() -> Iterator[None]:
    """Modules are never garbage, so searching among them only slows the start."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
