"""`blazarlite usage` and `blazarlite statement`"""

from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import Any, BinaryIO

import click

from blazarlite.cli.common import options, times
from blazarlite.cli.common.client import connect
from blazarlite.cli.common.credits import credits_figure
from blazarlite.cli.common.hours import HEADINGS, figure
from blazarlite.cli.common.output import example, json_option, print_json, print_table, say
from blazarlite.cli.common.projects import warn_of_project
from blazarlite.client import Json, query

_BOOKED_TO_USED = ("hours", "measured_hours", "used_hours")
_NAMES = {"project_id": "Project", "user_id": "User", "lease_name": "Lease", "lease_id": "Id"}

_report_options = options.together(
    click.option("--project", help="Only this project."),
    click.option("--csv", "as_csv", is_flag=True, help="Print CSV instead."),
    click.option(
        "--excel",
        type=click.File("wb", lazy=True),
        metavar="FILE",
        help="Write that CSV to a file, marked so that Excel reads it.",
    ),
    json_option,
)


@click.command(epilog=example("usage", "usage --start 2027-01-01 --end 2027-04-01 --by-user --csv"))
@click.option(
    "--start", type=times.moment, metavar="TIME", help="The UTC month's start by default."
)
@click.option("--end", type=times.moment, metavar="TIME", help="Not included. Its end by default.")
@click.option("--by-user", is_flag=True, help="A row for each user of each project.")
@click.option("--by-lease", is_flag=True, help="A row for each lease of each user.")
@_report_options
def usage(start: str | None, end: str | None, by_user: bool, by_lease: bool, **form: Any) -> None:
    """Show each project's booked and used resource-hours. The window is this month unless given."""
    group_by = "lease" if by_lease else "user" if by_user else None
    if report := _fetch(start, end, group_by, **form):
        _print_report(report)


@click.command(epilog=example("statement", "statement --month 2027-02 --excel february.csv"))
@click.option(
    "--month",
    type=click.DateTime(["%Y-%m"]),
    metavar="YYYY-MM",
    help="In UTC; this one by default.",
)
@_report_options
def statement(month: datetime | None, **form: Any) -> None:
    """Show a month's credits by project, user and lease, with the hours still to come."""
    start = end = None
    if month:
        years, index = divmod(month.month, 12)
        start, end = f"{month:%Y-%m}-01 00:00", f"{month.year + years}-{index + 1:02}-01 00:00"
    if report := _fetch(start, end, "lease", **form):
        _print_statement(report)


def _fetch(
    start: str | None,
    end: str | None,
    group_by: str | None,
    project: str | None,
    as_csv: bool,
    excel: BinaryIO | None,
    as_json: bool,
) -> Json | None:
    """Write the report in the format that is asked for, or else return it to be made a table."""
    formats = [name for name, on in (("csv", as_csv), ("excel", excel), ("json", as_json)) if on]
    if len(formats) > 1:
        raise click.UsageError(f"Give --{formats[0]} or --{formats[1]}, not both.")
    filters = query(
        start_date=start,
        end_date=end,
        project_id=project,
        group_by=group_by,
        format=formats[0] if formats else None,
    )
    client, path = connect(), f"/usage?{filters}"
    is_in_doubt = warn_of_project(client, project)
    if excel:
        if excel.name.lower().endswith((".xls", ".xlsx")):
            raise click.UsageError("--excel writes CSV, so end the file's name in .csv.")
        # First, so that a refusal leaves an earlier file as it is.
        content = client.text(path).encode()
        excel.write(content)
    elif as_csv:
        click.echo(client.text(path).encode(), nl=False)
    elif as_json:
        print_json(client.get(path)["usage"])
    else:
        report = client.get(path)
        return None if is_in_doubt else report
    return None


def _print_statement(report: Json) -> None:
    month, rows = report["start_date"][:7], report["usage"]
    if not rows:
        say(f"Nothing is booked in {month}.")
        return

    def credits_of(chosen: list[Json]) -> str:
        return credits_figure(sum(row.get("credits", 0) for row in chosen))

    lines: list[list[str | None]] = []
    for project, group in groupby(rows, itemgetter("project_id")):
        of_project = list(group)
        lines.append([project, credits_of(of_project), None])
        for user, own in groupby(of_project, itemgetter("user_id")):
            of_user = list(own)
            lines.append([f"  {user}", credits_of(of_user), None])
            lines += (
                [f"    {row['lease_name'] or '(pruned)'}", credits_of([row]), row["lease_id"]]
                for row in of_user
            )
    say(f"{credits_of(rows)} credits in {month} (UTC)")
    print_table(["Project, user and lease", "Credits", "Id"], lines)
    if any(row.get("credits") for row in report.get("owed", ())):
        say(f"A budget also counts {credits_of(report['owed'])} credits for missing slots.")


def _print_report(report: Json) -> None:
    window = f"from {times.local(report['start_date'])} to {times.local(report['end_date'])}"
    if not report["usage"]:
        say(f"Nothing is booked {window}.")
    else:
        say(f"Hours booked {window}")
        _print_rows(report["usage"])
    if any("used_hours" in row for row in report["usage"]):
        say()
        say("Hours really used, of those that were measured")
        _print_use(report["usage"])
    if "owed" in report:
        say()
        say("Left out, but counted by a budget: the hours to come of missing slots")
        _print_rows(report["owed"])


def _print_rows(rows: list[Json]) -> None:
    names = _names(rows)
    costs = ["Credits"] if "credits" in rows[0] else []
    print_table(
        [*names.values(), *(HEADINGS.get(name, name) for name in rows[0]["hours"]), *costs],
        (
            [
                *(row[key] for key in names),
                *(figure(*resource_hours) for resource_hours in row["hours"].items()),
                *(credits_figure(row["credits"]) for _ in costs),
            ]
            for row in rows
        ),
    )


def _print_use(rows: list[Json]) -> None:
    names = _names(rows)
    print_table(
        [*names.values(), "Resource", "Booked", "Measured", "Used"],
        (
            [
                *(row[key] for key in names),
                HEADINGS.get(name, name),
                *(figure(name, row[kind].get(name, 0)) for kind in _BOOKED_TO_USED),
            ]
            for row in rows
            for name in row.get("used_hours", ())
        ),
    )


def _names(rows: list[Json]) -> dict[str, str]:
    return {key: heading for key, heading in _NAMES.items() if key in rows[0]}
