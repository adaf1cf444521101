"""`blazarlite lease export-ics`"""

from typing import BinaryIO

import click

from blazarlite.cli.common.client import connect
from blazarlite.cli.common.failure import Failure
from blazarlite.cli.common.output import example
from blazarlite.cli.leases.lookup import lease_query
from blazarlite.cli.leases.options import filter_options


@click.command("export-ics", epilog=example("lease export-ics --user user-1 --output leases.ics"))
@filter_options
@click.option(
    "--output",
    "-o",
    type=click.File("wb", lazy=True),
    default="-",
    metavar="FILE",
    help="In place of standard output.",
)
def export_ics(output: BinaryIO, **filters: str | None) -> None:
    """Write what `lease list` shows as iCalendar, for a calendar program."""
    client = connect()
    calendar = client.text(f"/leases.ics?{lease_query(client, **filters)}")
    if not calendar.startswith("BEGIN:VCALENDAR"):
        raise Failure(f"{client.url} did not answer with a calendar.")
    output.write(calendar.encode())
