import os
from pathlib import Path

import pytest

import wavetank

TARGETS = ["gfx942", "gfx1201"]
KERNELS = Path(__file__).with_name("kernels.hip")


@pytest.fixture(scope="session")
def sdk():
    if "WAVETANK_TEST_HIPCC" not in os.environ:
        pytest.skip("needs the HIP SDK")


@pytest.fixture(scope="session")
def bundle(sdk, tmp_path_factory):
    path = tmp_path_factory.mktemp("bundle") / "kernels.co"
    path.write_bytes(wavetank.compile(KERNELS, TARGETS))
    return path


@pytest.fixture
def module(bundle):
    return wavetank.Gpu("gfx942").load(bundle)


@pytest.fixture(scope="session")
def traces():
    if "WAVETANK_TEST_TRACES" not in os.environ:
        pytest.skip("needs the traces")
    return Path(os.environ["WAVETANK_TEST_TRACES"])


def line_of(text, file=KERNELS):
    (number,) = (number for number, line in enumerate(file.read_text().splitlines(), 1) if text in line)
    return number
