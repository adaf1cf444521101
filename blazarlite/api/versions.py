"""Blazar's version documents and microversion header."""

from typing import Any

from flask import Blueprint, Response, make_response, redirect, request

from blazarlite.api.routing import reply
from blazarlite.errors import NotAcceptable

HEADER = "OpenStack-API-Version"
VERSION = "1.0"

routes = Blueprint("versions", __name__)


@routes.get("/")
def get_root() -> Response:
    # Anything but a browser accepts JSON at least as gladly.
    wanted = request.accept_mimetypes.best_match(["application/json", "text/html"])
    response = make_response(redirect("/ui/")) if wanted == "text/html" else list_versions()
    response.vary.add("Accept")
    return response


@routes.get("/versions")
def list_versions() -> Response:
    return reply(300, versions=[_version()])


@routes.get("/v1")
def get_version() -> Response:
    return reply(version=_version())


@routes.before_app_request
def _refuse_other_versions() -> None:
    for entry in request.headers.get(HEADER, "").split(","):
        service, _, version = entry.strip().lower().partition(" ")
        if service == "reservation" and version.strip() not in (VERSION, "latest"):
            raise NotAcceptable(f"{HEADER}: only reservation {VERSION} is supported.")


@routes.after_app_request
def _name_version(response: Response) -> Response:
    response.headers[HEADER] = f"reservation {VERSION}"
    response.vary.add(HEADER)
    return response


def _version() -> dict[str, Any]:
    return {
        "id": f"v{VERSION}",
        "status": "CURRENT",
        "min_version": VERSION,
        "max_version": VERSION,
        "links": [{"rel": "self", "href": f"{request.url_root}v1"}],
    }
