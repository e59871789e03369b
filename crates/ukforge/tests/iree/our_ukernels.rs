//! After `ukforge iree attach`, IREE calls our ukernels, inlines them, and gives right answers.

use std::{fs, process::Command};

use anyhow::{Result, ensure};
use ukforge_bench::{
    argmax::Argmax,
    harness::{DATA_TILING, Module, Tensor, UKERNELS, data::scattered},
    matmul::Matmul,
};

use crate::attach;

/// No multiple of a wave or of a load.
const RAGGED: usize = 1237;

fn argmax(element: &'static str, index: &'static str) -> Argmax {
    Argmax { element, index, sizes: [6, RAGGED], is_dynamic: true }
}

/// Ties, all NaN, all -inf, two NaNs, a masked row, and the largest element last.
fn awkward_rows() -> Vec<f32> {
    let row = |element: &dyn Fn(usize, f32) -> f32| -> Vec<f32> {
        let plain = scattered(5, RAGGED, 127).into_iter().enumerate();
        plain.map(|(at, value)| element(at, value as f32)).collect()
    };
    [
        row(&|_, value| value),
        row(&|_, _| f32::NAN),
        row(&|_, _| f32::NEG_INFINITY),
        row(&|at, value| if at % 500 == 499 { f32::NAN } else { value }),
        row(&|at, value| if at % 97 == 96 { value } else { f32::NEG_INFINITY }),
        row(&|at, value| if at == RAGGED - 1 { 128.0 } else { value }),
    ]
    .concat()
}

fn check_argmax(module: &Module, argmax: &Argmax) -> Result<()> {
    let call = module.ukernel_call(&argmax.check_on(module, &awkward_rows())?)?;
    let name = format!("argmax_{}{}", argmax.element, argmax.index);
    ensure!(call.is_ours && call.ukernel == name, "{call:?}");
    Ok(())
}

fn argmaxes(arch: &str) -> Result<()> {
    let argmaxes = [
        argmax("f32", "i32"),
        argmax("f16", "i64"),
        Argmax { is_dynamic: false, ..argmax("bf16", "i32") },
    ];
    let mlir = attach(&argmaxes.each_ref().map(Argmax::mlir).concat(), arch, &[])?;
    let module = Module::compile(&mlir, arch, &[UKERNELS])?;
    argmaxes.iter().try_for_each(|argmax| check_argmax(&module, argmax))
}

/// A matmul, and the intrinsic and tile that IREE picks for it.
type Case = (Matmul, &'static str, [u32; 5]);

/// Several workgroups, at least three K steps, and a ragged end each way.
fn dynamic(element: &'static str) -> Matmul {
    Matmul { element, sizes: [130, 45, 150], is_dynamic: true }
}

fn fixed(element: &'static str, sizes: [usize; 3]) -> Matmul {
    Matmul { element, sizes, is_dynamic: false }
}

fn matmuls(arch: &str, cases: &[Case]) -> Result<()> {
    let mlir: String = cases.iter().map(|(matmul, ..)| matmul.mlir()).collect();
    let flags = [&DATA_TILING[..], &[UKERNELS, "--iree-input-demote-f64-to-f32=false"]].concat();
    let module = Module::compile(&attach(&mlir, arch, &[])?, arch, &flags)?;
    for (matmul, intrinsic, tile) in cases {
        let call = module.ukernel_call(&matmul.check(&module)?)?;
        let is_expected = call.ukernel == format!("multi_mma_mfma_{intrinsic}");
        ensure!(call.is_ours && is_expected && call.constants == tile, "{intrinsic}: {call:?}");
    }
    Ok(())
}

macro_rules! archs {
    ($($arch:ident $(: $cases:expr)?;)*) => {$(
        mod $arch {
            use super::*;

            #[test]
            #[ignore = "needs IREE"]
            fn argmax_is_ours_and_right() -> Result<()> {
                argmaxes(stringify!($arch))
            }

            $(
                #[test]
                #[ignore = "needs IREE"]
                fn multi_mma_is_ours_and_right() -> Result<()> {
                    matmuls(stringify!($arch), &$cases)
                }
            )?
        }
    )*};
}

/// A static shape gets a small tile, which compiles much faster.
const SMALL: [usize; 3] = [70, 45, 300];

archs! {
    // IREE cannot data-tile bf16 here.
    gfx908: [
        (dynamic("i8"), "i32_16x16x16_i8", [4, 1, 2, 4, 4]),
        (fixed("f16", SMALL), "f32_16x16x16_f16", [1, 1, 1, 1, 2]),
        (fixed("f32", SMALL), "f32_16x16x4_f32", [1, 1, 1, 1, 4]),
    ];
    gfx90a: [
        (dynamic("i8"), "i32_16x16x16_i8", [4, 1, 2, 4, 4]),
        (fixed("f16", SMALL), "f32_16x16x16_f16", [1, 1, 1, 1, 2]),
        (fixed("bf16", SMALL), "f32_16x16x8_bf16", [1, 1, 1, 1, 4]),
        (fixed("f32", SMALL), "f32_16x16x4_f32", [1, 1, 1, 1, 4]),
    ];
    gfx942: [
        (dynamic("i8"), "i32_16x16x32_i8", [4, 2, 4, 2, 2]),
        (dynamic("f16"), "f32_16x16x16_f16", [4, 2, 4, 2, 2]),
        (dynamic("f64"), "f64_16x16x4_f64", [4, 1, 2, 4, 2]),
    ];
    gfx950: [
        (dynamic("i8"), "i32_16x16x64_i8", [4, 2, 4, 2, 1]),
        (dynamic("f16"), "f32_16x16x32_f16", [4, 2, 4, 2, 1]),
        (fixed("bf16", SMALL), "f32_16x16x32_bf16", [1, 1, 1, 1, 1]),
        (fixed("f8E4M3FN", SMALL), "f32_16x16x128_f8e4m3fn", [1, 1, 1, 1, 1]),
        (fixed("f32", SMALL), "f32_16x16x4_f32", [1, 1, 1, 1, 4]),
    ];
    gfx1100;
    gfx1201;
    gfx1250;
}

#[test]
#[ignore = "needs IREE"]
fn static_multi_mma_is_ours_and_right_on_gfx942() -> Result<()> {
    let cases = [
        // The tile of 1024 cubed, with less to simulate.
        (fixed("i8", [1024, 1024, 64]), "i32_16x16x32_i8", [2, 1, 1, 4, 2]),
        (fixed("i8", [256, 256, 256]), "i32_16x16x32_i8", [1, 1, 1, 1, 2]),
        (fixed("i8", [16, 256, 256]), "i32_16x16x32_i8", [1, 1, 1, 1, 2]),
        (fixed("bf16", SMALL), "f32_16x16x16_bf16", [1, 1, 1, 1, 2]),
        (fixed("f8E4M3FNUZ", SMALL), "f32_16x16x32_f8e4m3fnuz", [1, 1, 1, 1, 2]),
        (fixed("f32", SMALL), "f32_16x16x4_f32", [1, 1, 1, 1, 4]),
    ];
    matmuls("gfx942", &cases)
}

#[test]
#[ignore = "needs IREE"]
fn without_attaching_the_ukernel_is_irees_own() -> Result<()> {
    let argmax = argmax("f32", "i32");
    let module = Module::compile(&argmax.mlir(), "gfx942", &[UKERNELS])?;
    ensure!(!module.ukernel_call(&argmax.check(&module)?)?.is_ours);
    Ok(())
}

#[test]
#[ignore = "needs IREE"]
fn iree_takes_each_form_of_file() -> Result<()> {
    let argmax = argmax("f32", "i32");
    let resources = "{-# dialect_resources: {builtin: {blob: \"0x0100000007\"}} #-}";
    let other = "#hal.executable.object<{path = \"other.bc\", data = dense<7> : vector<1xi8>}>";
    for form in [
        format!(
            "\u{feff}// module {{\nutil.global private @g = 1 : i32\n#a = // }}\n 1\nF\n{resources}"
        )
        .replace('\n', "\r\n"),
        format!(
            "#a = 1\nbuiltin.module @m attributes {{hal.executable.objects = [{other}]}} {{F}}"
        ),
        "\"builtin.module\"() ({F}) : () -> () loc(#l)\n#l = loc(\"module\":1:1)".into(),
    ] {
        let only = ["--only", "uk_amdgpu_argmax_f32i32"];
        let mlir = attach(&form.replace('F', &argmax.mlir()), "gfx1100", &only)?;
        // Objects for another arch stay.
        let mlir = attach(&attach(&mlir, "gfx942", &only)?, "gfx1100", &only)?;
        check_argmax(&Module::compile(&mlir, "gfx942", &[UKERNELS])?, &argmax)?;
    }
    Ok(())
}

#[test]
#[ignore = "needs IREE"]
fn a_users_ukernel_replaces_ours() -> Result<()> {
    let (example, built) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/iree"), tempfile::tempdir()?);
    let from = built.path().to_str().unwrap();
    let mut build = Command::new(env!("CARGO_BIN_EXE_ukforge"));
    build.args(["build", "--out", from]).current_dir(example).env("UKFORGE_CACHE", "");
    ensure!(build.output()?.status.success());
    let mlir = attach(&fs::read_to_string(format!("{example}/argmax.mlir"))?, "gfx942", &[])?;
    let module =
        Module::compile(&attach(&mlir, "gfx942", &["--from", from])?, "gfx942", &[UKERNELS])?;
    let rows = Tensor::new(&[2, 4], &[9f32, 1.0, 9.0, 2.0, 3.0, 8.0, 5.0, 4.0]);
    // The example prefers the last of equal elements, which no other argmax here does.
    assert_eq!(module.call("row_argmax", &[rows])?.results[0].values::<i32>(), [2, 1]);
    Ok(())
}
