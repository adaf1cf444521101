"""The moves routes."""

from blazarlite.api.routing import Blueprint

routes = Blueprint("Moves", "/v1/moves", "Shifting a reservation's slots to another host.")
