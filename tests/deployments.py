"""A real `blazarlite serve` with a cloud's driver, on the real clock."""

import subprocess
from datetime import UTC, datetime, timedelta

from sqlalchemy import create_engine, text

from tests.servers import PROGRAM

PATIENCE_SECONDS = 120


def in_an_hour():
    return (datetime.now(UTC) + timedelta(hours=1)).isoformat()


def reserved(lease, index=0):
    """The reservation's id."""
    return lease["reservations"][index]["id"]


def hosts_of(lease, index=0):
    return {host["name"]: host["slots"] for host in lease["reservations"][index]["hosts"]}


class Deployed:
    """A subclass has `token(who)`, for "admin", "member" and "stranger"."""

    def __init__(self, server, wait):
        self.server, self._wait = server, wait

    def call(self, who, method, path, body=None, expect=200):
        status, reply = self.server.request(method, f"/v1{path}", body, token=self.token(who))
        assert status == expect, reply
        return reply

    def book(self, *reservations, start="now", who="member", **fields):
        body = {"name": "train", "start_date": start, "duration_seconds": 7200, **fields}
        reply = self.call(who, "POST", "/leases", body | {"reservations": reservations}, 201)
        return reply["lease"]

    def start(self, *reservations, **fields):
        return self.wait_for(self.book(*reservations, **fields), "ACTIVE")

    def show(self, lease):
        return self.call("admin", "GET", f"/leases/{lease['id']}")["lease"]

    def update(self, lease, **fields):
        return self.call("admin", "PUT", f"/leases/{lease['id']}", fields)["lease"]

    def end(self, lease):
        return self.wait_for(self.update(lease, end_date="now"), "TERMINATED")

    def host(self, name):
        hosts = self.call("admin", "GET", "/os-hosts")["hosts"]
        return next(
            host for host in hosts if name in (host["service_name"], host["hypervisor_hostname"])
        )

    def wait(self, what, condition):
        try:
            return self._wait(what, condition, PATIENCE_SECONDS)
        except TimeoutError as error:
            lines = self.server.log.read_text().splitlines()
            error.add_note("\n".join([line for line in lines if '"request"' not in line][-15:]))
            raise

    def wait_until(self, lease, condition):
        return self.wait(
            f"lease {lease['name']}", lambda: condition(shown := self.show(lease)) and shown
        )

    def wait_for(self, lease, status):
        return self.wait_until(lease, lambda shown: shown["status"] == status)

    def wait_for_passes(self, count):
        """Until so many passes of the repair have begun."""
        engine, seen = create_engine(self.server.database), set()

        def have_begun():
            with engine.connect() as connection:
                seen.add(connection.scalar(text("SELECT next_repair_at FROM ledger")))
            return len(seen) > count

        self.wait("passes of the repair", have_begun)
        engine.dispose()

    def drift_reports(self):
        return self.server.log.read_text().count("drift found")

    def driver_failures(self):
        return self.server.log.read_text().count("driver call failed")

    def check(self):
        done = subprocess.run(
            [PROGRAM, "check", "--database", self.server.database], capture_output=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
