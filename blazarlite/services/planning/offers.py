"""Offers: the earliest windows in which a lease fits, each sealed into a token."""

import base64
import json
from collections.abc import Mapping
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from sqlalchemy import select

from blazarlite.dates import When, date_text
from blazarlite.errors import InvalidInput
from blazarlite.services import View
from blazarlite.services.caller import Caller
from blazarlite.services.context import Context
from blazarlite.services.leases.flavor_lookup import with_flavors
from blazarlite.services.planning.openings import Openings
from blazarlite.store.models import LedgerHead
from blazarlite.store.transaction import Reading

OFFER_SECONDS = 600


def make_offers(context: Context, caller: Caller, fields: Mapping[str, Any]) -> list[View]:
    """Each offer after the first is the earliest that starts once the one before has ended."""
    fields = with_flavors(context, caller, fields)
    with context.database.read() as tx:
        seal, openings = _seal(tx), Openings(context, tx, caller, fields)
    offers: list[View] = []
    start = openings.first()
    while start is not None:
        end = start + fields["duration_seconds"]
        content = [caller.project_id, start, end, fields["reservations"]]
        offers.append(
            {
                "start_date": date_text(start),
                "end_date": date_text(end),
                "zone": "local",
                "weight": 0,
                "token": seal.encrypt_at_time(json.dumps(content).encode(), openings.now).decode(),
                "expires_at": date_text(openings.now + OFFER_SECONDS),
            }
        )
        start = openings.first(end) if len(offers) < fields["limit"] else None
    return offers


def offered_fields(tx: Reading, caller: Caller, token: str) -> dict[str, Any]:
    """The dates and reservations of the lease that the token offers."""
    seal = _seal(tx)
    try:
        # Base64 has several spellings of the same bytes, and only ours is the token.
        if base64.urlsafe_b64encode(base64.urlsafe_b64decode(token)).decode() != token:
            raise InvalidToken
        project_id, start, end, reservations = json.loads(seal.decrypt(token))
        if project_id != caller.project_id:
            raise InvalidToken
    except (InvalidToken, ValueError):
        raise InvalidInput("offer: is not a token that was offered to this project") from None
    if tx.now > seal.extract_timestamp(token) + OFFER_SECONDS or tx.now >= end:
        raise InvalidInput("offer: has expired; ask for another")
    return {
        "start_date": When(max(start, tx.now)),
        "end_date": When(end),
        "reservations": reservations,
    }


def _seal(tx: Reading) -> Fernet:
    return Fernet(tx.session.scalars(select(LedgerHead.offer_key)).one())
