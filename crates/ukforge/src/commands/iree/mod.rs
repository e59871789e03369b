mod abi;
mod attach;
mod dump;
mod mlir;
mod used;

use clap::{Args, Subcommand};

use crate::failure::Outcome;

const EXAMPLE: &str = "\
Example:
  ukforge iree attach --arch gfx942 model.mlir -o attached.mlir
  ukforge iree used -- iree-compile --iree-hal-target-device=hip --iree-rocm-target=gfx942 \\
      --iree-rocm-enable-ukernels=all attached.mlir -o model.vmfb";

/// Supply ukernels to a stock iree-compile
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Copy an MLIR file, with the ukernels that IREE can call attached to its module
    #[command(after_help = EXAMPLE)]
    Attach(attach::Arguments),
    /// Run iree-compile, and say which attached ukernels it used: exit with 1 if it used none
    #[command(after_help = EXAMPLE)]
    Used(used::Arguments),
}

pub(crate) fn run(arguments: &Arguments) -> Outcome {
    match &arguments.action {
        Action::Attach(arguments) => attach::run(arguments),
        Action::Used(arguments) => used::run(arguments),
    }
}
