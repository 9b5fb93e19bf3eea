"""Spreading work over an executor."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor, Future
from typing import TypeVar

from ._gpu import Gpu

T = TypeVar("T")
U = TypeVar("U")


def gather(executor: Executor | None, function: Callable[[T], U], items: Sequence[T]) -> list[U]:
    """The result for each item. After a failure or Ctrl-C, what has not started is cancelled."""
    if executor is None:
        return [function(item) for item in items]
    futures: list[Future[U]] = []
    try:
        futures.extend(executor.submit(function, item) for item in items)
        return [future.result() for future in futures]
    except BaseException:
        for future in futures:
            future.cancel()
        raise


def sweep(
    function: Callable[[Gpu], T],
    targets: Iterable[str],
    *,
    executor: Executor | None = None,
    check: bool | str | Iterable[str] | None = None,
) -> dict[str, T]:
    """Calls `function` with a new GPU of each target, which is the current one meanwhile."""
    names = targets.split(",") if isinstance(targets, str) else list(targets)
    tasks = [(function, name, check) for name in names]
    return dict(zip(names, gather(executor, _on_target, tasks), strict=True))


def _on_target(task: tuple[Callable[[Gpu], T], str, bool | str | Iterable[str] | None]) -> T:
    function, target, check = task
    with Gpu(target, check=check) as gpu:
        return function(gpu)
