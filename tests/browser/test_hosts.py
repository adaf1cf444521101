import pytest
from playwright.sync_api import expect

from tests.operating import stays
from tests.support import add_host, book, everything, held, host_body, ok, show_host

pytestmark = pytest.mark.browser

HOSTILE = "<script>alert(1)</script>"


@pytest.fixture
def hosts(admin):
    return [add_host(admin, f"h{n}", rack=rack) for n, rack in enumerate(["r1", "r10", "r1"], 1)]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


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
    press(page, "Call it off")
    expect(page.locator("#windows")).to_contain_text("None.")


def test_an_empty_fleet_says_what_to_do_and_a_large_one_is_paged(admin, visit):
    page = visit("/ui/hosts", "admin")
    expect(page.locator("#hosts")).to_contain_text("blazarlite host import")
    ok(admin.post("/v1/os-hosts/bulk", json={"hosts": [host_body(f"h{n}") for n in range(30)]}))
    page.reload()
    press(page, "Next")
    expect(page.locator("#range")).to_have_text("26 to 30 of 30 hosts")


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
    expect(page.locator("#done")).to_be_in_viewport(timeout=3000)
