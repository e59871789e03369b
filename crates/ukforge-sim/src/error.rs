//! Why a kernel could not be launched, or was stopped.

use std::fmt;

use ukforge_hsaco::CodeObjectError;
use ukforge_llvm::JobError;

/// Why there is no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The bytes are no code object.
    #[error(transparent)]
    CodeObject(#[from] CodeObjectError),
    /// The code object cannot be loaded, or is for an arch that is not simulated.
    #[error("cannot load the code object: {0}")]
    Load(String),
    /// LLVM could not disassemble it.
    #[error("cannot disassemble the code object: {0}")]
    Disassembler(#[from] JobError),
    /// The kernel's name, its grid or its arguments are wrong.
    #[error("cannot launch `{kernel}`: {cause}")]
    #[non_exhaustive]
    Launch {
        /// The name that was asked for.
        kernel: String,
        /// What is wrong.
        cause: String,
    },
    /// The kernel was stopped.
    #[error(transparent)]
    Fault(Box<Fault>),
}

/// What a kernel did wrong, and where. It displays as a few lines for people.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// What kind of thing went wrong.
    pub kind: FaultKind,
    /// What went wrong.
    pub message: String,
    /// The kernel.
    pub kernel: String,
    /// The target id of its code object.
    pub target: String,
    /// The instruction that was stopped.
    pub at: Location,
    /// An earlier instruction that is part of it, such as the load that was not waited for.
    pub earlier: Option<Location>,
    /// The workgroup. Of several with a fault, this is the first in the grid.
    pub group: [u32; 3],
    /// The wave, within its workgroup.
    pub wave: u32,
    /// The first lane at fault, unless it is the wave as a whole.
    pub lane: Option<u32>,
    /// With [`Launch::keep_going`](crate::Launch::keep_going), each distinct fault that followed.
    pub later: Vec<Fault>,
}

/// An instruction in a code object.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// Its address, as `llvm-objdump` shows it.
    pub address: u64,
    /// Its disassembly.
    pub instruction: String,
    /// Its source file and line, if the code has debug information.
    pub source: Option<(String, u32)>,
}

/// The kinds of [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FaultKind {
    /// An access outside a buffer, LDS, scratch or the wave's registers; a write to what is
    /// read-only; a jump astray.
    OutOfBounds,
    /// Something that was never written decides a result, an address or a branch.
    Uninitialised,
    /// Two waves of a workgroup use the same memory with no barrier between, and one of them writes.
    Race,
    /// A register or LDS is used before the wait for the load into it.
    MissingWait,
    /// Two instructions are closer than the hardware allows.
    Hazard,
    /// A barrier that not all waves reach.
    Barrier,
    /// `s_trap`, as from `__builtin_trap`.
    Trap,
    /// A workgroup passed its limit on instructions.
    Runaway,
    /// The hardware defines no result: an instruction needs all lanes, or WMMA's copies of A or B differ.
    Undefined,
    /// Not the kernel's fault: an instruction or modifier that the simulator does not know.
    Unsupported,
}

impl FaultKind {
    /// The kinds after which a kernel can go on, and which can therefore be skipped.
    pub const CHECKS: &[Self] = &[
        Self::OutOfBounds,
        Self::Uninitialised,
        Self::Race,
        Self::MissingWait,
        Self::Hazard,
        Self::Barrier,
        Self::Undefined,
    ];
    /// Its name in reports, such as `out-of-bounds`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::OutOfBounds => "out-of-bounds",
            Self::Uninitialised => "uninitialised",
            Self::Race => "race",
            Self::MissingWait => "missing-wait",
            Self::Hazard => "hazard",
            Self::Barrier => "barrier",
            Self::Trap => "trap",
            Self::Runaway => "runaway",
            Self::Undefined => "undefined",
            Self::Unsupported => "unsupported",
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, message, kernel, target, at, earlier, group, wave, lane, later } = self;
        let [x, y, z] = group;
        writeln!(f, "{}: {message}", kind.name())?;
        write!(f, "  in     `{kernel}` for {target}, workgroup {x},{y},{z}, wave {wave}")?;
        if let Some(lane) = lane {
            write!(f, ", lane {lane}")?;
        }
        write!(f, "\n  at     {at}")?;
        earlier.iter().try_for_each(|earlier| write!(f, "\n  after  {earlier}"))?;
        later.iter().try_for_each(|fault| write!(f, "\n{fault}"))
    }
}

impl std::error::Error for Fault {}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}: {}", self.address, self.instruction)?;
        self.source.iter().try_for_each(|(file, line)| write!(f, "  ({file}:{line})"))
    }
}

/// What a step gives unless it faults. The box keeps the results of the hot path in a register.
pub(crate) type Outcome<T = ()> = Result<T, Box<Stop>>;

/// A fault as an instruction sees it, before the workgroup says where it is.
#[derive(Clone)]
pub(crate) struct Stop {
    pub(crate) kind: FaultKind,
    pub(crate) message: String,
    pub(crate) lane: Option<usize>,
    /// The index of an instruction.
    pub(crate) earlier: Option<usize>,
    /// The wave and the index of the instruction, unless they are the present ones.
    pub(crate) place: Option<(usize, usize)>,
    /// Whether the wave cannot go on.
    pub(crate) is_fatal: bool,
}

impl Stop {
    #[cold]
    pub(crate) fn new(kind: FaultKind, message: impl Into<String>) -> Box<Self> {
        let (message, is_fatal) = (message.into(), !FaultKind::CHECKS.contains(&kind));
        Box::new(Self { kind, message, lane: None, earlier: None, place: None, is_fatal })
    }

    pub(crate) fn fatal(mut self: Box<Self>) -> Box<Self> {
        self.is_fatal = true;
        self
    }

    pub(crate) fn at(mut self: Box<Self>, wave: usize, instruction: usize) -> Box<Self> {
        self.place = Some((wave, instruction));
        self
    }

    pub(crate) fn unsupported(why: &str) -> Box<Self> {
        Self::new(FaultKind::Unsupported, why)
    }

    pub(crate) fn in_lane(mut self: Box<Self>, lane: usize) -> Box<Self> {
        self.lane = Some(lane);
        self
    }

    pub(crate) fn after(mut self: Box<Self>, instruction: usize) -> Box<Self> {
        self.earlier = Some(instruction);
        self
    }
}
