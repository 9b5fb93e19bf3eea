import functools
import json
import os
import signal
from concurrent.futures import Executor, ThreadPoolExecutor

import numpy as np
import pytest
from distributed import Client, LocalCluster

import wavetank

TARGETS = ["gfx942", "gfx950", "gfx1100", "gfx1201"]


class Killing(Executor):
    """Kills the worker process that takes its third task, the first time that one does."""

    def __init__(self, executor, mark):
        self.executor, self.mark, self.count = executor, mark, 0

    def submit(self, function, *arguments):
        self.count += 1
        mark, is_deadly = self.mark, self.count == 3

        def task():
            result = function(*arguments)
            if is_deadly and not mark.exists():
                mark.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        return self.executor.submit(task)


@pytest.fixture(scope="module")
def dask():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def killing(dask, tmp_path):
    dask.wait_for_workers(2)
    executor = Killing(dask.get_executor(pure=False), tmp_path / "killed")
    yield executor
    assert executor.mark.exists()


def test_a_sweep_loses_no_target_with_a_worker(killing):
    def multiply(gpu):
        assert wavetank.current() is gpu
        result = wavetank.gemm.generate(gpu.target, wgts="32x32x16").validate(a=np.ones((3, 5)), b=np.ones((5, 2)))
        return gpu.wave_size, result.d.sum(), os.getpid()

    results = wavetank.sweep(multiply, TARGETS, executor=killing)
    assert list(results) == TARGETS
    assert [result[:2] for result in results.values()] == [(64, 30), (64, 30), (32, 30), (32, 30)]
    assert os.getpid() not in [result[2] for result in results.values()]


def test_tuning_loses_no_trial_with_a_worker(killing, tmp_path):
    def trials(name):
        lines = (tmp_path / name).read_text().splitlines()[1:]
        return sorted(json.dumps(json.loads(line)["asked"]) for line in lines)

    tune = functools.partial(wavetank.gemm.tune, "gfx942", (256, 256, 128), solutions=6, keep=1, type_A="half")
    (spread,) = tune(type_B="half", journal=tmp_path / "spread", executor=killing)
    (alone,) = tune(type_B="half", journal=tmp_path / "alone")
    assert trials("spread") == trials("alone") and len(trials("spread")) == killing.count >= 6
    assert spread.validation.right and spread.estimate.cycles == pytest.approx(alone.estimate.cycles, rel=0.05)


@pytest.mark.parametrize("executor", [None, ThreadPoolExecutor(2)])
def test_each_target_has_its_own_gpu_and_a_failure_comes_through(executor):
    assert wavetank.sweep(lambda _: wavetank.current().target, "gfx90a,gfx1030", executor=executor) == {
        "gfx90a": "gfx90a",
        "gfx1030": "gfx1030",
    }
    with pytest.raises(wavetank.Refused, match="gfx9999"):
        wavetank.sweep(repr, ["gfx942", "gfx9999"], executor=executor)


def test_an_iterator_of_kinds_checks_every_target(sdk):
    code = wavetank.compile("__global__ void race(int* out) { *out = blockIdx.x; }", "gfx942,gfx1201")

    def kinds(gpu):
        gpu.load(code)["race"][2, 1](np.zeros(1, np.int32))
        return [finding.kind for finding in gpu.take_findings()]

    found = wavetank.sweep(kinds, "gfx942, gfx1201", check=iter(["global-race"]))
    assert found == {"gfx942": ["global-race"], "gfx1201": ["global-race"]}
