"""Launches what Triton has compiled."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from triton.backends import driver as triton_driver

from .. import _arguments
from .._errors import Fault, Unsupported
from .._kernel import Kernel

# Triton's types of scalars, in numpy's code. `fp8` and the like are only ever pointed to.
_SCALARS = {"i1": "u1", "u1": "u1", "fp16": "f2", "bf16": "V2", "fp32": "f4", "f32": "f4", "fp64": "f8"} | {
    f"{sign}{8 * size}": f"{sign}{size}" for sign in "iu" for size in (1, 2, 4, 8)
}
# An estimate that takes longer has workgroups that wait for others, which an estimate does not run.
_ESTIMATE_SECONDS = 20.0


class _Timing(threading.local):
    seconds: list[float] | None = None
    """While this is a list, each launch is only estimated, and adds its time to it."""


timing = _Timing()


class Launcher:
    """The launcher of one compiled kernel."""

    def __init__(self, source: Any, metadata: Any) -> None:
        self._types = tuple(source.signature.values())
        self._metadata = metadata
        if metadata.num_ctas > 1:
            raise Unsupported(f"{metadata.name} has num_ctas={metadata.num_ctas}, and clusters are not modelled")
        if getattr(metadata, "tensordesc_meta", None):
            raise Unsupported(f"{metadata.name} takes a descriptor for the tensor data mover; make it in the kernel")

    def __call__(self, x: int, y: int, z: int, stream: int, kernel: Kernel, packed: Any, *rest: Any) -> None:
        description, on_enter, on_exit, *arguments = rest
        if on_enter is not None:
            on_enter(description)
        if x * y * z > 0:
            self._launch(kernel, (x, y, z), list(_flatten(self._types, arguments)))
        if on_exit is not None:
            on_exit(description)

    def _launch(self, kernel: Kernel, grid: tuple[int, int, int], arguments: list[Any]) -> None:
        metadata = self._metadata
        # The parameters that remain are for scratch memory: first the kernel's, and then that of Triton's profiler.
        for name in ("global_scratch_size", "profile_scratch_size")[: len(kernel._parameters) - len(arguments)]:
            size = getattr(metadata, name, 0) * math.prod(grid)
            arguments.append(kernel.gpu.zeros(size, np.uint8) if size else None)
        block, cooperative = metadata.num_warps * metadata.warp_size, metadata.launch_cooperative_grid
        if timing.seconds is None:
            kernel.launch(grid, block, *arguments, lds=metadata.shared, cooperative=cooperative)
            return
        try:
            seconds = kernel._estimate(grid, block, *kernel._pack(tuple(arguments)), metadata.shared, _ESTIMATE_SECONDS)
            timing.seconds.append(seconds.seconds)
        except Fault as fault:
            if fault.finding.kind != "hang":
                raise
            timing.seconds.append(math.inf)


def _flatten(types: Iterable[Any], values: Iterable[Any]) -> Iterator[Any]:
    """The arguments that the machine code takes."""
    for kind, value in zip(types, values, strict=True):
        if isinstance(kind, tuple):
            yield from _flatten(kind, value)
        elif kind.startswith("tensordesc"):
            parts = triton_driver.expand_signature([kind], None, "tensordesc")
            yield from _flatten(parts, triton_driver.decompose_descriptor(value))
        elif kind.startswith("*"):
            yield value
        elif kind != "constexpr":
            yield _arguments.number(_SCALARS[kind], value)
