"""Usage: rows.py ARCH TYPE LENGTH ROWS

Prints the estimated cycles of each row ukernel, and of Triton's kernel, for rows.rs.
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
import rows_triton
from triton.runtime.errors import OutOfResources

import ukforge
import ukforge.triton

# For each length, as docs/ukernels.md advises.
WAVES = {128: 1, 4096: 4, 32000: 16}
TYPES = {"f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16}
FP8 = {"gfx942": "float8_e4m3fnuz", "gfx950": "float8_e4m3fn"}
CHECKED_ROWS = 2
TOC = ukforge.BUILT_IN


@dataclass
class Array:
    """An argument with `width` elements for each row, or for all rows if it is shared."""

    dtype: Any
    width: int
    is_output: bool = False
    is_shared: bool = False

    def make(self, rows: int) -> Any:  # noqa: ANN401
        shape = (1 if self.is_shared else rows, self.width)
        if self.is_output:
            return np.zeros(shape, self.dtype)
        random = np.random.default_rng(self.width)
        # The rows repeat, since drawing them all would take most of the time.
        some = (
            random.integers(120, 135, (16, self.width))
            if self.dtype == np.uint8
            else random.normal(size=(16, self.width))
        )
        return np.resize(some.astype(self.dtype), shape)


@dataclass
class Job:
    name: str
    ukernel: str
    arrays: list[Array]
    scalars: str = ""
    returns: bool = False
    """Whether the last array takes the ukernel's result."""


def jobs(arch: str, name: str, n: int) -> Iterator[Job]:
    x, y = Array(TYPES[name], n), Array(TYPES[name], n, is_output=True)
    shared, result = Array(TYPES[name], n, is_shared=True), Array(np.float32, 1, True)
    fp8, short = np.dtype(FP8[arch]), FP8[arch].replace("float8_", "f8")
    best = [Array(TYPES[name], 8, True), Array(np.int32, 8, True)]
    yield Job("softmax", f"softmax_{name}", [x, y])
    yield Job("logsumexp", f"logsumexp_{name}", [x, result], returns=True)
    yield Job("rms_norm", f"rms_norm_{name}", [x, shared, y], "1e-5f,")
    yield Job("layer_norm", f"layer_norm_{name}", [x, shared, shared, y], "1e-5f,")
    yield Job("top_k", f"top_k_{name}", [x, *best], "8,")
    yield Job(
        "quantize_fp8", f"quantize_{name}_{short}", [x, Array(fp8, n, True), result], returns=True
    )
    yield Job("dequantize_fp8", f"dequantize_{short}_{name}", [Array(fp8, n), y], "0.5f,")
    packed = [Array(np.uint8, n // 2, True), Array(np.uint8, n // 32, True)]
    yield Job("quantize_mxfp4", f"quantize_{name}_mxfp4", [x, *packed])
    packed = [Array(np.uint8, n // 2), Array(np.uint8, n // 32)]
    yield Job("dequantize_mxfp4", f"dequantize_mxfp4_{name}", [*packed, y])


def kernel(job: Job, n: int, waves: int) -> str:
    """A workgroup has one row."""
    strides = [0 if it.is_shared else it.width * np.dtype(it.dtype).itemsize for it in job.arrays]
    pointers = [f"(char *)p{at} + uk_workgroup_id_x() * {it}" for at, it in enumerate(strides)]
    store = f"if (!uk_thread_id_x()) *(float *)({pointers.pop()}) = result;" if job.returns else ""
    types = ["void *"] * len(pointers) + ["float" if "f" in job.scalars else "int"] * bool(
        job.scalars
    )
    return f"""#include <ukforge/device.h>
        {"float" if job.returns else "void"} uk_amdgpu_{job.ukernel}({", ".join(types)}, int, int);
        __attribute__((amdgpu_flat_work_group_size({64 * waves}, {64 * waves})))
        UK_KERNEL void k({", ".join(f"UK_GLOBAL char *p{at}" for at in range(len(strides)))}) {{
          {"float result = " * job.returns}
          uk_amdgpu_{job.ukernel}({", ".join(pointers)}, {job.scalars} {n}, {waves});
          {store}
        }}"""


def measure(arch: str, job: Job, n: int, rows: int) -> dict[str, object]:
    waves, theirs = WAVES[n], getattr(rows_triton, job.name)
    code = ukforge.compile(kernel(job, n, waves), arch=arch, tocs=[TOC])
    options: dict[str, Any] = {"N": n, "BLOCK": 1 << (n - 1).bit_length(), "arch": arch}

    ours, other = ([own.make(CHECKED_ROWS) for own in job.arrays] for _ in range(2))
    ukforge.run(code, groups=CHECKED_ROWS, threads=64 * waves, args=ours)
    ukforge.triton.run(theirs, (CHECKED_ROWS,), *other, **options)
    for own, peer in zip(ours, other, strict=True):
        np.testing.assert_allclose(
            own.astype(float), peer.astype(float), 0.01, 1e-5, err_msg=job.ukernel
        )

    args = [own.make(rows) for own in job.arrays]
    timing = ukforge.estimate(code, groups=rows, threads=64 * waves, args=args)
    # The second has as many waves as ours.
    peers = [
        ukforge.triton.estimate(theirs, (rows,), *args, num_warps=it, **options)
        for it in dict.fromkeys((4, waves))
    ]
    return {
        "ours": timing.cycles,
        "plain": peers[0].cycles,
        "tuned": min(peer.cycles for peer in peers),
    }


if __name__ == "__main__":
    arch, name = sys.argv[1:3]
    n, rows = map(int, sys.argv[3:])
    for job in jobs(arch, name, n):
        try:
            print(
                json.dumps({"job": job.name, "ukernel": job.ukernel} | measure(arch, job, n, rows))
            )
        except OutOfResources as error:
            print(f"Triton cannot run {job.ukernel} on rows of {n}: {error}", file=sys.stderr)
