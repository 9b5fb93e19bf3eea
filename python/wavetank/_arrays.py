"""The memory behind numpy arrays and CPU tensors, and arrays over a GPU's memory."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray


class Pointer(NamedTuple):
    """An array's first element, and all the memory of the array that it is a view of."""

    address: int
    start: int
    end: int
    writable: bool


def is_array(value: object) -> bool:
    return isinstance(value, np.ndarray) or hasattr(value, "data_ptr")


def pointer(array: Any) -> Pointer:
    if isinstance(array, np.ndarray):
        return _of_ndarray(array)
    address = array.data_ptr()
    if hasattr(array, "untyped_storage"):
        if array.device.type != "cpu":
            raise TypeError(f"the tensor is on {array.device}; wavetank takes tensors on the CPU")
        storage = array.untyped_storage()
        return Pointer(address, storage.data_ptr(), storage.data_ptr() + storage.nbytes(), True)
    if is_array(base := getattr(array, "base", None)):
        # As `triton.reinterpret` makes.
        return pointer(base)._replace(address=address)
    # It can only stand for memory that the GPU has already.
    return Pointer(address, address, address, True)


def _of_ndarray(array: NDArray[Any]) -> Pointer:
    if array.dtype.hasobject or not array.dtype.isnative:
        raise TypeError(f"a kernel cannot use an array of {array.dtype}; convert it with astype")
    whole = array
    while isinstance(whole.base, np.ndarray):
        whole = whole.base
    reaches = [(length - 1) * stride for length, stride in zip(whole.shape, whole.strides, strict=True)]
    start = whole.ctypes.data + sum(reach for reach in reaches if reach < 0)
    size = sum(map(abs, reaches)) + whole.itemsize if whole.size else 0
    return Pointer(array.ctypes.data, start, start + size, array.flags.writeable)


class _Memory:
    """Keeps the owner of some bytes for as long as an array uses them."""

    def __init__(self, owner: object, address: int, size: int) -> None:
        self.owner = owner
        self.__array_interface__ = {"version": 3, "shape": (size,), "typestr": "|u1", "data": (address, False)}


def view(owner: object, address: int, size: int, dtype: DTypeLike) -> NDArray[Any]:
    return np.asarray(_Memory(owner, address, size)).view(dtype)
