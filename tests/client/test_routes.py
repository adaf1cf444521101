"""The client has every route, field and error of the API, and its types are true."""

import inspect
import re
import typing
from datetime import timedelta
from pathlib import Path
from types import UnionType

import pytest

from blazarlite import client as package
from blazarlite import errors as server_errors
from blazarlite.client import ApiError, Client, replies, requests
from blazarlite.client.client import BookKeywords, LeaseFields
from blazarlite.client.errors import error_of
from blazarlite.client.records import Record
from blazarlite.testing import Sandbox
from tests.support import public_key
from tools import generate

HOUR = timedelta(hours=1)
ONE_GPU = {"resource_type": "virtual:instance", "resources": {"gpu": 1}}

pytestmark = pytest.mark.one_database


@pytest.fixture(scope="module")
def document():
    with Sandbox() as box:
        return box.client().get("/openapi.json").json


def operations(document):
    entries = document["paths"].values()
    return [each for entry in entries for verb, each in entry.items() if verb != "parameters"]


@pytest.mark.slow
def test_generated_files_are_up_to_date():
    stale = [path for path, text in generate.files().items() if path.read_text() != text]
    assert stale == [], "run `make generate`"


def test_every_route_is_a_method_with_its_parameters(document):
    names = [operation["operationId"] for operation in operations(document)]
    assert len(set(names)) == len(names)
    for operation in operations(document):
        method = getattr(Client, operation["operationId"])
        taken = {*inspect.signature(method).parameters, *re.findall(r"\w+", method.__doc__)}
        asked = {each["name"].lower().replace("-", "_") for each in operation.get("parameters", ())}
        assert asked - {"format"} <= taken, operation["operationId"]
    assert "dry_run" in inspect.signature(Client.create_lease).parameters


def test_type_checkers_are_told_every_keyword_of_book_and_lease():
    own = inspect.getfullargspec(Client.book).kwonlyargs
    passed_on = LeaseFields.__annotations__.keys()
    assert BookKeywords.__annotations__.keys() == {*own, *passed_on}
    of_route = {
        *requests.NewLease.__annotations__,
        *inspect.getfullargspec(Client.create_lease).kwonlyargs,
    }
    settled = {"name", "start_date", "end_date", "duration_seconds", "reservations", "offer"}
    assert passed_on == of_route - settled - set(own)


def test_every_field_has_a_type(document):
    for name, schema in document["components"]["schemas"].items():
        kind = getattr(replies, name, None) or getattr(requests, name, None)
        fields = schema["properties"].keys()
        # The one object or list that a reply wraps is returned in its place.
        wrapped = {"unreachable", *schema["required"][:1]} if name.endswith("Reply") else set()
        assert fields - wrapped <= (typing.get_type_hints(kind).keys() if kind else set()), name


def test_every_error_name_is_an_exception():
    manual = Path("docs/reference/api.md").read_text()
    rows = re.findall(r"^\| ([45]\d\d)[^|]*\|(.*)", manual, re.MULTILINE)
    named = [
        (int(status), name) for status, row in rows for name in re.findall(r"`([A-Z]\w+)`", row)
    ]
    unsent = {"BlazarliteError", "InvalidSettings", "LedgerClosed", "TooBusy", "RefusedByZone"}
    classes = inspect.getmembers(server_errors, inspect.isclass)
    named += [(kind.status, name) for name, kind in classes if name not in {*unsent, "Callable"}]
    assert len(named) > 50
    for status, name in named:
        error = error_of(status, {"error_name": name, "error_message": "no"}, None)
        assert type(error) is getattr(package, name)
    assert type(error_of(418, {"error_name": "Any", "error_message": ""}, None)) is package.Refused


def test_the_description_names_the_role_that_a_route_needs(document):
    roles = {each["operationId"]: each.get("x-role") for each in operations(document)}
    some = ("fail_host", "create_lease", "list_leases")
    assert [roles[name] for name in some] == ["admin", "member", None]


def assert_is(value, hint):
    origin, inner = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin in (UnionType, typing.Union):
        return value is None or assert_is(value, inner[0])
    if origin is typing.Literal:
        assert value in inner
    elif origin is not typing.Any:
        assert isinstance(value, int | float if origin is float else origin), (value, hint)
    for item in value if origin is list else value.values() if origin is dict else ():
        assert_is(item, inner[-1])
    if isinstance(value, Record):
        hints = typing.get_type_hints(type(value))
        assert value.json.keys() - {"gpu_model"} <= hints.keys()
        for name, own in hints.items():
            assert_is(getattr(value, name), own)
    return None


class Checked:
    """Passes calls on to a client, and holds what they return to their annotations."""

    def __init__(self, client):
        self.client, self.called = client, set()

    def __getattr__(self, name):
        method = getattr(self.client, name)

        def call(*args, **options):
            self.called.add(name)
            result = method(*args, **options)
            assert_is(
                result, eval(method.__annotations__["return"], {"replies": replies}) or type(None)
            )
            return result

        return call


def test_a_tour_of_all_routes(box, document, host):
    admin = Checked(box.connect())
    tour_of_people(admin)
    tour_of_leases(admin, box, tour_of_hosts(admin, host))
    tour_of_zones(admin)
    # These need a cloud, an agent, a login under way, kept work or a backlog.
    for name, *arguments in [
        ("discover_hosts",),
        ("list_pod_specs", "none"),
        ("detach_agent", "999"),
        *((name, "none", "1") for name in ("go_back", "give_up")),
        *((f"{verb}_login", "BCDF-GHJK") for verb in ("get", "refuse")),
        ("drop_backlog", "none"),
    ]:
        with pytest.raises(ApiError):
            getattr(admin, name)(*arguments)
    for refused in (
        lambda: admin.move_backlog("none", to="other"),
        lambda: admin.enter_login_code("BCDF-GHJK"),
        lambda: admin.approve_login("BCDF-GHJK", project_id="admin"),
    ):
        with pytest.raises(ApiError):
            refused()
    assert admin.called == {operation["operationId"] for operation in operations(document)}


def tour_of_people(admin):
    admin.set_project("vision-lab")
    user = admin.set_user("ada", name="Ada", ssh_keys=[public_key()], if_none_match="*")
    admin.set_member("admin", user, role="member")
    admin.set_member("vision-lab", user, role="member")
    assert admin.get_user(user) in admin.list_users()
    token = admin.create_token(project_id="vision-lab", user_id="ada", duration_seconds=HOUR)
    assert admin.get_token(token) in admin.list_tokens()
    admin.revoke_token(token)
    feed = admin.create_feed()
    assert [each.id for each in admin.list_feeds()] == [feed.id]
    admin.revoke_feed(feed)
    admin.set_quota("vision-lab", share=1, per_user={"max_leases": 3})
    assert admin.change_quota("vision-lab", max_leases=5).per_user.max_leases == 3
    assert admin.get_quota("vision-lab").max_leases == admin.list_quotas()[-1].max_leases == 5
    admin.delete_quota("vision-lab")
    admin.remove_member("vision-lab", user)
    admin.delete_project("vision-lab")
    assert [each.id for each in admin.list_projects()] == [admin.whoami().project_id]
    assert admin.remove_user(user, dry_run=True, leases="end").user_id == "ada"


def tour_of_hosts(admin, host):
    size = {"vcpus": 16, "memory_mb": 65536, "resources": {"gpu": 4}}
    admin.delete_host(admin.create_host(name="gone", **size))
    assert admin.import_hosts(hosts=[{"name": "n2", **size}]).created == 1
    other = admin.list_hosts()[-1]
    edited = admin.update_host(other, properties={"gpu_model": "A100"}).host
    assert admin.get_host(other) == edited
    admin.set_privacy("gpu_model", private=False)
    assert admin.list_properties(detail=True)
    assert [model.name for model in admin.list_gpu_models()] == ["A100", "H100"]
    assert admin.fail_host(host, reason="fan").host.failed
    admin.recover_host(host)
    admin.fail_device(host, "gpu", 0)
    admin.recover_device(host, "gpu", 0)
    enrollment = admin.create_enrollment(hosts=1)
    assert [each.id for each in admin.list_enrollments()] == [enrollment.id]
    admin.revoke_enrollment(enrollment)
    for close in (admin.call_off_maintenance, admin.delete_maintenance):
        window = admin.create_maintenance(hosts=[host.id], start_date="now", duration_seconds=HOUR)
        assert admin.list_maintenance() == [admin.get_maintenance(window.maintenance)]
        close(window.maintenance)
    admin.set_rates(rates=[{"resource": "gpu", "per_hour": 2}])
    assert admin.get_rates().rates[0].per_hour == 2
    assert admin.list_aggregates() == admin.list_receivers() == admin.list_holds().holds == []
    return host


def tour_of_leases(admin, box, host):
    wish = {"duration_seconds": HOUR, "reservations": [ONE_GPU]}
    [offer] = admin.list_offers(**wish, limit=1).offers
    lease = admin.create_lease(name="train", offer=offer.token)
    box.tick()
    assert admin.update_lease(lease, note="mine").note == admin.get_lease(lease).note == "mine"
    assert admin.get_allocation(host) in admin.list_allocations()
    for close in (admin.revert_move, admin.confirm_move):
        move = admin.create_move(reservation_id=lease.reservations[0].id, from_host=host.id)
        box.tick()
        assert admin.get_move(move) in admin.list_moves()
        close(move)
        box.tick()
    admin.report_activity(host, users=[])
    admin.get_activity(lease), admin.keep_lease(lease), admin.get_access(lease)
    with pytest.raises(ApiError):
        admin.get_output(lease)
    assert admin.list_history(lease)[0].action == "created"
    assert "SUMMARY:train" in admin.export_leases()
    assert "blazarlite_" in admin.get_metrics()
    assert admin.suggest_size(reservation=ONE_GPU)["vcpus"] == 4
    day = {"start_date": box.now, "end_date": box.now + 24 * HOUR}
    assert admin.list_availability(**day)[0].free["gpu"] == 7
    assert admin.list_starts(**day, duration_seconds=HOUR, gpu=1).starts[0].first == box.now
    assert admin.get_calendar(**day).total == 2
    assert admin.get_usage(**day).usage[0].hours["gpu"] == 1
    assert admin.get_demand().demand == []
    assert admin.transfer_lease(lease, user_id="ada").user_id == "ada"
    admin.delete_lease(lease)
    later = {"name": "s", "start_date": box.now + HOUR, **wish}
    series = admin.create_series(**later, rrule="FREQ=DAILY;COUNT=2")
    admin.update_series(series, note="ours"), admin.transfer_series(series, user_id="ada")
    assert admin.list_series() == [admin.get_series(series)]
    admin.delete_series(series)
    assert admin.import_leases(entries=[{"lease": later}])[0].lease_id == admin.list_leases()[0].id


def tour_of_zones(admin):
    with Sandbox() as child:
        zone = admin.add_zone(name="east", url=child.url, token=child.token())
        assert admin.update_zone(zone, weight=2) == admin.get_zone(zone) == admin.list_zones()[0]
        admin.remove_zone(zone)
    key = {"project_id": "admin", "idempotency_key": "none"}
    assert admin.look_up_bookings(bookings=[key]).bookings[0].lease is None
