"""Triton kernels on the emulator, without PyTorch for ROCm."""

from __future__ import annotations

from .._gpu import Gpu

__all__ = ["enable"]


def enable(gpu: Gpu | str | None = None) -> None:
    """Makes `kernel[grid](...)` run on the current GPU, with numpy arrays or CPU tensors as its arguments.

    A GPU, or the target for a new one, becomes the current one.
    """
    from . import _driver

    _driver.activate()
    if gpu is not None:
        (Gpu(gpu) if isinstance(gpu, str) else gpu).__enter__()
