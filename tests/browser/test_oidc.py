"""Signing in with a real OpenID provider, oidc-provider from npm, on another port.

It enforces PKCE, the client's secret, the return address and the one use of a code, and it names
groups only in its userinfo.
"""

import json
import re
import subprocess
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from blazarlite.api.credentials import COOKIE
from blazarlite.testing import listening
from tests.browser.network import PATIENCE_MS
from tests.providers import GROUPS
from tests.support import add_hosts, ok

pytestmark = pytest.mark.browser

FOLDER = Path(__file__).parent / "provider"
WITH_PROVIDER = "Sign in with your organisation's account"


class RealProvider:
    def __init__(self, url):
        self.url = url

    def post(self, path, **document):
        with closing(HTTPConnection(urlsplit(self.url).netloc, timeout=60)) as line:
            line.request("POST", path, json.dumps(document), {"Content-Type": "application/json"})
            return json.load(line.getresponse())

    def set_person(self, subject, **claims):
        self.post("/test/person", sub=subject, **claims)

    def register(self, site):
        """Make a client, and return the settings that use it."""
        client = self.post("/reg", redirect_uris=[f"{site}/ui/oidc/callback"])
        credentials = {name: client[name] for name in ("client_id", "client_secret")}
        return {"oidc": {"issuer": self.url, **credentials, **GROUPS}}


@contextmanager
def running_provider():
    if not (FOLDER / "node_modules").exists():
        pytest.skip("needs the OpenID provider that make test-browser installs with npm")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["node", FOLDER / "server.mjs"], **pipes) as process:
        yield RealProvider(next(line for line in process.stdout if line.startswith("http")).strip())
        process.terminate()


@pytest.fixture(scope="module")
def running():
    with running_provider() as provider:
        yield provider


@pytest.fixture
def provider(running):
    running.set_person("s-1", preferred_username="user-1", groups=["vision"])
    return running


@pytest.fixture
def url(box, provider):
    with listening(lambda *request: box.app(*request), threaded=True) as address:
        box.restart(provider.register(address))
        yield address


@pytest.fixture
def page(chromium, url):
    """A page that has no session. A script error or a breach of our policy fails the test."""
    faults = []

    def watch(page):
        def note(line):
            if "Content Security" in line.text and line.location["url"].startswith(url):
                faults.append(line.text)

        page.on("pageerror", faults.append)
        page.on("console", note)

    with chromium.new_context(base_url=url) as browser:
        browser.set_default_timeout(PATIENCE_MS)
        browser.on("page", watch)
        yield browser.new_page()
    assert faults == []


def approve(page, subject="s-1"):
    page.get_by_placeholder("sub").fill(subject)
    page.get_by_role("button", name="Authorize").click()


def sign_in(page, path="/ui/sign-in"):
    page.goto(path)
    page.get_by_role("button", name=WITH_PROVIDER).click()
    approve(page)


def expect_signed_in(page, text):
    expect(page.get_by_role("banner")).to_contain_text(text)


def expect_refusal(page, text):
    expect(page.get_by_role("alert")).to_contain_text(text)
    assert COOKIE not in [cookie["name"] for cookie in page.context.cookies()]


def test_a_first_sign_in_a_changed_group_and_a_disabled_user(admin, provider, page, url):
    sign_in(page, "/ui/leases?status=ACTIVE")
    expect(page.get_by_text("No lease matches.")).to_be_visible()
    expect(page).to_have_url(f"{url}/ui/leases?status=ACTIVE")
    expect_signed_in(page, "user-1, member in vision-lab")

    provider.set_person("s-1", groups=["speech"])
    sign_in(page)
    expect_signed_in(page, "user-1, member in speech-lab")
    assert ok(admin.get("/v1/users/user-1"))["user"]["projects"] == {"speech-lab": "member"}

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    ok(admin.put("/v1/users/user-1", json={"disabled": True}))
    sign_in(page)
    expect_refusal(page, "The user user-1 is disabled here")


def test_a_replayed_code_and_a_wrong_state(page):
    with page.expect_request("**/ui/oidc/callback?*") as callback:
        sign_in(page)
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    page.goto(callback.value.url, wait_until="commit")
    expect_refusal(page, "code was used already")

    page.goto(callback.value.url.replace("state=", "state=x"), wait_until="commit")
    expect_refusal(page, "not begun in this browser")
    # As when someone is lured to finish a sign-in that another has begun.
    with page.expect_request("**/auth?*") as begun:
        page.get_by_role("button", name=WITH_PROVIDER).click()
    with page.context.browser.new_context() as another:
        lured = another.new_page()
        lured.goto(begun.value.url)
        approve(lured)
        expect_refusal(lured, "not begun in this browser")


def test_another_issuers_token_and_a_provider_that_is_away(box, provider, page, url):
    with running_provider() as other:
        other.set_person("s-1", groups=["ops"])
        box.restart(with_other := other.register(url))
        sign_in(page)
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Token")).to_be_visible()
        provider.post("/test/next-id-token", **other.post("/test/last-id-token"))
    box.restart(provider.register(url))
    sign_in(page)
    # Both sign with one key, so the signature is good.
    expect_refusal(page, "ID token is not valid here (invalid_claim: Invalid claim: 'iss')")

    box.restart(with_other)
    page.get_by_role("button", name=WITH_PROVIDER).click()
    expect_refusal(page, "cannot be reached")
    page.get_by_label("Token").fill(box.token())
    page.keyboard.press("Enter")
    expect_signed_in(page, "admin in admin")


def test_the_provider_refuses_a_code_with_another_sign_ins_verifier(page):
    with page.expect_request("**/ui/oidc/callback?*") as earlier:
        sign_in(page)
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    [state] = parse_qs(urlsplit(earlier.value.url).query)["state"]

    def swap_state(route):
        route.continue_(post_data=re.sub("state=[^&]*", f"state={state}", route.request.post_data))

    page.route("**/ui/oidc/finish", swap_state)
    sign_in(page)
    # Had the provider taken the code, the nonce would be to blame.
    expect_refusal(page, "The provider's code")


def test_a_return_address_on_another_site_is_not_followed(provider, page, url):
    for elsewhere in (f"{provider.url}/ui/", f"//{urlsplit(provider.url).netloc}/ui/"):
        sign_in(page, f"/ui/sign-in?next={elsewhere}")
        # The page that finishes the sign-in has this address too.
        expect_signed_in(page, "user-1")
        expect(page).to_have_url(f"{url}/ui/")


def test_choosing_a_project_and_switching_it(provider, page, url):
    provider.set_person("s-1", preferred_username="user-1", groups=["vision", "speech", "ops"])
    sign_in(page, "/ui/leases")
    page.get_by_role("button", name="vision-lab").click()
    expect(page).to_have_url(f"{url}/ui/leases")
    expect_signed_in(page, "member in vision-lab")
    page.get_by_title("Switch project").click()
    page.get_by_role("button", name="admin").click()
    expect_signed_in(page, "admin in admin")
    expect(page.get_by_role("link", name="Hosts")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_signing_in_again_keeps_the_project_and_what_was_typed(box, admin, provider, page):
    add_hosts(admin, 1)
    provider.set_person("s-1", preferred_username="user-1", groups=["vision", "speech"])
    sign_in(page, "/ui/book")
    page.get_by_role("button", name="vision-lab").click()
    page.get_by_label("Name", exact=True).fill("half typed")
    box.advance(days=8)
    page.evaluate("dispatchEvent(new Event('focus'))")
    with page.context.expect_page() as opened:
        page.get_by_role("dialog").get_by_role("button", name=WITH_PROVIDER).click()
    approve(opened.value)
    expect(opened.value.get_by_text("You are user-1, member in vision-lab.")).to_be_visible()
    opened.value.close()
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.get_by_label("Name", exact=True)).to_have_value("half typed")


def test_someone_with_a_token_links_their_account(box, page):
    token = box.token("member", "vision-lab", "user-1")
    sign_in(page, "/ui/account")
    expect_refusal(page, "sign in with your token and link it")
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Link account").click()
    approve(page)
    expect(page.get_by_text("You can sign in with your organisation's account.")).to_be_visible()
