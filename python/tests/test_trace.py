import html

import numpy as np
import polars
import pytest

import wavetank
from wavetank.trace import Capture


@pytest.fixture(scope="module")
def capture(bundle, tmp_path_factory):
    folder = tmp_path_factory.mktemp("profile")
    gpu = wavetank.Gpu("gfx942", profile=folder)
    gpu.load(bundle)["reverse"][1, 256, 1024](np.zeros(256, np.int32), 1)
    return Capture(folder)


def test_the_tables_agree_in_pandas_and_polars(capture):
    stats = capture.stats().to_pandas()
    assert set(stats.function) == {"reverse"}
    assert stats[stats.instruction.str.startswith("ds_")].hits.tolist() == [4, 4]

    instructions = polars.DataFrame(capture.instructions())
    sums = instructions.group_by("address").agg(polars.len(), polars.col("duration").sum()).sort("address")
    assert sums.rows() == list(stats[stats.hits > 0][["address", "hits", "latency"]].itertuples(False, None))
    lds = instructions.filter(polars.col("category") == "lds")["address"].unique().sort()
    assert lds.to_list() == stats[stats.instruction.str.startswith("ds_")].address.tolist()

    waves = capture.waves().to_pydict()
    assert (waves["wave"], waves["ended"]) == ([0, 1, 2, 3], [True] * 4)
    assert sum(waves["instructions"]) == len(instructions)
    assert sorted(capture.occupancy()["start"].to_pylist()) == [False] * 4 + [True] * 4


def test_a_report_shows_in_a_notebook(capture):
    report = capture.report()
    assert "reverse" in str(report)
    assert report.data["version"] == 1
    assert html.unescape(report._repr_html_().partition('srcdoc="')[2].partition('"')[0]) == report.html


def test_what_is_no_capture_is_refused(tmp_path):
    with pytest.raises(FileNotFoundError):
        Capture(tmp_path / "missing")
    with pytest.raises(wavetank.Refused, match=r"holds no \.att file"):
        Capture(tmp_path).waves()
