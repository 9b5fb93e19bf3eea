"""Code on a GPU, and launches."""

from __future__ import annotations

import ctypes
import functools
import operator
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _arguments, _arrays, _core
from ._arrays import Pointer
from ._errors import Refused

if TYPE_CHECKING:
    from ._gpu import Gpu

Size = int | Iterable[int]


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """How long a launch would take on a real card. It is modelled, not measured."""

    card: str
    cycles: int
    seconds: float
    median_error: float
    """The model's error on real captures of this target, as a fraction."""
    extrapolated: bool
    """Whether that error is of a related target."""


class Module:
    """A code object on a GPU. `module["name"]` is one of its kernels, by its source name, signature or symbol."""

    def __init__(self, gpu: Gpu, facts: dict[str, Any]) -> None:
        self.gpu = gpu
        self._handle = _core.Handle(facts["handle"])
        self.kernels = tuple(Kernel(gpu, self._handle, index, kernel) for index, kernel in enumerate(facts["kernels"]))

    def __getitem__(self, name: str) -> Kernel:
        found = [kernel for kernel in self.kernels if name in (kernel.symbol, kernel.name)]
        found = found or [kernel for kernel in self.kernels if name in (kernel._short_name, kernel._template)]
        if len(found) == 1:
            return found[0]
        choices = ", ".join(kernel.name for kernel in (found or self.kernels)[:20])
        raise KeyError(f"the module has {'several kernels' if found else 'no kernel'} named {name}; it has {choices}")

    def variable(self, symbol: str, dtype: DTypeLike = np.uint8) -> NDArray[Any]:
        """A `__device__`, `__constant__` or `__managed__` variable, as an array over its bytes."""
        address, size = _core.call("variable", module=self._handle.number, symbol=symbol)
        return _arrays.view(self._handle, address, size, dtype)

    def __repr__(self) -> str:
        return f"<wavetank.Module for {self.gpu.target}: {', '.join(kernel.name for kernel in self.kernels)}>"


class Kernel:
    """A function that the host can launch, as `kernel[grid, block](*arguments)`."""

    def __init__(self, gpu: Gpu, module: _core.Handle, index: int, facts: dict[str, Any]) -> None:
        self._module, self._index = module, index
        self._short_name: str = facts["short_name"]
        self._template = self._short_name.partition("<")[0]
        self._parameters = [_arguments.Parameter(**parameter) for parameter in facts["parameters"]]
        self._arguments_size: int = facts["arguments_size"]
        self.gpu = gpu
        self.name: str = facts["name"]
        self.symbol: str = facts["symbol"]
        self.wave_size: int = facts["wave_size"]
        self.vgprs: int = facts["vgprs"]
        self.lds: int = facts["lds"]
        self.scratch: int = facts["scratch"]
        self.max_workgroup_size: int = facts["max_workgroup_size"]

    def launch(self, grid: Size, block: Size, *arguments: Any, lds: int = 0, cooperative: bool = False) -> None:
        """Runs `grid` workgroups of `block` work-items to their end, each with `lds` more bytes of LDS.

        Arrays are passed as pointers, and are changed in place.
        """
        self._request(grid, block, *self._pack(arguments), lds=lds, cooperative=cooperative, estimate=False)

    def __getitem__(self, shape: tuple[Size, Size] | tuple[Size, Size, int]) -> Callable[..., None]:
        """`launch` with a grid, a block and perhaps `lds`."""
        if not isinstance(shape, tuple) or len(shape) not in (2, 3):
            raise TypeError("launch a kernel as kernel[grid, block](...) or kernel[grid, block, lds](...)")
        return functools.partial(self.launch, shape[0], shape[1], lds=shape[2] if len(shape) == 3 else 0)

    def estimate(self, grid: Size, block: Size, *arguments: Any, lds: int = 0) -> Estimate:
        """Models the time of a launch on the card, and leaves the arrays as they were.

        Only a few workgroups run, so it does not suit a kernel whose workgroups wait for one another.
        """
        return self._estimate(grid, block, *self._pack(arguments), lds=lds, timeout=self.gpu._facts["timeout"])

    def _estimate(
        self, grid: Size, block: Size, data: bytes, pointers: list[Pointer], lds: int, timeout: float | None
    ) -> Estimate:
        self.gpu._settle()
        arrays = [_arrays.view(None, at.start, at.end - at.start, np.uint8) for at in pointers if at.writable]
        copies = [array.copy() for array in arrays]
        try:
            return Estimate(**self._request(grid, block, data, pointers, timeout, lds=lds, estimate=True))
        finally:
            for array, copy in zip(arrays, copies, strict=True):
                ctypes.memmove(array.ctypes.data, copy.ctypes.data, copy.size)

    def _pack(self, arguments: tuple[Any, ...]) -> tuple[bytes, list[Pointer]]:
        return _arguments.pack(self._short_name, self._parameters, self._arguments_size, arguments)

    def _request(
        self, grid: Size, block: Size, data: bytes, pointers: list[Pointer], timeout: float | None = None, **how: Any
    ) -> Any:
        fields = {
            "module": self._module.number,
            "kernel": self._index,
            "grid": _triple("grid", grid),
            "block": _triple("block", block),
            "arguments": _core.place(data),
            "arrays": [pointer._asdict() for pointer in pointers],
            "print": self.gpu._prints,
            "cooperative": False,
            **how,
            "lds": operator.index(how["lds"]),
        }
        self.gpu._settle()
        # What the kernel prints then comes in its place.
        sys.stdout.flush()
        timeout = timeout or self.gpu._facts["timeout"]
        return _core.Reply(_core.library(), "launch", fields | {"timeout": timeout}, timeout).value

    def __repr__(self) -> str:
        return f"<wavetank.Kernel {self.name} on {self.gpu.target}>"


def _triple(what: str, size: Size) -> list[int]:
    sizes = [operator.index(length) for length in (size if isinstance(size, Iterable) else [size])]
    if not (1 <= len(sizes) <= 3 and all(0 <= length < 1 << 32 for length in sizes)):
        raise Refused(f"a {what} is one to three numbers from 1 to 2**32 - 1, not {size}")
    return [*sizes, 1, 1][:3]
