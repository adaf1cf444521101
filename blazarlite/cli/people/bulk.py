"""`blazarlite user import`, which makes the users and memberships of a class list."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from blazarlite.cli.common import progress
from blazarlite.cli.common.client import as_failure, connect
from blazarlite.cli.common.failure import ExitCode, Failure
from blazarlite.cli.common.files import read_source
from blazarlite.cli.common.imports import (
    FAILURE_WORDS,
    REFUSED,
    UNANSWERED,
    other_spellings,
    print_tally,
)
from blazarlite.cli.common.output import (
    counted,
    example,
    json_option,
    print_json,
    print_table,
    say,
    warn,
)
from blazarlite.cli.common.tables import table_options
from blazarlite.cli.people import keys, token_file
from blazarlite.cli.people.options import ROLES, expiry_option, role_option
from blazarlite.cli.people.profiles import change_user, create_user
from blazarlite.client import ClientError, Connection, Json, Refused, Unauthorized

if TYPE_CHECKING:
    from blazarlite.cli.people.class_list import Entry

_WORDS = {
    "created": ("created", "would be created"),
    "changed": ("changed", "would be changed"),
    "unchanged": ("unchanged",) * 2,
    "disabled": ("disabled, and left alone",) * 2,
    "removed": ("removed from the project earlier, and left out",) * 2,
    **FAILURE_WORDS,
}
"""By outcome: for an import, and for a dry run."""
_UNIQUE = ("unix_name", "subject")
_NOBODY: Json = {"projects": {}, "ssh_keys": [], "disabled": False, "name": None, "email": None}


@dataclass
class Result:
    place: str
    user_id: str
    project_id: str | None
    role: str | None
    outcome: str = UNANSWERED
    changed: list[str] = field(default_factory=list)
    """The fields that the row has set."""
    kept: dict[str, object] = field(default_factory=dict)
    """The user's values that differ from the row's, and stay."""
    token: bool = False
    error: str | None = None


@click.command(
    "import",
    epilog=example(
        "user import class.csv --project ml-course --dry-run",
        "user import class.csv --column Mail=id+email --tokens tokens.csv --expires 120d",
    ),
)
@click.argument("file", type=click.File("rb"))
@table_options
@click.option("--project", metavar="NAME", help="For rows that name none.")
@role_option("For rows that name none. By default member, or the role that they have.")
@click.option(
    "--overwrite", is_flag=True, help="Also change what differs, and add back who was removed."
)
@click.option(
    "--tokens",
    "tokens_path",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Make a token for each who has none, and add it to this private CSV file.",
)
@expiry_option("Of those tokens; never by default.")
@click.option("--dry-run", is_flag=True, help="Show what it would do, and change nothing.")
@json_option
def import_(
    file: BinaryIO,
    overwrite: bool,
    tokens_path: Path | None,
    expires: Json | None,
    dry_run: bool,
    as_json: bool,
    **values: Any,
) -> int:
    """Make the users and memberships of a CSV file or a workbook. For admins.

    The columns are id, and any of name (or first name and last name), email, project, role,
    time zone, unix name, SSH key and subject. It only adds what is missing, so repeating it
    changes nothing. It exits with 6 if a row is refused.
    """
    from blazarlite.cli.people.class_list import ListOptions, read_entries  # It is slow to import.

    if expires and not tokens_path:
        raise click.UsageError("--expires needs --tokens.")
    entries, notes = read_entries(read_source(file), ListOptions(**values))
    client = connect()
    if client.get("/whoami")["role"] != "admin":
        raise Failure("Importing users needs the admin role.")
    run = _Import(client, overwrite, dry_run)
    for note in (*notes, *run.doubts(entries)):
        warn(note)
    results = [Result(entry.place, entry.user_id, entry.project, entry.role) for entry in entries]
    stop = None
    with ExitStack() as stack:
        if tokens_path:
            store = None if dry_run else stack.enter_context(token_file.appending(tokens_path))
            run.tokens = _Tokens(client, expires or {}, store)
        try:
            run.all(entries, results)
        except KeyboardInterrupt:
            stop = Failure("Interrupted.")
        except (ClientError, OSError) as error:
            stop = as_failure(error)
    if as_json:
        print_json([asdict(result) for result in results])
    else:
        _print_results(results, dry_run, tokens_path)
    if stop:
        raise Failure(f"{stop} Import the file again to go on.", stop.code)
    return ExitCode.INCOMPLETE if any(result.outcome == REFUSED for result in results) else 0


class _Tokens:
    """Makes a token for each user and project that has no valid one."""

    def __init__(
        self, client: Connection, expiry: Json, store: Callable[[Json, Json], None] | None
    ) -> None:
        self._client, self._expiry, self._store = client, expiry, store
        valid = (token for token in client.get("/tokens")["tokens"] if not token["expired"])
        self._owners = {(token["user_id"], token["project_id"]) for token in valid}

    def provide(self, user: Json, entry: "Entry") -> bool:
        """Say whether one was needed. With nowhere to store it, as in a dry run, none is made."""
        if (owner := (entry.user_id, entry.project)) in self._owners:
            return False
        if self._store:
            # A higher role than they have would raise it, and a list must not leak an admin's.
            role = max(user["projects"][entry.project], entry.role or "member", key=ROLES.index)
            wanted = {"user_id": entry.user_id, "project_id": entry.project, "role": role}
            token = self._client.send("POST", "/tokens", wanted | self._expiry)["token"]
            try:
                self._store(user, token)
            except (OSError, KeyboardInterrupt):
                # Nobody has it, and it would keep a repeat from making another.
                with suppress(ClientError):
                    self._client.send("DELETE", f"/tokens/{token['id']}")
                raise
        self._owners.add(owner)
        return True


class _Import:
    def __init__(self, client: Connection, overwrite: bool, dry_run: bool) -> None:
        self._client, self._overwrite, self._dry_run = client, overwrite, dry_run
        self._users: dict[str, Json] = {}
        self._holders: dict[tuple[str, str], str] = {}
        for user in client.get("/users")["users"]:
            self._remember(user)
        self._former_members = {
            project["id"]: project.get("former_members", [])
            for project in client.get("/projects")["projects"]
        }
        self.tokens: _Tokens | None = None

    def doubts(self, entries: Sequence["Entry"]) -> Iterator[str]:
        """Point out new projects, and names such as `Vision` beside `vision`."""
        usable = [entry for entry in entries if not entry.problem]
        known = set(self._former_members)
        projects = {entry.project for entry in usable if entry.project}
        for project in sorted(projects - known):
            yield f"The project {project!r} is new."
        is_any_linked = any("subject" in user for user in self._users.values())
        if self._dry_run and not is_any_linked and any("subject" in row.profile for row in usable):
            yield "A subject needs oidc.issuer on the server, which a dry run does not check."
        yield from other_spellings(projects, known, "projects")
        yield from other_spellings((entry.user_id for entry in usable), self._users, "users")

    def all(self, entries: Sequence["Entry"], results: Sequence[Result]) -> None:
        with progress.showing("Importing") as shown:
            for number, (entry, result) in enumerate(zip(entries, results, strict=True), start=1):
                shown.report(f"Importing row {number:,} of {len(entries):,}")
                try:
                    self._one(entry, result)
                except Unauthorized:
                    raise
                except (Failure, Refused) as error:
                    is_stored = result.outcome != UNANSWERED
                    cause = f"{result.outcome}, but got no token: " if is_stored else ""
                    result.outcome, result.error = REFUSED, f"{cause}{error}"

    def _one(self, entry: "Entry", result: Result) -> None:
        if entry.problem:
            raise Failure(entry.problem)
        if self.tokens and not entry.project:
            raise Failure("project: a token needs one; fill it in, or give --project")
        known = self._users.get(entry.user_id)
        user = known or _NOBODY | {"id": entry.user_id}
        has_left = entry.user_id in self._former_members.get(entry.project, ())
        if has_left and not (self._overwrite or user["disabled"]):
            result.outcome = "removed"
            return
        if (change := self._change(user, entry, result)) or not known:
            user = self._stored(user, entry, result, change)
            self._remember(user)
        result.role = user["projects"].get(entry.project, result.role)
        if user["disabled"]:
            result.outcome = "disabled"
            return
        result.outcome = "created" if not known else "changed" if result.changed else "unchanged"
        result.token = bool(self.tokens and self.tokens.provide(user, entry))

    def _stored(self, user: Json, entry: "Entry", result: Result, change: Json) -> Json:
        if self._dry_run:
            return user | change | {"projects": user["projects"] | change.get("projects", {})}
        if entry.user_id not in self._users:
            return create_user(self._client, entry.user_id, change)
        return change_user(
            self._client, entry.user_id, lambda present: self._change(present, entry, result)
        )

    def _change(self, user: Json, entry: "Entry", result: Result) -> Json:
        """Work out what the row changes in this user. Note that, and what stays, in the result."""
        present = user | {"role": user["projects"].get(entry.project)}
        wanted: Json = {**entry.profile, "ssh_keys": keys.joined(user["ssh_keys"], entry.ssh_keys)}
        if entry.project:
            wanted["role"] = entry.role or present["role"] or "member"
        differing = [
            name for name in wanted if wanted[name] != present.get(name) and not user["disabled"]
        ]
        result.changed = [name for name in differing if self._overwrite or not present.get(name)]
        result.kept = {name: present[name] for name in differing if name not in result.changed}
        change = {name: wanted[name] for name in result.changed}
        for name in _UNIQUE:
            holder = self._holders.get((name, change.get(name, "")))
            if holder and self._users[holder].get(name) == change[name]:
                raise Failure(f"{name}: the user {holder} has {change[name]!r}")
        if "role" in change:
            change["projects"] = {entry.project: change.pop("role")}
        return change

    def _remember(self, user: Json) -> None:
        self._users[user["id"]] = user
        self._holders |= {(name, user[name]): user["id"] for name in _UNIQUE if user.get(name)}


def _print_results(results: Sequence[Result], dry_run: bool, tokens_path: Path | None) -> None:
    print_table(
        ["Row", "User", "Project", "Role", "Result"],
        (
            [result.place, result.user_id, result.project_id, result.role, _told(result, dry_run)]
            for result in results
        ),
    )
    print_tally((result.outcome for result in results), _WORDS, dry_run)
    if any(result.kept or result.outcome == "removed" for result in results):
        say("Where the list differs from what is stored, it counts only with --overwrite.")
    if tokens_path:
        made = counted(sum(result.token for result in results), "token")
        say(f"{'Would add' if dry_run else 'Added'} {made} to {tokens_path}.")


def _told(result: Result, dry_run: bool) -> str:
    words = _WORDS[result.outcome][dry_run]
    if result.error:
        return f"{words}: {result.error}"
    if result.outcome == "changed":
        words += f": {', '.join(result.changed)}"
    if result.outcome == "created" and not result.project_id:
        words += ", in no project"
    kept = [
        "their keys" if name == "ssh_keys" else f"{name} {value!r}"
        for name, value in result.kept.items()
    ]
    remarks = [f"keeps {', '.join(kept)}"] * bool(kept) + ["gets a token"] * result.token
    return "; ".join([words, *remarks])
