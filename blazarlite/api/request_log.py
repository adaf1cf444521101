"""An id for each request, in its reply and in every log line that it causes, and its count."""

import logging
import time
from uuid import uuid4

from flask import Blueprint, Response, g, request

from blazarlite.api.traffic import traffic
from blazarlite.logs import request_id

log = logging.getLogger(__name__)

hooks = Blueprint("request_log", __name__)


@hooks.before_app_request
def _begin() -> None:
    g.began_at = time.perf_counter()
    request_id.set(f"req-{uuid4()}")


@hooks.after_app_request
def _finish(response: Response) -> Response:
    response.headers["x-openstack-request-id"] = str(request_id.get())
    response.headers["X-Content-Type-Options"] = "nosniff"
    seconds = time.perf_counter() - g.began_at
    traffic().count(response.status_code, seconds, g.get("error"))
    who = {"project_id": g.caller.project_id, "user_id": g.caller.user_id} if "caller" in g else {}
    log.info(
        "request",
        extra={
            "method": request.method,
            "path": request.path,
            "status": response.status_code,
            "milliseconds": round(seconds * 1000, 1),
            **who,
        },
    )
    request_id.set(None)
    return response
