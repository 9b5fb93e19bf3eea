import concurrent.futures
import ctypes
import gc
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from conftest import KERNELS, TARGETS, line_of

import wavetank


def test_the_package_and_the_program_are_of_one_release():
    said = subprocess.check_output([sys.executable, "-m", "wavetank", "--version"], text=True)
    assert said == f"wavetank {wavetank.__version__}\n"


@pytest.mark.parametrize("target", TARGETS)
def test_arrays_change_in_place(bundle, target):
    module = wavetank.Gpu(target).load(bundle)
    x, y = np.arange(1000, dtype=np.float32), np.ones(1001, np.float32)
    module["saxpy"][4, 256](2, x, y[1:], np.int64(1000))
    np.testing.assert_array_equal(y, [1, *(2 * x + 1)])
    assert module.variable("calls", np.int32).tolist() == [0, 1]


def test_values_take_the_declared_types(module):
    class Pair(ctypes.Structure):
        _fields_ = (("low", ctypes.c_short), ("high", ctypes.c_double))

    out = np.zeros(8)
    module["echo"][1, 1](out, True, -3, 0.1, 2**63, Pair(-5, 0.3), 1 + 3 / 256, None)
    assert out.tolist() == [1, -3, float(np.float16(0.1)), 2.0**63, -5, 0.3, 1 + 4 / 256, 1]


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({1: np.zeros(4)}, TypeError, r"argument 2 of saxpy \(float const\*\): .* float32, not of float64"),
        ({1: np.zeros(4, ">f4")}, TypeError, "argument 2"),
        ({1: [1.0]}, TypeError, "cannot take this list"),
        ({1: 1.5}, TypeError, "expected an array"),
        ({0: np.zeros(4, np.float32)}, TypeError, "expected a value"),
        ({3: 4.0}, TypeError, "expected an integer"),
        ({3: 2**31}, OverflowError, "argument 4"),
        ({4: 1}, TypeError, r"saxpy takes 4 arguments \(float, float const\*, float\*, int\), not 5"),
    ],
)
def test_a_wrong_argument_is_named(module, change, error, message):
    arguments = dict(enumerate([2.0, np.zeros(4, np.float32), np.zeros(4, np.float32), 4])) | change
    with pytest.raises(error, match=message):
        module["saxpy"][1, 4](*arguments.values())


def test_wrong_requests_are_refused_by_name(module):
    with pytest.raises(ValueError, match="gfx9999"):
        wavetank.Gpu("gfx9999")
    with pytest.raises(ValueError, match="lds-rice"):
        wavetank.Gpu(check=["lds-rice"])
    with pytest.raises(ValueError, match="code object"):
        module.gpu.load(b"text")
    with pytest.raises(KeyError, match=r"several kernels named clear.*clear<int>"):
        module["clear"]
    with pytest.raises(ValueError, match="2048"):
        module["give_up"][1, 2048]()
    with pytest.raises(ValueError, match="a grid is one to three numbers"):
        module["give_up"][-1, 1]()
    with pytest.raises(MemoryError):
        module.gpu.zeros(1 << 50, np.uint8)
    with pytest.raises(wavetank.Trap, match="give_up"):
        module["give_up"][1, 1]()
    with pytest.raises(TypeError, match="one process"):
        pickle.dumps(module)


def test_a_stray_write_is_a_fault_and_harms_nothing(module):
    memory = bytearray(64)
    with pytest.raises(wavetank.Fault, match="0 bytes past the end of the 32-byte") as raised:
        module["poke"][1, 1](np.frombuffer(memory, np.int32, 8), 8)
    finding = pickle.loads(pickle.dumps(raised.value)).finding
    assert (finding.kind, finding.sites[0].stack[0].line) == ("out-of-bounds", line_of("void poke"))
    with pytest.raises(wavetank.Fault, match="read-only"):
        module["poke"][1, 1](np.frombuffer(bytes(4), np.int32), 0)
    assert not any(memory)


def test_a_view_reaches_the_whole_of_its_array(module):
    data = np.zeros(8, np.int32)
    module["poke"][1, 1](data[::-1][2:], -5)
    assert data.tolist() == [7] + [0] * 7


def test_the_gpus_own_arrays_need_not_be_passed_and_outlive_it(bundle):
    gpu = wavetank.Gpu()
    cells = gpu.array([[0], [0]], np.int32)
    gpu.load(bundle)["follow"][1, 2](np.array([row.ctypes.data for row in cells]))
    del gpu
    gc.collect()
    assert cells.tolist() == [[1], [2]]


def test_a_race_is_a_finding_with_both_lines(bundle):
    gpu = wavetank.Gpu("gfx942", check=True)
    reverse, data = gpu.load(bundle)["reverse"], np.arange(128, dtype=np.int32)
    reverse[1, 128, 512](data, 1)
    assert (data.tolist(), gpu.take_findings()) == (list(range(127, -1, -1)), [])
    reverse[1, 128, 512](data, 0)
    race = next(finding for finding in gpu.take_findings().errors if finding.kind == "lds-race")
    lines = {(site.stack[0].file, site.stack[0].line) for site in race.sites}
    assert lines == {(str(KERNELS), line_of("tile[threadIdx.x] =")), (str(KERNELS), line_of("= tile["))}
    assert "tile[threadIdx.x] = data[threadIdx.x];" in str(race)
    assert "--&gt;" in race._repr_html_()
    assert gpu.take_findings() == []


def test_an_estimate_grows_with_the_work_and_changes_nothing(module):
    x, y = np.ones(1 << 22, np.float32), np.zeros(1 << 22, np.float32)
    small, large = (module["saxpy"].estimate(n // 256, 256, 1, x, y, n) for n in (256, 1 << 22))
    assert 0 < small.seconds < large.seconds
    assert not y.any()


def when_running(flags, action):
    def wait():
        while not flags[0]:
            time.sleep(0.001)
        action()

    threading.Thread(target=wait, daemon=True).start()


def test_python_runs_while_a_kernel_does(bundle):
    flags = np.zeros(2, np.int32)
    when_running(flags, lambda: flags.fill(1))
    wavetank.Gpu(timeout=60).load(bundle)["wait"][1, 1](flags)
    assert flags.tolist() == [1, 1]


def test_ctrl_c_ends_a_kernel_and_the_gpu_goes_on(module):
    # A shell starts its background jobs ignoring SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    flags = np.zeros(2, np.int32)
    when_running(flags, lambda: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        module["wait"][1, 1](flags)
    module["poke"][1, 1](flags, 1)
    assert flags.tolist() == [1, 7]


def test_a_timeout_says_where_the_waves_were(bundle):
    with pytest.raises(wavetank.Fault, match="hang") as raised:
        wavetank.Gpu(timeout=0.1).load(bundle)["wait"][1, 1](np.zeros(2, np.int32))
    assert "time limit of 0.1 s" in raised.value.finding.message


def test_threads_share_a_gpu_and_an_array(module):
    x = np.ones(4096, np.float32)

    def work(a):
        y = np.zeros_like(x)
        for _ in range(20):
            module["saxpy"][16, 256](a, x, y, x.size)
        return set(y.tolist())

    with concurrent.futures.ThreadPoolExecutor(8) as threads:
        assert list(threads.map(work, range(16))) == [{20.0 * a} for a in range(16)]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_goes_on_with_its_parents_gpu(module):
    data = np.zeros(2, np.int32)
    module["poke"][1, 1](data, 0)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: (module["poke"][1, 1](data, 1), os._exit(int(data.sum())))
    )
    child.start()
    child.join(60)
    assert child.exitcode == 14
