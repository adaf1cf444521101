"""The options for a role and for a token's expiry, which several commands take."""

from contextlib import suppress

import click

from blazarlite.cli.common import options, times
from blazarlite.client import Json

ROLES = ("admin", "member", "reader")
"""The strongest comes first."""


def role_option(about: str) -> options.Decorator:
    return click.option("--role", type=click.Choice(ROLES), help=about)


def expiry_option(about: str) -> options.Decorator:
    about = f"Such as 90d, or a time. {about}"
    return click.option("--expires", type=_expiry, metavar="WHEN", help=about)


def _expiry(text: str) -> Json:
    """Parse an expiry, given as a time or a duration. A duration is left to the server's clock."""
    with suppress(ValueError):
        return {"duration_seconds": times.duration(text)}
    if text.strip().isdigit():
        raise ValueError(f"{text!r} is not a duration such as 90d or a time such as 2027-03-01.")
    return {"expires_at": times.moment(text)}


def expiry_text(token: Json) -> str:
    date = times.local(token["expires_at"]) if token["expires_at"] else "never"
    return f"{date} (expired)" if token.get("expired") else date
