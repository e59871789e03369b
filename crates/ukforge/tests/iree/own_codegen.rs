//! Evidence for the simulator: with ukernels off, IREE's kernels are right and give no report.
//!
//! IREE has its own description of each matrix layout, so this is the check on gfx950's.

use anyhow::{Result, ensure};
use ukforge_bench::{
    argmax::Argmax,
    harness::{DATA_TILING, Module, NO_UKERNELS},
    matmul::Matmul,
};

fn plain(arch: &str, elements: &[&'static str]) -> Result<()> {
    let matmul = |&element| Matmul { element, sizes: [32, 64, 256], is_dynamic: false };
    let matmuls: Vec<Matmul> = elements.iter().map(matmul).collect();
    let argmaxes = [
        Argmax { element: "f32", index: "i32", sizes: [5, 777], is_dynamic: true },
        Argmax { element: "bf16", index: "i64", sizes: [70, 33], is_dynamic: true },
        Argmax { element: "f16", index: "i32", sizes: [3, 1024], is_dynamic: false },
    ];
    let mlir: String =
        matmuls.iter().map(Matmul::mlir).chain(argmaxes.iter().map(Argmax::mlir)).collect();
    let module = Module::compile(&mlir, arch, &[NO_UKERNELS])?;
    matmuls.iter().try_for_each(|matmul| matmul.check(&module).map(drop))?;
    argmaxes.iter().try_for_each(|argmax| argmax.check(&module).map(drop))
}

fn data_tiled(arch: &str) -> Result<()> {
    let matmuls = [
        Matmul { element: "i8", sizes: [130, 45, 150], is_dynamic: true },
        Matmul { element: "f16", sizes: [48, 32, 96], is_dynamic: false },
    ];
    let flags = [&DATA_TILING[..], &[NO_UKERNELS]].concat();
    let module = Module::compile(&matmuls.each_ref().map(Matmul::mlir).concat(), arch, &flags)?;
    for matmul in matmuls {
        ensure!(matmul.check(&module)?.dispatches.len() > 1, "nothing was packed");
    }
    Ok(())
}

/// IREE does not tile data for it yet.
#[test]
#[ignore = "needs IREE"]
fn matmuls_and_argmaxes_are_right_on_gfx1250() -> Result<()> {
    plain("gfx1250", &["i8", "f16", "bf16", "f32", "f8E4M3FN"])
}

macro_rules! archs {
    ($($arch:ident: $elements:expr;)*) => {$(
        mod $arch {
            #[test]
            #[ignore = "needs IREE"]
            fn matmuls_and_argmaxes_are_right() -> anyhow::Result<()> {
                super::plain(stringify!($arch), &$elements)
            }

            #[test]
            #[ignore = "needs IREE"]
            fn data_tiled_matmuls_are_right() -> anyhow::Result<()> {
                super::data_tiled(stringify!($arch))
            }
        }
    )*};
}

archs! {
    gfx90a: ["i8", "f16", "bf16", "f32"];
    gfx942: ["i8", "f16", "bf16", "f32", "f8E4M3FNUZ"];
    gfx950: ["i8", "f16", "bf16", "f32", "f8E4M3FN"];
    gfx1100: ["i8", "f16", "bf16"];
    gfx1201: ["i8", "f16", "bf16", "f8E4M3FN"];
}
