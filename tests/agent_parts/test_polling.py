"""The agent's side of its calls, against a real server."""

import math
import os
from base64 import b64decode
from dataclasses import replace

import pytest

from blazarlite.agent import activity, jobs, polling, survey
from blazarlite.agent.enforcer import Outcome, Progress
from blazarlite.agent.nvml import Gpu, Reading
from blazarlite.agent.polling import Poller
from blazarlite.agent.state import Settings
from blazarlite.client import ClientError, Connection, Unavailable
from blazarlite.client.errors import error_of
from blazarlite.testing import listening
from tests.activity import use_of
from tests.agents import join
from tests.support import book, instance, lease_url, ok, show, show_host, status


@pytest.fixture
def agent(admin):
    return join(admin)


@pytest.fixture
def poller(box, agent):
    with listening(box.app) as url:
        yield Poller(Settings(url, None, agent.credential, observes=False, name="h1"))


@pytest.fixture
def start(box, member, agent, poller):
    """Starts a lease, and returns it with what the agent says once it has given access."""

    def started(output=None, **fields):
        lease = book(member, "now", "12:00", instance(vcpus=2, resources={"gpu": 1}), **fields)
        box.tick()
        (order,) = poller.sync(agent.report, ()).orders
        assert (order.lease_id, order.gpus, order.vcpus) == (lease["id"], ("GPU-h1-0",), 2)
        done = Progress(order.id, order.version, order.ends_at, None, None, order.lease_id, output)
        poller.sync(agent.report, (done,))
        box.tick()
        assert status(member, lease) == "ACTIVE"
        return lease, done

    return started


def test_a_report_is_sent_only_when_it_changes(admin, agent, poller, monkeypatch):
    bodies, send = [], Connection.send

    def noting(client, method, path, body):
        bodies.append(body)
        return send(client, method, path, body)

    monkeypatch.setattr(Connection, "send", noting)
    facts = survey.Survey({"vcpus": 32, "memory_mb": 1024}, obstacles=(), problems=())
    gpus = Reading((Gpu("GPU-h1-0", "H100", 81559, minor=0),))
    for obstacles in ([], [], ["No \x1b cgroups."], ["No \x1b cgroups."]):
        poller.sync(survey.report(facts, gpus, False, obstacles), ())
    assert ["report" in body for body in bodies] == [True, False, True, False]
    shown = show_host(admin, agent.host)["blazarlite"]["agent"]
    assert (shown["enforcing"], shown["problems"]) == (False, ["No ? cgroups."])


@pytest.mark.parametrize("code", [400, 413, 500])
def test_a_refused_report_costs_no_orders(box, member, agent, poller, monkeypatch, code):
    reports, send = [], Connection.send

    def refusing(client, method, path, body):
        reports.append(body.get("report"))
        if body.get("report") == agent.report:
            raise error_of(code, {"error_message": "Not that."}, body)
        return send(client, method, path, body)

    monkeypatch.setattr(Connection, "send", refusing)
    book(member, "now", "12:00")
    box.tick()
    assert [len(poller.sync(agent.report, ()).orders) for _ in range(2)] == [1, 1]
    assert reports == [agent.report, None, None]
    assert "Not that." in poller.refusal
    poller.sync(agent.report | {"vcpus": 16}, ())
    assert poller.refusal is None


@pytest.mark.parametrize("fields", [{"grants": None}, {"now": math.inf}, {"ask_in": math.nan}])
def test_orders_of_another_shape_are_no_orders(agent, poller, monkeypatch, fields):
    monkeypatch.setattr(Connection, "send", lambda *_: agent.call() | fields)
    with pytest.raises(ClientError, match="cannot be read"):
        poller.sync(agent.report, ())


def test_an_agent_whose_pass_hangs_says_so(monkeypatch):
    running = polling.Agent(Settings("http://127.0.0.1", None, "blza_", observes=True, name="h1"))
    running._survey = survey.Survey({}, obstacles=(), problems=())
    monkeypatch.setattr(running._enforcer, "run_pass", lambda *_, **__: Outcome())
    running._passed_at -= polling.STUCK_SECONDS + 1
    assert "held up" in running._report()["problems"][0]
    running._enforce()
    assert running._report()["problems"] == []


def test_an_exit_is_told_only_after_all_output(member, agent, poller, start, tmp_path, monkeypatch):
    output, send = tmp_path / "output", Connection.send
    lease, done = start(output, command=["train"])
    assert poller.sync(agent.report, (done,)).orders[0].command == ("train",)
    output.write_text("loss 0.1\n")
    exited = replace(done, exit_status=3)

    def losing_output(client, method, path, body):
        if path == "/agent/output":
            raise Unavailable("Away.")
        return send(client, method, path, body)

    with monkeypatch.context() as patch:
        patch.setattr(Connection, "send", losing_output)
        poller.sync(agent.report, (exited,))
    assert show(member, lease)["exit_status"] is None
    poller.sync(agent.report, (exited,))
    assert show(member, lease)["exit_status"] == 3
    assert (
        b64decode(ok(member.get(f"{lease_url(lease)}/output"))["output"]["data"]) == b"loss 0.1\n"
    )


def test_output_that_cannot_be_read_holds_up_no_exit(member, agent, poller, start, tmp_path):
    lease, done = start(command=["train"])
    poller.sync(agent.report, (done,))
    poller.sync(agent.report, (replace(done, exit_status=3, output=tmp_path),))
    assert show(member, lease)["exit_status"] == 3


def test_output_that_never_arrives_holds_up_an_exit_only_for_a_while(
    member, agent, poller, start, monkeypatch
):
    lease, done = start(command=["train"])
    monkeypatch.setattr(poller, "_send_output", lambda _: False)
    for _ in range(polling.OUTPUT_TRIES + 1):
        assert show(member, lease)["exit_status"] is None
        poller.sync(agent.report, (replace(done, exit_status=3),))
    assert show(member, lease)["exit_status"] == 3


def test_only_the_end_of_a_long_output_is_sent(tmp_path):
    output = tmp_path / "output"
    assert jobs.unsent(output, 0, 10) == (0, b"")
    output.touch()
    os.truncate(output, jobs.KEPT_BYTES + 5)
    assert jobs.unsent(output, 0, 2) == (5, b"\0\0")


def test_measured_use_reaches_the_lease(box, member, agent, poller, start):
    lease, done = start()
    meter, gpu = activity.Meter(), Gpu("GPU-h1-0", "H100", 81559, minor=0)
    # The slice begins anew between the last two samples, and so does its counter.
    for now, busy, counter in ((100, 0.2, (1, 50)), (110, None, (1, 60)), (120, 0.8, (2, 20))):
        meter.sample(now, [replace(gpu, utilization=busy)], {"user-1": counter})
    reply = poller.sync(agent.report, (done,))
    measured = meter.take(reply.gpu_numbers)
    assert measured == {
        "devices": {"gpu": [{"number": 0, "utilization": 0.5}]},
        "users": [{"id": "user-1", "vcpus": 1.5}],
    }
    assert meter.take(reply.gpu_numbers) is None

    box.advance(minutes=1)
    poller.send_activity(reply.host_id, measured)
    assert [sample["utilization"] for sample in use_of(member, lease)["samples"]["gpu"]] == [0.5]


@pytest.mark.parametrize(("usual_pause", "longest"), [(1, 5), (20, 20), (100, 30)])
def test_retries_slow_down_to_the_fleets_usual_pause(
    poller, agent, monkeypatch, usual_pause, longest
):
    monkeypatch.setattr("blazarlite.services.agents.silence._CALLS_A_SECOND", 1 / usual_pause)
    poller.sync(agent.report, ())
    assert [poller.retry_pause(failures) for failures in (1, 2, 3, 10_000)] == [1, 2, 4, longest]
