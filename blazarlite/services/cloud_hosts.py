"""The fleet under a driver whose cloud has the hosts."""

from sqlalchemy import select

from blazarlite.drivers import Cancelled
from blazarlite.drivers.cloud import Cloud
from blazarlite.services.context import Context
from blazarlite.store.models import Host

_RETIRING_SECONDS = 7 * 24 * 3600
"""After this long, what becomes of a deleted host is no longer our business."""


def keep_fleet(context: Context, cloud: Cloud, cancelled: Cancelled) -> None:
    with context.database.read() as tx:
        present = {host.name for host in tx.fleet.hosts.values() if not host.deleted}
        deleted = select(Host.name).where(Host.deleted_at > tx.now - _RETIRING_SECONDS)
        retired = set(tx.session.scalars(deleted)) - present
    cloud.keep_hosts(sorted(present), sorted(retired), cancelled)


def refresh_hosts(context: Context, cloud: Cloud, cancelled: Cancelled) -> None:
    """Follow changes of size and properties in the cloud."""
