//! The `ukforge` command: a thin front end to the other crates. It never knows LLVM itself.
//!
//! It is a library only so that the Python package can hold the command too. That is not stable.

mod arguments;
mod commands;
mod failure;
mod kernel;
mod launch;
mod limits;
mod output;
mod ranking;
mod table;
mod timing;

use std::{ffi::OsString, path::Path};

use clap::Parser;
use commands::{
    build, cache, compare, compile, completions, doctor, extract, init, inspect, iree, list, merge,
    plan, profile, query, run, test, wrap,
};

/// Builds, looks up, links and tests AMDGPU microkernels (ukernels).
#[derive(Parser)]
#[command(name = "ukforge", version, after_help = AFTER_HELP)]
enum Command {
    Init(init::Arguments),
    Build(build::Arguments),
    List(list::Arguments),
    Query(query::Arguments),
    Extract(extract::Arguments),
    Compile(compile::Arguments),
    Profile(profile::Arguments),
    Wrap(wrap::Arguments),
    Inspect(inspect::Arguments),
    Run(run::Arguments),
    Compare(compare::Arguments),
    Test(test::Arguments),
    Iree(iree::Arguments),
    Cache(cache::Arguments),
    Plan(plan::Arguments),
    Merge(merge::Arguments),
    Doctor(doctor::Arguments),
    Completions(completions::Arguments),
}

const AFTER_HELP: &str = "\
Example:
  ukforge query --arch MI300X uk_amdgpu_argmax_f32i32

Exit status: 0 yes or done; 1 a clean no; 2 wrong usage or a broken environment.

Environment:
  UKFORGE_CLANG             The compiler to use
  UKFORGE_RESIDENT=0        Spawn clang and lld for each job
  UKFORGE_CACHE             The cache: a directory, a .db or .sqlite file, or empty for none
  UKFORGE_CACHE_MAX_SIZE    Its bound, such as 200K or 5G [default: 1G]
  UKFORGE_CACHE_READ_ONLY   More caches to look in, with `:` between
  UKFORGE_WRAP_FLAGS        The flags of `wrap`, for a link that is named hipcc or clang++";

/// Runs the command line `words`, and gives the exit status. Starting `program` leads here again.
#[doc(hidden)]
pub fn main(words: Vec<OsString>, program: &Path) -> u8 {
    let words = wrap::in_disguise(&words, program).unwrap_or(words);
    let outcome = match Command::parse_from(&words) {
        Command::Wrap(arguments) => return wrap::run(&arguments, &words, program),
        Command::Init(arguments) => init::run(&arguments),
        Command::Build(arguments) => build::run(&arguments),
        Command::List(arguments) => list::run(&arguments),
        Command::Query(arguments) => query::run(&arguments),
        Command::Extract(arguments) => extract::run(&arguments),
        Command::Compile(arguments) => compile::run(&arguments),
        Command::Profile(arguments) => profile::run(&arguments),
        Command::Inspect(arguments) => inspect::run(&arguments),
        Command::Run(arguments) => run::run(&arguments),
        Command::Compare(arguments) => compare::run(&arguments),
        Command::Test(arguments) => test::run(&arguments),
        Command::Iree(arguments) => iree::run(&arguments),
        Command::Cache(arguments) => cache::run(&arguments),
        Command::Plan(arguments) => plan::run(&arguments),
        Command::Merge(arguments) => merge::run(&arguments),
        Command::Doctor(arguments) => doctor::run(&arguments),
        Command::Completions(arguments) => completions::run(&arguments),
    };
    outcome.map_or_else(failure::Failure::report, |()| 0)
}
