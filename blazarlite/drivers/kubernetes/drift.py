"""Which reservations are not in the cluster as they should be."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from blazarlite.drivers.cloud import Holding
from blazarlite.drivers.kubernetes import names
from blazarlite.drivers.kubernetes.cluster import Json
from blazarlite.drivers.kubernetes.nodes import is_as_held, reservations_on
from blazarlite.drivers.kubernetes.pods import holds_capacity


class Survey:
    def __init__(
        self, nodes: Mapping[str, Json], namespaces: Iterable[Json], pods: Iterable[Json]
    ) -> None:
        self._nodes = nodes
        self._marked: defaultdict[str, set[str]] = defaultdict(set)
        for name, node in nodes.items():
            for reservation_id in reservations_on(node):
                self._marked[reservation_id].add(name)
        self._grants = {
            (key.removeprefix(names.GRANT), each["metadata"]["name"]): grant
            for each in namespaces
            for key, grant in each["metadata"].get("annotations", {}).items()
            if key.startswith(names.GRANT)
        }
        self._pods_on: defaultdict[str, set[str | None]] = defaultdict(set)
        for pod in filter(holds_capacity, pods):
            self._pods_on[pod["metadata"]["labels"][names.POD_LABEL]].add(
                pod["spec"].get("nodeName")
            )

    def drifted(self, holdings: Sequence[Holding], gpu_resource: str) -> set[str]:
        traces = {*self._marked, *self._pods_on, *(uuid for uuid, _ in self._grants)}
        unexpected = traces - {each.id for each in holdings}
        return unexpected | {each.id for each in holdings if not self._is_sound(each, gpu_resource)}

    def _is_sound(self, holding: Holding, gpu_resource: str) -> bool:
        """A node that is gone is for the health polls."""
        grant = self._grants.get((holding.id, holding.project_id))
        own = {*holding.slots, *holding.releasing}
        if holding.slots and grant != names.grant_of(holding.size, gpu_resource):
            return False
        if (grant and not own) or (self._pods_on[holding.id] & self._nodes.keys()) - own:
            return False
        concerned = {*self._marked[holding.id], *holding.slots} - {*holding.releasing}
        return all(
            is_as_held(self._nodes[name], holding) for name in concerned & self._nodes.keys()
        )
