from pathlib import Path

import pytest

SAMPLE = Path(__file__).parents[2] / "config" / "hosts.csv"
SIZE = "--vcpus 8 --memory 32G"


def test_add_show_set_and_delete(cli):
    added = cli(
        "host add n1 --vcpus 8 --memory 1.5G --disk 2T --gpu 2 --resource FPGA=1"
        " --property rack=r1 --property ssd=yes --json"
    ).json
    assert (added["vcpus"], added["memory_mb"], added["local_gb"]) == (8, 1536, 2048)
    assert (added["resources"], added["rack"]) == ({"gpu": 2, "fpga": 1}, "r1")
    assert cli(f"host show {added['id']} --json").json == added

    changed = cli("host set n1 --gpu 4 --property rack=r2 --unset ssd --disable --json").json
    assert (changed["resources"], changed["rack"]) == ({"gpu": 4, "fpga": 1}, "r2")
    assert "ssd" not in changed
    cli("host set n1 --unset resources.fpga")
    row = cli("host list").out.splitlines()[1]
    assert row.split() == [added["id"], "n1", "disabled", "8", "1536M", "2T", "gpu=4", "rack=r2"]

    assert cli("host delete n1").out == "Deleted host n1.\n"
    assert "No host has the name or id 'n1'" in cli("host show n1").failure(1)


def test_a_host_is_found_by_its_service_and_listed_in_brief(cli, admin):
    traits = ",".join(f"HW_CPU_X86_{number}" for number in range(30))
    body = {"name": "n1.lab", "service_name": "n1", "vcpus": 8, "memory_mb": 64, "flags": traits}
    assert admin.post("/v1/os-hosts", json=body).status_code == 201
    assert f"flags={traits}" in cli("host show n1").out
    assert cli("host list").out.endswith(f"flags={traits[:40]}...\n")


def test_ratios_and_addresses_come_from_options_and_files(cli):
    network_data = '{"networks": [{"id": "pxe", "ip_address": "192.0.2.9"}]}'
    Path("network.json").write_text(network_data)
    cli(f"host add n1 {SIZE} --cpu-allocation-ratio 4 --address oam=192.0.2.1 --address ib=::1")
    shown = cli("host set n1 --network-data network.json --unset addresses.ib").out.splitlines()
    assert shown[-2:] == ["Overcommit  cpu=4.0", "Addresses   oam=192.0.2.1 pxe=192.0.2.9"]

    Path("fleet.csv").write_text(
        "name;vcpus;memory_mb;RAM allocation ratio;Addresses.OAM;Network data\n"
        f"n2;8;1024;1,5;192.0.2.2;{network_data}\n"
    )
    assert cli("host import fleet.csv").out == "Created 1 host and updated 0.\n"
    host = cli("host show n2 --json").json
    assert host["ram_allocation_ratio"] == 1.5
    assert host["addresses"] == {"OAM": "192.0.2.2", "pxe": "192.0.2.9"}


def test_fail_and_recover_report_the_healing(cli):
    cli(f"host add n1 {SIZE}")
    lease = cli("lease create train --start 2099-01-01 --for 1h --vcpus 8 --json").json
    assert lease["id"] in cli("host show n1").out
    assert cli("host delete n1").failure(1)

    assert "is failed: 0 reservations placed anew, 1 short" in cli("host fail n1 --reason fan").out
    assert "fan" in cli("host show n1").out
    assert "(degraded)" in cli("lease list").out
    assert "is ready" in cli("host recover n1").out
    assert "(degraded)" not in cli("lease list").out


def test_a_name_that_is_another_hosts_id_is_ambiguous(cli):
    first = cli(f"host add n1 {SIZE} --json").json["id"]
    second = cli(f"host add {first} {SIZE} --json").json["id"]
    assert "ambiguous" in cli(f"host delete {first}").failure(1)
    assert cli(f"host show id:{first} --json").json["id"] == first
    assert cli(f"host show name:{first} --json").json["id"] == second


def test_the_sample_fleet_imports_and_then_updates(cli):
    assert cli("host import", SAMPLE).out.splitlines() == [
        "Created 6 hosts and updated 0.",
        "Read as text properties: gpu_model, rack.",
    ]
    assert cli("host import --json", SAMPLE).json == {"created": 0, "updated": 6}
    host = cli("host show gpu-3 --json").json
    assert (host["resources"], host["gpu_model"]) == ({"gpu": 8}, "A100")


def test_a_listing_can_be_imported_again(cli):
    cli("host import", SAMPLE)
    before = cli("host list").out
    Path("fleet.json").write_text(cli("host list --json").out)
    assert cli("host import fleet.json --json").json == {"created": 0, "updated": 6}
    assert cli("host list").out == before


def test_a_disabled_host_in_a_file_cannot_be_booked(cli):
    Path("fleet.csv").write_text("Asset,vcpus,memory_mb,status\noak,8,4G,disabled\n")
    imported = cli("host import fleet.csv --column asset=name --json")
    assert imported.json == {"created": 1, "updated": 0}
    assert "not bookable until `host set HOST --enable`: oak." in imported.err
    assert cli("host show oak --json").json["memory_mb"] == 4096
    cli("lease create a --for 1h --vcpus 1").failure(3)


def test_the_listing_of_a_failed_host_does_not_disable_it(cli):
    cli(f"host add n1 {SIZE}")
    cli("host fail n1")
    Path("fleet.json").write_text(cli("host list --json").out)
    assert "other states differ from it: n1." in cli("host import fleet.json").out
    assert "is ready" in cli("host recover n1").out


@pytest.mark.parametrize(
    ("content", "place"),
    [
        ("Fleet\nname,vcpus,memory_mb\nn1,8,1024\n\nn2,,1024\n", "line 5"),
        ('[{"name": "n1", "vcpus": 8.0, "memory_mb": "1024"}, {"name": "n2"}]', "host number 2"),
    ],
)
def test_the_servers_refusal_names_the_place_and_the_host_and_imports_nothing(cli, content, place):
    Path("fleet").write_text(content)
    message = cli("host import fleet").failure(1)
    assert message.startswith(f"Error: fleet, {place}: vcpus: is required")
    assert "(host 'n2')" in message
    assert cli("host list --json").json == []


def test_a_member_is_refused(cli, box, monkeypatch):
    monkeypatch.setenv("BLAZARLITE_TOKEN", box.token(role="member", project="p", user="u"))
    assert "admin" in cli(f"host add n1 {SIZE}").failure(1)
