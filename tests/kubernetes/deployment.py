"""A real `blazarlite serve` that drives the test cluster, holding only the RBAC that it prints."""

import json
import subprocess
from contextlib import contextmanager
from copy import deepcopy
from functools import cache

from tests.deployments import Deployed
from tests.servers import PROGRAM, Server

PROJECTS = {"member": "vision-lab", "stranger": "speech-lab"}
MANAGED = {"blazarlite.io/managed": "true"}


def slots(amount=1, **fields):
    return {
        "resource_type": "virtual:instance",
        "amount": amount,
        "vcpus": 2,
        "memory_mb": 1024,
        **fields,
    }


def pod(name="worker", snippet=None, **spec):
    """With what `lease pod-spec` printed, and then with changes to its spec."""
    snippet = deepcopy(snippet or {"metadata": {}, "spec": {}})
    spec = {"containers": [{"name": "main"}], **snippet["spec"], **spec}
    spec["containers"] = [{"image": "none", **each} for each in spec["containers"]]
    snippet["metadata"].pop("namespace", None)
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, **snippet["metadata"]},
        "spec": spec,
    }


def filler(name="filler", cpu=8, **spec):
    return pod(
        name,
        priorityClassName="filler",
        tolerations=[{"key": "blazarlite.io/managed", "operator": "Exists"}],
        containers=[{"name": "main", "resources": {"requests": {"cpu": str(cpu)}}}],
        **spec,
    )


def install(kube):
    manifests = subprocess.run(
        [PROGRAM, "kubernetes", "manifests"], capture_output=True, text=True, check=True
    )
    kube.kubectl("apply", "-f", "-", body=manifests.stdout)
    kube.wait("the policy", lambda: refusal(kube, pod(nodeName="any")))


def refusal(kube, body, who="user-1"):
    """Why the pod would be denied, or None."""
    try:
        kube.kubectl("create", "--dry-run=server", "-f", "-", who=who, body=body)
    except kube.Refused as error:
        return str(error)
    return None


class Deployment(Deployed):
    def __init__(self, kube, folder):
        kubeconfig = kube.service_account_kubeconfig("blazarlite", "blazarlite")
        driver = {"name": "kubernetes", "health_seconds": 1, "health_failures": 4}
        settings = {"driver": driver | {"kubernetes": {"kubeconfig": str(kubeconfig)}}}
        super().__init__(Server(folder, settings=settings), kube.wait)
        self.kube, self.token = kube, cache(self._token)

    def _token(self, who):
        return (
            self.server.create_token("member", PROJECTS[who])
            if who in PROJECTS
            else self.server.token
        )

    def command(self, *words):
        variables = {"BLAZARLITE_URL": self.server.url, "BLAZARLITE_TOKEN": self.token("member")}
        environment = self.server.environment | variables
        return subprocess.run(
            [PROGRAM, *words], env=environment, capture_output=True, text=True, check=True
        ).stdout

    def snippet(self, lease, index=0):
        return self.call("member", "GET", f"/leases/{lease['id']}/pod-specs")["pod_specs"][index]

    def run(self, body, who="user-1"):
        """Once the API server has seen the grant."""
        self.wait("the grant", lambda: not refusal(self.kube, body, who))
        self.kube.create(body, who=who)

    def placed(self, namespace="vision-lab"):
        """Each pod's node."""
        return {
            name: each["spec"].get("nodeName") for name, each in self.kube.pods(namespace).items()
        }

    def is_unschedulable(self, name, namespace="vision-lab"):
        conditions = self.kube.pods(namespace)[name]["status"].get("conditions", [])
        return any(each.get("reason") == "Unschedulable" for each in conditions)

    def leftovers(self, lease):
        """The kinds of objects that still name the lease or one of its reservations."""
        ids = [lease["id"], *(each["id"] for each in lease["reservations"])]
        found = []
        for kind in ("nodes", "namespaces", "pods"):
            items = self.kube.get(f"/api/v1/{kind}")["items"]
            for item in items:
                item["metadata"].pop("managedFields", None)
            found += [kind] if any(uuid in json.dumps(items) for uuid in ids) else []
        return found


@contextmanager
def deployed(kube, folder):
    install(kube)
    deployment = Deployment(kube, folder)
    with deployment.server:
        yield deployment
    kube.clear()
