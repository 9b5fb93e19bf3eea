"""Lets Triton take a numpy array for a tensor."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _arrays


class Tensor(np.ndarray[Any, Any]):
    """A view of an array, with the methods of a tensor that Triton and its autotuner call."""

    def data_ptr(self) -> int:
        return self.ctypes.data

    def ptr_range(self) -> int:
        """Below 2 GiB, Triton uses buffer instructions."""
        pointer = _arrays.pointer(self)
        return pointer.end - pointer.start

    def stride(self, axis: int | None = None) -> Any:
        strides = tuple(stride // self.itemsize for stride in self.strides)
        return strides if axis is None else strides[axis]

    def numel(self) -> int:
        return self.size

    def element_size(self) -> int:
        return self.itemsize

    def zero_(self) -> None:
        self.fill(0)

    def clone(self) -> Tensor:
        return self.copy()

    def copy_(self, other: Tensor) -> None:
        self[...] = other


def adapt(value: Any) -> Any:
    """An argument as Triton needs it."""
    if isinstance(value, np.ndarray):
        return value.view(Tensor)
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, tuple):
        items = map(adapt, value)
        return value._make(items) if hasattr(value, "_make") else tuple(items)
    return value
