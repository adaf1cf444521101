"""Finding the flavors that a request names. The cloud is asked, so never in a transaction."""

import logging
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any

from blazarlite.drivers import DriverError
from blazarlite.errors import CloudUnavailable, InvalidInput
from blazarlite.services.caller import Caller
from blazarlite.services.context import Context
from blazarlite.services.leases.flavors import Flavor, in_novas_form, spec_fields, uncounted
from blazarlite.services.leases.queries import find_lease_to_change
from blazarlite.services.leases.specs import RESOLVED
from blazarlite.services.limits import one_line
from blazarlite.store.spec import FLAVOR

Fields = Mapping[str, Any]

log = logging.getLogger(__name__)


def names_flavors(fields: Fields) -> bool:
    return any(each["resource_type"] == FLAVOR for each in fields.get("reservations", ()))


def with_flavors(context: Context, caller: Caller, fields: Fields) -> Fields:
    """A new lease's fields, with what each flavor stands for at this moment."""
    if not names_flavors(fields):
        return fields
    wanted = [each["resource_type"] == FLAVOR for each in fields["reservations"]]
    return {**fields, "reservations": _resolved(context, caller, fields["reservations"], wanted)}


def with_changed_flavors(context: Context, caller: Caller, lease_id: str, fields: Fields) -> Fields:
    """A reservation keeps its flavor as it was booked, unless the change names another."""
    changes = fields.get("reservations") or ()
    if not any(each.get("flavor_id") for each in changes):
        return fields
    with context.database.read() as tx:
        lease = find_lease_to_change(context, tx, caller, lease_id)
        present = {
            each.uuid: (None, "", each.uuid, flavor["id"], flavor["name"])
            for each in lease.reservations
            if (flavor := each.spec.flavor)
        }
    named = [(each["id"].lower(), each.get("flavor_id")) for each in changes]
    wanted = [uuid in present and flavor not in present[uuid] for uuid, flavor in named]
    return {**fields, "reservations": _resolved(context, caller, changes, wanted)}


def _resolved(
    context: Context, caller: Caller, reservations: Sequence[Fields], wanted: Sequence[bool]
) -> list[Fields]:
    resolve, resolved = cache(partial(_resolve, context, caller)), list(reservations)
    for index, fields in enumerate(reservations):
        try:
            if wanted[index]:
                resolved[index] = {**fields, RESOLVED: resolve(fields.get("flavor_id"))}
        except InvalidInput as error:
            raise InvalidInput(f"reservations[{index}].flavor_id: {error}") from None
    return resolved


def _resolve(context: Context, caller: Caller, given: str | None) -> dict[str, Any]:
    if not given:
        raise InvalidInput(f"is required for {FLAVOR}")
    project_id = None if caller.is_admin else caller.project_id
    flavor = _of_the_cloud(context, given, project_id) or _of_settings(context, given, project_id)
    if not flavor:
        raise InvalidInput(f"this project has no flavor with the name or id {given!r}")
    try:
        if keys := uncounted(flavor, context.settings):
            raise InvalidInput(
                f"what it asks for with {one_line(', '.join(keys))} is not counted here, so room"
                " could not be promised; an admin can change that in the [extra_specs] settings"
            )
        return spec_fields(flavor, context.settings)
    except InvalidInput as error:
        raise InvalidInput(f"{given!r} cannot be booked: {error}") from None


def _of_the_cloud(context: Context, given: str, project_id: str | None) -> Flavor | None:
    try:
        return context.cloud.find_flavor(given, project_id) if context.cloud else None
    except DriverError as error:
        log.error("flavor not read", extra={"error": str(error)})
        raise CloudUnavailable(
            "The cloud is away, so the flavor cannot be read; try again."
        ) from None


def _of_settings(context: Context, given: str, project_id: str | None) -> Flavor | None:
    for each in context.settings.flavors:
        is_open = project_id is None or not each.projects or project_id in each.projects
        if is_open and given in (each.id, each.name):
            flavor = in_novas_form(each, context.settings.driver.openstack.gpu_class)
            plain = {"vcpus": each.vcpus, "memory_mb": each.memory_mb, "disk_gb": each.disk_gb}
            if problem := context.cloud and context.cloud.size_problem(plain | each.resources):
                raise InvalidInput(f"{given!r} cannot be booked: {problem}")
            return flavor
    return None
