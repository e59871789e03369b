//! Suites that need other people's files.

use std::{collections::BTreeMap, fs, path::Path};

use ukforge_compiler::{CodeObject, Input, Kernel};
use ukforge_sim::{Argument, Program};

use crate::{client::*, differential::Setting, *};

const ARCH: &str = "gfx942";

fn folder(variable: &str) -> PathBuf {
    env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set")).into()
}

/// No package has these headers, and HIP 6.2's lack OCP's fp8 types.
#[test]
#[ignore = "needs the root of ROCm 6.3, with its include folder, in UKFORGE_TEST_ROCM"]
fn narrow_floats_are_those_of_hip_6_3() {
    let (rocm, headers) = (&folder("UKFORGE_TEST_ROCM"), HipHeaders::Builtin);
    for (arch, fp8_suffix) in [("gfx942", "_fnuz"), ("gfx1100", ""), ("gfx1201", "")] {
        let selects = |case: &str| {
            case.contains("fp8") || case.contains("__hip_bfloat") || case.contains("_as_bfloat")
        };
        differential::compare(&Setting { arch, headers, flags: &[], rocm, fp8_suffix, selects });
    }
}

/// The buffers after a run on made-up arguments, unless those lead to a fault or a clock is read.
fn run(program: &Program, kernel: &Kernel) -> Option<Vec<Vec<f32>>> {
    let own = || kernel.parameters.iter().filter(|own| !own.kind.starts_with("hidden"));
    let numbers = |first| (first..first + 65_536).map(|at| (at * 37 % 29) as f32 / 4.0 - 3.0);
    let buffers: Vec<_> =
        (0..own().count()).map(|at| Buffer::new(&numbers(at).collect::<Vec<_>>())).collect();
    let threads =
        kernel.required_workgroup_size.unwrap_or([kernel.max_workgroup_size.min(64), 1, 1]);
    let mut launch = program.launch(&kernel.name).threads(threads).instruction_limit(1_000_000);
    for (parameter, buffer) in own().zip(&buffers) {
        let mut eight = vec![0; parameter.size as usize];
        eight[0] = 8;
        let is_pointer = parameter.kind == "global_buffer";
        launch = launch.arg(if is_pointer { buffer.into() } else { Argument::bytes(&eight) });
    }
    let executed = launch.dynamic_lds_bytes(8192).print(|_| ()).run().ok()?.executed;
    let reads_clock = executed.iter().any(|step| step.instruction.contains("time"));
    (!reads_clock).then(|| buffers.iter().map(Buffer::to_vec).collect())
}

#[derive(Debug, Default)]
struct Tally {
    files: usize,
    compiled: usize,
    kernels_run: usize,
    /// Those whose results differ by more than another choice of fused operations explains.
    different: Vec<String>,
    only_close: usize,
}

impl Tally {
    fn compare(&mut self, name: &str, real: &[u8], own: &[u8]) {
        let [real_program, own_program] = [real, own].map(|code| SIMULATOR.load(code).unwrap());
        let own_kernels = CodeObject::parse(own).unwrap().kernels;
        for kernel in CodeObject::parse(real).unwrap().kernels {
            let Some(expected) = run(&real_program, &kernel) else { continue };
            // The symbol of a `static` kernel may have a suffix.
            let twin =
                own_kernels.iter().find(|own| own.name.split('.').next() == Some(&kernel.name));
            let found = twin.and_then(|twin| run(&own_program, twin)).unwrap_or_default().concat();
            let pairs = || expected.iter().flatten().zip(&found);
            let is_same = |(a, b): (&f32, &f32)| a.to_bits() == b.to_bits();
            let is_close = |(a, b): (&f32, &f32)| {
                is_same((a, b)) || a.is_nan() && b.is_nan() || (a - b).abs() <= 1e-5 * a.abs()
            };
            self.kernels_run += 1;
            if found.len() != expected.concat().len() || !pairs().all(is_close) {
                self.different.push(format!("{name}: {}", kernel.name));
            } else if !pairs().all(is_same) {
                self.only_close += 1;
            }
        }
    }
}

/// Each `NAME.hip` has its options in `NAME.flags`. One for comgr is called `NAME.comgr.hip`.
#[test]
#[ignore = "needs a folder of kernel files in UKFORGE_TEST_HIP_KERNELS"]
fn what_hiprtc_compiles_ukforge_does() {
    let (client, mut tallies) = (Client::new("compile", Library::Real), BTreeMap::new());
    let pattern = folder("UKFORGE_TEST_HIP_KERNELS").join("*.hip");
    for path in glob::glob(pattern.to_str().unwrap()).unwrap().flatten() {
        let read = |path: &Path| fs::read_to_string(path).unwrap();
        let (source, flags) = (read(&path), read(&path.with_extension("flags")));
        let name = path.file_name().unwrap().to_str().unwrap();
        let mut command = client.compile(&source);
        let real = command.arg(format!("--offload-arch={ARCH}")).args(flags.split_whitespace());
        let real = Some(real.output().unwrap()).filter(|output| output.status.success());
        let is_for_comgr = name.ends_with(".comgr.hip");
        for mode in [HipHeaders::Hiprtc, HipHeaders::Builtin] {
            if real.is_none() && !is_for_comgr {
                continue;
            }
            let headers =
                if is_for_comgr && mode == HipHeaders::Hiprtc { HipHeaders::None } else { mode };
            let options = options(ARCH, headers).flags(flags.split_whitespace());
            let tally: &mut Tally = tallies.entry(format!("{mode:?}")).or_default();
            tally.files += 1;
            match COMPILER.compile(&Input::hip("k.hip", source.as_str()), &options) {
                Ok(own) => {
                    tally.compiled += 1;
                    real.iter().for_each(|real| tally.compare(name, &real.stdout, &own.bytes));
                }
                Err(error) => println!("{name}, {headers:?}: {:.300}", error.to_string()),
            }
        }
    }
    println!("{tallies:#?}");
    let (hiprtc, built_in) = (&tallies["Hiprtc"], &tallies["Builtin"]);
    assert!(hiprtc.compiled == hiprtc.files && 4 * built_in.compiled >= 3 * built_in.files);
    assert!(hiprtc.different.is_empty() && built_in.different.is_empty());
}
