"""What `serve` says of its address."""

import pytest

from blazarlite.cli.server import serving
from blazarlite.model.listener import Listener


@pytest.mark.parametrize(
    ("address", "said"),
    [
        ("127.0.0.1", "http://127.0.0.1:1234"),
        ("0.0.0.0", "http://192.0.2.1:1234 and this machine's other addresses"),
    ],
)
def test_a_server_on_every_address_names_one_that_others_reach(monkeypatch, address, said):
    monkeypatch.setattr(serving, "own_address", lambda is_ipv6: "192.0.2.1")
    assert serving.where(Listener(address, 1234)) == said
