use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::{Command, failure::Outcome, output};

/// Print a completion script for a shell
#[derive(Args)]
#[command(after_help = "Example:\n  source <(ukforge completions bash)")]
pub(crate) struct Arguments {
    /// The shell
    shell: Shell,
}

pub(crate) fn run(arguments: &Arguments) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut Command::command(), "ukforge", &mut script);
    output::print_bytes(&script)
}
