//! Instructions for cube maps, lighting and motion search, which compute kernels can use too.

use super::integer::differences;
use crate::{
    isa::{
        Action,
        decoder::{Decoded, Decoder},
        operation::{Operation, Value, op},
        place::Place,
    },
    state::{State, join, lanes_of},
};

/// Where a direction meets a cube.
struct Hit {
    face: f32,
    s: f32,
    t: f32,
    major_axis: f32,
}

pub(super) fn find(name: &str) -> Option<Operation> {
    Some(match name {
        "cubeid_f32" => op(|x: f32, y: f32, z: f32| hit(x, y, z).face),
        "cubesc_f32" => op(|x: f32, y: f32, z: f32| hit(x, y, z).s),
        "cubetc_f32" => op(|x: f32, y: f32, z: f32| hit(x, y, z).t),
        "cubema_f32" => op(|x: f32, y: f32, z: f32| 2.0 * hit(x, y, z).major_axis),
        "mullit_f32" => {
            op(|a: f32, b: f32, c: f32| match (b > f32::MIN && c > 0.0, a == 0.0 || b == 0.0) {
                (false, _) => f32::MIN,
                (true, true) => 0.0,
                (true, false) => a * b,
            })
        }
        "qsad_pk_u16_u8" => sliding_differences(0),
        "mqsad_pk_u16_u8" => sliding_differences(1),
        _ => return None,
    })
}

fn hit(x: f32, y: f32, z: f32) -> Hit {
    let hit = |face: f32, major_axis: f32, forward: [f32; 2], backward: [f32; 2]| {
        let ([s, t], face) =
            if major_axis < 0.0 { (backward, face + 1.0) } else { (forward, face) };
        Hit { face, s, t, major_axis }
    };
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        hit(4.0, z, [x, -y], [-x, -y])
    } else if y.abs() >= x.abs() {
        hit(2.0, y, [x, z], [x, -z])
    } else {
        hit(0.0, x, [-z, -y], [z, -y])
    }
}

/// Four sums of 16 bits, each for `bytes` moved on by one more.
fn sliding_differences(min: u8) -> Operation {
    op(move |bytes: u64, reference: u32, sums: u64| {
        let sum = |at: u32| differences((bytes >> (8 * at)) as u32, reference, min) as u16;
        (0..4)
            .map(|at| u64::from(sum(at).wrapping_add((sums >> (16 * at)) as u16)) << (16 * at))
            .sum::<u64>()
    })
}

/// `v_mqsad_u32_u8`, whose four sums take a register each.
pub(super) fn decode(decoder: &mut Decoder<'_>, name: &str) -> Decoded<Option<Action>> {
    if name != "mqsad_u32_u8" {
        return Ok(None);
    }
    let destination = decoder.vector_destination(4)?;
    let mut source = |of| decoder.plain_operand().and_then(|term| decoder.place(term, of));
    let (bytes, reference) = (source(u64::TYPE)?, source(u32::TYPE)?);
    let sums = decoder.vector_source(4)?;
    Ok(Some(Action::Compute(Box::new(move |state: &mut State, _| {
        for lane in lanes_of(state.exec()) {
            let bytes = match bytes {
                Place::Vector(low) => join(state.word(low, lane), state.word(low.plus(1), lane)),
                uniform => uniform.value(state, 0),
            };
            let results = [0, 1, 2, 3].map(|at| {
                let found =
                    differences((bytes >> (8 * at)) as u32, reference.value(state, lane) as u32, 1);
                state.word(sums.plus(at), lane).wrapping_add(found)
            });
            (0..4).for_each(|at| state.vector_mut(destination.plus(at))[lane] = results[at]);
        }
    }))))
}
