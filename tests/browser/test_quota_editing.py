"""An admin edits and removes quotas on the quota page."""

import pytest
from playwright.sync_api import expect

from tests.browser.dialogs import alert, field, fill, press
from tests.browser.network import lose_reply
from tests.support import add_host, ok

pytestmark = pytest.mark.browser

QUOTA, DEFAULT = "/v1/quotas/vision-lab", "/v1/quotas/_default"


@pytest.fixture(autouse=True)
def site(admin, member):
    add_host(admin, resources={"gpu": 8})


def quota(admin, url=QUOTA):
    return ok(admin.get(url))["quota"]


def test_every_kind_of_limit_is_set_and_a_project_starts_from_the_default(admin, visit):
    page = visit("/ui/quota", "admin")
    page.get_by_role("link", name="the default quota").click()
    press(page, "Edit limits")
    field(page, "Limit a resource that no host has yet").fill("vendor.io/FPGA")
    page.keyboard.press("Enter")
    page.keyboard.type("0")
    fill(page, {"Longest lease (hours)": "48", "Latest start (days ahead)": "30"})
    fill(page, {"Unfinished leases": "5", "Memory (GB) at once": "1.5", "GPU-hours": "100"})
    fill(page, {"Whole hosts at once, for each user": "1", "GPU-hours, for each user": "20"})
    field(page, "Period").select_option("week")
    press(page, "Save")
    expect(page.locator("#done")).to_have_text("The default quota is saved.")
    default = quota(admin, DEFAULT)
    expected = {"max_duration_hours": 48, "max_advance_days": 30, "max_leases": 5}
    expected |= {"concurrent": {"memory_mb": 1536, "vendor.io/fpga": 0}}
    expected |= {"budget_hours": {"gpu": 100}, "budget_period": "week"}
    assert expected.items() <= default.items()
    of_users = {"concurrent": {"hosts": 1}, "budget_hours": {"gpu": 20}, "budget_period": "month"}
    assert of_users.items() <= default["per_user"].items()

    page.get_by_role("combobox", name="Project").select_option("vision-lab")
    expect(page.get_by_role("heading", name="Limits of vision-lab")).to_be_visible()
    expect(page.get_by_role("button", name="Remove the quota")).to_have_count(0)
    press(page, "Edit limits")
    expect(page.get_by_role("dialog")).to_contain_text("no longer follows")
    fill(page, {"Unfinished leases": "", "GPUs at once": "4"})
    fill(page, {"Whole hosts at once, for each user": "", "GPU-hours, for each user": ""})
    lose_reply(page, "PATCH", "**/quotas/*")
    press(page, "Save")
    expect(alert(page)).to_contain_text("may or may not")
    press(page, "Save")
    expect(page.locator("#done")).to_have_text("The quota of vision-lab is saved.")
    expected |= {"max_leases": None, "per_user": None}
    expected["concurrent"]["gpu"] = 4
    assert expected.items() <= quota(admin).items()
    assert quota(admin, DEFAULT) == default


def test_two_admins_undo_nothing_of_each_other(admin, visit):
    ok(admin.put(QUOTA, json={"max_leases": 5}))
    one, other = (visit("/ui/quota?project=vision-lab", "admin", user=name) for name in "ab")
    for page, limit in ((one, {"GPUs at once": "4"}), (other, {"Unfinished leases": "9"})):
        press(page, "Edit limits")
        fill(page, limit)
    press(one, "Save")
    expect(one.locator("#done")).to_contain_text("is saved")
    press(one, "Remove the quota")
    expect(one.get_by_role("dialog")).to_contain_text("GPUs at once: 4")
    press(other, "Save")
    expect(alert(other).get_by_role("listitem")).to_have_text(["GPUs at once: none → 4"])
    press(other, "Save")
    expect(other.locator("#done")).to_contain_text("is saved")
    assert (quota(admin)["max_leases"], quota(admin)["concurrent"]) == (9, {"gpu": 4})

    confirm = one.get_by_role("dialog").get_by_role("button", name="Remove the quota")
    confirm.click()
    expect(alert(one)).to_contain_text("Unfinished leases: 5 → 9")
    assert quota(admin)["source"] == "vision-lab"
    confirm.click()
    expect(one.locator("#limits")).to_contain_text("has no limits")
    assert quota(admin)["source"] is None

    member = visit("/ui/quota")
    expect(member.locator("#limits")).to_contain_text("has no limits")
    expect(member.locator("#limits").get_by_role("button")).to_have_count(0)
