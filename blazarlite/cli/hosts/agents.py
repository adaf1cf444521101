"""`blazarlite host enroll`, `enrollments`, `revoke` and `detach`"""

import click

from blazarlite.cli.common import options, times
from blazarlite.cli.common.client import connect
from blazarlite.cli.common.output import (
    counted,
    example,
    json_option,
    print_json,
    print_list,
    say,
    warn,
)
from blazarlite.cli.common.tab_names import host_names
from blazarlite.cli.hosts.lookup import find_host
from blazarlite.client import Json, credentials
from blazarlite.client.connection import base_url
from blazarlite.client.trust import is_loopback


@click.command(
    epilog=example("host enroll --hosts 12", "host enroll --url https://lab.example.org")
)
@click.option(
    "--hosts", type=click.IntRange(1), metavar="N", help="How many may join; 1 by default."
)
@click.option("--expires", type=times.duration, metavar="DURATION", help="1h by default.")
@click.option("--url", help="Where the machines reach the server, if the guess is wrong.")
@click.option(
    "--fingerprint", metavar="SHA256", help="Of a proxy's certificate, if it is self-signed."
)
@json_option
def enroll(
    hosts: int | None, expires: int | None, url: str | None, fingerprint: str | None, as_json: bool
) -> None:
    """Print the command that installs the agent on a machine and makes it a host.

    Keep it secret: whoever has it can add hosts, and take over those that have no agent.
    """
    client = connect()
    if url is not None:
        url = base_url(url if "://" in url else f"https://{url}", "--url")
    elif not (is_loopback(client.url) or credentials.is_served(client.url)):
        # What works from this machine is a better guess than the server's own.
        url = client.url
    if url == client.url and fingerprint is None:
        fingerprint = client.pin
    body = options.given(hosts=hosts, duration_seconds=expires, url=url, fingerprint=fingerprint)
    made = client.send("POST", "/enrollments", body)["enrollment"]
    if as_json:
        print_json(made)
    else:
        # Only the command goes to the standard output, so that a script can pass it on.
        warn(
            f"Until {times.local(made['expires_at'])}, {counted(made['hosts'], 'machine')} can"
            f" join {made['url']}. Run this on each:"
        )
        warn("")
        say(made["command"])
        warn("")
        warn("Add --observe to only report, and change nothing there. Where blazarlite is")
        warn(f"installed, this does the same: sudo blazarlite agent install {made['join']}")
    if made["warning"]:
        warn("")
        warn(f"Warning: {made['warning']}")


@click.command(epilog=example("host enrollments"))
@json_option
def enrollments(as_json: bool) -> None:
    """List the commands from `host enroll` with which machines can still join."""
    usable = connect().get("/enrollments")["enrollments"]
    headings = ["Id", "Hosts left", "Created", "Expires"]
    print_list(
        usable, as_json, headings, _row, "No machine can join now. See `blazarlite host enroll`."
    )


@click.command(epilog=example("host revoke 6f1c0f0e-52b4-4d5c-9a53-0c7d1e2b8a41"))
@click.argument("reference", metavar="ID")
def revoke(reference: str) -> None:
    """Revoke an enrollment. The hosts that have joined with it stay."""
    advice = "Give an id from `host enrollments`. To revoke a host's agent, use `host detach`."
    enrollment_id = options.id_to_revoke(reference, advice)
    connect().send("DELETE", f"/enrollments/{enrollment_id}")
    say("Revoked.")


@click.command(epilog=example("host detach node-1"))
@click.argument("reference", metavar="HOST", shell_complete=host_names)
def detach(reference: str) -> None:
    """Revoke a host's agent, so that another can join for it.

    The host stays, and nothing is stopped on the machine.
    """
    client = connect()
    found = find_host(client, reference)
    client.send("DELETE", f"/os-hosts/{found['id']}/agent")
    say(
        f"Detached the agent of {found['hypervisor_hostname']}. The host can still be booked,"
        " but no agent carries its leases out."
    )


def _row(enrollment: Json) -> list[object]:
    dates = (times.local(enrollment[key]) for key in ("created_at", "expires_at"))
    return [enrollment["id"], enrollment["hosts"], *dates]
