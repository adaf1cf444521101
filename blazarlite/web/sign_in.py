"""Signing in with a token or an OpenID provider, choosing a project, and signing out."""

import re
from typing import Any

from flask import Blueprint, Response, g, make_response, redirect, render_template, request, url_for

from blazarlite.api.credentials import COOKIE, require_same_origin, session_credentials
from blazarlite.api.routing import context, reply
from blazarlite.errors import CloudUnavailable, Conflict, Forbidden, Unauthorized
from blazarlite.model.caller import Caller
from blazarlite.model.limits import MAX_NAME
from blazarlite.services.identity import oidc, sessions
from blazarlite.services.identity.authentication import Credentials, authenticate
from blazarlite.store.models import TokenKind

routes = Blueprint("sign_in", __name__)

MAX_NEXT = 1000
"""A longer address is not taken along to a provider, as they limit the size of `state`."""

_OWN_PAGE = re.compile(r"/ui/[!-\[\]-~]*")
_ERROR_CODE = re.compile(r"[a-z_]{1,40}")
_REFUSALS = (Unauthorized, Forbidden, Conflict, CloudUnavailable)


def signed_in() -> Caller:
    """Identify the caller by the session's cookie.

    The cookie alone gets a page's frame, which shows nothing but who has signed in.
    """
    return authenticate(context(), Credentials(session_cookie(), TokenKind.SESSION))


def session_cookie() -> str:
    return request.cookies.get(COOKIE, "")


@routes.app_context_processor
def _for_templates() -> dict[str, Any]:
    settings = context().settings.oidc
    return {
        "provider": settings.label if settings.issuer else None,
        "link_status": lambda: oidc.link_status(context(), g.caller),
    }


@routes.get("/session")
def who_is_signed_in() -> Response:
    """Tell an open page whether the browser's session is still the one that it was made for."""
    g.caller = caller = authenticate(context(), session_credentials())
    session_id = sessions.session_id(session_cookie())
    return reply(id=session_id, user=caller.user_id, project=caller.project_id, role=caller.role)


@routes.get("/sign-in")
def form() -> str:
    problem = None
    try:
        if session_cookie():
            signed_in()
    except _REFUSALS as error:
        problem = str(error)
    return render_template("sign_in.html", problem=problem, next=_next())


@routes.post("/sign-in")
def with_token() -> Response:
    require_same_origin()
    secret = request.form.get("token", "").strip()
    try:
        g.caller, cookie = sessions.sign_in_with_token(context(), secret, _key())
    except _REFUSALS as error:
        return _form_again(error, _next())
    return _enter(cookie, _next())


@routes.post("/oidc/begin")
def to_provider() -> Response:
    require_same_origin()
    try:
        link_to = ""
        if "link" in request.form:
            g.caller = authenticate(context(), _session())
            oidc.require_linkable(context(), g.caller)
            link_to = g.caller.user_id
        wanted = _next() if len(_next()) <= MAX_NEXT else "/ui/"
        asked = oidc.SignInRequest(wanted, request.form.get("project", "")[:MAX_NAME], link_to)
        address = oidc.begin_sign_in(context(), _key(), _callback_address(), asked)
    except _REFUSALS as error:
        return _form_again(error, _next())
    # A redirect would count as the form's target, which the content security policy keeps here.
    response = make_response(render_template("sign_in_leaving.html", address=address))
    response.headers["Refresh"] = f"0; url={address}"
    return response


@routes.get("/oidc/callback")
def back_from_provider() -> str:
    """Have the browser send the provider's answer on, beside its key."""
    oidc.configured(context())
    return render_template("sign_in_returning.html", answer=request.args)


@routes.post("/oidc/finish")
def with_provider() -> Response:
    require_same_origin()
    wanted = "/ui/"
    try:
        grant, asked = oidc.resume_sign_in(context(), request.form.get("state", ""), _key())
        wanted = asked.next
        done = oidc.finish_sign_in(context(), grant, asked, _code(), _session())
    except _REFUSALS as error:
        return _form_again(error, wanted)
    g.caller = done.caller
    return _enter(done.cookie, url_for(".choice", next=wanted) if done.must_choose else wanted)


@routes.get("/signed-in")
def in_another_tab() -> Response:
    """Where a sign-in ends that the "Sign in again" dialog has opened."""
    try:
        g.caller = signed_in()
    except _REFUSALS as error:
        return _form_again(error, request.path)
    return make_response(render_template("signed_in.html", me=g.caller))


@routes.get("/choose-project")
def choice() -> Response:
    try:
        g.caller = signed_in()
    except _REFUSALS as error:
        return _form_again(error, _next())
    projects = sessions.projects_to_choose(context(), g.caller)
    if len(projects) < 2:
        return make_response(redirect(_next()))
    page = render_template("choose_project.html", me=g.caller, projects=projects, next=_next())
    return make_response(page)


@routes.post("/choose-project")
def switch() -> Response:
    require_same_origin()
    project_id = request.form.get("project", "")
    try:
        g.caller, cookie = sessions.switch_project(context(), _session(), project_id)
    except Unauthorized as error:
        return _form_again(error, _next())
    except Forbidden as error:
        return make_response(render_template("problem.html", problem=str(error)), error.status)
    return _enter(cookie, _next())


@routes.post("/sign-out")
def sign_out() -> Response:
    require_same_origin()
    sessions.end_session(context(), session_cookie())
    response = make_response(redirect(url_for(".form"), 303))
    response.delete_cookie(COOKIE, httponly=True, samesite="Lax")
    return response


def _key() -> str:
    return request.form.get("key", "")


def _session() -> Credentials:
    """The browser's session, as a form shows it."""
    return Credentials(session_cookie(), TokenKind.SESSION, key=_key())


def _next() -> str:
    """Where to go afterwards. It is always one of our own pages."""
    wanted = request.args.get("next", "")
    return wanted if _OWN_PAGE.fullmatch(wanted) else "/ui/"


def _code() -> str:
    if error := request.form.get("error"):
        if error == "access_denied":
            raise Unauthorized("The sign-in was cancelled, or the provider has refused it.")
        named = f" ({error})" if _ERROR_CODE.fullmatch(error) else ""
        raise Unauthorized(f"The provider could not sign you in{named}.")
    if not (code := request.form.get("code")):
        raise Unauthorized("The provider has sent no code; sign in anew.")
    return code


def _callback_address() -> str:
    # Behind a proxy, only the browser's own word shows which address it uses.
    used = request.headers.get("Origin")
    site = oidc.configured(context()).public_url.removesuffix("/")
    # It would come back to another origin's storage, which does not have its key.
    if site and used and used != site.lower():
        raise Forbidden(f"Signing in with the provider works only at {site}/ui/")
    return (site or used or request.host_url.removesuffix("/")) + url_for(".back_from_provider")


def _form_again(
    error: Unauthorized | Forbidden | Conflict | CloudUnavailable, wanted: str
) -> Response:
    page = render_template("sign_in.html", problem=str(error), next=wanted)
    return make_response(page, error.status)


def _enter(cookie: str, address: str) -> Response:
    """Give the browser a new session in place of the one that it had, and send it on."""
    sessions.end_session(context(), session_cookie())
    response = make_response(redirect(address, 303))
    # Behind a proxy that ends TLS, only the browser's own word shows that it uses HTTPS.
    is_https = request.is_secure or request.headers.get("Origin", "").startswith("https:")
    response.set_cookie(COOKIE, cookie, httponly=True, samesite="Lax", secure=is_https)
    return response
