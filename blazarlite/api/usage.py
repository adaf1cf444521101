"""The usage routes."""

from blazarlite.api.routing import Blueprint

routes = Blueprint("Usage", "/v1/usage", "What was booked, in resource-hours.")
