"""Signing in with OpenID Connect: from a provider's claims to a user and a session.

A sign-in that is under way is stored nowhere. It travels sealed in `state`, and only the browser
whose key began it can finish it.
"""

import json
import logging
import re
import secrets
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from cryptography.fernet import InvalidToken
from sqlalchemy import select

from blazarlite.config import OidcSettings
from blazarlite.context import Context
from blazarlite.errors import Conflict, Forbidden, NotFound, ProviderUnavailable, Unauthorized
from blazarlite.model.caller import NO_PROJECT, Caller, Role
from blazarlite.model.limits import MAX_NAME, one_line
from blazarlite.model.profile import ME, email_problem
from blazarlite.senders.provider import Document, Grant, Provider
from blazarlite.services.identity.authentication import Credentials, authenticate, digest_of
from blazarlite.services.identity.groups import ADMIN_PROJECT, renew_roles, roles_of
from blazarlite.services.identity.sessions import begin_session, digest_of_key
from blazarlite.services.identity.tokens import OPERATOR, parent_of
from blazarlite.services.identity.users import changing_user, roles_by_project
from blazarlite.store.models import User
from blazarlite.store.seal import Seal
from blazarlite.store.transaction import Reading, Writing

log = logging.getLogger(__name__)

ATTEMPT_SECONDS = 15 * 60

_USER_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@+-]{0,127}")
"""It has no letters that look like others, and hooks can use it in a file's name."""
_RESERVED = (ME, OPERATOR.user_id, "root")


@dataclass(frozen=True)
class SignInRequest:
    """What a browser has asked of a sign-in."""

    next: str
    project_id: str = ""
    """Where the session begins, if the user is a member there."""
    link_to: str = ""
    """The user, signed in with a token, whose account this is to become."""


class SignedIn(NamedTuple):
    caller: Caller
    cookie: str
    next: str
    must_choose: bool
    """The user has several projects, and has asked for none of them."""


@dataclass(frozen=True)
class _Person:
    subject: str
    wanted_id: str
    name: str | None
    email: str | None
    roles: Mapping[str, Role]
    """By project, what their groups give."""
    lacks_groups: bool
    """The settings map groups, and the provider has sent no such claim."""


def begin_sign_in(context: Context, key: str, redirect_uri: str, asked: SignInRequest) -> str:
    """Return the provider's address to which the browser must go."""
    grant = Grant(redirect_uri, secrets.token_urlsafe(16), secrets.token_urlsafe(32))
    attempt = {"key": digest_of_key(key), "grant": asdict(grant), "asked": asdict(asked)}
    with context.database.read() as tx:
        state = Seal(tx).hide(json.dumps(attempt | {"until": tx.now + ATTEMPT_SECONDS}))
    with _calling(context) as provider:
        # Without padding, which providers and proxies escape in differing ways.
        return provider.authorization_url(grant, state.rstrip("="))


def resume_sign_in(context: Context, state: str, key: str) -> tuple[Grant, SignInRequest]:
    """Open the `state` with which a browser has come back, if that browser began it."""
    with context.database.read() as tx:
        try:
            attempt = json.loads(Seal(tx).reveal(state + "=" * (-len(state) % 4)))
        except (InvalidToken, ValueError):
            attempt = None
        if not isinstance(attempt, dict) or attempt.get("key") != digest_of_key(key):
            raise Unauthorized("This sign-in was not begun in this browser; sign in anew.")
        if attempt["until"] <= tx.now:
            raise Unauthorized(f"The sign-in took over {ATTEMPT_SECONDS // 60} minutes; try again.")
    return Grant(**attempt["grant"]), SignInRequest(**attempt["asked"])


def finish_sign_in(
    context: Context, grant: Grant, asked: SignInRequest, code: str, session: Credentials
) -> SignedIn:
    """Learn who has signed in, follow their groups, and begin their session.

    `session` has the browser's key, and the cookie of its present session, which linking needs.
    """
    settings = context.settings.oidc
    with _calling(context) as provider:
        claims = provider.redeem(grant, code, lambda found: _has_all_claims(settings, found))
        person = _read_claims(settings, claims)
    linker = authenticate(context, session) if asked.link_to else None
    if linker and linker.user_id != asked.link_to:
        raise Forbidden("Someone else has signed in meanwhile, so nothing was linked.")
    with context.database.read() as glance:
        user_id = _user_id_of(glance, settings, person, linker)
    themselves = Caller(NO_PROJECT, user_id, Role.READER)
    with changing_user(context, themselves, user_id, may_create=True) as (tx, user):
        # Again under the lock, where the row that has just been made must not count.
        with tx.session.no_autoflush:
            if _user_id_of(tx, settings, person, linker) != user_id:
                raise Conflict("Your user has just been changed; sign in anew.")
        user.issuer, user.subject = settings.issuer, person.subject
        user.name, user.email = user.name or person.name, user.email or person.email
        renew_roles(tx, user, person.roles, settings.lapse_days)
        signed_in = _begin_session(context, tx, user, asked, digest_of_key(session.key or ""))
    # Only now, so that the loss of their last group is stored.
    if signed_in is None:
        raise _no_project(settings, person)
    return signed_in


def _link_problem(tx: Reading, settings: OidcSettings, caller: Caller) -> str | None:
    """Say why the caller cannot link an account to their user, if they cannot.

    The account gets all that the user may do, so the token must already allow all of that.
    """
    user, token = tx.session.get_one(User, caller.user_id), parent_of(tx, caller)
    if user.subject and user.issuer == settings.issuer:
        return f"The user {user.id} is linked to an account already; only an admin can change that."
    # A token that the unlinked person made in a session cannot be told from an admin's.
    if user.issuer and not user.subject:
        return f"An admin has unlinked the user {user.id}, so only an admin can link them again."
    if token is None or token.parent_id:
        return "Linking needs a sign-in with a token that an admin has made."
    if token.expires_at:
        return "This token expires, and a link would outlast it, so an admin must link you."
    if not caller.is_admin and roles_by_project(user, tx.now) != {caller.project_id: caller.role}:
        return f"The user {user.id} has more rights than this token, so an admin must link them."
    return None


def link_status(context: Context, caller: Caller) -> tuple[bool, str | None]:
    """Say whether the caller's user is linked to the provider, and why they cannot link now."""
    settings = configured(context)
    with context.database.read() as tx:
        user = tx.session.get_one(User, caller.user_id)
        is_linked = bool(user.subject) and user.issuer == settings.issuer
        return is_linked, _link_problem(tx, settings, caller)


def require_linkable(context: Context, caller: Caller) -> None:
    if problem := link_status(context, caller)[1]:
        raise Forbidden(problem)


def configured(context: Context) -> OidcSettings:
    if not context.settings.oidc.issuer:
        raise NotFound("This site has no sign-in provider; sign in with a token.")
    return context.settings.oidc


@contextmanager
def _calling(context: Context) -> Iterator[Provider]:
    provider = Provider(configured(context))
    try:
        with context.work_limit.waiting():
            yield provider
    except (ProviderUnavailable, Unauthorized) as error:
        log.warning("sign-in failed", extra={"error": str(error)})
        raise


def _user_id_of(tx: Reading, settings: OidcSettings, person: _Person, linker: Caller | None) -> str:
    """Decide which user a person is, or becomes."""
    known = tx.session.execute(
        select(User.id, User.disabled).filter_by(issuer=settings.issuer, subject=person.subject)
    ).first()
    if linker:
        if problem := _link_problem(tx, settings, linker):
            raise Forbidden(problem)
        if known:
            raise Conflict(f"That account is the user {known.id} already; ask an admin to move it.")
        return linker.user_id
    if known and known.disabled:
        raise Forbidden(f"The user {known.id} is disabled here; ask an admin.")
    if known:
        return str(known.id)
    if not person.roles:
        raise _no_project(settings, person)
    taken = (name for row in tx.session.execute(select(User.id, User.unix_name)) for name in row)
    if _folded(person.wanted_id) in (_folded(name) for name in taken if name):
        raise Conflict(
            f"The name {person.wanted_id} belongs to a user who is not linked to your account. If"
            " that is you, sign in with your token and link it on your account page. Without a"
            f" token, or if it is someone else, give an admin your subject: {person.subject}"
        )
    return person.wanted_id


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip()


def _begin_session(
    context: Context, tx: Writing, user: User, asked: SignInRequest, key_digest: str
) -> SignedIn | None:
    if not (roles := roles_by_project(user, tx.now)):
        return None
    project_id = min(
        roles, key=lambda project: (project != asked.project_id, project == ADMIN_PROJECT, project)
    )
    cookie = begin_session(context, tx, project_id, user.id, roles[project_id], key_digest)
    must_choose = len(roles) > 1 and project_id != asked.project_id
    return SignedIn(Caller(project_id, user.id, roles[project_id]), cookie, asked.next, must_choose)


def _no_project(settings: OidcSettings, person: _Person) -> Forbidden:
    cause = "None of your groups has a project here"
    if person.lacks_groups:
        cause = f'The provider named no groups (it sent no claim "{settings.groups_claim}")'
    return Forbidden(
        f"{cause}, and you are a member of no project. Ask an admin for access, and give them"
        f" your subject: {person.subject}"
    )


def _has_all_claims(settings: OidcSettings, claims: Document) -> bool:
    wanted = [settings.user_claim, *([settings.groups_claim] if _maps_groups(settings) else [])]
    if "email" in settings.scopes:
        wanted += ["email", "email_verified"]
    return all(_claim(claims, name) is not None for name in wanted)


def _maps_groups(settings: OidcSettings) -> bool:
    return bool(settings.projects or settings.admin_groups)


def _read_claims(settings: OidcSettings, claims: Document) -> _Person:
    subject, name, email = claims["sub"], claims.get("name"), claims.get("email")
    groups = _read_groups(settings, claims) if _maps_groups(settings) else []
    usable_ids = (
        text
        for text in (_claim(claims, settings.user_claim), subject)
        if isinstance(text, str) and _USER_ID.fullmatch(text) and text.lower() not in _RESERVED
    )
    # Some providers send the boolean as text.
    is_verified = claims.get("email_verified") is True or claims.get("email_verified") == "true"
    return _Person(
        subject,
        wanted_id=next(usable_ids, f"user-{digest_of(subject)[:12]}"),
        name=(one_line(name, MAX_NAME) or None) if isinstance(name, str) else None,
        email=email
        if is_verified and isinstance(email, str) and not email_problem(email)
        else None,
        roles=roles_of(settings, groups or []),
        lacks_groups=groups is None,
    )


def _read_groups(settings: OidcSettings, claims: Document) -> list[str] | None:
    """Read the user's groups. Return None if the claim is absent, which often means no group."""
    name = settings.groups_claim
    groups, elsewhere = _claim(claims, name), claims.get("_claim_names")
    if groups is None:
        if claims.get("hasgroups") or (isinstance(elsewhere, dict) and name in elsewhere):
            raise ProviderUnavailable(
                "You are in more groups than the provider will list, so your access is unknown"
                " and was not changed. An admin must have it send only the groups for this site."
            )
        log.warning("no groups claim", extra={"claim": name, "subject": claims["sub"]})
        return None
    groups = [groups] if isinstance(groups, str) else groups
    if not (isinstance(groups, list) and all(isinstance(group, str) for group in groups)):
        raise ProviderUnavailable(
            f'The provider\'s claim "{name}" is no list of names, so your access is unknown and'
            " was not changed. An admin must correct oidc.groups_claim."
        )
    return groups


def _claim(claims: Document, name: str) -> Any:
    """Find a claim by its name, or by a dotted path."""
    if name in claims:
        return claims[name]
    found: Any = claims
    for step in name.split("."):
        found = found.get(step) if isinstance(found, Mapping) else None
    return found
