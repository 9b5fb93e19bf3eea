"""Requests to the core library, whose half of this is `crates/python`. ctypes releases the GIL during each call."""

from __future__ import annotations

import ctypes
import functools
import json
import os
import time
import weakref
from pathlib import Path
from typing import Any

from . import _findings, _program
from ._errors import Error, Fault, Refused, Trap, Unsupported

VERSION = "0.1.0"

_SONAME = "libwavetank-core.so"
# How long a signal may wait to be handled.
_TICK_MILLISECONDS = 50
_EXCEPTIONS = {"refused": Refused, "memory": MemoryError, "trap": Trap, "unsupported": Unsupported}


def _open() -> ctypes.CDLL:
    try:
        return ctypes.CDLL(_SONAME, mode=os.RTLD_NOLOAD)
    except OSError:
        # Its symbols stay local, so a real ROCm in this process is left alone.
        return ctypes.CDLL(str(Path(_program.environment()["TRITON_LIBHIP_PATH"]).with_name(_SONAME)))


@functools.cache
def library() -> ctypes.CDLL:
    """The core library: the one that this process has already, if it has one."""
    core = _open()
    core.wavetank_python_reply.restype = ctypes.c_char_p
    if (version := Reply(core, "version", {}).value) != VERSION:
        raise Error(f"this package is of wavetank {VERSION}, but the program or the runtime in use is of {version}")
    return core


class Reply:
    """The result of a request. It owns the bytes that its value points to."""

    def __init__(self, core: ctypes.CDLL, request: str, fields: dict[str, Any], timeout: float | None = None) -> None:
        job = ctypes.c_void_p()
        self.close = weakref.finalize(self, core.wavetank_python_drop, ctypes.byref(job))
        # At exit a daemon thread may still be waiting for the job.
        self.close.atexit = False
        deadline = None if timeout is None else time.monotonic() + timeout
        try:
            core.wavetank_python_start(ctypes.byref(job), json.dumps({"request": request, **fields}).encode())
            while (text := core.wavetank_python_reply(job, _TICK_MILLISECONDS)) is None:
                if deadline is not None and time.monotonic() >= deadline:
                    core.wavetank_python_cancel(job)
        except BaseException:
            # This ends a kernel before its arrays can go.
            self.close()
            raise
        reply = json.loads(text)
        if "Err" in reply:
            raise _exception(**reply["Err"]) from None
        self.value: Any = reply["Ok"]


def _exception(kind: str, cause: Any) -> Exception:
    if kind == "fault":
        return Fault(_findings.Finding._read(cause))
    return _EXCEPTIONS[kind](cause) if kind in _EXCEPTIONS else Error(f"internal error; please report it: {cause}")


def call(request: str, /, **fields: Any) -> Any:
    """Makes a request whose reply points to nothing."""
    return Reply(library(), request, fields).value


def place(data: bytes) -> tuple[int, int]:
    """How a request names some bytes. The caller keeps them until it has the reply."""
    return ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p).value or 0, len(data)


class Handle:
    """An object of the core's, which goes when this does."""

    def __init__(self, number: int) -> None:
        self.number = number
        weakref.finalize(self, call, "release", handle=number).atexit = False

    def __reduce__(self) -> str:
        raise TypeError("a GPU and what is on it belong to one process; send its target and its code instead")
