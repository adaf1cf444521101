"""From the settings to a listening server that the commands can find."""

import logging
import socket
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from blazarlite.app import open_context
from blazarlite.cli.common.failure import Failure
from blazarlite.cli.server import certificates
from blazarlite.cli.server.workers import Workers, listener_of
from blazarlite.client import ClientError, credentials
from blazarlite.config import Settings
from blazarlite.context import Context
from blazarlite.errors import Conflict, Unauthorized
from blazarlite.logs import configure_logging
from blazarlite.model.listener import Listener
from blazarlite.services.agents.own_address import own_address
from blazarlite.services.identity.authentication import Credentials, authenticate
from blazarlite.services.identity.tokens import (
    OPERATOR,
    create_token,
    has_admin_token,
    list_tokens,
    revoke_token,
)

log = logging.getLogger(__name__)


def serve(
    settings: Settings,
    host: str,
    port: int,
    *,
    workers: int,
    scheduling: bool,
    has_settings_file: bool,
    tls_files: tuple[Path, Path] | None,
    is_self_signed: bool,
) -> None:
    configure_logging()
    tls = certificates.from_files(*tls_files) if tls_files else None
    # The port comes first: a server that cannot have it must leave no database or token behind.
    with listen(host, port) as bound, ExitStack() as while_serving:
        with closing(open_context(settings)) as context:
            if is_self_signed:
                tls = certificates.self_signed(context.database)
            listener = listener_of(bound, tls)
            url = listener.local_url
            pin = tls.certificate.fingerprint if tls else None
            try:
                while_serving.enter_context(credentials.serving(url, pin))
                _save_admin_token(context, url)
            except ClientError as error:
                log.warning("%s Make tokens with `blazarlite token create`.", error)
        log.info("Serving at %s", where(listener))
        if pin:
            log.info("The certificate's fingerprint is %s", pin)
        Workers(
            settings,
            bound,
            tls=tls,
            count=workers,
            scheduling=scheduling,
            has_settings_file=has_settings_file,
        ).run()


def where(listener: Listener) -> str:
    """Say where the server answers, with an address that other machines can use if it has one."""
    if not listener.is_on_every_address:
        return listener.local_url
    outward = listener.url_at(own_address(is_ipv6=":" in listener.address))
    return f"{outward} and this machine's other addresses"


def listen(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise Failure(f"Cannot listen on {host} port {port}: {cause}.") from error


def _save_admin_token(context: Context, url: str) -> None:
    """Point this database's saved token at `url`, making one if the database has none at all."""
    if not (token := _first_token(context)):
        if not has_admin_token(context):
            log.warning("No admin token is valid. Make one with `blazarlite token create`.")
        saved = credentials.saved()
        own = next((login.token for login in saved if _is_valid(context, login.token)), None)
        if own or any(login.url == url for login in saved):
            credentials.assign(url, own)
        return
    try:
        credentials.assign(url, token)
    except ClientError:
        # Nobody has seen it, and it would keep the next start from making another.
        revoke_token(context, OPERATOR, token)
        raise
    log.info("Made an admin token and saved it in %s", credentials.location())


def _first_token(context: Context) -> str | None:
    """Make a token for the user `admin`, unless there are tokens or that user is disabled.

    Expired tokens count, or a restart would replace them with an admin's that never expires.
    """
    if not list_tokens(context, OPERATOR):
        with suppress(Conflict):
            return create_token(context, "admin", "admin", "admin")
    return None


def _is_valid(context: Context, token: str) -> bool:
    try:
        authenticate(context, Credentials(token))
    except Unauthorized:
        return False
    return True
