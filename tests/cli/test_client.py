import socket
from contextlib import ExitStack

import pytest

from blazarlite.client import credentials


@pytest.fixture
def mock(listen, home):
    """A server with one fixed answer. Returns its address and the tokens that it was sent."""

    def start(status="200 OK", body=b'{"hosts": []}', headers=(), is_ours=True):
        tokens = []

        def app(environ, start_response):
            tokens.append(environ.get("HTTP_X_AUTH_TOKEN"))
            start_response(status, list(headers))
            return [body]

        url = listen(app)
        if is_ours:
            running.enter_context(credentials.serving(url))
        return url, tokens

    with ExitStack() as running:
        yield start


def test_a_redirect_is_not_followed(run, mock):
    elsewhere, leaked = mock()
    url, _ = mock("302 Found", headers=[("Location", elsewhere)])
    credentials.assign(url, "secret")
    assert f"redirects to {elsewhere}" in run("host list").failure(1)
    assert leaked == []


@pytest.mark.parametrize(("pause", "tries"), [("0", 10), ("3600", 1), ("soon", 1)])
def test_a_request_that_was_one_too_many_is_sent_again(run, mock, pause, tries):
    body = b'{"error_message": "The project has 200 requests under way."}'
    url, sent = mock("429 Too Many Requests", body, [("Retry-After", pause)])
    credentials.assign(url, "secret")
    assert "200 requests under way" in run("host list").failure(1)
    assert len(sent) == tries


@pytest.mark.parametrize(("pause", "tries"), [("0", 10), ("3600", 1), ("soon", 2)])
def test_a_proxy_that_asks_for_a_pause_is_heeded_too(run, mock, pause, tries):
    url, sent = mock("429 Too Many Requests", b"", [("Retry-After", pause)])
    credentials.assign(url, "secret")
    assert "unavailable (HTTP 429)" in run("host list").failure(1)
    assert len(sent) == tries


def test_a_plain_http_proxy_never_sees_the_token(run, mock, monkeypatch):
    (proxy, leaked), (url, sent) = mock(), mock()
    monkeypatch.setenv("http_proxy", proxy)
    monkeypatch.setenv("no_proxy", "")
    credentials.assign(url, "secret")
    assert run("host list --json").json == []
    assert (sent, leaked) == (["secret"], [])


def test_a_saved_token_goes_only_to_its_own_address(run, mock, monkeypatch):
    (first, to_first), (second, to_second), (other, to_other) = mock(), mock(), mock()
    credentials.assign(first, "one")
    credentials.assign(second, "two")
    run("host list")
    monkeypatch.setenv("BLAZARLITE_URL", f"{first}/v1/")
    run("host list")
    monkeypatch.setenv("BLAZARLITE_URL", other)
    assert "No token is saved" in run("host list").failure(1)
    assert (to_first, to_second, to_other) == (["one"], ["two"], [])


def test_commands_go_back_to_a_databases_first_server_when_its_second_stops(run, mock):
    (first, to_first), (unrelated, to_unrelated) = mock(), mock()
    second, to_second = mock(is_ours=False)
    credentials.assign(first, "one")
    credentials.assign(unrelated, "two")
    with credentials.serving(second):
        credentials.assign(second, "one")
        run("host list")
    run("host list")
    assert (to_first, to_second, to_unrelated) == (["one"], ["one"], [])


def test_a_saved_token_is_not_sent_to_whoever_took_the_port_of_a_stopped_server(run, mock):
    url, leaked = mock(is_ours=False)
    with credentials.serving(url):
        credentials.assign(url, "secret")
    assert "the server that saved its token is not running" in run("host list").failure(1)
    assert leaked == []


def test_the_variable_wins_over_the_saved_token(run, mock, monkeypatch):
    url, sent = mock()
    credentials.assign(url, "saved")
    monkeypatch.setenv("BLAZARLITE_TOKEN", "given\n")
    run("host list")
    assert sent == ["given"]


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        ("200 OK", b"<html>", "did not answer as blazarlite does (HTTP 200)"),
        ("200 OK", b"{}", "did not answer as blazarlite does"),
        ("404 Not Found", b"[]", "did not answer as blazarlite does (HTTP 404)"),
        ("502 Bad Gateway", b"", "unavailable (HTTP 502)"),
        ("400 Bad", b'{"error_message": "a\\n\\u001b[2J\\u009bb"}', "a\\n\\x1b[2J\\x9bb"),
    ],
)
def test_an_odd_answer_is_one_harmless_line(run, mock, status, body, message):
    credentials.assign(mock(status, body)[0], "secret")
    assert message in run("host list").failure(1)


def test_a_server_that_is_away(run, monkeypatch):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        credentials.assign(f"http://127.0.0.1:{reserved.getsockname()[1]}", "secret")
        assert "Cannot reach" in run("lease wait a --timeout 0.2").failure(4)
        monkeypatch.setenv("BLAZARLITE_TOKEN", "given")
        assert "Cannot reach" in run("lease list").failure(1)
        assert "may be booked" not in run("lease create a --gpu 1 --for 1h").failure(1)
        assert "Cannot reach" in run("lease wait a --timeout 0.2").failure(4)


@pytest.mark.parametrize("url", ["127.0.0.1:9", "file:///none", "http://127.0.0.1:x", "http://["])
def test_a_malformed_address(run, monkeypatch, url):
    monkeypatch.setenv("BLAZARLITE_URL", url)
    assert "BLAZARLITE_URL must look like" in run("host list").failure(2)


def test_damaged_credentials_are_named(run):
    credentials.location().parent.mkdir(parents=True)
    credentials.location().write_text("{oops")
    assert "credentials.json is damaged" in run("host list").failure(1)
