"""The command that a machine runs to join: where it finds the server, and how it knows it."""

import hashlib
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from blazarlite import bundle
from blazarlite.client.connection import base_url
from blazarlite.client.errors import BadArgument
from blazarlite.client.joining import JoinToken
from blazarlite.client.trust import OR_VOUCHED, is_loopback, read_fingerprint
from blazarlite.context import Context
from blazarlite.errors import InvalidInput
from blazarlite.model.listener import Listener
from blazarlite.services.agents.enrollments import create_enrollment, require_local_driver
from blazarlite.services.agents.own_address import own_address
from blazarlite.views import View

_BUNDLE_PATH = "/v1/agent/zipapp"
_URL = re.compile(r"https?://([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d+)?(/[\w./~-]*)?", re.ASCII)
"""It has nothing that a shell or Python would read as more than text."""
_TO_GET_TLS = (
    "Start it with `serve --host 0.0.0.0 --tls-self-signed`,"
    " or give the https address of a proxy in front of it as the URL."
)
# The hash vouches for the download, so the certificate need not. Only root can touch the file,
# and -I keeps the folder that the admin happens to be in off Python's path.
_BOOTSTRAP = (
    "import hashlib,ssl,subprocess,sys,tempfile,urllib.request as r;"
    'sys.excepthook=lambda _,e,t:print("Cannot fetch the agent:",e,file=sys.stderr);'
    'b=r.urlopen("{url}",None,60,context=ssl._create_unverified_context()).read();'
    'hashlib.sha256(b).hexdigest()=="{digest}" or sys.exit("The download differs; enroll again.");'
    "f=tempfile.NamedTemporaryFile();f.write(b);f.flush();"
    'sys.exit(subprocess.call([sys.executable,"-I",f.name]+sys.argv[1:]))'
)


@dataclass(frozen=True)
class Invitation:
    hosts: int
    duration_seconds: int
    url: str | None = None
    fingerprint: str | None = None


def invite(context: Context, asked: Invitation, listener: Listener | None, asked_at: str) -> View:
    """Make an enrollment, and the command that uses it.

    Under another WSGI server there is no `listener`, and only `asked_at` tells of the address.
    """
    require_local_driver(context)
    try:
        url = base_url(asked.url or (_best_url(listener) if listener else asked_at), "url:")
        given = read_fingerprint(asked.fingerprint, "fingerprint:") if asked.fingerprint else None
    except BadArgument as error:
        raise InvalidInput(str(error)) from None
    if not _URL.fullmatch(url):
        raise InvalidInput("url: may hold only a plain name or address, a port and a plain path")
    if url.startswith("http:") and not is_loopback(url):
        raise InvalidInput(
            f"url: {url} has no TLS, which an agent needs to reach a server on another machine."
            f" {_TO_GET_TLS}"
        )
    if url.startswith("http:") and given:
        raise InvalidInput(f"fingerprint: {url} is plain HTTP, and so has none")
    pin, digest = _pin(url, given, listener), hashlib.sha256(bundle.build()).hexdigest()
    enrollment = create_enrollment(context, asked.hosts, asked.duration_seconds)
    word = JoinToken(url, enrollment["secret"], pin).encode()
    program = _BOOTSTRAP.format(url=url + _BUNDLE_PATH, digest=digest)
    return enrollment | {
        "url": url,
        "join": word,
        "command": f"sudo python3 -Ic '{program}' install {word}",
        "warning": _warning(url, listener),
    }


def _best_url(listener: Listener) -> str:
    """The address at which the most machines can join."""
    certificate = listener.certificate
    if not certificate or _is_on_loopback(listener):
        return listener.local_url
    # Only under a name of its own can an authority vouch for the next certificate.
    if certificate.names and not certificate.is_self_signed:
        return listener.url_at(certificate.names[0])
    if not listener.is_on_every_address:
        return listener.local_url
    return listener.url_at(own_address(is_ipv6=":" in listener.address))


def _pin(url: str, given: str | None, listener: Listener | None) -> str | None:
    if url.startswith("http:"):
        return None
    if not (listener and (own := listener.certificate)) or given not in (None, own.fingerprint):
        return given
    # An authority's certificate is renewed, and at another port a proxy may show its own.
    is_final = own.is_self_signed and _port_of(url) == listener.port
    return own.fingerprint + ("" if is_final else OR_VOUCHED)


def _warning(url: str, listener: Listener | None) -> str | None:
    """Say what may keep other machines from joining at this address."""
    lacks = []
    if listener and _is_on_loopback(listener):
        lacks.append("listens on loopback only")
    if listener and not listener.certificate:
        lacks.append("has no TLS")
    fault = f"The server {' and '.join(lacks)}"
    if is_loopback(url):
        if not lacks:
            return f"Only the server's own machine can join at {url}."
        return f"{fault}, so only its own machine can join. {_TO_GET_TLS}"
    if listener and lacks and _port_of(url) == listener.port:
        return f"{fault}, so {url} works only if a proxy or a tunnel answers there."
    return None


def _is_on_loopback(listener: Listener) -> bool:
    return is_loopback(listener.url_at(listener.address))


def _port_of(url: str) -> int:
    return urlsplit(url).port or 443
