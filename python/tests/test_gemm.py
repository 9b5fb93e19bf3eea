import json
import pickle
import subprocess

import numpy as np
import pytest

import wavetank
from wavetank.gemm import generate, tune

HALVES = {"type_A": "half", "type_B": "half", "trans_A": "T"}


def test_a_generated_kernel_gives_numpys_product():
    rng = np.random.default_rng(1)
    a, b, c = (rng.integers(-4, 4, shape) for shape in [(70, 50), (50, 33), (70, 33)])
    gemm = generate("gfx1201", wgts=(64, 32, 32), prefetch=False, **HALVES)
    assert (gemm.solution["mac_n"], gemm.solution["prefetch"]) == ("32", "false")
    result = gemm.validate(a=a, b=np.asfortranarray(b), c=c, alpha=2, beta=-1)
    assert result.right and not result.findings
    np.testing.assert_array_equal(result.d, 2 * a @ b - c)


def test_its_solution_gives_the_same_kernel_here_and_to_the_program(tmp_path):
    gemm = generate("gfx942", wgts="64x64x32", **HALVES)
    assert generate(gemm.target, **gemm.solution) == gemm == pickle.loads(pickle.dumps(gemm))
    (tmp_path / "in.yaml").write_text(gemm.yaml)
    subprocess.run(["wavetank", "gemm", "generate", "--config=in.yaml", "--co=k.co"], cwd=tmp_path, check=True)
    assert (tmp_path / "k.co").read_bytes() == gemm.code_object
    assert wavetank.Gpu("gfx942").load(gemm.code_object)[gemm.name].lds == gemm.lds


def test_numpys_numbers_count_as_pythons():
    gemm = generate("gfx942", wgts=np.array([32, 32, 16]), prefetch=np.False_)
    assert gemm == generate("gfx942", wgts="32x32x16", prefetch=False)
    np.testing.assert_array_equal(gemm.validate((3, 3, 3), seed=np.int64(5)).d, gemm.validate((3, 3, 3), seed=5).d)
    assert len(tune("gfx942", np.full(3, 32), solutions=np.int64(1), keep=np.int64(1), wgts="32x32x16")) == 1


def test_scales_multiply_their_blocks():
    scaled = {"type_A": "fp4", "type_B": "fp4", "scale_A": "Separate", "scale_B": "Separate", "trans_A": "T"}
    a, b = np.ones((4, 128)), np.full((128, 3), 1.5)
    scales_a, scales_b = 2.0 ** (np.arange(16).reshape(4, 4) % 3), 0.5 ** (np.arange(12).reshape(4, 3) % 5)
    result = generate("gfx950", wgts="64x64x128", **scaled).validate(a=a, b=b, scales_a=scales_a, scales_b=scales_b)
    assert result.right
    np.testing.assert_array_equal(result.d, (a * scales_a.repeat(32, 1)) @ (b * scales_b.repeat(32, 0)))


def test_the_generators_warnings_are_pythons():
    with pytest.warns(wavetank.WavetankWarning, match="bank conflicts"):
        generate("gfx942", wgts="64x64x32", padLDS_A=(64, 16), **HALVES)


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: generate("gfx942", wgts="64x64x256"), "the nearest that fits is a 64x64x128 tile"),
        (lambda: generate("gfx942", type_a_="half"), "type_A"),
        (lambda: generate("gfx1100", type_A="fp4", type_B="fp4"), "gfx1100"),
        (lambda: generate("gfx942", wgts="32x32x16").validate(a=np.ones((2, 3)), b=np.ones((4, 2))), "B"),
        (lambda: generate("gfx942", wgts="32x32x16").validate(a=np.ones((2, 3))), "both a and b"),
        (lambda: generate("gfx942", wgts="32x32x16").validate((2, 2, 2), alpha=np.nan), "finite"),
        (lambda: generate("gfx942", wgts="32x32x16").estimate((2, 2, 2), beta=1e300), "finite"),
        (lambda: generate("gfx942", arch="gfx950"), "first argument"),
        (lambda: tune("gfx942", (64, -1, 64)), "M, N and K"),
    ],
)
def test_mistakes_are_refused_with_their_cause(mistake, cause):
    with pytest.raises(wavetank.Refused, match=cause):
        mistake()


def test_tuning_ranks_by_modelled_time_and_resumes(tmp_path):
    journal = tmp_path / "search.jsonl"
    best = tune("gfx942", (256, 256, 128), solutions=4, keep=2, journal=journal, mac_k=32, **HALVES)
    trials = [json.loads(line) for line in journal.read_text().splitlines()[1:]]
    cycles = sorted({trial["timed"]["cycles"] for trial in trials if "timed" in trial})
    assert [ranked.estimate.cycles for ranked in best] == cycles[:2]
    assert all(ranked.validation.right and ranked.gemm.solution["mac_k"] == "32" for ranked in best)
    assert best[0].gemm.estimate((256, 256, 128)).cycles == pytest.approx(cycles[0], rel=0.05)

    before = journal.read_text()
    (again,) = tune("gfx942", (256, 256, 128), solutions=4, keep=1, journal=journal, mac_k=32, **HALVES)
    assert again.gemm == best[0].gemm and journal.read_text() == before
