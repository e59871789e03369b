//! What the simulator reports, and that it keeps quiet about correct code.

mod banks;
mod damaged;
mod mutants;
mod options;
mod planted;
mod sequences;

use ukforge_sim::{Error, Fault, Statistics};
use ukforge_toc::Target;

fn lanes(target: Target) -> u32 {
    target.wave_size().lanes()
}

fn fault_of(outcome: Result<Statistics, Error>) -> Option<Fault> {
    match outcome {
        Ok(_) => None,
        Err(Error::Fault(fault)) => Some(*fault),
        Err(error) => panic!("{error}"),
    }
}
