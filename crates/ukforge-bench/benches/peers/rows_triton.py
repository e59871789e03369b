"""Each row ukernel's job as a plain Triton kernel: one program for a row, which it loads whole."""

import triton
import triton.language as tl


@triton.jit
def load_row(x: tl.tensor, absent: tl.constexpr, N: tl.constexpr, BLOCK: tl.constexpr) -> tl.tensor:
    at = tl.arange(0, BLOCK)
    return tl.load(x + tl.program_id(0) * N + at, at < N, absent).to(tl.float32)


@triton.jit
def store_row(y: tl.tensor, values: tl.tensor, N: tl.constexpr, BLOCK: tl.constexpr) -> None:
    at = tl.arange(0, BLOCK)
    tl.store(y + tl.program_id(0) * N + at, values.to(y.dtype.element_ty), at < N)


@triton.jit
def softmax(x: tl.tensor, y: tl.tensor, N: tl.constexpr, BLOCK: tl.constexpr) -> None:
    row = load_row(x, -float("inf"), N, BLOCK)
    powers = tl.exp(row - tl.max(row, 0))
    store_row(y, powers * (1 / tl.sum(powers, 0)), N, BLOCK)


@triton.jit
def logsumexp(x: tl.tensor, y: tl.tensor, N: tl.constexpr, BLOCK: tl.constexpr) -> None:
    row = load_row(x, -float("inf"), N, BLOCK)
    peak = tl.max(row, 0)
    tl.store(y + tl.program_id(0), peak + tl.log(tl.sum(tl.exp(row - peak), 0)))


@triton.jit
def rms_norm(
    x: tl.tensor, weight: tl.tensor, y: tl.tensor, N: tl.constexpr, BLOCK: tl.constexpr
) -> None:
    row, at = load_row(x, 0.0, N, BLOCK), tl.arange(0, BLOCK)
    normal = row * tl.rsqrt(tl.sum(row * row, 0) / N + 1e-5)
    store_row(y, normal * tl.load(weight + at, at < N), N, BLOCK)


@triton.jit
def layer_norm(
    x: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    y: tl.tensor,
    N: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    row, at = load_row(x, 0.0, N, BLOCK), tl.arange(0, BLOCK)
    centred = tl.where(at < N, row - tl.sum(row, 0) / N, 0.0)
    normal = centred * tl.rsqrt(tl.sum(centred * centred, 0) / N + 1e-5)
    store_row(y, normal * tl.load(weight + at, at < N) + tl.load(bias + at, at < N), N, BLOCK)


@triton.jit
def top_k(
    x: tl.tensor, values: tl.tensor, indices: tl.tensor, N: tl.constexpr, BLOCK: tl.constexpr
) -> None:
    row = load_row(x, -float("inf"), N, BLOCK)
    for place in range(8):
        value, index = tl.max(row, 0, return_indices=True)
        tl.store(values + tl.program_id(0) * 8 + place, value)
        tl.store(indices + tl.program_id(0) * 8 + place, index)
        row = tl.where(tl.arange(0, BLOCK) == index, -float("inf"), row)


@triton.jit
def quantize_fp8(
    x: tl.tensor, y: tl.tensor, scales: tl.tensor, N: tl.constexpr, BLOCK: tl.constexpr
) -> None:
    top: tl.constexpr = 240.0 if y.dtype.element_ty == tl.float8e4b8 else 448.0
    row = load_row(x, 0.0, N, BLOCK)
    largest = tl.max(tl.abs(row), 0)
    store_row(y, row * (top / largest), N, BLOCK)
    tl.store(scales + tl.program_id(0), largest / top)


@triton.jit
def dequantize_fp8(x: tl.tensor, y: tl.tensor, N: tl.constexpr, BLOCK: tl.constexpr) -> None:
    store_row(y, load_row(x, 0.0, N, BLOCK) * 0.5, N, BLOCK)


@triton.jit
def quantize_mxfp4(
    x: tl.tensor, y: tl.tensor, scales: tl.tensor, N: tl.constexpr, BLOCK: tl.constexpr
) -> None:
    blocks = load_row(x, 0.0, N, BLOCK).reshape(BLOCK // 32, 32)
    scale = tl.maximum((tl.max(tl.abs(blocks), 1).to(tl.int32, bitcast=True) >> 23) - 2, 0)
    size = tl.abs(blocks) * ((254 - scale) << 23).to(tl.float32, bitcast=True)[:, None]
    size = tl.minimum(size, 6.0)
    exponent = tl.maximum(size.to(tl.int32, bitcast=True) >> 23, 127)
    rounded = size + ((exponent + 22) << 23).to(tl.float32, bitcast=True)
    codes = 2 * (exponent - 127) + (rounded.to(tl.int32, bitcast=True) & 7)
    low, high = (codes | tl.where(blocks < 0, 8, 0)).reshape(BLOCK // 2, 2).split()
    store_row(y, low | high << 4, N // 2, BLOCK // 2)
    store_row(scales, scale, N // 32, BLOCK // 32)


@triton.jit
def dequantize_mxfp4(
    x: tl.tensor, scales: tl.tensor, y: tl.tensor, N: tl.constexpr, BLOCK: tl.constexpr
) -> None:
    pairs, blocks = tl.arange(0, BLOCK // 2), tl.arange(0, BLOCK // 32)
    both = tl.load(x + tl.program_id(0) * (N // 2) + pairs, pairs < N // 2).to(tl.uint16)
    scale = tl.load(scales + tl.program_id(0) * (N // 32) + blocks, blocks < N // 32)
    codes = tl.join(both & 15, both >> 4).reshape(BLOCK // 32, 32)
    halves = ((codes & 8) << 12 | (codes & 7) << 9).to(tl.uint16).to(tl.float16, bitcast=True)
    factor = (scale.to(tl.int32) << 23).to(tl.float32, bitcast=True) * 16384.0
    store_row(y, (halves.to(tl.float32) * factor[:, None]).reshape(BLOCK), N, BLOCK)
