"""Emulated GPUs."""

from __future__ import annotations

import ctypes
import functools
import math
import os
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _arrays, _core, _program, _tools
from ._findings import Findings
from ._kernel import Module
from ._program import StrPath


class Gpu:
    """An emulated GPU with its own memory and findings.

    The options are those of `wavetank run`. One that is left out comes from its `WAVETANK_*` variable.
    Without `check`, what it finds also counts for `wavetank run` or pytest. Within `with gpu:` it is the `current` one.
    """

    def __init__(
        self,
        target: str | None = None,
        *,
        check: bool | str | Iterable[str] | None = None,
        seed: int | None = None,
        suppressions: StrPath | None = None,
        profile: StrPath | None = None,
        timeout: float | None = None,
        threads: int | None = None,
        compute_units: int | None = None,
        full_size: bool | None = None,
    ) -> None:
        options = {
            "GPU": target,
            "CHECK": ("all" if check else "") if isinstance(check, bool) else check,
            "SEED": seed,
            "SUPPRESSIONS": suppressions,
            "PROFILE": profile and os.path.abspath(profile),
            "TIMEOUT": timeout,
            "THREADS": threads,
            "COMPUTE_UNITS": compute_units,
            "FULL_SIZE": full_size,
        }
        variables = {f"WAVETANK_{name}": _program.text(value) for name, value in options.items() if value is not None}
        self._adopt(_core.call("new-gpu", variables=variables), is_hip=False)

    def _adopt(self, facts: dict[str, Any], is_hip: bool) -> None:
        self._handle = _core.Handle(facts["handle"])
        self._facts = facts
        self._is_hip = is_hip
        # Whether the findings that go to `wavetank run` are printed too, as those of HIP's launches are.
        self._prints = True
        self.target: str = facts["target"]
        self.card: str = facts["card"]
        self.wave_size: int = facts["wave_size"]
        self.compute_units: int = facts["compute_units"]
        self.lds_size: int = facts["lds_size"]
        self.memory_size: int = facts["memory_size"]

    def _settle(self) -> None:
        """Waits for what was queued through HIP."""
        if self._is_hip:
            _core.call("settle")

    def load(self, code: StrPath | bytes) -> Module:
        """Loads a code object or a bundle, from its path or its bytes."""
        image = code if isinstance(code, bytes) else Path(code).read_bytes()
        return Module(self, _core.call("load", gpu=self._handle.number, image=_core.place(image)))

    def compile(self, source: str | Path, options: Sequence[str] = ()) -> Module:
        """Compiles HIP for this GPU and loads it. See `wavetank.compile`."""
        return self.load(_tools.compile(source, self.target, options))

    def zeros(self, shape: int | Sequence[int], dtype: DTypeLike = float) -> NDArray[Any]:
        """An array in this GPU's memory, which kernels can use without being passed it."""
        shape = np.broadcast_shapes(shape)
        size = math.prod(shape) * np.dtype(dtype).itemsize
        memory = _core.call("allocate", gpu=self._handle.number, size=size)
        return _arrays.view(_core.Handle(memory["handle"]), memory["address"], size, dtype).reshape(shape)

    def array(self, values: ArrayLike, dtype: DTypeLike | None = None) -> NDArray[Any]:
        """A copy of `values` in this GPU's memory."""
        values = np.asarray(values, dtype)
        array = self.zeros(values.shape, values.dtype)
        array[...] = values
        return array

    def take_findings(self) -> Findings:
        """What has been found since the last call. A mistake that ended a launch was raised as a `Fault` instead."""
        self._settle()
        return Findings._read(_core.call("take-findings", gpu=self._handle.number))

    def __enter__(self) -> Gpu:
        _entered.gpus.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        del _entered.gpus[max(index for index, gpu in enumerate(_entered.gpus) if gpu is self)]

    def __repr__(self) -> str:
        return f"<wavetank.Gpu {self.target}: {self.card}{', checked' if self._facts['checks'] else ''}>"


class _Entered(threading.local):
    def __init__(self) -> None:
        self.gpus: list[Gpu] = _on_main_thread if threading.current_thread() is threading.main_thread() else []


_on_main_thread: list[Gpu] = []
_entered = _Entered()


@functools.cache
def process_gpu() -> Gpu:
    """The GPU behind this process's `libamdhip64`. The `WAVETANK_*` variables set it up when it is first used."""
    gpu = Gpu.__new__(Gpu)
    gpu._adopt(_core.call("process-gpu"), is_hip=True)
    return gpu


def current() -> Gpu:
    """The GPU of the innermost `with gpu:` on this thread, or else on the main one, or else the process's."""
    return (_entered.gpus[-1:] or _on_main_thread[-1:] or [process_gpu()])[0]


def enable_hip() -> ctypes.CDLL:
    """Makes the emulator the HIP runtime of this process, and of those that it starts. Gives `libamdhip64`.

    Call it before importing a client of HIP. Under `wavetank run` it is not needed.
    """
    variables = _program.environment()
    os.environ.update(variables)
    _core.library()
    hip = Path(variables["TRITON_LIBHIP_PATH"])
    # The loader takes a library that it has already for any later need of its name.
    for library in sorted(hip.parent.glob("lib*.so*")):
        ctypes.CDLL(str(library), mode=os.RTLD_GLOBAL)
    return ctypes.CDLL(str(hip))
