"""Tokens. Only a digest is stored; the secrets are too random to need a slow hash."""

import hashlib
import secrets
from typing import Any
from uuid import uuid4

from sqlalchemy import bindparam, select

from blazarlite.dates import stamp_text
from blazarlite.errors import InvalidInput, NotFound, Unauthorized
from blazarlite.services.caller import Caller, Role
from blazarlite.services.context import Context
from blazarlite.services.limits import one_line, text_problem
from blazarlite.store.models import Token

_BY_DIGEST = select(Token.project_id, Token.user_id, Token.role).where(
    Token.digest == bindparam("digest")
)


def create_token(
    context: Context,
    project_id: str,
    user_id: str,
    role: str,
    email: str | None = None,
    expires_at: int | None = None,
) -> str:
    for field, text in (("project", project_id), ("user", user_id)):
        if problem := text_problem(text):
            raise InvalidInput(f"{field}: {problem}")
    if role not in list(Role):
        raise InvalidInput(f"role: must be one of {', '.join(Role)}")
    secret = f"blz_{secrets.token_urlsafe(32)}"
    with context.database.write() as tx:
        tx.session.add(
            Token(
                id=str(uuid4()),
                digest=_digest(secret),
                project_id=project_id,
                user_id=user_id,
                role=role,
                created_at=tx.now,
                expires_at=expires_at,
                email=email,
            )
        )
    return secret


def list_tokens(context: Context) -> list[dict[str, Any]]:
    with context.database.read() as tx:
        return [
            {
                "id": token.id,
                "project_id": token.project_id,
                "user_id": token.user_id,
                "role": token.role,
                "created_at": stamp_text(token.created_at),
            }
            for token in tx.session.scalars(select(Token).order_by(Token.created_at, Token.id))
        ]


def revoke_token(context: Context, id_or_secret: str) -> None:
    named = (Token.id == one_line(id_or_secret)) | (Token.digest == _digest(id_or_secret))
    with context.database.write() as tx:
        token = tx.session.scalar(select(Token).where(named))
        if token is None:
            raise NotFound("No token has that id or secret.")
        tx.session.delete(token)


def authenticate(context: Context, secret: str) -> Caller:
    with context.database.read() as tx:
        found = tx.session.connection().execute(_BY_DIGEST, {"digest": _digest(secret)}).first()
    if found is None:
        raise Unauthorized("The token is not valid.")
    return Caller(found.project_id, found.user_id, Role(found.role))


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
