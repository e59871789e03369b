//! `s_waitcnt` and its successors.

use super::{
    Family,
    decoder::{Decoded, Decoder},
};

/// How many operations of each kind may stay outstanding.
#[derive(Clone, Copy, Default)]
pub(crate) struct Wait {
    pub(crate) memory: Option<u64>,
    pub(crate) lds: Option<u64>,
    pub(crate) scalar: Option<u64>,
    /// From gfx10 on, stores have a counter of their own.
    pub(crate) stores: Option<u64>,
    pub(crate) copies: Option<u64>,
    pub(crate) tensors: Option<u64>,
    /// What `s_waitcnt_depctr` waits to be over.
    pub(crate) dependencies: Dependencies,
}

bitflags::bitflags! {
    /// Counters within the ALUs, each with its bits in the encoding.
    #[derive(Clone, Copy, Default)]
    pub(crate) struct Dependencies: u16 {
        /// Scalar instructions have written their SGPRs.
        const SA_SDST = 0x0001;
        /// Vector instructions have written VCC.
        const VA_VCC = 0x0002;
        /// Memory accesses have read their registers.
        const VM_VSRC = 0x001c;
        /// Vector instructions have written their SGPRs.
        const VA_SDST = 0x0e00;
        /// Vector instructions have written their VGPRs.
        const VA_VDST = 0xf000;
    }
}

pub(super) fn decode(decoder: &mut Decoder<'_>) -> Decoded<Option<Wait>> {
    let (name, none) = (decoder.name, Wait::default());
    if name == "s_waitcnt" {
        let mut count = |name| decoder.number(name).map(|count| count.map(|count| count as u64));
        let (memory, lds, _exports) = (count("vmcnt")?, count("lgkmcnt")?, count("expcnt")?);
        return Ok(Some(Wait { memory, lds, scalar: lds, ..none }));
    }
    let Some(counters) = name.strip_prefix("s_wait_").or_else(|| name.strip_prefix("s_waitcnt_"))
    else {
        return Ok(None);
    };
    if matches!(counters, "alu" | "depctr") {
        return Ok(Some(Wait { dependencies: dependencies(decoder)?, ..none }));
    }
    let has_copies = decoder.machine.family == Family::Gfx1250;
    let mut count = || {
        decoder.skip_off_or_null();
        decoder.immediate().map(|count| Some(count as u64))
    };
    let (high, low) = (|both: u64| both >> 8, |both: u64| both & 0xff);
    Ok(Some(match counters {
        "loadcnt" | "vmcnt" => Wait { memory: count()?, ..none },
        "storecnt" | "vscnt" => Wait { stores: count()?, ..none },
        "dscnt" => Wait { lds: count()?, ..none },
        "kmcnt" => Wait { scalar: count()?, ..none },
        "asynccnt" => Wait { copies: count()?, ..none },
        "tensorcnt" => Wait { tensors: count()?, ..none },
        "lgkmcnt" => count().map(|count| Wait { lds: count, scalar: count, ..none })?,
        "loadcnt_dscnt" => {
            count().map(|both| Wait { memory: both.map(high), lds: both.map(low), ..none })?
        }
        "storecnt_dscnt" => {
            count().map(|both| Wait { stores: both.map(high), lds: both.map(low), ..none })?
        }
        "expcnt" | "samplecnt" | "bvhcnt" | "xcnt" => count().map(|_| none)?,
        "idle" => {
            let (all, copies) = (Some(0), has_copies.then_some(0));
            let dependencies = Dependencies::all();
            let tensors = copies;
            Wait { memory: all, lds: all, scalar: all, stores: all, copies, tensors, dependencies }
        }
        _ => return Ok(None),
    }))
}

/// The counters that must reach zero. LLVM prints them by name, or as the encoding.
fn dependencies(decoder: &mut Decoder<'_>) -> Decoded<Dependencies> {
    let encoding = if decoder.remaining().is_empty() { -1 } else { decoder.immediate()? };
    let mut found = Dependencies::empty();
    for (name, counter) in Dependencies::all().iter_names() {
        let named = decoder.number(&format!("depctr_{}", name.to_lowercase()))?;
        found.set(counter, named == Some(0) || encoding as u16 & counter.bits() == 0);
    }
    decoder.ignore_rest();
    Ok(found)
}
