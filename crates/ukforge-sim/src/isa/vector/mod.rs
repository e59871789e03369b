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
mod graphics;
mod integer;
mod narrow;
mod reduction;
mod saturating;
mod step;

pub(super) use integer::{add_with_carry, subtract_with_borrow};
use smallvec::SmallVec;
use step::Step;
pub(super) use step::flush;

use super::{
    Action, Instruction, Machine, MaybeAction,
    decoder::{Decoded, Decoder},
    operation::{Operation, vectorised},
    record::{Kinds, Record},
    syntax::Syntax,
    unknown,
};
use crate::Class;

/// The operation with this name, less its `v_`.
pub(super) fn find(name: &str) -> Option<Operation> {
    let tables = [
        integer::find,
        compare::find,
        convert::find,
        saturating::find,
        graphics::find,
        float::find,
    ];
    tables.into_iter().find_map(|find| find(name))
}

pub(super) fn decode(decoder: &mut Decoder<'_>) -> MaybeAction {
    let Some(name) = decoder.name.strip_prefix("v_") else { return Ok(None) };
    decoder.record.kinds |= kinds(name);
    if let Some(action) = narrow::decode(decoder, name)?.or(graphics::decode(decoder, name)?) {
        return Ok(Some((Class::Vector, action)));
    }
    Ok(forms::decode(decoder, name)?.map(|steps| (Class::Vector, action(steps))))
}

fn kinds(name: &str) -> Kinds {
    match name.split('_').next().unwrap_or_default() {
        "exp" | "log" | "rcp" | "rsq" | "sqrt" | "sin" | "cos" | "tanh" => Kinds::TRANSCENDENTAL,
        verb if verb.starts_with("dot") => Kinds::DOT,
        _ if name.starts_with("div_fmas") => Kinds::DIV_FMAS,
        _ if name == "accvgpr_read_b32" => Kinds::READ_AGPR,
        _ if name == "accvgpr_write_b32" => Kinds::WRITE_AGPR,
        _ => Kinds::empty(),
    }
}

pub(super) fn decode_dual(
    halves: [Syntax<'_>; 2],
    machine: Machine,
    mut record: Record,
) -> Decoded<Instruction> {
    let mut steps = Vec::new();
    for half in halves {
        let mnemonic = half.name;
        let mut decoder = Decoder::new(half, machine, record);
        let found = forms::decode(&mut decoder, mnemonic.trim_start_matches("v_dual_"))?;
        steps.extend(found.filter(|found| found.len() == 1).ok_or_else(|| unknown(mnemonic))?);
        record = decoder.finish(Class::Vector)?;
    }
    Ok(Instruction { action: action(steps), class: Class::Vector, record })
}

/// Every step reads its sources before any writes its results.
fn action(steps: Vec<Step>) -> Action {
    let (steps, host) = (SmallVec::<[Step; 1]>::from_iter(steps), pulp::Arch::new());
    Action::Compute(Box::new(move |state, workspace| {
        vectorised(
            host,
            #[inline(always)]
            || {
                let mut active = [state.exec(); 2];
                for ((step, frame), active) in
                    steps.iter().zip(&mut workspace.frames).zip(&mut active)
                {
                    step.compute(state, frame, active);
                }
                for ((step, frame), active) in steps.iter().zip(&mut workspace.frames).zip(active) {
                    step.commit(state, frame, active);
                }
            },
        );
    }))
}
