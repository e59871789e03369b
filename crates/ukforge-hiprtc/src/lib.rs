//! hipRTC's C interface, served through ukforge's cache. What cannot be served goes to the real
//! library. It offers nothing to Rust, and never knows LLVM itself, ukernels or manifests.
//!
//! Every handle is this library's own. A request that is forwarded is played to the real library
//! from start to end, and its answers are copied. Only `ffi` has unsafe code.

mod ffi;
mod installed;
mod link;
mod options;
mod program;
mod report;
mod serve;
mod status;
