"""Triton's kernels on the simulator, against NumPy."""

import inspect
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
import torch
import triton
import triton.language as tl
import triton_kernels as kernels
from numpy.testing import assert_allclose, assert_array_equal
from triton.experimental.gluon import language as gl
from triton.tools.tensor_descriptor import TensorDescriptor

import ukforge
import ukforge.triton
from ukforge.triton import run

random = np.random.default_rng(17)


def weights(scores):
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def test_softmax_of_a_view(arch):
    x, y = random.normal(size=(5, 900)).astype("f4")[:, 3:784], np.zeros((5, 781), "f4")
    run(kernels.softmax, (5,), y, x, 900, 781, BLOCK=1024, num_warps=8, arch=arch)
    assert_allclose(y, weights(x.astype(float)), rtol=1e-5)


@pytest.mark.parametrize("has_bias", [False, True])
def test_layer_norm(arch, has_bias):
    x, y = random.normal(size=(3, 1000)).astype(ml_dtypes.bfloat16), np.zeros((3, 1000), "f4")
    gain, bias = random.normal(size=(2, 1000)).astype("f4")
    run(kernels.layer_norm, (3,), y, x, gain, bias if has_bias else None, 1000, 0.1, arch=arch)
    wide = x.astype(float)
    normal = (wide - wide.mean(1, keepdims=True)) / np.sqrt(wide.var(1, keepdims=True) + 0.1)
    assert_allclose(y, normal * gain + bias * has_bias, atol=1e-5)


def test_matmul_with_a_transposed_operand(arch):
    (m, n, k), c = (100, 80, 144), np.zeros((100, 80), "f4")
    a, b = random.normal(size=(m, k)).astype("f2"), random.normal(size=(n, k)).astype("f2").T

    def grid(meta):
        return triton.cdiv(m, meta["TILE"]), triton.cdiv(n, meta["TILE"])

    ran = run(kernels.matmul, grid, c, a, b, m, n, k, (1, k), TILE=64, STEP=32, arch=arch)
    assert_allclose(c, a.astype(float) @ b.astype(float), atol=1e-4)
    assert ran.classes["matrix"] > 0


def test_scaled_matmul(arch):
    types = ml_dtypes.float8_e4m3fn, ml_dtypes.float4_e2m1fn
    a, b = (random.integers(-4, 5, (64, 256)).astype("f4").astype(own) for own in types)
    scales = (2.0 ** random.integers(-2, 3, (2, 64, 8))).astype(ml_dtypes.float8_e8m0fnu)
    c = np.zeros((64, 64), "f4")
    run(kernels.scaled_matmul, (1,), c, a, scales[0], b, scales[1], M=64, K=256, arch=arch)
    left, right = np.stack([a.astype(float), b.astype(float)]) * scales.astype(float).repeat(32, 2)
    assert_array_equal(c, left @ right.T)


def test_attention(arch):
    (q, k, v), out = random.normal(size=(3, 2, 80, 32)).astype("f2"), np.zeros((2, 80, 32), "f4")
    # The LLVM of older releases leaves out a wait state before some dual instructions.
    is_old = tuple(map(int, triton.__version__.split(".")[:2])) < (3, 9)
    options = {"skip_checks": ["hazard"] * (is_old and arch == "gfx1250"), "arch": arch}
    run(kernels.attention, (3, 2), out, q, k, v, 80, 0.2, DEPTH=32, BLOCK=32, **options)
    scores = np.where(np.tri(80), 0.2 * q.astype(float) @ k.astype(float).mT, -np.inf)
    assert_allclose(out, weights(scores) @ v.astype(float), atol=2e-3)


def test_gluon(arch):
    x, lanes = np.arange(512, dtype="i4"), 64 if arch.startswith("gfx9") else 32
    layout = gl.BlockedLayout([1], [lanes], [4], [0])
    run(kernels.gluon_double, (1,), x, layout, arch=arch)
    assert_array_equal(x, 2 * np.arange(512))


def test_a_missing_mask_is_reported_at_its_line(arch):
    x, y = np.ones((2, 1000), "f4")
    with pytest.raises(ukforge.Fault, match="of `y`, which has 4000 bytes") as raised:
        run(kernels.unmasked, (4,), y, x, 1000, BLOCK=256, arch=arch)
    lines = inspect.getsource(kernels).splitlines()
    at = raised.value.at
    assert at.file == kernels.__file__ and lines[at.line - 1].endswith("The mask is missing.")
    assert "source tl.store(y + at, values)" in str(raised.value)


def test_waves_that_share_a_tensor_only_race_if_they_use_it(arch):
    x, y = np.zeros(16, "i4"), np.zeros(1024, "i4")
    run(kernels.increment, (1,), x, 16, BLOCK=16, num_warps=4, arch=arch)
    assert (x == 1).all()
    with pytest.raises(ukforge.Fault, match="race: wave 1 reads offset 0 of `counter`") as raised:
        run(kernels.count_and_broadcast, (1,), x, y, num_warps=4, arch=arch)
    assert raised.value.earlier.line == raised.value.at.line + 1


def test_host_code_runs_unchanged_on_torchs_tensors():
    x = torch.zeros(40, 64, dtype=torch.bfloat16)
    with ukforge.triton.simulate("gfx950") as runs:
        assert triton.runtime.driver.active.get_current_target().arch == "gfx950"
        kernels.increment[(1,)](x[1], 64, BLOCK=64)
        kernels.increment[(0,)](x, 0, BLOCK=64)
        kernels.increment_tile[(1,)](TensorDescriptor.from_tensor(x, [8, 16]))
    expected = torch.zeros_like(x)
    expected[1] += 1
    expected[:8, 16:32] += 1
    assert torch.equal(x, expected)
    assert [own.kernel for own in runs] == ["increment", "increment", "increment_tile"]
    with pytest.raises(RuntimeError, match="0 active drivers"):
        kernels.increment[(1,)](x, 64, BLOCK=64)


def test_an_autotuner_chooses_by_the_model_and_runs_once():
    configs = [triton.Config({"BLOCK": 4}, num_warps=1), triton.Config({"BLOCK": 2048})]
    tuned, x = triton.autotune(configs, ["n"])(kernels.increment), np.zeros(1 << 21, "i4")
    blocks = []

    def grid(meta):
        blocks.append(meta["BLOCK"])
        return (triton.cdiv(len(x), meta["BLOCK"]),)

    run(tuned, grid, x, len(x), arch="gfx942", checks=False)
    assert blocks == [4, 2048, 2048] and (x == 1).all()
    assert tuned.cache == {} and tuned.best_config.kwargs == {"BLOCK": 2048}


def test_an_autotuner_serves_threads_empty_grids_and_estimates():
    configs = [triton.Config({"BLOCK": block}) for block in (256, 512)]
    tuned = triton.autotune(configs, ["n"], reset_to_zero=["x"])(kernels.increment)

    def total(n):
        x = np.zeros(n, "i4")
        run(tuned, (triton.cdiv(n, 256),), x, n, arch="gfx942")
        return x.sum()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(total, range(0, 800, 100))) == list(range(0, 800, 100))
    sevens = np.full(256, 7, "i4")
    assert ukforge.triton.estimate(tuned, (1,), sevens, 256, arch="MI308X").product == "MI308X"
    assert (sevens == 7).all()


def test_each_narrow_float_is_its_own_type():
    for name in ("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"):
        y = np.zeros(4, "f4")
        run(kernels.widen, (1,), y, np.array([1, 2, 3, 4], name), arch="gfx950")
        assert y.tolist() == [1, 2, 3, 4], name


def test_an_estimate_names_lines_of_python():
    x = np.zeros(4096, "f4")
    timing = ukforge.triton.estimate(kernels.increment, (4,), x, 4096, BLOCK=1024, arch="gfx942")
    assert kernels.__file__ in [line.file for line in timing.lines] and not x.any()
    assert "tl.store(x + at" in timing.html


def test_threads_have_their_own_archs():
    def target(arch):
        with pytest.raises(ukforge.Fault) as raised:
            run(kernels.increment, (1,), np.zeros(2, "i4"), 3, BLOCK=64, arch=arch)
        return raised.value.target

    archs = ["gfx942", "gfx1201", "gfx950"] * 4
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(target, archs)) == archs


def test_the_command_line_knows_tritons_workgroup(command, tmp_path):
    with ukforge.triton.simulate("gfx942"):
        compiled = kernels.increment[(1,)](torch.zeros(256), 256, BLOCK=256)
    (tmp_path / "k").write_bytes(compiled.asm["hsaco"])
    command(
        *["run", "k", "out=x.npy:256xf32", "i32=256", "u64=0", "u64=0"], cwd=tmp_path, check=True
    )
    assert (np.load(tmp_path / "x.npy") == 1).all()


def test_a_built_in_ukernel_takes_pointers(arch):
    argmax = ukforge.triton.ukernel("uk_amdgpu_argmax_f32i32")

    @triton.jit
    def row_argmax(indices, x, n):
        row = tl.program_id(0)
        argmax(x, row * n, None, 0, indices, row, n, False)

    x, indices = random.normal(size=(3, 700)).astype("f4"), np.zeros(3, "i4")
    if arch not in ukforge.BUILT_IN.archs:
        with pytest.raises(triton.CompilationError, match=arch):
            run(row_argmax, (3,), indices, x, 700, num_warps=1, arch=arch)
    else:
        run(row_argmax, (3,), indices, x, 700, num_warps=1, arch=arch)
        assert_array_equal(indices, x.argmax(1))


def test_an_own_ukernel_is_called_on_each_element_and_is_never_stale(tmp_path):
    (tmp_path / "ukernels").mkdir()
    (tmp_path / "arch.toml").write_text("llvm-version = 19\n[arch.gfx942]\n")
    for sign, expected in [("+", np.add), ("-", np.subtract)]:
        source = f"double mix(int x, double y, bool b) {{ return b ? x {sign} y : 0; }}"
        (tmp_path / "ukernels/mix.c").write_text(source)
        mix = ukforge.triton.ukernel("mix", ukforge.build(tmp_path))

        @triton.jit
        def each(y):
            at = tl.arange(0, 1024)
            tl.store(y + at, mix(at, 0.1, at % 3 == 0) + mix(0, 0, True))  # noqa: B023

        y, at = np.zeros(1024), np.arange(1024)
        run(each, (1,), y, arch="gfx942")
        assert_array_equal(y, np.where(at % 3 == 0, expected(at, 0.1), 0))
