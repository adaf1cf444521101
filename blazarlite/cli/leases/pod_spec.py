"""`blazarlite lease pod-spec`"""

import click

from blazarlite.cli.common.client import connect
from blazarlite.cli.common.output import example, json_option, print_json
from blazarlite.cli.leases.lookup import find_lease, find_reservation
from blazarlite.cli.leases.options import lease_argument, reservation_option


@click.command("pod-spec", epilog=example("lease pod-spec train"))
@lease_argument
@reservation_option
@click.option("--container", metavar="NAME", help="The name of its container; main unless given.")
@json_option
def pod_spec(reference: str, reservation: str | None, container: str | None, as_json: bool) -> None:
    """Print what a pod needs in order to run on the lease.

    With several reservations, there is a YAML document for each.
    """
    import yaml

    client = connect()
    lease = find_lease(client, reference)
    chosen = client.get(f"/leases/{lease['id']}/pod-specs")["pod_specs"]
    if reservation is not None:
        chosen = [chosen[lease["reservations"].index(find_reservation(lease, reservation))]]
    for each in (each for spec in chosen for each in spec["spec"].get("containers", ())):
        each["name"] = container or each["name"]
    if as_json:
        print_json(chosen[0] if len(chosen) == 1 else chosen)
    else:
        click.echo(yaml.safe_dump_all(chosen, sort_keys=False), nl=False)
