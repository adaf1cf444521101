"""The lease routes."""

from typing import Any

from flask import Response

from blazarlite.api import lease_schemas as schemas
from blazarlite.api.routing import Blueprint, caller, context, for_writers, reply
from blazarlite.services import lease_queries, leases

routes = Blueprint("Leases", "/v1/leases", "Capacity booked for a window of time.")


@routes.get("")
@routes.query(schemas.LeaseQuery)
@routes.response(200, schemas.LeasesReply)
def list_leases(query: dict[str, Any]) -> Response:
    """List leases

    Oldest first: every project's for an admin, and otherwise the caller's project's.
    """
    return reply(leases=lease_queries.list_leases(context(), caller(), query))


@routes.post("")
@for_writers
@routes.body(schemas.NewLease)
@routes.response(201, schemas.LeaseReply)
def create_lease(fields: dict[str, Any]) -> Response:
    """Book a lease

    All of its reservations are booked, or none, with 409.
    """
    return reply(201, lease=leases.create_lease(context(), caller(), fields))


@routes.get("/<lease_id>")
@routes.response(200, schemas.LeaseReply)
def get_lease(lease_id: str) -> Response:
    """Show a lease"""
    return reply(lease=lease_queries.get_lease(context(), caller(), lease_id))


@routes.put("/<lease_id>")
@for_writers
@routes.body(schemas.LeaseChange)
@routes.response(200, schemas.LeaseReply)
def update_lease(fields: dict[str, Any], lease_id: str) -> Response:
    """Change a lease

    A pending lease may change in any way. An active one may be renamed, move its end and grow.
    An ended one may be renamed.
    """
    return reply(lease=leases.update_lease(context(), caller(), lease_id, fields))


@routes.delete("/<lease_id>")
@for_writers
@routes.response(204)
def delete_lease(lease_id: str) -> Response:
    """Delete a lease

    Its capacity is free at once, and what is bound is released.
    """
    leases.delete_lease(context(), caller(), lease_id)
    return Response(status=204)
