import pytest
from playwright.sync_api import expect

from tests.browser.dialogs import press
from tests.browser.network import BUSY, hold, lose_reply, wait_for
from tests.operating import call_off, close, stays
from tests.support import (
    add_host,
    book,
    everything,
    held,
    host_body,
    host_url,
    instance,
    ok,
    on,
    show_host,
    whole,
)

pytestmark = pytest.mark.browser

HOSTILE = "<script>alert(1)</script>"


@pytest.fixture
def hosts(admin):
    return [add_host(admin, f"h{n}", rack=rack) for n, rack in enumerate(["r1", "r10", "r1"], 1)]


def test_failing_shows_whom_it_affects_before_it_acts(admin, member, hosts, visit):
    lease = book(member, "10:00", "12:00", name=HOSTILE)
    page, before = visit("/ui/hosts", "admin"), everything(admin)
    press(page, "Fail h1")
    expect(page.get_by_role("dialog")).to_contain_text(f"{HOSTILE}vision-labuser-1Gets other hosts")
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert everything(admin) == before

    press(page, "Fail h1")
    page.get_by_label("Reason").fill("power supply")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Recover h1")).to_be_focused()
    expect(page.get_by_role("row", name="h1")).to_contain_text("failed power supply")
    assert held(member, lease) == {"h2": 1}

    page.keyboard.press("Enter")
    press(page, "Recover the host")
    expect(page.locator("#done")).to_contain_text("h1 has recovered")
    assert not show_host(admin, hosts[0])["failed"]


def test_disabling_names_who_stays(admin, member, hosts, visit):
    book(member, "10:00", "12:00", name=HOSTILE)
    page = visit("/ui/hosts", "admin")
    press(page, "Disable h1")
    expect(page.get_by_role("dialog").get_by_role("row", name=HOSTILE)).to_contain_text("Stays")
    press(page, "Disable the host")
    press(page, "Enable h1")
    expect(page.locator("#done")).to_have_text("h1 is enabled.")
    assert show_host(admin, hosts[0])["enabled"]


def test_maintenance_of_a_rack_needs_force_and_is_called_off(admin, member, hosts, visit):
    lease = book(member, "now", "18:00")
    page = visit("/ui/hosts", "admin", viewport={"width": 375, "height": 700})
    page.get_by_label("Name or property").fill("rack=r1")
    press(page, "Plan maintenance for these 2 hosts")
    page.get_by_label("From").fill("2027-03-01T13:00")
    page.get_by_label("Until").fill("2027-03-01T12:00")
    press(page, "Show whom it affects")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("must be after")
    page.get_by_label("Until").fill("2027-03-01T14:00")
    press(page, "Show whom it affects")
    expect(page.get_by_role("dialog")).to_contain_text("Changes hosts when the window starts")
    assert stays(admin, lease) == ["h1 09:00-18:00"]

    press(page, "Close by force")
    expect(page.locator("#windows")).to_contain_text("h1, h3")
    assert stays(admin, lease) == ["h1 09:00-12:00", "h2 12:00-18:00"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    press(page, "Call off maintenance of h1, h3")
    expect(page.get_by_role("dialog")).to_contain_text("Is restored. It keeps its own hosts")
    press(page, "Call it off")
    expect(page.locator("#windows")).to_contain_text("None.")


def test_an_empty_fleet_says_what_to_do_and_a_large_one_is_paged(admin, visit):
    page = visit("/ui/hosts", "admin")
    expect(page.locator("#hosts")).to_contain_text("blazarlite host import")
    ok(admin.post("/v1/os-hosts/bulk", json={"hosts": [host_body(f"h{n}") for n in range(30)]}))
    page.reload()
    press(page, "Next")
    expect(page.locator("#pager").get_by_role("status")).to_have_text("26 to 30 of 30 hosts")


def test_a_member_is_told_that_it_is_for_admins(hosts, visit):
    page = visit("/ui/hosts")
    expect(page.get_by_role("alert")).to_have_text("This needs the admin role.")
    expect(page.get_by_role("link", name="Hosts", exact=True)).to_have_count(0)


@pytest.mark.parametrize("width", [375, 1280])
def test_long_text_hides_no_button_and_no_outcome(admin, member, visit, width):
    add_host(admin, "h" * 255, traits="HW_CPU_X86_AVX2," * 15)
    ok(admin.post("/v1/os-hosts/bulk", json={"hosts": [host_body(f"h{n}") for n in range(20)]}))
    book(member, "10:00", "12:00", name="x" * 255)
    page = visit("/ui/hosts", "admin", viewport={"width": width, "height": 700})
    press(page, f"Disable {'h' * 255}")
    expect(page.get_by_role("dialog")).to_contain_text("Stays")
    hidden = "each => each.map(table => table.scrollWidth - table.clientWidth)"
    assert page.locator(".scrolls").evaluate_all(hidden) == [0, 0]
    press(page, "Cancel")
    press(page, "Disable h19")
    press(page, "Disable the host")
    expect(page.locator("#done")).to_be_in_viewport()


def preview_closing(page, name, start="2027-03-01T11:00", end="2027-03-01T12:00"):
    press(page, name)
    page.get_by_label("From").fill(start)
    page.get_by_label("Until").fill(end)
    press(page, "Show whom it affects")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("Closed from")
    return dialog


def windows(admin):
    return ok(admin.get("/v1/maintenance"))["maintenance"]


def test_a_search_takes_spaces_and_numbers_sort_by_value(admin, visit):
    for name, rack in {"r10": "Row B", "r2": "Row B", "r1": "Row", "b1": "Row"}.items():
        add_host(admin, name, rack=rack)
    page = visit("/ui/hosts", "admin")
    for search, found in {
        "": ["b1", "r1", "r2", "r10"],
        "rack=Row B": ["r2", "r10"],
        "R2 ": ["r2"],
        "rack = row b r1": ["r10"],
    }.items():
        page.get_by_label("Name or property").fill(search)
        expect(page.locator("#hosts strong")).to_have_text(found)


def test_closing_now_shows_at_once_and_a_lost_answer_makes_one_window(box, admin, hosts, visit):
    page = visit("/ui/hosts", "admin")
    lose_reply(page, "POST", "**/v1/maintenance?*")
    box.advance(minutes=5)
    dialog = preview_closing(page, "Maintenance h1", start="")
    press(page, "Close the hosts")
    expect(dialog).to_contain_text("may or may not have been done")
    press(page, "Close the hosts")
    expect(page.locator("#done")).to_have_text("Maintenance of h1 has begun. No lease is affected.")
    assert page.locator("#hosts .badge").first.inner_text() == "maintenance"
    assert len(windows(admin)) == 1


def test_a_search_can_be_typed_while_the_hosts_are_loading(hosts, visit):
    page = visit("/ui/leases", "admin")
    held_back = hold(page, "GET", "**/v1/os-hosts?*")
    page.goto("/ui/hosts")
    expect(page.locator("#planned")).to_be_hidden()
    page.get_by_label("Name or property").fill("rack=r1")
    wait_for(page, held_back).continue_()
    expect(page.get_by_role("button", name="Plan maintenance for these 2 hosts")).to_be_visible()


def test_a_dialog_stays_until_its_answer_and_shows_the_error(hosts, visit):
    page = visit("/ui/hosts", "admin")
    held_back = hold(page, "POST", "**/fail?*")
    press(page, "Fail h1")
    press(page, "Fail the host")
    request = wait_for(page, held_back)
    for _ in range(3):
        page.keyboard.press("Escape")
    request.fulfill(status=503, json=BUSY)
    expect(page.get_by_role("dialog").get_by_role("alert")).to_have_text("It is away.")


def test_a_lease_booked_after_the_preview_is_shown_before_it_is_forced(
    admin, member, stranger, hosts, visit
):
    page = visit("/ui/hosts", "admin")
    dialog = preview_closing(page, "Maintenance h1")
    for client, name, button in (
        (member, "one", "Close the hosts"),
        (stranger, "two", "Close by force"),
    ):
        book(client, "10:00", "12:00", instance(**on("h1")), name=name)
        press(page, button)
        expect(dialog.get_by_role("row", name=name)).to_contain_text("Loses its only instance")
        expect(dialog).to_contain_text(f"Affected anew, or in another way: {name}")
        expect(dialog).to_contain_text("so nothing was done")
        assert windows(admin) == []
    press(page, "Close by force")
    expect(page.locator("#done")).to_contain_text("2 leases are affected: 2 are left short.")


def test_failing_asks_again_about_a_new_lease_and_another_admins_reason(
    admin, member, hosts, visit
):
    page, other = visit("/ui/hosts", "admin"), visit("/ui/hosts", "admin", user="user-2")
    press(page, "Fail h1")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Reason").fill("mine")
    book(member, "10:00", "12:00", whole(min=1, max=3))
    press(page, "Fail the host")
    expect(dialog).to_contain_text("Loses 1 of its 3 hosts, and keeps its minimum")
    expect(dialog.get_by_label("Reason")).to_have_value("mine")
    assert not show_host(admin, hosts[0])["failed"]

    press(other, "Fail h1")
    other.get_by_label("Reason").fill("theirs")
    press(other, "Fail the host")
    expect(other.locator("#done")).to_contain_text("1 has fewer spare hosts")
    press(page, "Fail the host")
    expect(dialog).to_contain_text("h1 is failed: theirs")
    press(page, "Cancel")
    press(page, "Recover h1")
    expect(dialog).to_contain_text("Goes from 2 to 3 hosts")
    assert show_host(admin, hosts[0])["failed_reason"] == "theirs"


def test_a_call_off_names_whom_it_cannot_restore(admin, member, hosts, visit):
    book(member, "10:00", "12:00", whole(**on("h1")))
    close(admin, "10:00", "12:00", hosts[0], force=True)
    other = close(admin, "10:00", "12:00", hosts[1])
    page = visit("/ui/hosts", "admin")
    press(page, "Call off maintenance of h1")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("Is restored. Goes from 0 to 1 host")
    ok(admin.post(f"{host_url(hosts[0])}/fail"))
    press(page, "Call it off")
    expect(dialog).to_contain_text("Cannot be restored yet: it is short, with 0 hosts")
    assert len(windows(admin)) == 2
    press(page, "Call it off")
    page.locator("#done").get_by_text("1 cannot be restored").click()
    expect(page.locator("#done").get_by_role("link")).to_have_text("train")

    press(page, "Call off maintenance of h2")
    expect(dialog).to_be_visible()
    call_off(admin, other)
    press(page, "Call it off")
    expect(page.locator("#done")).to_have_text("Maintenance of h2 was called off already.")


def test_a_preview_shows_every_host_and_one_row_for_every_lease(admin, member, visit):
    fleet = [host_body(f"h{number}", vcpus=128, rack="r1") for number in range(1, 31)]
    ok(admin.post("/v1/os-hosts/bulk", json={"hosts": [*fleet, host_body("spare", vcpus=1)]}))
    for number in range(60):
        book(member, "10:00", "12:00", *[instance(**on("h1"))] * 2, name=f"run-{number}")
    page = visit("/ui/hosts", "admin")
    page.get_by_label("Name or property").fill("rack=r1")
    dialog = preview_closing(page, "Plan maintenance for these 30 hosts")
    expect(dialog).to_contain_text("60 leases are affected: 60 are left short.")
    expect(dialog.get_by_role("link")).to_have_text([f"run-{number}" for number in range(60)])
    dialog.get_by_text("All 30 hosts").click()
    expect(dialog.get_by_text("h29, h30")).to_be_visible()
