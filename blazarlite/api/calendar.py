"""The calendar route."""

from blazarlite.api.routing import Blueprint

routes = Blueprint("Calendar", "/v1/calendar", "Hosts against time.")
