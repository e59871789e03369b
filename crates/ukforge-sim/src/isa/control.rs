//! Branches, barriers, clocks and modes.

use super::{
    Action, Family, MaybeAction, compute,
    decoder::{Decoded, Decoder, unknown_value},
    operation::Value,
    place::Place,
    record::{Kinds, Queue, Roles},
    syntax,
    wait::{self, Wait},
};
use crate::{
    Class,
    state::{Register, State},
};

pub(crate) enum Control {
    /// It only concerns timing or caches.
    Nothing,
    Branch {
        target: u64,
        condition: Option<Condition>,
    },
    /// A call or a return. A call puts the address that follows it in `link`.
    Jump {
        target: Place,
        link: Option<(Register, u64)>,
    },
    Wait(Wait),
    /// gfx9 passes over vector instructions for as long as this bit of the value was set.
    SkipVectors {
        value: Place,
        bit: Place,
    },
    /// The wave gives way to others, and to the host.
    Sleep,
    /// The first half of gfx12's barrier. It may set SCC to whether this wave is the first.
    Signal {
        tells_first: bool,
    },
    Barrier {
        needs_signal: bool,
    },
    SetMode {
        value: Place,
        offset: u32,
        mask: u32,
        /// On gfx1250, a constant for MODE chooses the banks too, whatever field it is meant for.
        banks: Option<u8>,
    },
    /// Sets what is given of gfx9's indexing by M0.
    Index {
        is_on: Option<bool>,
        index: Option<Place>,
        operands: Option<u32>,
    },
    /// Chooses among gfx1250's banks of 256 VGPRs.
    SetBanks(u8),
    Trap(i64),
    End,
}

/// A test of SCC, VCC or EXEC.
#[derive(Clone, Copy)]
pub(crate) struct Condition {
    register: Register,
    if_zero: bool,
}

impl Condition {
    pub(crate) fn holds(self, state: &State) -> bool {
        let value = match self.register {
            Register::SCC => state.scalar(Register::SCC).into(),
            mask => state.mask(mask),
        };
        (value == 0) == self.if_zero
    }
}

pub(super) fn decode(decoder: &mut Decoder<'_>, next: u64) -> MaybeAction {
    let (class, control) = match decoder.name {
        "s_branch" => branch(decoder, next, None)?,
        "s_cbranch_scc0" => branch(decoder, next, Some((Register::SCC, true)))?,
        "s_cbranch_scc1" => branch(decoder, next, Some((Register::SCC, false)))?,
        "s_cbranch_vccz" => branch(decoder, next, Some((Register::VCC, true)))?,
        "s_cbranch_vccnz" => branch(decoder, next, Some((Register::VCC, false)))?,
        "s_cbranch_execz" => branch(decoder, next, Some((Register::EXEC, true)))?,
        "s_cbranch_execnz" => branch(decoder, next, Some((Register::EXEC, false)))?,
        "s_setpc_b64" | "s_set_pc_i64" => {
            (Class::Branch, Control::Jump { target: decoder.uniform(u64::TYPE)?, link: None })
        }
        "s_add_pc_i64" => match decoder.uniform(i64::TYPE)? {
            Place::Constant(offset) => {
                let target = next.wrapping_add(offset);
                (Class::Branch, Control::Branch { target, condition: None })
            }
            _ => return Err(decoder.wrong_operands()),
        },
        "s_swappc_b64" | "s_swap_pc_i64" => {
            let link = Some((decoder.scalar_destination(2)?, next));
            (Class::Branch, Control::Jump { target: decoder.uniform(u64::TYPE)?, link })
        }
        "s_call_b64" | "s_call_i64" => {
            let link = Some((decoder.scalar_destination(2)?, next));
            (Class::Branch, Control::Jump { target: Place::Constant(target(decoder, next)?), link })
        }
        "s_getpc_b64" | "s_get_pc_i64" => {
            let destination = decoder.scalar_destination(2)?;
            return compute(Class::Scalar, move |state, _| state.set_pair(destination, next));
        }
        "s_endpgm" => (Class::Branch, Control::End),
        "s_trap" => (Class::Other, Control::Trap(decoder.immediate()?)),
        "s_barrier" => (Class::Wait, Control::Barrier { needs_signal: false }),
        "s_barrier_signal" | "s_barrier_signal_isfirst" | "s_barrier_wait" => barrier(decoder)?,
        "s_memtime" | "s_memrealtime" | "s_get_shader_cycles_u64" => return clock(decoder, 2),
        "s_sendmsg_rtn_b32" | "s_sendmsg_rtn_b64" => {
            return match decoder.modifier("sendmsg").unwrap_or_default() {
                "MSG_RTN_GET_REALTIME" => {
                    clock(decoder, 1 + usize::from(decoder.name.ends_with("64")))
                }
                other => Err(unknown_value("sendmsg", other)),
            };
        }
        "s_round_mode" => set_mode(Place::Constant(decoder.immediate()? as u64), (0, 0xf)),
        "s_denorm_mode" => {
            decoder.record.kinds |= Kinds::DENORMAL_MODE;
            set_mode(Place::Constant(decoder.immediate()? as u64), (4, 0xf))
        }
        "s_setreg_b32" | "s_setreg_imm32_b32" => set_register(decoder)?,
        "s_getreg_b32" => return get_register(decoder),
        "s_setvskip" => {
            let (value, bit) = (decoder.uniform(u32::TYPE)?, decoder.uniform(u32::TYPE)?);
            (Class::Scalar, Control::SkipVectors { value, bit })
        }
        "s_set_vgpr_msb" => (Class::Other, Control::SetBanks(decoder.immediate()? as u8)),
        name if name.starts_with("s_set_gpr_idx_") => (Class::Scalar, indexing(decoder)?),
        "s_sleep" | "s_sleep_var" => {
            decoder.ignore_rest();
            (Class::Wait, Control::Sleep)
        }
        "s_nop" => {
            decoder.record.idle_slots = decoder.immediate()? as u8 & 15;
            (Class::Wait, Control::Nothing)
        }
        _ => match (wait::decode(decoder)?, no_op_class(decoder)) {
            (Some(wait), _) => (Class::Wait, Control::Wait(wait)),
            (_, Some(class)) => {
                decoder.ignore_rest();
                (class, Control::Nothing)
            }
            _ => return Ok(None),
        },
    };
    Ok(Some((class, Action::Control(control))))
}

fn target(decoder: &mut Decoder<'_>, next: u64) -> Decoded<u64> {
    Ok(next.wrapping_add_signed(i64::from(decoder.immediate()? as i16) * 4))
}

fn branch(
    decoder: &mut Decoder<'_>,
    next: u64,
    test: Option<(Register, bool)>,
) -> Decoded<(Class, Control)> {
    let condition = test.map(|(register, if_zero)| {
        let words = if register == Register::SCC { 1 } else { decoder.machine.mask_words() };
        decoder.read(register, words);
        Condition { register, if_zero }
    });
    Ok((Class::Branch, Control::Branch { target: target(decoder, next)?, condition }))
}

fn barrier(decoder: &mut Decoder<'_>) -> Decoded<(Class, Control)> {
    const WORKGROUP: i16 = -1;
    const CLUSTER: i16 = -3;
    let tells_first = decoder.name.ends_with("isfirst");
    if tells_first {
        decoder.write(Register::SCC, 1);
    }
    let control = match (decoder.immediate()? as i16, decoder.name) {
        (WORKGROUP, "s_barrier_wait") => Control::Barrier { needs_signal: true },
        (WORKGROUP, _) => Control::Signal { tells_first },
        // Each workgroup is a cluster of its own.
        (CLUSTER, _) if !tells_first => Control::Nothing,
        _ => return Err(decoder.wrong_operands()),
    };
    Ok((Class::Wait, control))
}

/// Every clock counts the instructions of its wave.
fn clock(decoder: &mut Decoder<'_>, words: usize) -> MaybeAction {
    let destination = decoder.scalar_destination(words)?;
    let is_immediate = decoder.name == "s_get_shader_cycles_u64";
    decoder.record.queue = (!is_immediate).then_some(Queue::Scalar);
    let class = if is_immediate { Class::Scalar } else { Class::ScalarMemory };
    compute(class, move |state, _| state.set_scalars(destination, words, state.clock))
}

fn indexing(decoder: &mut Decoder<'_>) -> Decoded<Control> {
    let verb = decoder.name.trim_start_matches("s_set_gpr_idx_");
    let index = matches!(verb, "on" | "idx").then(|| decoder.uniform(u32::TYPE)).transpose()?;
    let operands = matches!(verb, "on" | "mode").then(|| {
        let named = decoder.modifier("gpr_idx").unwrap_or_default();
        let names = ["SRC0", "SRC1", "SRC2", "DST"].iter().zip(0..);
        names.map(|(name, bit)| u32::from(named.contains(name)) << bit).sum()
    });
    if verb != "off" {
        decoder.write(Register::M0, 1);
    }
    let is_on = matches!(verb, "on" | "off").then_some(verb == "on");
    Ok(Control::Index { is_on, index, operands })
}

fn set_mode(value: Place, (offset, mask): (u32, u32)) -> (Class, Control) {
    (Class::Other, Control::SetMode { value, offset, mask, banks: None })
}

fn set_register(decoder: &mut Decoder<'_>) -> Decoded<(Class, Control)> {
    let value = decoder.uniform(u32::TYPE)?;
    let control = match hardware_register(decoder)? {
        ("MODE", (offset, mask)) => {
            decoder.note(Register::MODE, 1, Roles::SETS);
            let banks = match (decoder.machine.family, value) {
                // Here the destination's bits come first.
                (Family::Gfx1250, Place::Constant(bits)) => {
                    Some(((bits >> 12) as u8).rotate_right(2))
                }
                _ => None,
            };
            Control::SetMode { value, offset, mask, banks }
        }
        // Scratch is found without the first two, and the last only concerns timing.
        ("FLAT_SCR_LO" | "FLAT_SCR_HI" | "SCHED_MODE", _) => Control::Nothing,
        (name, _) => return Err(unknown_value("hwreg", name)),
    };
    Ok((Class::Other, control))
}

fn get_register(decoder: &mut Decoder<'_>) -> MaybeAction {
    let destination = decoder.scalar_destination(1)?;
    let (name, (offset, mask)) = hardware_register(decoder)?;
    let read: fn(&State) -> u32 = match name {
        "MODE" => {
            decoder.note(Register::MODE, 1, Roles::GETS);
            |state| state.mode.0
        }
        "SHADER_CYCLES" | "SHADER_CYCLES_LO" => |state| state.clock as u32,
        "SHADER_CYCLES_HI" => |state| (state.clock >> 32) as u32,
        // Every workgroup is on the first unit of the first die, and in no cluster.
        "HW_ID" | "HW_ID1" | "HW_ID2" | "XCC_ID" | "IB_STS2" => |_| 0,
        _ => return Err(unknown_value("hwreg", name)),
    };
    compute(Class::Scalar, move |state, _| {
        state.set_scalar(destination, read(state) >> offset & mask);
    })
}

/// From `hwreg(HW_REG_MODE, 4, 2)`: the name, the field's offset, and a mask of its width.
fn hardware_register<'text>(decoder: &mut Decoder<'text>) -> Decoded<(&'text str, (u32, u32))> {
    let mut parts = decoder.modifier("hwreg").ok_or_else(|| decoder.wrong_operands())?.split(',');
    let name = parts.next().unwrap_or_default().trim_start_matches("HW_REG_");
    let mut number = |default| parts.next().and_then(syntax::number).unwrap_or(default);
    let (offset, width) = (number(0).clamp(0, 31), number(32).clamp(1, 32));
    Ok((name.trim_start_matches("WAVE_"), (offset as u32, u32::MAX >> (32 - width))))
}

/// The class of an instruction that changes no value.
fn no_op_class(decoder: &mut Decoder<'_>) -> Option<Class> {
    const HINTS: [&str; 22] = [
        "s_version",
        "s_dcache_discard",
        "s_clause",
        "s_setprio",
        "s_inst_prefetch",
        "s_set_inst_prefetch_distance",
        "s_prefetch_",
        "s_buffer_prefetch_",
        "global_prefetch_",
        "flat_prefetch_",
        "s_atc_probe",
        "s_icache_inv",
        "s_dcache_inv",
        "s_dcache_wb",
        "s_gl1_inv",
        "buffer_gl0_inv",
        "buffer_gl1_inv",
        "global_wb",
        "s_wakeup",
        "s_incperflevel",
        "s_decperflevel",
        "s_ttracedata",
    ];
    Some(match decoder.name {
        "v_nop" => {
            decoder.record.kinds |= Kinds::VECTOR_NOP;
            Class::Wait
        }
        "s_delay_alu" | "v_pipeflush" => Class::Wait,
        "v_clrexcp" => Class::Other,
        name if HINTS.iter().any(|start| name.starts_with(start)) => Class::Other,
        "s_sendmsg" => match decoder.modifier("sendmsg")? {
            "MSG_DEALLOC_VGPRS" => Class::Other,
            "MSG_INTERRUPT" => {
                decoder.note(Register::M0, 1, Roles::IMPLICIT_M0);
                Class::Other
            }
            _ => return None,
        },
        "ds_nop" => {
            decoder.record.queue = Some(Queue::Lds);
            Class::Lds
        }
        "buffer_inv" | "buffer_invl2" | "buffer_wbl2" | "buffer_wbinvl1" | "buffer_wbinvl1_vol"
        | "global_inv" => {
            decoder.record.queue = Some(Queue::Memory);
            Class::Other
        }
        _ => return None,
    })
}
