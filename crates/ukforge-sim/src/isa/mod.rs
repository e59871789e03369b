//! The instruction set: from the disassembler's text to something that can be executed.
//!
//! Each family of instructions has a `decode` that passes on names that are not its own.

pub(crate) mod access;
pub(crate) mod control;
#[cfg(test)]
mod coverage;
mod cross_lane;
mod decoder;
mod machine;
pub(crate) mod matrix;
mod minifloat;
mod number;
pub(crate) mod operation;
mod place;
pub(crate) mod record;
mod scalar;
pub(crate) mod syntax;
mod variant;
mod vector;
pub(crate) mod wait;

use access::{Access, LdsCopy};
use control::Control;
use decoder::{Decoded, Decoder};
pub(crate) use machine::{Family, Machine};
use operation::Frame;
use record::{Kinds, Record};
use syntax::Syntax;
pub(crate) use variant::Variant;

use crate::{Class, FaultKind, state::State};

/// An instruction, decoded once and executed many times.
// Here and in `Record`, what each step reads comes first, to share a cache line.
#[repr(C)]
pub(crate) struct Instruction {
    pub(crate) action: Action,
    pub(crate) class: Class,
    pub(crate) record: Record,
}

pub(crate) enum Action {
    /// Turns registers into registers.
    Compute(Compute),
    Access(Box<Access>),
    Copy(Box<LdsCopy>),
    Control(Control),
    /// It cannot be executed, which is only an error if it is reached.
    Fail(FaultKind, String),
}

impl From<Access> for Action {
    fn from(access: Access) -> Self {
        Self::Access(Box::new(access))
    }
}

impl From<LdsCopy> for Action {
    fn from(copy: LdsCopy) -> Self {
        Self::Copy(Box::new(copy))
    }
}

pub(crate) type Compute = Box<dyn Fn(&mut State, &mut Workspace) + Send + Sync>;

/// Memory for an instruction to work in, so that none allocates.
#[derive(Default)]
pub(crate) struct Workspace {
    /// One for each of the two operations that an instruction can do.
    frames: [Frame; 2],
    matrices: matrix::Workspace,
}

impl Instruction {
    /// `next` is the address of the instruction that follows.
    pub(crate) fn decode(text: &str, machine: Machine, variant: Variant, next: u64) -> Self {
        let mut halves: Vec<_> = text.splitn(2, " :: ").map(Syntax::parse).collect();
        let mut record = Record { name: halves[0].name.into(), ..Record::default() };
        if let Err(why) = variant.apply(&mut halves, &mut record) {
            return Self::failing(FaultKind::OutOfBounds, why, record);
        }
        let decoded = match halves.as_slice() {
            [first, second] => {
                vector::decode_dual([first.clone(), second.clone()], machine, record)
            }
            [only] if !only.name.is_empty() => Self::single(only.clone(), machine, record, next),
            _ => Err("LLVM knows no instruction with these bits".into()),
        };
        decoded.unwrap_or_else(|why| Self::failing(FaultKind::Unsupported, why, Record::default()))
    }

    fn failing(kind: FaultKind, why: String, record: Record) -> Self {
        Self { action: Action::Fail(kind, why), class: Class::Other, record }
    }

    fn single(syntax: Syntax<'_>, machine: Machine, record: Record, next: u64) -> Decoded<Self> {
        let mut decoder = Decoder::new(syntax, machine, record);
        let mut found = control::decode(&mut decoder, next)?;
        for family in
            [matrix::decode, cross_lane::decode, access::decode, scalar::decode, vector::decode]
        {
            if found.is_none() {
                found = family(&mut decoder)?;
            }
        }
        let (class, action) = found.ok_or_else(|| unknown(decoder.name))?;
        Ok(Self { action, class, record: decoder.finish(class)? })
    }

    /// Whether what it does depends on `Variant::Indexed`, even while gfx9's indexing is off.
    pub(crate) fn is_relative(&self) -> bool {
        self.record.is(Kinds::INDEXED)
    }
}

/// What a family's `decode` gives: nothing if the instruction is another family's.
type MaybeAction = Decoded<Option<(Class, Action)>>;

fn compute(
    class: Class,
    run: impl Fn(&mut State, &mut Workspace) + Send + Sync + 'static,
) -> MaybeAction {
    Ok(Some((class, Action::Compute(Box::new(run)))))
}

fn unknown(name: &str) -> String {
    format!("`{name}` is not simulated")
}
