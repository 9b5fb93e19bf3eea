"""The `wavetank` program, which carries the libraries and does the jobs that are whole commands."""

from __future__ import annotations

import functools
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Collection, Iterable
from pathlib import Path

from ._errors import Error, Refused

StrPath = str | os.PathLike[str]


@functools.cache
def program() -> str:
    """The one that started this process, or else the one that was installed with this package."""
    if chosen := os.environ.get("WAVETANK_PROGRAM"):
        return chosen
    # The package is in PREFIX/lib/pythonX.Y/site-packages, or with `pip install --target` in PREFIX itself.
    site = Path(__file__).absolute().parents[1]
    folders = [site / "bin", site / "../../../bin", sysconfig.get_path("scripts")]
    found = shutil.which("wavetank", path=os.pathsep.join(map(str, folders))) or shutil.which("wavetank")
    if found is None:
        raise Error("the wavetank program is missing; install the package again, or set WAVETANK_PROGRAM")
    return os.path.realpath(found)


def call(*arguments: StrPath, expected: Collection[int] | None = (0,)) -> subprocess.CompletedProcess[str]:
    """Runs a command. Unless its status is `expected`, or that is None, raises what it said."""
    sys.stdout.flush()
    done = subprocess.run(
        [program(), *arguments], stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace"
    )
    if expected is not None and done.returncode not in expected:
        said = done.stderr.strip().removeprefix("wavetank: ").removeprefix("error: ")
        raise Refused(said or f"wavetank {arguments[0]} ended with status {done.returncode}")
    return done


def flags(**options: object) -> list[str]:
    """Keyword arguments as flags. True is a flag alone, and None and False are none."""
    given = {name.replace("_", "-"): value for name, value in options.items() if is_given(value)}
    return [f"--{name}" if value is True else f"--{name}={text(value)}" for name, value in given.items()]


def is_given(value: object) -> bool:
    return value is not None and value is not False


def text(value: object) -> str:
    """A value as flags and variables spell it."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return ",".join(map(str, value))
    return str(int(value) if isinstance(value, bool) else value)


def environment() -> dict[str, str]:
    """The variables that make a process use the emulator, as `wavetank env` prints them."""
    done = subprocess.run([program(), "env"], stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        raise Refused(os.fsdecode(done.stderr).strip().removeprefix("wavetank: error: "))
    assignments = (word.partition("=") for word in shlex.split(os.fsdecode(done.stdout))[1::2])
    return {name: value for name, _, value in assignments}
