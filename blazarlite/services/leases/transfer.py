"""Handing leases over to another member of their project."""

from collections.abc import Container, Sequence

from blazarlite.context import Context
from blazarlite.errors import InvalidStatus
from blazarlite.model.caller import Caller, Role
from blazarlite.model.limits import MAX_PAST_OWNERS
from blazarlite.planner.goals import Agenda, Plan
from blazarlite.scheduling.access import hand_over
from blazarlite.scheduling.reading import quota_usage
from blazarlite.scheduling.schedule import Operation, schedule
from blazarlite.services.leases.preconditions import require_match
from blazarlite.services.leases.queries import find_lease
from blazarlite.services.leases.sharing import require_members, require_owner_or_admin
from blazarlite.store.models import Lease
from blazarlite.store.transaction import Writing
from blazarlite.views import View
from blazarlite.views.leases import lease_view


def transfer_lease(
    context: Context,
    caller: Caller,
    lease_id: str,
    user_id: str,
    etags: Container[str] | None,
    dry_run: bool,
) -> View:
    """Give a lease another owner."""
    return schedule(_Transfer(context, caller, lease_id, user_id, etags), dry_run)


def require_may_take(
    tx: Writing, project_id: str, leases: Sequence[Lease], user_id: str, field: str
) -> None:
    """Refuse a new owner who is no member, or whom the rest of the leases would put over quota.

    The project's own use stays as it is. An admin has no quota, as when they book.
    """
    role = require_members(tx, project_id, [user_id], field)[user_id]
    limits = tx.limits(project_id)
    if not (leases and limits and limits.per_user) or role == Role.ADMIN:
        return
    usage = quota_usage(tx, limits.per_user, tx.account(project_id), user_id)
    charges = [charge for lease in leases for charge in usage.account.charges(lease.id)]
    if refusal := usage.over_lease_count(len(leases)) or usage.over_amounts(charges):
        raise refusal


def require_few_past_owners(caller: Caller, leases: Sequence[Lease]) -> None:
    """Bound the list of past owners, which the usage needs. That must not stop an admin."""
    if not caller.is_admin and any(
        len(lease.past_owners or ()) >= MAX_PAST_OWNERS for lease in leases
    ):
        raise InvalidStatus(
            f"A running lease changes hands {MAX_PAST_OWNERS} times at most, unless by an admin."
        )


class Handover(Operation[View]):
    """An operation that moves no slot. Its `prepare` judges it, in the end under the lock."""

    is_small = True

    def __init__(
        self,
        context: Context,
        caller: Caller,
        owned_id: str,
        user_id: str,
        etags: Container[str] | None,
    ) -> None:
        super().__init__(context, caller)
        self._caller, self._id, self._user_id, self._etags = caller, owned_id, user_id, etags

    def agenda(self, tx: Writing) -> Agenda:
        return Agenda()


class _Transfer(Handover):
    def prepare(self, tx: Writing) -> View | None:
        self._lease = lease = find_lease(tx, self._caller, self._id)
        require_owner_or_admin(self._caller, lease, "transfer it")
        require_match(tx, lease, self._etags)
        if lease.user_id == self._user_id:
            return lease_view(tx, lease)
        if lease.zone_id:
            raise InvalidStatus(
                "A lease in another zone cannot be transferred, as that zone knows neither the"
                " members here nor their keys.",
                zone=lease_view(tx, lease)["zone"],
            )
        if not lease.can_go_on(tx.now):
            raise InvalidStatus("The lease has ended, and stays with the user who had it.")
        require_few_past_owners(self._caller, [lease])
        require_may_take(tx, lease.project_id, [lease], self._user_id, "user_id")
        return None

    def finish(self, tx: Writing, plan: Plan) -> View:
        hand_over(tx, [self._lease], self._user_id)
        return lease_view(tx, self._lease)
