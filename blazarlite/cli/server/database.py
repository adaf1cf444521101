"""`blazarlite check` and `blazarlite db ...`"""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from blazarlite.cli.common.failure import Failure
from blazarlite.cli.common.output import counted, example, say
from blazarlite.cli.server.settings import FILE, absent_database, with_settings

if TYPE_CHECKING:
    from blazarlite.config import Settings


@click.command(epilog=example("check --database sqlite:///blazarlite.db"))
@with_settings
def check(settings: "Settings") -> None:
    """Verify that the ledger keeps its promises. Prints each breach, and exits 1 if any."""
    from blazarlite.app import open_context
    from blazarlite.services.check import find_breaches

    was_absent = absent_database(settings)
    with closing(open_context(settings)) as context:
        breaches = list(find_breaches(context))
    for breach in breaches:
        say(breach)
    if breaches:
        raise Failure(f"The ledger has {counted(len(breaches), 'broken promise')}.")
    if was_absent:
        # A mistyped address must not pass for a faultless ledger.
        say(f"There was no database at {was_absent}, so an empty one was made.")
    else:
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
@click.argument("file", type=FILE)
def db_backup(settings: "Settings", file: Path) -> None:
    """Copy a SQLite database to a new file, safely even while it is served."""
    from blazarlite.store.database import Database
    from blazarlite.store.migrate import backup

    with closing(Database(settings.database)) as database:
        backup(database, file)
    say(f"Backed up to {file}.")
