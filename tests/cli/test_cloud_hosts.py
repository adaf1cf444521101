from pathlib import Path

import pytest

from blazarlite.cli.common.failure import ExitCode
from tests.clouds import MemoryCloud


@pytest.fixture
def driver():
    cloud = MemoryCloud()
    for name in ("cpu-1", "gpu-1", "gpu-2"):
        cloud.put(name)
    cloud.put("gpu-3", obstacle="has servers")
    return cloud


def test_add_and_import_need_only_names(cli, driver):
    assert cli("host add cpu-1 --property rack=r1 --json").json["vcpus"] == 8
    Path("hosts.csv").write_text("name\ngpu-1\ngpu-9\n")
    assert "line 3: name: the cloud has no host" in cli("host import hosts.csv").err
    Path("hosts.csv").write_text("Name\ngpu-1\ncpu-1\n")
    assert cli("host import hosts.csv --json").json == {"created": 1, "updated": 1}
    driver.is_away = True
    assert "Nova cannot be reached" in cli("host add gpu-2").failure(ExitCode.OTHER)


def test_discover(cli, driver):
    summary, _, *rows = cli("host discover gpu-* --dry-run").out.splitlines()
    assert summary == "Would add 2 hosts; 1 skipped, 0 in the fleet already."
    assert rows[-1].split(maxsplit=1) == ["gpu-3", "skipped: has servers"]
    assert driver.kept == set()
    assert cli("host discover --json").json["added"] == ["cpu-1", "gpu-1", "gpu-2"]
