"""Finding hosts by name or id."""

from collections import defaultdict
from collections.abc import Sequence

from blazarlite.cli.common.failure import Failure
from blazarlite.client import Connection, Json


def find_host(client: Connection, reference: str) -> Json:
    return find_hosts(client, [reference])[0]


def find_hosts(client: Connection, references: Sequence[str]) -> list[Json]:
    """Find hosts by name or id, or else by the name of their compute service.

    If a name is also an id, `name:7` or `id:7` says which.
    """
    known, served = defaultdict(list), defaultdict(list)
    for host in client.get("/os-hosts")["hosts"]:
        name, number = host["hypervisor_hostname"], host["id"]
        for spelling in {name, number, f"name:{name}", f"id:{number}"}:
            known[spelling].append(host)
        served[host["service_name"]].append(host)
    return [_only(known[reference] or served[reference], reference) for reference in references]


def _only(matches: Sequence[Json], reference: str) -> Json:
    if not matches:
        raise Failure(f"No host has the name or id {reference!r}.")
    if len(matches) > 1:
        choices = " or ".join(
            f"id:{match['id']} ({match['hypervisor_hostname']})" for match in matches
        )
        raise Failure(f"{reference!r} is ambiguous; give {choices}.")
    return matches[0]
