//! The resources of each embedded ukernel, against `snapshot.txt`. Its time is held by
//! `ukernels/costs.json`; only where there is no timing model are its instructions counted.
//!
//! A family with a standard case here is run. Any other is only compiled, so a new family needs no
//! edit in this file.

use std::{env, fs, thread};

use half::{bf16, f16};
use ukforge_compiler::{CodeObject, Input, Kernel, Options};
use ukforge_sim::{Buffer, Class, Program, Statistics, timing::Product};
use ukforge_toc::Ukernel;

use crate::*;

const REFRESH: &str =
    "UKFORGE_REFRESH=1 cargo test --workspace --test ukernels snapshot -- --ignored";
const ROW_LENGTH: usize = 32_000;
const K_STEPS: u32 = 8;

struct Cost {
    case: String,
    kernel: Kernel,
    run: Option<Statistics>,
}

fn load(ukernel: &Ukernel, input: &Input, macros: &str) -> (Kernel, Program) {
    let flags = macros.split_whitespace().map(|definition| format!("-D{definition}"));
    let options = Options::new(ukernel.target()).flags(flags);
    let output = COMPILER.compile(input, &options).unwrap();
    assert_eq!(output.ukernels, [ukernel.name()]);
    let kernel = CodeObject::parse(&output.bytes).unwrap().kernels.remove(0);
    (kernel, SIMULATOR.load(&output.bytes).unwrap())
}

fn argmax(ukernel: &Ukernel) -> Cost {
    let source = "#include <ukforge/device.h>
        void NAME(const void *, uk_i64, void *, uk_i64, void *, uk_i64, uk_i64, bool);
        UK_KERNEL void test(void *row, uk_i64 *out, uk_i64 n) { NAME(row, 0, out, 0, out + 1, 0, n, true); }";
    let (kernel, program) =
        load(ukernel, &Input::c("k.c", source), &format!("NAME={}", ukernel.name()));
    let run = |is_masked: fn(usize) -> bool| {
        let logit = |at| if at == 20_000 { 9.0 } else { (at * 7919 % 1009) as f32 / 100.0 - 5.0 };
        let row = (0..ROW_LENGTH).map(|at| if is_masked(at) { -f32::INFINITY } else { logit(at) });
        let bytes = row.flat_map(|value| match ukernel.name() {
            name if name.contains("_bf16") => bf16::from_f32(value).to_le_bytes().to_vec(),
            name if name.contains("_f16") => f16::from_f32(value).to_le_bytes().to_vec(),
            _ => value.to_le_bytes().to_vec(),
        });
        let (row, out) = (Buffer::new(&bytes.collect::<Vec<u8>>()), Buffer::zeroed(16));
        let launch = program.launch("test").threads([kernel.wave_size, 1, 1]);
        let run = launch.arg(&row).arg(&out).arg(ROW_LENGTH as i64).run().unwrap();
        assert_eq!(out.to_vec::<u64>()[1], 20_000, "{ukernel:?}");
        run
    };
    let plain = run(|_| false);
    let percent = |is_masked| 100 * run(is_masked).instructions() / plain.instructions();
    let masked =
        [percent(|at| at % 10 != 0), percent(|at| at > 20_000), percent(|at| at != 20_000)];
    // Until it meets a positive element, argmax also keeps the order of the negative ones.
    assert!(masked[0] <= 102 && masked[1] <= 102 && masked[2] <= 150, "{ukernel:?}: {masked:?}");
    Cost { case: format!("n={ROW_LENGTH}"), kernel, run: Some(plain) }
}

/// The tile is IREE's for `mfma_i32_16x16x32_i8`, scaled to the same registers for the others.
fn multi_mma(ukernel: &Ukernel, intrinsic: &str) -> Cost {
    let parts: Vec<&str> = intrinsic.split('_').collect();
    let shape: Vec<u32> = parts[2].split('x').map(|size| size.parse().unwrap()).collect();
    let rdna = match parts[0] {
        "mfma" => "0",
        "wmmar3" => "3",
        _ => "4",
    };
    let (output, input) = (parts[1], if parts[3].starts_with("f8") { "u8" } else { parts[3] });
    let bytes = |name: &str| name.trim_matches(char::is_alphabetic).parse::<u32>().unwrap() / 8;
    let wave_size = ukernel.target().wave_size().lanes();
    let lanes = if rdna == "3" { 16 } else { wave_size };
    let (operands, results) = (shape[0] * shape[2] / lanes, shape[0] * shape[1] / wave_size);
    let (m, n) = match results * bytes(output) {
        16 => (4, 4),
        32 => (4, 2),
        _ => (2, 2),
    };
    let k = (16 / (operands * bytes(input))).max(1);

    let query = format!("{}_query_shared_memory_bytes", ukernel.name());
    let lds = COMPILER.evaluate(ukernel.target(), &query, &[m, 2, n, 2, k].map(i64::from)).unwrap();
    let (name, threads) = (ukernel.name(), 4 * wave_size);
    let macros = format!(
        "UK_TEST_UKERNEL={name} UK_TEST_THREADS={threads} A=uk_{input} B=uk_{input} C=uk_{output}
         RDNA={rdna} LANES={lanes} OPERANDS={operands} RESULTS={results} IM={m} SM=2 IN={n} SN=2
         IK={k} PRIVATE_C=1 HAS_LDS=1 LDS_BYTES={lds}"
    );
    let source = Input::file(repository("ukernels/multi_mma_kernel.test.c")).unwrap();
    let (kernel, program) = load(ukernel, &source, &macros);
    let operand = Buffer::zeroed((K_STEPS * 2 * m * lanes * k * operands * bytes(input)) as usize);
    let sums = Buffer::zeroed((threads * m * n * results * bytes(output)) as usize);
    let launch = program.launch("test").threads([threads, 1, 1]).arg(&operand).arg(&operand);
    let run = launch.arg(&sums).arg(K_STEPS).run().unwrap();
    assert_eq!(run.count(Class::Matrix), u64::from(4 * K_STEPS * m * n * k), "{ukernel:?}");
    assert!(run.count(Class::Lds) > 0, "{ukernel:?}");
    Cost { case: format!("{m},2,{n},2,{k} k={K_STEPS}"), kernel, run: Some(run) }
}

fn wave_sum(ukernel: &Ukernel) -> Cost {
    let source = "#include <ukforge/device.h>
        float uk_amdgpu_wave_sum_f32(float);
        UK_KERNEL void test(float *x) { *x = uk_amdgpu_wave_sum_f32(uk_lane_id()); }";
    let (kernel, program) = load(ukernel, &Input::c("k.c", source), "");
    let sum = Buffer::zeroed(4);
    let run = program.launch("test").threads([64, 1, 1]).arg(&sum).run().unwrap();
    Cost { case: "-".into(), kernel, run: Some(run) }
}

/// A kernel that loads each argument from memory, so that nothing folds.
fn with_unknown_arguments(ukernel: &Ukernel) -> Cost {
    let (result, parameters) = ukernel.signature().split_once(" (").unwrap();
    let mut depth = 0;
    let is_separator = |letter| {
        depth += i32::from("{[<(".contains(letter)) - i32::from("}]>)".contains(letter));
        letter == ',' && depth == 0 || depth < 0
    };
    let types: Vec<&str> = parameters.split(is_separator).filter(|text| !text.is_empty()).collect();
    let (mut loads, mut arguments) = (String::new(), Vec::new());
    for (index, type_) in types.iter().enumerate() {
        loads += &format!("%a{index} = load volatile {type_}, ptr %memory\n");
        arguments.push(format!("{type_} %a{index}"));
    }
    let name = ukernel.name();
    let call = format!("call {result} @{name}({})", arguments.join(","));
    let call = match result {
        "void" => call,
        _ => format!("%result = {call}\n store volatile {result} %result, ptr %memory"),
    };
    let source = format!(
        "declare {result} @{name}({parameters}
         define amdgpu_kernel void @test(ptr %memory) {{ {loads} {call} \n ret void }}"
    );
    let (kernel, _) = load(ukernel, &Input::ir("k.ll", source), "");
    Cost { case: "-".into(), kernel, run: None }
}

fn row([name, arch, case, vgprs, sgprs, scratch, lds, executed]: [&str; 8]) -> String {
    format!(
        "{name:<50} {arch:<8} {case:<14} {vgprs:>5} {sgprs:>5} {scratch:>7} {lds:>6} {executed:>8}\n"
    )
}

fn measure(ukernel: &Ukernel) -> String {
    assert_eq!(ukernel.bitcode().as_ptr().addr() % 16, 0);
    let name = ukernel.name().strip_prefix("uk_amdgpu_").unwrap();
    let Cost { case, kernel, run } = match name.strip_prefix("multi_mma_") {
        Some(intrinsic) => multi_mma(ukernel, intrinsic),
        None if name.starts_with("argmax_") => argmax(ukernel),
        None if name == "wave_sum_f32" => wave_sum(ukernel),
        None => with_unknown_arguments(ukernel),
    };
    if let Some(run) = &run {
        // No refresh can accept these in a standard case.
        assert_eq!((kernel.scratch_bytes, run.bank_conflicts()), (0, 0), "{ukernel:?}");
        assert!(!run.executed.iter().any(|e| e.instruction.contains("s_swappc")), "{ukernel:?}");
    }
    let run = run.filter(|_| Product::for_arch(ukernel.target().arch()).is_none());
    let executed = run.map_or("-".into(), |run| run.instructions().to_string());
    let [vgprs, sgprs] = [kernel.vgprs, kernel.sgprs].map(|count| count.to_string());
    let [scratch, lds] = [kernel.scratch_bytes, kernel.lds_bytes].map(|count| count.to_string());
    row([name, ukernel.target().arch().name(), &case, &vgprs, &sgprs, &scratch, &lds, &executed])
}

#[test]
fn a_ukernel_with_no_standard_case_is_measured_from_its_signature() {
    let table = TOC.tables().next().unwrap();
    let [small, large] = ["wave_sum_f32", "argmax_f32i32"].map(|name| {
        with_unknown_arguments(table.get(&format!("uk_amdgpu_{name}")).unwrap()).kernel
    });
    // Five of wave_sum's additions are in assembly, and take 8 bytes each.
    assert!(40 < small.code_bytes && small.code_bytes < large.code_bytes, "{small:?} {large:?}");
    assert!(small.vgprs < large.vgprs, "{small:?} {large:?}");
}

#[test]
#[ignore = "slow: links the ukernels of every arch"]
fn costs_equal_the_snapshot() {
    let mut lines: Vec<String> = thread::scope(|scope| {
        // The f32 member of a family with no standard case stands for those of 16 bits.
        let is_measured = |it: &&Ukernel| {
            !it.name().contains("f16") || it.name().contains("argmax") || it.name().contains("mma")
        };
        let measure_all =
            move |all: &[Ukernel]| all.iter().filter(is_measured).map(measure).collect::<Vec<_>>();
        let archs: Vec<_> =
            TOC.tables().map(|table| scope.spawn(move || measure_all(table.ukernels()))).collect();
        archs.into_iter().flat_map(|arch| arch.join().unwrap()).collect()
    });
    lines.sort();
    let titles = row(["ukernel", "arch", "case", "VGPRs", "SGPRs", "scratch", "LDS", "executed"]);
    let found = format!(
        "# Each ukernel in a small kernel. VGPRs include AGPRs; scratch and LDS are in bytes.\n\
         # `executed` counts all its waves' instructions, on archs with no timing model. To refresh:\n\
         #   {REFRESH}\n{titles}{}",
        lines.concat()
    );
    let path = repository("crates/ukforge/tests/ukernels/snapshot.txt");
    if env::var_os("UKFORGE_REFRESH").is_some_and(|value| value == "1") {
        fs::write(&path, &found).unwrap();
    }
    let recorded = fs::read_to_string(path).unwrap();
    let only_in = |text: &str, other: &str, sign| -> String {
        let own = text.lines().filter(|line| !other.lines().any(|other| other == *line));
        own.map(|line| format!("{sign} {line}\n")).collect()
    };
    let changes = only_in(&recorded, &found, '-') + &only_in(&found, &recorded, '+');
    assert!(changes.is_empty(), "\n  {titles}{changes}If that is as it should be, run `{REFRESH}`");
}
