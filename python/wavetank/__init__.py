"""Run, check, profile and generate AMD GPU kernels on an ordinary CPU. The manual is `docs/python.md`."""

from . import gemm, trace, triton
from ._core import VERSION as __version__
from ._errors import Error, Fault, Refused, Trap, Unsupported, WavetankWarning
from ._findings import Finding, Findings, Frame, Site
from ._gpu import Gpu, current, enable_hip, process_gpu
from ._kernel import Estimate, Kernel, Module
from ._sweep import sweep
from ._tools import Run, assemble, check, compile, run

__all__ = [
    "Error",
    "Estimate",
    "Fault",
    "Finding",
    "Findings",
    "Frame",
    "Gpu",
    "Kernel",
    "Module",
    "Refused",
    "Run",
    "Site",
    "Trap",
    "Unsupported",
    "WavetankWarning",
    "__version__",
    "assemble",
    "check",
    "compile",
    "current",
    "enable_hip",
    "gemm",
    "process_gpu",
    "run",
    "sweep",
    "trace",
    "triton",
]

# Tracebacks and pickles then use the public names.
for _name in __all__:
    if isinstance(_kind := globals()[_name], type):
        _kind.__module__ = __name__
