"""`blazarlite quota`"""

from collections.abc import Iterator, Sequence
from typing import Any

import click

from blazarlite.cli.common import options, times
from blazarlite.cli.common.client import connect
from blazarlite.cli.common.credits import credits_figure
from blazarlite.cli.common.output import (
    example,
    json_option,
    print_json,
    print_list,
    print_outcome,
    print_table,
    say,
    size,
    warn,
)
from blazarlite.cli.common.projects import doubt_about, warn_of_project
from blazarlite.client import Json, segment

_HOUR, _DAY = 3600, 86400
_NAMES = {"memory": "memory_mb", "disk": "disk_gb", "hosts-touched": "hosts_touched"}
_MEGABYTES = {"memory_mb": 1, "disk_gb": 1024}
_SINGLE = {
    "max-duration": "max_duration_hours",
    "max-advance": "max_advance_days",
    "max-leases": "max_leases",
    "credits": "budget_credits",
    "share": "share",
}
_BUDGET = "budget."
_DEFAULT = "_default"


def _hours(text: str) -> int:
    return _whole(text, _HOUR, "hours")


def _days(text: str) -> int:
    return _whole(text, _DAY, "days")


def _whole(text: str, unit: int, name: str) -> int:
    if text.strip().isdigit():
        return options.count(text)
    count, rest = divmod(times.duration(text), unit)
    if rest:
        raise ValueError(f"{text!r} is not a whole number of {name}.")
    return count


def _resource(name: str) -> str:
    return _NAMES.get(name.lower(), name.lower())


def _option(resource: str) -> str:
    return next((name for name, field in _NAMES.items() if field == resource), resource)


def _budget(text: str) -> tuple[str, int]:
    name, amount = options.key_value(text)
    parsers = {"memory_mb": options.megabytes, "disk_gb": options.gigabytes}
    return _resource(name), parsers.get(_resource(name), options.count)(amount)


@click.group(epilog=example("quota set _default --max-duration 7d --gpu 8", "quota show"))
def quota() -> None:
    """Limit what a project, and each of its users, may book."""


@quota.command(
    "set",
    epilog=example(
        "quota set _default --max-duration 7d --max-leases 20 --gpu 8 --memory 512G",
        "quota set vision-lab --budget gpu=1000 --period month",
        "quota set vision-lab --credits 5000",
        "quota set vision-lab --share 2 --hosts-touched 4",
        "quota set vision-lab --per-user --gpu 4",
        "quota set vision-lab --unset max-duration --unset budget.gpu",
    ),
)
@click.argument("project")
@click.option("--max-duration", type=_hours, metavar="DURATION", help="Such as 7d; hours if bare.")
@click.option("--max-advance", type=_days, metavar="DURATION", help="Such as 8w; days if bare.")
@click.option("--max-leases", type=options.count, metavar="N", help="Unfinished leases.")
@options.size_options
@click.option("--hosts", type=options.count, metavar="N", help="Hosts held whole.")
@click.option("--hosts-touched", type=options.count, metavar="N", help="Hosts with anything on.")
@click.option(
    "--share",
    type=click.FloatRange(min=0),
    metavar="WEIGHT",
    help="Its guaranteed part of the hosts without owners, beside the other projects' weights.",
)
@click.option(
    "--budget",
    "budgets",
    type=_budget,
    multiple=True,
    metavar="NAME=HOURS",
    help="Resource-hours in each period, such as gpu=1000 or memory=50T. Repeatable.",
)
@click.option("--credits", type=options.count, metavar="N", help="Credits in each period.")
@click.option("--period", type=click.Choice(["week", "month", "total"]), help="Of the budgets.")
@click.option(
    "--unset",
    multiple=True,
    metavar="LIMIT",
    help="Remove one, such as max-leases, gpu, budget.gpu or per-user. Repeatable.",
)
@click.option("--per-user", is_flag=True, help="The other options are for each user.")
@click.option("--allow-unknown", is_flag=True, help="Limit a resource that no host has yet.")
@json_option
def set_quota(
    project: str,
    budgets: Sequence[tuple[str, int]],
    period: str | None,
    unset: Sequence[str],
    per_user: bool,
    allow_unknown: bool,
    as_json: bool,
    **values: Any,
) -> None:
    """Change the limits given, and keep the others that apply to PROJECT now.

    Sizes and counts are the most held at once. `_default` stands for projects without a quota.
    """
    sizes = options.given(
        vcpus=values["vcpus"],
        memory_mb=values["memory"],
        disk_gb=values["disk"],
        hosts=values["hosts"],
        hosts_touched=values["hosts_touched"],
    )
    counts = options.resource_counts(values["gpu"], values["resources"])
    concurrent = options.once_each([*sizes.items(), *counts.items()])
    single = {field: values[option.replace("-", "_")] for option, field in _SINGLE.items()}
    single = options.given(**single, budget_period=period)
    if not (concurrent or single or budgets or unset):
        raise click.UsageError("Give a limit to set, such as --gpu 8, or one to --unset.")
    if per_user and "share" in single:
        raise click.UsageError("A share is the whole project's; leave out --per-user.")
    client = connect()
    before = client.get(_path(project))["quota"]
    changes = {**single, "concurrent": concurrent, "budget_hours": options.once_each(budgets)}
    for name in unset:
        _unset(changes, (before["per_user"] or {}) if per_user else before, name.lower())
    # First, as the quota itself will name the project.
    doubt = project != _DEFAULT and doubt_about(client, project)
    # Only the changes, so that what another admin has set meanwhile stays.
    path = f"{_path(project)}?allow_unknown={allow_unknown}"
    stored = client.send("PATCH", path, {"per_user": changes} if per_user else changes)
    if doubt:
        warn(f"{doubt} Its quota is set all the same.")
    _show(stored["quota"], as_json)


def _unset(changes: Json, limits: Json, name: str) -> None:
    if name in _SINGLE or name == "per-user":
        key = _SINGLE.get(name, "per_user")
    else:
        group = "budget_hours" if name.startswith(_BUDGET) else "concurrent"
        key = _resource(name.removeprefix(_BUDGET))
        changes, limits = changes[group], limits.get(group, {})
    if limits.get(key) is None:
        raise click.UsageError(f"--unset {name}: the quota has no such limit.")
    changes[key] = None


@quota.command(epilog=example("quota show", "quota show vision-lab --json"))
@click.argument("project", required=False)
@json_option
def show(project: str | None, as_json: bool) -> None:
    """Show the limits of PROJECT, or of your own, and how much of each is in use."""
    client = connect()
    project = project or client.get("/whoami")["project_id"]
    found = client.get(_path(project))["quota"]
    if project != _DEFAULT:
        warn_of_project(client, project)
    _show(found, as_json)


@quota.command("list", epilog=example("quota list"))
@json_option
def list_quotas(as_json: bool) -> None:
    """List the quotas that are set."""
    quotas = connect().get("/quotas")["quotas"]
    headings = ["Project", "Limits", "Per user"]
    print_list(quotas, as_json, headings, _list_row, "No quota is set.")


@quota.command(epilog=example("quota delete vision-lab"))
@click.argument("project")
@json_option
def delete(project: str, as_json: bool) -> None:
    """Delete the quota of PROJECT, to which `_default` then applies."""
    client = connect()
    found = client.get(_path(project))["quota"]
    client.send("DELETE", _path(project))
    print_outcome(found, as_json, f"Deleted the quota of {project}.")


def _path(project: str) -> str:
    return f"/quotas/{segment(project)}"


def _show(found: Json, as_json: bool) -> None:
    for name in found["unknown_resources"]:
        warn(f"No host has {name!r}, so its limit holds nothing back.")
    if as_json:
        print_json(found)
        return
    rows = [("project", *row) for row in _rows(found, found["use"])]
    if per_user := found["per_user"]:
        rows += [("each user", *row) for row in _rows(per_user, None)]
        for user, use in found["use_by_user"].items():
            rows += [(user, *row) for row in _rows(per_user, use) if row[2] is not None]
    if rows:
        if found["source"] != found["project_id"]:
            say(f"{found['project_id']} has no quota of its own, so {found['source']} applies.")
        print_table(["For", "Limit", "Allowed", "In use"], rows)
    if share := found.get("guaranteed"):
        if rows:
            say()
        _show_share(found["project_id"], share)
    elif not rows:
        say(f"{found['project_id']} has no limits.")


def _show_share(project: str, share: Json) -> None:
    say(
        f"With a share of {share['weight']}, {project} is guaranteed"
        f" {100 * share['fraction']:.3g}% of the ready hosts that have no owners."
    )
    columns = ("amounts", "held", "peak", "preemptible")
    rows = [
        [_option(name), *(_amount(name, share[column][name]) for column in columns)]
        for name in share["amounts"]
    ]
    if rows:
        print_table(["Resource", "Guaranteed", "Held now", "At peak", "Preemptible now"], rows)


def _rows(limits: Json, use: Json | None) -> Iterator[tuple[str, str, object]]:
    """Yield each limit as `--unset` names it, what it allows and what is in use."""
    for (name, field), unit in zip(_SINGLE.items(), ("h", "d", ""), strict=False):
        if limits[field] is not None:
            yield name, f"{limits[field]}{unit}", use["leases"] if use and not unit else None
    if limits.get("share") is not None:
        yield "share", str(limits["share"]), None
    for resource, most in limits["concurrent"].items():
        held = use and (
            f"{_amount(resource, use['concurrent'][resource])} now,"
            f" {_amount(resource, use['peak'][resource])} at peak"
        )
        yield _option(resource), _amount(resource, most), held
    period = limits["budget_period"]
    each = " in total" if period == "total" else f" a {period}"
    if (credits := limits.get("budget_credits")) is not None:
        yield "credits", f"{credits}{each}", use and credits_figure(use["budget_credits"])
    for resource, most in limits["budget_hours"].items():
        allowed = _amount(resource, most) + each
        spent = use and _amount(resource, use["budget_hours"][resource])
        if use and (owed := use.get("owed_hours", {}).get(resource)):
            spent = f"{spent} ({_amount(resource, owed)} for missing slots, not in usage)"
        yield _BUDGET + _option(resource), allowed, spent


def _amount(resource: str, amount: float) -> str:
    return size(round(amount * _MEGABYTES[resource])) if resource in _MEGABYTES else str(amount)


def _list_row(found: Json) -> list[str]:
    return [found["project_id"], _brief(found), _brief(found["per_user"])]


def _brief(limits: Json | None) -> str:
    return ", ".join(f"{name} {most}" for name, most, _ in _rows(limits, None)) if limits else ""
