"""The probe for load balancers."""

from flask import Blueprint, Response

from blazarlite.api.routing import context, reply
from blazarlite.services.ledger.transaction import present_time

routes = Blueprint("liveness", __name__)


@routes.get("/healthz")
def probe() -> Response:
    present_time(context())
    return reply(status="ok")
