//! The device headers. The matrix wrappers are run by the multi_mma ukernels, which use them all.

use std::fs;

use ukforge_compiler::{Input, Options};
use ukforge_sim::{Buffer, Program};
use ukforge_toc::{Target, WaveSize};

use crate::*;

const KERNELS: &str = include_str!("headers.c");
const THREADS: u32 = 192;

/// Each embedded arch, in each of its wave sizes.
fn targets() -> impl Iterator<Item = Target> {
    let sizes = [WaveSize::Wave32, WaveSize::Wave64];
    TOC.tables().flat_map(move |t| sizes.map(|size| t.target().with_wave_size(size))).flatten()
}

/// Scattered bits. The second 64 are all negative as `i32`, and the third all positive.
fn numbers() -> Vec<u32> {
    let scattered = |at: u32| (at + 7).wrapping_mul(0x9e37_79b9).rotate_left(13).wrapping_pow(3);
    let signed =
        |at| [scattered(at), scattered(at) | 1 << 31, scattered(at) >> 1][at as usize / 64];
    (0..THREADS).map(signed).collect()
}

/// An integer of the same sign, small enough that no sum rounds.
fn real(number: u32) -> f32 {
    ((number as i32 >> 16) | 1) as f32
}

fn expected_of_lane(wave: &[u32], lane: usize, is_first_wave: bool, chosen: usize) -> [u32; 26] {
    let (number, all) = (wave[lane], || wave.iter().copied());
    let of = |lane: u32| wave[lane as usize % wave.len()];
    let ballot = |bits| all().enumerate().map(|(at, n)| u64::from(n & bits == bits) << at).sum();
    let sum = |part: &[u32]| part.iter().copied().fold(0, u32::wrapping_add);
    let real_sum = |part: &[u32]| part.iter().fold(0.0, |sum, &n| sum + real(n)).to_bits();
    let not_nan = || all().filter(|number| number % 4 != 0).map(real);
    let whole: u64 = ballot(1);
    let partial = if number & 2 != 0 { ballot(3) ^ 1 } else { 0 };
    [
        lane as u32,
        whole as u32,
        (whole >> 32) as u32,
        partial as u32,
        (partial >> 32) as u32,
        is_first_wave.into(),
        (!is_first_wave).into(),
        wave[chosen],
        wave[chosen],
        real(wave[chosen]).to_bits(),
        of(number >> 8),
        of(number >> 16),
        real(of(!(lane as u32))).to_bits(),
        sum(wave),
        sum(wave),
        real_sum(wave),
        all().min().unwrap(),
        all().min_by_key(|&number| number as i32).unwrap(),
        not_nan().reduce(f32::min).unwrap().to_bits(),
        all().max().unwrap(),
        all().max_by_key(|&number| number as i32).unwrap(),
        not_nan().reduce(f32::max).unwrap().to_bits(),
        sum(&wave[..=lane]),
        real_sum(&wave[..=lane]),
        sum(&wave[..lane]),
        real_sum(&wave[..lane]),
    ]
}

fn check_lanes(program: &Program, target: Target) {
    let (numbers, lanes) = (numbers(), target.wave_size().lanes() as usize);
    let reals: Vec<f32> = numbers.iter().copied().map(real).collect();
    let (inputs, chosen) = ([Buffer::new(&numbers), Buffer::new(&reals)], lanes - 3);
    let out = Buffer::zeroed(numbers.len() * size_of::<[u32; 26]>());
    let launch = program.launch("lanes").threads([THREADS, 1, 1]).arg(&inputs[0]).arg(&inputs[1]);
    launch.arg(&out).arg(chosen as u32).run().unwrap();
    for (thread, found) in out.to_vec::<u32>().chunks(26).enumerate() {
        let wave = &numbers[thread / lanes * lanes..][..lanes];
        let expected = expected_of_lane(wave, thread % lanes, thread < lanes, chosen);
        assert_eq!(found, expected, "{target:?}, thread {thread}");
    }
}

fn check_workgroups(program: &Program, target: Target) {
    let out = Buffer::zeroed(24 * 24 * 4);
    program.launch("positions").groups([2, 3, 4]).threads([2, 3, 4]).arg(&out).run().unwrap();
    assert!(out.to_vec::<u32>().into_iter().eq(1..=24 * 24), "{target:?}");

    let out = Buffer::zeroed(128 * 4);
    program.launch("barriers").threads([128, 1, 1]).arg(&out).run().unwrap();
    let partners = (0..128).map(|thread| thread ^ 64 ^ 96 ^ 1);
    assert!(out.to_vec::<u32>().into_iter().eq(partners), "{target:?}");
}

fn check_wide_accesses(program: &Program, target: Target) {
    let bytes: Vec<u8> = (1..=240).collect();
    for misalignment in [0, 1, 2, 7] {
        let from = Buffer::new(&bytes).misaligned(misalignment);
        let to = Buffer::zeroed(bytes.len()).misaligned(3 * misalignment);
        let run = program.launch("wide").threads([10, 1, 1]).arg(&from).arg(&to).run().unwrap();
        assert_eq!(to.to_vec::<u8>(), bytes, "{target:?}");
        assert_eq!(run.count(ukforge_sim::Class::Memory), 4, "{target:?}");
    }
}

fn check_hip_shuffles(program: &Program, target: Target) {
    let (numbers, lanes) = (numbers(), target.wave_size().lanes() as usize);
    let (input, out) = (Buffer::new(&numbers), Buffer::zeroed(lanes * 5 * 4));
    let launch = program.launch("hip_shuffles").threads([lanes as u32, 1, 1]);
    launch.arg(&input).arg(&out).run().unwrap();
    for (lane, found) in out.to_vec::<u32>().chunks(5).enumerate() {
        let expected = [
            numbers[(numbers[lane] >> 8) as usize % lanes],
            numbers[lane.checked_sub(17).unwrap_or(lane)],
            numbers[if lane + 17 < lanes { lane + 17 } else { lane }],
            numbers[lane ^ 1],
            if lane == 1 || lane == lanes - 2 { numbers[lanes - 1 - lane] } else { 0 },
        ];
        assert_eq!(found, expected, "{target:?}, lane {lane}");
    }
}

#[test]
fn every_function_is_right_on_every_arch_and_wave_size() {
    for target in targets() {
        let programs = [Input::c("k.c", KERNELS), Input::hip("k.hip", KERNELS)].map(|input| {
            SIMULATOR.load(&COMPILER.compile(&input, &Options::new(target)).unwrap().bytes).unwrap()
        });
        for program in &programs {
            check_lanes(program, target);
            check_workgroups(program, target);
            check_wide_accesses(program, target);
        }
        check_hip_shuffles(&programs[1], target);
    }
}

#[test]
fn mathematics_conversions_and_copies_equal_their_references() {
    quietly(ukforge(
        &repository("crates/ukforge/tests/ukernels/functions"),
        "test --deny-untested",
    ));
}

#[test]
#[ignore = "slow: runs clang for each target and language"]
fn the_headers_have_no_warnings_in_any_language_or_clang() {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("k.c");
    fs::write(&source, KERNELS).unwrap();
    for (clang, target) in targets().flat_map(|t| [("clang-19", t), ("clang-22", t)]) {
        if clang == "clang-19" && ["gfx950", "gfx1250"].contains(&target.arch().name()) {
            continue;
        }
        let c = ukforge_llvm::clang_arguments(target);
        let cpp = [&c[..], &["-xc++".into(), "-std=c++17".into()]].concat();
        for language in [c, cpp, ukforge_llvm::hip_arguments(target)] {
            let mut command = Command::new(clang);
            // Not `-isystem`, which would hide the warnings.
            let include = repository("crates/ukforge-llvm/include");
            command.args(ukforge_llvm::with_headers_in(language, &include)).arg("-I").arg(include);
            command.args(["-fsyntax-only", "-Wall", "-Wextra", "-Wconversion", "-Wshadow"]);
            quietly(command.arg(&source).output().unwrap());
        }
    }
}
