//! A kernel's argument as text, such as `in=x.npy` or `i32=7`.

use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use ukforge_sim::Argument;

use crate::{
    Element, Error,
    file::{FileBuffer, MAX_BYTES, TOO_LARGE},
    format, npy,
};

/// One argument of a kernel.
#[derive(Clone, Debug)]
pub enum Operand {
    /// A buffer that the kernel may only read, and how far past a multiple of 256 it starts.
    In(PathBuf, u8),
    /// A buffer that is written back.
    InOut(PathBuf, u8),
    /// A buffer of `bytes` zeros, which is written after `header`.
    Out { path: PathBuf, header: Vec<u8>, bytes: usize },
    /// The bytes of a number.
    Value(Vec<u8>),
    /// Bytes of zero within a struct, which need no alignment.
    Padding(usize),
    /// Its fields, each at its natural alignment. None is a struct itself.
    Struct(Vec<Self>),
}

/// The simulator takes no more for all arguments together.
const MAX_PADDING: usize = 1 << 20;

/// An operand whose file has been read.
pub struct Loaded<'a> {
    operand: &'a Operand,
    data: Data<'a>,
}

enum Data<'a> {
    File(FileBuffer),
    Value(Vec<u8>),
    Struct(Vec<Loaded<'a>>),
}

impl Operand {
    /// A file's name need not be UTF-8.
    pub fn parse(text: &OsStr) -> Result<Self, Error> {
        let parsed = match text.as_bytes().strip_prefix(b"struct=") {
            Some(fields) => fields
                .split(|&byte| byte == b',')
                .map(Self::parse_field)
                .collect::<Result<_, _>>()
                .map(Self::Struct),
            None => Self::parse_plain(text.as_bytes()),
        };
        parsed.map_err(Error::Operand)
    }

    fn parse_field(text: &[u8]) -> Result<Self, String> {
        let Some(bytes) = text.strip_prefix(b"pad=") else { return Self::parse_plain(text) };
        let bytes =
            String::from_utf8_lossy(bytes).parse().ok().filter(|&bytes| bytes <= MAX_PADDING);
        bytes
            .map(Self::Padding)
            .ok_or_else(|| format!("expected pad=BYTES, with at most {MAX_PADDING}"))
    }

    fn parse_plain(text: &[u8]) -> Result<Self, String> {
        let mut parts = text.splitn(2, |&byte| byte == b'=');
        let kind = String::from_utf8_lossy(parts.next().unwrap_or_default());
        let (kind, misalignment) = match kind.split_once('+') {
            Some((kind @ ("in" | "inout"), bytes)) => {
                (kind, bytes.parse().map_err(|_| "a buffer is misaligned by 0 to 255 bytes")?)
            }
            _ => (&*kind, 0),
        };
        match (kind.as_bytes(), parts.next()) {
            (_, None) => Err("expected KIND=..., such as in=FILE or i32=7".into()),
            (b"in", Some(rest)) => file_name(rest).map(|path| Self::In(path, misalignment)),
            (b"inout", Some(rest)) => file_name(rest).map(|path| Self::InOut(path, misalignment)),
            (b"out", Some(rest)) => parse_out(rest),
            (_, Some(rest)) => parse_value(kind, &String::from_utf8_lossy(rest)).map(Self::Value),
        }
    }

    /// The fields of a struct, or else itself.
    pub fn fields(&self) -> &[Self] {
        match self {
            Self::Struct(fields) => fields,
            _ => std::slice::from_ref(self),
        }
    }

    /// The file that a run writes, if any.
    pub fn written(&self) -> Option<&Path> {
        match self {
            Self::InOut(path, _) | Self::Out { path, .. } => Some(path),
            _ => None,
        }
    }

    /// With `allow_raw`, a file that looks like an archive or the like is taken for raw bytes.
    pub fn load(&self, allow_raw: bool) -> Result<Loaded<'_>, Error> {
        let data = match self {
            Self::Value(bytes) => Data::Value(bytes.clone()),
            Self::Padding(bytes) => Data::Value(vec![0; *bytes]),
            Self::Struct(fields) => Data::Struct(
                fields.iter().map(|field| field.load(allow_raw)).collect::<Result<_, _>>()?,
            ),
            Self::In(path, misalignment) | Self::InOut(path, misalignment) => {
                let file = FileBuffer::read(path, allow_raw, self.written().is_some())?;
                Data::File(file.misaligned(*misalignment))
            }
            Self::Out { path, header, bytes } => {
                Data::File(FileBuffer::create(path, header, *bytes, allow_raw)?)
            }
        };
        Ok(Loaded { operand: self, data })
    }
}

impl Loaded<'_> {
    /// What to pass to the kernel.
    pub fn argument(&self) -> Argument<'_> {
        match &self.data {
            Data::File(file) => (&file.buffer).into(),
            Data::Value(bytes) => Argument::bytes(bytes),
            Data::Struct(fields) => lay_out(fields),
        }
    }

    /// The fields of a struct, or else itself.
    pub fn fields(&self) -> &[Self] {
        match &self.data {
            Data::Struct(fields) => fields,
            _ => std::slice::from_ref(self),
        }
    }

    /// The file to write after the run, and its content.
    pub fn result(&self) -> Option<Result<(&Path, Vec<u8>), Error>> {
        let (Data::File(file), Some(path)) = (&self.data, self.operand.written()) else {
            return None;
        };
        Some(file.content(path).map(|content| (path, content)))
    }
}

/// Lays out a struct as C does.
fn lay_out<'a>(fields: &'a [Loaded<'_>]) -> Argument<'a> {
    let (mut bytes, mut pointers, mut widest) = (Vec::new(), Vec::new(), 1);
    for field in fields {
        let own: &[u8] = if let Data::Value(own) = &field.data { own } else { &[0; 8] };
        let alignment = if matches!(field.operand, Operand::Padding(_)) { 1 } else { own.len() };
        bytes.resize(bytes.len().next_multiple_of(alignment), 0);
        if let Data::File(file) = &field.data {
            pointers.push((bytes.len(), &file.buffer));
        }
        bytes.extend(own);
        widest = widest.max(alignment);
    }
    bytes.resize(bytes.len().next_multiple_of(widest), 0);
    Argument::structure(&bytes, pointers)
}

fn file_name(text: &[u8]) -> Result<PathBuf, String> {
    if matches!(text, b"" | b"-") {
        Err("a buffer needs the name of a file".into())
    } else {
        Ok(OsStr::from_bytes(text).into())
    }
}

fn parse_out(text: &[u8]) -> Result<Operand, String> {
    let usage = "expected out=FILE:BYTES, or a shape and a type, such as out=FILE:4x8xf32";
    let colon = text.iter().rposition(|&byte| byte == b':').ok_or(usage)?;
    let (path, size) = (&text[..colon], String::from_utf8_lossy(&text[colon + 1..]));
    let typed = if size.parse::<u64>().is_ok() { format!("{size}xu8") } else { size.into() };
    let mut parts = typed.split('x');
    let name = parts.next_back().unwrap_or_default();
    let element = Element::of_operands().find(|element| element.name == name).ok_or(usage)?;
    let shape: Vec<usize> = parts.map(str::parse).collect::<Result<_, _>>().map_err(|_| usage)?;
    let bytes = npy::data_bytes(element.bytes(), &shape).filter(|&bytes| bytes as u64 <= MAX_BYTES);
    let path = file_name(path)?;
    let is_npy = format::of_name(&path) == Some(format::NPY);
    let header = if is_npy { npy::header(&element.dtype(), &shape)? } else { Vec::new() };
    Ok(Operand::Out { path, header, bytes: bytes.ok_or(TOO_LARGE)? })
}

fn parse_value(name: &str, text: &str) -> Result<Vec<u8>, String> {
    let Some(element) = Element::of_operands().find(|element| element.name == name) else {
        let types: Vec<&str> = Element::of_operands().map(|element| element.name).collect();
        return Err(format!("`{name}` is none of in, inout, out, {}", types.join(", ")));
    };
    let bits =
        element.parse(text).ok_or_else(|| format!("`{text}` is no number that {name} holds"))?;
    Ok(bits.to_le_bytes()[..element.bytes()].into())
}
