"""`blazarlite user ...`"""

from typing import BinaryIO

import click

from blazarlite.cli.common import options
from blazarlite.cli.common.client import connect
from blazarlite.cli.common.files import read_source
from blazarlite.cli.common.output import (
    example,
    json_option,
    print_fields,
    print_json,
    print_list,
    print_outcome,
)
from blazarlite.cli.common.projects import warn_of_project
from blazarlite.cli.lazy import LazyCommands
from blazarlite.cli.people import keys
from blazarlite.cli.people.options import role_option
from blazarlite.cli.people.profiles import ME, create_user, user_path
from blazarlite.client import Json, query

_CREATE = "user create user-1 --project vision-lab --email user-1@example.org"
_COMMANDS = {
    "delete": "people.leaving:delete",
    "import": "people.bulk:import_",
    "key": "people.keys:key",
}

_user_argument = click.argument("user_id", metavar="USER")
_self_argument = click.argument("user_id", metavar="[USER]", default=ME)
_profile_options = options.together(
    click.option("--name", metavar="TEXT", help="To show beside the id."),
    click.option("--timezone", metavar="ZONE", help="For the times in mail; like Europe/Berlin."),
    click.option("--email", metavar="ADDRESS", help="Where mail about their leases goes."),
    click.option("--unix-name", metavar="NAME", help="Their account on the hosts."),
    click.option("--subject", metavar="TEXT", help="Whom the OpenID provider knows them as."),
)


@click.group(
    commands=LazyCommands(_COMMANDS),
    epilog=example("user show", "user key add id_ed25519.pub", _CREATE),
)
def user() -> None:
    """Manage your profile and SSH keys. Admins manage everyone's. As a USER, `me` is you."""


@user.command("list", epilog=example("user list", "user list --project vision-lab"))
@click.option("--project", metavar="NAME", help="Only its members.")
@json_option
def list_(project: str | None, as_json: bool) -> None:
    """List the users of your project, or for an admin all."""
    client = connect()
    users = client.get(f"/users?{query(project_id=project)}")["users"]
    if not users:
        warn_of_project(client, project)
    headings = ["User", "Name", "E-mail", "Projects", "Keys", "State"]
    print_list(users, as_json, headings, _list_row, "No user matches.")


@user.command(epilog=example("user show", "user show user-1"))
@_self_argument
@json_option
def show(user_id: str, as_json: bool) -> None:
    """Show a user, by default yourself."""
    _show(connect().get(user_path(user_id))["user"], as_json)


@user.command(epilog=example(_CREATE))
@_user_argument
@click.option("--project", "projects", multiple=True, metavar="NAME", help="To join. Repeatable.")
@role_option("In those projects; member by default.")
@_profile_options
@click.option("--key", type=click.File("rb"), metavar="FILE", help="A .pub file with their key.")
@json_option
def create(
    user_id: str,
    projects: tuple[str, ...],
    role: str | None,
    key: BinaryIO | None,
    as_json: bool,
    **profile: str | None,
) -> None:
    """Make a user, and any of their projects that is new. For admins."""
    if role and not projects:
        raise click.UsageError("--role needs --project.")
    fields = _fields(profile) | {"projects": dict.fromkeys(projects, role or "member")}
    if key:
        fields["ssh_keys"] = keys.read_keys(read_source(key))
    _show(create_user(connect(), user_id, fields), as_json)


@user.command(
    "set", epilog=example("user set --timezone Europe/Berlin", "user set user-1 --unix-name u1")
)
@_self_argument
@_profile_options
@json_option
def set_(user_id: str, as_json: bool, **profile: str | None) -> None:
    """Change a user, by default yourself. An empty value clears a field.

    Users set their own name and time zone, and the rest needs an admin.
    """
    if not (fields := _fields(profile)):
        raise click.UsageError("Nothing to change; give an option such as --name or --timezone.")
    _show(_change(user_id, fields), as_json)


@user.command(epilog=example("user disable user-1"))
@_user_argument
@json_option
def disable(user_id: str, as_json: bool) -> None:
    """Stop a user's tokens, sessions, feeds and keys. Their leases stay."""
    changed = _change(user_id, {"disabled": True})
    print_outcome(changed, as_json, f"Disabled {changed['id']}. Their leases stay.")


@user.command(epilog=example("user enable user-1"))
@_user_argument
@json_option
def enable(user_id: str, as_json: bool) -> None:
    """Let a disabled user back in."""
    changed = _change(user_id, {"disabled": False})
    advice = "" if changed["projects"] else " They are in no project; see `project add`."
    print_outcome(changed, as_json, f"Enabled {changed['id']}.{advice}")


def _fields(profile: dict[str, str | None]) -> Json:
    return {name: value or None for name, value in options.given(**profile).items()}


def _change(user_id: str, fields: Json) -> Json:
    # Without the header, an admin's slip in the id would make a user.
    return dict(connect().send("PUT", user_path(user_id), fields, {"If-Match": "*"})["user"])


def _projects(found: Json) -> str:
    return ", ".join(f"{project} ({role})" for project, role in found["projects"].items())


def _state(found: Json) -> str:
    return "disabled" if found["disabled"] else "enabled"


def _list_row(found: Json) -> list[object]:
    key_count = len(found["ssh_keys"]) if "ssh_keys" in found else None
    shown = [found["id"], found["name"], found.get("email"), _projects(found)]
    return [*shown, key_count, _state(found)]


def _show(found: Json, as_json: bool) -> None:
    if as_json:
        print_json(found)
        return
    numbered = enumerate(found.get("ssh_keys", []), start=1)
    print_fields(
        {
            "User": found["id"],
            "Name": found["name"],
            "State": _state(found),
            "Projects": _projects(found) or "none",
            "E-mail": found.get("email"),
            "Time zone": found.get("timezone"),
            "Unix name": found.get("unix_name"),
            "Subject": found.get("subject"),
            **{f"Key {number}": keys.described(line) for number, line in numbered},
        }
    )
