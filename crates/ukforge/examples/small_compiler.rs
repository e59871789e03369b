//! A compiler for one operation, the row-wise argmax of an f32 matrix, that uses a ukernel where it
//! can and its own code where it cannot.
//!
//!     cargo run --example small_compiler -- MI300X gfx1100 gfx1031

use std::{env, error::Error};

use ukforge_compiler::{CodeObject, Compiler, Input, Options, Toolchain};
use ukforge_toc::{Refusal, Target};

const UKERNEL: &str = "uk_amdgpu_argmax_f32i32";

/// Both lowerings are launched with one wave for each row.
const KERNEL_HEADER: &str = "
#include <ukforge/device.h>
UK_KERNEL void row_argmax(const UK_GLOBAL uk_f32 *rows, UK_GLOBAL uk_i32 *out, uk_i64 length)";

const CALL_UKERNEL: &str = "{
  void uk_amdgpu_argmax_f32i32(const uk_f32 *, uk_i64, uk_f32 *, uk_i64, uk_i32 *, uk_i64, uk_i64, bool);
  uk_i64 row = uk_workgroup_id_x();
  uk_amdgpu_argmax_f32i32((const uk_f32 *)rows, row * length, nullptr, 0, (uk_i32 *)out, row, length, false);
}";

/// The same answer, from one lane alone.
const OWN_LOOP: &str = "{
  if (uk_thread_id_x() != 0 || length <= 0) return;
  const UK_GLOBAL uk_f32 *row = rows + uk_workgroup_id_x() * length;
  uk_i32 best = 0;
  for (uk_i64 at = 1; at < length && row[best] == row[best]; at++)
    if (!(row[at] <= row[best])) best = (uk_i32)at;
  out[uk_workgroup_id_x()] = best;
}";

/// Returns a code object, and the reason if it had to do without the ukernel.
fn compile(
    compiler: &Compiler,
    target: Target,
) -> Result<(Vec<u8>, Option<Refusal>), Box<dyn Error>> {
    // The lowering decision is a table look-up: no LLVM is running yet.
    let refusal = compiler.lookup(target, UKERNEL).err();
    let body = if refusal.is_none() { CALL_UKERNEL } else { OWN_LOOP };
    let kernel = Input::c("row_argmax.c", format!("{KERNEL_HEADER} {body}"));
    Ok((compiler.compile(&kernel, &Options::new(target))?.bytes, refusal))
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut names: Vec<String> = env::args().skip(1).collect();
    if names.is_empty() {
        names = ["MI300X", "gfx1100", "gfx1031"].map(String::from).into();
    }
    let compiler = Compiler::new(Toolchain::find()?, [ukforge_embedded::TOC.clone()]);
    for name in names {
        let target: Target = name.parse().map_err(|error| format!("{name}: {error}"))?;
        let (bytes, refusal) = compile(&compiler, target)?;
        match refusal {
            None => println!("{target}: lowered to {UKERNEL}"),
            Some(refusal) => println!("{target}: fell back, since {refusal}"),
        }
        for kernel in CodeObject::parse(&bytes)?.kernels {
            println!(
                "  {}: a code object of {} bytes, {} VGPRs",
                kernel.name,
                bytes.len(),
                kernel.vgprs
            );
        }
    }
    Ok(())
}

#[test]
fn lowers_on_an_embedded_arch_and_falls_back_on_another() {
    let toc = &ukforge_embedded::TOC;
    let compiler = Compiler::new(Toolchain::find().unwrap(), [toc.clone()])
        .with_cache(ukforge_compiler::Cache::off());
    let embedded = toc.archs().iter().next().unwrap();
    let other = ukforge_toc::Arch::all().find(|&arch| toc.tables_for(arch).count() == 0).unwrap();
    for (arch, falls_back) in [(embedded, false), (other, true)] {
        let (bytes, refusal) = compile(&compiler, arch.into()).unwrap();
        assert_eq!(refusal.is_some(), falls_back);
        assert_eq!(CodeObject::parse(&bytes).unwrap().target_id, arch.name());
    }
}
