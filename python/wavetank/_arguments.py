"""From Python's values to the bytes of a kernel's arguments."""

from __future__ import annotations

import ctypes
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _arrays
from ._arrays import Pointer

_POINTER_SIZE = 8
_BFLOAT16 = "V2"


@dataclass(frozen=True)
class Parameter:
    """What a kernel says of one parameter."""

    offset: int
    size: int
    is_value: bool
    element: str | None
    """numpy's code for the number that it is, or points to."""
    text: str


def pack(name: str, parameters: Sequence[Parameter], size: int, values: Sequence[Any]) -> tuple[bytes, list[Pointer]]:
    """The block of arguments, and the arrays that it points to."""
    if size and not parameters:
        parameters = _undescribed(values)
    if len(values) != len(parameters):
        wanted = ", ".join(parameter.text for parameter in parameters)
        raise TypeError(f"{name} takes {len(parameters)} arguments ({wanted}), not {len(values)}")
    block = bytearray(max([size, *(parameter.offset + parameter.size for parameter in parameters)]))
    pointers: list[Pointer] = []
    for number, (parameter, value) in enumerate(zip(parameters, values, strict=True), 1):
        try:
            data = _encode(parameter, value, pointers)
            if len(data) != parameter.size:
                raise TypeError(f"expected {parameter.size} bytes, not {len(data)}")
        except (TypeError, OverflowError) as error:
            raise type(error)(f"argument {number} of {name} ({parameter.text}): {error}") from None
        block[parameter.offset : parameter.offset + parameter.size] = data
    return bytes(block), pointers


def _undescribed(values: Sequence[Any]) -> list[Parameter]:
    """Lays out the arguments of a kernel that describes none, as C would."""
    parameters, end = [], 0
    for value in values:
        is_value = value is not None and not _arrays.is_array(value)
        size = len(_raw(value) or bytes(4)) if is_value else _POINTER_SIZE
        offset = end + -end % min(size & -size, _POINTER_SIZE)
        parameters.append(Parameter(offset, size, is_value, None, "not described"))
        end = offset + size
    return parameters


def _raw(value: object) -> bytes | None:
    """The bytes of a value that has a layout of its own."""
    if isinstance(value, np.generic):
        return value.tobytes()
    return bytes(value) if isinstance(value, bytes | ctypes.Structure | ctypes._SimpleCData) else None


def _encode(parameter: Parameter, value: Any, pointers: list[Pointer]) -> bytes:
    if value is None or _arrays.is_array(value):
        if parameter.is_value:
            raise TypeError("expected a value, not a pointer")
        if value is None:
            return bytes(_POINTER_SIZE)
        _check_elements(parameter.element, value)
        pointers.append(_arrays.pointer(value))
        return pointers[-1].address.to_bytes(_POINTER_SIZE, "little")
    is_number = isinstance(value, numbers.Real | np.bool_)
    if is_number and parameter.element and parameter.is_value:
        return number(parameter.element, value)
    if is_number and parameter.element and not isinstance(value, numbers.Integral):
        raise TypeError(f"expected an array, None or an address, not {value}")
    if (raw := _raw(value)) is not None:
        return raw
    if isinstance(value, numbers.Integral):
        return int(value).to_bytes(parameter.size, "little", signed=value < 0)
    if is_number and parameter.size in (2, 4, 8):
        return number(f"f{parameter.size}", value)
    raise TypeError(f"a kernel cannot take this {type(value).__name__}")


def number(element: str, value: Any) -> bytes:
    """A number as one of this type, which must hold it."""
    if element == _BFLOAT16:
        bits = int(np.float32(value).view(np.uint32))
        return (bits + 0x7FFF + (bits >> 16 & 1) >> 16 if value == value else 0x7FC0).to_bytes(2, "little")
    dtype = np.dtype(element)
    if dtype.kind == "f":
        return np.array(value, dtype).tobytes()
    if not isinstance(value, numbers.Integral | np.bool_):
        raise TypeError(f"expected an integer, not {value}")
    return int(value).to_bytes(dtype.itemsize, "little", signed=dtype.kind == "i")


def _check_elements(element: str | None, array: Any) -> None:
    """Signs do not count, bytes hold anything, and integers may hold the bits of a type that numpy lacks."""
    if element is None or element[1:] == "1" or not hasattr(dtype := getattr(array, "dtype", None), "itemsize"):
        return
    name = str(dtype).removeprefix("torch.")
    is_float = name.startswith(("float", "complex"))
    if array.dtype.itemsize != int(element[1:]) or is_float != (element[0] == "f"):
        wanted = "bfloat16" if element == _BFLOAT16 else np.dtype(element).name
        raise TypeError(f"expected an array of {wanted}, not of {name}; convert it, or view it as {wanted}")
