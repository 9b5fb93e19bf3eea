"""Triton's driver for the emulator.

Triton's own one needs a C compiler and PyTorch, and has one target for each process.
"""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Sequence
from typing import Any

import triton
from triton.backends.compiler import GPUTarget
from triton.runtime.autotuner import Autotuner
from triton.runtime.jit import JITFunction

from .._gpu import current
from .._kernel import Kernel, Module
from ._launcher import Launcher, timing
from ._tensors import adapt

# Triton keeps what it has compiled by the device's number. Ours stay clear of those of real cards.
_FIRST_DEVICE = 1 << 10


class _Event:
    """As with HIP's events, its times are those of the emulation."""

    def __init__(self, enable_timing: bool = False) -> None:
        self._time = 0.0

    def record(self) -> None:
        self._time = time.perf_counter()

    def elapsed_time(self, end: _Event) -> float:
        return (end._time - self._time) * 1e3


class Driver:
    """It is its own `utils` and device interface. The device is always the current GPU."""

    launcher_cls = Launcher
    Event = _Event

    def __init__(self) -> None:
        self.utils = self

    def get_current_device(self) -> int:
        return _FIRST_DEVICE + current()._handle.number

    def get_current_stream(self, device: int | None = None) -> int:
        return 0

    def get_current_target(self) -> Any:
        return GPUTarget("hip", current().target.partition(":")[0], current().wave_size)

    def get_active_torch_device(self) -> Any:
        return __import__("torch").device("cpu")

    def get_device_properties(self, device: int | None = None) -> dict[str, Any]:
        gpu = current()
        return {
            "arch": gpu.target,
            "warpSize": gpu.wave_size,
            "multiprocessor_count": gpu.compute_units,
            "max_shared_mem": gpu.lds_size,
            "max_num_regs": gpu._facts["registers"],
            "max_threads_per_sm": gpu._facts["work_items"],
            "sm_clock_rate": gpu._facts["clock_rate"] // 1000,
            "mem_clock_rate": gpu._facts["memory_clock_rate"] // 1000,
            "mem_bus_width": gpu._facts["memory_bus_width"],
            "cooperativeLaunch": True,
        }

    def load_binary(self, name: str, code: bytes, shared: int, device: int) -> tuple[Module, Kernel, int, int, int]:
        module = current().load(code)
        kernel = module[name]
        return module, kernel, kernel.vgprs, kernel.scratch // 4, kernel.max_workgroup_size

    def unload_module(self, module: Module) -> None:
        """It goes with its last reference."""

    def get_benchmarker(self) -> Callable[..., Any]:
        return _modelled_milliseconds

    def get_device_interface(self) -> Driver:
        return self

    def synchronize(self) -> None:
        """Launches return only when they are done."""

    def get_empty_cache_for_benchmark(self) -> None:
        """There are no caches to clear."""

    def clear_cache(self, cache: None) -> None:
        """Likewise."""


def _modelled_milliseconds(launch: Callable[[], object], quantiles: Sequence[float] | None = None, **_: Any) -> Any:
    """The autotuner ranks configurations by their time on the card, as the timing model has it."""
    seconds = timing.seconds = []
    try:
        launch()
    finally:
        timing.seconds = None
    return sum(seconds) * 1e3 if quantiles is None else [sum(seconds) * 1e3] * len(quantiles)


def _taking_arrays(run: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(run)
    def adapted(self: Any, *values: Any, **named: Any) -> Any:
        return run(self, *map(adapt, values), **{name: adapt(value) for name, value in named.items()})

    return adapted


def _tuning_for_each_target(run: Callable[..., Any]) -> Callable[..., Any]:
    """The autotuner has one cache for all devices, but one target's best may not even fit another."""

    @functools.wraps(run)
    def tuned(self: Any, *values: Any, **named: Any) -> Any:
        self.cache = vars(self).setdefault("_wavetank_caches", {}).setdefault(current().target, {})
        return run(self, *values, **named)

    return tuned


@functools.cache
def _driver() -> Driver:
    JITFunction.run = _taking_arrays(JITFunction.run)
    Autotuner.run = _taking_arrays(_tuning_for_each_target(Autotuner.run))
    return Driver()


def activate() -> None:
    triton.runtime.driver.set_active(_driver())
