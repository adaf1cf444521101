"""The routes by which admins let agents join, and those that agents call."""

from functools import cache
from typing import Any

import flask
from flask import Response, current_app, g, request
from marshmallow import Schema

from blazarlite import bundle
from blazarlite.api import agent_schemas as schemas
from blazarlite.api.routing import Blueprint, context, for_admins, reply
from blazarlite.errors import TooManyRequests
from blazarlite.services.agents import commands, enrollments, inviting, joining, silence, syncing

routes = Blueprint("Agents", "/v1", "Letting the agents on plain machines join. For admins.")
own_routes = flask.Blueprint("agent", __name__, url_prefix="/v1/agent")
"""The agents' side. It is between blazarlite's own programs, and so not part of the API."""

_AGENTS_TURN = "\0agents"
"""All agents together take turns as one project does. No project can have this name."""


@routes.post("/enrollments")
@for_admins
@routes.body(schemas.NewEnrollment, required=False)
@routes.response(201, schemas.EnrollmentReply)
def create_enrollment(body: dict[str, Any]) -> Response:
    """Let agents join

    Whoever has the secret can add hosts, and take over those that have no agent.
    """
    hosts, seconds = body["hosts"] or 1, body["duration_seconds"] or 3600
    invitation = inviting.Invitation(hosts, seconds, body.get("url"), body.get("fingerprint"))
    listener = current_app.extensions["listener"]
    return reply(201, enrollment=inviting.invite(context(), invitation, listener, request.url_root))


@routes.get("/enrollments")
@for_admins
@routes.response(200, schemas.EnrollmentsReply)
def list_enrollments() -> Response:
    """List the enrollments that can still be used"""
    return reply(enrollments=enrollments.list_enrollments(context()))


@routes.delete("/enrollments/<enrollment_id>")
@for_admins
@routes.response(204)
def revoke_enrollment(enrollment_id: str) -> Response:
    """Revoke an enrollment

    The agents that have joined stay.
    """
    enrollments.revoke_enrollment(context(), enrollment_id)
    return Response(status=204)


@routes.delete("/os-hosts/<host_id>/agent")
@for_admins
@routes.response(204)
def detach_agent(host_id: str) -> Response:
    """Revoke a host's agent

    The host stays, and another agent can join for it. Nothing is stopped on the machine.
    """
    joining.detach_agent(context(), host_id)
    return Response(status=204)


def calling_agent() -> joining.CallingAgent:
    """Check the request's credential as an agent's, and wait for the agents' turn."""
    agent = joining.identify_agent(context(), _secret())
    try:
        context().work_limit.admit(_AGENTS_TURN)
    except TooManyRequests as refusal:
        refusal.retry_after = silence.turn_away(context(), agent.id)
        raise
    return agent


def agent_body(schema: type[Schema]) -> Any:
    return Blueprint.ARGUMENTS_PARSER.parse(_made_once(schema), request, location="json")


@cache
def _made_once(schema: type[Schema]) -> Schema:
    return schema()


def _secret() -> str:
    context().server.require_usable_settings()
    return request.headers.get("X-Auth-Token", "").strip()


@own_routes.get("/zipapp")
def download() -> Response:
    """Hand the agent to anyone, as it holds nothing of this site."""
    return Response(bundle.build(), mimetype="application/zip")


@own_routes.post("/join")
def join() -> Response:
    joining.require_enrollment(context(), _secret())
    context().work_limit.admit(_AGENTS_TURN)
    return reply(201, **joining.join(context(), _secret(), agent_body(schemas.Joining)))


@own_routes.post("/sync")
def sync() -> Response:
    answer = syncing.sync(context(), calling_agent(), agent_body(schemas.Sync))
    g.is_routine = True
    return reply(**answer)


@own_routes.post("/output")
def take_output() -> Response:
    offset = commands.take_output(context(), calling_agent(), agent_body(schemas.Output))
    g.is_routine = True
    return reply(offset=offset)


@own_routes.delete("")
def leave() -> Response:
    joining.detach_agent(context(), str(calling_agent().host_id))
    return Response(status=204)
