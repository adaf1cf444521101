"""Offers from this site and its children, merged."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from blazarlite.dates import date_text
from blazarlite.errors import (
    BlazarliteError,
    CloudUnavailable,
    Forbidden,
    InvalidInput,
    RefusedByZone,
    ZoneUnavailable,
)
from blazarlite.senders.zone import Reply, Request
from blazarlite.services import View
from blazarlite.services.caller import Caller
from blazarlite.services.context import Context
from blazarlite.services.leases.dates import start_range
from blazarlite.services.leases.views import LOCAL
from blazarlite.services.limits import MAX_OFFERS, MAX_VISITED, one_line
from blazarlite.services.planning.offers import local_terms
from blazarlite.services.planning.seal import OFFER_SECONDS, Seal
from blazarlite.services.zones.children import Child, Question, acting_for, children, patience
from blazarlite.services.zones.replies import checked, moment


class _Offer(NamedTuple):
    zone: str
    weight: int
    site: str
    """Where it was made, which may be reached through several children."""
    terms: dict[str, Any]


class _Findings:
    def __init__(self) -> None:
        self.offers: list[_Offer] = []
        self.problems: list[View] = []
        self.unreachable: list[str] = []
        self.is_understood = False
        """Some zone has searched, so the request is not simply wrong."""

    def add(self, offers: Sequence[_Offer], problems: Sequence[View] = ()) -> None:
        self.offers += offers
        self.problems += problems
        self.is_understood = True

    def add_failure(self, zone: str, error: BlazarliteError) -> None:
        self.problems.append({"zone": zone, "error_name": error.name, "error_message": str(error)})
        if isinstance(error, ZoneUnavailable):
            self.unreachable.append(zone)

    def best_first(self) -> Iterator[_Offer]:
        """At equal weight this site comes first, then its children by name, as they were added."""
        seen = set()
        for each in sorted(self.offers, key=lambda each: (each.terms["start"], each.weight)):
            if (window := (each.site, each.terms["start"])) not in seen:
                seen.add(window)
                yield each


def make_offers(
    context: Context, caller: Caller, fields: Mapping[str, Any], body: Mapping[str, Any]
) -> View:
    """`body` is the request as it was sent, which the children read for themselves."""
    with context.database.read() as tx:
        now, seal, registered = tx.now, Seal(tx), children(tx)
    asked_from, _ = start_range(fields, now)
    visited = frozenset[str]()
    if caller.parent:
        visited = caller.parent.visited
        asked_from = fields["not_before"].resolve(now) if fields.get("not_before") else now
    found, own_error = _Findings(), None
    if seal.site not in visited:
        asked = _chosen(registered, fields.get("zone"), visited | {seal.site})
        passed_on = {**body, "not_before": date_text(asked_from)}
        questions = _ask(context, caller, asked, passed_on, visited | {seal.site}, found)
        if fields.get("zone") in (None, LOCAL):
            own_error = _search_here(context, caller, fields, asked_from, seal.site, found)
        for question in questions:
            try:
                found.add(*question.answer(partial(_read_offers, question.child)))
            except (RefusedByZone, ZoneUnavailable) as error:
                found.add_failure(question.child.name, error)
    if own_error and not found.is_understood:
        raise own_error
    best = list(found.best_first())[: fields["limit"]]
    return {
        "offers": [_view(seal, caller, each, now) for each in best],
        "unreachable": found.unreachable,
        "problems": found.problems,
    }


def _chosen(registered: list[Child], only: str | None, visited: frozenset[str]) -> list[Child]:
    if only not in (None, LOCAL, *(each.name for each in registered)):
        raise InvalidInput(f"zone: there is no zone {only!r}")
    if len(visited) + len(registered) > MAX_VISITED:
        return []
    return [each for each in registered if only in (None, each.name) and each.site not in visited]


def _ask(
    context: Context,
    caller: Caller,
    asked: list[Child],
    body: Mapping[str, Any],
    visited: frozenset[str],
    found: _Findings,
) -> list[Question]:
    """Each is told of the others, so that sites that all know each other are each asked once."""
    try:
        headers = acting_for(caller)
    except Forbidden as error:
        for child in asked:
            found.add_failure(child.name, error)
        return []
    request = Request("POST", "/offers", {k: v for k, v in body.items() if k != "zone"}, headers)
    seconds = patience(caller, context.settings.zones.deadline_seconds)
    siblings = {each.site for each in asked if each.site}
    return [
        Question(context, each, request, seconds, visited | (siblings - {each.site}))
        for each in asked
    ]


def _search_here(
    context: Context,
    caller: Caller,
    fields: Mapping[str, Any],
    asked_from: int,
    site: str,
    found: _Findings,
) -> BlazarliteError | None:
    """A flavor that is unknown here, or a quota that is used up, may be no obstacle elsewhere."""
    try:
        terms = local_terms(context, caller, fields, asked_from)
    except (InvalidInput, Forbidden, CloudUnavailable) as error:
        found.add_failure(LOCAL, error)
        return error
    found.add([_Offer(LOCAL, context.settings.zones.local_weight, site, each) for each in terms])
    return None


def _read_offers(child: Child, reply: Reply) -> tuple[list[_Offer], list[View]]:
    offers = []
    for each in checked(reply.document["offers"], list)[:MAX_OFFERS]:
        terms = {
            "start": moment(each["start_date"]),
            "end": moment(each["end_date"]),
            "zone_id": child.id,
            "token": checked(each["token"], str),
        }
        weight = child.weight + checked(each["weight"], int)
        offers.append(_Offer(child.name, weight, checked(each.get("site", child.id), str), terms))
    problems = [
        {"zone": child.name}
        | {key: one_line(checked(each[key], str)) for key in ("error_name", "error_message")}
        for each in checked(reply.document.get("problems", []), list)[:MAX_OFFERS]
    ]
    return offers, problems


def _view(seal: Seal, caller: Caller, offer: _Offer, now: int) -> View:
    view = {
        "start_date": date_text(offer.terms["start"]),
        "end_date": date_text(offer.terms["end"]),
        "zone": offer.zone,
        "weight": offer.weight,
        "token": seal.offer(caller, offer.terms, now),
        "expires_at": date_text(now + OFFER_SECONDS),
    }
    return view | {"site": offer.site} if caller.parent else view
