"""Which users' processor time the agent can measure."""

import pytest

from blazarlite.agent import activity, slices

UIDS = {"busy": 1000, "away": 1001, "unreadable": 1002}


@pytest.fixture(autouse=True)
def cgroups(tmp_path, monkeypatch):
    monkeypatch.setattr(slices, "_CGROUPS", tmp_path)
    slices.cgroup(UIDS["busy"]).mkdir(parents=True)
    (slices.cgroup(UIDS["busy"]) / "cpu.stat").write_text("usage_usec 2500000\n")
    slices.cgroup(UIDS["unreadable"]).mkdir()


def test_a_user_without_a_slice_uses_nothing_and_an_unread_counter_is_left_out(monkeypatch):
    monkeypatch.setattr(slices, "obstacles", list)
    counters = activity.processor_times(UIDS)
    assert {user: used for user, (_, used) in counters.items()} == {"busy": 2.5, "away": 0}


def test_nobody_is_measured_on_a_machine_without_cgroup_v2():
    assert activity.processor_times(UIDS) == {}
