"""One clock for us and for the peers."""

import time
from statistics import median
from typing import Any, NamedTuple


class Timing(NamedTuple):
    seconds: float
    first: float  # the first call, with any compiling or loading
    result: Any


def measure(call, budget=1.5, long=12.0):
    """The median of the calls that fit in `budget` seconds, after one to warm up.

    A first call of over `long` seconds stands as the measurement. A call that times itself, as
    those in R do, returns a Timing.
    """
    started = time.perf_counter()
    result = call()
    first = time.perf_counter() - started
    if isinstance(result, Timing):
        return result
    times = []
    while first < long and sum(times) < budget and len(times) < 50:
        started = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - started)
    return Timing(median(times or [first]), first, result)
