import json

import pytest
from conftest import line_of

TESTS = """
import ctypes, subprocess, sys, numpy as np, pytest, wavetank

@pytest.fixture(scope="module")
def module(wavetank_gpu):
    return wavetank_gpu.load(BUNDLE)

def test_race(module):
    module["reverse"][1, 128, 512](np.zeros(128, np.int32), 0)

def test_clean(module, request):
    assert module.gpu is wavetank.current() and module.gpu.target in request.node.name
    module["reverse"][1, 128, 512](np.zeros(128, np.int32), 1)

def test_expected(module):
    test_race(module)
    assert module.gpu.take_findings().errors
    with pytest.raises(wavetank.Fault):
        module["poke"][1, 1](None, 0)

def test_child():
    code = f"import wavetank; wavetank.current().load({BUNDLE!r})['poke'][1, 1](None, 0)"
    subprocess.run([sys.executable, "-c", code])

@pytest.mark.wavetank("gfx1201")
def test_one_target():
    assert wavetank.current().wave_size == 32

def test_hip():
    hip, module, function = ctypes.CDLL("libamdhip64.so"), ctypes.c_void_p(), ctypes.c_void_p()
    hip.hipModuleLoad(ctypes.byref(module), BUNDLE.encode())
    hip.hipModuleGetFunction(ctypes.byref(function), module, b"reverse")
    data = wavetank.process_gpu().zeros(128, np.int32)
    values = ctypes.c_void_p(data.ctypes.data), ctypes.c_int(1)
    arguments = (ctypes.c_void_p * 2)(*map(ctypes.addressof, values))
    assert hip.hipModuleLaunchKernel(function, 1, 1, 1, 128, 1, 1, 512, None, arguments, None) == 0
    assert hip.hipDeviceSynchronize() == 0

class TestWithoutFixtures(__import__("unittest").TestCase):
    def test_race(self):
        test_race(wavetank.current().load(BUNDLE))
"""


@pytest.mark.parametrize("workers", [[], ["-n", "2"]], ids=["alone", "xdist"])
def test_a_finding_fails_the_test_that_caused_it(pytester, bundle, workers):
    pytester.makepyfile(f"BUNDLE = {str(bundle)!r}\n{TESTS}")
    options = [
        "--wavetank=gfx942,gfx1201",
        "--wavetank-kinds=lds-race",
        "--wavetank-sarif=found.sarif",
        "-rA",
        "-Werror",
    ]
    result = pytester.runpytest_subprocess(*options, *workers)
    failed = {line.split()[1].rpartition("::")[2] for line in result.outlines if line.startswith("FAILED")}
    by_target = {f"test_{name}[{target}]" for name in ("race", "child") for target in ("gfx942", "gfx1201")}
    assert failed == {"test_race", *by_target}
    result.assert_outcomes(passed=6, failed=5, skipped=2)
    for text in ("tile[threadIdx.x] =", "= tile["):
        assert f"kernels.hip:{line_of(text)}" in result.stdout.str()
    assert "run gfx1201 by itself" in result.stdout.str()
    results = json.loads((pytester.path / "found.sarif").read_text())["runs"][0]["results"]
    assert {result["ruleId"] for result in results} == {"lds-race", "out-of-bounds"}


def test_sarif_says_when_wavetank_could_not_go_on(pytester):
    pytester.makepyfile("""
        import os

        def test_it():
            with open(os.environ["WAVETANK_FINDINGS"], "a") as journal:
                print('{"version": 1, "failure": "no such instruction"}', file=journal)
    """)
    pytester.runpytest_subprocess("--wavetank-sarif=found.sarif").assert_outcomes(failed=1)
    (invocation,) = json.loads((pytester.path / "found.sarif").read_text())["runs"][0]["invocations"]
    assert not invocation["executionSuccessful"]
    assert "no such instruction" in invocation["toolExecutionNotifications"][0]["message"]["text"]


def test_without_its_options_it_changes_nothing(pytester):
    pytester.makepyfile("def test_it(): assert 'libwavetank' not in open('/proc/self/maps').read()")
    pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_a_wrong_target_is_a_usage_error(pytester):
    result = pytester.runpytest_subprocess("--wavetank=gfx942,gfx94")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*wavetank: *gfx94*"])
