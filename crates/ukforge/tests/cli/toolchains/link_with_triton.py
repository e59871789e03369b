"""Links bitcode into a kernel with the LLVM inside Triton, as its own back end does.

Each line of standard input is: ARCH WAVE_SIZE OUTPUT CALLER.bc UKERNEL.bc
The kernel `k(a, b, c, n)` only calls the caller's `call`.
"""

import sys
from pathlib import Path

from triton._C.libtriton import amd, ir, llvm

POINTER = "!llvm.ptr<1>"
TYPES = f"{POINTER}, {POINTER}, {POINTER}, i32"
KERNEL = f"""module {{
  llvm.func @call({TYPES}) attributes {{convergent}}
  llvm.func amdgpu_kernelcc @k(%a: {POINTER}, %b: {POINTER}, %c: {POINTER}, %n: i32)
      attributes {{convergent, rocdl.flat_work_group_size = "1,256"}} {{
    llvm.call @call(%a, %b, %c, %n) : ({TYPES}) -> ()
    llvm.return
  }}
}}"""


def link(kernel: object, arch: str, wave_size: str, output: str, *libraries: str) -> None:
    features = f"+wavefrontsize{wave_size}"
    context = llvm.context()
    module = llvm.to_module(kernel, context)
    amd.attach_target_triple(module)
    llvm.attach_datalayout(module, amd.TARGET_TRIPLE, arch, features)
    amd.set_abi_version(module, 500)
    llvm.link_extern_libs(module, list(libraries))
    llvm.optimize_module(module, llvm.OPTIMIZE_O3, arch, features, [], False)
    assembly = llvm.translate_to_asm(
        str(module), amd.TARGET_TRIPLE, arch, features, [], False, False
    )
    # The module must go before its context.
    del module
    Path("kernel.o").write_bytes(amd.assemble_amdgcn(assembly, arch, features))
    amd.link_hsaco("kernel.o", output)


def main() -> None:
    context = ir.context()
    ir.load_dialects(context)
    amd.load_dialects(context)
    llvm.init_targets()
    Path("kernel.mlir").write_text(KERNEL)
    kernel = ir.parse_mlir_module("kernel.mlir", context)
    for line in sys.stdin:
        link(kernel, *line.split())


if __name__ == "__main__":
    main()
