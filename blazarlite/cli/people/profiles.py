"""Changing a user without undoing what someone else has changed meanwhile."""

from collections.abc import Callable
from contextlib import suppress

from blazarlite.cli.common.failure import Failure
from blazarlite.client import Connection, Json, PreconditionFailed, segment

ME = "me"

_TRIES = 5


def user_path(user_id: str) -> str:
    return f"/users/{segment(user_id)}"


def create_user(client: Connection, user_id: str, fields: Json) -> Json:
    if user_id == ME:
        raise Failure(f"{ME!r} stands for yourself, and cannot be a user's id.")
    try:
        return dict(client.send("PUT", user_path(user_id), fields, {"If-None-Match": "*"})["user"])
    except PreconditionFailed:
        raise Failure(f"The user {user_id} exists already; see `user set`.") from None


def change_user(client: Connection, user_id: str, change_of: Callable[[Json], Json]) -> Json:
    """Read a user, and send the change that follows from that. Starts over if they have changed."""
    for _ in range(_TRIES):
        reply, etag = client.get_with_version(user_path(user_id))
        if not (change := change_of(reply["user"])):
            return dict(reply["user"])
        with suppress(PreconditionFailed):
            return dict(client.send("PUT", user_path(user_id), change, {"If-Match": etag})["user"])
    raise Failure("Someone else keeps changing that user, so nothing was done. Try again.")
