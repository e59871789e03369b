//! What an estimate holds.

use crate::Location;

/// An estimate of a launch. Cycles in `stalls` and `code` are sums over the sampled waves.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Timing {
    /// Of the busiest compute unit, from its first instruction to its last access.
    pub cycles: u64,
    /// Those cycles at the clock that the product would keep, and `launch_seconds`.
    pub seconds: f64,
    /// What any launch costs.
    pub launch_seconds: f64,
    /// What would have to change for it to be faster.
    pub bound: Bound,
    /// The share of the cycles in which each pipe is busy.
    pub pipes: Vec<(Pipe, f64)>,
    /// The largest first.
    pub stalls: Vec<(Stall, u64)>,
    /// Each instruction that the sample reached, in the order of the code.
    pub code: Vec<InstructionTiming>,
    /// One for each sampled wave. Those of a long kernel show only its start.
    pub timelines: Vec<WaveTimeline>,
    /// How many workgroups stood for the grid.
    pub sampled_groups: u64,
    /// How many a compute unit runs at once.
    pub resident_groups: u64,
}

/// What bounds a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Bound {
    /// This pipe is busy most of the time.
    Pipe(Pipe),
    /// No pipe is, and waves mostly wait for this.
    Latency(Stall),
}

/// A part of a compute unit that has a throughput.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Pipe {
    /// MFMA and WMMA.
    Matrix,
    /// Other vector arithmetic.
    Vector,
    /// Scalar arithmetic, branches and scalar loads.
    Scalar,
    /// LDS, with its bank conflicts.
    Lds,
    /// The vector cache, which takes longer for an access to many lines.
    L1,
    /// The unit's share of L2 and of memory.
    Bandwidth,
}

/// Why a wave does not issue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Stall {
    /// It waits for global memory or scratch.
    Memory,
    /// It waits for LDS.
    Lds,
    /// It waits for a scalar load.
    ScalarMemory,
    /// It waits for its workgroup.
    Barrier,
    /// The matrix unit is busy.
    MatrixPipe,
    /// Too many accesses to LDS are under way.
    LdsPipe,
    /// Too many accesses to memory are under way.
    MemoryPipe,
    /// An operand is not yet computed.
    Dependency,
    /// Another wave has the vector or scalar unit.
    Issue,
    /// Its next instruction is not there, as after a branch.
    Fetch,
}

/// One instruction, over all sampled waves.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct InstructionTiming {
    /// Its address, text and source line.
    pub location: Location,
    /// How often it was issued.
    pub count: u64,
    /// The cycles that issuing it took.
    pub issue_cycles: u64,
    /// The cycles for which waves stood at it, the largest first.
    pub stalls: Vec<(Stall, u64)>,
}

/// What one wave did when.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it")]
pub struct WaveTimeline {
    pub group: [u32; 3],
    pub wave: u32,
    pub simd: u32,
    pub spans: Vec<Span>,
}

/// Cycles in which a wave did one kind of thing.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it")]
pub struct Span {
    pub start: u64,
    pub end: u64,
    pub activity: Activity,
    /// Of its first instruction.
    pub address: u64,
}

/// What a wave does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activity {
    /// It issues to a pipe, or for a wait or a barrier to none.
    Issue(Option<Pipe>),
    /// It cannot.
    Stall(Stall),
}

impl Pipe {
    /// Its name in reports, such as `matrix`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Matrix => "matrix",
            Self::Vector => "vector",
            Self::Scalar => "scalar",
            Self::Lds => "lds",
            Self::L1 => "l1",
            Self::Bandwidth => "bandwidth",
        }
    }
}

impl Stall {
    pub(super) const ALL: [Self; 10] = [
        Self::Memory,
        Self::Lds,
        Self::ScalarMemory,
        Self::Barrier,
        Self::MatrixPipe,
        Self::LdsPipe,
        Self::MemoryPipe,
        Self::Dependency,
        Self::Issue,
        Self::Fetch,
    ];

    /// Its name in reports, such as `matrix-pipe`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Memory => "memory",
            Self::Lds => "lds",
            Self::ScalarMemory => "scalar-memory",
            Self::Barrier => "barrier",
            Self::MatrixPipe => "matrix-pipe",
            Self::LdsPipe => "lds-pipe",
            Self::MemoryPipe => "memory-pipe",
            Self::Dependency => "dependency",
            Self::Issue => "issue",
            Self::Fetch => "fetch",
        }
    }
}

impl std::fmt::Display for Bound {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Pipe(pipe) => write!(f, "{} throughput", pipe.name()),
            Self::Latency(cause) => write!(f, "{} stalls", cause.name()),
        }
    }
}
