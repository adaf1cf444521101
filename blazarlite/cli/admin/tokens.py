"""`blazarlite token`"""

import os
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from blazarlite.cli.common import options, times
from blazarlite.cli.common.client import connect
from blazarlite.cli.common.output import (
    example,
    json_option,
    print_json,
    print_outcome,
    print_table,
    say,
    warn,
)
from blazarlite.cli.people.options import expiry_option, expiry_text, role_option
from blazarlite.cli.server.settings import (
    absent_database,
    chosen_settings,
    open_existing,
    settings_options,
)
from blazarlite.client import Json, credentials

if TYPE_CHECKING:
    from blazarlite.config import Settings
    from blazarlite.context import Context

_CREATE = "token create --project vision-lab --user user-1"
_DEFAULT_DATABASE = "blazarlite.db"
"""As in the settings, which are slow to import."""

_where_options = options.together(
    settings_options,
    click.option(
        "--remote",
        is_flag=True,
        help="Ask the server, even if there is a database here.",
    ),
)


def _local_settings(remote: bool, database: str | None, config: Path | None) -> "Settings | None":
    """Return the settings of the local database, or None if the server is to be asked.

    It is asked with --remote, or if a server is known and no database is.
    """
    if remote:
        if _is_database_named():
            raise click.UsageError("--remote does not go with --database or --config.")
        return None
    if not (database or config) and _has_server() and not Path(_DEFAULT_DATABASE).exists():
        return None
    return chosen_settings(database, config)


def _is_database_named() -> bool:
    source = click.get_current_context().get_parameter_source
    return ParameterSource.COMMANDLINE in (source("database"), source("config"))


def _has_server() -> bool:
    if os.environ.get("BLAZARLITE_URL"):
        return bool(os.environ.get("BLAZARLITE_TOKEN") or credentials.logins())
    return any(login.in_use for login in credentials.logins())


def _open(settings: "Settings") -> "closing[Context]":
    from blazarlite.app import open_context

    address = absent_database(settings)
    context = open_context(settings)
    if address:
        # In the wrong folder, the list would be empty and a new token of no use.
        warn(f"There was no database at {address}, so an empty one was made.")
    return closing(context)


@click.group(epilog=example(_CREATE, "token list --remote"))
def token() -> None:
    """Manage who may use the API.

    These commands open the database, if there is one in this folder or one is named. Otherwise,
    or with --remote, they ask the server, where users manage their own tokens and admins all.
    """


@token.command(
    "create",
    epilog=example(
        "token create --role reader --expires 7d",
        _CREATE,
        f"{_CREATE} --expires 90d --email user-1@example.org --remote",
    ),
)
@click.option("--project", help="Whose leases it sees and makes. Your own by default.")
@click.option("--user", help="Recorded on its leases. Yourself by default.")
@role_option("By default member for someone else, and your own for yourself.")
@expiry_option("By default never, or for yourself when your present token does.")
@click.option("--email", metavar="ADDRESS", help="Where mail about the user's leases goes.")
@_where_options
@json_option
def token_create(
    project: str | None,
    user: str | None,
    role: str | None,
    expires: Json | None,
    email: str | None,
    as_json: bool,
    **where: Any,
) -> None:
    """Make a token and print it, this once."""
    fields = options.given(project_id=project, user_id=user, role=role, email=email)
    fields |= expires or {}
    if project is None and user is None and not _is_database_named():
        # Only a server knows who asks.
        where["remote"] = True
    if settings := _local_settings(**where):
        if project is None or user is None:
            raise click.UsageError("A token from the database needs both --project and --user.")
        from blazarlite.dates import parse_when
        from blazarlite.model.requests import NewToken
        from blazarlite.services.identity.tokens import OPERATOR, issue_token

        if "expires_at" in fields:
            fields["expires_at"] = parse_when(fields["expires_at"])
        with _open(settings) as context:
            made = issue_token(context, OPERATOR, NewToken(**fields))
    else:
        made = connect().send("POST", "/tokens", fields)["token"]
    print_outcome(made, as_json, made["secret"])


@token.command("list", epilog=example("token list", "token list --remote --json"))
@_where_options
@json_option
def token_list(as_json: bool, **where: Any) -> None:
    """List the tokens, without their secrets."""
    if settings := _local_settings(**where):
        from blazarlite.services.identity.tokens import OPERATOR, list_tokens

        with _open(settings) as context:
            tokens = list_tokens(context, OPERATOR)
    else:
        tokens = connect().get("/tokens")["tokens"]
    if as_json:
        print_json(tokens)
        return
    keys = ("id", "project_id", "user_id", "role", "email")
    print_table(
        ["Id", "Project", "User", "Role", "E-mail", "Created", "Expires"],
        (
            [*(listed[key] for key in keys), times.local(listed["created_at"]), expiry_text(listed)]
            for listed in tokens
        ),
    )


@token.command("revoke", epilog=example("token revoke 6f1c0f0e-52b4-4d5c-9a53-0c7d1e2b8a41"))
@click.argument("reference", metavar="TOKEN")
@_where_options
def token_revoke(reference: str, **where: Any) -> None:
    """Revoke a token, given its id or, where the database is, the token itself."""
    if settings := _local_settings(**where):
        from blazarlite.services.identity.tokens import OPERATOR, revoke_token

        with open_existing(settings) as context:
            revoke_token(context, OPERATOR, reference)
    else:
        # A secret in a path would reach the logs of the server and of any proxy.
        advice = "To ask the server, give an id from `token list`."
        token_id = options.id_to_revoke(reference, advice)
        connect().send("DELETE", f"/tokens/{token_id}")
    say("Revoked.")
