"""The route that shows how delivery stands, and its schemas."""

from flask import Response
from marshmallow import Schema, fields

from blazarlite.api.routing import Blueprint, context, for_admins, reply
from blazarlite.services.notifications import backlog

routes = Blueprint("Notifications", "/v1/notifications", "Webhooks and e-mail. For admins.")


class Receiver(Schema):
    id = fields.String(required=True)
    target = fields.String(required=True, allow_none=True)
    configured = fields.Boolean(required=True)
    waiting = fields.Integer(required=True)
    oldest_at = fields.String(required=True, allow_none=True)
    delivered_at = fields.String(required=True, allow_none=True)
    failures = fields.Integer(required=True, metadata={"description": "Failed tries in a row."})
    retry_at = fields.String(required=True, allow_none=True)
    last_error = fields.String(required=True, allow_none=True)
    last_error_at = fields.String(required=True, allow_none=True)


class ReceiversReply(Schema):
    receivers = fields.List(fields.Nested(Receiver), required=True)


@routes.get("/receivers")
@for_admins
@routes.response(200, ReceiversReply)
def list_receivers() -> Response:
    """List receivers, with the backlog and last error of each

    In the order of the settings, and then the removed ones that still have a backlog.
    """
    return reply(receivers=backlog.list_receivers(context()))
