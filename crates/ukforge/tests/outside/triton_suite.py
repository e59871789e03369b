"""What Triton compiles for gfx950 and gfx1250 must give NumPy's answer, with no report."""

import re
import subprocess
import tempfile
import unittest
from dataclasses import replace

import ml_dtypes
import numpy as np
import simulate
import triton_kernels as kernels
from simulate import Array, Out

E4M3, E5M2, BF16 = ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, ml_dtypes.bfloat16
FORMATS = {"e2m1": ml_dtypes.float4_e2m1fn, "e4m3": E4M3, "e5m2": E5M2}
rng = np.random.default_rng(0)


def exact(dtype: type, *shape: int) -> Array:
    """Small numbers, whose products and sums need no rounding."""
    return rng.integers(-4, 5, shape).astype(np.float32).astype(dtype)


def plain_matmul(arch: str, dtype: type, by_rows: bool) -> tuple[kernels.Kernel, Array, Array]:
    # The tiles overhang every side.
    m, n, k = 176, 144, 464
    a, b, c = exact(dtype, m, k), exact(dtype, k, n), np.zeros((m, n), np.float32)
    arguments = [a, b if by_rows else b.T, Out(c), m, n, k]
    step = 128 // a.itemsize
    kernel = kernels.build(
        kernels.matmul,
        arch,
        [2, 2],
        arguments,
        TILE=128,
        STEP=step,
        B_BY_ROWS=by_rows,
        num_stages=2,
    )
    return kernel, c, a.astype(float) @ b.astype(float)


class Gfx950(unittest.TestCase):
    arch = "gfx950"
    # What the kernels must hold, so that they test what they are here for.
    copy, scaled, transposing = " lds", "v_mfma_scale", "_tr_b"

    def check(self, kernel: kernels.Kernel, *parts: str) -> simulate.Run:
        run = kernel.run("--keep-going")
        self.assertEqual([simulate.describe(fault) for fault in run.faults], [])
        self.assertEqual([part for part in parts if part not in kernel.assembly], [])
        return run

    def test_matmuls(self) -> None:
        for dtype in (np.float16, E4M3, E5M2):
            for by_rows in (False, True):
                with self.subTest(dtype=dtype, by_rows=by_rows):
                    kernel, actual, expected = plain_matmul(self.arch, dtype, by_rows)
                    self.check(kernel, self.copy, *[self.transposing] * by_rows)
                    np.testing.assert_array_equal(actual, expected)

    def test_scaled_matmuls(self) -> None:
        m, n, k = 128, 128, 512
        for left, right, tile in [
            ("e2m1", "e2m1", 128),
            ("e4m3", "e2m1", 64),
            ("e2m1", "e5m2", 32),
            ("e4m3", "e5m2", 64),
        ]:
            with self.subTest(left=left, right=right):
                a, b = exact(FORMATS[left], m, k), exact(FORMATS[right], n, k)
                a_scales, b_scales = (
                    rng.integers(125, 130, (it, k // 32), np.uint8) for it in (m, n)
                )
                stored = [
                    simulate.pack_nibbles(it) if it.dtype == FORMATS["e2m1"] else it
                    for it in (a, b)
                ]
                c = np.zeros((m, n), np.float32)
                arguments = [stored[0], a_scales, stored[1], b_scales, Out(c), n, k]
                grid = [m // tile, n // tile]
                kernel = kernels.build(
                    kernels.scaled_matmul, self.arch, grid, arguments, TILE=tile, A=left, B=right
                )
                self.check(kernel, self.scaled)
                np.testing.assert_array_equal(
                    c, simulate.scaled(a, a_scales) @ simulate.scaled(b, b_scales).T
                )

    def test_softmax_and_argmax(self) -> None:
        for dtype in (np.float32, BF16):
            x = rng.normal(size=(3, 1000)).astype(dtype)
            y, indices = np.zeros_like(x), np.zeros(3, np.int32)
            arguments = [x, Out(y), Out(indices), 1000]
            self.check(
                kernels.build(kernels.softmax_and_argmax, self.arch, [3], arguments, WIDTH=1024)
            )
            weights = np.exp(x.astype(float))
            rtol = 8 * float(ml_dtypes.finfo(dtype).eps)
            np.testing.assert_allclose(
                y.astype(float), weights / weights.sum(1, keepdims=True), rtol
            )
            np.testing.assert_array_equal(indices, x.astype(float).argmax(1))

    def test_casts_to_and_from_fp8(self) -> None:
        for narrow in (E4M3, E5M2):
            for wide in (np.float32, np.float16, BF16):
                reals = (rng.normal(size=1024) * 2.0 ** rng.integers(-12, 6, 1024)).astype(wide)
                codes = np.arange(1024).astype(np.uint8).view(narrow)
                for x, to in [(reals, narrow), (codes, wide)]:
                    with self.subTest(source=x.dtype, to=to):
                        y = np.zeros(1024, to)
                        self.check(
                            kernels.build(kernels.cast, self.arch, [1], [x, Out(y)], COUNT=1024)
                        )
                        np.testing.assert_array_equal(
                            y.astype(float), x.astype(np.float32).astype(to).astype(float)
                        )

    def test_device_print(self) -> None:
        x = np.arange(64, dtype=np.float32) / 4
        printed = self.check(
            kernels.build(kernels.chatter, self.arch, [2], [x], num_warps=1)
        ).printed
        lines = [
            f"pid ({group}, 0, 0) idx ({at:2}) value: {at / 4:f}"
            for group in (0, 1)
            for at in range(64)
        ]
        self.assertEqual(sorted(printed.splitlines()), lines)


class Gfx1250(Gfx950):
    arch = "gfx1250"
    copy, scaled, transposing = "async_to_lds", "v_wmma_scale", "ds_load_tr"

    def test_tensor_loads_and_stores(self) -> None:
        m, n, k = 176, 144, 464
        a, b, c = exact(np.float16, m, k), exact(np.float16, k, n), np.zeros((m, n), np.float32)
        arguments = [a, b, Out(c), m, n, k]
        kernel = kernels.build(
            kernels.matmul_by_descriptors, self.arch, [2, 2], arguments, TILE=128, STEP=64
        )
        self.check(kernel, "tensor_load_to_lds", "tensor_store_from_lds")
        np.testing.assert_array_equal(c, a.astype(float) @ b.astype(float))
        self.assertEqual(kinds_without(kernel, waits(kernel, "s_wait_tensorcnt")), ["missing-wait"])


def waits(kernel: kernels.Kernel, pattern: str) -> list[int]:
    """Where in the code object each wait that matches is."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(kernel.code)
        file.flush()
        listing = subprocess.check_output(["llvm-objdump-22", "-dh", file.name], text=True)
    lines = re.findall(r"\t(.*?) *// ([0-9A-F]+): ([0-9A-F ]+)", listing)
    # The first instructions say where in the file the addresses start.
    start = b"".join(bytes.fromhex(word)[::-1] for line in lines[:8] for word in line[2].split())
    shift = kernel.code.index(start) - int(lines[0][1], 16)
    found = [int(address, 16) + shift for text, address, _ in lines if re.match(pattern, text)]
    assert found, pattern
    return found


def kinds_without(kernel: kernels.Kernel, offsets: list[int]) -> list[str]:
    """What is reported once `s_nop` stands at each of `offsets`."""
    code = bytearray(kernel.code)
    for offset in offsets:
        code[offset : offset + 4] = bytes.fromhex("000080bf")
    return [fault["kind"] for fault in replace(kernel, code=bytes(code)).run().faults]


class Mutants(unittest.TestCase):
    def test_a_pipelined_matmul_needs_each_of_its_waits(self) -> None:
        kernel, _, _ = plain_matmul("gfx950", np.float16, True)
        self.assertIn(" lds", kernel.assembly)
        # The first is for hardware that does not preload arguments, and is never reached.
        for offset in waits(kernel, "s_waitcnt")[1:]:
            self.assertEqual(kinds_without(kernel, [offset]), ["missing-wait"], hex(offset))

    def test_asynchronous_loads_need_a_wait(self) -> None:
        kernel, _, _ = plain_matmul("gfx1250", np.float16, True)
        self.assertEqual(kinds_without(kernel, waits(kernel, "s_wait_asynccnt")), ["missing-wait"])


if __name__ == "__main__":
    unittest.main()
