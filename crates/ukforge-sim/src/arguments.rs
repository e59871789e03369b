//! A kernel's arguments, and the segment in which it finds them.

use ukforge_hsaco::{Kernel, Parameter};

use crate::{
    Buffer,
    memory::{MAX_REGIONS, Memory},
};

/// Real kernels take at most a few kilobytes.
const MAX_BYTES: u64 = 1 << 20;
/// The code object, the argument segment and the dispatch packet take a region each. The host's
/// buffers then lie beyond 47 bits, which only a buffer resource would mind.
const MAX_ARGUMENTS: usize = MAX_REGIONS - 3;

/// A buffer, or a value. Make one with `into`, from `&Buffer` or from a number.
#[derive(Clone, Debug)]
pub struct Argument<'a>(Content<'a>);

#[derive(Clone, Debug)]
enum Content<'a> {
    /// With the byte of it that is pointed at.
    Buffer(&'a Buffer, usize),
    /// With the offset of each pointer in them.
    Bytes(Vec<u8>, Vec<(usize, &'a Buffer)>),
}

impl<'a> Argument<'a> {
    /// A value with these bytes, such as a struct or an `f16`.
    pub fn bytes(bytes: &[u8]) -> Self {
        Self(Content::Bytes(bytes.into(), Vec::new()))
    }

    /// A pointer to the byte at `offset` of `buffer`, all of which the kernel may reach.
    pub fn pointer(buffer: &'a Buffer, offset: usize) -> Self {
        Self(Content::Buffer(buffer, offset))
    }

    /// A struct with these bytes, in which the eight at each offset are the address of its buffer.
    ///
    /// As the only argument of a kernel that has several, it stands for them all, as it does in a
    /// launch with `HIP_LAUNCH_PARAM_BUFFER_POINTER`.
    pub fn structure(
        bytes: &[u8],
        pointers: impl IntoIterator<Item = (usize, &'a Buffer)>,
    ) -> Self {
        Self(Content::Bytes(bytes.into(), pointers.into_iter().collect()))
    }

    /// Its bytes, once its buffers are in `memory`. Those with no name of their own get `name`.
    fn encode(&self, name: &str, memory: &mut Memory<'a>) -> Result<Vec<u8>, String> {
        let (mut bytes, pointers, start) = match &self.0 {
            Content::Buffer(buffer, start) => (vec![0; 8], vec![(0, *buffer)], *start as u64),
            Content::Bytes(bytes, pointers) => (bytes.clone(), pointers.clone(), 0),
        };
        for (offset, buffer) in pointers {
            let name = match (&buffer.name, &self.0) {
                (Some(own), _) => format!("`{own}`"),
                (None, Content::Buffer(..)) => name.into(),
                (None, Content::Bytes(..)) => format!("the buffer at byte {offset} of {name}"),
            };
            let place = bytes.get_mut(offset..).and_then(<[u8]>::first_chunk_mut);
            let place = place.ok_or_else(|| {
                format!("a pointer at byte {offset} is past the end of its struct")
            })?;
            *place = memory.map(buffer, name).wrapping_add(start).to_le_bytes();
        }
        Ok(bytes)
    }

    fn buffers(&self) -> usize {
        match &self.0 {
            Content::Buffer(..) => 1,
            Content::Bytes(_, pointers) => pointers.len(),
        }
    }
}

impl<'a> From<&'a Buffer> for Argument<'a> {
    fn from(buffer: &'a Buffer) -> Self {
        Self::pointer(buffer, 0)
    }
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl From<$type> for Argument<'_> {
            fn from(value: $type) -> Self {
                Self::bytes(&value.to_le_bytes())
            }
        }
    )*};
}

numbers!(i8, u8, i16, u16, i32, u32, i64, u64, f32, f64);

/// The shape of a launch.
#[derive(Clone, Copy)]
pub(crate) struct Grid {
    pub(crate) groups: [u32; 3],
    pub(crate) threads: [u32; 3],
    pub(crate) dynamic_lds_bytes: u32,
}

impl Grid {
    pub(crate) fn group_count(&self) -> u64 {
        self.groups.into_iter().fold(1, |count, side| count.saturating_mul(side.into()))
    }

    /// The workgroup with this index, where x runs fastest.
    pub(crate) fn group_id(&self, index: u64) -> [u32; 3] {
        let [width, height, _] = self.groups.map(u64::from);
        [index % width, index / width % height, index / (width * height)].map(|id| id as u32)
    }
    fn dimensions(&self) -> u32 {
        (1..3)
            .rfind(|&axis| self.groups[axis] > 1 || self.threads[axis] > 1)
            .map_or(1, |axis| axis as u32 + 1)
    }

    /// The value of a hidden argument. The rest are zero, or services that there are none of.
    fn hidden_argument(&self, name: &str) -> u32 {
        let (stem, axis) = name.rsplit_once('_').unwrap_or_default();
        match (name, stem, ["x", "y", "z"].iter().position(|&letter| letter == axis)) {
            (_, "block_count", Some(axis)) => self.groups[axis],
            (_, "group_size", Some(axis)) => self.threads[axis],
            ("grid_dims", ..) => self.dimensions(),
            ("dynamic_lds_size", ..) => self.dynamic_lds_bytes,
            _ => 0,
        }
    }

    /// The HSA dispatch packet.
    pub(crate) fn packet(&self, scratch_bytes: u32, lds_bytes: u32) -> Buffer {
        let ([x, y, z], kernel_dispatch) = (self.threads, 2);
        let mut words = vec![self.dimensions() << 16 | kernel_dispatch, y << 16 | x, z];
        words.extend((0..3).map(|axis| self.groups[axis].saturating_mul(self.threads[axis])));
        words.extend([scratch_bytes, lds_bytes]);
        words.resize(16, 0);
        Buffer::new(&words).read_only()
    }
}

/// Lays out the argument segment, and maps the buffers. The segment itself and the dispatch
/// packet are to be mapped next, and then the host's buffers.
pub(crate) fn segment<'a>(
    Kernel { name, parameters, .. }: &Kernel,
    arguments: &[Argument<'a>],
    grid: &Grid,
    memory: &mut Memory<'a>,
) -> Result<Vec<u8>, String> {
    let (hidden, explicit): (Vec<_>, Vec<_>) =
        parameters.iter().partition(|parameter| parameter.kind.starts_with("hidden_"));
    let end_of = |parameter: &Parameter| u64::from(parameter.offset) + u64::from(parameter.size);
    let (wanted, given) = (explicit.len(), arguments.len());
    let all_in_one = match arguments {
        // Metadata that is written by hand may list more than the struct has, such as padding.
        [Argument(Content::Bytes(bytes, pointers))] if wanted > 1 => {
            let is_whole = explicit.iter().all(|parameter| end_of(parameter) <= bytes.len() as u64);
            let is_more = !pointers.is_empty() && bytes.len() > explicit[0].size as usize;
            (is_whole || is_more).then_some(bytes.len() as u64)
        }
        _ => None,
    };
    if wanted != given && all_in_one.is_none() {
        return Err(wrong_count(name, &explicit, given));
    }
    let end = parameters.iter().map(end_of).chain(all_in_one).max().unwrap_or(0);
    if end > MAX_BYTES || given.max(arguments.iter().map(Argument::buffers).sum()) > MAX_ARGUMENTS {
        return Err(format!(
            "the limits are {MAX_ARGUMENTS} arguments and {MAX_BYTES} bytes of them"
        ));
    }
    // The compiler merges loads of arguments, and may read a little past the last.
    let mut segment = vec![0; (end as usize + 1).next_multiple_of(64) + 64];
    for ((parameter, argument), number) in explicit.into_iter().zip(arguments).zip(1..) {
        let name = parameter.name.as_ref().filter(|_| all_in_one.is_none());
        let name = name.map_or_else(|| format!("argument {number}"), |name| format!("`{name}`"));
        let bytes = argument.encode(&name, memory)?;
        if bytes.len() != parameter.size as usize && all_in_one.is_none() {
            let given = match argument.0 {
                Content::Buffer(..) => "a buffer".into(),
                Content::Bytes(..) => format!("a value of {} bytes", bytes.len()),
            };
            return Err(format!(
                "argument {number} must be {}, and is {given}",
                describe(parameter)
            ));
        }
        let offset = if all_in_one.is_some() { 0 } else { parameter.offset as usize };
        segment[offset..][..bytes.len()].copy_from_slice(&bytes);
    }
    let [hostcall, printf] = memory.host_addresses(2);
    for parameter in hidden {
        let value = match &parameter.kind["hidden_".len()..] {
            "hostcall_buffer" => hostcall,
            "printf_buffer" => printf,
            name => grid.hidden_argument(name).into(),
        };
        let place = &mut segment[parameter.offset as usize..][..parameter.size as usize];
        place.iter_mut().zip(value.to_le_bytes()).for_each(|(byte, value)| *byte = value);
    }
    Ok(segment)
}

fn wrong_count(kernel: &str, parameters: &[&Parameter], given: usize) -> String {
    let mut message = format!("it takes {} arguments, and was given {given}", parameters.len());
    let skipped = if given < parameters.len() { given } else { 0 };
    if skipped < parameters.len() {
        message += if given < parameters.len() { "; missing:" } else { "; they are:" };
    }
    for (number, parameter) in (1..).zip(parameters).skip(skipped) {
        let name = parameter.name.as_ref().map(|name| format!("`{name}`, ")).unwrap_or_default();
        message += &format!("\n  {number}. {name}{}", describe(parameter));
    }
    // Only a mangled name records the types of a kernel in C++.
    let declared = cpp_demangle::Symbol::new(kernel).ok().filter(|_| kernel.starts_with("_Z"));
    let declared = declared.and_then(|symbol| symbol.demangle().ok());
    message.extend(declared.map(|text| format!("\nIt is declared as `{text}`")));
    message
}

fn describe(parameter: &Parameter) -> String {
    let kind = match parameter.kind.as_str() {
        "global_buffer" => "a buffer".into(),
        _ => format!("a value of {} bytes", parameter.size),
    };
    parameter.type_name.iter().fold(kind, |kind, name| format!("{kind} (`{name}`)"))
}
