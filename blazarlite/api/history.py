"""The history routes."""

from blazarlite.api.routing import Blueprint

routes = Blueprint("History", "/v1/leases", "What has happened to a lease.")
