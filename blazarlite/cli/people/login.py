"""`blazarlite login` and `blazarlite logout`"""

import os
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace

import click

from blazarlite.cli.common import options, progress, times
from blazarlite.cli.common.failure import ExitCode, Failure
from blazarlite.cli.common.output import example, is_agreed, json_option, print_outcome, say, warn
from blazarlite.cli.people import saved
from blazarlite.cli.people.options import role_option
from blazarlite.client import (
    ClientError,
    Connection,
    Json,
    Refused,
    Unavailable,
    Untrusted,
    credentials,
    query,
)
from blazarlite.client.connection import pin_for
from blazarlite.client.credentials import Login
from blazarlite.client.trust import is_loopback, read_fingerprint

_REPLY_SECONDS = 30
_PARTING_SECONDS = 3
_EXPIRED = "Nobody approved the login in time, and its code has expired. Run it again."
_ENDINGS = {
    "refused": "The login was refused.",
    "collected": "The login was approved, but the reply with its token was lost. Run it again.",
}


@click.command(
    epilog=example("login https://leases.example.org", "login --project speech-lab", "login --list")
)
@click.argument("url", required=False)
@click.option(
    "--project", metavar="NAME", help="By default the one that you choose as you approve."
)
@role_option("A lower one than your own.")
@click.option(
    "--expires", type=times.duration, metavar="DURATION", help="Of the token; 30d by default."
)
@click.option("--no-browser", is_flag=True, help="Only print the address and the code.")
@click.option("--allow-http", is_flag=True, help="Accept plain HTTP to another machine.")
@click.option(
    "--fingerprint", metavar="SHA256", help="Of a self-signed certificate, as the server logs it."
)
@click.option("--list", "is_listing", is_flag=True, help="Show the saved logins instead.")
@json_option
def login(
    url: str | None,
    project: str | None,
    role: str | None,
    expires: int | None,
    no_browser: bool,
    allow_http: bool,
    fingerprint: str | None,
    is_listing: bool,
    as_json: bool,
) -> None:
    """Get a token by signing in to the pages, on this or any other machine, and save it.

    URL is the server's. By default it is BLAZARLITE_URL, or that of the last login. You can be
    logged in to several projects and servers, and switch with `project use`.
    """
    asked = options.given(project_id=project, role=role, duration_seconds=expires)
    if is_listing:
        if url or asked:
            raise click.UsageError("--list takes no URL, --project, --role or --expires.")
        saved.print_logins(as_json)
        return
    earlier = credentials.logins()
    url = _chosen_url(url, earlier)
    is_known = any(known.url == url for known in earlier)
    if not (allow_http or is_known):
        _require_private_way(url)
    if fingerprint is None:
        pin = _accepted_pin(url, is_known)
    else:
        pin = read_fingerprint(fingerprint, "--fingerprint")
    server = _server(url, pin)
    token = _approved_token(server, asked, not no_browser)
    made = Login(url, token["secret"], pin=pin, **{name: token[name] for name in saved.OF_TOKEN})
    try:
        credentials.use(made)
    except ClientError:
        with suppress(ClientError):
            _revoke(made)
        raise
    sentence = f"Logged in to {saved.described(made)}, until {times.local(made.expires_at)}."
    print_outcome(saved.view(replace(made, in_use=True)), as_json, sentence)
    for replaced in earlier:
        if (replaced.url, replaced.project_id) == (url, made.project_id):
            _settle(replace(replaced, pin=pin))
    saved.warn_if_overruled(made)


@click.command(epilog=example("logout", "logout --project speech-lab", "logout --all"))
@click.argument("url", required=False)
@click.option("--project", metavar="NAME", help="By default the one in use.")
@click.option("--all", "is_all", is_flag=True, help="Every login, or every one at URL.")
@click.option("--force", is_flag=True, help="Forget the token even if it cannot be revoked.")
def logout(url: str | None, project: str | None, is_all: bool, force: bool) -> None:
    """Revoke the token of a login, with all tokens that were made with it, and forget it."""
    chosen = saved.matching(url, project) if is_all else [saved.chosen(url, project)]
    if not chosen:
        say("You are not logged in.")
    failures = []
    for known in chosen:
        try:
            _revoke(known)
        except ClientError as error:
            if not force:
                failures.append(f"{error} The login to {known.project_id} stays.")
                continue
            warn(f"{error} Token {known.id} is valid until {times.local(known.expires_at)}.")
        credentials.forget(known)
        say(f"Logged out of {saved.described(known)}.")
    if failures:
        raise Failure(f"{' '.join(failures)} Try again, or forget it unrevoked with --force.")
    heir = next((known for known in credentials.logins() if known.in_use), None)
    if heir and any(known.in_use for known in chosen):
        say(f"Now using {saved.described(heir)}.")
    if os.environ.get("BLAZARLITE_TOKEN"):
        warn("BLAZARLITE_TOKEN is set, and the commands go on using that token.")


def _server(url: str, pin: str | None) -> Connection:
    return Connection(url, "", _REPLY_SECONDS, is_login=True, pin=pin)


def _revoke(known: Login) -> None:
    _server(known.url, pin_for(known.url) or known.pin).send(
        "POST", "/device/logout", {"token": known.token}
    )


def _chosen_url(typed: str | None, earlier: list[Login]) -> str:
    if url := saved.named_url(typed) or next((known.url for known in earlier), None):
        return url
    raise click.UsageError("Give the server's URL, such as https://leases.example.org.")


def _require_private_way(url: str) -> None:
    if url.startswith("https:") or is_loopback(url):
        return
    risk = f"{url} is plain HTTP, so anyone on the network between could read your token."
    if not (sys.stdin.isatty() and is_agreed(f"{risk} Go on?")):
        raise Failure(f"{risk} Use https, or add --allow-http.", ExitCode.USAGE)


def _accepted_pin(url: str, is_known: bool) -> str | None:
    """The fingerprint to know a server by, or None if an authority vouches for it.

    The user is asked about a new server's. One that has changed must be given.
    """
    if not url.startswith("https:"):
        return None
    if os.environ.get("BLAZARLITE_FINGERPRINT", "").strip():
        return pin_for(url)
    try:
        with suppress(Refused):
            _server(url, None).get("/whoami")
    except Untrusted as unknown:
        if unknown.fingerprint == pin_for(url):
            return unknown.fingerprint
        if is_known:
            warn(f"The certificate of {url} has changed since you logged in there.")
        elif sys.stdin.isatty():
            warn(f"No authority vouches for {url}. Its certificate's fingerprint is")
            warn(f"  {unknown.fingerprint}")
            if is_agreed("Is that the one which the site's admin gave you?"):
                return unknown.fingerprint
        raise
    return None


def _approved_token(server: Connection, asked: Json, may_open: bool) -> Json:
    """Start a login, tell the user how to approve it, and wait for its token."""
    machine = "@".join(filter(None, [os.environ.get("USER"), os.uname().nodename]))
    try:
        started = server.send("POST", "/device/start", {"machine": machine, **asked})
    except Refused as refusal:
        if refusal.status == 404:
            raise Failure(
                f"{server.url} has no login. Check the address; a server of an older release"
                " needs a token from an admin, in BLAZARLITE_TOKEN."
            ) from None
        raise
    code, device = started["user_code"], {"device_code": started["device_code"]}
    # Built here, so that a server cannot have this machine open some other address.
    page = f"{server.url}/ui/device"
    try:
        warn(f"Your code is {code}. In a browser on any machine, enter it at {page}")
        if may_open and _has_browser():
            warn("Opening that page. Approve there if it shows the same code.")
            _open(f"{page}?{query(code=code)}")
        with progress.showing("Waiting for your approval"):
            return _wait(server, device, started["interval"], started["expires_in"])
    except KeyboardInterrupt:
        with suppress(ClientError):
            replace(server, timeout=_PARTING_SECONDS).send("POST", "/device/abandon", device)
        raise


def _wait(server: Connection, device: Json, interval: float, seconds: float) -> Json:
    deadline, outage = time.monotonic() + seconds, None
    while time.monotonic() < deadline:
        time.sleep(interval)
        try:
            answer, outage = server.send("POST", "/device/poll", device), None
        except Unavailable as error:
            outage = error
            continue
        if answer["status"] == "approved":
            return dict(answer["token"])
        if answer["status"] == "expired":
            break
        if (status := answer["status"]) != "pending":
            raise Failure(answer.get("reason") or _ENDINGS.get(status, f"The login {status}."))
    raise outage or Failure(_EXPIRED, ExitCode.TIMED_OUT)


def _has_browser() -> bool:
    """Whether a graphical browser can be opened.

    Without a desktop, `webbrowser` would start a text browser, which cannot run the pages.
    """
    if any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"))):
        return True
    return sys.platform == "darwin" and "SSH_CONNECTION" not in os.environ


def _open(link: str) -> None:
    import webbrowser

    # It may wait until the browser is closed.
    threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()


def _settle(replaced: Login) -> None:
    """Clear away a replaced token that has expired. One that is valid may have made others."""
    with suppress(ClientError):
        try:
            Connection(replaced.url, replaced.token, _REPLY_SECONDS, pin=replaced.pin).get(
                "/whoami"
            )
        except Refused:
            if saved.has_expired(replaced):
                _revoke(replaced)
        else:
            warn(
                f"Your earlier token stays valid until {times.local(replaced.expires_at)}, with any"
                f" that it made. To end them: blazarlite token revoke --remote {replaced.id}"
            )
