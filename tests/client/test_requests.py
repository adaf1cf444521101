"""How the client finds a server, pages and repeats."""

import subprocess
import sys
from datetime import timedelta

import pytest
from werkzeug.wrappers import Request, Response

from blazarlite.client import Client, ClientError, Unavailable, calls
from blazarlite.testing import listening

HOUR = timedelta(hours=1)


@pytest.fixture
def lossy(box, host):
    """A client behind a proxy that passes each request on, and loses `lost` of the replies."""

    @Request.application
    def proxy(request):
        client.seen.append(request.method)
        reply = Response.from_app(box.app, request.environ, buffered=True)
        client.lost -= 1
        if client.lost >= 0:
            return Response(status=502)
        return Response(status=client.then) if client.then else reply

    with listening(proxy) as url:
        client = Client(url, box.token())
        client.seen, client.lost, client.then = [], 0, None
        yield client


def test_a_booking_whose_reply_is_lost_is_made_once(lossy):
    lossy.lost = 3
    lease = lossy.book("train", gpu=1, duration=HOUR)
    lossy.lost = 2
    assert lossy.list_leases() == [lease]
    assert lossy.seen == ["POST"] * 4 + ["GET"] * 3


@pytest.mark.parametrize(
    "write",
    [
        lambda client, lease: client.update_lease(lease, name="new"),
        lambda client, lease: client.delete_lease(lease),
        lambda client, _: client.create_token(project_id="a", user_id="b"),
    ],
)
def test_another_write_is_not_repeated(lossy, admin, write):
    lossy.lost = 1
    with pytest.raises(Unavailable):
        write(lossy, admin.book("train", gpu=1, duration=HOUR))
    assert len(lossy.seen) == 1


def test_a_booking_that_never_gets_a_reply_says_that_it_may_be_made(lossy):
    lossy.lost = 5
    with pytest.raises(Unavailable) as caught:
        lossy.book("train", gpu=1, duration=HOUR)
    assert str(caught.value).endswith(
        "502). If the server got the request, lease 'train' may be booked."
    )
    assert [lease.name for lease in lossy.list_leases()] == ["train"]


@pytest.mark.parametrize(
    ("lost", "then", "is_in_doubt"),
    [(1, 500, True), (1, 302, True), (1, 401, True), (1, 409, False), (0, 401, False)],
)
def test_a_lost_reply_leaves_a_doubt_until_the_request_is_refused(lossy, lost, then, is_in_doubt):
    lossy.lost, lossy.then = lost, then
    with pytest.raises(ClientError) as caught:
        lossy.book("train", gpu=1, duration=HOUR)
    assert str(caught.value).endswith("may be booked.") == is_in_doubt


def test_repeats_come_to_an_end(lossy):
    lossy.lost = 99
    with pytest.raises(Unavailable, match="502"):
        lossy.whoami()
    assert len(lossy.seen) == 5


@pytest.mark.parametrize(("limit", "pages"), [(None, 3), (4, 2), (3, 2), (1, 1)])
def test_lists_are_fetched_in_pages(lossy, admin, monkeypatch, limit, pages):
    monkeypatch.setattr(calls, "PAGE", 2)
    leases = [admin.book(f"train {number}", vcpus=1, duration=HOUR) for number in range(5)]
    assert lossy.list_leases(limit=limit, newest_first=True) == leases[::-1][:limit]
    assert len(lossy.seen) == pages
    assert lossy.list_leases(marker=leases[1].id) == leases[2:]


def test_the_server_is_found_as_the_commands_find_it(box, monkeypatch):
    with pytest.raises(ClientError, match="No token is saved"):
        Client()
    monkeypatch.setenv("BLAZARLITE_URL", f"{box.url}/v1")
    monkeypatch.setenv("BLAZARLITE_TOKEN", box.token(user="ada"))
    assert Client().whoami().user_id == Client(box.url).whoami().user_id == "ada"
    with pytest.raises(ClientError, match="No token is saved"):
        Client("http://127.0.0.1:1")


@pytest.mark.parametrize("module", ["client", "pytest_plugin"])
def test_nothing_of_the_server_is_imported(module):
    code = f"import sys, blazarlite.{module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    ours = {name.split(".")[1] for name in loaded if name.startswith("blazarlite.")}
    assert ours <= {module, "errors"}
    assert not {"flask", "sqlalchemy", "numpy", "click"} & set(loaded)
