//! Decodes the `ds_` instructions that use LDS.

use super::{
    Access, Addressing, Part, Transfer,
    address::Form,
    atomic,
    decode::{Size, addressing, after_m0},
};
use crate::isa::decoder::{Decoded, Decoder};

pub(super) fn decode(decoder: &mut Decoder<'_>, name: &str) -> Decoded<Option<Access>> {
    if let Some(step) = [("append", 1), ("consume", -1)].iter().find(|it| it.0 == name) {
        let count = (decoder.vector_destination(1)?, Transfer::Count(step.1));
        let addressing = addressing(decoder, 4, |decoder| Ok(after_m0(decoder, 0)))?;
        return Ok(Some(Access::new(addressing, 4, count)));
    }
    let (name, stride) = without_stride(name);
    let Some((verb, rest)) = name.split_once('_') else { return Ok(None) };
    let is_load = matches!(verb, "read" | "load");
    if !is_load && !matches!(verb, "write" | "store") {
        return update(decoder, &name, stride);
    }
    let Some(size) = Size::parse(rest.trim_start_matches("addtid_")) else {
        return if is_load { Access::transposing(decoder, rest, address) } else { Ok(None) };
    };
    let count = 1 + usize::from(stride.is_some());
    let load = is_load.then(|| size.load(decoder, count)).transpose()?;
    let addressing = match rest.starts_with("addtid_") {
        true => addressing(decoder, 4, |decoder| Ok(after_m0(decoder, 4)))?,
        false => address(decoder, size.bytes)?,
    };
    let first = load.map_or_else(|| size.store(decoder), Ok)?;
    let mut access = Access::new(addressing, size.bytes, first);
    add_second_part(decoder, &mut access, stride)?;
    Ok(Some(access))
}

/// The name less what says that it has two addresses, and what their offsets count: elements, or
/// sixty-fours of them.
fn without_stride(name: &str) -> (String, Option<usize>) {
    let forms = [("2st64_", 64), ("_2addr_stride64_", 64), ("_2addr_", 1), ("2_", 1)];
    let found = forms.into_iter().find(|(form, _)| name.contains(form) && !name.contains("32_"));
    found.map_or((name.into(), None), |(form, stride)| (name.replacen(form, "_", 1), Some(stride)))
}

fn address(decoder: &mut Decoder<'_>, bytes: usize) -> Decoded<Addressing> {
    addressing(decoder, bytes, |decoder| decoder.vector_source(1).map(Form::Lds))
}

fn add_second_part(
    decoder: &mut Decoder<'_>,
    access: &mut Access,
    stride: Option<usize>,
) -> Decoded<()> {
    let Some(stride) = stride else { return Ok(()) };
    let (first, words) = (access.parts[0], access.bytes.div_ceil(4));
    let mut offset = |name| {
        decoder
            .number(name)
            .map(|offset| (offset.unwrap_or(0) as u32).wrapping_mul((stride * access.bytes) as u32))
    };
    let (near, far) = (offset("offset0")?, offset("offset1")?);
    let data = first.data.map(|_| decoder.vector_source(words)).transpose()?;
    let second = Part { offset: far, data, result: first.result.map(|result| result.plus(words)) };
    access.parts = vec![Part { offset: near, ..first }, second];
    Ok(())
}

fn update(decoder: &mut Decoder<'_>, name: &str, stride: Option<usize>) -> Decoded<Option<Access>> {
    let Some((combine, bytes)) = atomic::find(&name.replace("_rtn", "")) else { return Ok(None) };
    let (words, count) = (bytes / 4, 1 + usize::from(stride.is_some()));
    let result =
        name.contains("_rtn").then(|| decoder.vector_destination(count * words)).transpose()?;
    let (addressing, data) = (address(decoder, bytes)?, decoder.vector_source(words)?);
    let has_second = ["cmpst", "mskor", "wrap"].iter().any(|verb| name.starts_with(verb));
    let second = has_second.then(|| decoder.vector_source(words)).transpose()?;
    let mut access = Access::new(addressing, bytes, (data, Transfer::Atomic { combine, second }));
    access.parts[0].result = result;
    add_second_part(decoder, &mut access, stride)?;
    Ok(Some(access))
}
