//! A damaged code object gives a result or an error, and never a panic.

use std::{cell::Cell, num::NonZero, ops::Range};

use object::{Object, ObjectSection};
use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
    test_runner::{Config, RngSeed, TestRunner},
};
use ukforge_sim::{Buffer, Error};

use crate::{SIMULATOR, compile, targets};

/// It has LDS, scratch, a call, relocations, and a fault for which the line must be looked up.
const SOURCE: &str = "
[[gnu::noinline]] static int pick(int n) { volatile int own[4] = {1, 2, 3, 4}; return own[n % 4]; }
int (*hook)(int) = pick;
UK_KERNEL void k(UK_GLOBAL int *out, int n) {
    UK_SHARED int lds[96];
    uk_u32 t = uk_thread_id_x();
    lds[t] = hook(t) / (float)n;
    uk_workgroup_barrier();
    out[t + 1] = uk_wave_max_u32(lds[95 - t]);
}";

fn run(code_object: &[u8], has_checks: bool) -> Result<(), Error> {
    let (program, out) = (SIMULATOR.load(code_object)?, Buffer::zeroed(4 * 96));
    let launch = program.launch("k").threads([96, 1, 1]).arg(&out).arg(3).checks(has_checks);
    launch.jobs(NonZero::<usize>::MIN).instruction_limit(2000).run().map(drop)
}

/// The headers, and each section.
fn parts(bytes: &[u8]) -> Vec<Range<usize>> {
    let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(bytes).unwrap();
    let sections = file.sections().filter_map(|section| section.file_range());
    let mut parts: Vec<_> =
        sections.map(|(start, len)| start as usize..(start + len) as usize).collect();
    parts.retain(|part| !part.is_empty());
    let (first, last) = (parts[0].start, parts.iter().map(|part| part.end).max().unwrap());
    parts.extend([0..64, 64..first, last..bytes.len()]);
    parts
}

#[test]
fn changed_bytes_never_crash_it() {
    let (loaded, refused) = (Cell::new(0), Cell::new(0));
    for (target, seed) in targets().into_iter().zip(0..) {
        let original = compile(target, SOURCE, &["-g"]);
        assert!(
            matches!(run(&original, true), Err(Error::Fault(fault)) if fault.at.source.is_some())
        );
        let byte = prop_oneof![any::<u8>(), select(&[0, 1, 0x7f, 0x80, 0xff])];
        let changes = vec((any::<Index>(), byte, select(&[1, 1, 4, 8])), 1..4);
        let config = Config {
            cases: 150,
            rng_seed: RngSeed::Fixed(seed),
            failure_persistence: None,
            ..Config::default()
        };
        let inputs = (select(parts(&original)), changes, any::<bool>());
        let outcome = TestRunner::new(config).run(&inputs, |(part, changes, has_checks)| {
            let mut bytes = original.clone();
            for (at, byte, count) in changes {
                bytes[part.start + at.index(part.len())..]
                    .iter_mut()
                    .take(count)
                    .for_each(|old| *old = byte);
            }
            let ran = matches!(run(&bytes, has_checks), Ok(()) | Err(Error::Fault(_)));
            if ran { &loaded } else { &refused }.update(|count| count + 1);
            Ok(())
        });
        outcome.unwrap_or_else(|error| panic!("{target}: {error}"));
    }
    assert!(loaded.get() > 100 && refused.get() > 100, "{loaded:?} {refused:?}");
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    let original = compile(targets()[0], SOURCE, &[]);
    for len in (0..original.len()).step_by(61) {
        assert!(SIMULATOR.load(&original[..len]).is_err(), "{len}");
    }
}

#[test]
fn a_small_file_cannot_ask_for_any_amount_of_memory() {
    let source = "UK_GLOBAL char huge[1 << 29]; UK_KERNEL void k(int n) { huge[n] = 1; }";
    let error = SIMULATOR.load(&compile(targets()[0], source, &[])).unwrap_err().to_string();
    assert!(error.contains("bytes of memory, and the limit is"), "{error}");

    let mut bytes = compile(targets()[0], SOURCE, &[]);
    let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(&*bytes).unwrap();
    let descriptor = file.section_by_name(".rodata").unwrap().file_range().unwrap().0 as usize;
    for (word, what) in [(1, "bytes of scratch"), (0, "bytes of LDS")] {
        bytes[descriptor + 4 * word..][..4].fill(0xff);
        let error = run(&bytes, true).unwrap_err().to_string();
        assert!(error.contains(what), "{error}");
    }
}
