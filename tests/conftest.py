from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support import RecordingDriver, at  # noqa: E402


def pytest_configure(config):
    config.addinivalue_line("markers", "settings(**tables): the settings of the `box` fixture")


@pytest.fixture
def database_url(tmp_path):
    return f"sqlite:///{tmp_path / 'blazarlite.db'}"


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
