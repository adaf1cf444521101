"""Making a host's row follow what its agent reports.

A size or an address is taken over only when the report changes it, so an admin's edit stays.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from blazarlite.errors import InvalidInput
from blazarlite.lifecycle.agents import end_wait, tell_end
from blazarlite.model.agents import GPU, Gpu, Report
from blazarlite.model.devices import DeviceFailedBy
from blazarlite.model.limits import MAX_NUMBERED
from blazarlite.model.resources import SIZES
from blazarlite.scheduling.apply import follow_capacity
from blazarlite.scheduling.devices import device_faults, set_device_faults
from blazarlite.scheduling.reading import holders_of
from blazarlite.services.hosts.fields import apply_fields
from blazarlite.store.models import Binding, BindingState, Host
from blazarlite.store.queries import bindings_on
from blazarlite.store.transaction import Writing

_MODEL = "gpu_model"


def follow_report(tx: Writing, host: Host, report: Report, before: Report | None) -> None:
    """Store a report, and change the host as far as it differs from the one `before`."""
    assert host.agent
    bindings = bindings_on(tx.session, [host.id])
    devices = host.devices
    if before is None:
        _forget_gpus(host, bindings)
    old_model = _model_of(devices.get(GPU, []))
    fields = _changed_fields(report, before) | _follow_gpus(host, report.gpus, bindings, old_model)
    state = (report.mode, report.is_unable)
    try:
        has_changed = apply_fields(host, fields, "report.", tx.settings)
    except InvalidInput as error:
        if before is None:
            raise
        host.devices, has_changed = devices, False
        report = keep_old(report, before, dict.fromkeys([*SIZES, "addresses"], str(error)))
    if has_changed or state != (host.agent_mode, host.cordoned):
        host.agent_mode, host.cordoned = state
        tx.hosts_changed([host])
    host.agent.report = report
    if before is None or has_changed:
        tx.session.add(host)
        follow_capacity(tx, [host.id])
        tx.woken.update(holders_of(tx, [host.id]))
    tell_end(tx, bindings)
    if report.observes:
        _end_waits(tx, bindings)
    set_device_faults(tx, host, GPU, DeviceFailedBy.AGENT, _gpu_faults(host, report, bindings))


def keep_old(report: Report, before: Report, faults: Mapping[str, str]) -> Report:
    """Give the faulty fields of a report their old values, and list the faults as problems."""
    kept = replace(report, **{name: getattr(before, name) for name in faults})
    notes = [f"A part of the agent's report is ignored ({fault})." for fault in faults.values()]
    return replace(kept, problems=list(dict.fromkeys([*notes, *report.problems])))


def forget_agent(tx: Writing, host: Host) -> None:
    """Make a host one that has no agent. Its GPUs stay, for the next join to compare with."""
    bindings = bindings_on(tx.session, [host.id])
    host.agent, host.agent_mode, host.cordoned = None, None, False
    tx.hosts_changed([host])
    _end_waits(tx, bindings)
    set_device_faults(tx, host, GPU, DeviceFailedBy.AGENT, {})


def _forget_gpus(host: Host, bindings: Sequence[Binding]) -> None:
    """Drop an earlier agent's GPUs, unless running leases' numbers must go on meaning them."""
    if all(binding.agent_order is None for binding in bindings):
        host.devices = {}


def _end_waits(tx: Writing, bindings: Sequence[Binding]) -> None:
    for binding in bindings:
        if binding.agent_asked_at is not None:
            end_wait(tx, binding)


def _changed_fields(report: Report, before: Report | None) -> dict[str, Any]:
    sizes = {name: getattr(report, name) for name in SIZES}
    old = before.addresses if before else {}
    addresses = {
        name: report.addresses.get(name)
        for name in (*report.addresses, *old)
        if report.addresses.get(name) != old.get(name)
    }
    changed = {name: n for name, n in sizes.items() if not before or n != getattr(before, name)}
    return changed | {"addresses": addresses}


def _follow_gpus(
    host: Host, gpus: Sequence[Gpu] | None, bindings: Sequence[Binding], old_model: str | None
) -> dict[str, Any]:
    """Number the GPUs, and return the host's fields that follow from them.

    A GPU keeps its number for good. One that has vanished keeps it until a new one takes its place.
    """
    if not gpus:
        return {}
    known, present = host.devices.get(GPU, []), {gpu.uuid for gpu in gpus}
    numbers = {device["uuid"]: device["number"] for device in known}
    vacant = [number for uuid, number in numbers.items() if uuid not in present]
    free = iter([*vacant, *range(len(known), MAX_NUMBERED)])
    devices = {device["number"]: device for device in known}
    for gpu in gpus:
        number = numbers[gpu.uuid] if gpu.uuid in numbers else next(free)
        facts = {"uuid": gpu.uuid, "model": gpu.model, "memory_mb": gpu.memory_mb}
        devices[number] = {"number": number, **facts}
    if (listed := [devices[number] for number in sorted(devices)]) == known:
        return {}
    host.devices = {**host.devices, GPU: listed}
    fields: dict[str, Any] = {}
    if len(listed) != len(known):
        bound = (number + 1 for binding in bindings for number in binding.devices.get(GPU, ()))
        fields["resources"] = {GPU: max([len(listed), *bound])}
    # Leases may ask for the model by an admin's own word for it.
    if host.properties.get(_MODEL) in (None, old_model):
        fields["properties"] = {_MODEL: _model_of(listed)}
    return fields


def _model_of(devices: Sequence[dict[str, Any]]) -> str | None:
    """The model of all these GPUs. With several, no booking can be promised any one of them."""
    models = {device["model"] for device in devices}
    return "mixed" if len(models) > 1 else min(models, default=None)


def _gpu_faults(host: Host, report: Report, bindings: Sequence[Binding]) -> dict[int, str]:
    """Say, by number, why GPUs cannot be handed out."""
    uuids = {device["number"]: device["uuid"] for device in host.devices.get(GPU, ())}
    found = {gpu.uuid: gpu for gpu in report.gpus or ()}
    # What runs on the GPU of a lease that began before the agent came is taken for that lease's.
    in_use = {
        number
        for binding in bindings
        if binding.confirmed and binding.state != BindingState.RELEASING
        if binding.agent_order is None
        for number in binding.devices.get(GPU, ())
    }
    known = device_faults(host, GPU, DeviceFailedBy.AGENT)
    faults: dict[int, str | None] = {}
    for number in range(host.size.get(GPU, 0)):
        if number not in uuids:
            faults[number] = None if report.observes else "the agent finds no such GPU"
        elif report.gpus is None:
            faults[number] = known.get(number)
        elif gpu := found.get(uuids[number]):
            is_exempt = report.observes or number in in_use
            faults[number] = gpu.fault or (None if is_exempt else gpu.occupied)
        else:
            faults[number] = "the agent no longer finds it"
    return {number: reason for number, reason in faults.items() if reason}
