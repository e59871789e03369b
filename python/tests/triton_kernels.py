"""Kernels of the kinds that people write in Triton and Gluon."""

import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl


@triton.jit
def softmax(y, x, stride, n, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    row = tl.load(x + tl.program_id(0) * stride + at, at < n, -float("inf")).to(tl.float32)
    weights = tl.exp(row - tl.max(row, 0))
    tl.store(y + tl.program_id(0) * n + at, weights / tl.sum(weights, 0), at < n)


@triton.heuristics({"BLOCK": lambda args: triton.next_power_of_2(args["x"].shape[1]) // 2})
@triton.jit
def layer_norm(y, x, gain, bias, n, epsilon, BLOCK: tl.constexpr):
    x, y = x + tl.program_id(0) * n, y + tl.program_id(0) * n
    sums, squares = tl.zeros([BLOCK], tl.float32), tl.zeros([BLOCK], tl.float32)
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        part = tl.load(x + at, at < n, 0.0).to(tl.float32)
        sums, squares = sums + part, squares + part * part
    mean = tl.sum(sums, 0) / n
    scale = tl.rsqrt(tl.sum(squares, 0) / n - mean * mean + epsilon)
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        normal = (
            (tl.load(x + at, at < n).to(tl.float32) - mean) * scale * tl.load(gain + at, at < n)
        )
        if bias is not None:
            normal += tl.load(bias + at, at < n)
        tl.store(y + at, normal, at < n)


@triton.jit
def matmul(c, a, b, m, n, k, b_strides, TILE: tl.constexpr, STEP: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, STEP):
        ks = start + tl.arange(0, STEP)
        left = tl.load(a + rows * k + ks[None, :], (rows < m) & (ks[None, :] < k), 0.0)
        at = ks[:, None] * b_strides[0] + columns * b_strides[1]
        total = tl.dot(left, tl.load(b + at, (ks[:, None] < k) & (columns < n), 0.0), total)
    tl.store(c + rows * n + columns, total, (rows < m) & (columns < n))


@triton.jit
def scaled_matmul(c, a, a_scales, b, b_scales, M: tl.constexpr, K: tl.constexpr):
    """A is MXFP8 and B is MXFP4, both with K last."""
    rows = tl.arange(0, M)
    left = tl.load(a + rows[:, None] * K + tl.arange(0, K)[None, :])
    right = tl.load(b + rows[None, :] * (K // 2) + tl.arange(0, K // 2)[:, None])
    blocks = rows[:, None] * (K // 32) + tl.arange(0, K // 32)[None, :]
    scales = tl.load(a_scales + blocks), tl.load(b_scales + blocks)
    total = tl.dot_scaled(left, scales[0], "e4m3", right, scales[1], "e2m1")
    tl.store(c + rows[:, None] * M + rows[None, :], total)


@triton.jit
def attention(out, q, k, v, length, scale, DEPTH: tl.constexpr, BLOCK: tl.constexpr):
    """Causal, with a running maximum and sum."""
    head, depths = tl.program_id(1) * length * DEPTH, tl.arange(0, DEPTH)
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    queries = tl.load(q + head + rows * DEPTH + depths, rows < length, 0.0)
    peak, total = tl.full([BLOCK], -float("inf"), tl.float32), tl.zeros([BLOCK], tl.float32)
    result = tl.zeros([BLOCK, DEPTH], tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * BLOCK, BLOCK):
        others = start + tl.arange(0, BLOCK)
        at, is_inside = head + others[:, None] * DEPTH + depths, others[:, None] < length
        scores = tl.dot(queries, tl.trans(tl.load(k + at, is_inside, 0.0))) * scale
        scores = tl.where(others[None, :] <= rows, scores, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights, decay = tl.exp(scores - new_peak[:, None]), tl.exp(peak - new_peak)
        peak, total = new_peak, total * decay + tl.sum(weights, 1)
        values = tl.load(v + at, is_inside, 0.0)
        result = tl.dot(weights.to(tl.float16), values, result * decay[:, None])
    tl.store(out + head + rows * DEPTH + depths, result / total[:, None], rows < length)


@triton.jit
def unmasked(y, x, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + at, at < n)
    tl.store(y + at, values)  # The mask is missing.


@triton.jit
def increment(x, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + at, tl.load(x + at, at < n) + 1, at < n)


@triton.jit
def count_and_broadcast(counter, y):
    """Every wave loads the count, and the first stores it while the others may not have."""
    count = tl.load(counter)
    tl.store(counter, count + 1)
    tl.store(y + tl.arange(0, 1024), count)


@triton.jit
def widen(y, x):
    tl.store(y + tl.arange(0, 4), tl.load(x + tl.arange(0, 4)).to(tl.float32))


@triton.jit
def increment_tile(tiles):
    tiles.store([0, 16], tiles.load([0, 16]) + 1)


@gluon.jit
def gluon_double(x, LAYOUT: gl.constexpr):
    at = gl.arange(0, 512, LAYOUT)
    gl.store(x + at, gl.load(x + at) * 2)
