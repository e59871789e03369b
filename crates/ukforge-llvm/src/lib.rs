//! Finds an LLVM toolchain at run time, and runs jobs on it in worker processes.
//!
//! LLVM is never loaded into the calling process. So it cannot crash it, `exit()` it or clash with
//! another copy of LLVM there, and a process with no work for LLVM does not pay for loading it.
//!
//! This crate is internal: what is stable of it is re-exported by `ukforge-build`,
//! `ukforge-compiler` and `ukforge-sim`. It never knows `arch.toml`, TOCs or caches.

mod budget;
mod clang;
mod device_libraries;
mod doctor;
mod environment;
mod fault;
mod flags;
mod hip;
mod images;
mod installation;
mod interrupt;
mod limit;
mod loader;
mod names;
mod per_process;
mod process;
mod reminder;
mod request;
mod shim;
mod stack_dump;
mod stamp;
pub mod tool;
mod toolchain;
mod watch;
mod workers;
mod wrapper;

pub use budget::Budget;
pub use clang::{
    CPP_ARGUMENTS, clang_arguments, device_headers, machine, ukernel_arguments, with_headers_in,
};
pub use device_libraries::{DeviceLibraries, LibrarySearch, library_of};
pub use doctor::{Diagnosis, diagnose};
pub use environment::{private_temp_folder, temp_dir, user_folder};
pub use fault::{Exceeded, Fault, JobError, memory_size};
pub use flags::{Flag, FlagKind, parse_flags, switch};
pub use hip::{HIPRTC_BUILTINS, HipHeaders, HipSetup, PLAIN_HIP, Prelude, Release, hip_arguments};
pub use installation::{Installation, OLDEST_MAJOR};
pub use interrupt::Interrupt;
pub use limit::{Excess, RESOURCES, Resource, excess};
pub use names::ShortNames;
pub use per_process::PerProcess;
pub use reminder::Reminder;
pub use stamp::{FileStamp, is_on_local_disk, stamps_as_text};
pub use toolchain::{FrontEnd, Toolchain, ToolchainError, without_building_a_shim};
pub use ukforge_worker::{
    embedded::PROGRAM_HASH as WORKER_HASH,
    messages,
    protocol::{self as job, Emit},
};
pub use workers::{Done, Workers, llvm_version};
