"""The quotas routes."""

from blazarlite.api.routing import Blueprint

routes = Blueprint("Quotas", "/v1/quotas", "How much a project and each of its users may book.")
