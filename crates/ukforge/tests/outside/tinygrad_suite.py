"""Runs tinygrad's hardware tests, whose expected values come from real GPUs, on the simulator.

They hand machine code to one function, which is replaced here. They leave out waits and store
registers that were never written, so the checks are off.
"""

import ctypes
import functools
import importlib
import os
import sys
import unittest

import numpy as np
import simulate

MIN_RIGHT = 770
ARCHS = {"rdna3": "gfx1100", "rdna4": "gfx1201", "cdna": "gfx950"}
KERNEL = """
.text
.globl k
.p2align 8
k:
  .byte {code}
.rodata
.p2align 6
.amdhsa_kernel k
  .amdhsa_next_free_vgpr 256
  .amdhsa_next_free_sgpr 96
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_group_segment_fixed_size 65536
  .amdhsa_private_segment_fixed_size 65536
  {setting}
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - {{.name: k, .symbol: k.kd, .kernarg_segment_size: 8, .kernarg_segment_align: 8,
     .group_segment_fixed_size: 65536, .private_segment_fixed_size: 65536, .sgpr_count: 96,
     .vgpr_count: 256, .wavefront_size: {lanes}, .max_flat_workgroup_size: 1024,
     .args: [{{.offset: 0, .size: 8, .value_kind: global_buffer}}]}}
.end_amdgpu_metadata
"""


def run_asm(code: int, size: int, *launch: int, arch: str = "rdna3") -> int:
    threads, address = launch[3:6], ctypes.c_uint64.from_address(launch[6]).value
    # Only the caller knows how large its buffer is, and which wave size its code is for.
    caller = sys._getframe(1)
    out = caller.f_locals["out_buf"]
    assert ctypes.addressof(out) == address
    lanes = 64 if arch == "cdna" or "wave64" in caller.f_code.co_name else 32
    setting = "accum_offset 256" if arch == "cdna" else f"wavefront_size32 {int(lanes == 32)}"
    listed = ",".join(map(str, ctypes.string_at(code, size)))
    text = KERNEL.format(code=listed, setting=f".amdhsa_{setting}", lanes=lanes)
    code_object = simulate.assemble(text, ARCHS[arch], *["-mwavefrontsize64"] * (lanes == 64))
    flags = [
        "--no-checks",
        "--skip-check=out-of-bounds,undefined",
        simulate.shape("threads", threads),
    ]
    faults = simulate.run(code_object, [simulate.Out(np.frombuffer(out, np.uint8))], *flags).faults
    assert not faults, simulate.describe(faults[0])
    return 0


def main() -> None:
    root = os.environ["UKFORGE_TEST_TINYGRAD"]
    sys.path.insert(0, root)
    vars(importlib.import_module("test.mockgpu.amd.emu"))["run_asm"] = run_asm
    # The code that fetches a CDNA test's output address is never run on hardware. It leaves out the
    # bit that makes its offset a number, so that by AMD's guide it would add s0.
    cdna = vars(importlib.import_module("tinygrad.runtime.autogen.amd.cdna.ins"))
    cdna["s_load_dwordx2"] = functools.partial(cdna["s_load_dwordx2"], imm=1)
    result = unittest.TestResult()
    unittest.defaultTestLoader.discover(f"{root}/test/amd/hw", top_level_dir=root).run(result)
    stopped = {
        getattr(test, "test_case", test).id(): log for test, log in result.errors + result.failures
    }
    unsupported = [name for name, log in stopped.items() if "simulate.Unsupported" in log]
    for name, log in stopped.items():
        cause = log.split("Unsupported: " if name in unsupported else "Error: ")[-1]
        print(
            "unsupported" if name in unsupported else "WRONG", name, " ".join(cause.split())[:200]
        )
    wrong, skipped = len(stopped) - len(unsupported), len(result.skipped)
    right = result.testsRun - len(stopped) - skipped
    print(f"{right} right, {wrong} wrong, {len(unsupported)} unsupported, {skipped} skipped")
    sys.exit(wrong > 0 or right < MIN_RIGHT)


if __name__ == "__main__":
    main()
