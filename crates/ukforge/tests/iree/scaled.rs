//! IREE's own matmuls of MX formats, which check layouts that AMD's tables lack.

use anyhow::{Result, ensure};
use ukforge_bench::harness::{
    Module, NO_UKERNELS, Tensor,
    data::{integers, scattered},
};

const M: usize = 64;
const N: usize = 128;
/// Each block of 32 k has a scale.
const BLOCKS: usize = 16;
const K: usize = 32 * BLOCKS;

fn block_bytes(element: &str) -> usize {
    if element == "f4E2M1FN" { 16 } else { 32 }
}

fn mlir([a, b]: [&str; 2]) -> String {
    let [left, right] =
        [(M, a), (N, b)].map(|(rows, of)| format!("tensor<{rows}x{BLOCKS}x32x{of}>"));
    let [left_scales, right_scales] =
        [M, N].map(|rows| format!("tensor<{rows}x{BLOCKS}xf8E8M0FNU>"));
    let c = format!("tensor<{M}x{N}xf32>");
    // IREE takes none of these types at a function's boundary, so they arrive as bytes.
    let [left_bytes, right_bytes] = [(M, a), (N, b)]
        .map(|(rows, of)| format!("tensor<{rows}x{BLOCKS}x{}xi8>", block_bytes(of)));
    let [left_codes, right_codes] = [M, N].map(|rows| format!("tensor<{rows}x{BLOCKS}xi8>"));
    let maps = ["m, o, i", "n, o, i", "m, o", "n, o", "m, n"];
    let maps = maps.map(|it| format!("affine_map<(m, n, o, i) -> ({it})>")).join(", ");
    format!(
        r#"func.func @scaled(%a8: {left_bytes}, %b8: {right_bytes}, %s8: {left_codes}, %t8: {right_codes}) -> {c} {{
          %a = iree_tensor_ext.bitcast %a8 : {left_bytes} -> {left}
          %b = iree_tensor_ext.bitcast %b8 : {right_bytes} -> {right}
          %s = iree_tensor_ext.bitcast %s8 : {left_codes} -> {left_scales}
          %t = iree_tensor_ext.bitcast %t8 : {right_codes} -> {right_scales}
          %zeros = arith.constant dense<0.0> : {c}
          %d = linalg.generic {{indexing_maps = [{maps}],
              iterator_types = ["parallel", "parallel", "reduction", "reduction"]}}
              ins(%a, %b, %s, %t : {left}, {right}, {left_scales}, {right_scales}) outs(%zeros : {c}) {{
            ^bb0(%x: {a}, %y: {b}, %xs: f8E8M0FNU, %ys: f8E8M0FNU, %sum: f32):
              %left = arith.scaling_extf %x, %xs : {a}, f8E8M0FNU to f32
              %right = arith.scaling_extf %y, %ys : {b}, f8E8M0FNU to f32
              %product = arith.mulf %left, %right : f32
              %next = arith.addf %sum, %product : f32
              linalg.yield %next : f32
          }} -> {c}
          return %d : {c}
        }}"#
    )
}

/// Whole numbers from -4 to 4.
fn factor(rows: usize, element: &str, values: &[i32]) -> Tensor {
    let shape = [rows, BLOCKS, block_bytes(element)];
    if element != "f4E2M1FN" {
        return integers(&shape, element, values);
    }
    let code =
        |value: i32| [0, 2, 4, 5, 6][value.unsigned_abs() as usize] | (u8::from(value < 0) << 3);
    Tensor::new(
        &shape,
        &values.chunks(2).map(|it| code(it[0]) | (code(it[1]) << 4)).collect::<Vec<u8>>(),
    )
}

/// Each `alike` blocks in a row get the same scale.
fn check(arch: &str, element: &str, alike: usize, instruction: &str) -> Result<()> {
    let elements = [element; 2];
    let module = Module::compile(&mlir(elements), arch, &[NO_UKERNELS])?;
    let [a, b] = [(1, M), (2, N)].map(|(seed, rows)| scattered(seed, rows * K, 4));
    let [s, t] = [(3, M), (4, N)].map(|(seed, rows)| {
        let powers = scattered(seed, rows * BLOCKS / alike, 2);
        powers.into_iter().flat_map(|power| vec![power; alike]).collect::<Vec<_>>()
    });
    let scales = |rows, powers: &[i32]| {
        Tensor::new(
            &[rows, BLOCKS],
            &powers.iter().map(|power| (127 + power) as u8).collect::<Vec<_>>(),
        )
    };
    let inputs =
        [factor(M, elements[0], &a), factor(N, elements[1], &b), scales(M, &s), scales(N, &t)];
    let outcome = module.call("scaled", &inputs)?;
    let [a, b] = [(a, s), (b, t)].map(|(values, powers)| {
        let scaled = values
            .iter()
            .enumerate()
            .map(|(at, &value)| value as f32 * 2_f32.powi(powers[at / 32]));
        scaled.collect::<Vec<_>>()
    });
    let dot = |left: &[f32], right: &[f32]| left.iter().zip(right).map(|(x, y)| x * y).sum::<f32>();
    let expected: Vec<f32> =
        a.chunks(K).flat_map(|row| b.chunks(K).map(|column| dot(row, column))).collect();
    ensure!(outcome.results[0].values::<f32>() == expected, "{elements:?} is wrong on {arch}");
    let mut executed = outcome.dispatches.iter().flat_map(|(_, run)| &run.executed);
    ensure!(
        executed.any(|it| it.instruction.starts_with(instruction)),
        "no {instruction} for {elements:?}"
    );
    Ok(())
}

#[test]
#[ignore = "needs IREE"]
fn scaled_matmuls_are_right_on_gfx950() -> Result<()> {
    check("gfx950", "f4E2M1FN", 1, "v_mfma_scale")?;
    // IREE 3.14 gives a lane 32 neighbouring k of 8 bits, where Triton and the simulator have two
    // runs of 16. So they only agree if all k of one instruction have the same scale.
    check("gfx950", "f8E4M3FN", 4, "v_mfma_scale")
}

#[test]
#[ignore = "needs IREE"]
fn scaled_matmuls_are_right_on_gfx1250() -> Result<()> {
    // IREE 3.14 has no scaled WMMA, so it widens the factors first. It cannot compile this for fp8.
    check("gfx1250", "f4E2M1FN", 1, "v_")
}
