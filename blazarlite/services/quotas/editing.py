"""Setting and reading quotas."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from sqlalchemy import select

from blazarlite.dates import date_text
from blazarlite.errors import Forbidden, InvalidInput, NotFound
from blazarlite.planner.quotas.periods import Period
from blazarlite.planner.quotas.timeline import Amounts
from blazarlite.planner.usage import FOREVER
from blazarlite.services import View
from blazarlite.services.caller import Caller
from blazarlite.services.context import Context
from blazarlite.services.limits import text_problem
from blazarlite.services.quotas.booked_hours import HOUR
from blazarlite.services.quotas.standing import Standing, in_units
from blazarlite.store.models import Quota
from blazarlite.store.quota_limits import DEFAULT_PROJECT, Limits
from blazarlite.store.transaction import Reading, Writing


def set_quota(context: Context, project_id: str, given: Mapping[str, Any]) -> View:
    """Replaces the project's quota. What is booked already stays, even if it is over."""
    _require_name(project_id)
    limits = _limits(given, Period.MONTH)
    with context.database.write() as tx:
        tx.session.merge(Quota(project_id=project_id, limits=asdict(limits)))
        _announce(tx)
    with context.database.read() as tx:
        return _with_use(tx, project_id, limits, source=project_id)


def delete_quota(context: Context, project_id: str) -> None:
    _require_name(project_id)
    with context.database.write() as tx:
        if (quota := tx.session.get(Quota, project_id)) is None:
            raise NotFound(f"Project {project_id} has no quota of its own.")
        tx.session.delete(quota)
        _announce(tx)


def get_quota(context: Context, caller: Caller, project_id: str) -> View:
    """The limits that apply to the project, wherever they come from."""
    _require_name(project_id)
    if not caller.sees(project_id):
        raise Forbidden("Only an admin reads another project's quota.")
    with context.database.read() as tx:
        limits = tx.limits(project_id) or Limits()
        return _with_use(tx, project_id, limits, tx.quota_source(project_id))


def list_quotas(context: Context) -> list[View]:
    with context.database.read() as tx:
        return [
            _view(project_id, tx.limits(project_id) or Limits(), source=project_id)
            for project_id in sorted(tx.session.scalars(select(Quota.project_id)))
        ]


def _require_name(project_id: str) -> None:
    if problem := text_problem(project_id):
        raise InvalidInput(f"project: {problem}")


def _announce(tx: Writing) -> None:
    """Every process keeps the quotas beside its hosts, and reads them again with those."""
    tx.set_head(fleet_revision=tx.revision)


def _limits(given: Mapping[str, Any], period: Period) -> Limits:
    values = {name: value for name, value in given.items() if value is not None}
    for name in values.keys() & {"concurrent", "budget_hours"}:
        values[name] = {key: most for key, most in values[name].items() if most is not None}
    period = Period(values.pop("budget_period", period))
    per_user = _limits(values.pop("per_user"), period) if "per_user" in values else None
    if per_user and replace(per_user, budget_period=Period.MONTH) == Limits():
        per_user = None
    return Limits(**values, budget_period=period, per_user=per_user)


def _view(project_id: str, limits: Limits, source: str | None) -> View:
    view = {"project_id": project_id, "source": source, **asdict(limits)}
    if limits.per_user:
        del view["per_user"]["per_user"]
    return view


def _with_use(tx: Reading, project_id: str, limits: Limits, source: str | None) -> View:
    view = _view(project_id, limits, source)
    if project_id == DEFAULT_PROJECT:
        return {**view, "use": None, "use_by_user": {}}
    account = tx.account(project_id)
    view["use"] = _use(Standing.read(tx, limits, account, None, with_hours=True))
    view["use_by_user"] = {}
    if per_user := limits.per_user:
        nobody = Standing.read(tx, per_user, account, None, with_hours=True)
        earlier = account.earlier.get(per_user.budget_period.around(tx.now)[0], {})
        for user_id in sorted(filter(None, {*account.tallies, *earlier})):
            standing = replace(nobody, user_id=user_id)
            if standing.leases or any(standing.spent(standing.period).values()):
                view["use_by_user"][user_id] = _use(standing)
    return view


def _use(standing: Standing) -> View:
    limits, now, period = standing.limits, standing.now, standing.period
    hours = _shown(standing.spent(period), limits.budget_hours)
    has_dates = limits.budget_period is not Period.TOTAL
    return {
        "leases": standing.leases,
        "concurrent": _shown(standing.peak(now, now + 1), limits.concurrent),
        "peak": _shown(standing.peak(now, FOREVER), limits.concurrent),
        "budget_hours": {name: in_units(seconds, HOUR) for name, seconds in hours.items()},
        "period_start": date_text(period[0]) if has_dates else None,
        "period_end": date_text(period[1]) if has_dates else None,
    }


def _shown(used: Amounts, limited: Amounts) -> dict[str, int]:
    names = {*limited, *(name for name, amount in used.items() if amount)}
    return {name: used.get(name, 0) for name in sorted(names)}
