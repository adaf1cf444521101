"""The `blazarlite` command.

Everything imported here must stay light. Commands that open the database import the server
when they run, so that the others start quickly.
"""

import sys
from collections.abc import Sequence

import click

from blazarlite.cli import (
    calendar_export,
    database,
    history,
    hosts,
    leases,
    maintenance,
    moves,
    notifications,
    offers,
    quotas,
    series,
    tokens,
    usage,
)
from blazarlite.cli.failure import ExitCode, Failure
from blazarlite.cli.output import example, printable
from blazarlite.errors import BlazarliteError

leases.lease.add_command(calendar_export.export_ics)
leases.lease.add_command(history.history)


@click.group(
    commands=[
        hosts.host,
        leases.lease,
        offers.offer,
        maintenance.maintenance,
        moves.move,
        quotas.quota,
        series.series,
        tokens.token,
        tokens.whoami,
        notifications.notification,
        usage.usage,
        *database.COMMANDS,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=example(
        "serve",
        "host add node-1 --vcpus 64 --memory 256G --gpu 4",
        "lease create train --for 2h --vcpus 8 --memory 32G --gpu 2",
    ),
)
@click.version_option(package_name="blazarlite")
def blazarlite() -> None:
    """Book compute ahead of time.

    `serve`, `token`, `check` and `db` open the database. The others talk to the server at
    BLAZARLITE_URL with BLAZARLITE_TOKEN, or else to the one last started here.
    """


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        return int(blazarlite.main(arguments, "blazarlite", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return ExitCode.USAGE
    except click.ClickException as error:
        return _report(" ".join(error.format_message().split()), error.exit_code)
    except click.Abort:
        return _report("Interrupted.", ExitCode.OTHER)
    except Failure as error:
        return _report(str(error), error.code)
    except (BlazarliteError, OSError) as error:
        return _report(str(error), ExitCode.OTHER)


def _report(cause: str, code: int) -> int:
    print(f"Error: {printable(cause)}", file=sys.stderr)
    return code
