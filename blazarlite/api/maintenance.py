"""The maintenance routes."""

from blazarlite.api.routing import Blueprint

routes = Blueprint("Maintenance", "/v1/maintenance", "Windows in which hosts take no bookings.")
