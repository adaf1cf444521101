"""The frame of each page, and the headers and error pages that all pages share."""

from typing import Any

from flask import Blueprint, Response, g, make_response, redirect, render_template, request, url_for

from blazarlite.api.errors import error_reply
from blazarlite.api.routing import context
from blazarlite.errors import (
    CloudUnavailable,
    Forbidden,
    NotFound,
    ServiceUnavailable,
    Unauthorized,
)
from blazarlite.model.host_fields import FIELDS
from blazarlite.scheduling.writing import present_time
from blazarlite.services.identity.sessions import projects_to_choose, session_id
from blazarlite.web import sign_in
from blazarlite.web.sign_in import session_cookie, signed_in

routes = Blueprint(
    "web", __name__, url_prefix="/ui", template_folder="templates", static_folder="static"
)
routes.register_blueprint(sign_in.routes)

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
    " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_PAGES = {
    "/": "calendar",
    "/book": "book",
    "/leases": "leases",
    "/leases/<lease_id>": "lease",
    "/quota": "quota",
    "/costs": "costs",
    "/demand": "demand",
    "/hosts": "hosts",
    "/device": "device",
    "/people": "people",
    "/person": "person",
    "/account": "account",
}


def _page(name: str, **values: Any) -> Response:
    try:
        g.caller = signed_in()
    except (Unauthorized, Forbidden):
        here = request.full_path.removesuffix("?")
        return make_response(redirect(url_for("web.sign_in.form", next=here)))
    frame = render_template(
        f"{name}.html",
        page=name,
        me=g.caller,
        now=present_time(context()),
        session_id=session_id(session_cookie()),
        owner_only=context().settings.leases.owner_only,
        notice_minutes=context().settings.leases.preempt_notice_minutes,
        idle=context().settings.idle,
        see_owners=context().settings.api.members_see_owners,
        projects=projects_to_choose(context(), g.caller),
        driver=context().settings.driver.name,
        has_cloud=context().inventory is not None,
        host_fields=sorted(FIELDS),
        **values,
    )
    return make_response(frame)


for _path, _name in _PAGES.items():
    routes.add_url_rule(_path, _name, _page, defaults={"name": _name})


@routes.get("/<path:_address>")
def unknown(_address: str) -> Response:
    raise NotFound("There is no such page.")


@routes.errorhandler(NotFound)
@routes.errorhandler(ServiceUnavailable)
@routes.errorhandler(CloudUnavailable)
def _problem_page(error: Exception) -> Response:
    """The API's status, headers and message, for a person to read."""
    response = error_reply(error)
    response.set_data(render_template("problem.html", problem=response.get_json()["error_message"]))
    response.mimetype = "text/html"
    return response


@routes.after_request
def _protect(response: Response) -> Response:
    response.headers["Content-Security-Policy"] = _POLICY
    response.headers["Referrer-Policy"] = "same-origin"
    response.headers.setdefault("Cache-Control", "no-store")
    return response
