//! What a launch executed. These are counts, and say nothing of time on a GPU.

use crate::code::Code;

/// The unit that an instruction occupies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Class {
    /// Vector arithmetic, and moves between lanes that do not go through LDS.
    Vector,
    /// MFMA and WMMA.
    Matrix,
    /// Scalar arithmetic.
    Scalar,
    /// Global, flat, buffer and scratch accesses.
    Memory,
    /// Scalar loads, stores and atomics.
    ScalarMemory,
    /// LDS accesses, permutes and swizzles.
    Lds,
    /// Branches, calls and the end of the program.
    Branch,
    /// Waits, barriers and no-ops.
    Wait,
    /// Hints, modes and cache control.
    Other,
}

impl Class {
    /// Its name in reports, such as `scalar-memory`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Vector => "vector",
            Self::Matrix => "matrix",
            Self::Scalar => "scalar",
            Self::Memory => "memory",
            Self::ScalarMemory => "scalar-memory",
            Self::Lds => "lds",
            Self::Branch => "branch",
            Self::Wait => "wait",
            Self::Other => "other",
        }
    }
}

/// The instructions that a launch executed. One that a wave executes counts once, whatever its lanes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// Each instruction that was reached, in the order of the code.
    pub executed: Vec<Executed>,
}

/// One instruction of the code, and what all waves together did there.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Executed {
    /// Its address, as `llvm-objdump` shows it.
    pub address: u64,
    /// Its disassembly.
    pub instruction: String,
    /// Its class.
    pub class: Class,
    /// How often it was executed.
    pub count: u64,
    /// The extra passes that conflicts between LDS banks forced on it. They are counted only with checks on.
    pub bank_conflicts: u64,
}

impl Statistics {
    /// All executed instructions.
    pub fn instructions(&self) -> u64 {
        self.executed.iter().map(|executed| executed.count).sum()
    }

    /// The executed instructions of one class.
    pub fn count(&self, class: Class) -> u64 {
        let of_class = self.executed.iter().filter(|executed| executed.class == class);
        of_class.map(|executed| executed.count).sum()
    }

    /// All extra passes over LDS.
    pub fn bank_conflicts(&self) -> u64 {
        self.executed.iter().map(|executed| executed.bank_conflicts).sum()
    }
}

/// A tally for each instruction of the code.
pub(crate) struct Counts(pub(crate) Vec<InstructionCounts>);

#[derive(Clone, Copy, Default)]
pub(crate) struct InstructionCounts {
    pub(crate) executions: u64,
    pub(crate) bank_conflicts: u64,
}

impl Counts {
    pub(crate) fn new(code: &Code) -> Self {
        Self(vec![InstructionCounts::default(); code.slots.len()])
    }

    pub(crate) fn add(&mut self, other: &Self) {
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            own.executions += other.executions;
            own.bank_conflicts += other.bank_conflicts;
        }
    }

    pub(crate) fn summarise(&self, code: &Code) -> Statistics {
        let reached = self.0.iter().enumerate().filter(|(_, tally)| tally.executions > 0);
        let executed = reached.map(|(index, tally)| Executed {
            address: code.slots[index].address,
            instruction: code.slots[index].text.clone(),
            class: code.class(index).unwrap_or(Class::Other),
            count: tally.executions,
            bank_conflicts: tally.bank_conflicts,
        });
        Statistics { executed: executed.collect() }
    }
}
