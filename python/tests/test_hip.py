"""One emulator serves `import wavetank` and `libamdhip64`. Each test has a process of its own."""

import subprocess
import sys

import pytest

import wavetank

SHARING = """
import ctypes, sys, numpy as np, wavetank
from ctypes import byref, c_int, c_void_p

wavetank.enable_hip()
hip, gpu = ctypes.CDLL("libamdhip64.so.7"), wavetank.process_gpu()
module, function, memory = c_void_p(), c_void_p(), c_void_p()
assert hip.hipModuleLoad(byref(module), sys.argv[1].encode()) == 0
assert hip.hipModuleGetFunction(byref(function), module, b"reverse") == 0

# HIP's memory, in a launch from Python that must wait for HIP's fill.
assert hip.hipMalloc(byref(memory), 8) == hip.hipMemsetAsync(memory, 0, 8, None) == 0
gpu.load(sys.argv[1])["poke"][1, 1](memory.value, 1)
result = (c_int * 2)()
assert hip.hipMemcpy(result, memory, 8, 4) == 0
print(list(result), len(gpu.take_findings()))

# Python's memory, in a launch through HIP that has a race.
data = gpu.array(range(128), np.int32)
values = c_void_p(data.ctypes.data), c_int(0)
arguments = (c_void_p * 2)(*map(ctypes.addressof, values))
assert hip.hipModuleLaunchKernel(function, 1, 1, 1, 128, 1, 1, 512, None, arguments, None) == 0
print("lds-race" in [finding.kind for finding in gpu.take_findings()], data[127])
"""


def test_memory_and_findings_are_shared(bundle, monkeypatch):
    monkeypatch.setenv("WAVETANK_CHECK", "all")
    assert subprocess.check_output([sys.executable, "-c", SHARING, bundle], text=True) == "[0, 7] 0\nTrue 0\n"


def test_run_gathers_the_findings_of_launches_from_python(bundle):
    script = f"""
import numpy as np, wavetank
module = wavetank.current().load({str(bundle)!r})
print(module.gpu.target)
module["reverse"][1, 128, 512](np.zeros(128, np.int32), 0)
module["poke"][1, 1](None, 0)
"""
    run = wavetank.run([sys.executable, "-c", script], "gfx1201", check="lds-race")
    assert (run.returncode, run.stdout) == (66, "gfx1201\n")
    assert [finding.kind for finding in run.findings] == ["lds-race", "out-of-bounds"]
    assert run.stderr.count("error[lds-race]") == 1


@pytest.mark.parametrize(("options", "status"), [("", 66), ("check='lds-race'", 0)])
def test_run_hears_of_another_gpus_findings_unless_python_asked_for_them(bundle, options, status):
    script = f"""
import numpy as np, wavetank
module = wavetank.Gpu("gfx942", {options}).load({str(bundle)!r})
for _ in range(2):
    module["reverse"][1, 128, 512](np.zeros(128, np.int32), 0)
print(len(module.gpu.take_findings()))
"""
    run = wavetank.run([sys.executable, "-c", script], check="lds-race")
    assert (run.returncode, run.stdout) == (status, "1\n")
    assert len(run.findings) == run.stderr.count("error[lds-race]") == bool(status)
