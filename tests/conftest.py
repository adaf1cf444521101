import gc
import logging
import os
import shutil
import signal
import sys
from contextlib import ExitStack, nullcontext

import pytest

# Or else every worker, server and command would compile the package and the tests anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
# Or else NumPy starts threads in each of them, which spin at first and are never used.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
# A background job may ignore these, and so would the commands to which a test sends them.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, lambda *_: None)

pytest.register_assert_rewrite("tests.support", "tests.faults.harness")

from tests import shortcuts  # noqa: E402
from tests.support import RecordingDriver, at  # noqa: E402

SUITES = {
    "slow": "plays long stories or random histories, starts processes or waits in real time",
    "faults": "starts, kills and races real servers",
    "browser": "needs Chromium",
    "openstack": "needs a real OpenStack cloud",
    "kubernetes": "needs a real Kubernetes control plane",
    "agent": "needs a Debian machine under QEMU",
}
"""Each has a marker, an option and a target of its own name."""

OWN_FOLDERS = {"browser", "openstack", "kubernetes", "agent"}
"""The suites whose folders have no other tests."""

DATABASE_FIXTURES = {"new_database", "cluster"}
"""A test with neither would do on PostgreSQL just what it has done on SQLite."""


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="use a throwaway PostgreSQL cluster")
    for suite in SUITES:
        parser.addoption(f"--{suite}", action="store_true", help=f"run the {suite} suite instead")
    parser.addoption("--no-skips", action="store_true", help="fail a test that skips")


def pytest_configure(config):
    # With the default, collecting among the libraries' objects is much of a short test's time.
    gc.set_threshold(200_000)
    for suite, reason in SUITES.items():
        config.addinivalue_line("markers", f"{suite}: {reason}")
    config.addinivalue_line("markers", "settings(**tables): the settings of the `box` fixture")
    config.addinivalue_line("markers", "one_database: is not repeated on PostgreSQL")


def pytest_ignore_collect(collection_path, config):
    """Spares the import of a suite's libraries, unless the suite or its folder is asked for."""
    suite = collection_path.name
    if suite in OWN_FOLDERS and collection_path.parent.name == "tests":
        return None if config.getoption(suite) else True
    return None


def pytest_collection_finish():
    gc.freeze()


def depends_on_database(item):
    # These only call routes, which the tests of the API and the services take to both databases.
    is_of_a_client = "cli" in item.fixturenames or item.path.parent.name == "client"
    is_own_choice = item.get_closest_marker("one_database")
    opens_it = item.path.parent.name == "database" or "cluster" in item.fixturenames
    is_spared = is_own_choice or (is_of_a_client and not opens_it)
    return DATABASE_FIXTURES & set(item.fixturenames) and not is_spared


def pytest_collection_modifyitems(config, items):
    asked = {suite for suite in SUITES if config.getoption(suite)}
    chosen, others = [], []
    for item in items:
        suites = {suite for suite in SUITES if item.get_closest_marker(suite)}
        # Slow tests also run on PostgreSQL, and one of another suite runs with that.
        if len(suites) > 1 or (config.getoption("postgres") and "slow" not in asked):
            suites.discard("slow")
        is_repeat = config.getoption("postgres") and not depends_on_database(item)
        if is_repeat or (suites != asked and (asked or config.getoption("no_skips"))):
            others.append(item)
            continue
        for suite in suites - asked:
            item.add_marker(pytest.mark.skip(f"{SUITES[suite]}: make test-{suite}"))
        chosen.append(item)
    config.hook.pytest_deselected(items=others)
    # By far the longest test. Begun late, it would keep one worker busy after the others end.
    items[:] = sorted(chosen, key=lambda item: item.path.name != "test_state_machine.py")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("no_skips") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"--no-skips: {report.longrepr[2]}"
    return report


def pytest_terminal_summary(terminalreporter):
    for report in terminalreporter.getreports("passed") + terminalreporter.getreports("failed"):
        for name, value in report.user_properties:
            if name == "figure":
                terminalreporter.line(f"{report.head_line}: {value}")


@pytest.fixture(autouse=True)
def unchanged_logging():
    """A command that runs in this process sets logging up, which later tests must not inherit."""
    ours = logging.getLogger("blazarlite")
    handlers, levels = logging.root.handlers[:], (logging.root.level, ours.level)
    yield
    logging.root.handlers[:] = handlers
    logging.root.setLevel(levels[0])
    ours.setLevel(levels[1])


@pytest.fixture(scope="session")
def cluster(pytestconfig):
    if not pytestconfig.getoption("postgres"):
        pytest.skip("needs a PostgreSQL server, which --postgres starts: make test-postgres")
    from tests.postgres import Cluster

    # Each test copies and drops a database, which is quicker in memory.
    memory = "/dev/shm"
    has_room = os.access(memory, os.W_OK) and shutil.disk_usage(memory).free > 4 * 2**30
    with Cluster(memory if has_room else None) as running:
        yield running


@pytest.fixture(scope="session", autouse=True)
def shortcuts_taken(pytestconfig):
    with nullcontext() if pytestconfig.getoption("faults") else shortcuts.taken():
        yield


@pytest.fixture(scope="session", autouse=True)
def own_state_folder(tmp_path_factory):
    """Keeps the list of revoked tokens out of the developer's home."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def new_database(request):
    """`with new_database(folder) as url` gives an empty database of the kind under test.

    With `copy_of`, the URL of one that nothing has open, it gives a copy of that.
    """
    if request.config.getoption("postgres"):
        cluster = request.getfixturevalue("cluster")
        return lambda _folder, copy_of=None: cluster.database(copy_of)

    def sqlite_file(folder, copy_of=None):
        if copy_of:
            shutil.copy(copy_of.removeprefix("sqlite:///"), folder / "blazarlite.db")
        return nullcontext(f"sqlite:///{folder / 'blazarlite.db'}")

    return sqlite_file


@pytest.fixture(scope="session")
def migrated_database(new_database, tmp_path_factory):
    """For `copy_of`, as copying is quicker than migrating."""
    from blazarlite.testing import Sandbox

    with new_database(tmp_path_factory.mktemp("migrated")) as url:
        Sandbox(database=url).close()
        yield url


@pytest.fixture
def database_url(request, new_database, migrated_database, tmp_path):
    """Empty, unless the test uses `sandbox` or `box`."""
    has_sandbox = {"sandbox", "box"} & set(request.fixturenames)
    with new_database(tmp_path, migrated_database if has_sandbox else None) as url:
        yield url


@pytest.fixture
def sandbox(database_url):
    """Opens a Sandbox on the test's database. Its ledger must be sound when the test ends."""
    from blazarlite.testing import Sandbox

    opened = []
    with ExitStack() as stack:

        def open_sandbox(now=None, **options):
            box = Sandbox(now=now or at("09:00"), database=database_url, **options)
            opened.append(stack.enter_context(box))
            return opened[-1]

        yield open_sandbox
        for box in opened:
            assert box.check() == []


@pytest.fixture
def driver():
    return RecordingDriver()


@pytest.fixture
def box(request, sandbox, driver):
    """A Sandbox at 09:00 with the recording driver."""
    marker = request.node.get_closest_marker("settings")
    return sandbox(driver=driver, settings=marker.kwargs if marker else {})


@pytest.fixture(scope="module")
def same_examples():
    """Hypothesis draws constants from the modules that earlier tests happen to have imported."""
    from hypothesis.internal.conjecture import providers
    from hypothesis.internal.constants_ast import Constants

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(providers, "_get_local_constants", Constants)
        yield


@pytest.fixture
def admin(box):
    return box.client()


@pytest.fixture
def member(box):
    return box.client(role="member", project="vision-lab", user="user-1")


@pytest.fixture
def stranger(box):
    """A member of another project than `member`."""
    return box.client(role="member", project="speech-lab", user="user-2")
