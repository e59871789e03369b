//! Which instructions must keep their distance, and who says so.

use std::ops::RangeInclusive;

use super::{Side, mfma::Mfma};
use crate::isa::{
    Family::{self, Gfx11, Gfx12, Gfx90a, Gfx900, Gfx908, Gfx942, Gfx950, Gfx1250},
    Machine,
    matrix::Pipe,
    record::{Kinds, Record, Roles},
};

/// It holds between two instructions whose operands on these sides share a register.
pub(super) struct Rule {
    pub(super) families: RangeInclusive<Family>,
    pub(super) earlier: Side,
    pub(super) later: Side,
    pub(super) distance: Distance,
    /// For the report, with `{}` for the register.
    pub(super) what: &'static str,
    pub(super) source: &'static str,
}

pub(super) enum Distance {
    Fixed(u8),
    /// None between two of the same instruction, which forward to each other.
    UnlessAlike(u8),
    /// It depends on the earlier instruction, an MFMA.
    After(fn(Mfma) -> u8),
    /// From one MFMA's result to another's C.
    Chained,
    /// This many more than the passes of the earlier instruction, a WMMA that runs beside others.
    Beside(u8),
    /// The passes of such a WMMA, but no more than this.
    AtMost(u8),
}

/// Two instructions that share a register.
#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    pub(super) earlier: &'a Record,
    pub(super) later: &'a Record,
    /// Whether their operands are just the same registers.
    pub(super) is_whole: bool,
    pub(super) machine: Machine,
}

impl Distance {
    pub(super) fn between(&self, pair: Pair<'_>, family: Family) -> u8 {
        let Pair { earlier, later, is_whole, .. } = pair;
        match (self, Mfma::of(earlier, family), Mfma::of(later, family)) {
            (Self::Fixed(states), ..) => *states,
            (Self::UnlessAlike(states), ..) if earlier.name != later.name => *states,
            (Self::After(states), Some(first), _) => states(first),
            (Self::Chained, Some(first), Some(second)) => {
                first.before_chained(second, is_whole, forwards(pair, family))
            }
            (Self::Beside(_) | Self::AtMost(_), ..) => self.reach(earlier),
            _ => 0,
        }
    }

    /// The most that it can be after `earlier`.
    pub(super) fn reach(&self, earlier: &Record) -> u8 {
        let passes = earlier.matrix.map_or(0, |matrix| matrix.passes);
        match *self {
            Self::Fixed(states) | Self::UnlessAlike(states) => states,
            Self::After(_) | Self::Chained
                if earlier.matrix.is_some_and(|it| it.pipe == Pipe::Double) =>
            {
                19
            }
            Self::After(_) | Self::Chained => passes + 4,
            Self::Beside(more) if earlier.matrix.is_some_and(|it| it.pipe == Pipe::Matrix) => {
                passes + more
            }
            Self::Beside(_) => 0,
            Self::AtMost(most) => Self::Beside(0).reach(earlier).min(most),
        }
    }
}

/// Whether the first MFMA hands its result straight to the second, if that takes it whole as C.
fn forwards(Pair { earlier, later, .. }: Pair<'_>, family: Family) -> bool {
    let passes = |record: &Record| record.matrix.map(|matrix| matrix.passes);
    let opcode = |record: &Record| record.name.replace("_scale", "");
    family < Gfx942
        || passes(earlier) == passes(later)
            && (family != Gfx950 || earlier.name == later.name || opcode(earlier) == opcode(later))
}

pub(super) const ACROSS_CALLS: &str = "if this is compiled code, the compiler is at fault: LLVM \
    does not look across a call or a return. Have the function inlined";

impl Rule {
    /// If a released LLVM leaves just `passed` between these, what it does wrong and how to avoid it.
    pub(super) fn compiler_bug(&self, pair: Pair<'_>, passed: u64) -> Option<&'static str> {
        let own_family = u64::from(self.distance.between(pair, pair.machine.family));
        Some(match self.distance {
            _ if self.source == STORE_WITH_OFFSET => {
                "the compiler is at fault: LLVM 22 and earlier take an SGPR offset for a cure. \
                 Add the offset to the store's vector offset, and pass 0 as its scalar one"
            }
            _ if self.source == OLD_VALUES => {
                "if this is compiled code, the compiler is at fault: LLVM 19 leaves this out. Use a later one"
            }
            _ if passed >= own_family => {
                "the compiler is at fault: `gfx9-4-generic` also runs on gfx950, but LLVM keeps only \
                 gfx942's distances in it (llvm/llvm-project#126132). Compile for each arch"
            }
            Distance::After(_) if passed == 19 => {
                "the compiler is at fault: LLVM 22 and earlier never leave more than 19 \
                 (llvm/llvm-project#222040). Pass the result through `asm(\"s_nop 15\\ns_nop 3\" : \"+v\"(d))`"
            }
            Distance::Chained if pair.is_whole && !forwards(pair, pair.machine.family) => {
                "the compiler is at fault: LLVM takes any MFMA to forward its result, but only one \
                 of the same kind does (llvm/llvm-project#218363). Give each kind its own accumulator"
            }
            _ => return None,
        })
    }
}

const fn rule(
    families: RangeInclusive<Family>,
    earlier: Side,
    later: Side,
    distance: Distance,
    source: &'static str,
    what: &'static str,
) -> Rule {
    Rule { families, earlier, later, distance, what, source }
}

const GFX9: RangeInclusive<Family> = Gfx900..=Gfx950;
const CDNA: RangeInclusive<Family> = Gfx908..=Gfx950;
const CDNA1: RangeInclusive<Family> = Gfx908..=Gfx908;
const CDNA2_ON: RangeInclusive<Family> = Gfx90a..=Gfx950;
const CDNA3_ON: RangeInclusive<Family> = Gfx942..=Gfx950;
const CDNA4: RangeInclusive<Family> = Gfx950..=Gfx950;
const GFX1250: RangeInclusive<Family> = Gfx1250..=Gfx1250;

const WAIT_STATES: &str = "AMD's ISA guide for the arch, \"Manually Inserted Wait States\"";
const MATRIX: &str =
    "AMD's ISA guide for the arch, \"Dependency Resolution\" for matrix instructions";
const WMMA_HAZARDS: &str = "AMD's ISA guides for RDNA3 and RDNA4, on scheduling WMMA";
const STORE_WITH_OFFSET: &str = "llvm/llvm-project#197267, which has corrupt data from a gfx950";
const OLD_VALUES: &str = "LLVM's `GCNHazardRecognizer::checkVALUHazards`";
const COEXECUTION: &str = "LLVM's `GCNHazardRecognizer`, on co-execution";

#[rustfmt::skip]
pub(super) static RULES: [Rule; 38] = {
    use Distance::{After, AtMost, Beside, Chained, Fixed, UnlessAlike};
    const fn writes(kinds: Kinds) -> Side { Side::new(kinds, Roles::RESULT) }
    const fn reads(kinds: Kinds) -> Side { Side::new(kinds, Roles::SOURCE) }
    const fn masked(kinds: Kinds) -> Side { Side::new(kinds, Roles::EXEC) }
    const VALU: Kinds = Kinds::VALU;
    const MFMA: Kinds = Kinds::MFMA;
    const WMMA: Kinds = Kinds::WMMA;
    const TRANSCENDENTAL: Kinds = Kinds::TRANSCENDENTAL;
    const LANE: Kinds = Kinds::READ_LANE.union(Kinds::WRITE_LANE);
    const ACCESS: Kinds = Kinds::VMEM.union(Kinds::LDS);
    const NOT_MFMA: Kinds = VALU.union(ACCESS);
    const USED: Roles = Roles::SOURCE.union(Roles::RESULT);
    const WRITES_SGPR: Side = Side::new(VALU, Roles::SCALAR_RESULT);
    const WIDE_STORE: Side = Side::new(Kinds::VMEM, Roles::WIDE_DATA).except(Kinds::SGPR_OFFSET);
    [
    rule(GFX9, WRITES_SGPR, Side::new(Kinds::VMEM, Roles::SCALAR_SOURCE), Fixed(5), WAIT_STATES,
        "a memory access reads {} after a vector instruction writes it"),
    rule(GFX9, WRITES_SGPR, Side::new(LANE, Roles::LANE_SELECT), Fixed(4), WAIT_STATES,
        "{} selects a lane after a vector instruction writes it"),
    rule(GFX9, WRITES_SGPR, Side::new(Kinds::DIV_FMAS, Roles::LANE_MASK), Fixed(4), WAIT_STATES,
        "a division reads {} after a vector instruction writes it"),
    rule(GFX9, writes(VALU), reads(Kinds::DPP), Fixed(2), WAIT_STATES,
        "DPP reads {} after a vector instruction writes it"),
    rule(GFX9, WRITES_SGPR, masked(Kinds::DPP), Fixed(5), WAIT_STATES,
        "DPP depends on {} after a vector instruction writes it"),
    // LLVM pads a buffer's load into LDS too. The guides do not list it, nor do AMD's kernels pad it.
    rule(GFX9, Side::new(Kinds::SALU, Roles::SCALAR_RESULT),
        Side::new(Kinds::all(), Roles::IMPLICIT_M0).except(VALU.union(Kinds::BUFFER_TO_LDS)), Fixed(1), WAIT_STATES,
        "uses {} after a scalar instruction writes it"),
    rule(GFX9, Side::new(Kinds::all(), Roles::SETS),
        Side::new(Kinds::all(), Roles::GETS.union(Roles::SETS)), Fixed(2), WAIT_STATES,
        "uses {} after `s_setreg` writes it"),
    rule(Gfx900..=Gfx90a, WIDE_STORE, writes(VALU.union(MFMA)), Fixed(1), WAIT_STATES,
        "overwrites {} after a wide store of it"),

    rule(CDNA3_ON, WIDE_STORE, writes(VALU.union(MFMA)), Fixed(2), WAIT_STATES,
        "overwrites {} after a wide store of it"),
    rule(CDNA3_ON, Side::new(Kinds::SGPR_OFFSET, Roles::WIDE_DATA), writes(VALU.union(MFMA)), Fixed(1), STORE_WITH_OFFSET,
        "overwrites {} after a wide store of it with an SGPR offset"),
    rule(CDNA3_ON, writes(TRANSCENDENTAL), reads(VALU).except(TRANSCENDENTAL), Fixed(1), WAIT_STATES,
        "reads {} after a transcendental instruction writes it"),
    rule(CDNA3_ON, writes(Kinds::PARTIAL), reads(VALU), Fixed(1), WAIT_STATES,
        "reads {} after a write to a part of it"),
    rule(CDNA3_ON, writes(Kinds::PARTIAL),
        Side::new(VALU, Roles::OLD_VALUE).except(Kinds::DPP.union(LANE)), Fixed(1), OLD_VALUES,
        "keeps a part of {} after a write to a part of it"),
    rule(CDNA3_ON, WRITES_SGPR, Side::new(VALU, Roles::SCALAR_SOURCE), Fixed(2), WAIT_STATES,
        "reads {} after a vector instruction writes it"),
    rule(CDNA3_ON, writes(VALU), reads(Kinds::READ_LANE), Fixed(1), WAIT_STATES,
        "reads a lane of {} after a vector instruction writes it"),
    rule(CDNA3_ON, WRITES_SGPR, masked(LANE), Fixed(4), WAIT_STATES,
        "a lane access depends on {} after a vector instruction writes it"),
    rule(CDNA4, writes(VALU), reads(Kinds::SWAP_LANES), Fixed(2), WAIT_STATES,
        "swaps lanes of {} after a vector instruction writes it"),
    rule(CDNA4, WRITES_SGPR, masked(Kinds::SWAP_LANES), Fixed(4), WAIT_STATES,
        "a lane swap depends on {} after a vector instruction writes it"),

    rule(CDNA, WRITES_SGPR, masked(MFMA), Fixed(4), MATRIX,
        "an MFMA depends on {} after a vector instruction writes it"),
    rule(CDNA, writes(MFMA), reads(MFMA), After(Mfma::before_factor), MATRIX,
        "an MFMA reads {} as A or B after an MFMA writes it"),
    rule(CDNA, writes(MFMA), Side::new(MFMA, Roles::ACCUMULATOR), Chained, MATRIX,
        "an MFMA reads {} as C after an MFMA writes it"),
    rule(CDNA, writes(MFMA), reads(VALU), After(Mfma::before_read), MATRIX,
        "reads {} after an MFMA writes it"),
    rule(CDNA, writes(MFMA), writes(NOT_MFMA), After(Mfma::before_write), MATRIX,
        "overwrites {} after an MFMA writes it"),
    rule(CDNA, Side::new(MFMA, Roles::ACCUMULATOR), writes(NOT_MFMA), After(Mfma::before_reuse), MATRIX,
        "overwrites {} after an MFMA reads it as C"),

    rule(CDNA2_ON, writes(MFMA), reads(ACCESS), After(Mfma::before_access), MATRIX,
        "a memory access reads {} after an MFMA writes it"),
    rule(CDNA2_ON, writes(VALU).except(Kinds::DOT),
        Side::new(MFMA, Roles::SOURCE.union(Roles::ACCUMULATOR)), Fixed(2), MATRIX,
        "an MFMA reads {} after a vector instruction writes it"),
    rule(CDNA2_ON, writes(Kinds::DOT), Side::new(NOT_MFMA, USED), UnlessAlike(3), MATRIX,
        "uses {} after a dot product writes it"),

    rule(CDNA1, writes(VALU).except(Kinds::WRITE_AGPR), reads(MFMA.union(Kinds::WRITE_AGPR)), Fixed(2), MATRIX,
        "the matrix unit reads {} after a vector instruction writes it"),
    rule(CDNA1, WRITES_SGPR, masked(Kinds::WRITE_AGPR), Fixed(4), MATRIX,
        "`v_accvgpr_write` depends on {} after a vector instruction writes it"),
    rule(CDNA1, writes(Kinds::WRITE_AGPR), Side::new(MFMA, Roles::ACCUMULATOR), Fixed(1), MATRIX,
        "an MFMA reads {} as C after `v_accvgpr_write`"),
    rule(CDNA1, writes(Kinds::WRITE_AGPR), reads(MFMA.union(Kinds::READ_AGPR)), Fixed(3), MATRIX,
        "reads {} after `v_accvgpr_write`"),
    rule(CDNA1, writes(Kinds::READ_AGPR), reads(ACCESS), Fixed(2), MATRIX,
        "a memory access reads {} after `v_accvgpr_read` writes it"),

    rule(Gfx11..=Gfx12, writes(WMMA), reads(WMMA), Fixed(1), WMMA_HAZARDS,
        "a WMMA reads {} as A or B after a WMMA writes it"),

    rule(GFX1250, writes(WMMA), Side::new(WMMA, Roles::FACTOR), Beside(1), COEXECUTION,
        "a WMMA reads {} as A or B after a WMMA writes it"),
    rule(GFX1250, writes(WMMA), Side::new(VALU, USED).except(TRANSCENDENTAL), Beside(0), COEXECUTION,
        "uses {} after a WMMA writes it"),
    // LLVM 22 leaves as many here as for a result, and Triton's later LLVM only 4.
    rule(GFX1250, Side::new(WMMA, Roles::FACTOR), writes(VALU).except(TRANSCENDENTAL), AtMost(4), COEXECUTION,
        "overwrites {} after a WMMA reads it as A or B"),
    rule(GFX1250, writes(TRANSCENDENTAL), reads(VALU).except(TRANSCENDENTAL), Fixed(1), COEXECUTION,
        "reads {} after a transcendental instruction writes it"),
    rule(GFX1250, reads(TRANSCENDENTAL), writes(VALU).except(TRANSCENDENTAL), Fixed(1), COEXECUTION,
        "overwrites {} after a transcendental instruction reads it"),
    ]
};
