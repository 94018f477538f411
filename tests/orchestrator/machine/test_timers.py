from threading import Event

import pytest

from orchestrator.machine.timers import in_background


def test_a_request_returns_before_its_action_and_the_block_waits_for_all():
    released, ended = Event(), []
    with in_background(lambda: ended.append(released.wait(60))) as request:
        request()
        assert not ended
        released.set()
        request()
    assert ended == [True, True]


@pytest.mark.parametrize("requests", [1, 3])
def test_an_error_reaches_the_caller_and_no_action_follows_it(requests):
    calls = []

    def fail():
        calls.append(1)
        raise ValueError("no room")

    with pytest.raises(ValueError, match="no room"), in_background(fail) as request:
        for _ in range(requests):
            request()
    assert calls == [1]
