"""The list of leases and a lease's page. The browser is an hour ahead of the API's times."""

import re

import pytest
from playwright.sync_api import expect

from blazarlite.drivers.protocol import BrokenHosts
from tests.clouds import MemoryCloud, enlist
from tests.past import add_history
from tests.support import (
    add_host,
    add_hosts,
    at,
    book,
    delete,
    fail,
    instance,
    lease_body,
    ok,
    on,
    run_to,
    show,
    shown,
    update,
    whole,
)

pytestmark = pytest.mark.browser

MARKUP = "<script>alert(1)</script>"


def page_of(lease):
    return f"/ui/leases/{lease['id']}"


def act(page, button, confirm, **fields):
    page.get_by_role("group").get_by_role("button", name=button).click()
    dialog = page.get_by_role("dialog")
    for label, value in fields.items():
        dialog.get_by_label(label).fill(value)
    dialog.get_by_role("button", name=confirm).click()
    return dialog


def test_the_list_pages_and_filters(box, admin, member, visit):
    add_host(admin, vcpus=64)
    book(member, "09:00", "09:30", instance(), name="over")
    for number in range(52):
        book(member, "10:00", "11:00", instance(), name=f"run-{number}")
    run_to(box, "09:00", "09:30")
    page = visit("/ui/leases", "admin")
    names = page.get_by_role("table").get_by_role("link")
    expect(names).to_have_text([f"run-{number}" for number in range(51, 1, -1)])
    page.get_by_role("link", name="Next page").click()
    expect(names).to_have_text(["run-1", "run-0"])
    page.get_by_label("Name contains").fill("RUN-5 ")
    expect(names).to_have_text(["run-51", "run-50", "run-5"])
    page.get_by_label("Show").select_option("Ended")
    expect(page.get_by_text("No lease matches.")).to_be_visible()
    page.get_by_label("Name contains").clear()
    expect(names).to_have_text(["over"])
    page.reload()
    expect(names).to_have_text(["over"])

    page.route("**/v1/leases?*", lambda route: route.abort())
    page.get_by_label("Show").select_option("Pending")
    expect(page.get_by_text("This could not be loaded.")).to_be_visible()
    expect(names).to_have_count(0)
    page.unroute("**/v1/leases?*")
    page.go_back()
    expect(names).to_have_text(["over"])
    expect(page.get_by_label("Show")).to_have_value("TERMINATED")

    page.goto("/ui/leases?status=TERMINATED&project=Vision-Lab")
    page.get_by_text("No such project").get_by_role("link", name="vision-lab").click()
    expect(names).to_have_text(["over"])
    page.get_by_label("Project").select_option("admin")
    expect(page.get_by_text("No lease matches.")).to_be_visible()


def test_a_series_is_listed_next_first_linked_and_deleted_as_a_whole(box, admin, member, visit):
    add_host(admin)
    body = lease_body("09:00", "10:00", name="daily", rrule="FREQ=DAILY;COUNT=60")
    series = ok(member.post("/v1/series", json=body), 201)["series"]
    book(member, "12:00", "13:00", name="single")
    page = visit("/ui/leases")
    rows = page.locator("tbody tr")
    expect(rows.nth(0)).to_contain_text(re.compile("daily Series.*Mon, 1 Mar"))
    expect(rows.nth(1).get_by_role("link")).to_have_text(["single"])
    expect(rows.nth(2)).to_contain_text("Tue, 2 Mar")

    rows.first.get_by_role("link", name="Series").click()
    expect(page.get_by_role("region", name="Series")).to_contain_text("60 leases, 59 still to come")
    page.get_by_role("link", name="Next page").click()
    expect(rows).to_have_count(10)
    page.get_by_role("button", name="Delete the series").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text(re.compile("the 59 leases still to come.*keeps the 1 lease"))
    delete(member, series["leases"][1])
    dialog.get_by_role("button", name="Delete the series").click()
    expect(dialog).to_contain_text(re.compile("has changed.*the 58 leases"))
    dialog.get_by_role("button", name="Delete the series").click()
    expect(page.get_by_text("The series daily was deleted.")).to_be_visible()
    expect(rows).to_have_count(1)
    assert [lease["name"] for lease in ok(member.get("/v1/leases"))["leases"]] == [
        "daily",
        "single",
    ]


def test_events_that_never_happened_are_skipped(box, admin, member, driver, visit):
    add_hosts(admin, 2)
    leases = {
        name: book(member, start, end, instance(**on(host)), name=name)
        for name, start, end, host in (
            ("whole", "09:00", "12:00", "h1"),
            ("cut", "09:00", "12:00", "h1"),
            ("failed", "09:00", "12:00", "h2"),
            ("missed", "10:10", "10:20", "h1"),
        )
    }
    driver.fail("on_start", BrokenHosts(["h2"]), lease="failed")
    run_to(box, "09:00", "10:00")
    update(member, leases["cut"], end_date="now")
    run_to(box, "10:00", "11:00", "12:00")
    page = visit("/ui/leases")
    for name, states in {
        "whole": ["Done", "Done", "Done"],
        "cut": ["Done", "Skipped", "Done"],
        "failed": ["Failed", "Skipped", "Skipped"],
        "missed": ["Skipped", "Skipped", "Skipped"],
    }.items():
        page.goto(page_of(leases[name]))
        expect(page.locator("#events .badge")).to_have_text(states)


def test_a_long_history_is_paged(box, admin, member, visit):
    add_host(admin)
    lease = book(member, "10:00", "12:00")
    hosts = [{"id": "1", "name": "h1", "slots": 1}] * 1000
    add_history(box, lease, [{}] * 54 + [{"added": hosts}])
    history = visit(page_of(lease)).get_by_role("region", name="History")
    entries, buttons = history.get_by_role("listitem"), history.get_by_role("button")
    expect(entries).to_have_count(25)
    expect(entries.first).to_contain_text(re.compile(r"h1 and \d+ more"))
    for button, then_offered in (("Older", ["Newer", "Older"]), ("Older", ["Newer"])):
        history.get_by_role("button", name=button).click()
        expect(buttons).to_have_text(then_offered)
    expect(entries).to_have_count(6)
    expect(entries.last).to_contain_text("Booked")
    expect(history.get_by_role("heading")).to_be_focused()
    buttons.click()
    expect(entries).to_have_count(25)


def test_a_lease_is_followed_from_its_start_to_its_end(box, admin, member, stranger, visit):
    add_host(admin, resources={"gpu": 4}, addresses={"oam": "192.0.2.7"})
    lease = book(member, "09:00", "10:00", instance(resources={"gpu": 2}))
    book(stranger, "11:30:20", "13:00")
    page = visit(page_of(lease))
    page.get_by_role("button", name="Rename").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.type("tu")
    box.tick()
    expect(page.locator("#status")).to_have_text("Active")
    page.keyboard.type("ne\n")
    expect(page.get_by_role("heading", level=1)).to_have_text("tune")
    expect(page.get_by_role("button", name="Rename")).to_be_focused()
    expect(page.get_by_role("cell")).to_have_text(["h1", "1 instance", "0, 1", "oam 192.0.2.7"])

    dialog = act(page, "Extend", "Change the end", end="2027-03-01T15:00")
    dialog.get_by_role("button", name="Extend to Mon, 1 Mar 2027, 12:30:20").click()
    expect(page.get_by_text("The end is changed.")).to_be_visible()
    assert show(member, lease)["end_date"] == shown("11:30:20")

    dialog = act(page, "Resize", "Resize", Instances="3")
    expect(dialog.get_by_role("alert")).to_contain_text("needs 3 instances and only 2 fit")
    dialog.get_by_label("Instances").fill("2")
    page.keyboard.press("Enter")
    expect(page.get_by_role("region", name="History")).to_contain_text("Instances: 1 → 2")

    act(page, "End now", "End now")
    expect(page.get_by_text("The lease was ended.")).to_be_visible()
    box.tick()
    expect(page.locator("#status")).to_have_text("Ended")
    expect(page.get_by_role("group").get_by_role("button")).to_have_text(["Rename", "Delete"])


def test_a_pending_lease_changes_its_size_and_its_start(admin, member, stranger, visit):
    add_host(admin, resources={"gpu": 1})
    lease = book(member, "10:00", "11:00", instance(memory_mb=1000))
    book(stranger, "12:00", "14:00")
    page = visit(page_of(lease))
    act(page, "Resize", "Resize", vCPUs="4", GPUs="1")
    expect(page.get_by_role("heading", name="1 instance with 4 vCPUs")).to_contain_text("1 GPU")
    dialog = act(page, "Reschedule", "Change the start", start="2027-03-01T13:00")
    dialog.get_by_role("button", name="Start on").click()
    expect(page.get_by_text("The lease is rescheduled.")).to_be_visible()
    lease = show(member, lease)
    assert (lease["start_date"], lease["end_date"]) == (shown("14:00"), shown("15:00"))
    assert lease["reservations"][0]["memory_mb"] == 1000


def test_a_reader_sees_what_befell_a_lease_and_no_controls(box, admin, member, stranger, visit):
    hosts = add_hosts(admin, 4)
    lease = book(member, "09:00", "12:00", whole(standby=1))
    box.tick()
    fail(admin, hosts[0])
    move = {"reservation_id": lease["reservations"][0]["id"], "from_host": hosts[1]["id"]}
    ok(admin.post("/v1/moves", json=move), 201)
    closure = {"hosts": [hosts[2]["id"]], "start_date": at("11:00"), "end_date": at("12:00")}
    ok(admin.post("/v1/maintenance", json={**closure, "force": True}), 201)
    page = visit(page_of(lease), "reader")
    main = page.get_by_role("main")
    for words in ("Degraded", "was replaced while", "On standby", "moving here", "Lost h1"):
        expect(main).to_contain_text(words)
    expect(page.get_by_role("row", name="h3")).to_contain_text("until Mon, 1 Mar 2027, 12:00")
    expect(main.get_by_role("button")).to_have_count(0)

    for path, words in {
        page_of(book(stranger, "13:00", "14:00")): "belongs to another project",
        "/ui/leases/a%3Fb": "There is no such lease",
        "/ui/book": "A reader cannot book",
    }.items():
        page.goto(path)
        expect(main).to_contain_text(words)
        expect(main.get_by_role("button")).to_have_count(0)


def test_markup_in_names_stays_text_and_fits_a_narrow_screen(box, admin, visit):
    long = MARKUP + "w" * 120
    add_host(admin, long, addresses={"oam": "2001:db8:1234:5678:9abc:def0:1234:5678"}, rack=long)
    limits = {"concurrent": {"vcpus": 8}, "per_user": {"max_leases": 2}}
    ok(admin.put("/v1/quotas/_default", json=limits))
    page = visit("/ui/book", project=long, user=long, viewport={"width": 375, "height": 700})

    def shows(words):
        expect(page.get_by_role("main")).to_contain_text(words)
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        assert page.locator("body script").count() == 0

    page.get_by_label("Name").fill(MARKUP)
    page.get_by_label("Until a time").check()
    page.get_by_role("button", name="Add a filter").click()
    shows(f"rack is {long}")
    page.get_by_role("button", name="Book", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page).to_have_title(re.compile(re.escape(MARKUP)))
    act(page, "Rename", "Rename", Name=long)
    shows(f"Name: {MARKUP} → {long}")
    page.get_by_role("link", name="Quota", exact=True).click()
    shows(f"{long} (you)")
    shows("Download CSV")
    page.get_by_role("link", name="Leases").click()
    shows("1 shown")
    shows(long)
    page.get_by_role("main").get_by_role("link", name=MARKUP).click()
    act(page, "Delete", "Delete")
    shows(f"{long} was deleted.")


@pytest.mark.parametrize("name", ["", "leases", "quota", "costs", "hosts", "demand", "people"])
def test_a_page_fits_a_narrow_screen_while_it_loads(admin, visit, name):
    add_host(admin)
    page = visit("/ui/account", role="admin", viewport={"width": 375, "height": 700})
    page.route("**/v1/**", lambda _unanswered: None)
    page.goto(page.url.removesuffix("account") + name)
    expect(page.locator("[data-load=loading]").first).to_be_attached()
    assert page.evaluate("document.documentElement.scrollWidth") == 375


@pytest.mark.settings(flavors=[{"name": MARKUP, "vcpus": 2}])
def test_a_flavor_is_shown_and_sets_the_size(admin, member, visit):
    add_host(admin)
    wanted = {"resource_type": "flavor:instance", "flavor_id": MARKUP}
    page = visit(page_of(book(member, "10:00", "11:00", wanted)))
    expect(page.get_by_text(f"Flavor: {MARKUP}")).to_be_visible()
    expect(page.get_by_role("heading", name="1 instance with 2 vCPUs")).to_be_visible()


class TestWithACloud:
    @pytest.fixture
    def driver(self):
        return MemoryCloud()

    def test_the_page_gives_the_id_that_the_cloud_knows(self, admin, member, driver, visit):
        enlist(admin, driver)
        lease = book(member, "10:00", "11:00", instance())
        page = visit(page_of(lease))
        expect(page.locator("#reservations")).to_contain_text(lease["reservations"][0]["id"])
