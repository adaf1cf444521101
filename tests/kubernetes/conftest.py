import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def kube(pytestconfig, tmp_path_factory):
    """The test cluster, which all tests share: leave it as you found it."""
    installed = pytestconfig.rootpath / ".kubernetes/bin"
    programs = Path(os.environ.get("KUBERNETES_TEST_BIN", installed)).resolve()
    if not (programs / "kube-apiserver").exists():
        pytest.fail(f"Kubernetes is not in {programs}: make install-kubernetes", pytrace=False)
    from tests.kubernetes.cluster import Cluster

    with Cluster(tmp_path_factory.mktemp("kubernetes"), programs) as running:
        yield running
