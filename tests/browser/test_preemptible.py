"""Preemptible leases on the pages."""

import pytest
from playwright.sync_api import expect

from tests.browser.dialogs import press
from tests.support import add_host, book, instance, show, shown

pytestmark = pytest.mark.browser

ALL_GPUS = instance(resources={"gpu": 4})


@pytest.fixture(autouse=True)
def host(admin):
    add_host(admin, resources={"gpu": 4})


def test_the_form_books_a_preemptible_lease_and_its_page_guarantees_it(member, visit):
    page = visit("/ui/book")
    page.get_by_label("Name", exact=True).fill("spot")
    page.get_by_label("Preemptible", exact=True).check()
    press(page, "Check that it fits")
    expect(page.locator("#fits")).to_contain_text("It would be preemptible.")
    press(page, "Book")
    expect(page.locator("#status")).to_contain_text("Preemptible")
    press(page, "Make guaranteed")
    page.get_by_role("dialog").get_by_role("button", name="Make guaranteed").click()
    expect(page.locator("#notice")).to_have_text("It is guaranteed.")
    assert show(member, {"id": page.url.split("/")[-1]})["preemptible"] is False


def test_a_cut_shows_on_the_leases_page(box, member, stranger, visit):
    lease = book(member, "09:00", "17:00", ALL_GPUS, preemptible=True)
    box.tick()
    book(stranger, "12:00", "13:00", ALL_GPUS)
    page = visit(f"/ui/leases/{lease['id']}")
    expect(page.locator("#status")).to_contain_text("Cut short")
    expect(page.locator("#facts")).to_contain_text("again if room appears")
    expect(page.locator("#history")).to_contain_text("Displaced by a guaranteed lease")


@pytest.fixture
def refused(box, stranger, visit):
    """The form, refused because a preemptible lease has the GPUs until 17:00."""
    book(stranger, "09:00", "17:00", ALL_GPUS, preemptible=True)
    box.tick()
    page = visit("/ui/book?gpu=4&vcpus=1&memory_mb=1024")
    page.get_by_label("Name", exact=True).fill("urgent")
    press(page, "Book")
    expect(page.locator("#refusal")).to_contain_text("No room")
    return page


def test_an_offer_to_displace_others_leaves_time_to_take_it(box, refused):
    box.advance(minutes=1)
    refused.get_by_role("button", name="Displace others, and book").click()
    expect(refused.locator("#status")).to_contain_text("Pending")


def test_moving_up_takes_the_offer_above_it_which_displaces_nobody(member, refused):
    press(refused, "Take that, and move up if room appears")
    expect(refused.locator("#status")).to_contain_text("May start sooner")
    assert show(member, {"id": refused.url.split("/")[-1]})["start_date"] == shown("17:00")


def test_the_calendar_tells_free_from_reclaimable(box, stranger, visit):
    book(stranger, "09:00", "17:00", ALL_GPUS, preemptible=True)
    book(stranger, "17:00", "20:00", ALL_GPUS)
    page = visit("/ui/")
    expect(page.locator(".bar.reclaimable[data-look]")).to_have_count(1)
    expect(page.locator(".bar.busy[data-look]")).to_have_count(1)
    expect(page.locator(".with-reclaimed").first).to_be_attached()
    expect(page.get_by_text("Preemptible leases hold the paler part.")).to_be_visible()
