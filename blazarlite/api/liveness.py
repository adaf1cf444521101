"""The probe for load balancers."""

from flask import Blueprint, Response

from blazarlite.api.routing import context, reply
from blazarlite.services.ledger import ping

routes = Blueprint("liveness", __name__)


@routes.get("/healthz")
def probe() -> Response:
    ping(context())
    return reply(status="ok")
