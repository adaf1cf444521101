import pytest
from playwright.sync_api import expect

from blazarlite.testing import listening
from tests.browser.network import rest
from tests.browser.test_conflicts import opened, press
from tests.browser.test_leases import page_of
from tests.support import add_hosts, book, lease_url, ok, show

pytestmark = pytest.mark.browser

RATES = "**/v1/rates?*"
"""A form asks for these once, a moment after it opens, and would meet an ended session first."""


def test_signing_in_by_keyboard_leads_to_the_page_asked_for_and_out_again(box, visit, url):
    page = visit("/ui/leases?status=ACTIVE", role=None)
    expect(page.get_by_label("Token")).to_be_focused()
    page.keyboard.type("wrong\n")
    expect(page.get_by_role("alert")).to_have_text("The token is not valid.")
    page.get_by_label("Token").fill(box.token("member", "vision-lab", "user-1"))
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{url}/ui/leases?status=ACTIVE")
    expect(page.get_by_text("No lease matches.")).to_be_visible()
    assert page.evaluate("document.cookie") == ""

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    page.goto("/")
    expect(page.get_by_label("Token")).to_be_visible()


def test_a_page_on_another_port_cannot_use_the_cookie(admin, visit, url):
    [host] = add_hosts(admin, 1)
    lease = book(admin, "10:00", "11:00")

    def other_site(_, start_response):
        start_response("200 OK", [("Content-Type", "text/html")])
        action = f"{url}/v1/os-hosts/{host['id']}/fail"
        return [f'<form method="post" action="{action}"><button>Go</button></form>'.encode()]

    with listening(other_site, threaded=True) as address:
        page = visit("/ui/", "admin").context.new_page()
        page.goto(address)
        script = """path => fetch(path, {method: "DELETE", credentials: "include",
            headers: {"X-Session-Key": "guess"}}).then(() => "sent", () => "blocked")"""
        assert page.evaluate(script, url + lease_url(lease)) == "blocked"
        page.get_by_role("button").click()
        expect(page.locator("body")).to_contain_text("another site")
    assert ok(admin.get(lease_url(lease)))["lease"]["degraded"] is False


def test_a_server_on_another_port_is_sent_nothing_that_it_can_use(box, visit, url):
    token, received = box.token(), []

    def other_site(environ, start_response):
        received.append(environ["HTTP_COOKIE"])
        start_response("200 OK", [("Content-Type", "text/html")])
        return [b"A notebook"]

    page = visit("/ui/leases", role=None)
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    expect(page.get_by_text("No lease is running")).to_be_visible()
    with listening(other_site, threaded=True) as address:
        elsewhere = page.context.new_page()
        elsewhere.goto(address)
        assert elsewhere.evaluate("localStorage.length") == 0
    cookie = received[0]
    assert token not in cookie
    client = box.app.test_client(use_cookies=False)
    for headers in ({"Cookie": cookie}, {"X-Auth-Token": cookie.partition("=")[2]}):
        assert client.get("/v1/leases", headers=headers).status_code == 401


def revoke_all(admin):
    for token in ok(admin.get("/v1/tokens?project_id=vision-lab"))["tokens"]:
        admin.delete(f"/v1/tokens/{token['id']}")


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


@pytest.mark.parametrize("path", ["/ui/", "/ui/book"])
def test_a_page_that_is_left_alone_asks_to_sign_in_once_its_token_is_revoked(admin, visit, path):
    add_hosts(admin, 1)
    page = visit("/ui/leases")
    page.clock.install()
    page.goto(path, wait_until="networkidle")
    if path == "/ui/":
        page.locator("#rows .choosable").first.press("ArrowRight")
    revoke_all(admin)
    page.clock.fast_forward(30_000)
    expect(page.get_by_role("heading", name="Sign in to blazarlite")).to_be_visible()


def test_a_filled_form_outlasts_signing_in_again(box, admin, visit):
    add_hosts(admin, 1)
    page = visit("/ui/leases")
    with page.expect_response(RATES):
        page.goto("/ui/book")
        page.get_by_label("Name").fill("long thought over")
    rest(page)
    revoke_all(admin)
    page.get_by_role("button", name="Book", exact=True).click()
    sign_in(page, "wrong")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_have_text("The token is not valid.")
    page.keyboard.press("Escape")
    sign_in(page, box.token("member", "vision-lab", "user-1"))
    expect(page.get_by_text("Your session had ended, so nothing was done.")).to_be_visible()
    assert ok(admin.get("/v1/leases"))["leases"] == []
    page.get_by_role("button", name="Book", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("long thought over")


def test_a_page_never_acts_as_someone_who_has_signed_in_on_another_tab(box, admin, member, visit):
    add_hosts(admin, 1)
    lease = book(member, "10:00", "11:00")
    page = visit(page_of(lease))
    with page.expect_response(RATES):
        dialog = opened(page, "Rename", Name="mine")
    rest(page)
    form = {"token": box.token("member", "vision-lab", "user-2")}
    form["key"] = page.evaluate("localStorage.sessionKey")
    assert page.context.request.post("/ui/sign-in", form=form).ok
    press(dialog, "Rename")
    expect(page.get_by_role("banner")).to_contain_text("user-2, member")
    assert show(member, lease)["name"] == "train"
