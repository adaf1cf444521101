"""The tokens routes."""

from blazarlite.api.routing import Blueprint

routes = Blueprint("Tokens", "/v1", "Who may call the API.")
