from types import SimpleNamespace

from leakbench.transport import rate_limit


def test_turns_are_spread_evenly_and_idle_time_is_not_saved_up(monkeypatch):
    waits, now = [], [100.0]
    clock = SimpleNamespace(monotonic=lambda: now[0], sleep=waits.append)
    monkeypatch.setattr(rate_limit, "time", clock)
    limiter = rate_limit.RateLimiter(calls_per_second=2)
    for calls in (1, 1, 3):
        limiter.wait(calls)
    now[0] = 200.0
    limiter.wait(1)
    limiter.wait(1)
    assert waits == [0, 0.5, 2, 0, 0.5]
