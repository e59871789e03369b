//! Clang's offload bundles, in which `hipcc --genco` ships a code object for each of several archs.

use std::{borrow::Cow, io::Read};

use object::{Bytes, LittleEndian, U16, U32, U64};

const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &[u8] = b"CCOB";
/// The largest of ROCm's libraries has a few hundred megabytes in one bundle.
const MAX_BYTES: u64 = 1 << 30;
/// There is one for the host, and one for each arch.
const MAX_ENTRIES: u64 = 1 << 10;

/// A bundle that has been decompressed, if it was compressed.
#[derive(Debug)]
pub struct Bundle<'data>(Cow<'data, [u8]>);

/// The bytes start as a bundle does, but are none.
#[derive(Clone, Debug, thiserror::Error)]
pub enum BundleError {
    /// A field or an entry lies beyond its end.
    #[error("the offload bundle is cut short")]
    CutShort,
    /// It passes a limit.
    #[error("an offload bundle may have {MAX_ENTRIES} entries and {MAX_BYTES} bytes")]
    TooLarge,
    /// Its compression is unknown, or its data are damaged.
    #[error("cannot decompress the offload bundle: {0}")]
    Compression(String),
}

impl<'data> Bundle<'data> {
    /// Whether `bytes` start as a bundle does.
    pub fn is_one(bytes: &[u8]) -> bool {
        bytes.starts_with(MAGIC) || bytes.starts_with(COMPRESSED_MAGIC)
    }

    /// Takes `bytes` for a bundle.
    pub fn open(bytes: &'data [u8]) -> Result<Self, BundleError> {
        match bytes.strip_prefix(COMPRESSED_MAGIC) {
            Some(rest) => decompress(Bytes(rest)).map(|plain| Self(plain.into())),
            None => Ok(Self(bytes.into())),
        }
    }

    /// Each target id for an AMD GPU, with its bytes.
    pub fn code_objects(&self) -> Result<Vec<(String, &[u8])>, BundleError> {
        let mut header = Bytes(self.0.strip_prefix(MAGIC).ok_or(BundleError::CutShort)?);
        let (count, mut found) = (long(&mut header)?, Vec::new());
        if count > MAX_ENTRIES {
            return Err(BundleError::TooLarge);
        }
        for _ in 0..count {
            let (offset, size, name_bytes) =
                (long(&mut header)?, long(&mut header)?, long(&mut header)?);
            let name = header.read_bytes(name_bytes as usize).map_err(cut_short)?;
            let bytes =
                Bytes(&self.0).read_bytes_at(offset as usize, size as usize).map_err(cut_short)?;
            // Such as `hipv4-amdgcn-amd-amdhsa--gfx942:xnack-`.
            let name = String::from_utf8_lossy(name.0);
            found.extend(name.find("-gfx").map(|at| (name[at + 1..].to_owned(), bytes.0)));
        }
        Ok(found)
    }
}

/// An uncompressed bundle of these target ids and code objects, as `hipcc --genco` lays it out.
pub fn write_bundle(code_objects: &[(&str, &[u8])]) -> Vec<u8> {
    const ALIGNMENT: usize = 4096;
    let host = (format!("host-{}-unknown-linux-gnu-", std::env::consts::ARCH), &[][..]);
    let devices =
        code_objects.iter().map(|&(id, bytes)| (format!("hipv4-amdgcn-amd-amdhsa--{id}"), bytes));
    let entries: Vec<_> = [host].into_iter().chain(devices).collect();
    let header_bytes =
        MAGIC.len() + 8 + entries.iter().map(|(name, _)| 24 + name.len()).sum::<usize>();
    let mut header = [MAGIC, &(entries.len() as u64).to_le_bytes()].concat();
    let mut bundle = vec![0; header_bytes];
    for (name, bytes) in entries {
        bundle.resize(bundle.len().next_multiple_of(ALIGNMENT), 0);
        header.extend(
            [bundle.len(), bytes.len(), name.len()].map(|n| (n as u64).to_le_bytes()).concat(),
        );
        header.extend(name.as_bytes());
        bundle.extend(bytes);
    }
    bundle[..header_bytes].copy_from_slice(&header);
    bundle
}

fn cut_short((): ()) -> BundleError {
    BundleError::CutShort
}

fn long(bytes: &mut Bytes<'_>) -> Result<u64, BundleError> {
    Ok(bytes.read::<U64<LittleEndian>>().map_err(cut_short)?.get(LittleEndian))
}

fn decompress(mut rest: Bytes<'_>) -> Result<Vec<u8>, BundleError> {
    let header = rest.read::<[U16<LittleEndian>; 2]>().map_err(cut_short)?;
    let [version, method] = header.map(|field| field.get(LittleEndian));
    let mut size = || match version {
        1 | 2 => Ok(rest.read::<U32<LittleEndian>>().map_err(cut_short)?.get(LittleEndian).into()),
        3 => long(&mut rest),
        _ => Err(BundleError::Compression(format!("its version is {version}"))),
    };
    let _whole_file = (version > 1).then(&mut size).transpose()?;
    let plain_bytes = size()?;
    if plain_bytes > MAX_BYTES {
        return Err(BundleError::TooLarge);
    }
    let _hash = long(&mut rest)?;
    let plain = match method {
        0 => miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(rest.0, plain_bytes as usize)
            .map_err(|error| error.to_string()),
        1 => unzstd(rest.0, plain_bytes).map_err(|error| error.to_string()),
        _ => Err(format!("its method is {method}")),
    };
    plain.map_err(BundleError::Compression)
}

fn unzstd(compressed: &[u8], limit: u64) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    let mut plain = Vec::new();
    ruzstd::decoding::StreamingDecoder::new(compressed)?.take(limit).read_to_end(&mut plain)?;
    Ok(plain)
}
