//! The instruction set: from the disassembler's text to something that can be executed.
//!
//! Each family of instructions has a `decode` that passes on names that are not its own.

pub(crate) mod access;
pub(crate) mod control;
#[cfg(test)]
mod coverage;
mod cross_lane;
mod decoder;
pub(crate) mod indexing;
mod machine;
pub(crate) mod matrix;
mod minifloat;
mod number;
mod operation;
mod place;
pub(crate) mod properties;
mod scalar;
pub(crate) mod syntax;
mod vector;

use access::Access;
use control::Control;
use decoder::{Decoded, Decoder};
pub(crate) use machine::{Family, Machine};
use operation::Frame;
use properties::Properties;
use syntax::Syntax;

use crate::{
    Class,
    state::{Register, State},
};

/// An instruction, decoded once and executed many times.
pub(crate) struct Instruction {
    pub(crate) action: Action,
    pub(crate) class: Class,
    pub(crate) uses: Uses,
    /// What counts it until it is done, if it goes on in the background.
    pub(crate) counter: Option<Counter>,
    pub(crate) properties: Properties,
}

pub(crate) enum Action {
    /// Turns registers into registers.
    Compute(Compute),
    Access(Access),
    Control(Control),
    /// Picks its registers by M0, so must be decoded again to be executed.
    Indexed,
    /// This is only an error if it is reached.
    Unsupported(String),
}

pub(crate) type Compute = Box<dyn Fn(&mut State, &mut Frames) + Send + Sync>;

/// Working space for the two operations that one instruction can do.
pub(crate) type Frames = [Frame; 2];

/// The registers that an instruction touches, less EXEC as the mask of its lanes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Uses {
    pub(crate) reads: Vec<Register>,
    pub(crate) writes: Vec<Register>,
    /// Those of `writes` of which some bits survive; with `ignores_exec`, also some lanes.
    pub(crate) keeps: Vec<Register>,
    /// Whether it may read or write lanes that are not active.
    pub(crate) ignores_exec: bool,
    /// Those of `reads` that must hold the same in each row of 16 lanes.
    pub(crate) repeated: Vec<Register>,
}

/// The queues that `s_waitcnt` and its successors wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Counter {
    Memory,
    Lds,
    /// In both `Memory` and `Lds`.
    Flat,
    Scalar,
}

impl Instruction {
    /// `next` is the address of the instruction that follows.
    pub(crate) fn decode(text: &str, machine: Machine, next: u64) -> Self {
        let halves: Vec<_> = text.splitn(2, " :: ").map(Syntax::parse).collect();
        let mut instruction = Self::from_syntax(&halves, machine, next);
        instruction.properties.text = text.into();
        instruction
    }

    /// `halves` holds the instruction, or both of a dual-issue pair.
    fn from_syntax(halves: &[Syntax<'_>], machine: Machine, next: u64) -> Self {
        let decoded = match halves {
            [first, second] => vector::decode_dual([first.clone(), second.clone()], machine)
                .map(|(action, uses)| (Class::Vector, action, uses, None)),
            [only] if !only.name.is_empty() => Self::single(only.clone(), machine, next),
            _ => Err("LLVM knows no instruction with these bits".into()),
        };
        let (class, action, uses, counter) = decoded
            .unwrap_or_else(|why| (Class::Other, Action::Unsupported(why), Uses::default(), None));
        Self { action, class, counter, properties: Properties::of(halves, &uses, machine), uses }
    }

    fn single(
        syntax: Syntax<'_>,
        machine: Machine,
        next: u64,
    ) -> Decoded<(Class, Action, Uses, Option<Counter>)> {
        let mut decoder = Decoder::new(syntax, machine, Uses::default());
        let mut found = control::decode(&mut decoder, next)?;
        for family in [
            indexing::decode,
            matrix::decode,
            cross_lane::decode,
            access::decode,
            scalar::decode,
            vector::decode,
        ] {
            if found.is_none() {
                found = family(&mut decoder)?;
            }
        }
        let (class, action) = found.ok_or_else(|| unknown(decoder.name))?;
        let counter = decoder.counter;
        Ok((class, action, decoder.finish()?, counter))
    }
}

/// What a family's `decode` gives: nothing if the instruction is another family's.
type MaybeAction = Decoded<Option<(Class, Action)>>;

fn compute(
    class: Class,
    run: impl Fn(&mut State, &mut Frames) + Send + Sync + 'static,
) -> MaybeAction {
    Ok(Some((class, Action::Compute(Box::new(run)))))
}

fn unknown(name: &str) -> String {
    format!("`{name}` is not simulated")
}
