"""The program's whole jobs: compile, assemble, check and run."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import _program
from ._errors import Error
from ._findings import Findings
from ._program import StrPath

_FINDINGS, _FAILURE = 66, 125


def _file(content: str | bytes | os.PathLike[str], stand_in: Path) -> str:
    """A path to some content, which no command can take for a flag."""
    if isinstance(content, os.PathLike):
        return os.path.abspath(content)
    stand_in.write_bytes(content.encode() if isinstance(content, str) else content)
    return str(stand_in)


def compile(source: str | Path, targets: str | Iterable[str], options: Sequence[str] = ()) -> bytes:
    """Compiles HIP's kernels to a bundle, with source lines, as `wavetank cc --genco` does.

    A `str` is the source itself, in which `hip_runtime.h` is included already. `options` go to the compiler.
    """
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "kernels.co")
        if isinstance(source, str):
            options = ["-include", "hip/hip_runtime.h", *options]
        file = _file(source, Path(folder, "source.hip"))
        architecture = f"--offload-arch={_program.text(targets)}"
        _program.call("cc", "--genco", "-gline-tables-only", architecture, *options, "-x", "hip", file, "-o", output)
        return output.read_bytes()


def assemble(source: str | Path, target: str) -> bytes:
    """Assembles a code object, as `wavetank asm` does. A `str` is the source itself."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "kernels.co")
        _program.call("asm", _file(source, Path(folder, "source.s")), f"--gpu={target}", "-o", output)
        return output.read_bytes()


def check(code: StrPath | bytes, target: str | None = None) -> Findings:
    """Finds missing waits and hazards without running anything, as `wavetank check` does."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "findings.json")
        file = _file(code if isinstance(code, bytes) else Path(code), Path(folder, "kernels.co"))
        _program.call("check", file, *_program.flags(gpu=target, findings=report), expected=(0, _FINDINGS))
        return Findings._read(json.loads(report.read_bytes()))


@dataclass(frozen=True, kw_only=True)
class Run:
    """How a program ended. `returncode` is that of `wavetank run`."""

    returncode: int
    stdout: str
    stderr: str
    findings: Findings


def run(command: StrPath | Sequence[StrPath], target: str | None = None, **options: object) -> Run:
    """Runs a program or a HIP source file, as `wavetank run` does. The options are its flags, such as `check=True`."""
    words = [command] if isinstance(command, str | os.PathLike) else command
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "findings.json")
        flags = _program.flags(gpu=target, findings=report, **options)
        done = _program.call("run", *flags, "--", *words, expected=None)
        if done.returncode == _FAILURE or not report.exists():
            raise Error(done.stderr.strip())
        findings = Findings._read(json.loads(report.read_bytes()))
        return Run(returncode=done.returncode, stdout=done.stdout, stderr=done.stderr, findings=findings)
