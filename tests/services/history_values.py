"""What random histories draw, and how that goes over the wire."""

from datetime import UTC, datetime, timedelta

from hypothesis import strategies as st

from tests.services.ledger_model import (
    FILTERS,
    Host,
    Want,
)
from tests.support import FIRST_DAY

STEP_MINUTES = 10


def sizes(**choices):
    return st.fixed_dictionaries({name: st.sampled_from(each) for name, each in choices.items()})


hosts = st.builds(
    Host,
    sizes(vcpus=[4, 6, 12], memory_mb=[8, 12], disk_gb=[4, 0], gpu=[2, 4, 0]),
    st.sampled_from(["a", "b", None]),
)
filters = st.sampled_from([""] * len(FILTERS) + list(FILTERS))
instances = st.builds(
    lambda size, amount, affinity, text: Want(size, amount, amount, affinity, text),
    sizes(vcpus=[2, 1, 3], memory_mb=[1, 0, 4], disk_gb=[0, 0, 2], gpu=[0, 1]),
    st.sampled_from([2, 1, 3]),
    st.sampled_from([None, True, False]),
    filters,
)
whole_hosts = st.builds(
    lambda least, extra, text: Want(None, least, least + extra, None, text),
    st.sampled_from([1, 1, 2]),
    st.integers(0, 1),
    filters,
)
wants = instances | whole_hosts
delays = st.integers(0, 4)
lengths = st.sampled_from([4, 1, 2, 3, 6, 9])


def date(step):
    return (FIRST_DAY + timedelta(minutes=step * STEP_MINUTES)).isoformat()


def step_of(text):
    since = datetime.fromisoformat(text).replace(tzinfo=UTC) - FIRST_DAY
    return since // timedelta(minutes=STEP_MINUTES)


def fields(want):
    if want.whole:
        return {
            "resource_type": "physical:host",
            "min": want.least,
            "max": want.most,
            "hypervisor_properties": want.filter,
        }
    size = dict(want.size)
    return {
        "resource_type": "virtual:instance",
        "amount": want.least,
        "resources": {"gpu": size.pop("gpu")},
        **size,
        "affinity": want.affinity,
        "resource_properties": want.filter,
    }
