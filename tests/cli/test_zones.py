import io

from tests.sites import sites


def test_from_registering_a_zone_to_removing_it(
    run, monkeypatch, new_database, migrated_database, tmp_path
):
    with sites(new_database, migrated_database, tmp_path) as site:
        hub, east = site("hub", hosts=0), site("east")
        monkeypatch.setenv("BLAZARLITE_URL", hub.url)
        monkeypatch.setenv("BLAZARLITE_TOKEN", hub.token)
        assert "No zones" in run("zone list").out
        added = run(f"zone add east --url {east.url} --token wrong --weight 3")
        assert "unusable: it answered 401" in added.out
        unheard = run("offer --for 1h --hosts 1").err
        assert "east: Zone 'east' did not answer" in unheard and "zones that answered" in unheard
        monkeypatch.setattr("sys.stdin", io.StringIO(f"{east.token}\n"))
        assert run("zone set east --token - --json").json["problem"] is None
        assert run("zone list").out.split()[4:] == ["east", east.url, "3", "answers"]

        assert run("offer --for 1h --hosts 1 --limit 1").out.split()[-2:] == ["east", "3"]
        assert "on east-host-1" in run("offer --for 1h --hosts 1 --book train").out
        assert run("lease extend train --by 1h --json").json["zone"] == "east"
        east.line.fault = east.line.hang_up
        listed = run("lease list --zone east")
        assert ("Zone" in listed.out, "last seen" in listed.err) == (True, True)
        assert "force" in run("zone delete east").failure(1)
        assert run("zone delete east --force").out == "Removed zone east.\n"
        assert "no zone" in run("zone show east").failure(1)
