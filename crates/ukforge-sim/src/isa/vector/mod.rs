//! Vector arithmetic: instructions in which each lane computes alone.
//!
//! `forms` and `dpp` decode the encodings into `step`s. The other modules say what one lane does.

mod compare;
mod convert;
mod division;
mod dot;
mod dpp;
mod float;
mod forms;
mod integer;
mod saturating;
mod step;

pub(super) use integer::{add_with_carry, subtract_with_borrow};
use step::Step;
pub(super) use step::flush;

use super::{
    Action, Machine, MaybeAction, Uses,
    decoder::{Decoded, Decoder},
    operation::Operation,
    syntax::Syntax,
    unknown,
};
use crate::Class;

/// The operation with this name, less its `v_`.
pub(super) fn find(name: &str) -> Option<Operation> {
    let tables = [integer::find, compare::find, convert::find, saturating::find, float::find];
    tables.into_iter().find_map(|find| find(name))
}

pub(super) fn decode(decoder: &mut Decoder<'_>) -> MaybeAction {
    let Some(name) = decoder.name.strip_prefix("v_") else { return Ok(None) };
    Ok(forms::decode(decoder, name)?.map(|steps| (Class::Vector, action(steps))))
}

pub(super) fn decode_dual(halves: [Syntax<'_>; 2], machine: Machine) -> Decoded<(Action, Uses)> {
    let (mut uses, mut steps) = (Uses::default(), Vec::new());
    for half in halves {
        let mnemonic = half.name;
        let mut decoder = Decoder::new(half, machine, uses);
        let found = forms::decode(&mut decoder, mnemonic.trim_start_matches("v_dual_"))?;
        steps.extend(found.filter(|found| found.len() == 1).ok_or_else(|| unknown(mnemonic))?);
        uses = decoder.finish()?;
    }
    Ok((action(steps), uses))
}

/// Every step reads its sources before any writes its results.
fn action(steps: Vec<Step>) -> Action {
    Action::Compute(Box::new(move |state, frames| {
        let mut active = [state.exec(); 2];
        for ((step, frame), active) in steps.iter().zip(&mut *frames).zip(&mut active) {
            step.compute(state, frame, active);
        }
        for ((step, frame), active) in steps.iter().zip(frames).zip(active) {
            step.commit(state, frame, active);
        }
    }))
}
