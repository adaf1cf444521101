"""An agent that is installed again takes back only the GPUs on which a lease's own work runs."""

import time
from dataclasses import asdict, replace

import pytest

from blazarlite.agent import accounts, installing
from blazarlite.agent.system import AgentError
from tests.agent_parts.records import ADA, BOB, CAROL, SAM, order, process

NOW, LEASE_AGE = 5000, 1000


def find(user):
    if user.id == BOB.user_id:
        raise AgentError("The account is the system's.")
    return {"ada": ADA, "carol": CAROL}[user.id]


@pytest.mark.parametrize(
    ("holders", "opened"),
    [
        ([], ""),
        ([(ADA.uid, "ac", 10), (CAROL.uid, "b", 10)], "ab"),
        ([(ADA.uid, "a", 10), (SAM, "b", 10)], "a"),
        ([(ADA.uid, "ab", 10), (SAM, "a", 10)], "b"),
        ([(ADA.uid, "a", 2 * LEASE_AGE), (CAROL.uid, "b", 2 * LEASE_AGE)], "a"),
        ([(BOB.uid, "a", 10)], ""),
    ],
)
def test_a_gpu_is_inherited_only_if_all_its_holders_are_the_leases(monkeypatch, holders, opened):
    uptime = time.clock_gettime(time.CLOCK_BOOTTIME)
    found = [replace(process(uid, gpus), started=uptime - age) for uid, gpus, age in holders]
    monkeypatch.setattr(installing, "_gpu_holders", lambda: found)
    monkeypatch.setattr(accounts, "find", find)
    fields = asdict(order(gpus="ab", accounts=(ADA, BOB, CAROL))) | {"starts_at": NOW - LEASE_AGE}

    [grant] = installing._inherited({"now": NOW, "open": [fields]}).grants
    assert grant.opened == tuple(opened)
