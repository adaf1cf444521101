"""Shares and hosts' owners on the pages."""

import pytest
from playwright.sync_api import expect

from tests.browser.dialogs import fill, press
from tests.support import add_host, book, instance, ok, show_host

pytestmark = pytest.mark.browser


def test_an_admin_sets_a_share_and_a_tenant_sees_its_use(admin, member, visit):
    add_host(admin, resources={"gpu": 8})
    ok(admin.put("/v1/quotas/speech-lab", json={"share": 0.5}))
    page = visit("/ui/quota?project=vision-lab", "admin")
    press(page, "Edit limits")
    fill(page, {"Share (a weight)": "1.5", "Hosts touched at once": "2"})
    press(page, "Save")
    expect(page.locator("#done")).to_contain_text("is saved")
    book(member, "09:00", "11:00", instance(resources={"gpu": 2}))
    book(member, "09:00", "11:00", instance(resources={"gpu": 3}), preemptible=True)
    page = visit("/ui/quota")
    share = page.get_by_role("region", name="Share of vision-lab")
    for words in ("guaranteed 75%", "2 of 6", "2 held now, and 3 preemptible"):
        expect(share).to_contain_text(words)
    expect(page.get_by_role("meter", name="Hosts touched")).to_have_attribute("max", "2")


def test_an_admin_gives_a_host_owners_and_others_see_no_name(admin, visit):
    host = add_host(admin)
    page = visit("/ui/hosts", "admin")
    press(page, "Edit h1")
    fill(page, {"Owners": "speech-lab, robots"})
    press(page, "Save")
    expect(page.locator("#hosts")).to_contain_text("Owned by robots, speech-lab")
    calendar = visit("/ui/")
    expect(calendar.locator("main")).to_contain_text("preemptible")
    expect(calendar.locator("main")).not_to_contain_text("speech-lab")
    row = calendar.locator("#rows .line")
    assert row.locator(".track").bounding_box()["height"] >= row.bounding_box()["height"] - 1
    expect(visit("/ui/", "admin").locator("#rows")).to_contain_text("Owned by robots, speech-lab")
    press(page, "Edit h1")
    fill(page, {"Owners": ""})
    press(page, "Save")
    expect(page.locator("#hosts")).not_to_contain_text("Owned by")
    assert show_host(admin, host)["blazarlite"]["owners"] == []
