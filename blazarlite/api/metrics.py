"""The metrics routes."""

from blazarlite.api.routing import Blueprint

routes = Blueprint("Metrics", "/metrics", "Figures for Prometheus.")
