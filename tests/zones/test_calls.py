"""The threads and the places that calls to a child take are given back."""

import threading

import pytest

from blazarlite.senders.zone import MAX_OPEN_CALLS, Dialer, NotSent, Request
from blazarlite.services.work_limit import AT_ONCE, WorkLimit
from tests.servers import free_port


def test_a_call_that_gets_no_thread_does_not_stay_open(monkeypatch):
    def no_thread(_self):
        raise RuntimeError("can't start new thread")

    dialer, url, request = Dialer(), f"http://127.0.0.1:{free_port()}", Request("GET", "/whoami")
    with monkeypatch.context() as patch:
        patch.setattr(threading.Thread, "start", no_thread)
        for _ in range(MAX_OPEN_CALLS):
            with pytest.raises(RuntimeError):
                dialer.call(url, request, 60)
    for _ in range(MAX_OPEN_CALLS + 1):
        with pytest.raises(NotSent, match="refused"):
            dialer.call(url, request, 60).reply()


def test_waiting_lends_a_place_and_takes_it_back_even_after_an_error():
    limit = WorkLimit()

    def free():
        return limit._free._value

    with limit.waiting():
        assert free() == AT_ONCE
    with limit.working():
        with pytest.raises(TimeoutError), limit.waiting():
            assert free() == AT_ONCE
            raise TimeoutError
        assert free() == AT_ONCE - 1
    assert free() == AT_ONCE
