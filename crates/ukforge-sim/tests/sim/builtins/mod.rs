//! Instructions that plain C does not reach, against the definitions in AMD's ISA guides.

mod arithmetic;
mod atomics;
mod buffers;
mod kernels;
mod lanes;

use ukforge_sim::Buffer;
use ukforge_toc::{Target, WaveSize};

use crate::{load, targets};

/// The inputs of one wave.
struct Wave {
    lanes: usize,
    active: u64,
    a: Vec<u32>,
    b: Vec<u32>,
    c: Vec<u32>,
}

type Expected = dyn Fn(&Wave, usize) -> u32;

/// C expressions over a lane's `a`, `b` and `c`, each with what it must give.
struct Cases {
    target: Target,
    all: Vec<(String, Box<Expected>)>,
}

impl Wave {
    fn is_active(&self, lane: usize) -> bool {
        self.active >> lane & 1 == 1
    }
}

impl Cases {
    fn is_for(&self, prefixes: &[&str]) -> bool {
        is_among(self.target, prefixes)
    }

    fn across(
        &mut self,
        code: impl Into<String>,
        expected: impl Fn(&Wave, usize) -> u32 + 'static,
    ) {
        self.all.push((code.into(), Box::new(expected)));
    }

    fn each(&mut self, code: impl Into<String>, expected: impl Fn(u32, u32, u32) -> u32 + 'static) {
        self.across(code, move |wave, lane| expected(wave.a[lane], wave.b[lane], wave.c[lane]));
    }
}

fn is_among(target: Target, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| target.arch().name().starts_with(prefix))
}

fn lanes(target: Target) -> usize {
    if target.wave_size() == WaveSize::Wave32 { 32 } else { 64 }
}

/// Seeded words, of which some are at the ends of the types that they may be read as.
fn words(seed: u64, count: usize) -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let edges = [0, 1, u32::MAX, 0x7fff_ffff, 0x8000_0000, 0x7fff_8000, 0x00ff_0080, 300];
    let word = |_| edges.get(rng.usize(..24)).copied().unwrap_or_else(|| rng.u32(..));
    (0..count).map(word).collect()
}

/// Runs the cases on every target, with all lanes active and with gaps.
fn check(define: impl Fn(&mut Cases)) {
    for target in targets() {
        let mut cases = Cases { target, all: Vec::new() };
        define(&mut cases);
        let lines = cases.all.iter().enumerate();
        let lines: String =
            lines.map(|(row, (code, _))| format!("out[{row} * 64 + t] = {code};\n")).collect();
        let source = format!(
            r#"#define AS(type, x) __builtin_bit_cast(type, x)
            #define ASM(text) ({{ uk_u32 d = c; __asm__(text : "+v"(d) : "v"(a), "v"(b)); d; }})
            UK_KERNEL void k(UK_GLOBAL const uk_u32 *in, UK_GLOBAL uk_u32 *out, uk_u64 active) {{
                uk_u32 t = uk_thread_id_x(), a = in[t], b = in[64 + t], c = in[128 + t];
                // Lanes that sit out have their values too.
                __asm__ volatile("" : "+v"(a), "+v"(b), "+v"(c));
                if (active >> t & 1) {{ {lines} }}
            }}"#
        );
        let program = load(target, &source, &[]);
        for (seed, active) in [(1, u64::MAX), (2, 0x7bd7_3fe5_6eb9_dd7c)] {
            let (inputs, lanes) = (words(seed, 192), lanes(target));
            let [a, b, c] = [0, 64, 128].map(|first| inputs[first..][..64].to_vec());
            let wave = Wave { lanes, active: active & u64::MAX >> (64 - lanes), a, b, c };
            let (inputs, out) = (Buffer::new(&inputs), Buffer::zeroed(256 * cases.all.len()));
            let outcome = program.launch("k").arg(&inputs).arg(&out).arg(active).run();
            outcome.unwrap_or_else(|error| panic!("{error}"));
            for ((code, expected), row) in cases.all.iter().zip(out.to_vec::<u32>().chunks(64)) {
                for lane in (0..lanes).filter(|&lane| wave.is_active(lane)) {
                    let expected = expected(&wave, lane);
                    assert_eq!(row[lane], expected, "{target}, lane {lane} of {active:#x}: {code}");
                }
            }
        }
    }
}
