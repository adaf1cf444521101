"""The steps of a random history that an operator takes: maintenance, failed GPUs and moves."""

from functools import partial

import hypothesis
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    precondition,
    rule,
)

from tests.operating import call_off, fail_gpu, finish, recover_gpu, try_close, try_finish, try_move
from tests.services.history_values import (
    date,
    delays,
    lengths,
)
from tests.support import everything


class Operations(RuleBasedStateMachine):
    """For test_state_machine.py, whose machine has the model and the clients."""

    @rule(data=st.data(), delay=delays, length=lengths, force=st.booleans())
    def plan_maintenance(self, data, delay, length, force):
        model, name = self.model, data.draw(st.sampled_from(sorted(self.hosts)))
        span = range(model.now + delay, model.now + delay + length)
        there = {
            each.id: lease
            for lease, each in model.reservations()
            if any(each.bound_at(at)[name] for at in span)
        }
        ask = partial(try_close, self.admin, date(span.start), date(span.stop), self.hosts[name])
        response = ask(force=force)
        hypothesis.event(f"maintenance, force {force}: {response.status_code}")
        outcomes = {each["reservation_id"]: each["outcome"] for each in response.json["affected"]}
        if not (self.time_passed or model.refillable()):
            others = {outcomes[key] for key in outcomes.keys() - there.keys()}
            assert there.keys() <= outcomes.keys() and others <= {"rearranged"}, outcomes
        if not force and any(lease.start <= model.now for lease in there.values()):
            assert response.status_code == 409
        if response.status_code != 201:
            assert not force and everything(self.admin) == self.seen
            return
        model.maintenance[response.json["maintenance"]["id"]] = (name, span)
        counts = {each: model.fewest(lease, each) for lease, each in model.reservations()}
        for _, each in model.reservations():
            each.is_staged |= any(stay.host == name for stay in each.stays)
        self.observe_freely()
        for lease, each in model.reservations():
            if outcomes.get(each.id) != "missing":
                assert model.fewest(lease, each) >= min(counts[each], each.want.least)

    @precondition(lambda self: self.model.maintenance)
    @rule(data=st.data())
    def call_maintenance_off(self, data):
        window_id = data.draw(st.sampled_from(list(self.model.maintenance)))
        call_off(self.admin, {"maintenance": {"id": window_id}})
        del self.model.maintenance[window_id]
        self.observe()

    def gpus_to_fail(self):
        """Those for which the host has another. test_device_histories.py fails any."""
        model = self.model

        def in_use(name):
            return sum(size["gpu"] for size in model.slots_at(name, model.now) if size)

        return [
            (name, number)
            for name, host in sorted(model.hosts.items())
            if host.capacity["gpu"] > max(1, in_use(name))
            for number in sorted(set(range(host.size["gpu"])) - host.failed_gpus)
        ]

    @precondition(gpus_to_fail)
    @rule(data=st.data())
    def fail_a_gpu(self, data):
        name, number = data.draw(st.sampled_from(self.gpus_to_fail()))
        reply = fail_gpu(self.admin, self.hosts[name], number)
        hypothesis.event(
            f"failed GPU affects: {sorted({row['outcome'] for row in reply['affected']})}"
        )
        self.model.hosts[name].failed_gpus |= {number}
        self.observe_freely()

    def failed_gpus(self):
        hosts = sorted(self.model.hosts.items())
        return [(name, number) for name, host in hosts for number in sorted(host.failed_gpus)]

    @precondition(failed_gpus)
    @rule(data=st.data())
    def recover_a_gpu(self, data):
        name, number = data.draw(st.sampled_from(self.failed_gpus()))
        recover_gpu(self.admin, self.hosts[name], number)
        self.model.hosts[name].failed_gpus -= {number}
        self.observe()

    def observe_freely(self):
        """After a step that may take a sound host from anyone."""
        self.may_regroup = True
        self.observe()
        self.may_regroup = False

    def movable(self):
        return [(lease, each) for lease, each in self.model.reservations() if each.stays]

    @precondition(movable)
    @rule(data=st.data())
    def open_move(self, data):
        lease, each = data.draw(st.sampled_from(self.movable()))
        source = data.draw(st.sampled_from(sorted({stay.host for stay in each.stays})))
        target = data.draw(st.none() | st.sampled_from(sorted(self.hosts.keys() - {source})))
        want, slots = each.want, self.model.held(lease, each)
        fitting = [
            name
            for name in ([target] if target else self.hosts.keys() - {source})
            if self.model.room_on(name, want, lease.start, lease.end, None) >= slots[source]
            and not (want.affinity is False and slots[name])
        ]
        exact = not (each.is_staged or self.model.refillable())
        asked = {"reservations": [{"id": each.id}]}
        response = try_move(self.admin, asked, self.hosts[source], self.hosts.get(target))
        hypothesis.event(f"move: {response.status_code}")
        if response.status_code != 201:
            assert response.status_code == 409 and not (exact and fitting), response.text
            assert everything(self.admin) == self.seen
            return
        assert not each.move and target in (None, response.json["move"]["to_host_name"])
        self.moves.append(response.json["move"])
        each.is_staged = True
        self.observe()
        assert each.move.source == source

    @precondition(lambda self: self.moves)
    @rule(data=st.data(), action=st.sampled_from(["confirm", "revert"]))
    def close_move(self, data, action):
        made = data.draw(st.sampled_from(self.moves[::-1]))
        moving = [
            (lease, r)
            for lease, r in self.model.reservations()
            if r.move and r.move.id == made["id"]
        ]
        if not moving:
            assert try_finish(self.admin, made, action).status_code in (200, 409)
            self.observe()
            return
        [(lease, each)] = moving
        before = [each.held_at(at) for at in self.model.ahead(lease)]
        finish(self.admin, made, action)
        hypothesis.event(f"move: {action}")
        self.observe_freely()
        assert each.move is None
        for at, held in zip(self.model.ahead(lease), before, strict=True):
            assert each.held_at(at).total() >= held.total()
