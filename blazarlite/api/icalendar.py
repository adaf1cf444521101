"""The calendar export routes."""

from blazarlite.api.routing import Blueprint

routes = Blueprint("Calendar export", "/v1", "Leases for a calendar program.")
