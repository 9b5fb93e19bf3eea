"""Spreading work over an executor."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, as_completed
from typing import TypeVar

from ._gpu import Gpu

T = TypeVar("T")
U = TypeVar("U")


def as_they_end(executor: Executor, function: Callable[[T], U], items: Iterable[T]) -> Iterator[tuple[T, U]]:
    """Each item with its result. After a failure or Ctrl-C, what has not started is cancelled."""
    futures: dict[Future[U], T] = {}
    try:
        for item in items:
            futures[executor.submit(function, item)] = item
        for future in as_completed(futures):
            yield futures[future], future.result()
    finally:
        for future in futures:
            future.cancel()


def sweep(
    function: Callable[[Gpu], T],
    targets: str | Iterable[str],
    *,
    executor: Executor | None = None,
    check: bool | str | Iterable[str] | None = None,
) -> dict[str, T]:
    """Calls `function` with a new GPU of each target, which is the current one meanwhile. Gives the results by target.

    With an `executor` the calls run on it. Its workers need this package, and may need to pickle `function`.
    """
    names = list(dict.fromkeys(map(str.strip, targets.split(",") if isinstance(targets, str) else targets)))
    if isinstance(check, Iterable) and not isinstance(check, str):
        # An iterator would leave every target but the first unchecked.
        check = list(check)
    on_target = functools.partial(_on_target, function, check)
    results = dict(as_they_end(executor, on_target, names)) if executor else {name: on_target(name) for name in names}
    return {name: results[name] for name in names}


def _on_target(function: Callable[[Gpu], T], check: bool | str | Iterable[str] | None, target: str) -> T:
    with Gpu(target, check=check) as gpu:
        return function(gpu)
