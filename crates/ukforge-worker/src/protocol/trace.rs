//! What a worker reports while a job runs. Each [`Event`] is written to a pipe as it happens, so
//! the host has them all even if the worker is killed.

use std::path::PathBuf;

use super::messages;

messages! {
    /// Asks for a job's events, which are written to the pipe at `file`.
    pub struct Trace {
        pub file: PathBuf,
        /// Whether to report passes, and not only phases. That slows LLVM down somewhat.
        pub passes: bool,
    }

    /// Something that happened in a job.
    pub enum Event {
        Phase { at: Sample, name: String },
        /// A pass is running. `function` is empty for a pass over the whole module.
        Pass { at: Sample, name: String, function: String },
        /// The same work is still going on.
        Tick { at: Sample },
        End { at: Sample },
        /// What the optimiser is given.
        Linked { functions: Vec<Expansion> },
        /// What the back end is given.
        Optimised { functions: Vec<Shape> },
    }

    /// The clocks and the memory at one moment.
    #[derive(Copy)]
    pub struct Sample {
        /// Microseconds since the Unix epoch.
        pub wall: u64,
        /// Microseconds of CPU time that jobs, and the tools that they spawned, have used.
        pub cpu: u64,
        /// The most bytes that are known to have been resident since the last sample.
        pub memory: u64,
    }

    /// How large an exported function would be with every call inlined.
    pub struct Expansion {
        pub name: String,
        pub is_kernel: bool,
        /// The instructions in it and in the functions that it reaches, each counted once.
        pub written: u64,
        /// The same, with each counted once per copy.
        pub expanded: u64,
        /// Those of them that compute. Most of the others only move values, and fold away.
        pub arithmetic: u64,
        /// The loops that have a small constant bound and must not be unrolled, once per copy.
        pub pinned_loops: u64,
        /// The callee whose copies add the most instructions, and how many there are.
        pub most_copied: Option<(String, u64)>,
    }

    /// What decides how hard an optimised function is for the back end.
    pub struct Shape {
        pub name: String,
        pub instructions: u64,
        pub blocks: u64,
        pub allocas: u64,
        pub loops: u64,
        /// The loops that index a local array or a vector with a variable.
        pub array_loops: u64,
        /// Those of them that are marked as not to be unrolled.
        pub pinned_loops: u64,
        /// The most 32-bit words that are live at once.
        pub live_words: u64,
    }
}
