"""The Account page. The browser is an hour ahead of the API's times."""

import re

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from playwright.sync_api import expect

from tests.api.test_keystone_tokens import keystone  # noqa: F401
from tests.browser.conftest import KEY
from tests.browser.network import hold, lose_reply, wait_for
from tests.support import add_host, book, ok, public_key

pytestmark = pytest.mark.browser

MARKUP = "<img src=x onerror=alert(1)>"
PUBLIC = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIIEWiG4gGcvzal2KDYTUYA6fBXsAqqeeiv9tzHdOpmcu"
FINGERPRINT = "SHA256:SbhMOUXeuF/lkly2u/DrROxW8KZZHCVkH7W//AhKCF8"  # by ssh-keygen -l


def card(page, title):
    return page.locator("section").filter(has=page.get_by_role("heading", name=title, exact=True))


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def opened(page, button):
    press(page, button)
    return page.get_by_role("dialog")


def profile(admin):
    return ok(admin.get("/v1/users/user-1"))["user"]


def set_profile(admin, **fields):
    ok(admin.put("/v1/users/user-1", json=fields))


def tokens_of(admin):
    return ok(admin.get("/v1/tokens?user_id=user-1"))["tokens"]


def signed_in(visit, secret):
    page = visit("/ui/sign-in", role=None)
    page.evaluate("key => localStorage.sessionKey = key", KEY)
    assert page.request.post("/ui/sign-in", form={"token": secret, "key": KEY}).ok
    page.goto("/ui/account")
    return page


def as_file(name, content):
    return {"name": name, "mimeType": "text/plain", "buffer": content}


def test_keys_are_pasted_or_chosen_and_removed_by_keyboard(admin, visit):
    page = visit("/ui/leases", viewport={"width": 390, "height": 800})
    page.get_by_role("banner").get_by_role("link", name="user-1").click()
    keys = card(page, "SSH keys")
    keys.get_by_role("button", name="Add a key").press("Enter")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_be_visible()
    page.keyboard.insert_text(f"{PUBLIC}\t{MARKUP}\n")
    expect(dialog.get_by_role("cell")).to_have_text([MARKUP, "Ed25519", FINGERPRINT])
    press(dialog, "Add")
    expect(keys.get_by_role("status")).to_have_text("The key is added.")
    expect(keys.get_by_role("cell")).to_have_text([MARKUP, "Ed25519", FINGERPRINT, "Remove"])
    expect(keys.get_by_role("button", name="Add a key")).to_be_focused()

    laptop = public_key("laptop")
    both = f"# mine\r\n{PUBLIC} again\r\n{laptop}\r\n".encode()
    opened(page, "Add a key").get_by_label(".pub file").set_input_files(as_file("keys.pub", both))
    expect(dialog.get_by_role("cell", name="laptop")).to_be_visible()
    press(dialog, "Add")
    expect(keys.get_by_role("status")).to_contain_text("The list had the other key already.")
    assert profile(admin)["ssh_keys"] == [f"{PUBLIC} {MARKUP}", laptop]
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    keys.get_by_role("button", name=f"Remove {MARKUP}").press("Enter")
    expect(dialog).to_contain_text(FINGERPRINT)
    dialog.get_by_role("button", name="Remove").press("Enter")
    expect(keys.get_by_role("status")).to_have_text("The key is removed.")
    assert profile(admin)["ssh_keys"] == [laptop]
    assert keys.evaluate("card => card.contains(document.activeElement)")


def test_nothing_but_a_public_key_leaves_the_browser(admin, visit):
    private = Ed25519PrivateKey.generate().private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.OpenSSH,
        serialization.NoEncryption(),
    )
    page = visit("/ui/account")
    sent = []
    page.on("request", lambda request: request.post_data and sent.append(request.post_data))
    dialog = opened(page, "Add a key")
    text = dialog.get_by_label("Paste")
    dialog.get_by_label(".pub file").set_input_files(as_file("id_ed25519", private))
    expect(dialog).to_contain_text("That is a private key")
    expect(text).to_have_value("")
    body = private.decode().splitlines()[1:-1]
    for pasted in (f"{PUBLIC} {private.decode()}", f"{PUBLIC} {''.join(body)}"):
        text.fill(pasted)
        expect(text).to_have_value("")
    for pasted, words in [
        ("", "Paste a public key"),
        ("\n".join([PUBLIC, *body[1:]]), "Line 2 is no OpenSSH public key"),
        (f'command="ls" {PUBLIC}', "Options before it are not allowed"),
        (f"ssh-ed25519 {body[2]}", "damaged or cut short"),
    ]:
        text.fill(pasted)
        press(dialog, "Add")
        expect(dialog).to_contain_text(words)
    assert sent == []

    text.fill(PUBLIC[:-8])
    press(dialog, "Add")
    expect(dialog).to_contain_text("The key is damaged or cut short")
    assert profile(admin)["ssh_keys"] == []


def test_plain_http_has_no_digest_or_clipboard_and_still_works(admin, member, visit):
    set_profile(admin, ssh_keys=[PUBLIC])
    page = visit("/ui/leases")
    page.add_init_script("delete Crypto.prototype.subtle; delete Navigator.prototype.clipboard")
    page.goto("/ui/account")
    expect(card(page, "SSH keys")).to_contain_text(f"Key ends in {PUBLIC[-24:]}")
    press(opened(page, "Make a feed"), "Make the feed")
    expect(page.get_by_role("textbox")).to_be_focused()
    expect(card(page, "Calendar feeds").get_by_role("button", name="Copy")).to_have_count(0)


def test_a_key_that_someone_else_adds_meanwhile_stays(admin, visit):
    page = visit("/ui/account")
    dialog = opened(page, "Add a key")
    dialog.get_by_label("Paste").fill(PUBLIC)
    writes = hold(page, "PUT", "**/v1/users/me*")
    press(dialog, "Add")
    first = wait_for(page, writes)
    set_profile(admin, ssh_keys=[theirs := public_key("theirs")])
    first.continue_()
    wait_for(page, writes, 2).continue_()
    expect(page.get_by_text("The key is added.")).to_be_visible()
    assert profile(admin)["ssh_keys"] == [theirs, PUBLIC]


def test_a_token_and_a_feed_are_shown_once_and_work(box, admin, member, visit, url):
    add_host(admin)
    book(member, "10:00", "11:00", name="training")
    page = visit("/ui/account", permissions=["clipboard-read", "clipboard-write"])
    dialog = opened(page, "Make a token")
    expect(dialog.get_by_label("Role").locator("option")).to_have_text(
        [re.compile("^Reader"), re.compile("^Member")]
    )
    dialog.get_by_label("Role").select_option("reader")
    dialog.get_by_label("Expires").select_option("In 7 days")
    press(dialog, "Make the token")
    expect(page.get_by_role("textbox", name="The token")).to_be_focused()
    press(page, "Copy: To use it in a shell")
    expect(page.get_by_text("Copied.")).to_be_visible()
    lines = page.evaluate("navigator.clipboard.readText()")
    assert f"BLAZARLITE_URL='{url}'" in lines
    secret = {"X-Auth-Token": re.search(r"BLAZARLITE_TOKEN=(\S+)", lines)[1]}
    caller = ok(box.app.test_client().get("/v1/whoami", headers=secret))
    assert (caller["user_id"], caller["role"]) == ("user-1", "reader")
    assert caller["expires_at"].startswith("2027-03-08T09:00")

    press(opened(page, "Make a feed"), "Make the feed")
    address = page.get_by_role("textbox", name="address").input_value()
    assert "SUMMARY:training" in page.request.get(address).text()
    feeds = card(page, "Calendar feeds")
    feeds.get_by_role("button", name="Revoke").click()
    press(dialog, "Revoke")
    expect(feeds).to_contain_text("There are no feeds.")
    expect(feeds.get_by_role("textbox")).to_have_count(0)
    assert page.request.get(address).status == 404

    assert secret["X-Auth-Token"] in page.content()
    press(page, "I have saved it")
    assert secret["X-Auth-Token"] not in page.content()


def test_revoking_says_what_goes_and_asks_again_if_that_grows(box, admin, visit):
    secret = box.token("member", "vision-lab", "user-1")
    page = signed_in(visit, secret)
    lose_reply(page, "POST", "**/v1/tokens*")
    dialog = opened(page, "Make a token")
    press(dialog, "Make the token")
    expect(dialog).to_contain_text("a token whose secret you never saw, revoke it")
    press(dialog, "Cancel")
    parent, child = (token["id"][:8] for token in tokens_of(admin))
    expect(card(page, "Tokens")).to_contain_text(child)

    opened(page, f"Revoke {parent}")
    expect(dialog).to_contain_text(f"The token {child}")
    expect(dialog).to_contain_text("You will be signed out")
    feed = ok(box.app.test_client().post("/v1/feeds", headers={"X-Auth-Token": secret}), 201)
    press(dialog, "Revoke")
    expect(dialog).to_contain_text(f"The calendar feed {feed['feed']['id'][:8]}")
    assert len(tokens_of(admin)) == 2
    press(dialog, "Revoke")
    page.wait_for_url(re.compile("/ui/sign-in"))
    assert tokens_of(admin) == []


def test_a_reader_is_offered_only_what_a_reader_may_do(box, admin, member, visit):
    set_profile(admin, ssh_keys=[PUBLIC])
    request = {"project_id": "vision-lab", "user_id": "user-1", "role": "reader"}
    made = admin.post("/v1/tokens", json=request | {"duration_seconds": 10 * 86_400})
    token = ok(made, 201)["token"]
    page = signed_in(visit, token["secret"])
    expect(card(page, "SSH keys")).to_contain_text(FINGERPRINT)
    expect(card(page, "SSH keys").get_by_role("button")).to_have_count(0)
    expect(card(page, "Tokens").get_by_role("row")).to_have_count(3)
    expect(page.get_by_role("button", name="Revoke")).to_have_accessible_name(
        f"Revoke {token['id'][:8]}"
    )
    expect(opened(page, "Make a token").locator("option")).to_have_text(
        ["Reader: only looks", "In 1 day", "In 7 days", "On Thu, 11 Mar 2027, 10:00 CET"]
    )


@pytest.mark.settings(keystone={"cloud": "service"})
def test_a_user_of_keystone_makes_no_token(keystone, visit):  # noqa: F811
    page = signed_in(visit, keystone.issue("member"))
    expect(card(page, "Tokens")).to_contain_text("make an application credential")
    expect(card(page, "Tokens").get_by_role("button")).to_have_count(0)
    expect(page.get_by_role("button", name="Add a key")).to_be_visible()


def test_the_profile_offers_the_browsers_zone_and_sends_only_what_was_edited(admin, visit):
    page = visit("/ui/account")
    press(page, "Set the time zone to Europe/Berlin")
    expect(page.get_by_text("Your time zone is Europe/Berlin now.")).to_be_visible()
    assert profile(admin)["timezone"] == "Europe/Berlin"

    dialog = opened(page, "Edit")
    dialog.get_by_label("Name", exact=True).fill(MARKUP)
    set_profile(admin, timezone="Asia/Tokyo")
    press(dialog, "Save")
    expect(dialog.get_by_role("listitem")).to_have_text(["Time zone: Europe/Berlin → Asia/Tokyo"])
    with page.expect_request(lambda sent: sent.method == "PUT") as sent:
        press(dialog, "Save")
    assert sent.value.post_data_json == {"name": MARKUP}
    facts = card(page, "Profile").locator("dd")
    expect(facts).to_contain_text([MARKUP, "Asia/Tokyo", "member in vision-lab"])
