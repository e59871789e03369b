//! Estimated cycles of IREE's own code for the jobs of the row ukernels, which are in `rows.mlir`.

use anyhow::{Context, Result};
use ukforge_bench::harness::{Module, NO_UKERNELS, Tensor};
use ukforge_sim::timing::Product;
use ukforge_toc::Target;

/// The functions of `rows.mlir`, and how many of their arguments all rows share.
const JOBS: [(&str, usize); 6] = [
    ("softmax", 0),
    ("logsumexp", 0),
    ("rms_norm", 1),
    ("layer_norm", 2),
    ("quantize_fp8", 0),
    ("dequantize_fp8", 0),
];

/// Gives each job with the cycles of all its dispatches.
pub(crate) fn estimate(
    arch: &str,
    element: &str,
    rows: usize,
    length: usize,
) -> Result<Vec<(&'static str, f64)>> {
    let (fp8, top) = if arch == "gfx942" { ("f8E4M3FNUZ", "240.0") } else { ("f8E4M3FN", "448.0") };
    let (widen, narrow, bytes) = match element {
        "f32" => ("tensor.cast", "tensor.cast", 4),
        _ => ("arith.extf", "arith.truncf", 2),
    };
    let words: [(&str, &str); 7] = [
        ("ROWS", &rows.to_string()),
        ("LENGTH", &length.to_string()),
        ("ELEMENT", element),
        ("FP8", fp8),
        ("TOP", top),
        ("WIDEN", widen),
        ("NARROW", narrow),
    ];
    let fill = |mlir: String, (word, text): &(&str, &str)| mlir.replace(word, text);
    let mlir = words.iter().fold(include_str!("rows.mlir").into(), fill);
    let mut module = Module::compile(&mlir, arch, &[NO_UKERNELS])?;
    let product = Product::for_arch(arch.parse::<Target>()?.arch());
    module.estimates_for = Some(product.context("it has no timing model")?);

    // No branch of these kernels depends on the data.
    let zeros = |shape: &[usize], bytes| {
        Tensor::new(shape, &vec![0_u8; shape.iter().product::<usize>() * bytes])
    };
    let cycles = |(job, shared): (&'static str, usize)| {
        let mut inputs =
            vec![zeros(&[rows, length], if job == "dequantize_fp8" { 1 } else { bytes })];
        inputs.resize(1 + shared, zeros(&[length], bytes));
        let dispatches = module.call(job, &inputs)?.cycles;
        Ok((job, dispatches.iter().map(|&(_, cycles)| cycles as f64).sum()))
    };
    JOBS.into_iter().map(cycles).collect()
}
