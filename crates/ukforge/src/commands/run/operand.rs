//! A kernel's argument as the command line gives it.

use std::{
    ffi::OsStr,
    hint,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use half::{bf16, f16};
use ukforge_sim::{Argument, Buffer};

use super::npy;
use crate::{
    failure::{Failure, Outcome},
    input::{MOST_BYTES, TOO_LARGE, read_file, unreadable},
};

/// Each type's name, size and NumPy dtype. NumPy has no bf16, so its bits are saved.
const TYPES: [(&str, usize, &str); 12] = [
    ("i8", 1, "|i1"),
    ("i16", 2, "<i2"),
    ("i32", 4, "<i4"),
    ("i64", 8, "<i8"),
    ("u8", 1, "|u1"),
    ("u16", 2, "<u2"),
    ("u32", 4, "<u4"),
    ("u64", 8, "<u8"),
    ("f16", 2, "<f2"),
    ("bf16", 2, "<u2"),
    ("f32", 4, "<f4"),
    ("f64", 8, "<f8"),
];

#[derive(Clone)]
pub(super) enum Operand {
    In(PathBuf),
    InOut(PathBuf),
    Out { path: PathBuf, header: Vec<u8>, bytes: usize },
    Value(Vec<u8>),
}

pub(super) enum Loaded<'a> {
    /// If it is written back, `file` is where to, and what comes before its bytes.
    Buffer {
        buffer: Buffer,
        file: Option<(&'a Path, Vec<u8>)>,
    },
    Value(&'a [u8]),
}

impl Operand {
    /// A file's name need not be UTF-8.
    pub(super) fn parse(text: &OsStr) -> Result<Self, String> {
        let mut parts = text.as_bytes().splitn(2, |&byte| byte == b'=');
        let (kind, rest) =
            parts.next().zip(parts.next()).ok_or("expected KIND=..., such as in=FILE or i32=7")?;
        match String::from_utf8_lossy(kind).as_ref() {
            "in" => file_name(rest).map(Self::In),
            "inout" => file_name(rest).map(Self::InOut),
            "out" => parse_out(rest),
            name => parse_value(name, &String::from_utf8_lossy(rest)).map(Self::Value),
        }
    }

    pub(super) fn written(&self) -> Option<&Path> {
        match self {
            Self::InOut(path) | Self::Out { path, .. } => Some(path),
            Self::In(_) | Self::Value(_) => None,
        }
    }

    pub(super) fn load(&self) -> Outcome<Loaded<'_>> {
        let (path, buffer, header) = match self {
            Self::Value(bytes) => return Ok(Loaded::Value(bytes)),
            Self::Out { path, header, bytes } => {
                check_memory(path, *bytes)?;
                (path, Buffer::zeroed(*bytes), header.clone())
            }
            Self::In(path) | Self::InOut(path) => {
                let bytes = read_file(path)?;
                // A pipe has no extension to go by.
                let is_npy = is_named_npy(path) || bytes.starts_with(npy::MAGIC);
                let start = if is_npy { npy::data_offset(&bytes) } else { Ok(0) };
                let (header, data) =
                    bytes.split_at(start.map_err(|cause| unreadable(path, cause))?);
                check_memory(path, data.len())?;
                (path, Buffer::new(data), header.into())
            }
        };
        let (buffer, file) =
            (buffer.named(path.to_string_lossy()), self.written().zip(Some(header)));
        Ok(Loaded::Buffer {
            buffer: if file.is_some() { buffer } else { buffer.read_only() },
            file,
        })
    }
}

impl Loaded<'_> {
    pub(super) fn argument(&self) -> Argument<'_> {
        match self {
            Self::Buffer { buffer, .. } => buffer.into(),
            Self::Value(bytes) => Argument::bytes(bytes),
        }
    }

    /// The file to write after the run, and its content.
    pub(super) fn result(&self) -> Option<Outcome<(&Path, Vec<u8>)>> {
        let Self::Buffer { buffer, file: Some((path, header)) } = self else { return None };
        Some(check_memory(path, header.len() + buffer.len()).map(|()| {
            let mut bytes = buffer.to_vec();
            bytes.reserve_exact(header.len());
            bytes.splice(..0, header.iter().copied());
            (*path, bytes)
        }))
    }
}

/// Fails where allocating `bytes` would abort the process, as under `ulimit -v`.
fn check_memory(path: &Path, bytes: usize) -> Outcome {
    let mut trial = Vec::<u8>::new();
    let reserved = trial.try_reserve_exact(bytes);
    hint::black_box(trial);
    reserved.map_err(|_| {
        Failure::Broken(format!("out of memory for the {bytes} bytes of {}", path.display()))
    })
}

fn is_named_npy(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"))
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
    let &(_, item_bytes, dtype) = TYPES.iter().find(|(own, ..)| *own == name).ok_or(usage)?;
    let shape: Vec<usize> = parts.map(str::parse).collect::<Result<_, _>>().map_err(|_| usage)?;
    let bytes = npy::data_bytes(item_bytes, &shape).filter(|&bytes| bytes as u64 <= MOST_BYTES);
    let path = file_name(path)?;
    let header = if is_named_npy(&path) { npy::header(dtype, &shape)? } else { Vec::new() };
    Ok(Operand::Out { path, header, bytes: bytes.ok_or(TOO_LARGE)? })
}

fn parse_value(name: &str, text: &str) -> Result<Vec<u8>, String> {
    let Some(&(_, bytes, _)) = TYPES.iter().find(|(own, ..)| *own == name) else {
        let types = TYPES.map(|(name, ..)| name).join(", ");
        return Err(format!("`{name}` is none of in, inout, out, {types}"));
    };
    // Rust reads a number that is too large as infinity.
    let fits = |is_infinite: bool| !is_infinite || text.to_lowercase().contains("inf");
    let wide = text.parse::<f64>().ok();
    let bits = match name {
        "f16" => {
            wide.map(f16::from_f64).filter(|x| fits(x.is_infinite())).map(|x| x.to_bits().into())
        }
        "bf16" => {
            wide.map(bf16::from_f64).filter(|x| fits(x.is_infinite())).map(|x| x.to_bits().into())
        }
        "f32" => {
            text.parse::<f32>().ok().filter(|x| fits(x.is_infinite())).map(|x| x.to_bits().into())
        }
        "f64" => wide.filter(|x| fits(x.is_infinite())).map(f64::to_bits),
        _ => parse_integer(text, bytes, name.starts_with('i')),
    };
    let bits: u64 = bits.ok_or_else(|| format!("`{text}` is no number that {name} holds"))?;
    Ok(bits.to_le_bytes()[..bytes].into())
}

/// Hexadecimal gives the bits, whatever the sign.
fn parse_integer(text: &str, bytes: usize, is_signed: bool) -> Option<u64> {
    let count = 1_i128 << (8 * bytes);
    let (value, least) = match text.strip_prefix("0x") {
        Some(digits) => (i128::from_str_radix(digits, 16).ok()?, 0),
        None => (text.parse().ok()?, if is_signed { -count / 2 } else { 0 }),
    };
    (least..least + count).contains(&value).then_some(value as u64)
}
