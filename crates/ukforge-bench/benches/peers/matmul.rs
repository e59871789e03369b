//! Estimated cycles of a matmul of 4,096 cubed: multi_mma in IREE and in a kernel of our own,
//! against IREE's other ways and AITER's assembly.

use anyhow::{Context, Result, ensure};
use ukforge_bench::harness::{DATA_TILING, Module, Tensor, UKERNELS, attach};
use ukforge_compiler::{Cache, Compiler, Input, Options, Toolchain};
use ukforge_embedded::TOC;
use ukforge_sim::{Buffer, Simulator, timing::Product};
use ukforge_toc::Target;

use crate::{
    measure,
    report::{Goal, Row, Unit},
    timing,
};

const SIDE: usize = 4096;
const MLIR_UKERNELS: &str = "--iree-rocm-enable-tensor-ukernels";

struct Problem {
    arch: &'static str,
    /// MLIR's name for the type of A and B, and its size.
    element: &'static str,
    bits: usize,
    /// What our own kernel calls, with the K of one instruction, and the tile.
    ukernel: &'static str,
    depth: usize,
    tile: [usize; 5],
    /// The family of AITER's kernels with inputs of this size.
    aiter: &'static str,
}

#[rustfmt::skip]
const PROBLEMS: [Problem; 6] = {
    const fn problem(arch: &'static str, element: &'static str, bits: usize, ukernel: &'static str, depth: usize, tile: [usize; 5], aiter: &'static str) -> Problem {
        Problem { arch, element, bits, ukernel, depth, tile, aiter }
    }
    [
        problem("gfx942", "f16", 16, "multi_mma_mfma_f32_16x16x16_f16", 16, [4, 2, 4, 2, 2], "bf16gemm"),
        problem("gfx942", "i8", 8, "multi_mma_mfma_i32_16x16x32_i8", 32, [7, 1, 4, 4, 2], "i8gemm"),
        problem("gfx950", "f16", 16, "direct_multi_mma_mfma_f32_16x16x32_f16", 32, [8, 2, 4, 4, 1], "bf16gemm"),
        problem("gfx950", "i8", 8, "direct_multi_mma_mfma_i32_16x16x64_i8", 64, [8, 2, 4, 4, 1], "fp8gemm_blockscale"),
        problem("gfx950", "f8E4M3FN", 8, "direct_multi_mma_mfma_f32_16x16x128_f8e4m3fn", 128, [8, 2, 4, 4, 1], "fp8gemm_blockscale"),
        problem("gfx950", "MXFP4", 4, "scaled_multi_mma_mfma_scale_f32_16x16x128_f4e2m1fn", 128, [8, 2, 4, 4, 1], "f4gemm"),
    ]
};

pub(crate) fn run(toolchain: &Toolchain) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for problem in &PROBLEMS {
        let Problem { arch, element, .. } = *problem;
        let target: Target = arch.parse()?;
        let product = Product::for_arch(target.arch()).context("it has no timing model")?;
        let row = |place, cycles| {
            let error = 100.0 * product.error();
            Row::new(format!("{element} on {arch} {place}, ±{error:.0}%"), Unit::Cycles, cycles)
        };
        let mut best = Vec::new();
        // IREE calls no bitcode ukernel for a scaled matmul.
        if problem.bits > 4 {
            let mlir = problem.mlir();
            let in_iree =
                |mlir: &str, flags: &[&[&str]]| problem.in_iree(mlir, &flags.concat(), &product);
            let better = |flags| {
                Ok::<_, anyhow::Error>(
                    in_iree(&mlir, &[flags])?.min(in_iree(&mlir, &[&DATA_TILING, flags])?),
                )
            };
            let attached = attach(measure::program(), &mlir, arch, &[])?;
            let ours = in_iree(&attached, &[&DATA_TILING, &[UKERNELS]])?;
            let ahead =
                |peer, cycles| row("in IREE", ours).against(peer, cycles).goal(Goal::Speedup(1.0));
            rows.push(ahead("IREE's codegen", better(&[])?));
            // It has no other.
            if (arch, element) == ("gfx942", "i8") {
                rows.push(ahead(
                    "IREE's bitcode ukernel",
                    in_iree(&mlir, &[&DATA_TILING, &[UKERNELS]])?,
                ));
            }
            best.push(("IREE with its MLIR ukernels", better(&[MLIR_UKERNELS])?, 4));
        }
        let aiter = timing::fewest_cycles(toolchain, problem.aiter, arch, SIDE, &product)?;
        best.extend(aiter.map(|cycles| ("AITER's assembly", cycles, 2)));
        // Ours writes results of the same size as the peer's.
        for (peer, cycles, result_bytes) in best {
            let own = problem.in_own_kernel(toolchain, target, result_bytes, &product)?;
            rows.push(row("in our kernel", own).against(peer, cycles).goal(Goal::Within(1.1)));
        }
    }
    Ok(rows)
}

impl Problem {
    fn operand_bytes(&self) -> usize {
        SIDE * SIDE * self.bits / 8
    }

    /// B is transposed, which is the form that IREE's MLIR ukernels match.
    fn mlir(&self) -> String {
        let (sum, zero) = if self.element == "i8" { ("i32", "0") } else { ("f32", "0.0") };
        let [a, c] = [self.element, sum].map(|element| format!("tensor<{SIDE}x{SIDE}x{element}>"));
        let maps =
            ["m, k", "n, k", "m, n"].map(|axes| format!("affine_map<(m, n, k) -> ({axes})>"));
        format!(
            "func.func @f(%a: {a}, %b: {a}) -> {c} {{
              %zeros = arith.constant dense<{zero}> : {c}
              %c = linalg.matmul indexing_maps = [{}] ins(%a, %b : {a}, {a}) outs(%zeros : {c}) -> {c}
              return %c : {c}
            }}",
            maps.join(", ")
        )
    }

    /// Of the dispatch that multiplies. Those that lay out data-tiled operands are not counted.
    fn in_iree(&self, mlir: &str, flags: &[&str], product: &Product) -> Result<f64> {
        let mut module = Module::compile(mlir, self.arch, flags)?;
        module.estimates_for = Some(product.clone());
        let zeros = Tensor::new(&[SIDE, SIDE], &vec![0_u8; self.operand_bytes()]);
        let outcome = module.call("f", &[zeros.clone(), zeros])?;
        let mut matmuls = outcome
            .cycles
            .iter()
            .filter(|(name, _)| name.contains("matmul") || name.contains("reduction"));
        let &(_, cycles) = matmuls.next().context("nothing multiplies")?;
        ensure!(matmuls.next().is_none(), "several dispatches multiply");
        Ok(cycles as f64)
    }

    fn in_own_kernel(
        &self,
        toolchain: &Toolchain,
        target: Target,
        result_bytes: usize,
        product: &Product,
    ) -> Result<f64> {
        let compiler = Compiler::new(toolchain.clone(), [TOC.clone()]).with_cache(Cache::off());
        let (name, [im, sm, r#in, sn, ik]) = (format!("uk_amdgpu_{}", self.ukernel), self.tile);
        let query = format!("{name}_query_shared_memory_bytes");
        let in_lds = [im.next_multiple_of(sn), sm, r#in.next_multiple_of(sm), sn, ik];
        let lds = compiler.evaluate(target, &query, &in_lds.map(|count| count as i64))?;
        let (height, width) = (16 * im * sm, 16 * r#in * sn);
        let (rows, columns) = (SIDE.div_ceil(height), SIDE.div_ceil(width));
        let macros = format!(
            "NAME={name} IM={im} SM={sm} IN={} SN={sn} IK={ik} LDS={lds} COLUMNS={columns} BYTES={} \
             SCALED={} RESULT_BYTES={result_bytes} SUM=uk_{}",
            r#in,
            16 * self.depth * self.bits / 8 / 64,
            u8::from(name.contains("scaled")),
            if self.element == "i8" { "i32" } else { "f32" },
        );
        let options = Options::new(target).flags(macros.split(' ').map(|it| format!("-D{it}")));
        let code = compiler.compile(&Input::c("gemm.c", include_str!("gemm.c")), &options)?;
        let program = Simulator::new(toolchain.clone()).load(&code.bytes)?;
        // The operands are padded to whole tiles.
        let (a, b) = (rows * height * SIDE, columns * width * SIDE);
        let c = result_bytes * rows * height * columns * width;
        let buffers = [a * self.bits / 8, b * self.bits / 8, a / 32, b / 32, c].map(Buffer::zeroed);
        let launch = program.launch("gemm").groups([columns as u32, rows as u32, 1]).threads([
            (64 * sm * sn) as u32,
            1,
            1,
        ]);
        let launch = buffers.iter().fold(launch, |launch, buffer| launch.arg(buffer));
        Ok(launch.arg((SIDE / self.depth / ik) as u32).sample(product)?.estimate(product).cycles
            as f64)
    }
}
