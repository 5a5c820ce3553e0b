"""The two ways in which a call is timed. Each warms up first."""

import time
from collections.abc import Callable
from statistics import median

from usage import cpu_seconds

BATCHES = 5

Action = Callable[[], object]


def scaled(count: int, scale: float) -> int:
    return max(1, round(count * scale))


def elapsed_ms(action: Action) -> float:
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def latency_ms(action: Action, times: int) -> float:
    """The median, as the client sees it."""
    return median([elapsed_ms(action) for _ in range(times + 3)][3:])


def cpu_ms(pid: int, action: Action, batch: int) -> float:
    """The server's CPU for one action. The median of batch means, so that garbage collection counts and noise does not."""

    def mean() -> float:
        before = cpu_seconds(pid)
        for _ in range(batch):
            action()
        return (cpu_seconds(pid) - before) * 1000 / batch

    mean()
    return median(mean() for _ in range(BATCHES))
