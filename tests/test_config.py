import re
from dataclasses import asdict

import pytest

from blazarlite.config import Settings, read_settings
from blazarlite.errors import InvalidSettings

DEFAULTS = {
    "api": {"members_see_hosts": True},
    "leases": {
        "cleaning_minutes": 0,
        "before_end_minutes": 60,
        "heal_active": True,
        "owner_only": False,
    },
    "planner": {
        "rearrange": True,
        "rearrange_seconds": 2,
        "freeze_minutes": 10,
        "cpu_allocation_ratio": 1.0,
        "ram_allocation_ratio": 1.0,
        "disk_allocation_ratio": 1.0,
    },
    "driver": {
        "name": "local",
        "numbered": ("gpu",),
        "health_seconds": 60,
        "health_failures": 3,
        "timeout_seconds": 300,
        "give_up_minutes": 30,
    },
}


@pytest.fixture
def read(tmp_path):
    def write_and_read(content):
        path = tmp_path / "settings.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_settings(path)

    return write_and_read


def test_an_empty_file_gives_the_defaults(read):
    assert read("") == Settings()
    settings = asdict(Settings())
    assert settings["database"] == "sqlite:///blazarlite.db"
    for table, defaults in DEFAULTS.items():
        assert {key: settings[table][key] for key in defaults} == defaults


def test_a_file_overrides_only_what_it_names(read):
    settings = read(
        """\ufeff
        database = "sqlite:///other.db"
        [leases]
        cleaning_minutes = 0.5
        [driver]
        on_bind = ["grant access", "--all"]
        [[webhooks]]
        url = "https://hooks.example.org"
        secret = "whsec_c2VjcmV0"
        [email]
        smtp = "smtp://mail.example.org"
        sender = "leases@example.org"
        """
    )
    assert settings.database == "sqlite:///other.db"
    assert (settings.leases.cleaning_minutes, settings.leases.before_end_minutes) == (0.5, 60)
    assert settings.driver.on_bind == ("grant access", "--all")
    assert [webhook.url for webhook in settings.webhooks] == ["https://hooks.example.org"]
    assert settings.email.sender == "leases@example.org"


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("databse = 'x'", "databse"),
        ("[lease]", "lease"),
        ("leases.cleaning_minuts = 5", "leases.cleaning_minuts"),
        ("[[webhooks]]\nuri = 'x'", "webhooks[0].uri"),
        ("database = 5", "database"),
        ("leases = 5", "leases"),
        ("[webhooks]", "webhooks"),
        ("leases.heal_active = 'false'", "leases.heal_active"),
        ("leases.cleaning_minutes = true", "leases.cleaning_minutes"),
        ("leases.cleaning_minutes = '5'", "leases.cleaning_minutes"),
        ("leases.cleaning_minutes = -1", "leases.cleaning_minutes"),
        ("leases.cleaning_minutes = nan", "leases.cleaning_minutes"),
        ("leases.before_end_minutes = inf", "leases.before_end_minutes"),
        ("planner.cpu_allocation_ratio = 0", "planner.cpu_allocation_ratio"),
        ("driver.health_failures = 0", "driver.health_failures"),
        ("driver.health_failures = 1.5", "driver.health_failures"),
        ("driver.timeout_seconds = 0", "driver.timeout_seconds"),
        ("driver.on_bind = 'grant --all'", "driver.on_bind"),
        ("driver.on_bind = ['grant', 5]", "driver.on_bind[1]"),
        ("api = {}\n[leases\n", "line 2"),
        (b"\xff\xfe", "utf-8"),
        pytest.param("a = " + "[" * 5000, "settings.toml", id="deep"),
    ],
)
def test_a_bad_setting_is_named_in_one_line(read, content, named):
    with pytest.raises(InvalidSettings, match=re.escape(named)) as caught:
        read(content)
    assert "settings.toml" in str(caught.value)
    assert "\n" not in str(caught.value)


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    for path in (tmp_path / "absent.toml", tmp_path):
        with pytest.raises(InvalidSettings, match=re.escape(str(path))):
            read_settings(path)
