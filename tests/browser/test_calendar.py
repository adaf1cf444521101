import re
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from tests.operating import close
from tests.support import (
    add_host,
    add_hosts,
    book,
    fail,
    host_body,
    instance,
    ok,
    on,
    run_to,
    whole,
)

pytestmark = pytest.mark.browser

SCRIPT = "<script>alert(1)</script>"
DAY = "/ui/?view=day"


def track(page, name):
    return page.get_by_role("group", name=name, exact=True)


def place(page, name, hour, hours=24):
    """The point on a row that is so many hours into the view."""
    track(page, name).scroll_into_view_if_needed()
    box = track(page, name).bounding_box()
    return box["x"] + box["width"] * hour / hours, box["y"] + box["height"] / 2


def drag(page, name, first, last, hours=24):
    page.mouse.move(*place(page, name, first, hours))
    page.mouse.down()
    page.mouse.move(*place(page, name, last, hours), steps=2)


def asked_of_form(page):
    # Until it has loaded: closing a page that has only begun to can hang Chromium.
    page.wait_for_url("**/ui/book?*")
    return dict(parse_qsl(urlsplit(page.url).query))


def span(start, end, day="01", **host):
    return {"start": f"2027-03-{day}T{start}:00Z", "end": f"2027-03-{day}T{end}:00Z", **host}


def test_a_member_sees_their_leases_and_the_rest_as_busy(box, admin, member, stranger, visit):
    _, second, third = add_hosts(admin, 3)
    lease = book(member, "09:00", "15:00", instance(vcpus=2, **on("h1")), name=SCRIPT)
    book(stranger, "12:00", "18:00", instance(vcpus=4, **on("h1")), name="secret")
    close(admin, "12:00", "18:00", second, reason="firmware")
    fail(admin, third)
    box.tick()
    page = visit(DAY)
    link = track(page, "h1").get_by_role("link", name=f"{SCRIPT} (active)")
    expect(link).to_contain_text("25% of the host")
    expect(track(page, "h1").get_by_role("img", name="Busy: 50%")).to_be_visible()
    expect(track(page, "h1").get_by_role("img", name="Up to 75% full")).to_be_visible()
    expect(track(page, "h2").get_by_role("img", name="Maintenance")).to_be_visible()
    expect(track(page, "h3").get_by_role("img", name="Failed")).to_be_visible()
    expect(page.get_by_role("img", name="Free vCPUs: 2 to 16")).to_be_visible()
    expect(page.locator("#zone")).to_have_text("Times in Europe/Berlin (GMT+1)")
    expect(page.locator("#legend")).to_have_text("●ActiveBusyHow fullMaintenanceFailed")
    assert not re.search("secret|firmware", page.content())
    ten = place(page, "h1", 10)[0]
    assert link.locator(".box").bounding_box()["x"] == pytest.approx(ten, abs=3)
    assert track(page, "h1").locator(".now").bounding_box()["x"] == pytest.approx(ten, abs=5)
    link.click()
    page.wait_for_url(f"**/ui/leases/{lease['id']}")


def test_views_filters_and_pages_live_in_the_address(admin, visit):
    hosts = [host_body(f"node-{number}", rack=f"r{number % 20}") for number in range(1, 53)]
    ok(admin.post("/v1/os-hosts/bulk", json={"hosts": hosts}))
    page = visit("/ui/?view=year&date=soon&page=9")
    names, title = page.locator("#rows .label > :first-child"), page.get_by_role("heading", level=1)
    expect(names).to_have_text(["node-51", "node-52"])
    page.get_by_label("Property").select_option("rack")
    page.get_by_label("Value").select_option("r2")
    expect(names).to_have_text(["node-2", "node-22", "node-42"])
    page.get_by_role("button", name="Month").click()
    page.get_by_role("button", name="Later").click()
    page.get_by_label("Host name").fill("4")
    expect(names).to_have_text(["node-42"])
    page.reload()
    expect(title).to_have_text("April 2027")
    expect(names).to_have_text(["node-42"])
    expect(page.get_by_role("img", name="Free hosts: 3")).to_be_visible()
    page.go_back()
    expect(title).to_have_text("March 2027")
    page.get_by_label("Show").select_option("mine")
    page.get_by_role("button", name="Show all hosts").click()
    expect(names).to_have_count(50)
    page.get_by_role("button", name="Next page").last.click()
    expect(page.locator(".pager").first).to_contain_text(re.compile("51.52 of 52"))


def test_a_drag_snaps_and_stops_at_the_past_and_at_a_booking(admin, member, visit):
    add_host(admin)
    book(member, "15:00", "17:00")
    page = visit(DAY)
    choice = page.get_by_role("status")
    for first, last, said in (
        (2, 5, "Nothing can be booked"),
        (8, 11.1, "10:15 CET to .*11:15"),
        (20.1, 12, "18:00 CET to .*20:15"),
        (17, 17.5, "Nothing can be booked"),
    ):
        drag(page, "h1", first, last)
        expect(choice).to_have_text(re.compile(said))
        page.keyboard.press("Escape")
        page.mouse.up()
        expect(choice).to_be_empty()
    drag(page, "h1", 12.1, 22)
    page.mouse.up()
    assert asked_of_form(page) == span("11:00", "15:00", host="h1")
    expect(page.get_by_label("Start", exact=True)).to_have_value("2027-03-01T12:00")


def test_keys_choose_a_span_and_a_refresh_keeps_the_focus(box, admin, member, visit):
    add_hosts(admin, 2)
    book(member, "09:30", "10:00", whole(**on("h2")))
    page = visit(DAY)
    track(page, "h1").focus()
    page.keyboard.press("ArrowDown")
    run_to(box, "09:30")
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(page.get_by_role("link", name="train (active)")).to_be_visible()
    expect(track(page, "h2")).to_be_focused()
    for key in ("Enter", "ArrowRight", *["Shift+ArrowRight"] * 3, "Shift+ArrowLeft", "ArrowRight"):
        page.keyboard.press(key)
    page.keyboard.press("Enter")
    assert asked_of_form(page) == span("10:15", "11:00", host="h2")


def test_a_finger_scrolls_down_and_books_across(admin, visit):
    add_hosts(admin, 12)
    page = visit(DAY, has_touch=True, is_mobile=True, viewport={"width": 375, "height": 700})
    screen = page.context.new_cdp_session(page)

    def swipe(x, y, across, down):
        for step, kind in enumerate(["touchStart", *["touchMove"] * 4]):
            point = {"x": x + across * step / 4, "y": y + down * step / 4}
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    x, y = place(page, "h1", 12.1)
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    swipe(x, y, place(page, "h1", 17.9)[0] - x, 0)
    assert asked_of_form(page) == span("11:00", "17:00", host="h1")
    page.goto(DAY)
    swipe(*place(page, "h1", 15), 0, -200)
    expect(page.get_by_role("heading", level=1)).not_to_be_in_viewport()
    assert page.url.endswith(DAY)


def test_days_on_which_the_clocks_change(admin, visit):
    add_host(admin)
    page = visit(f"{DAY}&date=2027-10-31", viewport={"width": 1500, "height": 700})
    hours = page.locator("#axis text")
    expect(hours).to_have_text([f"{hour:02}:00" for hour in (0, 1, 2, *range(2, 24))])
    page.get_by_label("Go to a date").fill("2027-03-28")
    expect(hours).to_have_text([f"{hour:02}:00" for hour in (0, 1, *range(3, 24))])
    expect(page.locator("#zone")).to_contain_text("GMT+1, then GMT+2")
    drag(page, "h1", 1.1, 3.9, hours=23)
    page.mouse.up()
    assert asked_of_form(page) == span("00:00", "03:00", day="28", host="h1")


def test_an_empty_fleet_says_what_to_do_and_a_reader_cannot_drag(admin, visit):
    page = visit(DAY, role="reader")
    expect(page.locator("#rows")).to_contain_text("Ask an admin")
    add_host(admin)
    page.reload()
    drag(page, "h1", 12, 15)
    expect(page.get_by_role("status")).to_be_empty()
    expect(page.locator("#help")).to_be_hidden()


@pytest.mark.settings(api={"members_see_hosts": False})
def test_without_hosts_a_member_still_sees_capacity_and_their_leases(admin, member, visit):
    add_host(admin, "secret")
    book(member, "10:00", "12:00")
    page = visit(DAY)
    expect(page.get_by_role("link", name="train (pending)")).to_be_visible()
    expect(page.get_by_role("img", name="Free hosts: 0 to 1")).to_be_visible()
    expect(page.locator("#problem")).to_be_empty()
    assert "secret" not in page.content()
    drag(page, "New lease", 14.1, 15.9)
    page.mouse.up()
    assert asked_of_form(page) == span("13:00", "15:00")
