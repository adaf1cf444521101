"""The `blazarlite` command.

A command's module is imported only when it is used, and the server only by the commands that
open the database, so that the others start quickly.
"""

import io
import sys
from collections.abc import Sequence

import click

from blazarlite.cli.common.failure import ExitCode, Failure
from blazarlite.cli.common.output import example, printable
from blazarlite.cli.lazy import LazyCommands
from blazarlite.errors import BlazarliteError

_COMMANDS = {
    "agent": "hosts.machine:agent",
    "apply-settings": "server.serve:apply_settings",
    "calendar": "calendar.command:calendar",
    "check": "server.database:check",
    "completion": "completion:completion",
    "db": "server.database:db",
    "demand": "admin.demand:demand",
    "demo": "demo.command:demo",
    "feed": "admin.feeds:feed",
    "host": "hosts.commands:host",
    "import-blazar": "server.import_blazar:import_blazar",
    "kubernetes": "admin.kubernetes:kubernetes",
    "lease": "leases.commands:lease",
    "login": "people.login:login",
    "logout": "people.login:logout",
    "maintenance": "admin.maintenance:maintenance",
    "move": "admin.moves:move",
    "notification": "admin.notifications:notification",
    "offer": "leases.offers:offer",
    "project": "people.projects:project",
    "quota": "admin.quotas:quota",
    "rate": "admin.rates:rate",
    "run": "access.run:run",
    "series": "leases.series:series",
    "serve": "server.serve:serve",
    "statement": "admin.usage:statement",
    "token": "admin.tokens:token",
    "usage": "admin.usage:usage",
    "user": "people.users:user",
    "whoami": "people.saved:whoami",
    "zone": "admin.zones:zone",
}


@click.group(
    commands=LazyCommands(_COMMANDS),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=example(
        "demo --serve",
        "serve",
        "login https://leases.example.org",
        "host add node-1 --vcpus 64 --memory 256G --gpu 4",
        "lease create train --for 2h --vcpus 8 --memory 32G --gpu 2",
        "run --gpu 2 --for 4h -- python train.py",
    ),
)
@click.version_option(package_name="blazarlite")
def blazarlite() -> None:
    """Book compute ahead of time.

    `serve`, `apply-settings`, `check`, `db`, `import-blazar` and, beside it, `token` open the
    database. The others talk to the server at BLAZARLITE_URL with BLAZARLITE_TOKEN, or else to
    the one that you last logged in to or started here.
    """


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name may hold letters that the locale lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    words = _settings_last(sys.argv[1:] if arguments is None else arguments)
    try:
        return int(blazarlite.main(words, "blazarlite", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return ExitCode.USAGE
    except click.ClickException as error:
        return _report(" ".join(error.format_message().split()), error.exit_code)
    except click.Abort as abort:
        # Its cause may say what was left in doubt.
        return _report(f"Interrupted. {abort.__cause__ or ''}".strip(), ExitCode.OTHER)
    except Failure as error:
        return _report(str(error), error.code)
    except (BlazarliteError, OSError) as error:
        from blazarlite.cli.common.client import as_failure

        failure = as_failure(error)
        return _report(str(failure), failure.code)


def _settings_last(words: Sequence[str]) -> list[str]:
    """Move --database and --config from before the command's name to the end of the line."""
    start = 0
    while start < len(words) and words[start].partition("=")[0] in ("--database", "--config"):
        start += 1 if "=" in words[start] else 2
    return [*words[start:], *words[:start]]


def _report(cause: str, code: int) -> int:
    print(f"Error: {printable(cause)}", file=sys.stderr)
    return code
