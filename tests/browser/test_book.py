"""The booking form. The browser is in Berlin, an hour ahead of the API's times."""

import re
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.support import (
    add_host,
    add_hosts,
    book,
    held,
    instance,
    ok,
    on,
    run_to,
    shown,
    try_book,
    whole,
)

pytestmark = pytest.mark.browser

SPAN = "start=2027-03-01T10:00:00.000Z&end=2027-03-01T12:00:00Z"


def press(page, name):
    page.get_by_role("button", name=name, exact=isinstance(name, str)).click()


def booked(page, client):
    """The lease whose page the form has led to."""
    page.wait_for_url("**/ui/leases/*")
    return ok(client.get(f"/v1/leases/{page.url.rsplit('/', 1)[1]}"))["lease"]


def window(lease):
    return lease["start_date"], lease["end_date"]


def test_the_form_books_instances_and_whole_hosts_at_a_local_time(admin, member, visit):
    for name, model in (("h1", "A100"), ("h2", "T4"), ("h3", "T4")):
        add_host(admin, name, resources={"gpu": 2}, gpu_model=model)
    page = visit("/ui/book")
    page.get_by_label("Name").fill("train")
    page.get_by_label("At a time").check()
    page.get_by_label("Start", exact=True).fill("2027-03-28T02:30")
    press(page, "Book")
    expect(page.get_by_role("alert")).to_contain_text("The clocks skip 2027-03-28 02:30")

    page.get_by_label("Start", exact=True).fill("2027-03-01T14:00")
    page.get_by_label("Until a time").check()
    page.get_by_label("End", exact=True).fill("2027-03-01T13:00")
    press(page, "Book")
    expect(page.get_by_role("alert")).to_have_text("The end must be after the start.")

    page.get_by_label("End", exact=True).fill("2027-03-01T15:30")
    for label, value in {"Instances": "2", "Memory (GB)": "1.5", "GPUs": "1"}.items():
        page.get_by_label(label, exact=True).fill(value)
    page.get_by_label("Placement").select_option("Apart, one on each host")
    press(page, "Add a filter")
    page.get_by_role("combobox", name="Value").select_option("T4")
    press(page, "Add another reservation")
    page.get_by_role("region", name="Reservation 2").get_by_label("Whole hosts").check()
    page.get_by_role("spinbutton", name="Hosts").fill("2")
    page.get_by_role("spinbutton", name="Up to").fill("1")
    press(page, "Book")
    expect(page.get_by_role("alert")).to_have_text(
        "Reservation 2: the least number of hosts, 2, is above the greatest, 1."
    )

    page.get_by_role("spinbutton", name="Hosts").fill("1")
    press(page, "Check that it fits")
    expect(page.get_by_role("status")).to_contain_text("It fits from Mon, 1 Mar 2027, 14:00")
    assert ok(member.get("/v1/leases"))["leases"] == []

    press(page, "Book")
    lease = booked(page, member)
    assert window(lease) == (shown("13:00"), shown("14:30"))
    assert (held(member, lease), held(member, lease, 1)) == ({"h2": 1, "h3": 1}, {"h1": 1})
    slots = lease["reservations"][0]
    assert (slots["memory_mb"], slots["resources"], slots["affinity"]) == (1536, {"gpu": 1}, False)


def test_a_dragged_span_is_booked_with_one_click(admin, member, stranger, visit):
    for name in ("h1", "h2", "h3"):
        add_host(admin, name)
    book(stranger, "11:00", "13:00", instance(vcpus=7, **on("h3")))
    page = visit(f"/ui/book?{SPAN}&host=h2")
    press(page, "Book")
    lease = booked(page, member)
    assert window(lease) == (shown("10:00"), shown("12:00"))
    assert (held(member, lease), lease["reservations"][0]["min"]) == ({"h2": 1}, 1)

    page.goto(f"/ui/book?{SPAN}&host=h3")
    expect(page.get_by_text("h3 is partly taken")).to_contain_text("1 vCPU, 8 GB of memory")
    press(page, "Book")
    lease = booked(page, member)
    assert (held(member, lease), lease["reservations"][0]["vcpus"]) == ({"h3": 1}, 1)

    page.goto(f"/ui/book?{SPAN}&host=h2")
    press(page, "Remove filter")
    press(page, "Book")
    assert held(member, booked(page, member)) == {"h1": 1}


def test_a_refusal_explains_and_one_click_books_the_earliest_start(admin, member, stranger, visit):
    add_host(admin)
    # It ends in the second of the two hours that Berlin calls 02:00 on that night.
    book(stranger, "09:00", "2027-10-31 01:20:07", whole())
    page = visit(f"/ui/book?{SPAN}&host=h1")
    press(page, "Book")
    expect(page.get_by_role("alert")).to_contain_text("needs 1 whole host and none fits")
    stages = page.get_by_role("list", name="Hosts left").get_by_role("listitem")
    expect(stages.first).to_have_text(re.compile("In service.*1 host"))
    expect(stages.last).to_have_text(re.compile("Not taken.*0 hosts"))
    press(page, re.compile("Book from Sun, 31 Oct 2027, 02:20:07"))
    start, end = window(booked(page, member))
    assert (start, end) == (shown("2027-10-31 01:20:07"), shown("2027-10-31 03:20:07"))


def test_a_lost_reply_or_a_double_click_books_once(admin, member, visit):
    add_host(admin)
    page = visit("/ui/book")
    page.get_by_label("Name").fill("train")
    page.route("**/v1/leases?*", lambda route: (route.fetch(), route.abort()), times=1)
    press(page, "Book")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.get_by_role("button", name="Book", exact=True).dblclick()
    assert [booked(page, member)] == ok(member.get("/v1/leases"))["leases"]

    page.goto("/ui/book")
    page.get_by_label("Name").fill("tune")
    page.route("**/v1/leases?*", lambda route: (route.fetch(), route.abort()), times=1)
    press(page, "Book")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.get_by_label("Name").fill("tune again")
    press(page, "Book")
    expect(page.get_by_role("alert")).to_contain_text("did book a lease")
    assert len(ok(member.get("/v1/leases"))["leases"]) == 2


@pytest.mark.settings(api={"members_see_hosts": False})
def test_a_quota_refusal_leads_to_the_quota(admin, visit):
    add_host(admin)
    ok(admin.put("/v1/quotas/vision-lab", json={"concurrent": {"memory_mb": 2048}}))
    page = visit("/ui/book")
    page.get_by_label("Name").fill("train")
    press(page, "Book")
    expect(page.get_by_role("alert")).to_contain_text("2 GB of memory at once. This needs 4,")
    page.get_by_role("link", name="See the quota").click()
    expect(page.get_by_role("meter", name="Memory")).to_have_attribute("aria-valuetext", "0 of 2")


def test_the_keyboard_alone_books_the_earliest_and_deletes_it(admin, member, stranger, visit):
    add_host(admin)
    book(stranger, "09:00", "11:00")
    page = visit("/ui/book")
    expect(page.get_by_label("Name")).to_be_focused()
    page.keyboard.type("sweep")
    for key in ("Tab", "Tab", "ArrowRight", "ArrowRight", "Tab", "Tab", "3", "Enter"):
        page.keyboard.press(key)
    assert window(booked(page, member)) == (shown("11:00"), shown("14:00"))

    expect(page.get_by_role("heading", name="sweep")).to_be_visible()
    for key in ("Tab", "Enter", *["Tab"] * 7, "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("button", name="Cancel")).to_be_focused()
    for key in ("Shift+Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_text("sweep was deleted.")).to_be_visible()
    expect(page.get_by_text("No lease is running or still to come.")).to_be_visible()
    assert ok(member.get("/v1/leases"))["leases"] == []


@pytest.mark.parametrize(("typed", "sent"), [("", {}), ("0", {"disk_gb": 0})])
def test_a_disk_is_sent_only_if_one_is_given(admin, visit, typed, sent):
    add_host(admin)
    page = visit("/ui/book")
    page.get_by_label("Name").fill("train")
    expect(page.get_by_label("Disk (GB)")).to_have_value("")
    page.get_by_label("Disk (GB)").fill(typed)
    with page.expect_request(lambda request: request.method == "POST") as posted:
        press(page, "Book")
    page.wait_for_url("**/ui/leases/*")
    [reservation] = posted.value.post_data_json["reservations"]
    assert {name: value for name, value in reservation.items() if name == "disk_gb"} == sent


def test_it_fits_is_withdrawn_by_any_edit_even_during_the_check(admin, visit):
    add_host(admin)
    page = visit("/ui/book")
    page.get_by_label("Name").fill("train")
    fits, check = page.locator("#fits"), "Check that it fits"
    for edit in ("Add another reservation", "Remove reservation", "Add a filter"):
        press(page, check)
        expect(fits).to_contain_text("It fits")
        page.get_by_role("button", name=edit).last.click()
        expect(fits).to_be_empty()
    press(page, "Remove filter")

    def edit_on_the_way(route):
        page.get_by_label("Memory (GB)").press("ArrowUp")
        route.continue_()

    page.route("**/v1/leases?*", edit_on_the_way)
    for vcpus, button, said in (("2", check, "^$"), ("9", check, "^$"), ("9", "Book", "^Nothing")):
        page.get_by_label("vCPUs").fill(vcpus)
        with page.expect_response("**/v1/leases?*"):
            press(page, button)
        expect(page.locator("#booking [aria-disabled]")).to_have_count(0)
        expect(fits).to_be_empty()
        expect(page.locator("#refusal")).to_have_text(re.compile(said))


@pytest.mark.settings(api={"members_see_hosts": False})
def test_gpus_and_their_model_come_first_also_where_hosts_are_hidden(admin, member, visit):
    for name, gpus, model in (("h1", 2, "T4"), ("h2", 2, "A100"), ("h3", 8, "A100")):
        add_host(admin, name, resources={"gpu": gpus}, gpu_model=model)
    page = visit("/ui/book")
    expect(page.get_by_label("GPUs")).to_be_focused()
    expect(page.locator("#booking label > span").nth(0)).to_have_text("GPUs")
    expect(page.locator("#booking label > span").nth(1)).to_have_text("GPU model")
    page.get_by_label("GPU model").select_option("A100")
    expect(page.locator("#summary")).to_contain_text("4 GB of memory, 1 A100 GPU")
    press(page, "Add another reservation")
    second = page.get_by_role("region", name="Reservation 2")
    second.get_by_label("GPUs").fill("4")
    second.get_by_label("Whole hosts").check()
    second.get_by_label("Up to").fill("2")
    page.get_by_label("Name").fill("train")
    press(page, "Check that it fits")
    expect(page.locator("#fits")).to_contain_text("with 1 of up to 2 whole hosts")
    press(page, "Book")
    lease = booked(page, member)
    assert (held(member, lease), held(member, lease, 1)) == ({"h2": 1}, {"h3": 1})
    page.goto("/ui/leases")
    expect(page.get_by_role("row", name="train")).to_contain_text("1 A100 GPU")

    ok(admin.patch("/v1/os-hosts/properties/gpu_model", json={"private": True}))
    page.goto("/ui/book")
    expect(page.get_by_label("GPUs")).to_be_focused()
    expect(page.get_by_label("GPU model")).to_have_count(0)


@pytest.mark.settings(api={"members_see_hosts": False})
def test_the_address_fills_in_a_size_a_model_and_a_length(admin, member, visit):
    for name, model, rack in (("h1", "T4", "r2"), ("h2", "A100", "r1"), ("h3", "A100", "r2")):
        add_host(admin, name, resources={"gpu": 8}, gpu_model=model, rack=rack)
    size = "gpu=4&vcpus=0&memory_mb=1536&amount=2&affinity=true&duration=5400"
    page = visit(f"/ui/book?{size}&gpu_model=A100&where.rack=r2")
    page.get_by_label("Name", exact=True).fill("train")
    press(page, "Book")
    lease = booked(page, member)
    [slots] = lease["reservations"]
    assert (window(lease), held(member, lease)) == ((shown("09:00"), shown("10:30")), {"h3": 2})
    assert (slots["vcpus"], slots["memory_mb"], slots["resources"]) == (0, 1536, {"gpu": 4})

    page.goto("/ui/book?gpu=1&gpu_model=H100")
    expect(page.get_by_label("GPU model")).to_have_value("H100")


def test_an_offer_says_that_it_moves_the_end_which_can_be_kept(admin, member, stranger, visit):
    add_host(admin)
    book(stranger, "09:00", "11:00")
    page = visit(f"/ui/book?{SPAN}&host=h1")
    press(page, "Book")
    refusal = page.locator("#refusal")
    expect(refusal).to_contain_text("it must end later than you chose")
    expect(refusal.get_by_role("button", name="book from")).to_have_text(
        [re.compile("^Book from .* 12:00 .* to .* 14:00"), re.compile("12:00 .* to .* 13:00")]
    )
    press(page, re.compile("Keep the end"))
    assert window(booked(page, member)) == (shown("11:00"), shown("12:00"))


def test_an_offer_whose_start_has_passed_starts_now(box, admin, member, stranger, visit):
    add_host(admin)
    book(stranger, "09:00", "09:10")
    page = visit("/ui/leases")
    page.clock.install()
    page.goto("/ui/book")
    page.get_by_label("Name").fill("train")
    press(page, "Book")
    offer = page.locator("#refusal").get_by_role("button").first
    expect(offer).to_have_text(re.compile("^Book from .* 10:10 .* to .* 12:10"))
    run_to(box, "09:15")
    page.clock.fast_forward("15:00")
    expect(offer).to_have_text(re.compile("^Book from now to .* 12:10"))
    offer.click()
    assert window(booked(page, member)) == (shown("09:15"), shown("11:10"))

    page.goto("/ui/book?start=2027-03-01T12:00:00Z&end=2027-03-01T13:00:00Z&host=h1")
    expect(page.get_by_label("At a time")).to_be_checked()
    run_to(box, "12:05")
    press(page, "Book")
    expect(page.locator("#refusal")).to_contain_text("The start is in the past.")
    press(page, "Book from now")
    assert window(booked(page, member)) == (shown("12:05"), shown("13:00"))


def test_no_start_is_offered_that_the_quota_would_refuse(admin, stranger, visit):
    add_host(admin)
    book(stranger, "09:00", "2027-03-11 09:00")
    ok(admin.put("/v1/quotas/vision-lab", json={"max_advance_days": 7}))
    page = visit(f"/ui/book?{SPAN}&host=h1")
    press(page, "Book")
    expect(page.locator("#refusal")).to_contain_text("No later start fits within the quota.")
    expect(page.locator("#refusal").get_by_role("button")).to_have_text(["Wait for room"])


def test_lengths_and_the_apis_messages_are_put_in_plain_words(admin, member, visit):
    add_hosts(admin, 2, resources={"gpu": 1})
    ok(admin.put("/v1/quotas/vision-lab", json={"per_user": {"concurrent": {"memory_mb": 1024}}}))
    wrong = [
        instance(resources={"gpu": 2**50}),
        instance(amount=9, affinity=True),
        instance(memory_mb=2048),
    ]
    replies = [try_book(member, "10:00", "11:00", reservation) for reservation in wrong]
    replies.append(member.post("/v1/leases", json={"name": "a", "offer": "stale"}))
    replies.append(member.get(f"/v1/leases/{uuid4()}"))
    words = visit("/ui/book").evaluate(
        """async (messages) => {
          const { duration, plain } = await import("/ui/static/words.js");
          return [duration(24.75 * 3600), ...messages.map(plain)];
        }""",
        [reply.json["error_message"] for reply in replies],
    )
    assert words == [
        "1 day 45 minutes",
        "Reservation 1: the number of GPUs must be a whole number from 0 to 1099511627776.",
        "Reservation 1 needs 9 instances and only 8 fit, as its placement puts all on one host."
        " No later start fits either.",
        "The request is over the quota of user user-1 in project vision-lab: it allows 1 GB of"
        " memory at once; it asks for 2 GB of memory, with 0 GB of memory in use between"
        " Mon, 1 Mar 2027, 11:00 CET and Mon, 1 Mar 2027, 12:00 CET.",
        "The offer is not a token that was offered to this project.",
        "The lease no longer exists.",
    ]
