"""A copy of a machine's disk does not act as that machine."""

import shutil
import socket

import pytest

from blazarlite.agent import hardware, installing, polling, sshd, state, system
from blazarlite.client import ClientError
from blazarlite.client.joining import JoinToken
from blazarlite.testing import listening
from tests.agent_parts.records import grant
from tests.agents import enroll, report_of
from tests.support import ok

BOARD, OTHER_BOARD = (f"4c4c4544-0042-3510-8051-b4c04f56443{n}" for n in (1, 2))
CARD, OTHER_CARD = "3c:ec:ef:00:00:01", "3c:ec:ef:00:00:02"


@pytest.fixture
def boot_on(tmp_path, monkeypatch):
    root = tmp_path / "sys"
    monkeypatch.setattr(hardware, "SYS", root)

    def boot(board, *addresses):
        shutil.rmtree(root, ignore_errors=True)
        system.write(root / "class/dmi/id/product_uuid", f"{board}\n")
        cards = [("devices/pci0", address) for address in addresses]
        cards += [("devices/pci0/usb1", "b0:3a:f2:b6:05:9f"), (None, "02:42:ac:11:00:01")]
        for number, (bus, address) in enumerate(cards):
            system.write(root / f"class/net/eth{number}/address", f"{address}\n")
            if bus:
                (root / bus).mkdir(parents=True, exist_ok=True)
                (root / f"class/net/eth{number}/device").symlink_to(root / bus)

    return boot


@pytest.mark.parametrize(
    ("first", "later", "is_other"),
    [
        ([BOARD, CARD], [BOARD, CARD], False),
        ([BOARD, CARD], [OTHER_BOARD, CARD], False),
        ([BOARD, CARD], [BOARD, OTHER_CARD], False),
        (["", CARD], [""], False),
        (["", "52:54:00:00:00:01"], ["", "52:54:00:00:00:02"], False),
        ([BOARD, "52:54:00:00:00:01"], [OTHER_BOARD, "52:54:00:00:00:01"], False),
        ([BOARD, "52:54:00:00:00:01"], [OTHER_BOARD, "52:54:00:00:00:02"], True),
        ([BOARD, CARD], [OTHER_BOARD], True),
        *(([board, CARD], [board, OTHER_CARD], True) for board in hardware._SAMPLE_BOARDS),
        (["ffff-ffff", CARD], ["ffff-ffff", OTHER_CARD], True),
    ],
)
def test_a_machine_is_another_only_if_no_hardware_is_the_same(boot_on, first, later, is_other):
    boot_on(*first)
    known = hardware.marks()
    boot_on(*later)
    assert hardware.is_other_machine(known) == is_other


def test_a_clone_neither_calls_nor_leaves_for_its_original_but_joins_by_itself(
    box, admin, boot_on, tmp_path, monkeypatch
):
    monkeypatch.setattr(system, "STATE_DIR", tmp_path)
    monkeypatch.setattr(state, "STATE_FILE", tmp_path / "state.json")
    monkeypatch.setattr(installing, "STATUS_FILE", tmp_path / "status.json")
    monkeypatch.setattr(installing, "_first_report", lambda _: report_of("any", gpus=0))
    monkeypatch.setattr(sshd, "is_configured", lambda: True)
    ran, record = [], state.State((grant(),))
    monkeypatch.setattr(system, "run", lambda *words, check: ran.append(words))
    state.save_state(record)

    def join_as(name, before):
        monkeypatch.setattr(socket, "gethostname", lambda: name)
        monkeypatch.setattr(installing, "_OFFERED", tmp_path / f"offered-{name}")
        return installing._join(JoinToken(url, enroll(admin)["secret"]), False, before)

    with listening(box.app) as url:
        boot_on(BOARD, CARD)
        original = join_as("n1", None)
        assert join_as("renamed", original) == original
        assert (state.load_state(), ran) == (record, [])

        boot_on(OTHER_BOARD, OTHER_CARD)
        with pytest.raises(ClientError, match="copied from n1"):
            polling.Poller(original).sync(report_of("n2"), ())
        assert "copied from n1" in installing._leave(original)
        clone = join_as("n2", original)
        assert (state.load_state().grants, ran) == ((), [("systemctl", "stop", installing.UNIT)])
        polling.Poller(clone).sync(report_of("n2"), ())

    hosts = ok(admin.get("/v1/os-hosts"))["hosts"]
    assert [(host["hypervisor_hostname"], host["resources"]) for host in hosts] == [
        ("n1", {}),
        ("n2", {"gpu": 4}),
    ]
    assert all(host["blazarlite"]["agent"] for host in hosts)
