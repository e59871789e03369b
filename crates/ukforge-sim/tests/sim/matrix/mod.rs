//! MFMA, WMMA and the eight-bit formats.

mod fp8;
mod loads;
mod product;
mod tables;

use product::{WORDS, assemble, assert_products, execute};
use tables::{Cell, Entry};
use ukforge_sim::{Error, Fault, FaultKind};

#[test]
#[ignore = "needs AMD's tables in UKFORGE_TEST_DATA"]
fn operands_placed_by_amds_tables_give_the_product() {
    assert_products(&tables::entries());
}

/// An MFMA on gfx950, in which each lane has consecutive k.
fn mfma(name: &str, [width, depth, bits]: [usize; 3], types: [&str; 3]) -> Entry {
    let cells = |slots: usize, bits, position: &dyn Fn(usize, usize, usize) -> (usize, usize)| {
        let cell = |at: usize| {
            let (lane, slot) = (at / slots, at % slots);
            let (row, column) = position(lane % width, lane / width, slot);
            Cell { row, column, lane, first_bit: slot * bits, bits }
        };
        (0..64 * slots).map(cell).collect::<Vec<_>>()
    };
    let share = width * depth / 64;
    let a = cells(share, bits, &|m, group, slot| (m, group * share + slot));
    let b = cells(share, bits, &|n, group, slot| (group * share + slot, n));
    let c =
        cells(width * width / 64, 32, &|n, group, slot| (slot / 4 * 8 + group * 4 + slot % 4, n));
    let (name, types) = (format!("v_mfma_{name}"), types.map(String::from));
    Entry { arch: "gfx950", lanes: 64, name, types, layouts: [a, b, c.clone(), c] }
}

#[test]
fn gfx950_multiplies_in_every_format() {
    let float = |name, sizes, a, b| mfma(name, sizes, [a, b, "fp32"]);
    assert_products(&[
        mfma("i32_16x16x64_i8", [16, 64, 8], ["int8", "int8", "int32"]),
        mfma("i32_32x32x32_i8", [32, 32, 8], ["int8", "int8", "int32"]),
        float("f32_16x16x4_f32", [16, 4, 32], "fp32", "fp32"),
        float("f32_16x16x32_f16", [16, 32, 16], "fp16", "fp16"),
        float("f32_32x32x16_f16", [32, 16, 16], "fp16", "fp16"),
        float("f32_16x16x32_bf16", [16, 32, 16], "bf16", "bf16"),
        float("f32_32x32x16_bf16", [32, 16, 16], "bf16", "bf16"),
        float("f32_16x16x32_fp8_bf8", [16, 32, 8], "fp8", "bf8"),
        float("f32_16x16x128_f8f6f4 blgp:1", [16, 128, 8], "fp8", "bf8"),
        float("f32_32x32x64_f8f6f4 cbsz:1", [32, 64, 8], "bf8", "fp8"),
        float("f32_16x16x128_f8f6f4 cbsz:2 blgp:3", [16, 128, 6], "fp6", "bf6"),
        float("f32_32x32x64_f8f6f4 cbsz:4 blgp:4", [32, 64, 4], "fp4", "fp4"),
    ]);
}

/// An instruction, the word that fills each of A, B and C, and the word that then fills D.
type Filled<'a> = (&'a str, [u32; 3], u32);

fn assert_filled(arch: &str, lanes: usize, words: [usize; 3], cases: &[Filled<'_>]) {
    let instructions: Vec<_> = cases.iter().map(|case| (case.0.into(), words)).collect();
    let program = assemble(arch, lanes, &instructions);
    for (kernel, &(instruction, operands, expected)) in cases.iter().enumerate() {
        let operands = operands.map(|word| [[word; WORDS]; 64]);
        for lane in &execute(&program, kernel, lanes, operands).unwrap()[..lanes] {
            assert_eq!(lane[..words[2]], vec![expected; words[2]], "{instruction} on {arch}");
        }
    }
}

#[test]
fn integers_have_signs_and_wrap_unless_clamped() {
    let with = |modifiers| format!("v_wmma_i32_16x16x16_iu8 %0, %1, %2, %0 {modifiers}");
    let (most, bytes) = (i32::MAX as u32, [0xffff_ffff, 0xfefe_fefe]);
    let plus = |c| [bytes[0], bytes[1], c];
    let cases = [
        (&*with(""), plus(0), 16 * 255 * 254),
        (&with("neg_lo:[1,0,0]"), plus(0), (-16 * 254) as u32),
        (&with("neg_lo:[0,1,0]"), plus(0), (-16 * 255 * 2) as u32),
        (&with("neg_lo:[1,1,0]"), plus(most), most + 32),
        (&with("neg_lo:[1,1,0] clamp"), plus(most), most),
        (&with("neg_lo:[1,0,0] clamp"), plus(most + 2), most + 1),
        ("v_wmma_i32_16x16x16_iu8 %0, %1, %2, -5", plus(9), 16 * 255 * 254 - 5),
    ];
    assert_filled("gfx1100", 32, [4, 4, 8], &cases);
    assert_filled("gfx1201", 64, [1, 1, 4], &cases);
}

/// Pairs of `f16`, the low one last.
const TWO_AND_ONE: u32 = 0x4000_3c00;
const ONES: u32 = 0x3c00_3c00;

#[test]
fn halves_are_selected_negated_and_rounded_once() {
    let with = |rest| format!("v_wmma_f16_16x16x16_f16 %0, %1, %2, {rest}");
    let pair = |high: f32, low: f32| {
        let [high, low] = [high, low].map(|value| u32::from(half::f16::from_f32(value).to_bits()));
        high << 16 | low
    };
    let plus = |high, low| [TWO_AND_ONE, ONES, pair(high, low)];
    let gfx11 = [
        (&*with("%0"), plus(5.0, 7.0), pair(5.0, 31.0)),
        (&with("%0 op_sel:[0,0,1]"), plus(5.0, 7.0), pair(29.0, 7.0)),
    ];
    assert_filled("gfx1100", 32, [8, 8, 8], &gfx11);
    let gfx12 = [
        (&*with("%0 neg_lo:[1,0,0]"), plus(5.0, 7.0), pair(13.0, 15.0)),
        (&with("%0 neg_hi:[0,1,0]"), plus(5.0, 7.0), pair(-3.0, -1.0)),
        (&with("%0 neg_lo:[0,0,1] neg_hi:[0,0,1]"), plus(-5.0, 7.0), pair(19.0, 17.0)),
        (&with("0.5"), plus(5.0, 7.0), pair(24.5, 24.5)),
        // Each product alone is too small to change these.
        (&with("%0"), plus(16384.0, 16400.0), pair(16416.0, 16416.0)),
    ];
    assert_filled("gfx1201", 32, [4, 4, 4], &gfx12);
}

#[test]
fn factors_lose_what_the_hardware_drops() {
    let tiny = [0x0001_0001, ONES, 0];
    let halves = "v_mfma_f32_16x16x16f16 %0, %1, %2, 0";
    assert_filled("gfx90a", 64, [2, 2, 4], &[(halves, tiny, 0)]);
    let cases = [
        (halves, tiny, (1.0_f32 / 1_048_576.0).to_bits()),
        (
            "v_mfma_f32_16x16x8_xf32 %0, %1, %2, 2.0",
            [0x3f80_1fff, 0x3f80_0000, 0],
            10_f32.to_bits(),
        ),
    ];
    assert_filled("gfx942", 64, [2, 2, 4], &cases);
}

fn fault<T>(outcome: Result<T, Error>) -> Box<Fault> {
    match outcome {
        Err(Error::Fault(fault)) => fault,
        other => panic!("expected a fault, not {:?}", other.err()),
    }
}

#[test]
fn wmma_needs_the_whole_wave_and_equal_copies() {
    let instruction = ("v_wmma_f32_16x16x16_f16 %0, %1, %2, %0".into(), [8, 8, 4]);
    let program = assemble("gfx1100", 64, &[instruction]);
    let equal = [[[ONES; WORDS]; 64]; 3];
    execute(&program, 0, 64, equal).unwrap();
    let short = fault(execute(&program, 0, 40, equal));
    assert_eq!((short.kind, short.lane), (FaultKind::Undefined, Some(40)));
    for (operand, lane) in [(0, 19), (1, 63)] {
        let mut operands = equal;
        operands[operand][lane][7] = TWO_AND_ONE;
        let unequal = fault(execute(&program, 0, 64, operands));
        assert_eq!((unequal.kind, unequal.lane), (FaultKind::Undefined, Some(lane as u32)));
    }
}
