"""A request that comes from a parent zone."""

import re

from flask import Response, after_this_request, request

from blazarlite.errors import InvalidInput, Unauthorized
from blazarlite.senders.zone import SECONDS_HEADER, SITE_HEADER, VISITED_HEADER
from blazarlite.services.caller import Parent
from blazarlite.services.context import Context
from blazarlite.services.zones.registry import own_site


def asking_parent(context: Context, may_act_for_projects: bool) -> Parent | None:
    """If there is one, the reply tells it which site this is."""
    seconds = request.headers.get(SECONDS_HEADER)
    if seconds is None:
        return None
    # With any other token, all of the parent's projects would be one project here.
    if not may_act_for_projects:
        raise Unauthorized("A parent zone needs an admin token that this site has issued.")
    if not re.fullmatch(r"[0-9]{1,3}(\.[0-9]{1,9})?", seconds):
        raise InvalidInput(f"{SECONDS_HEADER}: must be a number of seconds")
    site = own_site(context)

    @after_this_request
    def name_site(response: Response) -> Response:
        response.headers[SITE_HEADER] = site
        return response

    visited = filter(None, request.headers.get(VISITED_HEADER, "").split(","))
    return Parent(frozenset(visited), float(seconds))
