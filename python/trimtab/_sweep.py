"""Many questions at once."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from . import _native

Case = TypeVar("Case")
Result = TypeVar("Result")


def sweep(ask: Callable[[Case], Result], cases: Iterable[Case], *, workers: int | None = None) -> list[Result]:
    """Calls `ask` for each case, on as many threads as there are cores, and gives the results in order.

    The first exception ends the sweep and is raised, as is Ctrl-C. Both stop the searches that are under way.
    """
    from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

    cases, cores = list(cases), _native.cores()
    workers = min(cores if workers is None else workers, max(len(cases), 1))
    if workers < 1:
        raise ValueError(f"workers: expected at least 1, and not {workers}")
    shared = _native.Sweep(max(cores // workers, 1))
    pool = ThreadPoolExecutor(workers, "trimtab", initializer=shared.enter)
    try:
        futures = [pool.submit(ask, case) for case in cases]
        done, _ = wait(futures, return_when=FIRST_EXCEPTION)
        # An earlier case may still be running, and must not be waited for.
        for future in futures:
            if future in done:
                future.result()
        return [future.result() for future in futures]
    finally:
        shared.cancel()
        pool.shutdown(cancel_futures=True)
