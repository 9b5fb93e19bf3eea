"""What is wrong with a kernel. The fields are those of the JSON that `--findings` writes."""

from __future__ import annotations

import dataclasses
import html
from dataclasses import dataclass
from typing import Any

from . import _core


@dataclass(frozen=True, kw_only=True)
class Frame:
    """A line of source."""

    function: str
    file: str
    line: int


@dataclass(frozen=True, kw_only=True)
class Site:
    """An instruction that takes part in a finding, with its source line and the calls around it, innermost first."""

    role: str
    address: int
    instruction: str
    stack: tuple[Frame, ...]


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One mistake in a kernel. Its `str` is the report that the program prints."""

    kind: str
    severity: str
    kernel: str
    message: str
    count: int
    sites: tuple[Site, ...]
    fix: str | None = None
    target: str | None = None
    dump: tuple[str, ...] = ()

    @staticmethod
    def _read(fields: dict[str, Any]) -> Finding:
        def known(kind: Any, fields: dict[str, Any], **others: Any) -> Any:
            names = {field.name for field in dataclasses.fields(kind)}
            return kind(**{name: value for name, value in (fields | others).items() if name in names})

        sites = (known(Site, site, stack=tuple(known(Frame, at) for at in site["stack"])) for site in fields["sites"])
        finding: Finding = known(Finding, fields, sites=tuple(sites), dump=tuple(fields.get("dump", ())))
        return finding

    def __str__(self) -> str:
        return str(_core.call("render", finding=dataclasses.asdict(self)))

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"


class Findings(list[Finding]):
    """The errors and warnings, in the order in which each first arose."""

    notes: tuple[Finding, ...] = ()
    """What is no mistake, but worth knowing: what could not be checked, and waits that are stronger than needed."""

    @staticmethod
    def _read(report: dict[str, Any]) -> Findings:
        findings = Findings(map(Finding._read, report["findings"]))
        findings.notes = tuple(map(Finding._read, report.get("notes", ())))
        return findings

    @property
    def errors(self) -> list[Finding]:
        """Those that would make `wavetank run` fail."""
        return [finding for finding in self if finding.severity == "error"]

    def __str__(self) -> str:
        return "\n\n".join(map(str, [*self, *self.notes])) or "no findings"

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"
