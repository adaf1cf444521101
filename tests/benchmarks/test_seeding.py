from itertools import islice
from random import Random
from time import time

from benchmarks import workload
from benchmarks.seeding import seed
from benchmarks.workload import DAY
from blazarlite.dates import date_text
from tests.support import ok


def test_a_seeded_ledger_is_sound_and_takes_more_leases(sandbox):
    now, hosts = int(time()), workload.fleet(100)
    box = sandbox(now=date_text(now))
    past = workload.requests(Random(1), now - 40 * DAY)
    coming = workload.requests(Random(2), now + DAY)
    seed(box.database, hosts, workload.place(hosts, [*islice(past, 20), *islice(coming, 300)]))

    admin = box.client()
    ok(admin.post("/v1/leases", json=next(coming).body()), 201)

    statuses = [lease["status"] for lease in ok(admin.get("/v1/leases"))["leases"]]
    assert statuses == ["TERMINATED"] * 20 + ["PENDING"] * 301
    assert box.check() == []
