//! Decodes accesses. Their names are a space, a verb and a size, spelt differently from gfx11 on.

use super::{
    Access, Addressing, Half, LdsCopy, Part, Transfer, Transpose, address::Form, atomic,
    copy::CopyForm, lds, low_bytes, tensor::Tensor,
};
use crate::{
    Class,
    isa::{
        Action, MaybeAction,
        decoder::{Decoded, Decoder},
        operation::Value,
        place::Place,
        record::{Kinds, Queue, Roles},
        syntax::Term,
    },
    state::Register,
};

pub(in crate::isa) fn decode(decoder: &mut Decoder<'_>) -> MaybeAction {
    let Some((space, name)) = decoder.name.split_once('_') else { return Ok(None) };
    let (class, queue, action) = match space {
        "s" => (Class::ScalarMemory, Queue::Scalar, scalar(decoder, name)?.map(Action::from)),
        "ds" => (Class::Lds, Queue::Lds, lds::decode(decoder, name)?.map(Action::from)),
        "tensor" => (Class::Memory, Queue::Tensor, tensor(decoder, name)?.map(Action::from)),
        "global" | "cluster" if name.contains("_async_") => {
            (Class::Memory, Queue::Async, asynchronous(decoder, name)?.map(Action::from))
        }
        "flat" => (Class::Memory, Queue::Flat, vector(decoder, space, name)?),
        "global" | "scratch" | "buffer" => {
            (Class::Memory, Queue::Memory, vector(decoder, space, name)?)
        }
        _ => return Ok(None),
    };
    Ok(action.map(|action| {
        decoder.cache_policy();
        decoder.record.queue = Some(queue);

        decoder.record.kinds.set(Kinds::FLAT, space == "flat");
        (class, action)
    }))
}

/// How much a lane moves, and how.
#[derive(Clone, Copy)]
pub(super) struct Size {
    pub(super) bytes: usize,
    is_signed: bool,
    half: Option<Half>,
}

impl Size {
    /// From such as `dwordx2`, `sbyte_d16_hi` and `d16_hi_i8`.
    pub(super) fn parse(name: &str) -> Option<Self> {
        let half = name
            .contains("d16")
            .then(|| if name.contains("d16_hi") { Half::High } else { Half::Low });
        let mut words = name.split('_').filter(|word| !matches!(*word, "d16" | "hi"));
        let (word, None) = (words.next()?, words.next()) else { return None };
        let bytes = match word {
            "ubyte" | "sbyte" | "byte" => 1,
            "ushort" | "sshort" | "short" => 2,
            "dword" => 4,
            _ => match word.strip_prefix("dwordx") {
                Some(count) => usize::from(count.parse::<u8>().ok()?) * 4,
                None => usize::from(word.strip_prefix(['b', 'u', 'i'])?.parse::<u16>().ok()?) / 8,
            },
        };
        let is_signed = matches!(word, "sbyte" | "sshort" | "i8" | "i16");
        matches!(bytes, 1 | 2 | 4 | 8 | 12 | 16 | 32 | 64).then_some(Self {
            bytes,
            is_signed,
            half,
        })
    }

    pub(super) fn words(self) -> usize {
        self.bytes.div_ceil(4)
    }

    /// Takes the destination of `count` loads.
    pub(super) fn load(
        self,
        decoder: &mut Decoder<'_>,
        count: usize,
    ) -> Decoded<(Register, Transfer)> {
        let Self { is_signed, half, .. } = self;
        let (first, clears_rest) =
            (decoder.vector_destination(count * self.words())?, decoder.machine.has_sramecc);
        if half.is_some() && !clears_rest {
            decoder.holds(None, 0xffff << Half::shift(half));
            decoder.keep(first, 1);
        }
        Ok((first, Transfer::Load { is_signed, half, clears_rest }))
    }

    /// Takes the data of a store.
    pub(super) fn store(self, decoder: &mut Decoder<'_>) -> Decoded<(Register, Transfer)> {
        let first = stored(decoder, self.words())?;
        decoder.holds(None, low_bytes(self.bytes) << Half::shift(self.half));
        Ok((first, Transfer::Store { half: self.half }))
    }
}

fn stored(decoder: &mut Decoder<'_>, words: usize) -> Decoded<Register> {
    let first = decoder.vector_source(words)?;
    if words > 2 {
        decoder.also(Roles::WIDE_DATA);
    }
    Ok(first)
}

/// Decodes an address with `form` for an access of `bytes`, and notes which registers that reads.
pub(super) fn addressing(
    decoder: &mut Decoder<'_>,
    bytes: usize,
    form: impl FnOnce(&mut Decoder<'_>) -> Decoded<Form>,
) -> Decoded<Addressing> {
    let before = decoder.record.reads.len();
    Ok(Addressing {
        form: form(decoder)?,
        offset: decoder.number("offset")?.unwrap_or(0),
        scale: if decoder.flag("scale_offset") { bytes as u64 } else { 1 },
        family: decoder.machine.family,
        registers: decoder.record.reads[before..].to_vec(),
    })
}

/// Each lane's bytes follow the last one's, from M0 on.
pub(super) fn after_m0(decoder: &mut Decoder<'_>, stride: u64) -> Form {
    decoder.read_as(Register::M0, 1, Roles::SCALAR_SOURCE | Roles::IMPLICIT_M0);
    Form::Consecutive { stride }
}

impl Access {
    /// An access with one part, whose registers are loaded or stored as `transfer` says.
    pub(super) fn new(
        addressing: Addressing,
        bytes: usize,
        (first, transfer): (Register, Transfer),
    ) -> Self {
        let (data, result) = match transfer {
            Transfer::Load { .. } | Transfer::Count(_) => (None, Some(first)),
            Transfer::Store { .. } | Transfer::Atomic { .. } => (Some(first), None),
        };
        Self {
            addressing,
            parts: vec![Part { offset: 0, data, result }],
            bytes,
            transfer,
            transpose: None,
        }
    }

    fn returning(mut self, result: Option<Register>) -> Self {
        self.parts[0].result = result;
        self
    }

    /// A transposing load, if `name` is such as `tr16_b128` or `b64_tr_b8`.
    pub(super) fn transposing(
        decoder: &mut Decoder<'_>,
        name: &str,
        address: impl FnOnce(&mut Decoder<'_>, usize) -> Decoded<Addressing>,
    ) -> Decoded<Option<Self>> {
        let (bytes, element_bits) = match name {
            "b64_tr_b4" | "tr4_b64" => (8, 4),
            "b96_tr_b6" | "tr6_b96" => (12, 6),
            "b64_tr_b8" | "tr8_b64" | "tr_b64" => (8, 8),
            "b64_tr_b16" => (8, 16),
            "tr16_b128" | "tr_b128" => (16, 16),
            _ => return Ok(None),
        };
        let is_lds = decoder.name.starts_with("ds_");
        let transpose = Transpose::new(decoder.machine, is_lds, bytes, element_bits);
        let load =
            Size { bytes: 4 * transpose.words, is_signed: false, half: None }.load(decoder, 1)?;
        Ok(Some(Self {
            transpose: Some(transpose),
            ..Self::new(address(decoder, bytes)?, bytes, load)
        }))
    }
}

fn scalar(decoder: &mut Decoder<'_>, name: &str) -> Decoded<Option<Access>> {
    let (is_buffer, name) = name.strip_prefix("buffer_").map_or((false, name), |name| (true, name));
    let Some((verb, name)) = name.split_once('_') else { return Ok(None) };
    let mut result = None;
    let (bytes, first, transfer) = match (verb, Size::parse(name), atomic::find(name)) {
        ("load", Some(size @ Size { bytes, is_signed, half }), _) => {
            let first = decoder.scalar_destination(size.words())?;
            result = Some(first);
            (bytes, first, Transfer::Load { is_signed, half, clears_rest: false })
        }
        ("store", Some(size), _) => {
            (size.bytes, decoder.scalar_source(size.words())?, Transfer::Store { half: None })
        }
        ("atomic", _, Some((combine, bytes))) => {
            let (words, compares) = (bytes / 4, name.starts_with("cmpswap"));
            let first = decoder.scalar_source(words << u8::from(compares))?;
            result = decoder.flag("glc").then(|| decoder.write(first, words));
            (
                bytes,
                first,
                Transfer::Atomic { combine, second: compares.then(|| first.plus(words)) },
            )
        }
        _ => return Ok(None),
    };
    let addressing = addressing(decoder, bytes, |decoder| {
        let base = decoder.scalar_source(if is_buffer { 4 } else { 2 })?;
        let offset = match decoder.remaining().first().map(|operand| operand.term) {
            Some(Term::Integer(_) | Term::Literal(_)) => {
                Place::Constant(decoder.immediate()? as u64)
            }
            _ => decoder.uniform(u32::TYPE)?,
        };
        Ok(Form::Scalar { base, is_buffer, offset })
    })?;
    Ok(Some(Access::new(addressing, bytes, (first, transfer)).returning(result)))
}

fn vector(decoder: &mut Decoder<'_>, space: &str, name: &str) -> Decoded<Option<Action>> {
    let Some((verb, name)) = name.split_once('_') else { return Ok(None) };
    let address = |decoder: &mut Decoder<'_>, bytes| vector_address(decoder, space, bytes);
    if verb == "load" && (name.starts_with("lds_") || decoder.flag("lds")) {
        let size = Size::parse(name.trim_start_matches("lds_")).filter(|_| space != "scratch");
        return size.map(|size| load_into_lds(decoder, space, size).map(Action::from)).transpose();
    }
    let access = match (verb, Size::parse(name.trim_start_matches("addtid_"))) {
        ("atomic", _) => vector_atomic(decoder, space, name)?,
        ("load", None) => Access::transposing(decoder, name, address)?,
        ("load" | "store", Some(size)) if name.starts_with("addtid_") => {
            let data = if verb == "load" { size.load(decoder, 1)? } else { size.store(decoder)? };
            let form = |decoder: &mut Decoder<'_>| decoder.scalar_source(2).map(Form::AfterBase);
            Some(Access::new(addressing(decoder, 4, form)?, 4, data))
        }
        ("load", Some(size)) => {
            let load = size.load(decoder, 1)?;
            Some(Access::new(address(decoder, size.bytes)?, size.bytes, load))
        }
        ("store", Some(size)) => {
            bring_data_forward(decoder, space);
            let store = size.store(decoder)?;
            Some(Access::new(address(decoder, size.bytes)?, size.bytes, store))
        }
        _ => None,
    };
    Ok(access.map(Action::from))
}

/// Each lane fills a word of LDS, or on gfx950 up to four.
fn load_into_lds(decoder: &mut Decoder<'_>, space: &str, size: Size) -> Decoded<LdsCopy> {
    let Size { bytes, is_signed, .. } = size;
    let global = vector_address(decoder, space, bytes)?;
    let form = |decoder: &mut Decoder<'_>| Ok(after_m0(decoder, if bytes > 4 { 16 } else { 4 }));
    let lds = Addressing { offset: global.offset, ..addressing(decoder, bytes, form)? };
    decoder.record.kinds.set(Kinds::BUFFER_TO_LDS, space == "buffer");
    let form = CopyForm::Lanes { global, lds, bytes, lds_bytes: bytes.max(4), is_signed };
    Ok(LdsCopy { form, fills_lds: true, registers: decoder.record.reads.to_vec() })
}

/// gfx1250's copies, in which each lane has an address in LDS too.
fn asynchronous(decoder: &mut Decoder<'_>, name: &str) -> Decoded<Option<LdsCopy>> {
    let fills_lds = name.starts_with("load_async_to_lds_");
    let size =
        name.strip_prefix("load_async_to_lds_").or(name.strip_prefix("store_async_from_lds_"));
    let Some(Size { bytes, .. }) = size.and_then(Size::parse) else { return Ok(None) };
    if !fills_lds {
        decoder.swap_first_operands();
    }
    let in_lds = decoder.vector_source(1)?;
    let global = vector_address(decoder, "global", bytes)?;
    let lds = Addressing {
        offset: global.offset,
        ..addressing(decoder, bytes, |_| Ok(Form::Lds(in_lds)))?
    };
    let form = CopyForm::Lanes { global, lds, bytes, lds_bytes: bytes, is_signed: false };
    Ok(Some(LdsCopy { form, fills_lds, registers: decoder.record.reads.to_vec() }))
}

fn tensor(decoder: &mut Decoder<'_>, name: &str) -> Decoded<Option<LdsCopy>> {
    if !matches!(name, "load_to_lds" | "store_from_lds") {
        return Ok(None);
    }
    let mut groups = [Some(decoder.scalar_source(4)?), Some(decoder.scalar_source(8)?), None, None];
    for group in &mut groups[2..] {
        if !decoder.remaining().is_empty() && !decoder.skip_off_or_null() {
            *group = Some(decoder.scalar_source(4)?);
        }
    }
    let (form, fills_lds) = (CopyForm::Tensor(Tensor(groups)), name == "load_to_lds");
    Ok(Some(LdsCopy { form, fills_lds, registers: decoder.record.reads.to_vec() }))
}

/// The data of a store comes first for a buffer, and otherwise within the address.
fn bring_data_forward(decoder: &mut Decoder<'_>, space: &str) {
    if space != "buffer" {
        decoder.swap_first_operands();
    }
}

fn vector_atomic(decoder: &mut Decoder<'_>, space: &str, name: &str) -> Decoded<Option<Access>> {
    let Some((combine, bytes)) = atomic::find(name) else { return Ok(None) };
    let (words, compares) = (bytes / 4, name.contains("cmpswap"));
    let returns = decoder.flag("glc")
        || decoder.flag("sc0")
        || decoder.modifier("th").is_some_and(|hint| hint.contains("RETURN"));
    let result =
        (returns && space != "buffer").then(|| decoder.vector_destination(words)).transpose()?;
    bring_data_forward(decoder, space);
    let data = stored(decoder, words << u8::from(compares))?;
    let result = result.or_else(|| returns.then(|| decoder.write(data, words)));
    decoder.record.kinds.set(Kinds::FLOAT_ATOMIC, name.starts_with('f') || name.contains("_f"));
    let transfer = Transfer::Atomic { combine, second: compares.then(|| data.plus(words)) };
    Ok(Some(
        Access::new(vector_address(decoder, space, bytes)?, bytes, (data, transfer))
            .returning(result),
    ))
}

fn vector_address(decoder: &mut Decoder<'_>, space: &str, bytes: usize) -> Decoded<Addressing> {
    addressing(decoder, bytes, |decoder| {
        let has_base = decoder.remaining().get(1).is_some_and(|base| base.term != Term::Nothing);
        Ok(match space {
            "buffer" => buffer_address(decoder)?,
            "scratch" => Form::Scratch {
                offset: optional_vector(decoder)?,
                base: decoder.uniform(u32::TYPE)?,
            },
            _ if has_base => Form::Based {
                offset: decoder.vector_source(1)?,
                base: decoder.scalar_source(2)?,
                is_flat: space == "flat",
            },
            _ => {
                let pointer = decoder.vector_source(2)?;
                decoder.skip_off_or_null();
                Form::Pointer { pointer, is_flat: space == "flat" }
            }
        })
    })
}

fn optional_vector(decoder: &mut Decoder<'_>) -> Decoded<Place> {
    if decoder.skip_off_or_null() {
        return Ok(Place::Constant(0));
    }
    decoder.vector_source(1).map(Place::Vector)
}

fn buffer_address(decoder: &mut Decoder<'_>) -> Decoded<Form> {
    let (index, offset) = match (decoder.flag("idxen"), decoder.flag("offen")) {
        (true, true) => {
            decoder.vector_source(2).map(|first| (Some(first), Place::Vector(first.plus(1))))?
        }
        (true, false) => (Some(decoder.vector_source(1)?), Place::Constant(0)),
        (false, _) => (None, optional_vector(decoder)?),
    };
    let (resource, wave_offset) = (decoder.scalar_source(4)?, decoder.uniform(u32::TYPE)?);
    decoder.record.kinds.set(Kinds::SGPR_OFFSET, matches!(wave_offset, Place::Scalar(_)));
    Ok(Form::Buffer { index, offset, resource, wave_offset })
}
