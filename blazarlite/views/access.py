"""How one user logs in to a lease's hosts."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from sqlalchemy import select

from blazarlite.model.agents import GPU, Report
from blazarlite.model.profile import account_name
from blazarlite.store.access import users_with_access
from blazarlite.store.models import Agent, Host, Lease, LeaseStatus, among
from blazarlite.store.transaction import Reading
from blazarlite.views import View

_NO_KEY = (
    "You have no SSH key here. Add one on your account's page, or with"
    " `blazarlite user key add ~/.ssh/id_ed25519.pub`."
)


def hosts_in_order(lease: View) -> Iterator[View]:
    """Yield the hosts that a lease has bound, its first host first.

    In each reservation, those that only stand by or are moving in come last.
    """
    for reservation in lease["reservations"]:
        bound = (host for host in reservation["hosts"] if "devices" in host)
        yield from sorted(
            bound,
            key=lambda host: host["slots"] <= host.get("standby", 0) + host.get("moving_in", 0),
        )


def access_view(
    tx: Reading, lease: Lease, shown: View, user_id: str, most: int | None = None
) -> View:
    """Tell a user how to log in, or why they cannot. `shown` is the lease's view."""
    users = users_with_access(tx.session, [lease], tx.now)[lease.id]
    user = next((user for user in users if user["id"] == user_id), None)
    if user is None:
        holders = f"Only the lease's owner, {lease.user_id}, and its co-users can log in"
        return _without_hosts(f"{holders}, while they are members of {lease.project_id}.")
    if not lease.can_go_on(tx.now):
        return _without_hosts("The lease has ended.")
    if lease.status != LeaseStatus.ACTIVE:
        return _without_hosts(
            "The lease has not started yet; `blazarlite lease wait` waits for it."
        )
    gpus: dict[int, list[int]] = {}
    for held in hosts_in_order(shown):
        gpus.setdefault(int(held["id"]), []).extend(held["devices"].get(GPU, ()))
    if not gpus:
        return _without_hosts("The lease has no host at present.")
    gpus = dict(islice(gpus.items(), most))
    chosen = select(Host.id, Host.name, Host.addresses, Host.devices, Agent.report).outerjoin(Agent)
    hosts = {host.id: host for host in tx.session.execute(chosen.where(among(Host.id, gpus)))}
    account = account_name(user_id, user["unix_name"])
    views = [_host_view(lease, hosts[host], numbers, account) for host, numbers in gpus.items()]
    has_agent = any(tx.fleet.hosts[host].is_enforced for host in gpus)
    problem = _NO_KEY if has_agent and not user["ssh_keys"] else None
    return {"account": account if has_agent else None, "problem": problem, "hosts": views}


def _without_hosts(problem: str) -> View:
    return {"account": None, "problem": problem, "hosts": []}


def _host_view(lease: Lease, host: Any, numbers: list[int], account: str) -> View:
    uuids = {device["number"]: device["uuid"] for device in host.devices.get(GPU, ())}
    if host.report is None and not uuids.keys() >= set(numbers):
        # The machine has changed since its agent left.
        uuids = {}
    gpus = [uuids[number] for number in numbers if number in uuids]
    # CUDA orders GPUs by speed unless told otherwise, so numbers alone could name others.
    by_number = {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"} if numbers and not uuids else {}
    variables = {
        "BLAZARLITE_LEASE_ID": lease.uuid,
        "BLAZARLITE_LEASE_NAME": lease.name,
        "CUDA_VISIBLE_DEVICES": ",".join(map(str, numbers) if by_number else gpus),
        **by_number,
    }
    view = {"id": str(host.id), "name": host.name, "gpus": gpus, "variables": variables}
    return view | _login(host.name, host.addresses, host.report, account)


def _login(name: str, addresses: Mapping[str, str], report: Report | None, account: str) -> View:
    none: View = {"address": None, "port": None, "host_keys": [], "ssh": None}
    if report is None or report.observes:
        return none | {"problem": f"{name} has no enforcing agent; ask an admin how to log in."}
    # The agent says which interface is best, and an admin may have corrected its address.
    known = (addresses[label] for label in (*report.addresses, *addresses) if label in addresses)
    address = next(known, "").partition("%")[0]
    if not address or not report.ssh_host_keys:
        lacking = "SSH host key" if address else "address"
        return none | {"problem": f"The agent on {name} reports no {lacking}; tell an admin."}
    port = "" if report.ssh_port == 22 else f"-p {report.ssh_port} "
    return {
        "address": address,
        "port": report.ssh_port,
        "host_keys": [" ".join(key.split()[:2]) for key in report.ssh_host_keys],
        "ssh": f"ssh {port}{account}@{address}",
        "problem": None,
    }
