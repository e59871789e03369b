//! C += A × B, on row-major tensors of small whole numbers, so that the answer is exact.

use anyhow::{Context, Result, ensure};
use half::{bf16, f16};
use ukforge_sim::Class;

use crate::{
    harness::{Module, Outcome, Tensor},
    scattered,
};

pub(crate) struct Matmul {
    /// MLIR's name for the type of A and B.
    pub(crate) element: &'static str,
    /// M, N and K.
    pub(crate) sizes: [usize; 3],
    pub(crate) is_dynamic: bool,
}

impl Matmul {
    fn name(&self) -> String {
        format!("matmul_{}_{}", self.element, if self.is_dynamic { "dynamic" } else { "static" })
    }

    fn accumulator(&self) -> &'static str {
        if self.element == "i8" { "i32" } else { "f32" }
    }

    pub(crate) fn mlir(&self) -> String {
        let [m, n, k] =
            self.sizes.map(|size| if self.is_dynamic { "?".into() } else { size.to_string() });
        let (a, b) = (format!("{m}x{k}x{}", self.element), format!("{k}x{n}x{}", self.element));
        let (name, c) = (self.name(), format!("tensor<{m}x{n}x{}>", self.accumulator()));
        format!(
            "func.func @{name}(%a: tensor<{a}>, %b: tensor<{b}>, %c: {c}) -> {c} {{
              %d = linalg.matmul ins(%a, %b : tensor<{a}>, tensor<{b}>) outs(%c : {c}) -> {c}
              return %d : {c}
            }}\n"
        )
    }

    /// Fails unless the answer is right, and came from matrix instructions.
    pub(crate) fn check(&self, module: &Module) -> Result<Outcome> {
        let ([m, n, k], name) = (self.sizes, self.name());
        let most = if self.element == "i8" { 127 } else { 7 };
        let [a, b, c] =
            [(1, m * k), (2, k * n), (3, m * n)].map(|(seed, count)| scattered(seed, count, most));
        let product =
            |at: usize| (0..k).map(|i| a[at / n * k + i] * b[i * n + at % n]).sum::<i32>();
        let d: Vec<i32> = (0..m * n).map(|at| c[at] + product(at)).collect();
        let inputs = [
            tensor(&[m, k], self.element, &a),
            tensor(&[k, n], self.element, &b),
            tensor(&[m, n], self.accumulator(), &c),
        ];
        let outcome = module.call(&name, &inputs)?;
        let (result, expected) = (&outcome.results[0], tensor(&[m, n], self.accumulator(), &d));
        ensure!(result.shape == expected.shape, "{name} has the shape {:?}", result.shape);
        let pairs = result.values::<u32>().into_iter().zip(expected.values::<u32>());
        let wrong = pairs.enumerate().find(|(_, (actual, expected))| actual != expected);
        ensure!(wrong.is_none(), "{name}: (index, (actual, expected)) is {wrong:x?}");
        let mut executed = outcome.dispatches.iter().flat_map(|(_, run)| &run.executed);
        let matrix = executed.find(|executed| executed.class == Class::Matrix);
        let matrix = matrix.with_context(|| format!("{name} used no matrix instruction"))?;
        println!("{name} is right, with {}", matrix.instruction);
        Ok(outcome)
    }
}

pub(crate) fn tensor(shape: &[usize], element: &str, values: &[i32]) -> Tensor {
    let e4m3 = |value: f32, bias: u32| {
        let magnitude = (value.abs().to_bits() >> 20).saturating_sub((127 - bias) << 3);
        vec![u8::from(value < 0.0) << 7 | magnitude as u8]
    };
    let bytes = |&value: &i32| match element {
        "i8" => vec![value as u8],
        "i32" => value.to_le_bytes().into(),
        "f8E4M3FN" => e4m3(value as f32, 7),
        "f8E4M3FNUZ" => e4m3(value as f32, 8),
        "f16" => f16::from_f32(value as f32).to_le_bytes().into(),
        "bf16" => bf16::from_f32(value as f32).to_le_bytes().into(),
        "f32" => (value as f32).to_le_bytes().into(),
        _ => panic!("what is {element}?"),
    };
    Tensor::new(shape, &values.iter().flat_map(bytes).collect::<Vec<u8>>())
}
