"""Runs AITER's hand-written GEMMs and attention, as AMD ships them, and compares with NumPy.

Each runs with every check on, to list its reports, and again without, for its answer. Arguments
choose the kernels whose paths hold one of them.
"""

import csv
import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import simulate
from simulate import Array, Out

BF16 = ml_dtypes.bfloat16
NULL = "u64=0"
Row = dict[str, str]
rng = np.random.default_rng(0)


@dataclass
class Case:
    """The fields of the kernel's one struct, its grid, and what `out` must then hold."""

    fields: list[object]
    groups: list[int]
    out: Array
    expected: Array
    threads: int = 256
    tolerance: float = 2**-7


def integers(*shape: int) -> Array:
    return rng.integers(-2, 3, shape)


def preshuffled(weights: Array) -> Array:
    """Blocks of 16 rows by 16 bytes lie together, in the order of k."""
    rows = weights.view(np.uint8).reshape(len(weights) // 16, 16, -1, 16)
    return rows.transpose(0, 2, 1, 3)


def shuffled_scales(scales: Array) -> Array:
    padded = np.pad(scales, [(0, -len(scales) % 256), (0, 0)], constant_values=127)
    return padded.reshape(len(padded) // 32, 2, 16, -1, 2, 4).transpose(0, 3, 5, 2, 4, 1)


def bf16_gemm(row: Row, arch: str) -> Case:
    m, n, k = 2 * int(row["tileM"]), 2 * int(row["tileN"]), 512
    a, b, out = integers(m, k).astype(BF16), integers(n, k).astype(BF16), np.zeros((m, n), BF16)
    weights = preshuffled(b) if row["bPreshuffle"] == "1" else b
    strides = [2 * n, 0, 2 * n, 0, 2 * k, 0, 2 * k, 0]
    fields = [Out(out), NULL, a, weights, 1.0, 0.0, *strides, m, n, k, 1, 1, NULL, 0]
    fields += [Out(np.zeros(1024, np.uint32))]
    return Case(fields, [2, 2], out, a.astype(float) @ b.astype(float).T)


def i8_gemm(row: Row, arch: str) -> Case:
    m, n, k = 2 * int(row["tile_m"]), 2 * int(row["tile_n"]), 1024
    a, b, out = (
        integers(m, k).astype(np.int8),
        integers(n, k).astype(np.int8),
        np.zeros((m, n), BF16),
    )
    a_scale, b_scale, bias = (rng.uniform(0.5, 1, size).astype(np.float32) for size in (m, n, n))
    fields = [Out(out), a, preshuffled(b), a_scale, b_scale, bias, m, n, k, k, k, 2 * n, 1]
    return Case(fields, [2, 2], out, a.astype(float) @ b.T * np.outer(a_scale, b_scale) + bias)


def fp8_gemm(row: Row, arch: str) -> Case:
    m, n, k = 2 * int(row["tile_m"]), 2 * int(row["tile_n"]), 1024
    fp8 = ml_dtypes.float8_e4m3fnuz if arch == "gfx942" else ml_dtypes.float8_e4m3fn
    a, b, out = integers(m, k).astype(fp8), integers(n, k).astype(fp8), np.zeros((m, n), BF16)
    a_scale, b_scale = (
        rng.uniform(0.5, 1, (rows, k // 128)).astype(np.float32) for rows in (m, n // 128)
    )
    fields = [Out(out), a, preshuffled(b), a_scale.T, b_scale, np.zeros(n, np.float32)]
    fields += [m, n, k, k, k, 2 * n, 1, m, n // 128, k // 128]
    left = a.astype(float) * a_scale.repeat(128, 1)
    return Case(
        fields, [2, 2], out, left @ (b.astype(float) * b_scale.repeat(128, 0).repeat(128, 1)).T
    )


def fp4_gemm(row: Row, arch: str) -> Case:
    m, n, k = 2 * int(row["tile_M"]), 2 * int(row["tile_N"]), 1024
    a, b = (
        rng.integers(0, 16, (rows, k), np.uint8).view(ml_dtypes.float4_e2m1fn) for rows in (m, n)
    )
    a_scale, b_scale = (rng.integers(125, 130, (rows, k // 32), np.uint8) for rows in (m, n))
    out, weights = np.zeros((m, n), BF16), simulate.pack_nibbles(b)
    weights = preshuffled(weights) if row["bpreshuffle"] == "1" else weights
    fields = [Out(out), NULL, simulate.pack_nibbles(a), weights, 1.0, 0.0, 0, 0, n, 0, k, 0, k, 0]
    fields += [
        m,
        n,
        k,
        shuffled_scales(a_scale),
        shuffled_scales(b_scale),
        k // 32,
        0,
        k // 32,
        0,
        0,
    ]
    return Case(fields, [2, 2], out, simulate.scaled(a, a_scale) @ simulate.scaled(b, b_scale).T)


def attention(row: Row, arch: str) -> Case:
    length, heads, tile = 512, 2, int(row["ts_qo"])
    depth, width, is_causal = int(row["hdim_q"]), int(row["hdim_v"]), row["mask"] != "0"
    q, k, v = (
        rng.normal(size=(length, heads, last)).astype(BF16) for last in (depth, depth, width)
    )
    out, scale = np.zeros_like(v), depth**-0.5
    q_strides, v_strides = ([it.strides[0], it.strides[1], it.nbytes] for it in (q, v))
    fields = [
        Out(out),
        q,
        k,
        v,
        NULL,
        scale,
        length,
        q_strides[0],
        tile * q_strides[0],
        *q_strides[1:],
    ]
    fields += [1, *q_strides, 0, 0, length, depth, width, heads, *v_strides, *v_strides]
    fields += [NULL, NULL, 0, *[NULL] * 5, *[0] * 6]
    scores = np.einsum("qhd,khd->hqk", q.astype(float), k.astype(float)) * scale
    weights = np.tril(np.exp(scores)) if is_causal else np.exp(scores)
    expected = np.einsum("hqk,khd->qhd", weights / weights.sum(-1, keepdims=True), v.astype(float))
    is_wide = depth == 192
    tiles = length // tile // (2 if is_causal and not (is_wide and arch == "gfx942") else 1)
    groups = [heads, tiles] if is_wide and arch == "gfx942" else [tiles, heads]
    return Case(fields, groups, out, expected, 256 if is_wide else 512, 2**-5)


FAMILIES: dict[str, Callable[[Row, str], Case]] = {
    "bf16gemm": bf16_gemm,
    "i8gemm": i8_gemm,
    "fp8gemm_blockscale": fp8_gemm,
    "f4gemm": fp4_gemm,
    "fmha_v3_fwd": attention,
}


def kernels() -> Iterator[tuple[str, str, Path, Row]]:
    """Each arch, family and code object, with its row in AITER's own list."""
    for arch in ("gfx942", "gfx950"):
        for family in FAMILIES:
            folder = Path(os.environ["UKFORGE_TEST_AITER"], "hsa", arch, family)
            for table in folder.glob("*.csv"):
                for row in csv.DictReader(table.read_text().splitlines()):
                    # Of attention, these are the forms for bf16 and batches of one length.
                    if (row.get("dtype", "bf16"), row.get("mode", "0")) == ("bf16", "0"):
                        yield from ((arch, family, it, row) for it in folder.rglob(row["co_name"]))


def in_slots(fields: list[object]) -> Iterator[object]:
    """Each field takes 16 bytes."""
    for field in fields:
        if isinstance(field, int | float):
            yield from (f"{'u32' if isinstance(field, int) else 'f32'}={field}", "pad=12")
        else:
            yield from (field, "pad=8")


def kind_of(fault: dict[str, Any]) -> str:
    """Its first line, with the numbers left out."""
    return re.sub(r"\d+", "N", f"{fault['kind']}: {fault['message']}".splitlines()[0])


def main() -> None:
    reports: dict[str, list[str]] = defaultdict(list)
    right: dict[str, list[bool]] = defaultdict(list)
    unexplained = 0
    for arch, family, path, row in kernels():
        if not any(part in str(path) for part in sys.argv[1:] or [""]):
            continue
        case, code = FAMILIES[family](row, arch), path.read_bytes()
        fields = list(in_slots(case.fields))
        grid = [simulate.shape("groups", case.groups), f"--threads={case.threads}"]
        faults = simulate.run(code, fields, *grid, "--keep-going", as_struct=True).faults
        for kind, fault in {kind_of(fault): fault for fault in faults}.items():
            reports[kind].append(f"{arch}/{path.name}: {simulate.describe(fault)}")
        if faults:
            simulate.run(
                code,
                fields,
                *grid,
                "--no-checks",
                "--skip-check=out-of-bounds,barrier",
                as_struct=True,
            )
        error = np.abs(case.out.astype(float) - case.expected)
        bound = case.tolerance * (np.abs(case.expected) + np.abs(case.expected).mean())
        right[family].append(bool((error <= bound).all()))
        if not right[family][-1]:
            # The answer of a kernel with a race depends on the order of its waves.
            has_race = any(fault["kind"] == "race" for fault in faults)
            print(f"wrong, with {'a' if has_race else 'no'} race: {arch}/{path.name}")
            unexplained += not has_race
    for kind, examples in sorted(reports.items()):
        print(f"{len(examples)} kernels: {kind}\n    such as {examples[0]}")
    for family, verdicts in right.items():
        print(f"{family}: {sum(verdicts)} of {len(verdicts)} right")
    sys.exit(not right or unexplained > 0)


if __name__ == "__main__":
    main()
