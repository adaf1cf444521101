"""What a tenant adds to a pod."""

from blazarlite.errors import InvalidInput
from blazarlite.services import View
from blazarlite.services.caller import Caller
from blazarlite.services.context import Context
from blazarlite.services.leases.queries import get_lease


def list_pod_specs(context: Context, caller: Caller, lease_id: str) -> list[View]:
    lease, cloud = get_lease(context, caller, lease_id), context.cloud
    specs = (
        [cloud.pod_spec(each, lease["project_id"]) for each in lease["reservations"]]
        if cloud
        else []
    )
    if not any(specs):
        raise InvalidInput("This server does not drive Kubernetes, so its leases have no pods.")
    return list(filter(None, specs))
