"""The exceptions and the warning."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._findings import Finding


class Error(Exception):
    """wavetank could not do what was asked."""


class Refused(Error, ValueError):
    """A setting, a file or a launch is not acceptable. Nothing ran."""


class Unsupported(Error, NotImplementedError):
    """A kernel does something that wavetank does not model."""


class Trap(Error):
    """A kernel failed an assertion, or aborted."""


class Fault(Error):
    """A kernel used an address that it must not, or did not finish."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding)
        self.finding = finding


class WavetankWarning(UserWarning):
    """A result is incomplete, or a kernel may be wrong or slow."""
