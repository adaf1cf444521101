"""Finding and making users' accounts, and shutting those of the agent's making between leases."""

import grp
import hashlib
import os
import pwd
import re
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from blazarlite.agent import system
from blazarlite.agent.orders import User
from blazarlite.agent.state import Account
from blazarlite.agent.system import AgentError

GROUP = "blazarlite"
"""Has the accounts that the agent made."""

# Above the defaults of subordinate ids, systemd's containers and SSSD, and below 2**31.
UIDS = range(2_000_300_000, 2_147_000_000)
_SYSTEMD_UIDS = range(60_514, 65_536)
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]{0,31}")
_LOCAL_SOURCES = {"files", "systemd", "cache", "db", "altfiles", "extrausers", "mymachines"}
_LINGERING = Path("/var/lib/systemd/linger")
_CRON_DENY, _AT_DENY = Path("/etc/cron.deny"), Path("/etc/at.deny")


def uid_for(user: User) -> int:
    """Derive a uid, so that it is the same on every host and shared files keep their owner."""
    digest = hashlib.sha256(f"{user.account}:{user.id}".encode(errors="surrogatepass")).digest()
    return UIDS[int.from_bytes(digest[:8], "big") % len(UIDS)]


def first_user_uid() -> int:
    setting = re.search(r"^UID_MIN\s+(\d+)", system.read("/etc/login.defs"), re.M)
    return max(1, int(setting[1])) if setting else 1000


def judge(user: User, uid: int, first_user: int, is_made: bool) -> Account:
    """Accept an existing account, of that uid, as the user's, or say why it cannot be.

    One that `is_made` by the agent stays so, even if an admin gives its name to another user.
    """
    if uid == uid_for(user):
        return Account(user.id, user.account, uid, is_made=True)
    if not user.is_named or (uid in UIDS and user.account.startswith("bl-")):
        raise AgentError(f"The account {user.account} exists, but was not made for this user.")
    if uid < first_user or uid in _SYSTEMD_UIDS:
        raise AgentError(f"The account {user.account} is the system's, so no lease can use it.")
    return Account(user.id, user.account, uid, is_made)


def find(user: User) -> Account | None:
    if not _NAME.fullmatch(user.account):
        raise AgentError(f"{user.account!a} cannot be an account's name.")
    try:
        entry = pwd.getpwnam(user.account)
    except KeyError:
        return None
    return judge(user, entry.pw_uid, first_user_uid(), user.account in made())


def provide(user: User) -> Account:
    """Return the user's account, which is made if there is none."""
    account = find(user) or _make(user)
    if account.is_made:
        _make_home(pwd.getpwnam(account.name))
        if account.name not in made():
            make_group()
            system.run("usermod", "--append", "--groups", GROUP, account.name)
    return account


def directory_services(nsswitch: str, has_sssd: bool) -> list[str]:
    """List the sources of accounts that may be away for a while."""
    line = re.search(r"^passwd:([^#\n]*)", nsswitch, re.M)
    sources = re.sub(r"\[.*?]", " ", line[1]).split() if line else []
    # Some systems list SSSD though it has never been set up.
    local = _LOCAL_SOURCES | {"compat"} | (set() if has_sssd else {"sss"})
    return [source for source in sources if source not in local]


def _make(user: User) -> Account:
    has_sssd = any(Path("/etc/sssd").rglob("*.conf"))
    services = directory_services(system.read("/etc/nsswitch.conf"), has_sssd)
    if user.is_named and services:
        raise AgentError(
            f"There is no account {user.account}. It is not made, since the directory service"
            f" ({services[0]}) may have one and be away."
        )
    uid = uid_for(user)
    for lookup in (pwd.getpwuid, grp.getgrgid):
        with suppress(KeyError):
            lookup(uid)
            raise AgentError(f"The id {uid} of {user.account} is taken; set another unix_name.")
    make_group()
    system.run(
        *("useradd", "--uid", str(uid), "--user-group", "--groups", GROUP),
        *("--key", f"GID_MIN={uid}", "--key", f"GID_MAX={uid + 1}"),
        # No password matches "*", and unlike "!" it does not bar a login with a key.
        *("--password", "*", "--shell", "/bin/bash", "--no-create-home", "--no-log-init"),
        user.account,
    )
    return Account(user.id, user.account, uid, is_made=True)


def _make_home(entry: pwd.struct_passwd) -> None:
    """Make a private home. It is root's until it is whole, so no tenant can plant a link in it."""
    home = Path(entry.pw_dir)
    if not os.path.lexists(home):
        draft = home.with_name(f".{home.name}.{os.urandom(4).hex()}")
        draft.mkdir(0o700, parents=True)
        try:
            with suppress(FileNotFoundError):
                shutil.copytree("/etc/skel", draft, symlinks=True, dirs_exist_ok=True)
            draft.chmod(0o700)
            for path in [*draft.rglob("*"), draft]:
                os.lchown(path, entry.pw_uid, entry.pw_gid)
            # Another host that shares the homes may have been first.
            with suppress(OSError):
                draft.rename(home)
        finally:
            # Or each new try would leave another.
            shutil.rmtree(draft, ignore_errors=True)
    # An admin may have moved it to another disk, and left a link.
    if home.stat().st_uid != entry.pw_uid:
        raise AgentError(f"The home {home} exists, and belongs to another account.")


def make_group() -> None:
    try:
        grp.getgrnam(GROUP)
    except KeyError:
        system.run("groupadd", "--system", GROUP)


def made() -> dict[str, int]:
    """Return the uid of each account that the agent has made."""
    entries = _entries("/etc/passwd", _members() or ())
    return {entry[0]: int(entry[2]) for entry in entries if int(entry[2]) in UIDS}


def _members() -> list[str] | None:
    """List the members of the agent's group, or return None if there is no such group."""
    for entry in _entries("/etc/group", [GROUP]):
        return list(filter(None, entry[-1].split(",")))
    return None


def _entries(path: str, names: Collection[str]) -> list[list[str]]:
    """Read the lines for these names from a file such as /etc/passwd."""
    entries = (line.split(":") for line in system.read(path).splitlines())
    return [entry for entry in entries if entry[0] in names]


def admit_only(live: Collection[str]) -> None:
    """Let the other accounts of the agent's making expire, which bars every way in by PAM."""
    names = made()
    expired = {entry[0] for entry in _entries("/etc/shadow", names) if entry[7]}
    for name in names:
        if (name in live) == (name in expired):
            system.run("usermod", "--expiredate", "" if name in live else "1970-01-02", name)
        if name not in live and (_LINGERING / name).exists():
            system.run("loginctl", "disable-linger", name)


def deny_schedulers(denied: bool) -> None:
    """Keep the agent's accounts from cron and at, whose jobs would run outside their slices."""
    names = made()
    for path in (_CRON_DENY, _AT_DENY):
        # Without the file only root may schedule jobs, except with Debian's cron.
        is_optional = path == _CRON_DENY and Path("/etc/debian_version").exists()
        old = system.read(path).splitlines()
        new = [line for line in old if line not in names] + (sorted(names) if denied else [])
        if new == old or not (path.exists() or is_optional):
            continue
        if is_optional and not new:
            path.unlink()
        else:
            # In place, since at needs the file's group and mode.
            path.write_bytes(os.fsencode("".join(f"{line}\n" for line in new)))


def restore() -> None:
    """Undo what can be undone. The accounts stay, and stay shut."""
    admit_only(())
    deny_schedulers(False)
    if _members() == []:
        system.run("groupdel", GROUP)
