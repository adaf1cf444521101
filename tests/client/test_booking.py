"""Booking and waiting with the client, on a sandbox's clock."""

import math
import pickle
import signal
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from blazarlite import client as errors
from blazarlite.client import BadArgument, LeaseLost, NotEnoughHostsAvailable, TimedOut

HOUR = timedelta(hours=1)
NINE = datetime(2027, 3, 1, 9, tzinfo=UTC)

pytestmark = pytest.mark.usefixtures("host")


def test_a_lease_is_active_inside_its_block_and_ended_after_it(box, admin, member):
    admin.book("first", gpu=3, duration=2 * HOUR)
    with member.lease("train", gpu=2, duration=4 * HOUR, start="earliest") as lease:
        assert (lease.status, box.now) == ("ACTIVE", NINE + 2 * HOUR)
        assert (lease.hosts[0].name, lease.hosts[0].devices) == ("n1", {"gpu": [0, 1]})
        box.advance(HOUR)
    assert member.wait(lease, "TERMINATED").end_date == box.now == NINE + 3 * HOUR


def test_an_error_in_the_block_ends_the_lease_and_goes_on(member):
    with pytest.raises(ZeroDivisionError), member.lease("train", gpu=1, duration=HOUR) as lease:
        _ = 1 / 0
    assert member.get_lease(lease).end_date == NINE


def test_sigterm_ends_the_lease_with_the_handler_that_the_manual_gives(member):
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), member.lease("train", gpu=1, duration=HOUR) as lease:
            assert signal.getsignal(signal.SIGTERM) is signal.default_int_handler
            signal.raise_signal(signal.SIGTERM)
    finally:
        signal.signal(signal.SIGTERM, before)
    assert member.get_lease(lease).end_date == NINE


def test_a_wait_that_runs_out_deletes_the_lease(box, member):
    wish = member.lease("train", gpu=1, start=NINE + 5 * HOUR, duration=HOUR, timeout=HOUR)
    with pytest.raises(TimedOut, match="It is PENDING"), wish:
        pass
    assert (member.list_leases(), box.now) == ([], NINE + HOUR)


def test_a_lease_that_cannot_be_given_back_is_named(admin, member):
    with (
        pytest.warns(UserWarning, match="could not be given back"),
        pytest.raises(KeyboardInterrupt),
        member.lease("train", gpu=1, duration=HOUR),
    ):
        admin.revoke_token(*admin.list_tokens(user_id="user-1"))
        raise KeyboardInterrupt


def test_a_lease_that_outlives_a_block_without_errors_is_named_too(admin, member):
    with (
        pytest.warns(UserWarning, match="could not be given back: The token"),
        pytest.raises(errors.Unauthorized),
        member.lease("train", gpu=1, duration=HOUR),
    ):
        admin.revoke_token(*admin.list_tokens(user_id="user-1"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("gpu", [1, 5])
def test_ctrl_c_before_the_reply_to_a_booking_leaves_no_lease(member, monkeypatch, gpu):
    create = member.create_lease

    def interrupted(**fields):
        monkeypatch.setattr(member, "create_lease", create)
        with suppress(NotEnoughHostsAvailable):
            create(**fields)
        raise KeyboardInterrupt

    monkeypatch.setattr(member, "create_lease", interrupted)
    with pytest.raises(KeyboardInterrupt), member.lease("train", gpu=gpu, duration=HOUR):
        pass
    assert member.list_leases() == []


def test_a_lease_that_gets_no_room_is_lost(admin, member):
    admin.book("first", hosts=1, duration=9 * HOUR)
    waiting = member.book("train", gpu=1, start=NINE + HOUR, duration=HOUR, wait=True)
    assert waiting.queue_position == 1
    with pytest.raises(LeaseLost, match="will not be ACTIVE"):
        member.wait(waiting)


def test_a_refusal_carries_its_explanation(admin, member):
    admin.book("first", gpu=3, duration=2 * HOUR)
    with pytest.raises(NotEnoughHostsAvailable) as caught:
        member.book("train", gpu=2, duration=HOUR)
    why = pickle.loads(pickle.dumps(caught.value)).explanation
    assert (why.limiting, why.earliest_start) == ("gpu", NINE + 2 * HOUR)
    admin.set_quota("vision-lab", concurrent={"gpu": 0})
    with pytest.raises(errors.QuotaExceeded) as caught:
        member.book("train", gpu=1, duration=HOUR)
    assert (caught.value.status, caught.value.quota.resource) == (403, "gpu")


@pytest.mark.parametrize(
    ("wish", "fits"),
    [
        ({"gpu": np.int64(2), "amount": 2, "where": {"gpu_model": "H100", "name": "n1"}}, True),
        ({"gpu": 1, "where": {"gpu_model": "A100"}}, False),
        ({"vcpus": 1, "where": ["!=", "$gpu_model", "H100"]}, False),
        ({"hosts": 1, "gpu": 4, "vcpus": 16, "memory_mb": 65536, "disk_gb": 100}, True),
        ({"hosts": 1, "gpu": 5}, False),
        ({"hosts": 1, "disk_gb": 101}, False),
    ],
)
def test_sizes_and_filters(member, wish, fits):
    if fits:
        assert member.book("train", duration=HOUR, **wish).hosts[0].name == "n1"
    else:
        with pytest.raises(NotEnoughHostsAvailable):
            member.book("train", duration=HOUR, **wish)


@pytest.mark.parametrize(
    ("wish", "error", "words"),
    [
        ({"start": NINE.replace(tzinfo=None)}, BadArgument, "start_date: has no time zone"),
        ({"end": NINE}, BadArgument, "either duration or end"),
        ({"hosts": 1, "amount": 1}, BadArgument, "not both"),
        ({"sooner": True, "notice_minutes": HOUR}, BadArgument, "notice_minutes: cannot be"),
        ({"duration": 4}, BadArgument, "duration: must be a timedelta"),
        ({"where": "gpu_model=H100"}, BadArgument, "where: must be a filter, or a dict"),
        ({"users": np.array(["ada", "bob"])}, errors.InvalidInput, "users"),
        ({"gpus": 2}, errors.InvalidInput, "gpus: is not a known field"),
    ],
)
def test_a_bad_argument_is_named(member, wish, error, words):
    with pytest.raises(error, match=words):
        member.book("train", **{"duration": HOUR, "gpu": 1} | wish)


def test_a_timeout_is_seconds_or_a_timedelta(box, member):
    lease = member.book("train", gpu=1, start=NINE + HOUR, duration=HOUR)
    with pytest.raises(TimedOut, match="after 60 s waiting for 'train' to be ACTIVE"):
        member.wait(lease, "active", timeout=60)
    assert box.now == NINE + timedelta(seconds=60)
    assert errors.Client(box.url, box.token(), timeout=HOUR).connection.timeout == 3600
    with pytest.raises(BadArgument, match="timeout"), member.lease("b", timeout="1h"):
        pass


def test_a_reply_stands_for_its_id_and_nothing_else_does(admin, member, host):
    first, second = (member.book(name, gpu=1, duration=HOUR) for name in "ab")
    assert admin.list_leases(host_id=host, marker=first) == [second]
    with pytest.raises(LeaseLost, match="no lease with the id 'a'"):
        member.wait("a")
    for nothing in (None, admin.whoami()):
        with pytest.raises(BadArgument, match="id: must be an id"):
            admin.set_quota(nothing, max_leases=1)
    member.give_back(first.id)
    assert member.list_leases() == [second]
    with pytest.raises(LeaseLost, match="'a' was deleted"):
        member.wait(first)


def test_a_reply_stands_for_its_id_in_any_field(box, admin, member, host):
    box.token("member", "vision-lab", "bo")
    bo, lease = admin.get_user("bo"), member.book("a", gpu=1, duration=HOUR)
    assert member.update_lease(lease, users=[bo]).users == ["bo"]
    window = admin.create_maintenance(
        hosts=[host], start_date=NINE + HOUR, end_date=NINE + 2 * HOUR
    )
    assert window.maintenance.hosts == [host.id]
    assert admin.import_hosts(hosts=[host]).created == 0
    admin.remove_user("user-1", leases="transfer", to=bo)
    assert admin.get_lease(lease).user_id == "bo"


@pytest.mark.parametrize(
    "given",
    [
        {"token": ""},
        {"token": " "},
        {"url": ""},
        {"token": b"secret"},
        *({"timeout": seconds} for seconds in (0, -1, math.inf, math.nan)),
    ],
)
def test_a_client_is_not_made_with_a_value_that_it_cannot_use(box, monkeypatch, given):
    monkeypatch.setenv("BLAZARLITE_URL", box.url)
    monkeypatch.setenv("BLAZARLITE_TOKEN", box.token())
    with pytest.raises(BadArgument, match=f"{next(iter(given))}: must be"):
        errors.Client(**given)


def test_a_bad_header_or_limit_is_named(admin):
    with pytest.raises(BadArgument, match="Idempotency-Key: must be one line"):
        admin.book("a", gpu=1, duration=HOUR, idempotency_key="a\nb")
    with pytest.raises(BadArgument, match="X-User-Id: must be one line"):
        admin.acting_for("vision-lab", "a\r")
    with pytest.raises(BadArgument, match="limit: must be a whole number"):
        admin.list_leases(limit="2")


def test_an_untrusted_certificate_can_be_told_to_another_process():
    error = pickle.loads(pickle.dumps(errors.Untrusted("It is another.", "ab:cd")))
    assert (str(error), error.fingerprint) == ("It is another.", "ab:cd")


def test_a_block_does_not_take_a_teammates_lease_that_has_the_same_key(box, member):
    wish = {"gpu": 1, "duration": HOUR, "idempotency_key": "nightly"}
    running, bo = member.wait(member.book("ci", **wish)), box.connect("member", "vision-lab", "bo")
    with pytest.raises(LeaseLost, match="user-1's lease 'ci'"), bo.lease("ci", **wish):
        pass
    assert member.get_lease(running).end_date == NINE + HOUR
    with member.lease("ci", **wish) as own:
        assert own.id == running.id


def test_a_key_in_another_script_reaches_the_server(member):
    wish = {"gpu": 1, "duration": HOUR, "idempotency_key": "ключ"}
    assert member.book("a", **wish).id == member.book("a", **wish).id


def test_a_date_keeps_its_instant(member):
    start = datetime(2027, 3, 2, 9, tzinfo=ZoneInfo("Asia/Kolkata"))
    lease = member.book("train", gpu=1, start=start, duration=HOUR)
    assert lease.start_date == start
    assert member.list_leases(ends_after=start + HOUR) == []
    assert member.list_leases(ends_after=start) == [lease]


def test_a_listed_lease_has_no_etag_that_would_match_anything(member):
    member.book("train", gpu=1, duration=HOUR)
    [lease] = member.list_leases()
    with pytest.raises(AttributeError, match="without an etag"):
        member.update_lease(lease, name="one", if_match=lease.etag)


@pytest.mark.parametrize("status", [None, "PENDING", "ACTIVE"])
def test_a_change_can_depend_on_what_was_read(member, status):
    lease = member.book("train", gpu=1, duration=HOUR)
    lease = member.wait(lease, status) if status else lease
    member.update_lease(lease, name="one", if_match=lease.etag)
    with pytest.raises(errors.PreconditionFailed):
        member.update_lease(lease, name="two", if_match=lease.etag)


def test_only_an_admin_acts_for_others(admin, member):
    lease = admin.acting_for("vision-lab", "user-1").book("train", gpu=1, duration=HOUR)
    assert (member.list_leases(), admin.whoami().user_id) == ([lease], "admin")
    with pytest.raises(errors.ClientError, match="needs an admin"):
        member.acting_for("speech-lab")


def test_a_notebook_shows_a_table_in_which_a_name_stays_text(member):
    table = member.wait(member.book("<b>x</b>", gpu=2, duration=HOUR))._repr_html_()
    assert "<td>&lt;b&gt;x&lt;/b&gt;</td>" in table
    assert "<th>Hosts</th><td>n1 (gpu 0,1)</td>" in table


def test_no_secret_shows_in_a_repr(admin):
    token = admin.create_token(project_id="vision-lab", user_id="user-1")
    assert token.secret not in repr(token)
    assert (feed := admin.create_feed()).url not in repr(feed)
    enrollment = admin.create_enrollment()
    assert enrollment.secret not in repr(enrollment) and enrollment.join not in repr(enrollment)
    assert admin.connection.token not in repr(admin) + repr(admin.connection)
