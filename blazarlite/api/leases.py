"""The lease routes."""

from collections.abc import Container
from typing import Any

from flask import Response, request

from blazarlite.api import lease_schemas as schemas
from blazarlite.api.routing import Blueprint, caller, context, for_writers, header_text, reply
from blazarlite.errors import InvalidInput
from blazarlite.services.leases import booking, pod_specs, queries, updating
from blazarlite.services.leases.preconditions import Idempotency, digest

routes = Blueprint("Leases", "/v1/leases", "Capacity booked for a window of time.")


def _header(name: str, about: str) -> Any:
    parameter = {"in": "header", "name": name, "description": about, "schema": {"type": "string"}}
    return [parameter]


IDEMPOTENCY_KEY = _header("Idempotency-Key", "A repeat books nothing more, and answers alike.")
_IF_MATCH = _header("If-Match", "The lease's ETag; 412 if it has changed since.")


def _lease_reply(lease: dict[str, Any], status: int = 200) -> Response:
    response = reply(status, lease=lease)
    response.set_etag(digest(lease))
    return response


def idempotency() -> Idempotency | None:
    key = header_text("Idempotency-Key")
    try:
        return Idempotency(key, digest(request.get_json(force=True))) if key else None
    except RecursionError:
        raise InvalidInput("body: is nested too deeply") from None


def _etags() -> Container[str] | None:
    return request.if_match if "If-Match" in request.headers else None


@routes.get("")
@routes.query(schemas.LeaseQuery)
@routes.response(200, schemas.LeasesReply)
def list_leases(query: dict[str, Any]) -> Response:
    """List leases

    Oldest first: every project's for an admin, and otherwise the caller's project's.
    """
    return reply(leases=queries.list_leases(context(), caller(), query))


@routes.post("")
@routes.doc(parameters=IDEMPOTENCY_KEY)
@for_writers
@routes.body(schemas.NewLease)
@routes.query(schemas.DryRun)
@routes.response(201, schemas.LeaseReply)
def create_lease(fields: dict[str, Any], query: dict[str, Any]) -> Response:
    """Book a lease

    All of its reservations are booked, or none, with 409.
    """
    return _lease_reply(
        booking.create_lease(context(), caller(), fields, idempotency(), query["dry_run"]), 201
    )


@routes.get("/<lease_id>")
@routes.response(200, schemas.LeaseReply)
def get_lease(lease_id: str) -> Response:
    """Show a lease"""
    return _lease_reply(queries.get_lease(context(), caller(), lease_id))


@routes.get("/<lease_id>/pod-specs")
@routes.response(200, schemas.PodSpecsReply)
def list_pod_specs(lease_id: str) -> Response:
    """Show what a pod needs to run on each reservation

    With the kubernetes driver only.
    """
    return reply(pod_specs=pod_specs.list_pod_specs(context(), caller(), lease_id))


@routes.put("/<lease_id>")
@routes.doc(parameters=_IF_MATCH)
@for_writers
@routes.body(schemas.LeaseChange)
@routes.query(schemas.DryRun)
@routes.response(200, schemas.LeaseReply)
def update_lease(fields: dict[str, Any], query: dict[str, Any], lease_id: str) -> Response:
    """Change a lease

    A pending lease may change in any way. An active one may be renamed, move its end and grow.
    An ended one may be renamed.
    """
    return _lease_reply(
        updating.update_lease(context(), caller(), lease_id, fields, _etags(), query["dry_run"])
    )


@routes.delete("/<lease_id>")
@routes.doc(parameters=_IF_MATCH)
@for_writers
@routes.response(204)
def delete_lease(lease_id: str) -> Response:
    """Delete a lease

    Its capacity is free at once, and what is bound is released.
    """
    updating.delete_lease(context(), caller(), lease_id, _etags())
    return Response(status=204)
