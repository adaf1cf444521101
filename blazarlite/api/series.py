"""The series routes."""

from blazarlite.api.routing import Blueprint

routes = Blueprint("Series", "/v1/series", "Leases that repeat.")
