//! Assembles a matrix instruction, puts matrices in its registers, and compares with plain loops.

use half::{bf16, f16};
use ukforge_sim::{Buffer, Class, Error, Program};
use ukforge_toc::{Target, WaveSize};

use super::tables::{Cell, Entry};
use crate::load;

/// The words of an operand that each lane has in memory.
pub(super) const WORDS: usize = 16;

pub(super) type Registers = [[u32; WORDS]; 64];

/// A program whose kernel `k0`, `k1`, ... executes one of `instructions`, given the words of its A,
/// B and C. `%0` is C and D, `%1` is A, and `%2` is B.
pub(super) fn assemble(arch: &str, lanes: usize, instructions: &[(String, [usize; 3])]) -> Program {
    let size = if lanes == 32 { WaveSize::Wave32 } else { WaveSize::Wave64 };
    let target = arch.parse::<Target>().unwrap().with_wave_size(size).unwrap();
    let accumulators = if matches!(arch, "gfx908" | "gfx942") { "a" } else { "v" };
    let pause = r"s_nop 7\n".repeat(4);
    let kernel = |(index, (instruction, [a, b, c])): (usize, &(String, [usize; 3]))| {
        format!(
            r#"UK_KERNEL void k{index}(UK_GLOBAL uk_u32 *a, UK_GLOBAL uk_u32 *b, UK_GLOBAL uk_u32 *c) {{
                uk_u32 at = uk_thread_id_x() * {WORDS};
                __asm__("{pause}{instruction}\n{pause}" : "+&{accumulators}"(*(UK_GLOBAL W({c}) *)(c + at))
                    : "v"(*(UK_GLOBAL W({a}) *)(a + at)), "v"(*(UK_GLOBAL W({b}) *)(b + at)));
            }}
            "#
        )
    };
    let types = [1, 2, 4, 6, 8, 16].map(|words| match words {
        1 => "#define W(n) words##n\ntypedef uk_u32 words1;\n".into(),
        _ => format!("typedef uk_u32 words{words} __attribute__((ext_vector_type({words})));\n"),
    });
    let source: String =
        types.into_iter().chain(instructions.iter().enumerate().map(kernel)).collect();
    load(target, &source, &["-O1"])
}

/// Gives D.
pub(super) fn execute(
    program: &Program,
    kernel: usize,
    lanes: usize,
    operands: [Registers; 3],
) -> Result<Vec<[u32; WORDS]>, Error> {
    let [a, b, c] = operands.map(|registers| Buffer::new(&registers));
    let launch = program.launch(&format!("k{kernel}")).threads([lanes as u32, 1, 1]);
    assert_eq!(launch.arg(&a).arg(&b).arg(&c).run()?.count(Class::Matrix), 1);
    Ok(c.to_vec())
}

/// The bits of a whole number between -3 and 3, or of any that the wider types hold.
fn encode(value: i32, of: &str) -> u64 {
    let small = |exponent_bits: u32, fraction_bits: u32, bias: u32| {
        let single = (value.abs() as f32).to_bits() >> (23 - fraction_bits);
        let magnitude = single.saturating_sub((127 - bias) << fraction_bits);
        u64::from(u32::from(value < 0) << (exponent_bits + fraction_bits) | magnitude)
    };
    match of {
        "int32" | "int8" | "iu8" | "iu4" => value as u64,
        "fp64" => f64::from(value).to_bits(),
        "fp32" | "xf32" => (value as f32).to_bits().into(),
        "fp16" => f16::from_f32(value as f32).to_bits().into(),
        "bf16" => bf16::from_f32(value as f32).to_bits().into(),
        "fp8" => small(4, 3, 7),
        "bf8" => small(5, 2, 15),
        "amd_fp8" => small(4, 3, 8),
        "amd_bf8" => small(5, 2, 16),
        "fp6" => small(2, 3, 1),
        "bf6" => small(3, 2, 3),
        "fp4" => small(2, 1, 1),
        _ => panic!("what is {of}?"),
    }
}

fn place(cells: &[Cell], of: &str, element: impl Fn(usize, usize) -> i32) -> Registers {
    let mut registers = [[0; WORDS]; 64];
    for cell in cells {
        let code = encode(element(cell.row, cell.column), of);
        for (bit, at) in (cell.first_bit..).take(cell.bits).enumerate() {
            registers[cell.lane][at / 32] |= ((code >> bit) as u32 & 1) << (at % 32);
        }
    }
    registers
}

/// A matrix of numbers between -3 and 3, with no pattern.
fn scattered(seed: u64) -> impl Fn(usize, usize) -> i32 + Copy {
    move |row, column| {
        let mix = |x: u64| (x ^ x >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mix(mix(seed << 16 | (row as u64) << 8 | column as u64)) >> 40) as i32 % 7 - 3
    }
}

/// A name may be followed by modifiers.
pub(super) fn assert_products(entries: &[Entry]) {
    let mut entries: Vec<&Entry> = entries.iter().collect();
    entries.sort_by_key(|entry| (entry.arch, entry.lanes));
    for entries in entries.chunk_by(|one, next| (one.arch, one.lanes) == (next.arch, next.lanes)) {
        let instruction = |entry: &&Entry| {
            let signs = if entry.types[0].starts_with("iu") { "neg_lo:[1,1,0]" } else { "" };
            let (name, modifiers) = entry.name.split_once(' ').unwrap_or((&entry.name, signs));
            let end = |cells: &[Cell]| cells.iter().map(|cell| cell.first_bit + cell.bits).max();
            let words = [0, 1, 2].map(|at| end(&entry.layouts[at]).unwrap().div_ceil(32));
            (format!("{name} %0, %1, %2, %0 {modifiers}"), words)
        };
        let Entry { arch, lanes, .. } = *entries[0];
        let program = assemble(arch, lanes, &entries.iter().map(instruction).collect::<Vec<_>>());
        for (kernel, Entry { name, types, layouts, .. }) in entries.iter().enumerate() {
            let matrices @ [a, b, c] = [1, 2, 3].map(scattered);
            let depth = layouts[0].iter().map(|cell| cell.column + 1).max().unwrap();
            let d = |m, n| c(m, n) + (0..depth).map(|k| a(m, k) * b(k, n)).sum::<i32>();
            let operands = [0, 1, 2].map(|at| place(&layouts[at], &types[at], matrices[at]));
            let result = execute(&program, kernel, lanes, operands)
                .unwrap_or_else(|error| panic!("{name} on {arch}: {error}"));
            assert!(result == place(&layouts[3], &types[2], d), "{name} on {arch}, wave{lanes}");
        }
    }
}
