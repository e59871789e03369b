//! The kernel that is compiled on demand. Its `variant` is a constant in the code, so that no two
//! variants have the same result.

use anyhow::{Result, ensure};
use ukforge_compiler::CodeObject;

/// As the Itanium C++ ABI spells it.
pub(crate) const SYMBOL: &str = "_Z5saxpyIfEvT_PKS0_PS0_j";

pub(crate) fn in_hip(variant: usize) -> String {
    format!(
        "template <typename T> __global__ void saxpy(T a, const T *x, T *y, unsigned n) {{
           unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
           if (at < n) y[at] += a * x[at] + {variant};
         }}
         template __global__ void saxpy(float, const float *, float *, unsigned);\n"
    )
}

pub(crate) fn in_c(variant: usize) -> String {
    format!(
        "#include <ukforge/device.h>
         UK_KERNEL void saxpy(float a, UK_GLOBAL const float *x, UK_GLOBAL float *y, unsigned n) {{
           unsigned at = __builtin_amdgcn_workgroup_id_x() * 256 + uk_thread_id_x();
           if (at < n) y[at] += a * x[at] + {variant};
         }}\n"
    )
}

/// Checks that a code object has this kernel alone.
pub(crate) fn check(code_object: &[u8], symbol: &str) -> Result<()> {
    let kernels = CodeObject::parse(code_object)?.kernels;
    let is_right =
        matches!(&kernels[..], [kernel] if kernel.name == symbol && kernel.code_bytes > 32);
    ensure!(is_right, "expected `{symbol}`, found {kernels:?}");
    Ok(())
}
