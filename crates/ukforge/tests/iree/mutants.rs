//! Takes each wait out of IREE's pipelined matmuls in turn, and expects a report.

use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSection};
use ukforge_bench::harness::{
    Module, NO_UKERNELS, Tensor,
    data::{integers, scattered},
};

use ukforge_sim::Class;

const NOP: [u8; 4] = 0xbf80_0000_u32.to_le_bytes();

/// IREE only loads straight into LDS from this size on, and if k runs fastest in both A and B.
const SIDE: usize = 2048;
const K: usize = 1024;
/// The rows of A and B repeat after this many, so that the answer is quick to work out.
const PERIOD: usize = 32;
const MLIR: &str = "
    !factor = tensor<2048x1024xf16>
    !result = tensor<2048x2048xf32>
    func.func @matmul(%a: !factor, %b: !factor) -> !result {
      %zeros = arith.constant dense<0.0> : !result
      %d = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>,
          affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
          ins(%a, %b : !factor, !factor) outs(%zeros : !result) -> !result
      return %d : !result
    }";

/// A and B, and the first rows and columns of their product.
fn problem() -> ([Tensor; 2], Vec<Vec<f32>>) {
    let [a, b] = [1, 2].map(|seed| scattered(seed, PERIOD * K, 7));
    let dot = |left: &[i32], right: &[i32]| {
        left.iter().zip(right).map(|(x, y)| x * y).sum::<i32>() as f32
    };
    let product =
        a.chunks(K).map(|row| b.chunks(K).map(|column| dot(row, column)).collect()).collect();
    let repeated = |rows: Vec<i32>| {
        let halves = integers(&[PERIOD, K], "f16", &rows).values::<u16>();
        Tensor::new(&[SIDE, K], &halves.repeat(SIDE / PERIOD))
    };
    ([a, b].map(repeated), product)
}

/// Gives the needed waits that can be dropped with no report, and how many there are in all.
fn unreported(flags: &[&str], expected_instruction: &str) -> Result<(Vec<String>, usize)> {
    let mut module = Module::compile(MLIR, "gfx950", &[&[NO_UKERNELS], flags].concat())?;
    let (factors, product) = problem();
    let mut outcome = module.call("matmul", &factors)?;
    let values = outcome.results[0].values::<f32>();
    let is_right =
        |(row, expected): (&[f32], &Vec<f32>)| row.chunks(PERIOD).all(|it| it == expected);
    ensure!(values.chunks(SIDE).zip(product.iter().cycle()).all(is_right));
    let executed = outcome.dispatches.remove(0).1.executed;
    ensure!(executed.iter().any(|it| it.instruction.contains(expected_instruction)));
    let code = module.code_objects[0].clone();
    let file = object::File::parse(&*code)?;
    let text = file.section_by_name(".text").context("there is no code")?;
    let start = text.file_range().context("the code is not in the file")?.0;
    let (mut missed, mut count) = (Vec::new(), 0);
    for (at, wait) in
        executed.iter().enumerate().filter(|(_, it)| it.instruction.starts_with("s_waitcnt"))
    {
        // The barrier after the last use of LDS protects nothing.
        if executed[at + 1].instruction == "s_barrier"
            && executed[at..].iter().all(|it| it.class != Class::Lds)
        {
            continue;
        }
        let mut mutant = code.clone();
        mutant[(wait.address - text.address() + start) as usize..][..4].copy_from_slice(&NOP);
        module.replace_code(&mutant)?;
        count += 1;
        match module.call("matmul", &factors) {
            Err(error) => ensure!(format!("{error:#}").contains("missing-wait"), "{error:#}"),
            Ok(_) => missed.push(
                executed[at..]
                    .iter()
                    .take(4)
                    .map(|it| &*it.instruction)
                    .collect::<Vec<_>>()
                    .join(" / "),
            ),
        }
    }
    Ok((missed, count))
}

#[test]
#[ignore = "needs IREE"]
fn a_matmul_that_prefetches_into_registers_needs_its_waits() -> Result<()> {
    let (missed, count) = unreported(&["--iree-llvmgpu-use-direct-load=false"], "ds_write")?;
    ensure!(missed.is_empty() && count >= 10, "of {count}: {missed:#?}");
    Ok(())
}

#[test]
#[ignore = "needs IREE"]
fn a_matmul_that_loads_straight_into_lds_needs_its_waits() -> Result<()> {
    let (missed, count) = unreported(&["--iree-llvmgpu-use-direct-load"], " lds")?;
    ensure!(missed.is_empty() && count >= 10, "of {count}: {missed:#?}");
    Ok(())
}
