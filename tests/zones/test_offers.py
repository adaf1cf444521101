"""Offers from several zones."""

import base64
import json

from werkzeug.wrappers import Response

from tests.servers import free_port
from tests.sites import offers, take_first, try_offers, try_take, windows
from tests.support import book, instance, ok, refused

FLAVOR = {"resource_type": "flavor:instance", "flavor_id": "small"}


def test_offers_merge_by_start_and_then_weight(site):
    hub, east, west, lab = site("hub"), site("east"), site("west"), site("lab")
    hub.adopt(east, weight=5)
    hub.adopt(west, weight=2)
    east.adopt(lab, weight=4)
    book(hub.admin, "now", "10:00")
    book(east.admin, "now", "09:30")
    reply = offers(hub.member, limit=6)
    assert windows(reply) == [
        ("09:00", "west", 2),
        ("09:00", "east", 9),
        ("09:30", "east", 5),
        ("10:00", "local", 0),
        ("10:00", "west", 2),
        ("10:00", "east", 9),
    ]
    assert (reply["unreachable"], reply["problems"]) == ([], [])
    assert "site" not in reply["offers"][0]
    assert windows(offers(hub.member, zone="east", limit=1)) == [("09:00", "east", 9)]
    assert windows(offers(hub.member, zone="local", limit=1)) == [("10:00", "local", 0)]
    refused(try_offers(hub.member, zone="lab"), 400, "zone:")


def test_weight_decides_though_the_childs_clock_has_ticked(site, east):
    hub = site("hub", zones={"local_weight": 1, "deadline_seconds": 60})
    hub.adopt(east)
    east.box.advance(seconds=1)
    assert [each[:2] for each in windows(offers(hub.member, limit=4))] == [
        ("09:00", "east"),
        ("09:00", "local"),
        ("10:00", "east"),
        ("10:00", "local"),
    ]
    assert take_first(hub.member)["start_date"].endswith("09:00:01.000000")


def test_sites_that_all_know_each_other_offer_each_window_once(site):
    everyone = a, b, c = site("a"), site("b"), site("c")
    for parent in everyone:
        for child in everyone:
            parent.adopt(child, weight=1)
    once = [("09:00", "local", 0), ("09:00", "b", 1), ("09:00", "c", 1), ("10:00", "local", 0)]
    for asker in (a, b, c, a):
        for each in everyone:
            each.line.requests.clear()
        reply = offers(asker.member, limit=4)
        assert (reply["unreachable"], reply["problems"]) == ([], [])
        assert asker is not a or windows(reply) == once
    # Now that they have met, nobody is asked twice.
    assert [len(each.line.requests) for each in everyone] == [0, 1, 1]
    assert "this site" in ok(a.admin.get("/v1/zones?check=true"))["zones"][0]["problem"]


def test_a_cycle_ends_behind_proxies_that_drop_the_zone_headers(hub, east):
    east.adopt(hub)

    def drop_headers(request):
        for name in [each for each in request.environ if each.startswith("HTTP_X_ZONE")]:
            del request.environ[name]
        return Response(status=502) if len(east.line.requests) > 3 else None

    hub.line.fault = east.line.fault = drop_headers
    assert windows(offers(hub.member, limit=1)) == [("09:00", "east", 0)]
    assert len(east.line.requests) == 1


def test_children_are_asked_side_by_side(site, hub, east):
    west = site("west")
    hub.adopt(west)

    def after_the_other(_request):
        east.line.resumed.wait()

    east.line.fault, west.line.fault = after_the_other, lambda _: east.line.resumed.set()
    assert windows(offers(hub.member, limit=2)) == [("09:00", "east", 0), ("09:00", "west", 0)]


def test_a_child_that_is_down_or_slow_is_unreachable(site, east):
    hub = site("hub", zones={"deadline_seconds": 0.05})
    hub.adopt(east)
    hub.adopt(east, name="down", url=f"http://127.0.0.1:{free_port()}")
    east.line.fault = east.line.hang
    reply = offers(hub.member, limit=1)
    assert (windows(reply), reply["unreachable"]) == ([("09:00", "local", 0)], ["down", "east"])
    assert "127.0.0.1" not in json.dumps(reply)


def test_a_child_gives_up_on_its_own_children_in_time_to_answer(site, hub, east):
    lab = site("lab")
    east.adopt(lab)
    lab.line.fault = lab.line.hang_up
    reply = offers(hub.member, limit=1)
    assert (windows(reply), reply["unreachable"]) == ([("09:00", "east", 0)], [])
    assert [(each["zone"], "'lab'" in each["error_message"]) for each in reply["problems"]] == [
        ("east", True)
    ]
    assert lab.line.requests[0].headers["X-Zone-Seconds"] == "48.000"


def test_no_redirect_is_followed(site, hub, east):
    elsewhere = site("elsewhere")
    for status in (301, 302, 307, 308):
        east.line.answer(status=status, headers={"Location": f"{elsewhere.url}/v1/offers"})
        assert offers(hub.member)["unreachable"] == ["east"]
    assert elsewhere.line.requests == []


def test_nonsense_from_a_child_makes_it_unreachable(hub, east):
    good = {"start_date": "2027-03-01 09:00", "end_date": "2027-03-01 10:00"}
    good |= {"token": "t", "weight": 0}
    spoilt = [{"start_date": "now"}, {"end_date": 5}, {"token": None}, {"weight": "1"}]
    documents = [[], {}, {"offers": {}}, {"offers": [1]}, {"offers": [], "problems": [None]}]
    documents += [{"offers": [good | each]} for each in spoilt]
    for body in (b"\xff<html>", b"[" * 100_000, *map(json.dumps, documents)):
        east.line.answer(body)
        assert offers(hub.member)["unreachable"] == ["east"], body[:80]
    for status in (404, 500):
        east.line.answer("<html>", status)
        assert offers(hub.member)["unreachable"] == ["east"]
    east.line.answer(json.dumps({"error_name": "NotFound"}), 404)
    assert offers(hub.member)["unreachable"] == ["east"]
    east.line.fault = lambda _: Response(json.dumps({"offers": [good]}))
    assert windows(offers(hub.member)) == [("09:00", "east", 0)]


def test_a_token_hides_the_child_and_is_for_one_project(hub, east):
    [offer] = offers(hub.member, limit=1)["offers"]
    sealed = base64.urlsafe_b64decode(offer["token"])
    for secret in (east.token, east.url, "east-host", "gAAAA"):
        assert secret.encode() not in sealed
    refused(try_take(hub.box.client("member", "speech-lab", "user-2"), offer), 400, "offer:")
    refused(try_take(east.member, offer), 400, "offer:")
    hub.box.advance(minutes=11)
    refused(try_take(hub.member, offer), 400, "expired")
    assert east.leases() == []


def test_what_one_zone_refuses_another_may_offer(site, east):
    hub, west = site("hub"), site("west", flavors=[{"name": "small", "vcpus": 2}])
    hub.adopt(east)
    refused(try_offers(hub.member, FLAVOR), 400, "small")
    hub.adopt(west)
    reply = offers(hub.member, FLAVOR, limit=1)
    assert (windows(reply), reply["unreachable"]) == ([("09:00", "west", 0)], [])
    assert [each["zone"] for each in reply["problems"]] == ["local", "east"]
    assert take_first(hub.member, FLAVOR)["reservations"][0]["vcpus"] == 2
    refused(try_offers(hub.member, instance(vcpus=0)), 400, "reservations[0]")


def test_a_project_is_not_taken_for_another_with_spaces_around_it(hub, east):
    reply = offers(hub.box.client("member", " vision-lab", "user-2"))
    assert (reply["offers"], reply["problems"][0]["error_name"]) == ([], "Forbidden")
    assert east.line.requests == []
    assert take_first(hub.box.client("member", "视觉 lab", "ü"))["project_id"] == "视觉 lab"
