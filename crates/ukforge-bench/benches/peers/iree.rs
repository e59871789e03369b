//! Instructions that IREE's own kernels execute: with our ukernels, with its own, and with none.

use anyhow::{Result, ensure};
use half::f16;
use ukforge_bench::{
    argmax::Argmax,
    harness::{Module, NO_UKERNELS, Outcome, UKERNELS, attach},
};
use ukforge_compiler::Toolchain;
use ukforge_embedded::TOC;

use crate::{
    measure,
    report::{Goal, Row, Unit},
};

const LONG: usize = 32_000;
const SHORT: usize = 128;
/// IREE's codegen gives each lane whole rows, so it needs this many to use all of a wave.
const ROWS: usize = 256;

const UKERNEL: &str = "IREE's ukernel";
const CODEGEN: &str = "IREE's codegen";

/// Seeded numbers from a standard normal distribution, which f16 holds exactly.
pub(crate) fn normal(count: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut sample = || {
        let radius = (-2.0 * (1.0 - random.f32()).ln()).sqrt();
        f16::from_f32(radius * (std::f32::consts::TAU * random.f32()).cos()).to_f32()
    };
    (0..count).map(|_| sample()).collect()
}

pub(crate) fn argmax(_: &Toolchain) -> Result<Vec<Row>> {
    let plain = normal(ROWS * LONG);
    let keeps = |(at, &value): (usize, &f32)| if at % 101 == 7 { value } else { f32::NEG_INFINITY };
    let masked: Vec<f32> = plain.iter().enumerate().map(keeps).collect();
    let negative: Vec<f32> = plain.iter().map(|value| -value.abs()).collect();
    let mut rows = Vec::new();
    for arch in ["gfx942", "gfx1100"] {
        for (element, fewer) in [("f32", 6.0), ("f16", 8.0)] {
            let dynamic =
                |length| Argmax { element, index: "i32", sizes: [ROWS, length], is_dynamic: true };
            let fixed = |length| Argmax { is_dynamic: false, ..dynamic(length) };
            let mlir =
                [dynamic(LONG), fixed(LONG), fixed(SHORT)].each_ref().map(Argmax::mlir).concat();
            let ours =
                Module::compile(&attach(measure::program(), &mlir, arch, &[])?, arch, &[UKERNELS])?;
            let theirs = Module::compile(&mlir, arch, &[UKERNELS])?;
            let mut codegen = Module::compile(&mlir, arch, &[NO_UKERNELS])?;
            // On gfx1100 it has loads in flight to both halves of a register, one from LDS and
            // one from memory, which the simulator reports.
            codegen.has_checks = false;
            let per_row =
                |module: &Module, is_ours, form: &Argmax, values: &[f32]| -> Result<f64> {
                    let outcome = form.check_on(module, &values[..ROWS * form.sizes[1]])?;
                    check_origin(module, &outcome, is_ours)?;
                    let executed = outcome.dispatches.iter().map(|(_, run)| run.instructions());
                    Ok(executed.sum::<u64>() as f64 / ROWS as f64)
                };
            let name = |what| format!("argmax {element}, {arch}, {what}");
            let beside_ukernel = |what, length, values| -> Result<Row> {
                let count =
                    |module, is_ours| per_row(module, Some(is_ours), &dynamic(length), values);
                let row = Row::new(name(what), Unit::Instructions, count(&ours, true)?);
                Ok(row.against(UKERNEL, count(&theirs, false)?))
            };
            let beside_codegen = |what, length, values| -> Result<Row> {
                let best = |module, is_ours| -> Result<f64> {
                    let [dynamic, fixed] = [dynamic(length), fixed(length)]
                        .map(|form| per_row(module, is_ours, &form, values));
                    Ok(dynamic?.min(fixed?))
                };
                let row = Row::new(name(what), Unit::Instructions, best(&ours, Some(true))?);
                Ok(row.against(CODEGEN, best(&codegen, None)?))
            };
            rows.extend([
                beside_ukernel("row of 32,000", LONG, &plain)?.goal(Goal::Speedup(fewer)),
                beside_codegen("row of 32,000, best form", LONG, &plain)?.goal(Goal::Speedup(2.5)),
                beside_codegen("negative row of 32,000, best form", LONG, &negative)?,
                beside_codegen("row of 128, best form", SHORT, &plain)?,
                beside_ukernel("masked row of 32,000", LONG, &masked)?,
                beside_ukernel("row of 128", SHORT, &plain)?.goal(Goal::Within(1.0)),
            ]);
        }
    }
    Ok(rows)
}

/// `is_ours` is `None` where no ukernel may be called.
fn check_origin(module: &Module, outcome: &Outcome, is_ours: Option<bool>) -> Result<()> {
    let call = module.ukernel_call(outcome);
    ensure!(call.as_ref().ok().map(|call| call.is_ours) == is_ours, "unexpected: {call:?}");
    Ok(())
}

pub(crate) fn embedded_bytes(_: &Toolchain) -> Result<Vec<Row>> {
    let ukernels = || TOC.tables().flat_map(|table| table.ukernels());
    let bytes: usize = ukernels().map(|ukernel| ukernel.bitcode().len()).sum();
    let name = format!("Embedded bitcode, {} files", ukernels().count());
    Ok(vec![Row::new(name, Unit::Bytes, bytes as f64).goal(Goal::Under(6e6))])
}
