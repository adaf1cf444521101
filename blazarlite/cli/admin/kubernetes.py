"""`blazarlite kubernetes manifests`"""

from importlib.resources import files
from string import Template

import click

from blazarlite.cli.common.output import example
from blazarlite.drivers.kubernetes.names import is_namespace


def _namespace(text: str) -> str:
    if not is_namespace(text):
        raise ValueError(f"{text!r} is not a namespace's name: lower-case letters, digits and -.")
    return text


@click.group(epilog=example("kubernetes manifests"))
def kubernetes() -> None:
    """Set up a Kubernetes cluster."""


@kubernetes.command(epilog=example("kubernetes manifests --namespace booking"))
@click.option(
    "--namespace",
    type=_namespace,
    default="blazarlite",
    metavar="NAME",
    help="Of the service account; blazarlite unless given.",
)
def manifests(namespace: str) -> None:
    """Print the admission policy, priority classes and RBAC, for kubectl apply."""
    text = files("blazarlite.drivers.kubernetes").joinpath("manifests.yaml").read_text("utf-8")
    click.echo(Template(text).substitute(namespace=f'"{namespace}"'), nl=False)
