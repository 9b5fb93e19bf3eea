"""`pytest --wavetank=TARGET,...` runs each test on each target, and a finding fails the test that caused it."""

from __future__ import annotations

import dataclasses
import importlib.util
import os
import tempfile
import warnings
from collections.abc import Generator, Iterator
from pathlib import Path

import pytest

from . import _core, _program, triton
from ._errors import Error, Fault, WavetankWarning
from ._findings import Finding, Findings
from ._gpu import Gpu, current, enable_hip, process_gpu

# The options that are only passed on, by their variables.
_VARIABLES = {
    "wavetank_check": "WAVETANK_CHECK",
    "wavetank_seed": "WAVETANK_SEED",
    "wavetank_suppressions": "WAVETANK_SUPPRESSIONS",
    "wavetank_timeout": "WAVETANK_TIMEOUT",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("wavetank", "emulated AMD GPUs").addoption
    add("--wavetank", metavar="TARGET,...", help="run each test on an emulated GPU of each of these targets")
    add("--wavetank-check", action="store_const", const="all", help="look for races and other mistakes in kernels")
    add("--wavetank-kinds", dest="wavetank_check", metavar="KIND,...", help="look for only these kinds of mistake")
    add("--wavetank-seed", metavar="N", help="shuffle the waves and delay their loads")
    add("--wavetank-suppressions", metavar="FILE", type=os.path.abspath, help="leave out the findings named there")
    add("--wavetank-timeout", metavar="SECONDS", help="fail a launch that takes longer")
    add("--wavetank-sarif", metavar="FILE", type=os.path.abspath, help="write the findings there, as SARIF")


# It must be ready before any conftest.py, which may well launch a kernel or ask for the device.
@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    options = vars(early_config.known_args_namespace)
    if any(options.get(name) for name in ("wavetank", "wavetank_sarif", *_VARIABLES)):
        try:
            early_config.pluginmanager.register(_Session(early_config, options), "wavetank-session")
        except Error as error:
            raise pytest.UsageError(f"wavetank: {error}") from None


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "wavetank(*targets): skip this test on emulated GPUs of other targets")


@pytest.fixture(scope="session")
def wavetank_gpu(request: pytest.FixtureRequest) -> Iterator[Gpu]:
    """The GPU that the test runs on. A fixture that depends on it is made anew for each target."""
    session = request.config.pluginmanager.get_plugin("wavetank-session")
    gpu = session.gpus[request.param] if session and hasattr(request, "param") else current()
    with gpu, pytest.MonkeyPatch.context() as environment:
        environment.setenv("WAVETANK_GPU", gpu.target)
        yield gpu


class _Session:
    """The hooks that apply only with one of the options."""

    def __init__(self, config: pytest.Config, options: dict[str, str | None]) -> None:
        self._root, self._sarif = config.rootpath, options["wavetank_sarif"]
        self._reported: list[object] = []
        self._failures: list[str] = []
        self._environment = pytest.MonkeyPatch()
        config.add_cleanup(self._environment.undo)
        for option, variable in _VARIABLES.items():
            if value := options[option]:
                self._environment.setenv(variable, value)
        targets = [target.strip() for target in (options["wavetank"] or "").split(",") if target.strip()]
        self.gpus = {target: Gpu(target) for target in targets}
        if targets:
            self._environment.setenv("WAVETANK_GPU", targets[0])
        for name, value in _program.environment().items():
            self._environment.setenv(name, value)
        enable_hip()

        # The HIP runtime is that of the first target, unless something has set it up before.
        hip = process_gpu()
        for gpu in (hip, *self.gpus.values()):
            gpu._prints = False
        first = targets[0] if targets else hip.target
        if not targets or self.gpus[first]._facts | {"handle": hip._handle.number} == hip._facts:
            self.gpus[first] = hip
        if importlib.util.find_spec("triton"):
            triton.enable()

        # Each process that a test starts appends to this.
        folder = tempfile.TemporaryDirectory(prefix="wavetank-")
        config.add_cleanup(folder.cleanup)
        self._journal = Path(folder.name, "journal")
        self._environment.setenv("WAVETANK_FINDINGS", str(self._journal))
        self._hip_launches = 0

    def pytest_configure(self, config: pytest.Config) -> None:
        config.addinivalue_line("usefixtures", "wavetank_gpu")

    def pytest_report_header(self) -> str:
        kinds = os.environ.get("WAVETANK_CHECK")
        return f"wavetank: {', '.join(self.gpus)}; {f'checking {kinds}' if kinds else 'not checking'}"

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        metafunc.parametrize("wavetank_gpu", list(self.gpus), indirect=True, scope="session")

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        for item in items:
            target = self._target(item).partition(":")[0]
            if (mark := item.get_closest_marker("wavetank")) and mark.args and target not in mark.args:
                item.add_marker(pytest.mark.skip(reason=f"not for {target}"))

    def _target(self, item: pytest.Item) -> str:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        return str(parameters.get("wavetank_gpu", next(iter(self.gpus))))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None]:
        yield from self._watch(item)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        yield from self._watch(item)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None]:
        yield from self._watch(item)

    def _watch(self, item: pytest.Item) -> Generator[None]:
        """Judges one phase of a test by what was found during it."""
        __tracebackhide__ = True
        try:
            yield
        except (Exception, pytest.fail.Exception, pytest.skip.Exception) as error:
            if problems := self._gather(item):
                if isinstance(error, pytest.skip.Exception):
                    raise pytest.fail.Exception(problems, pytrace=False) from None
                item.stash[_PROBLEMS] = problems
            if isinstance(error, Fault):
                item.stash[_FINDINGS].append(error.finding)
            raise
        if problems := self._gather(item):
            pytest.fail(problems, pytrace=False)
        launches, self._hip_launches = self._hip_launches, _core.call("hip-launches")
        target = self._target(item)
        if launches != self._hip_launches and self.gpus[target] is not process_gpu():
            pytest.skip(f"it uses this process's HIP runtime, which is {process_gpu().target}; run {target} by itself")

    def _gather(self, item: pytest.Item) -> str:
        """Takes what has been found, warns of what is no error, and gives the text of the rest."""
        reports = [gpu.take_findings() for gpu in {*self.gpus.values(), process_gpu()}]
        failures = []
        if self._journal.exists():
            journal = _core.call("read-journal", path=str(self._journal))
            self._journal.unlink()
            reports.append(Findings._read(journal["report"]))
            failures = [f"wavetank could not go on: {reason}" for reason in journal["failures"]]
        item.stash.setdefault(_FAILURES, []).extend(failures)
        found = [finding for report in reports for finding in (*report, *report.notes)]
        item.stash.setdefault(_FINDINGS, []).extend(found)
        errors = [str(finding) for finding in found if finding.severity == "error"]
        for finding in found:
            if finding.severity == "warning":
                warnings.warn(str(finding), WavetankWarning, stacklevel=1)
        return "\n\n".join(errors + failures)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if problems := item.stash.get(_PROBLEMS, ""):
            report.sections.append(("wavetank findings", problems))
        # pytest-xdist carries a report's attributes from its workers.
        vars(report)["wavetank_findings"] = [dataclasses.asdict(found) for found in item.stash.get(_FINDINGS, [])]
        vars(report)["wavetank_failures"] = item.stash.get(_FAILURES, [])
        item.stash[_PROBLEMS], item.stash[_FINDINGS], item.stash[_FAILURES] = "", [], []
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reported += getattr(report, "wavetank_findings", [])
        self._failures += getattr(report, "wavetank_failures", [])

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._sarif and not hasattr(session.config, "workerinput"):
            sarif = _core.call("sarif", findings=self._reported, failures=self._failures, root=str(self._root))
            Path(self._sarif).write_text(sarif, encoding="utf-8")


_FINDINGS = pytest.StashKey[list[Finding]]()
_FAILURES = pytest.StashKey[list[str]]()
_PROBLEMS = pytest.StashKey[str]()
