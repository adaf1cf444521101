"""`blazarlite user key ...`, and reading SSH public keys."""

import base64
import hashlib
import sys
from collections.abc import Iterable
from operator import itemgetter
from pathlib import Path
from typing import BinaryIO

import click

from blazarlite.cli.common.client import connect
from blazarlite.cli.common.failure import Failure
from blazarlite.cli.common.files import Source, read_source
from blazarlite.cli.common.output import (
    example,
    json_option,
    print_json,
    print_list,
    say,
    warn,
)
from blazarlite.cli.people.profiles import ME, change_user, user_path
from blazarlite.client import Json

_ADD = "user key add id_ed25519.pub"

_user_option = click.option(
    "--user", "user_id", default=ME, metavar="USER", help="Whose keys; your own by default."
)


def public_key(text: str) -> str:
    """Return a key's line as it is stored. Raises ValueError, so that no private key is sent."""
    from blazarlite.model.profile import ssh_key_problem  # Here, as it is slow to import.

    if "BEGIN SSH2 PUBLIC KEY" in text:
        raise ValueError("is in PuTTY's format; convert it with `ssh-keygen -i -f FILE`")
    if "BEGIN PUBLIC KEY" in text:
        raise ValueError("is in PEM format; convert it with `ssh-keygen -i -m PKCS8 -f FILE`")
    if problem := ssh_key_problem(line := " ".join(text.split())):
        raise ValueError(problem)
    if sum(word.startswith("AAAA") for word in line.split()) > 1:
        raise ValueError("is two keys on one line; give each its own")
    return line


def read_keys(source: Source) -> list[str]:
    """Read a .pub file, or several keys as in authorized_keys."""
    from blazarlite.model.profile import MAX_SSH_KEYS

    keys = []
    for number, line in enumerate(source.text.splitlines(), start=1):
        if line.strip() and not line.lstrip().startswith("#"):
            try:
                keys.append(public_key(line))
            except ValueError as error:
                source.refuse(f"line {number}", f"the key {error}.")
            if len(keys := joined([], keys)) > MAX_SSH_KEYS:
                raise Failure(f"{source.name} has over {MAX_SSH_KEYS} keys, a user's most.")
    if not keys:
        raise Failure(f"{source.name} has no key.")
    return keys


def fingerprint(line: str) -> str:
    """Compute a public key's fingerprint, as `ssh-keygen -l` shows it."""
    digest = hashlib.sha256(base64.b64decode(line.split()[1])).digest()
    return f"SHA256:{base64.b64encode(digest).decode().rstrip('=')}"


def joined(present: Iterable[str], added: Iterable[str]) -> list[str]:
    """Add the keys that are not there yet, whatever their comments."""
    by_fingerprint: dict[str, str] = {}
    for line in (*present, *added):
        by_fingerprint.setdefault(fingerprint(line), line)
    return list(by_fingerprint.values())


def described(line: str) -> str:
    return f"{fingerprint(line)} {_comment(line)}".rstrip()


@click.group(epilog=example(_ADD, "user key list"))
def key() -> None:
    """Manage the SSH public keys that open a user's leases."""


@key.command(epilog=example(_ADD, "user key add - --user user-1"))
@click.argument("file", type=click.File("rb"), required=False)
@_user_option
@json_option
def add(file: BinaryIO | None, user_id: str, as_json: bool) -> None:
    """Add the keys of a .pub file, or of standard input."""
    if file is None and sys.stdin.isatty():
        warn("Paste the public key, and then press Enter and Ctrl-D.")
    added = read_keys(read_source(file or sys.stdin.buffer))
    before: list[str] = []

    def with_them(user: Json) -> Json:
        before[:] = _keys_of(user)
        keys = joined(before, added)
        return {"ssh_keys": keys} if keys != before else {}

    user = change_user(connect(), user_id, with_them)
    if as_json:
        print_json(_views(user))
        return
    for line in added:
        is_new = fingerprint(line) not in map(fingerprint, before)
        say(f"Added {described(line)}." if is_new else f"{described(line)} was there already.")


@key.command("list", epilog=example("user key list", "user key list --user user-1"))
@_user_option
@json_option
def list_(user_id: str, as_json: bool) -> None:
    """List the keys."""
    views = _views(connect().get(user_path(user_id))["user"])
    headings = ["Fingerprint", "Type", "Comment"]
    row_of = itemgetter("fingerprint", "type", "comment")
    print_list(views, as_json, headings, row_of, "No keys yet. See `blazarlite user key add -h`.")


@key.command(epilog=example("user key remove user-1@laptop", "user key remove old.pub"))
@click.argument("reference", metavar="KEY")
@_user_option
@json_option
def remove(reference: str, user_id: str, as_json: bool) -> None:
    """Remove a key, given its fingerprint, its comment or its .pub file."""
    removed: list[str] = []

    def without_it(user: Json) -> Json:
        removed[:] = _meant(reference, _keys_of(user))
        return {"ssh_keys": [line for line in user["ssh_keys"] if line not in removed]}

    user = change_user(connect(), user_id, without_it)
    if as_json:
        print_json(_views(user))
        return
    for line in removed:
        say(f"Removed {described(line)}.")


def _meant(reference: str, keys: list[str]) -> list[str]:
    def names(line: str) -> tuple[str, ...]:
        return fingerprint(line), fingerprint(line).removeprefix("SHA256:"), _comment(line)

    meant = [line for line in keys if reference and reference in names(line)]
    if len(meant) > 1:
        raise Failure(f"Several keys have that comment: {', '.join(map(fingerprint, meant))}.")
    if not meant and reference.endswith(".pub"):
        with Path(reference).open("rb") as file:
            given = set(map(fingerprint, read_keys(read_source(file))))
        meant = [line for line in keys if fingerprint(line) in given]
    if not meant:
        raise Failure("The user has no such key; see `blazarlite user key list`.")
    return meant


def _keys_of(user: Json) -> list[str]:
    if "ssh_keys" not in user:
        raise Failure("Another user's keys need the admin role.")
    return list(user["ssh_keys"])


def _comment(line: str) -> str:
    return "".join(line.split(maxsplit=2)[2:])


def _views(user: Json) -> list[Json]:
    return [
        {
            "fingerprint": fingerprint(line),
            "type": line.split()[0],
            "comment": _comment(line),
            "key": line,
        }
        for line in _keys_of(user)
    ]
