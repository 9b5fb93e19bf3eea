"""Thread traces as Arrow tables, and the reports on them.

A path is a capture's folder, one `.att` file, or an archive of a capture. Times are in cycles of the shader clock.
"""

from __future__ import annotations

import functools
import html
import json
import os
import tempfile
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _core, _program
from ._errors import WavetankWarning
from ._program import StrPath

if TYPE_CHECKING:
    import pyarrow

__all__ = ["Capture", "Report"]


class Capture:
    """A capture, or one dispatch or run of it. Each method decodes it afresh, and warns of what it lacks."""

    def __init__(self, path: StrPath, *, dispatch: int | None = None, run: str | None = None) -> None:
        self.path = Path(path).absolute()
        self.path.stat()
        self._selection = {"dispatch": dispatch, "run": run}

    def stats(self) -> pyarrow.Table:
        """A row for each instruction of the code, with the totals of `wavetank trace stats`."""
        return self._table("stats")

    def waves(self) -> pyarrow.Table:
        """A row for each wave of the traced compute units."""
        return self._table("waves")

    def instructions(self) -> pyarrow.Table:
        """A row for each instruction that each of those waves ran."""
        return self._table("instructions")

    def occupancy(self) -> pyarrow.Table:
        """A row for each start and end of a wave, on any compute unit."""
        return self._table("occupancy")

    def report(self, kernel: str | None = None) -> Report:
        """Where the time goes, as `wavetank trace report` says."""
        return Report([os.fspath(self.path), *_program.flags(kernel=kernel, **self._selection)])

    def _table(self, table: str) -> pyarrow.Table:
        import pyarrow

        reply = _core.Reply(_core.library(), "trace-table", {"path": str(self.path), "table": table, **self._selection})
        for warning in reply.value["warnings"]:
            warnings.warn(warning, WavetankWarning, stacklevel=3)
        return pyarrow.table({column["name"]: _column(column, reply) for column in reply.value["columns"]})

    def __repr__(self) -> str:
        return f"<wavetank.trace.Capture {self.path}>"


def _column(column: dict[str, Any], owner: _core.Reply) -> pyarrow.Array:
    import pyarrow

    kind = pyarrow.type_for_alias(column["type"])
    if "texts" in column:
        return pyarrow.array(column["texts"], kind)
    address, size = column["bytes"]
    data = pyarrow.foreign_buffer(address, size, base=owner) if size else pyarrow.allocate_buffer(0)
    array = pyarrow.Array.from_buffers(kind, size // kind.byte_width, [None, data])
    if "labels" in column:
        return pyarrow.DictionaryArray.from_arrays(array, column["labels"])
    return array.cast(pyarrow.bool_()) if column.get("is_flag") else array


class Report:
    """The report on a capture. Its `str` is the text, and a notebook shows the page."""

    def __init__(self, arguments: list[str]) -> None:
        self._command = ["trace", "report", *arguments]
        self.text = _program.call(*self._command).stdout

    @functools.cached_property
    def data(self) -> dict[str, Any]:
        """All of it, as `--json` gives it."""
        return dict(json.loads(_program.call(*self._command, "--json").stdout))

    @functools.cached_property
    def html(self) -> str:
        """The page with the source, the assembly and the timeline."""
        with tempfile.TemporaryDirectory() as folder:
            page = Path(folder, "report.html")
            _program.call(*self._command, "--html", page)
            return page.read_text(encoding="utf-8")

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and scripts apart from the notebook's.
        style = "width: 100%; height: 800px; border: 0"
        page = html.escape(self.html)
        return f'<iframe title="wavetank report" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'
