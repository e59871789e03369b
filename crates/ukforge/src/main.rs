//! The `ukforge` program.

use std::{env, process::ExitCode};

fn main() -> ExitCode {
    ukforge::main(env::args_os().collect(), &env::current_exe().unwrap_or_default()).into()
}
