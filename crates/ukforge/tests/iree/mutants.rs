//! Takes each wait out of IREE's pipelined matmuls in turn, and expects a report.

use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSection};
use ukforge_bench::{
    harness::{Module, NO_UKERNELS},
    matmul::Matmul,
};

const NOP: [u8; 4] = 0xbf80_0000_u32.to_le_bytes();

/// Gives the waits that can be dropped with no report, and how many there are in all.
fn unreported(flags: &[&str], expected_instruction: &str) -> Result<(Vec<String>, usize)> {
    let matmul = Matmul { element: "f16", sizes: [128, 128, 512], is_dynamic: false };
    let mut module = Module::compile(&matmul.mlir(), "gfx950", &[&[NO_UKERNELS], flags].concat())?;
    let executed = matmul.check(&module)?.dispatches.remove(0).1.executed;
    ensure!(executed.iter().any(|it| it.instruction.contains(expected_instruction)));
    let code = module.code_objects[0].clone();
    let file = object::File::parse(&*code)?;
    let text = file.section_by_name(".text").context("there is no code")?;
    let start = text.file_range().context("the code is not in the file")?.0;
    let (mut missed, mut count) = (Vec::new(), 0);
    for (at, wait) in
        executed.iter().enumerate().filter(|(_, it)| it.instruction.starts_with("s_waitcnt"))
    {
        let mut mutant = code.clone();
        mutant[(wait.address - text.address() + start) as usize..][..4].copy_from_slice(&NOP);
        module.replace_code(&mutant)?;
        count += 1;
        match matmul.check(&module) {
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
    let (missed, count) = unreported(&[], "ds_write")?;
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
