"""Showing the saved logins and choosing among them, and `blazarlite whoami`."""

import os
from dataclasses import asdict
from datetime import UTC, datetime

import click

from blazarlite.cli.common import times
from blazarlite.cli.common.client import connect
from blazarlite.cli.common.failure import ExitCode, Failure
from blazarlite.cli.common.output import (
    example,
    json_option,
    print_fields,
    print_json,
    print_list,
    warn,
)
from blazarlite.cli.people.options import expiry_text
from blazarlite.client import Connection, Json, credentials
from blazarlite.client.connection import base_url
from blazarlite.client.credentials import Login

OF_TOKEN = ("id", "project_id", "user_id", "role", "expires_at")
"""What a login keeps of its token's view."""


def named_url(typed: str | None) -> str | None:
    """The address that was typed, or else that of BLAZARLITE_URL."""
    if typed is not None:
        return base_url(typed if "://" in typed else f"https://{typed}", "URL")
    url = os.environ.get("BLAZARLITE_URL", "").strip()
    return base_url(url) if url else None


def matching(typed_url: str | None, project: str | None) -> list[Login]:
    url = None if typed_url is None else named_url(typed_url)
    return [
        login
        for login in credentials.logins()
        if url in (None, login.url) and project in (None, login.project_id)
    ]


def chosen(typed_url: str | None, project: str | None) -> Login:
    """Find the login that is meant. Of several, that is the last at the server in use."""
    url = named_url(typed_url)
    candidates = matching(url, project)
    present = url or next((login.url for login in credentials.logins() if login.in_use), None)
    there = [login for login in candidates if login.url == present]
    if there or len(candidates) == 1:
        return (there or candidates)[0]
    if candidates:
        listed = "; ".join(map(described, candidates))
        raise Failure(f"Say which login by its URL: {listed}.", ExitCode.USAGE)
    place = " at ".join(filter(None, [project, url]))
    command = " ".join(filter(None, ["login", url, project and f"--project {project}"]))
    raise Failure(f"You are not logged in{place and f' to {place}'}; see `blazarlite {command}`.")


def described(login: Login) -> str:
    return f"{login.url} as {login.user_id}, {login.role} in {login.project_id}"


def has_expired(login: Login) -> bool:
    return times.from_api(login.expires_at) <= datetime.now(UTC)


def view(login: Login) -> Json:
    shown = {name: value for name, value in asdict(login).items() if name != "token"}
    return shown | {"expired": has_expired(login)}


def print_logins(as_json: bool) -> None:
    views = [view(login) for login in credentials.logins()]
    headings = ["Server", "Project", "User", "Role", "Expires", "In use"]
    print_list(views, as_json, headings, _row, "You are not logged in. See `blazarlite login -h`.")


def _row(login: Json) -> list[str]:
    who = (login[key] for key in ("url", "project_id", "user_id", "role"))
    return [*who, expiry_text(login), "yes" * login["in_use"]]


def warn_if_overruled(login: Login) -> None:
    if os.environ.get("BLAZARLITE_TOKEN"):
        warn("BLAZARLITE_TOKEN is set, and comes first. Unset it to use this login.")
    elif named_url(None) not in (None, login.url):
        warn("BLAZARLITE_URL names another server, and comes first. Unset it to use this login.")


@click.command(epilog=example("whoami"))
@json_option
def whoami(as_json: bool) -> None:
    """Show the server in use, whose token it is sent, and your other projects there."""
    client = connect()
    who = client.get("/whoami")
    if as_json:
        print_json(who)
        return
    print_fields(
        {
            "Server": client.url,
            "Project": who["project_id"],
            "User": who["user_id"],
            "Role": who["role"],
            "E-mail": who["email"],
            "Expires": expiry_text(who),
            "Also in": ", ".join(_other_projects(client, who)),
        }
    )


def _other_projects(client: Connection, who: Json) -> list[str]:
    roles = client.get("/users/me")["user"]["projects"]
    logins = matching(client.url, None) if client.is_login else []
    ready = {
        login.project_id
        for login in logins
        if login.user_id == who["user_id"] and not has_expired(login)
    }
    return [
        f"{project} ({role}{', logged in' if project in ready else ''})"
        for project, role in roles.items()
        if project != who["project_id"]
    ]
