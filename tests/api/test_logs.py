"""The JSON log, and the probe at /healthz."""

import io
import json
import logging
from contextlib import contextmanager

import pytest
from sqlalchemy import Engine, event
from sqlalchemy.exc import OperationalError

from blazarlite.logs import JsonFormatter
from tests.support import add_host, book, ok, refused, run_to


@pytest.fixture
def entries(caplog):
    """Returns what was logged since the last call."""
    caplog.set_level(logging.INFO, "blazarlite")

    handler = logging.StreamHandler(io.StringIO())
    handler.setFormatter(JsonFormatter())

    def take():
        lines = handler.setStream(io.StringIO()).getvalue().splitlines()
        return [json.loads(line) for line in lines]

    logging.root.addHandler(handler)
    yield take
    logging.root.removeHandler(handler)


@contextmanager
def statements_raising(error):
    def throw(*_):
        raise error

    event.listen(Engine, "before_cursor_execute", throw)
    try:
        yield
    finally:
        event.remove(Engine, "before_cursor_execute", throw)


def test_a_request_is_one_line_with_its_id_and_caller_but_not_its_token(member, entries):
    answer = member.get("/v1/leases")
    [entry] = entries()
    assert entry["request_id"] == answer.headers["x-openstack-request-id"]
    assert (entry["method"], entry["path"], entry["status"]) == ("GET", "/v1/leases", 200)
    assert (entry["level"], entry["project_id"], entry["user_id"]) == (
        "info",
        "vision-lab",
        "user-1",
    )
    assert member.environ_base["HTTP_X_AUTH_TOKEN"] not in json.dumps(entry)


def test_a_path_cannot_forge_a_line(admin, entries):
    admin.get('/x%0A{"level":"error"}%1B%E2%80%A8')
    [entry] = entries()
    assert (entry["path"], entry["status"]) == ('/x\n{"level":"error"}\x1b\u2028', 404)


def test_an_internal_error_is_told_to_the_log_alone_under_the_requests_id(admin, entries):
    with statements_raising(RuntimeError("a private detail")):
        answer = admin.get("/v1/leases")
    assert "private" not in refused(answer, 500)
    error, request = entries()
    assert "a private detail" in error["exception"]
    assert error["request_id"] == request["request_id"] == answer.headers["x-openstack-request-id"]


def test_a_failed_driver_call_names_its_lease_and_no_request(box, admin, driver, entries):
    add_host(admin)
    lease = book(admin, "10:00", "11:00")
    driver.fail("on_start")
    entries()
    run_to(box, "10:00")
    [entry] = entries()
    assert (entry["lease_id"], entry["error"]) == (lease["id"], "the cloud is away")
    assert "request_id" not in entry


def test_healthz_needs_no_token_and_follows_the_database(box, entries):
    anyone = box.app.test_client()
    assert ok(anyone.get("/healthz")) == {"status": "ok"}
    entries()
    with statements_raising(OperationalError("SELECT", {}, OSError("db-7 refuses"))):
        answer = anyone.get("/healthz")
    assert "db-7" not in refused(answer, 503, name="ServiceUnavailable")
    assert int(answer.headers["Retry-After"]) > 0
    assert "db-7 refuses" in entries()[0]["error"]
    ok(anyone.get("/healthz"))
