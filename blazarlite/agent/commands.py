"""The agent's own command line, for a machine that has only the zipapp."""

import argparse
import logging
import os
import sys
import threading
import time
from collections.abc import Sequence

from blazarlite.agent import VERSION, installing, polling, state, system
from blazarlite.agent.system import AgentError, plain
from blazarlite.errors import BlazarliteError


def install(word: str, observes: bool) -> int:
    installing.install(word, observes)
    return status()


def status() -> int:
    """Print how the agent is. Return 0 if it runs, reaches the server and does its job."""
    settings = _settings()
    print(f"Host:     {plain(settings.name)} at {plain(settings.url)}")
    latest = system.read_json(polling.STATUS_FILE) or {}
    pid = installing.running_pid()
    if latest.get("pid") != pid:
        condition = "starting" if pid else "not running"
        print(f"Agent:    {condition}; see `journalctl -u {installing.UNIT}`")
        return 1
    report = latest["report"]
    mode = "enforcing" if report["enforcing"] else "cannot enforce"
    print(f"Agent:    {'observing' if report['observes'] else mode}, version {report['version']}")
    advice = " Install again with a new join token." if latest["is_revoked"] else ""
    print(f"Server:   {latest['error'] or 'in touch'}{advice}")
    saved = state.load_state() or state.State()
    for gpu in report["gpus"] or ():
        leases = [grant.order.job for grant in saved.grants if gpu["uuid"] in grant.open_gpus]
        use = gpu["fault"] or gpu["occupied"] or (f"lease {leases[0]}" if leases else "free")
        print(f"GPU:      {gpu['uuid']} ({gpu['model']}): {use}")
    for grant in saved.grants:
        order = grant.order
        if not grant.is_stopped:
            end = time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(order.ends_at))
            names = ", ".join(account.name for account in grant.holders) or "nobody"
            stage = "stopping" if order.stop else latest["errors"].get(order.id) or f"until {end}"
            print(f"Lease:    {order.job} ({plain(order.lease_name, 80)}) for {names}: {stage}")
    for problem in report["problems"]:
        print(f"Problem:  {problem}")
    return 0 if (report["enforcing"] or report["observes"]) and not latest["error"] else 1


def uninstall() -> int:
    untold = installing.uninstall()
    print("The agent is removed. Accounts, files and running work stay.")
    if untold:
        print(f"The server was not told. {plain(untold)}")
        print("If this machine is a host there, run `blazarlite host detach` for it.")
    return 0


def run() -> int:
    settings = _settings()
    installing.check_address(settings.url)
    os.umask(0o022)
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    threading.excepthook = polling.end_with_any_thread
    polling.Agent(settings).run()
    return 0


def _settings() -> state.Settings:
    installing.require_root()
    settings = state.load_settings()
    if settings is None:
        raise AgentError(
            "The agent is not installed here. `blazarlite host enroll` prints the command for that."
        )
    return settings


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    parser = argparse.ArgumentParser("blazarlite agent", description="Enforce bookings here.")
    parser.add_argument("--version", action="version", version=VERSION)
    commands = parser.add_subparsers(dest="command", required=True)
    joining = commands.add_parser("install", help="join a server, or upgrade")
    joining.add_argument("join", metavar="JOIN", help="the word from `blazarlite host enroll`")
    joining.add_argument("--observe", action="store_true", help="only report, and change nothing")
    commands.add_parser("status", help="show what it enforces, and what is amiss")
    commands.add_parser("uninstall", help="put back what it changed, and stop no work")
    commands.add_parser("run", help="be the agent, as its systemd service does")
    chosen = parser.parse_args(words[1:] if words[:1] == ["agent"] else words)
    try:
        if chosen.command == "install":
            return install(chosen.join, chosen.observe)
        return {"status": status, "uninstall": uninstall, "run": run}[chosen.command]()
    except (BlazarliteError, OSError) as error:
        print(f"Error: {plain(str(error), 1000)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
