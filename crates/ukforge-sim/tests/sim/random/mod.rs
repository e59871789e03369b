//! Random C programs give the same results in the simulator as on the host.
//!
//! `UKFORGE_TEST_SEEDS=100..200` chooses other programs.

mod expressions;
mod program;
mod types;

use std::{env, fs, ops::Range, path::Path, process::Command};

use program::{CELLS, GROUPS, RandomProgram, THREADS};
use ukforge_compiler::{Input, Options};
use ukforge_sim::{Buffer, Toolchain};
use ukforge_toc::Target;

use crate::{COMPILER, SIMULATOR, targets_with_gfx1250};

const FLAGS: [&str; 5] =
    ["-std=gnu23", "-w", "-fwrapv", "-fno-strict-aliasing", "-ffp-contract=off"];
const FLUSHING: [&str; 2] = ["-Xclang", "-fdenormal-fp-math-f32=preserve-sign"];
/// With 16-bit registers and no optimisation, LLVM 22 copies only half of what it is to byte-swap.
const WHOLE_REGISTERS: [&str; 4] = ["-Xclang", "-target-feature", "-Xclang", "-real-true16"];

/// Each target gets the next of these for the next seed.
const LEVELS: [&str; 4] = ["-O0", "-O1", "-O2", "-O3"];

#[test]
fn programs_agree_with_the_host() {
    check(env::var("UKFORGE_TEST_SEEDS").map_or(0..4, |seeds| {
        let (first, end) = seeds.split_once("..").expect("seeds such as 100..200");
        first.parse().unwrap()..end.parse().unwrap()
    }));
}

#[test]
#[ignore = "slow: compiles 80 kernels"]
fn more_programs_agree_with_the_host() {
    check(4..12);
}

fn check(seeds: Range<u64>) {
    assert!(!seeds.is_empty());
    let mut failures = 0;
    for seed in seeds {
        let program = RandomProgram::new(seed);
        let mut folder = tempfile::TempDir::with_prefix(format!("ukforge-seed-{seed}-")).unwrap();
        let expected = on_host(&program, folder.path());
        for (index, target) in targets_with_gfx1250().into_iter().enumerate() {
            let level = match LEVELS[(seed as usize + index) % LEVELS.len()] {
                "-O2" if seed / 4 % 2 == 1 => "-Os",
                level => level,
            };
            let outcome = expected.clone().and_then(|expected| {
                compare(&program, &expected, &simulated(&program, target, level, folder.path())?)
            });
            if let Err(why) = outcome {
                let (size, kept) = (target.wave_size(), folder.path().display());
                eprintln!("seed {seed}, {target} {size} {level}, kept in {kept}: {why}");
                folder.disable_cleanup(true);
                failures += 1;
            }
        }
    }
    assert_eq!(failures, 0);
}

fn on_host(program: &RandomProgram, folder: &Path) -> Result<Vec<u64>, String> {
    let [source, binary, inputs] = ["random.c", "host", "inputs"].map(|name| folder.join(name));
    fs::write(&source, &program.source).unwrap();
    fs::write(&inputs, bytemuck::cast_slice(&program.inputs)).unwrap();
    let output_of = |command: &mut Command| match command.output().unwrap() {
        output if output.status.success() => Ok(output.stdout),
        output => Err(format!("on the host: {}", String::from_utf8_lossy(&output.stderr))),
    };
    let mut clang = Command::new(Toolchain::find().unwrap().clang());
    clang.args(FLAGS).arg("-fexcess-precision=16").arg(source).args(["-lm", "-o"]).arg(&binary);
    output_of(&mut clang)?;
    let bytes = output_of(Command::new(binary).stdin(fs::File::open(inputs).unwrap()))?;
    Ok(bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect())
}

fn simulated(
    program: &RandomProgram,
    target: Target,
    level: &str,
    folder: &Path,
) -> Result<Vec<u64>, String> {
    let options = Options::new(target)
        .flags(FLAGS)
        .flags(["-includeukforge/device.h", level])
        .flags(WHOLE_REGISTERS.into_iter().filter(|_| level == "-O0"))
        .flags(FLUSHING.into_iter().filter(|_| program.flushes));
    let compiled = COMPILER.compile(&Input::c("random.c", program.source.as_str()), &options);
    let code_object = compiled.map_err(|error| error.to_string())?.bytes;
    fs::write(folder.join(format!("{target}-{}.hsaco", target.wave_size())), &code_object).unwrap();
    let inputs = Buffer::new(&program.inputs).read_only();
    let out = Buffer::zeroed(8 * (CELLS + program.slots.len() * GROUPS * THREADS));
    let loaded = SIMULATOR.load(&code_object).unwrap();
    let launch = loaded.launch("k").groups([GROUPS as u32, 1, 1]).threads([THREADS as u32, 1, 1]);
    launch.arg(&inputs).arg(&out).run().map_err(|error| error.to_string())?;
    Ok(out.to_vec())
}

fn compare(program: &RandomProgram, host: &[u64], simulated: &[u64]) -> Result<(), String> {
    assert_eq!(host.len(), simulated.len());
    let [host_slots, slots] =
        [host, simulated].map(|words| words[CELLS..].chunks(GROUPS * THREADS));
    for (slot, ((host, simulated), of)) in host_slots.zip(slots).zip(&program.slots).enumerate() {
        if let Some(id) = (0..host.len()).find(|&id| !of.agree(host[id], simulated[id])) {
            let (host, simulated) = (host[id], simulated[id]);
            return Err(format!(
                "`OUT({of}, {slot})` of thread {id} is {simulated:#x}, not {host:#x}"
            ));
        }
    }
    let (host, simulated) = (&host[..CELLS], &simulated[..CELLS]);
    if host == simulated {
        Ok(())
    } else {
        Err(format!("atomics give {simulated:x?}, not {host:x?}"))
    }
}
