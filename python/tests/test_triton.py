from types import SimpleNamespace

import numpy as np
import pytest
import triton
import triton.language as tl
from conftest import TARGETS
from triton.tools.tensor_descriptor import TensorDescriptor

import wavetank


@pytest.fixture(scope="module", params=TARGETS)
def gpu(request):
    wavetank.triton.enable()
    with wavetank.Gpu(request.param, check=True) as gpu:
        yield gpu
    assert gpu.take_findings() == []


@triton.jit
def product(factors, out, alpha, N: tl.constexpr):
    at = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
    tl.store(out + at, alpha * tl.dot(tl.load(factors[0] + at), tl.load(factors[1] + at)))


def test_a_product_runs_on_each_targets_matrix_cores(gpu):
    a, b = np.random.default_rng(0).integers(-4, 5, (2, 32, 32)).astype(np.float16)
    out = np.zeros((32, 32), np.float32)
    compiled = product[(1,)]((a, b), out=out, alpha=np.float32(0.5), N=32)
    np.testing.assert_array_equal(out, 0.5 * a.astype(np.float32) @ b)
    assert ("v_mfma" if gpu.target == "gfx942" else "v_wmma") in compiled.asm["amdgcn"]


@triton.autotune([triton.Config({"BLOCK": size}) for size in (1, 1024)], key=["n"], reset_to_zero=["total"])
@triton.jit
def add_up(x, total, n, BLOCK: tl.constexpr):
    sums = tl.zeros([BLOCK], tl.int32)
    for start in range(0, n, BLOCK):
        sums += tl.load(x + start + tl.arange(0, BLOCK))
    tl.atomic_add(total, tl.sum(sums))


def test_the_autotuner_ranks_by_the_model_on_each_target(gpu):
    x, total = np.arange(2048, dtype=np.int32), np.zeros(1, np.int32)
    add_up.configs_timings = None
    add_up[(1,)](x, total, x.size)
    assert (total[0], add_up.best_config.kwargs) == (x.sum(), {"BLOCK": 1024})
    assert len(add_up.configs_timings) == 2


class Tensor:
    """As much of a PyTorch tensor as Triton and wavetank use."""

    def __init__(self, array, device="cpu"):
        self.dtype, self.shape, self.device = array.dtype, array.shape, SimpleNamespace(type=device)
        self.data_ptr = lambda: array.ctypes.data
        self.stride = lambda: [stride // array.itemsize for stride in array.strides]
        self.untyped_storage = lambda: SimpleNamespace(data_ptr=self.data_ptr, nbytes=lambda: array.nbytes)


@triton.jit
def corner(descriptor, out):
    tl.store(out + tl.arange(0, 4)[:, None] * 4 + tl.arange(0, 4)[None, :], descriptor.load([4, 4]))


def test_tensors_and_their_descriptors_are_taken(gpu):
    matrix, out = np.arange(48, dtype=np.int32).reshape(6, 8), np.ones((4, 4), np.int32)
    descriptor = TensorDescriptor.from_tensor(Tensor(matrix), [4, 4])
    corner[(1,)](descriptor, Tensor(out))
    np.testing.assert_array_equal(out, np.pad(matrix[4:, 4:], ((0, 2), (0, 0))))
    with pytest.raises(TypeError, match="takes tensors on the CPU"):
        corner[(1,)](descriptor, Tensor(out, "cuda"))
