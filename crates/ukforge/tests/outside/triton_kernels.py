"""Triton kernels, and a way to compile them for an arch with no GPU."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import simulate
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

TYPES = {
    "float32": "fp32",
    "float16": "fp16",
    "bfloat16": "bf16",
    "float8_e4m3fn": "fp8e4nv",
    "float8_e5m2": "fp8e5",
    "uint8": "u8",
    "int32": "i32",
}


@dataclass
class Kernel:
    """A code object, with the arguments and flags that launch it."""

    code: bytes
    assembly: str
    arguments: list[object]
    flags: list[str]

    def run(self, *flags: str) -> simulate.Run:
        return simulate.run(self.code, self.arguments, *self.flags, *flags)


def build(
    function: triton.JITFunction,
    arch: str,
    grid: Sequence[int],
    arguments: Sequence[Any],
    **constants: object,
) -> Kernel:
    """As Triton's launcher would, it tells the compiler what is a multiple of 16."""
    options = {key: constants.pop(key) for key in ("num_warps", "num_stages") if key in constants}
    signature, attributes = {}, {}
    for at, (name, argument) in enumerate(zip(function.arg_names, arguments, strict=False)):
        if isinstance(argument, int):
            signature[name] = "i32"
            attributes[at,] = [["tt.divisibility", 16]] if argument % 16 == 0 else []
        else:
            signature[name] = "*" + TYPES[getattr(argument, "array", argument).dtype.name]
            attributes[at,] = [["tt.divisibility", 16], ["tt.pointer_range", 32]]
    signature |= dict.fromkeys(constants, "constexpr")
    lanes = 64 if arch.startswith("gfx9") else 32
    source = ASTSource(function, signature, constants, attributes)
    compiled = triton.compile(source, GPUTarget("hip", arch, lanes), options)
    threads, lds = compiled.metadata.num_warps * lanes, compiled.metadata.shared
    # Triton adds two pointers, to scratch memory that these kernels do not use.
    passed = [f"i32={it}" if isinstance(it, int) else it for it in arguments] + ["u64=0"] * 2
    flags = [simulate.shape("groups", grid), f"--threads={threads}", f"--dynamic-lds={lds}"]
    return Kernel(compiled.asm["hsaco"], compiled.asm["amdgcn"], passed, flags)


@triton.jit
def matmul(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    TILE: tl.constexpr,
    STEP: tl.constexpr,
    B_BY_ROWS: tl.constexpr,
) -> None:
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, STEP):
        ks = start + tl.arange(0, STEP)
        left = tl.load(a + rows * k + ks[None, :], (rows < m) & (ks[None, :] < k), 0.0)
        at = ks[:, None] * n + columns if B_BY_ROWS else ks[:, None] + columns * k
        total = tl.dot(left, tl.load(b + at, (ks[:, None] < k) & (columns < n), 0.0), total)
    tl.store(c + rows * n + columns, total, (rows < m) & (columns < n))


@triton.jit
def matmul_by_descriptors(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    TILE: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    left = tl.make_tensor_descriptor(a, [m, k], [k, 1], [TILE, STEP])
    right = tl.make_tensor_descriptor(b, [k, n], [n, 1], [STEP, TILE])
    row, column = tl.program_id(0) * TILE, tl.program_id(1) * TILE
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, STEP):
        total = tl.dot(left.load([row, start]), right.load([start, column]), total)
    tl.make_tensor_descriptor(c, [m, n], [n, 1], [TILE, TILE]).store([row, column], total)


@triton.jit
def scaled_matmul(
    a: tl.tensor,
    a_scales: tl.tensor,
    b: tl.tensor,
    b_scales: tl.tensor,
    c: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    TILE: tl.constexpr,
    A: tl.constexpr,
    B: tl.constexpr,
) -> None:
    STEP: tl.constexpr = 256
    A_PER_BYTE: tl.constexpr = 2 if A == "e2m1" else 1
    B_PER_BYTE: tl.constexpr = 2 if B == "e2m1" else 1
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, STEP):
        left = tl.load(
            a + (rows * k + start) // A_PER_BYTE + tl.arange(0, STEP // A_PER_BYTE)[None, :]
        )
        ks = tl.arange(0, STEP // B_PER_BYTE)[:, None]
        right = tl.load(b + (columns[None, :] * k + start) // B_PER_BYTE + ks)
        blocks = start // 32 + tl.arange(0, STEP // 32)[None, :]
        left_scales = tl.load(a_scales + rows * (k // 32) + blocks)
        right_scales = tl.load(b_scales + columns[:, None] * (k // 32) + blocks)
        total = tl.dot_scaled(left, left_scales, A, right, right_scales, B, total)
    tl.store(c + rows * n + columns[None, :], total)


@triton.jit
def softmax_and_argmax(
    x: tl.tensor, y: tl.tensor, indices: tl.tensor, n: tl.tensor, WIDTH: tl.constexpr
) -> None:
    at = tl.program_id(0) * n + tl.arange(0, WIDTH)
    is_inside = tl.arange(0, WIDTH) < n
    row = tl.load(x + at, is_inside, -float("inf")).to(tl.float32)
    weights = tl.exp(row - tl.max(row, 0))
    tl.store(y + at, weights / tl.sum(weights, 0), is_inside)
    tl.store(indices + tl.program_id(0), tl.argmax(row, 0))


@triton.jit
def cast(x: tl.tensor, y: tl.tensor, COUNT: tl.constexpr) -> None:
    tl.store(y + tl.arange(0, COUNT), tl.load(x + tl.arange(0, COUNT)).to(y.dtype.element_ty))


@triton.jit
def chatter(x: tl.tensor) -> None:
    tl.device_print("value", tl.load(x + tl.arange(0, 64)))
