"""Compiles a Triton kernel that calls a ukernel, ahead of time and with no GPU.

ukforge build
python compile.py ukforge-out requantize.hsaco
"""

import argparse
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.language import core

ARCH = "gfx942"
WAVE_SIZE = 64
UKERNEL = "demo_requantize"


@core.extern
def requantize(value: tl.tensor, shift: tl.tensor, _semantic: object = None) -> tl.tensor:
    """Calls the ukernel on each element."""
    symbols = {(tl.int32, tl.int32): (UKERNEL, tl.int32)}
    result: tl.tensor = core.extern_elementwise(
        "", "", [value, shift], symbols, is_pure=True, _semantic=_semantic
    )
    return result


@triton.jit
def requantize_all(
    source: tl.tensor, result: tl.tensor, count: tl.tensor, shift: tl.tensor, BLOCK: tl.constexpr
) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(source + at, mask=at < count)
    tl.store(result + at, requantize(values, shift).to(tl.int8), mask=at < count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("built", type=Path, help="the folder that `ukforge build` wrote")
    parser.add_argument("output", type=Path, help="the code object to write")
    arguments = parser.parse_args()
    bitcode = arguments.built / ARCH / f"{UKERNEL}.bc"
    if not bitcode.is_file():
        parser.error(f"there is no {bitcode}; run `ukforge build` first")

    types = {"source": "*i32", "result": "*i8", "count": "i32", "shift": "i32"}
    source = ASTSource(requantize_all, types | {"BLOCK": "constexpr"}, {"BLOCK": 256})
    # Triton links a library only if a function that is called has the key in its name.
    options = {"num_warps": 1, "extern_libs": {UKERNEL: str(bitcode)}}
    kernel = triton.compile(source, GPUTarget("hip", ARCH, WAVE_SIZE), options)
    arguments.output.write_bytes(kernel.asm["hsaco"])


if __name__ == "__main__":
    main()
