//! What an instruction asks of a compute unit, wherever its lanes point.

use std::ops::Range;

use smallvec::SmallVec;

use super::constants::Constants;
use crate::{
    Class,
    isa::{
        Action, Family, Instruction, Machine,
        access::Transfer,
        control::Control,
        matrix::Pipe as MatrixPipe,
        record::{Kinds, Queue, Record, Roles},
        wait::Wait,
    },
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Rate {
    Full,
    Transcendental,
    Double,
    IntegerProduct,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Scalar,
    Vector(Rate),
    /// In cycles, or for WMMA in those of a product of halves. Some keep the vector unit as well.
    Matrix {
        length: f64,
        is_wmma: bool,
        blocks_vectors: bool,
    },
    /// With the registers that it sends.
    Lds {
        stored: u32,
    },
    Load,
    Store,
    Atomic,
    /// From global memory straight into LDS.
    Copy,
    ScalarMemory,
    Wait(Wait),
    Barrier,
    Priority(u8),
    /// It takes this many of its wave's slots, and no unit.
    Idle(u32),
}

#[derive(Clone)]
pub(super) struct Operation {
    /// Its place in the code.
    pub(super) slot: usize,
    pub(super) kind: Kind,
    /// How many times a SIMD must go round for its lanes.
    rounds: f64,
    /// The registers whose values it waits for, and those that it gives without a counter.
    pub(super) reads: SmallVec<[Range<u16>; 3]>,
    pub(super) writes: SmallVec<[Range<u16>; 1]>,
    /// Whether the counter for loads counts it, and whether that for LDS does too.
    pub(super) counts_as_load: bool,
    pub(super) is_flat: bool,
    /// Whether it is a vector instruction that cannot run beside an MFMA. LLVM's `isNeverCoissue`
    /// lists more, but AMD's traces show others beside one.
    pub(super) waits_for_matrix: bool,
    /// Whether it is a vector instruction with a scalar result, such as a comparison.
    pub(super) writes_scalar: bool,
    /// A scaled matrix instruction loads its scales in a turn of its own.
    is_scaled: bool,
}

impl Operation {
    pub(super) fn new(
        slot: usize,
        instruction: &Instruction,
        text: &str,
        machine: Machine,
    ) -> Self {
        let (record, kind) = (&instruction.record, kind(instruction, text, machine.family));
        let ranges = |roles| {
            let indices = record.operands_in(roles).map(|operand| operand.indices());
            indices.map(|range| range.start as u16..range.end as u16)
        };
        let computes = matches!(kind, Kind::Scalar | Kind::Vector(_) | Kind::Matrix { .. });
        let sources = Roles::SOURCE | Roles::ACCUMULATOR | Roles::SCALAR_SOURCE | Roles::LANE_MASK;
        Self {
            slot,
            kind,
            rounds: if machine.family.is_gfx9() { 1.0 } else { (machine.lanes / 32) as f64 },
            reads: ranges(sources).collect(),
            writes: ranges(Roles::RESULT | Roles::SCALAR_RESULT).filter(|_| computes).collect(),
            counts_as_load: machine.family.is_gfx9()
                || matches!(kind, Kind::Copy)
                || !record.writes.is_empty(),
            is_flat: record.queue == Some(Queue::Flat),
            waits_for_matrix: record.is(Kinds::DOT)
                || record.name.starts_with("v_pk_") && record.name.ends_with("_f32"),
            writes_scalar: matches!(kind, Kind::Vector(_))
                && ranges(Roles::SCALAR_RESULT).next().is_some(),
            is_scaled: record.name.starts_with("v_mfma_scale"),
        }
    }

    /// The cycles until its wave can issue again, with nothing in the way.
    pub(super) fn issue_cycles(&self, constants: &Constants) -> f64 {
        let slot = constants.issue;
        match self.kind {
            Kind::Vector(rate) => {
                let factor = match rate {
                    Rate::Full => 1.0,
                    Rate::Transcendental => constants.transcendental,
                    Rate::Double => constants.double,
                    Rate::IntegerProduct => constants.integer_product,
                };
                slot * self.rounds * factor
            }
            Kind::Lds { stored } => slot + constants.lds_store_issue * f64::from(stored),
            Kind::Idle(slots) => slot * f64::from(slots),
            Kind::Matrix { .. } if self.is_scaled => 2.0 * slot,
            _ => slot,
        }
    }

    /// The cycles for which it keeps the matrix unit.
    pub(super) fn matrix_cycles(&self, constants: &Constants) -> f64 {
        match self.kind {
            Kind::Matrix { length, is_wmma: true, .. } => length * constants.wmma,
            Kind::Matrix { length, .. } => length,
            _ => 0.0,
        }
    }
}

fn kind(instruction: &Instruction, text: &str, family: Family) -> Kind {
    let record = &instruction.record;
    match (&instruction.action, instruction.class) {
        (Action::Control(Control::Wait(wait)), _) => Kind::Wait(*wait),
        (Action::Control(Control::Barrier { .. }), _) => Kind::Barrier,
        (Action::Copy(_), _) => Kind::Copy,
        (_, Class::ScalarMemory) => Kind::ScalarMemory,
        (Action::Access(access), Class::Lds) => {
            Kind::Lds { stored: access.stored_bits().count() as u32 }
        }
        (_, Class::Lds) => Kind::Lds { stored: 1 },
        (Action::Access(access), _) => match access.transfer {
            Transfer::Load { .. } => Kind::Load,
            Transfer::Store { .. } => Kind::Store,
            _ => Kind::Atomic,
        },
        (_, Class::Matrix) => matrix(record, family),
        (_, Class::Vector) => Kind::Vector(rate(record)),
        (_, Class::Scalar | Class::Branch) => Kind::Scalar,
        _ if &*record.name == "s_setprio" => Kind::Priority(
            text.rsplit(' ').next().and_then(|level| level.parse().ok()).unwrap_or(0),
        ),
        // RDNA issues these together with the next instruction.
        _ if matches!(&*record.name, "s_delay_alu" | "s_clause") => Kind::Idle(0),
        _ => Kind::Idle(1 + u32::from(record.idle_slots)),
    }
}

fn rate(record: &Record) -> Rate {
    let name = &*record.name;
    if record.is(Kinds::TRANSCENDENTAL) {
        Rate::Transcendental
    } else if name.contains("_f64") {
        Rate::Double
    } else if ["v_mul_lo_u32", "v_mul_hi_", "_64_u32", "_64_i32"]
        .iter()
        .any(|part| name.contains(part))
    {
        Rate::IntegerProduct
    } else {
        Rate::Full
    }
}

fn matrix(record: &Record, family: Family) -> Kind {
    let name = &*record.name;
    if record.is(Kinds::WMMA) {
        let is_narrow = family >= Family::Gfx12 && name.ends_with('8');
        let length = if is_narrow || name.ends_with("iu4") { 0.5 } else { 1.0 };
        return Kind::Matrix { length, is_wmma: true, blocks_vectors: true };
    }
    let (passes, pipe) =
        record.matrix.map_or((4, MatrixPipe::Matrix), |own| (own.passes, own.pipe));
    Kind::Matrix {
        length: 4.0 * f64::from(passes),
        is_wmma: false,
        blocks_vectors: pipe != MatrixPipe::Matrix,
    }
}
