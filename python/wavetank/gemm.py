"""Generate GEMM kernels in assembly, prove them right on the emulator, and tune them by the timing model."""

from __future__ import annotations

import ctypes
import functools
import operator
import os
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core, _sweep
from ._errors import Refused, WavetankWarning
from ._findings import Findings
from ._kernel import Estimate
from ._program import StrPath

__all__ = ["Gemm", "Ranked", "Validation", "generate", "tune"]

Setting = str | int | bool | Sequence[int]
_Settings = list[tuple[str, str]]


@dataclass(frozen=True, kw_only=True, eq=False)
class Validation:
    """What came of running a GEMM under the checker."""

    d: NDArray[np.float32] = field(repr=False)
    right: bool
    """Whether every element is as close to the host's as rounding explains, and the checker found no error."""
    wrong: int
    """How many elements are not."""
    rnorm: float
    """The norm of the difference from the host's result, over the norm of that."""
    findings: Findings

    @staticmethod
    def _read(facts: dict[str, Any]) -> Validation:
        shape, place = facts["d"]
        d = np.frombuffer(ctypes.string_at(*place), np.float32).reshape(shape).copy()
        findings, rnorm = Findings._read(facts["findings"]), float(facts["rnorm"])
        return Validation(d=d, right=facts["right"], wrong=facts["wrong"], rnorm=rnorm, findings=findings)


@dataclass(frozen=True, kw_only=True)
class Gemm:
    """A generated kernel for D = alpha·A·B + beta·C."""

    name: str
    target: str
    vgprs: int
    agprs: int
    sgprs: int
    lds: int
    solution: Mapping[str, str] = field(repr=False, hash=False)
    """Every key, with what was chosen for it. `generate` takes them."""
    yaml: str = field(repr=False)
    """The same, as `wavetank gemm --config` reads it."""
    assembly: str = field(repr=False)
    code_object: bytes = field(repr=False)
    header: str = field(repr=False)
    """The C header that launches it through HIP."""

    @staticmethod
    def _read(facts: dict[str, Any]) -> Gemm:
        del facts["warnings"]
        return Gemm(code_object=ctypes.string_at(*facts.pop("code_object")), **facts)

    def validate(
        self,
        sizes: Sequence[int] | None = None,
        *,
        a: ArrayLike | None = None,
        b: ArrayLike | None = None,
        c: ArrayLike | None = None,
        scales_a: ArrayLike | None = None,
        scales_b: ArrayLike | None = None,
        alpha: float = 1.0,
        beta: float = 0.0,
        seed: int = 0,
    ) -> Validation:
        """Runs it under the checker, and compares each element with the host's.

        `sizes` are M, N and K; `a`, of M × K, and `b`, of K × N, give them too. A matrix that is left out is random.
        The others are rounded to the kernel's types. Scales are factors, with blocks in the place of K.
        """
        matrices = [None if given is None else _matrix(given) for given in (a, b, c, scales_a, scales_b)]
        if sizes is None:
            if matrices[0] is None or matrices[1] is None:
                raise Refused("give the sizes, or both a and b")
            sizes = matrices[0].shape[0], matrices[1].shape[1], matrices[0].shape[1]
        arrays = [None if one is None else (one.shape, (one.ctypes.data, one.nbytes)) for one in matrices]
        problem = _problem(sizes, alpha, beta) | {"seed": operator.index(seed), "arrays": arrays}
        reply = _request(list(self.solution.items()), "validate", problem=problem)
        return Validation._read(reply.value)

    def estimate(self, sizes: Sequence[int], *, beta: float = 0.0) -> Estimate:
        """Models its time on the card, at these M, N and K."""
        return Estimate(**_request(list(self.solution.items()), "estimate", problem=_problem(sizes, 1, beta)).value)


@dataclass(frozen=True, kw_only=True)
class Ranked:
    """One of the fastest solutions. It was validated at a smaller size."""

    gemm: Gemm
    estimate: Estimate
    validation: Validation


def generate(target: str, /, **settings: Setting) -> Gemm:
    """Generates a kernel. The settings are the flags of `wavetank gemm generate`, such as `wgts=(128, 128, 64)`."""
    reply = _request(_settings(target, settings), "generate")
    for warning in reply.value["warnings"]:
        warnings.warn(warning, WavetankWarning, stacklevel=2)
    return Gemm._read(reply.value)


def tune(
    target: str,
    sizes: Sequence[int],
    /,
    *,
    beta: float = 0.0,
    solutions: int = 200,
    keep: int = 5,
    journal: StrPath | None = None,
    executor: Executor | None = None,
    **settings: Setting,
) -> list[Ranked]:
    """Times `solutions` kernels by the model at these M, N and K, and gives the `keep` fastest, in order.

    The settings stay as they are. Each trial goes into the file `journal` as it ends, and the same call resumes from
    there. With an `executor` the trials run on it; its workers need this package, but not the journal.
    """
    solutions, keep = operator.index(solutions), operator.index(keep)
    if min(solutions, keep) < 1:
        raise Refused(f"solutions and keep must be at least 1, not {solutions} and {keep}")
    keys = _settings(target, settings)
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.abspath(journal or os.path.join(folder, "search.jsonl"))
        search = {"problem": _problem(sizes, 1, beta), "solutions": solutions, "keep": keep, "journal": path}
        while executor and (points := _request(keys, "wanted", search=search).value):
            for _, trial in _sweep.as_they_end(executor, functools.partial(_try_out, keys, search), points):
                _request(keys, "record", search=search, trial=trial)
        reply = _request(keys, "tune", search=search)
    return [
        Ranked(
            gemm=Gemm._read(row["gemm"]),
            estimate=Estimate(**row["estimate"]),
            validation=Validation._read(row["validation"]),
        )
        for row in reply.value
    ]


def _try_out(settings: _Settings, search: dict[str, Any], point: dict[str, str]) -> Any:
    return _request(settings, "try-out", search=search, point=point).value


def _request(settings: _Settings, task: str, **fields: Any) -> _core.Reply:
    return _core.Reply(_core.library(), "gemm", {"settings": settings, "task": task, **fields})


def _settings(target: str, settings: Mapping[str, Setting]) -> _Settings:
    def text(key: str, value: Setting) -> str:
        if np.iterable(value) and not isinstance(value, str):
            return ("," if key.lower().startswith("pad") else "x").join(map(str, value))
        return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)

    if any(key.lower() == "arch" for key in settings):
        raise Refused("give the target as the first argument, not as arch")
    return [*((key, text(key, value)) for key, value in settings.items()), ("arch", target)]


def _problem(sizes: Sequence[int], alpha: float, beta: float) -> dict[str, Any]:
    lengths = [operator.index(size) for size in sizes]
    if len(lengths) != 3 or not all(0 <= length < 1 << 32 for length in lengths):
        raise Refused(f"the sizes are three whole numbers, M, N and K, not {sizes}")
    if not all(abs(float(factor)) <= float(np.finfo(np.float32).max) for factor in (alpha, beta)):
        raise Refused(f"alpha and beta must be finite as singles, not {alpha} and {beta}")
    return {"sizes": lengths, "alpha": float(alpha), "beta": float(beta)}


def _matrix(values: ArrayLike) -> NDArray[np.float32]:
    matrix = np.ascontiguousarray(np.atleast_2d(values), np.float32)
    if matrix.ndim != 2:
        raise Refused(f"a matrix has two dimensions, not the shape {matrix.shape}")
    return matrix
