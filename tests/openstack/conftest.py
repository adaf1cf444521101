import os
from pathlib import Path

import pytest

from tests.openstack.cloud_layout import FOLDER_VARIABLE


@pytest.fixture(scope="session")
def cloud():
    """The running test cloud, which all tests share: leave it as you found it."""
    if FOLDER_VARIABLE not in os.environ:
        pytest.fail("No test cloud is running here: make test-openstack", pytrace=False)
    from tests.openstack.cloud_handle import Cloud

    return Cloud(Path(os.environ[FOLDER_VARIABLE]))
