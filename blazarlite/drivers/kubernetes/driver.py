"""The driver's calls, each of which brings the cluster to the state that it is told."""

import logging
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from threading import Semaphore
from typing import Any

import yaml
from lightkube import Client, ConfigError

from blazarlite.config import DriverSettings
from blazarlite.drivers.calls import REQUESTS_AT_ONCE, Call
from blazarlite.drivers.cloud import Cloud, FoundHost, Holding, Prepared
from blazarlite.drivers.kubernetes import names, nodes, pods
from blazarlite.drivers.kubernetes.cluster import Cluster, Json, connect
from blazarlite.drivers.kubernetes.drift import Survey
from blazarlite.drivers.kubernetes.inventory import as_hosts, is_ready
from blazarlite.drivers.protocol import Cancelled, Change, DriverError
from blazarlite.errors import InvalidSettings

log = logging.getLogger(__name__)

_UNREADABLE = (
    ConfigError,
    OSError,
    ValueError,
    KeyError,
    TypeError,
    AttributeError,
    yaml.YAMLError,
)


class KubernetesDriver(Cloud):
    chooses_hosts = True

    def __init__(self, settings: DriverSettings) -> None:
        self._timeout_seconds, self._settings = settings.timeout_seconds, settings.kubernetes
        self._requests = Semaphore(REQUESTS_AT_ONCE)
        try:
            self._client: Client | None = connect(self._settings)
        except _UNREADABLE as error:
            # A parser's own message may quote a line that holds a token.
            cause = error if isinstance(error, ConfigError | OSError) else "is not a kubeconfig"
            raise InvalidSettings(f"driver.kubernetes.kubeconfig: {cause}") from error

    def find_hosts(
        self, cancelled: Cancelled, names: Collection[str] | None = None
    ) -> list[FoundHost]:
        cluster = self._cluster(cancelled)
        return as_hosts(
            self._nodes(cluster).values(), cluster.pods(None), self._settings.gpu_resource
        )

    def keep_hosts(
        self, hosts: Collection[str], retired: Collection[str], cancelled: Cancelled
    ) -> None:
        cluster = self._cluster(cancelled)
        chosen = self._nodes(cluster)
        for name in chosen.keys() & hosts:
            if nodes.taint_patch(chosen[name], is_managed=True):
                cluster.edit_node(name, partial(nodes.taint_patch, is_managed=True))
        # One that is still chosen is about to be a host again.
        for name in set(retired) - chosen.keys():
            cluster.edit_node(name, partial(nodes.taint_patch, is_managed=False))
        if not cluster.has_policy():
            log.error("nothing is enforced: apply what `blazarlite kubernetes manifests` prints")

    def health(self, hosts: Sequence[str], cancelled: Cancelled) -> list[str]:
        chosen = self._nodes(self._cluster(cancelled))
        return [name for name in hosts if name not in chosen or not is_ready(chosen[name])]

    def size_problem(self, size: Mapping[str, int]) -> str | None:
        if not (size.get("vcpus") and size.get("memory_mb")):
            return "a pod's limits need vcpus and memory_mb above 0"
        return None

    def pod_spec(self, reservation: Mapping[str, Any], project_id: str) -> Json:
        return pods.pod_spec(reservation, project_id, self._settings.gpu_resource)

    def on_prepare(self, change: Change, cancelled: Cancelled) -> Prepared:
        """Nothing is made ahead of the start, but a missing namespace shows early."""
        cluster, holding = self._cluster(cancelled), Holding.of(change)
        namespace = self._namespace(cluster, holding)
        if change.has_drifted:
            if not (holding.slots or holding.releasing):
                self._set_grant(cluster, namespace, holding, None)
            self._clear(cluster, holding)
        return Prepared()

    def on_start(self, change: Change, cancelled: Cancelled) -> None:
        cluster, holding = self._cluster(cancelled), Holding.of(change)
        namespace = self._namespace(cluster, holding)
        # A node that is gone is left to the health polls, which also notice its return.
        if gone := self._bind(cluster, holding):
            raise DriverError(f"the cluster has no node {gone[0]}")
        grant = names.grant_of(holding.size, self._settings.gpu_resource)
        self._set_grant(cluster, namespace, holding, grant)

    def on_before_end(self, change: Change, cancelled: Cancelled) -> None:
        """A pod has no snapshot."""

    def on_end(self, change: Change, cancelled: Cancelled) -> None:
        cluster, holding = self._cluster(cancelled), Holding.of(change)
        goes_on = change.reason == "change"
        if not goes_on and (namespace := cluster.namespace(holding.project_id)):
            self._set_grant(cluster, namespace, holding, None)
        if goes_on and change.reservation["standby"]:
            # A standby may have taken over, which binds no new host.
            self._bind(cluster, holding)
        present = {name: cluster.node(name) for name in change.removed}
        for each in filter(None, present.values()):
            nodes.bring_to(cluster, each, holding)
        # All are told first, so that their grace periods run side by side.
        found = {name: partial(self._pods, cluster, holding, name) for name in present}
        for find in found.values():
            pods.delete_pods(cluster, find(), self._settings.grace_seconds)
        for name, node in present.items():
            if node and is_ready(node):
                pods.end_pods(cluster, found[name], self._settings.grace_seconds)
            elif node and goes_on and any(map(pods.holds_capacity, found[name]())):
                # Deleted by force, a stateful set's pod could run here and elsewhere at once.
                raise DriverError("the node has yet to report that its pods have ended")
            else:
                pods.end_pods(cluster, found[name], grace_seconds=0)

    def on_dismantle(self, change: Change, cancelled: Cancelled) -> None:
        cluster, holding = self._cluster(cancelled), Holding.of(change)
        if namespace := cluster.namespace(holding.project_id):
            self._set_grant(cluster, namespace, holding, None)
        if change.has_drifted:
            self._clear(cluster, holding)
        pods.end_pods(cluster, partial(self._pods, cluster, holding), self._settings.grace_seconds)

    def find_drift(self, holdings: Sequence[Holding], cancelled: Cancelled) -> set[str]:
        cluster = self._cluster(cancelled)
        survey = Survey(self._nodes(cluster), cluster.namespaces(), cluster.pods(names.POD_LABEL))
        return survey.drifted(holdings, self._settings.gpu_resource)

    def _bind(self, cluster: Cluster, holding: Holding) -> list[str]:
        """Returns the nodes that are gone."""
        present = {name: cluster.node(name) for name in holding.slots}
        for name, node in present.items():
            if node:
                nodes.bring_to(cluster, node, holding)
                if (count := nodes.open_slots(holding, name)) is not None:
                    self._end_newest(cluster, holding, name, but=count)
        return [name for name, node in present.items() if not node]

    def _end_newest(self, cluster: Cluster, holding: Holding, node: str, but: int) -> None:
        """Kubernetes lets pods run on when their slots are taken away."""
        running = list(filter(pods.holds_capacity, self._pods(cluster, holding, node)))
        running.sort(
            key=lambda pod: (
                "deletionTimestamp" in pod["metadata"],
                pod["metadata"]["creationTimestamp"],
            )
        )
        pods.delete_pods(cluster, running[but:], self._settings.grace_seconds)

    def _clear(self, cluster: Cluster, holding: Holding) -> None:
        """Of the nodes that are not its own."""
        own = {*holding.slots, *holding.releasing}
        for name, node in self._nodes(cluster).items():
            if name not in own and holding.id in nodes.reservations_on(node):
                nodes.bring_to(cluster, node, holding)
        placed = [pod for pod in self._pods(cluster, holding) if pod["spec"].get("nodeName")]
        strays = [pod for pod in placed if pod["spec"]["nodeName"] not in own]
        pods.delete_pods(cluster, strays, self._settings.grace_seconds)

    def _set_grant(
        self, cluster: Cluster, namespace: Json, holding: Holding, grant: str | None
    ) -> None:
        key = names.GRANT + holding.id
        if namespace["metadata"].get("annotations", {}).get(key) != grant:
            cluster.annotate(holding.project_id, {key: grant})

    def _namespace(self, cluster: Cluster, holding: Holding) -> Json:
        if namespace := cluster.namespace(holding.project_id):
            return namespace
        raise DriverError(f"the cluster has no namespace named {holding.project_id!r}")

    def _pods(self, cluster: Cluster, holding: Holding, node: str | None = None) -> list[Json]:
        return cluster.pods(f"{names.POD_LABEL}={holding.id}", node=node)

    def _nodes(self, cluster: Cluster) -> dict[str, Json]:
        return {
            each["metadata"]["name"]: each for each in cluster.nodes(self._settings.node_selector)
        }

    def _cluster(self, cancelled: Cancelled) -> Cluster:
        try:
            client = self._client = self._client or connect(self._settings)
        except _UNREADABLE as error:
            raise DriverError("the credentials for Kubernetes cannot be read") from error
        call = Call(self._requests, self._timeout_seconds, cancelled)
        return Cluster(call, client, self._forget_client)

    def _forget_client(self) -> None:
        """Tokens in files are renewed."""
        self._client = None
