import pytest

from tests.sites import sites


@pytest.fixture
def site(new_database, migrated_database, tmp_path):
    with sites(new_database, migrated_database, tmp_path) as open_site:
        yield open_site


@pytest.fixture
def east(site):
    return site("east")


@pytest.fixture
def hub(site, east):
    """It has no hosts, and east as its child."""
    parent = site("hub", hosts=0)
    parent.adopt(east)
    return parent
