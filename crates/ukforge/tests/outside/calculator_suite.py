"""Holds sparse and multi-block matrix instructions against AMD's matrix instruction calculator.

The registers are filled at random. The calculator says which of their bits each element is, under
the instruction's modifiers, and NumPy multiplies what is found there.
"""

import csv
import os
import re
import subprocess
import sys

import ml_dtypes
import numpy as np
import simulate
from simulate import Array, Out

MACHINES = [
    ("cdna2", "gfx90a", 64),
    ("cdna3", "gfx942", 64),
    ("rdna4", "gfx1201", 32),
    ("rdna4", "gfx1201", 64),
]
TYPES = {
    "f64": np.float64,
    "f32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "i32": np.int32,
    "i8": np.int8,
    "iu8": np.uint8,
    "iu4": ml_dtypes.uint4,
}
FP8 = {
    "cdna3": {"fp8": ml_dtypes.float8_e4m3fnuz, "bf8": ml_dtypes.float8_e5m2fnuz},
    "rdna4": {"fp8": ml_dtypes.float8_e4m3fn, "bf8": ml_dtypes.float8_e5m2},
}
# The registers of each operand start at a multiple of this, in the order A, B, indices, D.
WORDS = 32
KERNEL = """
.text
.globl k
.p2align 8
k:
  {code}
  s_endpgm
.rodata
.p2align 6
.amdhsa_kernel k
  .amdhsa_next_free_vgpr 256
  .amdhsa_next_free_sgpr 8
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_{setting}
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - {{.name: k, .symbol: k.kd, .kernarg_segment_size: 8, .kernarg_segment_align: 8,
     .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .sgpr_count: 8,
     .vgpr_count: 256, .wavefront_size: {lanes}, .max_flat_workgroup_size: 64,
     .args: [{{.offset: 0, .size: 8, .value_kind: global_buffer}}]}}
.end_amdgpu_metadata
"""
rng = np.random.default_rng(0)


def calculator(*arguments: str) -> list[str]:
    script = os.path.join(os.environ["UKFORGE_TEST_CALCULATOR"], "matrix_calculator.py")
    return subprocess.check_output([sys.executable, script, *arguments], text=True).splitlines()


def layout(*arguments: str) -> Array:
    """For each block, row and column: the lane, and the first bit through the registers."""
    blocks: dict[int, list[list[tuple[int, int]]]] = {}
    current = [0]
    for cells in csv.reader(calculator(*arguments, "--register-layout", "--csv")[2:]):
        if cells and cells[0].startswith("Block"):
            current = [int(it) for it in re.findall(r"\d+", ",".join(cells))]
        elif cells and cells[0].isdigit():
            found = (
                re.match(r"v(?:\[\d+:)?(\d+)]?{(\d+)}(?:\.\[\d+:(\d+)])?", it) for it in cells[1:]
            )
            row = [(int(it[2]), 32 * int(it[1]) + int(it[3] or 0)) for it in found if it]
            for block in current:
                blocks.setdefault(block, []).append(row)
    return np.array([blocks[block] for block in sorted(blocks)])


def element_bits(dtype: type) -> int:
    return 4 if dtype == ml_dtypes.uint4 else 8 * np.dtype(dtype).itemsize


def filled(dtype: type) -> tuple[Array, Array]:
    """Small numbers for each lane, and the registers that hold them."""
    least = 0 if dtype in (np.uint8, ml_dtypes.uint4) else -2
    values = rng.integers(least, 3, (64, 32 * WORDS // element_bits(dtype)))
    encoded = values.astype(np.float32).astype(dtype)
    return values, (simulate.pack_nibbles(encoded) if element_bits(dtype) == 4 else encoded).view(
        np.uint32
    )


def execute(arch: str, lanes: int, instruction: str, registers: Array) -> None:
    offsets = range(0, 4 * WORDS, 4)
    code = ["s_load_dwordx2 s[0:1], s[0:1], 0", f"v_mul_u32_u24 v200, {16 * WORDS}, v0"]
    code += [
        f"global_load_dwordx4 v[{at}:{at + 3}], v200, s[0:1] offset:{4 * at}" for at in offsets
    ]
    code += [instruction]
    code += [
        f"global_store_dwordx4 v200, v[{at}:{at + 3}], s[0:1] offset:{4 * at}" for at in offsets
    ]
    setting = "accum_offset 256" if "gfx9" in arch else f"wavefront_size32 {int(lanes == 32)}"
    text = KERNEL.format(code="\n".join(code), setting=setting, lanes=lanes)
    code_object = simulate.assemble(text, arch, *["-mwavefrontsize64"] * (lanes == 64))
    assert not simulate.run(code_object, [Out(registers)], "--no-checks").faults


def is_right(generation: str, arch: str, lanes: int, name: str) -> bool | None:
    """None for an instruction that is dense and has one block."""
    base = ["-a", generation, "-i", name, *["-w", str(lanes)] * (generation == "rdna4")]
    d_at, is_sparse = layout(*base, "-D"), name.startswith(("v_smfmac", "v_swmmac"))
    if len(d_at) == 1 and not is_sparse:
        return None
    result, *factors = re.findall(r"(?:bf|fp|f|iu|i)\d+", name.split("_", 2)[2])
    types = [(TYPES | FP8.get(generation, {}))[it] for it in (factors[0], factors[-1], result)]
    (a, a_words), (b, b_words), (c, c_words) = map(filled, types)
    bits = [element_bits(it) for it in types]
    a_flags: list[str] = []
    b_flags: list[str] = []
    modifiers = ""
    if is_sparse:
        # Take the last of the sets of indices that a register holds.
        last = 32 // (int(layout(*base, "-k")[..., 1].max()) + 4) - 1
        flag, spelling = ("--opsel", "index_key") if generation == "rdna4" else ("--abid", "abid")
        modifiers = f"{spelling}:{last}" if last else ""
    elif result != "f64":
        blgp = rng.integers(1, 8)
        a_flags, b_flags = ["--cbsz", "1", "--abid", "1"], ["--blgp", str(blgp)]
        modifiers = f"cbsz:1 abid:1 blgp:{blgp}"
    a_at, b_at = layout(*base, "-A", *a_flags), layout(*base, "-B", *b_flags)
    left = a[a_at[..., 0], a_at[..., 1] // bits[0]]
    nibbles = rng.choice([0b0100, 0b1000, 0b1100, 0b1001, 0b1101, 0b1110], (64, 8 * WORDS))
    if is_sparse:
        at = layout(*base, "-k", flag, str(last))
        chosen, k = nibbles[at[..., 0], at[..., 1] // 4], np.arange(a_at.shape[2]) % 4
        second = a[a_at[..., 0], a_at[..., 1] // bits[0] + 1]
        left = np.where(k == chosen % 4, left, np.where(k == chosen // 4, second, 0))
    d_index = d_at[..., 0], d_at[..., 1] // bits[2]
    expected = left @ b[b_at[..., 0], b_at[..., 1] // bits[1]] + c[d_index]

    def span(number: int, at: Array, width: int) -> str:
        return f"v[{number * WORDS}:{number * WORDS + (at[..., 1].max() + width - 1) // 32}]"

    d = span(3, d_at, bits[2])
    operands = [
        d,
        span(0, a_at, bits[0]),
        span(1, b_at, bits[1]),
        f"v{2 * WORDS}" if is_sparse else d,
    ]
    indices = simulate.pack_nibbles(nibbles.astype(np.uint8)).view(np.uint32)
    registers = np.concatenate([a_words, b_words, indices, c_words], axis=1)
    execute(arch, lanes, f"{name} {', '.join(operands)} {modifiers}", registers)
    actual = registers[:, 3 * WORDS :].copy().view(types[2])[d_index]
    return bool((actual == expected.astype(np.float64).astype(types[2])).all())


def main() -> None:
    verdicts = {}
    for generation, arch, lanes in MACHINES:
        for name in [line.strip() for line in calculator("-a", generation, "-L")[1:]]:
            verdicts[f"{name} on {arch}, wave{lanes}"] = is_right(generation, arch, lanes, name)
    wrong = [name for name, verdict in verdicts.items() if verdict is False]
    right = sum(verdict is True for verdict in verdicts.values())
    print(f"{right} right, {len(wrong)} wrong", *wrong, sep="\n")
    sys.exit(bool(wrong) or not right)


if __name__ == "__main__":
    main()
