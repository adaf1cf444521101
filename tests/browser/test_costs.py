"""The page of rates and statements, and the cost in the other pages."""

import pytest
from playwright.sync_api import expect

from tests.pricing import add_gpus, gpus, set_rates
from tests.support import book, ok

pytestmark = pytest.mark.browser


@pytest.fixture(autouse=True)
def lease(box, admin, member, stranger):
    add_gpus(admin, "dear", "H100", 8)
    add_gpus(admin, "cheap", "L40S", 2)
    set_rates(admin, H100=4, L40S=1)
    book(stranger, "10:00", "11:00", gpus(4))
    book(box.client("member", "vision-lab", "ada"), "10:00", "13:00", gpus(3), name="=<b>big</b>")
    book(member, "15:00", "20:00", gpus(), name="sweep")
    return book(member, "10:00", "12:00", gpus())


def test_a_member_sees_the_rates_and_the_projects_statement(visit):
    page = visit("/ui/costs")
    expect(page.get_by_role("row", name="H100")).to_contain_text("4")
    expect(page.get_by_role("button", name="Edit the rates")).to_have_count(0)
    expect(page.locator("#total")).to_have_text("43 credits in March 2027")
    bars = page.locator(".cost-bars li")
    expect(bars).to_contain_text(["36 credits, 1 lease", "7 credits, 2 leases"])
    expect(page.get_by_role("link", name="=<b>big</b>")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    assert '"\'=<b>big</b>"' in download.value.path().read_text()
    page.get_by_label("Month").select_option("February 2027")
    expect(page.get_by_text("Nothing is booked in February 2027.")).to_be_visible()


def test_an_admin_sees_every_project_and_edits_the_rates(admin, visit):
    page = visit("/ui/costs", "admin")
    expect(page.locator(".cost-bars li")).to_contain_text(["43 credits, 2 users", "16 credits"])
    page.get_by_role("button", name="Edit the rates").click()
    rows = page.get_by_role("group", name="Rate")
    rows.first.get_by_label("Credits an hour").fill("4.5")
    rows.last.get_by_role("button", name="Remove").click()
    page.get_by_role("button", name="Add a rate").click()
    rows.last.get_by_label("Resource").select_option("memory_mb")
    rows.last.get_by_label("Credits an hour").fill("0.01024")
    rows.last.get_by_role("button", name="Move up").click()
    page.get_by_label("A preemptible lease pays").fill("35")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("The rates are saved.")).to_be_visible()
    assert ok(admin.get("/v1/rates")) == {
        "rates": [
            {"resource": "memory_mb", "where": None, "per_hour": 0.00001},
            {"resource": "gpu", "where": ["==", "$gpu_model", "H100"], "per_hour": 4.5},
        ],
        "preemptible_factor": 0.35,
    }
    page.get_by_role("link", name="speech-lab").first.click()
    expect(page.locator("#total")).to_contain_text("16 credits")


def test_the_cost_is_shown_before_booking_and_before_extending(admin, visit, lease):
    ok(admin.put("/v1/quotas/vision-lab", json={"budget_credits": 50}))
    page = visit("/ui/book?gpu=1&vcpus=1&memory_mb=1024")
    expect(page.locator("#cost")).to_contain_text("It would cost 2 credits")
    page.get_by_label("Name").fill("more")
    page.get_by_label("GPU model").select_option("H100")
    page.get_by_role("button", name="Check that it fits").click()
    expect(page.locator("#refusal")).to_contain_text("budget of 50 credits. This needs 8, with 43")

    page.goto(f"/ui/leases/{lease['id']}")
    expect(page.get_by_text("2 credits")).to_be_visible()
    page.get_by_role("button", name="Extend").click()
    expect(page.get_by_role("dialog")).to_contain_text("3 credits in place of 2 credits")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Resize").click()
    page.get_by_label("GPUs").fill("2")
    expect(page.get_by_role("dialog")).to_contain_text("credits in place of 2 credits")
    page.goto("/ui/quota")
    expect(page.get_by_role("meter", name="Credits")).to_have_attribute(
        "aria-valuetext", "43 of 50"
    )
